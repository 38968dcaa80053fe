/*
  FathomPDE: reads the values of rows that have times. Rows that differ in their time alone are one series, for which the
  state is read once in a step. A value is linear in time between the ends of its step.
*/
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/inverse/pde/transient.h"
#include "src/linalg/range.h"

static const char key[] = "FathomRecorder";

/* What the end of a step adds to a row. */
typedef struct {
  PetscInt  row, series;
  PetscReal weight;
} Share;

/* Every rank has all of its arrays. */
struct _n_FathomRecorder {
  PetscObjectId pde;
  PetscInt      nRows, nSeries, last;
  PetscInt     *starts; /* [step]: its first share */
  Share        *shares;
  Mat           B; /* from the state to the series */
  Vec           work;
  PetscReal    *readings; /* [series] */
};

static PetscErrorCode Destroy(FathomCtxAddress address)
{
  FathomRecorder *recorder = (FathomRecorder *)address;

  PetscFunctionBegin;
  PetscCall(PetscFree3((*recorder)->starts, (*recorder)->shares, (*recorder)->readings));
  PetscCall(MatDestroy(&(*recorder)->B));
  PetscCall(VecDestroy(&(*recorder)->work));
  PetscCall(PetscFree(*recorder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscReal key[8]; /* the source, the component, the point and the reference */
  PetscInt  row;
} Site;

static int CompareSites(const void *a, const void *b)
{
  return CompareKeys(((const Site *)a)->key, ((const Site *)b)->key, 8);
}

/* Gives the series as rows, and that of each row. */
static PetscErrorCode FindSeries(const FathomObservations *rows, PetscInt dim, FathomObservations *series,
                                 PetscInt seriesOf[])
{
  const size_t n = (size_t)rows->n;
  Site        *sites;

  PetscFunctionBegin;
  *series = (FathomObservations){0};
  PetscCall(PetscMalloc1(n, &sites));
  PetscCall(PetscMalloc1(n * dim, &series->x));
  PetscCall(PetscMalloc1(n, &series->sources));
  PetscCall(PetscMalloc1(n, &series->components));
  if (rows->references) PetscCall(PetscMalloc1(n * dim, &series->references));
  for (PetscInt i = 0; i < rows->n; i++) {
    sites[i] =
      (Site){{(PetscReal)RowSource(rows, i), rows->components ? (PetscReal)rows->components[i] : 0, [5] = INFINITY}, i};
    PetscCall(PetscArraycpy(&sites[i].key[2], &rows->x[(size_t)i * dim], dim));
    if (RowReference(rows, dim, i)) PetscCall(PetscArraycpy(&sites[i].key[5], RowReference(rows, dim, i), dim));
  }
  if (n) qsort(sites, n, sizeof(Site), CompareSites);
  for (size_t k = 0; k < n; k++) {
    const size_t from = (size_t)sites[k].row, to = (size_t)series->n;

    if (!k || CompareSites(&sites[k - 1], &sites[k])) {
      series->sources[to]    = (PetscInt)sites[k].key[0];
      series->components[to] = (PetscInt)sites[k].key[1];
      PetscCall(PetscArraycpy(&series->x[to * dim], &rows->x[from * dim], dim));
      if (rows->references) PetscCall(PetscArraycpy(&series->references[to * dim], &rows->references[from * dim], dim));
      series->n++;
    }
    seriesOf[from] = series->n - 1;
  }
  PetscCall(PetscFree(sites));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sorts the shares by their steps: the first pass counts them. */
static void ListShares(const FathomSteps *steps, const PetscReal times[], const PetscInt seriesOf[],
                       FathomRecorder recorder)
{
  for (int pass = 0; pass < 2; pass++) {
    for (PetscInt k = 0; k < 2 * recorder->nRows; k++) {
      PetscReal      weight;
      const PetscInt row = k / 2, n = StepsLocate(steps, times[row], &weight) - k % 2;

      if (k % 2) weight = 1 - weight;
      if (weight == 0) continue;
      if (pass) recorder->shares[recorder->starts[n + 1]++] = (Share){row, seriesOf[row], weight};
      else recorder->starts[n + 2]++;
      recorder->last = PetscMax(recorder->last, n);
    }
    for (PetscInt n = 0; n <= steps->n && !pass; n++) recorder->starts[n + 2] += recorder->starts[n + 1];
  }
}

/* What the known boundary values add to the rows. */
static PetscErrorCode SumOffsets(FathomPDE pde, FathomRecorder recorder, const PetscInt sources[], Mat fixed,
                                 PetscReal offsets[])
{
  const FathomForm form = pde->form;
  PetscReal        size;

  PetscFunctionBegin;
  PetscCall(MatNorm(fixed, NORM_FROBENIUS, &size));
  for (PetscInt s = 0; s < pde->stack.nSources && size > 0; s++) {
    for (PetscInt n = 0, nRead = 0; n <= recorder->last; n++) {
      if (recorder->starts[n] == recorder->starts[n + 1]) continue;
      if (!nRead++ || form->movingBoundary) {
        PetscCall(FormSetInstant(form, &(FathomInstant){.step = n, .time = form->steps.times[n]}));
        PetscCall(PDEApplyFixed(pde, fixed, s, -1, recorder->work));
        PetscCall(VecGather_Internal(recorder->work, recorder->readings));
      }
      for (const Share *share = recorder->shares + recorder->starts[n];
           share < recorder->shares + recorder->starts[n + 1]; share++) {
        if (sources[share->series] == s) offsets[share->row] += share->weight * recorder->readings[share->series];
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTimes(FathomPDE pde, const FathomObservations *rows)
{
  const FathomSteps *steps                        = &pde->form->steps;
  char               fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  for (PetscInt i = 0; i < rows->n && !fault[0]; i++) {
    if (!StepsCover(steps, rows->times[i]))
      (void)snprintf(fault, sizeof(fault),
                     "Point %" PetscInt_FMT " has the time %.10g, outside the run from %.10g to %.10g", i,
                     (double)rows->times[i], (double)steps->times[0], (double)steps->times[steps->n]);
  }
  PetscCall(CheckAllRanks(pde->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* B is the identity, and carries the recorder. */
PetscErrorCode PDECreateRecorder(FathomPDE pde, const FathomObservations *rows, Mat *B, Vec *offsets)
{
  const FathomSteps *steps = &pde->form->steps;
  const PetscInt     dim   = pde->form->fields[FATHOM_STATE].space->element.dim;
  FathomObservations all, series;
  FathomRecorder     recorder;
  PetscInt          *seriesOf;
  PetscReal         *sums;
  PetscMPIInt        rank;
  VecType            type;
  Mat                fixed;

  PetscFunctionBegin;
  PetscCall(CheckTimes(pde, rows));
  PetscCall(RowsCopy(pde->hdr.comm, PETSC_TRUE, dim, rows, &all));
  PetscCall(PetscCalloc2(all.n, &seriesOf, all.n, &sums));
  PetscCall(FindSeries(&all, dim, &series, seriesOf));
  PetscCall(PetscNew(&recorder));
  *recorder = (struct _n_FathomRecorder){.pde = pde->hdr.id, .nRows = all.n, .nSeries = series.n};
  PetscCall(
    PetscCalloc3(steps->n + 3, &recorder->starts, 2 * (size_t)all.n, &recorder->shares, series.n, &recorder->readings));
  ListShares(steps, all.times, seriesOf, recorder);
  PetscCallMPI(MPI_Comm_rank(pde->hdr.comm, &rank));
  PetscCall(PDECreateReaders(pde, rank ? &(FathomObservations){0} : &series, &recorder->B, &fixed));
  PetscCall(MatCreateVecs(recorder->B, NULL, &recorder->work));
  PetscCall(SumOffsets(pde, recorder, series.sources, fixed, sums));

  PetscCall(MatCreateConstantDiagonal(pde->hdr.comm, PETSC_DECIDE, PETSC_DECIDE, all.n, all.n, 1, B));
  PetscCall(VecGetType(recorder->work, &type));
  PetscCall(MatSetVecType(*B, type));
  PetscCall(PetscObjectContainerCompose((PetscObject)*B, key, recorder, Destroy));
  PetscCall(MatCreateVecs(*B, NULL, offsets));
  PetscCall(VecScatterValues_Internal(sums, *offsets));
  PetscCall(MatDestroy(&fixed));
  PetscCall(PetscFree2(seriesOf, sums));
  PetscCall(FathomObservationsReset(&series));
  PetscCall(FathomObservationsReset(&all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecordersAdd(FathomRecorders *recorders, FathomPDE pde, Mat B)
{
  FathomRecorder recorder = NULL;

  PetscFunctionBegin;
  if (B) PetscCall(PetscObjectContainerQuery((PetscObject)B, key, (void **)&recorder));
  PetscCheck(recorder && recorder->pde == pde->hdr.id, pde->hdr.comm, PETSC_ERR_SUP,
             "The data of an equation in time must be values at points and times, in a misfit of that PDE");
  PetscCall(PetscRealloc((recorders->n + 1) * sizeof(FathomRecorder), &recorders->list));
  recorders->list[recorders->n++] = recorder;
  recorders->nRows += recorder->nRows;
  recorders->last = PetscMax(recorders->last, recorder->last);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecordersReset(FathomRecorders *recorders)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(recorders->list));
  *recorders = (FathomRecorders){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to values[column][row] the share of the states at the end of a step. */
static PetscErrorCode RecordersRead(const FathomRecorders *recorders, PetscInt step, PetscInt nColumns, const Vec u[],
                                    PetscReal values[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < nColumns * recorders->n; values += recorders->list[k++ % recorders->n]->nRows) {
    const FathomRecorder own = recorders->list[k % recorders->n];

    if (own->starts[step] == own->starts[step + 1]) continue;
    PetscCall(MatMult(own->B, u[k / recorders->n], own->work));
    PetscCall(VecGather_Internal(own->work, own->readings));
    for (const Share *share = own->shares + own->starts[step]; share < own->shares + own->starts[step + 1]; share++)
      values[share->row] += share->weight * own->readings[share->series];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecordersSpread(const FathomRecorders *recorders, PetscInt step, PetscInt nColumns,
                               const PetscReal loads[], const Vec u[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < nColumns * recorders->n; loads += recorders->list[k++ % recorders->n]->nRows) {
    const FathomRecorder own = recorders->list[k % recorders->n];

    if (own->starts[step] == own->starts[step + 1]) continue;
    PetscCall(PetscArrayzero(own->readings, own->nSeries));
    for (const Share *share = own->shares + own->starts[step]; share < own->shares + own->starts[step + 1]; share++)
      own->readings[share->series] += share->weight * loads[share->row];
    PetscCall(VecScatterValues_Internal(own->readings, own->work));
    PetscCall(MatMultTransposeAdd(own->B, own->work, u[k / recorders->n], u[k / recorders->n]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecordersFollow(const FathomRecorders *recorders, FathomMarch *march, PetscReal values[],
                               PetscBool *converged)
{
  PetscFunctionBegin;
  PetscCall(PetscArrayzero(values, (size_t)march->nColumns * recorders->nRows));
  *converged = PETSC_TRUE;
  for (PetscInt n = 0; n <= recorders->last && *converged; n++) {
    const Vec *u;

    PetscCall(MarchSeek(march, n, recorders->last, &u));
    if ((*converged = (PetscBool)(u != NULL))) PetscCall(RecordersRead(recorders, n, march->nColumns, u, values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDERecord(FathomPDE pde, const FathomRecorders *recorders, PetscReal values[], PetscBool *converged)
{
  return RecordersFollow(recorders, &pde->time->march, values, converged);
}

PetscErrorCode PDEObserveInTime(FathomPDE pde, Vec m, Mat B, Vec offsets, Vec values, PetscBool *converged)
{
  FathomRecorders recorders = {0};
  PetscReal      *all;

  PetscFunctionBegin;
  PetscCall(RecordersAdd(&recorders, pde, B));
  PetscCall(PDECheckVecs(pde, m, pde->stateWork));
  PetscCall(PetscMalloc1(recorders.nRows, &all));
  PetscCall(PDEFollow(pde, m, 0, PETSC_FALSE));
  PetscCall(PDERecord(pde, &recorders, all, converged));
  PetscCall(VecScatterValues_Internal(all, values));
  PetscCall(VecAXPY(values, 1, offsets));
  PetscCall(VecFlag(values, !*converged));
  PetscCall(PetscFree(all));
  PetscCall(RecordersReset(&recorders));
  PetscFunctionReturn(PETSC_SUCCESS);
}
