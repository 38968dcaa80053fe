/* The prior whose precision is an elliptic operator. */
#include "src/prior/elliptic/elliptic.h"

static PetscErrorCode FathomPriorSetUp_Laplacian(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCheck(prior->parts->matern.robin != PETSC_BOOL3_TRUE, PriorComm(prior), PETSC_ERR_SUP,
             "The Laplacian prior has no Robin term; turn it off with -%srobin 0",
             prior->hdr.prefix ? prior->hdr.prefix : "");
  for (PetscInt c = 0; c < PetscMax(prior->parts->matern.nNamed, 1); c++)
    PetscCheck(!prior->parts->matern.coefficients[c].byCorrelation, PriorComm(prior), PETSC_ERR_SUP,
               "The Laplacian prior's variance depends on the mesh; give gamma and delta instead");
  PetscCall(EllipticSetUp(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecision_Laplacian(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return MatMult(Elliptic(prior)->K, x, y);
}

static PetscErrorCode FathomPriorFluctuate_Laplacian(FathomPrior prior, PetscReal rtol, FathomDraw draw, Vec x, Vec Rx)
{
  Vec b = Rx ? Rx : Elliptic(prior)->work[0];

  PetscFunctionBegin;
  PetscCall(EllipticDrawNoise(prior, draw, b));
  PetscCall(EllipticSolve(prior, rtol, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDiagonal_Laplacian(FathomPrior prior, PetscReal solves, Vec diagonal, PetscReal *trace)
{
  PetscBool can;

  PetscFunctionBegin;
  *trace = INFINITY;
  PetscCall(PriorCanInvert(prior, solves, &can));
  if (can) PetscCall(PriorInvert(prior, NULL, diagonal, trace));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorExpand_Laplacian(FathomPrior prior, FathomSaddle saddle, PetscInt first)
{
  return SaddleAddMat(saddle, FATHOM_SADDLE_R, 0.5, Elliptic(prior)->K, first, first);
}

FATHOM_INTERN PetscErrorCode FathomPriorCreate_Laplacian(FathomPrior prior);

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
  PetscCall(EllipticCreate(prior, PETSC_FALSE));
  prior->ops->setup       = FathomPriorSetUp_Laplacian;
  prior->ops->precision   = FathomPriorPrecision_Laplacian;
  prior->ops->covariance  = EllipticPrecondition;
  prior->ops->fluctuate   = FathomPriorFluctuate_Laplacian;
  prior->ops->covariances = EllipticSolveMany;
  prior->ops->expand      = FathomPriorExpand_Laplacian;
  prior->ops->diagonal    = FathomPriorDiagonal_Laplacian;
  PetscFunctionReturn(PETSC_SUCCESS);
}
