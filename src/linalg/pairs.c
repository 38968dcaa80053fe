/* Limited-memory BFGS. With U the upper triangle of S'Y, each loop of the two-loop recursion is a solve with U. */
#include "src/linalg/pairs.h"

static size_t Entry(PetscInt i, PetscInt j)
{
  return (size_t)j * (size_t)(j + 1) / 2 + (size_t)i;
}

PetscErrorCode FathomPairsReset(FathomPairs *pairs)
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < pairs->n; j++) {
    PetscCall(VecDestroy(&pairs->s[j]));
    PetscCall(VecDestroy(&pairs->y[j]));
  }
  pairs->n = 0;
  PetscCall(PetscFree(pairs->s));
  PetscCall(PetscFree(pairs->y));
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

PetscBool FathomPairsWants(const FathomPairs *pairs, PetscReal worth)
{
  return (PetscBool)(pairs->n < pairs->max || (pairs->n && pairs->worth[Least(pairs)] < worth));
}

/* Moves the vectors of pair k to the end, and closes the gap. */
static void Retire(FathomPairs *pairs, PetscInt k)
{
  const Vec s = pairs->s[k], y = pairs->y[k];

  for (PetscInt j = k; j < pairs->n - 1; j++) {
    pairs->s[j]     = pairs->s[j + 1];
    pairs->y[j]     = pairs->y[j + 1];
    pairs->worth[j] = pairs->worth[j + 1];
    for (PetscInt i = 0; i <= j; i++) pairs->products[Entry(i, j)] = pairs->products[Entry(i + (i >= k), j + 1)];
  }
  pairs->s[pairs->n - 1] = s;
  pairs->y[pairs->n - 1] = y;
}

static PetscErrorCode Grow(FathomPairs *pairs, Vec like)
{
  const size_t n = (size_t)++pairs->n;

  PetscFunctionBegin;
  PetscCall(PetscRealloc(n * sizeof(Vec), &pairs->s));
  PetscCall(PetscRealloc(n * sizeof(Vec), &pairs->y));
  PetscCall(PetscRealloc(n * sizeof(PetscReal), &pairs->worth));
  PetscCall(PetscRealloc(Entry(0, pairs->n) * sizeof(PetscScalar), &pairs->products));
  PetscCall(PetscRealloc(n * sizeof(PetscScalar), &pairs->deflation));
  PetscCall(PetscRealloc(n * sizeof(PetscScalar), &pairs->work));
  PetscCall(VecDuplicate(like, &pairs->s[n - 1]));
  PetscCall(VecDuplicate(like, &pairs->y[n - 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPairsAdd(FathomPairs *pairs, Vec s, Vec y, Vec Ny, PetscReal worth)
{
  PetscReal curvature, scale;
  PetscInt  j;

  PetscFunctionBegin;
  if (!FathomPairsWants(pairs, worth)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDot(s, Ny, &curvature));
  if (!FathomIsPositive(curvature)) PetscFunctionReturn(PETSC_SUCCESS);
  if (pairs->n < pairs->max) PetscCall(Grow(pairs, s));
  else Retire(pairs, Least(pairs));
  j               = pairs->n - 1;
  scale           = 1 / PetscSqrtReal(curvature);
  pairs->worth[j] = worth;
  PetscCall(VecMDot(Ny, j, pairs->s, &pairs->products[Entry(0, j)]));
  for (PetscInt i = 0; i < j; i++) pairs->products[Entry(i, j)] *= scale;
  pairs->products[Entry(j, j)] = 1;
  PetscCall(VecAXPBY(pairs->s[j], scale, 0, s));
  PetscCall(VecAXPBY(pairs->y[j], scale, 0, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPairsDeflate(FathomPairs *pairs, Vec r, PetscReal keep, Vec t)
{
  PetscScalar *a = pairs->deflation;

  PetscFunctionBegin;
  PetscCall(VecMDot(r, pairs->n, pairs->s, a));
  for (PetscInt j = pairs->n - 1; j >= 0; j--) {
    /* The failure shows in r itself. */
    if (PetscIsInfOrNanScalar(a[j])) a[j] = 0;
    for (PetscInt i = 0; i < j; i++) a[i] -= pairs->products[Entry(i, j)] * a[j];
  }
  for (PetscInt j = 0; j < pairs->n; j++) pairs->work[j] = -a[j];
  PetscCall(VecMAXPBY(t, pairs->n, pairs->work, keep, pairs->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPairsCorrect(FathomPairs *pairs, Vec z, PetscReal keep, Vec t)
{
  PetscScalar *b = pairs->work;

  PetscFunctionBegin;
  PetscCall(VecMDot(z, pairs->n, pairs->y, b));
  for (PetscInt j = 0; j < pairs->n; j++) {
    b[j] = pairs->deflation[j] - b[j];
    for (PetscInt i = 0; i < j; i++) b[j] -= pairs->products[Entry(i, j)] * b[i];
    if (PetscIsInfOrNanScalar(b[j])) b[j] = 0;
  }
  PetscCall(VecMAXPBY(t, pairs->n, b, keep, pairs->s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
