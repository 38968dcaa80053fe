static const char help[] = "Tests that PCREPLICATED inverts blocks and vectors, as a matrix changes.\n";

#include "check.h"
#include "../../benchmarks/operators.h"

static PetscErrorCode Fill(Mat A, PetscReal diagonal, PetscReal skew)
{
  PetscInt first, end, n;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    PetscCall(MatSetValues(A, 1, &i, 3, (PetscInt[]){i - 1, i, i + 1 < n ? i + 1 : -1},
                           (PetscReal[]){-1 - skew, diagonal, -1 + skew}, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, (PetscBool)(skew == 0)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolves(KSP ksp, Mat A, PetscInt nColumns, PetscBool transpose)
{
  Mat       X, B, Y;
  Vec       b, x, y;
  PetscInt  n, N;
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &N, NULL));
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, n, PETSC_DECIDE, N, nColumns, NULL, &X));
  PetscCall(MatSetRandom(X, NULL));
  PetscCall((transpose ? MatTransposeMatMult : MatMatMult)(A, X, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &B));
  PetscCall(MatDuplicate(X, MAT_DO_NOT_COPY_VALUES, &Y));
  PetscCall((transpose ? KSPMatSolveTranspose : KSPMatSolve)(ksp, B, Y));
  PetscCall(MatAXPY(Y, -1, X, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(Y, NORM_FROBENIUS, &error));
  CheckClose(error, 0, 1e-10);
  PetscCall(MatCreateVecs(A, &y, NULL));
  PetscCall(MatDenseGetColumnVecRead(B, 0, &b));
  PetscCall(MatDenseGetColumnVecRead(X, 0, &x));
  PetscCall((transpose ? KSPSolveTranspose : KSPSolve)(ksp, b, y));
  PetscCall(CheckVecClose("The solution", y, x, 1e-10));
  PetscCall(MatDenseRestoreColumnVecRead(X, 0, &x));
  PetscCall(MatDenseRestoreColumnVecRead(B, 0, &b));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Elements of a high degree in 3D are ordered by their vertices. */
static PetscErrorCode CheckElements(KSP ksp)
{
  Operator  op;
  Mat       A;
  PetscBool asked;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-operator", &asked));
  if (!asked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorFromOptions("poisson", &op));
  PetscCall(OperatorCreateMatrix(PETSC_COMM_WORLD, &op, &A));
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(KSPReset(ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(CheckSolves(ksp, A, 3, PETSC_FALSE));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  /* Definite twice, indefinite, not symmetric, overflowed, and definite again */
  const PetscReal    cases[][2] = {{2, 0}, {3, 0}, {0.7, 0}, {2, 0.5}, {INFINITY, 0}, {2, 0}};
  KSPConvergedReason reason;
  PetscInt           n = 40;
  Mat                A;
  Vec                b, x;
  KSP                ksp;
  PC                 pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCREPLICATED));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PetscCall(Fill(A, PetscMin(cases[k][0], 1e300), cases[k][1]));
    if (PetscIsInfReal(cases[k][0])) {
      PetscCall(MatScale(A, 1e300));
      PetscCall(KSPSolve(ksp, b, x));
      PetscCall(KSPGetConvergedReason(ksp, &reason));
      Check(reason == KSP_DIVERGED_PC_FAILED, "An infinite matrix gives %s", KSPConvergedReasons[reason]);
    } else {
      for (PetscInt nColumns = 1; nColumns < 8; nColumns += 3)
        PetscCall(CheckSolves(ksp, A, nColumns, (PetscBool)(nColumns == 4)));
    }
  }
  PetscCall(CheckElements(ksp));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST blocks ranks=1,2,3
// TEST empty_rank ranks=3 : -n 2
// TEST quadratic ranks=1,2 : -operator poisson -cells 2 -refinements 2
// TEST elasticity : -operator elasticity -cells 5 -refinements 0
