/* Reads PETSc's AIJ matrices. */
#include "src/linalg/aij.h"
#include "src/sys/kokkos.hpp"

PetscErrorCode MatIsAIJ_Internal(Mat A, PetscBool *is)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, is, MATSEQAIJ, MATMPIAIJ, ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatIsKokkos_Internal(Mat A, PetscBool *is)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)A, is, MATSEQAIJKOKKOS, MATMPIAIJKOKKOS, ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetAIJ_Internal(Mat A, Mat *aij)
{
  PetscBool is;

  PetscFunctionBegin;
  PetscCall(MatIsAIJ_Internal(A, &is));
  *aij = A;
  if (is) PetscCall(PetscObjectReference((PetscObject)A));
  else PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetBlocks_Internal(Mat A, Mat *owned, Mat *ghost, const PetscInt *ghostColumns[])
{
  PetscBool parallel;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &parallel));
  *owned        = A;
  *ghost        = nullptr;
  *ghostColumns = nullptr;
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(A, owned, ghost, ghostColumns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsInKernelMemory(Mat A, PetscBool *is)
{
  PetscFunctionBegin;
  PetscCall(MatIsKokkos_Internal(A, is));
  if (UsesHost() || !SharesMemoryWithPETSc()) *is = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetValues_Internal(Mat A, PetscInt n, FathomMatValues *view)
{
  PetscScalar *own;
  PetscBool    there;

  PetscFunctionBegin;
  *view = FathomMatValues{nullptr, nullptr, nullptr, A};
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IsInKernelMemory(A, &there));
  if (there) {
    PetscCall(MatSeqAIJGetCSRAndMemType(A, nullptr, nullptr, &own, nullptr));
    view->values = own;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatSeqAIJGetArrayRead(A, &view->host));
  if (PetscMemTypeDevice(KernelMemType())) PetscCall(KernelStage(n * sizeof(PetscScalar), view->host, &view->staged));
  view->values = view->staged ? view->staged : view->host;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatRestoreValues_Internal(FathomMatValues *view)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&view->staged));
  if (view->host) PetscCall(MatSeqAIJRestoreArrayRead(view->A, &view->host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetPattern_Internal(Mat A, FathomMatPattern *view)
{
  const PetscInt *starts, *columns;
  PetscInt        m;
  PetscBool       there, done;

  PetscFunctionBegin;
  PetscCall(IsInKernelMemory(A, &there));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &m, &starts, &columns, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "Cannot read the pattern of the matrix");
  /* These are the matrix's own arrays, and outlive MatRestoreRowIJ(). */
  *view = FathomMatPattern{starts, columns, m ? starts[m] : 0, {nullptr, nullptr}};
  if (there && view->entries) PetscCall(MatSeqAIJGetCSRAndMemType(A, &view->starts, &view->columns, nullptr, nullptr));
  else if (m && PetscMemTypeDevice(KernelMemType())) {
    PetscCall(KernelStage((m + 1) * sizeof(PetscInt), starts, &view->staged[0]));
    PetscCall(KernelStage(view->entries * sizeof(PetscInt), columns, &view->staged[1]));
    view->starts  = view->staged[0];
    view->columns = view->staged[1];
  }
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &m, &starts, &columns, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatRestorePattern_Internal(FathomMatPattern *view)
{
  PetscFunctionBegin;
  for (PetscInt *&array : view->staged) PetscCall(KernelFree(&array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRowNorms(Mat block, PetscInt m, PetscScalar norms[])
{
  const PetscInt *starts;
  PetscScalar    *values;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetCSRAndMemType(block, &starts, nullptr, &values, nullptr));
  PetscCall(fathom::For(
    "FathomMatRowNorms", m, KOKKOS_LAMBDA(PetscCount i) {
      double sum = 0;

      for (PetscInt k = starts[i]; k < starts[i + 1]; k++) sum += ::fabs(values[k]);
      norms[i] += sum;
    }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetRowNorms_Internal(Mat A, Vec norms)
{
  const PetscInt *ghostColumns;
  FathomVecView   view;
  Mat             owned, ghost;
  PetscInt        m;
  PetscBool       there;

  PetscFunctionBegin;
  PetscCall(IsInKernelMemory(A, &there));
  if (!there) {
    PetscCall(MatGetRowSumAbs(A, norms));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatGetBlocks_Internal(A, &owned, &ghost, &ghostColumns));
  PetscCall(VecGetLocalSize(norms, &m));
  PetscCall(VecZeroEntries(norms));
  PetscCall(VecGetView_Internal(norms, FATHOM_READ_WRITE, &view));
  PetscCall(AddRowNorms(owned, m, view.values));
  if (ghost) PetscCall(AddRowNorms(ghost, m, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatConvert() goes row by row, and waits for the device at each. */
PetscErrorCode MatCopyToHost_Internal(Mat A, Mat *B)
{
  const PetscInt *columns;
  Mat             from[2], to[2];

  PetscFunctionBegin;
  if (!*B) {
    PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, B));
    PetscCall(MatSetVecType(*B, VECSTANDARD));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatGetBlocks_Internal(A, &from[0], &from[1], &columns));
  PetscCall(MatGetBlocks_Internal(*B, &to[0], &to[1], &columns));
  for (int k = 0; k < 2 && from[k]; k++) {
    const PetscScalar *source;
    PetscScalar       *target;
    MatInfo            sizes[2];

    PetscCall(MatGetInfo(from[k], MAT_LOCAL, &sizes[0]));
    if (!sizes[0].nz_used) continue;
    PetscCall(MatGetInfo(to[k], MAT_LOCAL, &sizes[1]));
    PetscCheck(sizes[0].nz_used == sizes[1].nz_used, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The pattern has changed");
    PetscCall(MatSeqAIJGetArrayRead(from[k], &source));
    PetscCall(MatSeqAIJGetArrayWrite(to[k], &target));
    PetscCall(PetscArraycpy(target, source, static_cast<size_t>(sizes[0].nz_used)));
    PetscCall(MatSeqAIJRestoreArrayWrite(to[k], &target));
    PetscCall(MatSeqAIJRestoreArrayRead(from[k], &source));
  }
  PetscCall(PetscObjectStateIncrease(reinterpret_cast<PetscObject>(*B)));
  PetscCall(MatPropagateSymmetryOptions(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}
