/* The tables whose rows are points of a mesh. */
#pragma once

#include <fathom/points.h>
#include "src/sys/names.h"

#define FATHOM_MAX_SOURCES 10000

/* Their rows have measured values, rates, or neither. */
typedef enum { FATHOM_TABLE_DATA, FATHOM_TABLE_SOURCES, FATHOM_TABLE_PLACES } FathomTableKind;

/* Collective. As FathomObservationsLoadColumns(). A table of sources adds to the names; without them a source column is ignored. */
FATHOM_INTERN PetscErrorCode RowsLoad(DM dm, FathomTableKind kind, FathomNames *sources, const char path[],
                                      const char prefix[], const char columns[], FathomObservations *rows);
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
