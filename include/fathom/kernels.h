/* How a process runs Fathom's kernels. The settings hold for all objects, and start from the options database. */
#pragma once

#include <petscviewer.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomKernelsSetTeams(PetscBool, PetscInt);
FATHOM_EXTERN PetscErrorCode FathomKernelsGetTeams(PetscBool *, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomKernelsSetDeterministic(PetscBool);
FATHOM_EXTERN PetscErrorCode FathomKernelsGetDeterministic(PetscBool *);
FATHOM_EXTERN PetscErrorCode FathomKernelsSetChunkSize(PetscReal);
FATHOM_EXTERN PetscErrorCode FathomKernelsGetChunkSize(PetscReal *);
FATHOM_EXTERN PetscErrorCode FathomKernelsView(PetscViewer);
