static const char help[] = "Checks the cyclic solver's solutions, inverses and eigenpairs against LAPACK.\n\n";

#include "matrices.h"
#include <float.h>
#include "lapack.h"

/* Infinite if an entry is a NaN. */
static PetscReal Distance(PetscInt n, const PetscScalar x[], const PetscScalar y[])
{
  PetscReal most = 0;

  for (PetscInt i = 0; i < n; i++) {
    const PetscReal difference = PetscAbsScalar(x[i] - (y ? y[i] : 0));

    most = isnan(difference) ? INFINITY : PetscMax(most, difference);
  }
  return most;
}

/* The largest entry of A^H X - B, in units of the rounding error of that product. B may be NULL for the identity. */
static PetscReal Residual(PetscInt N, PetscInt n, const PetscScalar a[], const PetscScalar x[], const PetscScalar b[])
{
  PetscReal most = 0, norm = 0;

  for (PetscInt i = 0; i < N; i++) {
    PetscReal row = 0;

    for (PetscInt k = 0; k < N; k++) row += PetscAbsScalar(a[k + i * N]);
    norm = PetscMax(norm, row);
    for (PetscInt j = 0; j < n; j++) {
      PetscScalar sum = b ? -b[i + j * N] : -(i == j);

      for (PetscInt k = 0; k < N; k++) sum += PetscConj(a[k + i * N]) * x[k + j * N];
      most = PetscIsNanScalar(sum) ? INFINITY : PetscMax(most, PetscAbsScalar(sum));
    }
  }
  return most / (norm * Distance(N * n, x, NULL) * PETSC_MACHINE_EPSILON);
}

