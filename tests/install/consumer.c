/* A user's program. It is built here like any test, and by run.sh against the installed tree. */
#include <fathom.h>
#include <petscksp.h>

#ifndef CONSUMER_WITHOUT_KOKKOS
PETSC_EXTERN PetscErrorCode SumIntegers(PetscCount n, PetscCount *sum);
#endif

/* Solves 2 x = 1 with the KSP that the options name. */
int main(int argc, char **argv)
{
  const PetscInt n = 10;
  KSP            ksp;
  Mat            A;
  Vec            x, b;
  PetscScalar    total;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
#ifndef CONSUMER_WITHOUT_FATHOM
  PetscCall(FathomRegisterAll());
#endif
  PetscCall(MatCreateConstantDiagonal(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 2.0, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1.0));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecSum(x, &total));
  PetscCheck(PetscAbsScalar(total - 0.5 * n) < 1e-12, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "Wrong solution");
#ifndef CONSUMER_WITHOUT_KOKKOS
  PetscCount sum;

  PetscCall(SumIntegers(100, &sum));
  PetscCheck(sum == 4950, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Wrong sum");
#endif
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST rocg : -ksp_type rocg -pc_type none
