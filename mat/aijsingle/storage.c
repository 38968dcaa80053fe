/* Moves the entries of a MATAIJSINGLE between their single-precision storage and the double-precision twin. */
#include "mat/aijsingle/aijsingleimpl.h"

static PetscErrorCode Mirror_Private(size_t bytes, void *array)
{
  void **pointer = array, *kernel = *pointer;

  PetscFunctionBegin;
  if (!kernel || PetscMemTypeHost(FathomMemType())) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc(bytes, pointer));
  PetscCall(FathomCopyToHost(*pointer, kernel, bytes));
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
  PetscCall(MirrorBlock_Private(&a->csr->owned, FathomSizeOf(a->csr->precision), &a->host.owned, &owned));
  PetscCall(MirrorBlock_Private(&a->csr->ghost, FathomSizeOf(a->csr->precision), &a->host.ghost, &ghost));
  a->host.shift = a->csr->shift;
  PetscCall(Mirror_Private(a->csr->m * sizeof(double), &a->host.shift));
  PetscCall(PetscMalloc2(owned + ghost, &a->host.columns, owned + ghost, &a->host.values));
  a->host.ready = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleForget(Mat A)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&a->diagonalBlock));
  if (!a->host.ready) PetscFunctionReturn(PETSC_SUCCESS);
  if (!PetscMemTypeHost(FathomMemType())) {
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

PetscErrorCode MatAIJSingleReadRow(Mat A, PetscInt row, PetscInt *n, PetscInt *columns[], PetscScalar *values[])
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

PetscErrorCode MatAIJSingleNewTwin(Mat A)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&a->twin));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), &a->twin));
  PetscCall(MatSetType(a->twin, MATAIJ));
  a->open    = PETSC_FALSE;
  a->pattern = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleSetTwinOptions(Mat A)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  /* Not through MatSetOption(), which is collective. */
  for (PetscInt i = 0; i < a->nOptions; i++)
    PetscUseTypeMethod(a->twin, setoption, a->options[i].option, a->options[i].flag);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatSetValues() may come from one rank alone. The twin and the layouts exist, so nothing here communicates. */
PetscErrorCode MatAIJSingleOpen(Mat A)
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
  PetscCall(MatSetLayouts(a->twin, A->rmap, A->cmap));
  PetscCall(MatSeqAIJSetPreallocation(a->twin, 0, owned));
  PetscCall(MatMPIAIJSetPreallocation(a->twin, 0, owned, 0, ghost));
  PetscCall(PetscFree2(owned, ghost));
  for (PetscInt row = A->rmap->rstart; row < A->rmap->rend; row++) {
    PetscInt     n, *columns;
    PetscScalar *values;

    PetscCall(MatAIJSingleReadRow(A, row, &n, &columns, &values));
    PetscUseTypeMethod(a->twin, setvalues, 1, &row, n, columns, values, INSERT_VALUES);
  }
  PetscUseTypeMethod(a->twin, setoption, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE);
  PetscCall(MatAIJSingleSetTwinOptions(A));
  a->open = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleBorrow(Mat A, Mat *twin)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatAIJSingleOpen(A));
  /* A new block size gives A new layouts. */
  PetscCall(MatSetLayouts(a->twin, A->rmap, A->cmap));
  if (!a->twin->assembled) {
    PetscCall(MatAssemblyBegin(a->twin, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a->twin, MAT_FINAL_ASSEMBLY));
    a->pattern = a->twin->nonzerostate;
  }
  PetscCall(MatPropagateSymmetryOptions(A, a->twin));
  a->twin->nooffproczerorows = A->nooffproczerorows;
  a->twin->erroriffailure    = A->erroriffailure;
  *twin                      = a->twin;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleRelease(Mat A)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  if (a->csr && !a->pinned) PetscCall(MatAIJSingleNewTwin(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSinglePin(Mat A, Mat *twin)
{
  PetscBool ours;

  PetscFunctionBegin;
  *twin = A;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATAIJSINGLE, &ours));
  if (!ours) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatAIJSingleBorrow(A, twin));
  ((Mat_AIJSingle *)A->data)->pinned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the twin the rounded entries. */
