/* FathomStudy: the whole workflow of an inversion, from the data to the files. */
#pragma once

#include <fathom/checkpoint.h>
#include <fathom/laplace.h>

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

FATHOM_EXTERN PetscErrorCode FathomStudyCreate(MPI_Comm, FathomStudy *);
FATHOM_EXTERN PetscErrorCode FathomStudySetModel(FathomStudy, FathomModel);
FATHOM_EXTERN PetscErrorCode FathomStudyGetModel(FathomStudy, FathomModel *);
FATHOM_EXTERN PetscErrorCode FathomStudySetEnsemble(FathomStudy, FathomEnsemble);
FATHOM_EXTERN PetscErrorCode FathomStudySetOptionsPrefix(FathomStudy, const char[]);
FATHOM_EXTERN PetscErrorCode FathomStudySetFromOptions(FathomStudy);
FATHOM_EXTERN PetscErrorCode FathomStudyCheckOptions(FathomStudy);
FATHOM_EXTERN PetscErrorCode FathomStudySetUp(FathomStudy);
FATHOM_EXTERN PetscErrorCode FathomStudySolve(FathomStudy, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomStudyView(FathomStudy, PetscViewer);
FATHOM_EXTERN PetscErrorCode FathomStudyDestroy(FathomStudy *);

/* The stages, and their results. The Tao's solution is the MAP point. */
FATHOM_EXTERN PetscErrorCode FathomStudyGetTao(FathomStudy, Tao *);
FATHOM_EXTERN PetscErrorCode FathomStudyGetLaplace(FathomStudy, FathomLaplace *);
FATHOM_EXTERN PetscErrorCode FathomStudyGetHistory(FathomStudy, PetscInt *, const FathomStep *[]);

/* A misfit without observations gets synthetic ones. With `replace`, the others keep their points and get new values. */
FATHOM_EXTERN PetscErrorCode FathomStudySetSynthetic(FathomStudy, PetscInt nPoints, PetscBool replace);
FATHOM_EXTERN PetscErrorCode FathomStudyGetSynthetic(FathomStudy, PetscInt *, PetscBool *);
/* Whether some experiments may have synthetic data while others have measured ones. */
FATHOM_EXTERN PetscErrorCode FathomStudySetSyntheticMix(FathomStudy, PetscBool);
FATHOM_EXTERN PetscErrorCode FathomStudyGetSyntheticMix(FathomStudy, PetscBool *);
/* As FathomMisfitSetObservations(), but the output shows the points, and NULL values stand for synthetic ones. */
FATHOM_EXTERN PetscErrorCode FathomStudySetObservations(FathomStudy, PetscInt experiment, const FathomObservations *);
FATHOM_EXTERN PetscErrorCode FathomStudySetTruth(FathomStudy, Vec);
FATHOM_EXTERN PetscErrorCode FathomStudyGetTruth(FathomStudy, Vec *);
FATHOM_EXTERN PetscErrorCode FathomStudySetSeed(FathomStudy, PetscInt);
FATHOM_EXTERN PetscErrorCode FathomStudyGetSeed(FathomStudy, PetscInt *);

FATHOM_EXTERN PetscErrorCode FathomStudySetPath(FathomStudy, FathomStudyPath, const char[]);
FATHOM_EXTERN PetscErrorCode FathomStudyGetPath(FathomStudy, FathomStudyPath, const char *[]);
FATHOM_EXTERN PetscErrorCode FathomStudySetCheckpointInterval(FathomStudy, PetscInt);
FATHOM_EXTERN PetscErrorCode FathomStudyGetCheckpointInterval(FathomStudy, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomStudySetOutputCounts(FathomStudy, PetscInt nEigenvectors, PetscInt nSamples);
FATHOM_EXTERN PetscErrorCode FathomStudyGetOutputCounts(FathomStudy, PetscInt *, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomStudySetProbe(FathomStudy, PetscInt dim, const PetscReal x[]);
FATHOM_EXTERN PetscErrorCode FathomStudyGetProbe(FathomStudy, PetscInt *, const PetscReal *[]);
FATHOM_EXTERN PetscErrorCode FathomStudySetMonitor(FathomStudy, PetscBool);
FATHOM_EXTERN PetscErrorCode FathomStudyGetMonitor(FathomStudy, PetscBool *);
FATHOM_EXTERN PetscErrorCode FathomStudySetRequireDevice(FathomStudy, PetscBool);
FATHOM_EXTERN PetscErrorCode FathomStudyGetRequireDevice(FathomStudy, PetscBool *);
