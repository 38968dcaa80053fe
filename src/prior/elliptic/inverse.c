/* FathomPrior: all its pointwise variances at once, from the entries of an inverse that a sparse factorization gives. */
#include "src/prior/elliptic/elliptic.h"
#include "src/linalg/aij.h"
#include "src/linalg/definite.h"

/* Beyond these, a factor and the copies of the matrices take too much of one rank's memory and time. */
enum { MAX_PLANE = 500000, MAX_SPACE = 100000 };

PetscErrorCode PriorCanInvert(FathomPrior prior, PetscReal solves, PetscBool *can)
{
  PetscBool sparse[2] = {PETSC_FALSE, prior->parts->mass.lumped};
  PetscInt  N, dim = 3;
  PetscReal cost;

  PetscFunctionBegin;
  if (Elliptic(prior)->K) PetscCall(MatIsAIJ_Internal(Elliptic(prior)->K, &sparse[0]));
  if (!prior->parts->mass.lumped) PetscCall(MatIsAIJ_Internal(prior->M, &sparse[1]));
  if (prior->dm) PetscCall(DMGetFieldDimension_Internal(prior->dm, &dim));
  PetscCall(VecGetSize(prior->mean, &N));
  /* The work is the cube of the unknowns in a cross section, and that of a solve goes with all. */
  cost = dim == 3 ? PetscPowReal((PetscReal)N, 4.0 / 3) / 1500 : PetscSqrtReal((PetscReal)N);
  *can = (PetscBool)(PetscDefined(HAVE_SUITESPARSE) && sparse[0] && sparse[1] &&
                     N <= (dim == 3 ? MAX_SPACE : MAX_PLANE) && cost <= solves);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* K + sign S M, with the entries of M in its pattern even without shifts. */
static PetscErrorCode Shift(Mat K, Mat M, PetscReal sign, Vec shifts, Mat *A)
{
  PetscFunctionBegin;
  PetscCall(MatDuplicate(M, shifts ? MAT_COPY_VALUES : MAT_DO_NOT_COPY_VALUES, A));
  if (shifts) PetscCall(MatDiagonalScale(*A, shifts, NULL));
  PetscCall(MatAYPX(*A, sign, K, UNKNOWN_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorInvert(FathomPrior prior, Vec shifts, Vec diagonal, PetscReal *trace)
{
  const PetscInt  n         = shifts ? 2 : 1;
  const PetscReal weights[] = {shifts ? 0.5 : 1, -0.5};
  Mat             K, M, A[2];

  PetscFunctionBegin;
  /* CHOLMOD works on the host. */
  PetscCall(MatConvert(Elliptic(prior)->K, MATAIJ, MAT_INITIAL_MATRIX, &K));
  PetscCall(MatConvert(prior->M, MATAIJ, MAT_INITIAL_MATRIX, &M));
  for (PetscInt k = 0; k < n; k++) PetscCall(Shift(K, M, k ? 1 : -1, shifts, &A[k]));
  PetscCall(MatDestroy(&K));
  if (shifts) {
    PetscCall(VecCopy(shifts, diagonal));
    PetscCall(VecReciprocal(diagonal));
    PetscCall(MatDiagonalScale(M, diagonal, NULL));
  }
  PetscCall(MatSumInverses_Internal(n, weights, A, M, diagonal, trace));
  if (shifts) PetscCall(VecPointwiseDivide(diagonal, diagonal, shifts));
  for (PetscInt k = 0; k < n; k++) PetscCall(MatDestroy(&A[k]));
  PetscCall(MatDestroy(&M));
  PetscFunctionReturn(PETSC_SUCCESS);
}
