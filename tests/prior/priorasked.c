static const char help[] = "A prior that is asked for a variance has about that variance at every node.\n";

#include "prior.h"

/* -bend: rolls the box into a ring's sector, with x as the angle and y as the radius. */
static PetscErrorCode Bend(DM mesh)
{
  PetscBool    bend = PETSC_FALSE;
  PetscScalar *x;
  PetscInt     n;
  Vec          coordinates;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-bend", &bend, NULL));
  if (!bend) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinatesLocal(mesh, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &n));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < n; i += 2) {
    const PetscReal angle = x[i], radius = 1 + x[i + 1];

    x[i]     = radius * PetscSinReal(angle);
    x[i + 1] = radius * PetscCosReal(angle);
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(mesh, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Asked(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, PETSC_UNUSED const PetscReal x[],
                            PetscInt n, PetscScalar u[], void *ctx)
{
  PetscFunctionBeginUser;
  for (PetscInt c = 0; c < n; c++) PetscCall(FathomPriorGetCorrelation(ctx, c, &u[c], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -along x: the correlation of the first node with the one at x on the first axis is that of the whole space. */
static PetscErrorCode CheckCorrelation(FathomPrior prior, PetscReal along, Vec v[])
{
  const PetscReal x[][3] = {{0}, {along}};
  PetscReal       length, covariances[2][2];
  PetscInt        dim;
  PetscMPIInt     rank;
  DM              dm;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  for (int k = 0; k < 2; k++) {
    Mat B;
    Vec one;

    PetscCall(FathomPointsCreateInterpolation(dm, !rank, x[k], NULL, NULL, &B, NULL));
    PetscCall(MatCreateVecs(B, NULL, &one));
    PetscCall(VecSet(one, 1));
    PetscCall(MatMultTranspose(B, one, v[k]));
    PetscCall(VecDestroy(&one));
    PetscCall(MatDestroy(&B));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(FathomPriorApplyCovariance(prior, v[k], v[2]));
    PetscCall(VecMDot(v[2], 2, v, covariances[k]));
  }
  PetscCall(FathomPriorGetCorrelation(prior, 0, NULL, &length));
  /* Matern's r K_1(r) in the plane is the integral of exp(-r cosh t) r cosh t; in space it is exp(-r). */
  const PetscReal r        = (dim == 2 ? PetscSqrtReal(8) : 2) * along / length;
  const PetscReal found    = covariances[0][1] / PetscSqrtReal(covariances[0][0] * covariances[1][1]);
  PetscReal       expected = dim == 2 ? 0 : PetscExpReal(-r);

  for (int k = 0; k < 2000 && dim == 2; k++) {
    const PetscReal s = r * PetscCoshReal(0.01 * (k + 0.5));

    expected += 0.01 * s * PetscExpReal(-s);
  }
  PetscCall(
    PetscPrintf(PETSC_COMM_WORLD, "Correlation %.4f, for %.4f in the whole space\n", (double)found, (double)expected));
  CheckClose((1 - found) / (1 - expected), 1, 0.25);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -textbook: K is that of the same gamma and delta with the Robin term. */
static PetscErrorCode CheckTextbook(FathomPrior prior, Vec v[])
{
  PetscReal gamma, delta;
  Mat       K;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorSample(prior, 0, 0, v[0]));
  for (int k = 1; k < 3; k++) {
    PetscCall(FathomPriorGetOperators(prior, &K, NULL));
    PetscCall(MatMult(K, v[0], v[k]));
    PetscCall(FathomPriorGetCoefficients(prior, 0, &gamma, &delta));
    PetscCall(FathomPriorSetCoefficients(prior, gamma, delta));
    PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  }
  PetscCall(CheckVecClose("The operator", v[1], v[2], 1e-12));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomEstimate estimate = {0};
  FathomPrior    prior;
  PetscReal      within = 0.15, along = 0, least, most;
  PetscBool      textbook = PETSC_FALSE;
  DM             mesh, dm;
  Vec           *v;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-within", &within, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-along", &along, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-textbook", &textbook, NULL));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(Bend(mesh));
  PetscCall(CreatePrior(mesh, &prior));
  PetscCall(CreateVecs(prior, 3, &v));
  estimate.prior.field = v[0];
  PetscCall(FathomPriorSetEstimatorExact(prior, PETSC_TRUE));
  PetscCall(FathomPriorComputeVariance(prior, NULL, NULL, &estimate));
  Check(estimate.reason == FATHOM_ESTIMATOR_CONVERGED_EXACT, "The variance is not exact");
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Asked}, (void *[]){prior}, INSERT_VALUES, v[1]));
  PetscCall(VecPointwiseDivide(v[0], v[0], v[1]));
  PetscCall(VecSqrtAbs(v[0]));
  PetscCall(VecMin(v[0], NULL, &least));
  PetscCall(VecMax(v[0], NULL, &most));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Standard deviations from %.3f to %.3f of those asked for, in %" PetscInt_FMT " solves\n",
                        (double)least, (double)most, estimate.solves));
  CheckClose(least, 1, within);
  CheckClose(most, 1, within);
  if (along > 0) PetscCall(CheckCorrelation(prior, along, v));
  if (textbook) PetscCall(CheckTextbook(prior, v));
  PetscCall(VecDestroyVecs(3, &v));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST wall : -dm_plex_box_faces 40,4 -dm_plex_box_upper 4,0.4 -prior_variance 1 -prior_correlation_length 1 -textbook
// TEST anisotropic : -dm_plex_box_faces 4,16 -dm_refine_hierarchy 2 -prior_variance 1 -prior_correlation_length 0.25
//   -prior_anisotropy 1,0.01
// TEST turned ranks=1,2 : -turned 20 -simplex -prior_variance 2 -prior_correlation_length 0.6
//   -prior_anisotropy 1,0.6,0.6,0.5 -within 0.2
// TEST long ranks=1,2 : -dm_plex_box_faces 16,16 -dm_plex_box_upper 500,500 -prior_variance 0.25
//   -prior_correlation_length 1e4 -within 0.05
// TEST long_neumann : -dm_plex_box_faces 16,16 -dm_plex_box_upper 500,500 -prior_variance 0.25
//   -prior_correlation_length 1e4 -prior_robin 0 -within 0.01
// TEST strip : -dm_plex_box_faces 100,2 -dm_plex_box_upper 1000,2 -prior_variance 1e-12 -prior_correlation_length 800
//   -along 300
// TEST ring : -dm_plex_box_faces 80,2 -dm_plex_box_upper 6,0.05 -bend -prior_variance 1 -prior_correlation_length 20
// TEST unresolved : -dm_plex_box_faces 12,12 -prior_variance 1 -prior_correlation_length 0.05 -within 0.25
// TEST periodic : -dm_plex_box_faces 10,10 -dm_plex_box_bd periodic,periodic -prior_variance 1
//   -prior_correlation_length 3 -within 0.01
// TEST components ranks=2 : -dm_plex_box_faces 10,10 -components 2 -prior_variance 1e-10,1e10
//   -prior_correlation_length 0.5,50
// TEST cube : -dm_plex_dim 3 -dm_plex_box_faces 8,8,8 -prior_variance 1 -prior_correlation_length 0.5 -within 0.25
// TEST layers : -dm_plex_dim 3 -dm_plex_box_faces 8,8,8 -dm_plex_box_upper 1000,1000,50 -prior_variance 1
//   -prior_correlation_length 500 -prior_anisotropy 1,1,0.0025 -within 0.27
// TEST long_cube : -dm_plex_dim 3 -turned 5 -simplex -prior_variance 1 -prior_correlation_length 100
// TEST aquifer : -dm_plex_dim 3 -dm_plex_box_faces 16,12,2 -dm_plex_box_upper 1000,800,10 -prior_variance 4
//   -prior_correlation_length 2000 -along 700
