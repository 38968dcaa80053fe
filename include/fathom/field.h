/* Fields in files: HDF5 that loads on any number of ranks, and VTU for ParaView. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomFieldSave(DM, const char[], const char[], Vec);
FATHOM_EXTERN PetscErrorCode FathomFieldLoad(DM, const char[], const char[], Vec);
FATHOM_EXTERN PetscErrorCode FathomFieldWriteVTU(DM, const char[], PetscInt, const char *const[], const Vec[], Vec);
