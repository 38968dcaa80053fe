static const char help[] =
  "Standard deviations from very precise data, whose eigenvalues span more digits than a number has.\n\n";

#include "subsurface.h"

static PetscErrorCode ComputeDeviations(FathomLaplace laplace, Vec m, Vec *deviations)
{
  FathomEstimate estimate = {0};
  PetscReal      error;

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceSolve(laplace, m));
  PetscCall(FathomLaplaceEstimateError(laplace, &error));
  PetscCall(CheckReason(laplace));
  CheckClose(error, 0, 0.02);
  PetscCall(VecDuplicate(m, deviations));
  estimate.posterior.field = *deviations;
  PetscCall(FathomLaplaceComputeVariance(laplace, &estimate));
  PetscCall(VecSqrtAbs(*deviations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  With few data, the posterior has a limit as the noise vanishes, and is near it at a noise that is still harmless. So the
  whole spectrum at that noise is the reference. The search goes on from there as the noise falls.
*/
int main(int argc, char **argv)
{
  Problem       problem;
  FathomLaplace whole;
  PetscReal     noise = 1e-8, worst;
  Vec           expected, found;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-noise", &noise, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(FathomLaplaceCreate(PETSC_COMM_WORLD, &whole));
  PetscCall(FathomLaplaceSetModel(whole, problem.model));
  PetscCall(FathomLaplaceSetRank(whole, 49, 0));
  PetscCall(FathomMisfitSetNoise(problem.misfit, 1e-4));
  PetscCall(TaoSolve(problem.tao));
  PetscCall(ComputeDeviations(whole, problem.m, &expected));

  PetscCall(FathomMisfitSetNoise(problem.misfit, noise));
  PetscCall(TaoSolve(problem.tao));
  /* This changes the residuals by a small part of the noise, and the plain Hessian by far more than the prior. */
  PetscCall(VecAXPY(problem.m, 0.1 * noise, expected));
  PetscCall(ComputeDeviations(problem.laplace, problem.m, &found));
  PetscCall(VecPointwiseDivide(found, found, expected));
  PetscCall(VecShift(found, -1));
  PetscCall(VecNorm(found, NORM_INFINITY, &worst));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The standard deviations are within %.2g of their limit\n", (double)worst));
  CheckClose(worst, 0, 0.02);
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDestroy(&found));
  PetscCall(FathomLaplaceDestroy(&whole));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST six : -dm_plex_box_faces 6,6 -points 10 -noise 1e-6 -laplace
// TEST eight ranks=1,2 : -dm_plex_box_faces 6,6 -points 10 -noise 1e-8 -laplace
// TEST rank : -dm_plex_box_faces 6,6 -points 10 -noise 1e-8 -laplace_rank 49
// TEST exact requires=scalapack : -dm_plex_box_faces 6,6 -points 10 -noise 1e-8 -laplace_exact
