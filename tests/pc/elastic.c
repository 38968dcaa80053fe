static const char help[] =
  "Solves for elastic bodies on finer and finer meshes, and compares iterations and displacements.\n";

#include "check.h"

typedef struct {
  PetscInt  degree, clamped, rollers[3], nRollers, loaded;
  PetscBool bare; /* the matrix has no near null space */
} Body;

static PetscErrorCode CreateForm(DM mesh, const Body *body, FathomForm *form)
{
  PetscReal load[3] = {0};
  PetscInt  dim;
  DM        state, parameter;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomDMCreateLagrange(mesh, "state", dim, body->degree, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  if (body->clamped) PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, &body->clamped, 0, NULL, NULL, NULL));
  for (PetscInt d = 0; d < body->nRollers; d++)
    PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, &body->rollers[d], 1, &d, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, FathomDensityElasticity));
  PetscCall(FathomFormSetFromOptions(*form));
  load[dim - 1] = 1;
  PetscCall(FathomFormAddBoundaryDensity(*form, FathomDensityVectorLoad, "Face Sets", 1, &body->loaded, dim, load));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCoarseType(PC pc)
{
  char      type[32];
  PetscBool asked, same;
  KSP       coarse;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-coarse", type, sizeof(type), &asked));
  if (!asked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCMultigridGetCoarseSolver(pc, &coarse));
  PetscCall(KSPGetPC(coarse, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, type, &same));
  Check(same, "The coarse solver is not %s", type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The logarithm of Young's modulus: the first number, and in a lattice of blobs the second too. */
static PetscErrorCode Modulus(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                              PETSC_UNUSED PetscInt nComponents, PetscScalar m[], void *ctx)
{
  const PetscReal *numbers = ctx;
  PetscReal        wave    = 1;

  for (PetscInt d = 0; d < dim; d++) wave *= PetscSinReal(4 * PETSC_PI * x[d]);
  m[0] = numbers[0] + (wave > 0.3 ? numbers[1] : 0);
  return PETSC_SUCCESS;
}

/* With -again, a second solve has a body that is stiffer by so many factors of e. */
static PetscErrorCode Solve(DM mesh, const Body *body, PetscInt *iterations)
{
  FathomForm form;
  DM         state, parameter;
  SNES       snes;
  KSP        ksp;
  PC         pc;
  Mat        A;
  Vec        u, m;
  PetscReal  values[2] = {0}, expected[2], largest, contrast = 1;
  PetscInt   n = 2;
  PetscBool  again, known;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-again", &values[1], &again));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-contrast", &contrast, NULL));
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, "-largest", expected, &n, &known));
  PetscCall(CreateForm(mesh, body, &form));
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(DMCreateGlobalVector(parameter, &m));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(FathomFormSetUpSNES(form, m, snes));
  PetscCall(SNESSetType(snes, SNESKSPONLY));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-10, 0, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESGetJacobian(snes, NULL, &A, NULL, NULL));
  if (body->bare) PetscCall(MatSetNearNullSpace(A, NULL));
  for (PetscInt k = 0; k <= (PetscInt)again; k++) {
    PetscSimplePointFn *modulus   = Modulus;
    PetscReal           numbers[] = {values[k], PetscLogReal(contrast)};
    void               *ctx       = numbers;

    PetscCall(DMProjectFunction(parameter, 0, &modulus, &ctx, INSERT_VALUES, m));
    PetscCall(VecZeroEntries(u));
    PetscCall(SNESSolve(snes, NULL, u));
    PetscCall(KSPGetIterationNumber(ksp, iterations));
    PetscCall(VecMax(u, NULL, &largest));
    PetscCall(VecGetSize(u, &n));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " unknowns, %" PetscInt_FMT " iterations, largest %.8g\n",
                          n, *iterations, (double)largest));
    if (known) CheckClose(largest * PetscExpReal(values[k]), expected[0], expected[1] * expected[0]);
  }
  PetscCall(CheckCoarseType(pc));
  PetscCall(SNESDestroy(&snes));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Body     body           = {.degree = 2, .nRollers = 3};
  PetscInt refinements[8] = {0}, n = 8, iterations[8], rise = 3;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &body.degree, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-clamped", &body.clamped, NULL));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-rollers", body.rollers, &body.nRollers, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-loaded", &body.loaded, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-bare", &body.bare, NULL));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-refinements", refinements, &n, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rise", &rise, NULL));
  for (PetscInt i = 0; i < PetscMax(n, 1); i++) {
    char defaults[32];
    DM   mesh;

    /* This keeps no coarser mesh. */
    PetscCall(PetscSNPrintf(defaults, sizeof(defaults), "-dm_refine %" PetscInt_FMT, refinements[i]));
    PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, defaults, &mesh));
    PetscCall(Solve(mesh, &body, &iterations[i]));
    Check(iterations[i] <= iterations[0] + rise,
          "Refinement took the iterations from %" PetscInt_FMT " to %" PetscInt_FMT, iterations[0], iterations[i]);
    PetscCall(DMDestroy(&mesh));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// On rollers the stress is uniaxial, and the top moves by 1 - 0.3², or in 3D by 1. A cantilever of length L and height
