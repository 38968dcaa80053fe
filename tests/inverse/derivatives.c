static const char help[] =
  "Tests a model's derivatives against finite differences, and that it computes nothing twice.\n";

#include "problem.h"

FathomDensityFn SpeciesDensity;

static const PetscReal step = 1e-4;

/* The cost, the gradient and the full Hessian along x. Evaluating elsewhere must leave the Hessian where it is. */
static PetscErrorCode TestDifferences(FathomModel model, Vec m, Vec x)
{
  PetscReal cost[2], slope;
  Vec       trial, gradient[2], product;
  Mat       H;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(m, &trial));
  PetscCall(VecDuplicate(m, &product));
  PetscCall(FathomModelComputeGradient(model, m, product));
  PetscCall(VecDot(product, x, &slope));
  PetscCall(FathomModelSetHessianPoint(model, m));
  for (int side = 0; side < 2; side++) {
    PetscCall(VecDuplicate(m, &gradient[side]));
    PetscCall(VecWAXPY(trial, side ? -step : step, x, m));
    PetscCall(ComputeTotalCost(model, trial, &cost[side]));
    PetscCall(FathomModelComputeGradient(model, trial, gradient[side]));
  }
  CheckClose((cost[0] - cost[1]) / (2 * step), slope, 1e-6 * PetscAbsReal(slope));
  PetscCall(FathomModelGetHessians(model, &H, NULL));
  PetscCall(MatMult(H, x, product));
  PetscCall(VecAXPBY(gradient[0], -0.5 / step, 0.5 / step, gradient[1]));
  PetscCall(CheckVecClose("H x", product, gradient[0], 1e-6));
  for (int side = 0; side < 2; side++) PetscCall(VecDestroy(&gradient[side]));
  PetscCall(VecDestroy(&trial));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The derivative of an experiment's observations along x, each in units of its sigma. */
