static const char help[] =
  "Checks the orders of the errors of Taylor-Hood and of discontinuous elements, for manufactured solutions.\n";

#include "mesh.h"
#include "slopes.h"

static PetscBool flow = PETSC_TRUE; /* Stokes, or else transport */
static PetscReal level;             /* added to the pressure */

/* A velocity without divergence; component dim is the pressure, or what is transported. */
static PetscReal Solution(PetscInt dim, const PetscReal x[], PetscInt c, PETSC_UNUSED PetscInt axis)
{
  const PetscReal z = dim == 3 ? x[2] : 0;

  if (c == dim) return level + PetscCosReal(x[0] + 2 * x[1] + z);
  if (c == 2) return PetscSinReal(x[0] + x[1]);
  return PetscCosReal(z) *
         (c ? -PetscCosReal(2 * x[0]) * PetscSinReal(2 * x[1]) : PetscSinReal(2 * x[0]) * PetscCosReal(2 * x[1]));
}

static PetscReal Exponent(PetscInt dim, const PetscReal x[])
{
  return 0.5 * x[0] - 0.8 * x[dim - 1];
}

static PetscReal Flux(PetscInt dim, const PetscReal x[], PetscInt c, PetscInt axis)
{
  const PetscReal k = PetscExpReal(Exponent(dim, x)), slope = Differentiate(Solution, dim, x, c, axis);

  if (c == dim) return k * slope - Solution(dim, x, axis, 0) * Solution(dim, x, dim, 0);
  return k * (slope + Differentiate(Solution, dim, x, axis, c)) - (c == axis) * Solution(dim, x, dim, 0);
}

static PetscErrorCode Parameter(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PETSC_UNUSED PetscInt n,
                                PetscScalar m[], PETSC_UNUSED void *ctx)
{
  m[0] = Exponent(dim, x);
  return PETSC_SUCCESS;
}

/* One component is the last of Solution(); more are its first. */
static PetscErrorCode Exact(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                            PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = Solution(dim, x, n > 1 ? c : dim, 0);
  return PETSC_SUCCESS;
}

