static const char help[] =
  "Solves on Gmsh meshes whose periodic sides are joined, and refuses what contradicts that.\n\n";

#include "blocks.h"

enum { LEFT = 1, RIGHT, BOTTOM, TOP };

/* It is harmonic, has the period 1 in x, and has a flux through x = 0. */
static PetscErrorCode Wave(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                           PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = PetscSinReal(2 * PETSC_PI * x[0] + 0.3) * PetscExpReal(-2 * PETSC_PI * x[1]);
  return PETSC_SUCCESS;
}

static PetscErrorCode Slope(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[0];
  return PETSC_SUCCESS;
}

/* The largest error at some points near the seam, with the wave given at the bottom and the top. */
static PetscErrorCode SolveWave(DM mesh, PetscReal *error)
{
  PetscReal  x[9];
  PetscInt   dim, n = PetscGlobalRank ? 0 : 3;
  PetscBool  converged;
  FathomForm form;
  FathomPDE  pde;
  DM         state, parameter;
  Vec        u, m, values, expected, boundary, offset;
  Mat        B;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 4, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, (PetscInt[]){BOTTOM, TOP}, 0, NULL, Wave, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomPDECreateVecs(pde, &u, &m));
  PetscCall(FathomPDESolve(pde, m, u, &converged));
  Check(converged, "The solve failed");
  for (PetscInt i = 0; i < 3 * dim; i++) x[i] = i % dim ? 0.12 : (PetscReal[]){0.01, 0.9, 1}[i / dim];
  PetscCall(FathomFormGetBoundaryValues(form, &boundary));
  PetscCall(FathomPointsCreateInterpolation(state, n, x, NULL, boundary, &B, &offset));
  PetscCall(MatCreateVecs(B, NULL, &values));
  PetscCall(VecDuplicate(values, &expected));
  PetscCall(MatMultAdd(B, u, offset, values));
  for (PetscInt i = 0; i < n; i++) {
    PetscScalar value;

    PetscCall(Wave(dim, 0, &x[i * dim], 1, &value, NULL));
    PetscCall(VecSetValue(expected, i, value, INSERT_VALUES));
  }
  PetscCall(VecAssemblyBegin(expected));
  PetscCall(VecAssemblyEnd(expected));
  PetscCall(VecAXPY(values, -1, expected));
  PetscCall(VecNorm(values, NORM_INFINITY, error));
  PetscCall(VecDestroy(&values));
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDestroy(&offset));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(MatDestroy(&B));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestSides(DM mesh)
{
  const PetscInt sides[] = {LEFT, RIGHT};
  FathomForm     form;
  DM             state;

  PetscFunctionBeginUser;
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 1, &state));
  CheckRefused(FathomDMAddDirichlet(state, "Face Sets", 2, sides, 0, NULL, Slope, NULL), "at its periodic image");
  CheckRefused(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){TOP}, 0, NULL, Slope, NULL), "periodic image");
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, sides, 0, NULL, Wave, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, NULL));
  PetscCall(FathomFormAddBoundaryDensity(form, FathomDensityLoad, "Face Sets", 1, sides, 1, (PetscReal[]){1}));
  CheckRefused(FathomFormSetUp(form), "-dm_plex_gmsh_periodic 0");
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestBlock(int dim, PetscBool simplex)
{
  Blocks    blocks = {dim, simplex, .periodic = PETSC_TRUE, .blocks = {{{0}, {1, 0.5, dim == 3 ? 0.3 : 0}, 3}}};
  PetscReal error  = 1;
  DM        mesh;

  PetscFunctionBeginUser;
  PetscCall(CreateBlocks(&blocks, "", &mesh));
  PetscCall(SolveWave(mesh, &error));
  CheckClose(error, 0, 3e-3);
  PetscCall(TestSides(mesh));
  PetscCall(DMDestroy(&mesh));
  /* With so few cells across the period, different edges have the same vertices. */
  for (blocks.blocks[0].n = 1; blocks.blocks[0].n < 3; blocks.blocks[0].n++) {
    PetscCall(
      CreateBlocks(&blocks, blocks.blocks[0].n == 1 ? "-dm_refine_hierarchy 2" : "-dm_refine_hierarchy 1", &mesh));
    PetscCall(SolveWave(mesh, &error));
    CheckClose(error, 0, 1e-3);
    PetscCall(DMDestroy(&mesh));
  }
  if (dim == 3) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(CreateBlocks(&blocks, "-dm_refine_hierarchy 2", &mesh));
  PetscCall(SolveWave(mesh, &error));
  CheckClose(error, 0, 1e-5);
  PetscCall(TestSides(mesh));
  PetscCall(DMDestroy(&mesh));
  PetscCall(CreateBlocks(&blocks, "-dm_plex_gmsh_periodic 0", &mesh));
  PetscCall(SolveWave(mesh, &error));
  Check(error > 0.1, "The sides are still joined");
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &given));
  if (given) {
    PetscReal error = 1;
    DM        mesh;

    PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, NULL, &mesh));
    PetscCall(SolveWave(mesh, &error));
    CheckClose(error, 0, 3e-3);
    PetscCall(DMDestroy(&mesh));
  }
  for (int variant = 0; variant < 4 && !given; variant++) PetscCall(TestBlock(2 + variant / 2, variant % 2));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST blocks ranks=1,2
