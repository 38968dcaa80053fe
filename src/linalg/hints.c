/* Hints from solvers to matrices that hide solves of their own. */
#include <fathom/hints.h>
#include "src/sys/sys.h"

/*@
  FathomMatSetGaussNewton - Asks a Hessian to be its Gauss-Newton approximation, or the full Hessian again

  Logically Collective

  Input Parameters:
+ H           - the Hessian
- gaussNewton - whether to drop the terms that may make it indefinite

  Level: advanced

  Note:
  The hint comes before the `TaoComputeHessian()` that it concerns. It does nothing unless the matrix has composed a
  function of the same arguments under the name `FATHOM_MAT_SET_GAUSS_NEWTON`.

.seealso: `TAORSNCG`
@*/
PetscErrorCode FathomMatSetGaussNewton(Mat H, PetscBool gaussNewton)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(H, MAT_CLASSID, 1);
  PetscValidLogicalCollectiveBool(H, gaussNewton, 2);
  PetscTryMethod(H, FATHOM_MAT_SET_GAUSS_NEWTON, (Mat, PetscBool), (H, gaussNewton));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMatSetTolerance - Tells a matrix what accuracy suffices for the products and solves that follow

  Logically Collective

  Input Parameters:
+ A    - the matrix
- rtol - the relative accuracy, or 0 for the matrix's own

  Level: advanced

  Note:
  The matrix may stop its inner solves at the larger of `rtol` and its own tolerance. The hint does nothing unless the
  matrix has composed a function of the same arguments under the name `FATHOM_MAT_SET_TOLERANCE`.

.seealso: `TAORSNCG`
@*/
PetscErrorCode FathomMatSetTolerance(Mat A, PetscReal rtol)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidLogicalCollectiveReal(A, rtol, 2);
  PetscCheck(rtol >= 0 && rtol < 1, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_OUTOFRANGE,
             "The tolerance %g is not in [0, 1)", (double)rtol);
  PetscTryMethod(A, FATHOM_MAT_SET_TOLERANCE, (Mat, PetscReal), (A, rtol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMatForgetCurvature - Tells a preconditioning matrix that what it has learnt of the Hessian no longer holds

  Collective

  Input Parameter:
. P - the matrix

  Level: advanced

  Note:
  The hint does nothing unless the matrix has composed a function of the same argument under the name
  `FATHOM_MAT_FORGET_CURVATURE`.

.seealso: `TaoRSNCGCoarsening`, `TAORSNCG`
@*/
PetscErrorCode FathomMatForgetCurvature(Mat P)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(P, MAT_CLASSID, 1);
  PetscTryMethod(P, FATHOM_MAT_FORGET_CURVATURE, (Mat), (P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMatFavoursGaussNewton - Asks a Hessian whether its Gauss-Newton products cost a small part of its full ones

  Not Collective

  Input Parameter:
. H - the Hessian

  Output Parameter:
. favours - whether they do at present, the same on all ranks

  Level: developer

  Note:
  The answer is no unless the matrix has composed a function of the same arguments under the name
  `FATHOM_MAT_FAVOURS_GAUSS_NEWTON`. If it is yes, `TAORSNCG` keeps to Gauss-Newton steps while they converge well.

.seealso: `FathomMatSetGaussNewton()`, `TAORSNCG`
@*/
PetscErrorCode FathomMatFavoursGaussNewton(Mat H, PetscBool *favours)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(H, MAT_CLASSID, 1);
  *favours = PETSC_FALSE;
  PetscTryMethod(H, FATHOM_MAT_FAVOURS_GAUSS_NEWTON, (Mat, PetscBool *), (H, favours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMatSolveGaussNewton - Offers a preconditioning matrix the whole solve of a Gauss-Newton step

  Collective

  Input Parameters:
+ P        - the preconditioning matrix of the Hessian
. gradient - the right-hand side
- rtol     - the relative error that will do, in the norm of the Hessian

  Output Parameters:
+ step     - the solution, if there is one
. products - what the attempt has cost, in products with the Hessian
- solved   - false if the matrix has no way of its own, or none at this step

  Level: developer

.seealso: `TAORSNCG`, `FathomMatSetGaussNewton()`
@*/
PetscErrorCode FathomMatSolveGaussNewton(Mat P, Vec gradient, PetscReal rtol, Vec step, PetscInt *products,
                                         PetscBool *solved)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(P, MAT_CLASSID, 1);
  *products = 0;
  *solved   = PETSC_FALSE;
  PetscTryMethod(P, FATHOM_MAT_SOLVE_GAUSS_NEWTON, (Mat, Vec, PetscReal, Vec, PetscInt *, PetscBool *),
                 (P, gradient, rtol, step, products, solved));
  PetscFunctionReturn(PETSC_SUCCESS);
}
