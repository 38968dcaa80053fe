/* The shapes that FathomCellShapesSetUp() keeps with a mesh. */
#pragma once

#include "src/fem/space.h"

/* Collective. Frees them, once no caller holds them. */
FATHOM_INTERN PetscErrorCode FathomCellShapesForget(DM dm);
