/* The Gauss-Newton Hessian of a steady experiment in the space of its data, where that is the cheaper way. */
#pragma once

#include "src/inverse/experiment/experiment.h"
#include "src/inverse/pde/sensitivity.h"

/* It starts as zero. */
typedef struct {
  FathomSensors sensors; /* without rows if there can be no J */
  Vec          *J;
  FathomStamp   data, point;
  PetscInt      products, before; /* at this point and at the last */
  PetscBool     tried, made;
} FathomSensitivities;

/* Collective. Adds the product with x to y, or leaves `done` false. */
FATHOM_INTERN PetscErrorCode SensitivitiesMultiply(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m,
                                                   Vec x, Vec y, PetscBool *done);
FATHOM_INTERN PetscErrorCode SensitivitiesReset(FathomSensitivities *own);
