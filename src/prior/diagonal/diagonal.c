/* The prior whose entries are independent. */
#include "src/prior/interface/prior.h"
#include <petscdm.h>

FATHOM_INTERN PetscErrorCode FathomPriorCreate_Diagonal(FathomPrior prior);

typedef struct {
  Vec variances, roots;
} Prior_Diagonal;

static Prior_Diagonal *Own(FathomPrior prior)
{
  return prior->data;
}

static PetscErrorCode Reset(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&Own(prior)->variances));
  PetscCall(VecDestroy(&Own(prior)->roots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSetUp_Diagonal(FathomPrior prior)
{
  Prior_Diagonal *own = Own(prior);

  PetscFunctionBegin;
  PetscCheck(prior->parts->matern.coefficients->byCorrelation || !prior->parts->matern.hasCoefficients,
             PriorComm(prior), PETSC_ERR_ARG_INCOMP, "A diagonal prior takes a variance, not gamma and delta");
  PetscCall(Reset(prior));
  PetscCall(VecDuplicate(prior->mean, &own->variances));
  PetscCall(VecDuplicate(prior->mean, &own->roots));
  PetscCall(prior->parts->factors[0] ? VecCopy(prior->parts->factors[0], own->variances) : VecSet(own->variances, 1));
  PetscCall(VecScale(own->variances, PriorVariance(prior)));
  PetscCall(VecCopy(own->variances, own->roots));
  PetscCall(VecSqrtAbs(own->roots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecision_Diagonal(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return VecPointwiseDivide(y, x, Own(prior)->variances);
}

static PetscErrorCode FathomPriorCovariance_Diagonal(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return VecPointwiseMult(y, x, Own(prior)->variances);
}

static PetscErrorCode FathomPriorFluctuate_Diagonal(FathomPrior prior, PETSC_UNUSED PetscReal rtol, FathomDraw draw,
                                                    Vec x, Vec Rx)
{
  PetscFunctionBegin;
  PetscCall(FathomRandomFillVec(draw.seed, draw.stream, draw.index, prior->dm, x));
  if (Rx) PetscCall(VecPointwiseDivide(Rx, x, Own(prior)->roots));
  PetscCall(VecPointwiseMult(x, x, Own(prior)->roots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDiagonal_Diagonal(FathomPrior prior, PETSC_UNUSED PetscReal solves, Vec diagonal,
                                                   PetscReal *trace)
{
  PetscFunctionBegin;
  PetscCall(MatGetDiagonal(prior->M, diagonal));
  PetscCall(VecDot(diagonal, Own(prior)->variances, trace));
  PetscCall(VecCopy(Own(prior)->variances, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorExpand_Diagonal(FathomPrior prior, FathomSaddle saddle, PetscInt first)
{
  Vec precisions;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(prior->mean, &precisions));
  PetscCall(VecCopy(Own(prior)->variances, precisions));
  PetscCall(VecReciprocal(precisions));
  PetscCall(SaddleAddDiagonal(saddle, FATHOM_SADDLE_R, 0.5, precisions, first));
  PetscCall(VecDestroy(&precisions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorView_Diagonal(FathomPrior prior, PetscViewer viewer)
{
  return PetscViewerASCIIPrintf(viewer, "variance %g\n", (double)PriorVariance(prior));
}

static PetscErrorCode FathomPriorDestroy_Diagonal(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(Reset(prior));
  PetscCall(PetscFree(prior->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMPRIORDIAGONAL - The prior whose entries are independent and normal

  Options Database Key:
. -prior_std value - the standard deviation of each entry; or `-prior_variance`

  Level: beginner

  Note:
  It is that of scalars and zones. On a mesh, what it says of a field changes with the cells' size.

.seealso: `FathomPriorSetType()`, `FathomPriorSetVariance()`, `FathomPriorSetVariation()`
M*/
PetscErrorCode FathomPriorCreate_Diagonal(FathomPrior prior)
{
  *prior->ops = (FathomPriorOps){.setup          = FathomPriorSetUp_Diagonal,
                                 .precision      = FathomPriorPrecision_Diagonal,
                                 .covariance     = FathomPriorCovariance_Diagonal,
                                 .fluctuate      = FathomPriorFluctuate_Diagonal,
                                 .diagonal       = FathomPriorDiagonal_Diagonal,
                                 .expand         = FathomPriorExpand_Diagonal,
                                 .setfromoptions = PriorReadVariance,
                                 .view           = FathomPriorView_Diagonal,
                                 .destroy        = FathomPriorDestroy_Diagonal};
  return PetscCalloc(sizeof(Prior_Diagonal), &prior->data);
}
