/*
  FathomPrior: pointwise variances and traces.

  Where exact values cost too much, let W = [U V] be R-orthonormal: U from the data's update, V smooth. For a fluctuation
  x of the prior, y = x - W W^T R x has the covariance inv(R) - W W^T, so

    prior     = Cov(y) + V V^T + U U^T
    posterior = Cov(y) + V V^T + U diag(1 / (1 + lambda)) U^T

  Every term is semidefinite, and only the first is sampled. V is a block Krylov space of the prior's smoothing operator,
  so it takes the large scales that the data leave open, and with them most of the variance, out of that term.
*/
#include "src/linalg/many.h"
#include "src/sys/ensemble.h"
#include "src/prior/variance/variance.h"
#include "src/prior/interface/prior.h"
#include "src/sys/progress.h"

/* The results must not depend on the number of groups, so these do not. They divide evenly among many. */
enum { BLOCK = 16, ROUND = 32, MAX_EXACT = 100000 };
enum { PRIOR, POSTERIOR };

/* Far below the sampling error, and within the reach of one pass in single precision. */
static const PetscReal sampling = 1e-5;

typedef struct {
  FathomPrior     prior;
  FathomEnsemble  ensemble;
  PetscInt        group, nGroups, size, maxSolves;
  PetscReal       rtol;
  FathomEstimate *estimate;

  PetscInt     rank, n; /* of U, and of W so far */
  Vec         *W, *RW;
  PetscScalar *coefficients;

  Vec       known[2]; /* the exact terms of the two variances */
  PetscReal knownTraces[2];
  PetscInt  nSamples;
  Vec       squares;    /* the sum of y y */
  PetscReal moments[2]; /* the sums of y^T M y and of its square */
  Vec       x, work, partial, *samples;
} Estimator;

