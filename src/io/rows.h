/* The tables whose rows are points of a mesh. */
#pragma once

#include <fathom/points.h>
#include "src/sys/names.h"

#define FATHOM_MAX_SOURCES 10000

/* Their rows have measured values, rates, or neither. Those of a series have values and no place. */
typedef enum { FATHOM_TABLE_DATA, FATHOM_TABLE_SOURCES, FATHOM_TABLE_PLACES, FATHOM_TABLE_SERIES } FathomTableKind;

/* What a table is read for. */
typedef struct {
  FathomTableKind kind;
  FathomNames    *sources; /* a table of sources adds to these; without them a source column is ignored */
  DM              mixed;   /* a space of several fields, which the rows may name; or NULL. RowsLoad() sets it */
  PetscBool       timed;   /* the rows have times, and those of sources may */
  PetscReal       span[2]; /* in which those of data and places must lie */
  PetscBool       noisy;   /* its places may have sigmas */
} FathomTableUse;

/* Collective. As FathomObservationsLoadColumns(). */
FATHOM_INTERN PetscErrorCode RowsLoad(DM dm, FathomTableUse use, const char path[], const char prefix[],
                                      const char columns[], FathomObservations *rows);
/* Not collective. A bad file is no error, but gives the fault. */
FATHOM_INTERN PetscErrorCode RowsLoadSeries(const char path[], const char columns[], FathomObservations *rows,
                                            char fault[]);
/* Copies this rank's rows. With `all` it is collective, and every rank gets those of all. */
FATHOM_INTERN PetscErrorCode RowsCopy(MPI_Comm comm, PetscBool all, PetscInt dim, const FathomObservations *from,
                                      FathomObservations *to);

static inline PetscInt RowSource(const FathomObservations *rows, PetscInt i)
{
  return rows->sources ? rows->sources[i] : 0;
}

/* NULL for a row that is no difference. */
static inline const PetscReal *RowReference(const FathomObservations *rows, PetscInt dim, PetscInt i)
{
  return rows->references && !PetscIsNanReal(rows->references[(size_t)i * dim]) ? &rows->references[(size_t)i * dim]
                                                                                : NULL;
}

/* Orders the keys by which rows are sorted, each of n numbers. */
static inline int CompareKeys(const PetscReal a[], const PetscReal b[], int n)
{
  for (int k = 0; k < n; k++) {
    if (a[k] != b[k]) return a[k] < b[k] ? -1 : 1;
  }
  return 0;
}
