/* MATSOLVERCYCLIC: reaching the rows of a dense matrix, and its norms. */
#include "mat/cyclic/cyclic.h"
#include "src/sys/protect.h"

/* Under the guard a host stands in for a device. */
static PetscBool KernelsReachDevice(void)
{
#if defined(FATHOM_HAVE_DEVICE)
  return SharesMemoryWithPETSc();
#elif PetscDefined(HAVE_CUDA) || PetscDefined(HAVE_HIP)
  return PETSC_FALSE;
#else
  return Protects();
#endif
}

PetscErrorCode CyclicGetRows(Mat A, FathomAccess access, PetscBool allowed, CyclicRows *rows)
{
  const PetscScalar **entries = (const PetscScalar **)&rows->entries;
  PetscMemType        type    = PETSC_MEMTYPE_HOST;
  PetscBool           bound;

  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
  *rows = (CyclicRows){.A = A, .access = access, .first = A->rmap->rstart, .m = A->rmap->n, .n = A->cmap->N};
  PetscCall(MatBoundToCPU(A, &bound));
  rows->asked = allowed && KernelsReachDevice() && !(PetscDefined(HAVE_DEVICE) && bound);
  PetscCall(MatDenseGetLDA(A, &rows->lda));
  if (access == FATHOM_READ)
    PetscCall(rows->asked ? MatDenseGetArrayReadAndMemType(A, entries, &type) : MatDenseGetArrayRead(A, entries));
  else
    PetscCall(rows->asked ? MatDenseGetArrayAndMemType(A, &rows->entries, &type) : MatDenseGetArray(A, &rows->entries));
  rows->host = PetscMemTypeHost(type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicRestoreRows(CyclicRows *rows)
{
  const PetscScalar **entries = (const PetscScalar **)&rows->entries;

  PetscFunctionBegin;
  if (rows->access == FATHOM_READ)
    PetscCall((rows->asked ? MatDenseRestoreArrayReadAndMemType : MatDenseRestoreArrayRead)(rows->A, entries));
  else PetscCall((rows->asked ? MatDenseRestoreArrayAndMemType : MatDenseRestoreArray)(rows->A, &rows->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { ROW_SUMS, COLUMN_NORMS, DIVIDED_COLUMN_NORMS } Figures;

static PetscErrorCode Compute(const CyclicRows *rows, const PetscReal S[], Figures figures, PetscReal results[])
{
  const size_t bytes = sizeof(PetscReal) * (size_t)(figures == ROW_SUMS ? 2 * rows->m : rows->n);
  PetscReal   *scales, *found;

  PetscFunctionBegin;
  PetscCall(KernelStage(S ? sizeof(PetscReal) * (size_t)rows->A->rmap->N : 0, S, &scales));
  PetscCall(KernelStage(bytes, NULL, &found));
  PetscCall(KernelMemzero(found, bytes));
  if (figures == ROW_SUMS) PetscCall(CyclicSumRows(rows, scales, found));
  else PetscCall(CyclicMaxColumns(rows, scales, figures == DIVIDED_COLUMN_NORMS, found));
  PetscCall(CopyToHost(results, found, bytes));
  PetscCall(KernelFree(&scales));
  PetscCall(KernelFree(&found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFigures(Mat A, const PetscReal S[], Figures figures, PetscReal results[])
{
  CyclicRows rows;

  PetscFunctionBegin;
  PetscCall(CyclicGetRows(A, FATHOM_READ, PETSC_TRUE, &rows));
  CallOn(rows.host, Compute(&rows, S, figures, results));
  PetscCall(CyclicRestoreRows(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatGetDiagonal() on a MATMPIDENSE misreads a leading dimension above the number of rows. */
PetscErrorCode MatCyclicMeasure_Internal(Mat A, const PetscReal S[], PetscReal *norm, PetscReal diagonal[])
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  const PetscInt m = A->rmap->n, first = A->rmap->rstart, N = A->rmap->N;
  PetscReal     *sums;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(2 * m, &sums));
  PetscCall(GetFigures(A, S, ROW_SUMS, sums));
  *norm = 0;
  for (PetscInt i = 0; i < m; i++)
    *norm = PetscIsNanReal(sums[i]) ? INFINITY : PetscMax(*norm, sums[i] * (S ? S[first + i] : 1));
  for (PetscInt i = 0; diagonal && i < N; i++) diagonal[i] = i >= first && i < first + m ? sums[m + i - first] : 0;
  PetscCall(PetscFree(sums));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, norm, 1, MPIU_REAL, MPIU_MAX, comm));
  if (diagonal) PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, diagonal, N, MPIU_REAL, MPIU_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCyclicGetColumnNorms_Internal(Mat X, const PetscReal S[], PetscBool divide, PetscReal norms[])
{
  PetscFunctionBegin;
  PetscCall(GetFigures(X, S, divide ? DIVIDED_COLUMN_NORMS : COLUMN_NORMS, norms));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, norms, X->cmap->N, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)X)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
