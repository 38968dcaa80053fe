/* A solve to a looser tolerance than the solver's. */
#include "src/ksp/loose.h"
#include "src/sys/stack.h"

PetscErrorCode KSPSolveTo_Internal(KSP ksp, PetscReal rtol, PetscBool transpose, Vec b, Vec x,
                                   KSPConvergedReason *reason)
{
  PetscReal own;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(ksp, &own, NULL, NULL, NULL));
  PetscCall(KSPSetTolerances(ksp, PetscMax(own, rtol), PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  /* CG ends with a cycle that only gives it the preconditioned norm, and in a rough solve that is one cycle in four. */
  PetscCall(KSPFusedCGSpareLastCycle_Internal(ksp, (PetscBool)(rtol > 1e-6)));
  CallNested(transpose ? KSPSolveTranspose(ksp, b, x) : KSPSolve(ksp, b, x));
  PetscCall(KSPFusedCGSpareLastCycle_Internal(ksp, PETSC_FALSE));
  PetscCall(KSPSetTolerances(ksp, own, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPGetConvergedReason(ksp, reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}
