static const char help[] = "Solves a diffusion problem to 1e-10 by CG with a single-precision BoomerAMG.\n"
                           "Try -ksp_view, -da_refine 4 and -pc_amgsingle_agg_nl 1.\n";

#include "diffusion.h"

int main(int argc, char **argv)
{
  Mat       A;
  Vec       b, x;
  KSP       ksp;
  PC        pc;
  PetscInt  iterations, levels;
  PetscReal complexity;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CreateSystem(&A, &b, &x));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_CURRENT, PETSC_CURRENT, 50));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCAMGSINGLE));
  PetscCall(PCAMGSingleSetReal(pc, "strong_threshold", 0.25));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(KSPSolve(ksp, b, x));

  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(PCAMGSingleGetHierarchy(pc, &levels, NULL, &complexity));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%" PetscInt_FMT " iterations, %" PetscInt_FMT " levels, operator complexity %.2f\n",
                        iterations, levels, (double)complexity));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=2 requires=amgsingle
