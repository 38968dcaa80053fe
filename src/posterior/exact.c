/*
  FathomLaplace: all eigenpairs, from the dense Hessian H and prior covariance C.

  With C = V D^2 V^T and S = V D, the pairs are those of S^T H S = Q diag(lambda) Q^T, with U = S Q and R U = V inv(D) Q.
  Starting from C, not from R, leaves the errors of the solves in the directions that have the least variance.
*/
#include "src/posterior/laplace.h"
#include <fathom/hints.h>
#include "src/covariance/covariance.h"
#include "src/linalg/bundle.h"
#include "src/linalg/many.h"
#include "src/linalg/unit.h"
#include "src/prior/interface/prior.h"

/* PETSc's dense products collect their second factor on every rank, so they get a few columns of it at a time. */
enum { MAX_DIMENSION = 20000, BLOCK = 256 };

/* Products with unit vectors, which the groups divide among them. Without H they are those of the covariance. */
static PetscErrorCode Tabulate(FathomLaplace laplace, Mat H, Mat A)
{
  FathomPrior prior;
  PetscInt    group, nGroups, N;
  PetscReal   size;
  Vec        *units, *products, column;

  PetscFunctionBegin;
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &group, &nGroups));
  PetscCall(VecGetSize(laplace->mean, &N));
  PetscCall(VecDuplicateVecs(laplace->mean, FATHOM_BUNDLE, &units));
  PetscCall(VecDuplicateVecs(laplace->mean, FATHOM_BUNDLE, &products));
  for (PetscInt start = 0; start < N && !laplace->reason; start += FATHOM_BUNDLE * nGroups) {
    const PetscInt end = PetscMin(start + FATHOM_BUNDLE * nGroups, N);
    PetscInt       n   = 0;

    for (PetscInt j = start + group; j < end; j += nGroups) PetscCall(VecSetUnit_Internal(units[n++], j));
    if (n)
      PetscCall(H ? MatMultMany_Internal(H, n, units, products) : PriorApplyCovariances(prior, 0, n, units, products));
    for (PetscInt j = start; j < end; j++) {
      PetscCall(MatDenseGetColumnVecWrite(A, j, &column));
      if (j % nGroups == group) PetscCall(VecCopy(products[(j - start) / nGroups], column));
      PetscCall(EnsembleShareVec(laplace->ensemble, j, column));
      PetscCall(VecNorm(column, NORM_1, &size));
      PetscCall(MatDenseRestoreColumnVecWrite(A, j, &column));
      if (PetscIsInfOrNanReal(size))
        laplace->reason = H ? FATHOM_LAPLACE_DIVERGED_HESSIAN : FATHOM_LAPLACE_DIVERGED_PRIOR;
    }
    if (H) laplace->nApplications += end - start;
    PetscCall(
      LaplaceProgress(laplace, H ? "Hessian applications" : "columns of the prior's covariance", start, end, N));
  }
  PetscCall(VecDestroyVecs(FATHOM_BUNDLE, &units));
  PetscCall(VecDestroyVecs(FATHOM_BUNDLE, &products));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef PetscErrorCode Product(Mat, Mat, MatReuse, PetscReal, Mat *);

