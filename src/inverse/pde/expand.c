/* FathomPDE: its blocks in a sparse matrix whose Schur complement is the Hessian of a misfit. */
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/linalg/aij.h"

/* Adds alpha times a block of the selected source, with its columns and rows in the whole parameter where it has such. */
static PetscErrorCode AddBlock(FathomPDE pde, const FathomPDEPoint *own, FathomBlock kind, PetscReal alpha,
                               FathomSaddle saddle, PetscInt rows, PetscInt columns)
{
  const PetscBool mapped = (PetscBool)(pde->mapping.P && BlockTakesParameter(kind, PETSC_FALSE));
  Mat             block, P = NULL, product = NULL;

  PetscFunctionBegin;
  if (BlockTakesParameter(kind, PETSC_FALSE) && !pde->form->parameter) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomFormCreateMatrix(pde->form, kind, MATAIJ, &block));
  PetscCall(FathomFormComputeBlock(pde->form, kind, own->u, own->m, own->p, block));
  if (mapped) {
    PetscCall(MatCopyToHost_Internal(pde->mapping.P, &P));
    PetscCall(
      (kind == FATHOM_BLOCK_WMM ? MatPtAP : MatMatMult)(block, P, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
  }
  PetscCall(SaddleAddMat(saddle, FATHOM_SADDLE_H, alpha, mapped ? product : block, rows, columns));
  PetscCall(MatDestroy(&product));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEExpand(FathomPDE pde, const FathomPDEPoint *point, PetscBool gaussNewton, FathomSaddle saddle,
                         PetscInt parameter, PetscInt *state)
{
  const PetscInt dim = pde->form ? pde->form->fields[FATHOM_STATE].space->element.dim : 0;
  PetscInt       adjoint;
  MatNullSpace   nullSpace = NULL;

  PetscFunctionBegin;
  if (!pde->form || pde->stack.tail)
    PetscCall(SaddleRefuse(saddle, "a PDE has callbacks or an unknown boundary value"));
  if (pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix)
    PetscCall(MatGetNullSpace(pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix, &nullSpace));
  if (nullSpace) PetscCall(SaddleRefuse(saddle, "a Jacobian is singular"));
  PetscCall(SaddleAddUnknowns(saddle, point->u, dim, state));
  PetscCall(SaddleAddUnknowns(saddle, point->u, dim, &adjoint));
  PetscCall(SaddlePair(saddle, point->u, *state, adjoint));

  for (PetscInt s = 0; s < pde->stack.nSources && !SaddleIsRefused(saddle); s++) {
    const PetscInt u = *state + s * pde->stack.n, p = adjoint + s * pde->stack.n;
    FathomPDEPoint own;

    PetscCall(PDEEnter(pde, point, s, &own));
    PetscCall(AddBlock(pde, &own, FATHOM_BLOCK_JACOBIAN, 1, saddle, p, u));
    PetscCall(AddBlock(pde, &own, FATHOM_BLOCK_C, 1, saddle, p, parameter));
    if (!gaussNewton) {
      PetscCall(AddBlock(pde, &own, FATHOM_BLOCK_WUM, 1, saddle, u, parameter));
      PetscCall(AddBlock(pde, &own, FATHOM_BLOCK_WMM, 0.5, saddle, parameter, parameter));
      if (!pde->linear) PetscCall(AddBlock(pde, &own, FATHOM_BLOCK_WUU, 0.5, saddle, u, u));
    }
    PetscCall(PDEExpandScalars(pde, point, s, gaussNewton, saddle, parameter, u, p));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
