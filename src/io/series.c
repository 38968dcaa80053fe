/* The map of a table of values in time. It is linear between its rows, and jumps where two have one time. */
#include "src/io/map.h"
#include "src/io/rows.h"

/* A step that ends on a jump lies before it, whatever the rounding of its time. */
static PetscErrorCode Sample(FathomMap *map, const PetscReal time[], PETSC_UNUSED PetscBool classes, PetscReal *value,
                             char fault[])
{
  const FathomObservations *rows = map->data;
  const PetscReal          *t = rows->times, first = t[0], last = t[rows->n - 1];
  const PetscReal           slack = 16 * PETSC_MACHINE_EPSILON * PetscMax(PetscAbsReal(first), PetscAbsReal(last));
  PetscInt                  low = 0, high = rows->n - 1;

  if (!(*time >= first - slack && *time <= last + slack))
    MapFail(fault, "its rows reach from %.10g to %.10g", (double)first, (double)last);
  while (low < high) {
    const PetscInt middle = low + (high - low) / 2;

    if (*time <= t[middle] + slack) high = middle;
    else low = middle + 1;
  }
  *value = rows->values[low];
  if (low && *time < t[low]) *value += (rows->values[low - 1] - *value) * (t[low] - *time) / (t[low] - t[low - 1]);
  return PETSC_SUCCESS;
}

static PetscErrorCode Reset(FathomMap *map)
{
  PetscFunctionBegin;
  PetscCall(FathomObservationsReset(map->data));
  PetscCall(PetscFree(map->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some agencies put the latest row first. */
static void Order(FathomObservations *rows, char fault[])
{
  PetscReal *const columns[] = {rows->times, rows->values};
  const PetscBool  backwards = (PetscBool)(rows->times[0] > rows->times[rows->n - 1]);

  for (int k = 0; k < 2 && backwards; k++) {
    for (PetscInt i = 0, j = rows->n - 1; i < j; i++, j--) {
      const PetscReal kept = columns[k][i];

      columns[k][i] = columns[k][j];
      columns[k][j] = kept;
    }
  }
  for (PetscInt i = 1; i < rows->n && !fault[0]; i++) {
    if (rows->times[i] < rows->times[i - 1])
      MapFail(fault, "its times are not in order: %.10g is next to %.10g", (double)rows->times[i],
              (double)rows->times[i - 1]);
    else if (i > 1 && rows->times[i] == rows->times[i - 2])
      MapFail(fault, "three rows have the time %.10g, but a series has one value at a time, or two at a jump",
              (double)rows->times[i]);
  }
}

PetscErrorCode MapOpenSeries(const char path[], const char part[], FathomMap *map, char fault[])
{
  FathomObservations *rows;
  char                columns[256] = "";

  PetscFunctionBegin;
  PetscCall(PetscNew(&rows));
  *map = (FathomMap){.dim = 1, .data = rows, .sample = Sample, .reset = Reset};
  if (part[0]) PetscCall(PetscSNPrintf(columns, sizeof(columns), "value=%s", part));
  PetscCall(RowsLoadSeries(path, columns, rows, fault));
  if (!fault[0]) Order(rows, fault);
  PetscFunctionReturn(PETSC_SUCCESS);
}
