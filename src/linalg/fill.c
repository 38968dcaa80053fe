/*
  Row i of a Cholesky factor has its entries on the paths of the elimination tree that lead from those of the matrix up to
  i. Eliminating a column with c entries takes c² multiplications.
*/
#include "src/linalg/fill.h"

static PetscErrorCode CountWithin(PetscInt n, const PetscInt starts[], const PetscInt columns[], const PetscInt order[],
                                  PetscReal limit, PetscBool *within)
{
  PetscInt *place, *parent, *lastRow, *entries;
  PetscReal work = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(n, &place, n, &parent, n, &lastRow, n, &entries));
  for (PetscInt i = 0; i < n; i++) place[order[i]] = i;
  for (PetscInt i = 0; i < n && work <= limit; i++) {
    lastRow[i] = i;
    for (PetscInt k = starts[order[i]]; k < starts[order[i] + 1]; k++) {
      for (PetscInt j = place[columns[k]]; j < i && lastRow[j] != i; j = parent[j]) {
        if (!entries[j]) parent[j] = i;
        lastRow[j] = i;
        work += 2 * entries[j]++ + 1;
      }
    }
  }
  *within = (PetscBool)(work <= limit);
  PetscCall(PetscFree4(place, parent, lastRow, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatFactorsWithin_Internal(Mat A, PetscReal multiplications, PetscBool *within)
{
  const PetscInt *starts, *columns, *order;
  PetscMPIInt     nRanks;
  PetscInt        n;
  PetscBool       done;
  Mat             whole;
  IS              rows, unused;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &nRanks));
  if (nRanks > 1) PetscCall(MatCreateRedundantMatrix(A, nRanks, PETSC_COMM_SELF, MAT_INITIAL_MATRIX, &whole));
  else PetscCall(PetscObjectReference((PetscObject)(whole = A)));
  PetscCall(MatGetOrdering(whole, MATORDERINGND, &rows, &unused));
  PetscCall(ISGetIndices(rows, &order));
  PetscCall(MatGetRowIJ(whole, 0, PETSC_FALSE, PETSC_FALSE, &n, &starts, &columns, &done));
  PetscCall(CountWithin(n, starts, columns, order, multiplications, within));
  PetscCall(MatRestoreRowIJ(whole, 0, PETSC_FALSE, PETSC_FALSE, &n, &starts, &columns, &done));
  PetscCall(ISRestoreIndices(rows, &order));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&unused));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}
