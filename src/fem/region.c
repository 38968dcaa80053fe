/* Parts of a mesh, by label. */
#include "src/fem/region.h"
#include "src/fem/seam.h"

PetscErrorCode GroupsSet(const char label[], PetscInt n, const PetscInt ids[], FathomGroups *groups)
{
  PetscFunctionBegin;
  groups->n = n;
  PetscCall(PetscStrallocpy(label, &groups->label));
  PetscCall(PetscMalloc1(n, &groups->ids));
  PetscCall(PetscArraycpy(groups->ids, ids, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupsReset(FathomGroups *groups)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(groups->label));
  PetscCall(PetscFree(groups->ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetLabel(DM dm, const char name[], PetscInt nIds, const PetscInt ids[], DMLabel *label)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PetscBool      present;

  PetscFunctionBegin;
  PetscCall(DMHasLabel(dm, name, &present));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &present, 1, MPI_C_BOOL, MPI_LOR, comm));
  PetscCheck(present, comm, PETSC_ERR_ARG_WRONG, "The mesh has no label \"%s\"%s", name,
             strstr(name, " Sets") ? ". In Gmsh it comes from physical groups, which MSH 2.2 loses with Mesh.SaveAll"
                                   : "");
  PetscCall(DMCreateLabel(dm, name));
  PetscCall(DMGetLabel(dm, name, label));
  for (PetscInt i = 0; i < nIds; i++) {
    PetscInt size;

    PetscCall(DMLabelGetStratumSize(*label, ids[i], &size));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &size, 1, MPIU_INT, MPI_MAX, comm));
    PetscCheck(size, comm, PETSC_ERR_ARG_WRONG,
               "The mesh has nothing with the value %" PetscInt_FMT " in the label \"%s\"", ids[i], name);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A point may have several values, as a face in two of Gmsh's groups has. */
PetscErrorCode GroupsHave(DMLabel label, PetscInt nIds, const PetscInt ids[], PetscInt point, PetscBool *has)
{
  PetscFunctionBegin;
  *has = PETSC_FALSE;
  for (PetscInt i = 0; i < nIds && !*has; i++) PetscCall(DMLabelStratumHasPoint(label, ids[i], point, has));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMPlex takes both faces of a periodic pair for the boundary, since each has one cell. */
static PetscErrorCode UnmarkPairedFaces(DM dm, PetscInt value, DMLabel boundary)
{
  const PetscSF *pairings;
  PetscInt       nPairings;

  PetscFunctionBegin;
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &nPairings, &pairings));
  for (PetscInt k = 0; k < nPairings; k++) {
    const PetscInt *leaves, *degrees;
    PetscInt        nRoots, nLeaves;

    PetscCall(PetscSFGetGraph(pairings[k], &nRoots, &nLeaves, &leaves, NULL));
    PetscCall(PetscSFComputeDegreeBegin(pairings[k], &degrees));
    PetscCall(PetscSFComputeDegreeEnd(pairings[k], &degrees));
    for (PetscInt l = 0; l < nLeaves; l++) PetscCall(DMLabelClearValue(boundary, leaves ? leaves[l] : l, value));
    for (PetscInt root = 0; root < nRoots; root++) {
      if (degrees[root]) PetscCall(DMLabelClearValue(boundary, root, value));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SelectFaces(DM dm, const FathomCellShapes *shapes, DMLabel label, PetscInt nIds,
                                  const PetscInt ids[], unsigned char marks[], PetscBool *inside)
{
  const PetscInt one = 1;
  DMLabel        boundary;

  PetscFunctionBegin;
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "boundary", &boundary));
  PetscCall(DMPlexMarkBoundaryFaces(dm, one, boundary));
  PetscCall(UnmarkPairedFaces(dm, one, boundary));
  for (PetscInt c = 0; c < shapes->nCells; c++) {
    const PetscInt *faces;

    marks[c] = 0;
    PetscCall(DMPlexGetCone(dm, shapes->cells[c], &faces));
    for (PetscInt f = 0; f < DMPolytopeTypeGetConeSize(shapes->element.shape); f++) {
      PetscBool outer = PETSC_FALSE, chosen = PETSC_FALSE;
      PetscInt  size;

      PetscCall(DMPlexGetSupportSize(dm, faces[f], &size));
      if (size == 1) PetscCall(GroupsHave(boundary, 1, &one, faces[f], &outer));
      if (label) PetscCall(GroupsHave(label, nIds, ids, faces[f], &chosen));
      if (chosen && !outer) *inside = PETSC_TRUE;
      if (outer && (chosen || !label)) marks[c] |= 1 << f;
    }
  }
  PetscCall(DMLabelDestroy(&boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexSelect(DM dm, const FathomCellShapes *shapes, PetscBool boundary, const char name[], PetscInt nIds,
                          const PetscInt ids[], unsigned char marks[])
{
  const MPI_Comm comm     = PetscObjectComm((PetscObject)dm);
  PetscBool      found[2] = {PETSC_FALSE, PETSC_FALSE}; /* anything; a face inside the mesh */
  DMLabel        label    = NULL;
  PetscBool      joined;

  PetscFunctionBegin;
  if (name) PetscCall(PlexGetLabel(dm, name, nIds, ids, &label));
  if (boundary) PetscCall(SelectFaces(dm, shapes, label, nIds, ids, marks, &found[1]));
  for (PetscInt c = 0; c < shapes->nCells; c++) {
    PetscBool chosen = PETSC_TRUE;

    if (!boundary && label) PetscCall(GroupsHave(label, nIds, ids, shapes->cells[c], &chosen));
    if (!boundary) marks[c] = chosen;
    if (marks[c]) found[0] = PETSC_TRUE;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, found, 2, MPI_C_BOOL, MPI_LOR, comm));
  PetscCall(DMHasLabel(dm, FATHOM_SEAM, &joined));
  PetscCheck(!found[1], comm, PETSC_ERR_SUP,
             "The label \"%s\" marks faces inside the mesh with these values, where there can be no boundary term%s",
             name, joined ? ". " FATHOM_SEAM_ADVICE : "");
  PetscCheck(found[0] || !name, comm, PETSC_ERR_ARG_WRONG, "The label \"%s\" marks no %s with these values", name,
             boundary ? "face" : "cell");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a value to its owned cells, unless they have one that fewer cells share. `sizes` counts those. */
static PetscErrorCode Claim(MPI_Comm comm, const FathomCellShapes *shapes, DMLabel label, PetscInt value,
                            PetscInt values[], PetscInt sizes[])
{
  IS              stratum = NULL;
  const PetscInt *points;
  PetscInt        nPoints = 0, n = 0, nOwned = 0, size, *cells;

  PetscFunctionBegin;
  if (label) PetscCall(DMLabelGetStratumIS(label, value, &stratum));
  if (stratum) PetscCall(ISGetLocalSize(stratum, &nPoints));
  if (stratum) PetscCall(ISGetIndices(stratum, &points));
  PetscCall(PetscMalloc1(nPoints, &cells));
  for (PetscInt p = 0; p < nPoints; p++) {
    PetscCall(PetscFindInt(points[p], shapes->nCells, shapes->cells, &cells[n]));
    nOwned += cells[n] >= 0;
    if (cells[n] < 0 && shapes->nNeighbours) {
      PetscCall(PetscFindInt(points[p], shapes->nNeighbours, shapes->cells + shapes->nCells, &cells[n]));
      if (cells[n] >= 0) cells[n] += shapes->nCells;
    }
    n += cells[n] >= 0;
  }
  if (stratum) PetscCall(ISRestoreIndices(stratum, &points));
  PetscCall(ISDestroy(&stratum));
  PetscCallMPI(MPIU_Allreduce(&nOwned, &size, 1, MPIU_INT, MPI_SUM, comm));
  for (PetscInt i = 0; i < n; i++) {
    if (sizes[cells[i]] && sizes[cells[i]] <= size) continue;
    sizes[cells[i]]  = size;
    values[cells[i]] = value;
  }
  PetscCall(PetscFree(cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a cell in the groups "domain" and "clay", DMLabelGetValue() gives whichever its rank met first. */
PetscErrorCode PlexGetCellValues(DM dm, const FathomCellShapes *shapes, DMLabel label, PetscInt values[])
{
  const MPI_Comm  comm = PetscObjectComm((PetscObject)dm);
  IS              own  = NULL, local, gathered;
  const PetscInt *all  = NULL;
  PetscInt        n = 0, none = -1, *sizes;

  PetscFunctionBegin;
  if (label) PetscCall(DMLabelGetDefaultValue(label, &none));
  for (PetscInt c = 0; c < shapes->nCells + shapes->nNeighbours; c++) values[c] = none;
  if (label) PetscCall(DMLabelGetValueIS(label, &own));
  if (own) PetscCall(ISGetLocalSize(own, &n));
  if (own) PetscCall(ISGetIndices(own, &all));
  PetscCall(ISCreateGeneral(comm, n, all, PETSC_COPY_VALUES, &local));
  if (own) PetscCall(ISRestoreIndices(own, &all));
  PetscCall(ISDestroy(&own));
  PetscCall(ISAllGather(local, &gathered));
  PetscCall(ISSortRemoveDups(gathered));
  PetscCall(ISGetLocalSize(gathered, &n));
  PetscCall(ISGetIndices(gathered, &all));
  PetscCall(PetscCalloc1(shapes->nCells + shapes->nNeighbours, &sizes));
  for (PetscInt k = 0; k < n; k++) PetscCall(Claim(comm, shapes, label, all[k], values, sizes));
  PetscCall(PetscFree(sizes));
  PetscCall(ISRestoreIndices(gathered, &all));
  PetscCall(ISDestroy(&gathered));
  PetscCall(ISDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexSumOverRanks(DM dm, MPI_Datatype type, void *sums)
{
  PetscInt    nPoints, nRoots;
  PetscMPIInt size;
  PetscSF     sf;
  char       *own;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &nRoots, NULL, NULL, NULL));
  if (nRoots < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetChart(dm, NULL, &nPoints));
  PetscCallMPI(MPI_Type_size(type, &size));
  PetscCall(PetscMalloc1((size_t)nPoints * size, &own));
  PetscCall(PetscMemcpy(own, sums, (size_t)nPoints * size));
  PetscCall(PetscSFReduceBegin(sf, type, sums, own, MPI_SUM));
  PetscCall(PetscSFReduceEnd(sf, type, sums, own, MPI_SUM));
  PetscCall(PetscMemcpy(sums, own, (size_t)nPoints * size));
  PetscCall(PetscSFBcastBegin(sf, type, own, sums, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, type, own, sums, MPI_REPLACE));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
