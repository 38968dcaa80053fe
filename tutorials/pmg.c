static const char help[] =
  "Solves Poisson's equation on cubic elements with CG and PCPMG, which finds its levels in the DM.\n"
  "  -dm_plex_* the mesh, -state_petscspace_degree the degree\n";

#include <fathom.h>
#include <petscdmplex.h>

int main(int argc, char **argv)
{
  const PetscInt boundary = 1;
  DM             mesh, state, parameter;
  FathomForm     form;
  Mat            A;
  Vec            u, m, b;
  KSP            ksp;
  PC             pc;
  PetscInt       size, iterations;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());

  /* With -dm_refine_hierarchy, the cycle goes on from the linear elements to the coarser meshes. */
  PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, (PetscInt[]){8, 8}, NULL, NULL, NULL, PETSC_TRUE, 0,
                                PETSC_TRUE, &mesh));
  PetscCall(DMSetFromOptions(mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 3, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "marker", 1, &boundary, 0, NULL, NULL, NULL));

  /* Any matrix of the DM would do. This one is never assembled. */
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  PetscCall(DMCreateGlobalVector(parameter, &m));
  PetscCall(MatCreateVecs(A, &u, &b));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, u, A));
  PetscCall(VecSet(b, 1.0));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecGetSize(u, &size));
  PetscCall(
    PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " unknowns, %" PetscInt_FMT " iterations\n", size, iterations));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST hierarchy ranks=2 : -dm_refine_hierarchy 2 -ksp_max_it 12
