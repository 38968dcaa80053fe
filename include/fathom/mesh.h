/* Meshes from the options database, with the defaults that suit Fathom. */
#pragma once

#include <petscdmplex.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomMeshCreateFromOptions(MPI_Comm comm, const char defaults[], DM *mesh);
FATHOM_EXTERN PetscErrorCode FathomMeshGetAxes(DM mesh, PetscInt axes[3], PetscReal *level);
