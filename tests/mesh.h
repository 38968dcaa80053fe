/* Meshes for the tests: PETSc's, from its options, made awkward on request. */
#pragma once

#include <petscdmplex.h>
#include "check.h"

/* The corners of cell c of a box with n cells a side, in one of its rotations. */
static inline void TurnedCell(PetscInt dim, PetscInt n, PetscInt c, PetscInt vertices[])
{
  const int corners[2][8][3] = {
    {{0, 0}, {1, 0}, {1, 1}, {0, 1}},
    {{0, 0, 0}, {0, 1, 0}, {1, 1, 0}, {1, 0, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}}};

  for (int k = 0; k < 1 << dim; k++) {
    int p[3] = {corners[dim - 2][k][0], corners[dim - 2][k][1], corners[dim - 2][k][2]};

    /* Quarter turns about z, then one of six that send the z axis to each face: all 24 rotations of a cube. */
    for (PetscInt turn = 0; turn < c % 4; turn++) memcpy(p, (int[]){1 - p[1], p[0], p[2]}, sizeof(p));
    for (PetscInt turn = 0; dim == 3 && turn < c / 4 % 3; turn++) memcpy(p, (int[]){p[1], p[2], p[0]}, sizeof(p));
    if (dim == 3 && c / 12 % 2) memcpy(p, (int[]){1 - p[1], 1 - p[0], 1 - p[2]}, sizeof(p));
    for (PetscInt d = 0; d < dim; d++) vertices[k] += (c / PetscPowInt(n, d) % n + p[d]) * PetscPowInt(n + 1, d);
  }
}

/* Simplex c of the same box: each cube has one for every order in which a path can take the axes. */
static inline void KuhnSimplex(PetscInt dim, PetscInt n, PetscInt c, PetscInt vertices[])
{
  const int      orders[6][3] = {{0, 1, 2}, {1, 0, 2}, {1, 2, 0}, {2, 1, 0}, {2, 0, 1}, {0, 2, 1}};
  const PetscInt perCube = dim == 2 ? 2 : 6, k = c % perCube;

  for (PetscInt d = 0; d < dim; d++) vertices[0] += c / perCube / PetscPowInt(n, d) % n * PetscPowInt(n + 1, d);
  for (PetscInt d = 0; d < dim; d++) vertices[d + 1] = vertices[d] + PetscPowInt(n + 1, orders[k][d]);
  if (k % 2 == (dim == 2)) memcpy(vertices, (PetscInt[]){vertices[1], vertices[0]}, 2 * sizeof(PetscInt));
}

/* The unit box. Its boundary has 1 in the label "marker", and 1 + 2 axis + side in the label "sides". */
static inline PetscErrorCode CreateTurnedBox(PetscInt dim, PetscInt n, PetscBool simplex, DM *dm)
{
  const PetscInt nCorners = simplex ? dim + 1 : 1 << dim;
  PetscInt nCells = PetscPowInt(n, dim) * (simplex ? 4 * dim - 6 : 1), nVertices = PetscPowInt(n + 1, dim), *cells,
           start, end;
  PetscReal  *x;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank) nCells = nVertices = 0;
  PetscCall(PetscCalloc2(nCells * nCorners, &cells, nVertices * dim, &x));
  for (PetscInt k = 0; k < nVertices * dim; k++) {
    const PetscInt index = k / dim / PetscPowInt(n + 1, k % dim) % (n + 1);

    x[k] = (PetscReal)index / (PetscReal)n;
  }
  for (PetscInt c = 0; c < nCells; c++) (simplex ? KuhnSimplex : TurnedCell)(dim, n, c, &cells[c * nCorners]);
  PetscCall(
    DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, dim, nCells, nVertices, nCorners, PETSC_TRUE, cells, dim, x, dm));
  PetscCall(PetscFree2(cells, x));
  PetscCall(DMCreateLabel(*dm, "marker"));
  PetscCall(DMCreateLabel(*dm, "sides"));
  PetscCall(DMGetCoordinatesLocalSetUp(*dm));
  PetscCall(DMPlexGetHeightStratum(*dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscReal centre[3];

    PetscCall(DMPlexComputeCellGeometryFVM(*dm, face, NULL, centre, NULL));
    for (PetscInt d = 0; d < dim; d++) {
      if (PetscAbsReal(centre[d] - 0.5) < 0.5 - 1e-9) continue;
      PetscCall(DMSetLabelValue(*dm, "marker", face, 1));
      PetscCall(DMSetLabelValue(*dm, "sides", face, 1 + 2 * d + (centre[d] > 0.5)));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -warp a: moves the inner vertices of the unit box smoothly, by up to a. */
static inline PetscErrorCode WarpMesh(DM dm)
{
  PetscInt     dim, n;
  PetscReal    warp = 0;
  Vec          coordinates;
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-warp", &warp, NULL));
  if (warp == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &n));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < n; i += dim) {
    PetscReal bump = warp;

    for (PetscInt d = 0; d < dim; d++) bump *= PetscSinReal(PETSC_PI * x[i + d]);
    for (PetscInt d = 0; d < dim; d++) x[i + d] += bump / (PetscReal)(d + 1);
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -turned n, -simplex: that box; it may be warped too. */
static inline PetscErrorCode CreateTestMesh(DM *dm)
{
  PetscInt  dim = 2, turned = 0;
  PetscBool simplex = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dm_plex_dim", &dim, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-turned", &turned, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-simplex", &simplex, NULL));
  if (turned) PetscCall(CreateTurnedBox(dim, turned, simplex, dm));
  else {
    PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
    PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
    PetscCall(DMSetType(*dm, DMPLEX));
  }
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(WarpMesh(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
