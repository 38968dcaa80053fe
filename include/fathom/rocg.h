/* KSPROCG: conjugate gradients with reorthogonalized residuals. */
#pragma once

#include <petscksp.h>
#include <fathom/sys.h>

#define KSPROCG "rocg"

FATHOM_EXTERN PetscErrorCode KSPROCGSetMaxVectors(KSP, PetscInt);
FATHOM_EXTERN PetscErrorCode KSPROCGGetMaxVectors(KSP, PetscInt *);
FATHOM_EXTERN PetscErrorCode KSPROCGSetModifiedGramSchmidt(KSP, PetscBool);
FATHOM_EXTERN PetscErrorCode KSPROCGGetModifiedGramSchmidt(KSP, PetscBool *);
FATHOM_EXTERN PetscErrorCode KSPROCGSetRestartOnDrift(KSP, PetscBool);
FATHOM_EXTERN PetscErrorCode KSPROCGGetRestartOnDrift(KSP, PetscBool *);
FATHOM_EXTERN PetscErrorCode KSPROCGSetPreconditionedRadius(KSP, PetscBool);
FATHOM_EXTERN PetscErrorCode KSPROCGGetPreconditionedRadius(KSP, PetscBool *);
FATHOM_EXTERN PetscErrorCode KSPROCGGetRadius(KSP, PetscReal *);
