/* FathomLaplace: samples, variances and the divergence from the prior. */
#include "src/posterior/laplace.h"
#include "src/prior/interface/prior.h"
#include "src/prior/variance/variance.h"
#include "src/inverse/model/model.h"
#include "src/linalg/many.h"

/* y += V diag(scale(lambda)) W^T x, for n vectors each */
static PetscErrorCode AddLowRank(const FathomLowRank *update, const Vec V[], PetscReal (*scale)(PetscReal),
                                 const Vec W[], PetscInt n, const Vec x[], const Vec y[])
{
  PetscReal *weights;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n * update->rank, &weights));
  PetscCall(VecDotMany_Internal(update->rank, W, n, x, weights));
  /* After a failed solve x is not finite already, and a debugging PETSc refuses such weights. */
  for (PetscInt k = 0; k < n * update->rank; k++)
    weights[k] = PetscIsInfOrNanReal(weights[k]) ? 0 : weights[k] * scale(update->eigenvalues[k % update->rank]);
  PetscCall(VecAddMany_Internal(update->rank, V, n, weights, y));
  PetscCall(PetscFree(weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Remove(PETSC_UNUSED PetscReal lambda)
{
  return -1;
}

static PetscReal Variance(PetscReal lambda)
{
  return 1 / (1 + lambda);
}

static PetscReal Shrink(PetscReal lambda)
{
  return expm1(-0.5 * log1p(lambda));
}

/* A sum of semidefinite terms, since the difference from the prior would lose a variance of 1 / lambda to rounding. */
PetscErrorCode LaplaceApplyCovariances(FathomLaplace laplace, PetscInt rank, PetscReal rtol, PetscInt n, const Vec x[],
                                       const Vec y[])
{
  FathomPrior   prior;
  FathomLowRank update;
  Vec          *rest;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  if (laplace->factored.saddle) {
    for (PetscInt j = 0; j < n; j++) PetscCall(VecZeroEntries(y[j]));
    PetscCall(SaddleFactor(laplace->factored.saddle, 1, NULL));
    PetscCall(SaddleSolve(laplace->factored.saddle, 1, n, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  update.rank = rank;
  PetscCall(VecDuplicateVecs(x[0], n, &rest));
  for (PetscInt j = 0; j < n; j++) PetscCall(VecCopy(x[j], rest[j]));
  PetscCall(AddLowRank(&update, update.RU, Remove, update.U, n, x, rest));
  PetscCall(PriorApplyCovariances(prior, rtol, n, rest, y));
  PetscCall(AddLowRank(&update, update.U, Remove, update.RU, n, y, y));
  PetscCall(AddLowRank(&update, update.U, Variance, update.U, n, x, y));
  PetscCall(VecDestroyVecs(n, &rest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceComputeFunctionalVariance(FathomLaplace laplace, Vec b, PetscReal *before, PetscReal *after)
{
  FathomPrior   prior;
  FathomLowRank update;
  Vec           product;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscCall(FathomPriorComputeFunctionalVariance(prior, &update, b, before, after));
  if (!laplace->factored.saddle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(b, &product));
  PetscCall(LaplaceApplyCovariances(laplace, laplace->n, 0, 1, &b, &product));
  PetscCall(VecDot(b, product, after));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceFluctuate(FathomLaplace laplace, PetscInt64 seed, PetscInt first, PetscInt n, const Vec samples[])
{
  FathomPrior   prior;
  FathomLowRank update;
  PetscInt      group, nGroups, nOwn = 0;
  Vec          *own, *Rx;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &group, &nGroups));
  PetscCall(PetscCalloc2(n, &own, n, &Rx));
  for (PetscInt i = group; i < n; i += nGroups, nOwn++) {
    if (laplace->factored.saddle) PetscCall(VecDuplicate(laplace->mean, &Rx[nOwn]));
    PetscCall(FathomPriorSampleFluctuation(prior, seed, first + i, own[nOwn] = samples[i], Rx[nOwn]));
    if (!laplace->factored.saddle)
      PetscCall(AddLowRank(&update, update.U, Shrink, update.RU, 1, &own[nOwn], &own[nOwn]));
    if (n > 20) PetscCall(LaplaceProgress(laplace, "samples", i, PetscMin(i + nGroups, n), n));
  }
  if (laplace->factored.saddle) PetscCall(LaplaceShrinkByFactors(laplace, nOwn, Rx, own));
  for (PetscInt j = 0; j < nOwn; j++) PetscCall(VecDestroy(&Rx[j]));
  PetscCall(PetscFree2(own, Rx));
  for (PetscInt i = 0; i < n; i++) PetscCall(EnsembleShareVec(laplace->ensemble, i, samples[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceFluctuateRoughly(FathomLaplace laplace, PetscInt n, const PetscInt indices[], const Vec x[])
{
  FathomPrior   prior;
  FathomLowRank update;
  FathomDraw   *draws;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscCall(PetscMalloc1(n, &draws));
  for (PetscInt j = 0; j < n; j++) draws[j] = (FathomDraw){laplace->seed, FATHOM_STREAM_PRIOR, indices[j]};
  prior->failure = KSP_CONVERGED_ITERATING;
  PetscCall(PriorFluctuateMany(prior, LaplacePriorTolerance(laplace), n, draws, x));
  PetscCall(PriorCheckSolves(prior));
  PetscCall(AddLowRank(&update, update.U, Shrink, update.RU, n, x, x));
  PetscCall(PetscFree(draws));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSample - Draws samples of the approximate posterior

  Collective on all groups

  Input Parameters:
+ laplace - the approximation
. seed    - the seed
. first   - the index of the first sample, from 0
- n       - the number of samples

  Output Parameter:
. samples - the caller's `n` vectors, like the mean

  Level: beginner

  Notes:
  A sample depends on its seed and its index alone, whatever the ranks and groups. It is made from the prior's sample of
  the same seed and index. An ensemble divides the samples among its groups, and each group gets all.

    A sample whose solve fails has infinite entries.

  If the Hessian was factored, each call factors it about ten times more, so draw many samples at once.


.seealso: `FathomLaplace`, `FathomPriorSample()`, `FathomLaplaceComputeVariance()`
@*/
PetscErrorCode FathomLaplaceSample(FathomLaplace laplace, PetscInt64 seed, PetscInt first, PetscInt n, Vec samples[])
{
  FathomPrior   prior;
  FathomLowRank update;
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscCheck(first >= 0 && n >= 0 && n <= PETSC_INT_MAX - first, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "Cannot draw %" PetscInt_FMT " samples from index %" PetscInt_FMT, n, first);
  PetscCall(PetscLogEventRegister("LaplaceSample", FATHOM_LAPLACE_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, laplace, 0, 0, 0));
  PetscCall(LaplaceFluctuate(laplace, seed, first, n, samples));
  for (PetscInt i = 0; i < n; i++) PetscCall(VecAXPY(samples[i], 1, laplace->mean));
  PetscCall(PetscLogEventEnd(event, laplace, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceApplyCovariance - Multiplies a vector by the approximate posterior covariance

  Collective

  Input Parameters:
+ laplace - the approximation
- x       - the vector

  Output Parameter:
. y - the product, another vector; not finite if a solve fails

  Level: intermediate

.seealso: `FathomLaplace`, `FathomPriorApplyCovariance()`, `FathomLaplaceProbe()`
@*/
PetscErrorCode FathomLaplaceApplyCovariance(FathomLaplace laplace, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidHeaderSpecific(x, VEC_CLASSID, 2);
  PetscValidHeaderSpecific(y, VEC_CLASSID, 3);
  PetscCheck(x != y, laplace->hdr.comm, PETSC_ERR_ARG_IDN, "x and y must be different vectors");
  PetscCall(LaplaceApplyCovariances(laplace, laplace->n, 0, 1, &x, &y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(FathomLaplace laplace, FathomVariance *variance)
{
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(laplace->mean, &diagonal));
  PetscCall(SaddleFactor(laplace->factored.saddle, 1, NULL));
  PetscCall(SaddleInvert(laplace->factored.saddle, diagonal, &variance->trace));
  if (variance->field) PetscCall(VecCopy(diagonal, variance->field));
  if (variance->fieldError) PetscCall(VecZeroEntries(variance->fieldError));
  variance->relativeError = variance->traceError = 0;
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomLaplaceComputeVariance - Estimates the pointwise variances and the traces of the prior and the posterior

  Collective on all groups

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. estimate - the results with their errors; start from `= {0}` and set the vectors that are wanted

  Level: beginner

  Note:
  The estimator and its options are the prior's. Without a rank or a threshold, its tolerance is by default half of
  `FathomLaplaceSetAccuracy()`. Check `estimate->reason`.

.seealso: `FathomLaplace`, `FathomPriorComputeVariance()`, `FathomLaplaceProbe()`
@*/
PetscErrorCode FathomLaplaceComputeVariance(FathomLaplace laplace, FathomEstimate *estimate)
{
  FathomPrior   prior;
  FathomLowRank update;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  /* A standard deviation has half the relative error of its variance, so this leaves four standard errors of room. */
  PetscCall(PriorComputeVarianceTo(prior, &update, laplace->ensemble,
                                   LaplaceChoosesRank(laplace) ? laplace->accuracy / 2 : 1, estimate));
  if (laplace->factored.saddle) PetscCall(Invert(laplace, &estimate->posterior));
  if (laplace->loss && estimate->posterior.field && estimate->reason > 0) {
    if (!laplace->variance) PetscCall(VecDuplicate(laplace->mean, &laplace->variance));
    PetscCall(VecCopy(estimate->posterior.field, laplace->variance));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceProbe - Computes the mean and the variances of the parameter at a point of the mesh

  Collective

  Input Parameters:
+ laplace   - the approximation
. x         - the coordinates, which rank 0 gives
- component - the component of the parameter

  Output Parameters:
+ mean              - the mean, or pass `NULL`
. priorVariance     - the variance under the prior, or pass `NULL`
- posteriorVariance - the variance under the approximate posterior, or pass `NULL`

  Level: beginner

  Note:
  This takes one product with the covariance, and has no sampling error. The prior must have a `DM`.

.seealso: `FathomLaplace`, `FathomLaplaceComputeVariance()`, `FathomLaplaceApplyCovariance()`
@*/
PetscErrorCode FathomLaplaceProbe(FathomLaplace laplace, const PetscReal x[], PetscInt component, PetscReal *mean,
                                  PetscReal *priorVariance, PetscReal *posteriorVariance)
{
  FathomPrior   prior;
  FathomLowRank update;
  DM            dm;
  Mat           B;
  Vec           one, functional;
  PetscReal     value, before, after;
  PetscMPIInt   rank;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCheck(dm, laplace->hdr.comm, PETSC_ERR_SUP,
             "A prior without a DM has no points: use FathomLaplaceApplyCovariance()");
  PetscCallMPI(MPI_Comm_rank(laplace->hdr.comm, &rank));
  PetscCall(FathomPointsCreateInterpolation(dm, rank ? 0 : 1, x, &component, NULL, &B, NULL));
  PetscCall(MatCreateVecs(B, NULL, &one));
  PetscCall(VecSet(one, 1));
  PetscCall(VecDuplicate(laplace->mean, &functional));
  PetscCall(MatMultTranspose(B, one, functional));
  PetscCall(VecDot(functional, laplace->mean, &value));
  PetscCall(LaplaceComputeFunctionalVariance(laplace, functional, &before, &after));
  PetscCall(VecDestroy(&functional));
  PetscCall(VecDestroy(&one));
  PetscCall(MatDestroy(&B));
  if (mean) *mean = value;
  if (priorVariance) *priorVariance = before;
  if (posteriorVariance) *posteriorVariance = after;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceComputeKL - Computes the Kullback-Leibler divergence of the approximate posterior from the prior

  Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. divergence - the divergence, in nats

  Level: intermediate

  Note:
  It is half the sum of log(1 + lambda) - lambda / (1 + lambda), plus the prior's term of the cost at the mean.

.seealso: `FathomLaplace`, `FathomLaplaceGetEigenpairs()`
@*/
PetscErrorCode FathomLaplaceComputeKL(FathomLaplace laplace, PetscReal *divergence)
{
  FathomPrior   prior;
  FathomLowRank update;
  Mat           R;
  Vec           priorMean, shift, product;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscAssertPointer(divergence, 2);
  PetscCall(FathomPriorGetMean(prior, &priorMean));
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(MatCreateVecs(R, &shift, &product));
  PetscCall(VecWAXPY(shift, -1, priorMean, laplace->mean));
  PetscCall(MatMult(R, shift, product));
  PetscCall(VecDot(shift, product, divergence));
  PetscCall(VecDestroy(&shift));
  PetscCall(VecDestroy(&product));
  if (laplace->factored.saddle) *divergence += laplace->factored.logarithm - laplace->factored.informed;
  for (PetscInt k = 0; k < update.rank && !laplace->factored.saddle; k++)
    *divergence += log1p(update.eigenvalues[k]) - update.eigenvalues[k] / (1 + update.eigenvalues[k]);
  *divergence /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomLaplaceComputeEvidence - Computes the logarithm of the probability density of the data under the model

  Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. logarithm - the log-evidence; NaN if the approximation has a flaw, or a misfit is no normalized density

  Level: intermediate

  Note:
  It is minus the cost, less half the sum of ln(1 + lambda) over all eigenvalues and the sum of ln(sigma sqrt(2 pi))
  over the data. The share of the eigenvalues that were left out is estimated from samples. Of two models for the same
  data, the one with the larger evidence is the more probable.

.seealso: `FathomLaplace`, `FathomLaplaceComputeKL()`, `FathomLaplaceEstimateError()`
@*/
PetscErrorCode FathomLaplaceComputeEvidence(FathomLaplace laplace, PetscReal *logarithm)
{
  PetscReal error, misfit, regularization, constant;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  *logarithm = NAN;
  PetscCall(FathomLaplaceEstimateError(laplace, &error));
  if (laplace->reason != FATHOM_LAPLACE_CONVERGED && laplace->reason != FATHOM_LAPLACE_CONVERGED_GIVEN)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomModelComputeCost(laplace->model, laplace->mean, &misfit, &regularization));
  *logarithm = -misfit - regularization - laplace->remainder / 2;
  for (PetscInt k = 0; k < laplace->n; k++) *logarithm -= log1p(laplace->values[k]) / 2;
  for (PetscInt e = 0; e < laplace->model->nEntries; e++) {
    PetscCall(MisfitNormalize(ModelMisfitOf(laplace->model, e), &constant));
    *logarithm -= constant;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
