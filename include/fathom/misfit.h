/* FathomMisfit: how far a state is from the data. */
#pragma once

#include <fathom/covariance.h>
#include <fathom/pde.h>
#include <fathom/points.h>

/*S
  FathomMisfit - The negative log-likelihood of data: values at points, products with a matrix, or a whole field

  Level: beginner

.seealso: `FathomMisfitCreate()`, `FathomModel`
S*/
typedef struct _p_FathomMisfit *FathomMisfit;

/*J
  FathomMisfitType - The distribution of the noise

  Values:
+ `FATHOMMISFITGAUSSIAN`   - independent and Gaussian; the default
. `FATHOMMISFITCORRELATED` - Gaussian with a dense covariance, which `FathomMisfitSetCorrelation()` chooses
- `FATHOMMISFITL2`         - white noise on a whole field, which `FathomMisfitSetL2()` chooses

  Level: intermediate

.seealso: `FathomMisfitSetType()`, `FathomMisfitRegister()`
J*/
typedef const char *FathomMisfitType;
#define FATHOMMISFITGAUSSIAN   "gaussian"
#define FATHOMMISFITCORRELATED "correlated"
#define FATHOMMISFITL2         "l2"

FATHOM_EXTERN PetscErrorCode FathomMisfitCreate(MPI_Comm comm, FathomMisfit *misfit);
FATHOM_EXTERN PetscErrorCode FathomMisfitRegister(const char name[], PetscErrorCode (*create)(FathomMisfit));
FATHOM_EXTERN PetscErrorCode FathomMisfitSetType(FathomMisfit misfit, FathomMisfitType type);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetPDE(FathomMisfit misfit, FathomPDE pde);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetParameter(FathomMisfit misfit, FathomParameter parameter,
                                                      const char name[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetObservations(FathomMisfit misfit, const FathomObservations *observations);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetOperator(FathomMisfit misfit, Mat B, Vec data, Vec sigmas);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetL2(FathomMisfit misfit, const char label[], PetscInt nIds,
                                               const PetscInt ids[], PetscInt nWeights, const PetscReal weights[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetBoundaryL2(FathomMisfit misfit, const char label[], PetscInt nIds,
                                                       const PetscInt ids[], PetscInt nWeights,
                                                       const PetscReal weights[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetNoise(FathomMisfit misfit, PetscReal sigma);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetNoise(FathomMisfit misfit, PetscReal *sigma);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetCorrelation(FathomMisfit misfit, const FathomCovariance *correlation,
                                                        PetscReal length);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetPoints(FathomMisfit misfit, PetscInt *dim,
                                                   const FathomObservations **points);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetData(FathomMisfit misfit, Vec *data);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetSigmas(FathomMisfit misfit, Vec *sigmas);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetOptionsPrefix(FathomMisfit misfit, const char prefix[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetFromOptions(FathomMisfit misfit);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetUp(FathomMisfit misfit);
FATHOM_EXTERN PetscErrorCode FathomMisfitView(FathomMisfit misfit, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomMisfitDestroy(FathomMisfit *misfit);

FATHOM_EXTERN PetscErrorCode FathomMisfitPredict(FathomMisfit misfit, Vec m, Vec values, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomMisfitObserve(FathomMisfit misfit, Vec u, Vec values);
FATHOM_EXTERN PetscErrorCode FathomMisfitCorrelateNoise(FathomMisfit misfit, Vec noise);
FATHOM_EXTERN PetscErrorCode FathomMisfitEvaluate(FathomMisfit misfit, Vec u, PetscReal *cost, Vec gradient);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetHessianPoint(FathomMisfit misfit, Vec u);
FATHOM_EXTERN PetscErrorCode FathomMisfitApplyHessian(FathomMisfit misfit, Vec x, Vec y);
