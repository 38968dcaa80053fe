/* BoomerAMG in single precision. */
#pragma once

#include <petscpc.h>
#include <fathom/sys.h>

#define PCAMGSINGLE "amgsingle"

FATHOM_EXTERN PetscErrorCode PCAMGSingleSetInt(PC pc, const char name[], PetscInt value);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetInt(PC pc, const char name[], PetscInt *value);
FATHOM_EXTERN PetscErrorCode PCAMGSingleSetReal(PC pc, const char name[], PetscReal value);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetReal(PC pc, const char name[], PetscReal *value);
FATHOM_EXTERN PetscErrorCode PCAMGSingleSetChoice(PC pc, const char name[], const char value[]);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetChoice(PC pc, const char name[], const char *value[]);
FATHOM_EXTERN PetscErrorCode PCAMGSingleGetHierarchy(PC pc, PetscInt *levels, PetscReal *gridComplexity,
                                                     PetscReal *operatorComplexity);
