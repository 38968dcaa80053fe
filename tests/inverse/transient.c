static const char help[] = "Tests equations in time: the schemes' orders, derivatives, checkpoints and energy.\n";

#include "check.h"

FathomDensityFn FirstOrderDensity, SecondOrderDensity, DrivenDensity, UndeclaredDensity;

static PetscErrorCode Exact(PETSC_UNUSED PetscInt dim, PetscReal time, const PetscReal x[], PETSC_UNUSED PetscInt n,
                            PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = (1 + x[0] + x[1] / 2) * (2 + PetscSinReal(3 * time)) / 4;
  return PETSC_SUCCESS;
}

typedef struct {
  FathomDensityFn *density;
  PetscReal        constant;
  PetscInt         nSteps;
  PetscBool        uneven, still; /* the steps; the boundary values, which are then zero */
  DM               state, parameter;
  FathomForm       form;
  FathomPDE        pde;
} Run;

static PetscErrorCode CreateField(DM dm, const char text[], Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(FathomFieldFill(dm, text, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Uneven steps grow along the run, and every other one is shorter than both its neighbours. */
static PetscErrorCode SetUp(DM mesh, Run *run)
{
  const PetscBool second = (PetscBool)(run->density == SecondOrderDensity || run->density == FathomDensityWave);
  PetscReal      *times;
  Vec             start[2] = {NULL, NULL};

  PetscFunctionBeginUser;
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &run->state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &run->parameter));
  PetscCall(
    FathomDMAddDirichlet(run->state, "Face Sets", 1, (PetscInt[]){1}, 0, NULL, run->still ? NULL : Exact, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &run->form));
  PetscCall(FathomFormSetDMs(run->form, run->state, run->parameter));
  PetscCall(FathomFormSetDensity(run->form, run->density));
  PetscCall(FathomFormSetConstants(run->form, 1, &run->constant));
  PetscCall(PetscMalloc1(run->nSteps + 1, &times));
  for (PetscInt k = 0; k <= run->nSteps; k++) {
    const PetscReal s = ((PetscReal)k + (run->uneven && k % 2 ? 0.2 : 0)) / (PetscReal)run->nSteps;

    times[k] = run->uneven ? s * (2 + s) / 3 : s;
  }
  PetscCall(FathomFormSetTimes(run->form, run->nSteps + 1, times));
  PetscCall(PetscFree(times));
  PetscCall(FathomFormSetFromOptions(run->form));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &run->pde));
  PetscCall(FathomPDESetForm(run->pde, run->form));
  PetscCall(FathomPDESetFromOptions(run->pde));
  PetscCall(CreateField(run->state, "(1 + x + y/2) / 2", &start[0]));
  if (second) PetscCall(CreateField(run->state, "(1 + x + y/2) * 3/4", &start[1]));
  PetscCall(FathomPDESetInitialState(run->pde, start[0], start[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&start[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(Run *run)
{
  PetscFunctionBeginUser;
  PetscCall(FathomPDEDestroy(&run->pde));
  PetscCall(FathomFormDestroy(&run->form));
  PetscCall(DMDestroy(&run->state));
  PetscCall(DMDestroy(&run->parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The state at the end, for m = 0. */
static PetscErrorCode Solve(DM mesh, Run *run, Vec *u)
{
  PetscBool converged;
  Vec       m;

  PetscFunctionBeginUser;
  PetscCall(SetUp(mesh, run));
  PetscCall(FathomPDECreateVecs(run->pde, u, &m));
  PetscCall(FathomPDESolve(run->pde, m, *u, &converged));
  Check(converged, "A step failed");
  PetscCall(VecDestroy(&m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The elements hold the solution exactly, so that all the error is the scheme's. The largest over the run counts. */
static PetscErrorCode TestOrder(DM mesh, Run run, PetscReal order)
{
  PetscReal errors[2] = {0};

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    const PetscReal *times;
    PetscReal        error;
    PetscInt         n;
    PetscBool        converged;
    Vec              u, m, shape;

    run.nSteps = 30 << k;
    PetscCall(SetUp(mesh, &run));
    PetscCall(FathomFormGetTimes(run.form, &n, &times));
    PetscCall(FathomPDECreateVecs(run.pde, &u, &m));
    PetscCall(CreateField(run.state, "1 + x + y/2", &shape));
    for (PetscInt i = 0; i < n; i++) {
      PetscCall(FathomPDESolveUntil(run.pde, m, times[i], u, &converged));
      Check(converged, "A step failed");
      PetscCall(VecAXPY(u, -(2 + PetscSinReal(3 * times[i])) / 4, shape));
      PetscCall(VecNorm(u, NORM_2, &error));
      errors[k] = PetscMax(errors[k], error);
    }
    for (int i = 0; i < 3; i++) PetscCall(VecDestroy(((Vec *[]){&u, &m, &shape})[i]));
    PetscCall(Reset(&run));
  }
  CheckClose(PetscLog2Real(errors[0] / errors[1]), order, 0.15);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data at the start, at the end, between steps, and where the boundary values count. */
static PetscErrorCode CreateModel(Run *run, FathomModel *model)
{
  PetscReal    x[] = {0.3, 0.4, 0.8, 0.7, 0.3, 0.4, 0.5, 0.05, 0.9, 0.9}, times[] = {0, 0.13, 0.52, 0.77, 1};
  PetscReal    values[] = {0.5, 1.7, 1.1, 0.4, 1.9};
  FathomPrior  prior;
  FathomMisfit misfit;
  PetscMPIInt  rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, run->parameter));
  PetscCall(FathomPriorSetCorrelation(prior, 0.01, 0.7));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomPriorDestroy(&prior));
  for (int first = 0; first < 5; first += 3) {
    PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
    PetscCall(FathomMisfitSetPDE(misfit, run->pde));
    PetscCall(FathomMisfitSetNoise(misfit, 0.1 + 0.1 * first));
    PetscCall(FathomMisfitSetObservations(
      misfit, &(FathomObservations){
                .n = rank ? 0 : 3 - first / 3, .x = &x[2 * first], .values = &values[first], .times = &times[first]}));
    PetscCall(FathomModelAddExperiment(*model, run->pde, misfit));
    PetscCall(FathomMisfitDestroy(&misfit));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDerivatives(DM mesh, Run run)
{
  FathomDerivativeErrors errors;
  FathomModel            model;
  PetscBool              steady = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(SetUp(mesh, &run));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-steady", &steady, NULL));
  PetscCall(FathomPDESetInitialSteady(run.pde, steady));
  PetscCall(CreateModel(&run, &model));
  PetscCall(FathomModelCheckDerivatives(model, NULL, PETSC_VIEWER_STDOUT_WORLD, &errors));
  Check(errors.passed && PetscMax(errors.gradient, PetscMax(errors.hessian, errors.gaussNewton)) < 1e-6,
        "A derivative is wrong");
  PetscCall(FathomModelDestroy(&model));
  PetscCall(Reset(&run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fewest steps that give n records backwards with c checkpoints, by trying every place for the second. */
static PetscErrorCode CountFewestSteps(int n, int c, int *fewest)
{
  int *best;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1((size_t)c * (n + 1), &best));
  for (int k = 0; k < c; k++) {
    for (int length = 2, *own = &best[k * (n + 1)]; length <= n; length++) {
      own[length] = length * (length - 1) / 2;
      for (int at = 1; at < length && k; at++)
        own[length] = PetscMin(own[length], at + own[at] + own[length - at - (n + 1)]);
    }
  }
  *fewest = best[c * (n + 1) - 1];
  PetscCall(PetscFree(best));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The gradient and both Hessians are the same with few states, and take no more steps than they must. */
static PetscErrorCode TestCheckpoints(DM mesh, Run run, PetscInt states, PetscInt perCheckpoint)
{
  Vec results[2][3], m, x;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    FathomModel model;
    int         counts[2] = {0}, fewest = 0;
    Mat         H;

    PetscCall(SetUp(mesh, &run));
    PetscCall(FathomPDESetTrajectoryMemory(run.pde, k ? states : 0, PETSC_DETERMINE));
    PetscCall(CreateModel(&run, &model));
    PetscCall(CreateField(run.parameter, "0.2 * x * y", &m));
    PetscCall(CreateField(run.parameter, "sin(3 * x + y)", &x));
    for (int i = 0; i < 3; i++) PetscCall(VecDuplicate(m, &results[k][i]));
    PetscCall(CountEvent("PDESolve", &counts[0]));
    PetscCall(FathomModelComputeGradient(model, m, results[k][0]));
    PetscCall(CountEvent("PDESolve", &counts[1]));
    PetscCall(CountFewestSteps((int)run.nSteps + 1, (int)(k ? states / perCheckpoint : run.nSteps + 1), &fewest));
    Check(counts[1] - counts[0] <= fewest && (counts[1] - counts[0] > run.nSteps) == k,
          "The gradient took %d steps, where %d would do", counts[1] - counts[0], fewest);
    PetscCall(FathomModelSetHessianPoint(model, m));
    PetscCall(FathomModelGetHessians(model, NULL, &H));
    for (int full = 0; full < 2; full++) {
      PetscCall(FathomMatSetGaussNewton(H, (PetscBool)!full));
      PetscCall(CountEvent("PDESolve", &counts[0]));
      PetscCall(MatMult(H, x, results[k][1 + full]));
      PetscCall(CountEvent("PDESolve", &counts[1]));
      PetscCall(CountFewestSteps((int)run.nSteps + 1, (int)PetscMax(states / perCheckpoint / (1 + full), 1), &fewest));
      Check(counts[1] - counts[0] <= k * (fewest + 2 * run.nSteps), "A product took %d steps of the state",
            counts[1] - counts[0]);
    }
    PetscCall(VecDestroy(&m));
    PetscCall(VecDestroy(&x));
    PetscCall(FathomModelDestroy(&model));
    PetscCall(Reset(&run));
  }
  for (int i = 0; i < 3; i++)
    PetscCall(CheckVecClose("With checkpoints, a derivative", results[1][i], results[0][i], 1e-9));
  for (int i = 0; i < 6; i++) PetscCall(VecDestroy(&results[i / 3][i % 3]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A load in time leaves the operator alone, and a coefficient in time is noticed. */
static PetscErrorCode TestOperator(DM mesh)
{
  PetscFunctionBeginUser;
  for (int varies = 0; varies < 2; varies++) {
    Run run = {.density = DrivenDensity, .constant = varies, .nSteps = 10}, newton = run;
    int counts[2] = {0};
    Vec u, expected;

    newton.density = UndeclaredDensity;
    PetscCall(CountEvent("FormAssemble", &counts[0]));
    PetscCall(Solve(mesh, &run, &u));
    PetscCall(CountEvent("FormAssemble", &counts[1]));
    Check(counts[1] - counts[0] == (varies ? 10 : 1), "The operator was made %d times", counts[1] - counts[0]);
    PetscCall(Solve(mesh, &newton, &expected));
    PetscCall(CheckVecClose("The state", u, expected, 1e-8));
    PetscCall(VecDestroy(&u));
    PetscCall(VecDestroy(&expected));
    PetscCall(Reset(&run));
    PetscCall(Reset(&newton));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds x . A x for the Jacobian A of a density. */
static PetscErrorCode AddEnergy(DM dm, const PetscReal constants[5], Vec x, PetscReal *energy)
{
  FathomForm form;
  PetscReal  term;
  Vec        y;

  PetscFunctionBeginUser;
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, dm, NULL));
  PetscCall(FathomFormSetDensity(form, FathomDensityHelmholtz));
  PetscCall(FathomFormSetConstants(form, 5, constants));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(FathomFormComputeResidual(form, x, NULL, y));
  PetscCall(VecDot(x, y, &term));
  *energy += term;
  PetscCall(VecDestroy(&y));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rates follow from the states, since each step's mean rate is the mean of those at its ends. */
static PetscErrorCode TestEnergy(DM mesh)
{
  Run              run = {.density = FathomDensityWave, .nSteps = 30, .uneven = PETSC_TRUE, .still = PETSC_TRUE};
  const PetscReal *times;
  PetscReal        energies[2][2] = {{0}};
  PetscInt         n;
  PetscBool        converged;
  Vec              u, next, rate, m;

  PetscFunctionBeginUser;
  PetscCall(SetUp(mesh, &run));
  PetscCall(FathomFormGetTimes(run.form, &n, &times));
  PetscCall(CreateField(run.parameter, "log(3)", &m));
  PetscCall(CreateField(run.state, "(1 + x + y/2) * 3/4", &rate));
  PetscCall(FathomPDECreateVecs(run.pde, &u, NULL));
  PetscCall(VecDuplicate(u, &next));
  for (PetscInt k = 0; k < n; k++) {
    PetscCall(FathomPDESolveUntil(run.pde, m, times[k], next, &converged));
    if (k) PetscCall(VecAXPBYPCZ(rate, 2 / (times[k] - times[k - 1]), -2 / (times[k] - times[k - 1]), -1, next, u));
    PetscCall(VecCopy(next, u));
    if (k % (n - 1)) continue;
    PetscCall(AddEnergy(run.state, (const PetscReal[]){1.0 / 9, 0, 0, 0, 0}, rate, &energies[k > 0][0]));
    PetscCall(AddEnergy(run.state, (const PetscReal[]){0, 1, 0, 0, 1}, u, &energies[k > 0][1]));
  }
  CheckClose(energies[1][0] + energies[1][1], energies[0][0] + energies[0][1], 1e-9 * energies[0][1]);
  Check(energies[1][0] > 2 * energies[0][0], "The wave has not moved");
  for (int k = 0; k < 4; k++) PetscCall(VecDestroy(((Vec *[]){&u, &next, &rate, &m})[k]));
  PetscCall(Reset(&run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Run       run    = {.density = FirstOrderDensity, .nSteps = 6, .uneven = PETSC_TRUE};
  PetscReal order  = 0;
  PetscInt  states = 0, perCheckpoint = 1;
  PetscBool second = PETSC_FALSE, linear = PETSC_FALSE, reuse = PETSC_FALSE, energy = PETSC_FALSE;
  DM        mesh;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 4,3", &mesh));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-second", &second, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-linear", &linear, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-order", &order, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &run.nSteps, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-states", &states, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-per_checkpoint", &perCheckpoint, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-operator", &reuse, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-energy", &energy, NULL));
  if (second) run.density = SecondOrderDensity;
  if (linear) run.density = second ? FathomDensityWave : DrivenDensity;
  run.constant = 1;
  if (order > 0) PetscCall(TestOrder(mesh, run, order));
  else if (states) PetscCall(TestCheckpoints(mesh, run, states, perCheckpoint));
  else if (reuse) PetscCall(TestOperator(mesh));
  else PetscCall(energy ? TestEnergy(mesh) : TestDerivatives(mesh, run));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST order_beuler : -order 1 -ts_type beuler
// TEST order_theta : -order 1 -ts_type theta -ts_theta_theta 0.8
// TEST order_midpoint ranks=2 : -order 2 -ts_type theta
// TEST order_bdf ranks=1,2 : -order 2
// TEST order_alpha2 ranks=1,2 : -order 2 -second
// TEST beuler : -ts_type beuler
// TEST theta ranks=2 : -ts_type theta -ts_theta_theta 0.7
// TEST bdf ranks=1,2
// TEST alpha2 ranks=1,2 : -second
// TEST steady_bdf : -steady
// TEST steady_alpha2 : -steady -second
// TEST linear ranks=1,3 : -linear
// TEST linear_pmg ranks=2 : -linear -state_pc_type pmg -dm_mat_type element
// TEST wave : -linear -second
// TEST few_parameters ranks=2 : -linear -dm_plex_box_faces 2,2
// TEST kokkos ranks=1,2 requires=kokkos_kernels : -dm_mat_type aijkokkos -state_block_mat_type aijkokkos
// TEST checkpoints_beuler ranks=1,2 : -linear -steps 40 -states 4 -ts_type beuler
// TEST checkpoints_theta : -steps 16 -states 4 -ts_type theta
// TEST checkpoints_bdf : -linear -steps 40 -states 9 -per_checkpoint 2
// TEST checkpoints_alpha2 ranks=2 : -linear -second -steps 30 -states 8 -per_checkpoint 2
// TEST checkpoints_one : -linear -steps 8 -states 1 -ts_type beuler
// TEST operator ranks=1,2 : -operator -ts_type theta -state_dm_mat_type aij -state_pc_type replicated
// TEST energy ranks=1,2 : -energy
