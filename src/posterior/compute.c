/* FathomLaplace: finding the eigenpairs, judging them, and handing them in and out. */
#include "src/posterior/laplace.h"
#include "src/inverse/model/model.h"
#include <fathom/hints.h>
#include "src/prior/interface/prior.h"
#include "src/sys/progress.h"

static const char *const reasons[] = {
  "DIVERGED_PRIOR",       "DIVERGED_HESSIAN",    "UNSOLVED", "CONVERGED", "CONVERGED_GIVEN", "CONVERGED_TRUNCATED",
  "CONVERGED_INACCURATE", "CONVERGED_INDEFINITE"};
const char *const *const FathomLaplaceReasons = reasons - FATHOM_LAPLACE_DIVERGED_PRIOR;

#define Warn(laplace, ...)                                                                                             \
  PetscFPrintf(LaplaceWorld(laplace), PETSC_STDERR, "Laplace approximation: warning: " __VA_ARGS__)

PetscErrorCode LaplaceReset(FathomLaplace laplace)
{
  PetscFunctionBegin;
  PetscCall(LaplaceAllocate(laplace, 0));
  PetscCall(SaddleDestroy(&laplace->factored.saddle));
  PetscCall(MatDestroy(&laplace->H));
  PetscCall(VecDestroy(&laplace->mean));
  PetscCall(VecDestroy(&laplace->loss));
  PetscCall(VecDestroy(&laplace->variance));
  laplace->nApplications = 0;
  laplace->smallest      = PETSC_MAX_REAL;
  laplace->error         = NAN;
  laplace->next          = NAN;
  laplace->remainder     = 0;
  laplace->largest       = 0;
  laplace->reason        = FATHOM_LAPLACE_UNSOLVED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceAllocate(FathomLaplace laplace, PetscInt n)
{
  PetscFunctionBegin;
  if (laplace->n) {
    PetscCall(VecDestroyVecs(laplace->n + laplace->nSpare, &laplace->U));
    PetscCall(VecDestroyVecs(laplace->n + laplace->nSpare, &laplace->RU));
  }
  PetscCall(PetscFree2(laplace->values, laplace->residuals));
  laplace->n      = n;
  laplace->nSpare = 0;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc2(n, &laplace->values, n, &laplace->residuals));
  PetscCall(VecDuplicateVecs(laplace->mean, n, &laplace->U));
  PetscCall(VecDuplicateVecs(laplace->mean, n, &laplace->RU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceGetUpdate(FathomLaplace laplace, FathomPrior *prior, FathomLowRank *update)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCheck(laplace->reason > 0, laplace->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "There is no Laplace approximation: the state of FathomLaplaceSolve() is %s",
             FathomLaplaceReasons[laplace->reason]);
  PetscCall(FathomModelGetPrior(laplace->model, prior));
  PetscCheck(((PetscObject)*prior)->state == laplace->priorState, laplace->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The prior has changed since the eigenpairs were found: call FathomLaplaceSolve() again");
  *update = (FathomLowRank){.rank = laplace->n, .U = laplace->U, .RU = laplace->RU, .eigenvalues = laplace->values};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceProgress(FathomLaplace laplace, const char what[], PetscInt before, PetscInt done, PetscInt total)
{
  PetscFunctionBegin;
  PetscCall(ProgressReport(laplace->hdr.comm, what, done, total));
  if (laplace->monitor && 10 * (PetscInt64)done / total > 10 * (PetscInt64)before / total)
    PetscCall(
      PetscPrintf(LaplaceWorld(laplace), "  Laplace: %" PetscInt_FMT " of %" PetscInt_FMT " %s\n", done, total, what));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R times a random field that is tied to the mesh differs between groups whose priors or numberings do. */
static PetscErrorCode CheckGroupsShareSpace(FathomLaplace laplace, FathomPrior prior)
{
  PetscInt nGroups;
  Mat      R;
  DM       dm;
  Vec      x, y;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, NULL, &nGroups));
  if (nGroups == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(MatCreateVecs(R, &x, &y));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, dm, x));
  PetscCall(MatMult(R, x, y));
  PetscCall(EnsembleCheckVec(laplace->ensemble, y, 1e-6));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckLayout(FathomLaplace laplace, const char name[], Vec v, Vec like)
{
  char     fault[FATHOM_MESSAGE_LENGTH] = "";
  PetscInt n, expected;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetLocalSize(like, &expected));
  if (n != expected)
    PetscCall(PetscSNPrintf(fault, sizeof(fault),
                            "%s has %" PetscInt_FMT " entries on a rank where the parameter has %" PetscInt_FMT, name,
                            n, expected));
  PetscCall(CheckAllRanks(LaplaceWorld(laplace), PETSC_ERR_ARG_SIZ, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Forgets the old result, of which m may be the mean, and centres a new one at group 0's m. */
static PetscErrorCode Begin(FathomLaplace laplace, Vec m)
{
  FathomPrior prior;
  Vec         priorMean, mean;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(m, VEC_CLASSID, 2);
  PetscCheck(laplace->model, laplace->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomLaplaceSetModel() first");
  PetscCall(FathomModelSetUp(laplace->model));
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomPriorGetMean(prior, &priorMean));
  PetscCall(PriorCheckGaussian(prior, "The Laplace approximation"));
  PetscCall(CheckLayout(laplace, "The point", m, priorMean));
  PetscCall(CheckGroupsShareSpace(laplace, prior));
  PetscCall(VecDuplicate(priorMean, &mean));
  PetscCall(VecCopy(m, mean));
  PetscCall(EnsembleShareVec(laplace->ensemble, 0, mean));
  PetscCall(LaplaceReset(laplace));
  laplace->mean       = mean;
  laplace->priorState = ((PetscObject)prior)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The mean stands for the minimum near it, whose Hessian differs much from its own if the data are very precise. */
static PetscErrorCode Balance(FathomLaplace laplace)
{
  PetscInt  before, after;
  PetscReal products;
  PetscBool gaussNewton;

  PetscFunctionBegin;
  PetscCall(ModelGetGaussNewton(laplace->model, &gaussNewton));
  if (gaussNewton || laplace->gaussNewton) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomModelGetHessianApplications(laplace->model, &before));
  PetscCall(ModelBalanceAdjoints(laplace->model));
  PetscCall(FathomModelGetHessianApplications(laplace->model, &after));
  products = (PetscReal)(after - before);
  PetscCall(EnsembleShareReals(laplace->ensemble, 0, 1, &products));
  laplace->nApplications += (PetscInt)products;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves the Hessian to the mean. Equal misfits there show that the groups have the same PDEs and data. */
PetscErrorCode LaplaceLinearize(FathomLaplace laplace, Mat *H)
{
  PetscReal misfit, regularization, first, failures;

  PetscFunctionBegin;
  if (!laplace->H) PetscCall(ModelCreateHessian(laplace->model, PETSC_FALSE, PETSC_TRUE, &laplace->H));
  *H = laplace->H;
  PetscCall(FathomMatSetGaussNewton(*H, laplace->gaussNewton));
  PetscCall(FathomModelSetHessianPoint(laplace->model, laplace->mean));
  PetscCall(FathomModelComputeCost(laplace->model, laplace->mean, &misfit, &regularization));
  failures = PetscIsInfOrNanReal(misfit + regularization) ? 1 : 0;
  PetscCall(EnsembleSumReals(laplace->ensemble, 1, &failures));
  if (failures > 0) {
    laplace->reason = FATHOM_LAPLACE_DIVERGED_HESSIAN;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  first = misfit;
  PetscCall(EnsembleShareReals(laplace->ensemble, 0, 1, &first));
  PetscCall(CheckAllRanks(LaplaceWorld(laplace), PETSC_ERR_ARG_INCOMP,
                          PetscIsCloseAtTol(misfit, first, 1e-4, 1e-4)
                            ? NULL
                            : "The groups of the ensemble find different misfits at the same point: they must "
                              "have the same PDEs, data and noise"));
  PetscCall(Balance(laplace));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block holds no more directions of an eigenspace than it has columns, so a full count of copies may be short. */
static PetscErrorCode JudgeMultiplicity(FathomLaplace laplace, const FathomSpectrum *spectrum)
{
  const PetscInt   b      = laplace->blockSize;
  const PetscReal *values = laplace->values;

  PetscFunctionBegin;
  if (b == 1 || spectrum->subspace == spectrum->dimension) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < laplace->n - b; k++) {
    if (values[k] < 0.1 || values[k + b - 1] < 0.999 * values[k] || values[laplace->n - 1] > 0.9 * values[k]) continue;
    laplace->reason = FATHOM_LAPLACE_CONVERGED_INACCURATE;
    PetscCall(Warn(laplace, "the eigenvalue %g fills a block, and may have more copies; raise -laplace_block_size\n",
                   (double)values[k]));
    break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The flaws of a rank or a threshold of the caller's that show in the spectrum itself. */
static PetscErrorCode JudgeSpectrum(FathomLaplace laplace, const FathomSpectrum *spectrum)
{
  const PetscReal cutoff = laplace->threshold > 0 ? PetscMin(laplace->threshold, 1) : 1;
  PetscReal       next = laplace->next, worst = 0;

  PetscFunctionBegin;
  if (!laplace->exact && laplace->rank > spectrum->dimension)
    PetscCall(Warn(laplace, "rank %" PetscInt_FMT " is lowered to the dimension, %" PetscInt_FMT "\n", laplace->rank,
                   spectrum->dimension));
  if (laplace->n == spectrum->subspace && laplace->n < spectrum->dimension) next = laplace->values[laplace->n - 1];
  if (next > cutoff) {
    laplace->reason = FATHOM_LAPLACE_CONVERGED_TRUNCATED;
    PetscCall(Warn(laplace,
                   "the spectrum is cut off at %.3g, above %.3g, so the variances are too large; without a rank and a "
                   "threshold, -laplace keeps enough\n",
                   (double)next, (double)cutoff));
  }
  for (PetscInt k = 0; k < laplace->n; k++) worst = PetscMax(worst, laplace->residuals[k] / (1 + laplace->values[k]));
  if (worst > 0.25) {
    laplace->reason = FATHOM_LAPLACE_CONVERGED_INACCURATE;
    PetscCall(Warn(laplace, "a residual is %.2g of 1 + its eigenvalue; raise -laplace_passes\n", (double)worst));
  }
  PetscCall(JudgeMultiplicity(laplace, spectrum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The flaws that any approximation may have, and a failure. The gravest so far is the reason. */
static PetscErrorCode Judge(FathomLaplace laplace)
{
  /* Solves to 1e-12 are squared in the curvature along a vector, but not in the entries of a dense Hessian. */
  const PetscReal noise = (laplace->exact ? 1e-12 : 1e-20) * laplace->largest;

  PetscFunctionBegin;
  if (laplace->reason < 0) {
    PetscCall(Warn(laplace, "there are no eigenpairs, because a solve with the %s failed\n",
                   laplace->reason == FATHOM_LAPLACE_DIVERGED_PRIOR ? "prior" : "PDE"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* The point is no minimum, or the products are wrong: there is nothing to be near to. */
  if (laplace->smallest <= -1) laplace->error = INFINITY;
  else if (PetscAbsReal(laplace->error) > laplace->accuracy) {
    const PetscBool advised = (PetscBool)(LaplaceChoosesRank(laplace) || laplace->next > 1);

    laplace->reason = PetscMax(laplace->reason, FATHOM_LAPLACE_CONVERGED_TRUNCATED);
    PetscCall(Warn(laplace, "the eigenvalues that are left out make some standard deviations %.1f%% too %s%s\n",
                   100 * (double)PetscAbsReal(laplace->error), laplace->error > 0 ? "large" : "small",
                   advised ? "" : "; without a rank and a threshold, -laplace keeps enough"));
  }
  if (laplace->gaussNewton && laplace->smallest < -0.01 && laplace->reason != FATHOM_LAPLACE_CONVERGED_INACCURATE) {
    laplace->reason = FATHOM_LAPLACE_CONVERGED_INACCURATE;
    PetscCall(Warn(laplace,
                   "the eigenvalue %.3g of a Gauss-Newton Hessian shows the error of its solves; lower "
                   "-model_incremental_rtol and the tolerance of the PDE's solver\n",
                   (double)laplace->smallest));
  } else if (laplace->smallest <= -1 && laplace->smallest > -noise) {
    laplace->reason = FATHOM_LAPLACE_CONVERGED_INACCURATE;
    PetscCall(
      Warn(laplace, "beside an eigenvalue of %.3g, the small ones are lost to rounding\n", (double)laplace->largest));
  } else if (!laplace->gaussNewton && laplace->smallest <= -1) {
    laplace->reason = FATHOM_LAPLACE_CONVERGED_INDEFINITE;
    PetscCall(Warn(laplace,
                   "an eigenvalue is at most %.3g, so the point is no minimum and such directions keep the prior's "
                   "variance; converge the optimizer or use -laplace_gauss_newton\n",
                   (double)laplace->smallest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSolve - Finds the eigenpairs that make up the approximation at a point

  Collective on all groups

  Input Parameters:
+ laplace - the approximation
- m       - the point that the optimizer returned, which is copied; an ensemble uses that of group 0

  Options Database Key:
. -laplace_view - view the approximation afterwards

  Level: beginner

  Notes:
  The model's Hessians move to `m`, with its present data, wherever the optimizer left them.

  Without a rank or a threshold, the solve keeps as much of both ends of the spectrum as the accuracy needs, and makes sure
  that the point is a minimum. With either, `FathomLaplaceEstimateError()` does both checks.

  A failed solve is no error: see `FathomLaplaceGetReason()`. Every reason but `FATHOM_LAPLACE_CONVERGED` comes with a
  warning on standard error.

.seealso: `FathomLaplace`, `FathomLaplaceSetRank()`, `FathomLaplaceSetSubspace()`, `FathomLaplaceGetEigenpairs()`
@*/
PetscErrorCode FathomLaplaceSolve(FathomLaplace laplace, Vec m)
{
  FathomSpectrum spectrum = {0};
  PetscLogEvent  event;
  PetscInt       group;
  Mat            H;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCall(PetscLogEventRegister("LaplaceSolve", FATHOM_LAPLACE_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, laplace, 0, 0, 0));
  PetscCall(Begin(laplace, m));
  PetscCall(LaplaceLinearize(laplace, &H));
  if (!laplace->reason) PetscCall((laplace->exact ? LaplaceSolveExactly : LaplaceEigensolve)(laplace, H, &spectrum));
  PetscCall(FathomMatSetGaussNewton(H, PETSC_FALSE));
  if (!laplace->reason) laplace->reason = FATHOM_LAPLACE_CONVERGED;
  if (laplace->reason > 0 && !LaplaceChoosesRank(laplace)) PetscCall(JudgeSpectrum(laplace, &spectrum));
  PetscCall(Judge(laplace));
  PetscCall(PetscLogEventEnd(event, laplace, 0, 0, 0));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &group, NULL));
  if (!group) PetscCall(PetscObjectViewFromOptions((PetscObject)laplace, NULL, "-laplace_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceEstimateError - Estimates how far the standard deviations are from those of the whole spectrum

  Collective on all groups

  Input Parameter:
. laplace - the approximation, with a positive reason

  Output Parameter:
. error - the largest relative error that was found at a dof, positive if the standard deviation is too large; it is
          infinite if the point is no minimum or a solve fails

  Level: beginner

  Notes:
  A solve that chose its rank, or was exact, knows the error already. Otherwise this moves the model's Hessians to the
  mean and applies them up to some dozens of times. After `FathomLaplaceComputeVariance()` it finds the worst dof more surely.

  It also looks for eigenvalues at or below -1. What it finds may change `FathomLaplaceGetReason()`, with a warning.

.seealso: `FathomLaplace`, `FathomLaplaceSetAccuracy()`, `FathomLaplaceSetFunctionals()`
@*/
PetscErrorCode FathomLaplaceEstimateError(FathomLaplace laplace, PetscReal *error)
{
  FathomPrior   prior;
  FathomLowRank update;
  Mat           H;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscAssertPointer(error, 2);
  if (PetscIsNanReal(laplace->error)) {
    PetscCall(LaplaceLinearize(laplace, &H));
    if (laplace->reason > 0) PetscCall(LaplaceSeekNegativeCurvature(laplace));
    if (laplace->reason > 0 && laplace->smallest > -1) PetscCall(LaplaceMeasureError(laplace, NULL));
    PetscCall(FathomMatSetGaussNewton(H, PETSC_FALSE));
    PetscCall(Judge(laplace));
  }
  *error = laplace->reason > 0 ? laplace->error : INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetReason - Gets how the last `FathomLaplaceSolve()` ended

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. reason - the reason, which `FathomLaplaceReasons[]` names; positive if there are eigenpairs

  Level: beginner

.seealso: `FathomLaplace`, `FathomLaplaceReason`
@*/
PetscErrorCode FathomLaplaceGetReason(FathomLaplace laplace, FathomLaplaceReason *reason)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(reason, 2);
  *reason = laplace->reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetHessianApplications - Gets how often the last `FathomLaplaceSolve()` applied the Hessian

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. n - the count, over all groups

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetSubspace()`
@*/
PetscErrorCode FathomLaplaceGetHessianApplications(FathomLaplace laplace, PetscInt *n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(n, 2);
  *n = laplace->nApplications;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetMean - Gets the point at which the approximation was made

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. m - the point, which the approximation owns; `NULL` before a solve

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSolve()`
@*/
PetscErrorCode FathomLaplaceGetMean(FathomLaplace laplace, Vec *m)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(m, 2);
  *m = laplace->mean;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomLaplaceGetEigenpairs - Gets the eigenpairs, which the approximation owns

  Not Collective

  Input Parameter:
. laplace - the approximation, with a positive reason

  Output Parameters:
+ n       - their number, or pass `NULL`
. values  - the eigenvalues, from the largest, or pass `NULL`
- vectors - the eigenvectors, orthonormal in the inner product of the prior's precision, or pass `NULL`

  Level: beginner

  Note:
  If the Hessian was factored, these are only its leading pairs, and do not make up the approximation.

.seealso: `FathomLaplace`, `FathomLaplaceGetResiduals()`, `FathomLaplaceSetEigenpairs()`, `FathomLaplaceIsFactored()`
@*/
PetscErrorCode FathomLaplaceGetEigenpairs(FathomLaplace laplace, PetscInt *n, const PetscReal *values[],
                                          const Vec *vectors[])
{
  FathomPrior   prior;
  FathomLowRank update;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  if (n) *n = laplace->n;
  if (values) *values = laplace->values;
  if (vectors) *vectors = laplace->U;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomLaplaceGetResiduals - Gets the norm of H u - lambda R u for each eigenpair, in the inner product of inv(R)

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. residuals - the norms, or `NULL` if `FathomLaplaceSolve()` has not found the pairs

  Level: intermediate

  Note:
  A true eigenvalue lies within its residual of each computed one, and the error is usually nearer to the square of the
  residual over the eigenvalue. The errors of the solves inside H are not included.

.seealso: `FathomLaplace`, `FathomLaplaceGetEigenpairs()`, `FathomModelSetIncrementalTolerance()`
@*/
PetscErrorCode FathomLaplaceGetResiduals(FathomLaplace laplace, const PetscReal *residuals[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(residuals, 2);
  *residuals = laplace->reason > 0 && laplace->reason != FATHOM_LAPLACE_CONVERGED_GIVEN ? laplace->residuals : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Probes U^T R U = I with one random combination of the columns. */
static PetscErrorCode CheckOrthonormal(FathomLaplace laplace)
{
  const PetscInt n = laplace->n;
  PetscReal     *given, *found;
  const char    *fault = NULL;
  Vec            x;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &given, n, &found));
  PetscCall(FathomRandomFill(0, FATHOM_STREAM_PROBE, 0, 0, n, given));
  PetscCall(VecDuplicate(laplace->mean, &x));
  PetscCall(VecMAXPBY(x, n, given, 0, laplace->U));
  PetscCall(VecMDot(x, n, laplace->RU, found));
  for (PetscInt k = 0; k < n; k++)
    if (!(PetscAbsReal(found[k] - given[k]) <= 1e-4))
      fault = "The eigenvectors are not orthonormal in the inner product of the prior's precision: they may belong to "
              "another prior";
  PetscCall(VecDestroy(&x));
  PetscCall(PetscFree2(given, found));
  PetscCall(CheckAllRanks(LaplaceWorld(laplace), PETSC_ERR_ARG_INCOMP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetEigenpairs - Makes the approximation from eigenpairs that were found elsewhere, such as a checkpoint

  Collective on all groups

  Input Parameters:
+ laplace - the approximation
. m       - the point
. n       - the number of pairs
. values  - the eigenvalues, from the largest, all above -1
- vectors - the eigenvectors, which must be orthonormal in the inner product of the prior's precision

  Level: intermediate

  Note:
  Everything is copied, and must not be the approximation's own. Every group passes all pairs.

.seealso: `FathomLaplace`, `FathomLaplaceGetEigenpairs()`, `FathomLaplaceSolve()`
@*/
PetscErrorCode FathomLaplaceSetEigenpairs(FathomLaplace laplace, Vec m, PetscInt n, const PetscReal values[],
                                          const Vec vectors[])
{
  FathomPrior prior;
  Mat         R;
  PetscInt    group, nGroups;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCheck(n >= 0, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "Cannot have %" PetscInt_FMT " eigenpairs", n);
  PetscCheck(!n || (values != laplace->values && vectors != laplace->U), laplace->hdr.comm, PETSC_ERR_ARG_IDN,
             "The eigenpairs are the approximation's own: pass copies");
  for (PetscInt k = 0; k < n; k++)
    PetscCheck(IsPositive(1 + values[k]) && (!k || values[k] <= values[k - 1]), laplace->hdr.comm,
               PETSC_ERR_ARG_OUTOFRANGE,
               "Eigenvalue %" PetscInt_FMT " is %g: they must be finite, above -1, and sorted from the largest", k,
               (double)values[k]);
  PetscCall(Begin(laplace, m));
  PetscCall(LaplaceAllocate(laplace, n));
  PetscCall(PetscArraycpy(laplace->values, values, n));
  for (PetscInt k = 0; k < n; k++) {
    PetscCall(CheckLayout(laplace, "An eigenvector", vectors[k], laplace->mean));
    PetscCall(VecCopy(vectors[k], laplace->U[k]));
  }
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &group, &nGroups));
  for (PetscInt k = group; k < n; k += nGroups) PetscCall(MatMult(R, laplace->U[k], laplace->RU[k]));
  for (PetscInt k = 0; k < n; k++) PetscCall(EnsembleShareVec(laplace->ensemble, k, laplace->RU[k]));
  if (n) PetscCall(CheckOrthonormal(laplace));
  if (n) laplace->largest = values[0];
  laplace->reason = FATHOM_LAPLACE_CONVERGED_GIVEN;
  PetscFunctionReturn(PETSC_SUCCESS);
}
