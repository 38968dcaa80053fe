/*
  MATSOLVERCYCLIC: solves, and their refinement after a factorization in single precision.

  Refinement works on the scaled system. It goes on while the backward error falls and is above the machine precision.
*/
#include "mat/cyclic/cyclic.h"

/* Each step must halve the backward error, which starts near 1e-7. */
enum { MAX_STEPS = 30 };

/* Columns [first, first + n) of X become the solutions for those of B. */
static PetscErrorCode Substitute(Mat_Cyclic *f, Mat B, Mat X, PetscInt first, PetscInt n, const PetscReal *scales[2])
{
  const Cyclic  cyclic = f->cyclic;
  PetscLogEvent event;
  int           info = 0;

  PetscFunctionBegin;
  PetscCall(CyclicAllocate(cyclic, PetscMax(n, f->rhs.nColumns), f->L.precision, &f->rhs));
  PetscCall(
    CyclicRedistribute(cyclic, SCATTER_FORWARD, B, first, n, CYCLIC_ALL, (CyclicScaling){f->S, scales[0]}, &f->rhs));
  PetscCall(PetscLogEventRegister("CyclicSolve", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, B, 0, 0, 0));
  PetscCall(cyclic->ops->solve(cyclic, &f->L, n, &f->rhs, &info));
  PetscCall(PetscLogFlops(2.0 * n * cyclic->N * cyclic->N / cyclic->size));
  PetscCall(PetscLogEventEnd(event, B, 0, 0, 0));
  PetscCall(CyclicCheckInfo(cyclic, "potrs", info));
  PetscCall(
    CyclicRedistribute(cyclic, SCATTER_REVERSE, X, first, n, CYCLIC_ALL, (CyclicScaling){f->S, scales[1]}, &f->rhs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two may be of different dense types. */
static PetscErrorCode CopyColumns(Mat from, PetscInt fromFirst, PetscInt n, Mat to, PetscInt toFirst)
{
  Vec source, target;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(MatDenseGetColumnVecRead(from, fromFirst + j, &source));
    PetscCall(MatDenseGetColumnVecWrite(to, toFirst + j, &target));
    PetscCall(VecCopy(source, target));
    PetscCall(MatDenseRestoreColumnVecWrite(to, toFirst + j, &target));
    PetscCall(MatDenseRestoreColumnVecRead(from, fromFirst + j, &source));
  }
  PetscCall(MatAssemblyBegin(to, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(to, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for the n columns of B in X, and gives the worst backward error among those that are finite. */
static PetscErrorCode Refine(Mat_Cyclic *f, Mat B, Mat X, PetscReal *error)
{
  const PetscInt n = B->cmap->N;
  PetscReal     *given, *residuals, *sizes, *down, *up, last;
  PetscInt       step = 0;
  Mat            R    = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc5(n, &given, n, &residuals, n, &sizes, n, &down, n, &up));
  PetscCall(MatCyclicGetColumnNorms_Internal(B, f->S, PETSC_FALSE, given));
  PetscCall(PetscArraycpy(residuals, given, n));
  *error = INFINITY;
  do {
    for (PetscInt j = 0; j < n; j++) {
      down[j] = UnitScale(residuals[j]);
      up[j]   = 1 / down[j];
    }
    PetscCall(Substitute(f, R ? R : B, R ? R : X, 0, n, (const PetscReal *[]){down, up}));
    if (R) PetscCall(MatAXPY(X, 1, R, SAME_NONZERO_PATTERN));
    PetscCall(MatMatMult(f->A, X, R ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DETERMINE, &R));
    PetscCall(MatAYPX(R, -1, B, SAME_NONZERO_PATTERN));
    PetscCall(MatCyclicGetColumnNorms_Internal(R, f->S, PETSC_FALSE, residuals));
    PetscCall(MatCyclicGetColumnNorms_Internal(X, f->S, PETSC_TRUE, sizes));
    last   = *error;
    *error = 0;
    for (PetscInt j = 0; j < n; j++) {
      if (!IsPositive(given[j]) || residuals[j] == 0) continue;
      *error = PetscIsInfReal(residuals[j]) ? INFINITY : PetscMax(*error, residuals[j] / sizes[j] / f->norm);
    }
  } while (*error > PETSC_MACHINE_EPSILON && *error < last / 2 && step++ < MAX_STEPS);
  f->nSteps = PetscMax(f->nSteps, step);
  PetscCall(MatDestroy(&R));
  PetscCall(PetscFree5(given, residuals, sizes, down, up));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They lie where the vectors of A do. */
static PetscErrorCode CreateColumns(Mat A, PetscInt n, Mat *columns)
{
  PetscFunctionBegin;
  PetscCall(MatCreateDenseFromVecType(PetscObjectComm((PetscObject)A), A->defaultvectype, A->rmap->n, PETSC_DECIDE,
                                      A->rmap->N, n, PETSC_DECIDE, NULL, columns));
  PetscCall(MatAssemblyBegin(*columns, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*columns, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If refinement stalls, it leaves X alone, and F with a factor in double precision. */
static PetscErrorCode SolveRefined(Mat F, Mat B, Mat X, PetscInt first, PetscInt n)
{
  Mat_Cyclic *f = F->data;
  Mat         work[2];
  PetscReal   error = INFINITY;
  PetscBool   converged;

  PetscFunctionBegin;
  PetscCheck(((PetscObject)f->A)->state == f->state, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_WRONGSTATE,
             "A factor in single precision refines against its matrix, which has changed: factor it again, or use "
             "-mat_cyclic_precision double");
  for (int k = 0; k < 2; k++) PetscCall(CreateColumns(f->A, n, &work[k]));
  PetscCall(CopyColumns(B, first, n, work[0], 0));
  PetscCall(Refine(f, work[0], work[1], &error));
  converged = error <= PetscSqrtReal((PetscReal)F->rmap->N + 4) * PETSC_MACHINE_EPSILON;
  if (converged) PetscCall(CopyColumns(work[1], 0, n, X, first));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&work[k]));
  if (converged) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(F, "Refinement stalled at a backward error of %g; taking double precision\n", (double)error));
  PetscCall(MatCyclicFactor_Internal(F, f->A, FATHOM_PRECISION_DOUBLE, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatSolve() does this itself. */
static PetscErrorCode FlagColumns(Mat X)
{
  Vec column;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < X->cmap->N; j++) {
    PetscCall(MatDenseGetColumnVecWrite(X, j, &column));
    PetscCall(VecFlag(column, PETSC_TRUE));
    PetscCall(MatDenseRestoreColumnVecWrite(X, j, &column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMatSolve_Cyclic(Mat F, Mat B, Mat X)
{
  Mat_Cyclic *f = F->data;
  PetscInt    width;

  PetscFunctionBegin;
  PetscCall(MatCyclicCheckRows_Internal(F, B, "right-hand sides"));
  PetscCall(MatCyclicCheckRows_Internal(F, X, "solutions"));
  if (F->factorerrortype) {
    PetscCall(FlagColumns(X));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatCyclicCheckFactored_Internal(F));
  width =
    f->cyclic->ops->maxRHS ? PetscMin(f->cyclic->tile, f->cyclic->ops->maxRHS) : f->cyclic->tile * f->cyclic->nParts;
  f->nSteps = 0;
  for (PetscInt first = 0; first < B->cmap->N; first += width) {
    const PetscInt n = PetscMin(width, B->cmap->N - first);

    if (f->A) PetscCall(SolveRefined(F, B, X, first, n));
    if (!f->A) PetscCall(Substitute(f, B, X, first, n, (const PetscReal *[]){NULL, NULL}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The transpose of a Hermitian matrix is its conjugate. */
PetscErrorCode MatMatSolveTranspose_Cyclic(Mat F, Mat B, Mat X)
{
  PetscFunctionBegin;
  PetscCall(MatCyclicCheckRows_Internal(F, B, "right-hand sides"));
  PetscCall(MatCyclicCheckRows_Internal(F, X, "solutions"));
  PetscCall(CopyColumns(B, 0, B->cmap->N, X, 0));
  PetscCall(MatConjugate(X));
  PetscCall(MatMatSolve_Cyclic(F, X, X));
  PetscCall(MatConjugate(X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSolve_Cyclic(Mat F, Vec b, Vec x)
{
  Mat_Cyclic *f = F->data;
  Vec         column;

  PetscFunctionBegin;
  if (!f->column) PetscCall(CreateColumns(F, 1, &f->column));
  PetscCall(MatDenseGetColumnVecWrite(f->column, 0, &column));
  PetscCall(VecCopy(b, column));
  PetscCall(MatDenseRestoreColumnVecWrite(f->column, 0, &column));
  PetscCall(MatMatSolve_Cyclic(F, f->column, f->column));
  PetscCall(MatDenseGetColumnVecRead(f->column, 0, &column));
  PetscCall(VecCopy(column, x));
  PetscCall(MatDenseRestoreColumnVecRead(f->column, 0, &column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSolveTranspose_Cyclic(Mat F, Vec b, Vec x)
{
  PetscFunctionBegin;
  PetscCall(VecCopy(b, x));
  PetscCall(VecConjugate(x));
  PetscCall(MatSolve_Cyclic(F, x, x));
  PetscCall(VecConjugate(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
