static const char help[] = "Infers Young's modulus in a plate with a hole from its displacements under two loads.\n\
Give -dm_plex_filename tutorials/data/plate.msh. See docs/tutorials/modulus.md.\n\n";

#include "report.h"

enum { LEFT = 1, BOTTOM, RIGHT, TOP }; /* the physical groups of plate.geo */

/* Both load cases have the same spaces. */
static PetscErrorCode AddLoadCase(FathomModel model, DM state, DM parameter, const char prefix[], PetscInt side,
                                  const PetscReal traction[])
{
  FathomForm form;

  PetscFunctionBeginUser;
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityElasticity));
  PetscCall(FathomFormAddBoundaryDensity(form, FathomDensityVectorLoad, "Face Sets", 1, &side, 2, traction));
  PetscCall(FathomFormSetFromOptions(form));
  PetscCall(FathomModelAddForm(model, form, prefix, 0.003, NULL));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(DM state, DM parameter, FathomModel *model)
{
  FathomPrior prior;

  PetscFunctionBeginUser;
  /* Rollers: each side holds only the component along its normal. */
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){LEFT}, 1, (PetscInt[]){0}, NULL, NULL));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){BOTTOM}, 1, (PetscInt[]){1}, NULL, NULL));

  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCorrelation(prior, 0.1, 0.4));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(AddLoadCase(*model, state, parameter, "x_obs_", RIGHT, (PetscReal[]){1, 0}));
  PetscCall(AddLoadCase(*model, state, parameter, "y_obs_", TOP, (PetscReal[]){0, 1}));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A soft spot beside the hole. */
static PetscErrorCode Truth(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar m[], PETSC_UNUSED void *ctx)
{
  m[0] = -PetscExpReal(-(PetscSqr(x[0] - 0.75) + PetscSqr(x[1] - 0.25)) / (2 * PetscSqr(0.12)));
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  DM          mesh, state, parameter;
  FathomModel model;
  FathomStudy study;
  PetscBool   given, converged;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &given));
  PetscCheck(given, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "Give -dm_plex_filename tutorials/data/plate.msh");
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, NULL, &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 2, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(CreateModel(state, parameter, &model));

  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(SetTruth(study, parameter, Truth, NULL));
  PetscCall(FathomStudyCheckOptions(study));
  PetscCall(FathomStudySolve(study, &converged));
  PetscCall(ReportFit(study, NULL));

  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return converged ? 0 : 1;
}

// TEST plate ranks=1,2 : -dm_plex_filename @SOURCE@/tutorials/data/plate.msh
//   -x_obs_file @SOURCE@/tutorials/data/plate_x.csv -y_obs_file @SOURCE@/tutorials/data/plate_y.csv
//   -known_truth -expect_residual 0.7,1.2 -expect_error 0,0.25
