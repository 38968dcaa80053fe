/* FathomPrediction: values of the state that were not measured, with their uncertainty. */
#pragma once

#include <fathom/laplace.h>

/*S
  FathomPrediction - Values of a PDE's state at points, integrals and fluxes, each with its prior and posterior standard deviation

  Level: beginner

.seealso: `FathomPredictionCreate()`, `FathomPredictionCompute()`, `FathomStudyGetPrediction()`
S*/
typedef struct _p_FathomPrediction *FathomPrediction;

/*E
  FathomIntegralKind - What a prediction sums over some groups of a mesh

  Values:
+ `FATHOM_INTEGRAL`          - the state over cells
. `FATHOM_BOUNDARY_INTEGRAL` - the state over faces
. `FATHOM_FLUX`              - what leaves through faces
- `FATHOM_OUTFLOW`           - the part of a vector field along their normal; name the field by its first component

  Level: beginner

.seealso: `FathomPredictionAddIntegral()`
E*/
typedef enum { FATHOM_INTEGRAL, FATHOM_BOUNDARY_INTEGRAL, FATHOM_FLUX, FATHOM_OUTFLOW } FathomIntegralKind;
FATHOM_EXTERN const char *const FathomIntegralKinds[];

/*S
  FathomSampled - The mean and the standard deviation of a prediction over samples, with their Monte Carlo errors

  Level: intermediate

.seealso: `FathomPredictionSample()`
S*/
typedef struct {
  PetscReal mean, std, meanError, stdError;
} FathomSampled;

FATHOM_EXTERN PetscErrorCode FathomPredictionCreate(FathomPDE pde, FathomPrediction *prediction);
FATHOM_EXTERN PetscErrorCode FathomPredictionSetPoints(FathomPrediction prediction, const FathomObservations *points);
FATHOM_EXTERN PetscErrorCode FathomPredictionAddIntegral(FathomPrediction prediction, const char name[],
                                                         FathomIntegralKind kind, const char label[], PetscInt nIds,
                                                         const PetscInt ids[], PetscInt component);
FATHOM_EXTERN PetscErrorCode FathomPredictionSetTimes(FathomPrediction prediction, PetscInt n, const PetscReal times[]);
FATHOM_EXTERN PetscErrorCode FathomPredictionSetFromOptions(FathomPrediction prediction);
FATHOM_EXTERN PetscErrorCode FathomPredictionCompute(FathomPrediction prediction, Vec m, Vec u, FathomLaplace laplace);
FATHOM_EXTERN PetscErrorCode FathomPredictionGetResults(FathomPrediction prediction, PetscInt *n,
                                                        const PetscReal *values[], const PetscReal *before[],
                                                        const PetscReal *after[]);
FATHOM_EXTERN PetscErrorCode FathomPredictionDestroy(FathomPrediction *prediction);

FATHOM_EXTERN PetscErrorCode FathomPredictionSetSamples(FathomPrediction prediction, PetscInt n, PetscBool fromPrior);
FATHOM_EXTERN PetscErrorCode FathomPredictionSample(FathomPrediction prediction, FathomLaplace laplace, PetscInt64 seed,
                                                    PetscInt *nFailed, const FathomSampled *results[]);
