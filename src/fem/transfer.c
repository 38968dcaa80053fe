/* The interpolation between nested Lagrange spaces. A row is the coarse basis at a fine node, read from one table. */
#include "src/fem/transfer.h"
#include "src/linalg/aij.h"

/* The interpolation of one field. Row child * nNodes + node of its sparse table is the parent's basis at that node. */
typedef struct {
  FathomSpace coarse, fine;
  PetscInt    nChildren, *starts, *nodes;
  PetscReal  *values;
} Transfer;

static PetscErrorCode Tabulate(const FathomRefinement *refinement, Transfer *transfer)
{
  const FathomElement *coarse = &transfer->coarse->element, *fine = &transfer->fine->element;
  const PetscInt       nChildren = refinement ? refinement->nChildren : 1, nRows = nChildren * fine->nNodes;
  const PetscReal      roundoff = 1e-11;
  PetscReal           *basis;
  PetscInt             n = 0;

  PetscFunctionBegin;
  transfer->nChildren = nChildren;
  PetscCall(PetscMalloc3(nRows + 1, &transfer->starts, nRows * coarse->nNodes, &transfer->nodes, nRows * coarse->nNodes,
                         &transfer->values));
  PetscCall(PetscMalloc1(coarse->nNodes, &basis));
  for (PetscInt row = 0; row < nRows; row++) {
    const PetscReal *xi = &fine->nodes[row % fine->nNodes * fine->dim];
    PetscReal        inParent[3];

    if (refinement) RefinementMap(refinement, row / fine->nNodes, xi, inParent);
    ElementTabulate(coarse, refinement ? inParent : xi, basis, NULL);
    transfer->starts[row] = n;
    for (PetscInt node = 0; node < coarse->nNodes; node++) {
      if (PetscAbsReal(basis[node]) < roundoff) continue;
      transfer->nodes[n]    = node;
      transfer->values[n++] = PetscAbsReal(basis[node] - 1) < roundoff ? 1 : basis[node];
    }
  }
  transfer->starts[nRows] = n;
  PetscCall(PetscFree(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's rows of the interpolation. Until there are columns, starts[i + 1] is the length of row i. */
typedef struct {
  PetscInt    *starts, *columns;
  PetscScalar *values;
} Rows;

static void VisitRow(const Transfer *transfer, PetscInt cell, PetscInt component, PetscInt node, PetscInt row,
                     Rows *rows)
{
  const PetscInt entry = cell % transfer->nChildren * transfer->fine->element.nNodes + node;
  PetscInt       n     = 0;

  for (PetscInt k = transfer->starts[entry]; k < transfer->starts[entry + 1]; k++) {
    PetscInt  dofs[3];
    PetscReal weights[3];
    const int nTied =
      SpaceUntie(transfer->coarse,
                 SpaceDof(transfer->coarse, cell / transfer->nChildren, component, transfer->nodes[k]), dofs, weights);

    for (int j = 0; j < nTied; j++) {
      const PetscInt column = SpaceGlobalIndex(transfer->coarse, dofs[j]);

      if (column < 0) continue;
      if (rows->columns) {
        rows->columns[rows->starts[row] + n] = column;
        rows->values[rows->starts[row] + n]  = weights[j] * transfer->values[k];
      }
      n++;
    }
  }
  if (!rows->columns) rows->starts[row + 1] = n;
}

/* Counts or fills each owned row of a field, from the first cell that has its dof. */
static PetscErrorCode VisitRows(const Transfer *transfer, Rows *rows)
{
  const FathomSpace space = transfer->fine;
  PetscBool        *seen;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(space->nOwned, &seen));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt component = 0; component < space->element.nComponents; component++) {
      for (PetscInt node = 0; node < space->element.nNodes; node++) {
        const PetscInt dof = SpaceDof(space, cell, component, node);

        if (dof >= space->nOwned || seen[dof]) continue;
        seen[dof] = PETSC_TRUE;
        VisitRow(transfer, cell, component, node, dof, rows);
      }
    }
  }
  PetscCall(PetscFree(seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The dofs of a node, if each node has all of them in a global Vec, else 1. */
static PetscErrorCode GetBlockSize(DM dm, PetscInt nFields, const Transfer transfers[], PetscInt *bs)
{
  PetscSection section;
  PetscInt     start, end;

  PetscFunctionBegin;
  *bs = 0;
  for (PetscInt f = 0; f < nFields; f++) *bs += transfers[f].coarse->element.nComponents;
  for (PetscInt f = 0; f < nFields && nFields > 1; f++) {
    if (transfers[f].coarse->element.degree > 1 || !transfers[f].coarse->element.continuous) *bs = 1;
  }
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt p = start; p<end && * bs> 1; p++) {
    PetscInt n, nFixed;

    PetscCall(PetscSectionGetDof(section, p, &n));
    PetscCall(PetscSectionGetConstraintDof(section, p, &nFixed));
    if (nFixed && nFixed < n) *bs = 1;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, bs, 1, MPIU_INT, MPI_MIN, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateInterpolation(DM coarse, DM fine, const FathomRefinement *refinement, Mat *P)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)fine);
  Transfer      *transfers;
  Rows           rows = {0};
  FathomSpace    spaces[2];
  PetscInt       bs;
  PetscInt64     total = 0;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(coarse, &spaces[0]));
  PetscCall(SpaceGetMixed(fine, &spaces[1]));
  const PetscInt nFields = spaces[1]->nFields, m = spaces[1]->nOwned, n = spaces[0]->nOwned;

  PetscCall(PetscMalloc1(nFields, &transfers));
  for (PetscInt f = 0; f < nFields; f++) {
    transfers[f] = (Transfer){.coarse = spaces[0]->fields[f], .fine = spaces[1]->fields[f]};
    PetscCall(Tabulate(refinement, &transfers[f]));
  }
  PetscCall(PetscCalloc1(m + 1, &rows.starts));
  for (PetscInt f = 0; f < nFields; f++) PetscCall(VisitRows(&transfers[f], &rows));
  for (PetscInt i = 0; i < m; i++) total += rows.starts[i + 1];
  PetscCall(CheckAllRanks(comm, PETSC_ERR_SUP,
                          total > PETSC_INT_MAX ? "The interpolation has too many entries; use more ranks" : ""));
  for (PetscInt i = 0; i < m; i++) rows.starts[i + 1] += rows.starts[i];
  PetscCall(PetscMalloc2(total + 1, &rows.columns, total + 1, &rows.values));
  for (PetscInt f = 0; f < nFields; f++) PetscCall(VisitRows(&transfers[f], &rows));
  PetscCall(GetBlockSize(coarse, nFields, transfers, &bs));
  PetscCall(MatCreateFromRows_Internal(comm, m, n, bs, rows.starts, rows.columns, rows.values, P));
  PetscCall(PetscFree2(rows.columns, rows.values));
  PetscCall(PetscFree(rows.starts));
  for (PetscInt f = 0; f < nFields; f++)
    PetscCall(PetscFree3(transfers[f].starts, transfers[f].nodes, transfers[f].values));
  PetscCall(PetscFree(transfers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
