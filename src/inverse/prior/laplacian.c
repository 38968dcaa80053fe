/* The prior whose precision is an elliptic operator. */
#include "src/inverse/prior/prior.h"

static PetscErrorCode FathomPriorSetUp_Laplacian(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCheck(prior->robin != PETSC_BOOL3_TRUE, FathomPriorComm(prior), PETSC_ERR_SUP,
             "The Laplacian prior has no Robin term; turn it off with -%srobin 0",
             prior->hdr.prefix ? prior->hdr.prefix : "");
  for (PetscInt c = 0; c < PetscMax(prior->nNamed, 1); c++)
    PetscCheck(!prior->coefficients[c].byCorrelation, FathomPriorComm(prior), PETSC_ERR_SUP,
               "The Laplacian prior's variance depends on the mesh; give gamma and delta instead");
  PetscCall(FathomPriorSetUpOperators(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecision_Laplacian(FathomPrior prior, Vec x, Vec y)
{
  return MatMult(prior->K, x, y);
}

static PetscErrorCode FathomPriorFluctuate_Laplacian(FathomPrior prior, FathomAccuracy accuracy, FathomDraw draw, Vec x,
                                                     Vec Rx)
{
  Vec b = Rx ? Rx : prior->work[0];

  PetscFunctionBegin;
  PetscCall(FathomPriorDrawNoise(prior, PETSC_TRUE, draw, b));
  PetscCall(FathomPriorSolveOperator(prior, accuracy, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSmooth_Laplacian(FathomPrior prior, FathomAccuracy accuracy, Vec q, Vec v, Vec Rv)
{
  PetscFunctionBegin;
  PetscCall(MatMult(prior->M, q, Rv));
  PetscCall(FathomPriorSolveOperator(prior, accuracy, Rv, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDiagonal_Laplacian(FathomPrior prior, Vec diagonal, PetscReal *trace)
{
  return FathomPriorInvert(prior, NULL, diagonal, trace);
}

/*MC
  FATHOMPRIORLAPLACIAN - "laplacian", the field with the precision R = K

  Level: beginner

  Notes:
  K is gamma times the stiffness matrix of the tensor Theta, plus delta times the mass matrix. This is H1 regularization.
  In two and three dimensions its pointwise variance grows without bound as the mesh is refined.

  A sample is the mean plus inv(K) b, where b has the covariance K.

.seealso: `FathomPrior`, `FathomPriorSetCoefficients()`, `FathomPriorSetAnisotropy()`, `FATHOMPRIORBILAPLACIAN`
M*/
PetscErrorCode FathomPriorCreate_Laplacian(FathomPrior prior)
{
  PetscFunctionBegin;
  prior->ops->setup               = FathomPriorSetUp_Laplacian;
  prior->ops->precision           = FathomPriorPrecision_Laplacian;
  prior->ops->covariance          = FathomPriorSolveOperator;
  prior->ops->fluctuate           = FathomPriorFluctuate_Laplacian;
  prior->ops->smooth              = FathomPriorSmooth_Laplacian;
  prior->ops->diagonal            = FathomPriorDiagonal_Laplacian;
  prior->ops->solvesPerCovariance = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
