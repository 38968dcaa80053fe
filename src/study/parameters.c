/* FathomStudy: its parameters. */
#include "src/study/study.h"

const char *const StudyPathOptions[] = {"-output_dir", "-summary_file", "-checkpoint_file", "-resume_file"};

static PetscErrorCode SetCount(FathomStudy study, const char option[], PetscInt value, PetscInt least, PetscInt most,
                               PetscInt *count)
{
  PetscFunctionBegin;
  if (value == PETSC_CURRENT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(value >= least && value <= most, study->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "%s must be from %" PetscInt_FMT " to %" PetscInt_FMT ", not %" PetscInt_FMT, option, least, most, value);
  *count = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the set-up has acted on cannot change after it. */
static PetscErrorCode CheckEarly(FathomStudy study, PetscBool same, const char what[])
{
  PetscFunctionBegin;
  PetscCheck(same || !study->setUp, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Set %s before FathomStudySetUp(), FathomStudyGetTao() or FathomStudySolve()", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetModel - Sets the inverse problem of a study

  Logically Collective

  Input Parameters:
+ study - the study
- model - the model, on the communicator of the study

  Level: beginner

.seealso: `FathomStudy`, `FathomStudyGetModel()`
@*/
PetscErrorCode FathomStudySetModel(FathomStudy study, FathomModel model)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscValidHeader(model, 2);
  PetscCall(CheckEarly(study, (PetscBool)(model == study->model), "the model"));
  if (model != study->model) PetscCall(FathomPredictionDestroy(&study->prediction));
  PetscCall(FathomLaplaceSetModel(study->laplace, model));
  PetscCall(PetscObjectReference((PetscObject)model));
  PetscCall(FathomModelDestroy(&study->model));
  study->model = model;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetModel - Gets the inverse problem of a study

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. model - the model, or `NULL`

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetModel()`
@*/
PetscErrorCode FathomStudyGetModel(FathomStudy study, FathomModel *model)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (model) *model = study->model;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetTruth - Sets the true parameter, which synthetic data come from and the output shows

  Logically Collective

  Input Parameters:
+ study - the study
- truth - a vector like the prior's mean, which is referenced

  Level: beginner

  Note:
  Without one, synthetic data come from a sample of the prior.

.seealso: `FathomStudy`, `FathomStudyGetTruth()`
@*/
PetscErrorCode FathomStudySetTruth(FathomStudy study, Vec truth)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscValidHeaderSpecific(truth, VEC_CLASSID, 2);
  PetscCall(CheckEarly(study, (PetscBool)(truth == study->truth), "the truth"));
  PetscCall(PetscObjectReference((PetscObject)truth));
  PetscCall(VecDestroy(&study->truth));
  study->truth = truth;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetTruth - Gets the true parameter, which synthetic data come from and the output shows

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. truth - that vector or the prior's sample that took its place, or `NULL`

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetTruth()`
@*/
PetscErrorCode FathomStudyGetTruth(FathomStudy study, Vec *truth)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (truth) *truth = study->truth;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetSynthetic - Sets how a study makes data

  Logically Collective

  Input Parameters:
+ study   - the study
. nPoints - the observations for a misfit that has none, or `PETSC_CURRENT`
- replace - whether misfits that have observations get new values at their points

  Options Database Keys:
+ -synthetic_points n - 100 by default
- -synthetic_replace  - false by default

  Level: beginner

  Note:
  The points are uniform over the mesh, and take the state's components in turn. The values are those of the true
  parameter's state, with the misfit's noise. Neither depends on the number of ranks.

.seealso: `FathomStudy`, `FathomStudyGetSynthetic()`
@*/
PetscErrorCode FathomStudySetSynthetic(FathomStudy study, PetscInt nPoints, PetscBool replace)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(
    CheckEarly(study, (PetscBool)(replace == study->replace && (nPoints == study->nPoints || nPoints == PETSC_CURRENT)),
               "the synthetic data"));
  PetscCall(SetCount(study, "-synthetic_points", nPoints, 1, 10000000, &study->nPoints));
  study->replace = replace;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetSynthetic - Gets how a study makes data

  Not Collective

  Input Parameter:
. study - the study

  Output Parameters:
+ nPoints - the observations for a misfit that has none, or pass `NULL`
- replace - whether data are replaced, or pass `NULL`

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetSynthetic()`
@*/
PetscErrorCode FathomStudyGetSynthetic(FathomStudy study, PetscInt *nPoints, PetscBool *replace)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (nPoints) *nPoints = study->nPoints;
  if (replace) *replace = study->replace;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetSyntheticMix - Sets whether a study makes data for some experiments while others have measured ones

  Logically Collective

  Input Parameters:
+ study - the study
- mix   - whether it does; by default that is an error

  Options Database Key:
. -synthetic_mix - allow it

  Level: advanced

.seealso: `FathomStudy`, `FathomStudySetSynthetic()`
@*/
PetscErrorCode FathomStudySetSyntheticMix(FathomStudy study, PetscBool mix)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  study->mix = mix;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetSeed - Sets the seed of the synthetic data and of the posterior's samples

  Logically Collective

  Input Parameters:
+ study - the study
- seed  - the seed

  Options Database Key:
. -study_seed seed - 1 by default

  Level: beginner

.seealso: `FathomStudy`, `FathomStudyGetSeed()`
@*/
PetscErrorCode FathomStudySetSeed(FathomStudy study, PetscInt seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  study->seed = seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetSeed - Gets the seed of the synthetic data and of the posterior's samples

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. seed - the seed

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetSeed()`
@*/
PetscErrorCode FathomStudyGetSeed(FathomStudy study, PetscInt *seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (seed) *seed = study->seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetPath - Names a file or directory of a study

  Logically Collective

  Input Parameters:
+ study - the study
. which - the use of the path
- path  - the path; `NULL`, "" or "none" for none, which is the default

  Options Database Keys:
+ -output_dir path      - the directory for the fields, the tables and a summary; it is created
. -summary_file path    - the summary
. -checkpoint_file path - the checkpoint to write
- -resume_file path     - the checkpoint to start from, which may be the same file

  Level: beginner

  Note:
  A path is refused before the solve if it leads to an input, or to a file that Fathom did not write. A run that does not
  converge keeps earlier results, and adds "unfinished" to the paths of its own.

.seealso: `FathomStudy`, `FathomStudyPath`, `FathomStudyGetPath()`
@*/
PetscErrorCode FathomStudySetPath(FathomStudy study, FathomStudyPath which, const char path[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck((unsigned)which < FATHOM_STUDY_NUM_PATHS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no path number %d", (int)which);
  if (!path || !strcmp(path, "none")) path = "";
  /* This leaves room for the names within a directory. */
  PetscCheck(strlen(path) < PETSC_MAX_PATH_LEN - 64, study->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The path of %s is too long", StudyPathOptions[which]);
  PetscCall(PetscMemmove(study->paths[which], path, strlen(path) + 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetPath - Gets the name of a file or directory of a study

  Not Collective

  Input Parameters:
+ study - the study
- which - the use of the path

  Output Parameter:
. path - the path, or `NULL`

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetPath()`
@*/
PetscErrorCode FathomStudyGetPath(FathomStudy study, FathomStudyPath which, const char *path[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck((unsigned)which < FATHOM_STUDY_NUM_PATHS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no path number %d", (int)which);
  *path = study->paths[which][0] ? study->paths[which] : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetCheckpointInterval - Sets the Newton steps from one checkpoint to the next

  Logically Collective

  Input Parameters:
+ study    - the study
- interval - the steps; the last step is always saved

  Options Database Key:
. -checkpoint_interval n - 1 by default

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudyGetCheckpointInterval()`
@*/
PetscErrorCode FathomStudySetCheckpointInterval(FathomStudy study, PetscInt interval)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(SetCount(study, "-checkpoint_interval", interval, 1, PETSC_INT_MAX, &study->interval));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetCheckpointInterval - Gets the Newton steps from one checkpoint to the next

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. interval - the steps

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetCheckpointInterval()`
@*/
PetscErrorCode FathomStudyGetCheckpointInterval(FathomStudy study, PetscInt *interval)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (interval) *interval = study->interval;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetOutputCounts - Sets how many eigenvectors and samples of the posterior are written

  Logically Collective

  Input Parameters:
+ study         - the study
. nEigenvectors - the most eigenvectors, or `PETSC_CURRENT`
- nSamples      - the samples, or `PETSC_CURRENT`

  Options Database Keys:
+ -output_eigenvectors n - 6 by default
- -output_samples n      - 3 by default

  Level: beginner

.seealso: `FathomStudy`, `FathomStudyGetOutputCounts()`
@*/
PetscErrorCode FathomStudySetOutputCounts(FathomStudy study, PetscInt nEigenvectors, PetscInt nSamples)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(SetCount(study, "-output_eigenvectors", nEigenvectors, 0, 10000, &study->nEigenvectors));
  PetscCall(SetCount(study, "-output_samples", nSamples, 0, 10000, &study->nSamples));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetOutputCounts - Gets how many eigenvectors and samples of the posterior are written

  Not Collective

  Input Parameter:
. study - the study

  Output Parameters:
+ nEigenvectors - the most eigenvectors, or pass `NULL`
- nSamples      - the samples, or pass `NULL`

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetOutputCounts()`
@*/
PetscErrorCode FathomStudyGetOutputCounts(FathomStudy study, PetscInt *nEigenvectors, PetscInt *nSamples)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (nEigenvectors) *nEigenvectors = study->nEigenvectors;
  if (nSamples) *nSamples = study->nSamples;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetProbe - Sets a point at which a study reports the MAP value and the variances

  Logically Collective

  Input Parameters:
+ study - the study
. dim   - the number of coordinates, or 0 for no point
- x     - the coordinates

  Options Database Key:
. -probe x,y,z - the point

  Level: beginner

.seealso: `FathomStudy`, `FathomStudyGetProbe()`
@*/
PetscErrorCode FathomStudySetProbe(FathomStudy study, PetscInt dim, const PetscReal x[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(SetCount(study, "The number of coordinates of -probe", dim, 0, 3, &study->probeDim));
  PetscCall(PetscArraymove(study->probe, x, study->probeDim));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetProbe - Gets a point at which a study reports the MAP value and the variances

  Not Collective

  Input Parameter:
. study - the study

  Output Parameters:
+ dim - the number of coordinates, or pass `NULL`
- x   - the coordinates, or pass `NULL`

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetProbe()`
@*/
PetscErrorCode FathomStudyGetProbe(FathomStudy study, PetscInt *dim, const PetscReal *x[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (dim) *dim = study->probeDim;
  if (x) *x = study->probe;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetMonitor - Sets whether a study prints its progress and results

  Logically Collective

  Input Parameters:
+ study   - the study
- monitor - whether it does; warnings and failures are always printed

  Options Database Key:
. -study_monitor bool - true by default

  Level: beginner

.seealso: `FathomStudy`, `FathomStudyGetMonitor()`
@*/
PetscErrorCode FathomStudySetMonitor(FathomStudy study, PetscBool monitor)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  study->monitor = monitor;
  PetscCall(FathomLaplaceSetMonitor(study->laplace, monitor));
  PetscCall(FathomSamplerSetMonitor(study->sampler, monitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetMonitor - Gets whether a study prints its progress and results

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. monitor - whether it does

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetMonitor()`
@*/
PetscErrorCode FathomStudyGetMonitor(FathomStudy study, PetscBool *monitor)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (monitor) *monitor = study->monitor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetOutputFrames - Sets how many states of an equation in time a study writes, as a series that ParaView plays

  Logically Collective

  Input Parameters:
+ study - the study
- n     - the most after the initial state, evenly over the steps; 0 writes only that at the end

  Options Database Key:
. -output_frames n - 50 by default

  Level: beginner

.seealso: `FathomStudySetOutputCounts()`, `FathomStudySetPath()`, `FathomFormSetTimes()`
@*/
PetscErrorCode FathomStudySetOutputFrames(FathomStudy study, PetscInt n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCall(SetCount(study, "-output_frames", n, 0, 9999, &study->nFrames));
  PetscFunctionReturn(PETSC_SUCCESS);
}
