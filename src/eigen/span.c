/* A basis that is orthonormal in the inner product of R: block Gram-Schmidt, with one product with R for most columns. */
#include "src/eigen/span.h"
#include "src/linalg/array.h"
#include "src/linalg/block.h"
#include "src/linalg/bundle.h"

/* A column that shrinks below this fraction has lost digits of its orthogonality, and of its product with R. */
static const PetscReal cancellation = 1e-3;

PetscErrorCode SpanSetUp(FathomSpan *basis)
{
  Vec like;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(basis->R, &like, NULL));
  PetscCall(VecGetLocalSize(like, &basis->rows));
  PetscCall(VecDuplicateVecs(like, FATHOM_BUNDLE, &basis->x));
  PetscCall(VecDuplicateVecs(like, FATHOM_BUNDLE, &basis->y));
  PetscCall(VecDestroy(&like));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One spare entry keeps the blocks of a rank without rows from being NULL. */
static size_t Entries(const FathomSpan *basis, PetscInt n)
{
  return (size_t)n * (size_t)basis->rows + 1;
}

PetscErrorCode SpanReserve(FathomSpan *basis, PetscInt capacity)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscReal **block = k ? &basis->RV : &basis->V, *larger;

    PetscCall(SpanCreateBlock(basis, capacity, &larger));
    if (*block) PetscCall(KernelMemcpy(larger, *block, Entries(basis, basis->size) * sizeof(PetscReal)));
    PetscCall(KernelFree(block));
    *block = larger;
  }
  basis->capacity = capacity;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanReset(FathomSpan *basis)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&basis->V));
  PetscCall(KernelFree(&basis->RV));
  PetscCall(KernelFree(&basis->work.data));
  PetscCall(VecDestroyVecs(FATHOM_BUNDLE, &basis->x));
  PetscCall(VecDestroyVecs(FATHOM_BUNDLE, &basis->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanCreateBlock(const FathomSpan *basis, PetscInt n, PetscReal *block[])
{
  PetscFunctionBegin;
  PetscCall(KernelMalloc(Entries(basis, n) * sizeof(PetscReal), block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ToVec(const PetscReal column[], Vec v)
{
  return ArrayStoreVec(FATHOM_PRECISION_DOUBLE, 1, column, v);
}

static PetscErrorCode FromVec(Vec v, PetscReal column[])
{
  return ArrayLoadVec(FATHOM_PRECISION_DOUBLE, 1, v, column);
}

PetscErrorCode SpanDraw(FathomSpan *basis, PetscInt n, PetscReal X[])
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(FathomRandomFillVec(basis->seed, FATHOM_STREAM_PROBE, basis->draws++, basis->dm, basis->x[0]));
    PetscCall(FromVec(basis->x[0], SpanColumn(basis, X, j)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanApply(FathomSpan *basis, FathomMatManyFn *op, Mat A, PetscInt n, PetscReal X[], PetscReal Y[])
{
  PetscInt group, nGroups;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(basis->ensemble, &group, &nGroups));
  for (PetscInt first = group; first < n; first += FATHOM_BUNDLE * nGroups) {
    const PetscInt width = PetscMin(PetscCeilInt(n - first, nGroups), FATHOM_BUNDLE);

    for (PetscInt k = 0; k < width; k++) PetscCall(ToVec(SpanColumn(basis, X, first + k * nGroups), basis->x[k]));
    PetscCall(op(A, width, basis->x, basis->y));
    for (PetscInt k = 0; k < width; k++) PetscCall(FromVec(basis->y[k], SpanColumn(basis, Y, first + k * nGroups)));
  }
  for (PetscInt j = 0; j < n && nGroups > 1; j++) {
    if (j % nGroups == group) PetscCall(ToVec(SpanColumn(basis, Y, j), basis->y[0]));
    PetscCall(EnsembleShareVec(basis->ensemble, j, basis->y[0]));
    PetscCall(FromVec(basis->y[0], SpanColumn(basis, Y, j)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanDot(FathomSpan *basis, PetscInt m, const PetscReal X[], PetscInt n, const PetscReal Y[],
                       PetscReal C[])
{
  PetscFunctionBegin;
  PetscCall(BlockDot(basis->rows, m, X, n, Y, C, &basis->work));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, C, m * n, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)basis->R)));
  PetscCall(EnsembleShareReals(basis->ensemble, 0, m * n, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanSubtract(FathomSpan *basis, PetscInt m, const PetscReal X[], PetscInt n, const PetscReal C[],
                            PetscReal Y[])
{
  return BlockCombine(basis->rows, m, X, n, C, -1, 1, Y, &basis->work);
}

PetscErrorCode SpanCombine(FathomSpan *basis, const PetscReal X[], PetscInt n, const PetscReal C[], Vec vectors[])
{
  const PetscInt width = 16;
  PetscReal     *block;

  PetscFunctionBegin;
  PetscCall(SpanCreateBlock(basis, width, &block));
  for (PetscInt j = 0; j < n; j++) {
    if (j % width == 0)
      PetscCall(BlockCombine(basis->rows, basis->size, X, PetscMin(width, n - j), C + (size_t)j * (size_t)basis->size,
                             1, 0, block, &basis->work));
    PetscCall(ToVec(SpanColumn(basis, block, j % width), vectors[j]));
  }
  PetscCall(KernelFree(&block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanRotate(FathomSpan *basis, PetscInt n, const PetscReal C[])
{
  PetscReal *rotated;

  PetscFunctionBegin;
  PetscCall(SpanCreateBlock(basis, n, &rotated));
  for (int k = 0; k < 2; k++) {
    PetscReal *block = k ? basis->RV : basis->V;

    PetscCall(BlockCombine(basis->rows, basis->size, block, n, C, 1, 0, rotated, &basis->work));
    PetscCall(KernelMemcpy(block, rotated, sizeof(PetscReal) * n * basis->rows));
  }
  PetscCall(KernelFree(&rotated));
  basis->size = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Projects the whole basis out of the n columns that follow it, and multiplies them by R. Leaves the last coefficients. */
static PetscErrorCode Project(FathomSpan *basis, PetscInt n, int nSweeps, PetscReal work[])
{
  PetscReal *Y = SpanColumn(basis, basis->V, basis->size);

  PetscFunctionBegin;
  for (int sweep = 0; sweep < nSweeps; sweep++) {
    PetscCall(SpanDot(basis, basis->size, basis->RV, n, Y, work));
    PetscCall(SpanSubtract(basis, basis->size, basis->V, n, work, Y));
  }
  PetscCall(SpanApply(basis, MatMultMany_Internal, basis->R, n, Y, SpanColumn(basis, basis->RV, basis->size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One sweep is enough for columns that keep more than they lose by it, as those of a Krylov method do. */
static PetscErrorCode ProjectBlock(FathomSpan *basis, PetscInt n, PetscReal work[])
{
  const PetscInt m      = basis->size;
  PetscBool      enough = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(Project(basis, n, 1, work));
  for (PetscInt j = 0; j < n && m && enough; j++) {
    PetscReal kept;

    PetscCall(SpanDot(basis, 1, SpanColumn(basis, basis->V, m + j), 1, SpanColumn(basis, basis->RV, m + j), &kept));
    for (PetscInt i = 0; i < m; i++) kept -= PetscSqr(work[j * m + i]);
    enough = (PetscBool)(kept > 0);
  }
  if (!enough) PetscCall(Project(basis, n, 1, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Projects the columns from `first` on out of the next column and its product, and normalizes both if much is left. */
static PetscErrorCode Normalize(FathomSpan *basis, PetscInt first, PetscReal work[], PetscReal *before,
                                PetscBool *succeeded)
{
  const PetscInt n = basis->size - first;
  PetscReal     *V = SpanColumn(basis, basis->V, first), *RV = SpanColumn(basis, basis->RV, first);
  PetscReal     *v = SpanColumn(basis, V, n), *Rv = SpanColumn(basis, RV, n);
  PetscReal      after, scale;

  PetscFunctionBegin;
  PetscCall(SpanDot(basis, 1, v, 1, Rv, before));
  for (int sweep = 0; sweep < 2; sweep++) {
    PetscCall(SpanDot(basis, n, RV, 1, v, work));
    PetscCall(SpanSubtract(basis, n, V, 1, work, v));
    PetscCall(SpanSubtract(basis, n, RV, 1, work, Rv));
  }
  PetscCall(SpanDot(basis, 1, v, 1, Rv, &after));
  *succeeded = IsPositive(*before) && after > PetscSqr(cancellation) * *before;
  if (!*succeeded) PetscFunctionReturn(PETSC_SUCCESS);
  scale = 1 / PetscSqrtReal(after);
  PetscCall(ArrayCombine(FATHOM_PRECISION_DOUBLE, basis->rows, scale, v, 0, v, v));
  PetscCall(ArrayCombine(FATHOM_PRECISION_DOUBLE, basis->rows, scale, Rv, 0, Rv, Rv));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpanExtend(FathomSpan *basis, PetscInt n, PetscBool *succeeded)
{
  const PetscInt first = basis->size, maxAttempts = 6;
  PetscReal     *work, square;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((first + n) * n, &work));
  PetscCall(ProjectBlock(basis, n, work));
  *succeeded = PETSC_TRUE;
  while (*succeeded && basis->size < first + n) {
    PetscCall(Normalize(basis, first, work, &square, succeeded));
    for (PetscInt attempt = 1; !*succeeded && attempt < maxAttempts && !PetscIsInfOrNanReal(square); attempt++) {
      if (square <= 0 || attempt % 2 == 0) PetscCall(SpanDraw(basis, 1, SpanColumn(basis, basis->V, basis->size)));
      PetscCall(Project(basis, 1, 2, work));
      PetscCall(Normalize(basis, 0, work, &square, succeeded));
    }
    if (*succeeded) basis->size++;
  }
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
