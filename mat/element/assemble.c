/* Assembles a MATELEMENT, by writing straight into the arrays of an AIJ matrix. */
#include "mat/element/element.h"

static const char key[] = "FathomPatternStamp";

/* Which pattern a matrix was given, and its nonzero state then. */
typedef struct {
  PetscObjectId    rows, columns;
  PetscObjectState nonzeroState;
} Stamp;

static PetscErrorCode Preallocate(const Mat_Element *element, FathomPattern pattern, Mat B)
{
  Stamp  now = {element->rows.space->section, element->columns.space->section, 0};
  Stamp *stamp;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)B, key, (void **)&stamp));
  PetscCall(MatGetNonzeroState(B, &now.nonzeroState));
  if (B->assembled && stamp && stamp->rows == now.rows && stamp->columns == now.columns &&
      stamp->nonzeroState == now.nonzeroState)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSetOption(B, MAT_IGNORE_ZERO_ENTRIES, PETSC_FALSE));
  PetscCall(MatSetOption(B, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscCall(MatSeqAIJSetPreallocationCSR(B, pattern->start, pattern->columns, NULL));
  PetscCall(MatMPIAIJSetPreallocationCSR(B, pattern->start, pattern->columns, NULL));
  PetscCall(MatGetNonzeroState(B, &now.nonzeroState));
  PetscCall(PetscNew(&stamp));
  *stamp = now;
  PetscCall(PetscObjectContainerCompose((PetscObject)B, key, stamp, PetscCtxDestroyDefault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values of a sequential block in kernel memory. They are staged where that is not the host's. */
typedef struct {
  Mat          block;
  size_t       bytes;
  PetscScalar *host, *kernel;
} Values;

static PetscErrorCode GetValues(Mat block, PetscInt n, Values *values)
{
  PetscFunctionBegin;
  *values = (Values){block, n * sizeof(PetscScalar), NULL, NULL};
  if (!block) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSeqAIJGetArray(block, &values->host));
  if (PetscMemTypeHost(FathomMemType())) values->kernel = values->host;
  else PetscCall(FathomMallocCopy(values->bytes, values->host, &values->kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreValues(Values *values)
{
  PetscFunctionBegin;
  if (values->kernel != values->host) {
    PetscCall(FathomCopyToHost(values->host, values->kernel, values->bytes));
    PetscCall(FathomFree(&values->kernel));
  }
  if (values->block) PetscCall(MatSeqAIJRestoreArray(values->block, &values->host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleAIJ(Mat A, PetscBool parallel, Mat B)
{
  Mat_Element  *element = (Mat_Element *)A->data;
  FathomPattern pattern;
  Mat           diagonalBlock = B, offDiagonalBlock = NULL;
  Values        diagonal, offDiagonal;
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(FathomPatternGet(element->rows.space, element->columns.space, &pattern));
  PetscCall(Preallocate(element, pattern, B));
  PetscCall(PetscLogEventRegister("MatElemAssemble", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, B, 0, 0));
  /* This also drops the transpose that MATAIJKOKKOS caches, which on a host writing to its array would not. */
  PetscCall(MatZeroEntries(B));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(B, &diagonalBlock, &offDiagonalBlock, NULL));
  PetscCall(GetValues(diagonalBlock, pattern->nDiagonal, &diagonal));
  PetscCall(GetValues(offDiagonalBlock, pattern->nOffDiagonal, &offDiagonal));
  PetscCall(FathomElementSumMatrices(element, pattern, diagonal.kernel, offDiagonal.kernel));
  PetscCall(RestoreValues(&diagonal));
  PetscCall(RestoreValues(&offDiagonal));
  PetscCall(PetscObjectStateIncrease((PetscObject)B));
  PetscCall(PetscLogEventEnd(event, A, B, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatElementAssemble_Private(Mat A, Mat B)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  PetscBool          sequential, parallel, fits = B->rmap->n == A->rmap->n && B->cmap->n == A->cmap->n;

  PetscFunctionBegin;
  PetscCall(FathomCheckAllRanks(PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_SIZ,
                                fits ? NULL : "The matrix does not have the local sizes of the block"));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)B, &sequential, MATSEQAIJ, MATSEQAIJKOKKOS, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)B, &parallel, MATMPIAIJ, MATMPIAIJKOKKOS, ""));
  if (sequential || parallel) PetscCall(AssembleAIJ(A, parallel, B));
  else {
    Mat aij;

    PetscCall(MatConvert_Element(A, MATAIJ, MAT_INITIAL_MATRIX, &aij));
    if (B->assembled) PetscCall(MatCopy(aij, B, DIFFERENT_NONZERO_PATTERN));
    else {
      PetscCall(MatConvert(aij, ((PetscObject)B)->type_name, MAT_INPLACE_MATRIX, &aij));
      PetscCall(MatHeaderReplace(B, &aij));
    }
    PetscCall(MatDestroy(&aij));
  }
  if (element->rows.space == element->columns.space)
    PetscCall(MatSetOption(B, MAT_SYMMETRIC, PetscBool3ToBool(A->symmetric)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatConvert_Element(Mat A, MatType type, MatReuse reuse, Mat *result)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  Mat                B;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Private(A));
  if (reuse == MAT_REUSE_MATRIX) B = *result;
  else {
    PetscCall(MatCreate(PetscObjectComm((PetscObject)A), &B));
    PetscCall(MatSetLayoutsFromDMs_Private(B, element->rows.dm, element->columns.dm));
    PetscCall(MatSetType(B, type));
  }
  PetscCall(MatElementAssemble_Private(A, B));
  if (reuse == MAT_INPLACE_MATRIX) PetscCall(MatHeaderReplace(A, &B));
  else *result = B;
  PetscFunctionReturn(PETSC_SUCCESS);
}