static PetscErrorCode UpdateTwin_Private(Mat_AIJSingle *a)
{
  const PetscReal unscale = 1 / a->scale;
  const PetscInt *ghostColumns;
  Mat             blocks[2];

  PetscFunctionBegin;
  PetscCall(MirrorMatrix_Private(a));
  PetscCall(FathomMatGetBlocks(a->twin, &blocks[0], &blocks[1], &ghostColumns));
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
  PetscCall(PetscObjectStateIncrease((PetscObject)a->twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RoundBlocks_Private(Mat A, Mat source)
{
  const FathomCSR csr = ((Mat_AIJSingle *)A->data)->csr;
  const PetscInt *ghostColumns;
  Mat             blocks[2];
  FathomMatValues owned, ghost;

  PetscFunctionBegin;
  PetscCall(FathomMatGetBlocks(source, &blocks[0], &blocks[1], &ghostColumns));
  PetscCall(FathomMatGetValues(blocks[0], csr->owned.entries, &owned));
  PetscCall(FathomMatGetValues(blocks[1], csr->ghost.entries, &ghost));
  PetscCall(MatAIJSingleRoundValues(A, &(MatAIJSingleValues){owned.values, ghost.values, PETSC_FALSE}));
  PetscCall(FathomMatRestoreValues(&ghost));
  PetscCall(FathomMatRestoreValues(&owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleTakesRough(Mat A, PetscBool *takes)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATAIJSINGLE, takes));
  *takes = *takes && a->rowSums && !a->delicate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleSetValuesInPlace(Mat A, const double owned[], const double ghost[], PetscBool rough)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatAIJSingleForget(A));
  PetscCall(MatAIJSingleRoundValues(A, &(MatAIJSingleValues){owned, ghost, rough}));
  if (a->pinned) PetscCall(UpdateTwin_Private(a));
  else PetscCall(MatAIJSingleRelease(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleRound(Mat A)
{
  return MatAIJSingleRoundFrom(A, ((Mat_AIJSingle *)A->data)->twin);
}

PetscErrorCode MatAIJSingleRoundFrom(Mat A, Mat source)
{
  Mat_AIJSingle *a    = A->data;
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  const PetscInt old  = a->csr ? a->csr->owned.entries + a->csr->ghost.entries : -1;
  PetscBool      changed;

  PetscFunctionBegin;
  if (source != a->twin) a->pattern = -1;
  PetscCall(MatAIJSingleForget(A));
  PetscCall(FathomCSRCopyPattern(source, a->csr ? a->csr->precision : FATHOM_PRECISION_SINGLE, &a->csr));
  PetscCall(RoundBlocks_Private(A, source));
  if (a->pinned) PetscCall(UpdateTwin_Private(a));

  /* A twin that was opened and not yet assembled can only have gained entries. */
  changed =
    old != a->csr->owned.entries + a->csr->ghost.entries || (a->pattern >= 0 && a->pattern != a->twin->nonzerostate);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_C_BOOL, MPI_LOR, comm));
  A->nonzerostate += changed;
  A->preallocated = A->assembled = PETSC_TRUE;
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  a->pattern = a->twin->nonzerostate;
  PetscCall(MatAIJSingleRelease(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleIsRounded(Mat A, PetscBool *rounded)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATAIJSINGLE, rounded));
  *rounded = *rounded && a->csr && a->csr->precision == FATHOM_PRECISION_SINGLE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAIJSingleCopyRounded(Mat A, Mat *S)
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
  PetscCall(FathomMatGetAIJ(A, &source));
  PetscCall(MatConvert(source, MATAIJSINGLE, MAT_REUSE_MATRIX, S));
  PetscCall(MatDestroy(&source));
  PetscFunctionReturn(PETSC_SUCCESS);
}
