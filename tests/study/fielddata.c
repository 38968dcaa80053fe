static const char help[] =
  "Runs a study of two experiments: an L2 misfit, and points with their own sigmas from every rank.\n\n";

#include "../check.h"
#include <unistd.h>

static PetscErrorCode Slope(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[0] + x[1];
  return PETSC_SUCCESS;
}

/* The data less the true state's values must have this root mean square, in units of their sigmas if they have any. */
static PetscErrorCode CheckNoise(FathomModel model, PetscInt e, Vec truth, PetscReal expected)
{
  FathomPDE    pde;
  FathomMisfit misfit;
  Vec          u, data, sigmas, noise;
  PetscReal    norm;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(FathomModelGetExperiment(model, e, &pde, &misfit));
  PetscCall(FathomPDECreateVecs(pde, &u, NULL));
  PetscCall(FathomModelComputeState(model, truth, e, u));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(FathomMisfitGetSigmas(misfit, &sigmas));
  PetscCall(VecDuplicate(data, &noise));
  PetscCall(FathomMisfitObserve(misfit, u, noise));
  PetscCall(VecAXPY(noise, -1, data));
  if (sigmas) PetscCall(VecPointwiseDivide(noise, noise, sigmas));
  PetscCall(VecNorm(noise, NORM_2, &norm));
  PetscCall(VecGetSize(noise, &n));
  CheckClose(norm / PetscSqrtReal((PetscReal)n), expected, 0.3 * expected);
  PetscCall(VecDestroy(&noise));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const PetscInt sides[] = {1, 3};
  PetscReal      x[60][2], sigmas[60];
  DM             mesh, state, parameter;
  FathomForm     form;
  FathomPrior    prior;
  FathomMisfit   misfit;
  FathomModel    model;
  FathomStudy    study;
  Vec            truth;
  PetscBool      converged;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 4,4", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, sides, 0, NULL, Slope, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 0.5, 2));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, &model));
  PetscCall(FathomModelSetPrior(model, prior));
  PetscCall(FathomModelAddForm(model, form, NULL, 0.02, &misfit));
  PetscCall(FathomMisfitSetL2(misfit, NULL, 0, NULL, 0, NULL));
  PetscCall(FathomModelAddForm(model, form, NULL, 5, NULL));

  for (int i = 0; i < 60; i++) {
    x[i][0]   = i / 60.0;
    x[i][1]   = i * 7 % 60 / 60.0;
    sigmas[i] = i % 2 ? 0.01 : 0.1;
  }
  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetObservations(
    study, 1, &(FathomObservations){.n = 60, .x = x[0], .sigmas = sigmas, .hasSigmas = PETSC_TRUE}));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudySolve(study, &converged));
  Check(converged, "The study did not converge");
  PetscCall(FathomStudyGetTruth(study, &truth));
  PetscCall(CheckNoise(model, 0, truth, 0.02));
  PetscCall(CheckNoise(model, 1, truth, 1));
  Check(!access("out/observations_0.vtu", R_OK) && access("out/observations_0.csv", R_OK) &&
          !access("out/observations_1.csv", R_OK),
        "The files are not those of a field and of points");

  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST both ranks=1,2 : -synthetic_replace -output_dir out
