/* The solver of the checks that read a bound from CG's residual, in the norm of a covariance. */
#pragma once

#include <fathom/rocg.h>

/* Collective. KSPROCG with the natural norm, which takes no options. The caller sets the preconditioner's type. */
static inline PetscErrorCode KSPCreateNatural_Internal(Mat A, Mat P, PetscInt maxVectors, KSP *ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetType(*ksp, KSPROCG));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_NATURAL));
  PetscCall(KSPROCGSetMaxVectors(*ksp, maxVectors));
  PetscCall(KSPSetOperators(*ksp, A, P));
  PetscFunctionReturn(PETSC_SUCCESS);
}
