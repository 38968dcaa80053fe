/* FathomForm: the callbacks of a SNES that solves the forward problem alone. */
#include "mat/form/form.h"
#include "mat/form/held.h"
#include <fathom/mixed.h>

static const char formKey[] = "FathomForm", parameterKey[] = "FathomFormParameter", heldKey[] = "FathomFormHeld";

static PetscErrorCode Residual(SNES snes, Vec u, Vec r, void *ctx)
{
  PetscObject m;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)snes, parameterKey, &m));
  PetscCall(FormComputeBalancedResidual((FathomForm)ctx, u, (Vec)m, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once for each form. The check waits for a Jacobian, since a null space may come after the set-up. */
static PetscErrorCode CheckHeld(SNES snes, FathomForm form, Vec u, Vec m, Mat A)
{
  PetscObject checked;
  PetscBool   held, bounded;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)snes, &bounded, SNESVINEWTONRSLS, SNESVINEWTONSSLS, ""));
  if (bounded) PetscFunctionReturn(PETSC_SUCCESS); /* an obstacle may hold what the form does not */
  PetscCall(PetscObjectQuery((PetscObject)snes, heldKey, &checked));
  if (checked == (PetscObject)form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormCheckHeld(form, u, m, A, &held));
  if (held) PetscCall(PetscObjectCompose((PetscObject)snes, heldKey, (PetscObject)form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Jacobian(SNES snes, Vec u, Mat A, Mat P, void *ctx)
{
  PetscObject m;
  PetscBool   differenced;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)snes, parameterKey, &m));
  PetscCall(FathomFormComputeBlock((FathomForm)ctx, FATHOM_BLOCK_JACOBIAN, u, (Vec)m, NULL, P));
  PetscCall(CheckHeld(snes, (FathomForm)ctx, u, (Vec)m, A));
  if (A == P) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMFFD, &differenced));
  if (differenced) {
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  } else PetscCall(FathomFormComputeBlock((FathomForm)ctx, FATHOM_BLOCK_JACOBIAN, u, (Vec)m, NULL, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own defaults fail on a saddle point. */
static PetscErrorCode SuitFields(SNES snes)
{
  const char *type;
  KSP         ksp;
  PC          pc;

  PetscFunctionBegin;
  PetscCall(SNESSuitFields_Internal(snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetType(ksp, &type));
  if (!type) PetscCall(KSPSetType(ksp, KSPFGMRES));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  if (!type) PetscCall(PCSetType(pc, PCMIXED));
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

  Notes:
  The `SNES` gets the state's `DM`, and a Jacobian of that `DM`'s `MatType`, such as `MATAIJKOKKOS` or `MATELEMENT`.

  The first Jacobian is refused if it leaves a constant or a rigid motion of some part of the mesh free, unless
  `MatSetNullSpace()` has declared that.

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
  if (form->fields[FATHOM_STATE].space->nFields > 1) PetscCall(SuitFields(snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
