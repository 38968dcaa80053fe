/* Moves the entries of a MATAIJSINGLE between their single-precision storage and the double-precision AIJ copy. */
#include "mat/aijsingle/aijsingleimpl.h"

static PetscErrorCode Mirror_Private(size_t bytes, void *array)
{
  void **pointer = array, *kernel = *pointer;

  PetscFunctionBegin;
  if (!kernel || PetscMemTypeHost(KernelMemType())) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc(bytes, pointer));
  PetscCall(CopyToHost(*pointer, kernel, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MirrorBlock_Private(const FathomCSRBlock *block, size_t valueSize, FathomCSRBlock *host,
                                          PetscInt *longest)
{
  PetscFunctionBegin;
  *host = *block;
  PetscCall(Mirror_Private(block->m * sizeof(int32_t), &host->rows));
  PetscCall(Mirror_Private((block->m + 1) * sizeof(PetscInt), &host->starts));
  PetscCall(Mirror_Private(block->entries * sizeof(int32_t), &host->columns));
  PetscCall(Mirror_Private(block->entries * valueSize, &host->values));
  *longest = 0;
  for (PetscInt i = 0; i < host->m; i++) *longest = PetscMax(*longest, host->starts[i + 1] - host->starts[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MirrorMatrix_Private(Mat_AIJSingle *a)
{
  PetscInt owned, ghost;

  PetscFunctionBegin;
  if (a->host.ready) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MirrorBlock_Private(&a->csr->owned, SizeOfPrecision(a->csr->precision), &a->host.owned, &owned));
  PetscCall(MirrorBlock_Private(&a->csr->ghost, SizeOfPrecision(a->csr->precision), &a->host.ghost, &ghost));
  a->host.shift = a->csr->shift;
  PetscCall(Mirror_Private(a->csr->m * sizeof(double), &a->host.shift));
  PetscCall(PetscMalloc2(owned + ghost, &a->host.columns, owned + ghost, &a->host.values));
  a->host.ready = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleForget(Mat A)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&a->diagonalBlock));
  if (!a->host.ready) PetscFunctionReturn(PETSC_SUCCESS);
  if (!PetscMemTypeHost(KernelMemType())) {
    for (int i = 0; i < 2; i++) {
      FathomCSRBlock *block = i ? &a->host.ghost : &a->host.owned;

      PetscCall(PetscFree(block->rows));
      PetscCall(PetscFree(block->starts));
      PetscCall(PetscFree(block->columns));
      PetscCall(PetscFree(block->values));
    }
    PetscCall(PetscFree(a->host.shift));
  }
  PetscCall(PetscFree2(a->host.columns, a->host.values));
  a->host.ready = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of a local row in the ghost block, which leaves out its empty rows. */
static void GhostRange(const FathomCSRBlock *ghost, PetscInt row, PetscInt *first, PetscInt *end)
{
  PetscInt low = 0, high = ghost->m;

  while (low < high) {
    const PetscInt middle = low + (high - low) / 2;

    if (ghost->rows[middle] < row) low = middle + 1;
    else high = middle;
  }
  *first = *end = 0;
  if (low == ghost->m || ghost->rows[low] != row) return;
  *first = ghost->starts[low];
  *end   = ghost->starts[low + 1];
}

PetscErrorCode AIJSingleReadRow(Mat A, PetscInt row, PetscInt *n, PetscInt *columns[], PetscScalar *values[])
{
  Mat_AIJSingle        *a     = A->data;
  const FathomCSRBlock *owned = &a->host.owned, *ghost = &a->host.ghost;
  const PetscInt        i = row - A->rmap->rstart, offset = A->cmap->rstart;
  const PetscReal       unscale = 1 / a->scale;
  PetscInt              g, end, count = 0;

  PetscFunctionBegin;
  PetscCheck(i >= 0 && i < A->rmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "Row %" PetscInt_FMT " is not on this rank", row);
  PetscCall(MirrorMatrix_Private(a));
  GhostRange(ghost, i, &g, &end);
  /* The columns ascend: ghosts to the left, this rank's own, ghosts to the right. */
  for (int right = 0; right < 2; right++) {
    for (; g < end && (right || a->csr->ghostColumns[ghost->columns[g]] < offset); g++, count++) {
      a->host.columns[count] = a->csr->ghostColumns[ghost->columns[g]];
      a->host.values[count]  = unscale * MatAIJSingleEntry(a, ghost, g);
    }
    for (PetscInt k = owned->starts[i]; !right && k < owned->starts[i + 1]; k++, count++) {
      const double shift = a->host.shift && owned->columns[k] == i ? a->host.shift[i] : 0;

      a->host.columns[count] = offset + owned->columns[k];
      a->host.values[count]  = unscale * (MatAIJSingleEntry(a, owned, k) + shift);
    }
  }
  if (n) *n = count;
  if (columns) *columns = a->host.columns;
  if (values) *values = a->host.values;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleNewCopy(Mat A)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&a->aij));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), &a->aij));
  PetscCall(MatSetType(a->aij, MATAIJ));
  a->open    = PETSC_FALSE;
  a->pattern = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleSetCopyOptions(Mat A)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  /* Not through MatSetOption(), which is collective. */
  for (PetscInt i = 0; i < a->nOptions; i++)
    PetscUseTypeMethod(a->aij, setoption, a->options[i].option, a->options[i].flag);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatSetValues() may come from one rank alone. The AIJ copy and the layouts exist, so nothing here communicates. */
