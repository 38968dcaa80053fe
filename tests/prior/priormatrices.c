static const char help[] = "The matrices of the priors against exact integrals, their solves, and refused settings.\n";

#include "prior.h"
#include <petsc/private/petscimpl.h>

static PetscErrorCode Quadratic(Mat A, Vec x, PetscReal *value)
{
  Vec y;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &y));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecDot(x, y, value));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x + 2 y in one component. */
static PetscErrorCode Ramp(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                           PetscScalar u[], void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = c == *(PetscInt *)ctx ? x[0] + 2 * x[1] : 0;
  return PETSC_SUCCESS;
}

/* Over the unit box the ramp's square integrates to 8/3, over the four sides to 37/3. */
static PetscErrorCode CheckIntegrals(FathomPrior prior, Vec x)
{
  PetscReal gamma, delta, value, means[8] = {0};
  PetscReal theta[9];
  PetscInt  dim, nComponents = 1, n = PETSC_STATIC_ARRAY_LENGTH(theta), nMeans = PETSC_STATIC_ARRAY_LENGTH(means);
  PetscBool robin, lumped = PETSC_FALSE;
  DM        dm;
  Mat       K, M;
  Vec       mean, y;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-components", &nComponents, NULL));
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, "-prior_mean", means, &nMeans, NULL));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(FathomPriorGetOperators(prior, &K, &M));
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, "-prior_anisotropy", theta, &n, NULL));
  PetscCall(FathomPriorGetRobin(prior, &robin));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-prior_lumped", &lumped, NULL));
  PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(VecDuplicate(mean, &y));
  for (PetscInt c = 0; c < nComponents; c++) {
    const PetscReal slope = !n ? 5 : n == dim ? theta[0] + 4 * theta[1] : theta[0] + 4 * theta[1] + 4 * theta[dim + 1];

    PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Ramp}, (void *[]){&c}, INSERT_VALUES, x));
    PetscCall(FathomPriorGetCoefficients(prior, c, &gamma, &delta));
    PetscCall(Quadratic(K, x, &value));
    if (robin) value -= PetscSqrtReal(gamma * delta) / 1.42 * (dim == 2 ? 37.0 : 53.0) / 3;
    CheckClose(value, gamma * slope + delta * 8 / 3, 1e-10);
    PetscCall(Quadratic(M, x, &value));
    CheckClose(value, 8.0 / 3, lumped ? 0.1 : 1e-12);
    PetscCall(MatMult(M, x, y));
    PetscCall(VecDot(y, mean, &value));
    CheckClose(value, 1.5 * means[c], 1e-12);
  }
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolves(FathomPrior prior, Vec v[])
{
  PetscReal       tolerance = 1e-8;
  FathomPriorType type;
  PetscBool       once;
  Mat             R, K, M, inverse;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-tolerance", &tolerance, NULL));
  PetscCall(FathomPriorGetType(prior, &type));
  PetscCall(PetscStrcmp(type, FATHOMPRIORLAPLACIAN, &once));
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(FathomPriorGetOperators(prior, &K, NULL));
  PetscCall(FathomPriorGetMass(prior, &M, &inverse));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_USER, 0, NULL, v[0]));
  PetscCall(MatMult(M, v[0], v[1]));
  PetscCall(MatMult(inverse, v[1], v[2]));
  PetscCall(CheckVecClose("inv(M) M x", v[2], v[0], 1e-10));
  PetscCall(MatMult(K, v[0], v[1]));
  if (!once) PetscCall(MatMult(inverse, v[1], v[2]));
  if (!once) PetscCall(MatMult(K, v[2], v[1]));
  PetscCall(MatMult(R, v[0], v[2]));
  PetscCall(CheckVecClose("R x", v[2], v[1], 1e-12));

  /* Without the Robin term, R takes the constant 1 to delta or delta^2 times M 1. */
  PetscCall(VecSet(v[0], 1));
  PetscCall(MatMult(R, v[0], v[1]));
  if (tolerance > 1e-8) {
    PetscReal delta;

    PetscCall(FathomPriorGetCoefficients(prior, 0, NULL, &delta));
    PetscCall(MatMult(M, v[0], v[1]));
    PetscCall(VecScale(v[1], delta * delta));
  }
  PetscCall(MatSolve(R, v[1], v[2]));
  PetscCall(CheckVecClose("inv(R) R 1", v[2], v[0], tolerance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The polynomial is symmetric and near the covariance, and serves only a solver that has asked for less. */
static PetscErrorCode CheckPolynomial(FathomPrior prior, Vec v[])
{
  PetscReal cross[2], error;
  Mat       R;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(FathomPriorSample(prior, 0, 0, v[0]));
  PetscCall(FathomPriorSample(prior, 0, 1, v[1]));
  PetscCall(MatSolve(R, v[0], v[3]));
  PetscCall(FathomPriorSetPolynomialCycles(prior, 3));
  PetscCall(MatSolve(R, v[0], v[2]));
  PetscCall(CheckVecClose("The solve without a hint", v[2], v[3], 1e-12));
  PetscCall(FathomMatSetTolerance(R, 1e-9));
  PetscCall(FathomPriorApplyCovariance(prior, v[0], v[2]));
  PetscCall(CheckVecClose("The covariance", v[2], v[3], 1e-12));
  PetscCall(FathomPriorSample(prior, 0, 0, v[2]));
  PetscCall(CheckVecClose("The sample", v[2], v[0], 1e-12));
  for (int k = 1; k >= 0; k--) {
    PetscCall(MatSolve(R, v[k], v[2]));
    PetscCall(VecDot(v[2], v[1 - k], &cross[k]));
  }
  CheckClose(cross[0], cross[1], 1e-4 * PetscAbsReal(cross[1]));
  PetscCall(CheckVecClose("The polynomial", v[2], v[3], 1e-2));
  PetscCall(VecAXPY(v[2], -1, v[3]));
  PetscCall(VecNorm(v[2], NORM_2, &error));
  PetscCall(VecNorm(v[3], NORM_2, &cross[0]));
  Check(error > 1e-6 * cross[0], "The solver ran in place of the polynomial");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Centre(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PETSC_UNUSED PetscInt n,
                             PetscScalar u[], void *ctx)
{
  PetscReal distance = PetscAbsReal(x[0] - 0.5 - *(PetscReal *)ctx);

  for (PetscInt d = 1; d < dim; d++) distance += PetscAbsReal(x[d] - 0.5);
  u[0] = distance < 1e-9;
  return PETSC_SUCCESS;
}

/* Matern's correlation at the correlation length is sqrt(8) K_1(sqrt(8)) in the plane, and exp(-2) in space. */
static PetscErrorCode CheckCorrelation(FathomPrior prior, PetscReal distance, Vec v[])
{
  PetscReal variance, length, gamma, delta, found[2], offsets[] = {0, distance};
  PetscInt  dim;
  DM        dm;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(FathomPriorGetCorrelation(prior, 0, &variance, &length));
  for (int k = 0; k < 2; k++)
    PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Centre}, (void *[]){&offsets[k]}, INSERT_VALUES, v[k]));
  PetscCall(FathomPriorApplyCovariance(prior, v[0], v[2]));
  PetscCall(VecMDot(v[2], 2, v, found));
  CheckClose(found[0] / variance, 1, dim == 2 ? 0.04 : 0.15);
  CheckClose(found[1] / variance, dim == 2 ? 0.1397 : 0.1353, 0.015);
  PetscCall(FathomPriorGetCoefficients(prior, 0, &gamma, &delta));
  PetscCall(FathomPriorSetCoefficients(prior, gamma, delta));
  PetscCall(FathomPriorGetCorrelation(prior, 0, &found[0], &found[1]));
  CheckClose(found[0], variance, 1e-12);
  CheckClose(found[1], length, 1e-12);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those who hold the precision and the mean see every change, and a failed solve leaves no number. */
static PetscErrorCode CheckChanges(FathomPrior prior, const char path[], Vec v[])
{
  PetscObjectState states[2];
  PetscReal        gamma, delta, size;
  DM               dm;
  KSP              ksp;
  Mat              R;
  Vec              mean;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(FathomPriorSample(prior, 0, 0, v[0]));
  PetscCall(MatMult(R, v[0], v[1]));
  PetscCall(PetscObjectStateGet((PetscObject)R, &states[0]));
  PetscCall(FathomPriorGetCoefficients(prior, 0, &gamma, &delta));
  PetscCall(FathomPriorSetCoefficients(prior, 2 * gamma, 2 * delta));
  PetscCall(PetscObjectStateGet((PetscObject)R, &states[1]));
  Check(states[1] > states[0], "The precision hides its change");
  PetscCall(MatMult(R, v[0], v[2]));
  PetscCall(VecScale(v[1], 4));
  PetscCall(CheckVecClose("The new precision", v[2], v[1], 1e-10));
  PetscCall(FathomPriorSample(prior, 0, 0, v[1]));
  PetscCall(VecScale(v[1], 2));
  PetscCall(CheckVecClose("The new sample", v[1], v[0], 1e-9));

  PetscCall(FathomPriorGetDM(prior, &dm));
  if (path[0]) {
    PetscCall(FathomFieldSave(dm, path, "mean", v[0]));
    PetscCall(FathomPriorLoadMean(prior, path, NULL));
    PetscCall(CheckVecClose("The loaded mean", mean, v[0], 0));
  }
  PetscCall(FathomPriorGetKSPs(prior, &ksp, NULL));
  PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1));
  PetscCall(MatSolve(R, v[0], v[1]));
  PetscCall(VecNorm(v[1], NORM_2, &size));
  Check(PetscIsInfOrNanReal(size), "A failed solve looks like a result");
  PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 100));
  PetscCall(CheckSolves(prior, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char        path[PETSC_MAX_PATH_LEN] = "";
  PetscBool   polynomial = PETSC_FALSE, changes = PETSC_FALSE;
  PetscReal   distance = 0;
  FathomPrior prior;
  DM          mesh;
  Vec        *v;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-polynomial", &polynomial, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-changes", &changes, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-file", path, sizeof(path), NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-distance", &distance, NULL));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(CreatePrior(mesh, &prior));
  PetscCall(CreateVecs(prior, 4, &v));
  if (distance == 0) PetscCall(CheckIntegrals(prior, v[0])); /* a variance adapts K to the domain */
  PetscCall(CheckSolves(prior, v));
  if (polynomial) PetscCall(CheckPolynomial(prior, v));
  if (distance > 0) PetscCall(CheckCorrelation(prior, distance, v));
  if (changes) PetscCall(CheckChanges(prior, path, v));
  PetscCall(VecDestroyVecs(4, &v));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST hexahedra ranks=1,2 : -dm_plex_dim 3 -turned 6 -warp 0.1 -prior_robin -prior_gamma 0.1 -prior_delta 0.5
