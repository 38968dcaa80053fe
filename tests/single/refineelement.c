static const char help[] = "Tests KSPREFINE on an unassembled operator, against the residual of the assembled one.\n";

#include "mesh.h"
#include "problem.h"

int main(int argc, char **argv)
{
  const PetscInt boundary = 1;
  char           type[64] = "";
  DM             mesh, state, parameter;
  FathomForm     form;
  Mat            A, P, assembled;
  Vec            u, m, b, x;
  KSP            ksp;
  PetscReal      residual;
  PetscInt       passes;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-pmat", type, sizeof(type), NULL));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state_", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter_", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "marker", 1, &boundary, 0, NULL, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(DMCreateGlobalVector(parameter, &m));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(VecDuplicate(u, &x));
  PetscCall(FillVector(b, 1));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATAIJ, &assembled));
  P = A;
  if (type[0]) PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, type, &P));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPREFINE));
  PetscCall(KSPSetOperators(ksp, A, P));
  PetscCall(KSPSetTolerances(ksp, 1e-12, 0, PETSC_UNLIMITED, 200));
  PetscCall(KSPRefineSetFallback(ksp, PETSC_FALSE));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  for (PetscInt seed = 2; seed < 4; seed++) {
    PetscCall(FillVector(m, seed));
    PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, NULL, A));
    PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, NULL, assembled));
    if (P != A) PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, NULL, P));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPRefineGetPasses(ksp, &passes, NULL));
    PetscCall(RelativeResidual(assembled, PETSC_FALSE, b, x, &residual));
    Check(residual < 1.1e-12 && passes <= 3, "The residual is %g after %" PetscInt_FMT " passes", (double)residual,
          passes);
  }

  PetscCall(KSPDestroy(&ksp));
  if (P != A) PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&assembled));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST alone ranks=1,2 : -turned 5 -warp 0.1 -pc_type jacobi -refine_ksp_type cg
// TEST pmg ranks=2 : -turned 5 -warp 0.1 -pc_type pmg -refine_ksp_type cg
// TEST aijsingle ranks=2 : -turned 5 -warp 0.1 -pmat aijsingle