static PetscErrorCode Load(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n, PetscScalar f[],
                           PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) {
    f[c] = 0;
    for (PetscInt d = 0; d < dim; d++) f[c] -= Differentiate(Flux, dim, x, n > 1 ? c : dim, d);
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode Project(DM mesh, PetscInt n, PetscInt degree, PetscSimplePointFn *function, Vec *v)
{
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(FathomDMCreateLagrange(mesh, "known", n, degree, &dm));
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(DMProjectFunction(dm, 0, &function, NULL, INSERT_VALUES, *v));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetAuxiliary(FathomForm form, PetscInt k, DM mesh, PetscInt n, PetscInt degree,
                                   PetscSimplePointFn *function)
{
  Vec v;

  PetscFunctionBeginUser;
  PetscCall(Project(mesh, n, degree, function, &v));
  PetscCall(FathomFormSetAuxiliary(form, k, v));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForm(DM mesh, PetscInt degree, Vec m, FathomForm *form, DM *state)
{
  const PetscInt one = 1;
  PetscInt       dim;
  DM             parameter;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDensity(*form, flow ? FathomDensityStokes : FathomDensityDGTransport));
  PetscCall(
    FathomFormAddDensity(*form, flow ? FathomDensityVectorFieldLoad : FathomDensityFieldLoad, NULL, 0, NULL, 0, NULL));
  PetscCall(FathomFormCreateState(*form, mesh, degree, state));
  PetscCall(SetAuxiliary(*form, !flow, mesh, flow ? dim : 1, degree, Load));
  if (flow) PetscCall(FathomDMAddFieldDirichlet(*state, 0, "marker", 1, &one, 0, NULL, Exact, NULL));
  else {
    PetscCall(SetAuxiliary(*form, 0, mesh, dim + 1, degree + 1, Exact));
    PetscCall(FathomFormSetFirstAuxiliary(*form, 0, dim + 1));
    PetscCall(FathomFormAddBoundaryDensity(*form, FathomDensityDGDirichlet, NULL, 0, NULL, 0, NULL));
  }
  PetscCall(VecGetDM(m, &parameter));
  PetscCall(FathomFormSetDMs(*form, *state, parameter));
  PetscCall(FathomFormSetFromOptions(*form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The domain is closed, so the pressure's error is the least over its levels. Its square is a parabola in the level. */
static PetscErrorCode Measure(DM state, Vec u, PetscReal errors[])
{
  PetscSimplePointFn *exact[] = {Exact, Exact};
  PetscReal           higher[2];

  PetscFunctionBeginUser;
  PetscCall(DMComputeL2FieldDiff(state, 0, exact, NULL, u, errors));
  if (!flow) PetscFunctionReturn(PETSC_SUCCESS);
  level = 1;
  PetscCall(DMComputeL2FieldDiff(state, 0, exact, NULL, u, higher));
  level = (1 + PetscSqr(errors[1]) - PetscSqr(higher[1])) / 2;
  PetscCall(DMComputeL2FieldDiff(state, 0, exact, NULL, u, errors));
  level = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(DM mesh, PetscInt degree, PetscReal errors[])
{
  FathomForm form;
  DM         state;
  Vec        u, m;
  SNES       snes;

  PetscFunctionBeginUser;
  PetscCall(Project(mesh, 1, 1, Parameter, &m));
  PetscCall(CreateForm(mesh, degree, m, &form, &state));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(FathomFormSetUpSNES(form, m, snes));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(Measure(state, u, errors));
  PetscCall(SNESDestroy(&snes));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(DMDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  degree = 2, n = 4;
  PetscReal errors[2][2];
  char      text[32];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-flow", &flow, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &degree, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-turned", &n, NULL));
  if (!flow)
    PetscCall(PetscOptionsInsertString(
      NULL, "-dm_distribute_overlap 1 -ksp_type fgmres -pc_type pmg -pc_pmg_warnings 0 -ksp_rtol 1e-10"));
  for (int k = 0; k < 2; k++) {
    DM mesh;

    PetscCall(PetscSNPrintf(text, sizeof(text), "%" PetscInt_FMT, n << k));
    PetscCall(PetscOptionsSetValue(NULL, "-turned", text));
    PetscCall(CreateTestMesh(&mesh));
    PetscCall(DMSetMatType(mesh, MATELEMENT));
    PetscCall(Solve(mesh, degree, errors[k]));
    PetscCall(DMDestroy(&mesh));
  }
  for (int f = 0; f <= flow; f++) {
    const PetscReal order = PetscLog2Real(errors[0][f] / errors[1][f]);

    PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "field %d: error %.2e, order %.2f\n", f, (double)errors[1][f], (double)order));
    Check(order > (PetscReal)(degree - f) + 0.75, "The order is %g", (double)order);
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST stokes_quad ranks=1,3 : -turned 4 -warp 0.08
// TEST stokes_quad3 ranks=2 : -turned 4 -warp 0.08 -degree 3
// TEST stokes_triangle ranks=2 : -turned 4 -simplex -warp 0.08
// TEST stokes_hex ranks=2 : -dm_plex_dim 3 -turned 3 -warp 0.08
// TEST stokes_tet ranks=2 : -dm_plex_dim 3 -turned 3 -simplex
// TEST stokes_curved ranks=2 : -turned 4 -dm_coord_space -dm_coord_petscspace_degree 2 -warp 0.08
// TEST stokes_aij ranks=2 : -turned 4 -state_dm_mat_type aij
// TEST stokes_kokkos ranks=1,2 requires=kokkos_kernels : -turned 4 -state_dm_mat_type aijkokkos
// TEST stokes_teams ranks=2 : -turned 4 -warp 0.08 -fathom_team_kernels -fathom_deterministic
// TEST stokes_fieldsplit ranks=1,2 : -turned 4 -pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition self
//   -fieldsplit_velocity_ksp_type cg -fieldsplit_velocity_pc_type pmg -fieldsplit_pressure_pc_type none -fieldsplit_pressure_ksp_rtol 1e-2
// TEST penalty_quad ranks=1,3 : -flow 0 -turned 4 -warp 0.08
// TEST penalty_quad1 ranks=2 : -flow 0 -turned 8 -warp 0.08 -degree 1
// TEST penalty_triangle ranks=1,2 : -flow 0 -turned 4 -simplex -warp 0.08 -degree 3
// TEST penalty_hex ranks=2 : -flow 0 -dm_plex_dim 3 -turned 3 -warp 0.08
// TEST penalty_tet ranks=2 : -flow 0 -dm_plex_dim 3 -turned 3 -simplex
// TEST penalty_aij ranks=2 : -flow 0 -turned 4 -state_dm_mat_type aij
// TEST penalty_kokkos ranks=1,2 requires=kokkos_kernels : -flow 0 -turned 4 -state_dm_mat_type aijkokkos
// TEST penalty_teams ranks=2 : -flow 0 -turned 4 -warp 0.08 -fathom_team_kernels -fathom_deterministic
