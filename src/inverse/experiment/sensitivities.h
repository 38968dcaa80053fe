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
  PetscReal     accuracy;         /* of J */
  PetscBool     tried, made;
} FathomSensitivities;

/* Collective. Before n products at a point: makes J if that is worth its price. */
FATHOM_INTERN PetscErrorCode SensitivitiesPrepare(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m,
                                                  PetscInt n);
/* Collective. Adds the products with n vectors x to those of y, or leaves `done` false. */
FATHOM_INTERN PetscErrorCode SensitivitiesMultiply(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m,
                                                   PetscInt n, const Vec x[], const Vec y[], PetscBool *done);
/* Collective. The products by solves that J costs, which is infinite if there can be none. */
FATHOM_INTERN PetscErrorCode SensitivitiesPrice(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m,
                                                PetscReal *products);
FATHOM_INTERN PetscErrorCode SensitivitiesReset(FathomSensitivities *own);
