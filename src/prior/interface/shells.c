/* FathomPrior: the matrices that hide its solves. */
#include "src/prior/interface/prior.h"
#include "src/linalg/many.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>

static PetscErrorCode GetPrior(Mat A, FathomPrior *prior)
{
  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, prior));
  PetscCheck(*prior, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "The FathomPrior of this matrix has been destroyed");
  PetscCall(FathomPriorSetUp(*prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Precision(Mat R, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  PetscUseTypeMethod(prior, precision, 0, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_Precision(Mat R, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  PetscUseTypeMethod(prior, covariance, prior->parts->covarianceTolerance, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An eigensolver that has loosened the solves takes these for its inner product, and gets twice their digits. */
static PetscErrorCode FathomMatMultMany_Precision(Mat R, PetscInt n, const Vec x[], const Vec y[])
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  PetscTryTypeMethod(prior, precisions, PetscSqr(prior->parts->covarianceTolerance), n, x, y);
  for (PetscInt j = 0; j < n && !prior->ops->precisions; j++) PetscCall(MatMult(R, x[j], y[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSolveMany_Precision(Mat R, PetscInt n, const Vec x[], const Vec y[])
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  PetscCall(PriorApplyCovariances(prior, prior->parts->covarianceTolerance, n, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_InverseMass(Mat A, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(A, &prior));
  PetscCall(PriorSolveMass(prior, prior->parts->massTolerance, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_Precision(Mat R, PetscReal rtol)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  prior->parts->covarianceTolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_InverseMass(Mat A, PetscReal rtol)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(A, &prior));
  prior->parts->massTolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCreateShells(FathomPrior prior)
{
  PetscFunctionBegin;
  if (prior->parts->R) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateSymmetricShell_Internal(prior->mean, prior, MatMult_InverseMass, &prior->parts->inverseMass));
  PetscCall(MatCreateSymmetricShell_Internal(prior->mean, prior, MatMult_Precision, &prior->parts->R));
  PetscCall(MatShellSetOperation(prior->parts->R, MATOP_SOLVE, (PetscErrorCodeFn *)MatSolve_Precision));
  PetscCall(PetscObjectComposeFunction((PetscObject)prior->parts->R, FATHOM_MAT_SET_TOLERANCE,
                                       FathomMatSetTolerance_Precision));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)prior->parts->R, FATHOM_MAT_MULT_MANY, FathomMatMultMany_Precision));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)prior->parts->R, FATHOM_MAT_SOLVE_MANY, FathomMatSolveMany_Precision));
  PetscCall(PetscObjectComposeFunction((PetscObject)prior->parts->inverseMass, FATHOM_MAT_SET_TOLERANCE,
                                       FathomMatSetTolerance_InverseMass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorDestroyShells(FathomPrior prior)
{
  PetscFunctionBegin;
  if (prior->parts->R) {
    PetscCall(PetscObjectComposeFunction((PetscObject)prior->parts->R, FATHOM_MAT_SET_TOLERANCE, NULL));
    PetscCall(PetscObjectComposeFunction((PetscObject)prior->parts->R, FATHOM_MAT_MULT_MANY, NULL));
    PetscCall(PetscObjectComposeFunction((PetscObject)prior->parts->R, FATHOM_MAT_SOLVE_MANY, NULL));
    PetscCall(PetscObjectComposeFunction((PetscObject)prior->parts->inverseMass, FATHOM_MAT_SET_TOLERANCE, NULL));
    PetscCall(MatShellSetContext(prior->parts->R, NULL));
    PetscCall(MatShellSetContext(prior->parts->inverseMass, NULL));
  }
  PetscCall(MatDestroy(&prior->parts->R));
  PetscCall(MatDestroy(&prior->parts->inverseMass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetPrecision - Gets the precision of a prior

  Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. R - a shell matrix that the prior owns, and that follows its changes

  Level: intermediate

  Notes:
  `MatMult()` applies the precision and `MatSolve()` the covariance. If a solve fails, the result is not finite.

  `FathomMatSetTolerance()` loosens `MatSolve()`, never `MatMult()`.

.seealso: `FathomPrior`, `FathomPriorApplyCovariance()`, `FathomPriorSetPolynomialCycles()`
@*/
PetscErrorCode FathomPriorGetPrecision(FathomPrior prior, Mat *R)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(R, 2);
  PetscCall(FathomPriorSetUp(prior));
  *R = prior->parts->R;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetMass - Gets the mass matrix of a prior, which defines the norms of parameters and gradients

  Collective

  Input Parameter:
. prior - the prior

  Output Parameters:
+ M       - the matrix, valid until the prior changes; or pass `NULL`
- inverse - a shell matrix that solves with it, or pass `NULL`

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetLumped()`, `FathomPriorGetOperators()`
@*/
PetscErrorCode FathomPriorGetMass(FathomPrior prior, Mat *M, Mat *inverse)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(FathomPriorSetUp(prior));
  if (M) *M = prior->M;
  if (inverse) *inverse = prior->parts->inverseMass;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorApplyCovariance - Solves with the precision of a prior, to the full tolerance

  Collective

  Input Parameters:
+ prior - the prior
- x     - the right-hand side

  Output Parameter:
. y - inv(R) x; it is not finite if a solve failed

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorGetPrecision()`
@*/
PetscErrorCode FathomPriorApplyCovariance(FathomPrior prior, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidHeaderSpecific(x, VEC_CLASSID, 2);
  PetscValidHeaderSpecific(y, VEC_CLASSID, 3);
  PetscCall(FathomPriorSetUp(prior));
  PetscUseTypeMethod(prior, covariance, 0, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}
