/* The results of the benchmark suite: a line for each as it comes, and all of them as JSON. */
#pragma once

#include <petscvec.h>

enum { FATHOM, STOCK };

typedef struct {
  const char    *name;
  PetscLogDouble seconds[2];
  PetscInt       count[2];   /* of iterations or Hessian applications, or 0 */
  PetscLogDouble bytes[2];   /* the least that must pass to or from memory, or 0 where that is not known */
  PetscReal      difference; /* between the two results, relative */
} Row;

typedef struct {
  PetscInt       unknowns;
  PetscLogDouble bandwidth;
  PetscInt       n;
  Row            rows[16];
} Table;

static inline PetscErrorCode TableBegin(const Table *table)
{
  PetscMPIInt size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " unknowns on %d ranks; memory bandwidth %.1f GB/s\n",
                        table->unknowns, size, 1e-9 * table->bandwidth));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-16s %10s %10s %7s %19s %11s %10s\n", "", "Fathom, s", "stock, s", "ratio",
                        "limits, s", "counts", "difference"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The time of a wrong answer means nothing, so a difference above the tolerance is an error. */
static inline PetscErrorCode TableAdd(Table *table, const Row *row, PetscReal tolerance)
{
  char limits[32] = "", counts[32] = "";

  PetscFunctionBeginUser;
  table->rows[table->n++] = *row;
  if (row->bytes[FATHOM] > 0)
    PetscCall(PetscSNPrintf(limits, sizeof(limits), "%.3g %9.3g", row->bytes[FATHOM] / table->bandwidth,
                            row->bytes[STOCK] / table->bandwidth));
  if (row->count[FATHOM])
    PetscCall(PetscSNPrintf(counts, sizeof(counts), "%" PetscInt_FMT " %5" PetscInt_FMT, row->count[FATHOM],
                            row->count[STOCK]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-16s %10.4g %10.4g %7.1f %19s %11s %10.1e\n", row->name,
                        row->seconds[FATHOM], row->seconds[STOCK], row->seconds[STOCK] / row->seconds[FATHOM], limits,
                        counts, (double)row->difference));
  PetscCheck(row->difference <= tolerance, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The results of \"%s\" differ by over %g",
             row->name, (double)tolerance);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode TableViewJSON(const Table *table, PetscViewer viewer)
{
  const char *const sides[] = {"fathom", "stock"};
  PetscMPIInt       size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(PetscViewerASCIIPrintf(
    viewer, "{\"unknowns\": %" PetscInt_FMT ", \"ranks\": %d, \"bytes_per_second\": %.4e, \"tasks\": [",
    table->unknowns, size, table->bandwidth));
  for (const Row *row = table->rows; row < table->rows + table->n; row++) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "%s\n {\"name\": \"%s\", \"difference\": %.1e",
                                     row > table->rows ? "," : "", row->name, (double)row->difference));
    for (int s = FATHOM; s <= STOCK; s++) {
      PetscCall(PetscViewerASCIIPrintf(viewer, ", \"%s\": {\"seconds\": %.4e", sides[s], row->seconds[s]));
      if (row->count[s]) PetscCall(PetscViewerASCIIPrintf(viewer, ", \"count\": %" PetscInt_FMT, row->count[s]));
      if (row->bytes[s] > 0) PetscCall(PetscViewerASCIIPrintf(viewer, ", \"bytes\": %.4e", row->bytes[s]));
      PetscCall(PetscViewerASCIIPrintf(viewer, "}"));
    }
    PetscCall(PetscViewerASCIIPrintf(viewer, "}"));
  }
  PetscCall(PetscViewerASCIIPrintf(viewer, "]}\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
