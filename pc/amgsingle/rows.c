/*
  BoomerAMG restricts with the transpose of its interpolation, which adds up neighbouring equations. If those are in different
  units, its cycle may magnify some errors a millionfold. The preconditioned norm then sees these alone, and a solver stops
  as soon as it has removed them. Such a cycle is found by trial, and dividing each row by its diagonal mends it.
*/
#include "pc/amgsingle/rows.h"
#include "src/linalg/aij.h"
#include "src/linalg/array.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

PetscErrorCode AMGCreateRowScales(Mat A, Vec *scales)
{
  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, NULL, scales));
  PetscCall(MatGetDiagonal(A, *scales));
  PetscCall(VecReciprocal(*scales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGScaleRows(Mat A, Vec scales, Mat *scaled)
{
  PetscFunctionBegin;
  PetscCall(MatGetAIJ_Internal(A, scaled));
  if (!scales) PetscFunctionReturn(PETSC_SUCCESS);
  if (*scaled == A) {
    PetscCall(MatDestroy(scaled));
    PetscCall(MatDuplicate(A, MAT_COPY_VALUES, scaled));
  }
  PetscCall(MatDiagonalScale(*scaled, scales, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGMeasureContraction(BoomerAMG amg, Mat A, PetscReal *contraction)
{
  FathomVecView view;
  Vec           error, residual, correction;
  PetscInt      first, end;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &error, &residual));
  PetscCall(VecDuplicate(error, &correction));
  PetscCall(VecGetOwnershipRange(error, &first, &end));
  PetscCall(VecGetView_Internal(error, FATHOM_WRITE, &view));
  PetscCall(ArrayRandom(FATHOM_PRECISION_DOUBLE, end - first, first, NULL, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscCall(VecNormalize(error, contraction));
  /* A fast cycle shows in two steps. */
  for (int k = 0; k < 5 && isfinite(*contraction) && *contraction > (k < 2 ? 0 : 0.25); k++) {
    PetscCall(MatMult(A, error, residual));
    PetscCall(BoomerAMGApply(amg, PETSC_FALSE, residual, correction));
    PetscCall(VecAXPY(error, -1.0, correction));
    PetscCall(VecNormalize(error, contraction));
  }
  if (!isfinite(*contraction)) *contraction = PETSC_INFINITY;
  PetscCall(VecDestroy(&error));
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&correction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
