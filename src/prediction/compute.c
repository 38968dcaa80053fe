/* FathomPrediction: its values, and their standard deviations from their gradients in the parameter. */
#include "src/prediction/prediction.h"
#include "src/inverse/pde/transient.h"
#include "src/linalg/range.h"
#include "src/posterior/laplace.h"
#include "mat/form/form.h"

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

/* The gradients of n points from the first on. In time, each takes a sweep back. */
static PetscErrorCode DifferentiatePoints(FathomPrediction prediction, Vec m, Vec u, PetscInt first, PetscInt n,
                                          Vec gradients[], PetscBool *solved)
{
  const FathomObservations *all = &prediction->points;

  PetscFunctionBegin;
  if (PDEIsTransient(prediction->pde)) {
    FathomRecorders recorders = {0};
    PetscReal      *loads;

    PetscCall(RecordersAdd(&recorders, prediction->pde, prediction->B));
    PetscCall(PetscCalloc1((size_t)n * all->n, &loads));
    for (PetscInt j = 0; j < n; j++) {
      loads[(size_t)j * all->n + first + j] = 1;
      PetscCall(VecZeroEntries(gradients[j]));
    }
    PetscCall(PDEFollow(prediction->pde, m, 0, PETSC_FALSE));
    PetscCall(PDESweepBack(prediction->pde, &recorders, 0, n, loads, gradients, solved));
    PetscCall(PetscFree(loads));
    PetscCall(RecordersReset(&recorders));
  } else {
    FathomSensors sensors;
    PetscInt      dim;

    PetscCall(DMGetDimension(prediction->form->state, &dim));
    const FathomObservations some = {.n          = n,
                                     .x          = all->x + (size_t)first * dim,
                                     .components = all->components ? all->components + first : NULL,
                                     .sources    = all->sources ? all->sources + first : NULL,
                                     .references = all->references ? all->references + (size_t)first * dim : NULL};

    PetscCall(SensorsSetUp(prediction->pde, &some, &sensors));
    PetscCall(PDEComputeSensitivities(prediction->pde, u, m, &sensors, 0, gradients, solved));
    PetscCall(SensorsReset(&sensors));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeviatePoints(FathomPrediction prediction, Vec m, Vec u, FathomLaplace laplace)
{
  const PetscInt nPoints = prediction->points.n;
  PetscInt       N, width;
  Vec           *gradients;

  PetscFunctionBegin;
  PetscCall(VecGetSize(m, &N));
  width = PetscClipInterval(MAX_ENTRIES / PetscMax(N, 1), 1, PetscMin(MAX_POINTS, nPoints));
  if (PDEIsTransient(prediction->pde))
    PetscCall(PDECountColumns(prediction->pde, MAX_ENTRIES * sizeof(PetscScalar) >> 20, &width));
  PetscCall(VecDuplicateVecs(m, width, &gradients));
  for (PetscInt first = 0; first < nPoints; first += width) {
    const PetscInt n = PetscMin(width, nPoints - first);
    PetscBool      solved;

    PetscCall(DifferentiatePoints(prediction, m, u, first, n, gradients, &solved));
    PetscCall(Deviate(prediction, laplace, solved, first, n, gradients));
  }
  PetscCall(VecDestroyVecs(width, &gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeIntegral(FathomPrediction prediction, Vec m, Vec u, PetscInt i, PetscReal *value,
                                      Vec gradient, PetscBool *solved)
{
  const FathomItem item = PredictionGetItem(prediction, i - prediction->points.n);
  const FathomPDE  pde  = prediction->pde;

  PetscFunctionBegin;
  if (PDEIsTransient(pde)) {
    PetscCall(PDEFollow(pde, m, 0, PETSC_FALSE));
    PetscCall(PDEComputeTestedAt(pde, item.time, item.source, 2, item.quantity->tested, value, gradient, solved));
  } else PetscCall(PDEComputeTested(pde, u, m, item.source, 2, item.quantity->tested, value, gradient, solved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PredictionEvaluate(FathomPrediction prediction, Vec m, Vec u, PetscReal values[])
{
  PetscBool solved;
  Vec       atPoints;

  PetscFunctionBegin;
  if (prediction->points.n) {
    PetscCall(VecDuplicate(prediction->offsets, &atPoints));
    PetscCall(PDEIsTransient(prediction->pde)
                ? PDEObserveInTime(prediction->pde, m, prediction->B, prediction->offsets, atPoints, &solved)
                : MatMultAdd(prediction->B, u, prediction->offsets, atPoints));
    PetscCall(VecGather_Internal(atPoints, values));
    PetscCall(VecDestroy(&atPoints));
  }
  for (PetscInt i = prediction->points.n; i < PredictionCount(prediction); i++)
    PetscCall(ComputeIntegral(prediction, m, u, i, &values[i], NULL, &solved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PredictionDifferentiate(FathomPrediction prediction, Vec m, Vec u, PetscInt i, Vec gradient,
                                       PetscBool *solved)
{
  PetscFunctionBegin;
  if (i >= prediction->points.n) PetscCall(ComputeIntegral(prediction, m, u, i, &(PetscReal){0}, gradient, solved));
  else PetscCall(DifferentiatePoints(prediction, m, u, i, 1, &gradient, solved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PredictionVary(FathomPrediction prediction, Vec m, Vec u, Vec x, PetscReal changes[], PetscBool *solved)
{
  const FathomPDE pde = prediction->pde;

  PetscFunctionBegin;
  if (PDEIsTransient(pde)) {
    FathomRecorders  recorders = {0};
    FathomIncrements increments;

    PetscCall(RecordersAdd(&recorders, pde, prediction->B));
    PetscCall(PDEFollow(pde, m, 0, PETSC_FALSE));
    PetscCall(IncrementsBegin(pde, 1, &x, 0, 0, &increments));
    PetscCall(RecordersFollow(&recorders, &increments.march, changes, solved));
    PetscCall(IncrementsEnd(&increments));
    PetscCall(RecordersReset(&recorders));
  } else {
    const FathomPDEPoint point = {.u = u, .m = m};
    Vec                 *v, atPoints;

    PetscCall(VecDuplicateVecs(u, 2, &v));
    PetscCall(VecDuplicate(prediction->offsets, &atPoints));
    PetscCall(VecZeroEntries(v[0]));
    PetscCall(PDEAddProducts(pde, &point, 1, &(FathomBlockProduct){FATHOM_BLOCK_C, PETSC_FALSE, -1, x}, v[0]));
    PetscCall(PDESolveLinearizedTo(pde, &point, PETSC_FALSE, 0, PETSC_FALSE, v[0], v[1], solved));
    PetscCall(MatMult(prediction->B, v[1], atPoints));
    PetscCall(VecGather_Internal(atPoints, changes));
    PetscCall(VecDestroy(&atPoints));
    PetscCall(VecDestroyVecs(2, &v));
  }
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
  Vec       gradient;
  PetscBool solved;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  const PetscInt n = PredictionCount(prediction);

  PetscCall(PredictionForget(prediction));
  PetscCall(PetscMalloc1(n, &prediction->values));
  PetscCall(PredictionEvaluate(prediction, m, u, prediction->values));
  if (!laplace) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(n, &prediction->before, n, &prediction->after));
  if (prediction->points.n) PetscCall(DeviatePoints(prediction, m, u, laplace));
  PetscCall(VecDuplicate(m, &gradient));
  for (PetscInt i = prediction->points.n; i < n; i++) {
    PetscCall(PredictionDifferentiate(prediction, m, u, i, gradient, &solved));
    PetscCall(Deviate(prediction, laplace, solved, i, 1, &gradient));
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
