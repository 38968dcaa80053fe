static const char help[] = "Compares the closures that Fathom reads by patterns with those of DMPlex, cell by cell.\n";

/* The library hides the reader, so this program has its own copy. */
#include "src/fem/closures.c" /* NOLINT(bugprone-suspicious-include) */
#include "mesh.h"

static PetscErrorCode Compare(DM dm)
{
  FathomClosures closures;
  PetscSection   section;
  PetscInt       start, end;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PetscCall(ClosuresCreate(dm, section, &closures));
  /* In the second pass, the patterns are known. */
  for (PetscInt k = 0; k < 2 * (end - start); k++) {
    const PetscInt  cell = start + k % (end - start);
    const PetscInt *offsets;
    PetscInt        n, size, *indices;

    PetscCall(ClosuresGet(closures, cell, &n, &offsets));
    PetscCall(DMPlexGetClosureIndices(dm, section, section, cell, PETSC_FALSE, &size, &indices, NULL, NULL));
    CheckClose(n, size, 0);
    for (PetscInt i = 0; i < n; i++) CheckClose(offsets[i], indices[i] < 0 ? -(indices[i] + 1) : indices[i], 0);
    PetscCall(DMPlexRestoreClosureIndices(dm, section, section, cell, PETSC_FALSE, &size, &indices, NULL, NULL));
  }
  PetscCall(ClosuresDestroy(&closures));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const PetscInt one = 1;
  DM             mesh, dm;
  PetscBool      marked;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(DMHasLabel(mesh, "sides", &marked));
  for (PetscInt degree = 1; degree <= 4; degree++) {
    PetscCall(FathomDMCreateLagrange(mesh, "u", 1 + degree % 2, degree, &dm));
    if (marked) PetscCall(FathomDMAddDirichlet(dm, "sides", 1, &one, 0, NULL, NULL, NULL));
    PetscCall(Compare(dm));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(DMGetCoordinateDM(mesh, &dm));
  PetscCall(Compare(dm));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST quadrilaterals : -turned 4 -dm_refine 1
// TEST triangles : -turned 3 -simplex -dm_refine 2
// TEST hexahedra ranks=1,3 : -dm_plex_dim 3 -turned 3 -dm_refine 1
// TEST tetrahedra ranks=2 : -dm_plex_dim 3 -turned 2 -simplex -dm_refine 2 -dm_distribute_overlap 1
// TEST periodic : -dm_plex_dim 3 -dm_plex_box_faces 3,2,2 -dm_plex_box_bd periodic,periodic,none
// TEST own_neighbour : -dm_plex_box_faces 1,3 -dm_plex_box_bd periodic,none
