/* Gives kernels the entries of any Vec. */
#include "src/sys/memory.h"

static PetscErrorCode VecGetBytes_Private(Vec vec, size_t *bytes)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(vec, &n));
  *bytes = (size_t)n * sizeof(PetscScalar);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomVecGetView(Vec vec, FathomAccess access, FathomVecView *view)
{
  PetscMemType type;
  size_t       bytes;

  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
  view->vec    = vec;
  view->access = access;
  if (PetscMemTypeHost(FathomMemType())) {
    if (access == FATHOM_READ) PetscCall(VecGetArrayRead(vec, (const PetscScalar **)&view->array));
    else if (access == FATHOM_WRITE) PetscCall(VecGetArrayWrite(vec, &view->array));
    else PetscCall(VecGetArray(vec, &view->array));
    view->values = view->array;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (access == FATHOM_READ) PetscCall(VecGetArrayReadAndMemType(vec, (const PetscScalar **)&view->array, &type));
  else if (access == FATHOM_WRITE) PetscCall(VecGetArrayWriteAndMemType(vec, &view->array, &type));
  else PetscCall(VecGetArrayAndMemType(vec, &view->array, &type));
  view->values = view->array;
  if (PetscMemTypeHost(type)) {
    PetscCall(VecGetBytes_Private(vec, &bytes));
    if (access == FATHOM_WRITE) PetscCall(FathomMalloc(bytes, &view->values));
    else PetscCall(FathomMallocCopy(bytes, view->array, &view->values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomVecRestoreView(FathomVecView *view)
{
  const Vec vec = view->vec;
  size_t    bytes;

  PetscFunctionBegin;
  if (view->values != view->array) {
    PetscCall(VecGetBytes_Private(vec, &bytes));
    if (view->access != FATHOM_READ) PetscCall(FathomCopyToHost(view->array, view->values, bytes));
    PetscCall(FathomFree(&view->values));
  }
  view->values = NULL;
  if (PetscMemTypeHost(FathomMemType())) {
    if (view->access == FATHOM_READ) PetscCall(VecRestoreArrayRead(vec, (const PetscScalar **)&view->array));
    else if (view->access == FATHOM_WRITE) PetscCall(VecRestoreArrayWrite(vec, &view->array));
    else PetscCall(VecRestoreArray(vec, &view->array));
  } else {
    if (view->access == FATHOM_READ) PetscCall(VecRestoreArrayReadAndMemType(vec, (const PetscScalar **)&view->array));
    else if (view->access == FATHOM_WRITE) PetscCall(VecRestoreArrayWriteAndMemType(vec, &view->array));
    else PetscCall(VecRestoreArrayAndMemType(vec, &view->array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
