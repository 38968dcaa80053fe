/* Checkpoints: a parameter and the steps that led to it, in HDF5, for any number of ranks. */
#pragma once

#include <fathom/model.h>

/*S
  FathomStep - An iterate of the optimizer, as a row of the convergence history

  Level: intermediate

  Note:
  The Hessian applications and the seconds count from step 0. The radius is that of the trust region, if there is one.

.seealso: `FathomCheckpointSave()`
S*/
typedef struct {
  PetscReal step, cost, misfit, regularization, gradientNorm, hessianApplications, seconds, radius;
} FathomStep;

FATHOM_EXTERN PetscErrorCode FathomCheckpointSave(FathomModel model, const char path[], Vec m, PetscInt n,
                                                  const FathomStep steps[]);
FATHOM_EXTERN PetscErrorCode FathomCheckpointLoad(FathomModel model, const char path[], Vec m, PetscInt *n,
                                                  FathomStep *steps[]);
