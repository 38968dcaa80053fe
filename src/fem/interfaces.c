/* Matches the cells of each face by their vertices, so that curved and periodic meshes are like any other. */
#include "src/fem/interfaces.h"
#include "src/fem/faces.h"
#include "src/fem/seam.h"

PetscInt InterfaceFace(int kind, int side)
{
  return side ? kind / 16 % 6 : kind / 96;
}

/* The rank that owns each cell of the mesh, and its place among the owned ones and their neighbours or else -1. */
static PetscErrorCode DescribeCells(DM dm, const FathomCellShapes *shapes, PetscInt nAll, PetscInt ranks[],
                                    int places[])
{
  const PetscInt    *leaves;
  const PetscSFNode *owners;
  PetscInt           nLeaves;
  PetscMPIInt        rank;
  PetscSF            sf;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)dm), &rank));
  for (PetscInt c = 0; c < nAll; c++) ranks[c] = rank, places[c] = -1;
  for (int c = 0; c < shapes->nCells + shapes->nNeighbours; c++) places[shapes->cells[c]] = c;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &nLeaves, &leaves, &owners));
  for (PetscInt i = 0; i < nLeaves; i++) {
    if ((leaves ? leaves[i] : i) < nAll) ranks[leaves ? leaves[i] : i] = owners[i].rank;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The place of a face in the cone of a cell, and its vertices in the order of the reference face's corners. */
static PetscErrorCode FindFace(DM dm, const FathomFaces *faces, PetscInt cell, PetscInt point, int *face,
                               PetscInt vertices[4])
{
  const PetscInt *cone;
  PetscInt        n, *closure = NULL;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCone(dm, cell, &cone));
  for (*face = 0; cone[*face] != point;) ++*face;
  PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &n, &closure));
  for (PetscInt k = 0; k < faces->nCorners; k++) vertices[k] = closure[2 * faces->places[*face][k]];
  PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &n, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cell with the earlier face is the inner one, which halves the kinds. */
static PetscErrorCode Match(DM dm, const FathomFaces *faces, const PetscInt cells[2], const int places[],
                            FathomInterface *interface)
{
  PetscInt vertices[2][4] = {{0}};
  int      own[2] = {0}, corners[2] = {0};

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(FindFace(dm, faces, cells[k], interface->point, &own[k], vertices[k]));
  const int inner = own[1] < own[0];

  for (int k = 0; k < 2; k++) {
    while (corners[k] < faces->nCorners - 1 && vertices[!inner][corners[k]] != vertices[inner][k]) corners[k]++;
    interface->cells[k] = places[cells[k != inner]];
  }
  interface->kind = ((own[inner] * 6 + own[!inner]) * 4 + corners[0]) * 4 + corners[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexListInterfaces(DM dm, PetscInt *n, FathomInterface *interfaces[])
{
  FathomCellShapes shapes;
  FathomFaces      faces;
  DMLabel          boundary;
  PetscInt         nAll, start, end, *ranks;
  PetscMPIInt      rank;
  PetscBool        cut = PETSC_FALSE;
  int             *places;

  PetscFunctionBegin;
  PetscCall(SeamCheckUnpaired(dm, "A density on interior faces"));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)dm), &rank));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(FacesDescribe(shapes.element.shape, &faces));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "boundary", &boundary));
  PetscCall(DMPlexMarkBoundaryFaces(dm, 1, boundary));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &nAll));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  PetscCall(PetscMalloc2(nAll, &ranks, nAll, &places));
  PetscCall(DescribeCells(dm, &shapes, nAll, ranks, places));
  PetscCall(PetscMalloc1(end - start, interfaces));
  *n = 0;
  for (PetscInt point = start; point < end; point++) {
    const PetscInt *cells;
    PetscInt        size;
    PetscBool       outer = PETSC_TRUE;

    PetscCall(DMPlexGetSupportSize(dm, point, &size));
    PetscCall(DMPlexGetSupport(dm, point, &cells));
    if (size == 1 && ranks[cells[0]] == rank) PetscCall(DMLabelStratumHasPoint(boundary, 1, point, &outer));
    cut |= !outer;
    if (size != 2 || PetscMin(ranks[cells[0]], ranks[cells[1]]) != rank) continue;
    (*interfaces)[*n].point = point;
    PetscCall(Match(dm, &faces, cells, places, &(*interfaces)[(*n)++]));
  }
  PetscCall(PetscFree2(ranks, places));
  PetscCall(DMLabelDestroy(&boundary));
  PetscCall(CellShapesReset(&shapes));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &cut, 1, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)dm)));
  if (cut) PetscCall(PetscFree(*interfaces));
  PetscCheck(!cut, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONGSTATE,
             "A density on interior faces needs the cells on both sides; give the mesh -dm_distribute_overlap 1");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterfaceMapPoints(DMPolytopeType shape, int kind, PetscInt n, const PetscReal inner[],
                                  PetscReal outer[])
{
  const PetscInt dim           = DMPolytopeTypeGetDim(shape);
  PetscReal      axes[2][2][3] = {{{0}}}, gram[3] = {0, 0, dim == 2};
  FathomFaces    faces;

  PetscFunctionBegin;
  PetscCall(FacesDescribe(shape, &faces));
  /* The second and the last corner are the neighbours of the first. */
  const PetscInt   last = faces.nCorners - 1, first = kind / 4 % 4, second = kind % 4;
  const PetscInt   corners[2][3] = {{0, 1, last},
                                    {first, second, (2 * first - second + faces.nCorners) % faces.nCorners}};
  const PetscReal *origins[2];

  for (int side = 0; side < 2; side++) {
    origins[side] = faces.corners[InterfaceFace(kind, side)][corners[side][0]];
    for (PetscInt k = 0; k < (dim - 1) * dim; k++)
      axes[side][k / dim][k % dim] =
        faces.corners[InterfaceFace(kind, side)][corners[side][1 + k / dim]][k % dim] - origins[side][k % dim];
  }
  for (PetscInt k = 0; k < 3 * dim; k++) gram[k / dim] += axes[0][k / dim / 2][k % dim] * axes[0][k >= dim][k % dim];
  for (PetscInt q = 0; q < n; q++) {
    PetscReal along[2] = {0, 0};

    for (PetscInt k = 0; k < 2 * dim; k++)
      along[k / dim] += axes[0][k / dim][k % dim] * (inner[q * dim + k % dim] - origins[0][k % dim]);
    for (PetscInt a = 0; a < dim; a++)
      outer[q * dim + a] = origins[1][a] + ((gram[2] * along[0] - gram[1] * along[1]) * axes[1][0][a] +
                                            (gram[0] * along[1] - gram[1] * along[0]) * axes[1][1][a]) /
                                             (gram[0] * gram[2] - gram[1] * gram[1]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
