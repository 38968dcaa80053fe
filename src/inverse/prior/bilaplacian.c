/* The prior whose precision is the square of an elliptic operator. */
#include "src/inverse/prior/prior.h"

static PetscErrorCode FathomPriorPrecision_BiLaplacian(FathomPrior prior, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(MatMult(prior->K, x, prior->work[0]));
  PetscCall(FathomPriorSolveMass(prior, prior->work[0], prior->work[1]));
  PetscCall(MatMult(prior->K, prior->work[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorCovariance_BiLaplacian(FathomPrior prior, FathomAccuracy accuracy, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSolveOperator(prior, accuracy, x, prior->work[0]));
  PetscCall(MatMult(prior->M, prior->work[0], prior->work[1]));
  PetscCall(FathomPriorSolveOperator(prior, accuracy, prior->work[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorFluctuate_BiLaplacian(FathomPrior prior, FathomAccuracy accuracy, FathomDraw draw,
                                                       Vec x, Vec Rx)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorDrawNoise(prior, PETSC_FALSE, draw, prior->work[0]));
  PetscCall(FathomPriorSolveOperator(prior, accuracy, prior->work[0], x));
  if (!Rx) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPriorSolveMass(prior, prior->work[0], prior->work[1]));
  PetscCall(MatMult(prior->K, prior->work[1], Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSmooth_BiLaplacian(FathomPrior prior, FathomAccuracy accuracy, Vec q, Vec v, Vec Rv)
{
  PetscFunctionBegin;
  PetscCall(MatMult(prior->M, q, Rv));
  PetscCall(FathomPriorSolveOperator(prior, accuracy, Rv, v));
  PetscCall(MatMult(prior->K, q, Rv));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMPRIORBILAPLACIAN - "bilaplacian", a Matern field with the precision R = K inv(M) K

  Level: beginner

  Notes:
  K is gamma times the stiffness matrix of the tensor Theta, plus delta times the mass matrix M, plus the Robin term if
  there is one. The pointwise variance stays bounded as the mesh is refined, in two and three dimensions.

  A sample is the mean plus inv(K) b, where b has the covariance M.

.seealso: `FathomPrior`, `FathomPriorSetCoefficients()`, `FathomPriorSetCorrelation()`, `FathomPriorSetAnisotropy()`,
          `FathomPriorSetRobin()`, `FathomPriorSetLumped()`, `FATHOMPRIORLAPLACIAN`
M*/
PetscErrorCode FathomPriorCreate_BiLaplacian(FathomPrior prior)
{
  PetscFunctionBegin;
  prior->ops->setup               = FathomPriorSetUpOperators;
  prior->ops->precision           = FathomPriorPrecision_BiLaplacian;
  prior->ops->covariance          = FathomPriorCovariance_BiLaplacian;
  prior->ops->fluctuate           = FathomPriorFluctuate_BiLaplacian;
  prior->ops->smooth              = FathomPriorSmooth_BiLaplacian;
  prior->ops->solvesPerCovariance = 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}
