/* FathomPrior: a Gaussian measure on the parameter. */
#pragma once

#include <petscksp.h>
#include <petscdm.h>
#include <fathom/sys.h>

/*S
  FathomPrior - A Gaussian random field with the precision R = K inv(M) K, where K = gamma stiffness + delta M

  Level: beginner

.seealso: `FathomPriorCreate()`, `FathomModel`
S*/
typedef struct _p_FathomPrior *FathomPrior;

FATHOM_EXTERN PetscErrorCode FathomPriorCreate(MPI_Comm, FathomPrior *);
FATHOM_EXTERN PetscErrorCode FathomPriorSetDM(FathomPrior, DM);
FATHOM_EXTERN PetscErrorCode FathomPriorGetDM(FathomPrior, DM *);
FATHOM_EXTERN PetscErrorCode FathomPriorSetCoefficients(FathomPrior, PetscReal, PetscReal);
FATHOM_EXTERN PetscErrorCode FathomPriorSetRobin(FathomPrior, PetscBool);
FATHOM_EXTERN PetscErrorCode FathomPriorSetQuadratureDegree(FathomPrior, PetscInt);
FATHOM_EXTERN PetscErrorCode FathomPriorSetFromOptions(FathomPrior);
FATHOM_EXTERN PetscErrorCode FathomPriorSetUp(FathomPrior);
FATHOM_EXTERN PetscErrorCode FathomPriorView(FathomPrior, PetscViewer);
FATHOM_EXTERN PetscErrorCode FathomPriorDestroy(FathomPrior *);

FATHOM_EXTERN PetscErrorCode FathomPriorGetMean(FathomPrior, Vec *);
FATHOM_EXTERN PetscErrorCode FathomPriorGetPrecision(FathomPrior, Mat *);
FATHOM_EXTERN PetscErrorCode FathomPriorGetMass(FathomPrior, Mat *, Mat *);
