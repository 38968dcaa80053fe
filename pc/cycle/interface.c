/* The public functions of PCPMG and PCGMG. As in PETSc, a setter ignores a PC of another type and a getter refuses it. */
#include "pc/cycle/cycle.h"

/* Sets `cycle`, or returns from the setter. */
#define TRY_CYCLE(pc)                                                                                                  \
  do {                                                                                                                 \
    PetscCall(PCGetCycle_Multigrid(pc, &cycle));                                                                       \
    if (!cycle) PetscFunctionReturn(PETSC_SUCCESS);                                                                    \
  } while (0)

/* A new value takes effect at the next set-up, even if the operator has not changed. */
#define UPDATE(pc, parameter, value)                                                                                   \
  do {                                                                                                                 \
    if ((parameter) != (value)) PetscCall(CycleInvalidate(pc));                                                        \
    (parameter) = (value);                                                                                             \
  } while (0)

#define CHECK_RANGE(pc, condition, ...)                                                                                \
  PetscCheck(condition, PetscObjectComm((PetscObject)(pc)), PETSC_ERR_ARG_OUTOFRANGE, __VA_ARGS__)

static PetscErrorCode UseCycle(PC pc, FathomCycle **cycle)
{
  PetscFunctionBegin;
  PetscCall(PCGetCycle_Multigrid(pc, cycle));
  PetscCheck(*cycle, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONG, "The PC is neither " PCPMG " nor " PCGMG);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetPrecision - Sets the precision of the cycle

  Logically Collective

  Input Parameters:
+ pc        - the `PCPMG` or `PCGMG`
- precision - single, the default, or double

  Options Database Key:
. -pc_{pmg,gmg}_precision (single|double) - the precision

  Level: intermediate

  Note:
  A matrix that single precision cannot carry gets a double-precision cycle: see `PCMultigridGetFallback()`.

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetPrecision()`
@*/
PetscErrorCode PCMultigridSetPrecision(PC pc, FathomPrecision precision)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  UPDATE(pc, cycle->requested, precision);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetPrecision - Gets what `PCMultigridSetPrecision()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetPrecision(PC pc, FathomPrecision *precision)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *precision = cycle->requested;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetSmoother - Sets the smoother of all levels

  Logically Collective

  Input Parameters:
+ pc       - the `PCPMG` or `PCGMG`
- smoother - by default `PC_MULTIGRID_CHEBYSHEV`

  Options Database Key:
. -pc_{pmg,gmg}_smoother (chebyshev|l1jacobi) - the smoother

  Level: intermediate

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetSmoother()`
@*/
PetscErrorCode PCMultigridSetSmoother(PC pc, PCMultigridSmoother smoother)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  UPDATE(pc, cycle->smoother, smoother);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetSmoother - Gets what `PCMultigridSetSmoother()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetSmoother(PC pc, PCMultigridSmoother *smoother)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *smoother = cycle->smoother;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetSmootherSteps - Sets the steps of the smoother before, and again after, each correction

  Logically Collective

  Input Parameters:
+ pc       - the `PCPMG` or `PCGMG`
. steps    - their number, or `PETSC_DECIDE`, the default, to suit it to each level
- maxSteps - the most that `PETSC_DECIDE` may choose, by default 16

  Options Database Keys:
+ -pc_{pmg,gmg}_smoother_steps n     - the steps
- -pc_{pmg,gmg}_smoother_max_steps n - their limit

  Level: intermediate

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetSmootherSteps()`
@*/
PetscErrorCode PCMultigridSetSmootherSteps(PC pc, PetscInt steps, PetscInt maxSteps)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, steps > 0 || steps == PETSC_DECIDE, "The smoother needs at least one step, not %" PetscInt_FMT,
              steps);
  CHECK_RANGE(pc, maxSteps > 0, "The limit on the smoother's steps must be positive, not %" PetscInt_FMT, maxSteps);
  UPDATE(pc, cycle->steps, steps);
  UPDATE(pc, cycle->maxSteps, maxSteps);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetSmootherSteps - Gets what `PCMultigridSetSmootherSteps()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetSmootherSteps(PC pc, PetscInt *steps, PetscInt *maxSteps)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  if (steps) *steps = cycle->steps;
  if (maxSteps) *maxSteps = cycle->maxSteps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetJacobiWeight - Sets the weight of the l1-Jacobi smoother

  Logically Collective

  Input Parameters:
+ pc     - the `PCPMG` or `PCGMG`
- weight - between 0 and 2, by default 1.5

  Options Database Key:
. -pc_{pmg,gmg}_jacobi_weight w - the weight

  Level: advanced

  Note:
  A weight above 1 is safe only with symmetry; a nonsymmetric matrix gets 1 in its place.

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetJacobiWeight()`
@*/
PetscErrorCode PCMultigridSetJacobiWeight(PC pc, PetscReal weight)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, weight > 0 && weight < 2, "The weight of l1-Jacobi must lie between 0 and 2, not %g", (double)weight);
  UPDATE(pc, cycle->weight, weight);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetJacobiWeight - Gets what `PCMultigridSetJacobiWeight()` sets

  Not Collective

  Level: advanced
@*/
PetscErrorCode PCMultigridGetJacobiWeight(PC pc, PetscReal *weight)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *weight = cycle->weight;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetKeepAP - Sets whether the residual after a correction comes from the product A P

  Logically Collective

  Input Parameters:
+ pc   - the `PCPMG` or `PCGMG`
- keep - by default `PETSC_BOOL3_UNKNOWN`: where A P has less than half the entries of A. A host computes it only for
         `PCPMG`, and only once 60 cycles have run since the last set-up

  Options Database Key:
. -pc_{pmg,gmg}_keep_ap (true|false|unknown) - the choice

  Level: advanced

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetKeepAP()`
@*/
PetscErrorCode PCMultigridSetKeepAP(PC pc, PetscBool3 keep)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  UPDATE(pc, cycle->keepAP, keep);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetKeepAP - Gets what `PCMultigridSetKeepAP()` sets

  Not Collective

  Level: advanced
@*/
PetscErrorCode PCMultigridGetKeepAP(PC pc, PetscBool3 *keep)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *keep = cycle->keepAP;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetMaxLevels - Sets the most levels, the finest and the coarsest included

  Logically Collective

  Input Parameters:
+ pc     - the `PCPMG` or `PCGMG`
- levels - from 1 to 24, the default

  Options Database Key:
. -pc_{pmg,gmg}_levels n - the most levels

  Level: intermediate

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetMaxLevels()`
@*/
PetscErrorCode PCMultigridSetMaxLevels(PC pc, PetscInt levels)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, levels > 0 && levels <= FATHOM_MAX_LEVELS, "The levels must number from 1 to %d, not %" PetscInt_FMT,
              FATHOM_MAX_LEVELS, levels);
  UPDATE(pc, cycle->maxLevels, levels);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetMaxLevels - Gets what `PCMultigridSetMaxLevels()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetMaxLevels(PC pc, PetscInt *levels)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *levels = cycle->maxLevels;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetCoarseLimits - Sets the sizes that end the coarsening and that choose the default coarse solver

  Logically Collective

  Input Parameters:
+ pc     - the `PCPMG` or `PCGMG`
. coarse - a level with no more unknowns is the last; by default 400 in `PCGMG`, 0 in `PCPMG`
- direct - a last level with no more is gathered and factored; by default 2000 in `PCGMG`, 0 in `PCPMG`

  Options Database Keys:
+ -pc_{pmg,gmg}_coarse_eq_limit n - the first limit
- -pc_{pmg,gmg}_direct_eq_limit n - the second

  Level: advanced

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetCoarseLimits()`
@*/
PetscErrorCode PCMultigridSetCoarseLimits(PC pc, PetscInt coarse, PetscInt direct)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, coarse >= 0 && direct >= 0, "A limit on the coarse unknowns cannot be negative");
  UPDATE(pc, cycle->coarseLimit, coarse);
  UPDATE(pc, cycle->directLimit, direct);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetCoarseLimits - Gets what `PCMultigridSetCoarseLimits()` sets

  Not Collective

  Level: advanced
@*/
PetscErrorCode PCMultigridGetCoarseLimits(PC pc, PetscInt *coarse, PetscInt *direct)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  if (coarse) *coarse = cycle->coarseLimit;
  if (direct) *direct = cycle->directLimit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetHostLimit - Sends the small levels to the host, where they cost less than a device takes to start a kernel

  Logically Collective

  Input Parameters:
+ pc    - the `PCPMG` or `PCGMG`
- limit - the most unknowns a rank, on average, of such a level; the default, 0, sends none

  Options Database Key:
. -pc_{pmg,gmg}_host_eq_limit n - the limit

  Level: intermediate

  Note:
  It holds for a `PCGMG` that is the coarse solver too. A cycle then copies one vector to the host and one back, and the
  coarse solver gets a `MATAIJ`. Levels of a `MATELEMENT` that are not assembled stay where its kernels run.

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetHostLimit()`, `PCMultigridGetNumHostLevels()`
@*/
PetscErrorCode PCMultigridSetHostLimit(PC pc, PetscInt limit)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, limit >= 0, "The limit on the unknowns of a level on the host cannot be negative");
  UPDATE(pc, cycle->hostLimit, limit);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetHostLimit - Gets what `PCMultigridSetHostLimit()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetHostLimit(PC pc, PetscInt *limit)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *limit = cycle->hostLimit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetMaxContraction - Sets how slow a cycle may be before fewer levels are tried, down to the coarse solver alone

  Logically Collective

  Input Parameters:
+ pc     - the `PCPMG` or `PCGMG`
- factor - the most of an error that a cycle may leave, from 0 to 1, or `PETSC_DECIDE`

  Options Database Key:
. -pc_{pmg,gmg}_max_contraction f - the factor

  Level: advanced

  Note:
  Each set-up measures it with five cycles, on an assembled matrix that is not singular; 1 measures nothing. The
  default is 0.6 for a `PCGMG` under the levels of a `PCPMG`, and 0.8 for another whose matrix is not symmetric or has
  a diagonal that spans over four orders of magnitude. Otherwise it is 1.

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetMaxContraction()`
@*/
PetscErrorCode PCMultigridSetMaxContraction(PC pc, PetscReal factor)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, (factor >= 0 && factor <= 1) || factor == (PetscReal)PETSC_DECIDE,
              "The contraction factor must lie from 0 to 1, not %g", (double)factor);
  UPDATE(pc, cycle->maxContraction, factor);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetMaxContraction - Gets what `PCMultigridSetMaxContraction()` sets

  Not Collective

  Level: advanced
