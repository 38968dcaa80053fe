/* The prior whose precision is the square of an elliptic operator. */
#include "src/prior/elliptic/elliptic.h"
#include "src/linalg/many.h"

static PetscErrorCode FathomPriorSetUp_BiLaplacian(FathomPrior prior)
{
  PetscBool changed;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(Elliptic(prior)->scales, FATHOM_PRIOR_MAX_COMPONENTS));
  PetscCall(EllipticSetUp(prior));
  PetscCall(PriorCalibrate(prior, &changed));
  if (changed) PetscCall(EllipticSetUp(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecision_BiLaplacian(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(MatMult(Elliptic(prior)->K, x, Elliptic(prior)->work[0]));
  PetscCall(PriorSolveMass(prior, rtol, Elliptic(prior)->work[0], Elliptic(prior)->work[1]));
  PetscCall(MatMult(Elliptic(prior)->K, Elliptic(prior)->work[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorCovariance_BiLaplacian(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(EllipticPrecondition(prior, rtol, x, Elliptic(prior)->work[0]));
  PetscCall(MatMult(prior->M, Elliptic(prior)->work[0], Elliptic(prior)->work[1]));
  PetscCall(EllipticPrecondition(prior, rtol, Elliptic(prior)->work[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorFluctuate_BiLaplacian(FathomPrior prior, PetscReal rtol, FathomDraw draw, Vec x,
                                                       Vec Rx)
{
  PetscFunctionBegin;
  PetscCall(EllipticDrawNoise(prior, draw, Elliptic(prior)->work[0]));
  PetscCall(EllipticSolve(prior, rtol, Elliptic(prior)->work[0], x));
  if (!Rx) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PriorSolveMass(prior, 0, Elliptic(prior)->work[0], Elliptic(prior)->work[1]));
  PetscCall(MatMult(Elliptic(prior)->K, Elliptic(prior)->work[1], Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecisions_BiLaplacian(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec x[],
                                                        const Vec y[])
{
  Vec *work;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(prior->mean, n, &work));
  PetscCall(MatMultMany_Internal(Elliptic(prior)->K, n, x, y));
  PetscCall(PriorSolveMassMany(prior, rtol, n, y, work));
  PetscCall(MatMultMany_Internal(Elliptic(prior)->K, n, work, y));
  PetscCall(VecDestroyVecs(n, &work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorCovariances_BiLaplacian(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec x[],
                                                         const Vec y[])
{
  Vec *work;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(prior->mean, n, &work));
  PetscCall(EllipticSolveMany(prior, rtol, n, x, y));
  PetscCall(MatMultMany_Internal(prior->M, n, y, work));
  PetscCall(EllipticSolveMany(prior, rtol, n, work, y));
  PetscCall(VecDestroyVecs(n, &work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the entries of a component to 1 and the others to 0; all to 1 without a space. */
static PetscErrorCode Mark(FathomSpace space, PetscInt component, Vec mask)
{
  PetscFunctionBegin;
  PetscCall(VecSet(mask, space ? 0 : 1));
  if (space) PetscCall(SpaceSetComponent(space, component, 1, mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The step of a central difference in K + s M, on the unknowns of the mask. Its error is the square of s over the least
  eigenvalue of K against M, and that of rounding the mean eigenvalue over s; this balances the two.
*/
static PetscErrorCode ChooseStep(FathomPrior prior, Vec mask, PetscReal *step)
{
  const Vec b = Elliptic(prior)->work[0], x = Elliptic(prior)->work[1];
  PetscReal energy, square, traces[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatGetDiagonal(k ? prior->M : Elliptic(prior)->K, x));
    PetscCall(VecDot(x, mask, &traces[k]));
  }
  PetscCall(MatMult(prior->M, mask, b));
  PetscCall(EllipticSolve(prior, 0, b, x));
  PetscCall(VecDot(x, b, &energy));
  PetscCall(MatMult(prior->M, x, b));
  PetscCall(VecDot(x, b, &square));
  *step = PetscCbrtReal(PETSC_MACHINE_EPSILON * traces[0] / traces[1] * PetscSqr(energy / square));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The covariance is minus the derivative of inv(K + s M) at s = 0. Components may have any units, so each has its step. */
static PetscErrorCode FathomPriorDiagonal_BiLaplacian(FathomPrior prior, PetscReal solves, Vec diagonal,
                                                      PetscReal *trace)
{
  FathomSpace space = NULL;
  PetscReal   step  = 1;
  Vec         steps;
  PetscBool   can;

  PetscFunctionBegin;
  *trace = INFINITY;
  PetscCall(PriorCanInvert(prior, solves, &can));
  if (!can) PetscFunctionReturn(PETSC_SUCCESS);
  if (!prior->given[0]) PetscCall(SpaceGet(prior->dm, &space));
  PetscCall(VecDuplicate(diagonal, &steps));
  for (PetscInt c = 0; c < (space ? space->element.nComponents : 1) && IsPositive(step); c++) {
    PetscCall(Mark(space, c, diagonal));
    PetscCall(ChooseStep(prior, diagonal, &step));
    if (IsPositive(step)) PetscCall(VecAXPY(steps, step, diagonal));
  }
  if (IsPositive(step)) PetscCall(PriorInvert(prior, steps, diagonal, trace));
  PetscCall(VecDestroy(&steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorExpand_BiLaplacian(FathomPrior prior, FathomSaddle saddle, PetscInt first)
{
  PetscInt dim = 3, inner;

  PetscFunctionBegin;
  if (prior->dm) PetscCall(DMGetFieldDimension_Internal(prior->dm, &dim));
  PetscCall(SaddleAddUnknowns(saddle, prior->mean, dim, &inner));
  PetscCall(SaddlePair(saddle, prior->mean, first, inner));
  PetscCall(SaddleAddMat(saddle, FATHOM_SADDLE_R, 1, Elliptic(prior)->K, inner, first));
  PetscCall(SaddleAddMat(saddle, FATHOM_SADDLE_R, -0.5, prior->M, inner, inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FATHOM_INTERN PetscErrorCode FathomPriorCreate_BiLaplacian(FathomPrior prior);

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
  PetscCall(EllipticCreate(prior, PETSC_TRUE));
  prior->ops->setup       = FathomPriorSetUp_BiLaplacian;
  prior->ops->precision   = FathomPriorPrecision_BiLaplacian;
  prior->ops->covariance  = FathomPriorCovariance_BiLaplacian;
  prior->ops->fluctuate   = FathomPriorFluctuate_BiLaplacian;
  prior->ops->precisions  = FathomPriorPrecisions_BiLaplacian;
  prior->ops->covariances = FathomPriorCovariances_BiLaplacian;
  prior->ops->expand      = FathomPriorExpand_BiLaplacian;
  prior->ops->diagonal    = FathomPriorDiagonal_BiLaplacian;
  PetscFunctionReturn(PETSC_SUCCESS);
}
