static const char help[] = "Writes a polynomial of the space's degree to field.vtu, for tests/study to read.\n\n";

#include "../mesh.h"

/* Component c is (1 + c + x + 2 y + 3 z)^degree. */
static PetscErrorCode Polynomial(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt nComponents,
                                 PetscScalar u[], void *degree)
{
  for (PetscInt c = 0; c < nComponents; c++)
    u[c] = PetscPowRealInt((PetscReal)(1 + c) + x[0] + 2 * x[1] + (dim > 2 ? 3 * x[2] : 0), *(PetscInt *)degree);
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  const char *const   names[]     = {"u", "<a href=\"&\">\t\xc3\xa9\xff\x01"};
  PetscSimplePointFn *functions[] = {Polynomial};
  PetscInt            degree = 1, one = 1;
  void               *contexts[] = {&degree};
  DM                  mesh, dm;
  PetscBool           file;
  DMLabel             label;
  Vec                 u, boundary;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &degree, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &file));
  PetscCall(file ? FathomMeshCreateFromOptions(PETSC_COMM_WORLD, NULL, &mesh) : CreateTestMesh(&mesh));
  PetscCall(DMCreateLabel(mesh, "outside"));
  PetscCall(DMGetLabel(mesh, "outside", &label));
  PetscCall(DMPlexMarkBoundaryFaces(mesh, 1, label));
  PetscCall(FathomDMCreateLagrange(mesh, "u", 2, degree, &dm));
  PetscCall(FathomDMAddDirichlet(dm, "outside", 1, &one, 1, &one, Polynomial, &degree));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(DMCreateLocalVector(dm, &boundary));
  PetscCall(DMProjectFunction(dm, 0, functions, contexts, INSERT_VALUES, u));
  PetscCall(DMProjectFunctionLocal(dm, 0, functions, contexts, INSERT_BC_VALUES, boundary));
  PetscCall(FathomFieldWriteVTU(dm, "field.vtu", 2, names, (const Vec[]){u, u}, boundary));
  PetscCall(VecDestroy(&boundary));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}