// 1 bends by 4 L³ (1 - 0.3²). Under -bare the solver has to find the rigid motions by itself.
// TEST rollers ranks=1,2 : -rollers 4,1 -loaded 3 -dm_plex_box_faces 8,8 -refinements 0,3 -rise 1 -ksp_max_it 12
//   -largest 0.91,1e-8 -coarse replicated
// TEST rollers_gamg ranks=1,2 : -rollers 4,1 -loaded 3 -dm_plex_box_faces 8,8 -refinements 0,3 -ksp_max_it 13
//   -largest 0.91,1e-8 -pmg_coarse_pc_type gamg -bare -again 25
// TEST cube : -dm_plex_dim 3 -rollers 6,3,1 -loaded 2 -dm_plex_box_faces 10,10,10 -ksp_max_it 11 -largest 1,1e-8
//   -coarse gamg
// TEST beam ranks=1,2 : -clamped 4 -loaded 2 -dm_plex_box_faces 200,2 -dm_plex_box_upper 100,1 -refinements 0,1
//   -ksp_max_it 13 -largest 3.64e6,1e-3
// TEST beam_gamg ranks=2 : -clamped 4 -loaded 2 -dm_plex_box_faces 400,4 -dm_plex_box_upper 100,1 -ksp_max_it 13
//   -largest 3.64e6,1e-3 -pmg_coarse_pc_type gamg -again -30
// TEST beam_hierarchy : -clamped 4 -loaded 2 -dm_plex_box_faces 100,1 -dm_plex_box_upper 100,1
//   -dm_refine_hierarchy 2 -ksp_max_it 14 -largest 3.64e6,1e-3 -bare
// TEST beam_linear : -clamped 4 -loaded 2 -dm_plex_box_faces 400,4 -dm_plex_box_upper 100,1 -degree 1 -bare
//   -pmg_coarse_pc_type gamg -ksp_max_it 15 -largest 3.64e6,0.04
// TEST long_cells ranks=1,2 : -clamped 4 -loaded 2 -dm_plex_box_faces 100,4 -dm_plex_box_upper 1000,1 -ksp_max_it 12
//   -largest 3.64e9,1e-2 -again 1
// TEST long_cells_hierarchy : -clamped 4 -loaded 2 -dm_plex_box_faces 4,4 -dm_plex_box_upper 100,1 -ksp_max_it 12
//   -dm_refine_hierarchy 2 -largest 3.64e6,1e-2 -again 1
// TEST rod ranks=2 : -dm_plex_dim 3 -clamped 6 -loaded 5 -dm_plex_box_faces 50,1,1 -dm_plex_box_upper 50,1,1
//   -ksp_max_it 12 -largest 5e5,5e-3
// TEST tiny : -rollers 4,1 -loaded 3 -dm_plex_box_faces 32,32 -dm_plex_box_upper 1e-9,1e-9 -ksp_max_it 12
//   -largest 0.91e-9,1e-8 -pmg_coarse_pc_type gamg
// TEST on_a_map : -rollers 4,1 -loaded 3 -dm_plex_box_faces 32,32 -dm_plex_box_lower 500000,5000000
//   -dm_plex_box_upper 500001,5000001 -ksp_max_it 12 -largest 0.91,1e-6 -pmg_coarse_pc_type gamg
// TEST inclusions : -rollers 4,1 -loaded 3 -dm_plex_box_faces 64,64 -contrast 1e6 -ksp_max_it 14
// TEST plate ranks=1,2 : -rollers 1,2 -loaded 4 -dm_plex_filename @SOURCE@/tutorials/data/plate.msh -ksp_max_it 10
// TEST kokkos ranks=1,2 requires=kokkos : -rollers 4,1 -loaded 3 -dm_plex_box_faces 16,16 -dm_mat_type aijkokkos -bare
//   -ksp_max_it 12 -largest 0.91,1e-8 -pmg_coarse_pc_type gamg -again 1
// TEST kokkos_factored ranks=1,2 requires=kokkos : -rollers 4,1 -loaded 3 -dm_plex_box_faces 16,16 -bare
//   -dm_mat_type aijkokkos -ksp_max_it 12 -largest 0.91,1e-8 -again 1
// TEST kokkos_vectors requires=kokkos : -rollers 4,1 -loaded 3 -dm_plex_box_faces 16,16 -dm_mat_type aij -bare
//   -ksp_max_it 12 -largest 0.91,1e-8
