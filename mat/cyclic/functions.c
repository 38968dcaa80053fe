/* MATSOLVERCYCLIC: the inverse and the eigenpairs. Each works in an array of its own, which it frees even if it fails. */
#include "mat/cyclic/cyclic.h"

/* The settings are those of F or, without one, of the options under the prefix of A's factors. X may be NULL. */
static PetscErrorCode Begin(Mat A, Mat F, Mat X, Mat_Cyclic *work)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  CyclicSettings settings;

  PetscFunctionBegin;
  PetscCall(FathomRegisterAll());
  PetscCall(MatCyclicCheckRows(A, A, "matrix"));
  PetscCheck(A->assembled && !A->factortype, comm, PETSC_ERR_ARG_WRONGSTATE,
             "The matrix must be assembled, and not be a factor");
  PetscCheck(A->rmap->N == A->cmap->N && (!X || X->cmap->N == A->cmap->N), comm, PETSC_ERR_ARG_SIZ,
             "The matrix and the result must be square, and of one size");
  if (X) PetscCall(MatCyclicCheckRows(A, X, "result"));
  if (F) {
    PetscValidHeaderSpecific(F, MAT_CLASSID, 2);
    PetscCheck(MatCyclicGetData(F), comm, PETSC_ERR_ARG_WRONG, "The settings must come from a cyclic factor");
    PetscCall(PetscObjectReference((PetscObject)F));
  } else PetscCall(MatGetFactor(A, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatCyclicConfigure(F));
  settings = MatCyclicGetData(F)->settings;
  PetscCall(MatDestroy(&F));
  *work = (Mat_Cyclic){.zeroPivot = 100 * PETSC_MACHINE_EPSILON}; /* as PETSc's default */
  PetscCall(CyclicCreate(comm, A->rmap->N, &settings, &work->cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(Mat_Cyclic *work, Mat A, Mat X)
{
  const Cyclic  cyclic = work->cyclic;
  CyclicFlaw    flaw;
  PetscLogEvent event;
  int           info = 0;

  PetscFunctionBegin;
  PetscCall(CyclicFactor(work, A, FATHOM_PRECISION_DOUBLE, &flaw));
  PetscCall(CyclicRaise(cyclic->comm, &flaw));
  PetscCall(PetscLogEventRegister("CyclicInvert", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(cyclic->ops->invert(cyclic, &work->L, &info));
  PetscCall(PetscLogFlops(2 * PetscPowRealInt((PetscReal)cyclic->N, 3) / (3.0 * cyclic->size)));
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheckInfo(cyclic, "potri", info));
  PetscCall(CyclicMirror(cyclic, &work->L));
  PetscCall(CyclicRedistribute(cyclic, SCATTER_REVERSE, X, 0, cyclic->N, PETSC_FALSE, (CyclicScaling){0}, &work->L));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicInvert - Inverts a dense, symmetric, positive definite matrix, in double precision

  Collective

  Input Parameters:
+ A - the matrix, of which the lower triangle counts
- F - a `MATSOLVERCYCLIC` factor, of which only the settings are used; or `NULL` to take them from the options

  Output Parameter:
. X - a dense matrix with the sizes of `A`, or `A` itself; it gets both triangles

  Level: intermediate

  Notes:
  Without `F`, the options have the prefix of `MatSetOptionsPrefixFactor()`.

  A matrix that is not finite or not positive definite is an error that names the entry or the pivot.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicEigensolve()`, `MatMatSolve()`
@*/
PetscErrorCode MatCyclicInvert(Mat A, Mat F, Mat X)
{
  Mat_Cyclic     work;
  PetscErrorCode code;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidHeaderSpecific(X, MAT_CLASSID, 3);
  PetscCall(Begin(A, F, X, &work));
  code = A->rmap->N ? Invert(&work, A, X) : PETSC_SUCCESS;
  PetscCall(CyclicReset(&work));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Eigensolve(Mat_Cyclic *work, Mat A, PetscReal values[], Mat V)
{
  const Cyclic   cyclic = work->cyclic;
  const PetscInt N      = cyclic->N;
  CyclicFlaw     flaw;
  PetscLogEvent  event;
  int            info = 0;

  PetscFunctionBegin;
  PetscCheck(cyclic->tile <= cyclic->ops->maxEigenTile, cyclic->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "This back end finds eigenvalues with tiles of at most %" PetscInt_FMT " columns, not %" PetscInt_FMT,
             cyclic->ops->maxEigenTile, cyclic->tile);
  PetscCall(MatCyclicInspect(A, NULL, NULL, &work->norm, &flaw));
  PetscCall(CyclicRaise(cyclic->comm, &flaw));
  PetscCall(CyclicAllocate(cyclic, N, FATHOM_PRECISION_DOUBLE, &work->L));
  PetscCall(CyclicRedistribute(cyclic, SCATTER_FORWARD, A, 0, N, PETSC_TRUE, (CyclicScaling){0}, &work->L));
  PetscCall(PetscLogEventRegister("CyclicEigen", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(cyclic->ops->eigensolve(cyclic, &work->L, V != NULL, values, &info));
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheckInfo(cyclic, "syevd", info));
  if (V) PetscCall(CyclicRedistribute(cyclic, SCATTER_REVERSE, V, 0, N, PETSC_FALSE, (CyclicScaling){0}, &work->L));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicEigensolve - Computes all eigenvalues of a dense symmetric matrix, with or without vectors, in double precision

  Collective

  Input Parameters:
+ A - the matrix, of which the lower triangle counts; it need not be definite
- F - a `MATSOLVERCYCLIC` factor, of which only the settings are used; or `NULL` to take them from the options

  Output Parameters:
+ values - the caller's array on every rank, for all eigenvalues from the smallest
- V      - a dense matrix with the sizes of `A`, or `A` itself, for the orthonormal eigenvectors as columns; or `NULL`

  Level: intermediate

  Note:
  Without `F`, the options have the prefix of `MatSetOptionsPrefixFactor()`.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicInvert()`
@*/
PetscErrorCode MatCyclicEigensolve(Mat A, Mat F, PetscReal values[], Mat V)
{
  Mat_Cyclic     work;
  PetscErrorCode code;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  if (A->rmap->N) PetscAssertPointer(values, 3);
  if (V) PetscValidHeaderSpecific(V, MAT_CLASSID, 4);
  PetscCall(Begin(A, F, V, &work));
  code = A->rmap->N ? Eigensolve(&work, A, values, V) : PETSC_SUCCESS;
  PetscCall(CyclicReset(&work));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
