/* Applies the V-cycle. It solves (scale A) x = b on arrays; Vecs appear on entry, and under a foreign coarse solver. */
#include "pc/cycle/cycle.h"

static PetscErrorCode SolveCoarse(FathomCycle *cycle, PetscBool transpose, Vec b, Vec x)
{
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.coarse, 0, 0, 0, 0));
  PetscCall(FathomKSPAllowRounding(cycle->coarse, !cycle->linear));
  FathomCallOn(PETSC_FALSE, (transpose ? KSPSolveTranspose : KSPSolve)(cycle->coarse, b, x));
  PetscCall(KSPGetConvergedReason(cycle->coarse, &reason));
  /* The outer solver learns of a failure from its next norm. */
  PetscCall(VecFlag(x, reason < 0 && reason != KSP_DIVERGED_ITS));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.coarse, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The level that takes the right-hand side of level l and gives its solution. */
static FathomLevel *Receiver(FathomCycle *cycle, PetscInt l)
{
  return l == cycle->nLevels - 1 && cycle->nested ? &cycle->nested->levels[0] : &cycle->levels[l];
}

static PetscErrorCode Visit(FathomCycle *cycle, PetscBool transpose);

static PetscErrorCode VisitCoarsest(FathomCycle *cycle, PetscBool transpose)
{
  FathomLevel *level = Receiver(cycle, cycle->nLevels - 1);

  PetscFunctionBegin;
  if (cycle->nested) {
    const PetscReal factor = cycle->nested->scale / cycle->scale;

    cycle->nested->linear = cycle->linear;
    PetscCall(Visit(cycle->nested, transpose));
    if (factor != 1) PetscCall(FathomArrayCombine(cycle->precision, level->n, factor, level->x, 0, level->x, level->x));
  } else {
    PetscCall(FathomArrayStoreVec(cycle->precision, 1.0, level->b, cycle->coarseB));
    PetscCall(SolveCoarse(cycle, transpose, cycle->coarseB, cycle->coarseX));
    PetscCall(FathomArrayLoadVec(cycle->precision, 1 / cycle->scale, cycle->coarseX, level->x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Smooths from zero, and gives the next level the residual. */
static PetscErrorCode Descend(FathomLevel *level, FathomLevel *next, PetscBool transpose)
{
  const FathomRelaxation residual = {.gain = 1, .b = level->b};
  const PetscBool        crosses  = (PetscBool)(next->onHost && !level->onHost);
  const size_t           bytes    = next->n * FathomSizeOf(level->op->precision);
  void                  *coarse;

  PetscFunctionBegin;
  PetscCall(FathomSmootherApply(level, transpose, PETSC_FALSE, NULL));

  PetscCall(PetscLogEventBegin(fathomCycleEvents.residual, 0, 0, 0, 0));
  PetscCall(FathomOperatorRelax(level->op, transpose, &residual, level->x, level->t, level->r));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.residual, 0, 0, 0, 0));

  PetscCall(PetscLogEventBegin(fathomCycleEvents.transfer, 0, 0, 0, 0));
  if (crosses) PetscCall(FathomScratchReserve(&level->across, bytes));
  coarse = crosses ? level->across.data : next->b;
  if (level->opR) PetscCall(level->opR->mult(level->opR, level->r, coarse));
  else PetscCall(level->opP->multtranspose(level->opP, level->r, coarse));
  if (crosses) PetscCall(FathomCopyToHost(next->b, level->across.data, bytes));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.transfer, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the next level's solution, and smooths again. */
static PetscErrorCode Ascend(FathomLevel *level, const FathomLevel *next, PetscBool transpose)
{
  const FathomRelaxation correction = {.gain = -1, .x = level->x};
  const PetscBool        crosses    = (PetscBool)(next->onHost && !level->onHost);
  const size_t           bytes      = next->n * FathomSizeOf(level->op->precision);
  const void            *coarse     = crosses ? level->across.data : next->x;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.transfer, 0, 0, 0, 0));
  if (crosses) PetscCall(FathomCopyFromHost(level->across.data, next->x, bytes));
  PetscCall(FathomOperatorRelax(level->opP, PETSC_FALSE, &correction, coarse, level->t, level->x));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.transfer, 0, 0, 0, 0));
  PetscCall(FathomSmootherApply(level, transpose, PETSC_TRUE, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same polynomial smooths before and after the correction, so the cycle of the transpose is the transposed cycle. */
static PetscErrorCode Visit(FathomCycle *cycle, PetscBool transpose)
{
  const PetscInt last   = cycle->nLevels - 1;
  FathomLevel   *levels = cycle->levels;

  PetscFunctionBegin;
  for (PetscInt l = 0; l < last; l++)
    FathomCallOn(levels[l].onHost, Descend(&levels[l], Receiver(cycle, l + 1), transpose));
  FathomCallOn(Receiver(cycle, last)->onHost, VisitCoarsest(cycle, transpose));
  for (PetscInt l = last - 1; l >= 0; l--)
    FathomCallOn(levels[l].onHost, Ascend(&levels[l], Receiver(cycle, l + 1), transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The power method on I - M A. Few errors may be slow, so it needs some cycles to bring them out. The norm has no
  weights: with the diagonal's, a fast error in a stiff region would hide a slow one for many cycles.
*/
PetscErrorCode FathomCycleMeasure(FathomCycle *cycle, PetscReal *contraction)
{
  FathomLevel *level = &cycle->levels[0];
  void        *error;

  PetscFunctionBegin;
  PetscCall(FathomMalloc(level->n * FathomSizeOf(cycle->precision), &error));
  PetscCall(FathomLevelRandomize(level, NULL, error, contraction));
  /* An elastic body's slow errors are the few that bend it. The response to a random load is full of them. */
  if (cycle->motions) {
    PetscCall(FathomArrayCombine(cycle->precision, level->n, 1, error, 0, error, level->b));
    PetscCall(Visit(cycle, PETSC_FALSE));
    PetscCall(FathomArrayCombine(cycle->precision, level->n, 1, level->x, 0, level->x, error));
    PetscCall(FathomLevelNormalize(level, NULL, error, contraction));
  }
  for (PetscInt k = 0; k < 5 && *contraction > 1e-3 && !PetscIsInfReal(*contraction); k++) {
    PetscCall(level->op->mult(level->op, error, level->b));
    PetscCall(Visit(cycle, PETSC_FALSE));
    PetscCall(FathomArrayCombine(cycle->precision, level->n, 1, error, -1, level->x, error));
    PetscCall(FathomLevelNormalize(level, NULL, error, contraction));
  }
  PetscCall(FathomFree(&error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Rayleigh quotient after one step of inverse iteration, with the cycle as the inverse. */
PetscErrorCode FathomCycleBoundLeastEigenvalue(FathomCycle *cycle, PetscReal *least)
{
  FathomLevel *level = &cycle->levels[0];
  PetscReal    norm, energy;

  PetscFunctionBegin;
  PetscCall(FathomLevelRandomize(level, NULL, level->b, &norm));
  PetscCall(Visit(cycle, PETSC_FALSE));
  PetscCall(FathomLevelNormalize(level, level->inverse, level->x, &norm));
  PetscCall(FathomLevelDot(level, NULL, level->x, level->b, &energy));
  *least = PetscAbsReal(energy) / norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, PetscBool transpose, Vec b, Vec x)
{
  FathomCycle  *cycle  = pc->data;
  FathomLevel  *finest = &cycle->levels[0];
  FathomVecView view;
  PetscReal     size, scale;

  PetscFunctionBegin;
  if (cycle->symmetric) transpose = PETSC_FALSE;
  cycle->linear = !cycle->rounding.allowed;
  if (cycle->linear && !cycle->failed) PetscCall(FathomCycleStopRounding(cycle));
  if (cycle->failed) {
    PetscCall(VecFlag(x, PETSC_TRUE));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (cycle->nLevels == 1) {
    PetscCall(SolveCoarse(cycle, transpose, b, x));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomVecGetView(b, FATHOM_READ, &view));
  PetscCall(FathomArrayMaxAbs(finest->n, view.values, &size));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &size, 1, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)pc)));
  scale = FathomUnitScale(size);
  PetscCall(FathomArrayLoad(cycle->precision, finest->n, scale, view.values, finest->b));
  PetscCall(FathomVecRestoreView(&view));
  if (PetscIsInfReal(size)) PetscCall(VecFlag(x, PETSC_TRUE));
  else if (size == 0) PetscCall(VecZeroEntries(x));
  else {
    PetscCall(Visit(cycle, transpose));
    PetscCall(FathomArrayStoreVec(cycle->precision, cycle->scale / scale, finest->x, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCPreSolve_Multigrid(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  return FathomRoundingDecide(pc, ksp, &((FathomCycle *)pc->data)->rounding);
}

PetscErrorCode PCPostSolve_Multigrid(PC pc, PETSC_UNUSED KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  ((FathomCycle *)pc->data)->rounding.allowed = PETSC_FALSE;
  return PETSC_SUCCESS;
}

PetscErrorCode PCApply_Multigrid(PC pc, Vec b, Vec x)
{
  PetscFunctionBegin;
  FathomCallOn(((FathomCycle *)pc->data)->levels[0].onHost, Apply(pc, PETSC_FALSE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCApplyTranspose_Multigrid(PC pc, Vec b, Vec x)
{
  PetscFunctionBegin;
  FathomCallOn(((FathomCycle *)pc->data)->levels[0].onHost, Apply(pc, PETSC_TRUE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
