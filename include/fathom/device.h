/* Where Fathom's kernels run, and the memory that they take. */
#pragma once

#include <petscviewer.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomDeviceView(PetscViewer);

FATHOM_EXTERN PetscErrorCode FathomMemorySetLimit(PetscLogDouble);
FATHOM_EXTERN PetscErrorCode FathomMemoryGetLimit(PetscLogDouble *);
FATHOM_EXTERN PetscErrorCode FathomMemorySetSeparate(PetscBool);
FATHOM_EXTERN PetscErrorCode FathomMemoryGetSeparate(PetscBool *);
FATHOM_EXTERN PetscErrorCode FathomMemoryGetUsage(PetscLogDouble *, PetscLogDouble *);
