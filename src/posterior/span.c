/* A basis that is orthonormal in the inner product of R: block Gram-Schmidt, with one product with R for most columns. */
#include "src/posterior/span.h"
#include <petscblaslapack.h>

/* A column that shrinks below this fraction has lost digits of its orthogonality, and of its product with R. */
static const PetscReal cancellation = 1e-3;

PetscErrorCode FathomSpanSetUp(FathomSpan *basis)
{
  PetscFunctionBegin;
  PetscCall(MatCreateVecs(basis->R, &basis->x, &basis->y));
  PetscCall(VecGetLocalSize(basis->x, &basis->rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One spare entry keeps the blocks of a rank without rows from being NULL. */
static size_t Entries(const FathomSpan *basis, PetscInt n)
{
  return (size_t)n * (size_t)basis->rows + 1;
}

PetscErrorCode FathomSpanReserve(FathomSpan *basis, PetscInt capacity)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc(Entries(basis, capacity) * sizeof(PetscReal), &basis->V));
  PetscCall(PetscRealloc(Entries(basis, capacity) * sizeof(PetscReal), &basis->RV));
  basis->capacity = capacity;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanReset(FathomSpan *basis)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(basis->V));
  PetscCall(PetscFree(basis->RV));
  PetscCall(VecDestroy(&basis->x));
  PetscCall(VecDestroy(&basis->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanCreateBlock(const FathomSpan *basis, PetscInt n, PetscReal *block[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(Entries(basis, n), block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ToVec(const FathomSpan *basis, const PetscReal column[], Vec v)
{
  PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(v, &array));
  PetscCall(PetscArraycpy(array, column, basis->rows));
  PetscCall(VecRestoreArrayWrite(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FromVec(const FathomSpan *basis, Vec v, PetscReal column[])
{
  const PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(v, &array));
  PetscCall(PetscArraycpy(column, array, basis->rows));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanDraw(FathomSpan *basis, PetscInt n, PetscReal X[])
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(FathomRandomFillVec(basis->seed, FATHOM_STREAM_PROBE, basis->draws++, basis->dm, basis->x));
    PetscCall(FromVec(basis, basis->x, FathomSpanColumn(basis, X, j)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanApply(FathomSpan *basis, PetscErrorCode (*op)(Mat, Vec, Vec), Mat A, PetscInt n, PetscReal X[],
                               PetscReal Y[])
{
  PetscInt group, nGroups;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(basis->ensemble, &group, &nGroups));
  for (PetscInt j = group; j < n; j += nGroups) {
    PetscCall(ToVec(basis, FathomSpanColumn(basis, X, j), basis->x));
    PetscCall(op(A, basis->x, basis->y));
    PetscCall(FromVec(basis, basis->y, FathomSpanColumn(basis, Y, j)));
  }
  for (PetscInt j = 0; j < n; j++)
    PetscCall(FathomEnsembleShareReals(basis->ensemble, j, basis->rows, FathomSpanColumn(basis, Y, j)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* C = alpha op(A) B + beta C on packed matrices, where C is m by n and k is the inner dimension. */
static PetscErrorCode Multiply(PetscBool transpose, PetscInt m, PetscInt n, PetscInt k, PetscReal alpha,
                               const PetscReal A[], const PetscReal B[], PetscReal beta, PetscReal C[])
{
  PetscBLASInt bm, bn, bk;

  PetscFunctionBegin;
  if (!k && beta == 0) PetscCall(PetscArrayzero(C, m * n));
  if (!m || !n || !k) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscBLASIntCast(m, &bm));
  PetscCall(PetscBLASIntCast(n, &bn));
  PetscCall(PetscBLASIntCast(k, &bk));
  PetscCallBLAS("BLASgemm", BLASgemm_(transpose ? "T" : "N", "N", &bm, &bn, &bk, &alpha, A, transpose ? &bk : &bm, B,
                                      &bk, &beta, C, &bm));
  PetscCall(PetscLogFlops(2.0 * m * n * k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanDot(const FathomSpan *basis, PetscInt m, const PetscReal X[], PetscInt n, const PetscReal Y[],
                             PetscReal C[])
{
  PetscFunctionBegin;
  PetscCall(Multiply(PETSC_TRUE, m, n, basis->rows, 1, X, Y, 0, C));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, C, m * n, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)basis->R)));
  PetscCall(FathomEnsembleShareReals(basis->ensemble, 0, m * n, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanSubtract(const FathomSpan *basis, PetscInt m, const PetscReal X[], PetscInt n,
                                  const PetscReal C[], PetscReal Y[])
{
  return Multiply(PETSC_FALSE, basis->rows, n, m, -1, X, C, 1, Y);
}

PetscErrorCode FathomSpanCombine(const FathomSpan *basis, const PetscReal X[], PetscInt n, const PetscReal C[],
                                 Vec vectors[])
{
  const PetscInt width = 16;
  PetscReal     *block;

  PetscFunctionBegin;
  PetscCall(FathomSpanCreateBlock(basis, width, &block));
  for (PetscInt j = 0; j < n; j++) {
    if (j % width == 0)
      PetscCall(Multiply(PETSC_FALSE, basis->rows, PetscMin(width, n - j), basis->size, 1, X,
                         C + (size_t)j * (size_t)basis->size, 0, block));
    PetscCall(ToVec(basis, FathomSpanColumn(basis, block, j % width), vectors[j]));
  }
  PetscCall(PetscFree(block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Projects the whole basis out of the n columns that follow it, twice, and multiplies them by R. */
static PetscErrorCode Project(FathomSpan *basis, PetscInt n, PetscReal work[])
{
  PetscReal *Y = FathomSpanColumn(basis, basis->V, basis->size);

  PetscFunctionBegin;
  for (int sweep = 0; sweep < 2; sweep++) {
    PetscCall(FathomSpanDot(basis, basis->size, basis->RV, n, Y, work));
    PetscCall(FathomSpanSubtract(basis, basis->size, basis->V, n, work, Y));
  }
  PetscCall(FathomSpanApply(basis, MatMult, basis->R, n, Y, FathomSpanColumn(basis, basis->RV, basis->size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Projects the columns from `first` on out of the next column and its product, and normalizes both if much is left. */
static PetscErrorCode Normalize(FathomSpan *basis, PetscInt first, PetscReal work[], PetscReal *before,
                                PetscBool *succeeded)
{
  const PetscInt n = basis->size - first;
  PetscReal     *V = FathomSpanColumn(basis, basis->V, first), *RV = FathomSpanColumn(basis, basis->RV, first);
  PetscReal     *v = FathomSpanColumn(basis, V, n), *Rv = FathomSpanColumn(basis, RV, n);
  PetscReal      after, scale;

  PetscFunctionBegin;
  PetscCall(FathomSpanDot(basis, 1, v, 1, Rv, before));
  for (int sweep = 0; sweep < 2; sweep++) {
    PetscCall(FathomSpanDot(basis, n, RV, 1, v, work));
    PetscCall(FathomSpanSubtract(basis, n, V, 1, work, v));
    PetscCall(FathomSpanSubtract(basis, n, RV, 1, work, Rv));
  }
  PetscCall(FathomSpanDot(basis, 1, v, 1, Rv, &after));
  *succeeded = FathomIsPositive(*before) && after > PetscSqr(cancellation) * *before;
  if (!*succeeded) PetscFunctionReturn(PETSC_SUCCESS);
  scale = 1 / PetscSqrtReal(after);
  for (PetscInt i = 0; i < basis->rows; i++) {
    v[i] *= scale;
    Rv[i] *= scale;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSpanExtend(FathomSpan *basis, PetscInt n, PetscBool *succeeded)
{
  const PetscInt first = basis->size, maxAttempts = 6;
  PetscReal     *work, square;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((first + n) * n, &work));
  PetscCall(Project(basis, n, work));
  *succeeded = PETSC_TRUE;
  while (*succeeded && basis->size < first + n) {
    PetscCall(Normalize(basis, first, work, &square, succeeded));
    for (PetscInt attempt = 1; !*succeeded && attempt < maxAttempts && !PetscIsInfOrNanReal(square); attempt++) {
      if (square <= 0 || attempt % 2 == 0)
        PetscCall(FathomSpanDraw(basis, 1, FathomSpanColumn(basis, basis->V, basis->size)));
      PetscCall(Project(basis, 1, work));
      PetscCall(Normalize(basis, 0, work, &square, succeeded));
    }
    if (*succeeded) basis->size++;
  }
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
