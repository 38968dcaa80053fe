static const char help[] = "Compares the meshes of -dm_refine_hierarchy with those of PETSc's own refinement.\n";

#include <fathom.h>
#include <petscsf.h>
#include <petscviewerhdf5.h>
#include "mesh.h"

static PetscErrorCode CompareLeaves(DM a, DM b)
{
  const PetscInt    *leaves[2];
  const PetscSFNode *roots[2];
  PetscInt           nRoots[2], nLeaves[2];
  PetscSF            sf;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(DMGetPointSF(k ? b : a, &sf));
    PetscCall(PetscSFGetGraph(sf, &nRoots[k], &nLeaves[k], &leaves[k], &roots[k]));
  }
  CheckClose(nRoots[0], nRoots[1], 0);
  CheckClose(nLeaves[0], nLeaves[1], 0);
  for (PetscInt l = 0; l < nLeaves[0]; l++) {
    CheckClose(leaves[0] ? leaves[0][l] : l, leaves[1] ? leaves[1][l] : l, 0);
    CheckClose(roots[0][l].rank, roots[1][l].rank, 0);
    CheckClose(roots[0][l].index, roots[1][l].index, 0);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(DM ours, DM theirs)
{
  PetscBool equal;
  PetscInt  end, overlaps[2];
  Vec       coordinates[2];

  PetscFunctionBeginUser;
  PetscCall(DMPlexEqual(ours, theirs, &equal));
  CheckClose(equal, PETSC_TRUE, 0);
  PetscCall(DMCompareLabels(ours, theirs, NULL, NULL));
  PetscCall(CompareLeaves(ours, theirs));
  PetscCall(DMPlexGetChart(ours, NULL, &end));
  for (PetscInt p = 0; p < end; p++) {
    DMPolytopeType shapes[2];

    for (int k = 0; k < 2; k++) PetscCall(DMPlexGetCellType(k ? theirs : ours, p, &shapes[k]));
    CheckClose(shapes[0], shapes[1], 0);
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(DMGetCoordinatesLocal(k ? theirs : ours, &coordinates[k]));
    PetscCall(DMPlexGetOverlap(k ? theirs : ours, &overlaps[k]));
  }
  CheckClose(overlaps[0], overlaps[1], 0);
  PetscCall(VecEqual(coordinates[0], coordinates[1], &equal));
  CheckClose(equal, PETSC_TRUE, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cells in every orientation, which PETSc's boxes lack, reach Fathom through a file. */
static PetscErrorCode WriteTurnedBox(void)
{
  PetscViewer viewer;
  DM          box;

  PetscFunctionBeginUser;
  PetscCall(CreateTestMesh(&box));
  PetscCall(PetscViewerHDF5Open(PETSC_COMM_WORLD, "box.h5", FILE_MODE_WRITE, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_HDF5_PETSC));
  PetscCall(PetscObjectSetName((PetscObject)box, "box"));
  PetscCall(DMView(box, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(DMDestroy(&box));
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_filename box.h5 -dm_plex_name box"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  nLevels = 0;
  PetscBool turned;
  DM        mesh, fine, coarse, expected;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-turned", &turned));
  if (turned) PetscCall(WriteTurnedBox());
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_refine_hierarchy 2", &mesh));
  for (fine = mesh;; fine = coarse, nLevels++) {
    PetscInt nLabels;

    PetscCall(DMGetCoarseDM(fine, &coarse));
    if (!coarse) break;
    PetscCall(DMRefineHierarchy(coarse, 1, &expected));
    /* The finest mesh alone has the names of a box's sides. */
    PetscCall(DMGetNumLabels(fine, &nLabels));
    for (PetscInt l = 0; l < nLabels; l++) {
      const char *name;

      PetscCall(DMGetLabelName(fine, l, &name));
      PetscCall(DMCreateLabel(expected, name));
    }
    PetscCall(Compare(fine, expected));
    PetscCall(DMDestroy(&expected));
  }
  CheckClose(nLevels, 2, 0);
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST box ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 3,2,2 -dm_plex_box_upper 0.7,1e3,3.1
// TEST quadrilaterals ranks=1,3 requires=hdf5 : -turned 4 -warp 0.05
// TEST triangles ranks=1,2 requires=hdf5 : -turned 3 -simplex -warp 0.05 -dm_distribute_overlap 1
// TEST hexahedra ranks=1,3 requires=hdf5 : -dm_plex_dim 3 -turned 3 -warp 0.05
// TEST tetrahedra ranks=1,2 requires=hdf5 : -dm_plex_dim 3 -turned 2 -simplex -warp 0.05
// TEST periodic : -dm_plex_box_faces 3,3 -dm_plex_box_bd periodic,none
// TEST empty_rank ranks=2 : -dm_plex_box_faces 1,1