/* The rounding errors of the inverse and the eigenpairs, in units of double precision's. */
static PetscErrorCode GetCoarseness(Mat F, PetscReal *coarseness)
{
  FathomPrecision precision;

  PetscFunctionBeginUser;
  PetscCall(MatCyclicGetResultPrecision(F, &precision));
  *coarseness = precision == FATHOM_PRECISION_SINGLE ? FLT_EPSILON / DBL_EPSILON : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define CheckRoundOff(residual) CheckClose(residual, 0, 30)
#define CheckAgree(n, x, y)     CheckClose(Distance(n, x, y), 0, 1e-11 * Distance(n, y, NULL))

/* l is LAPACK's factor of a. */
static PetscErrorCode CheckSolves(Mat A, Mat F, Rows rows, PetscBLASInt N, const PetscScalar a[], PetscScalar l[])
{
  PetscBLASInt    n = N + 2, info;
  PetscScalar    *b, *x, *expected;
  PetscReal       logDeterminant, sum = 0;
  FathomPrecision wanted, precision;
  PetscInt        nSteps;
  Mat             B, X;
  Vec             u, v;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(N * n, &b, N * n, &expected));
  for (PetscInt k = 0; k < N * n; k++) expected[k] = b[k] = Scatter(k % N, k / N) * Phase((PetscReal)k);
  PetscCallBLAS("potrs", LAPACKpotrs_("L", &N, &n, l, &N, expected, &N, &info));
  PetscCall(Distribute(N, n, rows, b, &B));
  PetscCall(Distribute(N, n, rows, NULL, &X));
  PetscCall(Factor(F, A));

  PetscCall(MatCreateVecs(A, &u, &v));
  PetscCall(MatGetColumnVector(B, v, n - 1));
  PetscCall(MatSolve(F, v, u));
  PetscCall(MatMatSolve(F, B, X));
  PetscCall(Collect(X, &x));
  CheckRoundOff(Residual(N, n, a, x, b));
  CheckAgree(N * n, x, expected);
  PetscCall(PetscFree(x));
  PetscCall(MatGetColumnVector(X, v, n - 1));
  PetscCall(CheckVecClose("The solution for one vector", u, v, 1e-11));
  PetscCall(MatMatSolveTranspose(F, X, B)); /* checked by its residual, so that the factor must have lasted */
  PetscCall(MatSolveTranspose(F, v, u));
  PetscCall(MatGetColumnVector(B, v, n - 1));
  PetscCall(CheckVecClose("The transpose's solution for one vector", u, v, 1e-11));
  PetscCall(Collect(B, &x));
  for (PetscInt k = 0; k < N * n; k++) {
    x[k]        = PetscConj(x[k]);
    expected[k] = PetscConj(expected[k]);
  }
  CheckRoundOff(Residual(N, n, a, x, expected) / 100);
  PetscCall(PetscFree(x));

  PetscCall(MatCyclicGetPrecision(F, &wanted));
  PetscCall(MatCyclicGetRefinement(F, &precision, &nSteps));
  Check(precision == wanted && (nSteps > 0) == (wanted == FATHOM_PRECISION_SINGLE) && nSteps < 7,
        "%s precision, %" PetscInt_FMT " steps", FathomPrecisions[precision], nSteps);
  PetscCall(MatCyclicGetLogDeterminant(F, &logDeterminant));
  for (PetscInt i = 0; i < N; i++) sum += 2 * PetscLogReal(PetscRealPart(l[i + i * N]));
  CheckClose(logDeterminant, sum, N * (wanted == FATHOM_PRECISION_SINGLE ? 1e-5 : 1e-13));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(PetscFree2(b, expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckInverse(Mat A, Mat F, Mat X, PetscInt N, const PetscScalar a[], const PetscScalar expected[])
{
  PetscScalar *x;
  PetscReal    coarseness = 1, error;

  PetscFunctionBeginUser;
  PetscCall(GetCoarseness(F, &coarseness));
  PetscCall(Fill(X, NULL));
  PetscCall(MatCyclicInvert(A, F, X));
  PetscCall(Collect(X, &x));
  CheckRoundOff(Residual(N, N, a, x, NULL) / coarseness);
  error = Distance(N * N, x, expected) / Distance(N * N, expected, NULL);
  CheckClose(error, 0, 1e-13 * coarseness);
  Check(coarseness == 1 || error > 1e-11, "The inverse is not in single precision");
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The eigenvectors overwrite the matrix. */
static PetscErrorCode CheckEigenpairs(Mat A, Mat F, PetscBLASInt N, const PetscScalar a[])
{
  PetscReal   *values, *alone, *expected, coarseness = 1, size;
  PetscScalar *work, *v;

  PetscFunctionBeginUser;
  PetscCall(GetCoarseness(F, &coarseness));
  PetscCall(Fill(A, a));
  PetscCall(PetscMalloc4(N, &values, N, &alone, N, &expected, N * N, &work));
  PetscCall(MatCyclicEigensolve(A, F, alone, NULL));
  PetscCall(MatCyclicEigensolve(A, F, values, A));
  PetscCall(Collect(A, &v));
  for (PetscInt k = 0; k < N * N; k++) work[k] = v[k] * values[k / N];
  CheckRoundOff(Residual(N, N, a, v, work) / coarseness);
  CheckRoundOff(Residual(N, N, v, v, NULL) / coarseness);
  PetscCall(PetscArraycpy(work, a, N * N));
  Check(!LapackEigensolve("N", N, work, expected), "LAPACK failed");
  size = PetscMax(PetscAbsReal(expected[0]), PetscAbsReal(expected[N - 1]));
  for (PetscInt i = 0; i < N; i++) {
    CheckClose(values[i], expected[i], 2e-14 * coarseness * size);
    CheckClose(alone[i], expected[i], 2e-14 * coarseness * size);
  }
  PetscCall(PetscFree(v));
  PetscCall(PetscFree4(values, alone, expected, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCase(PetscInt size, PetscInt tile, Rows rows)
{
  PetscBLASInt N = (PetscBLASInt)size, info;
  PetscScalar *a, *l;
  Mat          A, F, X;

  PetscFunctionBeginUser;
  PetscCall(PetscInfo(NULL, "N = %" PetscInt_FMT ", tile %" PetscInt_FMT ", rows %d\n", size, tile, (int)rows));
  PetscCall(CreateDefinite(N, 0.1, &a));
  PetscCall(CreateDefinite(N, 0.1, &l));
  PetscCallBLAS("potrf", LAPACKpotrf_("L", &N, l, &N, &info));
  PetscCall(Distribute(N, N, rows, a, &A));
  PetscCall(Distribute(N, N, rows, NULL, &X));
  PetscCall(MatGetFactor(A, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatCyclicSetTile(F, tile));
  PetscCall(CheckSolves(A, F, rows, N, a, l));
  PetscCall(MatCyclicSetPrecision(F, FATHOM_PRECISION_SINGLE));
  PetscCall(CheckSolves(A, F, rows, N, a, l));
  PetscCallBLAS("potri", LAPACKpotri_("L", &N, l, &N, &info));
  for (PetscInt j = 0; j < N; j++) {
    for (PetscInt i = 0; i < j; i++) l[i + j * N] = PetscConj(l[j + i * N]);
  }
  PetscCall(CheckInverse(A, F, X, N, a, l));
  PetscCall(MatCyclicSetResultPrecision(F, FATHOM_PRECISION_SINGLE));
  PetscCall(CheckInverse(A, F, X, N, a, l));
  for (PetscInt i = 0; i < N; i++) a[i + i * N] -= 2; /* which makes it indefinite */
  PetscCall(CheckEigenpairs(A, F, N, a));
  PetscCall(MatCyclicSetResultPrecision(F, FATHOM_PRECISION_DOUBLE));
  PetscCall(CheckEigenpairs(A, F, N, a));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFree(a));
  PetscCall(PetscFree(l));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No rank holds more than its share and a tile, and the scratch memory is a small part of that. */
static PetscErrorCode CheckMemory(PetscInt N)
{
  const PetscLogDouble share = (PetscLogDouble)N * N * sizeof(PetscScalar) / PetscGlobalSize;
  PetscLogDouble       before, peak;
  PetscScalar         *a;
  MatInfo              info;
  Mat                  A, F;

  PetscFunctionBeginUser;
  PetscCall(CreateDefinite(N, 0.1, &a));
  PetscCall(Distribute(N, N, ROWS_EVEN, a, &A));
  PetscCall(MatGetFactor(A, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatCyclicSetTile(F, N));
  PetscCall(Factor(F, A)); /* PETSc's own tables grow at first */
  PetscCall(PetscMallocGetCurrentUsage(&before));
  PetscCall(PetscMallocPushMaximumUsage(1));
  PetscCall(Factor(F, A));
  PetscCall(MatCyclicInvert(A, F, A));
  PetscCall(PetscMallocPopMaximumUsage(1, &peak));
  Check(peak > before && peak - before < share / 10, "%g bytes of scratch for a share of %g", peak - before, share);
  PetscCall(MatGetInfo(F, MAT_GLOBAL_MAX, &info));
  CheckClose(info.memory, share, N * sizeof(PetscScalar));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a GPU, NVIDIA's own libraries must load and say so. */
static PetscErrorCode FindGPU(PetscBool *found)
{
  char message[1024];
  Mat  A;

  PetscFunctionBeginUser;
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, &A));
  PetscCall(Fill(A, (PetscScalar[]){1}));
  Try(MatCyclicInvert(A, NULL, A), message);
  PetscCall(MatDestroy(&A));
  *found = !message[0];
  Check(*found || strstr(message, "finds no GPU") || strstr(message, "but rank 0 sees only"), "%s", message);
  if (!*found) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "SKIPPED: there is no GPU. %s\n", message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  sizes[64] = {1, 2, 13, 23}, tiles[64] = {1, 5, PETSC_DECIDE}, nSizes = 64, nTiles = 64, N = 0;
  PetscBool run = PETSC_TRUE, optional = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-sizes", sizes, &nSizes, NULL));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-tiles", tiles, &nTiles, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-memory", &N, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-if_gpu", &optional, NULL));
  if (optional) PetscCall(FindGPU(&run));
  if (N) PetscCall(CheckMemory(N));
  for (PetscInt i = 0; run && !N && i < (nSizes ? nSizes : 4); i++) {
    for (PetscInt j = 0; j < (nTiles ? nTiles : 3); j++) PetscCall(CheckCase(sizes[i], tiles[j], (Rows)((i + j) % 3)));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST small ranks=1,2,3,4 requires=scalapack
// TEST rounds ranks=1,3 requires=scalapack : -sizes 199 -tiles 23
// TEST memory ranks=2 requires=scalapack : -memory 701 -malloc_debug -log_view_memory -log_view :/dev/null
//   -fathom_memory_guard 0
// TEST double ranks=1,2,3,4 requires=cusolvermg : -mat_cyclic_backend cusolvermg -dll_append $<TARGET_FILE:mg_double>
// TEST double_named ranks=1,2 requires=cusolvermg : -mat_cyclic_backend cusolvermg -mat_cyclic_devices 3,1
//   -dll_append $<TARGET_FILE:mg_double> -sizes 131 -tiles 23
// TEST gpu_matrix ranks=1,2 requires=cusolvermg,densecuda : -mat_cyclic_backend cusolvermg -if_gpu
//   -dense_mat_type densecuda
//   -sizes 37,199 -tiles 16,-1
// TEST gpu ranks=1,2 requires=cusolvermg : -mat_cyclic_backend cusolvermg -if_gpu -sizes 37,199 -tiles 16,-1
