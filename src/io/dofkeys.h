/* Names for the dofs of a space that no partition changes, and a parallel look-up by them. */
#pragma once

#include "src/fem/space.h"

/*
  The position tells a dof from all others, except on the two sides of a crack. The centre, which is the mean of the
  centres of the cells around the node, settles those, and tells apart two meshes on one set of vertices.
*/
typedef struct {
  PetscReal position[3], centre[3], component;
} FathomDofKey;

typedef struct {
  FathomDofKey key;
  PetscReal    value;
} FathomKeyedValue;

/* Collective. The keys of the owned dofs, for PetscFree(), and the distance within which two places are the same. */
FATHOM_INTERN PetscErrorCode DofKeysCreate(DM dm, FathomDofKey *keys[], PetscReal *tolerance);

/* Collective. Finds each key among the rows of all ranks, and counts its matches. No rank holds more than its share. */
FATHOM_INTERN PetscErrorCode DofKeysLookUp(MPI_Comm comm, PetscReal tolerance, PetscInt nRows,
                                           const FathomKeyedValue rows[], PetscInt nKeys, const FathomDofKey keys[],
                                           PetscReal values[], PetscInt matches[]);
