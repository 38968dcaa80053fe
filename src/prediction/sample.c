/* FathomPrediction: its means and standard deviations over samples, with the linearization as a control variate. */
#include "src/prediction/prediction.h"
#include "src/posterior/laplace.h"

enum { LEAST_SAMPLES = 8, BATCH = 16, MAX_ENTRIES = 1 << 26 };

/* The fraction of a sample over which a difference gives its linear effect. */
static const PetscReal fraction = 1e-3;

/*@C
  FathomPredictionSetSamples - Asks for the predictions at samples of the parameter

  Logically Collective

  Input Parameters:
+ prediction - the prediction
. n          - the number of samples, at least 8; by default 0, for none
- fromPrior  - whether they are of the prior, and not of the Laplace approximation

  Options Database Keys:
+ -predict_samples n            - the number
- -predict_from (laplace|prior) - their distribution

  Level: intermediate

.seealso: `FathomPredictionSample()`
@*/
PetscErrorCode FathomPredictionSetSamples(FathomPrediction prediction, PetscInt n, PetscBool fromPrior)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  PetscCheck(!n || n >= LEAST_SAMPLES, prediction->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-predict_samples is 0 or at least %d, not %" PetscInt_FMT, LEAST_SAMPLES, n);
  prediction->nSamples  = n;
  prediction->fromPrior = fromPrior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PredictionCheckSamples(FathomPrediction prediction)
{
  PetscFunctionBegin;
  PetscCheck(!prediction->nSamples || PredictionCount(prediction), prediction->hdr.comm, PETSC_ERR_USER_INPUT,
             "-predict_samples needs something to predict, such as -predict_file or -predict_flux");
  PetscCheck((PetscReal)prediction->nSamples * (PetscReal)PredictionCount(prediction) <= MAX_ENTRIES,
             prediction->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-predict_samples times the number of predictions may be at most %d", MAX_ENTRIES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values are NaN if the solve fails. */
static PetscErrorCode Solve(FathomPrediction prediction, Vec m, Vec u, PetscReal values[])
{
  PetscBool solved = PETSC_TRUE;

  PetscFunctionBegin;
  if (u) PetscCall(FathomPDESolve(prediction->pde, m, u, &solved));
  if (solved) PetscCall(PredictionEvaluate(prediction, m, u, values));
  else values[0] = NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Regresses the n values f on their linear parts l, whose mean is zero and whose standard deviation is known. */
static FathomSampled Regress(PetscInt n, size_t stride, const PetscReal f[], const PetscReal l[], PetscReal known)
{
  const PetscReal N     = (PetscReal)n;
  PetscReal       meanF = 0, meanL = 0, ll = 0, lf = 0, rr = 0, influences = 0;

  for (size_t k = 0; k < n * stride; k += stride) meanF += f[k] / N;
  for (size_t k = 0; k < n * stride; k += stride) meanL += l[k] / N;
  for (size_t k = 0; k < n * stride; k += stride) {
    ll += PetscSqr(l[k] - meanL);
    lf += (l[k] - meanL) * (f[k] - meanF);
  }
  const PetscReal slope = ll > 0 ? lf / ll : 0;

  for (size_t k = 0; k < n * stride; k += stride) {
    const PetscReal linear = slope * (l[k] - meanL), rest = f[k] - meanF - linear;

    rr += rest * rest / N;
    influences += PetscSqr(rest * (rest + 2 * linear)) / N;
  }
  const PetscReal std = PetscSqrtReal(PetscSqr(slope * known) + rr * N / (N - 2));

  return (FathomSampled){meanF - slope * meanL, std, PetscSqrtReal(rr / (N - 2)),
                         std > 0 ? PetscSqrtReal(PetscMax(influences - rr * rr, 0) / (N - 2)) / (2 * std) : 0};
}

/* Row k of the table has the values at sample k, and then their linear parts. */
static PetscErrorCode SolveSamples(FathomPrediction prediction, FathomLaplace laplace, PetscInt64 seed,
                                   PetscReal table[])
{
  const PetscInt n = prediction->nSamples, width = PredictionCount(prediction);
  FathomPrior    prior;
  FathomLowRank  update;
  PetscInt       group, nGroups;
  Vec           *x, m, u = NULL, mean = laplace->mean;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  if (prediction->fromPrior) PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &group, &nGroups));
  PetscCall(VecDuplicateVecs(mean, BATCH, &x));
  PetscCall(VecDuplicate(mean, &m));
  if (!PDEIsTransient(prediction->pde)) PetscCall(PDECreateState(prediction->pde, &u));
  for (PetscInt k = 0; k < n; k++) {
    PetscReal *values = &table[2 * (size_t)k * width], *linear = values + width;

    if (!prediction->fromPrior && k % BATCH == 0)
      PetscCall(LaplaceFluctuate(laplace, seed, k, PetscMin(BATCH, n - k), x));
    if (k % nGroups == group) {
      if (prediction->fromPrior) PetscCall(FathomPriorSampleFluctuation(prior, seed, k, x[k % BATCH], NULL));
      PetscCall(VecWAXPY(m, 1, x[k % BATCH], mean));
      PetscCall(Solve(prediction, m, u, values));
      PetscCall(VecWAXPY(m, fraction, x[k % BATCH], laplace->mean));
      PetscCall(Solve(prediction, m, u, linear));
      for (PetscInt i = 0; i < width; i++) linear[i] = (linear[i] - prediction->values[i]) / fraction;
    }
    PetscCall(LaplaceProgress(laplace, "sampled predictions", k, k + 1, n));
  }
  PetscCall(EnsembleSumReals(laplace->ensemble, 2 * n * width, table));
  PetscCall(VecDestroyVecs(BATCH, &x));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionSample - Finds the means and standard deviations of the predictions over samples of the parameter

  Collective on all groups

  Input Parameters:
+ prediction - the prediction, after `FathomPredictionCompute()` with the approximation
. laplace    - that approximation
- seed       - of the samples

  Output Parameters:
+ nFailed - the samples that are left out because a solve failed, or pass `NULL`
- results - one for each result of `FathomPredictionGetResults()`, or pass `NULL`; they belong to the prediction

  Level: intermediate

  Note:
  Each sample takes two solves. The statistics of the linearization are known, so only what it misses has a Monte Carlo
  error.

.seealso: `FathomPrediction`, `FathomPredictionSetSamples()`, `FathomSampler`
@*/
PetscErrorCode FathomPredictionSample(FathomPrediction prediction, FathomLaplace laplace, PetscInt64 seed,
                                      PetscInt *nFailed, const FathomSampled *results[])
{
  PetscReal *table;
  PetscInt   n = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  const size_t     width = (size_t)PredictionCount(prediction), stride = 2 * width;
  const PetscReal *known = prediction->fromPrior ? prediction->before : prediction->after;

  PetscCheck(known && prediction->nSamples, prediction->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomPredictionSetSamples() first, and FathomPredictionCompute() with the approximation");
  PetscCall(PredictionCheckSamples(prediction));
  PetscCall(PetscCalloc1(prediction->nSamples * stride, &table));
  PetscCall(SolveSamples(prediction, laplace, seed, table));
  for (PetscInt k = 0; k < prediction->nSamples; k++) {
    PetscReal sum = 0;

    for (size_t i = 0; i < stride; i++) sum += table[k * stride + i];
    if (!PetscIsInfOrNanReal(sum)) PetscCall(PetscArraymove(&table[n++ * stride], &table[k * stride], stride));
  }
  prediction->nFailed = prediction->nSamples - n;
  PetscCall(PetscFree(prediction->sampled));
  PetscCall(PetscMalloc1(width, &prediction->sampled));
  for (size_t i = 0; i < width; i++)
    prediction->sampled[i] =
      n > 2 ? Regress(n, stride, &table[i], &table[width + i], known[i]) : (FathomSampled){NAN, NAN, NAN, NAN};
  PetscCall(PetscFree(table));
  if (nFailed) *nFailed = prediction->nFailed;
  if (results) *results = prediction->sampled;
  PetscFunctionReturn(PETSC_SUCCESS);
}
