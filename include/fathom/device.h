/* Where Fathom's kernels run, and the memory that they take. */
#pragma once

#include <petscviewer.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomDeviceView(PetscViewer viewer);

FATHOM_EXTERN PetscErrorCode FathomMemorySetLimit(PetscLogDouble bytes);
FATHOM_EXTERN PetscErrorCode FathomMemoryGetLimit(PetscLogDouble *bytes);
FATHOM_EXTERN PetscErrorCode FathomMemoryGetUsage(PetscLogDouble *current, PetscLogDouble *peak);
