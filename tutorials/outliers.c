static const char help[] =
  "Infers a log-conductivity from heads of which one in twenty is far off, with a misfit and a prior that this\n\
program adds to Fathom's types. See docs/tutorials/outliers.md.\n\n";

#include "huber.h"
#include "report.h"
#include "white.h"

enum { SIDE = 20 }; /* the wells stand on a square grid */

static PetscErrorCode Head(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                           PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[1];
  return PETSC_SUCCESS;
}

static PetscErrorCode Truth(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar m[], PETSC_UNUSED void *ctx)
{
  m[0] = PetscSinReal(2 * PETSC_PI * x[1]) * PetscSinReal(PETSC_PI * x[0]);
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateModel(DM state, DM parameter, FathomModel *model, FathomMisfit *misfit)
{
  PetscReal   wells[SIDE][SIDE][2], heads[SIDE * SIDE] = {0};
  FathomForm  form;
  FathomPrior prior;

  PetscFunctionBeginUser;
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, (PetscInt[]){1, 3}, 0, NULL, Head, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));

  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetType(prior, "white"));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.01, misfit));
  for (int i = 0; i < SIDE; i++) {
    for (int j = 0; j < SIDE; j++) {
      wells[i][j][0] = (i + 0.5) / SIDE;
      wells[i][j][1] = (j + 0.5) / SIDE;
    }
  }
  PetscCall(FathomMisfitSetObservations(
    *misfit, &(FathomObservations){.n = PetscGlobalRank ? 0 : SIDE * SIDE, .x = &wells[0][0][0], .values = heads}));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The heads of the truth with Gaussian noise. The largest twentieth of the errors are then made ten times as large. */
static PetscErrorCode MakeData(FathomModel model, FathomMisfit misfit, DM state, Vec truth)
{
  PetscScalar *errors;
  PetscReal    sigma;
  PetscInt     n;
  Vec          u, data, noise;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(FathomModelComputeState(model, truth, 0, u));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(FathomMisfitObserve(misfit, u, data));
  PetscCall(VecDuplicate(data, &noise));
  PetscCall(FathomRandomFillVec(1, FATHOM_STREAM_USER, 0, NULL, noise));
  PetscCall(VecGetLocalSize(noise, &n));
  PetscCall(VecGetArray(noise, &errors));
  for (PetscInt i = 0; i < n; i++) errors[i] *= PetscAbsReal(errors[i]) > 1.96 ? 10 : 1;
  PetscCall(VecRestoreArray(noise, &errors));
  PetscCall(FathomMisfitGetNoise(misfit, &sigma));
  PetscCall(VecAXPY(data, sigma, noise));
  PetscCall(VecDestroy(&noise));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool    converged;
  DM           mesh, state, parameter;
  FathomModel  model;
  FathomMisfit misfit;
  FathomStudy  study;
  Vec          truth;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomMisfitRegister("huber", Create_Huber));
  PetscCall(FathomPriorRegister("white", Create_White));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 8,8 -dm_refine_hierarchy 1", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(CreateModel(state, parameter, &model, &misfit));
  PetscCall(DMCreateGlobalVector(parameter, &truth));
  PetscCall(FathomDMFillVec(parameter, Truth, NULL, truth));
  PetscCall(MakeData(model, misfit, state, truth));

  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetTruth(study, truth));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudyCheckOptions(study));
  PetscCall(FathomStudySolve(study, &converged));
  PetscCall(ReportFit(study, NULL));

  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(VecDestroy(&truth));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return converged ? 0 : 1;
}

// TEST huber ranks=1,2 : -obs_type huber -expect_error 0,0.4
// TEST gaussian : -expect_error 0.8,1
// TEST derivatives ranks=1,2 prints="The derivatives pass the check" : -obs_type huber -model_check_derivatives
// TEST coarse ranks=2 : -obs_type huber -model_coarse_limit 0 -laplace_rank 20 -expect_error 0,0.4
// TEST typo fails="Unknown FathomMisfit type hubert" : -obs_type hubert
