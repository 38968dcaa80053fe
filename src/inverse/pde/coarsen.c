/* FathomPDE: the same equation on the mesh that its own was refined from. */
#include "mat/form/coarsen.h"
#include "src/inverse/pde/pdeimpl.h"
#include <fathom/multigrid.h>
#include "src/parameter/parameter.h"

/* Options are read again. Of what was set in code only the tolerances pass down: the rest may belong to the fine mesh. */
static PetscErrorCode CopySolvers(FathomPDE pde, FathomPDE coarse)
{
  PetscReal atol, rtol, other;
  PetscInt  steps, evaluations;
  PetscBool tied;
  KSP       ksp, coarseKSP;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(FathomPDESetOptionsPrefix(coarse, pde->hdr.prefix));
  PetscCall(FathomPDESetBlockMatType(coarse, pde->blockType));
  PetscCall(SNESGetTolerances(pde->snes, &atol, &rtol, &other, &steps, &evaluations));
  PetscCall(SNESSetTolerances(coarse->snes, atol, rtol, other, steps, evaluations));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(SNESGetKSP(coarse->snes, &coarseKSP));
  PetscCall(KSPGetTolerances(ksp, &rtol, &atol, &other, &steps));
  PetscCall(KSPSetTolerances(coarseKSP, rtol, atol, other, steps));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &tied, PCSHELL, PCMG, PCFIELDSPLIT, PCCOMPOSITE, PCBDDC, ""));
  if (pde->fromOptions && !tied) PetscCall(FathomPDESetFromOptions(coarse));
  PetscCall(KSPGetPC(coarseKSP, &pc));
  PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECoarsen(FathomPDE pde, FathomCoarsening *coarsening, FathomPDE *coarse)
{
  MatNullSpace    nullSpace = NULL;
  FathomForm      form      = NULL;
  FathomParameter parameter = NULL;
  DM              state;
  Vec             guess;

  PetscFunctionBegin;
  *coarse = NULL;
  if (pde->form) PetscCall(MatGetNullSpace(pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix, &nullSpace));
  if (!pde->form) coarsening->whyNot = "a PDE has callbacks";
  else if (nullSpace) coarsening->whyNot = "a Jacobian has a null space";
  else if (pde->guess && pde->stack.stacked) coarsening->whyNot = "a PDE with several states has an initial guess";
  if (pde->mapping.parameter) PetscCall(ParameterCoarsen(pde->mapping.parameter, coarsening, &parameter));
  if (!coarsening->whyNot) PetscCall(FormCoarsen(pde->form, coarsening, &form));
  if (!form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPDECreate(pde->hdr.comm, coarse));
  PetscCall(FathomPDESetForm(*coarse, form));
  PetscCall(FathomFormDestroy(&form));
  if (parameter) PetscCall(FathomPDESetParameter(*coarse, parameter));
  PetscCall(CopySolvers(pde, *coarse));
  /* The fine Jacobian has passed the test, and a coarse one that does not is no error of the caller's. */
  (*coarse)->regular = PETSC_TRUE;
  if (pde->time) {
    PetscCall(FathomPDESetTrajectoryMemory(*coarse, pde->time->states, pde->time->MiB));
    (*coarse)->time->configured = (*coarse)->time->reported = PETSC_TRUE;
    (*coarse)->time->reports                                = pde->time->reports;
    PetscCall(PDECoarsenInitial(pde, coarsening, *coarse));
  }
  if (!pde->guess) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomFormGetDMs(pde->form, &state, NULL));
  PetscCall(CoarseningRestrict(coarsening, state, pde->guess, &guess));
  PetscCall(FathomPDESetInitialGuess(*coarse, guess));
  PetscCall(VecDestroy(&guess));
  PetscFunctionReturn(PETSC_SUCCESS);
}
