/* MATSOLVERCYCLIC: the factorization, and what can be wrong with its matrix. */
#include "mat/cyclic/cyclic.h"

/* The real or the imaginary part; one that is not finite, if there is one. */
static PetscReal WorsePart(PetscScalar entry)
{
  return isfinite(PetscRealPart(entry)) ? PetscImaginaryPart(entry) : PetscRealPart(entry);
}

static PetscErrorCode FindNonFinite(Mat A, CyclicFlaw *flaw)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);

  PetscFunctionBegin;
  for (PetscInt j = 0; j < A->cmap->N && !flaw->found; j++) {
    const PetscScalar *values;
    PetscInt           i = 0, row;
    Vec                column;

    PetscCall(MatDenseGetColumnVecRead(A, j, &column));
    PetscCall(VecGetArrayRead(column, &values));
    while (i < A->rmap->n && isfinite(WorsePart(values[i]))) i++;
    row = i < A->rmap->n ? A->rmap->rstart + i : A->rmap->N;
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &row, 1, MPIU_INT, MPI_MIN, comm));
    if (row < A->rmap->N) {
      const PetscBool mine = i < A->rmap->n && row == A->rmap->rstart + i;

      *flaw = (CyclicFlaw){.found = PETSC_TRUE, .row = row, .column = j, .value = mine ? WorsePart(values[i]) : 0};
      PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &flaw->value, 1, MPIU_REAL, MPIU_SUM, comm));
    }
    PetscCall(VecRestoreArrayRead(column, &values));
    PetscCall(MatDenseRestoreColumnVecRead(A, j, &column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own Cholesky factorization takes a complex matrix for symmetric. Here that would give a wrong solution. */
static PetscErrorCode CheckHermitian(Mat A)
{
  PetscBool known, hermitian;
  PetscReal size, defect;
  Vec       x, y, z;

  PetscFunctionBegin;
  PetscCall(MatIsHermitianKnown(A, &known, &hermitian));
  if (known && hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecDuplicate(y, &z));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMultHermitianTranspose(A, x, z));
  PetscCall(VecAXPY(z, -1, y));
  PetscCall(VecNorm(y, NORM_INFINITY, &size));
  PetscCall(VecNorm(z, NORM_INFINITY, &defect));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&z));
  PetscCheck(defect <= PETSC_SQRT_MACHINE_EPSILON * size, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The complex matrix is not Hermitian: its product with a vector differs from that of its conjugate "
             "transpose by %.2g of its size. If only its lower triangle is filled, set MAT_HERMITIAN",
             (double)(defect / size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCyclicInspect_Internal(Mat A, PetscReal *norm, PetscReal diagonal[], CyclicFlaw *flaw)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("CyclicInspect", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(MatCyclicMeasure_Internal(A, NULL, norm, diagonal));
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  *flaw = (CyclicFlaw){0};
  if (PetscIsInfReal(*norm)) PetscCall(FindNonFinite(A, flaw));
  if (PetscDefined(USE_COMPLEX) && !flaw->found) PetscCall(CheckHermitian(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicRaise(MPI_Comm comm, const CyclicFlaw *flaw)
{
  PetscFunctionBegin;
  if (!flaw->found) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(flaw->isPivot, comm, PETSC_ERR_FP,
             "The matrix is not finite: the entry in row %" PetscInt_FMT " and column %" PetscInt_FMT " is %g",
             flaw->row, flaw->column, (double)flaw->value);
  SETERRQ(comm, PETSC_ERR_MAT_CH_ZRPVT,
          "The matrix is not positive definite%s: the pivot in row %" PetscInt_FMT " is %g",
          flaw->value > 0 ? " to rounding" : "", flaw->row, (double)flaw->value);
}

/* Factors in single precision if f->S is there, else in double. */
static PetscErrorCode Attempt(Mat_Cyclic *f, Mat A, const PetscReal diagonal[], CyclicFlaw *flaw)
{
  const Cyclic    cyclic = f->cyclic;
  const PetscInt  N      = cyclic->N;
  const PetscReal least  = f->S ? PetscMax(f->zeroPivot, CYCLIC_LEAST_SINGLE) : f->zeroPivot;
  PetscReal      *roots;
  PetscLogEvent   event;
  int             info = 0;

  PetscFunctionBegin;
  PetscCall(CyclicAllocate(cyclic, N, f->S ? FATHOM_PRECISION_SINGLE : FATHOM_PRECISION_DOUBLE, &f->L));
  PetscCall(CyclicRedistribute(cyclic, SCATTER_FORWARD, A, 0, N, CYCLIC_LOWER, (CyclicScaling){f->S, f->S}, &f->L));
  PetscCall(PetscLogEventRegister("CyclicFactor", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(cyclic->ops->factor(cyclic, &f->L, &info));
  PetscCall(PetscLogFlops(PetscPowRealInt((PetscReal)N, 3) / (3.0 * cyclic->size)));
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheckInfo(cyclic, "potrf", PetscMin(info, 0)));
  PetscCall(PetscMalloc1(N, &roots));
  PetscCall(CyclicGetDiagonal(cyclic, &f->L, roots));
  *flaw             = (CyclicFlaw){0};
  f->logDeterminant = 0;
  for (PetscInt i = 0; i < N && !flaw->found; i++) {
    const PetscReal root = f->S ? roots[i] / f->S[i] : roots[i];

    /* Where it stops, LAPACK leaves the pivot in place of its root. */
    if (i == info - 1 || !(root > PetscSqrtReal(least) * PetscSqrtReal(diagonal[i])))
      *flaw = (CyclicFlaw){PETSC_TRUE, PETSC_TRUE, i, i, i == info - 1 ? root : root * root};
    else f->logDeterminant += 2 * PetscLogReal(root);
  }
  PetscCall(PetscFree(roots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(Mat_Cyclic *f, Mat A, FathomPrecision precision, PetscReal diagonal[], CyclicFlaw *flaw)
{
  PetscFunctionBegin;
  PetscCall(MatCyclicInspect_Internal(A, &f->norm, diagonal, flaw));
  if (flaw->found) PetscFunctionReturn(PETSC_SUCCESS);
  if (precision == FATHOM_PRECISION_SINGLE) {
    PetscCall(PetscMalloc1(A->rmap->N, &f->S));
    for (PetscInt i = 0; i < A->rmap->N; i++) f->S[i] = UnitScale(PetscSqrtReal(PetscAbsReal(diagonal[i])));
    PetscCall(MatCyclicMeasure_Internal(A, f->S, &f->norm, NULL));
    PetscCall(Attempt(f, A, diagonal, flaw));
    if (!flaw->found) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PetscInfo(A, "Single precision loses the pivot in row %" PetscInt_FMT "; taking double\n", flaw->row));
    PetscCall(PetscFree(f->S));
  }
  PetscCall(Attempt(f, A, diagonal, flaw));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicFactor(Mat_Cyclic *f, Mat A, FathomPrecision precision, CyclicFlaw *flaw)
{
  const PetscInt N    = f->cyclic->N;
  Mat            last = f->A; /* which may be A, and its only holder */
  PetscReal     *diagonal;
  PetscErrorCode code;

  PetscFunctionBegin;
  *flaw       = (CyclicFlaw){0};
  f->factored = !N;
  f->nSteps   = 0;
  if (!N) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(f->S));
  PetscCall(PetscMalloc1(N, &diagonal));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  code = Factor(f, A, precision, diagonal, flaw);
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree(diagonal));
  PetscCall(code);
  f->factored = !flaw->found;
  f->A        = f->S && f->factored ? A : NULL;
  f->state    = ((PetscObject)A)->state;
  PetscCall(PetscObjectReference((PetscObject)f->A));
  PetscCall(MatDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicReset(Mat_Cyclic *f)
{
  PetscFunctionBegin;
  f->factored = PETSC_FALSE;
  PetscCall(CyclicRelease(f->cyclic, &f->L));
  PetscCall(CyclicRelease(f->cyclic, &f->rhs));
  PetscCall(CyclicDestroy(&f->cyclic));
  PetscCall(MatDestroy(&f->column));
  PetscCall(MatDestroy(&f->A));
  PetscCall(PetscFree(f->S));
  PetscFunctionReturn(PETSC_SUCCESS);
}
