static const char help[] = "Compares derivatives from blocks in single precision with those from assembled blocks.\n";

#include "problem.h"

FathomDensityFn UnitsDensity;

/* The gradient of the misfit and a product with its Hessian, at the default tolerance. */
static PetscErrorCode Differentiate(const char blockType[], const Physics *physics, Vec results[2])
{
  PetscReal   slope = 0, level = 0;
  char        text[128];
  FathomModel model;
  FathomPrior prior;
  Mat         H;
  DM          dm;
  Vec         m, x, units;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-slope", &slope, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-level", &level, NULL));
  PetscCall(PetscOptionsSetValue(NULL, "-state_block_mat_type", blockType));
  PetscCall(CreateModel(PETSC_COMM_WORLD, physics, &model));
  PetscCall(MakeData(model));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(CreateWave(model, 3, 1, &x));
  PetscCall(VecDuplicate(x, &m));
  PetscCall(PetscSNPrintf(text, sizeof(text), "%g + %g * x + sin(5 * y)", (double)level, (double)slope));
  PetscCall(FathomFieldFill(dm, text, m));
  PetscCall(VecDuplicate(m, &units));
  PetscCall(FathomFieldFill(dm, physics->density == UnitsDensity ? "1e22, 1e-22" : "1", units));
  PetscCall(VecPointwiseMult(m, m, units));
  PetscCall(VecPointwiseMult(x, x, units));
  PetscCall(FathomPriorSetMean(prior, m));
  for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(m, &results[k]));
  PetscCall(FathomModelComputeGradient(model, m, results[0]));
  PetscCall(FathomModelSetHessianPoint(model, m));
  PetscCall(FathomModelGetHessians(model, NULL, &H));
  PetscCall(MatMult(H, x, results[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecPointwiseMult(results[k], results[k], units));
  PetscCall(VecDestroy(&units));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&x));
  PetscCall(FathomModelDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Physics physics = {UnitsDensity, 1, 2, NULL};
  Vec     found[2], expected[2];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(
    PetscOptionsInsertString(NULL, "-state_ksp_type preonly -state_pc_type replicated -dm_plex_box_faces 12,12"));
  PetscCall(ChoosePhysics(&physics));
  PetscCall(Differentiate(MATELEMENT, &physics, found));
  PetscCall(Differentiate(MATAIJ, &physics, expected));
  PetscCall(CheckVecClose("The gradient", found[0], expected[0], 1e-11));
  PetscCall(CheckVecClose("The Hessian's product", found[1], expected[1], 2e-6));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&found[k]));
    PetscCall(VecDestroy(&expected[k]));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST diffusion ranks=1,3 :
// TEST nonlinear ranks=2 : -physics heat -fathom_chunk_size 0.001
// TEST units ranks=1,2 : -physics own -truth 0
// TEST boundary_terms ranks=2 : -physics robin -fathom_team_kernels
// The blocks lie outside the range of single precision; and then a later chunk changes their unit, or does not.
// TEST tiny : -level -120 -fathom_chunk_size 0.001
// TEST rising ranks=1,2 : -slope 36 -fathom_chunk_size 0.001
// TEST falling : -slope -36 -fathom_chunk_size 0.001