PetscErrorCode AIJSingleOpen(Mat A)
{
  Mat_AIJSingle *a = A->data;
  const PetscInt m = A->rmap->n;
  PetscInt      *owned, *ghost;

  PetscFunctionBegin;
  if (a->open) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MirrorMatrix_Private(a));
  PetscCall(PetscCalloc2(m, &owned, m, &ghost));
  for (PetscInt i = 0; i < m; i++) owned[i] = a->host.owned.starts[i + 1] - a->host.owned.starts[i];
  for (PetscInt i = 0; i < a->host.ghost.m; i++)
    ghost[a->host.ghost.rows[i]] = a->host.ghost.starts[i + 1] - a->host.ghost.starts[i];
  PetscCall(MatSetLayouts(a->aij, A->rmap, A->cmap));
  PetscCall(MatSeqAIJSetPreallocation(a->aij, 0, owned));
  PetscCall(MatMPIAIJSetPreallocation(a->aij, 0, owned, 0, ghost));
  PetscCall(PetscFree2(owned, ghost));
  for (PetscInt row = A->rmap->rstart; row < A->rmap->rend; row++) {
    PetscInt     n, *columns;
    PetscScalar *values;

    PetscCall(AIJSingleReadRow(A, row, &n, &columns, &values));
    PetscUseTypeMethod(a->aij, setvalues, 1, &row, n, columns, values, INSERT_VALUES);
  }
  PetscUseTypeMethod(a->aij, setoption, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE);
  PetscCall(AIJSingleSetCopyOptions(A));
  a->open = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleBorrow(Mat A, Mat *aij)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleOpen(A));
  /* A new block size gives A new layouts. */
  PetscCall(MatSetLayouts(a->aij, A->rmap, A->cmap));
  if (!a->aij->assembled) {
    PetscCall(MatAssemblyBegin(a->aij, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a->aij, MAT_FINAL_ASSEMBLY));
    a->pattern = a->aij->nonzerostate;
  }
  PetscCall(MatPropagateSymmetryOptions(A, a->aij));
  a->aij->nooffproczerorows = A->nooffproczerorows;
  a->aij->erroriffailure    = A->erroriffailure;
  *aij                      = a->aij;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleRelease(Mat A)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  if (a->csr && !a->pinned) PetscCall(AIJSingleNewCopy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSinglePin(Mat A, Mat *aij)
{
  PetscBool ours;

  PetscFunctionBegin;
  *aij = A;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATAIJSINGLE, &ours));
  if (!ours) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AIJSingleBorrow(A, aij));
  ((Mat_AIJSingle *)A->data)->pinned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the AIJ copy the rounded entries. */
