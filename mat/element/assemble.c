/* Assembly, by writing straight into the arrays of an AIJ matrix, or into those that a MATAIJSINGLE rounds. */
#include "mat/element/element.h"
#include "mat/aijsingle/rounded.h"
#include "src/linalg/build.h"
#include "src/sys/move.h"

static const char key[] = "FathomPatternStamp";

/* Which pattern a matrix was given, and its nonzero state then. */
typedef struct {
  PetscObjectId    rows, columns;
  PetscBool        across;
  PetscObjectState nonzeroState;
} Stamp;

/* Finds the pattern, and gives it to B unless that has it. */
static PetscErrorCode Preallocate(const FathomGhosted *rows, FathomSpace columns, PetscBool across, Mat B,
                                  FathomPattern *result)
{
  Stamp     now = {rows->space->section, columns->section, across, 0};
  Stamp    *stamp;
  PetscBool rounded, has;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)B, key, (void **)&stamp));
  PetscCall(MatGetNonzeroState(B, &now.nonzeroState));
  has = (PetscBool)(B->assembled && stamp && stamp->rows == now.rows && stamp->columns == now.columns &&
                    stamp->across == across && stamp->nonzeroState == now.nonzeroState);
  PetscCall(PatternGet(rows->dm, rows->space, columns, across, (PetscBool)!has, result));
  if (has) PetscFunctionReturn(PETSC_SUCCESS);
  const FathomPattern pattern = *result;

  PetscCall(MatSetOption(B, MAT_IGNORE_ZERO_ENTRIES, PETSC_FALSE));
  PetscCall(MatSetOption(B, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscCall(PetscObjectTypeCompare((PetscObject)B, MATAIJSINGLE, &rounded));
  if (rounded) {
    PetscCall(MatSeqAIJSetPreallocationCSR(B, pattern->start, pattern->columns, NULL));
    PetscCall(MatMPIAIJSetPreallocationCSR(B, pattern->start, pattern->columns, NULL));
  } else PetscCall(MatSetPattern_Internal(B, pattern->start, pattern->columns));
  PetscCall(MatGetNonzeroState(B, &now.nonzeroState));
  PetscCall(PetscNew(&stamp));
  *stamp = now;
  PetscCall(PetscObjectContainerCompose((PetscObject)B, key, stamp, PetscCtxDestroyDefault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateValues(PetscInt n, FathomValues *values)
{
  PetscFunctionBegin;
  PetscCall(KernelStage(n * sizeof(PetscScalar), NULL, &values->kernel));
  PetscCall(KernelMemzero(values->kernel, n * sizeof(PetscScalar)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the values of a block that MatZeroEntries() has just cleared. */
static PetscErrorCode GetValues(Mat block, PetscInt n, FathomValues *values)
{
  PetscBool kokkos;

  PetscFunctionBegin;
  *values = (FathomValues){block, n * sizeof(PetscScalar), NULL, NULL};
  if (!block) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatIsKokkos_Internal(block, &kokkos));
  if (kokkos && SharesMemoryWithPETSc()) {
    /* This marks nothing. But MatZeroEntries() has marked the device's values as the newer, and the transpose as stale. */
    PetscCall(MatSeqAIJGetCSRAndMemType(block, NULL, NULL, &values->kernel, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatSeqAIJGetArray(block, &values->host));
  if (PetscMemTypeHost(KernelMemType())) values->kernel = values->host;
  else PetscCall(AllocateValues(n, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreValues(FathomValues *values)
{
  PetscFunctionBegin;
  if (!values->block) PetscFunctionReturn(PETSC_SUCCESS);
  if (values->host && values->kernel != values->host) {
    PetscCall(CopyToHost(values->host, values->kernel, values->bytes));
    PetscCall(KernelFree(&values->kernel));
  }
  if (values->host) PetscCall(MatSeqAIJRestoreArray(values->block, &values->host));
  PetscCall(PetscObjectStateIncrease((PetscObject)values->block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrix(const FathomGhosted *rows, const FathomGhosted *columns, MatType type, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(rows->space->comm, B));
  PetscCall(MatSetLayoutsFromDMs_Internal(*B, rows->dm, columns->dm));
  PetscCall(MatSetType(*B, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyBegin(const FathomGhosted *rows, const FathomGhosted *columns, PetscBool across, Mat B,
                             FathomAssembly *assembly)
{
  const PetscBool fits = B->rmap->n == rows->space->nOwned && B->cmap->n == columns->space->nOwned;
  PetscBool       direct, rounded;
  const PetscInt *ghosts;
  FathomPattern   pattern;
  Mat             aij = B, diagonal, offDiagonal;

  PetscFunctionBegin;
  PetscCall(CheckAllRanks(rows->space->comm, PETSC_ERR_ARG_SIZ,
                          fits ? NULL : "The matrix does not have the local sizes of the block"));
  PetscCall(
    PetscObjectTypeCompareAny((PetscObject)B, &direct, MATSEQAIJ, MATSEQAIJKOKKOS, MATMPIAIJ, MATMPIAIJKOKKOS, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)B, MATAIJSINGLE, &rounded));
  if (!direct && !rounded) {
    /* A refusal must come before the matrix. */
    PetscCall(PatternGet(rows->dm, rows->space, columns->space, across, PETSC_TRUE, &pattern));
    PetscCall(CreateMatrix(rows, columns, MATAIJ, &aij));
  }
  PetscCall(Preallocate(rows, columns->space, across, aij, &pattern));
  *assembly = (FathomAssembly){.target = B, .aij = aij, .rows = rows->space, .pattern = pattern, .rounded = rounded};
  if (rounded) {
    PetscCall(AllocateValues(pattern->nDiagonal, &assembly->diagonal));
    PetscCall(AllocateValues(pattern->nOffDiagonal, &assembly->offDiagonal));
  } else {
    PetscCall(MatZeroEntries(aij));
    PetscCall(MatGetBlocks_Internal(aij, &diagonal, &offDiagonal, &ghosts));
    PetscCall(GetValues(diagonal, pattern->nDiagonal, &assembly->diagonal));
    PetscCall(GetValues(offDiagonal, pattern->nOffDiagonal, &assembly->offDiagonal));
  }
  PetscCall(KernelMalloc(((size_t)pattern->nSent + pattern->nReceived) * sizeof(double), &assembly->sent));
  PetscCall(KernelMemzero(assembly->sent, pattern->nSent * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyEnd(FathomAssembly *assembly)
{
  const Mat     B        = assembly->target;
  double *const received = PetscSafePointerPlusOffset(assembly->sent, assembly->pattern->nSent);
  FathomMove    move;
  MatNullSpace *nullSpaces;

  PetscFunctionBegin;
  PetscCall(MoveBegin(assembly->pattern->sf, SCATTER_REVERSE, MPIU_SCALAR, assembly->sent, received, &move));
  PetscCall(MoveEnd(&move, received));
  PetscCall(AssemblyReceive(assembly));
  if (assembly->rounded) {
    PetscCall(AIJSingleSetValuesInPlace(B, assembly->diagonal.kernel, assembly->offDiagonal.kernel,
                                        (PetscBool)(assembly->precision == FATHOM_PRECISION_SINGLE)));
    PetscCall(KernelFree(&assembly->diagonal.kernel));
    PetscCall(KernelFree(&assembly->offDiagonal.kernel));
  }
  PetscCall(RestoreValues(&assembly->diagonal));
  PetscCall(RestoreValues(&assembly->offDiagonal));
  PetscCall(KernelFree(&assembly->sent));
  PetscCall(PetscObjectStateIncrease((PetscObject)assembly->aij));
  if (assembly->aij == B) PetscFunctionReturn(PETSC_SUCCESS);
  /* Either way B gets a new header, without its null spaces. MatCopy() would not even release them. */
  PetscCall(MatGetNullSpaces(1, (Mat[]){B}, &nullSpaces));
  PetscCall(MatSetNullSpace(B, NULL));
  PetscCall(MatSetNearNullSpace(B, NULL));
  PetscCall(MatSetTransposeNullSpace(B, NULL));
  if (B->assembled) PetscCall(MatCopy(assembly->aij, B, DIFFERENT_NONZERO_PATTERN));
  else {
    PetscCall(MatConvert(assembly->aij, ((PetscObject)B)->type_name, MAT_INPLACE_MATRIX, &assembly->aij));
    PetscCall(MatHeaderReplace(B, &assembly->aij));
  }
  PetscCall(MatRestoreNullSpaces(1, (Mat[]){B}, &nullSpaces));
  PetscCall(MatDestroy(&assembly->aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(Mat A, Mat B)
{
  Mat_Element   *element = (Mat_Element *)A->data;
  FathomAssembly assembly;
  PetscLogEvent  event;
  PetscBool      across = PETSC_FALSE;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < element->nTerms; t++) across |= element->terms[t].rows.outer;
  PetscCall(MatElementSchedule_Internal(element));
  PetscCall(AssemblyBegin(&element->rows, &element->columns, across, B, &assembly));
  PetscCall(PetscLogEventRegister("MatElemAssemble", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, B, 0, 0));
  for (const FathomElementTerm *term = element->terms; term < element->terms + element->nTerms; term++)
    PetscCall(AssemblyAdd(&assembly, term, PETSC_FALSE, 0, term->tensor->geometry->nBatches, &element->scratch));
  PetscCall(PetscLogEventEnd(event, A, B, 0, 0));
  PetscCall(AssemblyEnd(&assembly));
  if (element->rows.space == element->columns.space)
    PetscCall(MatSetOption(B, MAT_SYMMETRIC, PetscBool3ToBool(A->symmetric)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatConvert_Element(Mat A, MatType type, MatReuse reuse, Mat *result)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  Mat                B;

  PetscFunctionBegin;
  PetscCall(MatElementCheck_Internal(A));
  if (reuse == MAT_REUSE_MATRIX) B = *result;
  else PetscCall(CreateMatrix(&element->rows, &element->columns, type, &B));
  PetscCall(Assemble(A, B));
  if (reuse == MAT_INPLACE_MATRIX) PetscCall(MatHeaderReplace(A, &B));
  else *result = B;
  PetscFunctionReturn(PETSC_SUCCESS);
}
