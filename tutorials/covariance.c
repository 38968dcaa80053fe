static const char help[] =
  "Infers the log-conductivity of an aquifer that a fault cuts in two, from heads whose errors are\n\
correlated, and computes its exact Laplace approximation. See docs/cyclic.md.\n\n";

#include "report.h"

static PetscErrorCode Head(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                           PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[1];
  return PETSC_SUCCESS;
}

/* The rock is smooth, but that on one side of the fault says nothing of that on the other. */
static PetscReal Faulted(PETSC_UNUSED PetscInt dim, const PetscReal x[], PETSC_UNUSED PetscInt i, const PetscReal y[],
                         PETSC_UNUSED PetscInt j, void *ctx)
{
  const PetscReal length = *(PetscReal *)ctx, squared = PetscSqr(x[0] - y[0]) + PetscSqr(x[1] - y[1]);

  if ((x[1] > 0.31 + 0.4 * x[0]) != (y[1] > 0.31 + 0.4 * y[0])) return 0;
  return PetscExpReal(-2 * squared / PetscSqr(length));
}

static PetscErrorCode CreateModel(DM state, DM parameter, PetscReal *length, FathomModel *model)
{
  FathomForm   form;
  FathomPrior  prior;
  FathomMisfit misfit;

  PetscFunctionBeginUser;
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, (PetscInt[]){1, 3}, 0, NULL, Head, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));

  /* So smooth a kernel is singular to rounding without a nugget. */
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCovariance(prior, &(FathomCovariance){.function = Faulted, .ctx = length, .nugget = 1e-4}));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.005, &misfit));
  /* Neighbouring wells share most of their errors. */
  PetscCall(FathomMisfitSetCorrelation(
    misfit, &(FathomCovariance){.kernel = FATHOM_CORRELATION_EXPONENTIAL, .nugget = 0.1}, 0.3));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscReal     length = 0.6;
  PetscBool     converged;
  DM            mesh, state, parameter;
  FathomModel   model;
  FathomStudy   study;
  FathomLaplace laplace;
  Vec           truth;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-length", &length, NULL));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 16,16", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(CreateModel(state, parameter, &length, &model));

  /* Without -obs_file, the study draws a truth from the prior, and data with the misfit's correlated noise. */
  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudyGetLaplace(study, &laplace));
  PetscCall(FathomLaplaceSetExact(laplace, PETSC_TRUE));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudyCheckOptions(study));
  PetscCall(FathomStudySolve(study, &converged));
  PetscCall(FathomStudyGetTruth(study, &truth));
  if (truth) PetscCall(ReportFit(study, NULL));

  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return converged ? 0 : 1;
}

// TEST fault ranks=1,2 requires=scalapack : -dm_plex_box_faces 8,8 -expect_residual 0.75,1.15 -expect_error 0,0.8
// TEST singular requires=scalapack fails="not positive definite.*-prior_nugget" : -prior_nugget 0
// TEST large requires=scalapack fails="at most 20000 parameters" : -dm_plex_box_faces 141,141 -state_petscspace_degree 1
//   -prior_type bilaplacian -obs_correlation_length 0 -obs_file @SOURCE@/tutorials/data/square_obs.csv
// TEST coarse requires=scalapack : -dm_plex_box_faces 4,4 -dm_refine_hierarchy 1 -model_coarse_limit 0
//   -prior_type bilaplacian -prior_variance 1 -prior_correlation_length 0.6 -laplace_exact 0 -expect_residual 0.55,1.15
