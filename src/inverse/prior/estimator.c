/* FathomPrior: the settings of its variance estimator. */
#include "src/inverse/prior/prior.h"

static const char *const reasons[] = {"DIVERGED_SOLVE", "DIVERGED_MAX_SOLVES", "ITERATING", "CONVERGED_RTOL",
                                      "CONVERGED_EXACT"};
const char *const *const FathomEstimatorReasons = &reasons[-FATHOM_ESTIMATOR_DIVERGED_SOLVE];

/*@
  FathomPriorSetEstimatorTolerances - Sets when the variance estimator stops

  Logically Collective

  Input Parameters:
+ prior     - the prior
. rtol      - the relative error of the pointwise variance, as a root mean square; 0.04 by default
- maxSolves - the most solves with K, at least 2; 2000 by default

  Options Database Keys:
+ -prior_estimator_rtol rtol    - the tolerance
- -prior_estimator_max_solves n - the budget

  Level: intermediate

  Note:
  `PETSC_CURRENT` keeps a value. Until they are set, a `FathomLaplace` that chooses its rank tightens both to suit its
  accuracy.

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`, `FathomPriorGetEstimatorTolerances()`
@*/
PetscErrorCode FathomPriorSetEstimatorTolerances(FathomPrior prior, PetscReal rtol, PetscInt maxSolves)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveReal(prior, rtol, 2);
  PetscValidLogicalCollectiveInt(prior, maxSolves, 3);
  if (rtol == (PetscReal)PETSC_CURRENT) rtol = prior->estimator.rtol;
  else prior->estimator.hasTolerance = PETSC_TRUE;
  if (maxSolves == PETSC_CURRENT) maxSolves = prior->estimator.maxSolves;
  else prior->estimator.hasBudget = PETSC_TRUE;
  PetscCheck(rtol >= 0 && rtol < 1, FathomPriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The variance estimator's tolerance must be in [0, 1), not %g", (double)rtol);
  PetscCheck(maxSolves >= 2, FathomPriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The variance estimator needs at least 2 solves, not %" PetscInt_FMT, maxSolves);
  prior->estimator.rtol      = rtol;
  prior->estimator.maxSolves = maxSolves;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetEstimatorTolerances - Gets what `FathomPriorSetEstimatorTolerances()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameters:
+ rtol      - the tolerance, or pass `NULL`
- maxSolves - the budget, or pass `NULL`

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetEstimatorTolerances()`
@*/
PetscErrorCode FathomPriorGetEstimatorTolerances(FathomPrior prior, PetscReal *rtol, PetscInt *maxSolves)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  if (rtol) *rtol = prior->estimator.rtol;
  if (maxSolves) *maxSolves = prior->estimator.maxSolves;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetEstimatorSubspace - Sets how many smooth directions the variance estimator treats exactly

  Logically Collective

  Input Parameters:
+ prior - the prior
- size  - 96 by default; 0 leaves everything to the samples

  Options Database Key:
. -prior_estimator_subspace n - the size

  Level: advanced

  Note:
  Each direction costs one solve and two vectors. The estimator takes fewer where they would use more than half of its
  solves, or half of the directions that the update leaves.

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`, `FathomPriorGetEstimatorSubspace()`
@*/
PetscErrorCode FathomPriorSetEstimatorSubspace(FathomPrior prior, PetscInt size)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveInt(prior, size, 2);
  PetscCheck(size >= 0, FathomPriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The variance estimator's subspace cannot have %" PetscInt_FMT " directions", size);
  prior->estimator.subspace = size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetEstimatorSubspace - Gets what `FathomPriorSetEstimatorSubspace()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. size - the size

  Level: advanced

.seealso: `FathomPrior`, `FathomPriorSetEstimatorSubspace()`
@*/
PetscErrorCode FathomPriorGetEstimatorSubspace(FathomPrior prior, PetscInt *size)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(size, 2);
  *size = prior->estimator.subspace;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetEstimatorExact - Sets whether the variance is computed exactly, or from samples

  Logically Collective

  Input Parameters:
+ prior - the prior
- exact - the choice; by default the variance is exact wherever that is affordable

  Options Database Key:
. -prior_estimator_exact (true|false) - the choice

  Level: intermediate

  Note:
  With MUMPS, sparse factorizations give the variances of up to 50000 unknowns in three dimensions and 300000 in two.
  Otherwise they take up to two solves for each unknown, and more than 100000 unknowns are refused. Either way is affordable
  if it costs no more than the budget, nor than 1 / rtol^2 solves.

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`, `FathomPriorGetEstimatorExact()`
@*/
PetscErrorCode FathomPriorSetEstimatorExact(FathomPrior prior, PetscBool exact)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveBool(prior, exact, 2);
  prior->estimator.exact = PetscBoolToBool3(exact);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetEstimatorExact - Gets what `FathomPriorSetEstimatorExact()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. exact - whether the variance is exact whatever it costs

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetEstimatorExact()`
@*/
PetscErrorCode FathomPriorGetEstimatorExact(FathomPrior prior, PetscBool *exact)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(exact, 2);
  *exact = PetscBool3ToBool(prior->estimator.exact);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetEstimatorSeed - Sets the seed of the variance estimator

  Logically Collective

  Input Parameters:
+ prior - the prior
- seed  - any number; 0 by default

  Options Database Key:
. -prior_estimator_seed seed - the seed

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`, `FathomPriorGetEstimatorSeed()`
@*/
PetscErrorCode FathomPriorSetEstimatorSeed(FathomPrior prior, PetscInt64 seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  prior->estimator.seed = seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetEstimatorSeed - Gets what `FathomPriorSetEstimatorSeed()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. seed - the seed

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetEstimatorSeed()`
@*/
PetscErrorCode FathomPriorGetEstimatorSeed(FathomPrior prior, PetscInt64 *seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(seed, 2);
  *seed = prior->estimator.seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPriorSetEstimatorMonitor - Sets the function that hears of the progress of the variance estimator

  Logically Collective

  Input Parameters:
+ prior   - the prior
. monitor - the function, such as `FathomEstimatorMonitorDefault()`; or `NULL`
- ctx     - its context

  Options Database Key:
. -prior_estimator_monitor (true|false) - prints the progress

  Level: intermediate

  Note:
  In an ensemble, only the first group calls it.

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`, `FathomEstimatorMonitorFn`
@*/
PetscErrorCode FathomPriorSetEstimatorMonitor(FathomPrior prior, FathomEstimatorMonitorFn *monitor, void *ctx)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  prior->estimator.monitor = monitor;
  prior->estimator.ctx     = ctx;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomEstimatorMonitorDefault - Prints a line on the progress of the variance estimator

  Collective

  Input Parameters:
+ prior    - the prior
. estimate - the figures so far; the errors are infinite until there are any
- ctx      - an ASCII viewer, or `NULL` for standard output

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetEstimatorMonitor()`
@*/
PetscErrorCode FathomEstimatorMonitorDefault(FathomPrior prior, const FathomEstimate *estimate, void *ctx)
{
  const FathomVariance *variance     = &estimate->posterior;
  PetscViewer           viewer       = ctx;
  char                  figures[128] = "";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  if (!viewer) PetscCall(PetscViewerASCIIGetStdout(FathomPriorComm(prior), &viewer));
  if (!PetscIsInfOrNanReal(variance->relativeError))
    PetscCall(PetscSNPrintf(figures, sizeof(figures), ", relative error %.4f, trace %.6g +- %.2g",
                            (double)variance->relativeError, (double)variance->trace, (double)variance->traceError));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  Variance: %5" PetscInt_FMT " solves%s%s%s\n", estimate->solves, figures,
                                   estimate->reason ? ", " : "",
                                   estimate->reason ? FathomEstimatorReasons[estimate->reason] : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}
