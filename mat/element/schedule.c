/* Orders the batches for the overlap of messages and, in the deterministic mode, by colours. */
#include "mat/element/schedule.h"
#include "src/sys/kernels.h"
#include <stdint.h>

/* Adds `bits` to the colours around each node of a batch, in all fields and on both sides, and returns all that were there. */
static uint64_t Mark(FathomGeometry geometry, FathomSpace space, int batch, uint64_t bits, uint64_t around[])
{
  uint64_t found = 0;

  for (; geometry; geometry = geometry->outer) {
    for (PetscInt k = 0; k < space->nFields * FATHOM_BATCH; k++) {
      const FathomSpace field = space->fields[k / FATHOM_BATCH];
      const PetscInt    cell  = GeometryCell(geometry, batch * FATHOM_BATCH + k % FATHOM_BATCH);

      for (PetscInt node = 0; node < field->element.nNodes; node++) {
        uint64_t *colours = &around[SpaceDof(field, cell, 0, node)];

        found |= *colours;
        *colours |= bits;
      }
    }
  }
  return found;
}

static size_t CountDofs(FathomSpace space)
{
  return (size_t)space->nOwned + space->nGhosts + space->nConstrained;
}

/* Sorts the slots first to end - 1 by a greedy colouring, 64 colours a pass. */
static PetscErrorCode Colour(FathomGeometry geometry, FathomSpace rows, FathomSpace columns, PetscInt first,
                             PetscInt end, int batches[], FathomSchedule *schedule)
{
  const size_t nDofs = CountDofs(rows) + CountDofs(columns);
  uint64_t    *around, *colours;
  int         *left;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(nDofs, &around, end - first, &colours, end - first, &left));
  while (first < end) {
    const PetscInt n = end - first;

    PetscCall(PetscArrayzero(around, nDofs));
    PetscCall(PetscArraycpy(left, &batches[first], n));
    for (PetscInt k = 0; k < n; k++) {
      const int      batch = left[k] < 0 ? -left[k] - 1 : left[k];
      const uint64_t taken =
        Mark(geometry, rows, batch, 0, around) | Mark(geometry, columns, batch, 0, around + CountDofs(rows));

      colours[k] = ~taken & (taken + 1); /* the lowest free bit, if any */
      Mark(geometry, rows, batch, colours[k], around);
      Mark(geometry, columns, batch, colours[k], around + CountDofs(rows));
    }
    for (uint64_t colour = 1; colour && first < end; colour <<= 1) {
      for (PetscInt k = 0; k < n; k++) {
        if (colours[k] == colour) batches[first++] = left[k];
      }
      schedule->ends[schedule->nColours++] = first;
    }
    for (PetscInt k = 0, next = first; k < n; k++) {
      if (!colours[k]) batches[next++] = left[k];
    }
  }
  PetscCall(PetscFree3(around, colours, left));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ScheduleUpdate(FathomGeometry geometry, FathomSpace rows, FathomSpace columns, FathomSchedule *schedule)
{
  PetscBool deterministic;
  int      *batches, n = 0;

  PetscFunctionBegin;
  PetscCall(KernelsGetDeterministic(&deterministic));
  if (!geometry->nBatches || (schedule->batches && deterministic == (schedule->nColours > 0)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ScheduleReset(schedule));
  PetscCall(PetscMalloc1(geometry->nBatches, &batches));
  if (deterministic) PetscCall(PetscMalloc1(geometry->nBatches, &schedule->ends));
  for (int shared = 0; shared < 2; shared++) {
    schedule->nLocal = n;
    for (int b = 0; b < geometry->nBatches; b++) {
      /* A part of the mesh has batches of its own, of which the spaces know nothing. */
      const FathomBatchKind kind = geometry->cells ? FATHOM_BATCH_SHARED : PetscMax(rows->kinds[b], columns->kinds[b]);

      if ((kind == FATHOM_BATCH_SHARED) == shared) batches[n++] = kind == FATHOM_BATCH_OWNED ? b : -b - 1;
    }
    if (deterministic) PetscCall(Colour(geometry, rows, columns, schedule->nLocal, n, batches, schedule));
  }
  PetscCall(KernelMallocCopy(geometry->nBatches * sizeof(int), batches, &schedule->batches));
  PetscCall(PetscFree(batches));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ScheduleReset(FathomSchedule *schedule)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&schedule->batches));
  PetscCall(PetscFree(schedule->ends));
  schedule->nLocal = schedule->nColours = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
