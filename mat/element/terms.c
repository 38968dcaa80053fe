/* Gives a MATELEMENT its spaces and its terms. */
#include "mat/element/element.h"

PetscErrorCode MatElementCheck_Private(Mat A)
{
  PetscFunctionBegin;
  PetscCheck(((Mat_Element *)A->data)->rows.dm, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "A MATELEMENT gets its values from FathomFormComputeBlock(), which has not been called");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetLayoutsFromDMs_Private(Mat A, DM rows, DM columns)
{
  Vec         x, y;
  VecType     type;
  PetscLayout rowLayout, columnLayout;

  PetscFunctionBegin;
  PetscCall(DMGetGlobalVector(rows, &y));
  PetscCall(DMGetGlobalVector(columns, &x));
  PetscCall(VecGetLayout(y, &rowLayout));
  PetscCall(VecGetLayout(x, &columnLayout));
  PetscCall(MatSetSizes(A, rowLayout->n, columnLayout->n, rowLayout->N, columnLayout->N));
  PetscCall(MatSetBlockSizes(A, rowLayout->bs, columnLayout->bs));
  PetscCall(DMRestoreGlobalVector(columns, &x));
  PetscCall(DMRestoreGlobalVector(rows, &y));
  PetscCall(DMGetVecType(rows, &type));
  PetscCall(MatSetVecType(A, type));
  if (rows == columns) PetscCall(MatSetDM(A, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementReset_Private(Mat A)
{
  Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < element->nTerms; t++) {
    PetscCall(FathomTensorDestroy(&element->terms[t].tensor));
    PetscCall(FathomSideReset(&element->terms[t].rows));
    PetscCall(FathomSideReset(&element->terms[t].columns));
    PetscCall(FathomScheduleReset(&element->terms[t].schedule));
  }
  element->nTerms = 0;
  PetscCall(PetscFree(element->terms));
  PetscCall(FathomGhostedReset(&element->rows));
  PetscCall(FathomGhostedReset(&element->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetSpaces_Private(DM rows, DM columns, PetscInt n, Mat *A)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)rows);
  Mat_Element   *element;
  PetscBool      fits;

  PetscFunctionBegin;
  if (!*A) {
    PetscCall(FathomRegisterAll());
    PetscCall(MatCreate(comm, A));
    PetscCall(MatSetLayoutsFromDMs_Private(*A, rows, columns));
    PetscCall(MatSetType(*A, MATELEMENT));
  }
  element = (Mat_Element *)(*A)->data;
  PetscCall(MatElementReset_Private(*A));
  PetscCall(FathomGhostedSetUp(rows, &element->rows));
  PetscCall(FathomGhostedSetUp(columns, &element->columns));
  PetscCall(MatSetUp(*A));
  fits = (*A)->rmap->n == element->rows.space->nOwned && (*A)->cmap->n == element->columns.space->nOwned;
  PetscCall(FathomCheckAllRanks(comm, PETSC_ERR_ARG_SIZ,
                                fits ? NULL : "The matrix does not have the local sizes of the block"));
  PetscCall(PetscCalloc1(n, &element->terms));
  element->nTerms = n;
  (*A)->assembled = PETSC_TRUE;
  (*A)->nonzerostate++;
  PetscCall(PetscObjectStateIncrease((PetscObject)*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSchedule_Private(Mat_Element *A)
{
  PetscFunctionBegin;
  for (FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++)
    PetscCall(FathomScheduleUpdate(term->tensor->geometry, A->rows.space, A->columns.space, &term->schedule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetTerm_Private(Mat A, PetscInt t, FathomTensor tensor)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  const FathomSpace  rows = element->rows.space, columns = element->columns.space;
  FathomElementTerm *term = &element->terms[t];

  PetscFunctionBegin;
  PetscCheck(rows->element.nComponents == tensor->layout.nRows &&
               columns->element.nComponents == tensor->layout.nColumns,
             rows->comm, PETSC_ERR_ARG_INCOMP, "The spaces do not have the components of the operator");
  PetscCall(FathomTensorReference(tensor));
  term->tensor = tensor;
  PetscCall(FathomSideSetUp(rows, tensor->geometry, &term->rows));
  PetscCall(FathomSideSetUp(columns, tensor->geometry, &term->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetZeroTerm_Private(Mat A, PetscInt t, FathomGeometry geometry)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  FathomTensor       tensor;

  PetscFunctionBegin;
  PetscCall(FathomTensorCreate(geometry, element->rows.space->element.nComponents,
                               element->columns.space->element.nComponents, &tensor));
  PetscCall(MatElementSetTerm_Private(A, t, tensor));
  PetscCall(FathomTensorDestroy(&tensor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
