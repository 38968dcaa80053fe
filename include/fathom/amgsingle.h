/* BoomerAMG in single precision. */
#pragma once

#include <petscpc.h>
#include <fathom/sys.h>

#define PCAMGSINGLE "amgsingle"

FATHOM_EXTERN PetscErrorCode PCAMGSingleSetInt(PC, const char[], PetscInt);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetInt(PC, const char[], PetscInt *);
FATHOM_EXTERN PetscErrorCode PCAMGSingleSetReal(PC, const char[], PetscReal);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetReal(PC, const char[], PetscReal *);
FATHOM_EXTERN PetscErrorCode PCAMGSingleSetChoice(PC, const char[], const char[]);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetChoice(PC, const char[], const char *[]);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetHierarchy(PC, PetscInt *, PetscReal *, PetscReal *);
