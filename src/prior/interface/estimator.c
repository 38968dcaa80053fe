/* FathomPrior: the settings of its variance estimator. */
#include "src/prior/interface/prior.h"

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

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`
@*/
PetscErrorCode FathomPriorSetEstimatorTolerances(FathomPrior prior, PetscReal rtol, PetscInt maxSolves)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveReal(prior, rtol, 2);
  PetscValidLogicalCollectiveInt(prior, maxSolves, 3);
  if (rtol == (PetscReal)PETSC_CURRENT) rtol = prior->parts->estimator.rtol;
  else prior->parts->estimator.hasTolerance = PETSC_TRUE;
  if (maxSolves == PETSC_CURRENT) maxSolves = prior->parts->estimator.maxSolves;
  else prior->parts->estimator.hasBudget = PETSC_TRUE;
  PetscCheck(rtol >= 0 && rtol < 1, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The variance estimator's tolerance must be in [0, 1), not %g", (double)rtol);
  PetscCheck(maxSolves >= 2, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The variance estimator needs at least 2 solves, not %" PetscInt_FMT, maxSolves);
  prior->parts->estimator.rtol      = rtol;
  prior->parts->estimator.maxSolves = maxSolves;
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

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`
@*/
PetscErrorCode FathomPriorSetEstimatorSubspace(FathomPrior prior, PetscInt size)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveInt(prior, size, 2);
  PetscCheck(size >= 0, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The variance estimator's subspace cannot have %" PetscInt_FMT " directions", size);
  prior->parts->estimator.subspace = size;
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
  With SuiteSparse, factorizations give the variances of up to 100000 unknowns in three dimensions and 500000 in two.
  Otherwise they take up to two solves for each unknown, and more than 100000 unknowns are refused. Either way is affordable
  if it costs no more than the budget, nor than 1 / rtol^2 solves.

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`
@*/
PetscErrorCode FathomPriorSetEstimatorExact(FathomPrior prior, PetscBool exact)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveBool(prior, exact, 2);
  prior->parts->estimator.exact = PetscBoolToBool3(exact);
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

.seealso: `FathomPrior`, `FathomPriorComputeVariance()`
@*/
PetscErrorCode FathomPriorSetEstimatorSeed(FathomPrior prior, PetscInt64 seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  prior->parts->estimator.seed = seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}
