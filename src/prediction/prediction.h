/* The data of a FathomPrediction. */
#pragma once

#include <fathom/prediction.h>
#include "src/inverse/pde/sensitivity.h"

/* An integral or a flux of one component. It has a result for each source and time. */
typedef struct {
  FathomIntegralKind kind;
  PetscInt           name, component;
  FathomTested       tested[2];
} FathomQuantity;

struct _p_FathomPrediction {
  PETSCHEADER(int);
  FathomPDE          pde;
  FathomForm         form;
  FathomObservations points; /* all of them, on every rank */
  Mat                B;
  Vec                offsets;
  FathomNames        names;
  PetscInt           nQuantities;
  FathomQuantity    *quantities;
  PetscInt           nTimes; /* of those; 1 for a steady PDE */
  PetscReal         *times;
  PetscReal         *values, *before,
    *after; /* of the points, and then by quantity, source and time; the last two may be NULL */
  PetscInt       nSamples, nFailed;
  PetscBool      fromPrior;
  FathomSampled *sampled; /* or NULL */
};

static inline PetscInt PredictionCount(FathomPrediction prediction)
{
  return prediction->points.n + prediction->nQuantities * PDECountSources(prediction->pde) * prediction->nTimes;
}

/* One of the results that follow those of the points. */
typedef struct {
  const FathomQuantity *quantity;
  PetscInt              source;
  PetscReal             time;
} FathomItem;

static inline FathomItem PredictionGetItem(FathomPrediction prediction, PetscInt k)
{
  const PetscInt nSources = PDECountSources(prediction->pde), j = k / prediction->nTimes;

  return (FathomItem){&prediction->quantities[j / nSources], j % nSources, prediction->times[k % prediction->nTimes]};
}

FATHOM_INTERN PetscClassId FATHOM_PREDICTION_CLASSID;

FATHOM_INTERN PetscErrorCode PredictionForget(FathomPrediction prediction);
/* Takes the points from the table that the option <stem>file names; if `noisy`, with any sigmas. */
FATHOM_INTERN PetscErrorCode PredictionReadPoints(FathomPrediction prediction, PetscOptionItems PetscOptionsObject,
                                                  const char stem[], PetscBool noisy, const char help[],
                                                  const char page[]);
/* Refuses samples of nothing, and too many. */
FATHOM_INTERN PetscErrorCode PredictionCheckSamples(FathomPrediction prediction);

/* These are collective, and at a parameter m with its state u. They leave the results alone. */
FATHOM_INTERN PetscErrorCode PredictionEvaluate(FathomPrediction prediction, Vec m, Vec u, PetscReal values[]);
FATHOM_INTERN PetscErrorCode PredictionDifferentiate(FathomPrediction prediction, Vec m, Vec u, PetscInt i,
                                                     Vec gradient, PetscBool *solved);
/* The changes of the values at the points along x. */
FATHOM_INTERN PetscErrorCode PredictionVary(FathomPrediction prediction, Vec m, Vec u, Vec x, PetscReal changes[],
                                            PetscBool *solved);
