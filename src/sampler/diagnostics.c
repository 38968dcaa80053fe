/*
  The statistics of one number's draws.

  A. Vehtari, A. Gelman, D. Simpson, B. Carpenter and P.-C. Buerkner, Rank-normalization, folding, and localization: an
  improved R-hat for assessing convergence of MCMC, Bayesian Analysis 16 (2021).
*/
#include <fathom/sampler.h>
#include "src/sys/sys.h"

const char *const FathomStatistics[] = {"mcmc_mean",      "mcmc_std",       "ess",
                                        "rhat",           "tail_ess",       "mcmc_q05",
                                        "mcmc_q50",       "mcmc_q95",       "mcmc_mean_error",
                                        "mcmc_std_error", "mcmc_q05_error", "mcmc_q50_error",
                                        "mcmc_q95_error"};

/* The halves of the chains, which count as chains of their own. */
typedef struct {
  PetscInt   nChains, n, total;
  PetscReal *draws, *work, *sorted;
  PetscInt  *order;
} Halves;

static PetscReal Mean(PetscInt n, const PetscReal x[])
{
  PetscReal sum = 0;

  for (PetscInt i = 0; i < n; i++) sum += x[i] - x[0];
  return x[0] + sum / (PetscReal)n;
}

static PetscReal Quantile(PetscInt n, const PetscReal sorted[], PetscReal p)
{
  const PetscReal place = PetscClipInterval(p, 0, 1) * (PetscReal)(n - 1);
  const PetscInt  below = PetscMin((PetscInt)place, n - 2);

  return sorted[below] + (place - (PetscReal)below) * (sorted[below + 1] - sorted[below]);
}

/* Halley's method, from a start that is within 0.2. */
static PetscReal NormalQuantile(PetscReal p)
{
  const PetscReal tail = PetscMin(p, 1 - p);
  PetscReal       z    = -PetscSqrtReal(-PETSC_PI / 2 * PetscLogReal(4 * tail * (1 - tail)));

  for (int k = 0; k < 3; k++) {
    const PetscReal step = (erfc(-z / PETSC_SQRT2) / 2 - tail) * PetscSqrtReal(2 * PETSC_PI) * PetscExpReal(z * z / 2);

    z -= step / (1 + z * step / 2);
  }
  return p < 0.5 ? z : -z;
}