/* C = A B or A^T B, where C may be B. */
static PetscErrorCode Multiply(Product *product, Mat A, Mat B, Mat C)
{
  PetscInt N;
  Mat      block, result;

  PetscFunctionBegin;
  PetscCall(MatGetSize(B, NULL, &N));
  for (PetscInt first = 0; first < N; first += BLOCK) {
    const PetscInt end = PetscMin(first + BLOCK, N);

    PetscCall(MatDenseGetSubMatrix(B, PETSC_DECIDE, PETSC_DECIDE, first, end, &block));
    PetscCall(product(A, block, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &result));
    PetscCall(MatProductClear(result));
    PetscCall(MatDenseRestoreSubMatrix(B, &block));
    PetscCall(MatDenseGetSubMatrix(C, PETSC_DECIDE, PETSC_DECIDE, first, end, &block));
    PetscCall(MatCopy(result, block, SAME_NONZERO_PATTERN));
    PetscCall(MatDenseRestoreSubMatrix(C, &block));
    PetscCall(MatDestroy(&result));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vectors are the last n columns of S Q, from the right. */
static PetscErrorCode Combine(Mat S, Mat Q, Mat work, PetscInt n, Vec vectors[])
{
  PetscInt N;
  Vec      column;

  PetscFunctionBegin;
  PetscCall(MatGetSize(Q, NULL, &N));
  PetscCall(Multiply(MatMatMult, S, Q, work));
  for (PetscInt k = 0; k < n; k++) {
    PetscCall(MatDenseGetColumnVecRead(work, N - 1 - k, &column));
    PetscCall(VecCopy(column, vectors[k]));
    PetscCall(MatDenseRestoreColumnVecRead(work, N - 1 - k, &column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The signs of a dense solver depend on its rounding. These depend on the seed and the mesh alone. */
static PetscErrorCode ChooseSigns(FathomLaplace laplace)
{
  FathomPrior prior;
  DM          dm;
  Vec         probe;

  PetscFunctionBegin;
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(VecDuplicate(laplace->mean, &probe));
  PetscCall(FathomRandomFillVec(laplace->seed, FATHOM_STREAM_PROBE, 0, dm, probe));
  for (PetscInt k = 0; k < laplace->n; k++) {
    PetscReal product;

    PetscCall(VecDot(laplace->U[k], probe, &product));
    if (product < 0) PetscCall(VecScale(laplace->U[k], -1));
    if (product < 0) PetscCall(VecScale(laplace->RU[k], -1));
  }
  PetscCall(VecDestroy(&probe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* S and H come with the two tables, and are overwritten. */
static PetscErrorCode Diagonalize(FathomLaplace laplace, Mat F, Mat S, Mat H, FathomSpectrum *spectrum)
{
  PetscReal *values;
  PetscInt   N, n = 0;
  Mat        Q;
  Vec        roots;

  PetscFunctionBegin;
  PetscCall(MatGetSize(S, &N, NULL));
  PetscCall(DenseDiagonalize(S, F, S, &roots));
  PetscCall(MatDiagonalScale(S, NULL, roots));
  PetscCall(MatDuplicate(S, MAT_DO_NOT_COPY_VALUES, &Q));
  PetscCall(Multiply(MatMatMult, H, S, Q));
  PetscCall(Multiply(MatTransposeMatMult, S, Q, Q));
  PetscCall(PetscMalloc1(N, &values));
  PetscCall(MatCyclicEigensolve(Q, F, values, Q));
  while (n < N && values[N - 1 - n] > -1) n++;
  *spectrum         = (FathomSpectrum){.dimension = N, .subspace = N};
  laplace->largest  = values[N - 1];
  laplace->smallest = values[0];
  if (values[N - 1] < FATHOM_EIGEN_STIFF) laplace->error = 0;
  PetscCall(LaplaceAllocate(laplace, n));
  for (PetscInt k = 0; k < n; k++) laplace->values[k] = values[N - 1 - k];
  PetscCall(PetscFree(values));
  PetscCall(Combine(S, Q, H, n, laplace->U));
  PetscCall(VecPow(roots, -2));
  PetscCall(MatDiagonalScale(S, NULL, roots));
  PetscCall(Combine(S, Q, H, n, laplace->RU));
  PetscCall(ChooseSigns(laplace));
  PetscCall(VecDestroy(&roots));
  PetscCall(MatDestroy(&Q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPrefix(FathomLaplace laplace, Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatSetOptionsPrefixFactor(A, laplace->hdr.prefix));
  PetscCall(MatAppendOptionsPrefixFactor(A, "laplace_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceCheckExact(FathomLaplace laplace)
{
  FathomPrior prior;
  Vec         mean;
  PetscInt    N;
  PetscReal   value;
  Mat         trial;

  PetscFunctionBegin;
  if (!laplace->exact) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(VecGetSize(mean, &N));
  PetscCheck(N <= MAX_DIMENSION, laplace->hdr.comm, PETSC_ERR_SUP,
             "The exact Laplace approximation is for at most %d parameters, not %" PetscInt_FMT "; use -laplace",
             MAX_DIMENSION, N);
  /* A missing back end shows now, and not after all the solves. */
  PetscCall(MatCreateDense(laplace->hdr.comm, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, &trial));
  PetscCall(MatAssemblyBegin(trial, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(trial, MAT_FINAL_ASSEMBLY));
  PetscCall(SetPrefix(laplace, trial));
  PetscCall(MatCyclicEigensolve(trial, NULL, &value, NULL));
  PetscCall(MatDestroy(&trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceSolveExactly(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum)
{
  Mat tables[2], F;

  PetscFunctionBegin;
  PetscCall(LaplaceCheckExact(laplace));
  /* Three matrices here, and four in the eigensolver */
  for (int k = 0; k < 2; k++) PetscCall(DenseCreate(laplace->mean, 7, "exact Laplace approximation", &tables[k]));
  PetscCall(Tabulate(laplace, NULL, tables[0]));
  PetscCall(FathomMatSetTolerance(H, 0));
  PetscCall(Tabulate(laplace, H, tables[1]));
  PetscCall(SetPrefix(laplace, tables[0]));
  PetscCall(MatGetFactor(tables[0], MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  if (!laplace->reason) PetscCall(Diagonalize(laplace, F, tables[0], tables[1], spectrum));
  PetscCall(MatDestroy(&F));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&tables[k]));
  /* Every unit vector has a part in the stiffest directions, whose errors then bury the small eigenvalues. */
  if (!laplace->reason && laplace->largest > 100 * FATHOM_EIGEN_STIFF &&
      spectrum->dimension <= FATHOM_EIGEN_MAX_SUBSPACE)
    PetscCall(LaplaceEigensolve(laplace, H, spectrum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetExact - Chooses to compute all eigenpairs, from dense matrices, in place of the largest few

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- exact   - whether to; the rank, the threshold and the subspace are then not used

  Options Database Keys:
+ -laplace_exact        - compute all
- -laplace_mat_cyclic_* - the options of `MATSOLVERCYCLIC`, which finds them

  Level: intermediate

  Note:
  It applies the Hessian, with its solves at their full tolerance, and the prior's covariance once for each parameter,
  of which there may be at most 20000. The variances are then exact too, without further solves. If an eigenvalue
  exceeds 1e11, the dense Hessian has lost the small ones, and the Krylov eigensolver goes over the whole space instead.

.seealso: `FathomLaplace`, `FathomLaplaceGetExact()`, `FathomLaplaceGetSmallestEigenvalue()`, `MatCyclicEigensolve()`
@*/
PetscErrorCode FathomLaplaceSetExact(FathomLaplace laplace, PetscBool exact)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidLogicalCollectiveBool(laplace, exact, 2);
  laplace->exact = exact;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetExact - Gets what `FathomLaplaceSetExact()` sets

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. exact - whether all eigenpairs are computed

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetExact()`
@*/
PetscErrorCode FathomLaplaceGetExact(FathomLaplace laplace, PetscBool *exact)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(exact, 2);
  *exact = laplace->exact;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetSmallestEigenvalue - Gets the smallest eigenvalue that `FathomLaplaceSolve()` saw, kept or not

  Not Collective

  Input Parameter:
. laplace - the approximation, from a solve with a positive reason

  Output Parameter:
. value - the eigenvalue; unless the approximation is exact, it is only a bound from above

  Level: advanced

  Note:
  The point is a strict minimum if the smallest eigenvalue of the full Hessian is above -1.

.seealso: `FathomLaplace`, `FathomLaplaceSetExact()`, `FathomLaplaceGetEigenpairs()`
@*/
PetscErrorCode FathomLaplaceGetSmallestEigenvalue(FathomLaplace laplace, PetscReal *value)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(value, 2);
  PetscCheck(laplace->reason > 0 && laplace->reason != FATHOM_LAPLACE_CONVERGED_GIVEN, laplace->hdr.comm,
             PETSC_ERR_ARG_WRONGSTATE, "No solve has found eigenvalues");
  *value = laplace->smallest;
  PetscFunctionReturn(PETSC_SUCCESS);
}
