/* Parts of a mesh, by label. */
#pragma once

#include "src/fem/space.h"

/* Some values of a label. */
typedef struct {
  char    *label; /* or NULL for all */
  PetscInt n, *ids;
} FathomGroups;

FATHOM_INTERN PetscErrorCode GroupsSet(const char label[], PetscInt n, const PetscInt ids[], FathomGroups *groups);
FATHOM_INTERN PetscErrorCode GroupsReset(FathomGroups *groups);
/* Whether a point has one of the values in their label. */
FATHOM_INTERN PetscErrorCode GroupsHave(DMLabel label, PetscInt nIds, const PetscInt ids[], PetscInt point,
                                        PetscBool *has);

/* Collective. Gets a label, and fails unless some rank has it with each of the values. */
FATHOM_INTERN PetscErrorCode PlexGetLabel(DM dm, const char name[], PetscInt nIds, const PetscInt ids[],
                                          DMLabel *label);

/*
  Collective. Marks the owned cells that have one of a label's values, with bit 0; or, on the boundary, their faces that
  have, with the bit of the face's place in the cone. Without a name it marks all cells, or the whole boundary.
*/
FATHOM_INTERN PetscErrorCode PlexSelect(DM dm, const FathomCellShapes *shapes, PetscBool boundary, const char name[],
                                        PetscInt nIds, const PetscInt ids[], unsigned char marks[]);

/* Collective. The value of each cell and neighbour in a label, which may be NULL; of several, that which the fewest cells have. */
FATHOM_INTERN PetscErrorCode PlexGetCellValues(DM dm, const FathomCellShapes *shapes, DMLabel label, PetscInt values[]);

/* Collective. Sums a number of each point of the mesh over the ranks that have it. */
FATHOM_INTERN PetscErrorCode PlexSumOverRanks(DM dm, MPI_Datatype type, void *sums);
