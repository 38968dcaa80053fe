/* Limited-memory BFGS. With U the upper triangle of S'Y, each loop of the two-loop recursion is a solve with U. */
#include "src/linalg/pairs.h"

static size_t Entry(PetscInt i, PetscInt j)
{
  return (size_t)j * (size_t)(j + 1) / 2 + (size_t)i;
}

PetscErrorCode PairsReset(FathomPairs *pairs)
{
  PetscFunctionBegin;
  pairs->n = 0;
  PetscCall(StoreReset(&pairs->s));
  PetscCall(StoreReset(&pairs->y));
  PetscCall(PetscFree(pairs->columns));
  PetscCall(PetscFree(pairs->byColumn));
  PetscCall(PetscFree(pairs->worth));
  PetscCall(PetscFree(pairs->products));
  PetscCall(PetscFree(pairs->deflation));
  PetscCall(PetscFree(pairs->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Least(const FathomPairs *pairs)
{
  PetscInt least = 0;

  for (PetscInt j = 1; j < pairs->n; j++) {
    if (pairs->worth[j] < pairs->worth[least]) least = j;
  }
  return least;
}

PetscBool PairsWants(const FathomPairs *pairs, PetscReal worth)
{
  return (PetscBool)(pairs->n < pairs->max || (pairs->n && pairs->worth[Least(pairs)] < worth));
}

/* Moves the column of pair k to the end, and closes the gap. */
static void Retire(FathomPairs *pairs, PetscInt k)
{
  const PetscInt column = pairs->columns[k];

  for (PetscInt j = k; j < pairs->n - 1; j++) {
    pairs->columns[j] = pairs->columns[j + 1];
    pairs->worth[j]   = pairs->worth[j + 1];
    for (PetscInt i = 0; i <= j; i++) pairs->products[Entry(i, j)] = pairs->products[Entry(i + (i >= k), j + 1)];
  }
  pairs->columns[pairs->n - 1] = column;
}

/* Makes room for one more pair. */
static PetscErrorCode Reserve(FathomPairs *pairs)
{
  const size_t n = (size_t)pairs->n + 1;

  PetscFunctionBegin;
  PetscCall(PetscRealloc(n * sizeof(PetscInt), &pairs->columns));
  PetscCall(PetscRealloc(n * sizeof(PetscReal), &pairs->worth));
  PetscCall(PetscRealloc(Entry(0, pairs->n + 1) * sizeof(PetscScalar), &pairs->products));
  PetscCall(PetscRealloc(n * sizeof(PetscScalar), &pairs->deflation));
  PetscCall(PetscRealloc(n * sizeof(PetscScalar), &pairs->work));
  PetscCall(PetscRealloc((n + 1) * sizeof(PetscScalar), &pairs->byColumn));
  pairs->columns[pairs->n] = pairs->n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PairsAdd(FathomPairs *pairs, Vec s, Vec y, Vec Ny, PetscReal worth)
{
  PetscReal curvature, scale;
  PetscInt  j;

  PetscFunctionBegin;
  if (!PairsWants(pairs, worth)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Reserve(pairs));
  PetscCall(StoreDot(&pairs->s, 0, pairs->n, s, Ny, pairs->byColumn));
  curvature = pairs->byColumn[pairs->n];
  if (!IsPositive(curvature)) PetscFunctionReturn(PETSC_SUCCESS);
  if (pairs->n < pairs->max) pairs->n++;
  else Retire(pairs, Least(pairs));
  j               = pairs->n - 1;
  scale           = 1 / PetscSqrtReal(curvature);
  pairs->worth[j] = worth;
  for (PetscInt i = 0; i < j; i++) pairs->products[Entry(i, j)] = scale * pairs->byColumn[pairs->columns[i]];
  pairs->products[Entry(j, j)] = 1;
  PetscCall(StoreSet(&pairs->s, pairs->columns[j], scale, s));
  PetscCall(StoreSet(&pairs->y, pairs->columns[j], scale, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PairsGet(const FathomPairs *pairs, PetscInt j, Vec s, Vec y)
{
  const PetscReal one = 1;

  PetscFunctionBegin;
  PetscCall(StoreCombine(&pairs->s, pairs->columns[j], 1, &one, 0, NULL, s));
  PetscCall(StoreCombine(&pairs->y, pairs->columns[j], 1, &one, 0, NULL, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PairsDeflate(FathomPairs *pairs, Vec r, Vec base, Vec t)
{
  PetscScalar *a = pairs->deflation;

  PetscFunctionBegin;
  PetscCall(StoreDot(&pairs->s, 0, pairs->n, NULL, r, pairs->byColumn));
  for (PetscInt j = 0; j < pairs->n; j++) a[j] = pairs->byColumn[pairs->columns[j]];
  for (PetscInt j = pairs->n - 1; j >= 0; j--) {
    /* The failure shows in r itself. */
    if (PetscIsInfOrNanScalar(a[j])) a[j] = 0;
    for (PetscInt i = 0; i < j; i++) a[i] -= pairs->products[Entry(i, j)] * a[j];
    pairs->byColumn[pairs->columns[j]] = -a[j];
  }
  PetscCall(StoreCombine(&pairs->y, 0, pairs->n, pairs->byColumn, 1, base, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PairsCorrect(FathomPairs *pairs, Vec z, Vec base, Vec t, Vec deflated, PetscReal *product)
{
  PetscScalar *b = pairs->work;

  PetscFunctionBegin;
  PetscCall(StoreDot(&pairs->y, 0, pairs->n, deflated, z, pairs->byColumn));
  if (deflated) *product = pairs->byColumn[pairs->n];
  for (PetscInt j = 0; j < pairs->n; j++) {
    b[j] = pairs->deflation[j] - pairs->byColumn[pairs->columns[j]];
    for (PetscInt i = 0; i < j; i++) b[j] -= pairs->products[Entry(i, j)] * b[i];
    if (PetscIsInfOrNanScalar(b[j])) b[j] = 0;
    pairs->byColumn[pairs->columns[j]] = b[j];
    if (deflated) *product += PetscSqr(pairs->deflation[j]);
  }
  PetscCall(StoreCombine(&pairs->s, 0, pairs->n, pairs->byColumn, 1, base, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}
