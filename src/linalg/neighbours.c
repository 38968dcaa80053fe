/* Joins the two blocks of an AIJ matrix into one local graph. */
#include "src/linalg/neighbours.h"
#include "src/linalg/aij.h"

PetscErrorCode NeighboursGet(Mat A, FathomNeighbours *graph)
{
  PetscInt  nGhosts = 0, longest = 0, length, m;
  PetscBool done;

  PetscFunctionBegin;
  *graph = (FathomNeighbours){0};
  PetscCall(MatGetLayouts(A, &graph->layout, NULL));
  PetscCall(MatGetBlocks_Internal(A, &graph->blocks[0].A, &graph->blocks[1].A, &graph->ghosts));
  for (int b = 0; b < 2 && graph->blocks[b].A; b++) {
    PetscCall(MatGetRowIJ(graph->blocks[b].A, 0, PETSC_FALSE, PETSC_FALSE, &m, &graph->blocks[b].starts,
                          &graph->blocks[b].columns, &done));
    PetscCall(MatSeqAIJGetArrayRead(graph->blocks[b].A, &graph->blocks[b].values));
    PetscCall(MatSeqAIJGetMaxRowNonzeros(graph->blocks[b].A, &length));
    longest += length;
  }
  if (graph->blocks[1].A) PetscCall(MatGetSize(graph->blocks[1].A, NULL, &nGhosts));
  graph->m = graph->layout->n;
  graph->n = graph->m + nGhosts;
  PetscCall(PetscMalloc2(longest, &graph->columns, longest, &graph->values));
  PetscCall(PetscSFCreate(graph->layout->comm, &graph->sf));
  PetscCall(PetscSFSetGraphLayout(graph->sf, graph->layout, nGhosts, NULL, PETSC_OWN_POINTER, graph->ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NeighboursRestore(FathomNeighbours *graph)
{
  PetscInt  m;
  PetscBool done;

  PetscFunctionBegin;
  for (int b = 0; b < 2 && graph->blocks[b].A; b++) {
    PetscCall(MatRestoreRowIJ(graph->blocks[b].A, 0, PETSC_FALSE, PETSC_FALSE, &m, &graph->blocks[b].starts,
                              &graph->blocks[b].columns, &done));
    PetscCall(MatSeqAIJRestoreArrayRead(graph->blocks[b].A, &graph->blocks[b].values));
  }
  PetscCall(PetscFree2(graph->columns, graph->values));
  PetscCall(PetscSFDestroy(&graph->sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NeighboursShare(const FathomNeighbours *graph, MPI_Datatype unit, void *array)
{
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Type_size(unit, &size));
  void *ghosts = PetscSafePointerPlusOffset((char *)array, (size_t)size * graph->m);

  PetscCall(PetscSFBcastBegin(graph->sf, unit, array, ghosts, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(graph->sf, unit, array, ghosts, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt NeighboursRead(const FathomNeighbours *graph, PetscInt row)
{
  PetscInt n = 0;

  for (int b = 0; b < 2 && graph->blocks[b].A; b++) {
    for (PetscInt k = graph->blocks[b].starts[row]; k < graph->blocks[b].starts[row + 1]; k++, n++) {
      graph->columns[n] = b * graph->m + graph->blocks[b].columns[k];
      graph->values[n]  = graph->blocks[b].values[k];
    }
  }
  return n;
}
