static const char help[] = "Checks the cyclic solver's solutions, inverses and eigenpairs against LAPACK.\n\n";

#include "matrices.h"
#include <petscblaslapack.h>

/* Infinite if an entry is a NaN. */
static PetscReal Distance(PetscInt n, const PetscReal x[], const PetscReal y[])
{
  PetscReal most = 0;

  for (PetscInt i = 0; i < n; i++) {
    const PetscReal difference = PetscAbsReal(x[i] - (y ? y[i] : 0));

    most = isnan(difference) ? INFINITY : PetscMax(most, difference);
  }
  return most;
}

/* The largest entry of op(A) X - B, in units of the rounding error of that product. B may be NULL for the identity. */
static PetscReal Residual(PetscInt N, PetscInt n, PetscBool transpose, const PetscReal a[], const PetscReal x[],
                          const PetscReal b[])
{
  PetscReal most = 0, norm = 0;

  for (PetscInt i = 0; i < N; i++) {
    PetscReal row = 0;

    for (PetscInt k = 0; k < N; k++) row += PetscAbsReal(a[k + i * N]);
    norm = PetscMax(norm, row);
    for (PetscInt j = 0; j < n; j++) {
      long double sum = b ? -b[i + j * N] : -(i == j);

      for (PetscInt k = 0; k < N; k++) sum += (long double)a[transpose ? k + i * N : i + k * N] * x[k + j * N];
      most = isnan(sum) ? INFINITY : PetscMax(most, PetscAbsReal((PetscReal)sum));
    }
  }
  return most / (norm * Distance(N * n, x, NULL) * PETSC_MACHINE_EPSILON);
}

#define CheckRoundOff(residual) CheckClose(residual, 0, 30)
#define CheckAgree(n, x, y)     CheckClose(Distance(n, x, y), 0, 1e-11 * Distance(n, y, NULL))

/* l is LAPACK's factor of a. */
static PetscErrorCode CheckSolves(Mat A, Mat F, Rows rows, PetscBLASInt N, const PetscReal a[], PetscReal l[])
{
  PetscBLASInt    n = N + 2, info;
  PetscReal      *b, *x, *expected, logDeterminant, sum = 0;
  FathomPrecision wanted, precision;
  PetscInt        nSteps;
  Mat             B, X;
  Vec             u, v;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(N * n, &b, N * n, &expected));
  for (PetscInt k = 0; k < N * n; k++) expected[k] = b[k] = Scatter(k % N, k / N);
  PetscCallBLAS("potrs", LAPACKpotrs_("L", &N, &n, l, &N, expected, &N, &info));
  PetscCall(Distribute(N, n, rows, b, &B));
  PetscCall(Distribute(N, n, rows, NULL, &X));
  PetscCall(Factor(F, A));

  PetscCall(MatCreateVecs(A, &u, &v));
  PetscCall(MatGetColumnVector(B, v, n - 1));
  PetscCall(MatSolve(F, v, u));
  PetscCall(MatMatSolve(F, B, X));
  PetscCall(Collect(X, &x));
  CheckRoundOff(Residual(N, n, PETSC_TRUE, a, x, b));
  CheckAgree(N * n, x, expected);
  PetscCall(PetscFree(x));
  PetscCall(MatGetColumnVector(X, v, n - 1));
  PetscCall(CheckVecClose("The solution for one vector", u, v, 1e-11));
  PetscCall(MatMatSolveTranspose(F, X, B)); /* checked by its residual, so that the factor must have lasted */
  PetscCall(Collect(B, &x));
  CheckRoundOff(Residual(N, n, PETSC_TRUE, a, x, expected) / 100);
  PetscCall(PetscFree(x));

  PetscCall(MatCyclicGetPrecision(F, &wanted));
  PetscCall(MatCyclicGetRefinement(F, &precision, &nSteps));
  Check(precision == wanted && (nSteps > 0) == (wanted == FATHOM_PRECISION_SINGLE) && nSteps < 7,
        "%s precision, %" PetscInt_FMT " steps", FathomPrecisions[precision], nSteps);
  PetscCall(MatCyclicGetLogDeterminant(F, &logDeterminant));
  for (PetscInt i = 0; i < N; i++) sum += 2 * PetscLogReal(l[i + i * N]);
  CheckClose(logDeterminant, sum, N * (wanted == FATHOM_PRECISION_SINGLE ? 1e-5 : 1e-13));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(PetscFree2(b, expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckInverse(Mat A, Mat F, Mat X, PetscBLASInt N, const PetscReal a[], PetscReal l[])
{
  PetscBLASInt info;
  PetscReal   *x;

  PetscFunctionBeginUser;
  PetscCall(MatCyclicInvert(A, F, X));
  PetscCall(Collect(X, &x));
  CheckRoundOff(Residual(N, N, PETSC_TRUE, a, x, NULL));
  PetscCallBLAS("potri", LAPACKpotri_("L", &N, l, &N, &info));
  for (PetscInt j = 0; j < N; j++) {
    for (PetscInt i = 0; i < j; i++) l[i + j * N] = l[j + i * N];
  }
  CheckAgree(N * N, x, l);
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is made indefinite, and its eigenvectors overwrite it. */
static PetscErrorCode CheckEigenpairs(Mat A, Mat F, PetscBLASInt N, PetscReal a[])
{
  PetscBLASInt length = 40 * N, info;
  PetscReal   *values, *alone, *expected, *work, *scaled, *v;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < N; i++) a[i + i * N] -= 2;
  PetscCall(Fill(A, a));
  PetscCall(PetscMalloc5(N, &values, N, &alone, N, &expected, length, &work, N * N, &scaled));
  PetscCall(MatCyclicEigensolve(A, F, alone, NULL));
  PetscCall(MatCyclicEigensolve(A, F, values, A));
  PetscCall(Collect(A, &v));
  for (PetscInt k = 0; k < N * N; k++) scaled[k] = v[k] * values[k / N];
  CheckRoundOff(Residual(N, N, PETSC_TRUE, a, v, scaled));
  CheckRoundOff(Residual(N, N, PETSC_TRUE, v, v, NULL));
  PetscCallBLAS("syev", LAPACKsyev_("N", "L", &N, a, &N, expected, work, &length, &info));
  CheckClose(Distance(N, values, expected), 0, 1e-13 * Distance(N, expected, NULL));
  CheckClose(Distance(N, alone, expected), 0, 1e-13 * Distance(N, expected, NULL));
  PetscCall(PetscFree(v));
  PetscCall(PetscFree5(values, alone, expected, work, scaled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCase(PetscInt size, PetscInt tile, Rows rows)
{
  PetscBLASInt N = (PetscBLASInt)size, info;
  PetscReal   *a, *l;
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
  PetscCall(CheckInverse(A, F, X, N, a, l));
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
  const PetscLogDouble share = (PetscLogDouble)N * N * sizeof(PetscReal) / PetscGlobalSize;
  PetscLogDouble       before, peak;
  PetscReal           *a;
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
  CheckClose(info.memory, share, N * sizeof(PetscReal));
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
  PetscCall(Fill(A, (PetscReal[]){1}));
  Try(MatCyclicInvert(A, NULL, A), message);
  PetscCall(MatDestroy(&A));
  *found = !message[0];
  Check(*found || strstr(message, "finds no GPU") || strstr(message, "but rank 0 sees only"), "%s", message);
  if (!*found) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Nothing ran on a GPU. %s\n", message));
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
