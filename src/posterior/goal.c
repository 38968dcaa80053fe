/* FathomLaplace: whether it is wanted, and how accurately. */
#include "src/posterior/laplace.h"

/*@
  FathomLaplaceSetEnabled - Sets whether a `FathomStudy` computes the approximation

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- enabled - whether it does

  Options Database Key:
. -laplace (true|false) - the choice

  Level: beginner

  Note:
  Unless told, a study does if the approximation has a rank or a threshold or is exact, or if the options database has
  `-laplace_threshold`, `-laplace_accuracy` or `-laplace_gauss_newton`.

.seealso: `FathomLaplace`, `FathomLaplaceGetEnabled()`, `FathomStudyGetLaplace()`
@*/
PetscErrorCode FathomLaplaceSetEnabled(FathomLaplace laplace, PetscBool enabled)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidLogicalCollectiveBool(laplace, enabled, 2);
  laplace->enabled = PetscBoolToBool3(enabled);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetEnabled - Gets what `FathomLaplaceSetEnabled()` sets

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. enabled - whether a study computes the approximation

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetEnabled()`
@*/
PetscErrorCode FathomLaplaceGetEnabled(FathomLaplace laplace, PetscBool *enabled)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(enabled, 2);
  *enabled = laplace->enabled == PETSC_BOOL3_UNKNOWN ? PetscNot(LaplaceChoosesRank(laplace))
                                                     : PetscBool3ToBool(laplace->enabled);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetAccuracy - Sets how far a standard deviation may be from that of the whole spectrum

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- accuracy - the relative error, by default 0.02

  Options Database Key:
. -laplace_accuracy a - the error

  Level: intermediate

  Note:
  Without a rank or a threshold, the eigensolver goes on until the largest error that it finds is a third of this. With
  either, `FathomLaplaceEstimateError()` warns of an error above it.

.seealso: `FathomLaplace`, `FathomLaplaceSetRank()`
@*/
PetscErrorCode FathomLaplaceSetAccuracy(FathomLaplace laplace, PetscReal accuracy)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCheck(accuracy > 0 && accuracy < 1, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The accuracy (-laplace_accuracy) is a fraction, above 0 and below 1, not %g", (double)accuracy);
  laplace->accuracy = accuracy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetFunctionals - Names linear functionals whose standard deviations must be as accurate as those of the dofs

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- functionals - a matrix that has them as its rows, or `NULL` for none

  Level: advanced

  Note:
  Each row costs about two Hessian applications whenever the error is estimated. A `FathomStudy` gives those of its probe.

.seealso: `FathomLaplace`, `FathomLaplaceSetAccuracy()`
@*/
PetscErrorCode FathomLaplaceSetFunctionals(FathomLaplace laplace, Mat functionals)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  if (functionals) PetscValidHeaderSpecific(functionals, MAT_CLASSID, 2);
  PetscCall(PetscObjectReference((PetscObject)functionals));
  PetscCall(MatDestroy(&laplace->functionals));
  laplace->functionals = functionals;
  PetscFunctionReturn(PETSC_SUCCESS);
}
