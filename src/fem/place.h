/* Where a mesh lies in the user's space, and how messages name a place in it. */
#pragma once

#include <fathom/mesh.h>
#include "src/sys/sys.h"

/* Collective. Records that a 2D mesh lies where the axis `normal` has the value `level`; see FathomMeshGetAxes(). */
FATHOM_INTERN PetscErrorCode MeshSetPlane(DM mesh, PetscInt normal, PetscReal level);

/* Turns n rows of three, which start with the mesh's coordinates, into x, y and z: of points, or else of vectors. */
FATHOM_INTERN PetscErrorCode MeshEmbed(DM mesh, PetscBool points, PetscInt n, PetscReal rows[]);

typedef struct {
  char text[80];
} FathomPlaceText;

/* "(x, y)" or "(x, y, z)", with the digits that map coordinates need. Pass PlaceFormat(dim, x).text to a "%s". */
FATHOM_INTERN FathomPlaceText PlaceFormat(PetscInt dim, const PetscReal x[]);
