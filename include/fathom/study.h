/* FathomStudy: the whole workflow of an inversion, from the data to the files. */
#pragma once

#include <fathom/checkpoint.h>
#include <fathom/prediction.h>
#include <fathom/sampler.h>
#include <fathom/design.h>
#include <fathom/evidence.h>

/*S
  FathomStudy - Makes a model's data if it has none, finds its MAP point and Laplace approximation, and writes the results

  Level: beginner

  Example Usage:
.vb
  FathomStudyCreate(comm, &study);
  FathomStudySetModel(study, model);
  FathomStudySetPath(study, FATHOM_STUDY_OUTPUT, "results");
  FathomStudySetFromOptions(study);
  FathomStudySolve(study, &converged);
  FathomStudyDestroy(&study);
.ve

.seealso: `FathomStudyCreate()`, `FathomStudySetFromOptions()`, `FathomStudySolve()`, `FathomModel`, `FathomLaplace`
S*/
typedef struct _p_FathomStudy *FathomStudy;

/*E
  FathomStudyPath - A file or directory of a study

  Values:
+ `FATHOM_STUDY_OUTPUT`     - the directory for the fields, the tables and a summary
. `FATHOM_STUDY_SUMMARY`    - the summary, in JSON
. `FATHOM_STUDY_CHECKPOINT` - the checkpoint to write
- `FATHOM_STUDY_RESUME`     - the checkpoint to start from

  Level: beginner

.seealso: `FathomStudySetPath()`
E*/
typedef enum {
  FATHOM_STUDY_OUTPUT,
  FATHOM_STUDY_SUMMARY,
  FATHOM_STUDY_CHECKPOINT,
  FATHOM_STUDY_RESUME
} FathomStudyPath;

FATHOM_EXTERN PetscErrorCode FathomStudyCreate(MPI_Comm comm, FathomStudy *study);
FATHOM_EXTERN PetscErrorCode FathomStudySetModel(FathomStudy study, FathomModel model);
FATHOM_EXTERN PetscErrorCode FathomStudyGetModel(FathomStudy study, FathomModel *model);
FATHOM_EXTERN PetscErrorCode FathomStudySetEnsemble(FathomStudy study, FathomEnsemble ensemble);
FATHOM_EXTERN PetscErrorCode FathomStudySetFromOptions(FathomStudy study);
FATHOM_EXTERN PetscErrorCode FathomStudyCheckOptions(FathomStudy study);
FATHOM_EXTERN PetscErrorCode FathomStudySetUp(FathomStudy study);
FATHOM_EXTERN PetscErrorCode FathomStudySolve(FathomStudy study, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomStudyResetRequests(FathomStudy study);
FATHOM_EXTERN PetscErrorCode FathomStudyContinue(FathomStudy study, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomStudyView(FathomStudy study, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomStudyDestroy(FathomStudy *study);

/* The stages, and their results. The Tao's solution is the MAP point. */
FATHOM_EXTERN PetscErrorCode FathomStudyGetTao(FathomStudy study, Tao *tao);
FATHOM_EXTERN PetscErrorCode FathomStudyGetLaplace(FathomStudy study, FathomLaplace *laplace);
FATHOM_EXTERN PetscErrorCode FathomStudyGetPrediction(FathomStudy study, FathomPrediction *prediction);
FATHOM_EXTERN PetscErrorCode FathomStudyGetSampler(FathomStudy study, FathomSampler *sampler);
FATHOM_EXTERN PetscErrorCode FathomStudySetSampling(FathomStudy study, PetscBool sampling);
FATHOM_EXTERN PetscErrorCode FathomStudySetChecks(FathomStudy study, PetscInt n);
FATHOM_EXTERN PetscErrorCode FathomStudyGetCheck(FathomStudy study, FathomLaplaceCheck *check);
FATHOM_EXTERN PetscErrorCode FathomStudyGetDesign(FathomStudy study, FathomDesign *design);
FATHOM_EXTERN PetscErrorCode FathomStudySetEvidenceFit(FathomStudy study, FathomHyperKind kind, PetscBool wanted);
FATHOM_EXTERN PetscErrorCode FathomStudySetForward(FathomStudy study, PetscBool forward);

/* A misfit without observations gets synthetic ones. With `replace`, the others keep their points and get new values. */
FATHOM_EXTERN PetscErrorCode FathomStudySetSynthetic(FathomStudy study, PetscInt nPoints, PetscBool replace);
FATHOM_EXTERN PetscErrorCode FathomStudyGetSynthetic(FathomStudy study, PetscInt *nPoints, PetscBool *replace);
/* Whether some experiments may have synthetic data while others have measured ones. */
FATHOM_EXTERN PetscErrorCode FathomStudySetSyntheticMix(FathomStudy study, PetscBool mix);
/* As FathomMisfitSetObservations(), but the output shows the points, and NULL values stand for synthetic ones. */
FATHOM_EXTERN PetscErrorCode FathomStudySetObservations(FathomStudy study, PetscInt e,
                                                        const FathomObservations *observations);
FATHOM_EXTERN PetscErrorCode FathomStudySetTruth(FathomStudy study, Vec truth);
FATHOM_EXTERN PetscErrorCode FathomStudyGetTruth(FathomStudy study, Vec *truth);
FATHOM_EXTERN PetscErrorCode FathomStudySetSeed(FathomStudy study, PetscInt seed);
FATHOM_EXTERN PetscErrorCode FathomStudyGetSeed(FathomStudy study, PetscInt *seed);

FATHOM_EXTERN PetscErrorCode FathomStudySetPath(FathomStudy study, FathomStudyPath which, const char path[]);
FATHOM_EXTERN PetscErrorCode FathomStudyGetPath(FathomStudy study, FathomStudyPath which, const char *path[]);
FATHOM_EXTERN PetscErrorCode FathomStudyGetDirectory(FathomStudy study, const char *directory[]);
FATHOM_EXTERN PetscErrorCode FathomStudySetCheckpointInterval(FathomStudy study, PetscInt interval);
FATHOM_EXTERN PetscErrorCode FathomStudyGetCheckpointInterval(FathomStudy study, PetscInt *interval);
FATHOM_EXTERN PetscErrorCode FathomStudySetOutputCounts(FathomStudy study, PetscInt nEigenvectors, PetscInt nSamples);
FATHOM_EXTERN PetscErrorCode FathomStudySetOutputFrames(FathomStudy study, PetscInt n);
FATHOM_EXTERN PetscErrorCode FathomStudyGetOutputCounts(FathomStudy study, PetscInt *nEigenvectors, PetscInt *nSamples);
FATHOM_EXTERN PetscErrorCode FathomStudySetProbe(FathomStudy study, PetscInt dim, const PetscReal x[]);
FATHOM_EXTERN PetscErrorCode FathomStudyGetProbe(FathomStudy study, PetscInt *dim, const PetscReal *x[]);
FATHOM_EXTERN PetscErrorCode FathomStudySetMonitor(FathomStudy study, PetscBool monitor);
FATHOM_EXTERN PetscErrorCode FathomStudyGetMonitor(FathomStudy study, PetscBool *monitor);
FATHOM_EXTERN PetscErrorCode FathomStudySetRequireDevice(FathomStudy study, PetscBool require);
FATHOM_EXTERN PetscErrorCode FathomStudyGetRequireDevice(FathomStudy study, PetscBool *require);
