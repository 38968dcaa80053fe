/* FathomPrior: its mean. */
#include "src/prior/interface/prior.h"
#include "src/fem/space.h"
#include <fathom/field.h>
#include "src/io/expression.h"
#include "src/io/list.h"
#include "src/linalg/check.h"
#include "src/linalg/range.h"

static PetscErrorCode SetByComponent(FathomPrior prior)
{
  FathomSpace space = NULL;
  PetscInt    n;

  PetscFunctionBegin;
  if (prior->given[0] || !prior->dm) PetscCall(VecGetBlockSize(prior->mean, &n));
  else {
    PetscCall(SpaceGet(prior->dm, &space));
    n = space->element.nComponents;
  }
  PetscCheck(n == prior->parts->mean.n, PriorComm(prior), PETSC_ERR_ARG_SIZ,
             "The prior's mean has %" PetscInt_FMT " values for %" PetscInt_FMT " components", prior->parts->mean.n, n);
  for (PetscInt c = 0; c < n; c++) {
    if (space) PetscCall(SpaceSetComponent(space, c, prior->parts->mean.values[c], prior->mean));
    else PetscCall(VecStrideSet(prior->mean, c, prior->parts->mean.values[c]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(FathomPrior prior)
{
  PetscReal size;

  PetscFunctionBegin;
  PetscCheck(prior->dm, PriorComm(prior), PETSC_ERR_SUP,
             "A prior without a DM cannot load its mean; fill the vector of FathomPriorGetMean()");
  if (TextIsMap(prior->parts->mean.path)) PetscCall(FathomFieldFill(prior->dm, prior->parts->mean.path, prior->mean));
  else PetscCall(FathomFieldLoad(prior->dm, prior->parts->mean.path, prior->parts->mean.name, prior->mean));
  PetscCall(VecNorm(prior->mean, NORM_1, &size));
  PetscCheck(!PetscIsInfOrNanReal(size), PriorComm(prior), PETSC_ERR_FILE_UNEXPECTED,
             "The prior's mean in %s is not finite", prior->parts->mean.path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorSetUpMean(FathomPrior prior)
{
  PetscFunctionBegin;
  if (prior->parts->mean.field) PetscCall(VecCopy(prior->parts->mean.field, prior->mean));
  else if (prior->parts->mean.n == 1) PetscCall(VecSet(prior->mean, prior->parts->mean.values[0]));
  else PetscCall(prior->parts->mean.n ? SetByComponent(prior) : Load(prior));
  prior->parts->mean.current = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A caller may hold the vector already, and then sees the change at once. */
static PetscErrorCode Changed(FathomPrior prior, Vec field)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&prior->parts->mean.field));
  prior->parts->mean.field   = field;
  prior->parts->mean.current = PETSC_FALSE;
  PetscCall(PetscObjectStateIncrease((PetscObject)prior));
  if (prior->mean) PetscCall(PriorSetUpMean(prior));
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
  PetscCheck(n > 0 && n <= FATHOM_PRIOR_MAX_COMPONENTS, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's mean takes from 1 to %d constants, not %" PetscInt_FMT, FATHOM_PRIOR_MAX_COMPONENTS, n);
  PetscAssertPointer(values, 3);
  for (PetscInt c = 0; c < n; c++)
    PetscCheck(!PetscIsInfOrNanReal(values[c]), PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
               "The prior's mean must be finite, not %g", (double)values[c]);
  PetscCall(PetscArraycpy(prior->parts->mean.values, values, n));
  prior->parts->mean.n = n;
  PetscCall(Changed(prior, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPriorSetMean - Sets the mean of a prior to a copy of a vector

  Collective

  Input Parameters:
+ prior - the prior
- mean  - the vector

  Options Database Key:
. -prior_mean value - an expression in the coordinates, a raster, or the VTU file of another run; see `FathomFieldFill()`

  Level: beginner

.seealso: `FathomPriorSetConstantMean()`, `FathomPriorLoadMean()`, `FathomPriorGetMean()`
@*/
PetscErrorCode FathomPriorSetMean(FathomPrior prior, Vec mean)
{
  Vec copy;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(PriorCreateVec(prior, &copy));
  PetscCall(VecCheckLike_Internal(mean, "The mean", copy, "the prior's space"));
  PetscCall(VecCopy(mean, copy));
  prior->parts->mean.n = 0;
  PetscCall(Changed(prior, copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorFill(FathomPrior prior, const char text[], Vec *v)
{
  FathomList list;
  PetscReal *values;
  PetscInt   N;

  PetscFunctionBegin;
  PetscCall(PriorCreateVec(prior, v));
  if (prior->dm) {
    PetscCall(FieldFillOrDestroy(prior->dm, text, v));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetSize(*v, &N));
  PetscCall(ListSplit(text, &list));
  PetscCheck(list.n == 1 || list.n == N, PriorComm(prior), PETSC_ERR_USER_INPUT,
             "There are %" PetscInt_FMT " values for %" PetscInt_FMT
             " unknowns in \"%.200s\"; give one for all, or one for each",
             list.n, N, text);
  PetscCall(PetscMalloc1(N, &values));
  for (PetscInt i = 0; i < N; i++)
    PetscCall(ExpressionEvaluateNumber(PriorComm(prior), list.items[i % list.n], &values[i]));
  PetscCall(VecScatterValues_Internal(values, *v));
  PetscCall(PetscFree(values));
  PetscCall(ListReset(&list));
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
  PetscCall(PetscStrncpy(prior->parts->mean.path, path, sizeof(prior->parts->mean.path)));
  PetscCall(PetscStrncpy(prior->parts->mean.name, name ? name : "mean", sizeof(prior->parts->mean.name)));
  prior->parts->mean.n = 0;
  PetscCall(Changed(prior, NULL));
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
