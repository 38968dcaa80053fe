/* KSPROCG: conjugate gradients with reorthogonalized residuals. */
#pragma once

#include <petscksp.h>
#include <fathom/sys.h>

#define KSPROCG "rocg"

FATHOM_EXTERN PetscErrorCode KSPROCGSetMaxVectors(KSP ksp, PetscInt n);
FATHOM_EXTERN PetscErrorCode KSPROCGGetMaxVectors(KSP ksp, PetscInt *n);
FATHOM_EXTERN PetscErrorCode KSPROCGSetModifiedGramSchmidt(KSP ksp, PetscBool modified);
FATHOM_EXTERN PetscErrorCode KSPROCGSetRestartOnDrift(KSP ksp, PetscBool restart);
FATHOM_EXTERN PetscErrorCode KSPROCGSetPreconditionedRadius(KSP ksp, PetscBool preconditioned);

/* What one solve learns of the matrix, as a preconditioner for the next */
FATHOM_EXTERN PetscErrorCode KSPROCGSetMaxPairs(KSP ksp, PetscInt n);
FATHOM_EXTERN PetscErrorCode KSPROCGGetPairs(KSP ksp, PetscInt *n, const Vec *s[], const Vec *y[],
                                             const PetscReal *worth[]);
FATHOM_EXTERN PetscErrorCode KSPROCGForgetPairs(KSP ksp);
FATHOM_EXTERN PetscErrorCode KSPROCGApplyPreconditioner(KSP ksp, Vec r, Vec z);
