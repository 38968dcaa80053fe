/* Copies the interpolations of a hierarchy into PETSc's matrices. */
#include "pc/amgsingle/hierarchy.h"
#include "pc/amgsingle/linear.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

static PetscErrorCode Copy_Private(MPI_Comm comm, hypre_ParCSRMatrix *from, Mat *P)
{
  hypre_ParCSRMatrix *host      = hypre_ParCSRMatrixClone_v2(from, 1, HYPRE_MEMORY_HOST);
  const AMGBlock      blocks[2] = {Block(hypre_ParCSRMatrixDiag(host)), Block(hypre_ParCSRMatrixOffd(host))};
  const PetscInt      m = blocks[0].m, firstRow = hypre_ParCSRMatrixFirstRowIndex(host);
  PetscInt           *lengths[2];

  PetscFunctionBegin;
  PetscCall(AMGRuntimeFence());
  PetscCall(PetscMalloc2(m, &lengths[0], m, &lengths[1]));
  for (int b = 0; b < 2; b++)
    for (PetscInt i = 0; i < m; i++) lengths[b][i] = blocks[b].starts[i + 1] - blocks[b].starts[i];
  PetscCall(MatCreateAIJ(comm, m, hypre_ParCSRMatrixNumCols(host), PETSC_DETERMINE, PETSC_DETERMINE, 0, lengths[0], 0,
                         lengths[1], P));
  PetscCall(PetscFree2(lengths[0], lengths[1]));
  for (int b = 0; b < 2; b++) {
    for (PetscInt i = 0; i < m; i++) {
      for (int32_t k = blocks[b].starts[i]; k < blocks[b].starts[i + 1]; k++) {
        const int32_t  j      = blocks[b].columns[k];
        const PetscInt column = b ? hypre_ParCSRMatrixColMapOffd(host)[j] : hypre_ParCSRMatrixFirstColDiag(host) + j;

        PetscCall(MatSetValue(*P, firstRow + i, column, blocks[b].values[k], ADD_VALUES));
      }
    }
  }
  PetscCall(MatAssemblyBegin(*P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*P, MAT_FINAL_ASSEMBLY));
  CallHypre(hypre_ParCSRMatrixDestroy(host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoomerAMGGetInterpolations(BoomerAMG amg, PetscInt coarsest, PetscInt *n, Mat P[])
{
  hypre_ParAMGData *data = Stage(amg, 0);
  const PetscInt    most = PetscMin(*n, hypre_ParAMGDataNumLevels(data) - 1);

  PetscFunctionBegin;
  PetscCall(AMGRuntimeSelect(amg));
  for (*n = 0; *n < most && hypre_ParCSRMatrixGlobalNumRows(hypre_ParAMGDataAArray(data)[*n]) > coarsest; ++*n)
    PetscCall(Copy_Private(amg->outer, hypre_ParAMGDataPArray(data)[*n], &P[*n]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
