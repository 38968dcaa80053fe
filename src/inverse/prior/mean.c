/* FathomPrior: its mean. */
#include "src/inverse/prior/prior.h"
#include <fathom/field.h>

static PetscErrorCode SetByComponent(FathomPrior prior)
{
  FathomSpace space = NULL;
  PetscInt    n;

  PetscFunctionBegin;
  if (prior->given[0]) PetscCall(VecGetBlockSize(prior->mean, &n));
  else {
    PetscCall(FathomSpaceGet(prior->dm, &space));
    n = space->element.nComponents;
  }
  PetscCheck(n == prior->nMean, FathomPriorComm(prior), PETSC_ERR_ARG_SIZ,
             "The prior's mean has %" PetscInt_FMT " values for %" PetscInt_FMT " components", prior->nMean, n);
  for (PetscInt c = 0; c < n; c++) {
    if (space) PetscCall(FathomSpaceSetComponent(space, c, prior->meanValues[c], prior->mean));
    else PetscCall(VecStrideSet(prior->mean, c, prior->meanValues[c]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(FathomPrior prior)
{
  PetscReal size;

  PetscFunctionBegin;
  PetscCheck(prior->dm, FathomPriorComm(prior), PETSC_ERR_SUP,
             "A prior without a DM cannot load its mean; fill the vector of FathomPriorGetMean()");
  PetscCall(FathomFieldLoad(prior->dm, prior->meanPath, prior->meanName, prior->mean));
  PetscCall(VecNorm(prior->mean, NORM_1, &size));
  PetscCheck(!PetscIsInfOrNanReal(size), FathomPriorComm(prior), PETSC_ERR_FILE_UNEXPECTED,
             "The prior's mean in %s is not finite", prior->meanPath);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSetUpMean(FathomPrior prior)
{
  PetscFunctionBegin;
  if (prior->nMean == 1) PetscCall(VecSet(prior->mean, prior->meanValues[0]));
  else PetscCall(prior->nMean ? SetByComponent(prior) : Load(prior));
  prior->meanCurrent = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A caller may hold the vector already, and then sees the change at once. */
static PetscErrorCode Changed(FathomPrior prior)
{
  PetscFunctionBegin;
  prior->meanCurrent = PETSC_FALSE;
  PetscCall(PetscObjectStateIncrease((PetscObject)prior));
  if (prior->mean) PetscCall(FathomPriorSetUpMean(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetConstantMean - Makes the mean of a prior constant in space

  Collective

  Input Parameters:
+ prior  - the prior
. n      - 1, or the number of components
- values - the constants

  Options Database Key:
. -prior_mean a,b,... - the constants

  Level: beginner

  Note:
  With `FathomPriorSetOperators()`, the components are those of the block size.

.seealso: `FathomPrior`, `FathomPriorLoadMean()`, `FathomPriorGetMean()`
@*/
PetscErrorCode FathomPriorSetConstantMean(FathomPrior prior, PetscInt n, const PetscReal values[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCheck(n > 0 && n <= FATHOM_PRIOR_MAX_COMPONENTS, FathomPriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's mean takes from 1 to %d constants, not %" PetscInt_FMT, FATHOM_PRIOR_MAX_COMPONENTS, n);
  PetscAssertPointer(values, 3);
  for (PetscInt c = 0; c < n; c++)
    PetscCheck(!PetscIsInfOrNanReal(values[c]), FathomPriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
               "The prior's mean must be finite, not %g", (double)values[c]);
  PetscCall(PetscArraycpy(prior->meanValues, values, n));
  prior->nMean = n;
  PetscCall(Changed(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorLoadMean - Takes the mean of a prior from a file

  Collective

  Input Parameters:
+ prior - the prior
. path  - a file of `FathomFieldSave()`, from any number of ranks
- name  - the name of the field in it, or `NULL` for "mean"

  Options Database Keys:
+ -prior_mean_file path - the file
- -prior_mean_name name - the field

  Level: intermediate

  Note:
  The file is read when the prior is set up.

.seealso: `FathomPrior`, `FathomPriorSetConstantMean()`, `FathomPriorGetMean()`, `FathomFieldLoad()`
@*/
PetscErrorCode FathomPriorLoadMean(FathomPrior prior, const char path[], const char name[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(path, 2);
  PetscCall(PetscStrncpy(prior->meanPath, path, sizeof(prior->meanPath)));
  PetscCall(PetscStrncpy(prior->meanName, name ? name : "mean", sizeof(prior->meanName)));
  prior->nMean = 0;
  PetscCall(Changed(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetMean - Gets the mean of a prior

  Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. mean - the prior's own vector; write to it to give the prior any mean

  Level: beginner

.seealso: `FathomPrior`, `FathomPriorSetConstantMean()`, `FathomPriorLoadMean()`
@*/
PetscErrorCode FathomPriorGetMean(FathomPrior prior, Vec *mean)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(mean, 2);
  PetscCall(FathomPriorSetUp(prior));
  *mean = prior->mean;
  PetscFunctionReturn(PETSC_SUCCESS);
}
