/* Copies AIJ matrices into kernel memory. */
#include "src/linalg/csr.h"
#include "src/sys/kernels.h"

static PetscErrorCode CopyIndices_Private(PetscInt n, const PetscInt indices[], int32_t **copy)
{
  int32_t *narrow;

  PetscFunctionBegin;
  if (sizeof(PetscInt) == sizeof(int32_t)) {
    PetscCall(KernelMallocCopy(n * sizeof(int32_t), indices, copy));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscMalloc1(n, &narrow));
  for (PetscInt i = 0; i < n; i++) narrow[i] = (int32_t)indices[i];
  PetscCall(KernelMallocCopy(n * sizeof(int32_t), narrow, copy));
  PetscCall(PetscFree(narrow));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { ALL_ROWS, SLICED_ROWS, FILLED_ROWS } Storage;

static PetscErrorCode BlockSetPattern_Private(FathomCSRBlock *block, Mat A, Storage storage, size_t valueSize)
{
  const PetscInt *starts, *columns;
  PetscInt        m;
  PetscBool       done;

  PetscFunctionBegin;
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &m, &starts, &columns, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "Cannot read the pattern of the matrix");
  block->entries = m ? starts[m] : 0;
  if (storage == FILLED_ROWS) {
    PetscInt *rows, *kept;

    PetscCall(PetscMalloc2(m, &rows, m + 1, &kept));
    kept[0] = 0;
    for (PetscInt i = 0; i < m; i++) {
      if (starts[i + 1] == starts[i]) continue;
      rows[block->m++] = i;
      kept[block->m]   = starts[i + 1];
    }
    PetscCall(CopyIndices_Private(block->m, rows, &block->rows));
    PetscCall(KernelMallocCopy((block->m + 1) * sizeof(PetscInt), kept, &block->starts));
    PetscCall(PetscFree2(rows, kept));
  } else block->m = m;
  if (storage == SLICED_ROWS && block->entries) PetscCall(CSRBlockSlice(block, starts, columns, valueSize));
  if (!block->slices) {
    if (m && !block->starts) PetscCall(KernelMallocCopy((m + 1) * sizeof(PetscInt), starts, &block->starts));
    PetscCall(CopyIndices_Private(block->entries, columns, &block->columns));
    PetscCall(KernelMalloc(block->entries * valueSize, &block->values));
  }
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &m, &starts, &columns, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BlockCopyValues_Private(FathomCSRBlock *block, Mat A, FathomPrecision precision, PetscReal scale)
{
  FathomMatValues view;

  PetscFunctionBegin;
  PetscCall(MatGetValues_Internal(A, block->entries, &view));
  if (block->slices) {
    FathomMatPattern pattern;

    PetscCall(MatGetPattern_Internal(A, &pattern));
    PetscCall(CSRBlockUnshare(block, SizeOfPrecision(precision)));
    PetscCall(CSRBlockSetSlices(block, precision, scale, pattern.starts, pattern.columns, view.values));
    PetscCall(CSRBlockShare(block, SizeOfPrecision(precision)));
    PetscCall(MatRestorePattern_Internal(&pattern));
  } else PetscCall(CSRBlockSetValues(block, precision, scale, view.values));
  PetscCall(MatRestoreValues_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BlockDestroy_Private(FathomCSRBlock *block)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&block->rows));
  PetscCall(KernelFree(&block->starts));
  PetscCall(KernelFree(&block->slices));
  PetscCall(KernelFree(&block->columns));
  PetscCall(KernelFree(&block->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomCSRCreate_Private(Mat A, FathomPrecision precision, PetscBool slice, FathomCSR *result)
{
  const PetscInt *ghostColumns;
  FathomCSR       csr;
  Mat             owned, ghost;
  PetscLayout     columns;
  PetscInt        m, n, nGhosts = 0;
  PetscInt64      most;

  PetscFunctionBegin;
  PetscCall(MatGetBlocks_Internal(A, &owned, &ghost, &ghostColumns));
  PetscCall(MatGetLocalSize(A, &m, &n));
  if (ghost) PetscCall(MatGetLocalSize(ghost, NULL, &nGhosts));
  most = PetscMax(PetscMax(m, n), nGhosts);
  PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
                          most > INT32_MAX ? "A rank holds 2^31 rows or columns, or more; use more ranks" : NULL));
  PetscCall(PetscNew(&csr));
  *result        = csr;
  csr->precision = precision;
  csr->m         = m;
  csr->n         = n;
  csr->nGhosts   = nGhosts;
  PetscCall(PetscObjectGetId((PetscObject)A, &csr->source));
  PetscCall(MatGetNonzeroState(A, &csr->pattern));
  PetscCall(BlockSetPattern_Private(&csr->owned, owned, slice ? SLICED_ROWS : ALL_ROWS, SizeOfPrecision(precision)));
  if (ghost) PetscCall(BlockSetPattern_Private(&csr->ghost, ghost, FILLED_ROWS, SizeOfPrecision(precision)));
  PetscCall(PetscMalloc1(nGhosts, &csr->ghostColumns));
  PetscCall(PetscArraycpy(csr->ghostColumns, ghostColumns, nGhosts));
  PetscCall(KernelMalloc(nGhosts * sizeof(double), &csr->ghosts));
  PetscCall(MatGetLayouts(A, NULL, &columns));
  PetscCall(HaloCreate(columns, nGhosts, ghostColumns, &csr->halo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The count of entries catches a Mat that took over the contents of another, with its pattern's state. */
static PetscErrorCode FathomCSRHasPattern_Private(FathomCSR csr, Mat A, PetscBool *same)
{
  PetscObjectId    id;
  PetscObjectState pattern;
  MatInfo          info;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)A, &id));
  PetscCall(MatGetNonzeroState(A, &pattern));
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  *same = id == csr->source && pattern == csr->pattern && info.nz_used == csr->owned.entries + csr->ghost.entries;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, same, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomCSRUpdatePattern_Private(Mat A, FathomPrecision precision, PetscBool slice, FathomCSR *csr)
{
  PetscBool assembled, keep = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(MatAssembled(A, &assembled));
  PetscCheck(assembled, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE, "The matrix is not assembled");
  if (*csr && (*csr)->precision == precision) PetscCall(FathomCSRHasPattern_Private(*csr, A, &keep));
  if (!keep) {
    PetscCall(CSRDestroy(csr));
    PetscCall(FathomCSRCreate_Private(A, precision, slice, csr));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CSRCopyPattern(Mat A, FathomPrecision precision, FathomCSR *csr)
{
  return FathomCSRUpdatePattern_Private(A, precision, PETSC_FALSE, csr);
}

PetscErrorCode CSRCopyFromMat(Mat A, FathomPrecision precision, PetscReal scale, FathomCSR *csr)
{
  const PetscInt *ghostColumns;
  Mat             owned, ghost;
  PetscBool       teams;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, NULL));
  PetscCall(FathomCSRUpdatePattern_Private(
    A, precision, (PetscBool)(PetscMemTypeHost(KernelMemType()) && (!teams || UsesHost())), csr));
  PetscCall(MatGetBlocks_Internal(A, &owned, &ghost, &ghostColumns));
  PetscCall(BlockCopyValues_Private(&(*csr)->owned, owned, precision, scale));
  PetscCall(BlockCopyValues_Private(&(*csr)->ghost, ghost, precision, scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CSRDestroy(FathomCSR *csr)
{
  PetscFunctionBegin;
  if (!*csr) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BlockDestroy_Private(&(*csr)->owned));
  PetscCall(BlockDestroy_Private(&(*csr)->ghost));
  PetscCall(KernelFree(&(*csr)->shift));
  PetscCall(KernelFree(&(*csr)->ghosts));
  PetscCall(KernelFree(&(*csr)->bundleGhosts.data));
  PetscCall(PetscFree((*csr)->ghostColumns));
  PetscCall(HaloDestroy(&(*csr)->halo));
  PetscCall(PetscFree(*csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}
