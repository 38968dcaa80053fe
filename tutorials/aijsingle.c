static const char help[] =
  "Shows what rounding a matrix to single precision does to a solution, with its row sums and without.\n"
  "Try -da_refine 4.\n";

#include "diffusion.h"

static PetscErrorCode Solve(Mat A, Vec b, Vec x)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-12, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat       A, S;
  Vec       b, exact, x;
  PetscReal size, errors[2];

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CreateSystem(&A, &b, &exact));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(Solve(A, b, exact));
  PetscCall(VecNorm(exact, NORM_2, &size));
  PetscCall(VecDuplicate(exact, &x));

  PetscCall(MatConvert(A, MATAIJSINGLE, MAT_INITIAL_MATRIX, &S));
  for (int keep = 0; keep < 2; keep++) {
    PetscCall(MatAIJSingleSetRowSums(S, keep));
    PetscCall(MatConvert(A, MATAIJSINGLE, MAT_REUSE_MATRIX, &S));
    PetscCall(Solve(S, b, x));
    PetscCall(VecAXPY(x, -1.0, exact));
    PetscCall(VecNorm(x, NORM_2, &errors[keep]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Row sums %-8s relative error %.1e\n",
                          keep ? "kept:" : "lost:", (double)(errors[keep] / size)));
  }
  PetscCheck(errors[1] < errors[0], PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The row sums did not help");

  PetscCall(MatDestroy(&S));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&exact));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=2
