/* Sets the cycle up for the values of its operator: chooses scale and precision, and makes the private copies. */
#include "pc/cycle/cycle.h"
#include "src/sys/kernels.h"
#include <petscdm.h>

/* Single precision loses a term that is this much smaller than its neighbours. */
static const PetscReal resolution = 1e-7;
/* The cycles that save as much by A P as the host takes to compute it. */
static const PetscInt visitsForAP = 60;

static PetscErrorCode FreeArrays(FathomLevel *level)
{
  void **arrays[] = {&level->b, &level->x, &level->y, &level->r, &level->t};

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(arrays); i++) PetscCall(KernelFree(arrays[i]));
  PetscCall(KernelFree(&level->lent.data));
  level->wide = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateArrays(FathomLevel *level, FathomPrecision precision, PetscBool wide)
{
  void **arrays[] = {&level->b, &level->x, &level->y, &level->r, &level->t};

  PetscFunctionBegin;
  if (wide != level->wide) PetscCall(FreeArrays(level));
  level->wide = wide;
  for (size_t i = 0; i < (level->refines ? PETSC_STATIC_ARRAY_LENGTH(arrays) : 2); i++) {
    if (!*arrays[i]) PetscCall(KernelMalloc(ColumnsBytes(precision, level->n, wide), arrays[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeCopies(FathomLevel *level)
{
  PetscFunctionBegin;
  PetscCall(FreeArrays(level));
  PetscCall(KernelFree(&level->inverse));
  PetscCall(KernelFree(&level->across.data));
  PetscCall(KernelFree(&level->sums.data));
  PetscCall(OperatorDestroy_Internal(&level->op));
  PetscCall(OperatorDestroy_Internal(&level->opT));
  PetscCall(OperatorDestroy_Internal(&level->opP));
  PetscCall(OperatorDestroy_Internal(&level->opR));
  PetscCall(OperatorDestroy_Internal(&level->opAP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeVecs(FathomLevel *level)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&level->diagonal));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(level->work); k++) PetscCall(VecDestroy(&level->work[k]));
  level->hasDiagonal = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCReset_Multigrid(PC pc)
{
  FathomCycle *cycle = pc->data;

  PetscFunctionBegin;
  PetscCall(CoarseReset(cycle));
  for (PetscInt l = 0; l < PetscMax(cycle->nLevels, cycle->nBuilt); l++) {
    FathomLevel *level = &cycle->levels[l];

    PetscCall(FreeCopies(level));
    PetscCall(MatDestroy(&level->A));
    PetscCall(MatDestroy(&level->aij));
    PetscCall(MatDestroy(&level->rows));
    PetscCall(LinesDestroy(&level->lines));
    PetscCall(MatDestroy(&level->P));
    PetscCall(EmbeddingDestroy(&level->embedding));
    PetscCall(MatDestroy(&level->R));
    PetscCall(MatDestroy(&level->AP));
    PetscCall(PetscBTDestroy(&level->copies));
    PetscCall(FreeVecs(level));
    PetscCall(DMDestroy(&level->dm));
  }
  PetscCall(MatNullSpaceDestroy(&cycle->motions));
  PetscCall(PetscArrayzero(cycle->levels, FATHOM_MAX_LEVELS));
  cycle->nLevels = cycle->nBuilt = 0;
  cycle->fallback                = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleInvalidate(PC pc)
{
  PetscFunctionBegin;
  if (pc->setupcalled) PetscCall(PCReset_Multigrid(pc));
  pc->setupcalled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Warn(PC pc, PetscBool *warned, const char what[], const char why[])
{
  const FathomCycle *cycle  = pc->data;
  const char        *prefix = ((PetscObject)pc)->prefix;

  PetscFunctionBegin;
  if (!why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(pc, "%s: %s\n", what, why));
  if (cycle->warn && !*warned)
    PetscCall(PetscFPrintf(PetscObjectComm((PetscObject)pc), PETSC_STDERR, "Warning: -%spc_type %s %s: %s\n",
                           prefix ? prefix : "", cycle->type->name, what, why));
  *warned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares w^T A v with v^T A w for random vectors that give all rows a like weight, by the first vector. */
static PetscErrorCode ProbeSymmetry(Mat A, const Vec work[4], PetscBool *symmetric)
{
  const Vec     inverse = work[0], product = work[1], *probes = work + 2;
  FathomVecView weights, view;
  PetscScalar   cross[2], energy = 0;
  PetscInt      n, size, first;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(inverse, &n));
  PetscCall(VecGetSize(inverse, &size));
  PetscCall(VecGetOwnershipRange(inverse, &first, NULL));
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(VecGetView_Internal(inverse, FATHOM_READ, &weights));
    PetscCall(VecGetView_Internal(probes[k], FATHOM_WRITE, &view));
    PetscCall(ArrayRandom(FATHOM_PRECISION_DOUBLE, n, first + (PetscInt64)k * size, weights.values, view.values));
    PetscCall(VecRestoreView_Internal(&view));
    PetscCall(VecRestoreView_Internal(&weights));
  }
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(MatMult(A, probes[k], product));
    PetscCall(VecDot(product, probes[1 - k], &cross[k]));
  }
  PetscCall(VecDot(product, probes[1], &energy));
  /* The energy is a sum of `size` positive terms, the difference one of terms with random signs. */
  *symmetric = (PetscBool)(PetscAbsScalar(cross[0] - cross[1]) * PetscSqrtReal(size) <= 1e-6 * PetscAbsScalar(energy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether finer levels lie above this cycle, beside which it costs little. */
static PetscBool IsBelow(const FathomCycle *cycle)
{
  return (PetscBool)(cycle->above && cycle->above->nLevels > 1);
}

static PetscErrorCode MeasureRows(Vec diagonal, Vec sums, FathomRowFigures *f)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)diagonal);
  FathomVecView  views[2];
  PetscInt       n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(diagonal, &n));
  for (int k = 0; k < 2; k++) PetscCall(VecGetView_Internal(k ? sums : diagonal, FATHOM_READ, &views[k]));
  PetscCall(ArrayMeasureRows(n, views[0].values, views[1].values, f));
  for (int k = 0; k < 2; k++) PetscCall(VecRestoreView_Internal(&views[k]));
  PetscReal largest[] = {-f->least, f->greatest, f->worst}, totals[] = {f->total, f->defect};

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, largest, 3, MPIU_REAL, MPIU_MAX, comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, totals, 2, MPIU_REAL, MPIU_SUM, comm));
  *f = (FathomRowFigures){-largest[0], largest[1], totals[0], totals[1], largest[2]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the scale, the symmetry and what single precision would lose, or a reason for which no cycle can work. */
static PetscErrorCode Inspect(PC pc, const char *fault[], const char *loss[])
{
  FathomCycle     *cycle  = pc->data;
  FathomLevel     *finest = &cycle->levels[0];
  Mat              A      = pc->pmat;
  MatNullSpace     nullSpace;
  Vec             *work;
  FathomRowFigures rows = {0};
  PetscBool        known, onHost;

  PetscFunctionBegin;
  if (!finest->diagonal) PetscCall(MatCreateVecs(A, NULL, &finest->diagonal));
  PetscCall(MatGetDiagonal(A, finest->diagonal));
  finest->hasDiagonal = PETSC_TRUE;
  PetscCall(LevelGetWork(finest, 2, &work));
  PetscCall(VecSet(work[0], 1.0));
  PetscCall(MatMult(A, work[0], work[1]));
  PetscCall(VecIsForHost_Internal(finest->diagonal, &onHost));
  CallOn(onHost, MeasureRows(finest->diagonal, work[1], &rows));
  PetscCall(MatGetNullSpace(A, &nullSpace));
  if (!nullSpace) PetscCall(MatGetNullSpace(pc->mat, &nullSpace));

  *fault = *loss = NULL;
  if (PetscIsInfOrNanReal(rows.total + rows.defect)) *fault = "the matrix has entries that are not finite";
  else if (rows.least == 0 && cycle->nLevels > 1) *fault = "the matrix has a zero on its diagonal";
  else if (rows.least < resolution * rows.greatest)
    *loss = "the diagonal of the matrix spans more than 7 orders of magnitude";
  else if (nullSpace || rows.defect < resolution * rows.total) *loss = "the matrix is singular, or nearly so";
  cycle->scale    = UnitScale(rows.greatest);
  cycle->singular = (PetscBool)(nullSpace || (rows.worst < 1e-12 && rows.defect <= 1e-12 * rows.total) ||
                                (cycle->above && cycle->above->singular));

  PetscCall(MatIsSymmetricKnown(A, &known, &cycle->symmetric));
  if (!known && !*fault) {
    PetscCall(VecCopy(finest->diagonal, work[0]));
    PetscCall(VecReciprocal(work[0]));
    PetscCall(LevelGetWork(finest, 4, &work));
    PetscCall(ProbeSymmetry(A, work, &cycle->symmetric));
  }
  cycle->suspect = (PetscBool)(rows.least < 5e-3 * rows.greatest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A P replaces one product with A in each cycle, at the price of a copy. */
static PetscErrorCode CopyAP(const FathomCycle *cycle, FathomLevel *level)
{
  Mat     AP = level->AP;
  MatInfo infos[2];

  PetscFunctionBegin;
  if (!level->aij || level->lowers || cycle->keepAP == PETSC_BOOL3_FALSE) PetscFunctionReturn(PETSC_SUCCESS);
  if (!level->AP) CallOn(PETSC_FALSE, MatMatMult(level->aij, level->P, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &AP));
  for (int k = 0; k < 2; k++) PetscCall(MatGetInfo(k ? AP : level->aij, MAT_GLOBAL_SUM, &infos[k]));
  if (cycle->keepAP == PETSC_BOOL3_TRUE || infos[1].nz_used < 0.5 * infos[0].nz_used)
    PetscCall(OperatorCreate(AP, cycle->precision, cycle->scale, &level->opAP));
  if (!level->AP) PetscCall(MatDestroy(&AP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Over meshes, A P is seldom short enough. */
PetscErrorCode CycleReviewAP(FathomCycle *cycle)
{
  PetscFunctionBegin;
  if (cycle->nVisits < visitsForAP || !cycle->type->overDegrees || cycle->failed) PetscFunctionReturn(PETSC_SUCCESS);
  cycle->nVisits = PETSC_INT_MIN;
  for (FathomLevel *level = cycle->levels; level < cycle->levels + cycle->nLevels - 1; level++) {
    if (!level->AP && !level->opAP) CallOn(level->onHost, CopyAP(cycle, level));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device, threads that must repeat their sums, and bundles restrict by the rows of the transpose. */
static PetscErrorCode CopyRestriction(FathomLevel *level, FathomPrecision precision)
{
  PetscBool teams, deterministic;
  Mat       P, R = level->R;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, NULL));
  PetscCall(KernelsGetDeterministic(&deterministic));
  if (level->opR || (!level->wide && !deterministic && (!teams || level->onHost))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LevelGetInterpolation(level, &P));
  if (!level->R) PetscCall(MatTranspose(P, MAT_INITIAL_MATRIX, &R));
  PetscCall(OperatorCreate(R, precision, 1.0, &level->opR));
  if (!level->R) PetscCall(MatDestroy(&R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernels on cells run only where the spaces have their tables. */
static PetscErrorCode CreateTransfers(FathomLevel *level, FathomPrecision precision)
{
  Mat P;

  PetscFunctionBegin;
  if (level->embedding && !level->onHost) {
    PetscCall(EmbeddingCreateOperator(level->embedding, PETSC_FALSE, precision, &level->opP));
    PetscCall(EmbeddingCreateOperator(level->embedding, PETSC_TRUE, precision, &level->opR));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(LevelGetInterpolation(level, &P));
  PetscCall(OperatorCreate(P, precision, 1.0, &level->opP));
  PetscCall(CopyRestriction(level, precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateCopies(FathomCycle *cycle, FathomLevel *level)
{
  const FathomPrecision precision = cycle->precision;
  Mat                   A         = level->aij ? level->aij : level->A;

  PetscFunctionBegin;
  PetscCall(AllocateArrays(level, precision, PETSC_FALSE));
  PetscCall(OperatorDestroy_Internal(&level->opT));
  if (!level->refines) PetscFunctionReturn(PETSC_SUCCESS);
  if (!level->inverse) PetscCall(KernelMalloc(level->n * SizeOfPrecision(precision), &level->inverse));
  if (level->op) {
    PetscCall(OperatorUpdate(level->op, A, cycle->scale));
    if (level->opAP && level->AP) PetscCall(OperatorUpdate(level->opAP, level->AP, cycle->scale));
    else PetscCall(OperatorDestroy_Internal(&level->opAP));
  } else {
    PetscCall(OperatorCreate(A, precision, cycle->scale, &level->op));
    PetscCall(CreateTransfers(level, precision));
    if (level->AP) PetscCall(CopyAP(cycle, level));
  }
  if (!level->opAP && cycle->keepAP == PETSC_BOOL3_TRUE) PetscCall(CopyAP(cycle, level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the copies and the smoothers for the operators of the levels. */
static PetscErrorCode SetUpLevels(FathomCycle *cycle, FathomPrecision precision)
{
  PetscBool teams;

  PetscFunctionBegin;
  for (PetscInt l = 0; l < cycle->nBuilt && precision != cycle->precision; l++)
    PetscCall(FreeCopies(&cycle->levels[l]));
  cycle->precision = precision;
  cycle->nVisits   = 0;
  for (PetscInt l = 0; l < cycle->nLevels && cycle->nLevels > 1 && !cycle->failed; l++) {
    FathomLevel *level = &cycle->levels[l];

    CallOn(level->onHost, UpdateCopies(cycle, level));
    if (level->refines) CallOn(level->onHost, SmootherSetUp(cycle, level));
  }
  PetscCall(KernelsGetTeams(&teams, NULL));
  for (PetscInt l = 0; l < cycle->nLevels && !teams; l++) PetscCall(FreeVecs(&cycle->levels[l]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleStopRounding(FathomCycle *cycle)
{
  PetscFunctionBegin;
  for (; cycle && cycle->precision == FATHOM_PRECISION_SINGLE; cycle = cycle->nested)
    PetscCall(SetUpLevels(cycle, FATHOM_PRECISION_DOUBLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LevelTranspose(const FathomCycle *cycle, FathomLevel *level)
{
  PetscFunctionBegin;
  if (!level->opT)
    CallOn(level->onHost,
           OperatorCreateTranspose(level->aij ? level->aij : level->A, cycle->precision, cycle->scale, &level->opT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleWiden(FathomCycle *cycle, PetscBool transpose, PetscBool *can)
{
  PetscFunctionBegin;
  *can = PETSC_TRUE;
  for (FathomCycle *c = cycle; c; c = c->nested) {
    for (FathomLevel *level = c->levels; level < c->levels + c->nLevels - 1 && *can; level++) {
      if (transpose) PetscCall(LevelTranspose(c, level));
      *can = OperatorTakesBundles(transpose ? level->opT : level->op);
    }
  }
  for (; cycle && *can; cycle = cycle->nested) {
    for (FathomLevel *level = cycle->levels; level < cycle->levels + cycle->nLevels; level++) {
      CallOn(level->onHost, AllocateArrays(level, cycle->precision, PETSC_TRUE));
      if (level < cycle->levels + cycle->nLevels - 1) CallOn(level->onHost, CopyRestriction(level, cycle->precision));
    }
    PetscCall(CycleReleaseInterpolations(cycle));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fail(PC pc, PCFailedReason reason, const char why[])
{
  FathomCycle *cycle = pc->data;

  PetscFunctionBegin;
  PetscCheck(!pc->erroriffailure, PetscObjectComm((PetscObject)pc), PETSC_ERR_NOT_CONVERGED, "%s failed: %s",
             cycle->type->name, why);
  PetscCall(PetscInfo(pc, "Failed: %s\n", why));
  PetscCall(PCSetFailedReason(pc, reason));
  cycle->failed  = PETSC_TRUE;
  cycle->failure = why;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseLevels(FathomCycle *cycle, PetscInt n)
{
  PetscFunctionBegin;
  if (n == cycle->nLevels) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CoarseReset(cycle));
  cycle->nLevels     = n;
  cycle->whyOneLevel = n == 1 ? "a cycle over its levels reduces the error less" : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Levels that ignore the values can fail. They miss a stiff inclusion that a coarse mesh does not resolve, where algebraic
  ones do not; advection makes the coarsest unstable; and a restriction adds up rows that may differ in scale. If the cycle
  is slow, this looks for a better one with fewer.
*/
static PetscErrorCode TryLevels(PC pc)
{
  FathomCycle *cycle = pc->data;
  PetscReal    limit = cycle->maxContraction, least = PETSC_INFINITY;
  PetscInt     best = cycle->nBuilt;

  PetscFunctionBegin;
  if (limit == (PetscReal)PETSC_DECIDE && cycle->type->overDegrees) limit = cycle->symmetric ? 1 : 0.8;
  if (limit == (PetscReal)PETSC_DECIDE)
    limit = IsBelow(cycle) || cycle->motions                              ? 0.6
            : !cycle->symmetric                                           ? 0.8
            : cycle->suspect || cycle->levels[0].steps == cycle->maxSteps ? 0.5
                                                                          : 1;
  if (limit >= 1 || cycle->failed || (cycle->singular && cycle->symmetric) || cycle->nLevels == 1 ||
      !cycle->levels[0].aij)
    PetscFunctionReturn(PETSC_SUCCESS);
  /* No cycle reduces an error in the null space, so only one that magnifies errors can be told. */
  if (cycle->singular) limit = 1.1;
  while (PETSC_TRUE) {
    PetscReal contraction = PETSC_INFINITY;

    if (!cycle->failed) CallOn(cycle->levels[0].onHost, CycleMeasure(cycle, &contraction));
    PetscCall(
      PetscInfo(pc, "With %" PetscInt_FMT " levels the contraction is %g\n", cycle->nLevels, (double)contraction));
    if (contraction < least) {
      least = contraction;
      best  = cycle->nLevels;
    }
    if (least <= limit || cycle->nLevels == 1) break;
    PetscCall(UseLevels(cycle, cycle->symmetric ? 1 : cycle->nLevels - 1));
    PetscCall(CoarseSetUp(pc));
  }
  if (best != cycle->nLevels) {
    PetscCall(UseLevels(cycle, best));
    PetscCall(CoarseSetUp(pc));
  }
  if (!IsBelow(cycle)) PetscCall(Warn(pc, &cycle->warnedOfLevels, "runs its coarse solver alone", cycle->whyOneLevel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Linear elements lock on long cells: they cannot bend, and so miss the softest motions of a slender body. Long cells show
  in the steps of the smoother. If the cycle is slow, the whole matrix is factored where that is cheap.
*/
static PetscErrorCode TryWithoutLinear(PC pc)
{
  FathomCycle *cycle = pc->data;
  PetscReal    contraction;
  PetscBool    ours, cheap = PETSC_FALSE;
  PC           inner;

  PetscFunctionBegin;
  if (!cycle->motions || !cycle->type->overDegrees || cycle->failed || cycle->singular || cycle->nLevels == 1 ||
      cycle->maxContraction != (PetscReal)PETSC_DECIDE || (cycle->levels[0].steps < 6 && !cycle->levels[0].lines))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPGetPC(cycle->coarse, &inner));
  PetscCall(PetscObjectTypeCompare((PetscObject)inner, cycle->coarseDefault, &ours));
  if (!ours) PetscFunctionReturn(PETSC_SUCCESS);
  CallOn(cycle->levels[0].onHost, CycleMeasure(cycle, &contraction));
  PetscCall(PetscInfo(pc, "Over linear elements the contraction is %g\n", (double)contraction));
  if (contraction > 0.5) PetscCall(ElasticFactorsFinest(cycle, &cheap));
  if (!cheap) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(UseLevels(cycle, 1));
  cycle->whyOneLevel = "linear elements cannot bend on cells as long as these";
  PetscCall(Warn(pc, &cycle->warnedOfLevels, "runs its coarse solver alone", cycle->whyOneLevel));
  PetscCall(CoarseSetUp(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where advection rules discontinuous elements, no point smoother is stable, but an incomplete factorization is nearly exact. */
static PetscErrorCode TryUpwind(PC pc)
{
  FathomCycle *cycle       = pc->data;
  PetscReal    contraction = PETSC_INFINITY;
  PetscBool    upwind      = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(LevelIsUpwind(cycle, cycle->levels, &upwind));
  if (!upwind || cycle->nLevels == 1 || cycle->maxContraction != (PetscReal)PETSC_DECIDE)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!cycle->failed) CallOn(cycle->levels[0].onHost, CycleMeasure(cycle, &contraction));
  PetscCall(PetscInfo(pc, "Over continuous elements the contraction is %g\n", (double)contraction));
  if (contraction <= 0.8) PetscFunctionReturn(PETSC_SUCCESS);
  if (!cycle->levels[0].aij) PetscCall(LevelAssemble(cycle->levels));
  PetscCall(UseLevels(cycle, 1));
  cycle->whyOneLevel = "advection dominates its discontinuous elements";
  PetscCall(CoarseSetUp(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A slender body bends so easily that the rounding of a correction outweighs the residual that it answers. */
static PetscErrorCode TryPrecision(PC pc)
{
  FathomCycle *cycle = pc->data;
  PetscReal    least;

  PetscFunctionBegin;
  if (!(cycle->motions || cycle->levels[0].lines) || cycle->failed || cycle->nLevels == 1 ||
      cycle->precision != FATHOM_PRECISION_SINGLE)
    PetscFunctionReturn(PETSC_SUCCESS);
  CallOn(cycle->levels[0].onHost, CycleBoundLeastEigenvalue(cycle, &least));
  PetscCall(PetscInfo(pc, "The least eigenvalue is at most %g of the diagonal\n", (double)least));
  if (least >= (cycle->motions ? resolution / 10 : 10 * resolution)) PetscFunctionReturn(PETSC_SUCCESS);
  cycle->fallback = "the domain is so slender or so soft that its matrix is nearly singular";
  if (!IsBelow(cycle)) PetscCall(Warn(pc, &cycle->warnedOfPrecision, "runs in double precision", cycle->fallback));
  PetscCall(CycleStopRounding(cycle));
  /* A cycle below has changed before this one, and can take its arrays again. */
  PetscCall(CoarseSetUp(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetUp_Multigrid(PC pc)
{
  FathomCycle    *cycle = pc->data;
  const char     *fault = NULL, *loss = NULL, *inherited = cycle->above ? cycle->above->fallback : NULL;
  const PetscBool fresh =
    (PetscBool)(!pc->setupcalled || pc->flag != SAME_NONZERO_PATTERN || cycle->levels[0].A != pc->pmat);

  PetscFunctionBegin;
  PetscCall(PCSetFailedReason(pc, PC_NOERROR));
  cycle->failed         = PETSC_FALSE;
  cycle->rounding.noise = 0;
  if (fresh) {
    PetscCall(PCReset_Multigrid(pc));
    PetscCall(CycleCreateLevels(pc));
    PetscCall(PetscObjectReference((PetscObject)(cycle->levels[0].A = pc->pmat)));
    cycle->nBuilt = cycle->nLevels;
  } else PetscCall(UseLevels(cycle, cycle->nBuilt));
  PetscCall(Inspect(pc, &fault, &loss));
  if (fault) {
    PetscCall(Fail(pc, PC_SETUP_ERROR, fault));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  cycle->fallback = cycle->requested == FATHOM_PRECISION_SINGLE ? (inherited ? inherited : loss) : NULL;
  if (!inherited) PetscCall(Warn(pc, &cycle->warnedOfPrecision, "runs in double precision", cycle->fallback));

  PetscCall(ElasticFindMotions(pc));
  PetscCall(CycleComputeOperators(cycle));
  if (fresh) PetscCall(CycleCollapseLines(pc));
  if (fresh) PetscCall(Warn(pc, &cycle->warnedOfLevels, "runs its coarse solver alone", cycle->whyOneLevel));
  PetscCall(SetUpLevels(cycle, cycle->fallback || cycle->linear ? FATHOM_PRECISION_DOUBLE : cycle->requested));
  if (cycle->failed) PetscCall(TryUpwind(pc));
  if (cycle->failed) PetscCall(Fail(pc, PC_SETUP_ERROR, "the spectrum of a level has no positive, finite bound"));
  else {
    PetscCall(CoarseSetUp(pc));
    PetscCall(TryPrecision(pc));
    PetscCall(TryUpwind(pc));
    PetscCall(TryLevels(pc));
    PetscCall(TryWithoutLinear(pc));
    if (cycle->failed) PetscCall(Fail(pc, PC_SUBPC_ERROR, "the coarse solver could not be set up"));
  }
  PetscCall(CycleReleaseInterpolations(cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}
