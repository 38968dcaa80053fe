/* FathomPrior: all its pointwise variances at once, from the entries of an inverse that a sparse factorization gives. */
#include "src/prior/elliptic/elliptic.h"
#include "src/linalg/aij.h"
#include "src/linalg/selected.h"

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
  if (prior->dm) PetscCall(DMGetFieldDimension_Internal(prior->dm, &dim));
  PetscCall(VecGetSize(prior->mean, &N));
  /* For each unknown the work is the square of those in a cross section, and that of a solve is constant. */
  cost = dim == 3 ? PetscPowReal((PetscReal)N, 4.0 / 3) / 1500 : (PetscReal)N / 200;
  *can = (PetscBool)(PetscDefined(HAVE_MUMPS) && sparse[0] && sparse[1] && N <= (dim == 3 ? MAX_SPACE : MAX_PLANE) &&
                     cost <= solves);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Select(FathomPrior prior, Mat A, Mat M, Vec diagonal, PetscReal *trace)
{
  MatFactorInfo  info;
  MatFactorError error;
  Mat            F;

  PetscFunctionBegin;
  PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatSetOptionsPrefixFactor(A, prior->hdr.prefix));
  PetscCall(MatAppendOptionsPrefixFactor(A, "estimator_"));
  PetscCall(MatGetFactor(A, MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY, &F));
#if PetscDefined(HAVE_MUMPS)
  PetscCall(MatMumpsSetIcntl(F, 7, 5)); /* nested dissection, whose tree has short paths to the root */
#endif
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatCholeskyFactorSymbolic(F, A, NULL, &info));
  PetscCall(MatCholeskyFactorNumeric(F, A, &info));
  PetscCall(MatFactorGetError(F, &error));
  *trace = INFINITY;
  if (error == MAT_FACTOR_NOERROR) PetscCall(MatSelectInverse_Internal(F, M, diagonal, trace));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorInvert(FathomPrior prior, Vec shifts, Vec diagonal, PetscReal *trace)
{
  Mat A, M;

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
  PetscCall(Select(prior, A, M, diagonal, trace));
  if (shifts) PetscCall(VecPointwiseDivide(diagonal, diagonal, shifts));
  PetscCall(MatDestroy(&M));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
