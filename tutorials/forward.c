static const char help[] =
  "Solves a forward problem with SNES: a body that is fixed at its bottom and loaded at its top.\n\
Choose the physics with -density diffusion, heat, advection or elasticity. See docs/tutorials/forward.md.\n\n";

#include "report.h"

static PetscErrorCode CreateForm(DM mesh, FathomForm *form)
{
  PetscInt  dim, nState, nParameters, bottom = 1, top;
  PetscReal load[3] = {0};
  DM        state, parameter = NULL;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  top = dim == 2 ? 3 : 2; /* as in PETSc's box */
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Forward problem", NULL);
  PetscCall(PetscOptionsInt("-fixed_id", "Value of \"Face Sets\" where the state is 0", NULL, bottom, &bottom, NULL));
  PetscCall(PetscOptionsInt("-loaded_id", "Value of \"Face Sets\" with the unit load", NULL, top, &top, NULL));
  PetscOptionsEnd();

  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDensity(*form, FathomDensityDiffusion));
  PetscCall(FathomFormSetFromOptions(*form));
  PetscCall(FathomFormGetNumComponents(*form, dim, &nState, &nParameters));
  PetscCall(FathomDMCreateLagrange(mesh, "state", nState, 2, &state));
  if (nParameters) PetscCall(FathomDMCreateLagrange(mesh, "parameter", nParameters, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, &bottom, 0, NULL, NULL, NULL));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  load[nState - 1] = 1;
  PetscCall(FathomFormAddBoundaryDensity(*form, nState > 1 ? FathomDensityVectorLoad : FathomDensityLoad, "Face Sets",
                                         1, &top, nState, load));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM         mesh, state, parameter;
  FathomForm form;
  SNES       snes;
  KSP        ksp;
  PC         pc;
  Vec        u, m = NULL;
  PetscReal  value = 0, largest;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-parameter", &value, NULL));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 4,4,4", &mesh));
  PetscCall(CreateForm(mesh, &form));
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(DMCreateGlobalVector(state, &u));
  if (parameter) {
    PetscCall(DMCreateGlobalVector(parameter, &m));
    PetscCall(VecSet(m, value));
  }

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(FathomFormSetUpSNES(form, m, snes));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPFGMRES));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(VecMax(u, NULL, &largest));
  PetscCall(Report("-expect_largest", "Largest value of the state", largest));

  PetscCall(SNESDestroy(&snes));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// The exact values are exp(-m), log 2, tanh 1 and, with a Poisson ratio of 0, 1.
// TEST diffusion : -parameter 1 -expect_largest 0.367879,0.367880
// TEST heat ranks=1,2 : -density heat -dm_plex_dim 3 -dm_plex_box_faces 2,2,4 -expect_largest 0.69310,0.69320
// TEST advection ranks=2 : -density advection -dm_mat_type aij -expect_largest 0.76155,0.76165
// TEST elasticity ranks=1,2 : -density elasticity -density_constants 0 -expect_largest 0.999999,1.000001
// Beam theory gives these cantilevers 3.64e9, of which round-off leaves two digits, and 98280.
// TEST slender_aijsingle : -density elasticity -dm_plex_box_faces 100,4 -dm_plex_box_upper 1000,1 -fixed_id 4 -loaded_id 2
//   -snes_type ksponly -ksp_type preonly -pc_type lu -dm_mat_type aijsingle -expect_largest 3.5e9,3.8e9
// TEST slender_refine : -density elasticity -dm_plex_box_faces 100,4 -dm_plex_box_upper 30,1 -fixed_id 4 -loaded_id 2
//   -snes_type ksponly -ksp_type refine -pmg_coarse_pc_type lu -dm_mat_type aij -ksp_max_it 25 -expect_largest 98200,98300
// TEST round_off_refine : -density elasticity -dm_plex_box_faces 100,4 -dm_plex_box_upper 30,1 -fixed_id 4 -loaded_id 2
//   -snes_type ksponly -ksp_type refine -refine_ksp_type gmres -ksp_rtol 1e-14 -pmg_coarse_pc_type lu -dm_mat_type aij
//   -ksp_max_it 60 -expect_largest 98200,98300
// TEST kokkos ranks=1,2 requires=kokkos : -density heat -dm_mat_type aijkokkos -expect_largest 0.69310,0.69320
// TEST gamg_aij ranks=1,2 requires=kokkos : -dm_mat_type aij -pmg_coarse_pc_type gamg -expect_largest 0.99999,1.00001
// TEST gamg_alone ranks=1,2 requires=kokkos : -dm_mat_type aij -pmg_coarse_pc_type gamg -pc_pmg_max_contraction 1e-9
//   -expect_largest 0.99999,1.00001
// TEST gamg_on_host ranks=2 requires=kokkos : -pc_pmg_host_eq_limit 100 -pmg_coarse_pc_type gamg -expect_largest 0.99999,1.00001
// TEST absent fails="nothing with the value 9" : -loaded_id 9
