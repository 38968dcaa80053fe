/* FathomPrior: the solves of its types, and their failures. */
#include "src/prior/interface/prior.h"
#include "src/ksp/passes.h"

PetscErrorCode PriorSolveManyWith(FathomPrior prior, KSP ksp, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[])
{
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(KSPSolveMany_Internal(ksp, rtol, PETSC_FALSE, n, b, x, &reason));
  if (reason < 0 && !prior->failure) prior->failure = reason;
  for (PetscInt j = 0; j < n; j++) PetscCall(VecFlag(x[j], reason < 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorSolveWith(FathomPrior prior, KSP ksp, PetscReal rtol, Vec b, Vec x)
{
  return PriorSolveManyWith(prior, ksp, rtol, 1, &b, &x);
}

PetscErrorCode PriorFluctuateMany(FathomPrior prior, PetscReal rtol, PetscInt n, const FathomDraw draws[],
                                  const Vec x[])
{
  PetscFunctionBegin;
  if (n) PetscTryTypeMethod(prior, fluctuations, rtol, n, draws, x);
  for (PetscInt j = 0; j < n && !prior->ops->fluctuations; j++)
    PetscUseTypeMethod(prior, fluctuate, rtol, draws[j], x[j], NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorApplyCovariances(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec x[], const Vec y[])
{
  const PetscBool together = (PetscBool)(n > 1 && prior->ops->covariances);

  PetscFunctionBegin;
  if (together) PetscUseTypeMethod(prior, covariances, rtol, n, x, y);
  for (PetscInt j = 0; j < n && !together; j++) PetscUseTypeMethod(prior, covariance, rtol, x[j], y[j]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCheckSolves(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCheck(!prior->failure, PriorComm(prior), PETSC_ERR_NOT_CONVERGED, "A solve of the prior failed: %s",
             KSPConvergedReasons[prior->failure]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorExpand(FathomPrior prior, FathomSaddle saddle, PetscInt first)
{
  PetscFunctionBegin;
  if (!prior->ops->expand) PetscCall(SaddleRefuse(saddle, "the type of a prior has no sparse form"));
  PetscTryTypeMethod(prior, expand, saddle, first);
  if (!prior->ops->mass) PetscCall(SaddleAddMat(saddle, FATHOM_SADDLE_MASS, 0.5, prior->M, first, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}
