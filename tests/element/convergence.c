static const char help[] =
  "Solves each ready density for a manufactured solution on two meshes, and checks the order of the error.\n";

#include "mesh.h"
#include "slopes.h"

static FathomDensityFn *density;

/* At x = 1 it satisfies du/dx + u = 0.3, a Robin condition. */
static PetscErrorCode Exact(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                            PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++)
    u[c] = 0.3 + PetscExpReal(-x[0]) * PetscSinReal(1 + 2 * x[1] + (PetscReal)c) * (dim == 3 ? PetscCosReal(x[2]) : 1);
  return PETSC_SUCCESS;
}

static PetscErrorCode Parameter(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PETSC_UNUSED PetscInt n,
                                PetscScalar m[], PETSC_UNUSED void *ctx)
{
  m[0] = 0.5 * x[0] - 0.3 * x[dim - 1];
  return PETSC_SUCCESS;
}

static PetscReal Component(PetscInt dim, const PetscReal x[], PetscInt c, PETSC_UNUSED PetscInt axis)
{
  PetscReal u[3] = {0};

  (void)Exact(dim, 0, x, 3, u, NULL);
  return u[c];
}

/* The laws in their textbook form, with the densities' default constants. */
static PetscReal Flux(PetscInt dim, const PetscReal x[], PetscInt c, PetscInt axis)
{
  const PetscReal nu = 0.3, slope = Differentiate(Component, dim, x, c, axis);
  PetscReal       m, stress;

  (void)Parameter(dim, 0, x, 1, &m, NULL);
  if (density == FathomDensityHeat) return PetscExpReal(m + Component(dim, x, 0, 0)) * slope;
  if (density != FathomDensityElasticity) return PetscExpReal(m) * slope;
  stress = (slope + Differentiate(Component, dim, x, axis, c)) / (2 * (1 + nu));
  for (PetscInt d = 0; c == axis && d < dim; d++)
    stress += nu / ((1 + nu) * (1 - 2 * nu)) * Differentiate(Component, dim, x, d, d);
  return PetscExpReal(m) * stress;
}

static PetscErrorCode Source(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                             PetscScalar f[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) {
    f[c] = density == FathomDensityAdvection ? Component(dim, x, 0, 0) + Differentiate(Component, dim, x, 0, 0) : 0;
    for (PetscInt d = 0; d < dim; d++) f[c] -= Differentiate(Flux, dim, x, c, d);
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode Project(DM dm, PetscSimplePointFn *function, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(DMProjectFunction(dm, 0, &function, NULL, INSERT_VALUES, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(DM mesh, PetscInt degree, PetscReal *error)
{
  const PetscInt      sides[] = {2, 1, 3, 4, 5, 6}, robin = density == FathomDensityDiffusion;
  const PetscReal     ambient = 0.3;
  PetscSimplePointFn *exact   = Exact;
  PetscInt            dim, nState, nParameters;
  FathomForm          form;
  DM                  state, parameter, source;
  Vec                 u, m, f;
  SNES                snes;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetFromOptions(form));
  PetscCall(FathomFormGetNumComponents(form, dim, &nState, &nParameters));
  PetscCall(FathomDMCreateLagrange(mesh, "state", nState, degree, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "source", nState, degree, &source));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", nParameters, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "sides", 2 * dim - robin, sides + robin, 0, NULL, Exact, NULL));
  PetscCall(Project(source, Source, &f));
  PetscCall(Project(parameter, Parameter, &m));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetAuxiliary(form, 0, f));
  PetscCall(FathomFormAddDensity(form, nState > 1 ? FathomDensityVectorFieldLoad : FathomDensityFieldLoad, NULL, 0,
                                 NULL, 0, NULL));
  if (robin) PetscCall(FathomFormAddBoundaryDensity(form, FathomDensityRobin, "sides", 1, sides, 1, &ambient));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(FathomFormSetUpSNES(form, m, snes));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetTolerances(snes, 1e-14, 1e-11, 0, 10, PETSC_CURRENT));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(DMComputeL2Diff(state, 0, &exact, NULL, u, error));

  PetscCall(SNESDestroy(&snes));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&f));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&source));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt degrees[4] = {1, 2, 3, 4}, nDegrees = 4, n = 4;
  char     name[64] = "";
  DM       meshes[2];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type fgmres -ksp_rtol 1e-6 -pc_type pmg -pc_pmg_warnings 0"));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-degrees", degrees, &nDegrees, NULL));
  Check(nDegrees, "-degrees is needed");
  PetscCall(PetscOptionsGetString(NULL, NULL, "-density", name, sizeof(name), NULL));
  PetscCall(FathomDensityFind(name, &density));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-turned", &n, NULL));
  PetscCall(FathomRegisterAll());
  /* Refining tetrahedra would change their shapes, and with them the constant of the error. */
  for (int level = 0; level < 2; level++) {
    PetscCall(PetscSNPrintf(name, sizeof(name), "%" PetscInt_FMT, n << level));
    PetscCall(PetscOptionsSetValue(NULL, "-turned", name));
    PetscCall(CreateTestMesh(&meshes[level]));
    PetscCall(DMSetMatType(meshes[level], MATELEMENT));
  }
  for (PetscInt k = 0; k < nDegrees; k++) {
    PetscReal errors[2], order;

    for (int level = 0; level < 2; level++) PetscCall(Solve(meshes[level], degrees[k], &errors[level]));
    order = PetscLog2Real(errors[0] / errors[1]);
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "degree %" PetscInt_FMT ": error %.2e, order %.2f\n", degrees[k],
                          (double)errors[1], (double)order));
    CheckClose(order, (PetscReal)degrees[k] + 1, 0.3);
  }
  PetscCall(DMDestroy(&meshes[0]));
  PetscCall(DMDestroy(&meshes[1]));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST diffusion_quad ranks=1,3 : -density diffusion -turned 4 -warp 0.08 -degrees 1,2,3,4
