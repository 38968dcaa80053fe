static const char help[] =
  "Checks the pairs that KSPROCG carries from solve to solve, on a matrix with known eigenvalues.\n";

#include "check.h"

enum { SIZE = 60, OUTLIERS = 12 };

/* The diagonal matrix B is the preconditioner's inverse. B^-1 A has the eigenvalue 1, and outliers from 2 to 2^12. */
static PetscErrorCode CreateSolver(Mat *A, KSP *ksp)
{
  Vec      diagonal[2];
  Mat      B;
  PC       pc;
  PetscInt start, end;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, PETSC_DECIDE, SIZE, &diagonal[k]));
    PetscCall(VecGetOwnershipRange(diagonal[k], &start, &end));
    for (PetscInt i = start; i < end; i++)
      PetscCall(VecSetValue(diagonal[k], i, (2 + sin(i)) * (k || i % 5 ? 1 : pow(2, 1 + 0.2 * i)), INSERT_VALUES));
    PetscCall(VecAssemblyBegin(diagonal[k]));
    PetscCall(VecAssemblyEnd(diagonal[k]));
    PetscCall(MatCreateDiagonal(diagonal[k], k ? &B : A));
    PetscCall(VecDestroy(&diagonal[k]));
  }
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetType(*ksp, KSPROCG));
  PetscCall(KSPSetOperators(*ksp, *A, B));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for a random right-hand side, and checks the residual unless the iterations ran out. */
static PetscErrorCode Solve(KSP ksp, Mat A, PetscInt seed, PetscInt most, PetscInt *iterations)
{
  Vec b, x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &y));
  PetscCall(FathomRandomFillVec(seed, FATHOM_STREAM_USER, 0, NULL, b));
  PetscCall(KSPSetTolerances(ksp, 1e-8, 0, PETSC_UNLIMITED, most));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(MatMult(A, x, y));
  if (*iterations < most) PetscCall(CheckVecClose("The product of the solution", y, b, 1e-5));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every pair is one of A. The preconditioner is symmetric, and takes y back to s for the pairs from `first` on. */
static PetscErrorCode CheckPairs(KSP ksp, Mat A, PetscInt first)
{
  const Vec *s, *y;
  PetscReal  cross[2];
  PetscInt   n;
  Vec        z, probes[2];

  PetscFunctionBeginUser;
  PetscCall(KSPROCGGetPairs(ksp, &n, &s, &y, NULL));
  Check(n > first, "There are %" PetscInt_FMT " pairs", n);
  PetscCall(VecDuplicate(s[0], &z));
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(MatMult(A, s[j], z));
    PetscCall(CheckVecClose("The product of a pair", y[j], z, 1e-9));
    PetscCall(KSPROCGApplyPreconditioner(ksp, y[j], z));
    if (j >= first) PetscCall(CheckVecClose("The secant condition", z, s[j], 1e-8));
  }
  PetscCall(MatCreateVecs(A, &probes[0], &probes[1]));
  for (int k = 0; k < 2; k++) PetscCall(FathomRandomFillVec(9, FATHOM_STREAM_USER, k, NULL, probes[k]));
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPROCGApplyPreconditioner(ksp, probes[k], z));
    PetscCall(VecDot(z, probes[1 - k], &cross[k]));
  }
  CheckClose(cross[0], cross[1], 1e-10);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&probes[k]));
  PetscCall(VecDestroy(&z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const PetscReal *worth;
  PetscInt         iterations, n;
  Mat              A;
  KSP              ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CreateSolver(&A, &ksp));
  PetscCall(KSPSetFromOptions(ksp));

  /* One solve finds all outliers, and the next needs one iteration. */
  PetscCall(KSPROCGSetMaxPairs(ksp, 30));
  PetscCall(Solve(ksp, A, 1, SIZE, &iterations));
  Check(iterations == OUTLIERS + 1, "The first solve took %" PetscInt_FMT " iterations", iterations);
  PetscCall(CheckPairs(ksp, A, 0));
  PetscCall(Solve(ksp, A, 2, SIZE, &iterations));
  Check(iterations == 1, "The second solve took %" PetscInt_FMT " iterations", iterations);

  /* The bound keeps the largest. */
  PetscCall(KSPROCGSetMaxPairs(ksp, 5));
  PetscCall(Solve(ksp, A, 1, SIZE, &iterations));
  PetscCall(KSPROCGGetPairs(ksp, &n, NULL, NULL, &worth));
  Check(n == 5, "%" PetscInt_FMT " pairs are held", n);
  for (PetscInt j = 0; j < n; j++) CheckClose(worth[j], pow(2, OUTLIERS - 4 + j), 1e-6);
  PetscCall(Solve(ksp, A, 2, SIZE, &iterations));
  Check(iterations == OUTLIERS + 1 - 5, "With five pairs a solve took %" PetscInt_FMT " iterations", iterations);

  /* Pairs that have not converged, from solves that are not conjugate to each other, and past the stored residuals */
  PetscCall(KSPROCGForgetPairs(ksp));
  PetscCall(KSPROCGSetMaxPairs(ksp, 7));
  PetscCall(KSPROCGSetMaxVectors(ksp, 5));
  PetscCall(Solve(ksp, A, 1, 4, &iterations));
  PetscCall(CheckPairs(ksp, A, 0));
  PetscCall(Solve(ksp, A, 2, 6, &iterations));
  PetscCall(CheckPairs(ksp, A, 6));
  PetscCall(Solve(ksp, A, 3, SIZE, &iterations));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST outliers ranks=1,3
// TEST kokkos ranks=2 requires=kokkos : -vec_type kokkos
// TEST bad_bound fails="number of recycled pairs cannot be -2" : -ksp_rocg_max_pairs -2
