/* MATSOLVERCYCLIC: the factor as a Mat. */
#include "mat/cyclic/cyclic.h"

FATHOM_INTERN PetscErrorCode MatSolverTypeRegister_Cyclic(void);

static PetscErrorCode MatDestroy_Cyclic(Mat F)
{
  PetscFunctionBegin;
  PetscCall(CyclicReset(F->data));
  PetscCall(PetscFree(F->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

Mat_Cyclic *MatCyclicGetData_Internal(Mat F)
{
  return F->ops->destroy == MatDestroy_Cyclic ? F->data : NULL;
}

/* A factor gets its prefix after it is made, so the options wait for its first use. */
PetscErrorCode MatCyclicConfigure_Internal(Mat F)
{
  Mat_Cyclic *f       = F->data;
  PetscEnum   backend = (PetscEnum)f->settings.backend, precision = (PetscEnum)f->settings.precision;
  PetscEnum   resultPrecision                 = (PetscEnum)f->settings.resultPrecision;
  PetscInt    tile                            = f->settings.tile;
  PetscInt    devices[CYCLIC_MAX_DEVICES + 1] = {0}, nDevices = CYCLIC_MAX_DEVICES + 1;
  PetscBool   given;

  PetscFunctionBegin;
  if (f->configured) PetscFunctionReturn(PETSC_SUCCESS);
  PetscOptionsBegin(PetscObjectComm((PetscObject)F), ((PetscObject)F)->prefix, "Options of the cyclic solver", "Mat");
  PetscCall(PetscOptionsEnum("-mat_cyclic_backend", "Library that computes", "MatCyclicSetBackend", MatCyclicBackends,
                             backend, &backend, NULL));
  PetscCall(PetscOptionsInt("-mat_cyclic_tile", "Columns of a tile", "MatCyclicSetTile", tile, &tile, NULL));
  PetscCall(PetscOptionsEnum("-mat_cyclic_precision", "Precision of the factor", "MatCyclicSetPrecision",
                             FathomPrecisions, precision, &precision, NULL));
  PetscCall(PetscOptionsEnum("-mat_cyclic_result_precision", "Precision of the inverse and the eigenpairs",
                             "MatCyclicSetResultPrecision", FathomPrecisions, resultPrecision, &resultPrecision, NULL));
  PetscCall(
    PetscOptionsIntArray("-mat_cyclic_devices", "GPUs to use", "MatCyclicSetDevices", devices, &nDevices, &given));
  PetscOptionsEnd();
  PetscCall(MatCyclicSetBackend(F, (MatCyclicBackend)backend));
  PetscCall(MatCyclicSetTile(F, tile));
  PetscCall(MatCyclicSetPrecision(F, (FathomPrecision)precision));
  PetscCall(MatCyclicSetResultPrecision(F, (FathomPrecision)resultPrecision));
  if (given) PetscCall(MatCyclicSetDevices(F, nDevices, devices));
  f->configured = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCyclicCheckFactored_Internal(Mat F)
{
  const Mat_Cyclic *f = F->data;

  PetscFunctionBegin;
  PetscCheck(f->factored, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_WRONGSTATE, "There is no factor: %s",
             F->factorerrortype ? "the matrix is not finite and positive definite" : "call MatCholeskyFactorNumeric()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCyclicFactor_Internal(Mat F, Mat A, FathomPrecision precision, PetscBool errorIfFailure)
{
  CyclicFlaw flaw;

  PetscFunctionBegin;
  PetscCall(MatFactorClearError(F));
  PetscCall(CyclicFactor(F->data, A, precision, &flaw));
  F->assembled = PETSC_TRUE;
  if (!flaw.found) PetscFunctionReturn(PETSC_SUCCESS);
  /* Also for an entry that is not finite: PCCHOLESKY would try no further matrix after any other kind of error. */
  F->factorerrortype             = MAT_FACTOR_NUMERIC_ZEROPIVOT;
  F->factorerror_zeropivot_row   = flaw.row;
  F->factorerror_zeropivot_value = flaw.value;
  PetscCall(PetscInfo(F, "The %s in row %" PetscInt_FMT " and column %" PetscInt_FMT " is %g\n",
                      flaw.isPivot ? "pivot" : "entry", flaw.row, flaw.column, (double)flaw.value));
  if (errorIfFailure) PetscCall(CyclicRaise(PetscObjectComm((PetscObject)F), &flaw));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCholeskyFactorSymbolic_Cyclic(Mat F, PETSC_UNUSED Mat A, PETSC_UNUSED IS order,
                                                       PETSC_UNUSED const MatFactorInfo *info)
{
  return MatCyclicConfigure_Internal(F);
}

static PetscErrorCode MatCholeskyFactorNumeric_Cyclic(Mat F, Mat A, const MatFactorInfo *info)
{
  Mat_Cyclic *f = F->data;

  PetscFunctionBegin;
  PetscCall(MatCyclicCheckRows_Internal(F, A, "matrix to factor"));
  PetscCall(MatCyclicConfigure_Internal(F));
  if (f->changed) PetscCall(CyclicReset(f));
  f->changed = PETSC_FALSE;
  if (!f->cyclic) PetscCall(CyclicCreate(PetscObjectComm((PetscObject)F), F->rmap->N, &f->settings, &f->cyclic));
  f->zeroPivot = PetscMax(info->zeropivot, 0);
  PetscCall(MatCyclicFactor_Internal(F, A, f->settings.precision, A->erroriffailure || F->erroriffailure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetInfo_Cyclic(Mat F, MatInfoType type, MatInfo *info)
{
  const Mat_Cyclic *f       = F->data;
  PetscLogDouble    entries = 0;

  PetscFunctionBegin;
  for (PetscInt slot = 0; f->L.nColumns && slot < f->cyclic->nSlots; slot++)
    entries += (PetscLogDouble)F->rmap->N * CyclicCount(f->cyclic, f->cyclic->rank + slot, F->rmap->N);
  if (type != MAT_LOCAL)
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_PETSCLOGDOUBLE,
                                type == MAT_GLOBAL_MAX ? MPI_MAX : MPI_SUM, PetscObjectComm((PetscObject)F)));
  *info = (MatInfo){.block_size        = 1,
                    .nz_allocated      = entries,
                    .nz_used           = entries,
                    .memory            = entries * (PetscLogDouble)CyclicUnit(&f->L),
                    .fill_ratio_given  = 1,
                    .fill_ratio_needed = 1};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_Cyclic(Mat F, PetscViewer viewer)
{
  const Mat_Cyclic *f = F->data;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "back end %s\n", MatCyclicBackends[f->settings.backend]));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s precision%s\n", FathomPrecisions[f->settings.precision],
                                   f->settings.precision == f->L.precision ? "" : ", but the factor is in the other"));
  if (f->settings.resultPrecision == FATHOM_PRECISION_SINGLE)
    PetscCall(PetscViewerASCIIPrintf(viewer, "inverses and eigenpairs in single precision\n"));
  if (!f->cyclic) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "tiles of %" PetscInt_FMT " columns in %" PetscInt_FMT " parts\n",
                                   f->cyclic->tile, f->cyclic->nParts));
  for (PetscInt p = 0; p < f->cyclic->nDevices; p++)
    PetscCall(
      PetscViewerASCIIPrintf(viewer, "part %" PetscInt_FMT " on device %" PetscInt_FMT "\n", p, f->cyclic->devices[p]));
  if (f->A)
    PetscCall(PetscViewerASCIIPrintf(viewer, "%" PetscInt_FMT " steps of refinement in the last solve\n", f->nSteps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatFactorGetSolverType_Cyclic(PETSC_UNUSED Mat F, MatSolverType *type)
{
  *type = MATSOLVERCYCLIC;
  return PETSC_SUCCESS;
}

/*MC
  MATSOLVERCYCLIC - "cyclic", the Cholesky factorization of a dense matrix over several ranks or GPUs

  Options Database Keys:
+ -mat_cyclic_backend (scalapack|cusolvermg)   - see `MatCyclicSetBackend()`
. -mat_cyclic_tile columns                     - see `MatCyclicSetTile()`
. -mat_cyclic_precision (double|single)        - see `MatCyclicSetPrecision()`
. -mat_cyclic_result_precision (double|single) - see `MatCyclicSetResultPrecision()`
- -mat_cyclic_devices a,b,...                  - see `MatCyclicSetDevices()`

  Level: beginner

  Notes:
  Use `-pc_type cholesky -pc_factor_mat_solver_type cyclic` with a `MATDENSE`, `MATDENSECUDA` or `MATDENSEHIP`. The
  factor is that of the lower triangle, and offers `MatSolve()` and `MatMatSolve()`. A complex matrix must be Hermitian.

  A pivot that is not above `-pc_factor_zeropivot` times its diagonal entry, and an entry that is not finite, give
  `MAT_FACTOR_NUMERIC_ZEROPIVOT`; `MatFactorGetErrorZeroPivot()` has the value and the row. Shifts are ignored.

.seealso: `PCFactorSetMatSolverType()`, `MatCyclicGetLogDeterminant()`, `MatCyclicInvert()`, `MatCyclicEigensolve()`
M*/
static PetscErrorCode MatGetFactor_Dense_Cyclic(Mat A, MatFactorType type, Mat *result)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Mat_Cyclic    *f;
  Mat            F;
  PetscBool      square, cuda;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCompare(A->rmap, A->cmap, &square));
  PetscCheck(square, comm, PETSC_ERR_ARG_SIZ,
             "The cyclic solver needs a square matrix, with its columns distributed like its rows");
  PetscCall(PetscObjectTypeCompareAny((PetscObject)A, &cuda, MATSEQDENSECUDA, MATMPIDENSECUDA, ""));
  PetscCall(MatCreate(comm, &F));
  PetscCall(MatSetSizes(F, A->rmap->n, A->cmap->n, A->rmap->N, A->cmap->N));
  PetscCall(PetscObjectChangeTypeName((PetscObject)F, MATSOLVERCYCLIC));
  PetscCall(MatSetUp(F));
  PetscCall(MatSetVecType(F, A->defaultvectype));
  PetscCall(PetscNew(&f));
  f->settings = (CyclicSettings){.backend = cuda ? MAT_CYCLIC_CUSOLVERMG : MAT_CYCLIC_SCALAPACK, .tile = PETSC_DECIDE};

  F->data                        = f;
  F->factortype                  = type;
  F->trivialsymbolic             = PETSC_TRUE;
  F->ops->choleskyfactorsymbolic = MatCholeskyFactorSymbolic_Cyclic;
  F->ops->choleskyfactornumeric  = MatCholeskyFactorNumeric_Cyclic;
  F->ops->solve                  = MatSolve_Cyclic;
  F->ops->matsolve               = MatMatSolve_Cyclic;
  F->ops->solvetranspose         = MatSolveTranspose_Cyclic;
  F->ops->matsolvetranspose      = MatMatSolveTranspose_Cyclic;
  F->ops->getinfo                = MatGetInfo_Cyclic;
  F->ops->view                   = MatView_Cyclic;
  F->ops->destroy                = MatDestroy_Cyclic;
  PetscCall(PetscFree(F->solvertype));
  PetscCall(PetscStrallocpy(MATSOLVERCYCLIC, &F->solvertype));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", MatFactorGetSolverType_Cyclic));
  *result = F;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc matches the beginning of a type's name, so these include the types on devices. */
PetscErrorCode MatSolverTypeRegister_Cyclic(void)
{
  PetscFunctionBegin;
  PetscCall(MatSolverTypeRegister(MATSOLVERCYCLIC, MATSEQDENSE, MAT_FACTOR_CHOLESKY, MatGetFactor_Dense_Cyclic));
  PetscCall(MatSolverTypeRegister(MATSOLVERCYCLIC, MATMPIDENSE, MAT_FACTOR_CHOLESKY, MatGetFactor_Dense_Cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}
