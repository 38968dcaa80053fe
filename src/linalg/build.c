/* PETSc's preallocation from CSR arrays inserts each entry with a search. These copy the arrays. */
#include "src/linalg/build.h"

/* Whether an entry lies in the block of the ghost columns. */
static inline int IsGhost(PetscLayout layout, PetscInt column)
{
  return column < layout->rstart || column >= layout->rend;
}

/* Until the matrix is assembled, its second block has global columns. */
static PetscErrorCode SetBlocks(Mat A, PetscInt m, PetscLayout layout, const PetscInt starts[],
                                const PetscInt columns[])
{
  PetscInt *lengths[2], *own;
  Mat       blocks[2];

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(m, &lengths[0], m, &lengths[1]));
  for (PetscInt i = 0; i < m; i++) {
    for (PetscInt k = starts[i]; k < starts[i + 1]; k++) lengths[1][i] += IsGhost(layout, columns[k]);
    lengths[0][i] = starts[i + 1] - starts[i] - lengths[1][i];
  }
  PetscCall(MatMPIAIJSetPreallocation(A, 0, lengths[0], 0, lengths[1]));
  PetscCall(PetscFree2(lengths[0], lengths[1]));
  PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  PetscCall(PetscMalloc1(starts[m] + 1, &own));
  for (int ghost = 0; ghost < 2; ghost++) {
    for (PetscInt k = 0, n = 0; k < starts[m]; k++) {
      if (IsGhost(layout, columns[k]) == ghost) own[n++] = columns[k] - (ghost ? 0 : layout->rstart);
    }
    PetscCall(MatSeqAIJSetColumnIndices(blocks[ghost], own));
  }
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetWhole(Mat A, PetscInt m, const PetscInt starts[], const PetscInt columns[])
{
  PetscInt *lengths;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(m, &lengths));
  for (PetscInt i = 0; i < m; i++) lengths[i] = starts[i + 1] - starts[i];
  PetscCall(MatSeqAIJSetPreallocation(A, 0, lengths));
  PetscCall(PetscFree(lengths));
  if (starts[m]) PetscCall(MatSeqAIJSetColumnIndices(A, (PetscInt *)columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSetPattern_Internal(Mat A, const PetscInt starts[], const PetscInt columns[])
{
  PetscLayout layouts[2];
  PetscBool   parallel;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(A, &layouts[0], &layouts[1]));
  for (int k = 0; k < 2; k++) PetscCall(PetscLayoutSetUp(layouts[k]));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(SetBlocks(A, layouts[0]->n, layouts[1], starts, columns));
  else PetscCall(SetWhole(A, layouts[0]->n, starts, columns));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By insertion, and in place. */
static void SortRows(PetscInt m, PetscInt starts[], PetscInt columns[], PetscScalar values[])
{
  for (PetscInt i = 0, k = 0, n = 0; i < m; i++) {
    for (; k < starts[i + 1]; k++) {
      const PetscInt    column = columns[k];
      const PetscScalar value  = values[k];
      PetscInt          at     = n;

      while (at > starts[i] && columns[at - 1] > column) at--;
      if (at > starts[i] && columns[at - 1] == column) {
        values[at - 1] += value;
        continue;
      }
      for (PetscInt j = n++; j > at; j--) columns[j] = columns[j - 1], values[j] = values[j - 1];
      columns[at] = column;
      values[at]  = value;
    }
    starts[i + 1] = n;
  }
}

PetscErrorCode MatCreateFromRows_Internal(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt bs, PetscInt starts[],
                                          PetscInt columns[], PetscScalar values[], Mat *P)
{
  const PetscInt *ghosts;
  PetscLayout     layout;
  Mat             blocks[2];

  PetscFunctionBegin;
  PetscCall(MatCreate(comm, P));
  PetscCall(MatSetSizes(*P, m, n, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSizes(*P, 1, bs));
  PetscCall(MatSetType(*P, MATAIJ));
  PetscCall(MatSetOption(*P, MAT_USE_INODES, PETSC_FALSE));
  SortRows(m, starts, columns, values);
  PetscCall(MatSetPattern_Internal(*P, starts, columns));
  PetscCall(MatGetLayouts(*P, NULL, &layout));
  PetscCall(MatGetBlocks_Internal(*P, &blocks[0], &blocks[1], &ghosts));
  for (int ghost = 0; ghost < 2 && blocks[ghost]; ghost++) {
    PetscScalar *own;

    PetscCall(MatSeqAIJGetArrayWrite(blocks[ghost], &own));
    for (PetscInt k = 0, j = 0; k < starts[m]; k++) {
      if (IsGhost(layout, columns[k]) == ghost) own[j++] = values[k];
    }
    PetscCall(MatSeqAIJRestoreArrayWrite(blocks[ghost], &own));
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)*P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSharePattern_Internal(Mat A, Mat like)
{
  const PetscInt    *starts[2], *columns[2], *ghosts;
  const PetscScalar *given;
  PetscScalar       *values;
  PetscInt           m[2], n;
  PetscBool          same, done;
  Mat                blocks[2], ghost, shared;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscObjectTypeCompareAny((PetscObject)(k ? like : A), &same, MATSEQAIJ, MATMPIAIJ, ""));
    if (!same) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(MatGetBlocks_Internal(k ? like : A, &blocks[k], &ghost, &ghosts));
  }
  for (int k = 0; k < 2; k++)
    PetscCall(MatGetRowIJ(blocks[k], 0, PETSC_FALSE, PETSC_FALSE, &m[k], &starts[k], &columns[k], &done));
  same = (PetscBool)(m[0] && m[0] == m[1] && !memcmp(starts[0], starts[1], (m[0] + 1) * sizeof(PetscInt)) &&
                     !memcmp(columns[0], columns[1], starts[0][m[0]] * sizeof(PetscInt)));
  if (same) {
    PetscCall(MatGetLocalSize(A, NULL, &n));
    PetscCall(PetscMalloc1(starts[0][m[0]], &values));
    PetscCall(MatSeqAIJGetArrayRead(blocks[0], &given));
    PetscCall(PetscArraycpy(values, given, starts[0][m[0]]));
    PetscCall(MatSeqAIJRestoreArrayRead(blocks[0], &given));
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, m[0], n, (PetscInt *)starts[1], (PetscInt *)columns[1], values,
                                        &shared));
    PetscCall(PetscObjectContainerCompose((PetscObject)shared, "FathomValues", values, PetscCtxDestroyDefault));
    PetscCall(PetscObjectCompose((PetscObject)shared, "FathomPattern", (PetscObject)blocks[1]));
  }
  for (int k = 0; k < 2; k++)
    PetscCall(MatRestoreRowIJ(blocks[k], 0, PETSC_FALSE, PETSC_FALSE, &m[k], &starts[k], &columns[k], &done));
  if (same) PetscCall(MatHeaderReplace(blocks[0], &shared));
  for (int k = 0; k < 2 && same; k++) PetscCall(MatSetOption(blocks[k], MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
