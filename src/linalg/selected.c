/* Selected entries of the inverse of a sparse matrix. MUMPS takes their pattern, and gives them, on the first rank. */
#include "src/linalg/selected.h"

/* The pattern of the block W, in a matrix of the size of F. */
static PetscErrorCode CreatePattern(Mat F, Mat W, Mat *X)
{
  const MPI_Comm  comm = PetscObjectComm((PetscObject)F);
  const PetscInt *starts, *columns;
  PetscInt       *all, n, N;
  PetscMPIInt     rank;
  PetscBool       done;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(MatGetSize(F, &N, NULL));
  const PetscInt m = rank ? 0 : N;

  PetscCall(MatGetRowIJ(W, 0, PETSC_FALSE, PETSC_FALSE, &n, &starts, &columns, &done));
  PetscCall(PetscMalloc1(m + 1, &all));
  for (PetscInt i = 0; i <= m; i++) all[i] = starts[PetscMin(i, n)];
  PetscCall(MatCreate(comm, X));
  PetscCall(MatSetSizes(*X, m, m, N, N));
  PetscCall(MatSetType(*X, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(*X, all, columns, NULL));
  PetscCall(MatMPIAIJSetPreallocationCSR(*X, all, columns, NULL));
  PetscCall(PetscFree(all));
  PetscCall(MatRestoreRowIJ(W, 0, PETSC_FALSE, PETSC_FALSE, &n, &starts, &columns, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sum of the products of the entries of two sequential matrices with one pattern. */
static PetscErrorCode Contract(Mat X, Mat W, PetscReal *sum)
{
  const PetscScalar *x, *w;
  MatInfo            info;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetArrayRead(X, &x));
  PetscCall(MatSeqAIJGetArrayRead(W, &w));
  PetscCall(MatGetInfo(W, MAT_LOCAL, &info));
  *sum = 0;
  for (size_t i = 0; i < (size_t)info.nz_used; i++) *sum += x[i] * w[i];
  PetscCall(MatSeqAIJRestoreArrayRead(X, &x));
  PetscCall(MatSeqAIJRestoreArrayRead(W, &w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc leaves MUMPS set for this, and later solves would fail. */
static PetscErrorCode Select(PETSC_UNUSED Mat F, PETSC_UNUSED Mat X)
{
  PetscFunctionBegin;
#if PetscDefined(HAVE_MUMPS)
  PetscInt distributed;

  PetscCall(MatMumpsGetIcntl(F, 21, &distributed));
  PetscCall(MatMumpsGetInverseTranspose(F, X));
  PetscCall(MatMumpsSetIcntl(F, 21, distributed));
  PetscCall(MatMumpsSetIcntl(F, 30, 0));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSelectInverse_Internal(Mat F, Mat M, Vec diagonal, PetscReal *trace)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)F);
  PetscMPIInt    rank;
  PetscInt       N;
  IS             all;
  VecScatter     scatter;
  Mat            W, X, blocks[2];
  Vec            gathered;

  PetscFunctionBegin;
  PetscCall(VecGetSize(diagonal, &N));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(ISCreateStride(comm, rank ? 0 : N, 0, 1, &all));
  PetscCall(MatCreateSubMatrix(M, all, all, MAT_INITIAL_MATRIX, &W));
  PetscCall(MatGetDiagonalBlock(W, &blocks[1]));
  PetscCall(CreatePattern(F, blocks[1], &X));
  PetscCall(Select(F, X));
  PetscCall(MatGetDiagonalBlock(X, &blocks[0]));
  PetscCall(Contract(blocks[0], blocks[1], trace));
  PetscCallMPI(MPI_Bcast(trace, 1, MPIU_REAL, 0, comm));
  PetscCall(MatCreateVecs(X, NULL, &gathered));
  PetscCall(MatGetDiagonal(X, gathered));
  PetscCall(VecScatterCreate(gathered, all, diagonal, all, &scatter));
  PetscCall(VecScatterBegin(scatter, gathered, diagonal, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, gathered, diagonal, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&gathered));
  PetscCall(ISDestroy(&all));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&W));
  PetscFunctionReturn(PETSC_SUCCESS);
}
