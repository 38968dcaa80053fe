/* The dofs in the closures of many cells, several times faster than DMPlexGetClosureIndices() finds them. */
#pragma once

#include <petscdmplex.h>
#include "src/sys/sys.h"

typedef struct _n_FathomClosures *FathomClosures;

/* For a local section of a mesh without anchors. Neither may change while this lives. */
FATHOM_INTERN PetscErrorCode ClosuresCreate(DM dm, PetscSection section, FathomClosures *closures);
FATHOM_INTERN PetscErrorCode ClosuresDestroy(FathomClosures *closures);
/* A cell's offsets in a local Vec, in DMPlex's order without a closure permutation. They last until the next call. */
FATHOM_INTERN PetscErrorCode ClosuresGet(FathomClosures closures, PetscInt cell, PetscInt *n,
                                         const PetscInt *offsets[]);
