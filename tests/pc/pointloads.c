static const char help[] = "Tests that PCREPLICATED combines the solutions of sparse loads from those that it knows.\n";

#include "check.h"

enum { N = 400, BAND = 60, SITES = 6, STRIDE = 67 };

typedef struct {
  PetscInt  n;
  PetscReal columns[4][SITES]; /* the entries in rows 0, STRIDE, and so on */
} Loads;

/* A band, whose factor has room for some loads. The penalty is on the first row. */
static PetscErrorCode Fill(Mat A, PetscReal diagonal, PetscReal penalty)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    for (PetscInt j = PetscMax(i - BAND, 0); j <= PetscMin(i + BAND, N - 1); j++)
      PetscCall(MatSetValue(A, i, j, i != j ? -1 : diagonal + (i ? 0 : penalty), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual of each row is rounding, on the scale of the row's diagonal and the solution. */
static PetscErrorCode CheckColumn(Mat A, Vec b, Vec x)
{
  Vec       residual, diagonal;
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &diagonal, &residual));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(MatMult(A, x, residual));
  PetscCall(VecAXPY(residual, -1, b));
  PetscCall(VecPointwiseDivide(residual, residual, diagonal));
  PetscCall(VecNorm(residual, NORM_1, &error));
  PetscCall(VecNorm(x, NORM_1, &size));
  CheckClose(error, 0, 1e-13 * size);
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves, and checks whether any rank has used its factor. A column with a NaN must give one, and spoil no other. */
static PetscErrorCode CheckLoads(KSP ksp, Mat A, const Loads *loads, PetscBool solves)
{
  Mat      B, X;
  PetscInt first, end;
  int      before = 0, after = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, end - first, PETSC_DECIDE, N, loads->n, NULL, &B));
  for (PetscInt k = 0; k < loads->n * SITES; k++) {
    const PetscInt row = k % SITES * STRIDE;

    if (row >= first && row < end)
      PetscCall(MatSetValue(B, row, k / SITES, loads->columns[k / SITES][k % SITES], INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(CountEvent("MatMatSolve", &before));
  PetscCall(KSPMatSolve(ksp, B, X));
  PetscCall(CountEvent("MatMatSolve", &after));
  after -= before;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &after, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  Check(after == (solves ? 1 : 0), "The factor was used %d times", after);
  for (PetscInt j = 0; j < loads->n; j++) {
    Vec       b, x;
    PetscReal size;

    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(MatGetColumnVector(B, b, j));
    PetscCall(MatGetColumnVector(X, x, j));
    PetscCall(VecNorm(x, NORM_1, &size));
    if (PetscIsNanReal(loads->columns[j][0])) Check(PetscIsInfOrNanReal(size), "A NaN has got lost");
    else PetscCall(CheckColumn(A, b, x));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
  }
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Loads dipoles = {4, {{1, -1}, {0, 0.3, -0.3}, {7, 0, -7}, {0, 0, 0.1, 0, 0, -0.1}}},
              sums    = {4, {{0.25, 0.5, 0, 0, 0, -0.75}, {0}, {1e-200, 0, -1e-200}, {0, 1e200, 0, 0, 0, -1e200}}},
              nearly = {2, {{1, -1, 0, 1e-11}, {1, -1}}}, poles = {3, {{1}, {0, 0, 0, 1}, {0, 0, 0, 0, 0, 2}}},
              spoilt = {2, {{NAN, 1}, {1, -1}}}, penalized = {2, {{1e30, 100}, {1e30, 0, 100}}};
  PetscBool   empty = PETSC_FALSE;
  PetscMPIInt rank;
  PetscInt    n = PETSC_DECIDE;
  Mat         A;
  KSP         ksp;
  PC          pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscLogDefaultBegin());
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-empty", &empty, NULL));
  if (empty) n = rank == 1 ? N : 0;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, n, n, N, N, PETSC_DEFAULT, NULL, PETSC_DEFAULT, NULL, &A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCREPLICATED));
  /* The second matrix must get nothing from the first. */
  for (int k = 1; k <= 2; k++) {
    PetscCall(Fill(A, 2 * BAND * k, 0));
    PetscCall(CheckLoads(ksp, A, &dipoles, PETSC_TRUE));
    PetscCall(CheckLoads(ksp, A, &sums, PETSC_FALSE));
    PetscCall(CheckLoads(ksp, A, &nearly, PETSC_TRUE));
    PetscCall(CheckLoads(ksp, A, &spoilt, PETSC_TRUE));
    PetscCall(CheckLoads(ksp, A, &poles, PETSC_TRUE));
    PetscCall(CheckLoads(ksp, A, &poles, PETSC_FALSE));
  }
  PetscCall(Fill(A, 2 * BAND, 1e30));
  PetscCall(CheckLoads(ksp, A, &penalized, PETSC_TRUE));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST band ranks=1,2,3
// TEST empty_ranks ranks=3 : -empty
