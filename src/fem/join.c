/* Makes a periodic DMPlex of one with pairs of boundary faces. Of the points that become one, the first stays. */
#include "src/fem/seam.h"
#include "src/fem/sets.h"

typedef struct {
  DM        mesh;
  PetscInt  nPoints;
  PetscInt *sets;  /* [point] */
  PetscInt *ends;  /* [point][2]: the sets of the ends of edges, which show how each lies against the one that stays */
  PetscInt *pairs; /* [point]: for a face, its pair */
  PetscInt *numbers; /* [point]: in the joined mesh */
} Join;

PetscErrorCode PlexGetCorners(DM mesh, PetscInt point, PetscInt *n, PetscInt corners[4])
{
  PetscInt *closure = NULL, size;

  PetscFunctionBegin;
  PetscCall(DMPlexGetConeSize(mesh, point, n));
  PetscCall(DMPlexGetTransitiveClosure(mesh, point, PETSC_TRUE, &size, &closure));
  for (PetscInt v = 0; v < *n; v++) corners[v] = closure[2 * (size - *n + v)];
  PetscCall(DMPlexRestoreTransitiveClosure(mesh, point, PETSC_TRUE, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The edge from vertex ends[0] to ends[1], as the place of the first of these among the ends of all edges. */
static PetscErrorCode FindEnd(DM mesh, const PetscInt ends[2], PetscInt *end)
{
  const PetscInt *edges, *cone;
  PetscInt        n;

  PetscFunctionBegin;
  PetscCall(DMPlexGetJoin(mesh, 2, ends, &n, &edges));
  PetscCheck(n == 1, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The faces of a pair have different edges");
  PetscCall(DMPlexGetCone(mesh, edges[0], &cone));
  *end = 2 * edges[0] + (cone[0] != ends[0]);
  PetscCall(DMPlexRestoreJoin(mesh, 2, ends, &n, &edges));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Clears `possible` if an edge meets its own reverse. */
static PetscErrorCode UnitePair(Join *join, const FathomFacePair *pair, PetscBool *possible)
{
  PetscInt n, corners[4] = {0};

  PetscFunctionBegin;
  PetscCall(PlexGetCorners(join->mesh, pair->faces[0], &n, corners));
  (void)SetsUnite(join->sets, pair->faces[0], pair->faces[1]);
  for (PetscInt v = 0; v < n; v++) {
    PetscInt a = 0, b = 0;

    PetscCall(FindEnd(join->mesh, (const PetscInt[]){corners[v], corners[(v + 1) % n]}, &a));
    PetscCall(FindEnd(join->mesh, (const PetscInt[]){pair->images[v], pair->images[(v + 1) % n]}, &b));
    (void)SetsUnite(join->sets, corners[v], pair->images[v]);
    (void)SetsUnite(join->sets, a / 2, b / 2);
    (void)SetsUnite(join->ends, a, b);
    (void)SetsUnite(join->ends, a ^ 1, b ^ 1);
    if (SetsFind(join->ends, a) == SetsFind(join->ends, a ^ 1)) *possible = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns the orientation of a point that goes into that of the one that stays. */
static PetscErrorCode Reorient(Join *join, const FathomFacePair pairs[], PetscInt point, PetscInt *orientation)
{
  const FathomFacePair *pair;
  DMPolytopeType        shape;
  PetscInt              n, corners[2][4] = {{0}}, seen[4] = {0}, going;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCellType(join->mesh, point, &shape));
  if (shape == DM_POLYTOPE_SEGMENT && SetsFind(join->ends, 2 * point) % 2) *orientation = -1 - *orientation;
  if (DMPolytopeTypeGetDim(shape) < 2) PetscFunctionReturn(PETSC_SUCCESS);
  pair  = &pairs[join->pairs[point]];
  going = pair->faces[1] == point;
  for (int k = 0; k < 2; k++) PetscCall(PlexGetCorners(join->mesh, pair->faces[k], &n, corners[k]));
  for (PetscInt i = 0; i < n * n; i++) {
    const PetscInt vertex = corners[going][DMPolytopeTypeGetVertexArrangement(shape, *orientation)[i / n]];
    const PetscInt ends[] = {corners[0][i % n], pair->images[i % n]};

    if (ends[going] == vertex) seen[i / n] = ends[!going];
  }
  PetscCall(DMPolytopeGetVertexOrientation(shape, corners[!going], seen, orientation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTopology(Join *join, const FathomFacePair pairs[], DM joined)
{
  PetscInt n = 0, size;

  PetscFunctionBegin;
  for (PetscInt p = 0; p < join->nPoints; p++) {
    join->sets[p]    = SetsFind(join->sets, p);
    join->numbers[p] = join->sets[p] == p ? n++ : join->numbers[join->sets[p]];
  }
  PetscCall(DMPlexSetChart(joined, 0, n));
  for (PetscInt p = 0; p < join->nPoints; p++) {
    PetscCall(DMPlexGetConeSize(join->mesh, p, &size));
    PetscCall(DMPlexSetConeSize(joined, join->numbers[p], size));
  }
  PetscCall(DMSetUp(joined));
  for (PetscInt p = 0; p < join->nPoints; p++) {
    const PetscInt *cone, *orientations;

    PetscCall(DMPlexGetConeSize(join->mesh, p, &size));
    PetscCall(DMPlexGetCone(join->mesh, p, &cone));
    PetscCall(DMPlexGetConeOrientation(join->mesh, p, &orientations));
    for (PetscInt i = 0; i < size && join->sets[p] == p; i++) {
      PetscInt orientation = orientations[i];

      if (join->sets[cone[i]] != cone[i]) PetscCall(Reorient(join, pairs, cone[i], &orientation));
      PetscCall(DMPlexInsertCone(joined, join->numbers[p], i, join->numbers[cone[i]]));
      PetscCall(DMPlexInsertConeOrientation(joined, join->numbers[p], i, orientation));
    }
  }
  PetscCall(DMPlexSymmetrize(joined));
  PetscCall(DMPlexStratify(joined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyLabels(const Join *join, DM joined)
{
  PetscInt nLabels;

  PetscFunctionBegin;
  PetscCall(DMGetNumLabels(join->mesh, &nLabels));
  for (PetscInt l = 0; l < nLabels; l++) {
    const char     *name;
    const PetscInt *values;
    DMLabel         from, to;
    IS              is;
    PetscInt        nValues;

    PetscCall(DMGetLabelName(join->mesh, l, &name));
    if (!strcmp(name, "depth") || !strcmp(name, "celltype")) continue;
    PetscCall(DMGetLabel(join->mesh, name, &from));
    PetscCall(DMCreateLabel(joined, name));
    PetscCall(DMGetLabel(joined, name, &to));
    PetscCall(DMLabelGetNumValues(from, &nValues));
    PetscCall(DMLabelGetValueIS(from, &is));
    PetscCall(ISGetIndices(is, &values));
    for (PetscInt v = 0; v < nValues; v++) {
      const PetscInt *points;
      PetscInt        n;
      IS              stratum;

      PetscCall(DMLabelGetStratumIS(from, values[v], &stratum));
      PetscCall(ISGetLocalSize(stratum, &n));
      PetscCall(ISGetIndices(stratum, &points));
      for (PetscInt i = 0; i < n; i++) PetscCall(DMLabelSetValue(to, join->numbers[points[i]], values[v]));
      PetscCall(ISRestoreIndices(stratum, &points));
      PetscCall(ISDestroy(&stratum));
    }
    PetscCall(ISRestoreIndices(is, &values));
    PetscCall(ISDestroy(&is));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of the points that stay. */
static PetscErrorCode CopyCoordinates(const Join *join, DM joined)
{
  PetscSection       from, to;
  Vec                old, coordinates;
  const PetscScalar *x;
  PetscScalar       *y;
  PetscInt           dim, start, end, nFields, size, offsets[2];
  DM                 spaces[2];

  PetscFunctionBegin;
  PetscCall(DMGetDimension(joined, &dim));
  PetscCall(DMGetCoordinateDM(join->mesh, &spaces[0]));
  PetscCall(DMGetCoordinateDM(joined, &spaces[1]));
  PetscCall(DMGetNumFields(spaces[0], &nFields));
  if (nFields) PetscCall(DMCopyDisc(spaces[0], spaces[1]));
  PetscCall(DMGetCoordinateSection(join->mesh, &from));
  PetscCall(PetscSectionGetChart(from, &start, &end));
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)joined), &to));
  PetscCall(PetscSectionSetNumFields(to, 1));
  PetscCall(PetscSectionSetFieldComponents(to, 0, dim));
  PetscCall(DMPlexGetChart(joined, NULL, &size));
  PetscCall(PetscSectionSetChart(to, 0, size));
  for (PetscInt p = start; p < end; p++) {
    PetscCall(PetscSectionGetDof(from, p, &size));
    PetscCall(PetscSectionSetDof(to, join->numbers[p], size));
    PetscCall(PetscSectionSetFieldDof(to, join->numbers[p], 0, size));
  }
  PetscCall(PetscSectionSetUp(to));
  PetscCall(DMSetCoordinateSection(joined, dim, to));
  PetscCall(DMCreateLocalVector(spaces[1], &coordinates));
  PetscCall(DMGetCoordinatesLocal(join->mesh, &old));
  PetscCall(VecGetArrayRead(old, &x));
  PetscCall(VecGetArray(coordinates, &y));
  for (PetscInt p = start; p < end; p++) {
    PetscCall(PetscSectionGetDof(from, p, &size));
    PetscCall(PetscSectionGetOffset(from, p, &offsets[0]));
    PetscCall(PetscSectionGetOffset(to, join->numbers[p], &offsets[1]));
    if (join->sets[p] == p) PetscCall(PetscArraycpy(&y[offsets[1]], &x[offsets[0]], size));
  }
  PetscCall(VecRestoreArray(coordinates, &y));
  PetscCall(VecRestoreArrayRead(old, &x));
  PetscCall(PetscObjectSetName((PetscObject)coordinates, "coordinates"));
  PetscCall(VecSetBlockSize(coordinates, dim));
  PetscCall(DMSetCoordinatesLocal(joined, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(PetscSectionDestroy(&to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every cell gets a copy of the coordinates that it had, as DMLocalizeCoordinates() would give it. */
static PetscErrorCode LocalizeCoordinates(DM mesh, DM joined)
{
  PetscSection section;
  PetscScalar *x = NULL;
  PetscInt     dim, nCells, size = 0;
  Vec          old, coordinates;
  DM           from, space, ofCells;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(DMPlexGetHeightStratum(mesh, 0, NULL, &nCells));
  PetscCall(DMGetCoordinateDM(mesh, &from));
  PetscCall(DMGetCoordinatesLocal(mesh, &old));
  if (nCells) PetscCall(DMPlexVecGetClosure(from, NULL, old, 0, &size, NULL));
  PetscCall(DMGetCoordinateDM(joined, &space));
  PetscCall(DMClone(space, &ofCells));
  PetscCall(DMSetCellCoordinateDM(joined, ofCells));
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)joined), &section));
  PetscCall(PetscSectionSetNumFields(section, 1));
  PetscCall(PetscSectionSetFieldComponents(section, 0, dim));
  PetscCall(PetscSectionSetChart(section, 0, nCells));
  for (PetscInt c = 0; c < nCells; c++) {
    PetscCall(PetscSectionSetDof(section, c, size));
    PetscCall(PetscSectionSetFieldDof(section, c, 0, size));
  }
  PetscCall(PetscSectionSetUp(section));
  PetscCall(DMSetCellCoordinateSection(joined, dim, section));
  PetscCall(DMCreateLocalVector(ofCells, &coordinates));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt c = 0; c < nCells; c++)
    PetscCall(DMPlexVecGetClosure(from, NULL, old, c, &size, &(PetscScalar *){&x[(size_t)c * size]}));
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(VecSetBlockSize(coordinates, dim));
  PetscCall(DMSetCellCoordinatesLocal(joined, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(PetscSectionDestroy(&section));
  PetscCall(DMDestroy(&ofCells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexJoinFaces(DM mesh, PetscInt nPairs, const FathomFacePair pairs[], PetscInt kind, DM *joined)
{
  const MPI_Comm comm     = PetscObjectComm((PetscObject)mesh);
  Join           join     = {.mesh = mesh};
  PetscBool      possible = PETSC_TRUE;
  PetscInt       dim;

  PetscFunctionBegin;
  *joined = NULL;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(DMPlexGetChart(mesh, NULL, &join.nPoints));
  PetscCall(PetscMalloc4(join.nPoints, &join.sets, 2 * join.nPoints, &join.ends, join.nPoints, &join.pairs,
                         join.nPoints, &join.numbers));
  for (PetscInt p = 0; p < join.nPoints; p++) join.sets[p] = p;
  for (PetscInt i = 0; i < 2 * join.nPoints; i++) join.ends[i] = i;
  for (PetscInt i = 0; i < nPairs; i++) {
    join.pairs[pairs[i].faces[0]] = join.pairs[pairs[i].faces[1]] = i;
    PetscCall(UnitePair(&join, &pairs[i], &possible));
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &possible, 1, MPI_C_BOOL, MPI_LAND, comm));
  if (possible) {
    PetscCall(DMCreate(comm, joined));
    PetscCall(DMSetType(*joined, DMPLEX));
    PetscCall(DMSetDimension(*joined, dim));
    PetscCall(CreateTopology(&join, pairs, *joined));
    PetscCall(CopyLabels(&join, *joined));
    PetscCall(DMCreateLabel(*joined, FATHOM_SEAM));
    for (PetscInt i = 0; i < nPairs; i++)
      PetscCall(DMSetLabelValue(*joined, FATHOM_SEAM, join.numbers[pairs[i].faces[0]], kind));
    PetscCall(CopyCoordinates(&join, *joined));
    PetscCall(LocalizeCoordinates(mesh, *joined));
  }
  PetscCall(PetscFree4(join.sets, join.ends, join.pairs, join.numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
