/* Parts of vectors. */
#include "src/linalg/range.h"
#include "src/sys/memory.h"

static PetscErrorCode Copy(Vec from, PetscInt fromStart, Vec to, PetscInt toStart, PetscInt n)
{
  FathomVecView source, target;
  PetscInt      size;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(to, &size));
  PetscCall(VecGetView_Internal(from, FATHOM_READ, &source));
  PetscCall(VecGetView_Internal(to, n == size ? FATHOM_WRITE : FATHOM_READ_WRITE, &target));
  if (n) PetscCall(KernelMemcpy(target.values + toStart, source.values + fromStart, n * sizeof(PetscScalar)));
  PetscCall(VecRestoreView_Internal(&target));
  PetscCall(VecRestoreView_Internal(&source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecCopyRange_Internal(Vec from, PetscInt fromStart, Vec to, PetscInt toStart, PetscInt n)
{
  PetscBool host;

  PetscFunctionBegin;
  PetscCall(VecIsForHost_Internal(to, &host));
  CallOn(host, Copy(from, fromStart, to, toStart, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecGetPart_Internal(Vec whole, PetscInt start, Vec part)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(part, &n));
  PetscCall(VecCopyRange_Internal(whole, start, part, 0, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecSetPart_Internal(Vec whole, PetscInt start, Vec part)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(part, &n));
  PetscCall(VecCopyRange_Internal(part, 0, whole, start, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecCreateLike_Internal(MPI_Comm comm, VecType type, PetscInt n, Vec *v)
{
  PetscFunctionBegin;
  PetscCall(VecCreate(comm, v));
  PetscCall(VecSetSizes(*v, n, PETSC_DETERMINE));
  PetscCall(VecSetType(*v, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecGather_Internal(Vec v, PetscReal values[])
{
  const PetscScalar *array;
  PetscLayout        layout;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(v, &layout));
  PetscCall(PetscArrayzero(values, layout->N));
  PetscCall(VecGetArrayRead(v, &array));
  if (layout->n) PetscCall(PetscArraycpy(values + layout->rstart, array, layout->n));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, values, layout->N, MPIU_REAL, MPIU_SUM, layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecScatterValues_Internal(const PetscReal values[], Vec v)
{
  PetscScalar *array;
  PetscLayout  layout;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(v, &layout));
  PetscCall(VecGetArrayWrite(v, &array));
  if (layout->n) PetscCall(PetscArraycpy(array, values + layout->rstart, layout->n));
  PetscCall(VecRestoreArrayWrite(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreateGrowing_Internal(MPI_Comm comm, PetscInt m, PetscInt n, Mat *A)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, m, n, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSetUp(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatFinish_Internal(VecType type, Mat *A)
{
  PetscFunctionBegin;
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  if (strstr(type, VECKOKKOS)) PetscCall(MatConvert(*A, MATAIJKOKKOS, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
