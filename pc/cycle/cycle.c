/* Applies the V-cycle. It solves (scale A) x = b on arrays; Vecs appear on entry, and under a foreign coarse solver. */
#include "pc/cycle/cycle.h"

static PetscErrorCode SolveCoarse(FathomCycle *cycle, PetscBool transpose, Vec b, Vec x)
{
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.coarse, 0, 0, 0, 0));
  PetscCall(KSPAllowRounding_Internal(cycle->coarse, !cycle->linear));
  CallOn(PETSC_FALSE, (transpose ? KSPSolveTranspose : KSPSolve)(cycle->coarse, b, x));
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

static PetscErrorCode Visit(FathomQueue *queue, FathomCycle *cycle, PetscBool transpose, FathomOmission omits);

/* A foreign solver takes one column at a time. */
static PetscErrorCode SolveColumns(FathomCycle *cycle, PetscBool transpose, FathomLevel *level)
{
  PetscFunctionBegin;
  for (int j = 0; j < FATHOM_BUNDLE; j++) {
    PetscCall(BundleGetColumn(cycle->precision, j, level->b, cycle->coarseB));
    PetscCall(SolveCoarse(cycle, transpose, cycle->coarseB, cycle->coarseX));
    PetscCall(BundleSetColumn(cycle->precision, j, 1 / cycle->scale, cycle->coarseX, level->x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveOffered(FathomQueue *queue, const FathomCycle *cycle, PetscBool transpose,
                                   FathomLevel *level)
{
  const FathomOffer *offer = &cycle->offered;
  void              *x;

  PetscFunctionBegin;
  PetscCall(QueueWeigh(queue, level->n, 1, NULL, level->b, offer->b));
  PetscCall(QueueFlush(queue));
  PetscCall(offer->apply(offer->ctx, (FathomRequest){.bundled = PETSC_TRUE, .transpose = transpose}, &x));
  PetscCall(QueueWeigh(queue, level->n, offer->scale / cycle->scale, NULL, x, level->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VisitCoarsest(FathomQueue *queue, FathomCycle *cycle, PetscBool transpose)
{
  FathomLevel *level = Receiver(cycle, cycle->nLevels - 1);

  PetscFunctionBegin;
  if (cycle->nested) {
    const PetscReal factor = cycle->nested->scale / cycle->scale;

    cycle->nested->linear = cycle->linear;
    PetscCall(Visit(queue, cycle->nested, transpose, FATHOM_OMIT_NONE));
    if (factor != 1) PetscCall(QueueWeigh(queue, level->n, factor, NULL, level->x, level->x));
  } else if (cycle->inverted && !transpose)
    PetscCall(QueueMultDense(queue, level->n, 1 / cycle->scale, cycle->inverse.data, level->b, level->x));
  else if (queue->bundled && cycle->offered.apply) PetscCall(SolveOffered(queue, cycle, transpose, level));
  else if (queue->bundled) PetscCall(SolveColumns(cycle, transpose, level));
  else {
    PetscCall(QueueFlush(queue));
    PetscCall(ArrayStoreVec(cycle->precision, 1.0, level->b, cycle->coarseB));
    PetscCall(SolveCoarse(cycle, transpose, cycle->coarseB, cycle->coarseX));
    PetscCall(ArrayLoadVec(cycle->precision, 1 / cycle->scale, cycle->coarseX, level->x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Smooths from zero, and gives the next level the residual. */
static PetscErrorCode Descend(FathomQueue *queue, FathomLevel *level, FathomLevel *next, PetscBool transpose,
                              PetscBool smooths)
{
  const FathomRelaxation residual = {.gain = 1, .b = level->b};
  const PetscBool        crosses  = (PetscBool)(next->onHost && !level->onHost);
  const size_t           bytes    = ColumnsBytes(queue->precision, next->n, queue->bundled);
  /* Bundles are as fast as their arrays are few, and only the product with A P needs the residual later. */
  void *const residuals = level->opAP || !queue->bundled ? level->r : level->t;
  const void *r         = smooths ? residuals : level->b;
  void       *coarse;

  PetscFunctionBegin;
  if (smooths) PetscCall(SmootherApply(queue, level, transpose, PETSC_FALSE, NULL));

  PetscCall(PetscLogEventBegin(fathomCycleEvents.residual, 0, 0, 0, 0));
  if (smooths) PetscCall(LevelRelax(queue, level, transpose, &residual, residuals));
  else if (level->opAP) PetscCall(QueueWeigh(queue, level->n, 1, NULL, level->b, level->r));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.residual, 0, 0, 0, 0));

  PetscCall(PetscLogEventBegin(fathomCycleEvents.transfer, 0, 0, 0, 0));
  if (crosses) PetscCall(ScratchReserve(&level->across, bytes));
  coarse = crosses ? level->across.data : next->b;
  if (level->opR)
    PetscCall(QueueRelax(queue, level->opR, PETSC_FALSE, &(FathomRelaxation){.gain = -1}, r, NULL, coarse));
  if (!level->opR || crosses) PetscCall(QueueFlush(queue));
  if (!level->opR) PetscCall(level->opP->multtranspose(level->opP, r, coarse));
  if (crosses) PetscCall(CopyToHost(next->b, level->across.data, bytes));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.transfer, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the next level's solution, and smooths again. */
static PetscErrorCode Ascend(FathomQueue *queue, FathomLevel *level, const FathomLevel *next, PetscBool transpose,
                             FathomOmission omits)
{
  const FathomRelaxation correction = {.gain = -1, .x = omits == FATHOM_OMIT_BEFORE ? NULL : level->x};
  const PetscBool        crosses    = (PetscBool)(next->onHost && !level->onHost);
  const size_t           bytes      = ColumnsBytes(queue->precision, next->n, queue->bundled);
  const void            *coarse     = crosses ? level->across.data : next->x;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.transfer, 0, 0, 0, 0));
  if (crosses) PetscCall(CopyFromHost(level->across.data, next->x, bytes));
  PetscCall(QueueRelax(queue, level->opP, PETSC_FALSE, &correction, coarse, level->t, level->x));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.transfer, 0, 0, 0, 0));
  if (omits != FATHOM_OMIT_AFTER) PetscCall(SmootherApply(queue, level, transpose, PETSC_TRUE, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same polynomial smooths before and after the correction, so the cycle of the transpose is the transposed cycle. */
static PetscErrorCode Visit(FathomQueue *queue, FathomCycle *cycle, PetscBool transpose, FathomOmission omits)
{
  const PetscInt last   = cycle->nLevels - 1;
  FathomLevel   *levels = cycle->levels;

  PetscFunctionBegin;
  cycle->nVisits += cycle->nVisits < PETSC_INT_MAX;
  for (PetscInt l = 0; l < last; l++)
    CallOn(levels[l].onHost, Descend(queue, &levels[l], Receiver(cycle, l + 1), transpose,
                                     (PetscBool)(l || omits != FATHOM_OMIT_BEFORE)));
  CallOn(Receiver(cycle, last)->onHost, VisitCoarsest(queue, cycle, transpose));
  for (PetscInt l = last - 1; l >= 0; l--)
    CallOn(levels[l].onHost,
           Ascend(queue, &levels[l], Receiver(cycle, l + 1), transpose, l ? FATHOM_OMIT_NONE : omits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VisitOnce(FathomCycle *cycle)
{
  FathomQueue queue = {.precision = cycle->precision};

  PetscFunctionBegin;
  PetscCall(Visit(&queue, cycle, PETSC_FALSE, FATHOM_OMIT_NONE));
  PetscCall(QueueFlush(&queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The power method on I - M A. Few errors may be slow, so it needs some cycles to bring them out. The norm has no
  weights: with the diagonal's, a fast error in a stiff region would hide a slow one for many cycles.
*/
PetscErrorCode CycleMeasure(FathomCycle *cycle, PetscReal *contraction)
{
  FathomLevel *level = &cycle->levels[0];
  void        *error;

  PetscFunctionBegin;
  PetscCall(KernelMalloc(level->n * SizeOfPrecision(cycle->precision), &error));
  PetscCall(LevelRandomize(level, NULL, error, contraction));
  /* An elastic body's slow errors are the few that bend it. The response to a random load is full of them. */
  if (cycle->motions) {
    PetscCall(ArrayCombine(cycle->precision, level->n, 1, error, 0, error, level->b));
    PetscCall(VisitOnce(cycle));
    PetscCall(ArrayCombine(cycle->precision, level->n, 1, level->x, 0, level->x, error));
    PetscCall(LevelNormalize(level, NULL, error, contraction));
  }
  for (PetscInt k = 0; k < 5 && *contraction > 1e-3 && !PetscIsInfReal(*contraction); k++) {
    PetscCall(level->op->mult(level->op, error, level->b));
    PetscCall(VisitOnce(cycle));
    PetscCall(ArrayCombine(cycle->precision, level->n, 1, error, -1, level->x, error));
    PetscCall(LevelNormalize(level, NULL, error, contraction));
  }
  PetscCall(KernelFree(&error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Rayleigh quotient after one step of inverse iteration, with the cycle as the inverse. */
PetscErrorCode CycleBoundLeastEigenvalue(FathomCycle *cycle, PetscReal *least)
{
  FathomLevel *level = &cycle->levels[0];
  PetscReal    norm, energy;

  PetscFunctionBegin;
  PetscCall(LevelRandomize(level, NULL, level->b, &norm));
  PetscCall(VisitOnce(cycle));
  PetscCall(LevelNormalize(level, level->inverse, level->x, &norm));
  PetscCall(LevelDot(level, NULL, level->x, level->b, &energy));
  *least = PetscAbsReal(energy) / norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VisitVecs(FathomCycle *cycle, PetscBool transpose, PetscReal size, Vec b, Vec x)
{
  FathomLevel  *finest = &cycle->levels[0];
  FathomQueue   queue  = {.precision = cycle->precision, .size = size};
  FathomVecView in, out;

  PetscFunctionBegin;
  PetscCall(VecGetView_Internal(b, FATHOM_READ, &in));
  PetscCall(QueueLoad(&queue, PetscObjectComm((PetscObject)b), finest->n, in.values, &cycle->measured, finest->b));
  if (PetscIsInfReal(queue.size)) PetscCall(VecFlag(x, PETSC_TRUE));
  else if (queue.size == 0 && !queue.largest) PetscCall(VecZeroEntries(x));
  else {
    PetscCall(Visit(&queue, cycle, transpose, FATHOM_OMIT_NONE));
    PetscCall(VecGetView_Internal(x, FATHOM_WRITE, &out));
    PetscCall(QueueStore(&queue, finest->n, cycle->scale, finest->x, out.values));
    PetscCall(QueueFlush(&queue));
    PetscCall(VecRestoreView_Internal(&out));
  }
  PetscCall(VecRestoreView_Internal(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coarse solver is all that there is. */
static PetscErrorCode SolveAlone(FathomCycle *cycle, PetscBool transpose, Vec b, Vec x)
{
  PetscFunctionBegin;
  if (cycle->standardOnly) {
    PetscCall(VecCopy(b, cycle->coarseB));
    PetscCall(SolveCoarse(cycle, transpose, cycle->coarseB, cycle->coarseX));
    PetscCall(VecCopy(cycle->coarseX, x));
  } else PetscCall(SolveCoarse(cycle, transpose, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, PetscBool transpose, Vec b, Vec x)
{
  FathomCycle    *cycle = pc->data;
  const PetscReal size  = cycle->expected;

  PetscFunctionBegin;
  cycle->expected = 0;
  if (cycle->symmetric) transpose = PETSC_FALSE;
  cycle->linear = !cycle->rounding.allowed;
  if (cycle->linear && !cycle->failed) PetscCall(CycleStopRounding(cycle));
  if (cycle->failed) PetscCall(VecFlag(x, PETSC_TRUE));
  else if (cycle->nLevels == 1) PetscCall(SolveAlone(cycle, transpose, b, x));
  else PetscCall(VisitVecs(cycle, transpose, size, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCPreSolve_Multigrid(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  FathomCycle *cycle = pc->data;

  PetscFunctionBegin;
  PetscCall(CycleReviewAP(cycle));
  PetscCall(RoundingDecide(pc, ksp, &cycle->rounding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCPostSolve_Multigrid(PC pc, PETSC_UNUSED KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  ((FathomCycle *)pc->data)->rounding.allowed = PETSC_FALSE;
  return PETSC_SUCCESS;
}

PetscErrorCode PCApply_Multigrid(PC pc, Vec b, Vec x)
{
  PetscFunctionBegin;
  CallOn(((FathomCycle *)pc->data)->levels[0].onHost, Apply(pc, PETSC_FALSE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCApplyTranspose_Multigrid(PC pc, Vec b, Vec x)
{
  PetscFunctionBegin;
  CallOn(((FathomCycle *)pc->data)->levels[0].onHost, Apply(pc, PETSC_TRUE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToOffered(void *ctx, FathomRequest request, void **x)
{
  FathomCycle *cycle = ctx;
  FathomQueue  queue = {.precision = cycle->precision, .bundled = request.bundled};

  PetscFunctionBegin;
  PetscCall(Visit(&queue, cycle, (PetscBool)(request.transpose && !cycle->symmetric), request.omits));
  *x = cycle->levels[0].x;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last of the cycles that share their arrays passes bundles on, if its coarse solver takes them as they are. */
static PetscErrorCode AskCoarsest(FathomCycle *cycle, PetscBool transpose)
{
  PetscFunctionBegin;
  while (cycle->nested) cycle = cycle->nested;
  FathomOffer *offer = &cycle->offered;

  PetscCall(CoarseGetOffer(cycle, (FathomRequest){.bundled = PETSC_TRUE, .transpose = transpose}, offer));
  if (offer->apply &&
      (offer->op->precision != cycle->precision || offer->onHost != cycle->levels[cycle->nLevels - 1].onHost))
    offer->apply = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomOffer_Multigrid(PetscObject object, FathomRequest request, FathomOffer *offer)
{
  const PC        pc        = (PC)object;
  FathomCycle    *cycle     = pc->data;
  FathomLevel    *finest    = &cycle->levels[0];
  const size_t    bytes     = ColumnsBytes(cycle->precision, finest->n, request.bundled);
  const PetscBool transpose = (PetscBool)(request.transpose && !cycle->symmetric);
  PetscBool       can =
    (PetscBool)(pc->mat == pc->pmat && !cycle->failed && !cycle->singular && (cycle->symmetric || !request.symmetric));

  PetscFunctionBegin;
  if (can && cycle->nLevels == 1) PetscCall(CoarseGetOffer(cycle, request, offer));
  if (!can || cycle->nLevels == 1) PetscFunctionReturn(PETSC_SUCCESS);
  if (request.bundled) PetscCall(CycleWiden(cycle, transpose, &can));
  if (!can) PetscFunctionReturn(PETSC_SUCCESS);
  if (request.bundled) PetscCall(AskCoarsest(cycle, transpose));
  PetscCall(CycleReviewAP(cycle));
  CallOn(finest->onHost, ScratchReserve(&finest->lent, request.nLent * bytes));
  cycle->linear = PETSC_FALSE;
  *offer        = (FathomOffer){.apply  = ApplyToOffered,
                                .ctx    = cycle,
                                .op     = transpose ? finest->opT : finest->op,
                                .scale  = cycle->scale,
                                .onHost = finest->onHost,
                                .b      = finest->b,
                                .work   = finest->t,
                                .lent   = finest->lent.data};
  PetscFunctionReturn(PETSC_SUCCESS);
}