static PetscErrorCode UpdateCopy(Mat_AIJSingle *a)
{
  const PetscReal unscale = 1 / a->scale;
  const PetscInt *ghostColumns;
  Mat             blocks[2];

  PetscFunctionBegin;
  PetscCall(MirrorMatrix_Private(a));
  PetscCall(MatGetBlocks_Internal(a->aij, &blocks[0], &blocks[1], &ghostColumns));
  for (int b = 0; b < 2 && blocks[b]; b++) {
    const FathomCSRBlock *block = b ? &a->host.ghost : &a->host.owned;
    const double         *shift = b ? NULL : a->host.shift;
    PetscScalar          *values;

    PetscCall(MatSeqAIJGetArray(blocks[b], &values));
    for (PetscInt i = 0; i < block->m; i++) {
      for (PetscInt k = block->starts[i]; k < block->starts[i + 1]; k++)
        values[k] = unscale * (MatAIJSingleEntry(a, block, k) + (shift && block->columns[k] == i ? shift[i] : 0.0));
    }
    PetscCall(MatSeqAIJRestoreArray(blocks[b], &values));
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)a->aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RoundBlocks_Private(Mat A, Mat source)
{
  const FathomCSR csr = ((Mat_AIJSingle *)A->data)->csr;
  const PetscInt *ghostColumns;
  Mat             blocks[2];
  FathomMatValues owned, ghost;

  PetscFunctionBegin;
  PetscCall(MatGetBlocks_Internal(source, &blocks[0], &blocks[1], &ghostColumns));
  PetscCall(MatGetValues_Internal(blocks[0], csr->owned.entries, &owned));
  PetscCall(MatGetValues_Internal(blocks[1], csr->ghost.entries, &ghost));
  PetscCall(AIJSingleRoundValues(A, &(MatAIJSingleValues){owned.values, ghost.values, PETSC_FALSE}));
  PetscCall(MatRestoreValues_Internal(&ghost));
  PetscCall(MatRestoreValues_Internal(&owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleTakesRough(Mat A, PetscBool *takes)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATAIJSINGLE, takes));
  *takes = *takes && a->rowSums && !a->delicate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleSetValuesInPlace(Mat A, const double owned[], const double ghost[], PetscBool rough)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleForget(A));
  PetscCall(AIJSingleRoundValues(A, &(MatAIJSingleValues){owned, ghost, rough}));
  if (a->pinned) PetscCall(UpdateCopy(a));
  else PetscCall(AIJSingleRelease(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleRound(Mat A)
{
  return AIJSingleRoundFrom(A, ((Mat_AIJSingle *)A->data)->aij);
}

PetscErrorCode AIJSingleRoundFrom(Mat A, Mat source)
{
  Mat_AIJSingle *a    = A->data;
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  const PetscInt old  = a->csr ? a->csr->owned.entries + a->csr->ghost.entries : -1;
  PetscBool      changed;

  PetscFunctionBegin;
  if (source != a->aij) a->pattern = -1;
  PetscCall(AIJSingleForget(A));
  PetscCall(CSRCopyPattern(source, a->csr ? a->csr->precision : FATHOM_PRECISION_SINGLE, &a->csr));
  PetscCall(RoundBlocks_Private(A, source));
  if (a->pinned) PetscCall(UpdateCopy(a));

  /* A AIJ copy that was opened and not yet assembled can only have gained entries. */
  changed =
    old != a->csr->owned.entries + a->csr->ghost.entries || (a->pattern >= 0 && a->pattern != a->aij->nonzerostate);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_C_BOOL, MPI_LOR, comm));
  A->nonzerostate += changed;
  A->preallocated = A->assembled = PETSC_TRUE;
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  a->pattern = a->aij->nonzerostate;
  PetscCall(AIJSingleRelease(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleIsRounded(Mat A, PetscBool *rounded)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATAIJSINGLE, rounded));
  *rounded = *rounded && a->csr && a->csr->precision == FATHOM_PRECISION_SINGLE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleCopyRounded(Mat A, Mat *S)
{
  Mat source;

  PetscFunctionBegin;
  if (!*S) {
    PetscCall(MatCreate(PetscObjectComm((PetscObject)A), S));
    PetscCall(MatSetLayouts(*S, A->rmap, A->cmap));
    PetscCall(MatSetVecType(*S, A->defaultvectype));
    PetscCall(MatSetType(*S, MATAIJSINGLE));
    ((Mat_AIJSingle *)(*S)->data)->always = PETSC_TRUE;
  }
  PetscCall(MatGetAIJ_Internal(A, &source));
  PetscCall(MatConvert(source, MATAIJSINGLE, MAT_REUSE_MATRIX, S));
  PetscCall(MatDestroy(&source));
  PetscFunctionReturn(PETSC_SUCCESS);
}
