static const char help[] =
  "Infers the heat transfer coefficient on the hidden side of a wall from temperatures on the other.\n\
See docs/tutorials/robin.md.\n\n";

#include "report.h"

enum { HIDDEN = 1, VISIBLE = 3 }; /* the bottom and the top of PETSc's rectangle */
enum { N_POINTS = 100 };

static PetscErrorCode CreateModel(DM state, DM parameter, FathomModel *model)
{
  FathomForm  form;
  FathomPrior prior;

  PetscFunctionBeginUser;
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  /* Conduction without a parameter: no mass term, and the identity as the conductivity. */
  PetscCall(FathomFormSetDensity(form, FathomDensityHelmholtz));
  PetscCall(FathomFormSetConstants(form, 5, (PetscReal[]){0, 1, 0, 0, 1}));
  PetscCall(
    FathomFormAddBoundaryDensity(form, FathomDensityLoad, "Face Sets", 1, (PetscInt[]){VISIBLE}, 1, (PetscReal[]){1}));
  PetscCall(FathomFormAddBoundaryDensity(form, FathomDensityRobin, "Face Sets", 1, (PetscInt[]){HIDDEN}, 0, NULL));
  PetscCall(FathomFormSetFromOptions(form));

  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCorrelation(prior, 1, 1));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.002, NULL));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A patch of corrosion, through which more heat leaves. Only its values on the hidden side matter. */
static PetscErrorCode Truth(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar m[], PETSC_UNUSED void *ctx)
{
  m[0] = 1.5 * PetscExpReal(-PetscSqr((x[0] - 2.5) / 0.4) / 2);
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  PetscReal   lower[3], upper[3], visible[N_POINTS][2], hidden[N_POINTS][2];
  PetscInt    n;
  PetscBool   hasData, converged;
  DM          mesh, state, parameter;
  FathomModel model;
  FathomStudy study;
  Mat         onHidden;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 40,4 -dm_plex_box_upper 4,0.4", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(CreateModel(state, parameter, &model));

  PetscCall(DMGetBoundingBox(mesh, lower, upper));
  n = PetscGlobalRank ? 0 : N_POINTS;
  for (PetscInt i = 0; i < n; i++) {
    visible[i][0] = hidden[i][0] = lower[0] + (upper[0] - lower[0]) * (i + 0.5) / N_POINTS;
    visible[i][1]                = upper[1];
    hidden[i][1]                 = lower[1];
  }
  PetscCall(FathomPointsCreateInterpolation(parameter, n, &hidden[0][0], NULL, NULL, &onHidden, NULL));

  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(SetTruth(study, parameter, Truth, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-obs_file", &hasData));
  if (!hasData) PetscCall(FathomStudySetObservations(study, 0, &(FathomObservations){.n = n, .x = &visible[0][0]}));
  PetscCall(FathomStudyCheckOptions(study));
  PetscCall(FathomStudySolve(study, &converged));
  PetscCall(ReportFit(study, onHidden));

  PetscCall(MatDestroy(&onHidden));
  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return converged ? 0 : 1;
}

// TEST wall ranks=1,2 : -expect_residual 0.7,1.2 -expect_error 0,0.15
// TEST derivatives prints="The derivatives pass the check" : -model_check_derivatives
