/* FathomStudy: the stage of the Laplace approximation. */
#include "src/study/study.h"
#include "src/linalg/shell.h"
#include "src/posterior/laplace.h"
#include <fathom/rocg.h>
#include "src/linalg/range.h"

/* Scalars and zones are few and are quoted, so their standard deviations have no sampling error and no truncation. */
static PetscErrorCode SharpenNumbers(FathomStudy study, Vec m)
{
  const Vec fields[] = {study->results.estimate.prior.field, study->results.estimate.posterior.field};
  Vec       unit;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(m, &unit));
  for (PetscInt b = 0; study->parameter && b < study->parameter->names.n; b++) {
    const FathomParameterBlock *block = &study->parameter->blocks[b];
    PetscReal                  *deviations[2];
    PetscInt                    n;

    if (block->kind != FATHOM_KIND_ZONES && block->kind != FATHOM_KIND_SCALAR) continue;
    PetscCall(VecGetSize(block->values, &n));
    PetscCall(PetscMalloc2(n, &deviations[0], n, &deviations[1]));
    for (PetscInt i = 0; i < n; i++) {
      PetscCall(ParameterSetUnit(block, i, unit));
      PetscCall(FathomLaplaceComputeDeviations(study->laplace, 1, &unit, &deviations[0][i], &deviations[1][i]));
      if (n > 100) PetscCall(LaplaceProgress(study->laplace, "zones", i, i + 1, n));
    }
    for (int k = 0; k < 2; k++) {
      PetscCall(VecScatterValues_Internal(deviations[k], block->values));
      PetscCall(VecSetPart_Internal(fields[k], block->start, block->values));
    }
    PetscCall(PetscFree2(deviations[0], deviations[1]));
  }
  PetscCall(VecDestroy(&unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EstimateVariance(FathomStudy study, Vec m)
{
  FathomEstimate *estimate = &study->results.estimate;

  PetscFunctionBegin;
  if (estimate->prior.field) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(m, &estimate->prior.field));
  PetscCall(VecDuplicate(m, &estimate->posterior.field));
  PetscCall(FathomLaplaceComputeVariance(study->laplace, estimate));
  PetscCall(VecSqrtAbs(estimate->prior.field));
  PetscCall(VecSqrtAbs(estimate->posterior.field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportVariance(FathomStudy study, Vec m)
{
  const FathomEstimate *estimate = &study->results.estimate;

  PetscFunctionBegin;
  PetscCall(EstimateVariance(study, m));
  if (estimate->reason == FATHOM_ESTIMATOR_DIVERGED_SOLVE) {
    study->results.converged = PETSC_FALSE;
    PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: a solve with the prior failed, so there are no variances"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(SharpenNumbers(study, m));
  if (estimate->reason < 0)
    PetscCall(
      StudySay(study, PETSC_TRUE, "Warning: the variance estimator spent its solves before it met its tolerance"));
  PetscCall(StudySay(study, PETSC_FALSE, "Trace of the covariance: prior %.4g, posterior %.4g",
                     (double)estimate->prior.trace, (double)estimate->posterior.trace));
  if (estimate->reason != FATHOM_ESTIMATOR_CONVERGED_EXACT)
    PetscCall(
      StudySay(study, PETSC_FALSE,
               "The field of standard deviations has a sampling error of %.2g%% (root mean square) after %" PetscInt_FMT
               " solves",
               50 * (double)estimate->posterior.relativeError, estimate->solves));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Curvature(Mat A, Vec x, Vec y)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &ksp));
  PetscCall(KSPROCGApplyPreconditioner(ksp, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless the caller has a guess, the eigensolver starts from the curvature that the optimizer holds in every group. */
static PetscErrorCode FindEigenpairs(FathomStudy study, Vec m)
{
  PetscInt  nPairs = 0;
  PetscReal lacking;
  Mat       given, guess = NULL;
  KSP       ksp;

  PetscFunctionBegin;
  PetscCall(FathomLaplaceGetGuess(study->laplace, &given));
  PetscCall(TaoGetKSP(study->tao, &ksp));
  if (ksp && !given) PetscCall(KSPROCGGetPairs(ksp, &nPairs, NULL, NULL, NULL));
  lacking = !nPairs;
  PetscCall(EnsembleSumReals(study->ensemble, 1, &lacking));
  if (lacking == 0) {
    PetscCall(MatCreateSymmetricShell_Internal(m, ksp, MatMult_Curvature, &guess));
    PetscCall(FathomLaplaceSetGuess(study->laplace, guess));
  }
  if (study->atProbe) PetscCall(FathomLaplaceSetFunctionals(study->laplace, study->atProbe));
  PetscCall(FathomLaplaceSolve(study->laplace, m));
  if (guess) PetscCall(FathomLaplaceSetGuess(study->laplace, NULL));
  PetscCall(MatDestroy(&guess));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank of the user's may cut off what it likes. */
static PetscErrorCode Judge(FathomStudy study)
{
  FathomResults  *results = &study->results;
  const PetscReal error   = results->truncationError;
  const char     *flaw    = NULL;

  PetscFunctionBegin;
  if (results->laplaceReason == FATHOM_LAPLACE_CONVERGED_INDEFINITE)
    flaw = "the Hessian has an eigenvalue at or below -1, so the point is no minimum";
  else if (PetscIsInfOrNanReal(error))
    flaw = "the products with the Hessian are too inaccurate for standard deviations";
  else if (LaplaceChoosesRank(study->laplace) && PetscAbsReal(error) > study->laplace->accuracy)
    flaw = "the largest subspace does not give the standard deviations to -laplace_accuracy";
  if (PetscAbsReal(error) < 5e-4)
    PetscCall(
      StudySay(study, PETSC_FALSE, "The rest of the spectrum changes the standard deviations by less than 0.1%%"));
  else if (!PetscIsInfOrNanReal(error))
    PetscCall(StudySay(study, PETSC_FALSE, "The rest of the spectrum leaves some standard deviations %.1f%% too %s",
                       100 * (double)PetscAbsReal(error), error > 0 ? "large" : "small"));
  if (!flaw) PetscFunctionReturn(PETSC_SUCCESS);
  results->converged = PETSC_FALSE;
  PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: %s", flaw));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyApproximate(FathomStudy study, Vec m)
{
  FathomResults   *results = &study->results;
  const PetscReal *values;
  PetscInt         n;
  PetscLogDouble   start, end, aside = 0;

  PetscFunctionBegin;
  PetscCall(PetscTime(&start));
  if (results->nActive) {
    /* The full Hessian need not be definite where the gradient does not vanish. */
    PetscCall(FathomLaplaceSetGaussNewton(study->laplace, PETSC_TRUE));
    PetscCall(
      StudySay(study, PETSC_TRUE,
               "Warning: %" PetscInt_FMT
               " values of the MAP point lie on their bounds. The Laplace approximation, with the Gauss-Newton "
               "Hessian, knows no bounds: its standard deviations are too large there, and its samples may cross them",
               results->nActive));
  }
  PetscCall(FindEigenpairs(study, m));
  PetscCall(FathomLaplaceGetReason(study->laplace, &results->laplaceReason));
  /* The variances show where the pairs that a rank leaves out matter most. Their time is not that of the approximation. */
  PetscCall(PetscTimeSubtract(&aside));
  if (results->laplaceReason > 0 && study->laplace->loss) PetscCall(EstimateVariance(study, m));
  PetscCall(PetscTimeAdd(&aside));
  if (results->laplaceReason > 0) PetscCall(FathomLaplaceEstimateError(study->laplace, &results->truncationError));
  PetscCall(FathomLaplaceGetReason(study->laplace, &results->laplaceReason));
  PetscCall(PetscTime(&end));
  results->laplaceSeconds = end - start - aside;
  if (results->laplaceReason < 0) {
    PetscCall(VecDestroy(&results->estimate.prior.field));
    PetscCall(VecDestroy(&results->estimate.posterior.field));
    results->converged = PETSC_FALSE;
    PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: there is no Laplace approximation (%s)",
                       FathomLaplaceReasons[results->laplaceReason]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &n, &values, NULL));
  PetscCall(FathomLaplaceComputeKL(study->laplace, &results->divergence));
  if (study->laplace->factored.saddle)
    PetscCall(StudySay(study, PETSC_FALSE,
                       "The whole Hessian was factored in %.3g s; the data inform %.0f directions and carry %.4g nats",
                       (double)results->laplaceSeconds, (double)study->laplace->factored.informed,
                       (double)results->divergence));
  else if (n)
    PetscCall(StudySay(
      study, PETSC_FALSE, "%" PetscInt_FMT " eigenvalues from %.4g to %.4g in %.3g s; the data carry %.4g nats", n,
      (double)values[0], (double)values[n - 1], (double)results->laplaceSeconds, (double)results->divergence));
  if (!study->laplace->factored.saddle) PetscCall(Judge(study));
  results->evidence = NAN;
  if (!results->nActive) PetscCall(FathomLaplaceComputeEvidence(study->laplace, &results->evidence));
  if (!PetscIsNanReal(results->evidence))
    PetscCall(StudySay(study, PETSC_FALSE, "Log-evidence: %.2f", (double)results->evidence));
  PetscCall(ReportVariance(study, m));
  if (!study->paths[FATHOM_STUDY_OUTPUT][0] || !study->nSamples) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicateVecs(m, study->nSamples, &results->samples));
  results->nSamples = study->nSamples;
  PetscCall(FathomLaplaceSample(study->laplace, study->seed, 0, results->nSamples, results->samples));
  PetscFunctionReturn(PETSC_SUCCESS);
}
