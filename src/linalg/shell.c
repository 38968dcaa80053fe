/* Operators that exist only as their products. */
#include "src/linalg/shell.h"

PetscErrorCode MatCreateSymmetricShell_Internal(Vec like, void *ctx, PetscErrorCode (*mult)(Mat, Vec, Vec), Mat *A)
{
  PetscLayout layout;
  VecType     type;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(like, &layout));
  PetscCall(VecGetType(like, &type));
  PetscCall(MatCreateShell(PetscObjectComm((PetscObject)like), layout->n, layout->n, layout->N, layout->N, ctx, A));
  PetscCall(MatShellSetVecType(*A, type));
  PetscCall(MatShellSetOperation(*A, MATOP_MULT, (PetscErrorCodeFn *)mult));
  PetscCall(MatShellSetOperation(*A, MATOP_MULT_TRANSPOSE, (PetscErrorCodeFn *)mult));
  PetscCall(MatSetOption(*A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatSetOption(*A, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
