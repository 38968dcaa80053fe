/* Parts of a mesh, by label. */
#pragma once

#include "src/fem/space.h"

/* Collective. Gets a label, and fails unless some rank has it with each of the values. */
FATHOM_INTERN PetscErrorCode PlexGetLabel(DM dm, const char name[], PetscInt nIds, const PetscInt ids[],
                                          DMLabel *label);

/*
  Collective. Marks the owned cells that have one of a label's values, with bit 0; or, on the boundary, their faces that
  have, with the bit of the face's place in the cone. Without a name it marks all cells, or the whole boundary.
*/
FATHOM_INTERN PetscErrorCode PlexSelect(DM dm, const FathomCellShapes *shapes, PetscBool boundary, const char name[],
                                        PetscInt nIds, const PetscInt ids[], unsigned char marks[]);

/* Collective. The value of each owned cell in a label, which may be NULL; of several, that which the fewest cells have. */
FATHOM_INTERN PetscErrorCode PlexGetCellValues(DM dm, const FathomCellShapes *shapes, DMLabel label, PetscInt values[]);
