static const char help[] =
  "Checks that the cyclic solver keeps a matrix that is on the cards off the host, under -fathom_memory_guard.\n\n";

#include "matrices.h"

enum { N = 97, RHS = 20 };

/* A host's dense matrix poses as one on a device: PETSc hands out this copy of its entries, and the original is NaN. */
static PetscErrorCode GetCopy(Mat local, PetscScalar **array, PetscMemType *type)
{
  if (type) *type = PETSC_MEMTYPE_DEVICE;
  return PetscObjectContainerQuery((PetscObject)local, "copy", (void **)array);
}

static PetscErrorCode RestoreCopy(PETSC_UNUSED Mat local, PETSC_UNUSED PetscScalar **array)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode Move(Mat A, PetscBool toDevice)
{
  PetscScalar *original, *copy;
  PetscInt     m, n, lda;
  Mat          local;

  PetscFunctionBeginUser;
  PetscCall(MatBindToCPU(A, (PetscBool)!toDevice));
  PetscCall(MatDenseGetLocalMatrix(A, &local));
  PetscCall(MatGetSize(local, &m, &n));
  PetscCall(MatDenseGetLDA(local, &lda));
  if (toDevice)
    copy = calloc((size_t)lda * (size_t)n, sizeof(PetscScalar)); /* the guard keeps kernels from PetscMalloc()'s */
  else PetscCall(GetCopy(local, &copy, NULL));
  PetscCall(MatDenseGetArray(local, &original));
  for (PetscInt k = 0; k < lda * n; k++) {
    if (toDevice) copy[k] = original[k];
    original[k] = toDevice ? NAN : copy[k];
  }
  PetscCall(MatDenseRestoreArray(local, &original));
  if (toDevice) PetscCall(PetscObjectContainerCompose((PetscObject)local, "copy", copy, NULL));
  else free(copy);
  for (int read = 0; read < 2; read++) {
    PetscCall(PetscObjectComposeFunction((PetscObject)local,
                                         read ? "MatDenseGetArrayReadAndMemType_C" : "MatDenseGetArrayAndMemType_C",
                                         toDevice ? GetCopy : NULL));
    PetscCall(PetscObjectComposeFunction(
      (PetscObject)local, read ? "MatDenseRestoreArrayReadAndMemType_C" : "MatDenseRestoreArrayAndMemType_C",
      toDevice ? RestoreCopy : NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the test double has counted under a name since the last call, on all ranks. */
static PetscErrorCode Count(const char name[], PetscLogDouble *before, PetscLogDouble *amount)
{
  PetscEventPerfInfo info;
  PetscLogEvent      event;

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventRegister(name, PETSC_OBJECT_CLASSID, &event));
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  *amount = info.flops - *before;
  *before = info.flops;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, amount, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { MATRIX, SIDES, SOLUTIONS, INVERSE, VECTORS, COUNT };

static PetscErrorCode Compute(Mat M[COUNT], FathomPrecision precision)
{
  PetscReal values[N];
  Mat       F;

  PetscFunctionBeginUser;
  PetscCall(MatGetFactor(M[MATRIX], MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatCyclicSetTile(F, RHS));
  PetscCall(MatCyclicSetResultPrecision(F, precision));
  PetscCall(Factor(F, M[MATRIX]));
  PetscCall(MatMatSolve(F, M[SIDES], M[SOLUTIONS]));
  PetscCall(MatCyclicInvert(M[MATRIX], F, M[INVERSE]));
  PetscCall(MatCyclicEigensolve(M[MATRIX], F, values, M[VECTORS]));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The results must be those for matrices on the host, which cyclic.c compares with LAPACK's. */
static PetscErrorCode CheckResident(const PetscScalar a[], FathomPrecision precision)
{
  static PetscLogDouble before[2];
  PetscLogDouble        bytes, solves;
  Mat                   M[2][COUNT];

  PetscFunctionBeginUser;
  for (int device = 0; device < 2; device++) {
    for (int k = 0; k < COUNT; k++) {
      PetscCall(Distribute(N, k == SIDES || k == SOLUTIONS ? RHS : N, ROWS_EVEN, k <= SIDES ? a : NULL, &M[device][k]));
      if (k == MATRIX) PetscCall(MatSetOption(M[device][k], MAT_HERMITIAN, PETSC_TRUE));
      if (device) PetscCall(Move(M[device][k], PETSC_TRUE));
    }
    PetscCall(Compute(M[device], precision));
    PetscCall(Count("DoubleHost", &before[0], &bytes));
    PetscCall(Count("DoubleSolve", &before[1], &solves));
    CheckClose(solves, 1, 0);
    /* The diagonals of two factors and of the inverse come to the host. */
    Check(device ? bytes <= 3 * N * sizeof(PetscScalar) : bytes > N * N * sizeof(PetscScalar),
          "%g bytes went to or from the host", bytes);
  }
  for (int k = 0; k < COUNT; k++) {
    PetscScalar *found[2];

    PetscCall(Move(M[1][k], PETSC_FALSE));
    for (int device = 0; device < 2; device++) PetscCall(Collect(M[device][k], &found[device]));
    for (PetscInt e = 0; e < N * (k == SIDES || k == SOLUTIONS ? RHS : N); e++)
      CheckClose(PetscAbsScalar(found[1][e] - found[0][e]), 0, 1e-12);
    for (int device = 0; device < 2; device++) {
      PetscCall(PetscFree(found[device]));
      PetscCall(MatDestroy(&M[device][k]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscScalar *a;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsSetValue(NULL, "-fathom_memory_guard", "1"));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(FathomRegisterAll());
  PetscCall(CreateDefinite(N, 0.1, &a));
  PetscCall(CheckResident(a, FATHOM_PRECISION_DOUBLE));
  PetscCall(CheckResident(a, FATHOM_PRECISION_SINGLE));
  PetscCall(PetscFree(a));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST double ranks=1,3 requires=cusolvermg,guard : -mat_cyclic_backend cusolvermg -dll_append $<TARGET_FILE:mg_double>
