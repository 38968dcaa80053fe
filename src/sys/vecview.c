/* Gives kernels the entries of any Vec. */
#include "src/sys/memory.h"
#include "src/sys/protect.h"
#include <petsc/private/vecimpl.h>

/* Whether the array that a Vec would rather give suits the kernels. Kernels on a host cannot take one on a card. */
static PetscBool TakesOwnArray(void)
{
  if (UsesHost()) return PETSC_FALSE;
  if (PetscMemTypeDevice(KernelMemType())) return SharesMemoryWithPETSc();
  return PetscDefined(HAVE_CUDA) || PetscDefined(HAVE_HIP) ? PETSC_FALSE : PETSC_TRUE;
}

/* Under the guard, kernels are to run as a device's do, at any price. */
PetscErrorCode VecIsForHost_Internal(Vec vec, PetscBool *host)
{
  PetscMemType       type = PETSC_MEMTYPE_HOST;
  const PetscScalar *array;

  PetscFunctionBegin;
  if (TakesOwnArray()) {
    PetscCall(VecGetArrayReadAndMemType(vec, &array, &type));
    PetscCall(VecRestoreArrayReadAndMemType(vec, &array));
  }
  *host = UsesHost() || (PetscMemTypeHost(type) && PetscMemTypeDevice(KernelMemType()) && !Protects());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecGetView_Internal(Vec vec, FathomAccess access, FathomVecView *view)
{
  PetscMemType type  = PETSC_MEMTYPE_HOST;
  const size_t bytes = (size_t)vec->map->n * sizeof(PetscScalar);

  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
  view->vec    = vec;
  view->access = access;
  if (TakesOwnArray()) {
    if (access == FATHOM_READ) PetscCall(VecGetArrayReadAndMemType(vec, (const PetscScalar **)&view->array, &type));
    else if (access == FATHOM_WRITE) PetscCall(VecGetArrayWriteAndMemType(vec, &view->array, &type));
    else PetscCall(VecGetArrayAndMemType(vec, &view->array, &type));
  } else {
    if (access == FATHOM_READ) PetscCall(VecGetArrayRead(vec, (const PetscScalar **)&view->array));
    else if (access == FATHOM_WRITE) PetscCall(VecGetArrayWrite(vec, &view->array));
    else PetscCall(VecGetArray(vec, &view->array));
  }
  view->values = view->array;
  if (PetscMemTypeHost(type) && PetscMemTypeDevice(KernelMemType()))
    PetscCall(KernelStage(bytes, access == FATHOM_WRITE ? NULL : view->array, &view->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecRestoreView_Internal(FathomVecView *view)
{
  const Vec    vec   = view->vec;
  const size_t bytes = (size_t)vec->map->n * sizeof(PetscScalar);

  PetscFunctionBegin;
  if (view->values != view->array) {
    if (view->access != FATHOM_READ) PetscCall(CopyToHost(view->array, view->values, bytes));
    PetscCall(KernelFree(&view->values));
  }
  view->values = NULL;
  if (TakesOwnArray()) {
    if (view->access == FATHOM_READ) PetscCall(VecRestoreArrayReadAndMemType(vec, (const PetscScalar **)&view->array));
    else if (view->access == FATHOM_WRITE) PetscCall(VecRestoreArrayWriteAndMemType(vec, &view->array));
    else PetscCall(VecRestoreArrayAndMemType(vec, &view->array));
  } else {
    if (view->access == FATHOM_READ) PetscCall(VecRestoreArrayRead(vec, (const PetscScalar **)&view->array));
    else if (view->access == FATHOM_WRITE) PetscCall(VecRestoreArrayWrite(vec, &view->array));
    else PetscCall(VecRestoreArray(vec, &view->array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
