/* FathomStudy: the object, and what its stages share. */
#include "src/study/study.h"
#include "src/inverse/model/model.h"
#include "src/inverse/pde/transient.h"
#include "src/posterior/laplace.h"
#include "src/prediction/prediction.h"

PetscClassId FATHOM_STUDY_CLASSID;

/*@
  FathomStudyCreate - Creates a `FathomStudy`

  Collective

  Input Parameter:
. comm - the communicator of the model; with an ensemble, that of this rank's group

  Output Parameter:
. study - the study, which needs `FathomStudySetModel()`

  Level: beginner

.seealso: `FathomStudy`, `FathomStudySetFromOptions()`, `FathomStudySolve()`, `FathomStudyDestroy()`
@*/
PetscErrorCode FathomStudyCreate(MPI_Comm comm, FathomStudy *study)
{
  PetscFunctionBegin;
  PetscAssertPointer(study, 2);
  PetscCall(ClassRegister("Fathom Study", &FATHOM_STUDY_CLASSID));
  PetscCall(PetscHeaderCreate(*study, FATHOM_STUDY_CLASSID, "FathomStudy", "Workflow of an inversion", "Fathom", comm,
                              FathomStudyDestroy, FathomStudyView));
  PetscCall(FathomLaplaceCreate(comm, &(*study)->laplace));
  PetscCall(FathomSamplerCreate(comm, &(*study)->sampler));
  PetscCall(FathomStudySetChecks(*study, 6));
  PetscCall(FathomStudySetSynthetic(*study, 100, PETSC_FALSE));
  PetscCall(FathomStudySetSeed(*study, 1));
  (*study)->savedStep = -1;
  PetscCall(FathomStudySetCheckpointInterval(*study, 1));
  PetscCall(FathomStudySetOutputCounts(*study, 6, 3));
  PetscCall(FathomStudySetOutputFrames(*study, 50));
  PetscCall(FathomStudySetMonitor(*study, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetEnsemble - Divides the stages after the MAP point among groups of ranks

  Collective on all groups

  Input Parameters:
+ study    - the study
- ensemble - the ensemble, in each of whose groups there is such a study

  Level: intermediate

  Note:
  Every group finds the MAP point. The first alone prints and writes.

.seealso: `FathomStudy`, `FathomEnsembleGetComm()`
@*/
PetscErrorCode FathomStudySetEnsemble(FathomStudy study, FathomEnsemble ensemble)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck(!study->setUp, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Set the ensemble before FathomStudySetUp()");
  PetscCall(FathomLaplaceSetEnsemble(study->laplace, ensemble));
  PetscCall(FathomSamplerSetEnsemble(study->sampler, ensemble));
  PetscCall(PetscObjectReference((PetscObject)ensemble));
  PetscCall(FathomEnsembleDestroy(&study->ensemble));
  study->ensemble = ensemble;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetUp - Checks a study's paths, makes the data that its model lacks, and creates its `Tao`

  Collective on all groups

  Input Parameter:
. study - the study

  Level: advanced

.seealso: `FathomStudy`, `FathomStudySolve()`, `FathomStudySetSynthetic()`
@*/
PetscErrorCode FathomStudySetUp(FathomStudy study)
{
  PetscBool leads = PETSC_FALSE;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (study->setUp) PetscFunctionReturn(PETSC_SUCCESS);
  if (study->model) PetscCall(FathomModelGetPrior(study->model, &study->prior));
  if (study->model) PetscCall(FathomModelGetNumExperiments(study->model, &study->nExperiments));
  PetscCheck(study->prior && study->nExperiments, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomStudySetModel() first, with a model that has a prior and an experiment");
  PetscCall(FathomPriorGetDM(study->prior, &study->dm));
  PetscCall(FathomModelGetParameter(study->model, &study->parameter));
  PetscCall(StudySetUpPrediction(study));
  PetscCall(StudyCheckPaths(study));
  PetscCall(StudyLeads(study, &leads));
  for (PetscInt e = 0; e < study->model->nExperiments; e++) {
    if (study->model->experiments[e]->pde)
      PDESetReports(study->model->experiments[e]->pde, (PetscBool)(leads && study->monitor));
  }
  PetscCall(StudyMakeData(study));
  if (!study->forward) PetscCall(StudySetUpTao(study));
  study->setUp = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetTao - Gets the optimizer of a study, after setting the study up

  Collective on all groups

  Input Parameter:
. study - the study

  Output Parameter:
. tao - the optimizer, whose solution is the first guess and then the MAP point

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetUp()`, `FathomModelSetUpTao()`
@*/
PetscErrorCode FathomStudyGetTao(FathomStudy study, Tao *tao)
{
  PetscFunctionBegin;
  PetscCall(FathomStudySetUp(study));
  PetscCheck(study->tao, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "A forward run has no optimizer");
  *tao = study->tao;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetLaplace - Gets the Laplace approximation of a study

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. laplace - the approximation, which the study computes if `FathomLaplaceGetEnabled()` says so

  Level: intermediate

.seealso: `FathomStudy`, `FathomLaplaceSetRank()`
@*/
PetscErrorCode FathomStudyGetLaplace(FathomStudy study, FathomLaplace *laplace)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  *laplace = study->laplace;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyResetLaplace(FathomStudy study)
{
  FathomResults *results = &study->results;

  PetscFunctionBegin;
  PetscCall(VecDestroy(&results->estimate.prior.field));
  PetscCall(VecDestroy(&results->estimate.posterior.field));
  PetscCall(VecDestroyVecs(results->nSamples, &results->samples));
  results->nSamples = 0;
  results->check    = (FathomLaplaceCheck){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyResetChains(FathomStudy study)
{
  PetscFunctionBegin;
  for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) PetscCall(VecDestroy(&study->results.statistics[k]));
  study->results.chains = (FathomSamplerStatus){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyResetRequests - Forgets the predictions, the design and the chains that a study was asked for

  Collective

  Input Parameter:
. study - the study

  Level: intermediate

  Note:
  The objects of those stages are destroyed. Ask for new ones by their getters, or by `FathomStudySetFromOptions()`.

.seealso: `FathomStudy`, `FathomStudyContinue()`
@*/
PetscErrorCode FathomStudyResetRequests(FathomStudy study)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(StudyResetChains(study));
  PetscCall(FathomDesignDestroy(&study->design));
  PetscCall(FathomPredictionDestroy(&study->prediction));
  PetscCall(FathomSamplerDestroy(&study->sampler));
  PetscCall(FathomSamplerCreate(study->hdr.comm, &study->sampler));
  PetscCall(FathomSamplerSetEnsemble(study->sampler, study->ensemble));
  PetscCall(FathomSamplerSetMonitor(study->sampler, study->monitor));
  study->sampling = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyResetResults(FathomStudy study)
{
  FathomResults *results = &study->results;

  PetscFunctionBegin;
  PetscCall(StudyResetLaplace(study));
  PetscCall(StudyResetChains(study));
  for (PetscInt e = 0; results->states && e < study->nExperiments; e++) PetscCall(VecDestroy(&results->states[e]));
  PetscCall(PetscFree(results->states));
  PetscCall(PetscFree(results->atProbe));
  PetscCall(PetscMemzero(results, sizeof(*results)));
  PetscCall(MatDestroy(&study->atProbe));
  PetscCall(PetscFree(study->steps));
  study->nSteps = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyDestroy - Destroys a study

  Collective

  Input Parameter:
. study - the study

  Level: beginner

.seealso: `FathomStudy`, `FathomStudyCreate()`
@*/
PetscErrorCode FathomStudyDestroy(FathomStudy *study)
{
  PetscFunctionBegin;
  if (Dereference(study)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StudyResetResults(*study));
  PetscCall(PetscFree((*study)->synthetic));
  /* The Tao may outlive the study, which its monitor points to. */
  if ((*study)->tao) PetscCall(TaoMonitorCancel((*study)->tao));
  PetscCall(TaoDestroy(&(*study)->tao));
  PetscCall(VecDestroy(&(*study)->truth));
  PetscCall(PetscFree((*study)->record));
  PetscCall(FathomDesignDestroy(&(*study)->design));
  PetscCall(FathomPredictionDestroy(&(*study)->prediction));
  PetscCall(FathomSamplerDestroy(&(*study)->sampler));
  PetscCall(FathomLaplaceDestroy(&(*study)->laplace));
  PetscCall(FathomModelDestroy(&(*study)->model));
  PetscCall(FathomEnsembleDestroy(&(*study)->ensemble));
  PetscCall(PetscHeaderDestroy(study));
  PetscFunctionReturn(PETSC_SUCCESS);
}

MPI_Comm StudyAllGroups(FathomStudy study)
{
  return study->ensemble ? PetscObjectComm((PetscObject)study->ensemble) : study->hdr.comm;
}

PetscErrorCode StudyShareStatus(FathomStudy study, PetscErrorCode status)
{
  return EnsembleShareStatus(study->ensemble, study->hdr.comm, status);
}

PetscErrorCode StudyLeads(FathomStudy study, PetscBool *leads)
{
  PetscInt group;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(study->ensemble, &group, NULL));
  *leads = (PetscBool)(group == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySay(FathomStudy study, PetscBool warning, const char format[], ...)
{
  char      text[2 * PETSC_MAX_PATH_LEN];
  va_list   arguments;
  PetscBool leads = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(StudyLeads(study, &leads));
  if (!leads || !(warning || study->monitor)) PetscFunctionReturn(PETSC_SUCCESS);
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof(text), format, arguments);
  va_end(arguments);
  PetscCall(PetscFPrintf(study->hdr.comm, warning ? PETSC_STDERR : PETSC_STDOUT, "%s\n", text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyWantsLaplace(FathomStudy study, PetscBool *wanted)
{
  const PetscBool needed =
    (PetscBool)(study->sampling || StudyDesigns(study) || (study->prediction && study->prediction->nSamples));

  PetscFunctionBegin;
  PetscCall(FathomLaplaceGetEnabled(study->laplace, wanted));
  *wanted = (PetscBool)(!study->forward && (*wanted || (needed && study->laplace->enabled == PETSC_BOOL3_UNKNOWN)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The model's own vectors find the PDE linearized already. */
PetscErrorCode StudyGetPoint(FathomStudy study, PetscInt e, Vec *m, Vec *u)
{
  int k;

  PetscFunctionBegin;
  if (study->forward) {
    *m = study->truth;
    if (!*m) PetscCall(FathomPriorGetMean(study->prior, m));
    if (u) *u = study->results.states[e] ? study->results.states[e] : *m;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(TaoGetSolution(study->tao, m));
  if (!u) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelEvaluate(study->model, *m, FATHOM_KNOWS_COST, &k));
  PetscCall(ModelGetState(study->model, k, e, u));
  if (study->model->points[k].knows == FATHOM_KNOWS_FAILURE) PetscCall(VecFlag(*u, PETSC_TRUE));
  *m = study->model->points[k].m;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt StudyFirstField(FathomStudy study)
{
  for (PetscInt b = 0; study->parameter && b < study->parameter->names.n; b++) {
    if (study->parameter->blocks[b].prior && study->parameter->blocks[b].dm) return b;
  }
  return -1;
}

PetscErrorCode ModelGetStateSpace(FathomModel model, PetscInt e, FathomForm *form, DM *dm)
{
  FathomPDE pde;

  PetscFunctionBegin;
  *form = NULL;
  *dm   = NULL;
  PetscCall(FathomModelGetExperiment(model, e, &pde, NULL));
  if (pde) PetscCall(FathomPDEGetForm(pde, form));
  if (*form) PetscCall(FathomFormGetDMs(*form, dm, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelGetDataSpace(FathomModel model, PetscInt e, DM *dm)
{
  FathomMisfit misfit;
  FathomForm   form;
  Vec          data;
  DM           own = NULL;

  PetscFunctionBegin;
  PetscCall(ModelGetStateSpace(model, e, &form, dm));
  PetscCall(FathomModelGetExperiment(model, e, NULL, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &data));
  if (data) PetscCall(VecGetDM(data, &own));
  if (own != *dm) *dm = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeightedNorm(Mat A, Vec x, PetscReal *norm)
{
  Vec y;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(x, &y));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecDot(x, y, norm));
  *norm = PetscSqrtReal(*norm);
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
