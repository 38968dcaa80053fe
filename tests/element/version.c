static const char help[] = "Tests that a form refuses a density which it cannot evaluate.\n";

#include "check.h"

static PetscErrorCode Other(PetscInt dim, FathomDensity *density)
{
  PetscInt version = FATHOM_DENSITY_VERSION;

  PetscFunctionBeginUser;
  PetscCall(FathomDensityDiffusion(dim, density));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-density_version", &version, NULL));
  density->version = (int)version;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM         mesh, dm;
  FathomForm form;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 2,2", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "field", 1, 1, &dm));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, dm, dm));
  PetscCall(FathomFormSetDensity(form, Other));
  PetscCall(FathomFormSetUp(form));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&dm));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST current
// TEST version ranks=1,2 fails="compiled for another version" : -density_version 0
