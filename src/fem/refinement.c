/* Finds the children of a refined cell from the topology alone, so that curved, mapped and periodic meshes are alike. */
#include "src/fem/transfer.h"

/* The vertices of a reference cell in the order of its closure, and those that lie along an axis from the first. */
typedef struct {
  DMPolytopeType shape;
  PetscInt       along[3];
  PetscReal      vertices[8][3];
} ReferenceCell;

static const ReferenceCell referenceCells[] = {
  {DM_POLYTOPE_SEGMENT, {1}, {{-1}, {1}}},
  {DM_POLYTOPE_TRIANGLE, {1, 2}, {{-1, -1}, {1, -1}, {-1, 1}}},
  {DM_POLYTOPE_QUADRILATERAL, {1, 3}, {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}}},
  {DM_POLYTOPE_TETRAHEDRON, {2, 1, 3}, {{-1, -1, -1}, {-1, 1, -1}, {1, -1, -1}, {-1, -1, 1}}},
  {DM_POLYTOPE_HEXAHEDRON,
   {3, 1, 4},
   {{-1, -1, -1}, {-1, 1, -1}, {1, 1, -1}, {1, -1, -1}, {-1, -1, 1}, {1, -1, 1}, {1, 1, 1}, {-1, 1, 1}}},
};

static PetscErrorCode GetVertices(DM dm, PetscInt point, PetscInt *n, PetscInt vertices[8])
{
  PetscInt *closure = NULL, size, start, end;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepthStratum(dm, 0, &start, &end));
  PetscCall(DMPlexGetTransitiveClosure(dm, point, PETSC_TRUE, &size, &closure));
  *n = 0;
  for (PetscInt i = 0; i < size && *n < 8; i++) {
    if (closure[2 * i] >= start && closure[2 * i] < end) vertices[(*n)++] = closure[2 * i];
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, point, PETSC_TRUE, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A fine vertex is the centre of the coarse point that it came from. Clears `inside` if the parent lacks that point. */
static PetscErrorCode LocateVertex(DMPlexTransform transform, const ReferenceCell *reference, const PetscInt corners[8],
                                   PetscInt vertex, PetscReal xi[3], PetscBool *inside)
{
  const PetscInt nCorners = DMPolytopeTypeGetNumVertices(reference->shape);
  DM             coarse;
  PetscInt       source, n, vertices[8];

  PetscFunctionBegin;
  PetscCall(DMPlexTransformGetDM(transform, &coarse));
  PetscCall(DMPlexTransformGetSourcePoint(transform, vertex, NULL, NULL, &source, NULL));
  PetscCall(GetVertices(coarse, source, &n, vertices));
  PetscCall(PetscArrayzero(xi, 3));
  for (PetscInt v = 0; v < n; v++) {
    PetscInt corner = 0;

    while (corner < nCorners && corners[corner] != vertices[v]) corner++;
    if (corner == nCorners) *inside = PETSC_FALSE;
    for (PetscInt d = 0; d < 3 && corner < nCorners; d++) xi[d] += reference->vertices[corner][d] / n;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the origins and axes from one parent. */
static PetscErrorCode LocateChildren(DM coarse, DM fine, const ReferenceCell *reference, PetscInt parent,
                                     const PetscInt children[], FathomRefinement *refinement, PetscBool *inside)
{
  PetscInt n, corners[8], vertices[8];

  PetscFunctionBegin;
  PetscCall(GetVertices(coarse, parent, &n, corners));
  for (PetscInt c = 0; c < refinement->nChildren; c++) {
    PetscReal *origin = refinement->origins[c];

    PetscCall(GetVertices(fine, children[c], &n, vertices));
    PetscCall(LocateVertex(refinement->transform, reference, corners, vertices[0], origin, inside));
    for (PetscInt a = 0; a < refinement->dim; a++) {
      PetscReal *axis = refinement->axes[c][a];

      PetscCall(LocateVertex(refinement->transform, reference, corners, vertices[reference->along[a]], axis, inside));
      for (PetscInt d = 0; d < 3; d++) axis[d] = (axis[d] - origin[d]) / 2;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A refinement cuts all parents alike; a sample of them shows whether the mesh has been renumbered or moved since. */
static PetscErrorCode Match(DM coarse, DM fine, const ReferenceCell *reference, FathomRefinement *refinement,
                            PetscBool *regular)
{
  const PetscInt samples = 32, nChildren = refinement->nChildren;
  PetscInt       nParents, *parents, nCells, *cells, expected, nPoints;

  PetscFunctionBegin;
  PetscCall(PlexGetOwnedCells(coarse, &nParents, &parents));
  PetscCall(PlexGetOwnedCells(fine, &nCells, &cells));
  PetscCall(DMPlexTransformGetChart(refinement->transform, NULL, &expected));
  PetscCall(DMPlexGetChart(fine, NULL, &nPoints));
  *regular = (PetscBool)(nCells == nChildren * nParents && (!nCells || nPoints == expected));
  for (PetscInt p = 0; p < nParents && *regular; p += PetscCeilInt(nParents, samples)) {
    FathomRefinement sample = *refinement;

    PetscCall(LocateChildren(coarse, fine, reference, parents[p], &cells[p * nChildren], &sample, regular));
    if (!p) *refinement = sample;
    for (PetscInt c = 0; c < nChildren; c++) {
      for (PetscInt d = 0; d < 3; d++) {
        if (sample.origins[c][d] != refinement->origins[c][d]) *regular = PETSC_FALSE;
      }
    }
  }
  PetscCall(PetscFree(parents));
  PetscCall(PetscFree(cells));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, regular, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)fine)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RefinementSetUp(DM coarse, DM fine, FathomRefinement *refinement)
{
  const ReferenceCell *reference = NULL;
  DMPolytopeType       shape, fineShape;
  PetscBool            regular;

  PetscFunctionBegin;
  PetscCall(PetscMemzero(refinement, sizeof(*refinement)));
  PetscCall(PetscObjectTypeCompare((PetscObject)coarse, DMPLEX, &regular));
  if (!regular) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexGetShape(coarse, &shape));
  PetscCall(PlexGetShape(fine, &fineShape));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(referenceCells); i++) {
    if (referenceCells[i].shape == shape && shape == fineShape) reference = &referenceCells[i];
  }
  if (!reference) PetscFunctionReturn(PETSC_SUCCESS);
  refinement->dim       = DMPolytopeTypeGetDim(shape);
  refinement->nChildren = 1 << refinement->dim;
  PetscCall(DMPlexTransformCreate(PetscObjectComm((PetscObject)coarse), &refinement->transform));
  PetscCall(DMPlexTransformSetDM(refinement->transform, coarse));
  PetscCall(DMPlexTransformSetType(refinement->transform, DMPLEXREFINEREGULAR));
  PetscCall(DMPlexTransformSetUp(refinement->transform));
  PetscCall(Match(coarse, fine, reference, refinement, &regular));
  if (!regular) PetscCall(RefinementReset(refinement));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RefinementReset(FathomRefinement *refinement)
{
  PetscFunctionBegin;
  PetscCall(DMPlexTransformDestroy(&refinement->transform));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void RefinementMap(const FathomRefinement *refinement, PetscInt child, const PetscReal xi[], PetscReal parent[])
{
  for (PetscInt d = 0; d < refinement->dim; d++) {
    parent[d] = refinement->origins[child][d];
    for (PetscInt a = 0; a < refinement->dim; a++) parent[d] += (xi[a] + 1) * refinement->axes[child][a][d];
  }
}
