/* The misfit of independent Gaussian noise, and what those with a weight share. */
#include "src/inverse/misfit/misfitimpl.h"

PetscErrorCode MisfitWeigh(Mat W, Vec *work, Vec z, PetscReal *cost)
{
  PetscFunctionBegin;
  if (!*work) PetscCall(VecDuplicate(z, work));
  PetscCall(VecCopy(z, *work));
  PetscCall(MatMult(W, *work, z));
  if (cost) PetscCall(VecDot(*work, z, cost));
  if (cost) *cost /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitEvaluate_Gaussian(PETSC_UNUSED FathomMisfit misfit, Vec z, PetscReal *cost)
{
  PetscFunctionBegin;
  if (cost) PetscCall(VecDot(z, z, cost));
  if (cost) *cost /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitNormalize_Gaussian(FathomMisfit misfit, PetscReal *logarithm)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetSize(misfit->measured, &n));
  *logarithm = (PetscReal)n * PetscLogReal(2 * PETSC_PI) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitExpand_Gaussian(FathomMisfit misfit, FathomSaddle saddle, PetscInt state)
{
  const Vec weights = misfit->work;

  PetscFunctionBegin;
  PetscCall(misfit->sigmas ? VecCopy(misfit->sigmas, weights) : VecSet(weights, misfit->noise));
  PetscCall(VecPow(weights, -2));
  PetscCall(misfit->B ? SaddleAddSquare(saddle, misfit->B, weights, state)
                      : SaddleAddDiagonal(saddle, FATHOM_SADDLE_H, 0.5, weights, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitCreate_Gaussian(FathomMisfit misfit)
{
  misfit->ops->evaluate  = FathomMisfitEvaluate_Gaussian;
  misfit->ops->expand    = FathomMisfitExpand_Gaussian;
  misfit->ops->normalize = FathomMisfitNormalize_Gaussian;
  return PETSC_SUCCESS;
}
