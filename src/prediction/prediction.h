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
