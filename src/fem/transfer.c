/* The interpolation between nested Lagrange spaces. A row is the coarse basis at a fine node, read from one table. */
#include "src/fem/transfer.h"
#include "src/linalg/build.h"

PetscErrorCode TransferSetUp(FathomSpace from, FathomSpace to, const FathomRefinement *refinement,
                             FathomTransfer *transfer)
{
  const FathomElement *coarse = &from->element, *fine = &to->element;
  const PetscInt       nChildren = refinement ? refinement->nChildren : 1, nRows = nChildren * fine->nNodes;
  const PetscReal      roundoff = 1e-11;
  PetscReal           *basis;
  PetscInt             n = 0;

  PetscFunctionBegin;
  *transfer = (FathomTransfer){.coarse = from, .fine = to, .nChildren = nChildren};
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

PetscErrorCode TransferReset(FathomTransfer *transfer)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(transfer->starts, transfer->nodes, transfer->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell that has the dof of a row, and which of its dofs that is. */
typedef struct {
  int      place;
  unsigned field : 8, entry : 24; /* the second counts from 1, and is 0 for a dof in no owned cell */
} Site;

/* Finds the sites of a field's rows, and adds a bound on their entries to `total`. */
static void FindSites(const FathomTransfer *transfer, Site sites[], PetscInt64 *total)
{
  const FathomSpace space  = transfer->fine;
  const PetscInt    nNodes = space->element.nNodes, most = transfer->coarse->tieOf ? 3 : 1;

  for (PetscInt place = 0; place < space->nCells; place++) {
    const PetscInt *starts = &transfer->starts[CellAtPlace(space->nCells, place) % transfer->nChildren * nNodes];
    const int      *dofs   = SpaceDofsAt(space, place);

    for (PetscInt component = 0, entry = 1; component < space->element.nComponents; component++) {
      for (PetscInt node = 0; node < nNodes; node++, entry++, dofs += FATHOM_BATCH) {
        if (*dofs >= space->nOwned || sites[*dofs].entry) continue;
        sites[*dofs] = (Site){(int)place, (unsigned)space->field, (unsigned)entry};
        *total += most * (starts[node + 1] - starts[node]);
      }
    }
  }
}

/* Returns the length of the row. */
static PetscInt FillRow(const FathomTransfer *transfer, Site site, PetscInt columns[], PetscScalar values[])
{
  const FathomSpace coarse = transfer->coarse;
  const PetscInt    cell = CellAtPlace(transfer->fine->nCells, site.place), nNodes = transfer->fine->element.nNodes;
  const PetscInt    row    = cell % transfer->nChildren * nNodes + (site.entry - 1) % nNodes;
  const int        *parent = SpaceDofsAt(coarse, SpacePlace(coarse, cell / transfer->nChildren)) +
                      (size_t)((site.entry - 1) / nNodes * coarse->element.nNodes) * FATHOM_BATCH;
  PetscInt n = 0;

  for (PetscInt k = transfer->starts[row]; k < transfer->starts[row + 1]; k++) {
    PetscInt  dofs[3];
    PetscReal weights[3];
    const int nTied = SpaceUntie(coarse, parent[(size_t)transfer->nodes[k] * FATHOM_BATCH], dofs, weights);

    for (int j = 0; j < nTied; j++) {
      columns[n] = SpaceGlobalIndex(coarse, dofs[j]);
      values[n]  = weights[j] * transfer->values[k];
      n += columns[n] >= 0;
    }
  }
  return n;
}

/* The dofs of a node, if each node has all of them in a global Vec, else 1. */
static PetscErrorCode GetBlockSize(DM dm, PetscInt nFields, const FathomTransfer transfers[], PetscInt *bs)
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
  for (PetscInt p = start; (p < end) && *bs > 1; p++) {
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
  const MPI_Comm  comm = PetscObjectComm((PetscObject)fine);
  FathomTransfer *transfers;
  Site           *sites;
  PetscInt       *starts, *columns;
  PetscScalar    *values;
  FathomSpace     spaces[2];
  PetscInt        bs;
  PetscInt64      total = 0;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(coarse, &spaces[0]));
  PetscCall(SpaceGetMixed(fine, &spaces[1]));
  const PetscInt nFields = spaces[1]->nFields, m = spaces[1]->nOwned, n = spaces[0]->nOwned;

  PetscCall(PetscMalloc1(nFields, &transfers));
  for (PetscInt f = 0; f < nFields; f++)
    PetscCall(TransferSetUp(spaces[0]->fields[f], spaces[1]->fields[f], refinement, &transfers[f]));
  PetscCall(PetscCalloc1(m, &sites));
  for (PetscInt f = 0; f < nFields; f++) FindSites(&transfers[f], sites, &total);
  PetscCall(CheckAllRanks(comm, PETSC_ERR_SUP,
                          total > PETSC_INT_MAX ? "The interpolation has too many entries; use more ranks" : ""));
  PetscCall(PetscMalloc3(m + 1, &starts, total + 1, &columns, total + 1, &values));
  starts[0] = 0;
  for (PetscInt i = 0, k = 0; i < m; starts[++i] = k) {
    if (sites[i].entry) k += FillRow(&transfers[sites[i].field], sites[i], &columns[k], &values[k]);
  }
  PetscCall(PetscFree(sites));
  PetscCall(GetBlockSize(coarse, nFields, transfers, &bs));
  PetscCall(MatCreateFromRows_Internal(comm, m, n, bs, starts, columns, values, P));
  PetscCall(PetscFree3(starts, columns, values));
  for (PetscInt f = 0; f < nFields; f++) PetscCall(TransferReset(&transfers[f]));
  PetscCall(PetscFree(transfers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
