static const char help[] =
  "Checks that a Laplace approximation belongs to the present point, data and prior, and that\n\
it reports failures and refuses bad input.\n\n";

#include "subsurface.h"

static PetscErrorCode CheckSameEigenvalues(FathomLaplace laplace, FathomLaplace reference)
{
  const PetscReal *values, *expected;
  PetscInt         n, nExpected;

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceGetEigenpairs(laplace, &n, &values, NULL));
  PetscCall(FathomLaplaceGetEigenpairs(reference, &nExpected, &expected, NULL));
  Check(n > 0 && n == nExpected, "%" PetscInt_FMT " eigenpairs, not %" PetscInt_FMT, n, nExpected);
  for (PetscInt k = 0; k < n; k++) CheckClose(values[k], expected[k], 1e-4 * (1 + expected[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares with a problem that has never seen another point, other data or other noise. */
static PetscErrorCode CheckAgainstFresh(Problem *problem, PetscReal *largest)
{
  const PetscReal *values;
  Problem          fresh;
  PetscReal        noise;
  Vec              data, freshData;

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &fresh));
  PetscCall(FathomMisfitGetNoise(problem->misfit, &noise));
  PetscCall(FathomMisfitSetNoise(fresh.misfit, noise));
  PetscCall(FathomMisfitGetData(problem->misfit, &data));
  PetscCall(FathomMisfitGetData(fresh.misfit, &freshData));
  PetscCall(VecCopy(data, freshData));
  PetscCall(FathomLaplaceSolve(fresh.laplace, problem->m));
  PetscCall(CheckSameEigenvalues(problem->laplace, fresh.laplace));
  PetscCall(FathomLaplaceGetEigenpairs(problem->laplace, NULL, &values, NULL));
  Check(PetscAbsReal(values[0] - *largest) > 1e-3 * values[0], "The change left the spectrum as it was");
  *largest = values[0];
  PetscCall(ProblemDestroy(&fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestStops(Problem *problem)
{
  char               expected[64] = "";
  TaoConvergedReason reason;
  PetscReal          largest = 0;
  Vec                data;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-stop", expected, sizeof(expected), NULL));
  PetscCall(TaoSolve(problem->tao));
  PetscCall(TaoGetConvergedReason(problem->tao, &reason));
  Check(!strcmp(TaoConvergedReasons[reason], expected), "The optimizer stopped with %s", TaoConvergedReasons[reason]);
  PetscCall(CheckAgainstFresh(problem, &largest));
  PetscCall(FathomMisfitGetData(problem->misfit, &data));
  PetscCall(VecScale(data, 1.1));
  PetscCall(CheckAgainstFresh(problem, &largest));
  PetscCall(FathomMisfitSetNoise(problem->misfit, 0.03));
  PetscCall(CheckAgainstFresh(problem, &largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -spoil 1, 2, 3: hands over a scaled vector, an eigenvalue of -1, or changes the prior afterwards. */
static PetscErrorCode TestGiven(Problem *problem)
{
  const PetscReal *values;
  const Vec       *vectors;
  Problem          fresh;
  PetscInt         n, spoil = 0;
  Vec              sample, expected;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-spoil", &spoil, NULL));
  PetscCall(TaoSolve(problem->tao));
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(FathomLaplaceGetEigenpairs(problem->laplace, &n, &values, &vectors));
  if (spoil == 1) PetscCall(VecScale(vectors[2], 1.1));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &fresh));
  if (spoil == 2) PetscCall(FathomLaplaceSetEigenpairs(fresh.laplace, problem->m, 1, (PetscReal[]){-1}, vectors));
  PetscCall(FathomLaplaceSetEigenpairs(fresh.laplace, problem->m, n, values, vectors));
  if (spoil == 3) PetscCall(FathomPriorSetCoefficients(fresh.prior, 1, 1));
  PetscCall(CheckReason(fresh.laplace));
  PetscCall(CheckSameEigenvalues(fresh.laplace, problem->laplace));
  PetscCall(VecDuplicate(problem->m, &sample));
  PetscCall(VecDuplicate(problem->m, &expected));
  PetscCall(FathomLaplaceSample(problem->laplace, 3, 5, 1, &expected));
  PetscCall(FathomLaplaceSample(fresh.laplace, 3, 5, 1, &sample));
  PetscCall(CheckVecClose("The sample", sample, expected, 1e-8));
  PetscCall(VecDestroy(&sample));
  PetscCall(VecDestroy(&expected));
  PetscCall(ProblemDestroy(&fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Starves one solver once the gradient is known. When it is mended, the same object must find the right pairs. */
static PetscErrorCode TestFailure(Problem *problem, PetscBool ofPrior)
{
  FathomPDE pde;
  SNES      snes;
  KSP       ksp;
  PetscReal largest = 0;

  PetscFunctionBeginUser;
  PetscCall(TaoSolve(problem->tao));
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(FathomModelGetExperiment(problem->model, 0, &pde, NULL));
  PetscCall(FathomPDEGetSNES(pde, &snes));
  PetscCall(ofPrior ? FathomPriorGetKSPs(problem->prior, &ksp, NULL) : SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1));
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(CheckReason(problem->laplace));
  PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1000));
  PetscCall(CheckAgainstFresh(problem, &largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At a constant parameter, -at m. Where there are no eigenpairs, asking for a result is an error. */
static PetscErrorCode TestConstant(Problem *problem)
{
  PetscReal at = 0, divergence;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-at", &at, NULL));
  PetscCall(VecSet(problem->m, at));
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(CheckReason(problem->laplace));
  PetscCall(FathomLaplaceComputeKL(problem->laplace, &divergence));
  Check(divergence > 0, "The divergence is %g", (double)divergence);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { CONSTANT, STOPS, GIVEN, PDE, PRIOR };
  const char *const tests[] = {"constant", "stops", "given", "pde", "prior"};
  Problem           problem;
  PetscInt          test = CONSTANT;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-test", tests, PETSC_STATIC_ARRAY_LENGTH(tests), &test, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  if (test == CONSTANT) PetscCall(TestConstant(&problem));
  else if (test == STOPS) PetscCall(TestStops(&problem));
  else if (test == GIVEN) PetscCall(TestGiven(&problem));
  else PetscCall(TestFailure(&problem, test == PRIOR));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST limit ranks=1,2 : -test stops -dm_plex_box_faces 8,8 -laplace_rank 5 -tao_max_it 2 -stop DIVERGED_MAXITS
// TEST rejected ranks=1,2 : -test stops -dm_plex_box_faces 8,8 -laplace_rank 5 -stop DIVERGED_LS_FAILURE
//   -tao_rsncg_max_trials 1 -tao_rsncg_armijo 0.49 -obs_noise_std 0.001
// TEST given ranks=1,2 : -test given -dm_plex_box_faces 6,6 -laplace_rank 10 -reason CONVERGED_GIVEN
// TEST scaled ranks=2 fails="not orthonormal" : -test given -spoil 1 -dm_plex_box_faces 3,3 -laplace_rank 4
// TEST minusone fails="Eigenvalue 0 is -1" : -test given -spoil 2 -dm_plex_box_faces 3,3 -laplace_rank 4
// TEST stale fails="prior has changed" : -test given -spoil 3 -dm_plex_box_faces 3,3 -laplace_rank 4
//   -reason CONVERGED_GIVEN
// TEST pde ranks=1,2 : -test pde -dm_plex_box_faces 6,6 -laplace_rank 5 -reason DIVERGED_HESSIAN
// TEST prior ranks=1,2 : -test prior -dm_plex_box_faces 6,6 -laplace_rank 5 -prior_pc_type jacobi
//   -reason DIVERGED_PRIOR
// TEST overflow ranks=2 fails="no Laplace approximation.*DIVERGED_HESSIAN" : -at 1000 -laplace_rank 2
//   -reason DIVERGED_HESSIAN
// TEST onepass : -dm_plex_box_faces 8,8 -laplace_gauss_newton -laplace_rank 8 -laplace_passes 1
//   -laplace_oversampling 0 -reason CONVERGED_INACCURATE
// TEST copies fails="may have more copies" : -dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -lattice -laplace_gauss_newton
//   -laplace_rank 12 -laplace_block_size 2
// TEST saddle ranks=1,2 : -dm_plex_box_faces 8,8 -laplace -reason CONVERGED_INDEFINITE
// TEST negative fails="laplace_rank" : -laplace_rank -1
// TEST below fails="threshold .* at least 0" : -laplace_threshold -1
// TEST noblock fails="laplace_block_size must be at least 1" : -laplace_rank 2 -laplace_block_size 0
// TEST huge fails="the limit is 10000" : -dm_plex_box_faces 100,100 -laplace_rank 2000000000
// TEST exact_pde requires=scalapack : -test pde -dm_plex_box_faces 6,6 -laplace_exact -reason DIVERGED_HESSIAN
// TEST exact_prior requires=scalapack : -test prior -dm_plex_box_faces 6,6 -laplace_exact -prior_pc_type jacobi
//   -reason DIVERGED_PRIOR
