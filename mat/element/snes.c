/* FathomForm: the callbacks of a SNES that solves the forward problem alone. */
#include "mat/element/form.h"

static const char formKey[] = "FathomForm", parameterKey[] = "FathomFormParameter";

static PetscErrorCode Residual(SNES snes, Vec u, Vec r, void *ctx)
{
  PetscObject m;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)snes, parameterKey, &m));
  PetscCall(FathomFormComputeResidual((FathomForm)ctx, u, (Vec)m, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Jacobian(SNES snes, Vec u, Mat A, Mat P, void *ctx)
{
  PetscObject m;
  PetscBool   differenced;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)snes, parameterKey, &m));
  PetscCall(FathomFormComputeBlock((FathomForm)ctx, FATHOM_BLOCK_JACOBIAN, u, (Vec)m, NULL, P));
  if (A == P) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMFFD, &differenced));
  if (differenced) {
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  } else PetscCall(FathomFormComputeBlock((FathomForm)ctx, FATHOM_BLOCK_JACOBIAN, u, (Vec)m, NULL, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetUpSNES - Gives a `SNES` the residual and the Jacobian of a form, in place of `DMPlexSetSNESLocalFEM()`

  Collective

  Input Parameters:
+ form - the form, which the `SNES` references
. m    - the parameter, which it references too, or `NULL` if the form has none
- snes - the solver; call `SNESSetFromOptions()` afterwards

  Level: beginner

  Note:
  The `SNES` gets the state's `DM`, and a Jacobian of that `DM`'s `MatType`, such as `MATAIJKOKKOS` or `MATELEMENT`.

.seealso: `FathomForm`, `SNESSolve()`, `FathomPDE`
@*/
PetscErrorCode FathomFormSetUpSNES(FathomForm form, Vec m, SNES snes)
{
  const char *prefix;
  PetscBool   unassembled;
  Mat         A;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(snes, SNES_CLASSID, 3);
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, NULL, &A));
  PetscCall(DMGetOptionsPrefix(form->state, &prefix));
  PetscCall(MatSetOptionsPrefix(A, prefix));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATELEMENT, &unassembled));
  if (unassembled) PetscCall(MatSetFromOptions(A));
  PetscCall(PetscObjectCompose((PetscObject)snes, formKey, (PetscObject)form));
  PetscCall(PetscObjectCompose((PetscObject)snes, parameterKey, (PetscObject)m));
  PetscCall(SNESSetDM(snes, form->state));
  PetscCall(SNESSetFunction(snes, NULL, Residual, form));
  PetscCall(SNESSetJacobian(snes, A, A, Jacobian, form));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
