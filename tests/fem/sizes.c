static const char help[] = "Asks for a mesh and a field, which are refused if this build cannot count them.\n\
  -components n: of the field\n\
  -dofs n: the size that the field must have\n\n";

#include "check.h"

int main(int argc, char **argv)
{
  PetscInt components = 1, expected = -1, size;
  DM       mesh, dm;
  Vec      v;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-components", &components, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dofs", &expected, NULL));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_dim 3 -dm_plex_box_faces 2,2,2", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "u", components, 3, &dm));
  PetscCall(DMCreateGlobalVector(dm, &v));
  PetscCall(VecGetSize(v, &size));
  Check(size == expected, "The field has %" PetscInt_FMT " dofs", size);
  PetscCall(VecDestroy(&v));
  PetscCall(DMDestroy(&dm));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST countable ranks=1,3 : -dm_refine 1 -components 2 -dofs 4394
// TEST refined ranks=1,2 fails="it would have 5.5e.11 cells" : -dm_refine_hierarchy 12
// TEST box fails="it would have 8e.09 cells" : -dm_plex_box_faces 2000,2000,2000
// TEST absurd fails="Cannot make the mesh" : -dm_refine 2000000000
// TEST file ranks=2 fails="cube_tet.msh: it would have .* cells" : -dm_refine 11
//   -dm_plex_filename @SOURCE@/tutorials/data/cube_tet.msh
// TEST field fails="The field would have 3.43e.10 dofs" : -components 100000000
// TEST shared_field ranks=3 fails="The field would have .* dofs.* 32 bits" : -components 100000000
