static const char help[] = "Solves a regularized deblurring problem with KSPCG and with KSPROCG.\n"
                           "  -n size of the signal, -alpha weight of the regularization\n";

#include <fathom.h>

/* The normal matrix K'K + alpha I of a Gaussian blur K. Its few large eigenvalues are what makes plain CG repeat itself. */
static PetscErrorCode CreateNormalMatrix(PetscInt n, PetscReal alpha, Mat *A)
{
  Mat      K;
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, NULL, &K));
  PetscCall(MatGetOwnershipRange(K, &start, &end));
  for (PetscInt i = start; i < end; i++) {
    for (PetscInt j = 0; j < n; j++)
      PetscCall(MatSetValue(K, i, j, PetscExpReal(-PetscSqr(20.0 * (i - j) / n)) / n, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(K, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(K, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateNormal(K, A));
  PetscCall(MatShift(*A, alpha));
  PetscCall(MatDestroy(&K));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSPType type, Mat A, Vec b, Vec x)
{
  KSP      ksp;
  PC       pc;
  PetscInt iterations;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, type));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-6, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-4s %4" PetscInt_FMT " iterations\n", type, iterations));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  n     = 200;
  PetscReal alpha = 1e-8;
  Mat       A;
  Vec       x, b;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-alpha", &alpha, NULL));
  PetscCall(CreateNormalMatrix(n, alpha, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(Solve(KSPCG, A, b, x));
  PetscCall(Solve(KSPROCG, A, b, x));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=1,2
