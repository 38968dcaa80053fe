static const char help[] = "Checks the dense prior against formulas at the coordinates that PETSc gives its dofs.\n\n";

#include "prior.h"

static const PetscReal variances[] = {2, 0.5}, lengths[] = {0.7, 0.4}, theta[] = {2, 0.5, 0.5, 1}, nugget = 0.01;

static PetscReal Expected(PETSC_UNUSED PetscInt dim, const PetscReal x[], PetscInt i, const PetscReal y[], PetscInt j,
                          void *ctx)
{
  const PetscReal a = x[0] - y[0], b = x[1] - y[1], r = PetscSqrtReal((a * a - a * b + 2 * b * b) / 1.75) / lengths[i];
  const PetscReal s = PetscSqrtReal(12) * r, t = PetscSqrtReal(20) * r;
  const PetscReal values[] = {exp(-2 * r), (1 + s) * exp(-s), (1 + t + t * t / 3) * exp(-t), exp(-2 * r * r)};

  return i == j ? variances[i] * values[*(int *)ctx] : 0;
}

static PetscErrorCode Coordinate(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                                 PetscInt n, PetscScalar u[], void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = *(int *)ctx < 2 ? x[*(int *)ctx] : (PetscReal)c;
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateExpected(DM dm, int kernel, Mat *C)
{
  const PetscScalar *at[3];
  VecScatter         scatter;
  Vec                x, all[3];
  PetscInt           first, last, N;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(VecGetOwnershipRange(x, &first, &last));
  PetscCall(VecGetSize(x, &N));
  for (int k = 0; k < 3; k++) {
    PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Coordinate}, (void *[]){&k}, INSERT_VALUES, x));
    PetscCall(VecScatterCreateToAll(x, &scatter, &all[k]));
    PetscCall(VecScatterBegin(scatter, x, all[k], INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(VecScatterEnd(scatter, x, all[k], INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(VecScatterDestroy(&scatter));
    PetscCall(VecGetArrayRead(all[k], &at[k]));
  }
  PetscCall(MatCreateDense(PetscObjectComm((PetscObject)dm), last - first, last - first, N, N, NULL, C));
  for (PetscInt i = first; i < last; i++) {
    for (PetscInt j = 0; j < N; j++) {
      const PetscReal value = Expected(2, (PetscReal[]){at[0][i], at[1][i]}, (PetscInt)lround(at[2][i]),
                                       (PetscReal[]){at[0][j], at[1][j]}, (PetscInt)lround(at[2][j]), &kernel);

      PetscCall(MatSetValue(*C, i, j, value * (i == j ? 1 : 1 - nugget), INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*C, MAT_FINAL_ASSEMBLY));
  for (int k = 0; k < 3; k++) {
    PetscCall(VecRestoreArrayRead(all[k], &at[k]));
    PetscCall(VecDestroy(&all[k]));
  }
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPrior(FathomPrior prior, Mat C)
{
  FathomEstimate estimate;
  PetscReal      norms[2], trace;
  Mat            R, M, product;
  DM             dm;
  Vec           *v;

  PetscFunctionBeginUser;
  PetscCall(CreateVecs(prior, 4, &v));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(FathomRandomFillVec(3, FATHOM_STREAM_PRIOR, 5, dm, v[0]));
  PetscCall(MatMult(C, v[0], v[1]));
  PetscCall(MatSolve(R, v[0], v[2]));
  PetscCall(CheckVecClose("The covariance", v[2], v[1], 1e-13));
  PetscCall(MatMult(R, v[1], v[2]));
  PetscCall(CheckVecClose("The precision", v[2], v[0], 1e-10));

  /* A sample is S times white noise w. If it keeps the norm of any w, S^T R S = I, and its covariance is right. */
  PetscCall(FathomPriorSampleFluctuation(prior, 3, 5, v[1], v[2]));
  PetscCall(VecDot(v[0], v[0], &norms[0]));
  PetscCall(VecDot(v[1], v[2], &norms[1]));
  CheckClose(norms[1], norms[0], 1e-10 * norms[0]);
  PetscCall(MatMult(C, v[2], v[3]));
  PetscCall(CheckVecClose("The product of a sample", v[3], v[1], 1e-12));

  estimate = (FathomEstimate){.prior.field = v[0]};
  PetscCall(FathomPriorComputeVariance(prior, NULL, NULL, &estimate));
  Check(estimate.reason == FATHOM_ESTIMATOR_CONVERGED_EXACT && !estimate.solves, "The variance is not exact");
  PetscCall(MatGetDiagonal(C, v[1]));
  PetscCall(CheckVecClose("The variance", v[0], v[1], 1e-14));
  PetscCall(FathomPriorGetMass(prior, &M, NULL));
  PetscCall(MatConvert(M, MATAIJ, MAT_INITIAL_MATRIX, &M)); /* an aijkokkos cannot multiply a dense matrix */
  PetscCall(MatMatMult(M, C, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
  PetscCall(MatDestroy(&M));
  PetscCall(MatGetTrace(product, &trace));
  CheckClose(estimate.prior.trace, trace, 1e-13 * trace);
  PetscCall(MatDestroy(&product));
  PetscCall(VecDestroyVecs(4, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tries each kernel, then the last as a function and as a matrix, and gives a fingerprint of a sample. */
static PetscErrorCode Run(MPI_Comm comm, PetscReal *fingerprint)
{
  int         kernel = FATHOM_CORRELATION_GAUSSIAN;
  PetscBool   skew   = PETSC_FALSE;
  FathomPrior prior, bare;
  DM          mesh, dm;
  Mat         C = NULL, M;
  Vec         x;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshOn(comm, &mesh));
  PetscCall(CreatePrior(mesh, &prior));
  PetscCall(FathomPriorGetDM(prior, &dm));
  for (PetscInt c = 0; c < 2; c++) PetscCall(FathomPriorSetComponentCorrelation(prior, c, variances[c], lengths[c]));
  PetscCall(FathomPriorSetAnisotropy(prior, 4, theta));
  for (int k = 0; k <= kernel; k++) {
    PetscCall(FathomPriorSetCovariance(prior, &(FathomCovariance){.kernel = k, .nugget = nugget}));
    PetscCall(FathomPriorSetUp(prior));
    PetscCall(MatDestroy(&C));
    PetscCall(CreateExpected(dm, k, &C));
    PetscCall(CheckPrior(prior, C));
  }
  PetscCall(
    FathomPriorSetCovariance(prior, &(FathomCovariance){.function = Expected, .ctx = &kernel, .nugget = nugget}));
  PetscCall(CheckPrior(prior, C));
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(FathomPriorSample(prior, 1, 2, x));
  PetscCall(Fingerprint(dm, x, fingerprint));

  PetscCall(PetscOptionsGetBool(NULL, NULL, "-skew", &skew, NULL));
  PetscCall(skew ? MatDiagonalScale(C, x, NULL) : MatScale(C, 3));
  PetscCall(FathomPriorSetCovariance(prior, &(FathomCovariance){.matrix = C}));
  PetscCall(CheckPrior(prior, C));
  PetscCall(FathomPriorGetMass(prior, &M, NULL));
  PetscCall(FathomPriorCreate(comm, &bare));
  PetscCall(FathomPriorSetType(bare, FATHOMPRIORDENSE));
  PetscCall(FathomPriorSetOperators(bare, C, M));
  PetscCall(CheckPrior(bare, C));
  PetscCall(FathomPriorDestroy(&bare));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&C));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscReal together, alone;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsSetValue(NULL, "-components", "2"));
  PetscCall(Run(PETSC_COMM_WORLD, &together));
  if (PetscGlobalSize > 1 && !PetscGlobalRank) {
    PetscCall(Run(PETSC_COMM_SELF, &alone));
    CheckClose(together, alone, 1e-10);
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST kernels ranks=1,3 requires=scalapack : -dm_plex_box_faces 3,2 -prior_mat_cyclic_tile 5 -prior_view
// TEST quadratic ranks=2 requires=scalapack : -dm_plex_box_faces 2,2 -m_petscspace_degree 2 -fixed
//   -prior_mat_cyclic_precision single
// TEST devices requires=cusolvermg : -dm_plex_box_faces 3,2 -prior_mat_cyclic_backend cusolvermg
//   -dll_append $<TARGET_FILE:mg_double>
// TEST skew requires=scalapack fails="covariance is not symmetric" : -dm_plex_box_faces 3,2 -skew
// TEST nugget fails="nugget must be between 0 and 1" : -prior_nugget 2
