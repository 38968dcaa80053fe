/* A type of prior: white noise, whose averages over separate regions are independent of each other. */
#pragma once

#include <fathom/private/priorimpl.h>

typedef struct {
  PetscReal intensity; /* the variance of the average over a region, times the region's size */
  Vec       precision; /* the diagonal of R */
} White;

/* A row of the mass matrix sums to the size of the region that its unknown stands for. */
static PetscErrorCode SetUp_White(FathomPrior prior)
{
  White    *white = prior->data;
  PetscReal least;

  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&white->precision));
  PetscCall(VecDuplicate(prior->mean, &white->precision));
  PetscCall(MatGetRowSum(prior->M, white->precision));
  PetscCall(VecMin(white->precision, NULL, &least));
  PetscCheck(least > 0, prior->hdr.comm, PETSC_ERR_SUP, "White noise needs an element whose mass can be lumped");
  PetscCall(VecScale(white->precision, 1 / white->intensity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precision_White(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return VecPointwiseMult(y, x, ((White *)prior->data)->precision);
}

static PetscErrorCode Covariance_White(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return VecPointwiseDivide(y, x, ((White *)prior->data)->precision);
}

/* The numbers of a draw depend on the mesh, and not on how it is divided among the ranks. */
static PetscErrorCode Fluctuate_White(FathomPrior prior, PetscReal rtol, FathomDraw draw, Vec x, Vec Rx)
{
  Vec root;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &root));
  PetscCall(VecCopy(((White *)prior->data)->precision, root));
  PetscCall(VecSqrtAbs(root));
  PetscCall(FathomRandomFillVec(draw.seed, draw.stream, draw.index, prior->dm, x));
  PetscCall(VecPointwiseDivide(x, x, root));
  PetscCall(VecDestroy(&root));
  if (Rx) PetscCall(Precision_White(prior, rtol, x, Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Coarsen_White(FathomPrior prior, FathomPrior coarse)
{
  ((White *)coarse->data)->intensity = ((White *)prior->data)->intensity;
  return PETSC_SUCCESS;
}

static PetscErrorCode SetFromOptions_White(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  PetscReal *s = &((White *)prior->data)->intensity;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsReal("-white_intensity", "Variance of the average over a region of size 1", NULL, *s, s, NULL));
  PetscCheck(*s > 0, prior->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "The intensity must be positive, not %g", (double)*s);
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy_White(FathomPrior prior)
{
  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&((White *)prior->data)->precision));
  PetscCall(PetscFree(prior->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create_White(FathomPrior prior)
{
  White *white;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&white));
  white->intensity           = 3e-4;
  prior->data                = white;
  prior->ops->setup          = SetUp_White;
  prior->ops->precision      = Precision_White;
  prior->ops->covariance     = Covariance_White;
  prior->ops->fluctuate      = Fluctuate_White;
  prior->ops->coarsen        = Coarsen_White;
  prior->ops->setfromoptions = SetFromOptions_White;
  prior->ops->destroy        = Destroy_White;
  PetscFunctionReturn(PETSC_SUCCESS);
}
