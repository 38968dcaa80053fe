static const char help[] =
  "Tests a model's cost, gradient and MAP point against those of one rank with direct solves.\n\
  -overflow: some forward solves must fail on the way\n";

#include "problem.h"

/* Numbers that do not depend on the partition: the cost, and the gradient's and the parameter's weights on a wave. */
static PetscErrorCode Summarize(FathomModel model, Vec m, PetscReal numbers[3])
{
  Vec wave, gradient;

  PetscFunctionBeginUser;
  PetscCall(CreateWave(model, 3, 1, &wave));
  PetscCall(VecDuplicate(m, &gradient));
  PetscCall(ComputeTotalCost(model, m, &numbers[0]));
  PetscCall(FathomModelComputeGradient(model, m, gradient));
  PetscCall(VecDot(gradient, wave, &numbers[1]));
  PetscCall(VecDot(m, wave, &numbers[2]));
  PetscCall(VecDestroy(&wave));
  PetscCall(VecDestroy(&gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the trials whose cost is not finite. */
typedef struct {
  FathomModel model;
  PetscInt    failures;
} Spy;

static PetscErrorCode Objective(PETSC_UNUSED Tao tao, Vec m, PetscReal *cost, void *ctx)
{
  Spy *spy = (Spy *)ctx;

  PetscFunctionBeginUser;
  PetscCall(ComputeTotalCost(spy->model, m, cost));
  Check(!PetscIsNanReal(*cost), "A cost is NaN");
  if (PetscIsInfReal(*cost)) spy->failures++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Summarizes the problem at a wave, then at its MAP point. */
static PetscErrorCode Run(MPI_Comm comm, const Physics *physics, PetscBool overflow, PetscReal numbers[2][3])
{
  Spy                spy = {NULL, 0};
  TaoConvergedReason reason;
  PetscInt           steps, applications;
  Tao                tao;
  Vec                m;

  PetscFunctionBeginUser;
  PetscCall(CreateModel(comm, physics, &spy.model));
  PetscCall(MakeData(spy.model));
  PetscCall(CreateWave(spy.model, 2, 0.5, &m));
  PetscCall(Summarize(spy.model, m, numbers[0]));
  PetscCall(VecDestroy(&m));
  PetscCall(TaoCreate(comm, &tao));
  PetscCall(FathomModelSetUpTao(spy.model, tao));
  if (overflow) PetscCall(TaoSetObjective(tao, Objective, &spy));
  if (comm == PETSC_COMM_SELF) PetscCall(TaoSetOptionsPrefix(tao, "direct_"));
  PetscCall(TaoSetTolerances(tao, 0, 0, 1e-8));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetSolutionStatus(tao, &steps, NULL, NULL, NULL, NULL, &reason));
  Check(reason > 0, "The optimizer stopped with %s", TaoConvergedReasons[reason]);
  Check(!overflow || spy.failures, "No trial failed");
  PetscCall(FathomModelGetHessianApplications(spy.model, &applications));
  if (comm != PETSC_COMM_SELF)
    PetscCall(PetscPrintf(
      comm, "%" PetscInt_FMT " steps, %" PetscInt_FMT " Hessian applications, %" PetscInt_FMT " failed trials\n", steps,
      applications, spy.failures));
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(Summarize(spy.model, m, numbers[1]));
  PetscCall(TaoDestroy(&tao));
  PetscCall(FathomModelDestroy(&spy.model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Physics     physics = {0};
  PetscReal   numbers[2][3], expected[2][3];
  PetscBool   overflow = PETSC_FALSE;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-overflow", &overflow, NULL));
  PetscCall(ChoosePhysics(&physics));
  PetscCall(Run(PETSC_COMM_WORLD, &physics, overflow, numbers));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (!rank) {
    PetscCall(Run(PETSC_COMM_SELF, &physics, PETSC_FALSE, expected));
    for (int i = 0; i < 3; i++) CheckClose(numbers[0][i], expected[0][i], 1e-8 * PetscAbsReal(expected[0][i]));
    CheckClose(numbers[1][0], expected[1][0], 1e-7 * expected[1][0]);
    CheckClose(numbers[1][2], expected[1][2], 1e-3 * PetscAbsReal(expected[1][2]));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST pmg ranks=1,2,3,4,5 : -noise 0.3 -prior_lumped -tao_gttol 1e-5
// TEST gmg ranks=1,2,3,4,5 : -noise 0.3 -prior_lumped -tao_gttol 1e-5 -state_dm_mat_type aij -state_pc_type gmg -state_petscspace_degree 1 -dm_plex_box_faces 3,2
//   -dm_refine_hierarchy 1 -state_pc_gmg_coarse_eq_limit 2
// TEST amgsingle ranks=1,2,3,4,5 requires=amgsingle : -noise 0.3 -prior_lumped -tao_gttol 1e-5 -state_dm_mat_type aij -state_pc_type amgsingle
// TEST hypre ranks=1,2,3,4,5 requires=hypre : -noise 0.3 -prior_lumped -tao_gttol 1e-5 -state_dm_mat_type aij -state_pc_type hypre
// TEST kokkos ranks=2 requires=kokkos : -dm_vec_type kokkos
// TEST nls ranks=2 : -tao_type nls
// TEST nls_shifted : -tao_type nls -tao_ls_type armijo -tao_nls_ksp_type cg -tao_nls_sval 1
// TEST ntr ranks=2 : -tao_type ntr
// TEST lmvm : -tao_type lmvm -tao_gttol 1e-6
// TEST more_ranks_than_cells ranks=9,12 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dirichlet_ids 1,2 -noise 3 -tao_gttol 1e-4 -prior_lumped
//   -petscpartitioner_type simple
// TEST all_dirichlet ranks=4 : -state_petscspace_degree 1 -dm_plex_box_faces 2,2 -dirichlet_ids 1,2,3,4 -noise 0.1
//   -petscpartitioner_type simple
// TEST heat ranks=2 : -physics heat
// TEST heat_gauss_newton : -physics heat -model_gauss_newton
// TEST overflow ranks=1,2 : -overflow -physics flux -dirichlet_ids 4 -truth 0.05 -noise 1e-3
//   -prior_mean 7 -prior_gamma 10 -prior_delta 1e-3
// TEST robin_slabs ranks=4 : -physics robin -dirichlet_ids 4 -extent 0.2 -petscpartitioner_type simple
//   -petscpartitioner_simple_process_grid 4,1 -noise 0.3 -prior_lumped -tao_gttol 1e-5
// TEST flux_slabs ranks=4 : -physics flux -dirichlet_ids 4 -extent 0.2 -petscpartitioner_type simple
//   -petscpartitioner_simple_process_grid 4,1 -noise 0.3 -prior_lumped -tao_gttol 1e-5
// TEST octants ranks=8 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dirichlet_ids 1,2 -noise 3 -tao_gttol 1e-4 -petscpartitioner_type simple -prior_lumped
// TEST option prints="The derivatives pass the check" : -model_check_derivatives
