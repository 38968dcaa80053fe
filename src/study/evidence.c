/* FathomStudy: the stage that chooses the hyperparameters. */
#include "src/study/study.h"
#include "src/io/list.h"

/* A logarithm with a larger standard deviation is hardly known. */
static const PetscReal vague = 1.5;

/*@C
  FathomStudySetEvidenceFit - Sets whether a study chooses a kind of hyperparameter by the evidence, before its search

  Logically Collective

  Input Parameters:
+ study  - the study
. kind   - the kind
- wanted - whether it does; by default not

  Options Database Key:
. -evidence_fit variance,length,noise - the kinds, or `all`

  Level: intermediate

.seealso: `FathomStudy`, `FathomModelFitEvidence()`
@*/
PetscErrorCode FathomStudySetEvidenceFit(FathomStudy study, FathomHyperKind kind, PetscBool wanted)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck((unsigned)kind < FATHOM_NUM_HYPER_KINDS, study->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no kind %d of hyperparameter", (int)kind);
  study->fits[kind] = wanted;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyReadEvidenceFit(FathomStudy study, PetscOptionItems PetscOptionsObject)
{
  FathomList list;
  FathomName text;
  PetscBool  given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsString("-evidence_fit", "Of variance, length and noise, those to choose by the evidence",
                               "FathomStudySetEvidenceFit", "", text, sizeof(text), NULL));
  PetscCall(PetscOptionsHasName(study->hdr.options, study->hdr.prefix, "-evidence_fit", &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ListFromOption(study->hdr.options, study->hdr.prefix, "-evidence_fit", &list));
  for (int k = 0; k < FATHOM_NUM_HYPER_KINDS; k++) study->fits[k] = PetscNot(list.n);
  for (PetscInt i = 0; i < list.n; i++) {
    PetscBool known = (PetscBool)!strcmp(list.items[i], "none");

    for (int k = 0; k < FATHOM_NUM_HYPER_KINDS; k++) {
      if (!strcmp(list.items[i], "all") || !strcmp(list.items[i], FathomHyperKinds[k]))
        known = study->fits[k] = PETSC_TRUE;
    }
    PetscCheck(known, study->hdr.comm, PETSC_ERR_USER_INPUT,
               "-evidence_fit takes variance, length, noise, all or none, not \"%s\"", list.items[i]);
  }
  PetscCall(ListReset(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyNameHyperparameter(FathomStudy study, PetscInt k, char name[2 * sizeof(FathomName)])
{
  const FathomEvidenceFit *fit   = &study->results.fit;
  const FathomHyperKind    kind  = fit->found[k].kind;
  const size_t             size  = 2 * sizeof(FathomName);
  PetscInt                 alike = 0;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < fit->n; j++) alike += fit->found[j].kind == kind;
  if (alike == 1) PetscCall(PetscStrncpy(name, FathomHyperKinds[kind], size));
  else if (kind == FATHOM_HYPER_NOISE)
    PetscCall(PetscSNPrintf(name, size, "noise of experiment %" PetscInt_FMT, fit->found[k].index));
  else
    PetscCall(PetscSNPrintf(name, size, "%s of %s", FathomHyperKinds[kind],
                            study->parameter->names.names[fit->found[k].index]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyFitEvidence(FathomStudy study)
{
  FathomEvidenceFit *fit = &study->results.fit;
  char               name[2 * sizeof(FathomName)];

  PetscFunctionBegin;
  if (!study->fits[FATHOM_HYPER_VARIANCE] && !study->fits[FATHOM_HYPER_LENGTH] && !study->fits[FATHOM_HYPER_NOISE])
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StudySay(study, PETSC_FALSE, "Choosing the hyperparameters, which takes some dozens of inversions"));
  PetscCall(FathomModelFitEvidence(study->model, study->ensemble, study->fits, fit));
  if (PetscIsInfReal(fit->before))
    PetscCall(StudySay(study, PETSC_TRUE, "The given values have no evidence: their search fails, or ends on a bound"));
  else
    PetscCall(StudySay(study, PETSC_FALSE, "%" PetscInt_FMT " inversions raised the log-evidence from %.2f to %.2f",
                       fit->nEvaluations, (double)fit->before, (double)fit->after));
  if (!fit->converged)
    PetscCall(StudySay(
      study, PETSC_TRUE,
      "NOT CONVERGED: no maximum of the evidence was found; the run goes on with the best hyperparameters so far"));
  for (PetscInt k = 0; k < fit->n && fit->converged; k++) {
    const PetscReal value = fit->found[k].value, spread = PetscExpReal(fit->found[k].error);

    PetscCall(StudyNameHyperparameter(study, k, name));
    PetscCall(StudySay(study, PETSC_FALSE,
                       "  %s: %.4g, from %.4g to %.4g within a standard deviation; %.3g times what was given%s", name,
                       (double)value, (double)(value / spread), (double)(value * spread), (double)fit->found[k].factor,
                       fit->found[k].error > vague ? ". The data hardly tell" : ""));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
