/* Gives a MATELEMENT its spaces and its terms. */
#include "mat/element/element.h"
#include "src/fem/transfer.h"

PetscErrorCode MatElementCheck_Internal(Mat A)
{
  PetscFunctionBegin;
  PetscCheck(((Mat_Element *)A->data)->rows.dm, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "A MATELEMENT gets its values from FathomFormComputeBlock(), which has not been called");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetLayoutsFromDMs_Internal(Mat A, DM rows, DM columns)
{
  FathomSpace y, x;
  VecType     type;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(rows, &y));
  PetscCall(SpaceGetMixed(columns, &x));
  PetscCall(MatSetSizes(A, y->nOwned, x->nOwned, y->layout->N, x->layout->N));
  PetscCall(MatSetBlockSizes(A, y->blockSize, x->blockSize));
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
    PetscCall(ScheduleUpdate(term->tensor->geometry, term->rows.space, term->columns.space, &term->schedule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt CountComponents(const FathomGhosted *ghosted, FathomPart part)
{
  return part.n ? part.n : ghosted->space->fields[part.field]->element.nComponents;
}

PetscErrorCode MatElementSetTerm_Internal(Mat A, PetscInt t, FathomPart rows, FathomPart columns, FathomTensor tensor)
{
  const Mat_Element *element = (Mat_Element *)A->data;

  FathomElementTerm *term = &element->terms[t];

  PetscFunctionBegin;
  PetscCheck(CountComponents(&element->rows, rows) == tensor->layout.nRows &&
               CountComponents(&element->columns, columns) == tensor->layout.nColumns,
             element->rows.space->comm, PETSC_ERR_ARG_INCOMP, "The spaces do not have the components of the operator");
  PetscCall(TensorReference(tensor));
  term->tensor = tensor;
  PetscCall(SideSetUp(element->rows.space, tensor->geometry, rows, &term->rows));
  PetscCall(SideSetUp(element->columns.space, tensor->geometry, columns, &term->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementSetZeroTerm_Internal(Mat A, PetscInt t, FathomPart rows, FathomPart columns,
                                              FathomGeometry geometry)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  FathomTensor       tensor;

  PetscFunctionBegin;
  PetscCall(TensorCreate(geometry, CountComponents(&element->rows, rows), CountComponents(&element->columns, columns),
                         &tensor));
  PetscCall(MatElementSetTerm_Internal(A, t, rows, columns, tensor));
  PetscCall(TensorDestroy(&tensor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a side its field among those of a set, and says whether it is one of them. */
static PetscBool FindPart(const FathomSide *side, unsigned fields, FathomPart *part)
{
  *part       = PartOf(side);
  part->field = 0;
  for (PetscInt f = 0; f < side->space->field; f++) part->field += fields >> f & 1;
  return (PetscBool)(fields >> side->space->field & 1);
}

PetscErrorCode MatElementShareTerms_Internal(Mat A, const unsigned fields[2], const DM dms[2], Mat *B)
{
  const Mat_Element       *element = (Mat_Element *)A->data, *old = *B ? (Mat_Element *)(*B)->data : NULL;
  const FathomElementTerm *end = element->terms + element->nTerms;
  FathomPart               rows, columns;
  PetscInt                 n       = 0;
  PetscBool                current = (PetscBool)(old != NULL);

  PetscFunctionBegin;
  for (const FathomElementTerm *term = element->terms; term < end; term++) {
    if (!FindPart(&term->rows, fields[0], &rows) || !FindPart(&term->columns, fields[1], &columns)) continue;
    current = (PetscBool)(current && n < old->nTerms && old->terms[n].tensor == term->tensor);
    n++;
  }
  if (!current || n != old->nTerms || !n) {
    PetscCall(MatElementSetSpaces_Internal(dms[0], dms[1], n, B));
    n = 0;
    for (const FathomElementTerm *term = element->terms; term < end; term++) {
      if (FindPart(&term->rows, fields[0], &rows) && FindPart(&term->columns, fields[1], &columns))
        PetscCall(MatElementSetTerm_Internal(*B, n++, rows, columns, term->tensor));
    }
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fields whose unknowns an index set holds, all and in their order. */
static PetscErrorCode FindFields(const FathomGhosted *ghosted, IS is, unsigned *fields)
{
  PetscBool same;
  IS        own, common;
  PetscInt  n;

  PetscFunctionBegin;
  *fields = 0;
  for (PetscInt f = 0; f < ghosted->space->nFields; f++) {
    const PetscInt *indices;
    PetscInt        found = -1;

    PetscCall(PlexCreateFieldsIS(ghosted->dm, 1U << f, &own));
    PetscCall(ISGetLocalSize(own, &n));
    PetscCall(ISGetIndices(own, &indices));
    if (n) PetscCall(ISLocate(is, indices[0], &found));
    PetscCall(ISRestoreIndices(own, &indices));
    PetscCall(ISDestroy(&own));
    *fields |= (unsigned)(found >= 0) << f;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, fields, 1, MPI_UNSIGNED, MPI_BOR, ghosted->space->comm));
  same = (PetscBool)(*fields != 0);
  if (same) {
    PetscCall(PlexCreateFieldsIS(ghosted->dm, *fields, &common));
    PetscCall(ISEqualUnsorted(is, common, &same));
    PetscCall(ISDestroy(&common));
  }
  PetscCall(
    CheckAllRanks(ghosted->space->comm, PETSC_ERR_SUP,
                  same ? NULL : "A MATELEMENT splits by the fields of its DM alone; for other parts use the type aij"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The part shares the D of the whole, so it costs no memory, and follows the whole as that changes. */
PetscErrorCode MatCreateSubMatrix_Element(Mat A, IS rows, IS columns, MatReuse reuse, Mat *B)
{
  const Mat_Element *element   = (Mat_Element *)A->data;
  unsigned           fields[2] = {0, (1U << element->columns.space->nFields) - 1};
  DM                 dms[2];

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  PetscCall(FindFields(&element->rows, rows, &fields[0]));
  if (columns) PetscCall(FindFields(&element->columns, columns, &fields[1]));
  PetscCall(PlexGetFields(element->rows.dm, fields[0], &dms[0]));
  PetscCall(PlexGetFields(element->columns.dm, fields[1], &dms[1]));
  if (reuse != MAT_REUSE_MATRIX) *B = NULL;
  PetscCall(MatElementShareTerms_Internal(A, fields, dms, B));
  PetscCall(MatElementSetPrecision(*B, element->precision));
  if (dms[0] == dms[1])
    PetscCall(MatSetOption(*B, MAT_SYMMETRIC,
                           (PetscBool)(A->symmetric == PETSC_BOOL3_TRUE ||
                                       (fields[0] & element->symmetricFields && !(fields[0] & (fields[0] - 1))))));
  PetscFunctionReturn(PETSC_SUCCESS);
}
