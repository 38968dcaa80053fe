static const char help[] =
  "Tests that a model's results do not depend on its past: on changes of its parts, or on failed solves.\n\
  -changes: tests changes instead of failures\n\
  -cycles n: evaluates at n parameters instead, in flat memory\n";

#include "problem.h"

typedef struct {
  PetscReal cost;
  Vec       gradient, product;
} Results;

/* The product comes first, so that the Hessian itself has to notice a change. */
static PetscErrorCode Evaluate(FathomModel model, Vec m, Results *results)
{
  Mat H;

  PetscFunctionBeginUser;
  if (!results->gradient) PetscCall(VecDuplicate(m, &results->gradient));
  if (!results->product) PetscCall(VecDuplicate(m, &results->product));
  PetscCall(FathomModelGetHessians(model, &H, NULL));
  PetscCall(MatMult(H, m, results->product));
  PetscCall(ComputeTotalCost(model, m, &results->cost));
  PetscCall(FathomModelComputeGradient(model, m, results->gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(const Results *results, const Results *expected)
{
  PetscFunctionBeginUser;
  CheckClose(results->cost, expected->cost, 1e-9 * expected->cost);
  PetscCall(CheckVecClose("The gradient", results->gradient, expected->gradient, 1e-8));
  PetscCall(CheckVecClose("The Hessian's product", results->product, expected->product, 1e-4));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { DATA, ONE_RANK, SIGMAS, POINTS, NOISE, COEFFICIENTS, MEAN, CONSTANTS, NUM_CHANGES };

static PetscErrorCode Change(FathomModel model, int change)
{
  PetscReal    x[] = {0.3, 0.4, 0.5}, value = 0.2;
  FathomPrior  prior;
  FathomPDE    pde;
  FathomForm   form;
  FathomMisfit misfit;
  PetscMPIInt  rank;
  PetscScalar *values;
  Vec          v;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomModelGetExperiment(model, 0, &pde, &misfit));
  PetscCall(FathomPDEGetForm(pde, &form));
  if (change == MEAN) PetscCall(FathomPriorGetMean(prior, &v));
  else PetscCall((change == SIGMAS ? FathomMisfitGetSigmas : FathomMisfitGetData)(misfit, &v));
  if (change == DATA || change == SIGMAS || change == MEAN) PetscCall(VecShift(v, 0.05));
  if (change == ONE_RANK && !rank) {
    PetscCall(VecGetArray(v, &values));
    values[0] += 0.1;
    PetscCall(VecRestoreArray(v, &values));
  }
  if (change == POINTS)
    PetscCall(FathomMisfitSetObservations(misfit, &(FathomObservations){.n = !rank, .x = x, .values = &value}));
  if (change == POINTS || change == NOISE) PetscCall(FathomMisfitSetNoise(misfit, 0.01 * change));
  if (change == CONSTANTS) PetscCall(FathomFormSetConstants(form, 1, &value));
  if (change == COEFFICIENTS) PetscCall(FathomPriorSetCoefficients(prior, 0.5, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestChanges(const Physics *physics, FathomModel model, Vec m, Results results[2])
{
  PetscFunctionBeginUser;
  for (int change = 0; change < NUM_CHANGES; change++) {
    const PetscReal before = results[0].cost;
    FathomModel     fresh;

    PetscCall(Change(model, change));
    PetscCall(Evaluate(model, m, &results[0]));
    Check(PetscAbsReal(results[0].cost - before) > 1e-6 * before, "Change %d leaves the cost as it was", change);
    PetscCall(CreateModel(PETSC_COMM_WORLD, physics, &fresh));
    PetscCall(MakeData(fresh));
    for (int c = 0; c <= change; c++) PetscCall(Change(fresh, c));
    PetscCall(FathomModelSetHessianPoint(fresh, m));
    PetscCall(Evaluate(fresh, m, &results[1]));
    PetscCall(Compare(&results[0], &results[1]));
    PetscCall(FathomModelDestroy(&fresh));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* exp(m) overflows, vanishes or spans hundreds of orders, or m is not a number; and the Hessian may have moved there. */
static PetscErrorCode TestFailures(FathomModel model, Vec m, Results results[2])
{
  const PetscReal amplitudes[] = {2000, 600, 0, 0, NAN}, shifts[] = {0, 0, 800, -800, 0};
  PetscReal       norm;
  Vec             wild;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(m, &wild));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(shifts); i++) {
    PetscCall(VecSet(wild, shifts[i]));
    PetscCall(VecAXPY(wild, amplitudes[i], m));
    if (i % 2) {
      PetscCall(FathomModelSetHessianPoint(model, wild));
      PetscCall(Evaluate(model, wild, &results[1]));
      PetscCall(VecNorm(results[1].product, NORM_1, &norm));
      Check(!PetscIsInfReal(results[1].cost) || PetscIsInfOrNanReal(norm), "A failed solve has a finite Hessian");
      PetscCall(FathomModelSetHessianPoint(model, m));
    } else {
      PetscCall(ComputeTotalCost(model, wild, &norm));
      Check(norm == INFINITY, "Wild parameter %d has the cost %g", (int)i, (double)norm);
    }
    PetscCall(Evaluate(model, m, &results[1]));
    PetscCall(Compare(&results[1], &results[0]));
  }
  PetscCall(VecDestroy(&wild));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The process's memory counts hypre and Kokkos too. MPI may take more pages once, but a leak shows in both halves. */
static PetscErrorCode TestMemory(FathomModel model, Vec m, PetscInt cycles, Results *results)
{
  PetscLogDouble resident[3] = {0, 0, 0};

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < cycles; i++) {
    PetscCall(VecScale(m, 0.995));
    PetscCall(FathomModelSetHessianPoint(model, m));
    PetscCall(Evaluate(model, m, results));
    Check(!PetscIsInfReal(results->cost), "Cycle %" PetscInt_FMT " failed", i);
    PetscCall(GetPrivateMemory(&resident[(i > 2) + (i > cycles / 2)]));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Growth after the third cycle: %g bytes\n", resident[2] - resident[0]));
  Check(resident[0] > 0, "The size of the process is unknown");
  CheckGrowth(PetscMin(resident[1] - resident[0], resident[2] - resident[1]), 128 * 1024);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Physics     physics    = {0};
  Results     results[2] = {0};
  PetscInt    cycles     = 0;
  PetscBool   changes    = PETSC_FALSE;
  FathomModel model;
  Vec         m;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cycles", &cycles, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-changes", &changes, NULL));
  PetscCall(ChoosePhysics(&physics));
  PetscCall(CreateModel(PETSC_COMM_WORLD, &physics, &model));
  PetscCall(MakeData(model));
  PetscCall(CreateWave(model, 2, 0.5, &m));
  PetscCall(FathomModelSetHessianPoint(model, m));
  PetscCall(Evaluate(model, m, &results[0]));
  if (cycles) PetscCall(TestMemory(model, m, cycles, &results[1]));
  else if (changes) PetscCall(TestChanges(&physics, model, m, results));
  else PetscCall(TestFailures(model, m, results));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDestroy(&results[i].gradient));
    PetscCall(VecDestroy(&results[i].product));
  }
  PetscCall(VecDestroy(&m));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST changes ranks=2 : -changes -physics advection
// TEST changes_nonlinear : -changes -physics heat
// TEST failures_nonlinear ranks=2 : -physics heat
// TEST failures ranks=1,2
// TEST failures_gmg ranks=2 : -state_dm_mat_type aij -state_pc_type gmg -state_petscspace_degree 1 -dm_refine_hierarchy 1
//   -state_pc_gmg_coarse_eq_limit 10
// TEST failures_amgsingle ranks=2 requires=amgsingle : -state_dm_mat_type aij -state_pc_type amgsingle
// TEST failures_hypre ranks=2 requires=hypre : -state_dm_mat_type aij -state_pc_type hypre
// TEST failures_gamg ranks=2 : -state_dm_mat_type aij -state_pc_type gamg
// TEST failures_lu : -state_dm_mat_type aij -state_pc_type lu -state_ksp_type preonly
// TEST memory ranks=2 : -cycles 200
// TEST memory_assembled : -cycles 200 -state_dm_mat_type aij -state_block_mat_type aij
// TEST memory_nonlinear : -cycles 200 -physics heat
