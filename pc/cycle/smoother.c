/*
  Polynomial smoothers, and the choice of their degree.

  The coarser level cannot correct an error that vanishes at its nodes, so the smoother must. The least eigenvalue of the
  Jacobi-scaled operator on such errors is that of compatible relaxation. It falls with the anisotropy of the operator
  and of the cells, and with the size of the cut; the degree of the polynomial rises as the inverse of its square root.
*/
#include "pc/cycle/lanczos.h"
#include "src/linalg/aij.h"

static const PetscReal margin    = 1.1; /* on the Lanczos estimate of the largest eigenvalue, which is a lower bound */
static const PetscReal skewLimit = 0.2; /* the part of the operator that may be skew under a Chebyshev polynomial */
static const PetscInt  manySteps = 10;  /* from which on lines are worth their set-up */

PetscErrorCode LevelDot(const FathomLevel *level, const void *w, const void *x, const void *y, PetscReal *result)
{
  PetscFunctionBegin;
  PetscCall(ArrayDot(level->op->precision, level->n, w, x, y, result));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, result, 1, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)level->A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelNormalize(const FathomLevel *level, const void *w, void *x, PetscReal *norm)
{
  PetscFunctionBegin;
  PetscCall(LevelDot(level, w, x, x, norm));
  *norm = PetscSqrtReal(*norm);
  if (*norm > 0) PetscCall(ArrayCombine(level->op->precision, level->n, 1 / *norm, x, 0, x, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelRandomize(const FathomLevel *level, const void *w, void *x, PetscReal *norm)
{
  PetscInt first;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(level->A, &first, NULL));
  PetscCall(ArrayRandom(level->op->precision, level->n, first, w, x));
  PetscCall(LevelNormalize(level, w, x, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The norm of the skew part of the Jacobi-scaled operator, by the power method. */
static PetscErrorCode EstimateSkew(FathomLevel *level, PetscReal *norm)
{
  PetscFunctionBegin;
  PetscCall(LevelRandomize(level, level->inverse, level->x, norm));
  for (PetscInt k = 0; k < 4; k++) {
    PetscCall(LevelMultPart(level, -1));
    PetscCall(ArrayWeigh(level->op->precision, level->n, 1, level->inverse, level->t, 0, level->x));
    PetscCall(LevelNormalize(level, level->inverse, level->x, norm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Enough Lanczos steps to resolve the spectrum as finely as a polynomial of this degree does. */
static PetscInt Resolving(PetscInt degree)
{
  return PetscMax(10, 2 * degree + 4);
}

/* The line is fitted to the least time for diffusion and elasticity; it gives isotropic Q1 and Q2 two steps. */
static PetscErrorCode ChooseDegree(const FathomCycle *cycle, FathomLevel *level, Vec missed, PetscReal greatest)
{
  const FathomPrecision precision = cycle->precision;
  FathomLanczos         lanczos   = {.level     = level,
                                     .weights   = level->b,
                                     .lines     = (PetscBool) !!level->lines,
                                     .mask      = level->b,
                                     .symmetric = cycle->symmetric};

  PetscFunctionBegin;
  PetscCall(ArrayLoadVec(precision, 1.0, missed, level->b));
  if (!level->lines) PetscCall(ArrayWeigh(precision, level->n, 1, level->inverse, level->b, 0, level->b));
  level->steps = PetscMin(level->leastSteps, cycle->maxSteps);
  do {
    PetscReal degree = cycle->maxSteps;

    PetscCall(LanczosAdvance(&lanczos, Resolving(level->steps)));
    if (lanczos.least > 0) degree = PetscMin(degree, 0.8 * PetscSqrtReal(greatest / lanczos.least) - 1.5);
    level->steps = PetscMax(level->steps, (PetscInt)(degree + 0.5));
    PetscCall(PetscInfo(level->A, "Compatible relaxation has the spectrum [%g, %g] after %" PetscInt_FMT " steps\n",
                        (double)lanczos.least, (double)greatest, lanczos.steps));
  } while (lanczos.steps < Resolving(level->steps) && !lanczos.exhausted && level->steps < cycle->maxSteps);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the first lines that halve the degree. */
static PetscErrorCode ChooseLines(const FathomCycle *cycle, FathomLevel *level)
{
  const PetscInt pointwise = level->steps;
  Vec           *missed;

  PetscFunctionBegin;
  PetscCall(LevelGetWork(level, 1, &missed));
  for (level->rule = 0; level->rule < FATHOM_LINE_RULES; level->rule++) {
    FathomLanczos lanczos = {.level = level, .lines = PETSC_TRUE};

    PetscCall(LevelCreateLines(cycle, level, level->rule, *missed, NULL));
    if (!level->lines) continue;
    PetscCall(LanczosAdvance(&lanczos, Resolving(0)));
    PetscCall(ChooseDegree(cycle, level, *missed, lanczos.greatest));
    if (2 * level->steps <= pointwise) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(LinesDestroy(&level->lines));
  PetscCall(MatDestroy(&level->rows));
  level->steps = pointwise;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A change of anisotropy shows in the largest eigenvalue, while one of a scalar coefficient hardly does. */
static PetscErrorCode Adapt(const FathomCycle *cycle, FathomLevel *level, PetscReal greatest)
{
  PetscFunctionBegin;
  if (level->lines || (level->collapsed && cycle->symmetric)) {
    PetscCall(LevelCreateLines(cycle, level, level->rule, NULL, NULL));
    if (!level->lines || !cycle->symmetric) level->chosenAt = 0;
    else if (level->collapsed) level->chosen = PetscMin(level->leastSteps, cycle->maxSteps), level->chosenAt = greatest;
  }
  if (PetscAbsReal(greatest - level->chosenAt) > 0.05 * greatest) {
    Vec *missed;

    PetscCall(LinesDestroy(&level->lines));
    PetscCall(LevelGetWork(level, 1, &missed));
    PetscCall(LevelMarkCopies(level, PETSC_FALSE, *missed));
    PetscCall(ChooseDegree(cycle, level, *missed, greatest));
    if (cycle->symmetric && level->steps >= manySteps) PetscCall(ChooseLines(cycle, level));
    level->chosen   = level->steps;
    level->chosenAt = greatest;
  }
  level->steps = level->chosen;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the smoother l1-Jacobi if the level is too far from symmetric. */
static PetscErrorCode SetUpChebyshev(FathomCycle *cycle, FathomLevel *level)
{
  FathomLanczos lanczos = {.level = level, .weights = level->inverse, .symmetric = cycle->symmetric};
  PetscReal     skew    = 0, damping;

  PetscFunctionBegin;
  if (!cycle->symmetric) PetscCall(EstimateSkew(level, &skew));
  PetscCall(LanczosAdvance(&lanczos, Resolving(cycle->steps)));
  if (!(lanczos.greatest > 0) || PetscIsInfReal(lanczos.greatest)) cycle->failed = PETSC_TRUE;
  if (cycle->failed || !(skew <= skewLimit * lanczos.greatest)) PetscFunctionReturn(PETSC_SUCCESS);
  level->smoother = PC_MULTIGRID_CHEBYSHEV;
  if (cycle->steps == PETSC_DECIDE) {
    PetscCall(Adapt(cycle, level, lanczos.greatest));
    /* At a distance d from its interval, the polynomial grows as exp(2 steps d). */
    if (skew > 0)
      level->steps = PetscMin(level->steps, PetscMax(2, (PetscInt)(0.25 * lanczos.greatest / PetscMax(skew, 1e-6))));
    /* A higher degree grows faster beyond its interval, and needs a surer bound. */
    if (Resolving(level->steps) > 12 || level->lines) {
      lanczos.steps = 0;
      lanczos.lines = (PetscBool) !!level->lines;
      PetscCall(LanczosAdvance(&lanczos, Resolving(level->steps)));
    }
  }
  /* The size of the polynomial on its interval. One of high degree does better to accept more and reach further down. */
  damping      = PetscClipInterval(0.1 * level->steps, 0.2, 0.35);
  level->upper = margin * lanczos.greatest;
  level->lower = level->upper * PetscSqr(PetscTanhReal(PetscAcoshReal(1 / damping) / (2 * level->steps)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The l1 norms of the rows, with the signs of the diagonal. */
static PetscErrorCode GetRowNorms(const FathomLevel *level, Vec norms, Vec signs)
{
  FathomMatBoundRowSumsFn *bound;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)level->A, FATHOM_MAT_BOUND_ROW_SUMS, &bound));
  PetscCheck(level->aij || bound, PetscObjectComm((PetscObject)level->A), PETSC_ERR_SUP,
             "l1-Jacobi needs bounds on the rows, which Mat type %s does not give", ((PetscObject)level->A)->type_name);
  PetscCall(level->aij ? MatGetRowNorms_Internal(level->aij, norms) : bound(level->A, norms));
  PetscCall(VecCopy(level->diagonal, signs));
  PetscCall(VecAbs(signs));
  PetscCall(VecPointwiseDivide(signs, level->diagonal, signs));
  PetscCall(VecPointwiseMult(norms, norms, signs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetInverse(const FathomCycle *cycle, FathomLevel *level, PetscBool l1)
{
  Vec *work, inverse;

  PetscFunctionBegin;
  PetscCall(LevelGetWork(level, l1 ? 2 : 1, &work));
  inverse = work[0];
  PetscCall(l1 ? GetRowNorms(level, inverse, work[1]) : VecCopy(level->diagonal, inverse));
  PetscCall(VecScale(inverse, cycle->scale));
  PetscCall(VecReciprocal(inverse));
  PetscCall(ArrayLoadVec(cycle->precision, 1.0, inverse, level->inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherSetUp(FathomCycle *cycle, FathomLevel *level)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.bounds, 0, 0, 0, 0));
  if (!level->diagonal) PetscCall(MatCreateVecs(level->aij ? level->aij : level->A, NULL, &level->diagonal));
  if (!level->hasDiagonal) PetscCall(MatGetDiagonal(level->aij ? level->aij : level->A, level->diagonal));
  level->smoother = PC_MULTIGRID_L1JACOBI;
  level->steps    = cycle->steps == PETSC_DECIDE ? PetscMin(level->leastSteps + 1, cycle->maxSteps) : cycle->steps;
  /* With symmetry, the scaled spectrum lies in (0, 1], and any weight below 2 keeps the cycle definite. */
  level->weight = cycle->symmetric ? cycle->weight : PetscMin(cycle->weight, 1);
  if (cycle->smoother == PC_MULTIGRID_CHEBYSHEV) {
    PetscCall(SetInverse(cycle, level, PETSC_FALSE));
    PetscCall(SetUpChebyshev(cycle, level));
  }
  if (level->smoother == PC_MULTIGRID_L1JACOBI) PetscCall(SetInverse(cycle, level, PETSC_TRUE));
  if (level->smoother == PC_MULTIGRID_L1JACOBI || cycle->steps != PETSC_DECIDE) PetscCall(LinesDestroy(&level->lines));
  level->hasDiagonal = level->hasRows = PETSC_FALSE;
  PetscCall(PetscLogEventEnd(fathomCycleEvents.bounds, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The step with the product of v, if there is an operator, and with the solves along the lines for its weights. */
static PetscErrorCode RelaxLines(FathomQueue *queue, FathomLevel *level, FathomOperator op, FathomRelaxation step,
                                 const void *v)
{
  PetscFunctionBegin;
  if (op)
    PetscCall(QueueRelax(queue, op, PETSC_FALSE, &(FathomRelaxation){.gain = 1, .b = step.b}, v, level->t, level->t));
  PetscCall(QueueFlush(queue));
  PetscCall(LinesSolve(level->lines, queue->precision, queue->bundled, op ? level->t : level->b, level->r));
  step = (FathomRelaxation){step.momentum, -step.gain, .x = op ? step.x : NULL, .previous = step.previous};
  PetscCall((queue->bundled ? BundleRelax : ArrayRelax)(queue->precision, level->n, &step, level->r, level->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherApply(FathomQueue *queue, FathomLevel *level, PetscBool transpose, PetscBool corrected,
                             const void *coarse)
{
  const PetscBool  chebyshev = (PetscBool)(level->smoother == PC_MULTIGRID_CHEBYSHEV);
  const PetscReal  centre = (level->upper + level->lower) / 2, radius = (level->upper - level->lower) / 2;
  PetscReal        ratio = chebyshev ? radius / centre : 0;
  FathomRelaxation step  = {.gain = chebyshev ? 1 / centre : level->weight, .w = level->inverse};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.smooth, 0, 0, 0, 0));
  for (PetscInt k = 0; k < level->steps; k++) {
    /* The residual from before the correction needs only the shorter product with A P. */
    const PetscBool shortcut = (PetscBool)(!k && level->opAP && !transpose);

    step.b        = shortcut ? level->r : level->b;
    step.x        = level->x;
    step.previous = step.momentum != 0 && (k > 1 || corrected) ? level->y : NULL;
    if (level->lines)
      PetscCall(RelaxLines(queue, level,
                           !k && !corrected ? NULL
                           : shortcut       ? level->opAP
                                            : level->op,
                           step, shortcut ? coarse : level->x));
    else if (!k && !corrected) PetscCall(QueueWeigh(queue, level->n, step.gain, step.w, level->b, level->y));
    else if (shortcut) PetscCall(QueueRelax(queue, level->opAP, PETSC_FALSE, &step, coarse, level->t, level->y));
    else PetscCall(LevelRelax(queue, level, transpose, &step, level->y));
    LevelSwapIterates(level);
    if (chebyshev) {
      const PetscReal next = 1 / (2 * centre / radius - ratio);

      step.momentum = next * ratio;
      step.gain     = 2 * next / radius;
      ratio         = next;
    }
  }
  PetscCall(PetscLogFlops(7.0 * level->steps * level->n));
  PetscCall(PetscLogEventEnd(fathomCycleEvents.smooth, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
