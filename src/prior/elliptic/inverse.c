/* FathomPrior: all its pointwise variances at once, from the entries of an inverse that a sparse factorization gives. */
#include "src/prior/elliptic/elliptic.h"
#include "src/linalg/aij.h"

/* Beyond these, the factors and the copy of M on the first rank take too much memory and time. */
enum { MAX_PLANE = 300000, MAX_SPACE = 50000 };

PetscErrorCode PriorCanInvert(FathomPrior prior, PetscReal solves, PetscBool *can)
{
  PetscBool sparse[2] = {PETSC_FALSE, prior->parts->mass.lumped};
  PetscInt  N, dim = 3;
  PetscReal cost;

  PetscFunctionBegin;
  if (Elliptic(prior)->K) PetscCall(MatIsAIJ_Internal(Elliptic(prior)->K, &sparse[0]));
  if (!prior->parts->mass.lumped) PetscCall(MatIsAIJ_Internal(prior->M, &sparse[1]));
  if (prior->dm) PetscCall(DMGetDimension(prior->dm, &dim));
  PetscCall(VecGetSize(prior->mean, &N));
  /* For each unknown the work is the square of those in a cross section, and that of a solve is constant. */
  cost = dim == 3 ? PetscPowReal((PetscReal)N, 4.0 / 3) / 1500 : (PetscReal)N / 200;
  *can = (PetscBool)(PetscDefined(HAVE_MUMPS) && sparse[0] && sparse[1] && N <= (dim == 3 ? MAX_SPACE : MAX_PLANE) &&
                     cost <= solves);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PetscDefined(HAVE_MUMPS)
/* Overwrites the entries of X, which are all on the first rank, with those of inv(A). */
static PetscErrorCode Select(FathomPrior prior, Mat A, Mat X, PetscBool *succeeded)
{
  MatFactorInfo  info;
  MatFactorError error;
  Mat            F;

  PetscFunctionBegin;
  PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatSetOptionsPrefixFactor(A, prior->hdr.prefix));
  PetscCall(MatAppendOptionsPrefixFactor(A, "estimator_"));
  PetscCall(MatGetFactor(A, MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatMumpsSetIcntl(F, 7, 5)); /* nested dissection, whose tree has short paths to the root */
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatCholeskyFactorSymbolic(F, A, NULL, &info));
  PetscCall(MatCholeskyFactorNumeric(F, A, &info));
  PetscCall(MatFactorGetError(F, &error));
  *succeeded = (PetscBool)(error == MAT_FACTOR_NOERROR);
  if (*succeeded) PetscCall(MatMumpsGetInverseTranspose(F, X));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

/* The sum of the products of the entries of two matrices with one pattern, which is all on the first rank. */
static PetscErrorCode Contract(Mat X, Mat W, PetscReal *sum)
{
  const PetscScalar *values[2];
  Mat                blocks[2];
  MatInfo            info;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatGetDiagonalBlock(k ? W : X, &blocks[k]));
    PetscCall(MatSeqAIJGetArrayRead(blocks[k], &values[k]));
  }
  PetscCall(MatGetInfo(blocks[0], MAT_LOCAL, &info));
  *sum = 0;
  for (size_t i = 0; i < (size_t)info.nz_used; i++) *sum += values[0][i] * values[1][i];
  for (int k = 0; k < 2; k++) PetscCall(MatSeqAIJRestoreArrayRead(blocks[k], &values[k]));
  PetscCallMPI(MPI_Bcast(sum, 1, MPIU_REAL, 0, PetscObjectComm((PetscObject)X)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorInvert(FathomPrior prior, Vec shifts, Vec diagonal, PetscReal *trace)
{
  PetscBool   succeeded = PETSC_FALSE;
  PetscMPIInt rank;
  PetscInt    N;
  IS          all;
  VecScatter  scatter;
  Mat         A, M, W, X;
  Vec         gathered;

  PetscFunctionBegin;
  /* MUMPS works on the host. */
  PetscCall(MatConvert(Elliptic(prior)->K, MATAIJ, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatConvert(prior->M, MATAIJ, MAT_INITIAL_MATRIX, &M));
  if (shifts) {
    PetscCall(MatDiagonalScale(M, shifts, NULL));
    PetscCall(MatAXPY(A, 1, M, UNKNOWN_NONZERO_PATTERN));
    PetscCall(VecPointwiseMult(diagonal, shifts, shifts));
    PetscCall(VecReciprocal(diagonal));
    PetscCall(MatDiagonalScale(M, diagonal, NULL));
  }
  PetscCall(VecGetSize(diagonal, &N));
  PetscCallMPI(MPI_Comm_rank(PriorComm(prior), &rank));
  PetscCall(ISCreateStride(PriorComm(prior), rank ? 0 : N, 0, 1, &all));
  PetscCall(MatCreateSubMatrix(M, all, all, MAT_INITIAL_MATRIX, &W));
  PetscCall(MatDuplicate(W, MAT_COPY_VALUES, &X));
#if PetscDefined(HAVE_MUMPS)
  PetscCall(Select(prior, A, X, &succeeded));
#endif
  PetscCall(Contract(X, W, trace));
  if (!succeeded) *trace = INFINITY;
  PetscCall(MatCreateVecs(X, NULL, &gathered));
  PetscCall(MatGetDiagonal(X, gathered));
  PetscCall(VecScatterCreate(gathered, all, diagonal, all, &scatter));
  PetscCall(VecScatterBegin(scatter, gathered, diagonal, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, gathered, diagonal, INSERT_VALUES, SCATTER_FORWARD));
  if (shifts) PetscCall(VecPointwiseDivide(diagonal, diagonal, shifts));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&gathered));
  PetscCall(ISDestroy(&all));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&W));
  PetscCall(MatDestroy(&M));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
