/* FathomStudy: the stage of the Markov chains. */
#include "src/study/study.h"
#include "src/inverse/model/model.h"
#include "src/posterior/laplace.h"
#include "src/prediction/prediction.h"
#include "src/sampler/sampler.h"

/*@C
  FathomStudySetSampling - Sets whether a study samples the true posterior

  Logically Collective

  Input Parameters:
+ study    - the study
- sampling - whether it does; by default not

  Options Database Key:
. -mcmc - sample until the diagnostics pass

  Level: beginner

  Note:
  The Laplace approximation then runs too, unless it is turned off. Chains that have not mixed are not converged.

.seealso: `FathomStudy`, `FathomStudyGetSampler()`
@*/
PetscErrorCode FathomStudySetSampling(FathomStudy study, PetscBool sampling)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  study->sampling = sampling;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomStudyGetSampler - Gets the sampler of a study

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. sampler - the sampler; the study gives it the model, the bounds, the checkpoints and the quantity `predicted`

  Level: beginner

.seealso: `FathomStudySetSampling()`, `FathomSampler`
@*/
PetscErrorCode FathomStudyGetSampler(FathomStudy study, FathomSampler *sampler)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  *sampler = study->sampler;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyReadSampling(FathomStudy study, PetscOptionItems PetscOptionsObject)
{
  static const char *const implying[] = {"-mcmc_type",      "-mcmc_chains", "-mcmc_warmup",
                                         "-mcmc_max_draws", "-mcmc_ess",    "-mcmc_rhat"};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(implying) && !study->sampling; k++)
    PetscCall(PetscOptionsHasName(study->hdr.options, study->hdr.prefix, implying[k], &study->sampling));
  PetscCall(PetscOptionsBool("-mcmc", "Sample the true posterior", "FathomStudySetSampling", study->sampling,
                             &study->sampling, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Predict(Vec m, PetscReal values[], void *ctx)
{
  const FathomStudy study = ctx;
  Vec               u;
  int               k;

  PetscFunctionBegin;
  PetscCall(ModelEvaluate(study->model, m, FATHOM_KNOWS_COST, &k));
  PetscCall(ModelGetState(study->model, k, 0, &u));
  PetscCall(PredictionEvaluate(study->prediction, study->model->points[k].m, u, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySummarizeChains(FathomStudy study, PetscInt block, PetscInt i, PetscReal statistics[])
{
  const FathomSeries *series = study->sampler->parts->series;

  PetscFunctionBegin;
  while (block < 0 ? series->compute != Predict : series->block != block) series++;
  PetscCall(FathomSamplerSummarize(study->sampler, series->name, i, statistics));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(FathomStudy study)
{
  const FathomSamplerStatus *status = &study->results.chains;

  PetscFunctionBegin;
  if (status->reason < 0) study->results.converged = PETSC_FALSE;
  if (status->reason == FATHOM_SAMPLER_DIVERGED_START) {
    PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: the chains found no start at which the model can be solved"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(
    StudySay(study, PETSC_FALSE,
             "%" PetscInt_FMT " chains of %" PetscInt_FMT
             " draws took %.0f solves and accepted %.0f%%; the worst quantity has %.0f effective draws and R-hat %.3f",
             status->nChains, status->nDraws, (double)status->solves, 100 * (double)status->acceptance,
             (double)status->ess, (double)status->rhat));
  if (status->failures > 0)
    PetscCall(StudySay(study, PETSC_TRUE, "Warning: %.0f proposals were rejected because a solve failed",
                       (double)status->failures));
  if (status->reason < 0)
    PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: the chains %s. Raise -mcmc_max_draws%s",
                       status->reason == FATHOM_SAMPLER_DIVERGED_RHAT ? "do not agree" : "have too few effective draws",
                       study->checkpoint[0] ? ", and -resume" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySample(FathomStudy study)
{
  FathomResults *results = &study->results;
  PetscLogDouble start, end;
  Vec            m, lower, upper;

  PetscFunctionBegin;
  if (!study->sampling || study->forward) PetscFunctionReturn(PETSC_SUCCESS);
  if (results->laplaceReason < 0) {
    PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: the chains need the Laplace approximation, or -laplace 0"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscTime(&start));
  PetscCall(TaoGetSolution(study->tao, &m));
  PetscCall(TaoGetVariableBounds(study->tao, &lower, &upper));
  PetscCall(FathomSamplerSetModel(study->sampler, study->model, results->laplaceReason > 0 ? study->laplace : NULL));
  PetscCall(FathomSamplerSetBounds(study->sampler, lower, upper));
  if (study->prediction && PredictionCount(study->prediction))
    PetscCall(
      FathomSamplerAddQuantity(study->sampler, "predicted", PredictionCount(study->prediction), Predict, study));
  PetscCall(StudyChooseChainsCheckpoint(study));
  PetscCall(FathomSamplerSolve(study->sampler));
  PetscCall(FathomSamplerGetStatus(study->sampler, &results->chains));
  PetscCall(Report(study));
  if (results->chains.nDraws) {
    for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) PetscCall(VecDuplicate(m, &results->statistics[k]));
    PetscCall(FathomSamplerSummarizeParameter(study->sampler, results->statistics));
  }
  PetscCall(PetscTime(&end));
  results->chainSeconds = end - start;
  PetscCall(PetscObjectViewFromOptions((PetscObject)study->sampler, NULL, "-mcmc_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
