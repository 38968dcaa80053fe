/* The shapes that CellShapesSetUp() keeps with a mesh. */
#pragma once

#include "src/fem/space.h"

/* Collective. Frees them, once no caller holds them. */
FATHOM_INTERN PetscErrorCode CellShapesForget(DM dm);
/* The sign of the Jacobian's determinant in a 2D or 3D cell, from a tabulation at one point: -1 if it is mirrored. */
FATHOM_INTERN int CellShapesSign(const FathomCellShapes *shapes, PetscInt cell, const PetscReal gradients[]);
