/* The data of a FathomPrediction. */
#pragma once

#include <fathom/prediction.h>
#include "src/inverse/pde/sensitivity.h"

/* An integral or a flux of one component. It has a result for each source. */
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
  PetscReal *values, *before, *after; /* of the points, and then by quantity and source; the last two may be NULL */
};

static inline PetscInt PredictionCount(FathomPrediction prediction)
{
  return prediction->points.n + prediction->nQuantities * PDECountSources(prediction->pde);
}

FATHOM_INTERN PetscClassId FATHOM_PREDICTION_CLASSID;

FATHOM_INTERN PetscErrorCode PredictionForget(FathomPrediction prediction);
