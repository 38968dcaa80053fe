/* The data of a FathomStudy. */
#pragma once

#include <fathom/study.h>
#include "src/parameter/parameter.h"
#include "src/sys/ensemble.h"
#include "src/study/folder.h"
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId FATHOM_STUDY_CLASSID;

#define FATHOM_STUDY_NUM_PATHS (FATHOM_STUDY_RESUME + 1)
#define FATHOM_STEP_COLUMNS    ((PetscInt)(sizeof(FathomStep) / sizeof(PetscReal)))

FATHOM_INTERN const char *const StudyPathOptions[FATHOM_STUDY_NUM_PATHS];

typedef struct {
  PetscBool converged;    /* every stage did */
  PetscBool found, sound; /* there is a point to go on from; the stages up to the Laplace approximation converged */
  TaoConvergedReason reason;
  PetscReal          initialCost, initialGradientNorm;
  FathomStep         last;
  PetscInt           nObservations;
  PetscReal          decrement; /* at most this is left to gain; infinite if that is not known */
  PetscReal          residual;  /* of the data, as a root mean square in their standard deviations */
  PetscBool          fits;      /* the noise and the prior can explain the data */
  PetscReal          norm, truthError, peakMiB;
  PetscReal         *atProbe; /* [MAP value, prior variance, posterior variance][component] */

  PetscInt nActive; /* entries of the MAP point that lie on a bound */
  Vec     *states;  /* [experiment]: what it observes in a forward run */

  /* Of the Laplace approximation */
  FathomLaplaceReason laplaceReason;
  FathomEstimate      estimate; /* its fields end as standard deviations */
  PetscReal           divergence, evidence, truncationError, laplaceSeconds;
  PetscInt            nSamples;
  Vec                *samples;
  FathomLaplaceCheck  check;
  FathomEvidenceFit   fit;

  FathomSamplerStatus chains;
  PetscReal           chainSeconds;
  Vec                 statistics[FATHOM_NUM_STATISTICS]; /* of the parameter in those, or NULL */
} FathomResults;

#define FATHOM_NAME_LENGTH 48

/* The second line of state.pvd. */
#define FATHOM_SERIES_SIGNATURE "<!-- The states of a run of Fathom -->"

/* How options.yaml begins. */
#define FATHOM_RECORD_SIGNATURE "# The options of a run of Fathom"

typedef struct {
  char name[FATHOM_NAME_LENGTH], checksum[FATHOM_CHECKSUM_LENGTH]; /* on rank 0; empty unless it is a table */
} FathomListedFile;

/* What a run has written. */
typedef struct {
  const char             *directory, *checkpoint;
  PetscInt                nFiles;
  const FathomListedFile *files;
} FathomListing;

struct _p_FathomStudy {
  PETSCHEADER(int);
  FathomModel      model;
  FathomEnsemble   ensemble;
  FathomLaplace    laplace;
  FathomSampler    sampler;
  FathomPrediction prediction; /* or NULL */
  FathomDesign     design;     /* or NULL */
  PetscBool        fits[FATHOM_NUM_HYPER_KINDS];
  char            *record; /* the text of options.yaml, or NULL */
  Vec              truth;
  PetscInt         nSynthetic;
  PetscBool       *synthetic;                                         /* [experiment]: the study makes its values */
  char             paths[FATHOM_STUDY_NUM_PATHS][PETSC_MAX_PATH_LEN]; /* empty if unset */
  PetscInt         nPoints, seed, interval, nEigenvectors, nSamples, nFrames, probeDim, nChecks;
  PetscReal        probe[3];
  PetscBool        forward, sampling, replace, mix, monitor, requireDevice, fromOptions, predictionPending;

  /* From the set-up */
  PetscBool       setUp;
  Tao             tao;       /* NULL in a forward run */
  FathomParameter parameter; /* or NULL */
  FathomPrior     prior;
  DM              dm; /* of the parameter, or NULL */
  PetscInt        nExperiments;
  PetscInt        nInvented;      /* observations */
  Mat             atProbe;        /* a row for each component */
  PetscBool       keepsReference; /* the user has chosen the Tao's reference gradient norm */

  /* Of a solve */
  PetscInt      nSteps;
  FathomStep   *steps;
  FathomStep    origin; /* what to add to this run's step number, Hessian applications and clock */
  PetscInt      savedStep;
  FathomPath    checkpoint; /* the file that takes them, or empty */
  FathomPath    resumed;    /* the checkpoint of this very problem that the run began with, or empty */
  FathomPath    written;    /* the directory that has got its files, in the first group */
  FathomResults results;
};

