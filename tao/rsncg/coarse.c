/* TAORSNCG: the solve of a coarser problem, whose result is the direction of the first step. */
#include "tao/rsncg/rsncg.h"
#include "src/sys/stack.h"
#if defined(__GLIBC__)
  #include <malloc.h>
#endif

/* A start for the finer problem could be rougher, but only the last, long solves find the curvature that it needs. */
static const PetscReal coarseTolerance = 1e-6;

/* Of the parameters that describe a particular solve, only the reference norm passes down. */
static PetscErrorCode Inherit(Tao tao, Tao coarse)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  Tao_RSNCG       *cs = NULL;
  PetscInt         iterations, vectors;
  PetscBool        recycles;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(coarse, PETSC_TRUE, &cs));
  cs->method              = rs->method;
  cs->method.coarseLevels = rs->method.coarseLevels - 1;
  /* Shorter vectors leave room for more, and all that a coarser problem learns spares products on this one. */
  cs->method.pairs = PetscMax(rs->method.pairs, 4 * PetscMin(rs->method.pairs, 100));
  PetscCall(TaoRSNCGSetReferenceGradientNorm(coarse, tao->gnorm0));
  PetscCall(TaoSetTolerances(coarse, tao->gatol, tao->grtol, PetscMax(tao->gttol, coarseTolerance)));
  PetscCall(KSPGetTolerances(tao->ksp, NULL, NULL, NULL, &iterations));
  PetscCall(KSPSetTolerances(coarse->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, iterations));
  PetscCall(PetscObjectTypeCompare((PetscObject)tao->ksp, KSPROCG, &recycles));
  if (recycles) {
    PetscCall(KSPROCGGetMaxVectors(tao->ksp, &vectors));
    PetscCall(KSPROCGSetMaxVectors(coarse->ksp, vectors));
  } else cs->method.pairs = 0;
  /* For the reports of still coarser problems */
  PetscCall(PetscObjectReference((PetscObject)(cs->monitor = rs->monitor)));
  if (rs->fromOptions) PetscCall(TaoSetFromOptions(coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(Tao tao, Tao coarse)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  PetscInt         size;

  PetscFunctionBegin;
  if (!rs->monitor) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetSize(coarse->solution, &size));
  PetscCall(PetscViewerASCIIAddTab(rs->monitor, ((PetscObject)tao)->tablevel));
  PetscCall(PetscViewerASCIIPrintf(rs->monitor,
                                   "     coarse problem of %" PetscInt_FMT " unknowns: cost %.6g after %" PetscInt_FMT
                                   " steps and %" PetscInt_FMT " CG iterations%s\n",
                                   size, (double)coarse->fc, coarse->niter, coarse->ksp_tot_its,
                                   coarse->reason > 0 ? "" : ", not converged"));
  PetscCall(PetscViewerASCIISubtractTab(rs->monitor, ((PetscObject)tao)->tablevel));
  PetscCall(PetscViewerFlush(rs->monitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGSolveCoarse_Internal(Tao tao, PetscBool *solved)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  Tao              coarse;
  Vec              change;

  PetscFunctionBegin;
  *solved = PETSC_FALSE;
  if (!rs->coarsening.setUp || !rs->method.coarseLevels) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(TaoRSNCG_Coarse, tao, 0, 0, 0));
  PetscCall(TaoCreate(PetscObjectComm((PetscObject)tao), &coarse));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)coarse, (PetscObject)tao, 1));
  PetscCall(PetscObjectSetOptions((PetscObject)coarse, ((PetscObject)tao)->options));
  PetscCall(TaoSetOptionsPrefix(coarse, ((PetscObject)tao)->prefix));
  PetscCall(TaoAppendOptionsPrefix(coarse, "coarse_"));
  PetscCall(TaoSetType(coarse, TAORSNCG));
  PetscCallBack("TaoRSNCG callback setUp", rs->coarsening.setUp(tao, coarse, rs->coarseningCtx));
  if (coarse->solution) {
    PetscCall(Inherit(tao, coarse));
    PetscCall(VecDuplicate(coarse->solution, &change));
    PetscCall(VecCopy(coarse->solution, change));
    CallNested(TaoSolve(coarse));
    PetscCall(Report(tao, coarse));
    PetscCall(VecAYPX(change, -1, coarse->solution));
    *solved = (PetscBool)(coarse->niter > 0);
    if (*solved) {
      PetscCallBack("TaoRSNCG callback refine",
                    rs->coarsening.refine(tao, coarse, change, tao->stepdirection, rs->coarseningCtx));
      PetscCall(VecScale(tao->stepdirection, -1));
    }
    PetscCall(VecDestroy(&change));
  }
  PetscCall(TaoDestroy(&coarse));
#if defined(__GLIBC__)
  /* glibc would keep that memory in its heap, and map the larger arrays of this problem beside it. */
  if (*solved) (void)malloc_trim(0);
#endif
  PetscCall(PetscLogEventEnd(TaoRSNCG_Coarse, tao, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  TaoRSNCGSetCoarsening - Gives `TAORSNCG` a coarser version of its problem, to solve first

  Logically Collective

  Input Parameters:
+ tao        - the optimizer; one of another type is left alone
. coarsening - the two functions, which are copied; or `NULL` for none
- ctx        - their context

  Level: advanced

  Note:
  `FathomModelSetUpTao()` calls it. It has an effect only with `TaoRSNCGSetCoarseLevels()`.

.seealso: `TAORSNCG`, `TaoRSNCGCoarsening`, `TaoRSNCGSetCoarseLevels()`
@*/
PetscErrorCode TaoRSNCGSetCoarsening(Tao tao, const TaoRSNCGCoarsening *coarsening, void *ctx)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!coarsening || (coarsening->setUp && coarsening->refine), PetscObjectComm((PetscObject)tao),
             PETSC_ERR_ARG_NULL, "The callbacks setUp and refine are both required");
  rs->coarsening    = coarsening ? *coarsening : (TaoRSNCGCoarsening){0};
  rs->coarseningCtx = ctx;
  PetscFunctionReturn(PETSC_SUCCESS);
}
