static const char help[] = "Compares FathomDMFillVec() with DMPlex's projection.\n";

#include "mesh.h"

static PetscErrorCode Field(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[], void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = PetscSinReal(*(PetscReal *)ctx * x[0] + (PetscReal)c + time) + x[dim - 1];
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  const PetscInt one    = 1;
  PetscReal      number = 3;
  DM             mesh, dm;
  Vec            found, expected;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateTestMesh(&mesh));
  for (PetscInt degree = 1; degree <= 3; degree++) {
    PetscCall(FathomDMCreateLagrange(mesh, "u", 1 + degree % 2, degree, &dm));
    PetscCall(FathomDMAddDirichlet(dm, "sides", 1, &one, 1, (PetscInt[]){0}, NULL, NULL));
    PetscCall(DMCreateGlobalVector(dm, &found));
    PetscCall(VecDuplicate(found, &expected));
    PetscCall(FathomDMFillVec(dm, Field, &number, found));
    PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Field}, (void *[]){&number}, INSERT_VALUES, expected));
    PetscCall(CheckVecClose("The field", found, expected, 1e-13));
    PetscCall(VecDestroy(&found));
    PetscCall(VecDestroy(&expected));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST quadrilaterals ranks=1,3 : -turned 4 -warp 0.1
// TEST extruded fails="extrude_use_tensor 0" : -dm_plex_box_faces 2,2 -dm_extrude 2
// TEST tetrahedra ranks=2 : -dm_plex_dim 3 -turned 2 -simplex -dm_distribute_overlap 1
