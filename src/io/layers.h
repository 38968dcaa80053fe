/* A solid mesh over one in the plane. */
#pragma once

#include <petscdmplex.h>
#include "src/sys/sys.h"

/* Collective. Replaces a mesh in the plane by n layers of hexahedra from z = 0 to 1, with the groups "bed" and "surface". */
FATHOM_INTERN PetscErrorCode MeshExtrude(PetscInt n, DM *mesh);
