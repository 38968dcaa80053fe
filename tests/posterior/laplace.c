static const char help[] = "Checks the Laplace approximation against LAPACK on the dense Hessian and precision.\n\n";

#include "subsurface.h"
#include <petscblaslapack.h>

/* Every rank holds all of it; matrices are column-major. */
typedef struct {
  PetscInt   n, rank;
  PetscReal *R, *M;
  PetscReal *values, *vectors; /* of H against R, from the smallest */
  PetscReal *prior, *posterior;
} Dense;

static PetscErrorCode Gather(Vec x, PetscReal all[])
{
  const PetscScalar *array;
  PetscInt           n, first, last;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(x, &n));
  PetscCall(VecGetOwnershipRange(x, &first, &last));
  PetscCall(PetscArrayzero(all, n));
  PetscCall(VecGetArrayRead(x, &array));
  PetscCall(PetscArraycpy(all + first, array, last - first));
  PetscCall(VecRestoreArrayRead(x, &array));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, all, n, MPIU_REAL, MPIU_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Tabulate(Mat A, PetscInt n, PetscReal **entries)
{
  Vec column;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n * n, entries));
  PetscCall(MatCreateVecs(A, NULL, &column));
  for (PetscInt j = 0; j < n; j++) {
    Vec unit;

    PetscCall(VecDuplicate(column, &unit));
    PetscCall(VecSetValue(unit, j, 1, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(unit));
    PetscCall(VecAssemblyEnd(unit));
    PetscCall(MatMult(A, unit, column));
    PetscCall(Gather(column, *entries + (size_t)j * (size_t)n));
    PetscCall(VecDestroy(&unit));
  }
  PetscCall(VecDestroy(&column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The covariances are sums over the eigenvectors, of which the largest `rank` are informed. */
static PetscErrorCode DenseCreate(Problem *problem, PetscInt rank, Dense *dense)
{
  PetscBLASInt n, one = 1, length, info;
  PetscReal   *factor, *work;
  PetscBool    gaussNewton;
  Mat          H, R, M;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(problem->m, &dense->n));
  PetscCall(PetscBLASIntCast(dense->n, &n));
  dense->rank = rank;
  length      = 66 * n;
  PetscCall(FathomModelSetHessianPoint(problem->model, problem->m));
  PetscCall(FathomModelGetHessians(problem->model, NULL, &H));
  PetscCall(FathomLaplaceGetGaussNewton(problem->laplace, &gaussNewton));
  PetscCall(FathomMatSetGaussNewton(H, gaussNewton));
  PetscCall(FathomModelSetIncrementalTolerance(problem->model, 0));
  PetscCall(FathomPriorGetPrecision(problem->prior, &R));
  PetscCall(FathomPriorGetMass(problem->prior, &M, NULL));
  PetscCall(Tabulate(H, n, &dense->vectors));
  PetscCall(Tabulate(R, n, &dense->R));
  PetscCall(Tabulate(M, n, &dense->M));
  PetscCall(PetscCalloc3(n, &dense->values, n * n, &dense->prior, n * n, &dense->posterior));
  PetscCall(PetscMalloc2(n * n, &factor, length, &work));
  PetscCall(PetscArraycpy(factor, dense->R, n * n));
  PetscCallBLAS("LAPACKsygv",
                LAPACKsygv_(&one, "V", "U", &n, dense->vectors, &n, factor, &n, dense->values, work, &length, &info));
  Check(!info, "sygv failed");
  for (PetscInt informed = 0; informed < 2; informed++) {
    const PetscReal unit = 1, zero = 0;

    for (PetscInt i = 0; i < n * n; i++)
      factor[i] = dense->vectors[i] / (informed && i / n >= n - rank ? 1 + dense->values[i / n] : 1);
    PetscCallBLAS("BLASgemm", BLASgemm_("N", "T", &n, &n, &n, &unit, factor, &n, dense->vectors, &n, &zero,
                                        informed ? dense->posterior : dense->prior, &n));
  }
  PetscCall(PetscFree2(factor, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DenseDestroy(Dense *dense)
{
  PetscFunctionBeginUser;
  PetscCall(PetscFree3(dense->values, dense->prior, dense->posterior));
  PetscCall(PetscFree(dense->vectors));
  PetscCall(PetscFree(dense->R));
  PetscCall(PetscFree(dense->M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Dot(PetscInt n, const PetscReal x[], const PetscReal y[])
{
  PetscReal sum = 0;

  for (PetscInt i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

/* x^T A y */
static PetscReal Form(PetscInt n, const PetscReal A[], const PetscReal x[], const PetscReal y[])
{
  PetscReal sum = 0;

  for (PetscInt j = 0; j < n; j++) sum += Dot(n, A + (size_t)j * (size_t)n, x) * y[j];
  return sum;
}

/* Each pair is also expanded in the true eigenvectors, which gives its norm and its residual. */
static PetscErrorCode CheckEigenpairs(FathomLaplace laplace, const Dense *dense, PetscReal rtol)
{
  const PetscInt   n = dense->n;
  const PetscReal *values, *residuals;
  const Vec       *vectors;
  PetscReal       *u, *Ru, threshold;
  PetscInt         rank, expected = 0;

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceGetRank(laplace, &rank, &threshold));
  while (expected < n && expected != rank && dense->values[n - 1 - expected] > (threshold > 0 ? threshold : -1))
    expected++;
  Check(dense->rank == expected, "%" PetscInt_FMT " eigenpairs, not %" PetscInt_FMT, dense->rank, expected);
  PetscCall(FathomLaplaceGetEigenpairs(laplace, NULL, &values, &vectors));
  PetscCall(FathomLaplaceGetResiduals(laplace, &residuals));
  PetscCall(PetscMalloc2(n, &u, n, &Ru));
  for (PetscInt k = 0; k < dense->rank; k++) {
    const PetscReal exact = dense->values[n - 1 - k];
    PetscReal       norm = 0, residual = 0;

    CheckClose(values[k], exact, rtol * (1 + PetscAbsReal(exact)));
    PetscCall(Gather(vectors[k], u));
    for (PetscInt i = 0; i < n; i++) Ru[i] = Dot(n, dense->R + (size_t)i * (size_t)n, u);
    for (PetscInt j = 0; j < n; j++) {
      const PetscReal weight = Dot(n, dense->vectors + (size_t)j * (size_t)n, Ru);

      norm += PetscSqr(weight);
      residual += PetscSqr(weight * (dense->values[j] - values[k]));
    }
    CheckClose(norm, 1, 1e-7);
    CheckClose(residuals[k], PetscSqrtReal(residual), 0.01 * residuals[k] + 2e-6 * (1 + dense->values[n - 1]));
  }
  PetscCall(PetscFree2(u, Ru));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVariance(Problem *problem, const Dense *dense)
{
  const PetscInt n        = dense->n;
  FathomEstimate estimate = {0};
  PetscReal     *field;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n, &field));
  PetscCall(VecDuplicate(problem->m, &estimate.prior.field));
  PetscCall(VecDuplicate(problem->m, &estimate.posterior.field));
  PetscCall(FathomLaplaceComputeVariance(problem->laplace, &estimate));
  Check(estimate.reason > 0, "The estimator stopped with %s", FathomEstimatorReasons[estimate.reason]);
  for (int informed = 0; informed < 2; informed++) {
    FathomVariance  *variance = informed ? &estimate.posterior : &estimate.prior;
    const PetscReal *C = informed ? dense->posterior : dense->prior, trace = Dot(n * n, C, dense->M);
    PetscReal        error = 0;

    PetscCall(Gather(variance->field, field));
    for (PetscInt i = 0; i < n; i++) error += PetscSqr(field[i] / C[i * n + i] - 1) / (PetscReal)n;
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "variance: rms error %.4f, estimated %.4f; trace %g for %g\n",
                          (double)PetscSqrtReal(error), (double)variance->relativeError, (double)variance->trace,
                          (double)trace));
    CheckClose(PetscSqrtReal(error), 0, 0.05);
    CheckClose(variance->trace, trace, 0.05 * trace);
    PetscCall(VecDestroy(&variance->field));
  }
  PetscCall(PetscFree(field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The covariance's product, the probe and the divergence. */
static PetscErrorCode CheckFunctionals(Problem *problem, const Dense *dense, PetscReal rtol)
{
  const PetscInt  n       = dense->n;
  const PetscReal point[] = {0.3, 0.55, 0.8};
  PetscReal      *b, *m, *Cb, mean, prior, posterior, divergence, expected;
  PetscMPIInt     rank;
  Mat             B;
  Vec             one, x, y;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(n, &b, n, &m, n, &Cb));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(FathomPointsCreateInterpolation(problem->dm, rank ? 0 : 1, point, NULL, NULL, &B, NULL));
  PetscCall(MatCreateVecs(B, &x, &one));
  PetscCall(VecSet(one, 1));
  PetscCall(MatMultTranspose(B, one, x));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(FathomLaplaceApplyCovariance(problem->laplace, x, y));
  PetscCall(Gather(x, b));
  PetscCall(Gather(y, Cb));
  PetscCall(Gather(problem->m, m));
  PetscCall(FathomLaplaceProbe(problem->laplace, point, 0, &mean, &prior, &posterior));
  CheckClose(mean, Dot(n, b, m), 1e-12);
  CheckClose(prior, Form(n, dense->prior, b, b), 1e-8 * prior);
  CheckClose(posterior, Form(n, dense->posterior, b, b), 10 * rtol * posterior);
  for (PetscInt i = 0; i < n; i++)
    CheckClose(Cb[i], Dot(n, dense->posterior + (size_t)i * (size_t)n, b), 30 * rtol * posterior);

  expected = Form(n, dense->R, m, m) + Dot(n * n, dense->R, dense->posterior) - (PetscReal)n;
  for (PetscInt k = n - dense->rank; k < n; k++) expected += PetscLogReal(1 + dense->values[k]);
  PetscCall(FathomLaplaceComputeKL(problem->laplace, &divergence));
  CheckClose(divergence, expected / 2, rtol * divergence + 1e-7);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&one));
  PetscCall(MatDestroy(&B));
  PetscCall(PetscFree3(b, m, Cb));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  In the scaled eigenvectors, exact samples are white. The covariance of N of them is then off the identity by
  sqrt((n + 1) / N) in the relative Frobenius norm, which is checked at two sizes, and no variance by much.
*/
static PetscErrorCode CheckSamples(Problem *problem, const Dense *dense, PetscInt nSamples)
{
  const PetscInt n = dense->n;
  PetscReal     *x, *Rx, *covariance;
  Vec            sample;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc3(n, &x, n, &Rx, n * n, &covariance));
  PetscCall(VecDuplicate(problem->m, &sample));
  for (PetscInt N = 1; N <= nSamples; N++) {
    PetscReal error = 0;

    PetscCall(FathomLaplaceSample(problem->laplace, 7, N - 1, 1, &sample));
    PetscCall(VecAXPY(sample, -1, problem->m));
    PetscCall(Gather(sample, x));
    for (PetscInt i = 0; i < n; i++) Rx[i] = Dot(n, dense->R + (size_t)i * (size_t)n, x);
    for (PetscInt k = 0; k < n; k++)
      x[k] = Dot(n, dense->vectors + (size_t)k * (size_t)n, Rx) *
             (k >= n - dense->rank ? PetscSqrtReal(1 + dense->values[k]) : 1);
    for (PetscInt j = 0; j < n; j++)
      for (PetscInt i = 0; i < n; i++) covariance[j * n + i] += x[i] * x[j];
    if (N != nSamples / 4 && N != nSamples) continue;
    for (PetscInt i = 0; i < n * n; i++) error += PetscSqr(covariance[i] / (PetscReal)N - (i / n == i % n));
    error = PetscSqrtReal(error * (PetscReal)N / (PetscReal)(n * (n + 1)));
    PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " samples: %.3f of the expected error\n", N, (double)error));
    CheckClose(error, 1, 0.01 + 4 / (PetscReal)n);
    for (PetscInt k = 0; k < n; k++)
      CheckClose(covariance[k * n + k] / (PetscReal)N, 1, 5 * PetscSqrtReal(2 / (PetscReal)N));
  }
  PetscCall(VecDestroy(&sample));
  PetscCall(PetscFree3(x, Rx, covariance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The standard deviations at all dofs against those of the whole spectrum. The estimate must come near their largest
  error, and a rank that the solve chose must leave none above the accuracy.
*/
static PetscErrorCode CheckAccuracy(Problem *problem, PetscBool chosen)
{
  FathomEstimate estimate = {0};
  PetscReal     *field, estimated, accuracy = 0.02, worst = 0, lowest = PETSC_MAX_REAL;
  PetscInt       n, applications;
  Dense          dense;

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceEstimateError(problem->laplace, &estimated));
  PetscCall(CheckReason(problem->laplace));
  PetscCall(VecGetSize(problem->m, &n));
  PetscCall(PetscMalloc1(n, &field));
  PetscCall(VecDuplicate(problem->m, &estimate.posterior.field));
  PetscCall(FathomLaplaceComputeVariance(problem->laplace, &estimate));
  PetscCall(Gather(estimate.posterior.field, field));
  PetscCall(DenseCreate(problem, n, &dense));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal error = PetscSqrtReal(field[i] / dense.posterior[i * n + i]) - 1;

    if (!(PetscAbsReal(error) <= PetscAbsReal(worst))) worst = error;
  }
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-laplace_accuracy", &accuracy, NULL));
  PetscCall(FathomLaplaceGetHessianApplications(problem->laplace, &applications));
  PetscCall(PetscPrintf(
    PETSC_COMM_WORLD, "error %+.4f, estimated %+.4f; %" PetscInt_FMT " applications; eigenvalues from %g to %g\n",
    (double)worst, (double)estimated, applications, (double)dense.values[n - 1], (double)dense.values[0]));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-lowest", &lowest, NULL));
  Check(dense.values[0] < lowest, "The case lacks the negative eigenvalues that it is meant to have");
  if (dense.values[0] <= -1) Check(PetscIsInfReal(estimated), "A point that is no minimum has an error");
  else if (chosen) CheckClose(worst, 0, accuracy);
  else CheckClose(estimated / worst, 0.85, 0.25);
  PetscCall(VecDestroy(&estimate.posterior.field));
  PetscCall(PetscFree(field));
  PetscCall(DenseDestroy(&dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTruncated(Problem *problem)
{
  Dense     dense;
  PetscInt  rank, nSamples = 0;
  PetscReal rtol = 1e-4;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-rtol", &rtol, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-samples", &nSamples, NULL));
  PetscCall(CheckReason(problem->laplace));
  PetscCall(FathomLaplaceGetEigenpairs(problem->laplace, &rank, NULL, NULL));
  PetscCall(DenseCreate(problem, rank, &dense));
  PetscCall(CheckEigenpairs(problem->laplace, &dense, rtol));
  PetscCall(CheckVariance(problem, &dense));
  PetscCall(CheckFunctionals(problem, &dense, rtol));
  PetscCall(CheckSamples(problem, &dense, nSamples));
  PetscCall(DenseDestroy(&dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Problem   problem;
  PetscInt  before, after, counted, most = PETSC_INT_MAX;
  PetscBool chosen = PETSC_FALSE, estimate = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-laplace", &chosen, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-estimate", &estimate, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-applications", &most, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(TaoSolve(problem.tao));
  PetscCall(FathomModelGetHessianApplications(problem.model, &before));
  PetscCall(FathomLaplaceSolve(problem.laplace, problem.m));
  PetscCall(FathomModelGetHessianApplications(problem.model, &after));
  PetscCall(FathomLaplaceGetHessianApplications(problem.laplace, &counted));
  Check(counted == after - before && counted <= most,
        "%" PetscInt_FMT " Hessian applications, counted as %" PetscInt_FMT, after - before, counted);

  PetscCall(chosen || estimate ? CheckAccuracy(&problem, chosen) : CheckTruncated(&problem));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST cube8 : -dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 1 -laplace_rank 50 -applications 144
//   -obs_file @SOURCE@/tutorials/data/cube_obs.csv -reason CONVERGED_TRUNCATED -rtol 1e-3 -samples 1000
// TEST square ranks=1,2 : -dm_plex_box_faces 10,10 -laplace_rank 12 -applications 70 -samples 400 -laplace_monitor
//   -laplace_view ::ascii_info_detail
// TEST teams ranks=2 : -dm_plex_box_faces 10,10 -laplace_threshold 0.1 -laplace_oversampling 10 -fathom_team_kernels
// TEST teams_threads requires=kokkos,openmp : -dm_plex_box_faces 6,6 -laplace_rank 12
//   -fathom_team_kernels -omp_num_threads 2
// TEST separate ranks=2 : -dm_plex_box_faces 8,8 -laplace_rank 12 -fathom_memory_separate
// TEST doublepass : -dm_plex_box_faces 10,10 -laplace_rank 12 -laplace_block_size 1000 -applications 64 -rtol 0.01
// TEST threshold ranks=1,2 : -dm_plex_box_faces 10,10 -laplace_threshold 0.1 -laplace_oversampling 10
// TEST polynomial : -dm_plex_box_faces 2,2 -dm_refine_hierarchy 2 -laplace_rank 12 -prior_polynomial_cycles 1
// TEST capped : -dm_plex_box_faces 8,8 -laplace_threshold 0.1 -laplace_rank 3 -reason CONVERGED_TRUNCATED
// TEST laplacian : -dm_plex_box_faces 8,8 -prior_type laplacian -prior_robin 0 -laplace_rank 15 -samples 400
//   -reason CONVERGED_TRUNCATED
// TEST lowrank ranks=1,2 : -dm_plex_box_faces 8,8 -points 3 -laplace_gauss_newton -laplace_rank 12 -applications 40
// TEST precise : -dm_plex_box_faces 10,10 -tao_gatol 1e30 -model_decrement_tol unlimited -obs_noise_std 3e-5 -laplace_gauss_newton -laplace_rank 25
//   -rtol 1e-3
// TEST uninformed : -dm_plex_box_faces 8,8 -obs_noise_std 1e140 -laplace_gauss_newton -laplace_rank 5
// TEST none : -dm_plex_box_faces 8,8 -laplace_threshold 1e9 -reason CONVERGED_TRUNCATED -samples 100
// TEST beyond : -dm_plex_box_faces 4,4 -laplace_rank 1000 -applications 25 -samples 400
// TEST whole ranks=3 : -dm_plex_box_faces 3,3 -laplace_rank 16 -applications 16
// TEST onecell ranks=1,5 : -dm_plex_box_faces 1,1 -laplace_rank 3 -applications 4
// TEST indefinite ranks=1,2 : -dm_plex_box_faces 4,4 -tao_gatol 1e30 -model_decrement_tol unlimited -laplace_rank 25 -reason CONVERGED_INDEFINITE
// TEST exact requires=scalapack : -dm_plex_box_faces 4,4 -laplace_exact -rtol 1e-8 -samples 100
// TEST exact_indefinite requires=scalapack : -dm_plex_box_faces 4,4 -tao_gatol 1e30 -model_decrement_tol unlimited -laplace_exact -rtol 1e-8
//   -reason CONVERGED_INDEFINITE
// TEST exact_dense ranks=2 requires=scalapack : -dm_plex_box_faces 3,2 -points 8 -laplace_exact -rtol 1e-8
//   -prior_kernel matern32 -obs_correlation_length 0.2 -laplace_mat_cyclic_tile 4
// TEST dense_prior requires=scalapack : -dm_plex_box_faces 8,8 -laplace_threshold 0.1 -prior_type dense
// TEST chosen ranks=1,2 : -dm_plex_box_faces 12,12 -laplace -applications 120
// TEST chosen_many : -dm_plex_box_faces 14,14 -points 600 -obs_noise_std 0.003 -laplace
// TEST chosen_negative : -dm_plex_box_faces 14,14 -obs_noise_std 0.02 -points 60 -scatter 0.06 -laplace
//   -prior_gamma 0.02 -prior_delta 2 -lowest -0.39
// TEST chosen_laplacian : -dm_plex_box_faces 12,12 -prior_type laplacian -prior_robin 0 -laplace
// TEST chosen_none : -dm_plex_box_faces 8,8 -obs_noise_std 1e140 -laplace
// TEST chosen_onecell ranks=2 : -dm_plex_box_faces 1,1 -laplace
// TEST cut ranks=1,2 : -dm_plex_box_faces 10,10 -laplace_rank 4 -estimate -reason CONVERGED_TRUNCATED
// TEST cut_negative : -dm_plex_box_faces 14,14 -obs_noise_std 0.02 -points 60 -scatter 0.06 -laplace_rank 70 -estimate
//   -prior_gamma 0.02 -prior_delta 2 -lowest -0.39 -reason CONVERGED_TRUNCATED
// TEST cut_saddle : -dm_plex_box_faces 14,14 -tao_max_it 1 -laplace_rank 2 -laplace_oversampling 0 -laplace_passes 1
//   -estimate -reason CONVERGED_INDEFINITE