//   -prior_anisotropy 2,0.5,0,0.5,1,0.3,0,0.3,0.4 -prior_mean 3 -prior_mass_ksp_max_it 21 -prior_view ::ascii_info_detail
// TEST components ranks=2 : -dm_plex_box_faces 4,3 -components 3 -m_petscspace_degree 2 -prior_robin -prior_gamma 1,2,0.3
//   -prior_delta 4 -prior_mean 1,-2,3 -prior_anisotropy 2,0.1 -prior_mass_ksp_max_it 18
// TEST tetrahedra : -dm_plex_dim 3 -turned 2 -simplex -m_petscspace_degree 2 -prior_robin -prior_mass_ksp_max_it 30
// TEST lumped ranks=2 : -dm_plex_box_faces 8,8 -prior_lumped -prior_mean 1
// TEST laplacian : -dm_plex_box_faces 4,4 -prior_type laplacian -prior_gamma 3 -prior_mass_pc_type jacobi
// TEST tiny_mass ranks=2 : -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3 -prior_delta 1e-8 -tolerance 1e-3
// TEST tiny_mass_algebraic : -dm_plex_box_faces 48,48 -prior_delta 1e-8 -tolerance 1e-3
// TEST polynomial ranks=1,2 : -polynomial -dm_plex_box_faces 4,4 -dm_refine_hierarchy 4 -prior_robin -prior_ksp_max_it 15
// TEST correlation_plane : -distance 0.25 -dm_plex_box_faces 4,4 -dm_refine_hierarchy 4 -prior_variance 3
//   -prior_correlation_length 0.125 -prior_anisotropy 4,2
// TEST correlation_space : -distance 0.25 -dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2
//   -prior_variance 0.5 -prior_correlation_length 0.25
// TEST changes ranks=2 : -changes -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3 -prior_robin
// TEST file ranks=2 requires=hdf5 : -changes -file prior_mean.h5 -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3
// TEST kokkos ranks=1,2 requires=kokkos : -polynomial -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3 -components 2
//   -prior_mean 1,2 -dm_vec_type kokkos
// TEST singular ranks=2 fails="singular to rounding" : -dm_plex_box_faces 4,4 -prior_delta 1e-14
// TEST negative fails="gamma must be positive and finite, not -1" : -prior_gamma -1
// TEST both fails="not some of each" : -prior_gamma 1 -prior_variance 1
// TEST short_list fails="2 values for 3 components" : -components 3 -prior_delta 1,2
// TEST short_mean fails="2 values for 3 components" : -components 3 -prior_mean 1,2
// TEST indefinite fails="symmetric, positive definite" : -prior_anisotropy 1,2,2,1
// TEST low_rule fails="quadrature degree of at least 4" : -m_petscspace_degree 2 -prior_quadrature_degree 3
// TEST no_lumping fails="Cannot lump" : -turned 2 -simplex -m_petscspace_degree 2 -prior_lumped
// TEST laplacian_robin fails="no Robin term" : -prior_type laplacian -prior_robin
// TEST laplacian_variance fails="give gamma and delta" : -prior_type laplacian -prior_variance 1
