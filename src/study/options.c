/* FathomStudy: its parameters from the options database, and their view. */
#include "src/study/study.h"
#include "src/fem/place.h"
#include <fathom/options.h>

static const char *const pathMeanings[] = {"Directory for fields and tables", "Summary in JSON", "Checkpoint to write",
                                           "Checkpoint to start from"};

static const char *PrefixOf(void *object)
{
  return ((PetscObject)object)->prefix ? ((PetscObject)object)->prefix : "";
}

static PetscErrorCode ReadPath(FathomStudy study, PetscOptionItems PetscOptionsObject, FathomStudyPath which)
{
  char      path[PETSC_MAX_PATH_LEN] = "";
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsString(StudyPathOptions[which], pathMeanings[which], "FathomStudySetPath", study->paths[which],
                               path, sizeof(path), NULL));
  PetscCall(PetscOptionsHasName(study->hdr.options, study->hdr.prefix, StudyPathOptions[which], &given));
  PetscCheck(!given || path[0], study->hdr.comm, PETSC_ERR_USER_INPUT, "The option %s needs a path",
             StudyPathOptions[which]);
  if (given) PetscCall(FathomStudySetPath(study, which, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetFromOptions - Configures a study, its `Tao`, its `FathomLaplace` and its `FathomPrediction` from the options database

  Collective

  Input Parameter:
. study - the study

  Level: beginner

  Note:
  The options are at the setters. The Laplace approximation runs if it has a rank or a threshold, or is exact.

.seealso: `FathomStudy`, `FathomStudySetPath()`, `FathomStudySetProbe()`, `FathomLaplaceSetFromOptions()`
@*/
PetscErrorCode FathomStudySetFromOptions(FathomStudy study)
{
  PetscReal x[8] = {0};
  PetscInt  dim  = PETSC_STATIC_ARRAY_LENGTH(x), interval, nEigenvectors, nSamples, nFrames, nPoints, nChecks;
  PetscBool replace, monitor, probe, forward, given;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(FathomStudyGetCheckpointInterval(study, &interval));
  PetscCall(FathomStudyGetOutputCounts(study, &nEigenvectors, &nSamples));
  PetscCall(FathomStudyGetSynthetic(study, &nPoints, &replace));
  PetscCall(FathomStudyGetMonitor(study, &monitor));
  PetscObjectOptionsBegin((PetscObject)study);
  for (int which = 0; which < FATHOM_STUDY_NUM_PATHS; which++)
    PetscCall(ReadPath(study, PetscOptionsObject, (FathomStudyPath)which));
  PetscCall(
    PetscOptionsBool("-forward", "Solve the PDEs alone", "FathomStudySetForward", study->forward, &forward, &given));
  if (given) PetscCall(FathomStudySetForward(study, forward));
  PetscCall(PetscOptionsInt("-checkpoint_interval", "Newton steps between checkpoints",
                            "FathomStudySetCheckpointInterval", interval, &interval, NULL));
  PetscCall(PetscOptionsInt("-output_eigenvectors", "Eigenvectors to write", "FathomStudySetOutputCounts",
                            nEigenvectors, &nEigenvectors, NULL));
  PetscCall(PetscOptionsInt("-output_samples", "Samples of the posterior to write", "FathomStudySetOutputCounts",
                            nSamples, &nSamples, NULL));
  PetscCall(PetscOptionsInt("-output_frames", "States in time to write", "FathomStudySetOutputFrames", study->nFrames,
                            &nFrames, &given));
  if (given) PetscCall(FathomStudySetOutputFrames(study, nFrames));
  PetscCall(PetscOptionsInt("-synthetic_points", "Observations for a misfit without any", "FathomStudySetSynthetic",
                            nPoints, &nPoints, NULL));
  PetscCall(PetscOptionsBool("-synthetic_replace", "Replace given data by synthetic ones", "FathomStudySetSynthetic",
                             replace, &replace, NULL));
  PetscCall(PetscOptionsBool("-synthetic_mix", "Allow synthetic data beside measured ones",
                             "FathomStudySetSyntheticMix", study->mix, &study->mix, NULL));
  PetscCall(PetscOptionsInt("-study_seed", "Seed of synthetic data and samples", "FathomStudySetSeed", study->seed,
                            &study->seed, NULL));
  PetscCall(
    PetscOptionsBool("-study_monitor", "Print progress and results", "FathomStudySetMonitor", monitor, &monitor, NULL));
  PetscCall(PetscOptionsBool("-study_require_device", "Refuse to run on the host", "FathomStudySetRequireDevice",
                             study->requireDevice, &study->requireDevice, NULL));
  PetscCall(PetscOptionsInt("-laplace_checks", "Forward solves that test the Laplace approximation",
                            "FathomStudySetChecks", study->nChecks, &nChecks, &given));
  if (given) PetscCall(FathomStudySetChecks(study, nChecks));
  PetscCall(StudyReadSampling(study, PetscOptionsObject));
  PetscCall(StudyReadEvidenceFit(study, PetscOptionsObject));
  PetscCall(PetscOptionsRealArray("-probe", "Point at which to report", "FathomStudySetProbe", x, &dim, NULL));
  PetscOptionsEnd();
  PetscCall(PetscOptionsHasName(study->hdr.options, study->hdr.prefix, "-probe", &probe));
  PetscCheck(!probe || dim, study->hdr.comm, PETSC_ERR_USER_INPUT, "The option -probe needs coordinates");
  if (probe) PetscCall(FathomStudySetProbe(study, dim, x));
  PetscCall(FathomStudySetCheckpointInterval(study, interval));
  PetscCall(FathomStudySetOutputCounts(study, nEigenvectors, nSamples));
  PetscCall(FathomStudySetSynthetic(study, nPoints, replace));
  if (monitor != study->monitor) PetscCall(FathomStudySetMonitor(study, monitor));
  PetscCall(FathomLaplaceSetFromOptions(study->laplace));
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)study->sampler, study->hdr.prefix));
  PetscCall(FathomSamplerSetFromOptions(study->sampler));
  study->fromOptions = study->predictionPending = PETSC_TRUE;
  PetscCall(StudySetUpPrediction(study));
  if (study->tao) PetscCall(TaoSetFromOptions(study->tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyCheckOptions - Refuses options that nothing can read, in a program whose solvers are those of a study

  Collective on all groups

  Input Parameter:
. study - the study, after `FathomStudySetFromOptions()`

  Level: beginner

  Note:
  This is `FathomOptionsCheck()` with the prefixes of the study's optimizer, PDEs, misfits and prior.

.seealso: `FathomStudy`, `FathomOptionsCheck()`
@*/
PetscErrorCode FathomStudyCheckOptions(FathomStudy study)
{
  char            tao[PETSC_MAX_OPTION_NAME];
  const char    **prefixes;
  FathomPrior     prior = NULL;
  FathomParameter parameter;
  PetscInt        nExperiments, n = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (study->model) PetscCall(FathomModelGetPrior(study->model, &prior));
  PetscCheck(prior, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomStudySetModel() first, with a model that has a prior");
  PetscCall(FathomModelGetNumExperiments(study->model, &nExperiments));
  PetscCall(FathomModelGetParameter(study->model, &parameter));
  PetscCall(PetscMalloc1(2 * nExperiments + (parameter ? parameter->nUnknown : 0) + 2, &prefixes));
  for (PetscInt b = 0; parameter && b < parameter->names.n; b++) {
    if (parameter->blocks[b].prior) prefixes[n++] = PrefixOf(parameter->blocks[b].prior);
  }
  for (PetscInt e = 0; e < nExperiments; e++) {
    FathomPDE    pde;
    FathomMisfit misfit;

    PetscCall(FathomModelGetExperiment(study->model, e, &pde, &misfit));
    if (pde) prefixes[n++] = PrefixOf(pde);
    prefixes[n++] = PrefixOf(misfit);
  }
  PetscCall(PetscSNPrintf(tao, sizeof(tao), "%stao_", PrefixOf(study)));
  prefixes[n++] = PrefixOf(prior);
  prefixes[n++] = tao;
  CallThenRelease(FathomOptionsCheck(StudyAllGroups(study), n, prefixes, PETSC_FALSE), PetscFree(prefixes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyView - Prints the parameters of a study, and which of its parts run on a device

  Collective

  Input Parameters:
+ study  - the study
- viewer - an ASCII viewer, or `NULL` for standard output

  Options Database Key:
. -study_view - view the study after its solve

  Level: beginner

.seealso: `FathomStudy`, `FathomStudySetFromOptions()`
@*/
PetscErrorCode FathomStudyView(FathomStudy study, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)study, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  for (int which = 0; which < FATHOM_STUDY_NUM_PATHS; which++)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: %s\n", pathMeanings[which],
                                     study->paths[which][0] ? study->paths[which] : "none"));
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "  Steps between checkpoints: %" PetscInt_FMT "\n  Output: %" PetscInt_FMT
                                   " eigenvectors, %" PetscInt_FMT " samples; monitor %s\n",
                                   study->interval, study->nEigenvectors, study->nSamples,
                                   study->monitor ? "on" : "off"));
  PetscCall(PetscViewerASCIIPrintf(
    viewer, "  Synthetic data: %" PetscInt_FMT " points, given data %s; seed %" PetscInt_FMT "; %s truth\n",
    study->nPoints,
    study->replace ? "replaced"
    : study->mix   ? "mixed with them"
                   : "kept",
    study->seed, study->truth ? "with a" : "no"));
  if (study->probeDim)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  Probe: %s\n", PlaceFormat(study->probeDim, study->probe).text));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  A device is %s\n", study->requireDevice ? "required" : "not required"));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(StudyViewPlacement(study, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
