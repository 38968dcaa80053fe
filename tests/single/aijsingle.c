static const char help[] = "Tests MATAIJSINGLE against MATAIJ; -check chooses what.\n";

#include "problem.h"

static PetscErrorCode CheckType(Mat A, MatType type)
{
  PetscBool same;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, type, &same));
  Check(same, "The matrix is not of type %s", type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All four products of S are those of A, to rtol. */
static PetscErrorCode CheckProducts(const char name[], Mat S, Mat A, PetscReal rtol)
{
  PetscFunctionBeginUser;
  for (int transpose = 0; transpose < 2; transpose++) {
    Vec x, y, expected;

    PetscCall(MatCreateVecs(A, transpose ? &y : &x, transpose ? &x : &y));
    PetscCall(VecDuplicate(y, &expected));
    PetscCall(FillVector(x, 1));
    PetscCall(transpose ? MatMultTranspose(A, x, expected) : MatMult(A, x, expected));
    PetscCall(transpose ? MatMultTranspose(S, x, y) : MatMult(S, x, y));
    PetscCall(CheckVecClose(name, y, expected, rtol));
    PetscCall(transpose ? MatMultTransposeAdd(S, x, y, y) : MatMultAdd(S, x, y, y));
    PetscCall(VecScale(expected, 2));
    PetscCall(CheckVecClose(name, y, expected, rtol));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscCall(VecDestroy(&expected));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The largest difference between the sums of a row of S and of A, over the diagonal. */
static PetscErrorCode RowSumError(Mat S, Mat A, PetscReal *error)
{
  Vec ones, sums, difference;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &ones, &sums));
  PetscCall(VecDuplicate(sums, &difference));
  PetscCall(VecSet(ones, 1));
  PetscCall(MatMult(A, ones, sums));
  PetscCall(MatMult(S, ones, difference));
  PetscCall(VecAXPY(difference, -1, sums));
  PetscCall(MatGetDiagonal(A, sums));
  PetscCall(VecMaxPointwiseDivide(difference, sums, error));
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&sums));
  PetscCall(VecDestroy(&difference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRounding(Mat A)
{
  Mat       S, back;
  MatInfo   info;
  PetscReal error;
  PetscBool kept;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(A, MATAIJSINGLE, MAT_INITIAL_MATRIX, &S));
  PetscCall(CheckType(S, MATAIJSINGLE));
  PetscCall(CheckProducts("The converted matrix", S, A, 1e-7));
  PetscCall(RowSumError(S, A, &error));
  Check(error < 1e-14, "The row sums are off by %g", (double)error);
  PetscCall(MatConvert(S, MATAIJ, MAT_INITIAL_MATRIX, &back));
  PetscCall(CheckProducts("The matrix converted back", S, back, 1e-14));
  PetscCall(MatGetInfo(S, MAT_GLOBAL_SUM, &info));
  Check(info.memory < 9 * info.nz_used, "The matrix holds %g bytes an entry", info.memory / info.nz_used);

  PetscCall(MatAIJSingleSetRowSums(S, PETSC_FALSE));
  PetscCall(MatAIJSingleGetRowSums(S, &kept));
  PetscCall(MatConvert(A, MATAIJSINGLE, MAT_REUSE_MATRIX, &S));
  PetscCall(RowSumError(S, A, &error));
  Check(!kept && error > 1e-9 && error < 1e-6, "Without the correction, the row sums are off by %g", (double)error);

  PetscCall(MatSetType(back, MATAIJSINGLE));
  PetscCall(CheckType(back, MATAIJSINGLE));
  PetscCall(CheckProducts("The matrix of a new type", back, A, 1e-7));
  PetscCall(MatConvert(back, MATAIJ, MAT_INPLACE_MATRIX, &back));
  PetscCall(CheckProducts("The matrix converted in place", back, A, 1e-7));
  PetscCall(MatDestroy(&back));
  PetscCall(MatDestroy(&S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What codes do to an assembled matrix. */
static PetscErrorCode Change(const Problem *problem, Mat A, int step)
{
  PetscInt  start, end, N;
  Vec       v;
  Mat       copy;
  PetscBool last;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(MatGetSize(A, &N, NULL));
  PetscCall(MatCreateVecs(A, &v, NULL));
  PetscCall(FillVector(v, 2));
  last = end == N && start < end;
  if (step == 0) {
    PetscCall(MatZeroEntries(A));
    PetscCall(ProblemFill(problem, A));
  } else if (step == 1) { /* from one rank alone: an old entry, and a new one that may be another rank's */
    PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    if (last) PetscCall(MatSetValue(A, N - 1, N - 1, 0.3, ADD_VALUES));
    if (last) PetscCall(MatSetValue(A, 0, N - 1, 0.7, ADD_VALUES));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  } else if (step == 2) PetscCall(MatZeroRows(A, last, &(PetscInt){N / 2}, 2.0, NULL, NULL));
  else if (step == 3) PetscCall(MatScale(A, 1.0 / 3));
  else if (step == 4) PetscCall(MatShift(A, 0.1));
  else if (step == 5) PetscCall(MatDiagonalScale(A, v, NULL));
  else if (step == 6) PetscCall(MatTranspose(A, MAT_INPLACE_MATRIX, &A));
  else {
    PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy));
    PetscCall(MatAXPY(A, 0.3, copy, SAME_NONZERO_PATTERN));
    PetscCall(MatDestroy(&copy));
  }
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckChanges(const Problem *problem, Mat S, Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(CheckProducts("The filled matrix", S, A, 1e-7));
  for (int step = 0; step < 8; step++) {
    PetscObjectState before, after;
    PetscReal        norm, expected;

    PetscCall(MatGetNonzeroState(S, &before));
    PetscCall(Change(problem, S, step));
    PetscCall(Change(problem, A, step));
    PetscCall(MatGetNonzeroState(S, &after));
    if (step < 6) Check((before != after) == (step == 1 || step == 2), "Step %d misreports the pattern", step);
    PetscCall(CheckType(S, MATAIJSINGLE));
    PetscCall(CheckProducts("The changed matrix", S, A, 3e-7));
    PetscCall(MatNorm(S, NORM_FROBENIUS, &norm));
    PetscCall(MatNorm(A, NORM_FROBENIUS, &expected));
    CheckClose(norm, expected, 3e-7 * expected);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rectangular matrix with two entries a row, filled from coordinates or without any preallocation. */
static PetscErrorCode CreateInterpolation(Mat A, MatType type, PetscBool coordinates, Mat *P)
{
  PetscInt     start, end, N, n = 0, *rows, *columns;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(MatGetSize(A, &N, NULL));
  PetscCall(MatCreate(PETSC_COMM_WORLD, P));
  PetscCall(MatSetSizes(*P, end - start, PETSC_DECIDE, N, 11));
  PetscCall(MatSetType(*P, type));
  PetscCall(PetscMalloc3(2 * (end - start), &rows, 2 * (end - start), &columns, 2 * (end - start), &values));
  for (PetscInt k = 2 * start; k < 2 * end; k++, n++) {
    rows[n]    = k / 2;
    columns[n] = 3 * k % 11;
    values[n]  = PetscCosReal(k);
  }
  if (coordinates) {
    PetscCall(MatSetPreallocationCOO(*P, n, rows, columns));
    PetscCall(MatSetValuesCOO(*P, values, INSERT_VALUES));
  } else {
    PetscCall(MatSetUp(*P));
    for (PetscInt k = 0; k < n; k++) PetscCall(MatSetValue(*P, rows[k], columns[k], values[k], INSERT_VALUES));
    PetscCall(MatAssemblyBegin(*P, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*P, MAT_FINAL_ASSEMBLY));
  }
  PetscCall(PetscFree3(rows, columns, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGalerkin(Mat S, Mat A)
{
  MatType type;

  PetscFunctionBeginUser;
  PetscCall(MatGetType(A, &type));
  for (int coordinates = 0; coordinates < 2; coordinates++) {
    Mat P, Q, coarse, expected;

    PetscCall(CreateInterpolation(A, type, coordinates, &P));
    PetscCall(CreateInterpolation(A, MATAIJSINGLE, coordinates, &Q));
    PetscCall(CheckProducts("The rectangular matrix", Q, P, 1e-7));
    for (int again = 0; again < 2; again++) {
      PetscCall(MatScale(S, 3));
      PetscCall(MatScale(A, 3));
      PetscCall(MatPtAP(S, Q, again ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DETERMINE, &coarse));
      PetscCall(MatPtAP(A, P, again ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DETERMINE, &expected));
      PetscCall(CheckProducts("The Galerkin product", coarse, expected, 1e-6));
    }
    PetscCall(MatDestroy(&P));
    PetscCall(MatDestroy(&Q));
    PetscCall(MatDestroy(&coarse));
    PetscCall(MatDestroy(&expected));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFile(Mat S)
{
  PetscViewer viewer;
  Mat         loaded;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "matrix.bin", FILE_MODE_WRITE, &viewer));
  PetscCall(MatView(S, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "matrix.bin", FILE_MODE_READ, &viewer));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &loaded));
  PetscCall(MatSetType(loaded, MATAIJSINGLE));
  PetscCall(MatLoad(loaded, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(CheckProducts("The loaded matrix", loaded, S, 1e-14));
  PetscCall(MatDestroy(&loaded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each preconditioner takes the iterations that it takes on MATAIJ, also after new values. */
static PetscErrorCode CheckPreconditioners(Problem *problem, Mat S, Mat A)
{
  char    *types[16];
  PetscInt count = 16;
  Vec      b, x[2];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-types", types, &count, NULL));
  PetscCall(MatCreateVecs(A, &x[0], &x[1]));
  PetscCall(VecDuplicate(x[0], &b));
  PetscCall(FillVector(b, 1));
  for (PetscInt t = 0; t < count; t++) {
    const Mat matrices[2] = {S, A};
    KSP       ksp[2];
    PetscInt  its[2];
    PC        pc;

    for (int round = 0; round < 2; round++) {
      problem->contrast = round ? 30 : 10;
      for (int i = 0; i < 2; i++) {
        PetscCall(Change(problem, matrices[i], 0));
        if (!round) {
          PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp[i]));
          PetscCall(KSPSetOperators(ksp[i], matrices[i], matrices[i]));
          PetscCall(KSPSetTolerances(ksp[i], 1e-9, 0, PETSC_UNLIMITED, 500));
          PetscCall(KSPSetErrorIfNotConverged(ksp[i], PETSC_TRUE));
          PetscCall(KSPGetPC(ksp[i], &pc));
          PetscCall(PCSetType(pc, types[t]));
          PetscCall(KSPSetFromOptions(ksp[i]));
        }
        PetscCall(KSPSolve(ksp[i], b, x[i]));
        PetscCall(KSPGetIterationNumber(ksp[i], &its[i]));
      }
      PetscCall(CheckVecClose(types[t], x[0], x[1], 1e-5));
      Check(its[0] <= 1.1 * its[1] + 1, "%s takes %" PetscInt_FMT " iterations, not %" PetscInt_FMT, types[t], its[0],
            its[1]);
    }
    for (int i = 0; i < 2; i++) PetscCall(KSPDestroy(&ksp[i]));
    PetscCall(PetscFree(types[t]));
  }
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&x[i]));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A direct solve for a smooth load gives MATAIJ's solution, with rounded entries only where -rounded expects them. */
static PetscErrorCode CheckSolution(Mat S, Mat A)
{
  PetscBool rounded = PETSC_FALSE;
  MatInfo   info;
  Vec       b, x[2];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-rounded", &rounded, NULL));
  PetscCall(MatGetInfo(S, MAT_GLOBAL_SUM, &info));
  Check((info.memory < 10 * info.nz_used) == rounded, "The matrix holds %g bytes an entry", info.memory / info.nz_used);
  PetscCall(CheckProducts("The matrix", S, A, rounded ? 1e-7 : 1e-14));
  PetscCall(MatCreateVecs(A, &x[0], &x[1]));
  PetscCall(VecDuplicate(x[0], &b));
  PetscCall(VecSet(b, 1));
  for (int i = 0; i < 2; i++) {
    PC pc;

    PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
    PetscCall(PCSetType(pc, PCREDUNDANT));
    PetscCall(PCSetOperators(pc, i ? A : S, i ? A : S));
    PetscCall(PCSetFromOptions(pc));
    PetscCall(PCApply(pc, b, x[i]));
    PetscCall(PCDestroy(&pc));
  }
  PetscCall(CheckVecClose("The solution", x[0], x[1], 1e-5));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&x[i]));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { ROUNDING, CHANGES, GALERKIN, STORED, PRECONDITIONERS, SOLUTION, CHECKS };
  const char *const checks[] = {"rounding", "changes", "galerkin", "file", "preconditioners", "solution"};
  PetscInt          check    = ROUNDING;
  Problem           problem;
  Mat               A, S;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-check", checks, CHECKS, &check, NULL));
  PetscCall(ProblemFromOptions(&problem));
  PetscCall(ProblemCreateMatrix(PETSC_COMM_WORLD, &problem, NULL, &A));
  PetscCall(ProblemCreateMatrix(PETSC_COMM_WORLD, &problem, MATAIJSINGLE, &S));
  if (check == ROUNDING) PetscCall(CheckRounding(A));
  if (check == CHANGES) PetscCall(CheckChanges(&problem, S, A));
  if (check == GALERKIN) PetscCall(CheckGalerkin(S, A));
  if (check == STORED) PetscCall(CheckFile(S));
  if (check == PRECONDITIONERS) PetscCall(CheckPreconditioners(&problem, S, A));
  if (check == SOLUTION) PetscCall(CheckSolution(S, A));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&S));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST rounding ranks=1,2 : -advection 3
// TEST far_from_one : -scale 1e-80 -contrast 1e12
// TEST empty_rank ranks=3 : -check changes -lopsided -cells 2 -degree 1
// TEST changes ranks=1,2 : -check changes -cells 3 -advection 3
// TEST galerkin ranks=1,2 : -check galerkin -cells 3 -advection 3
// TEST file ranks=1,2 : -check file -cells 2
// TEST sequential : -check preconditioners -cells 3 -types jacobi,sor,ilu,icc,lu,cholesky,gamg
// TEST parallel ranks=2 : -check preconditioners -cells 3 -types bjacobi,asm,sor,gamg,redundant
// TEST blocks ranks=2 : -check preconditioners -elasticity -degree 1 -cells 3 -types pbjacobi,fieldsplit,gamg
// TEST hypre ranks=2 requires=hypre,amgsingle : -check preconditioners -cells 3 -types hypre,amgsingle
// TEST mumps ranks=2 requires=mumps : -check preconditioners -cells 2 -types lu -pc_factor_mat_solver_type mumps
// TEST kokkos ranks=2 requires=kokkos_kernels : -check changes -cells 2 -mat_type aijkokkos
// TEST separate ranks=2 : -check changes -cells 3 -advection 3 -fathom_memory_separate -fathom_team_kernels
// TEST too_wide ranks=2 : -check changes -cells 3 -contrast 1e70 -jumps
// TEST thin_solid ranks=1,2 : -check solution -elasticity -degree 1 -stretch 1e-3
// TEST anisotropic : -check solution -anisotropy 1e7 -cells 3
// TEST resonance ranks=1,2 : -check solution -neumann -degree 1 -cells 3 -contrast 1.5 -mass -1e-4
// TEST inclusion ranks=2 : -check solution -inclusions -contrast 1e9 -rounded
// TEST negative : -check solution -degree 3 -cells 2 -scale -1e9 -rounded
