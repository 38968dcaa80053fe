/* Meshes for the tests: PETSc's, from its options, made awkward on request. */
#pragma once

#include <petscdmplex.h>
#include "check.h"

/* A box of n^dim cells, each of which lists its vertices in another of its rotations. */
static inline PetscErrorCode CreateTurnedBox(PetscInt dim, PetscInt n, DM *dm)
{
  const int corners[2][8][3] = {
    {{0, 0}, {1, 0}, {1, 1}, {0, 1}},
    {{0, 0, 0}, {0, 1, 0}, {1, 1, 0}, {1, 0, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}}};
  const int   nCorners = 1 << dim;
  PetscInt    nCells = PetscPowInt(n, dim), nVertices = PetscPowInt(n + 1, dim), *cells;
  PetscReal  *x;
  PetscMPIInt rank;
  DMLabel     label;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank) nCells = nVertices = 0;
  PetscCall(PetscCalloc2(nCells * nCorners, &cells, nVertices * dim, &x));
  for (PetscInt k = 0; k < nVertices * dim; k++)
    x[k] = (PetscReal)(k / dim / PetscPowInt(n + 1, k % dim) % (n + 1)) / (PetscReal)n;
  for (PetscInt c = 0; c < nCells; c++) {
    for (int k = 0; k < nCorners; k++) {
      int p[3] = {corners[dim - 2][k][0], corners[dim - 2][k][1], corners[dim - 2][k][2]};

      /* Quarter turns about z, then one of six that send the z axis to each face: all 24 rotations of a cube. */
      for (PetscInt turn = 0; turn < c % 4; turn++) PetscCall(PetscArraycpy(p, ((int[]){1 - p[1], p[0], p[2]}), 3));
      for (PetscInt turn = 0; dim == 3 && turn < c / 4 % 3; turn++)
        PetscCall(PetscArraycpy(p, ((int[]){p[1], p[2], p[0]}), 3));
      if (dim == 3 && c / 12 % 2) PetscCall(PetscArraycpy(p, ((int[]){1 - p[1], 1 - p[0], 1 - p[2]}), 3));
      for (PetscInt d = 0; d < dim; d++)
        cells[c * nCorners + k] += (c / PetscPowInt(n, d) % n + p[d]) * PetscPowInt(n + 1, d);
    }
  }
  PetscCall(
    DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, dim, nCells, nVertices, nCorners, PETSC_TRUE, cells, dim, x, dm));
  PetscCall(PetscFree2(cells, x));
  PetscCall(DMCreateLabel(*dm, "marker"));
  PetscCall(DMGetLabel(*dm, "marker", &label));
  PetscCall(DMPlexMarkBoundaryFaces(*dm, 1, label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -turned n: that box; -warp a: moves the inner vertices of the unit box smoothly, by up to a. */
static inline PetscErrorCode CreateTestMesh(DM *dm)
{
  PetscInt     dim = 2, turned = 0, n;
  PetscReal    warp = 0;
  Vec          coordinates;
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dm_plex_dim", &dim, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-turned", &turned, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-warp", &warp, NULL));
  if (turned) PetscCall(CreateTurnedBox(dim, turned, dm));
  else {
    PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
    PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
    PetscCall(DMSetType(*dm, DMPLEX));
  }
  PetscCall(DMSetFromOptions(*dm));
  if (warp == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinatesLocal(*dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &n));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < n; i += dim) {
    PetscReal bump = warp;

    for (PetscInt d = 0; d < dim; d++) bump *= PetscSinReal(PETSC_PI * x[i + d]);
    for (PetscInt d = 0; d < dim; d++) x[i + d] += bump / (PetscReal)(d + 1);
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(*dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}
