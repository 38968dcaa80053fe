static const char help[] =
  "Times the derivatives of a linear equation in time against its forward solve.\n"
  "  -dm_refine_hierarchy N, -ts_type NAME, -ts_max_steps N, -ts_trajectory_max_units_ram N\n"
  "  -rounds 3; -tasks 4, of the forward solve, the gradient, the Gauss-Newton and the full Hessian\n";

#include <fathom.h>
#include <sys/resource.h>
#include "clock.h"

enum { N_PLACES = 20, N_READINGS = 10 };
enum { FORWARD, GRADIENT, GAUSS_NEWTON, FULL, N_TASKS };

/* Heat flows from the top into a cube whose conductivity and capacity are unknown fields. */
static PetscErrorCode Top(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, PETSC_UNUSED const PetscReal x[],
                          PETSC_UNUSED PetscInt n, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = 1;
  return PETSC_SUCCESS;
}

static PetscErrorCode AddData(FathomForm form, FathomMisfit misfit)
{
  PetscReal        x[N_PLACES * N_READINGS][3], times[N_PLACES * N_READINGS], values[N_PLACES * N_READINGS];
  const PetscReal *steps;
  PetscInt         n;
  PetscMPIInt      rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(FathomFormGetTimes(form, &n, &steps));
  for (int i = 0; i < N_PLACES * N_READINGS; i++) {
    const int place = i / N_READINGS;

    for (int d = 0; d < 3; d++) x[i][d] = 0.5 + 0.4 * PetscSinReal(1 + place * (2 + 1.3 * d));
    times[i]  = steps[n - 1] * (1 + i % N_READINGS) / N_READINGS;
    values[i] = 0.3;
  }
  PetscCall(FathomMisfitSetObservations(
    misfit, &(FathomObservations){.n = rank ? 0 : N_PLACES * N_READINGS, .x = x[0], .values = values, .times = times}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(DM mesh, FathomModel *model)
{
  FathomParameter parameter;
  FathomMisfit    misfit;
  FathomForm      form;
  DM              state;

  PetscFunctionBeginUser;
  PetscCall(FathomParameterCreate(mesh, &parameter));
  PetscCall(FathomParameterAddField(parameter, "conductivity", 1, NULL));
  PetscCall(FathomParameterAddField(parameter, "capacity", 1, NULL));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){2}, 0, NULL, Top, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, NULL));
  PetscCall(FathomFormSetDensity(form, FathomDensityTransientDiffusion));
  PetscCall(FathomFormSetFromOptions(form));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetParameter(*model, parameter));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.01, &misfit));
  PetscCall(AddData(form, misfit));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscCall(FathomParameterDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SayMemory(void)
{
  struct rusage usage = {0};
  double        MiB   = getrusage(RUSAGE_SELF, &usage) ? NAN : (double)usage.ru_maxrss / 1024;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &MiB, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Peak memory %.1f MiB\n", MiB));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const defaults[][2] = {{"-ts_time_step", "0.002"}, {"-ts_max_steps", "100"}};
  const char *const names[]       = {"Forward solve", "Gradient", "Gauss-Newton product", "Full Hessian product"};
  PetscLogDouble    best[N_TASKS] = {0}, seconds = 0;
  PetscInt          nRounds = 3, nTasks = N_TASKS;
  PetscBool         given;
  FathomModel       model;
  FathomPrior       prior;
  DM                mesh;
  Vec               m, result;
  Mat               H;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscOptionsHasName(NULL, NULL, defaults[k][0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, defaults[k][0], defaults[k][1]));
  }
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rounds", &nRounds, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-tasks", &nTasks, NULL));
  PetscCheck(nRounds > 0 && nTasks > 0 && nTasks <= N_TASKS, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "There are 1 to 4 tasks, in one round at least");
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD,
                                        "-dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2", &mesh));
  PetscCall(CreateModel(mesh, &model));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 2, (const char *const[]){"state_", "prior_"}, PETSC_FALSE));
  PetscCall(FathomModelSetUp(model));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetMean(prior, &m));
  PetscCall(VecDuplicate(m, &result));
  PetscCall(VecDuplicate(result, &m));
  PetscCall(FathomPriorSample(prior, 1, 0, m));

  /* Each takes the best of some rounds, in turns. The gradient includes its own forward solve. */
  PetscCall(FathomModelGetHessians(model, NULL, &H));
  for (PetscInt round = 0; round < nRounds; round++) {
    for (PetscInt task = 0; task < nTasks; task++) {
      if (task <= GRADIENT) PetscCall(VecScale(m, 0.99));
      else PetscCall(FathomMatSetGaussNewton(H, (PetscBool)(task == GAUSS_NEWTON)));
      if (task > GRADIENT) PetscCall(FathomModelSetHessianPoint(model, m));
      PetscCall(Now(&seconds));
      PetscCall(task == FORWARD    ? FathomModelComputeCost(model, m, NULL, NULL)
                : task == GRADIENT ? FathomModelComputeGradient(model, m, result)
                                   : MatMult(H, m, result));
      PetscCall(Since(&seconds));
      best[task] = round ? PetscMin(best[task], seconds) : seconds;
    }
  }
  for (PetscInt task = 0; task < nTasks; task++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-22s %8.3f s, %5.2f forward solves\n", names[task], best[task],
                          best[task] / best[FORWARD]));
  PetscCall(SayMemory());
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&result));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST small ranks=2 : -dm_refine_hierarchy 0 -ts_max_steps 10 -ts_trajectory_max_units_ram 6 -rounds 1
