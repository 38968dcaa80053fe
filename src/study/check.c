/* FathomStudy: whether the Laplace approximation holds, and what to do if not. */
#include "src/study/study.h"
#include "src/posterior/laplace.h"

/*@C
  FathomStudySetChecks - Sets how many forward solves test the Laplace approximation

  Logically Collective

  Input Parameters:
+ study - the study
- n     - from 2 to 1000, or 0 for no test; by default 6

  Options Database Key:
. -laplace_checks n - the number

  Level: intermediate

.seealso: `FathomStudyGetCheck()`, `FathomLaplaceCheckSamples()`
@*/
PetscErrorCode FathomStudySetChecks(FathomStudy study, PetscInt n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck(!n || (n >= 2 && n <= FATHOM_MAX_CHECKS), study->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-laplace_checks is 0, or from 2 to %d, not %" PetscInt_FMT, FATHOM_MAX_CHECKS, n);
  study->nChecks = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomStudyGetCheck - Gets the verdict of the last solve on its Laplace approximation

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. check - the verdict, and the figures behind it

  Level: beginner

.seealso: `FathomStudySetChecks()`, `FathomLaplaceCheck`
@*/
PetscErrorCode FathomStudyGetCheck(FathomStudy study, FathomLaplaceCheck *check)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  *check = study->results.check;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *StudyAdvise(FathomStudy study)
{
  const FathomResults *results = &study->results;

  if (results->check.verdict == FATHOM_LAPLACE_HOLDS) return "Its standard deviations can be used.";
  if (study->sampling) return "Use the statistics of the chains.";
  if (results->laplaceReason == FATHOM_LAPLACE_CONVERGED_TRUNCATED)
    return "Its rank is too low: give -laplace in place of a rank or a threshold.";
  if (results->check.verdict == FATHOM_LAPLACE_ROUGH)
    return "Take its standard deviations as a guide; -mcmc gives the true ones.";
  return "Do not rely on its standard deviations or samples; -mcmc gives the true ones.";
}

PetscErrorCode StudyCheckLaplace(FathomStudy study)
{
  static const char *const verbs[] = {"", "holds", "is rough", "does not hold"};
  FathomLaplaceCheck      *check   = &study->results.check;
  char                     why[160];

  PetscFunctionBegin;
  if (study->results.laplaceReason <= 0 || !study->nChecks || check->verdict) PetscFunctionReturn(PETSC_SUCCESS);
  /* The samples would cross the bounds, where the model need not be defined. */
  if (study->results.nActive) *check = (FathomLaplaceCheck){FATHOM_LAPLACE_FAILS, 0, 0, NAN, NAN, NAN, NAN};
  else PetscCall(FathomLaplaceCheckSamples(study->laplace, study->nChecks, check));
  if (study->results.nActive) PetscCall(PetscStrncpy(why, "it knows no bounds", sizeof(why)));
  else if (check->nFailed)
    PetscCall(PetscSNPrintf(why, sizeof(why),
                            "the model cannot be solved at %" PetscInt_FMT " of %" PetscInt_FMT " samples",
                            check->nFailed, check->nSamples));
  else
    (void)snprintf(why, sizeof(why),
                   "%" PetscInt_FMT
                   " samples have a mean misfit of %.4g where it expects %.4g, and scatter about that by %.2g",
                   check->nSamples, (double)check->misfit, (double)check->expectedMisfit, (double)check->spread);
  PetscCall(StudySay(study, PETSC_FALSE, "The Laplace approximation %s: %s. %s", verbs[check->verdict], why,
                     StudyAdvise(study)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
