/* FathomStudy: the stage of the predictions. */
#include "src/study/study.h"
#include "mat/form/form.h"
#include "src/prediction/prediction.h"

enum { MOST_SAID = 12 };

/*@C
  FathomStudyGetPrediction - Gets the predictions of a study, which are of the PDE of its first experiment

  Collective

  Input Parameter:
. study - the study, which has its model

  Output Parameter:
. prediction - the prediction; the study computes what it is asked for, and writes the results

  Level: beginner

.seealso: `FathomStudy`, `FathomPredictionSetPoints()`, `FathomPredictionAddIntegral()`
@*/
PetscErrorCode FathomStudyGetPrediction(FathomStudy study, FathomPrediction *prediction)
{
  FathomPDE pde = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (!study->prediction) {
    if (study->model) PetscCall(FathomModelGetExperiment(study->model, 0, &pde, NULL));
    PetscCheck(pde, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
               "Predictions need a model whose first experiment has a PDE");
    PetscCall(FathomPredictionCreate(pde, &study->prediction));
    PetscCall(PetscObjectSetOptionsPrefix((PetscObject)study->prediction, study->hdr.prefix));
  }
  *prediction = study->prediction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySetUpPrediction(FathomStudy study)
{
  FathomPrediction prediction;
  FathomForm       form = NULL;
  PetscInt         n    = 0;

  PetscFunctionBegin;
  if (study->model) PetscCall(FathomModelGetNumExperiments(study->model, &n));
  if (n) PetscCall(ModelGetStateSpace(study->model, 0, &form, &(DM){NULL}));
  if (!form || !study->predictionPending) PetscFunctionReturn(PETSC_SUCCESS);
  study->predictionPending = PETSC_FALSE;
  PetscCall(FathomStudyGetPrediction(study, &prediction));
  PetscCall(FathomPredictionSetFromOptions(prediction));
  PetscCall(StudyReadDesign(study));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SayIntegral(FathomStudy study, PetscInt k)
{
  const FathomPrediction prediction = study->prediction;
  const PetscInt         i          = prediction->points.n + k;
  const FathomItem       item       = PredictionGetItem(prediction, k);
  const FathomQuantity  *quantity   = item.quantity;
  const FathomSpace      space = SpaceOfComponent(prediction->form->fields[FATHOM_STATE].space, quantity->component);
  const char            *source, *field;
  char                   which[128] = "", spread[128] = "";

  PetscFunctionBegin;
  PetscCall(FathomFormGetSourceName(prediction->form, item.source, &source));
  if (PDECountSources(prediction->pde) > 1) PetscCall(PetscSNPrintf(which, sizeof(which), " for %s", source));
  if (PDEIsTransient(prediction->pde))
    (void)snprintf(which + strlen(which), sizeof(which) - strlen(which), " at t = %g", (double)item.time);
  PetscCall(DMGetFieldName_Internal(prediction->form->state, space->field, &field));
  if (space->nFields > 1) (void)snprintf(which + strlen(which), sizeof(which) - strlen(which), ", %s", field);
  if (space->element.nComponents > 1 && quantity->kind != FATHOM_OUTFLOW)
    PetscCall(PetscSNPrintf(which + strlen(which), sizeof(which) - strlen(which), ", component %" PetscInt_FMT,
                            quantity->component - space->firstComponent));
  if (prediction->after)
    (void)snprintf(spread, sizeof(spread), ", with the standard deviation %.4g (prior %.4g)",
                   (double)prediction->after[i], (double)prediction->before[i]);
  PetscCall(StudySay(study, PETSC_FALSE, "%s %s%s: %.6g%s",
                     quantity->kind == FATHOM_FLUX      ? "Flux out through"
                     : quantity->kind == FATHOM_OUTFLOW ? "Outflow through"
                                                        : "Integral over",
                     prediction->names.names[quantity->name], which, (double)prediction->values[i], spread));
  if (prediction->sampled)
    PetscCall(StudySay(study, PETSC_FALSE, "  Samples of the %s: mean %.6g, standard deviation %.4g",
                       prediction->fromPrior ? "prior" : "approximation", (double)prediction->sampled[i].mean,
                       (double)prediction->sampled[i].std));
  if (study->results.chains.nDraws) {
    PetscReal statistics[FATHOM_NUM_STATISTICS];

    PetscCall(StudySummarizeChains(study, -1, i, statistics));
    PetscCall(StudySay(study, PETSC_FALSE, "  Chains%s: mean %.6g, standard deviation %.4g",
                       study->results.chains.reason < 0 ? ", not converged" : "", (double)statistics[FATHOM_MEAN],
                       (double)statistics[FATHOM_STD]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyPredict(FathomStudy study)
{
  const FathomPrediction prediction = study->prediction;
  PetscInt               nFailed    = 0;
  Vec                    m, u;

  PetscFunctionBegin;
  if (!prediction || !PredictionCount(prediction)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StudyGetPoint(study, 0, &m, &u));
  PetscCall(FathomPredictionCompute(prediction, m, u, study->results.laplaceReason > 0 ? study->laplace : NULL));

  for (PetscInt i = 0; prediction->after && i < PredictionCount(prediction); i++)
    nFailed += PetscIsInfOrNanReal(prediction->after[i]);
  if (!nFailed) PetscFunctionReturn(PETSC_SUCCESS);
  study->results.converged = PETSC_FALSE;
  PetscCall(StudySay(study, PETSC_TRUE,
                     "NOT CONVERGED: %" PetscInt_FMT " predictions have no standard deviation, because a solve failed",
                     nFailed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySamplePredictions(FathomStudy study)
{
  const FathomPrediction prediction = study->prediction;
  PetscInt               nFailed;

  PetscFunctionBegin;
  if (!prediction || !prediction->nSamples || !prediction->after) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPredictionSample(prediction, study->laplace, study->seed, &nFailed, NULL));
  if (!nFailed) PetscFunctionReturn(PETSC_SUCCESS);
  study->results.converged = PETSC_FALSE;
  PetscCall(StudySay(study, PETSC_TRUE,
                     "NOT CONVERGED: the model cannot be solved at %" PetscInt_FMT " of %" PetscInt_FMT
                     " samples, which the predictions leave out",
                     nFailed, prediction->nSamples));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySayPredictions(FathomStudy study)
{
  const FathomPrediction prediction = study->prediction;

  PetscFunctionBegin;
  for (PetscInt k = 0; prediction && k < PetscMin(PredictionCount(prediction) - prediction->points.n, MOST_SAID); k++)
    PetscCall(SayIntegral(study, k));
  PetscFunctionReturn(PETSC_SUCCESS);
}
