/* Rough solves with a multigrid preconditioner. */
#pragma once

#include <fathom/fusedcg.h>
#include <petsc/private/kspimpl.h>

/*
  CG ends with a cycle that only gives it the preconditioned norm, and in a rough solve that is one cycle in four or five.
  KSPSetNormType() would outlast a change to a type that lacks the norm.
*/
static inline PetscErrorCode FathomKSPSpareLastCycle(KSP ksp, PetscReal rtol, PetscBool *spared)
{
  KSPNormType norm = KSP_NORM_DEFAULT;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, spared, KSPCG, KSPFUSEDCG, ""));
  if (*spared && rtol > 1e-6) PetscCall(KSPGetNormType(ksp, &norm));
  *spared = (PetscBool)(norm == KSP_NORM_PRECONDITIONED);
  if (*spared) ksp->normtype = KSP_NORM_UNPRECONDITIONED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the solve. */
static inline void FathomKSPRestoreNorm(KSP ksp, PetscBool spared)
{
  if (spared) ksp->normtype = KSP_NORM_PRECONDITIONED;
}
