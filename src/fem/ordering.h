/* Orders of cells and dofs in which neighbours in the mesh are neighbours in memory. */
#pragma once

#include <petscdm.h>
#include "src/sys/sys.h"

/* Lists n points, given as x[point][3], so that each run of the list is compact in space. */
FATHOM_INTERN PetscErrorCode OrderPoints(PetscInt n, const PetscReal x[], PetscInt order[]);

/* The permutation of a section that stores the points of a DMPlex as its cells come to need them. */
FATHOM_INTERN PetscErrorCode PlexCreateOrdering(DM dm, IS *permutation);
/* Makes that the order of the section that the DM will create, and of those of its clones. */
FATHOM_INTERN PetscErrorCode PlexUseOrdering(DM dm);
