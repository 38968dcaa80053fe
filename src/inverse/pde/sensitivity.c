/*
  FathomPDE: the gradients of single values in the parameter. That of the state of source s at a sensor is -C_s^T p, where
  p is the adjoint of that sensor. A linear PDE has one p for all sources, so it takes a solve a sensor, and not one a value.
*/
#include "src/inverse/pde/sensitivity.h"
#include "mat/form/form.h"
#include "src/fem/locate.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/linalg/bundle.h"
#include "src/linalg/range.h"
#include "src/linalg/unit.h"

/* The adjoints that a factorization solves for at once. */
enum { MAX_COLUMNS = 32 };

typedef struct {
  PetscReal key[4]; /* the component and the coordinates */
  PetscInt  end;    /* twice its row, and one more for a reference */
} Site;

static int CompareSites(const void *a, const void *b)
{
  return CompareKeys(((const Site *)a)->key, ((const Site *)b)->key, 4);
}

PetscErrorCode SensorsSetUp(FathomPDE pde, const FathomObservations *rows, FathomSensors *sensors)
{
  const PetscInt dim = pde->form->fields[FATHOM_STATE].space->element.dim;
  Site          *sites;
  size_t         n = 0;

  PetscFunctionBegin;
  *sensors = (FathomSensors){.nRows = rows->n};
  PetscCall(PetscCalloc1(2 * (size_t)rows->n, &sites));
  PetscCall(PetscMalloc4(rows->n, &sensors->sources, 2 * rows->n, &sensors->ends, 2 * (size_t)rows->n * dim,
                         &sensors->x, 2 * rows->n, &sensors->components));
  for (PetscInt end = 0; end < 2 * rows->n; end++) {
    const PetscInt   i = end / 2;
    const PetscReal *x = end % 2 ? RowReference(rows, dim, i) : &rows->x[(size_t)i * dim];

    sensors->sources[i] = RowSource(rows, i);
    sensors->ends[end]  = -1;
    if (!x) continue;
    sites[n] = (Site){{rows->components ? (PetscReal)rows->components[i] : 0}, end};
    PetscCall(PetscArraycpy(&sites[n++].key[1], x, dim));
  }
  if (n) qsort(sites, n, sizeof(Site), CompareSites);
  for (size_t k = 0; k < n; k++) {
    if (!k || CompareSites(&sites[k - 1], &sites[k])) {
      sensors->components[sensors->n] = (PetscInt)sites[k].key[0];
      PetscCall(PetscArraycpy(&sensors->x[(size_t)sensors->n++ * dim], &sites[k].key[1], dim));
    }
    sensors->ends[sites[k].end] = sensors->n - 1;
  }
  PetscCall(PetscFree(sites));
  sensors->nSolves = pde->linear || pde->stack.nSources == 1 ? sensors->n : (PetscInt)n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SensorsLocate(FathomPDE pde, FathomSensors *sensors)
{
  PetscMPIInt rank;

  PetscFunctionBegin;
  if (sensors->free) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(pde->hdr.comm, &rank));
  PetscCall(FathomPointsCreateInterpolation(pde->form->state, rank ? 0 : sensors->n, sensors->x, sensors->components,
                                            NULL, &sensors->free, NULL));
  PetscCall(MatCreateVecs(sensors->free, NULL, &sensors->work));
  if (pde->stack.tail)
    PetscCall(PointsInterpolateFixed(pde->form->state, rank ? 0 : sensors->n, sensors->x, sensors->components,
                                     &sensors->fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SensorsReset(FathomSensors *sensors)
{
  PetscFunctionBegin;
  PetscCall(PetscFree4(sensors->sources, sensors->ends, sensors->x, sensors->components));
  PetscCall(MatDestroy(&sensors->free));
  PetscCall(MatDestroy(&sensors->fixed));
  PetscCall(VecDestroy(&sensors->work));
  *sensors = (FathomSensors){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets each gradient to what unknown boundary values add to its row directly. */
static PetscErrorCode Start(FathomPDE pde, const FathomSensors *sensors, Vec gradients[])
{
  const Vec  atSensors = sensors->work;
  PetscReal *weights;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < sensors->nRows; i++) PetscCall(VecZeroEntries(gradients[i]));
  if (!sensors->fixed) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(PetscMalloc1(sensors->n, &weights));
  for (PetscInt k = 0; k < pde->form->scalars.n; k++) {
    PetscCall(PDEApplyFixed(pde, sensors->fixed, -1, k, atSensors));
    PetscCall(VecGather_Internal(atSensors, weights));
    for (PetscInt end = 0; end < 2 * sensors->nRows; end++) {
      if (sensors->ends[end] >= 0)
        PetscCall(VecAXPY(gradients[end / 2], (end % 2 ? -1 : 1) * weights[sensors->ends[end]], pde->mapping.units[k]));
    }
  }
  PetscCall(PetscFree(weights));

  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some sensors, whose adjoints serve the sources from `first` to `end` - 1. */
typedef struct {
  PetscInt   first, end, n;
  PetscInt  *columns;          /* [sensor]: its place among them, or -1 */
  Vec        b, p;             /* of a factorization, which takes its columns as one vector */
  const Vec *loads, *adjoints; /* or else; a factorization has the first too */
  PetscInt   nLoads;
} Batch;

static PetscErrorCode SolveBatch(FathomPDE pde, const FathomPDEPoint *point, const FathomSensors *sensors,
                                 PetscReal rtol, Batch *batch, PetscBool *converged)
{
  const Vec      unit = sensors->work;
  FathomPDEPoint own;

  PetscFunctionBegin;

  for (PetscInt j = 0; j < sensors->n; j++) {
    if (batch->columns[j] < 0) continue;
    PetscCall(VecSetUnit_Internal(unit, j));
    PetscCall(MatMultTranspose(sensors->free, unit, batch->b ? pde->stack.x : batch->loads[batch->columns[j]]));
    if (batch->b) PetscCall(VecSetPart_Internal(batch->b, batch->columns[j] * pde->stack.n, pde->stack.x));
  }

  PetscCall(PDEEnter(pde, point, batch->first, &own));
  if (batch->b)
    PetscCall(PDEFormSolveColumns(pde, &own, PETSC_TRUE, rtol, PETSC_FALSE, batch->n, batch->b, batch->p, converged));
  else
    PetscCall(
      PDEFormSolveMany(pde, &own, PETSC_TRUE, rtol, PETSC_FALSE, batch->n, batch->loads, batch->adjoints, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The adjoint of a row's sensor less that of its reference, of which only those in the batch count. Says whether any is. */
static PetscErrorCode GetAdjoint(FathomPDE pde, const FathomSensors *sensors, const Batch *batch, PetscInt row, Vec p,
                                 PetscBool *found)
{
  PetscFunctionBegin;
  *found = PETSC_FALSE;
  for (int k = 0; k < 2; k++) {
    const PetscInt j = sensors->ends[2 * row + k], column = j < 0 ? -1 : batch->columns[j];
    const Vec      own = *found ? pde->stack.y : p;

    if (column < 0) continue;
    PetscCall(batch->p ? VecGetPart_Internal(batch->p, column * pde->stack.n, own)
                       : VecCopy(batch->adjoints[column], own));
    if (k) PetscCall(*found ? VecAXPY(p, -1, own) : VecScale(p, -1));
    *found = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of a source go in bundles, for which the loads are free by now. */
static PetscErrorCode AddBatch(FathomPDE pde, const FathomPDEPoint *point, const FathomSensors *sensors, PetscReal rtol,
                               const Batch *batch, Vec gradients[])
{
  PetscFunctionBegin;
  for (PetscInt s = batch->first; s < batch->end; s++) {
    Vec rows[FATHOM_BUNDLE];

    for (PetscInt i = 0, n = 0; i < sensors->nRows; i++) {
      PetscBool found = PETSC_FALSE;

      if (sensors->sources[i] == s) PetscCall(GetAdjoint(pde, sensors, batch, i, batch->loads[n], &found));
      if (found) rows[n++] = gradients[i];
      if (n < batch->nLoads && i < sensors->nRows - 1) continue;
      PetscCall(PDESubtractSourceGradients(pde, point, s, rtol, n, batch->loads, rows));
      n = 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEComputeSensitivities(FathomPDE pde, Vec u, Vec m, FathomSensors *sensors, PetscReal rtol,
                                       Vec gradients[], PetscBool *converged)
{
  const FathomPDEPoint point = {u, m, NULL};
  const PetscInt       width = PetscMin(pde->direct ? MAX_COLUMNS : FATHOM_BUNDLE, sensors->n);
  Batch                batch = {.nLoads = PetscMin(FATHOM_BUNDLE, sensors->n)};
  PetscBool           *wanted;

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  PetscCall(SensorsLocate(pde, sensors));
  PetscCall(PDEReserveWork(pde));
  PetscCall(Start(pde, sensors, gradients));
  if (pde->direct) {
    PetscCall(PDECreateColumns(pde, width, 0, &batch.b));
    PetscCall(VecDuplicate(batch.b, &batch.p));
  }
  PetscCall(PDEGetColumns(pde, (pde->direct ? 1 : 2) * batch.nLoads, &batch.loads));
  batch.adjoints = batch.loads + batch.nLoads;
  PetscCall(PetscCalloc2(sensors->n, &batch.columns, sensors->n, &wanted));
  for (; batch.first < pde->stack.nSources; batch.first = batch.end) {
    batch.end = pde->linear ? pde->stack.nSources : batch.first + 1;
    for (PetscInt end = 0; end < 2 * sensors->nRows; end++) {
      if (sensors->ends[end] >= 0 && sensors->sources[end / 2] >= batch.first && sensors->sources[end / 2] < batch.end)
        wanted[sensors->ends[end]] = PETSC_TRUE;
    }
    while (*converged) {
      batch.n = 0;
      for (PetscInt j = 0; j < sensors->n; j++) {
        batch.columns[j] = wanted[j] && batch.n < width ? batch.n++ : -1;
        if (batch.columns[j] >= 0) wanted[j] = PETSC_FALSE;
      }
      if (!batch.n) break;
      PetscCall(SolveBatch(pde, &point, sensors, rtol, &batch, converged));
      if (*converged) PetscCall(AddBatch(pde, &point, sensors, rtol, &batch, gradients));
    }
  }
  PetscCall(PetscFree2(batch.columns, wanted));
  PetscCall(VecDestroy(&batch.b));
  PetscCall(VecDestroy(&batch.p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEComputeTested(FathomPDE pde, Vec u, Vec m, PetscInt source, PetscInt n, const FathomTested tested[],
                                PetscReal *value, Vec gradient, PetscBool *converged)
{
  const FathomPDEPoint point                         = {u, m, NULL};
  PetscReal            inScalars[FATHOM_MAX_SCALARS] = {0};
  FathomSlope          slope                         = {.inScalars = inScalars};
  FathomPDEPoint       own;

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  PetscCall(FormSetUpOpen(pde->form));
  PetscCall(PDEReserveWork(pde));
  PetscCall(PDEEnter(pde, &point, source, &own));
  if (gradient) PetscCall(VecZeroEntries(slope.inState[0] = pde->stack.x));
  if (gradient && pde->form->parameter) PetscCall(DMCreateGlobalVector(pde->form->parameter, &slope.inParameter));
  for (PetscInt k = 0; k < n && tested[k].test; k++)
    PetscCall(FormAddTested(pde->form, &tested[k], own.u, own.m, &slope));
  *value = slope.value;
  if (!gradient) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecZeroEntries(gradient));
  PetscCall(PDEAddSlope(pde, &slope, gradient));
  PetscCall(VecDestroy(&slope.inParameter));
  PetscCall(PDEFormSolveLinearized(pde, &own, PETSC_TRUE, 0, PETSC_FALSE, slope.inState[0], pde->stack.y, converged));
  if (*converged)
    PetscCall(PDEAddSourceProduct(pde, &point, source,
                                  &(FathomBlockProduct){FATHOM_BLOCK_C, PETSC_TRUE, -1, pde->stack.y}, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}
