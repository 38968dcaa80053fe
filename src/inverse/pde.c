/* FathomPDE: its settings and its life cycle. */
#include "src/inverse/pde.h"
#include <fathom/multigrid.h>

PetscClassId FATHOM_PDE_CLASSID;

/*@
  FathomPDECreate - Creates a `FathomPDE`, with the options prefix "state_"

  Collective

  Input Parameter:
. comm - the communicator of its mesh

  Output Parameter:
. pde - the PDE, which needs `FathomPDESetForm()`

  Level: beginner

  Note:
  Its linear solver is `KSPCG` with `PCPMG`, to a relative tolerance of 1e-12. If a Jacobian turns out not to be
  symmetric and no option chose the type, it becomes `KSPFGMRES`.

.seealso: `FathomPDE`, `FathomPDEGetSNES()`, `FathomPDEDestroy()`
@*/
PetscErrorCode FathomPDECreate(MPI_Comm comm, FathomPDE *pde)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscAssertPointer(pde, 2);
  PetscCall(FathomClassRegister("Fathom PDE", &FATHOM_PDE_CLASSID));
  PetscCall(PetscHeaderCreate(*pde, FATHOM_PDE_CLASSID, "FathomPDE", "Forward problem", "Fathom", comm,
                              FathomPDEDestroy, FathomPDEView));
  PetscCall(PetscStrallocpy(MATELEMENT, &(*pde)->blockType));
  PetscCall(SNESCreate(comm, &(*pde)->snes));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)(*pde)->snes, (PetscObject)*pde, 1));
  PetscCall(SNESSetTolerances((*pde)->snes, PETSC_CURRENT, 1e-11, 1e-12, 25, PETSC_CURRENT));
  PetscCall(SNESGetKSP((*pde)->snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-12, 0, PETSC_CURRENT, 1000));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(FathomPDESetOptionsPrefix(*pde, "state_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetForm - Sets the equation

  Collective

  Input Parameters:
+ pde  - the PDE
- form - its weak form; the `MatType` of the state's `DM` is that of the Jacobian

  Level: beginner

.seealso: `FathomPDE`, `FathomForm`, `FathomPDEGetForm()`
@*/
PetscErrorCode FathomPDESetForm(FathomPDE pde, FathomForm form)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscValidHeader(form, 2);
  PetscCheck(!pde->residual, PetscObjectComm((PetscObject)pde), PETSC_ERR_ARG_WRONGSTATE,
             "Cannot change the form once the FathomPDE is set up");
  PetscCall(PetscObjectReference((PetscObject)form));
  PetscCall(FathomFormDestroy(&pde->form));
  pde->form = form;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEGetForm - Gets the equation

  Not Collective

  Input Parameter:
. pde - the PDE

  Output Parameter:
. form - its weak form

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
  FathomPDESetBlockMatType - Sets the storage of the blocks other than the Jacobian

  Logically Collective

  Input Parameters:
+ pde  - the PDE
- type - `MATELEMENT`, the default, or an assembled type

  Options Database Key:
. -state_block_mat_type type - the type

  Level: advanced

.seealso: `FathomPDE`, `FathomPDEGetBlockMatType()`, `FathomBlock`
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
  for (int block = FATHOM_BLOCK_C; block <= FATHOM_BLOCK_WMM; block++) {
    PetscCall(MatDestroy(&pde->blocks[block].matrix));
    pde->blocks[block].current = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEGetBlockMatType - Gets the storage of the blocks other than the Jacobian

  Not Collective

  Input Parameter:
. pde - the PDE

  Output Parameter:
. type - the type

  Level: advanced

.seealso: `FathomPDE`, `FathomPDESetBlockMatType()`
@*/
PetscErrorCode FathomPDEGetBlockMatType(FathomPDE pde, MatType *type)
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
. snes - the solver of a nonlinear forward problem; its `KSP` does all linear solves, those of a linear problem too

  Level: intermediate

.seealso: `FathomPDE`, `SNESGetKSP()`
@*/
PetscErrorCode FathomPDEGetSNES(FathomPDE pde, SNES *snes)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscAssertPointer(snes, 2);
  *snes = pde->snes;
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
  Mat *jacobian;
  DM   dm;
  KSP  ksp;
  PC   pc;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  if (pde->residual) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(pde->form, PetscObjectComm((PetscObject)pde), PETSC_ERR_ARG_WRONGSTATE, "Call FathomPDESetForm() first");
  jacobian = &pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  PetscCall(FathomFormIsLinear(pde->form, &pde->linear));
  PetscCall(FathomFormGetDMs(pde->form, &dm, NULL));
  PetscCall(FathomPDECreateBlock_Private(pde, FATHOM_BLOCK_JACOBIAN));
  PetscCall(DMCreateGlobalVector(dm, &pde->residual));
  /* A SNES keeps its callbacks on its DM, which other PDEs may share: only the preconditioner gets the real one. */
  PetscCall(SNESSetFunction(pde->snes, pde->residual, FathomPDEResidual_Private, pde));
  PetscCall(SNESSetJacobian(pde->snes, *jacobian, *jacobian, FathomPDEJacobian_Private, pde));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPSetOperators(ksp, *jacobian, *jacobian));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetDM(pc, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDECreateVecs - Creates vectors for the state and the parameter of a PDE

  Collective

  Input Parameter:
. pde - the PDE

  Output Parameters:
+ u - a zero state, or pass `NULL`
- m - a zero parameter, or pass `NULL`; it is `NULL` if the PDE has none

  Level: beginner

.seealso: `FathomPDE`, `FathomPDESolve()`
@*/
PetscErrorCode FathomPDECreateVecs(FathomPDE pde, Vec *u, Vec *m)
{
  DM parameter;

  PetscFunctionBegin;
  PetscCall(FathomPDESetUp(pde));
  PetscCall(FathomFormGetDMs(pde->form, NULL, &parameter));
  if (u) PetscCall(VecDuplicate(pde->residual, u));
  if (m) *m = NULL;
  if (m && parameter) PetscCall(DMCreateGlobalVector(parameter, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPDEGetVersion_Private(FathomPDE pde, PetscObjectState *version)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectStateGet((PetscObject)pde->form, version));
  PetscFunctionReturn(PETSC_SUCCESS);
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
  KSP       ksp;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscCall(FathomViewBegin((PetscObject)pde, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "blocks other than the Jacobian: %s\n", pde->blockType));
  if (pde->form) PetscCall(FathomFormView(pde->form, viewer));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(pde->linear ? KSPView(ksp, viewer) : SNESView(pde->snes, viewer));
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
  if (FathomDereference(pde)) PetscFunctionReturn(PETSC_SUCCESS);
  for (int block = 0; block <= FATHOM_BLOCK_WMM; block++) PetscCall(MatDestroy(&(*pde)->blocks[block].matrix));
  PetscCall(SNESDestroy(&(*pde)->snes));
  PetscCall(VecDestroy(&(*pde)->residual));
  PetscCall(FathomFormDestroy(&(*pde)->form));
  PetscCall(PetscFree((*pde)->blockType));
  PetscCall(PetscHeaderDestroy(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}
