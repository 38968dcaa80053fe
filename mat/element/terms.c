/* Gives a MATELEMENT its spaces and its terms. */
#include "mat/element/element.h"

PetscErrorCode MatElementCheck_Internal(Mat A)
{
  PetscFunctionBegin;
  PetscCheck(((Mat_Element *)A->data)->rows.dm, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "A MATELEMENT gets its values from FathomFormComputeBlock(), which has not been called");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetLayoutsFromDMs_Internal(Mat A, DM rows, DM columns)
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

PetscErrorCode MatElementReset_Internal(Mat A)
{
  Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < element->nTerms; t++) {
    PetscCall(TensorDestroy(&element->terms[t].tensor));
    PetscCall(SideReset(&element->terms[t].rows));
    PetscCall(SideReset(&element->terms[t].columns));
    PetscCall(ScheduleReset(&element->terms[t].schedule));
  }
  element->nTerms = 0;
  PetscCall(PetscFree(element->terms));
  PetscCall(GhostedReset(&element->rows));
  PetscCall(GhostedReset(&element->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetSpaces_Internal(DM rows, DM columns, PetscInt n, Mat *A)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)rows);
  Mat_Element   *element;
  PetscBool      fits;

  PetscFunctionBegin;
  if (!*A) {
    PetscCall(FathomRegisterAll());
    PetscCall(MatCreate(comm, A));
    PetscCall(MatSetLayoutsFromDMs_Internal(*A, rows, columns));
    PetscCall(MatSetType(*A, MATELEMENT));
  }
  element = (Mat_Element *)(*A)->data;
  PetscCall(MatElementReset_Internal(*A));
  PetscCall(GhostedSetUp(rows, &element->rows));
  PetscCall(GhostedSetUp(columns, &element->columns));
  PetscCall(MatSetUp(*A));
  fits = (*A)->rmap->n == element->rows.space->nOwned && (*A)->cmap->n == element->columns.space->nOwned;
  PetscCall(
    CheckAllRanks(comm, PETSC_ERR_ARG_SIZ, fits ? NULL : "The matrix does not have the local sizes of the block"));
  PetscCall(PetscCalloc1(n, &element->terms));
  element->nTerms = n;
  (*A)->assembled = PETSC_TRUE;
  (*A)->nonzerostate++;
  PetscCall(PetscObjectStateIncrease((PetscObject)*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSchedule_Internal(Mat_Element *A)
{
  PetscFunctionBegin;
  for (FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++)
    PetscCall(ScheduleUpdate(term->tensor->geometry, A->rows.space, A->columns.space, &term->schedule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetTerm_Internal(Mat A, PetscInt t, FathomTensor tensor)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  const FathomSpace  rows = element->rows.space, columns = element->columns.space;
  FathomElementTerm *term = &element->terms[t];

  PetscFunctionBegin;
  PetscCheck(rows->element.nComponents == tensor->layout.nRows &&
               columns->element.nComponents == tensor->layout.nColumns,
             rows->comm, PETSC_ERR_ARG_INCOMP, "The spaces do not have the components of the operator");
  PetscCall(TensorReference(tensor));
  term->tensor = tensor;
  PetscCall(SideSetUp(rows, tensor->geometry, &term->rows));
  PetscCall(SideSetUp(columns, tensor->geometry, &term->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetZeroTerm_Internal(Mat A, PetscInt t, FathomGeometry geometry)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  FathomTensor       tensor;

  PetscFunctionBegin;
  PetscCall(TensorCreate(geometry, element->rows.space->element.nComponents,
                         element->columns.space->element.nComponents, &tensor));
  PetscCall(MatElementSetTerm_Internal(A, t, tensor));
  PetscCall(TensorDestroy(&tensor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