static PetscErrorCode CreateSensitivity(FathomModel model, PetscInt e, Vec m, Vec x, Vec *change)
{
  FathomPDE    pde;
  FathomMisfit misfit;
  Vec          trial, u, values, sigmas;

  PetscFunctionBeginUser;
  PetscCall(FathomModelGetExperiment(model, e, &pde, &misfit));
  PetscCall(FathomMisfitGetSigmas(misfit, &sigmas));
  PetscCall(FathomPDECreateVecs(pde, &u, &trial));
  PetscCall(VecDuplicate(sigmas, &values));
  PetscCall(VecDuplicate(sigmas, change));
  for (int side = -1; side < 2; side += 2) {
    PetscCall(VecWAXPY(trial, side * step, x, m));
    PetscCall(FathomModelComputeState(model, trial, e, u));
    PetscCall(FathomMisfitObserve(misfit, u, values));
    PetscCall(VecAXPY(*change, side / (2 * step), values));
  }
  PetscCall(VecPointwiseDivide(*change, *change, sigmas));
  PetscCall(VecDestroy(&trial));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both Hessians are symmetric, and the Gauss-Newton one is J^T J. */
static PetscErrorCode TestBilinearForms(FathomModel model, Vec m, Vec x, Vec y)
{
  PetscReal expected = 0, term, yHx, xHy;
  PetscInt  n;
  Vec       product, Jx, Jy;
  Mat       H;

  PetscFunctionBeginUser;
  PetscCall(FathomModelGetNumExperiments(model, &n));
  for (PetscInt e = 0; e < n; e++) {
    PetscCall(CreateSensitivity(model, e, m, x, &Jx));
    PetscCall(CreateSensitivity(model, e, m, y, &Jy));
    PetscCall(VecDot(Jx, Jy, &term));
    expected += term;
    PetscCall(VecDestroy(&Jx));
    PetscCall(VecDestroy(&Jy));
  }
  PetscCall(VecDuplicate(m, &product));
  PetscCall(FathomModelGetHessians(model, NULL, &H));
  for (int gaussNewton = 1; gaussNewton >= 0; gaussNewton--) {
    PetscCall(FathomMatSetGaussNewton(H, gaussNewton));
    PetscCall(MatMult(H, x, product));
    PetscCall(VecDot(product, y, &yHx));
    PetscCall(MatMult(H, y, product));
    PetscCall(VecDot(product, x, &xHy));
    CheckClose(yHx, xHy, 1e-8 * PetscAbsReal(xHy));
    if (gaussNewton) CheckClose(yHx, expected, 1e-6 * PetscAbsReal(expected));
    else
      Check(PetscAbsReal(yHx - expected) > 1e-3 * PetscAbsReal(expected), "The full Hessian is the Gauss-Newton one");
  }
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One preconditioner serves all solves at a point, and only a nonsymmetric Jacobian is transposed. */
static PetscErrorCode TestReuse(FathomModel model, Vec m, Vec x)
{
  const char *const events[] = {"PCSetUp", "PDESolve", "KSPSolveTranspos"};
  int               before[3], after[3];
  PetscBool         linear, known, symmetric;
  FathomPDE         pde;
  FathomForm        form;
  Vec               y;
  Mat               H, A;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(m, &y));
  PetscCall(FathomModelGetHessians(model, &H, NULL));
  PetscCall(FathomModelGetExperiment(model, 0, &pde, NULL));
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCall(FathomFormIsLinear(form, &linear));
  PetscCall(CountEvent(events[0], &before[0]));
  /* Newton's method ends one step past its last Jacobian. */
  PetscCall(linear ? FathomModelComputeCost(model, m, NULL, NULL) : FathomModelComputeGradient(model, m, y));
  PetscCall(CountEvent(events[0], &after[0]));
  Check(after[0] > before[0], "No set-up was counted at a new parameter");
  for (int i = 0; i < 3; i++) PetscCall(CountEvent(events[i], &before[i]));
  PetscCall(FathomModelComputeGradient(model, m, y));
  PetscCall(FathomModelSetHessianPoint(model, m));
  for (int i = 0; i < 2; i++) PetscCall(MatMult(H, x, y));
  PetscCall(FathomModelComputeCost(model, m, NULL, NULL));
  PetscCall(FathomPDEGetJacobian(pde, &A));
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  for (int i = 0; i < (known && symmetric ? 3 : 2); i++) {
    PetscCall(CountEvent(events[i], &after[i]));
    Check(after[i] == before[i], "%s happened %d more times", events[i], after[i] - before[i]);
  }
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetNullSpace(FathomModel model)
{
  MatNullSpace constants;
  FathomPDE    pde;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(FathomModelGetExperiment(model, 0, &pde, NULL));
  PetscCall(FathomPDEGetJacobian(pde, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Physics                physics = {SpeciesDensity, 2, 2, NULL};
  PetscBool              check = PETSC_FALSE, singular = PETSC_FALSE;
  FathomDerivativeErrors errors;
  FathomModel            model;
  Vec                    m, x, y;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscLogDefaultBegin());
  PetscCall(ChoosePhysics(&physics));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-null_space", &singular, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-check", &check, NULL));
  PetscCall(CreateModel(PETSC_COMM_WORLD, &physics, &model));
  if (singular) PetscCall(SetNullSpace(model));
  PetscCall(MakeData(model));
  PetscCall(FathomModelSetIncrementalTolerance(model, 0));
  PetscCall(CreateWave(model, 2, 0.5, &m));
  PetscCall(CreateWave(model, 3, 1, &x));
  PetscCall(CreateWave(model, 5, 1, &y));
  PetscCall(TestReuse(model, m, x));
  PetscCall(TestDifferences(model, m, x));
  if (check) {
    PetscCall(FathomModelCheckDerivatives(model, NULL, PETSC_VIEWER_STDOUT_WORLD, &errors));
    Check(errors.passed, "The model's own check fails");
  }
  PetscCall(TestBilinearForms(model, m, x, y));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST element ranks=1,2,3
// TEST assembled ranks=1,2,3 : -state_dm_mat_type aij -state_block_mat_type aij
// TEST cube ranks=2 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dirichlet_ids 1,2 -check
// TEST experiments ranks=2 : -experiments 2 -check
// TEST species ranks=1,2 : -physics own -check
// TEST species_gmg ranks=2 : -physics own -state_dm_mat_type aij -state_block_mat_type aij -state_pc_type gmg
//   -state_petscspace_degree 1 -dm_refine_hierarchy 1 -state_pc_gmg_coarse_eq_limit 10
// TEST species_amgsingle ranks=2 requires=amgsingle : -physics own -state_dm_mat_type aij -state_pc_type amgsingle
// TEST species_hypre ranks=2 requires=hypre : -physics own -state_dm_mat_type aij -state_pc_type hypre
// TEST species_gmres : -physics own -state_ksp_type gmres -experiments 2
// TEST kokkos ranks=2 requires=kokkos : -physics own -dm_vec_type kokkos -state_dm_mat_type aijkokkos
//   -state_block_mat_type aijkokkos
// TEST heat ranks=2 : -physics heat -check
// TEST heat_matrix_free : -physics heat -state_snes_mf_operator -mat_type mffd
// TEST advection ranks=2 : -physics advection -check
// TEST elasticity ranks=2 : -physics elasticity -check
// TEST diffusion_tet : -physics diffusion -check -dirichlet_ids 1,2
//   -dm_plex_filename @SOURCE@/tutorials/data/cube_tet.msh
// TEST heat_tet : -physics heat -check -dirichlet_ids 1,2
//   -dm_plex_filename @SOURCE@/tutorials/data/cube_tet.msh
// TEST advection_tet : -physics advection -check -dirichlet_ids 1,2
//   -dm_plex_filename @SOURCE@/tutorials/data/cube_tet.msh
// TEST elasticity_tet : -physics elasticity -components 3 -state_petscspace_degree 1 -check -dirichlet_ids 1,2
//   -dm_plex_filename @SOURCE@/tutorials/data/cube_tet.msh
// TEST robin ranks=2 : -physics robin -dirichlet_ids 4 -check
// TEST null_space ranks=1,2 : -physics flux -dirichlet_ids 0 -null_space -check
// TEST neumann ranks=2 fails="nothing fixes the constant in component 0" : -physics flux -dirichlet_ids 0
// TEST neumann_vector fails="nothing fixes the constant" : -physics elasticity -dirichlet_ids 0 -state_dm_mat_type aij
