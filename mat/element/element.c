/* MATELEMENT */
#include "mat/element/element.h"

#include "src/linalg/operator.h"
#include "src/fem/transfer.h"

static PetscErrorCode Multiply(Mat A, PetscBool transpose, Vec x, InsertMode mode, Vec y)
{
  Mat_Element  *element = (Mat_Element *)A->data;
  FathomVecView in, out;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  if (element->precision == FATHOM_PRECISION_SINGLE) {
    PetscCall(ElementMultRounded(A, transpose, 1, x, mode, y, &element->vectors));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetView_Internal(x, FATHOM_READ, &in));
  PetscCall(VecGetView_Internal(y, mode == ADD_VALUES ? FATHOM_READ_WRITE : FATHOM_WRITE, &out));
  PetscCall(ElementApply(element, FATHOM_PRECISION_DOUBLE, transpose, 1, in.values, mode, out.values));
  PetscCall(VecRestoreView_Internal(&out));
  PetscCall(VecRestoreView_Internal(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyAdd(Mat A, PetscBool transpose, Vec x, Vec y, Vec z)
{
  PetscFunctionBegin;
  PetscCall(VecCopy(y, z));
  PetscCall(Multiply(A, transpose, x, ADD_VALUES, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Element(Mat A, Vec x, Vec y)
{
  return Multiply(A, PETSC_FALSE, x, INSERT_VALUES, y);
}

static PetscErrorCode MatMultTranspose_Element(Mat A, Vec x, Vec y)
{
  return Multiply(A, PETSC_TRUE, x, INSERT_VALUES, y);
}

static PetscErrorCode MatMultAdd_Element(Mat A, Vec x, Vec y, Vec z)
{
  return MultiplyAdd(A, PETSC_FALSE, x, y, z);
}

static PetscErrorCode MatMultTransposeAdd_Element(Mat A, Vec x, Vec y, Vec z)
{
  return MultiplyAdd(A, PETSC_TRUE, x, y, z);
}

static PetscErrorCode SumOverCells(Mat A, PetscErrorCode (*kernel)(Mat_Element *, double[]), Vec sums)
{
  FathomVecView view;
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("MatElemRows", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(VecGetView_Internal(sums, FATHOM_WRITE, &view));
  PetscCall(kernel((Mat_Element *)A->data, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetDiagonal_Element(Mat A, Vec diagonal)
{
  const Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  PetscCheck(element->rows.space == element->columns.space, PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
             "Only a block with one space for its rows and columns has a diagonal");
  PetscCall(SumOverCells(A, ElementSumDiagonals, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatBoundRowSums_Element(Mat A, Vec bounds)
{
  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  PetscCall(SumOverCells(A, ElementSumRowNorms, bounds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An operator follows its matrix, so it stays valid under a preconditioner that is reused. */
typedef struct {
  Mat       A;
  PetscReal scale;
} Operator;

static PetscErrorCode OperatorMult(FathomOperator op, const void *x, void *y)
{
  const Operator *data = (Operator *)op->data;

  return ElementApply((Mat_Element *)data->A->data, op->precision, PETSC_FALSE, data->scale, x, INSERT_VALUES, y);
}

static PetscErrorCode OperatorMultAdd(FathomOperator op, const void *x, void *y)
{
  const Operator *data = (Operator *)op->data;

  return ElementApply((Mat_Element *)data->A->data, op->precision, PETSC_FALSE, data->scale, x, ADD_VALUES, y);
}

static PetscErrorCode OperatorMultTranspose(FathomOperator op, const void *x, void *y)
{
  const Operator *data = (Operator *)op->data;

  return ElementApply((Mat_Element *)data->A->data, op->precision, PETSC_TRUE, data->scale, x, INSERT_VALUES, y);
}

static PetscErrorCode OperatorMultToBundle(FathomOperator op, const void *x, void *y)
{
  const Operator *data = (Operator *)op->data;

  return ElementApplyToBundle((Mat_Element *)data->A->data, op->precision, PETSC_FALSE, data->scale, x, y);
}

static PetscErrorCode OperatorMultTransposeToBundle(FathomOperator op, const void *x, void *y)
{
  const Operator *data = (Operator *)op->data;

  return ElementApplyToBundle((Mat_Element *)data->A->data, op->precision, PETSC_TRUE, data->scale, x, y);
}

static PetscErrorCode OperatorDestroy(FathomOperator op)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&((Operator *)op->data)->A));
  PetscCall(PetscFree(op->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatCreateOperator_Element(Mat A, FathomPrecision precision, PetscReal scale,
                                                      FathomOperator *op)
{
  Operator *data;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  PetscCall(PetscObjectReference((PetscObject)A));
  PetscCall(PetscNew(&data));
  *data = (Operator){A, scale};
  PetscCall(PetscNew(op));
  **op = (struct _n_FathomOperator){.mult                = OperatorMult,
                                    .multtranspose       = OperatorMultTranspose,
                                    .multadd             = OperatorMultAdd,
                                    .multbundle          = OperatorMultToBundle,
                                    .multtransposebundle = OperatorMultTransposeToBundle,
                                    .destroy             = OperatorDestroy,
                                    .precision           = precision,
                                    .m                   = A->rmap->n,
                                    .n                   = A->cmap->n,
                                    .data                = data};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatLowerDegree_Element(Mat A, DM lower, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  if (reuse != MAT_REUSE_MATRIX) *B = NULL;
  PetscCall(MatElementShareTerms_Internal(A, (const unsigned[]){FATHOM_ALL_FIELDS, FATHOM_ALL_FIELDS},
                                          (const DM[]){lower, lower}, B));
  PetscCall(MatSetOption(*B, MAT_SYMMETRIC, PetscBool3ToBool(A->symmetric)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatZeroEntries_Element(Mat A)
{
  const Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < element->nTerms; t++) PetscCall(TensorSetStructure(element->terms[t].tensor, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_Element(Mat A, MatDuplicateOption option, Mat *B)
{
  const Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  *B = NULL;
  PetscCall(MatElementSetSpaces_Internal(element->rows.dm, element->columns.dm, element->nTerms, B));
  for (PetscInt t = 0; t < element->nTerms; t++) {
    PetscCall(MatElementSetZeroTerm_Internal(*B, t, PartOf(&element->terms[t].rows), PartOf(&element->terms[t].columns),
                                             element->terms[t].tensor->geometry));
    if (option == MAT_COPY_VALUES)
      PetscCall(TensorCopy(element->terms[t].tensor, ((Mat_Element *)(*B)->data)->terms[t].tensor));
  }
  PetscCall(MatElementSetPrecision(*B, element->precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMCreateMatrix() inserts zeros, to fix a pattern. */
static PetscErrorCode MatSetValues_Element(PETSC_UNUSED Mat A, PetscInt m, PETSC_UNUSED const PetscInt rows[],
                                           PetscInt n, PETSC_UNUSED const PetscInt columns[],
                                           const PetscScalar values[], PETSC_UNUSED InsertMode mode)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; values && k < m * n; k++)
    PetscCheck(values[k] == 0, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "A MATELEMENT has no entries to set; it gets its values from FathomFormComputeBlock()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetFromOptions_Element(Mat A, PetscOptionItems PetscOptionsObject)
{
  FathomPrecision precision = ((Mat_Element *)A->data)->precision;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Element operator options");
  PetscCall(PetscOptionsEnum("-mat_element_precision", "Precision of the products", "MatElementSetPrecision",
                             FathomPrecisions, (PetscEnum)precision, (PetscEnum *)&precision, NULL));
  PetscOptionsHeadEnd();
  PetscCall(MatElementSetPrecision(A, precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_Element(Mat A, PetscViewer viewer)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  PetscViewerFormat  format;
  PetscBool          ascii;
  PetscInt           nValues;
  Mat                assembled;

  PetscFunctionBegin;
  if (!element->nTerms) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (ascii && (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL)) {
    PetscCall(MatElementGetValuesPerPoint(A, &nValues));
    PetscCall(PetscViewerASCIIPrintf(
      viewer, "degree %" PetscInt_FMT " by %" PetscInt_FMT ", %d points a cell, %" PetscInt_FMT " values a point\n",
      element->rows.space->element.degree, element->columns.space->element.degree,
      element->terms[0].tensor->layout.nPoints, nValues));
    PetscCall(PetscViewerASCIIPrintf(viewer, "products in %s precision\n", FathomPrecisions[element->precision]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatConvert_Element(A, MATAIJ, MAT_INITIAL_MATRIX, &assembled));
  PetscCall(MatView(assembled, viewer));
  PetscCall(MatDestroy(&assembled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatElementSetPrecision_Element(Mat A, FathomPrecision precision)
{
  PetscFunctionBegin;
  ((Mat_Element *)A->data)->precision = precision;
  if (precision == FATHOM_PRECISION_DOUBLE) PetscCall(KernelFree(&((Mat_Element *)A->data)->vectors.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatElementGetPrecision_Element(Mat A, FathomPrecision *precision)
{
  PetscFunctionBegin;
  *precision = ((Mat_Element *)A->data)->precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatElementGetValuesPerPoint_Element(Mat A, PetscInt *n)
{
  const Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  *n = 0;
  for (PetscInt t = 0; t < element->nTerms && element->terms[t].tensor->geometry == element->terms[0].tensor->geometry;
       t++)
    *n += element->terms[t].tensor->layout.size;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, n, 1, MPIU_INT, MPI_MAX, PetscObjectComm((PetscObject)A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatElementSetPrecision - Sets the precision in which a `MATELEMENT` computes its products

  Logically Collective

  Input Parameters:
+ A         - the matrix
- precision - `FATHOM_PRECISION_DOUBLE`, the default, or `FATHOM_PRECISION_SINGLE`

  Options Database Key:
. -mat_element_precision (double|single) - the precision

  Level: intermediate

  Note:
  Its diagonal and the matrices assembled from it stay in double precision, and `PCPMG` chooses its own.

.seealso: `MATELEMENT`, `MatElementGetPrecision()`
@*/
PetscErrorCode MatElementSetPrecision(Mat A, FathomPrecision precision)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidLogicalCollectiveEnum(A, precision, 2);
  PetscTryMethod(A, "MatElementSetPrecision_C", (Mat, FathomPrecision), (A, precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatElementGetPrecision - Gets the precision in which a `MATELEMENT` computes its products

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. precision - the precision

  Level: intermediate

.seealso: `MATELEMENT`, `MatElementSetPrecision()`
@*/
PetscErrorCode MatElementGetPrecision(Mat A, FathomPrecision *precision)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(precision, 2);
  PetscUseMethod(A, "MatElementGetPrecision_C", (Mat, FathomPrecision *), (A, precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatElementGetValuesPerPoint - Gets how many numbers a `MATELEMENT` stores at each quadrature point

  Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. n - the most on any rank, for the first density of its form; 0 where that block is zero

  Level: advanced

.seealso: `MATELEMENT`
@*/
PetscErrorCode MatElementGetValuesPerPoint(Mat A, PetscInt *n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(n, 2);
  PetscUseMethod(A, "MatElementGetValuesPerPoint_C", (Mat, PetscInt *), (A, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComposeMethods(Mat A, PetscBool add)
{
  const PetscObject object = (PetscObject)A;

  PetscFunctionBegin;
  PetscCall(
    PetscObjectComposeFunction(object, "MatElementSetPrecision_C", add ? MatElementSetPrecision_Element : NULL));
  PetscCall(
    PetscObjectComposeFunction(object, "MatElementGetPrecision_C", add ? MatElementGetPrecision_Element : NULL));
  PetscCall(PetscObjectComposeFunction(object, "MatElementGetValuesPerPoint_C",
                                       add ? MatElementGetValuesPerPoint_Element : NULL));
  PetscCall(
    PetscObjectComposeFunction(object, FATHOM_MAT_CREATE_OPERATOR, add ? FathomMatCreateOperator_Element : NULL));
  PetscCall(PetscObjectComposeFunction(object, FATHOM_MAT_BOUND_ROW_SUMS, add ? FathomMatBoundRowSums_Element : NULL));
  PetscCall(PetscObjectComposeFunction(object, FATHOM_MAT_LOWER_DEGREE, add ? FathomMatLowerDegree_Element : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Element(Mat A)
{
  Mat_Element *element = (Mat_Element *)A->data;

  PetscFunctionBegin;
  PetscCall(MatElementReset_Internal(A));
  PetscCall(KernelFree(&element->scratch.data));
  PetscCall(KernelFree(&element->vectors.data));
  PetscCall(PetscFree(A->data));
  PetscCall(ComposeMethods(A, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  MATELEMENT - "element" - A block of a PDE's linearization that is applied cell by cell, never assembled

  Options Database Key:
. -mat_element_precision (double|single) - the precision of its products

  Level: beginner

  Notes:
  `FathomFormComputeBlock()` gives it its values: a few numbers at each quadrature point. It has products, a diagonal,
  and `MatConvert()` to the assembled types. `PCPMG` and `PCGMG` precondition it.

  From degree 2 on it is smaller and faster than an assembled matrix; for linear elements it is slower.

.seealso: `FathomForm`, `FathomFormCreateMatrix()`, `MatElementSetPrecision()`, `PCPMG`
M*/
PetscErrorCode MatCreate_Element(Mat A)
{
  Mat_Element *element;

  PetscFunctionBegin;
  PetscCall(PetscNew(&element));
  A->data                  = element;
  A->ops->mult             = MatMult_Element;
  A->ops->multtranspose    = MatMultTranspose_Element;
  A->ops->multadd          = MatMultAdd_Element;
  A->ops->multtransposeadd = MatMultTransposeAdd_Element;
  A->ops->getdiagonal      = MatGetDiagonal_Element;
  A->ops->zeroentries      = MatZeroEntries_Element;
  A->ops->duplicate        = MatDuplicate_Element;
  A->ops->convert          = MatConvert_Element;
  A->ops->createsubmatrix  = MatCreateSubMatrix_Element;
  A->ops->setvalues        = MatSetValues_Element;
  A->ops->setfromoptions   = MatSetFromOptions_Element;
  A->ops->view             = MatView_Element;
  A->ops->destroy          = MatDestroy_Element;
  PetscCall(ComposeMethods(A, PETSC_TRUE));
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATELEMENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}
