/* FathomPrediction: its values, and their standard deviations from their gradients in the parameter. */
#include "src/prediction/prediction.h"
#include "src/inverse/pde/transient.h"
#include "src/linalg/range.h"
#include "src/posterior/laplace.h"

/* The points whose gradients are held at once, and the entries that these may have together. */
enum { MAX_POINTS = 256, MAX_ENTRIES = 1 << 24 };

static PetscErrorCode Deviate(FathomPrediction prediction, FathomLaplace laplace, PetscBool solved, PetscInt first,
                              PetscInt n, const Vec gradients[])
{
  PetscFunctionBegin;
  for (PetscInt i = first; i < first + n; i++) prediction->before[i] = prediction->after[i] = NAN;
  if (solved)
    PetscCall(
      FathomLaplaceComputeDeviations(laplace, n, gradients, &prediction->before[first], &prediction->after[first]));
  if (PredictionCount(prediction) > MAX_POINTS)
    PetscCall(LaplaceProgress(laplace, "predictions", first, first + n, PredictionCount(prediction)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeviatePoints(FathomPrediction prediction, Vec m, Vec u, FathomLaplace laplace)
{
  const FathomObservations *all = &prediction->points;
  PetscInt                  N, dim, width;
  Vec                      *gradients;
  DM                        dm;

  PetscFunctionBegin;
  PetscCall(FathomFormGetDMs(prediction->form, &dm, NULL));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(VecGetSize(m, &N));
  width = PetscClipInterval(MAX_ENTRIES / PetscMax(N, 1), 1, PetscMin(MAX_POINTS, all->n));
  PetscCall(VecDuplicateVecs(m, width, &gradients));
  for (PetscInt first = 0; first < all->n; first += width) {
    const FathomObservations some = {.n          = PetscMin(width, all->n - first),
                                     .x          = all->x + (size_t)first * dim,
                                     .components = all->components ? all->components + first : NULL,
                                     .sources    = all->sources ? all->sources + first : NULL,
                                     .references = all->references ? all->references + (size_t)first * dim : NULL};
    FathomSensors            sensors;
    PetscBool                solved;

    PetscCall(SensorsSetUp(prediction->pde, &some, &sensors));
    PetscCall(PDEComputeSensitivities(prediction->pde, u, m, &sensors, 0, gradients, &solved));
    PetscCall(SensorsReset(&sensors));
    PetscCall(Deviate(prediction, laplace, solved, first, some.n, gradients));
  }
  PetscCall(VecDestroyVecs(width, &gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sweep back for each point, several at once. */
static PetscErrorCode DeviateInTime(FathomPrediction prediction, Vec m, FathomLaplace laplace)
{
  const PetscInt  nPoints   = prediction->points.n;
  FathomRecorders recorders = {0};
  PetscReal      *loads;
  PetscInt        width;
  Vec            *gradients;

  PetscFunctionBegin;
  PetscCall(RecordersAdd(&recorders, prediction->pde, prediction->B));
  PetscCall(PDECountColumns(prediction->pde, MAX_ENTRIES * sizeof(PetscScalar) >> 20, &width));
  PetscCall(VecDuplicateVecs(m, width, &gradients));
  PetscCall(PetscMalloc1((size_t)width * nPoints, &loads));
  for (PetscInt first = 0; first < nPoints; first += width) {
    const PetscInt n = PetscMin(width, nPoints - first);
    PetscBool      solved;

    PetscCall(PetscArrayzero(loads, (size_t)n * nPoints));
    for (PetscInt j = 0; j < n; j++) {
      loads[(size_t)j * nPoints + first + j] = 1;
      PetscCall(VecZeroEntries(gradients[j]));
    }
    PetscCall(PDEFollow(prediction->pde, m, 0, PETSC_FALSE));
    PetscCall(PDESweepBack(prediction->pde, &recorders, 0, n, loads, gradients, &solved));
    PetscCall(Deviate(prediction, laplace, solved, first, n, gradients));
  }
  PetscCall(PetscFree(loads));
  PetscCall(VecDestroyVecs(width, &gradients));
  PetscCall(RecordersReset(&recorders));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionCompute - Computes the values that are asked for, and their standard deviations

  Collective

  Input Parameters:
+ prediction - the prediction
. m          - the parameter; with an approximation, its mean
. u          - the state that belongs to it; an equation in time does not read this
- laplace    - a Laplace approximation, or `NULL` for the values alone

  Level: beginner

  Note:
  The standard deviations are those of the values linearized at `m`, without the noise of a measurement. Each takes
  about one product with the Hessian. With an ensemble, all groups make this call.

.seealso: `FathomPrediction`, `FathomPredictionGetResults()`, `FathomModelComputeState()`, `FathomLaplaceComputeDeviations()`
@*/
PetscErrorCode FathomPredictionCompute(FathomPrediction prediction, Vec m, Vec u, FathomLaplace laplace)
{
  Vec       values, gradient = NULL;
  PetscBool solved;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  const PetscInt  n = PredictionCount(prediction), nPoints = prediction->points.n;
  const FathomPDE pde       = prediction->pde;
  const PetscBool transient = PDEIsTransient(pde);

  PetscCall(PredictionForget(prediction));
  PetscCall(PetscMalloc1(n, &prediction->values));
  if (laplace) PetscCall(PetscMalloc2(n, &prediction->before, n, &prediction->after));
  if (nPoints) {
    PetscCall(VecDuplicate(prediction->offsets, &values));
    PetscCall(transient ? PDEObserveInTime(pde, m, prediction->B, prediction->offsets, values, &solved)
                        : MatMultAdd(prediction->B, u, prediction->offsets, values));
    PetscCall(VecGather_Internal(values, prediction->values));
    PetscCall(VecDestroy(&values));
    if (laplace)
      PetscCall(transient ? DeviateInTime(prediction, m, laplace) : DeviatePoints(prediction, m, u, laplace));
  }
  if (laplace) PetscCall(VecDuplicate(m, &gradient));
  for (PetscInt i = nPoints; i < n; i++) {
    const FathomItem item = PredictionGetItem(prediction, i - nPoints);

    if (transient) PetscCall(PDEFollow(pde, m, 0, PETSC_FALSE));
    PetscCall(transient ? PDEComputeTestedAt(pde, item.time, item.source, 2, item.quantity->tested,
                                             &prediction->values[i], gradient, &solved)
                        : PDEComputeTested(pde, u, m, item.source, 2, item.quantity->tested, &prediction->values[i],
                                           gradient, &solved));
    if (laplace) PetscCall(Deviate(prediction, laplace, solved, i, 1, &gradient));
  }
  PetscCall(VecDestroy(&gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionGetResults - Gets what `FathomPredictionCompute()` has found

  Not Collective

  Input Parameter:
. prediction - the prediction

  Output Parameters:
+ n      - the number of results: those of the points of all ranks in order, then those of each integral, source by source
. values - the values, on every rank
. before - their standard deviations under the prior, or `NULL` if there was no approximation
- after  - those under the posterior, or `NULL` likewise

  Level: beginner

  Note:
  Pass `NULL` for what is not wanted. The arrays belong to the prediction.

.seealso: `FathomPrediction`, `FathomPredictionCompute()`
@*/
PetscErrorCode FathomPredictionGetResults(FathomPrediction prediction, PetscInt *n, const PetscReal *values[],
                                          const PetscReal *before[], const PetscReal *after[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  PetscCheck(prediction->values || !PredictionCount(prediction), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomPredictionCompute() first");
  if (n) *n = PredictionCount(prediction);
  if (values) *values = prediction->values;
  if (before) *before = prediction->before;
  if (after) *after = prediction->after;
  PetscFunctionReturn(PETSC_SUCCESS);
}
