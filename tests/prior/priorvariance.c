static const char help[] = "The variance estimator against dense covariances, on any ranks and groups.\n";

#include "prior.h"

enum { RANK = 8 };
static const PetscReal eigenvalues[RANK] = {1e9, 1e4, 300, 40, 5, 1, 0.1, -0.5};

typedef struct {
  DM             mesh, dm;
  FathomPrior    prior;
  FathomLowRank  update;
  FathomEstimate estimate;
  Vec           *U, *RU, *fields;
} Problem;

/* The update's directions are as smooth as those of data: covariances times noise, made R-orthonormal. */
static PetscErrorCode ProblemSetUp(MPI_Comm comm, Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(CreateMeshOn(comm, &p->mesh));
  PetscCall(CreatePrior(p->mesh, &p->prior));
  PetscCall(FathomPriorGetDM(p->prior, &p->dm));
  PetscCall(CreateVecs(p->prior, RANK, &p->U));
  PetscCall(CreateVecs(p->prior, RANK, &p->RU));
  PetscCall(CreateVecs(p->prior, 6, &p->fields));
  for (PetscInt i = 0; i < RANK; i++) {
    PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_USER, i, p->dm, p->RU[i]));
    PetscCall(FathomPriorApplyCovariance(p->prior, p->RU[i], p->U[i]));
    for (PetscInt j = 0; j <= i; j++) {
      PetscReal product;

      PetscCall(VecDot(p->U[i], p->RU[j], &product));
      PetscCall(j < i ? VecAXPY(p->U[i], -product, p->U[j]) : VecScale(p->U[i], 1 / PetscSqrtReal(product)));
      PetscCall(j < i ? VecAXPY(p->RU[i], -product, p->RU[j]) : VecScale(p->RU[i], 1 / PetscSqrtReal(product)));
    }
  }
  p->update   = (FathomLowRank){RANK, p->U, p->RU, eigenvalues};
  p->estimate = (FathomEstimate){.prior     = {.field = p->fields[0]},
                                 .posterior = {.field = p->fields[1], .fieldError = p->fields[2]}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProblemReset(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(VecDestroyVecs(RANK, &p->U));
  PetscCall(VecDestroyVecs(RANK, &p->RU));
  PetscCall(VecDestroyVecs(6, &p->fields));
  PetscCall(FathomPriorDestroy(&p->prior));
  PetscCall(DMDestroy(&p->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(Problem *p, FathomEnsemble ensemble, FathomEstimatorReason expected)
{
  PetscReal least;
  PetscBool factored = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-factored", &factored, NULL));
  PetscCall(FathomPriorComputeVariance(p->prior, &p->update, ensemble, &p->estimate));
  if (factored && PetscDefined(HAVE_SUITESPARSE) && expected == FATHOM_ESTIMATOR_CONVERGED_EXACT)
    Check(!p->estimate.solves, "No factorization gave the variance");
  Check(p->estimate.reason == expected, "The reason is %s", FathomEstimatorReasons[p->estimate.reason]);
  PetscCall(VecMin(p->estimate.posterior.field, NULL, &least));
  Check(least > 0, "A variance is %g", (double)least);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Inverts R + R U Lambda U^T R, or R alone, by LAPACK. On one rank. */
static PetscErrorCode InvertDensely(Problem *p, PetscInt rank, FathomVariance *result)
{
  Mat          R, M, H, identity, C, product;
  PetscScalar *h;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetPrecision(p->prior, &R));
  PetscCall(FathomPriorGetMass(p->prior, &M, NULL));
  PetscCall(MatGetSize(R, &n, NULL));
  PetscCall(MatComputeOperator(R, MATDENSE, &H));
  PetscCall(MatDenseGetArray(H, &h));
  for (PetscInt k = 0; k < rank; k++) {
    const PetscScalar *w;

    PetscCall(VecGetArrayRead(p->RU[k], &w));
    for (PetscInt i = 0; i < n * n; i++) h[i] += eigenvalues[k] * w[i / n] * w[i % n];
    PetscCall(VecRestoreArrayRead(p->RU[k], &w));
  }
  PetscCall(MatDenseRestoreArray(H, &h));
  PetscCall(MatDuplicate(H, MAT_DO_NOT_COPY_VALUES, &identity));
  PetscCall(MatDuplicate(H, MAT_DO_NOT_COPY_VALUES, &C));
  PetscCall(MatShift(identity, 1));
  PetscCall(MatLUFactor(H, NULL, NULL, NULL));
  PetscCall(MatMatSolve(H, identity, C));
  PetscCall(MatGetDiagonal(C, result->field));
  PetscCall(MatConvert(M, MATAIJ, MAT_INITIAL_MATRIX, &M)); /* an aijkokkos cannot multiply a dense matrix */
  PetscCall(MatMatMult(M, C, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
  PetscCall(MatDestroy(&M));
  PetscCall(MatGetTrace(product, &result->trace));
  PetscCall(MatDestroy(&product));
  PetscCall(MatDestroy(&identity));
  PetscCall(MatDestroy(&C));
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The root mean square of x / exact - 1. It overwrites x. */
static PetscErrorCode RelativeError(Vec x, Vec exact, PetscReal *error)
{
  PetscInt n;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(x, &n));
  PetscCall(VecPointwiseDivide(x, x, exact));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_2, error));
  *error /= PetscSqrtReal((PetscReal)n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The mean of many crude estimates converges as that of unbiased ones does. */
static PetscErrorCode CheckUnbiased(Problem *p, const FathomVariance *dense)
{
  const PetscInt runs      = 60;
  PetscReal      predicted = 0, error;
  Vec            mean      = p->fields[5];

  PetscFunctionBeginUser;
  PetscCall(FathomPriorSetEstimatorTolerances(p->prior, 0, 50));
  PetscCall(FathomPriorSetEstimatorSubspace(p->prior, 13));
  for (PetscInt run = 0; run < runs; run++) {
    PetscCall(FathomPriorSetEstimatorSeed(p->prior, run));
    PetscCall(Compute(p, NULL, FATHOM_ESTIMATOR_DIVERGED_MAX_SOLVES));
    Check(p->estimate.solves == 50, "The estimator took %" PetscInt_FMT " solves", p->estimate.solves);
    PetscCall(VecAXPY(mean, 1 / (PetscReal)runs, p->estimate.posterior.field));
    predicted += PetscSqr(p->estimate.posterior.relativeError / (PetscReal)runs);
  }
  PetscCall(RelativeError(mean, dense->field, &error));
  CheckClose(error / PetscSqrtReal(predicted), 1, 0.35);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAgainstDense(Problem *p)
{
  FathomVariance  dense[]   = {{.field = p->fields[3]}, {.field = p->fields[4]}};
  FathomVariance *results[] = {&p->estimate.prior, &p->estimate.posterior};
  PetscReal       error, values[2], expected;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(InvertDensely(p, k * RANK, &dense[k]));
  PetscCall(FathomPriorSetEstimatorExact(p->prior, PETSC_TRUE));
  PetscCall(Compute(p, NULL, FATHOM_ESTIMATOR_CONVERGED_EXACT));
  PetscCall(VecSetValue(p->fields[2], 17, 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(p->fields[2]));
  PetscCall(VecAssemblyEnd(p->fields[2]));
  PetscCall(FathomPriorComputeFunctionalVariance(p->prior, &p->update, p->fields[2], &values[0], &values[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(CheckVecClose("The exact variance", results[k]->field, dense[k].field, 1e-6));
    CheckClose(results[k]->trace, dense[k].trace, 1e-6 * dense[k].trace);
    PetscCall(VecDot(dense[k].field, p->fields[2], &expected));
    CheckClose(values[k], expected, 1e-6 * expected);
  }

  PetscCall(FathomPriorSetEstimatorExact(p->prior, PETSC_FALSE));
  PetscCall(Compute(p, NULL, FATHOM_ESTIMATOR_CONVERGED_RTOL));
  PetscCall(VecPointwiseDivide(p->fields[2], results[1]->fieldError, results[1]->field));
  PetscCall(VecNorm(p->fields[2], NORM_INFINITY, &error));
  Check(error >= results[1]->relativeError && error < 3 * results[1]->relativeError, "The errors reach %g",
        (double)error);
  for (int k = 0; k < 2; k++) {
    PetscCall(RelativeError(results[k]->field, dense[k].field, &error));
    Check(error < 0.05, "The variance is off by %g", (double)error);
    CheckClose(error / results[k]->relativeError, 1, 0.35);
    CheckClose(results[k]->trace, dense[k].trace, 4 * results[k]->traceError);
    Check(results[k]->traceError < 0.02 * dense[k].trace, "The trace is uncertain by %g",
          (double)results[k]->traceError);
  }
  PetscCall(CheckUnbiased(p, &dense[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPartitions(Problem *p, FathomEnsemble ensemble, FathomEstimatorReason expected)
{
  Problem   alone;
  PetscReal prints[2];

  PetscFunctionBeginUser;
  PetscCall(ProblemSetUp(PETSC_COMM_SELF, &alone));
  for (int k = 0; k < 2 && expected != FATHOM_ESTIMATOR_CONVERGED_EXACT; k++)
    PetscCall(FathomPriorSetEstimatorExact(k ? p->prior : alone.prior, PETSC_FALSE));
  PetscCall(Compute(&alone, NULL, expected));
  PetscCall(Compute(p, ensemble, expected));
  Check(p->estimate.solves == alone.estimate.solves, "The numbers of solves differ");
  CheckClose(p->estimate.posterior.trace, alone.estimate.posterior.trace, 1e-6 * alone.estimate.posterior.trace);
  PetscCall(Fingerprint(alone.dm, alone.estimate.posterior.field, &prints[0]));
  PetscCall(Fingerprint(p->dm, p->estimate.posterior.field, &prints[1]));
  CheckClose(prints[1], prints[0], 1e-5 * PetscAbsReal(prints[0])); /* the tolerance of the samples' solves */
  PetscCall(ProblemReset(&alone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solves of the last group fail, and all groups say so. */
static PetscErrorCode CheckFailure(Problem *p, FathomEnsemble ensemble)
{
  PetscInt group, nGroups;
  KSP      ksp;

  PetscFunctionBeginUser;
  PetscCall(FathomEnsembleGetGroup(ensemble, &group, &nGroups));
  PetscCall(FathomPriorGetKSPs(p->prior, &ksp, NULL));
  if (group == nGroups - 1) PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1));
  for (int k = 0; k < 3; k++) {
    PetscCall(FathomPriorSetEstimatorSubspace(p->prior, k ? 0 : 24));
    PetscCall(FathomPriorSetEstimatorExact(p->prior, k == 2));
    PetscCall(Compute(p, ensemble, FATHOM_ESTIMATOR_DIVERGED_SOLVE));
    Check(PetscIsInfReal(p->estimate.posterior.trace), "A failure leaves a trace");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const checks[] = {"dense", "partitions", "exact", "failure"};
  PetscInt          check    = 0;
  FathomEnsemble    ensemble;
  MPI_Comm          comm;
  Problem           p;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-check", checks, 4, &check, NULL));
  PetscCall(FathomEnsembleCreate(PETSC_COMM_WORLD, &ensemble));
  PetscCall(FathomEnsembleSetFromOptions(ensemble));
  PetscCall(FathomEnsembleGetComm(ensemble, &comm));
  PetscCall(ProblemSetUp(comm, &p));
  if (check == 0) PetscCall(CheckAgainstDense(&p));
  if (check == 1) PetscCall(CheckPartitions(&p, ensemble, FATHOM_ESTIMATOR_CONVERGED_RTOL));
  if (check == 2) PetscCall(CheckPartitions(&p, ensemble, FATHOM_ESTIMATOR_CONVERGED_EXACT));
  if (check == 3) PetscCall(CheckFailure(&p, ensemble));
  PetscCall(ProblemReset(&p));
  PetscCall(FathomEnsembleDestroy(&ensemble));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST bilaplacian : -dm_plex_dim 3 -dm_plex_box_faces 6,6,6 -prior_gamma 0.1 -prior_delta 0.5 -prior_robin
//   -factored
// TEST laplacian : -dm_plex_box_faces 5,5 -m_petscspace_degree 2 -components 2 -prior_type laplacian -prior_delta 10
//   -factored
// TEST ranks ranks=2 : -check partitions -dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 1 -prior_robin
//   -prior_estimator_rtol 0.08 -prior_estimator_monitor
// TEST groups ranks=2,4 : -check partitions -ensemble_groups 2 -dm_plex_box_faces 11,10 -prior_estimator_rtol 0.1
//   -prior_estimator_subspace 17
// TEST small ranks=3 : -check exact -ensemble_groups 3 -dm_plex_box_faces 4,4 -prior_lumped
// TEST exact ranks=2,3 : -check exact -dm_plex_box_faces 11,10 -factored
// TEST exact_laplacian ranks=2 : -check exact -dm_plex_box_faces 16,15 -prior_type laplacian -prior_lumped -factored
// TEST exact_groups ranks=2 : -check exact -ensemble_groups 2 -dm_plex_box_faces 11,10 -prior_lumped
// TEST failure ranks=1,2 : -check failure -ensemble_groups 1 -dm_plex_box_faces 11,10 -prior_pc_type jacobi
// TEST group_failure ranks=2 : -check failure -ensemble_groups 2 -dm_plex_box_faces 11,10 -prior_pc_type jacobi
// TEST exact_kokkos ranks=1,2 requires=kokkos : -check exact -dm_plex_box_faces 11,10 -dm_vec_type kokkos
// TEST kokkos ranks=2 requires=kokkos : -check partitions -dm_plex_box_faces 11,10 -prior_estimator_rtol 0.1
//   -prior_estimator_subspace 24 -dm_vec_type kokkos