// TEST diffusion_hex ranks=2 : -density diffusion -dm_plex_dim 3 -turned 3 -warp 0.08 -degrees 1,2,3,4
// TEST diffusion_triangle ranks=2 : -density diffusion -turned 4 -simplex -warp 0.08 -degrees 1,2,3
// TEST diffusion_tet ranks=2 : -density diffusion -dm_plex_dim 3 -turned 3 -simplex -degrees 1,2,3
// TEST diffusion_curved ranks=2 : -density diffusion -turned 4 -warp 0.08 -degrees 2,3
//   -dm_coord_space -dm_coord_petscspace_degree 2 -parameter_petscspace_degree 2
// TEST diffusion_aij ranks=2 : -density diffusion -turned 4 -degrees 2 -state_dm_mat_type aij
// TEST diffusion_kokkos ranks=1,2 requires=kokkos_kernels : -density diffusion -turned 4 -degrees 1,2
//   -state_dm_mat_type aijkokkos
// TEST heat_quad : -density heat -turned 4 -warp 0.08 -degrees 1,2,3
// TEST heat_hex ranks=2 : -density heat -dm_plex_dim 3 -turned 3 -degrees 2
// TEST heat_triangle ranks=2 : -density heat -turned 4 -simplex -degrees 1,2,3
// TEST heat_tet : -density heat -dm_plex_dim 3 -turned 3 -simplex -degrees 2
// TEST advection_quad ranks=2 : -density advection -turned 4 -warp 0.08 -degrees 1,2,3
// TEST advection_hex : -density advection -dm_plex_dim 3 -turned 3 -degrees 2
// TEST advection_triangle : -density advection -turned 4 -simplex -degrees 1,2,3
// TEST advection_tet ranks=2 : -density advection -dm_plex_dim 3 -turned 3 -simplex -degrees 2
// TEST elasticity_quad ranks=2 : -density elasticity -turned 4 -warp 0.08 -degrees 1,2,3
// TEST elasticity_hex ranks=2 : -density elasticity -dm_plex_dim 3 -turned 3 -degrees 2
// TEST elasticity_triangle : -density elasticity -turned 4 -simplex -degrees 1,2,3
// TEST elasticity_tet ranks=2 : -density elasticity -dm_plex_dim 3 -turned 3 -simplex -degrees 2
// TEST unknown fails="no density .plasma.. choose from.* heat" : -density plasma -degrees 1
