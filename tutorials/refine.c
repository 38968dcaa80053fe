static const char help[] =
  "Solves a diffusion problem to a true residual of 1e-11, iterating on a single-precision matrix.\n"
  "Try -ksp_monitor, -refine_ksp_converged_reason and -pc_type amgsingle.\n";

#include "diffusion.h"

int main(int argc, char **argv)
{
  Mat      A, S;
  Vec      b, x;
  KSP      ksp;
  PetscInt iterations, passes;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CreateSystem(&A, &b, &x));
  PetscCall(MatConvert(A, MATAIJSINGLE, MAT_INITIAL_MATRIX, &S));

  /* Residuals come from A; the passes, and the preconditioner, work on S. Given A twice, the solver rounds it itself. */
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, S));
  PetscCall(KSPSetType(ksp, KSPREFINE));
  PetscCall(KSPSetTolerances(ksp, 1e-11, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPRefineSetFallback(ksp, PETSC_FALSE));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(KSPSolve(ksp, b, x));

  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPRefineGetPasses(ksp, &passes, NULL));
  PetscCall(
    PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " iterations in %" PetscInt_FMT " passes\n", iterations, passes));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&S));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=2
