static const char help[] =
  "Checks a misfit with correlated noise against the closed form for equally spaced points.\n\n";

#include "../posterior/subsurface.h"

enum { N = 17 };
static const PetscReal spacing = 0.05, length = 0.3;

/* The ranks give unequal shares of the points, which lie on a line and have their own sigmas. */
static PetscErrorCode SetLine(FathomMisfit misfit, PetscReal sigmas[])
{
  const PetscInt first = N * PetscGlobalRank * PetscGlobalRank / PetscSqr(PetscGlobalSize);
  const PetscInt last  = N * PetscSqr(PetscGlobalRank + 1) / PetscSqr(PetscGlobalSize);
  PetscReal      x[N][2], values[N];

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < N; i++) {
    x[i][0]   = 0.1 + 0.6 * spacing * (PetscReal)i;
    x[i][1]   = 0.1 + 0.8 * spacing * (PetscReal)i;
    values[i] = PetscSinReal((PetscReal)(i * i));
    sigmas[i] = 0.1 + 0.01 * (PetscReal)i;
  }
  PetscCall(FathomMisfitSetObservations(
    misfit,
    &(FathomObservations){
      .n = last - first, .x = x[first], .values = values + first, .sigmas = sigmas + first, .hasSigmas = PETSC_TRUE}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the correlation rho^|i - j| the noise is autoregressive, and its innovations are independent. */
static PetscErrorCode Innovations(Vec noise, const PetscReal sigmas[], PetscReal rho, PetscReal *sum)
{
  PetscReal          z[N] = {0};
  const PetscScalar *array;
  PetscInt           first, last;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(noise, &first, &last));
  PetscCall(VecGetArrayRead(noise, &array));
  for (PetscInt i = first; i < last; i++) z[i] = array[i - first] / (sigmas ? sigmas[i] : 1);
  PetscCall(VecRestoreArrayRead(noise, &array));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, z, N, MPIU_REAL, MPIU_SUM, PETSC_COMM_WORLD));
  *sum = z[0] * z[0];
  for (PetscInt i = 1; i < N; i++) *sum += PetscSqr(z[i] - rho * z[i - 1]) / (1 - rho * rho);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMisfit(Problem *problem, const PetscReal sigmas[], PetscReal rho)
{
  FathomPDE pde;
  PetscReal cost, prior, expected, white;
  Vec       u, data, residual;

  PetscFunctionBeginUser;
  PetscCall(FathomModelGetExperiment(problem->model, 0, &pde, NULL));
  PetscCall(FathomPDECreateVecs(pde, &u, NULL));
  PetscCall(FathomModelComputeCost(problem->model, problem->m, &cost, &prior));
  PetscCall(FathomModelComputeState(problem->model, problem->m, 0, u));
  PetscCall(FathomMisfitGetData(problem->misfit, &data));
  PetscCall(VecDuplicate(data, &residual));
  PetscCall(FathomMisfitObserve(problem->misfit, u, residual));
  PetscCall(VecAXPY(residual, -1, data));
  PetscCall(Innovations(residual, sigmas, rho, &expected));
  CheckClose(cost, expected / 2, 1e-12 * expected);

  PetscCall(FathomRandomFillVec(1, FATHOM_STREAM_NOISE, 0, NULL, residual));
  PetscCall(VecDot(residual, residual, &white));
  PetscCall(FathomMisfitCorrelateNoise(problem->misfit, residual));
  PetscCall(Innovations(residual, NULL, rho, &expected));
  CheckClose(expected, white, 1e-12 * white);
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetMatrix(FathomMisfit misfit, PetscReal rho)
{
  PetscInt first, last;
  Vec      data;
  Mat      C;

  PetscFunctionBeginUser;
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(VecGetOwnershipRange(data, &first, &last));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, last - first, last - first, N, N, NULL, &C));
  for (PetscInt i = first; i < last; i++) {
    for (PetscInt j = 0; j < N; j++)
      PetscCall(MatSetValue(C, i, j, PetscPowRealInt(rho, PetscAbsInt(i - j)), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscCall(FathomMisfitSetCorrelation(misfit, &(FathomCovariance){.matrix = C}, 0));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomDerivativeErrors errors;
  Problem                problem;
  PetscReal              sigmas[N];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(FathomMisfitSetCorrelation(problem.misfit, &(FathomCovariance){0}, length));
  PetscCall(FathomMisfitSetUp(problem.misfit)); /* for other points, which the next line replaces */
  PetscCall(SetLine(problem.misfit, sigmas));
  PetscCall(CheckMisfit(&problem, sigmas, PetscExpReal(-2 * spacing / length)));
  PetscCall(FathomMisfitView(problem.misfit, NULL));
  PetscCall(SetMatrix(problem.misfit, -0.6));
  PetscCall(CheckMisfit(&problem, sigmas, -0.6));
  PetscCall(FathomModelCheckDerivatives(problem.model, problem.m, NULL, &errors));
  Check(errors.passed, "The derivatives are wrong");
  PetscCall(FathomMisfitSetCorrelation(problem.misfit, NULL, 0));
  PetscCall(CheckMisfit(&problem, sigmas, 0));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST line ranks=1,2 requires=scalapack : -dm_plex_box_faces 3,3
// TEST nolength fails="needs a positive, finite correlation length" : -dm_plex_box_faces 3,3 -obs_kernel matern32