@*/
PetscErrorCode PCMultigridGetMaxContraction(PC pc, PetscReal *factor)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *factor = cycle->maxContraction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetWarnings - Sets whether standard error is told, once, of a single level or a change of precision

  Logically Collective

  Input Parameters:
+ pc   - the `PCPMG` or `PCGMG`
- warn - true by default; `PCView()` and `-info` tell of them in any case

  Options Database Key:
. -pc_{pmg,gmg}_warnings (true|false) - the choice

  Level: intermediate

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetWarnings()`
@*/
PetscErrorCode PCMultigridSetWarnings(PC pc, PetscBool warn)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  cycle->warn = warn;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetWarnings - Gets what `PCMultigridSetWarnings()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetWarnings(PC pc, PetscBool *warn)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *warn = cycle->warn;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridSetInterpolations - Supplies the levels, in place of those of a DM

  Logically Collective

  Input Parameters:
+ pc - the `PCPMG` or `PCGMG`
. n  - the number of interpolations; 0 withdraws them
- P  - P[l] takes level l + 1 to level l, and level 0 is the finest

  Level: intermediate

  Notes:
  Stored zeros and empty columns are dropped from a private copy. Dirichlet rows need no special treatment.

  Without linking Fathom, compose P[0] with the PC or with its matrix under the name "pmg_interpolation" or
  "gmg_interpolation", and each further one with the one before it, under the same name.

