/* How a process runs Fathom's kernels. The settings hold for all objects, and start from the options database. */
#pragma once

#include <petscviewer.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomKernelsSetTeams(PetscBool teams, PetscInt size);
FATHOM_EXTERN PetscErrorCode FathomKernelsSetDeterministic(PetscBool deterministic);
FATHOM_EXTERN PetscErrorCode FathomKernelsSetChunkSize(PetscReal megabytes);
FATHOM_EXTERN PetscErrorCode FathomKernelsView(PetscViewer viewer);
