static const char help[] = "Infers the thermal conductivity of the crust from temperatures in boreholes.\n\
The equation is nonlinear and its Jacobian is not symmetric. See docs/tutorials/geothermal.md.\n\n";

#include "report.h"

FathomDensityFn GeothermalDensity;

enum { BOTTOM = 1, SURFACE = 2 }; /* faces of PETSc's box */
enum { N_LAYERS = 3, N_TABLE = 16, N_WAVES = 1024, N_HOLES = 60, N_DEPTHS = 45 };

/* The constants of the density. The table holds each layer's conductivities times the weights. */
typedef struct {
  PetscReal weights[N_TABLE], table[N_LAYERS][N_TABLE], heat[N_LAYERS];
} Rock;

static Rock DescribeRock(void)
{
  const PetscReal k0[] = {2.2, 2.9, 3.3}, a[] = {0.0034, 0.0034, 0.0030}, b[] = {0.0039, 0.0039, 0.0042};
  Rock            rock = {.heat = {0.5, 0.3, 0.8}};

  for (int j = 0; j < N_TABLE; j++) {
    const PetscReal T = 20.0 * j;

    rock.weights[j] = PetscExpReal(-PetscSqr(T / 24) / 2);
    for (int l = 0; l < N_LAYERS; l++)
      rock.table[l][j] = rock.weights[j] * k0[l] / (2.5 * (0.99 + T * (a[l] - b[l] / k0[l])));
  }
  return rock;
}

static PetscErrorCode CreateModel(DM state, DM parameter, FathomModel *model)
{
  const Rock  rock = DescribeRock();
  FathomForm  form;
  FathomPrior prior;

  PetscFunctionBeginUser;
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){SURFACE}, 0, NULL, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, GeothermalDensity));
  PetscCall(FathomFormSetConstants(form, sizeof(rock) / sizeof(PetscReal), (const PetscReal *)&rock));
  PetscCall(
    FathomFormAddBoundaryDensity(form, FathomDensityLoad, "Face Sets", 1, (PetscInt[]){BOTTOM}, 1, (PetscReal[]){4.2}));
  PetscCall(FathomFormSetFromOptions(form));

  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 0.3, 4.8));
  PetscCall(FathomPriorSetAnisotropy(prior, 3, (PetscReal[]){1, 1, 0.25}));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.005, NULL));
  PetscCall(FathomModelSetGaussNewton(*model, PETSC_TRUE));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a standard normal number to one that is uniform between 0 and 1. */
static PetscReal Uniform(PetscReal normal)
{
  return erfc(normal / PETSC_SQRT2) / 2;
}

typedef struct {
  PetscReal frequency[3], phase;
} Wave;

/* Cauchy frequencies give a field with the exponential covariance that the prior has. */
static PetscErrorCode DrawWaves(PetscInt seed, Wave waves[])
{
  PetscFunctionBeginUser;
  for (PetscInt64 n = 0, draw = 0; n < N_WAVES; draw++) {
    PetscReal g[5];

    PetscCall(FathomRandomFill(seed, FATHOM_STREAM_USER, 0, 5 * draw, 5, g));
    if (g[0] * g[0] + g[1] * g[1] + g[2] * g[2] < 64 * g[3] * g[3])
      waves[n++] = (Wave){{4 * g[0] / g[3], 4 * g[1] / g[3], 8 * g[2] / g[3]}, 2 * PETSC_PI * Uniform(g[4])};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The waves, and a buried body that conducts well. */
static PetscErrorCode Truth(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar m[], void *ctx)
{
  const Wave *waves = (const Wave *)ctx;
  PetscReal   sum   = 0;

  for (const Wave *w = waves; w < waves + N_WAVES; w++)
    sum += PetscCosReal(w->frequency[0] * x[0] + w->frequency[1] * x[1] + w->frequency[2] * x[2] + w->phase);
  m[0] = 0.5 * PetscSqrtReal(2.0 / N_WAVES) * sum +
         PetscExpReal(
           -(PetscSqr((x[0] - 0.62) / 0.12) + PetscSqr((x[1] - 0.48) / 0.12) + PetscSqr((x[2] - 0.42) / 0.072)) / 2);
  return PETSC_SUCCESS;
}

/* Points without values, for which the study makes data. */
static PetscErrorCode DrillBoreholes(FathomStudy study, PetscInt seed)
{
  PetscReal g[N_HOLES][2], x[N_HOLES][N_DEPTHS][3];

  PetscFunctionBeginUser;
  PetscCall(FathomRandomFill(seed, FATHOM_STREAM_USER, 1, 0, 2 * N_HOLES, &g[0][0]));
  for (int hole = 0; hole < N_HOLES; hole++) {
    for (int j = 0; j < N_DEPTHS; j++) {
      for (int d = 0; d < 2; d++) x[hole][j][d] = 0.12 + 0.76 * Uniform(g[hole][d]);
      x[hole][j][2] = 1 - (j + 0.5) / 64;
    }
  }
  PetscCall(FathomStudySetObservations(
    study, 0, &(FathomObservations){.n = PetscGlobalRank ? 0 : N_HOLES * N_DEPTHS, .x = &x[0][0][0]}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Wave        waves[N_WAVES];
  DM          mesh, state, parameter;
  FathomModel model;
  FathomStudy study;
  PetscInt    dim, seed;
  PetscBool   hasData, converged;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides. */
  PetscCall(PetscOptionsSetValue(NULL, "-state_snes_rtol", "1e-9"));
  PetscCall(PetscOptionsSetValue(NULL, "-state_snes_atol", "1e-13"));
  PetscCall(PetscOptionsSetValue(NULL, "-state_ksp_rtol", "1e-10"));
  PetscCall(PetscOptionsSetValue(NULL, "-tao_rsncg_ksp_max_it", "200"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_dim 3 -dm_plex_box_faces 8,8,8", &mesh));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCheck(dim == 3, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "The geothermal problem needs three dimensions");
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(CreateModel(state, parameter, &model));

  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudyGetSeed(study, &seed));
  PetscCall(DrawWaves(seed, waves));
  PetscCall(SetTruth(study, parameter, Truth, waves));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-obs_file", &hasData));
  if (!hasData) PetscCall(DrillBoreholes(study, seed));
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

// TEST small ranks=1,2 : -dm_plex_box_faces 4,4,4 -expect_residual 0.9,1.1 -expect_error 0,0.7
// TEST derivatives prints="The derivatives pass the check" :
//   -dm_plex_box_faces 3,3,3 -model_gauss_newton 0 -model_check_derivatives
