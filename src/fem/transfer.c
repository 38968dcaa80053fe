/* The interpolation between nested Lagrange spaces. A row is the coarse basis at a fine node, read from one table. */
#include "src/fem/transfer.h"
#include "src/linalg/aij.h"

/* One field of a DM as a space of its own. */
typedef struct {
  DM          dm;
  FathomSpace space;
  PetscInt   *global; /* for each dof of the space, its index in a global Vec of all the fields, or -1 */
} Field;

static PetscErrorCode FieldSetUp(DM dm, PetscInt f, Field *field)
{
  FathomSpace     space;
  PetscSF         sf;
  IS              is;
  const PetscInt *owned;
  PetscInt        nFields, n;

  PetscFunctionBegin;
  field->dm = NULL;
  PetscCall(DMGetNumFields(dm, &nFields));
  if (nFields > 1) PetscCall(PlexCreateSubspace(dm, NULL, f, PETSC_DETERMINE, &field->dm));
  PetscCall(SpaceGet(field->dm ? field->dm : dm, &field->space));
  space = field->space;
  n     = space->nOwned + space->nGhosts + space->nConstrained;
  PetscCall(PetscMalloc1(n, &field->global));
  for (PetscInt i = 0; i < n; i++) field->global[i] = SpaceGlobalIndex(space, i);
  if (nFields == 1) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(DMCreateSubDM(dm, 1, &f, &is, NULL));
  PetscCall(ISGetIndices(is, &owned));
  PetscCall(PetscArraycpy(field->global, owned, space->nOwned));
  PetscCall(PetscSFCreate(space->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, space->layout, space->nGhosts, NULL, PETSC_OWN_POINTER, space->ghosts));
  PetscCall(
    PetscSFBcastBegin(sf, MPIU_INT, owned, PetscSafePointerPlusOffset(field->global, space->nOwned), MPI_REPLACE));
  PetscCall(
    PetscSFBcastEnd(sf, MPIU_INT, owned, PetscSafePointerPlusOffset(field->global, space->nOwned), MPI_REPLACE));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(ISRestoreIndices(is, &owned));
  PetscCall(ISDestroy(&is));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FieldReset(Field *field)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(field->global));
  PetscCall(DMDestroy(&field->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The interpolation of one field. Row child * nNodes + node of its sparse table is the parent's basis at that node. */
typedef struct {
  Field      coarse, fine;
  PetscInt   nChildren, *starts, *nodes;
  PetscReal *values;
} Transfer;

static PetscErrorCode Tabulate(const FathomRefinement *refinement, Transfer *transfer)
{
  const FathomElement *coarse = &transfer->coarse.space->element, *fine = &transfer->fine.space->element;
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
  PetscInt     first, *starts, *columns;
  PetscScalar *values;
} Rows;

static void VisitRow(const Transfer *transfer, PetscInt cell, PetscInt component, PetscInt node, PetscInt row,
                     Rows *rows)
{
  const PetscInt entry = cell % transfer->nChildren * transfer->fine.space->element.nNodes + node;
  PetscInt       n     = 0;

  for (PetscInt k = transfer->starts[entry]; k < transfer->starts[entry + 1]; k++) {
    const PetscInt dof = SpaceDof(transfer->coarse.space, cell / transfer->nChildren, component, transfer->nodes[k]);

    if (transfer->coarse.global[dof] < 0) continue;
    if (rows->columns) {
      rows->columns[rows->starts[row] + n] = transfer->coarse.global[dof];
      rows->values[rows->starts[row] + n]  = transfer->values[k];
    }
    n++;
  }
  if (!rows->columns) rows->starts[row + 1] = n;
}

/* Counts or fills each owned row of a field, from the first cell that has its dof. */
static PetscErrorCode VisitRows(const Transfer *transfer, Rows *rows)
{
  const FathomSpace space = transfer->fine.space;
  PetscBool        *seen;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(space->nOwned, &seen));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt component = 0; component < space->element.nComponents; component++) {
      for (PetscInt node = 0; node < space->element.nNodes; node++) {
        const PetscInt dof = SpaceDof(space, cell, component, node);

        if (dof >= space->nOwned || seen[dof]) continue;
        seen[dof] = PETSC_TRUE;
        VisitRow(transfer, cell, component, node, transfer->fine.global[dof] - rows->first, rows);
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
  for (PetscInt f = 0; f < nFields; f++) *bs += transfers[f].coarse.space->element.nComponents;
  for (PetscInt f = 0; f < nFields && nFields > 1; f++) {
    if (transfers[f].coarse.space->element.degree > 1) *bs = 1;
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
  PetscInt       nFields, m = 0, n = 0, bs;
  PetscInt64     total = 0;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(fine, &nFields));
  PetscCall(PetscMalloc1(nFields, &transfers));
  for (PetscInt f = 0; f < nFields; f++) {
    PetscCall(FieldSetUp(coarse, f, &transfers[f].coarse));
    PetscCall(FieldSetUp(fine, f, &transfers[f].fine));
    PetscCall(Tabulate(refinement, &transfers[f]));
    m += transfers[f].fine.space->nOwned;
    n += transfers[f].coarse.space->nOwned;
    rows.first += transfers[f].fine.space->layout->rstart;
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
  for (PetscInt f = 0; f < nFields; f++) {
    PetscCall(FieldReset(&transfers[f].coarse));
    PetscCall(FieldReset(&transfers[f].fine));
    PetscCall(PetscFree3(transfers[f].starts, transfers[f].nodes, transfers[f].values));
  }
  PetscCall(PetscFree(transfers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