FATHOM_INTERN MPI_Comm StudyAllGroups(FathomStudy study);
/* Raises the status of a stage, and in all groups the failure of the first to write. */
FATHOM_INTERN PetscErrorCode StudyShareStatus(FathomStudy study, PetscErrorCode status);
/* Whether this rank is in the group that prints and writes. */
FATHOM_INTERN PetscErrorCode StudyLeads(FathomStudy study, PetscBool *leads);
/* A line of progress, if the monitor is on; or a warning, on standard error. */
FATHOM_INTERN PetscErrorCode StudySay(FathomStudy study, PetscBool warning, const char format[], ...)
  PETSC_ATTRIBUTE_FORMAT(3, 4);
FATHOM_INTERN PetscErrorCode StudyWantsLaplace(FathomStudy study, PetscBool *wanted);
FATHOM_INTERN PetscErrorCode StudyResetResults(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyResetLaplace(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyResetChains(FathomStudy study);
/* Lends the parameter of the results and, unless u is NULL, what an experiment observes there. */
FATHOM_INTERN PetscErrorCode StudyGetPoint(FathomStudy study, PetscInt e, Vec *m, Vec *u);
/* The first named block that is unknown and lives on the mesh, or -1. */
FATHOM_INTERN PetscInt StudyFirstField(FathomStudy study);
/* The form of an experiment and the DM of its state; both are NULL for callbacks, and for data on the parameter. */
FATHOM_INTERN PetscErrorCode ModelGetStateSpace(FathomModel model, PetscInt e, FathomForm *form, DM *dm);
/* The DM of the state if an experiment's data are a field on it, else NULL. */
FATHOM_INTERN PetscErrorCode ModelGetDataSpace(FathomModel model, PetscInt e, DM *dm);
/* The statistics of the chains for value i of a block of the parameter, or with -1 of the predictions. */
FATHOM_INTERN PetscErrorCode StudySummarizeChains(FathomStudy study, PetscInt block, PetscInt i,
                                                  PetscReal statistics[]);
/* What the verdict on the Laplace approximation means for the user. */
FATHOM_INTERN const char    *StudyAdvise(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyReadSampling(FathomStudy study, PetscOptionItems PetscOptionsObject);
FATHOM_INTERN PetscErrorCode StudyReadEvidenceFit(FathomStudy study, PetscOptionItems PetscOptionsObject);
/* Such as "variance" or, if the model has several, "variance of m". */
FATHOM_INTERN PetscErrorCode StudyNameHyperparameter(FathomStudy study, PetscInt k, char name[2 * sizeof(FathomName)]);
/* Whether there are candidates, and a posterior is to be found. */
FATHOM_INTERN PetscBool      StudyDesigns(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyViewPlacement(FathomStudy study, PetscViewer viewer);
/* The square root of x^T A x. */
FATHOM_INTERN PetscErrorCode WeightedNorm(Mat A, Vec x, PetscReal *norm);

/* The stages, in their order */
FATHOM_INTERN PetscErrorCode StudyCheckPaths(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudySetUpPrediction(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyReadDesign(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyMakeData(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudySetUpTao(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyCheckPlacement(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyCheckDesign(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyFitEvidence(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyOptimize(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyJudge(FathomStudy study, Vec m);
FATHOM_INTERN PetscErrorCode StudySayPlacement(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyApproximate(FathomStudy study, Vec m);
FATHOM_INTERN PetscErrorCode StudySolveForward(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyPredict(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyDesign(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyCheckLaplace(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudySamplePredictions(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudySample(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudySayPredictions(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyWriteFiles(FathomStudy study);
/* Collective on the first group. */
FATHOM_INTERN PetscErrorCode StudyWriteSummary(FathomStudy study, const char path[], const FathomListing *listing);

/* The files of the checkpoints. The last of these is collective on the first group alone. */
FATHOM_INTERN PetscErrorCode StudyCheckCheckpoint(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyChooseResume(FathomStudy study, FathomPath path);
FATHOM_INTERN PetscErrorCode StudyChooseCheckpoint(FathomStudy study, PetscBool sameProblem);
FATHOM_INTERN PetscErrorCode StudyChooseChainsCheckpoint(FathomStudy study);
FATHOM_INTERN PetscErrorCode StudyFinishCheckpoint(FathomStudy study);
