/* Iterative refinement of a single-precision solve. */
#pragma once

#include <petscksp.h>
#include <fathom/sys.h>

#define KSPREFINE "refine"

FATHOM_EXTERN PetscErrorCode KSPRefineGetKSP(KSP ksp, KSP *inner);
FATHOM_EXTERN PetscErrorCode KSPRefineSetPassTolerance(KSP ksp, PetscReal rtol);
FATHOM_EXTERN PetscErrorCode KSPRefineSetStallRatio(KSP ksp, PetscReal ratio);
FATHOM_EXTERN PetscErrorCode KSPRefineSetFallback(KSP ksp, PetscBool fallback);
FATHOM_EXTERN PetscErrorCode KSPRefineGetPasses(KSP ksp, PetscInt *regular, PetscInt *fallback);
