static const char help[] = "Samples of the priors: their covariance, and their independence of the partition.\n";

#include "prior.h"

/* With the covariance inv(R), x^T R x is chi-squared, and so is (b . x)^2 over b^T inv(R) b for any b. */
static PetscErrorCode CheckCovariance(FathomPrior prior, PetscInt nSamples)
{
  enum { X, RX, PRODUCT, SMOOTH, ROUGH, N };
  const PetscReal count  = (PetscReal)nSamples;
  PetscReal       energy = 0, squares[2] = {0}, values[2], variance, tolerance = 1e-10;
  PetscInt        n;
  Vec            *v, mean;
  Mat             R;

  PetscFunctionBeginUser;
  PetscCall(CreateVecs(prior, N, &v));
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(VecGetSize(v[X], &n));
  PetscCall(VecSet(v[SMOOTH], 1));
  PetscCall(FathomRandomFillVec(1, FATHOM_STREAM_USER, 0, NULL, v[ROUGH]));
  for (PetscInt i = 0; i < nSamples; i++) {
    PetscCall(FathomPriorSampleFluctuation(prior, 7, i, v[X], v[RX]));
    PetscCall(VecDot(v[X], v[RX], &variance));
    energy += variance / (count * (PetscReal)n);
    PetscCall(VecMDot(v[X], 2, &v[SMOOTH], values));
    for (int k = 0; k < 2; k++) squares[k] += values[k] * values[k] / count;
  }
  CheckClose(energy, 1, 4 * PetscSqrtReal(2 / (count * (PetscReal)n)));
  for (int k = 0; k < 2; k++) {
    PetscCall(FathomPriorComputeFunctionalVariance(prior, NULL, v[SMOOTH + k], &variance, NULL));
    CheckClose(squares[k] / variance, 1, 4 * PetscSqrtReal(2 / count));
  }
  PetscCall(MatMult(R, v[X], v[PRODUCT]));
  PetscCall(CheckVecClose("R x", v[PRODUCT], v[RX], 1e-7));

  PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(VecAXPY(v[X], 1, mean));
  PetscCall(FathomPriorSample(prior, 7, nSamples - 1, v[PRODUCT]));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-tolerance", &tolerance, NULL));
  PetscCall(CheckVecClose("The sample drawn again", v[PRODUCT], v[X], tolerance));
  PetscCall(VecDestroyVecs(N, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a sample, and of plain normal numbers on the dofs. */
static PetscErrorCode GetFingerprints(MPI_Comm comm, PetscReal values[])
{
  FathomPrior prior;
  DM          mesh, dm;
  Vec         x;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshOn(comm, &mesh));
  PetscCall(CreatePrior(mesh, &prior));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(FathomPriorSample(prior, 3, 5, x));
  PetscCall(Fingerprint(dm, x, &values[0]));
  PetscCall(FathomRandomFillVec(3, FATHOM_STREAM_PROBE, 5, dm, x));
  PetscCall(Fingerprint(dm, x, &values[1]));
  PetscCall(VecDestroy(&x));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt    nSamples = 0;
  FathomPrior prior;
  DM          mesh;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-samples", &nSamples, NULL));
  if (nSamples) {
    PetscCall(CreateTestMesh(&mesh));
    PetscCall(CreatePrior(mesh, &prior));
    PetscCall(CheckCovariance(prior, nSamples));
    PetscCall(FathomPriorDestroy(&prior));
    PetscCall(DMDestroy(&mesh));
  } else {
    PetscReal alone[2], together[2];

    PetscCall(GetFingerprints(PETSC_COMM_SELF, alone));
    PetscCall(GetFingerprints(PETSC_COMM_WORLD, together));
    for (int k = 0; k < 2; k++) CheckClose(together[k], alone[k], 1e-8 * PetscAbsReal(alone[k]));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST hexahedra ranks=1,2 : -samples 300 -dm_plex_dim 3 -turned 3 -warp 0.1 -prior_robin -prior_gamma 0.1 -prior_mean 2
// TEST lumped : -samples 400 -dm_plex_box_faces 6,5 -warp 0.1 -prior_lumped -m_petscspace_degree 2
// TEST triangles : -samples 400 -turned 3 -simplex -m_petscspace_degree 3 -prior_variance 2
//   -prior_correlation_length 0.3
// TEST components ranks=2 : -samples 300 -dm_plex_box_faces 4,3 -components 2 -fixed -prior_gamma 0.1,3 -prior_mean 1,2
// TEST laplacian : -samples 400 -prior_type laplacian -dm_plex_dim 3 -turned 3 -warp 0.1 -components 2
//   -prior_delta 20,0.1 -prior_anisotropy 2,0.5,0,0.5,1,0.3,0,0.3,0.4
// TEST laplacian_quadratic : -samples 400 -prior_type laplacian -turned 4 -warp 0.1 -m_petscspace_degree 2 -prior_lumped
// Threads sum in any order, and a tiny delta magnifies that rounding by its inverse.
// TEST tiny_mass : -samples 200 -prior_type laplacian -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3 -prior_delta 1e-8
//   -tolerance 1e-6
// TEST same_refined ranks=2,3 : -dm_plex_dim 3 -dm_plex_box_faces 3,2,2 -dm_refine_hierarchy 1 -m_petscspace_degree 2
// TEST same_simplices ranks=3 requires=tosimplex : -dm_plex_dim 3 -dm_plex_box_faces 2,2,1 -dm_refine 1
//   -dm_plex_transform_type refine_tosimplex -m_petscspace_degree 3 -prior_type laplacian
// TEST same_overlap ranks=3 : -dm_plex_box_faces 5,4 -dm_distribute_overlap 1 -components 3 -fixed -m_petscspace_degree 3
// TEST same_lumped ranks=2 : -dm_plex_box_faces 5,4 -dm_plex_box_lower 1e6,0 -dm_plex_box_upper 1000001,1 -prior_lumped
// TEST same_periodic ranks=2 : -dm_plex_box_faces 5,4 -dm_plex_box_bd periodic,none -prior_robin
// TEST same_empty_rank ranks=3 : -dm_plex_box_faces 2,1 -components 2 -prior_robin
// TEST kokkos ranks=2 requires=kokkos : -samples 40 -dm_plex_box_faces 4,3 -components 2 -dm_vec_type kokkos
// TEST kokkos_lumped ranks=2 requires=kokkos : -dm_plex_box_faces 4,3 -prior_lumped -dm_vec_type kokkos
// TEST failed_solve fails="A solve of the prior failed: DIVERGED_ITS" : -samples 1 -dm_plex_box_faces 8,8
//   -prior_pc_type none -prior_ksp_max_it 3
