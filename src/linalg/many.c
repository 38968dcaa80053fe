/* Operations on many vectors at once. */
#include "src/linalg/many.h"
#include "src/linalg/array.h"
#include "src/linalg/block.h"
#include "src/linalg/bundle.h"
#include "src/linalg/operator.h"

/* So many vectors are copied into a block at a time, which must serve at least so many others. */
enum { CHUNK = 32, FEWEST = 4 };

static PetscErrorCode Apply(Mat A, const char name[], PetscErrorCode (*single)(Mat, Vec, Vec), PetscInt n,
                            const Vec x[], const Vec y[])
{
  FathomMatManyFn *many;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)A, name, &many));
  if (many && n) PetscCall(many(A, n, x, y));
  for (PetscInt j = 0; j < n && !many; j++) PetscCall(single(A, x[j], y[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSolveMany_Internal(Mat A, PetscInt n, const Vec x[], const Vec y[])
{
  return Apply(A, FATHOM_MAT_SOLVE_MANY, MatSolve, n, x, y);
}

typedef struct {
  FathomOperator   op;
  PetscObjectState state;
} Copy;

static const char copyKey[] = "FathomCopy";

static PetscErrorCode DestroyCopy(FathomCtxAddress ctx)
{
  Copy **copy = ctx;

  PetscFunctionBegin;
  PetscCall(OperatorDestroy_Internal(&(*copy)->op));
  PetscCall(PetscFree(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyByCopy(Mat A, Copy *copy, PetscInt n, const Vec x[], const Vec y[])
{
  FathomVecView in, out;

  PetscFunctionBegin;
  if (!copy->op) PetscCall(OperatorCreate(A, FATHOM_PRECISION_DOUBLE, 1, &copy->op));
  else if (copy->state != ((PetscObject)A)->state) PetscCall(OperatorUpdate(copy->op, A, 1));
  copy->state = ((PetscObject)A)->state;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(VecGetView_Internal(x[j], FATHOM_READ, &in));
    PetscCall(VecGetView_Internal(y[j], FATHOM_WRITE, &out));
    PetscCall(copy->op->mult(copy->op, in.values, out.values));
    PetscCall(VecRestoreView_Internal(&out));
    PetscCall(VecRestoreView_Internal(&in));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAllowCopy_Internal(Mat A)
{
  PetscBool plain;
  Copy     *copy;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)A, &plain, MATSEQAIJ, MATMPIAIJ, ""));
  if (!plain) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&copy));
  PetscCall(PetscObjectContainerCompose((PetscObject)A, copyKey, copy, DestroyCopy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMultMany_Internal(Mat A, PetscInt n, const Vec x[], const Vec y[])
{
  Copy *copy;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)A, copyKey, &copy));
  if (copy && (copy->op || n >= FATHOM_BUNDLE)) CallOn(PETSC_TRUE, MultiplyByCopy(A, copy, n, x, y));
  else PetscCall(Apply(A, FATHOM_MAT_MULT_MANY, MatMult, n, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(PetscInt rows, PetscInt n, const Vec x[], FathomScratch *block)
{
  PetscFunctionBegin;
  PetscCall(ScratchReserve(block, sizeof(PetscReal) * ((size_t)rows * n + 1)));
  for (PetscInt j = 0; j < n; j++)
    PetscCall(ArrayLoadVec(FATHOM_PRECISION_DOUBLE, 1, x[j], (PetscReal *)block->data + (size_t)j * rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies by the chunks of X in turn. The one of the two matrices that is NULL tells which way. */
static PetscErrorCode Multiply(PetscInt m, const Vec X[], PetscInt n, const Vec Y[], const PetscReal given[],
                               PetscReal found[])
{
  FathomScratch left = {0}, right = {0}, work = {0};
  PetscReal    *part;
  PetscInt      rows;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(Y[0], &rows));
  PetscCall(PetscMalloc1((size_t)CHUNK * n, &part));
  PetscCall(Load(rows, n, Y, &right));
  for (PetscInt first = 0; first < m; first += CHUNK) {
    const PetscInt width = PetscMin(CHUNK, m - first);

    PetscCall(Load(rows, width, X + first, &left));
    for (PetscInt j = 0; j < n && given; j++)
      PetscCall(PetscArraycpy(part + j * width, given + (size_t)j * m + first, width));
    if (given) PetscCall(BlockCombine(rows, width, left.data, n, part, 1, 1, right.data, &work));
    else PetscCall(BlockDot(rows, width, left.data, n, right.data, part, &work));
    for (PetscInt j = 0; j < n && found; j++)
      PetscCall(PetscArraycpy(found + (size_t)j * m + first, part + j * width, width));
  }
  for (PetscInt j = 0; j < n && given; j++)
    PetscCall(ArrayStoreVec(FATHOM_PRECISION_DOUBLE, 1, (PetscReal *)right.data + (size_t)j * rows, Y[j]));
  PetscCall(PetscFree(part));
  PetscCall(KernelFree(&left.data));
  PetscCall(KernelFree(&right.data));
  PetscCall(KernelFree(&work.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecDotMany_Internal(PetscInt m, const Vec X[], PetscInt n, const Vec Y[], PetscReal C[])
{
  PetscBool host;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n && n < FEWEST && m; j++) PetscCall(VecMDot(Y[j], m, X, C + (size_t)j * m));
  if (n < FEWEST || !m) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecIsForHost_Internal(Y[0], &host));
  CallOn(host, Multiply(m, X, n, Y, NULL, C));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, C, m * n, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)Y[0])));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecAddMany_Internal(PetscInt m, const Vec X[], PetscInt n, const PetscReal C[], const Vec Y[])
{
  PetscBool host;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n && n < FEWEST && m; j++) PetscCall(VecMAXPY(Y[j], m, C + (size_t)j * m, (Vec *)X));
  if (n < FEWEST || !m) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecIsForHost_Internal(Y[0], &host));
  CallOn(host, Multiply(m, X, n, Y, C, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecCombine_Internal(Vec y, int n, const PetscReal weights[], const Vec x[])
{
  PetscReal used[4];
  Vec       vectors[4];
  PetscInt  count = 0;

  PetscFunctionBegin;
  for (int k = 0; k < n; k++) {
    used[count]    = weights[k];
    vectors[count] = x[k];
    count += x[k] && weights[k] != 0;
  }
  if (count == 1 && used[0] == 1) PetscCall(VecCopy(vectors[0], y));
  else PetscCall(count ? VecMAXPBY(y, count, used, 0, vectors) : VecZeroEntries(y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
