/* Gram-Schmidt, twice over. */
#include "src/linalg/orthonormal.h"

PetscErrorCode Orthonormalize_Internal(PetscBool constant, PetscInt *n, Vec vectors[])
{
  PetscInt kept = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < *n; i++) {
    Vec         v = vectors[i];
    PetscScalar overlap;
    PetscReal   norm;

    PetscCall(VecNormalize(v, NULL));
    for (PetscInt pass = 0; pass < 2; pass++) {
      if (constant) {
        PetscCall(VecMean(v, &overlap));
        PetscCall(VecShift(v, -overlap));
      }
      for (PetscInt j = 0; j < kept; j++) {
        PetscCall(VecDot(v, vectors[j], &overlap));
        PetscCall(VecAXPY(v, -overlap, vectors[j]));
      }
    }
    PetscCall(VecNormalize(v, &norm));
    if (norm > 1e-6) vectors[kept++] = v;
    else PetscCall(VecDestroy(&v));
  }
  *n = kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}
