/* Fields in files: HDF5 that loads on any number of ranks, and VTU for ParaView. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomFieldSave(DM dm, const char path[], const char name[], Vec v);
FATHOM_EXTERN PetscErrorCode FathomFieldLoad(DM dm, const char path[], const char name[], Vec v);
FATHOM_EXTERN PetscErrorCode FathomFieldWriteVTU(DM dm, const char path[], PetscInt n, const char *const names[],
                                                 const Vec fields[], Vec boundary);
