static const char help[] =
  "Checks what the cyclic solver makes of hard and of bad input, and of a failing back end.\n\n";

#include "matrices.h"

enum { N = 23 };

typedef struct {
  PetscScalar *a;
  Mat          A, F;
  KSP          ksp;
  Vec          b, x;
} System;

static PetscErrorCode SystemCreate(PetscReal shift, FathomPrecision precision, System *s)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreateDefinite(N, shift, &s->a));
  PetscCall(Distribute(N, N, ROWS_GAP, s->a, &s->A));
  PetscCall(MatCreateVecs(s->A, &s->x, &s->b));
  PetscCall(VecSet(s->b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, s->A, s->A));
  PetscCall(KSPSetType(s->ksp, KSPPREONLY));
  PetscCall(KSPGetPC(s->ksp, &pc));
  PetscCall(PCSetType(pc, PCCHOLESKY));
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERCYCLIC));
  PetscCall(PCFactorSetUpMatSolverType(pc));
  PetscCall(PCFactorGetMatrix(pc, &s->F));
  PetscCall(MatCyclicSetTile(s->F, 3));
  PetscCall(MatCyclicSetPrecision(s->F, precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SystemDestroy(System *s)
{
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&s->ksp));
  PetscCall(MatDestroy(&s->A));
  PetscCall(VecDestroy(&s->b));
  PetscCall(VecDestroy(&s->x));
  PetscCall(PetscFree(s->a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves with s->a, and wants a residual at round-off from a factor in this precision. */
static PetscErrorCode CheckSolved(System *s, FathomPrecision expected)
{
  FathomPrecision precision;
  PetscReal       norms[3];
  Vec             r;

  PetscFunctionBeginUser;
  PetscCall(Fill(s->A, s->a));
  PetscCall(KSPSolve(s->ksp, s->b, s->x));
  PetscCall(VecDuplicate(s->b, &r));
  PetscCall(MatResidual(s->A, s->b, s->x, r));
  PetscCall(VecNorm(r, NORM_INFINITY, &norms[0]));
  PetscCall(VecNorm(s->x, NORM_1, &norms[1]));
  PetscCall(MatNorm(s->A, NORM_INFINITY, &norms[2]));
  PetscCall(VecDestroy(&r));
  Check(!PetscIsInfOrNanReal(norms[1]), "The solution is not finite");
  CheckClose(norms[0], 0, 1e-15 * norms[1] * norms[2]);
  PetscCall(MatCyclicGetRefinement(s->F, &precision, NULL));
  Check(precision == expected, "The factor is in %s precision", FathomPrecisions[precision]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The flaw is a reason or, if asked for, an error; and it does not spoil the next solve. A NaN stands for any value. */
static PetscErrorCode CheckFlaw(System *s, FathomPrecision precision, const PetscScalar a[], PetscInt row,
                                PetscReal value, const char text[])
{
  KSPConvergedReason reason;
  PetscReal          found;
  PetscInt           foundRow;
  Mat                X;

  PetscFunctionBeginUser;
  PetscCall(Fill(s->A, a));
  PetscCall(KSPSolve(s->ksp, s->b, s->x));
  PetscCall(KSPGetConvergedReason(s->ksp, &reason));
  Check(reason == KSP_DIVERGED_PC_FAILED, "The reason is %s", KSPConvergedReasons[reason]);
  PetscCall(MatFactorGetErrorZeroPivot(s->F, &found, &foundRow));
  CheckClose(foundRow, row, 0);
  Check(isnan(value) || found == value || PetscAbsReal(found - value) < 1e-13, "The value is %g", (double)found);
  PetscCall(MatDuplicate(s->A, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(MatMatSolve(s->F, s->A, X));
  PetscCall(MatGetColumnVector(X, s->x, N - 1));
  PetscCall(VecNorm(s->x, NORM_1, &found));
  Check(PetscIsInfOrNanReal(found), "A failed factor gave a solution");
  CheckRefused(MatCyclicGetLogDeterminant(s->F, &found), "There is no factor");
  CheckRefused(MatCyclicInvert(s->A, s->F, X), text);
  PetscCall(MatDestroy(&X));
  PetscCall(MatSetErrorIfFailure(s->A, PETSC_TRUE));
  CheckRefused(MatCholeskyFactorNumeric(s->F, s->A, &(MatFactorInfo){.zeropivot = 1e-13}), text);
  PetscCall(CheckSolved(s, precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFlaws(FathomPrecision precision)
{
  PetscScalar a[N * N] = {0};
  PetscReal   values[N];
  System      s;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(0.1, precision, &s));
  /* The pivots of min(i, j) + 1 are all 1. */
  for (PetscInt k = 0; k < N * N; k++) a[k] = (PetscReal)PetscMin(k % N, k / N) + 1;
  a[16 * (N + 1)] -= 1.5;
  PetscCall(CheckFlaw(&s, precision, a, 16, -0.5, "not positive definite: the pivot in row 16 is -0.5"));
  a[16 * (N + 1)] += 0.5;
  PetscCall(CheckFlaw(&s, precision, a, 16, 0, "the pivot in row 16 is 0"));
  a[16 * (N + 1)] += 1;
  a[N * N - 1] -= 1 - 1e-14;
  PetscCall(CheckFlaw(&s, precision, a, N - 1, 1e-14, "not positive definite to rounding"));
  a[20 + 4 * N] = INFINITY;
  PetscCall(CheckFlaw(&s, precision, a, 20, INFINITY, "row 20 and column 4 is inf"));
  a[1 + 3 * N] = NAN;
  PetscCall(CheckFlaw(&s, precision, a, 1, NAN, "not finite: the entry in row 1 and column 3"));
  PetscCall(Fill(s.A, a));
  CheckRefused(MatCyclicEigensolve(s.A, NULL, values, NULL), "not finite: the entry in row 1 and column 3");
  PetscCall(SystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Single precision serves at any scale, and gives way to double where it has too few digits. */
static PetscErrorCode CheckSingle(void)
{
  const PetscReal sizes[] = {1e-100, 0, 1e100, 1};
  System          s;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(0.1, FATHOM_PRECISION_SINGLE, &s));
  for (PetscInt k = 0; k < N * N; k++) s.a[k] *= PetscPowRealInt(1e3, k % N + k / N - N);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(sizes); i++) {
    PetscCall(VecSet(s.b, sizes[i]));
    PetscCall(CheckSolved(&s, FATHOM_PRECISION_SINGLE));
  }
  PetscCall(MatScale(s.A, 2));
  CheckRefused(MatSolve(s.F, s.b, s.x), "its matrix, which has changed");
  /* L L^T for a bidiagonal L with 1 and -1.5: no pivot is small, but the condition number is 1e9. */
  for (PetscInt k = 0; k < N * N; k++)
    s.a[k] = k % N == k / N ? (k ? 3.25 : 1) : PetscAbsInt(k % N - k / N) == 1 ? -1.5 : 0;
  s.a[0] += 1e-8; /* which single precision loses */
  PetscCall(CheckSolved(&s, FATHOM_PRECISION_DOUBLE));
  PetscCall(SystemDestroy(&s));
  PetscCall(SystemCreate(1e-10, FATHOM_PRECISION_SINGLE, &s));
  PetscCall(CheckSolved(&s, FATHOM_PRECISION_DOUBLE));
  PetscCall(SystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same holds for an inverse; eigenvalues too serve at any scale. */
static PetscErrorCode CheckSingleResults(void)
{
  PetscScalar *inverse;
  PetscReal    values[N];
  System       s;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(0.1, FATHOM_PRECISION_DOUBLE, &s));
  PetscCall(MatCyclicSetResultPrecision(s.F, FATHOM_PRECISION_SINGLE));
  for (int k = 0; k < 2; k++) {
    /* L L^T for a bidiagonal L with 1 and -r. The first entry of its inverse is the sum of the powers of r^2. */
    const PetscReal r = k ? 1.7 : 0.3, size = k ? 1e-100 : 1e100, sum = (PetscPowRealInt(r, 2 * N) - 1) / (r * r - 1);

    for (PetscInt e = 0; e < N * N; e++)
      s.a[e] = size * (e % N == e / N ? 1 + (e > 0) * r * r : PetscAbsInt(e % N - e / N) == 1 ? -r : 0);
    PetscCall(Fill(s.A, s.a));
    PetscCall(MatCyclicEigensolve(s.A, s.F, values, NULL));
    CheckClose(values[N - 1] / size, PetscSqr(1 + r), 0.02 * PetscSqr(1 + r));
    PetscCall(MatCyclicInvert(s.A, s.F, s.A));
    PetscCall(Collect(s.A, &inverse));
    CheckClose(PetscRealPart(inverse[0]) * size / sum, 1, 1e-4);
    PetscCall(PetscFree(inverse));
  }
  PetscCall(SystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A constant matrix has one eigenvalue that is not zero, at any scale. */
static PetscErrorCode CheckDegenerate(void)
{
  const PetscReal sizes[] = {0, 1e-200, 1, 1e200};
  PetscScalar     a[N * N], *v;
  PetscReal       values[N];
  Mat             A;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(sizes); i++) {
    for (PetscInt k = 0; k < N * N; k++) a[k] = sizes[i];
    PetscCall(Distribute(N, N, ROWS_LAST, a, &A));
    for (int vectors = 0; vectors < 2; vectors++) {
      PetscCall(MatCyclicEigensolve(A, NULL, values, vectors ? A : NULL));
      for (PetscInt k = 0; k < N; k++) CheckClose(values[k], k == N - 1 ? N * sizes[i] : 0, 1e-13 * sizes[i]);
    }
    PetscCall(Collect(A, &v));
    for (PetscInt k = 0; k < N && sizes[i] > 0; k++)
      CheckClose(PetscSqr(PetscAbsScalar(v[k + (N - 1) * N])), 1.0 / N, 1e-14);
    PetscCall(PetscFree(v));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing but options chooses and configures the solver, under a prefix. */
static PetscErrorCode CheckOptions(void)
{
  MatSolverType type;
  PetscInt      tile;
  System        s;
  PC            pc;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(0.1, FATHOM_PRECISION_DOUBLE, &s));
  PetscCall(KSPDestroy(&s.ksp));
  PetscCall(PetscOptionsInsertString(NULL, "-my_pc_type cholesky -my_pc_factor_mat_solver_type cyclic -my_ksp_view "
                                           "-my_mat_cyclic_tile 4 -my_mat_cyclic_precision single"));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &s.ksp));
  PetscCall(KSPSetOptionsPrefix(s.ksp, "my_"));
  PetscCall(KSPSetOperators(s.ksp, s.A, s.A));
  PetscCall(KSPSetFromOptions(s.ksp));
  PetscCall(KSPSetUp(s.ksp));
  PetscCall(KSPGetPC(s.ksp, &pc));
  PetscCall(PCFactorGetMatrix(pc, &s.F));
  PetscCall(MatFactorGetSolverType(s.F, &type));
  PetscCall(MatCyclicGetTile(s.F, &tile));
  Check(!strcmp(type, MATSOLVERCYCLIC) && tile == 4, "The options were not read");
  PetscCall(CheckSolved(&s, FATHOM_PRECISION_SINGLE));
  PetscCall(SystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckArguments(void)
{
  PetscInt many[17] = {0};
  System   s;
  Mat      B, F;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(0.1, FATHOM_PRECISION_DOUBLE, &s));
  CheckRefused(MatSolve(s.F, s.b, s.x), "call MatCholeskyFactorNumeric()");
  CheckRefused(MatCyclicSetTile(s.F, 0), "at least one column");
  CheckRefused(MatCyclicSetDevices(s.F, 17, many), "at most 16 devices");
  CheckRefused(MatCyclicSetDevices(s.F, 2, many), "Device 0 is named twice");
  CheckRefused(MatCyclicInvert(s.A, s.A, s.A), "must come from a cyclic factor");
  PetscCall(CheckSolved(&s, FATHOM_PRECISION_DOUBLE));
  PetscCall(Distribute(N, 2, ROWS_EVEN, NULL, &B));
  CheckRefused(MatGetFactor(B, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F), "needs a square matrix");
  CheckRefused(MatCyclicInvert(s.A, NULL, B), "must be square");
  if (PetscGlobalSize > 1) CheckRefused(MatMatSolve(s.F, B, B), "distributed alike");
  PetscCall(MatDestroy(&B));
  PetscCall(MatConvert(s.A, MATAIJ, MAT_INITIAL_MATRIX, &B));
  CheckRefused(MatCyclicInvert(B, NULL, s.A), "must be of a dense type");
  PetscCall(MatDestroy(&B));
  PetscCall(SystemDestroy(&s));

  PetscCall(Distribute(0, 0, ROWS_EVEN, NULL, &B));
  PetscCall(MatGetFactor(B, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(Factor(F, B));
  PetscCall(MatCyclicInvert(B, F, B));
  PetscCall(MatCyclicEigensolve(B, F, NULL, B));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseAll(Mat A, Mat F, Vec b, Vec x)
{
  PetscReal values[N];

  PetscFunctionBeginUser;
  PetscCall(Factor(F, A));
  PetscCall(MatSolve(F, b, x));
  PetscCall(MatCyclicEigensolve(A, F, values, NULL));
  PetscCall(MatCyclicInvert(A, F, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every rank must hear of it. The double sees to it that nothing is left on the devices. */
static PetscErrorCode CheckFailure(const char options[], const char text[])
{
  const char *const names[] = {"-double_fail", "-double_fail_rank", "-double_fail_after", "-double_devices",
                               "-mat_cyclic_devices"};
  System            s;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(0.1, FATHOM_PRECISION_DOUBLE, &s));
  PetscCall(PetscOptionsInsertString(NULL, options));
  CheckRefused(UseAll(s.A, s.F, s.b, s.x), text);
  PetscCall(SystemDestroy(&s));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(names); i++) PetscCall(PetscOptionsClearValue(NULL, names[i]));
  PetscCall(SystemCreate(0.1, FATHOM_PRECISION_DOUBLE, &s));
  PetscCall(CheckSolved(&s, FATHOM_PRECISION_DOUBLE));
  PetscCall(SystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDevices(void)
{
  const char *const calls[] = {"cusolverMgCreate",
                               "cusolverMgDeviceSelect",
                               "cusolverMgCreateMatrixDesc",
                               "cusolverMgPotrf_bufferSize",
                               "cusolverMgPotrf",
                               "cusolverMgPotrs",
                               "cusolverMgPotri",
                               "cusolverMgSyevd",
                               "cudaMalloc",
                               "cudaMemcpy2D"};
  char              options[64], text[64];

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(calls); i++) {
    PetscCall(PetscSNPrintf(options, sizeof(options), "-double_fail %s", calls[i]));
    PetscCall(PetscSNPrintf(text, sizeof(text), "%s failed", calls[i]));
    PetscCall(CheckFailure(options, text));
  }
  PetscCall(CheckFailure("-double_fail cudaMalloc -double_fail_after 2", "on rank 0: out of memory"));
  PetscCall(CheckFailure("-double_fail cudaMalloc -double_fail_after 5", "on rank 0: out of memory"));
  PetscCall(CheckFailure("-double_fail convergence", "syevd failed with info = 1"));
  PetscCall(CheckFailure("-double_devices 0", "finds no GPU"));
  PetscCall(CheckFailure("-mat_cyclic_devices 0,1,7", "needs device 7, but rank 0 sees only 4"));
  if (PetscGlobalSize == 1) {
    PetscReal values[1025];
    Mat       A;

    PetscCall(Distribute(1025, 1025, ROWS_EVEN, NULL, &A));
    PetscCall(PetscOptionsInsertString(NULL, "-mat_cyclic_devices 0 -mat_cyclic_tile 1025"));
    CheckRefused(MatCyclicEigensolve(A, NULL, values, A), "at most 1024 columns");
    PetscCall(MatDestroy(&A));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(CheckFailure("-double_devices 2", "Each rank needs a device of its own"));
  PetscCall(CheckFailure("-mat_cyclic_devices 0,1", "Each of 3 ranks needs one device"));
  PetscCall(CheckFailure("-double_fail cudaMalloc -double_fail_rank 2", "on rank 2: out of memory"));
  PetscCall(
    CheckFailure("-double_fail cudaMalloc -double_fail_rank 1 -double_fail_after 1", "on rank 1: out of memory"));
  PetscCall(CheckFailure("-double_fail cudaMemcpy2D -double_fail_rank 1", "cudaMemcpy failed on rank 1"));
  PetscCall(CheckFailure("-double_fail cudaIpcGetMemHandle -double_fail_rank 1", "cudaIpcGetMemHandle failed"));
  PetscCall(CheckFailure("-double_fail cudaIpcOpenMemHandle -double_fail_after 1", "cudaIpcOpenMemHandle failed"));
  PetscCall(CheckFailure("-double_fail cudaDeviceGetByPCIBusId -double_fail_rank 2", "failed on rank 2"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool devices = PETSC_FALSE;

  PetscFunctionBeginUser;
  if (argc > 1 && !strcmp(argv[1], "-two_nodes") && setenv("MPIR_CVAR_NUM_CLIQUES", "2", 1)) return EXIT_FAILURE;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-devices", &devices, NULL));
  PetscCall(CheckFlaws(FATHOM_PRECISION_DOUBLE));
  PetscCall(CheckFlaws(FATHOM_PRECISION_SINGLE));
  PetscCall(CheckSingle());
  PetscCall(CheckSingleResults());
  PetscCall(CheckArguments());
  PetscCall(CheckDegenerate());
  PetscCall(devices ? CheckDevices() : CheckOptions());
  PetscCall(PetscFinalize());
  return 0;
}

// TEST scalapack ranks=1,3 requires=scalapack
// TEST double ranks=1,3 requires=cusolvermg : -devices -mat_cyclic_backend cusolvermg
//   -dll_append $<TARGET_FILE:mg_double>
// TEST double_nodes ranks=2 requires=cusolvermg,mpich fails="cuSOLVERMg works on one node" : -two_nodes
//   -mat_cyclic_backend cusolvermg -dll_append $<TARGET_FILE:mg_double>