/* Replaces the work array by the normal scores of its ranks. Equal draws, as after a rejection, share theirs. */
static PetscErrorCode Normalize(Halves *h)
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(h->sorted, h->work, h->total));
  for (PetscInt i = 0; i < h->total; i++) h->order[i] = i;
  PetscCall(PetscRealSortSemiOrderedWithArrayInt(h->total, h->sorted, h->order));
  for (PetscInt first = 0, end = 0; first < h->total; first = end) {
    while (end < h->total && h->sorted[end] == h->sorted[first]) end++;
    const PetscReal score = NormalQuantile(((PetscReal)(first + 1 + end) / 2 - 0.375) / ((PetscReal)h->total + 0.25));

    for (PetscInt i = first; i < end; i++) h->work[h->order[i]] = score;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Autocovariance(const Halves *h, PetscInt lag)
{
  PetscReal sums[4] = {0};

  for (const PetscReal *x = h->work; x < h->work + h->total; x += h->n) {
    PetscInt i = lag;

    for (; i + 4 <= h->n; i += 4) {
      for (int k = 0; k < 4; k++) sums[k] += x[i + k] * x[i + k - lag];
    }
    for (; i < h->n; i++) sums[0] += x[i] * x[i - lag];
  }
  return (sums[0] + sums[1] + sums[2] + sums[3]) / (PetscReal)h->total;
}

/* Centres each chain of the work array. Gives the variance within the chains, and the estimate of that of all. */
static void Centre(Halves *h, PetscReal *within, PetscReal *whole)
{
  const PetscReal mean    = Mean(h->total, h->work);
  PetscReal       between = 0;

  for (PetscReal *x = h->work; x < h->work + h->total; x += h->n) {
    const PetscReal own = Mean(h->n, x);

    between += PetscSqr(own - mean) / (PetscReal)(h->nChains - 1);
    for (PetscInt i = 0; i < h->n; i++) x[i] -= own;
  }
  *whole  = Autocovariance(h, 0);
  *within = *whole * (PetscReal)h->n / (PetscReal)(h->n - 1);
  *whole += between;
}

/* Of the work array, by Geyer's sum over pairs of autocorrelations while they are positive, and made to fall. */
static PetscReal EffectiveSize(Halves *h, PetscReal *rhat)
{
  PetscReal within, whole, time = -1, even = 1, pair, least = PETSC_MAX_REAL;

  Centre(h, &within, &whole);
  if (rhat) *rhat = whole == 0 ? 1 : within == 0 ? INFINITY : PetscSqrtReal(whole / within);
  if (whole == 0) return (PetscReal)h->total;
  for (PetscInt lag = 0;; lag += 2) {
    if (lag) even = 1 - (within - Autocovariance(h, lag)) / whole;
    pair = even + 1 - (within - Autocovariance(h, lag + 1)) / whole;
    if (pair <= 0 || lag + 4 >= h->n) break;
    least = PetscMin(least, pair);
    time += 2 * least;
  }
  if (even > 0 || pair >= 0) time += even;
  return (PetscReal)h->total / PetscMax(time, 1 / PetscLog10Real((PetscReal)h->total));
}

static PetscErrorCode MeasureMixing(Halves *h, PetscReal statistics[])
{
  PetscReal folded;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(h->work, h->draws, h->total));
  PetscCall(Normalize(h));
  statistics[FATHOM_ESS] = EffectiveSize(h, &statistics[FATHOM_RHAT]);
  const PetscReal median = Quantile(h->total, h->sorted, 0.5);

  for (PetscInt i = 0; i < h->total; i++) h->work[i] = PetscAbsReal(h->draws[i] - median);
  PetscCall(Normalize(h));
  (void)EffectiveSize(h, &folded);
  statistics[FATHOM_RHAT] = PetscMax(statistics[FATHOM_RHAT], folded);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureMoments(Halves *h, PetscInt n, const PetscReal draws[], PetscReal statistics[])
{
  const PetscReal mean   = Mean(n, draws);
  PetscReal       second = 0, fourth = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) second += PetscSqr(draws[i] - mean) / (PetscReal)n;
  for (PetscInt i = 0; i < n && second > 0; i++)
    fourth += PetscSqr(PetscSqr(draws[i] - mean) / second - 1) / (PetscReal)n;
  statistics[FATHOM_MEAN] = mean;
  statistics[FATHOM_STD]  = PetscSqrtReal(second * (PetscReal)n / (PetscReal)(n - 1));
  PetscCall(PetscArraycpy(h->work, h->draws, h->total));
  statistics[FATHOM_MEAN_ERROR] = statistics[FATHOM_STD] / PetscSqrtReal(EffectiveSize(h, NULL));
  for (PetscInt i = 0; i < h->total; i++) h->work[i] = second > 0 ? PetscSqr(h->draws[i] - mean) / second : 0;
  statistics[FATHOM_STD_ERROR] = PetscSqrtReal(second * fourth / EffectiveSize(h, NULL)) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The share of the draws below a quantile has a binomial error, which the sorted draws turn into one of its value. */
static PetscErrorCode MeasureQuantiles(Halves *h, PetscInt n, const PetscReal draws[], PetscReal statistics[])
{
  const PetscReal levels[] = {0.05, 0.5, 0.95};
  PetscReal       sizes[3];

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(h->sorted, draws, n));
  PetscCall(PetscRealSortSemiOrdered(n, h->sorted));
  for (int k = 0; k < 3; k++) {
    const PetscReal p = levels[k], quantile = Quantile(n, h->sorted, p);

    for (PetscInt i = 0; i < h->total; i++) h->work[i] = h->draws[i] <= quantile;
    sizes[k]              = EffectiveSize(h, NULL);
    const PetscReal error = PetscSqrtReal(p * (1 - p) / sizes[k]);

    statistics[FATHOM_Q05 + k]       = quantile;
    statistics[FATHOM_Q05_ERROR + k] = (Quantile(n, h->sorted, p + error) - Quantile(n, h->sorted, p - error)) / 2;
  }
  statistics[FATHOM_TAIL_ESS] = PetscMin(sizes[0], sizes[2]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomSummarizeChains - Computes the statistics and the diagnostics of one number from its draws

  Not Collective

  Input Parameters:
+ nChains - the number of chains
. n       - the draws of each
- draws   - those of one chain after the other

  Output Parameter:
. statistics - `FATHOM_NUM_STATISTICS` figures; all NaN if there are fewer than 8 draws in a chain, or one is not finite

  Level: intermediate

  Note:
  The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), which ArviZ and Stan use too.

.seealso: `FathomStatistic`, `FathomSamplerSummarize()`
@*/
PetscErrorCode FathomSummarizeChains(PetscInt nChains, PetscInt n, const PetscReal draws[], PetscReal statistics[])
{
  Halves h = {.nChains = 2 * nChains, .n = n / 2, .total = 2 * nChains * (n / 2)};

  PetscFunctionBegin;
  PetscAssertPointer(statistics, 4);
  for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) statistics[k] = NAN;
  if (n < 8 || nChains < 1 || PetscIsInfOrNanReal(Mean(nChains * n, draws))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc4(h.total, &h.draws, h.total, &h.work, nChains * n, &h.sorted, h.total, &h.order));
  for (PetscInt k = 0; k < h.nChains; k++)
    PetscCall(PetscArraycpy(h.draws + k * h.n, draws + k / 2 * n + k % 2 * (n - h.n), h.n));
  PetscCall(MeasureMixing(&h, statistics));
  PetscCall(MeasureMoments(&h, nChains * n, draws, statistics));
  PetscCall(MeasureQuantiles(&h, nChains * n, draws, statistics));
  PetscCall(PetscFree4(h.draws, h.work, h.sorted, h.order));
  PetscFunctionReturn(PETSC_SUCCESS);
}
