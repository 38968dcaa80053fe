/* MATSOLVERCYCLIC: the inverse and the eigenpairs. Each works in an array of its own, which it frees even if it fails. */
#include "mat/cyclic/cyclic.h"

/* The settings are those of F or, without one, of the options under the prefix of A's factors. X may be NULL. */
static PetscErrorCode Begin(Mat A, Mat F, Mat X, Mat_Cyclic *work)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  CyclicSettings settings;

  PetscFunctionBegin;
  PetscCall(FathomRegisterAll());
  PetscCall(MatCyclicCheckRows_Internal(A, A, "matrix"));
  PetscCheck(A->assembled && !A->factortype, comm, PETSC_ERR_ARG_WRONGSTATE,
             "The matrix must be assembled, and not be a factor");
  PetscCheck(A->rmap->N == A->cmap->N && (!X || X->cmap->N == A->cmap->N), comm, PETSC_ERR_ARG_SIZ,
             "The matrix and the result must be square, and of one size");
  if (X) PetscCall(MatCyclicCheckRows_Internal(A, X, "result"));
  if (F) {
    PetscValidHeaderSpecific(F, MAT_CLASSID, 2);
    PetscCheck(MatCyclicGetData_Internal(F), comm, PETSC_ERR_ARG_WRONG, "The settings must come from a cyclic factor");
    PetscCall(PetscObjectReference((PetscObject)F));
  } else PetscCall(MatGetFactor(A, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatCyclicConfigure_Internal(F));
  settings = MatCyclicGetData_Internal(F)->settings;
  PetscCall(MatDestroy(&F));
  *work = (Mat_Cyclic){.settings = settings, .zeroPivot = 100 * PETSC_MACHINE_EPSILON}; /* as PETSc's default */
  PetscCall(CyclicCreate(comm, A->rmap->N, &settings, &work->cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The trace of the inverse is above its 2-norm, and its largest diagonal entry below. Neither needs a move. */
static PetscErrorCode EstimateCondition(const Mat_Cyclic *work, PetscReal *condition)
{
  const PetscInt N = work->cyclic->N;
  PetscReal     *diagonal, most = 0, trace = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(N, &diagonal));
  PetscCall(CyclicGetDiagonal(work->cyclic, &work->L, diagonal));
  for (PetscInt i = 0; i < N; i++) {
    most = PetscMax(most, diagonal[i]);
    trace += diagonal[i];
  }
  PetscCall(PetscFree(diagonal));
  *condition = work->norm * PetscSqrtReal(most * trace);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InvertArray(Mat_Cyclic *work, Mat A, FathomPrecision precision)
{
  const Cyclic  cyclic = work->cyclic;
  CyclicFlaw    flaw;
  PetscLogEvent event;
  int           info = 0;

  PetscFunctionBegin;
  PetscCall(CyclicFactor(work, A, precision, &flaw));
  PetscCall(CyclicRaise(cyclic->comm, &flaw));
  PetscCall(PetscLogEventRegister("CyclicInvert", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(cyclic->ops->invert(cyclic, &work->L, &info));
  PetscCall(PetscLogFlops(2 * PetscPowRealInt((PetscReal)cyclic->N, 3) / (3.0 * cyclic->size)));
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheckInfo(cyclic, "potri", info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(Mat_Cyclic *work, Mat A, Mat X)
{
  const Cyclic cyclic    = work->cyclic;
  PetscReal    condition = 0;

  PetscFunctionBegin;
  PetscCall(InvertArray(work, A, work->settings.resultPrecision));
  if (work->S) PetscCall(EstimateCondition(work, &condition));
  if (!(condition * CYCLIC_LEAST_SINGLE < 1)) {
    PetscCall(PetscInfo(A, "The condition number is about %g; taking double precision\n", (double)condition));
    PetscCall(InvertArray(work, A, FATHOM_PRECISION_DOUBLE));
  }
  for (CyclicShape shape = CYCLIC_LOWER; shape <= CYCLIC_MIRRORED; shape++)
    PetscCall(
      CyclicRedistribute(cyclic, SCATTER_REVERSE, X, 0, cyclic->N, shape, (CyclicScaling){work->S, work->S}, &work->L));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicInvert - Inverts a dense, symmetric or Hermitian, positive definite matrix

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

.seealso: `MATSOLVERCYCLIC`, `MatCyclicEigensolve()`, `MatCyclicSetResultPrecision()`, `MatMatSolve()`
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
  PetscReal     *found;
  CyclicFlaw     flaw;
  PetscLogEvent  event;
  int            info = 0;

  PetscFunctionBegin;
  PetscCheck(cyclic->tile <= cyclic->ops->maxEigenTile, cyclic->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "This back end finds eigenvalues with tiles of at most %" PetscInt_FMT " columns, not %" PetscInt_FMT,
             cyclic->ops->maxEigenTile, cyclic->tile);
  PetscCall(MatCyclicInspect_Internal(A, &work->norm, NULL, &flaw));
  PetscCall(CyclicRaise(cyclic->comm, &flaw));
  /* A norm near 1 keeps the entries within the range of single precision. */
  PetscCall(PetscMalloc1(N, &work->S));
  for (PetscInt i = 0; i < N; i++) work->S[i] = UnitScale(PetscMin(work->norm, PETSC_MAX_REAL));
  PetscCall(CyclicAllocate(cyclic, N, work->settings.resultPrecision, &work->L));
  PetscCall(
    CyclicRedistribute(cyclic, SCATTER_FORWARD, A, 0, N, CYCLIC_LOWER, (CyclicScaling){NULL, work->S}, &work->L));
  PetscCall(PetscLogEventRegister("CyclicEigen", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(PetscCalloc1(N, &found));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(cyclic->ops->eigensolve(cyclic, &work->L, V != NULL, found, &info));
  PetscCall(PetscFPTrapPop());
  for (PetscInt i = 0; i < N; i++) values[i] = CyclicReal(&work->L, found, i) / work->S[i];
  PetscCall(PetscFree(found));
  PetscCallMPI(MPI_Bcast(values, (PetscMPIInt)N, MPIU_REAL, 0, cyclic->comm));
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheckInfo(cyclic, "syevd", info));
  if (V) PetscCall(CyclicRedistribute(cyclic, SCATTER_REVERSE, V, 0, N, CYCLIC_ALL, (CyclicScaling){0}, &work->L));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicEigensolve - Computes all eigenvalues of a dense symmetric or Hermitian matrix, with or without vectors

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

.seealso: `MATSOLVERCYCLIC`, `MatCyclicInvert()`, `MatCyclicSetResultPrecision()`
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
