/* Iterative refinement of a single-precision solve. */
#pragma once

#include <petscksp.h>
#include <fathom/sys.h>

#define KSPREFINE "refine"

FATHOM_EXTERN PetscErrorCode KSPRefineGetKSP(KSP, KSP *);
FATHOM_EXTERN PetscErrorCode KSPRefineSetPassTolerance(KSP, PetscReal);
FATHOM_EXTERN PetscErrorCode KSPRefineGetPassTolerance(KSP, PetscReal *);
FATHOM_EXTERN PetscErrorCode KSPRefineSetStallRatio(KSP, PetscReal);
FATHOM_EXTERN PetscErrorCode KSPRefineGetStallRatio(KSP, PetscReal *);
FATHOM_EXTERN PetscErrorCode KSPRefineSetFallback(KSP, PetscBool);
FATHOM_EXTERN PetscErrorCode KSPRefineGetFallback(KSP, PetscBool *);
FATHOM_EXTERN PetscErrorCode KSPRefineGetPasses(KSP, PetscInt *, PetscInt *);