static PetscErrorCode CheckUpdate(FathomPrior prior, const FathomLowRank *update)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  PetscCall(PriorCheckGaussian(prior, "A variance"));
  if (!update || !update->rank) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(update->rank > 0 && update->U && update->RU && update->eigenvalues, PriorComm(prior), PETSC_ERR_ARG_WRONG,
             "The low-rank update needs a rank from 0, U, RU and the eigenvalues");
  PetscCall(PriorCheckVec(prior, update->U[0]));
  for (PetscInt i = 0; i < update->rank; i++)
    PetscCheck(IsPositive(1 + update->eigenvalues[i]), PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
               "Eigenvalue %" PetscInt_FMT " of the update is %g; a covariance needs all finite and above -1", i,
               (double)update->eigenvalues[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Monitor(const Estimator *e)
{
  const FathomEstimate *estimate     = e->estimate;
  const FathomVariance *variance     = &estimate->posterior;
  char                  figures[128] = "";

  PetscFunctionBegin;
  PetscCall(ProgressReport(PriorComm(e->prior), "solves for the variance", estimate->solves, 0));
  if (!e->prior->parts->estimator.monitor || e->group) PetscFunctionReturn(PETSC_SUCCESS);
  if (!PetscIsInfOrNanReal(variance->relativeError))
    PetscCall(PetscSNPrintf(figures, sizeof(figures), ", relative error %.4f, trace %.6g +- %.2g",
                            (double)variance->relativeError, (double)variance->trace, (double)variance->traceError));
  PetscCall(PetscPrintf(PriorComm(e->prior), "  Variance: %5" PetscInt_FMT " solves%s%s%s\n", estimate->solves, figures,
                        estimate->reason ? ", " : "",
                        estimate->reason ? FathomEstimatorReasons[estimate->reason] : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves x x in e->work. */
static PetscErrorCode Square(Estimator *e, Vec x, PetscReal *mass)
{
  PetscFunctionBegin;
  PetscCall(MatMultMany_Internal(e->prior->M, 1, &x, &e->work));
  PetscCall(VecDot(x, e->work, mass));
  PetscCall(VecPointwiseMult(e->work, x, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the multiples weights[k] of w w^T to the two covariances. */
static PetscErrorCode AddKnown(Estimator *e, Vec w, const PetscReal weights[])
{
  PetscReal mass;

  PetscFunctionBegin;
  PetscCall(Square(e, w, &mass));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecAXPY(e->known[k], weights[k], e->work));
    e->knownTraces[k] += weights[k] * mass;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes W, from its vector `first` on, out of n vectors, and out of their products Rx unless those are NULL. */
static PetscErrorCode Deflate(Estimator *e, PetscInt first, PetscInt n, const Vec x[], const Vec Rx[])
{
  const PetscInt m = e->n - first;

  PetscFunctionBegin;
  PetscCall(VecDotMany_Internal(m, e->RW + first, n, x, e->coefficients));
  /* After a failed solve x is not finite already, and a debugging PETSc refuses such coefficients. */
  for (PetscInt i = 0; i < m * n; i++)
    e->coefficients[i] = PetscIsInfOrNanScalar(e->coefficients[i]) ? 0 : -e->coefficients[i];
  PetscCall(VecAddMany_Internal(m, e->W + first, n, e->coefficients, x));
  if (Rx) PetscCall(VecAddMany_Internal(m, e->RW + first, n, e->coefficients, Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the new parts of n vectors to W. One that has none that the solves resolve becomes zero. */
static PetscErrorCode Append(Estimator *e, PetscInt n, const Vec v[], const Vec Rv[])
{
  const PetscInt first = e->n;
  PetscReal      before[BLOCK], after;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(VecDot(v[j], Rv[j], &before[j]));
    if (PetscIsInfOrNanReal(before[j])) e->estimate->reason = FATHOM_ESTIMATOR_DIVERGED_SOLVE;
  }
  if (e->estimate->reason) PetscFunctionReturn(PETSC_SUCCESS);
  for (int pass = 0; pass < 2; pass++) PetscCall(Deflate(e, 0, n, v, Rv));
  for (PetscInt j = 0; j < n; j++) {
    for (int pass = 0; pass < 2; pass++) PetscCall(Deflate(e, first, 1, &v[j], &Rv[j]));
    PetscCall(VecDot(v[j], Rv[j], &after));
    if (after > 1e-10 * before[j]) {
      PetscCall(VecScale(v[j], 1 / PetscSqrtReal(after)));
      PetscCall(VecScale(Rv[j], 1 / PetscSqrtReal(after)));
      PetscCall(AddKnown(e, v[j], (PetscReal[]){1, 1}));
      e->W[e->n]    = v[j];
      e->RW[e->n++] = Rv[j];
    } else PetscCall(VecZeroEntries(v[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This group's n samples among those from `first` to `end` - 1, without their parts in W. */
static PetscErrorCode Draw(Estimator *e, PetscInt first, PetscInt end, PetscInt *n)
{
  FathomDraw draws[BLOCK];

  PetscFunctionBegin;
  *n = 0;
  for (PetscInt j = first; j < end; j++) {
    if (j % e->nGroups == e->group)
      draws[(*n)++] = (FathomDraw){e->prior->parts->estimator.seed, FATHOM_STREAM_ESTIMATOR, j};
  }
  PetscCall(PriorFluctuateMany(e->prior, sampling, *n, draws, e->samples));
  PetscCall(Deflate(e, 0, *n, e->samples, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first block comes from samples that serve nothing else, so V is independent of those that follow. */
static PetscErrorCode BuildSubspace(Estimator *e, PetscInt size, Vec V[], Vec RV[])
{
  PetscFunctionBegin;
  for (PetscInt first = 0; first < size && !e->estimate->reason; first += BLOCK) {
    const PetscInt end = PetscMin(first + BLOCK, size);

    Vec      own[3][BLOCK];
    PetscInt n = 0;

    if (!first) PetscCall(Draw(e, first, end, &(PetscInt){0}));
    for (PetscInt j = first; j < end; j++) {
      if (j % e->nGroups != e->group) continue;
      own[0][n]   = first ? V[j - BLOCK] : e->samples[n];
      own[1][n]   = V[j];
      own[2][n++] = RV[j];
    }
    PetscUseTypeMethod(e->prior, smooth, sampling, n, own[0], own[1], own[2]);
    for (PetscInt j = first; j < end; j++) {
      PetscCall(EnsembleShareVec(e->ensemble, j, V[j]));
      PetscCall(EnsembleShareVec(e->ensemble, j, RV[j]));
    }
    PetscCall(Append(e, end - first, V + first, RV + first));
    e->estimate->solves += (first ? 1 : 2) * (end - first);
    if (end % ROUND == 0 && !e->estimate->reason) PetscCall(Monitor(e));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSamples(Estimator *e, PetscInt n)
{
  PetscReal moments[2] = {0}, mass;

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(e->partial));
  for (PetscInt first = 0, own; first < n; first += BLOCK) {
    PetscCall(Draw(e, BLOCK + e->nSamples + first, BLOCK + e->nSamples + PetscMin(first + BLOCK, n), &own));
    for (PetscInt j = 0; j < own; j++) {
      PetscCall(Square(e, e->samples[j], &mass));
      PetscCall(VecAXPY(e->partial, 1, e->work));
      moments[0] += mass;
      moments[1] += mass * mass;
    }
  }
  PetscCall(EnsembleSumVec(e->ensemble, e->partial));
  PetscCall(EnsembleSumReals(e->ensemble, 2, moments));
  PetscCall(VecAXPY(e->squares, 1, e->partial));
  for (int k = 0; k < 2; k++) e->moments[k] += moments[k];
  e->nSamples += n;
  e->estimate->solves += n;
  if (PetscIsInfOrNanReal(moments[0])) e->estimate->reason = FATHOM_ESTIMATOR_DIVERGED_SOLVE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills in the figures, and the caller's vectors too if there is a reason to stop. */
static PetscErrorCode Summarize(Estimator *e)
{
  FathomVariance *results[] = {&e->estimate->prior, &e->estimate->posterior};
  const PetscReal n = (PetscReal)PetscMax(e->nSamples, 1), mean = e->moments[0] / n;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    FathomVariance *result = results[k];

    /* The mean square of n Gaussian numbers has a relative standard error of sqrt(2 / n). */
    PetscCall(VecAXPBY(e->work, PetscSqrtReal(2 / n) / n, 0, e->squares));
    PetscCall(VecWAXPY(e->x, 1 / n, e->squares, e->known[k]));
    if (e->estimate->reason && result->field) PetscCall(VecCopy(e->x, result->field));
    if (e->estimate->reason && result->fieldError) PetscCall(VecCopy(e->work, result->fieldError));
    PetscCall(VecPointwiseDivide(e->work, e->work, e->x));
    PetscCall(VecNorm(e->work, NORM_2, &result->relativeError));
    result->relativeError /= PetscSqrtReal((PetscReal)e->size);
    result->trace      = e->knownTraces[k] + mean;
    result->traceError = n > 1 ? PetscSqrtReal(PetscMax(e->moments[1] / n - mean * mean, 0) / (n - 1)) : 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Estimate(Estimator *e, const FathomLowRank *update)
{
  const PetscInt  maxSolves = e->maxSolves;
  const PetscInt  room      = PetscMin(maxSolves / 2 - BLOCK, (e->size - e->rank) / 2);
  const PetscInt  size = e->prior->ops->smooth ? PetscMax(PetscMin(e->prior->parts->estimator.subspace, room), 0) : 0;
  FathomEstimate *estimate = e->estimate;
  Vec            *V = NULL, *RV = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(e->rank + size, &e->W, e->rank + size, &e->RW, (e->rank + size) * BLOCK, &e->coefficients));
  PetscCall(VecDuplicateVecs(e->x, BLOCK, &e->samples));
  for (e->n = 0; e->n < e->rank; e->n++) {
    e->W[e->n]  = update->U[e->n];
    e->RW[e->n] = update->RU[e->n];
    PetscCall(AddKnown(e, update->U[e->n], (PetscReal[]){1, 1 / (1 + update->eigenvalues[e->n])}));
  }
  if (e->rank == e->size) estimate->reason = FATHOM_ESTIMATOR_CONVERGED_EXACT; /* nothing is left to sample */
  if (size) PetscCall(VecDuplicateVecs(e->x, size, &V));
  if (size) PetscCall(VecDuplicateVecs(e->x, size, &RV));
  PetscCall(BuildSubspace(e, size, V, RV));
  while (!estimate->reason) {
    PetscCall(AddSamples(e, PetscMin(ROUND, maxSolves - estimate->solves)));
    if (estimate->reason) break;
    PetscCall(Summarize(e));
    if (PetscMax(estimate->prior.relativeError, estimate->posterior.relativeError) <= e->rtol)
      estimate->reason = FATHOM_ESTIMATOR_CONVERGED_RTOL;
    else if (estimate->solves == maxSolves) estimate->reason = FATHOM_ESTIMATOR_DIVERGED_MAX_SOLVES;
    else PetscCall(Monitor(e));
  }
  if (size) PetscCall(VecDestroyVecs(size, &V));
  if (size) PetscCall(VecDestroyVecs(size, &RV));
  PetscCall(VecDestroyVecs(BLOCK, &e->samples));
  PetscCall(PetscFree3(e->W, e->RW, e->coefficients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Column i of the covariance C gives entry i of the diagonals of C and of M C. */
static PetscErrorCode AddColumn(Estimator *e, PetscInt i)
{
  PetscReal entry;

  PetscFunctionBegin;
  PetscCall(VecSetUnit_Internal(e->partial, i));
  if (e->prior->ops->column) PetscUseTypeMethod(e->prior, column, i, e->x);
  else PetscCall(FathomPriorApplyCovariance(e->prior, e->partial, e->x));
  PetscCall(MatMult(e->prior->M, e->x, e->work));
  PetscCall(VecDot(e->work, e->partial, &entry));
  e->knownTraces[PRIOR] += entry;
  PetscCall(VecPointwiseMult(e->x, e->x, e->partial));
  PetscCall(VecAXPY(e->known[PRIOR], 1, e->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The posterior from the exact prior. */
static PetscErrorCode Subtract(Estimator *e, const FathomLowRank *update)
{
  PetscFunctionBegin;
  PetscCall(VecCopy(e->known[PRIOR], e->known[POSTERIOR]));
  e->knownTraces[POSTERIOR] = e->knownTraces[PRIOR];
  for (PetscInt i = 0; i < e->rank; i++)
    PetscCall(AddKnown(e, update->U[i], (PetscReal[]){0, -update->eigenvalues[i] / (1 + update->eigenvalues[i])}));
  /* Where the data leave next to nothing, the difference may round to less. */
  PetscCall(VecPointwiseMax(e->known[POSTERIOR], e->known[POSTERIOR], e->squares));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In solves. */
static PetscInt ColumnCost(FathomPrior prior)
{
  return prior->ops->column ? 0 : PetscMax(prior->ops->solvesPerCovariance, 1);
}

/*
  Factorizations give the prior's variance to about eight digits, and the data may cancel as many. So the dof where they
  leave the least is checked by a solve. If that or a factorization fails, no reason is set and nothing is known.
*/
static PetscErrorCode Factor(Estimator *e, PetscReal affordable, const FathomLowRank *update)
{
  PetscReal failures = 1, found[2], ratio, solved;
  PetscInt  least;

  PetscFunctionBegin;
  PetscUseTypeMethod(e->prior, diagonal, affordable, e->known[PRIOR], &e->knownTraces[PRIOR]);
  if (IsPositive(e->knownTraces[PRIOR])) {
    PetscCall(Subtract(e, update));
    PetscCall(VecPointwiseDivide(e->work, e->known[POSTERIOR], e->known[PRIOR]));
    PetscCall(VecMin(e->work, &least, &ratio));
    PetscCall(VecSetUnit_Internal(e->partial, least));
    PetscCall(FathomPriorApplyCovariance(e->prior, e->partial, e->x));
    PetscCall(VecDot(e->partial, e->x, &solved));
    PetscCall(VecMDot(e->partial, 2, e->known, found));
    if (PetscAbsReal(found[PRIOR] - solved) <= 1e-3 * found[POSTERIOR]) failures = 0;
  }
  PetscCall(EnsembleSumReals(e->ensemble, 1, &failures));
  if (failures == 0) e->estimate->reason = FATHOM_ESTIMATOR_CONVERGED_EXACT;
  for (int k = 0; k < 2 && failures > 0; k++) {
    PetscCall(VecZeroEntries(e->known[k]));
    e->knownTraces[k] = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeExactly(Estimator *e, const FathomLowRank *update)
{
  const PetscInt stride = PetscMax(e->size / 10, ROUND);

  PetscFunctionBegin;
  for (PetscInt i = 0; i < e->size; i++) {
    if (i % e->nGroups == e->group && !PetscIsInfOrNanReal(e->knownTraces[PRIOR])) PetscCall(AddColumn(e, i));
    e->estimate->solves += ColumnCost(e->prior);
    if ((i + 1) % stride == 0 && i + 1 < e->size) PetscCall(Monitor(e));
  }
  PetscCall(EnsembleSumVec(e->ensemble, e->known[PRIOR]));
  PetscCall(EnsembleSumReals(e->ensemble, 1, &e->knownTraces[PRIOR]));
  PetscCall(Subtract(e, update));
  e->estimate->reason =
    PetscIsInfOrNanReal(e->knownTraces[PRIOR]) ? FATHOM_ESTIMATOR_DIVERGED_SOLVE : FATHOM_ESTIMATOR_CONVERGED_EXACT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the cheapest way that is exact, and samples if none is affordable. */
static PetscErrorCode Compute(Estimator *e, const FathomLowRank *update)
{
  const FathomPrior prior = e->prior;
  const PetscBool3  exact = prior->parts->estimator.exact;
  const PetscInt64  cost  = (PetscInt64)e->size * ColumnCost(prior);
  const PetscBool tiny = (PetscBool)(cost <= PetscMin(2 * (PetscInt64)prior->parts->estimator.subspace, e->maxSolves));
  const PetscReal affordable = exact == PETSC_BOOL3_TRUE ? PETSC_MAX_REAL
                               : exact == PETSC_BOOL3_FALSE
                                 ? 0
                                 : 1 / PetscMax(PetscSqr(e->rtol), 1 / (PetscReal)e->maxSolves);

  PetscFunctionBegin;
  if (!tiny && e->rank == e->size) PetscCall(Estimate(e, update)); /* which has nothing to sample */
  else if ((!tiny || !cost) && prior->ops->diagonal) PetscCall(Factor(e, affordable, update));
  if (e->estimate->reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(exact != PETSC_BOOL3_TRUE || e->size <= MAX_EXACT, PriorComm(prior), PETSC_ERR_SUP,
             "The exact variance is for at most %d unknowns, not %" PetscInt_FMT, MAX_EXACT, e->size);
  PetscCall(tiny || (PetscReal)cost <= affordable ? ComputeExactly(e, update) : Estimate(e, update));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the caller sees before there are results, and after a failure. */
static PetscErrorCode Invalidate(FathomPrior prior, FathomVariance *result)
{
  const Vec fields[] = {result->field, result->fieldError};

  PetscFunctionBegin;
  result->relativeError = result->trace = result->traceError = INFINITY;
  for (int k = 0; k < 2; k++) {
    if (!fields[k]) continue;
    PetscCall(PriorCheckVec(prior, fields[k]));
    PetscCall(VecFlag(fields[k], PETSC_TRUE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorComputeVariance - Computes the pointwise variances and the traces of a prior and of a low-rank posterior

  Collective

  Input Parameters:
+ prior    - the prior
. update   - what the data add to it, or `NULL`
- ensemble - groups that share out the solves, each with the same prior and update; or `NULL`

  Input/Output Parameter:
. estimate - brings the vectors to fill, and takes the figures and the reason for stopping

  Options Database Keys:
+ -prior_estimator_rtol rtol    - see `FathomPriorSetEstimatorTolerances()`
. -prior_estimator_max_solves n - likewise
. -prior_estimator_subspace n   - see `FathomPriorSetEstimatorSubspace()`
. -prior_estimator_exact        - see `FathomPriorSetEstimatorExact()`
. -prior_estimator_seed seed    - see `FathomPriorSetEstimatorSeed()`
- -prior_estimator_monitor      - prints the progress

  Level: intermediate

  Notes:
  The result is exact wherever that is affordable: see `FathomPriorSetEstimatorExact()`.

  Otherwise the update's directions and a subspace of smooth ones are treated exactly; the rest is the mean square of
  samples from which they have been removed. So the estimate is never negative, and unbiased for any number of samples.
  It is the same on any number of ranks and groups, to the tolerance of the solves.

.seealso: `FathomPrior`, `FathomEstimate`, `FathomLowRank`, `FathomPriorComputeFunctionalVariance()`
@*/
PetscErrorCode FathomPriorComputeVariance(FathomPrior prior, const FathomLowRank *update, FathomEnsemble ensemble,
                                          FathomEstimate *estimate)
{
  return PriorComputeVarianceTo(prior, update, ensemble, 1, estimate);
}

PetscErrorCode PriorComputeVarianceTo(FathomPrior prior, const FathomLowRank *update, FathomEnsemble ensemble,
                                      PetscReal rtol, FathomEstimate *estimate)
{
  Estimator     e = {.prior = prior, .ensemble = ensemble, .estimate = estimate, .rank = update ? update->rank : 0};
  Vec          *vecs[] = {&e.known[PRIOR], &e.known[POSTERIOR], &e.squares, &e.x, &e.work, &e.partial};
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(estimate, 4);
  PetscCall(CheckUpdate(prior, update));
  PetscCall(VecGetSize(prior->mean, &e.size));
  e.rtol      = prior->parts->estimator.rtol;
  e.maxSolves = prior->parts->estimator.maxSolves;
  if (!prior->parts->estimator.hasTolerance && rtol < e.rtol) {
    e.rtol = rtol;
    /* So many samples meet it even if the subspace takes nothing out of them. */
    if (!prior->parts->estimator.hasBudget) e.maxSolves += (PetscInt)PetscMin(2 / PetscSqr(rtol), 1e5);
  }
  PetscCall(Invalidate(prior, &estimate->prior));
  PetscCall(Invalidate(prior, &estimate->posterior));
  estimate->solves = 0;
  estimate->reason = FATHOM_ESTIMATOR_ITERATING;

  PetscCall(PetscLogEventRegister("PriorVariance", FATHOM_PRIOR_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(vecs); k++) PetscCall(VecDuplicate(prior->mean, vecs[k]));
  PetscCall(FathomEnsembleGetGroup(ensemble, &e.group, &e.nGroups));
  if (e.nGroups > 1) {
    PetscCall(FathomRandomFillVec(prior->parts->estimator.seed, FATHOM_STREAM_PROBE, 0, prior->dm, e.x));
    PetscCall(EnsembleCheckVec(ensemble, e.x, PETSC_SMALL));
  }
  PetscCall(Compute(&e, update));
  if (estimate->reason == FATHOM_ESTIMATOR_DIVERGED_SOLVE) {
    PetscCall(Invalidate(prior, &estimate->prior));
    PetscCall(Invalidate(prior, &estimate->posterior));
  } else PetscCall(Summarize(&e));
  PetscCall(Monitor(&e));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(vecs); k++) PetscCall(VecDestroy(vecs[k]));
  PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorComputeFunctionalVariance - Computes the exact variance of a linear functional of the parameter

  Collective

  Input Parameters:
+ prior  - the prior
. update - what the data add to it, or `NULL`
- b      - the functional is b . m; for the value at a point, b is the point's row of an interpolation matrix

  Output Parameters:
+ before - the variance under the prior, or pass `NULL`
- after  - that under the low-rank posterior, or pass `NULL`

  Level: intermediate

  Note:
  It applies the covariance once, and it is an error if that fails.

.seealso: `FathomPrior`, `FathomLowRank`, `FathomPriorComputeVariance()`
@*/
PetscErrorCode FathomPriorComputeFunctionalVariance(FathomPrior prior, const FathomLowRank *update, Vec b,
                                                    PetscReal *before, PetscReal *after)
{
  PetscReal variance, part;
  Vec       x;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidHeaderSpecific(b, VEC_CLASSID, 3);
  PetscCall(CheckUpdate(prior, update));
  PetscCall(PriorCheckVec(prior, b));
  PetscCall(VecDuplicate(prior->mean, &x));
  prior->failure = KSP_CONVERGED_ITERATING;
  PetscCall(FathomPriorApplyCovariance(prior, b, x));
  PetscCall(VecDot(x, b, &variance));
  PetscCall(VecDestroy(&x));
  PetscCall(PriorCheckSolves(prior));
  if (before) *before = variance;
  for (PetscInt i = 0; update && i < update->rank; i++) {
    PetscCall(VecDot(update->U[i], b, &part));
    variance -= update->eigenvalues[i] / (1 + update->eigenvalues[i]) * part * part;
  }
  if (after) *after = PetscMax(variance, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
