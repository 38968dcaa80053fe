/* Unit vectors. */
#pragma once

#include <petscvec.h>

/* Collective. Sets x to 1 at a global index, and to 0 elsewhere. */
static inline PetscErrorCode VecSetUnit_Internal(Vec x, PetscInt i)
{
  PetscInt first, end;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  PetscCall(VecZeroEntries(x));
  if (i >= first && i < end) PetscCall(VecSetValue(x, i, 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
