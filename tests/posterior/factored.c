static const char help[] = "The results of a factored Hessian against those of its whole spectrum.\n\n";

#include "subsurface.h"

enum { N_SAMPLES = 3 };

typedef struct {
  Vec      *samples, variance;
  PetscReal trace, divergence, evidence, atPoint, deviation, largest;
} Results;

static PetscErrorCode Compute(FathomLaplace laplace, Vec m, Results *results)
{
  FathomEstimate   estimate = {0};
  const PetscReal *values;

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceSolve(laplace, m));
  PetscCall(CheckReason(laplace));
  PetscCall(VecDuplicateVecs(m, N_SAMPLES, &results->samples));
  PetscCall(FathomLaplaceSample(laplace, 7, 2, N_SAMPLES, results->samples));
  PetscCall(VecDuplicate(m, &results->variance));
  estimate.posterior.field = results->variance;
  PetscCall(FathomLaplaceComputeVariance(laplace, &estimate));
  results->trace = estimate.posterior.trace;
  PetscCall(FathomLaplaceComputeKL(laplace, &results->divergence));
  PetscCall(FathomLaplaceComputeEvidence(laplace, &results->evidence));
  PetscCall(FathomLaplaceProbe(laplace, (PetscReal[]){0.4, 0.3, 0.6}, 0, NULL, NULL, &results->atPoint));
  PetscCall(FathomLaplaceComputeDeviations(laplace, 1, &m, &(PetscReal){0}, &results->deviation));
  PetscCall(FathomLaplaceGetEigenpairs(laplace, NULL, &values, NULL));
  results->largest = values[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(Results *found, Results *expected)
{
  PetscReal worst;

  PetscFunctionBeginUser;
  for (int j = 0; j < N_SAMPLES; j++) {
    PetscCall(VecAXPY(found->samples[j], -1, expected->samples[j]));
    PetscCall(VecPointwiseMult(found->samples[j], found->samples[j], found->samples[j]));
    PetscCall(VecPointwiseDivide(found->samples[j], found->samples[j], expected->variance));
    PetscCall(VecMax(found->samples[j], NULL, &worst));
    CheckClose(PetscSqrtReal(worst), 0, 0.01);
  }
  PetscCall(VecPointwiseDivide(found->variance, found->variance, expected->variance));
  PetscCall(VecShift(found->variance, -1));
  PetscCall(VecNorm(found->variance, NORM_INFINITY, &worst));
  CheckClose(worst, 0, 1e-3);
  CheckClose(found->trace / expected->trace, 1, 1e-3);
  CheckClose(found->atPoint / expected->atPoint, 1, 1e-3);
  CheckClose(found->deviation / expected->deviation, 1, 5e-3);
  CheckClose(found->largest / expected->largest, 1, 1e-3);
  CheckClose(found->divergence - expected->divergence, 0, 0.03);
  if (!PetscIsNanReal(expected->evidence)) CheckClose(found->evidence - expected->evidence, 0, 0.03);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The data are the whole state of a parameter that is not the prior's mean. */
static PetscErrorCode ObserveField(Problem *problem)
{

  PetscBool converged;
  Vec       data, truth;

  PetscFunctionBeginUser;
  PetscCall(FathomMisfitSetL2(problem->misfit, NULL, 0, NULL, 0, NULL));

  PetscCall(FathomMisfitGetData(problem->misfit, &data));
  PetscCall(VecDuplicate(problem->m, &truth));
  PetscCall(FathomPriorSampleFluctuation(problem->prior, 1, 0, truth, NULL));
  PetscCall(VecScale(truth, 0.2));
  PetscCall(FathomPDESolve(problem->pde, truth, data, &converged));
  PetscCall(VecDestroy(&truth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Problem       problem;
  FathomLaplace whole;
  Results       results[2];
  PetscBool     field = PETSC_FALSE, wanted = PETSC_TRUE, factored, gaussNewton;
  PetscInt      n;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-field", &field, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-factored", &wanted, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  if (field) PetscCall(ObserveField(&problem));
  PetscCall(TaoSolve(problem.tao));
  PetscCall(Compute(problem.laplace, problem.m, &results[0]));
  PetscCall(FathomLaplaceIsFactored(problem.laplace, &factored));
  Check(factored == wanted, "The Hessian is %sfactored", factored ? "" : "not ");

  PetscCall(VecGetSize(problem.m, &n));
  PetscCall(FathomLaplaceCreate(PETSC_COMM_WORLD, &whole));
  PetscCall(FathomLaplaceSetModel(whole, problem.model));
  PetscCall(FathomLaplaceSetRank(whole, n, 0));
  PetscCall(FathomLaplaceGetGaussNewton(problem.laplace, &gaussNewton));
  PetscCall(FathomLaplaceSetGaussNewton(whole, gaussNewton));
  PetscCall(Compute(whole, problem.m, &results[1]));
  PetscCall(Compare(&results[0], &results[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroyVecs(N_SAMPLES, &results[k].samples));
    PetscCall(VecDestroy(&results[k].variance));
  }
  PetscCall(FathomLaplaceDestroy(&whole));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST square ranks=1,2,3 requires=mumps : -dm_plex_box_faces 10,10 -points 300 -scatter 0.01 -laplace_factor
// TEST precise requires=mumps : -dm_plex_box_faces 8,8 -points 30 -obs_noise_std 1e-5 -laplace_factor
// TEST cube ranks=2 requires=mumps : -dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -points 200 -laplace_factor -laplace_gauss_newton
// TEST field ranks=1,2 requires=mumps : -dm_plex_box_faces 10,10 -field -obs_noise_std 1e-3 -laplace_factor
// TEST laplacian ranks=2 requires=mumps : -dm_plex_box_faces 8,8 -points 100 -prior_type laplacian -prior_robin 0 -laplace_factor
// TEST lumped ranks=2 requires=mumps : -dm_plex_box_faces 8,8 -points 100 -prior_lumped -laplace_factor
// TEST refused ranks=2 requires=scalapack : -dm_plex_box_faces 6,6 -points 30 -obs_correlation_length 0.05 -laplace_factor -factored 0 -laplace_accuracy 1e-3
