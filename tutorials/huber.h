/* A type of misfit: Huber's, which is Gaussian up to a threshold and grows only linearly beyond it. */
#pragma once

#include <fathom/private/misfitimpl.h>

typedef struct {
  PetscReal threshold; /* in sigmas */
  Vec       curvature; /* 1 for the data within the threshold, and 0 for the others */
} Huber;

/* z holds the residuals in units of sigma, and is overwritten with the gradient of the cost. */
static PetscErrorCode Evaluate_Huber(FathomMisfit misfit, Vec z, PetscReal *cost)
{
  const PetscReal k   = ((Huber *)misfit->data)->threshold;
  PetscReal       sum = 0;
  PetscScalar    *r;
  PetscInt        n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(z, &n));
  PetscCall(VecGetArray(z, &r));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal slope = PetscClipInterval(r[i], -k, k);

    sum += slope * (r[i] - slope / 2);
    r[i] = slope;
  }
  PetscCall(VecRestoreArray(z, &r));
  if (cost) PetscCallMPI(MPIU_Allreduce(&sum, cost, 1, MPIU_REAL, MPIU_SUM, misfit->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize_Huber(FathomMisfit misfit, Vec z)
{
  Huber       *huber = misfit->data;
  PetscScalar *c;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&huber->curvature));
  PetscCall(VecDuplicate(z, &huber->curvature));
  PetscCall(VecCopy(z, huber->curvature));
  PetscCall(VecGetLocalSize(z, &n));
  PetscCall(VecGetArray(huber->curvature, &c));
  for (PetscInt i = 0; i < n; i++) c[i] = PetscAbsReal(c[i]) <= huber->threshold;
  PetscCall(VecRestoreArray(huber->curvature, &c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian_Huber(FathomMisfit misfit, Vec x)
{
  return VecPointwiseMult(x, x, ((Huber *)misfit->data)->curvature);
}

static PetscErrorCode Coarsen_Huber(FathomMisfit misfit, FathomMisfit coarse)
{
  ((Huber *)coarse->data)->threshold = ((Huber *)misfit->data)->threshold;
  return PETSC_SUCCESS;
}

static PetscErrorCode SetFromOptions_Huber(FathomMisfit misfit, PetscOptionItems PetscOptionsObject)
{
  PetscReal *k = &((Huber *)misfit->data)->threshold;

  PetscFunctionBeginUser;
  PetscCall(
    PetscOptionsReal("-huber_threshold", "Residual beyond which the cost is linear, in sigmas", NULL, *k, k, NULL));
  PetscCheck(*k > 0, misfit->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "Huber's threshold must be positive, not %g",
             (double)*k);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy_Huber(FathomMisfit misfit)
{
  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&((Huber *)misfit->data)->curvature));
  PetscCall(PetscFree(misfit->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create_Huber(FathomMisfit misfit)
{
  Huber *huber;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&huber));
  huber->threshold            = 1.345;
  misfit->data                = huber;
  misfit->ops->evaluate       = Evaluate_Huber;
  misfit->ops->linearize      = Linearize_Huber;
  misfit->ops->hessian        = Hessian_Huber;
  misfit->ops->coarsen        = Coarsen_Huber;
  misfit->ops->setfromoptions = SetFromOptions_Huber;
  misfit->ops->destroy        = Destroy_Huber;
  PetscFunctionReturn(PETSC_SUCCESS);
}
