/* Where a mesh lies in the user's space, and how messages name a place in it. */
#pragma once

#include <fathom/mesh.h>
#include "src/sys/sys.h"

/* Collective. Records that a 2D mesh lies where the axis `normal` has the value `level`; see FathomMeshGetAxes(). */
FATHOM_INTERN PetscErrorCode FathomMeshSetPlane(DM mesh, PetscInt normal, PetscReal level);

typedef struct {
  char text[80];
} FathomPlaceText;

/* "(x, y)" or "(x, y, z)", with the digits that map coordinates need. Pass FathomPlace(dim, x).text to a "%s". */
FATHOM_INTERN FathomPlaceText FathomPlace(PetscInt dim, const PetscReal x[]);
