/* FathomPDE: its settings and its life cycle. */
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include <fathom/fusedcg.h>
#include <fathom/multigrid.h>

PetscClassId FATHOM_PDE_CLASSID;

/*@
  FathomPDECreate - Creates a `FathomPDE`, with the options prefix "state_"

  Collective

  Input Parameter:
. comm - the communicator of its mesh

  Output Parameter:
. pde - the PDE, which needs `FathomPDESetForm()` or `FathomPDESetCallbacks()`

  Level: beginner

  Notes:
  With a form, its linear solver is `KSPFUSEDCG` with `PCPMG`, to a relative tolerance of 1e-12. While the Jacobian is not
  symmetric, and unless an option chose the type, it is `KSPFGMRES`.

  Newton's method stops when the residual has fallen by 1e-11, or after a step below 1e-9 of the state. Its linear
  solves have the tolerances of Eisenstat and Walker, at most 1e-3.

.seealso: `FathomPDE`, `FathomPDEGetSNES()`, `FathomPDEDestroy()`
@*/
PetscErrorCode FathomPDECreate(MPI_Comm comm, FathomPDE *pde)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscAssertPointer(pde, 2);
  PetscCall(ClassRegister("Fathom PDE", &FATHOM_PDE_CLASSID));
  PetscCall(PetscHeaderCreate(*pde, FATHOM_PDE_CLASSID, "FathomPDE", "Forward problem", "Fathom", comm,
                              FathomPDEDestroy, FathomPDEView));
  PetscCall(PetscStrallocpy(MATELEMENT, &(*pde)->blockType));
  PetscCall(SNESCreate(comm, &(*pde)->snes));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)(*pde)->snes, (PetscObject)*pde, 1));
  /* From a good guess only the test of the step can end the solve, so it must lie well above the round-off. */
  PetscCall(SNESSetTolerances((*pde)->snes, PETSC_CURRENT, 1e-11, 1e-9, 25, PETSC_CURRENT));
  PetscCall(SNESKSPSetUseEW((*pde)->snes, PETSC_TRUE));
  PetscCall(SNESKSPSetParametersEW((*pde)->snes, 3, 1e-3, 1e-3, 0.5, 2, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(SNESGetKSP((*pde)->snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPFUSEDCG));
  PetscCall(KSPSetTolerances(ksp, 1e-12, 0, PETSC_CURRENT, 1000));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(FathomPDESetOptionsPrefix(*pde, "state_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEGetForm - Gets the equation

  Not Collective

  Input Parameter:
. pde - the PDE

  Output Parameter:
. form - its weak form, or `NULL` if it has callbacks

  Level: beginner

.seealso: `FathomPDE`, `FathomPDESetForm()`
@*/
PetscErrorCode FathomPDEGetForm(FathomPDE pde, FathomForm *form)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscAssertPointer(form, 2);
  *form = pde->form;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEMarkChanged - Tells a PDE that its equation has changed, so that no result computed before is used again

  Logically Collective

  Input Parameter:
. pde - the PDE

  Level: intermediate

  Note:
  Call it after changing what callbacks read from their context. A form's changes are noticed without it.

.seealso: `FathomPDE`, `FathomPDESetCallbacks()`
@*/
PetscErrorCode FathomPDEMarkChanged(FathomPDE pde)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscCall(PetscObjectStateIncrease((PetscObject)pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetInitialGuess - Sets the state from which a model starts a nonlinear solve when it knows no better one

  Collective

  Input Parameters:
+ pde   - the PDE
- guess - a state, which is referenced, or `NULL` for zero

  Level: intermediate

.seealso: `FathomPDE`, `FathomPDEGetInitialGuess()`, `FathomPDECreateVecs()`
@*/
PetscErrorCode FathomPDESetInitialGuess(FathomPDE pde, Vec guess)
{
  PetscFunctionBegin;
  PetscCall(FathomPDESetUp(pde));
  if (guess) PetscCall(VecCheckLike_Internal(guess, "The guess", pde->stateWork, "the state"));
  PetscCall(PetscObjectReference((PetscObject)guess));
  PetscCall(VecDestroy(&pde->guess));
  pde->guess = guess;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEGetInitialGuess - Gets the state from which a model starts a nonlinear solve when it knows no better one

  Not Collective

  Input Parameter:
. pde - the PDE

  Output Parameter:
. guess - the state, or `NULL` for zero

  Level: intermediate

.seealso: `FathomPDE`, `FathomPDESetInitialGuess()`
@*/
PetscErrorCode FathomPDEGetInitialGuess(FathomPDE pde, Vec *guess)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscAssertPointer(guess, 2);
  *guess = pde->guess;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEGetJacobian - Gets the matrix that holds the Jacobian of a PDE's form

  Collective

  Input Parameter:
. pde - the PDE

  Output Parameter:
. A - the matrix, with the values of the latest point; `NULL` if the PDE has callbacks

  Level: advanced

  Note:
  Use it for `MatSetNearNullSpace()` and `MatSetNullSpace()`. A null space must not depend on the parameter. The state of
  a linear problem is then the least-squares solution that is orthogonal to it.

.seealso: `FathomPDE`, `FathomPDEGetSNES()`
@*/
PetscErrorCode FathomPDEGetJacobian(FathomPDE pde, Mat *A)
{
  PetscFunctionBegin;
  PetscAssertPointer(A, 2);
  PetscCall(FathomPDESetUp(pde));
  *A = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetBlockMatType - Sets the storage of the blocks other than the Jacobian

  Logically Collective

  Input Parameters:
+ pde  - the PDE
- type - `MATELEMENT`, the default, or an assembled type

  Options Database Key:
. -state_block_mat_type type - the type

  Level: advanced

.seealso: `FathomPDE`, `FathomBlock`
@*/
PetscErrorCode FathomPDESetBlockMatType(FathomPDE pde, MatType type)
{
  char *copy;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscAssertPointer(type, 2);
  PetscCall(PetscStrallocpy(type, &copy));
  PetscCall(PetscFree(pde->blockType));
  pde->blockType = copy;
  PetscCall(PDEReleaseBlocks(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEGetBlockMatType(FathomPDE pde, MatType *type)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscAssertPointer(type, 2);
  *type = pde->blockType;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEGetSNES - Gets the solver of a PDE

  Not Collective

  Input Parameter:
. pde - the PDE

  Output Parameter:
. snes - the solver of a nonlinear forward problem; its `KSP` does all linear solves, those of a linear problem too.
         A PDE with callbacks does not use it

  Level: intermediate

.seealso: `FathomPDE`, `SNESGetKSP()`
@*/
PetscErrorCode FathomPDEGetSNES(FathomPDE pde, SNES *snes)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscAssertPointer(snes, 2);
  *snes     = pde->snes;
  pde->lent = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEGetKSP(FathomPDE pde, KSP *ksp)
{
  PetscFunctionBegin;
  PetscCall(SNESGetKSP(pde->snes, ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetOptionsPrefix - Sets the prefix of the options of a PDE and its solvers

  Logically Collective

  Input Parameters:
+ pde    - the PDE
- prefix - the prefix, in place of "state_"

  Level: intermediate

.seealso: `FathomPDE`, `FathomPDESetFromOptions()`
@*/
PetscErrorCode FathomPDESetOptionsPrefix(FathomPDE pde, const char prefix[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)pde, prefix));
  PetscCall(SNESSetOptionsPrefix(pde->snes, prefix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetFromOptions - Configures a PDE and its solvers from the options database

  Collective

  Input Parameter:
. pde - the PDE

  Options Database Keys:
+ -state_block_mat_type type                - see `FathomPDESetBlockMatType()`
. -state_mat_element_precision precision    - see `MatElementSetPrecision()`; `-state_block_mat_element_precision` for the other blocks
- -state_snes_*, -state_ksp_*, -state_pc_* - the solvers

  Level: beginner

.seealso: `FathomPDE`, `FathomPDESetOptionsPrefix()`
@*/
PetscErrorCode FathomPDESetFromOptions(FathomPDE pde)
{
  char      type[256];
  PetscBool given;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscObjectOptionsBegin((PetscObject)pde);
  PetscCall(PetscOptionsString("-block_mat_type", "Storage of the blocks other than the Jacobian",
                               "FathomPDESetBlockMatType", pde->blockType, type, sizeof(type), &given));
  if (given) PetscCall(FathomPDESetBlockMatType(pde, type));
  PetscOptionsEnd();
  PetscCall(
    PetscOptionsHasName(((PetscObject)pde)->options, ((PetscObject)pde)->prefix, "-ksp_type", &pde->keepKSPType));
  PetscCall(SNESSetFromOptions(pde->snes));
  pde->fromOptions = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetUp - Sets up the form and the solvers of a PDE

  Collective

  Input Parameter:
. pde - the PDE

  Level: advanced

  Note:
  The first solve calls it.

.seealso: `FathomPDE`, `FathomPDESetForm()`
@*/
PetscErrorCode FathomPDESetUp(FathomPDE pde)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  if (pde->setUp) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(pde->ops->solve, pde->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomPDESetForm() or FathomPDESetCallbacks() first");
  PetscTryTypeMethod(pde, setup);
  pde->setUp = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECreateState(FathomPDE pde, Vec *u)
{
  PetscFunctionBegin;
  PetscCall(FathomPDESetUp(pde));
  PetscCall(VecDuplicate(pde->stateWork, u));
  if (pde->guess) PetscCall(VecCopy(pde->guess, *u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDECreateVecs - Creates vectors for the state and the parameter of a PDE

  Collective

  Input Parameter:
. pde - the PDE

  Output Parameters:
+ u - a state that holds the initial guess, by default zero, or pass `NULL`
- m - a zero parameter, or pass `NULL`; it is `NULL` if the PDE has none

  Level: beginner

.seealso: `FathomPDE`, `FathomPDESolve()`
@*/
PetscErrorCode FathomPDECreateVecs(FathomPDE pde, Vec *u, Vec *m)
{
  PetscFunctionBegin;
  PetscCall(FathomPDESetUp(pde));
  if (u) PetscCall(PDECreateState(pde, u));
  /* DMPlexPointGlobalRead() takes it that a DM with a vector has this. */
  if (u && pde->form) PetscCall(DMGetGlobalSection(pde->form->state, &(PetscSection){NULL}));
  if (m) *m = NULL;
  if (m && pde->parameterWork) PetscCall(VecDuplicate(pde->parameterWork, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomStamp PDEStamp(FathomStamp stamp, FathomPDE pde)
{
  return StampAdd(StampAdd(stamp, pde), pde->form);
}

PetscInt PDECountUnknowns(FathomPDE pde)
{
  return pde->form->fields[FATHOM_STATE].space->layout->N;
}

PetscInt PDECountSources(FathomPDE pde)
{
  return pde->stack.nSources;
}

PetscBool PDEIsStacked(FathomPDE pde)
{
  return pde->stack.stacked;
}

PetscBool PDEIsDirect(FathomPDE pde)
{
  return pde->direct;
}

PetscBool PDEIsLinear(FathomPDE pde)
{
  return pde->linear;
}

PetscBool PDEIsTransient(FathomPDE pde)
{
  return (PetscBool)(pde->time != NULL);
}

PetscBool PDEHasSecondDerivatives(FathomPDE pde)
{
  return pde->form || pde->callbacks.applyW;
}

/*@
  FathomPDEView - Prints the form and the solvers of a PDE

  Collective

  Input Parameters:
+ pde    - the PDE
- viewer - an ASCII viewer, or `NULL` for standard output

  Level: beginner

.seealso: `FathomPDE`
@*/
PetscErrorCode FathomPDEView(FathomPDE pde, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)pde, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (pde->guess) PetscCall(PetscViewerASCIIPrintf(viewer, "with an initial guess\n"));
  PetscTryTypeMethod(pde, view, viewer);
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEDestroy - Destroys a PDE

  Collective

  Input Parameter:
. pde - the PDE

  Level: beginner

.seealso: `FathomPDE`, `FathomPDECreate()`
@*/
PetscErrorCode FathomPDEDestroy(FathomPDE *pde)
{
  PetscFunctionBegin;
  if (Dereference(pde)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PDEReleaseBlocks(*pde));
  PetscCall(PetscFree((*pde)->stack.blocks));
  for (int block = 0; block < FATHOM_BLOCK_C; block++) PetscCall(MatDestroy(&(*pde)->blocks[block].matrix));
  PetscCall(PDEDestroyTrajectory(*pde));
  PetscCall(SNESDestroy(&(*pde)->snes));
  PetscCall(MatDestroy(&(*pde)->transpose));
  PetscCall(PDEResetMapping(*pde));
  PetscCall(VecDestroyVecs((*pde)->stack.nColumns, &(*pde)->stack.columns));
  for (int k = 0; k < 4; k++)
    PetscCall(VecDestroy(((Vec *[]){&(*pde)->stack.u, &(*pde)->stack.p, &(*pde)->stack.x, &(*pde)->stack.y})[k]));
  for (int k = 0; k < FATHOM_ORDERS - 1; k++) PetscCall(VecDestroy(&(*pde)->stack.past[k]));
  PetscCall(VecDestroy(&(*pde)->residual));
  PetscCall(VecDestroy(&(*pde)->stateWork));
  PetscCall(VecDestroy(&(*pde)->zero));
  PetscCall(VecDestroy(&(*pde)->parameterWork));
  PetscCall(VecDestroy(&(*pde)->guess));
  if ((*pde)->callbacks.destroy) PetscCall((*pde)->callbacks.destroy(&(*pde)->ctx));
  PetscCall(FathomFormDestroy(&(*pde)->form));
  PetscCall(PetscFree((*pde)->blockType));
  PetscCall(PetscHeaderDestroy(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}
