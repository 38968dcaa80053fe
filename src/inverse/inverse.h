/* What the model needs of its parts beyond their public interfaces. */
#pragma once

#include <fathom/model.h>
#include "src/sys/object.h"

/* Numbers that grow with every change that bears on the cost, so that a model knows when its points are stale. */
FATHOM_INTERN PetscErrorCode FathomPDEGetVersion_Private(FathomPDE pde, PetscObjectState *version);
FATHOM_INTERN PetscErrorCode FathomMisfitGetVersion_Private(FathomMisfit misfit, PetscObjectState *version);
