/* Observations at points: reading them from a file, and evaluating a finite element field there. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

/*S
  FathomObservations - The rows of an observation file, all on rank 0; on the other ranks `n` is 0 and the arrays NULL

  Level: beginner

.seealso: `FathomObservationsLoadColumns()`, `FathomObservationsReset()`
S*/
typedef struct {
  PetscInt   n;
  PetscReal *x; /* [point][axis] */
  PetscReal *values;
  PetscInt  *components; /* NULL without such a column */
  PetscReal *sigmas;     /* NULL without such a column */
  PetscBool  hasSigmas;  /* the same on all ranks */
  PetscInt  *sources;    /* by their numbers in the form; NULL for the first */
  PetscReal *references; /* like x: a value is less that at its reference, unless this is NaN; or NULL */
  PetscReal *times;      /* NULL for a steady equation */
} FathomObservations;

FATHOM_EXTERN PetscErrorCode FathomObservationsLoad(MPI_Comm comm, const char path[], PetscInt dim,
                                                    FathomObservations *observations);
FATHOM_EXTERN PetscErrorCode FathomObservationsLoadColumns(DM dm, const char path[], const char prefix[],
                                                           const char columns[], FathomObservations *observations);
FATHOM_EXTERN PetscErrorCode FathomObservationsReset(FathomObservations *observations);

/* The field at the points is B u + offsets. `boundary` is a local Vec of dm; it, components and offsets may be NULL. */
FATHOM_EXTERN PetscErrorCode FathomPointsCreateInterpolation(DM dm, PetscInt n, const PetscReal x[],
                                                             const PetscInt components[], Vec boundary, Mat *B,
                                                             Vec *offsets);
/* Moves one number per point, given as the points were, into a Vec with the row layout of B. */
FATHOM_EXTERN PetscErrorCode FathomPointsCreateVec(Mat B, PetscInt n, const PetscReal values[], Vec *v);
