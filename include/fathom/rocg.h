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

/* What one solve learns of the matrix, as a preconditioner for the next */
FATHOM_EXTERN PetscErrorCode KSPROCGSetMaxPairs(KSP, PetscInt);
FATHOM_EXTERN PetscErrorCode KSPROCGGetMaxPairs(KSP, PetscInt *);
FATHOM_EXTERN PetscErrorCode KSPROCGGetPairs(KSP, PetscInt *, const Vec *[], const Vec *[], const PetscReal *[]);
FATHOM_EXTERN PetscErrorCode KSPROCGForgetPairs(KSP);
FATHOM_EXTERN PetscErrorCode KSPROCGApplyPreconditioner(KSP, Vec, Vec);