.seealso: `PCPMG`, `PCGMG`, `PCMultigridGetLevel()`, `PetscObjectCompose()`
@*/
PetscErrorCode PCMultigridSetInterpolations(PC pc, PetscInt n, const Mat P[])
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  TRY_CYCLE(pc);
  CHECK_RANGE(pc, n >= 0 && n < FATHOM_MAX_LEVELS, "The interpolations must number from 0 to %d, not %" PetscInt_FMT,
              FATHOM_MAX_LEVELS - 1, n);
  for (PetscInt l = 0; l < n; l++) {
    PetscValidHeaderSpecific(P[l], MAT_CLASSID, 3);
    PetscCheckSameComm(pc, 1, P[l], 3);
    PetscCall(PetscObjectReference((PetscObject)P[l]));
  }
  for (PetscInt l = 0; l < cycle->nSupplied; l++) PetscCall(MatDestroy(&cycle->supplied[l]));
  PetscCall(PetscArraycpy(cycle->supplied, P, n));
  cycle->nSupplied = n;
  PetscCall(CycleInvalidate(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetCoarseSolver - Borrows the solver of the coarsest level

  Collective

  Level: intermediate

  Note:
  Its options prefix is the PC's, followed by "pmg_coarse_" or "gmg_coarse_". Its PC gets a default type at set-up,
  unless it has one by then.
@*/
PetscErrorCode PCMultigridGetCoarseSolver(PC pc, KSP *ksp)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  if (!cycle->coarse) PetscCall(CoarseCreate(pc));
  *ksp = cycle->coarse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetNumLevels - Gets the number of levels of the last set-up, without those of the coarse solver

  Not Collective

  Level: intermediate
@*/
PetscErrorCode PCMultigridGetNumLevels(PC pc, PetscInt *levels)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *levels = cycle->nLevels;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetNumHostLevels - Gets how many of the levels of the last set-up, the coarsest, were sent to the host

  Not Collective

  Level: intermediate

.seealso: `PCMultigridSetHostLimit()`, `PCMultigridGetNumLevels()`
@*/
PetscErrorCode PCMultigridGetNumHostLevels(PC pc, PetscInt *levels)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *levels = 0;
  for (PetscInt l = 0; l < cycle->nLevels; l++) *levels += cycle->levels[l].onHost;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetLevel - Borrows a level of the last set-up, until the next set-up or solve

  Collective if it gets the interpolation

  Input Parameters:
+ pc - the `PCPMG` or `PCGMG`
- l  - the level; 0 is the finest

  Output Parameters:
+ A     - its operator; pass `NULL` for any output that is not needed
. P     - the interpolation to it from level l + 1, or `NULL` on the coarsest
- steps - the steps of its smoother, or 0 on the coarsest

  Level: advanced
@*/
PetscErrorCode PCMultigridGetLevel(PC pc, PetscInt l, Mat *A, Mat *P, PetscInt *steps)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  CHECK_RANGE(pc, l >= 0 && l < cycle->nLevels,
              "There is no level %" PetscInt_FMT " among the %" PetscInt_FMT " that are set up", l, cycle->nLevels);
  if (A) *A = cycle->levels[l].A;
  if (P) *P = NULL;
  if (P && l < cycle->nLevels - 1) PetscCall(LevelGetInterpolation(&cycle->levels[l], P));
  if (steps) *steps = l < cycle->nLevels - 1 ? cycle->levels[l].steps : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMultigridGetFallback - Says why the last set-up chose double precision in place of single, or gives `NULL`

  Not Collective

  Level: intermediate

  Note:
  The choice is made anew for each matrix. Double precision is taken if the diagonal spans more than seven orders of
  magnitude, if the matrix has a null space, or if its row sums are less than 1e-7 of its diagonal.
@*/
PetscErrorCode PCMultigridGetFallback(PC pc, const char *why[])
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(UseCycle(pc, &cycle));
  *why = cycle->fallback;
  PetscFunctionReturn(PETSC_SUCCESS);
}
