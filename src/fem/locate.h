/* Finds, for the points of all ranks, the one cell of a distributed mesh that holds each. */
#pragma once

#include <petscsf.h>
#include "src/fem/cellsearch.h"

typedef struct {
  PetscInt         n; /* points found in the cells of this rank */
  FathomCellPoint *points;
  PetscSF          sf; /* its leaves are those; its roots, the points as they were given. Each root has one leaf. */
} FathomLocation;

/*
  Collective. x is [point][axis], and firstIndex the number of this rank's first point. A point outside the mesh is an
  error on all ranks.
*/
FATHOM_INTERN PetscErrorCode LocatePoints(DM dm, PetscInt n, const PetscReal x[], PetscInt firstIndex,
                                          FathomLocation *location);
/* Collective. The same error for the points that one rank has read from a file, with its name. */
FATHOM_INTERN PetscErrorCode LocateCheckFile(DM dm, PetscInt n, const PetscReal x[], const char path[]);
/* Collective. Whether LocatePoints() would find the points of all ranks. */
FATHOM_INTERN PetscErrorCode LocateAllPoints(DM dm, PetscInt n, const PetscReal x[], PetscBool *inside);
FATHOM_INTERN PetscErrorCode LocationReset(FathomLocation *location);

/* Collective. Copies entries, each of `width` items of a type, from roots to leaves or from leaves to roots. */
FATHOM_INTERN PetscErrorCode SFCopy_Internal(PetscSF sf, ScatterMode mode, MPI_Datatype type, PetscInt width,
                                             const void *from, void *to);

/* Collective. FathomPointsCreateInterpolation(), given the values of this rank's constrained dofs. */
FATHOM_INTERN PetscErrorCode PointsInterpolate(DM dm, PetscInt n, const PetscReal x[], const PetscInt components[],
                                               const PetscReal fixed[], Mat *B, Vec *offsets);
/* Collective. The matrix from a vector of each rank's constrained dofs. */
FATHOM_INTERN PetscErrorCode PointsInterpolateFixed(DM dm, PetscInt n, const PetscReal x[], const PetscInt components[],
                                                    Mat *B);
