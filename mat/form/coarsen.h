/* A form on the mesh that its own was refined from. */
#pragma once

#include <fathom/form.h>
#include "src/fem/coarsen.h"

/* Collective. The same densities, constants and rule, with the auxiliary fields restricted. */
FATHOM_INTERN PetscErrorCode FormCoarsen(FathomForm form, FathomCoarsening *coarsening, FathomForm *coarse);
