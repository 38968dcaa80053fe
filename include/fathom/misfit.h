/* FathomMisfit: how far a state is from the data. */
#pragma once

#include <fathom/covariance.h>
#include <fathom/pde.h>
#include <fathom/points.h>

/*S
  FathomMisfit - The negative log-likelihood of data with Gaussian noise: values at points, products with a matrix, or a
  whole field

  Level: beginner

.seealso: `FathomMisfitCreate()`, `FathomModel`
S*/
typedef struct _p_FathomMisfit *FathomMisfit;

FATHOM_EXTERN PetscErrorCode FathomMisfitCreate(MPI_Comm, FathomMisfit *);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetPDE(FathomMisfit, FathomPDE);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetObservations(FathomMisfit, const FathomObservations *);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetOperator(FathomMisfit, Mat, Vec, Vec);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetL2(FathomMisfit, const char[], PetscInt, const PetscInt[], PetscInt,
                                               const PetscReal[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetBoundaryL2(FathomMisfit, const char[], PetscInt, const PetscInt[], PetscInt,
                                                       const PetscReal[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetNoise(FathomMisfit, PetscReal);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetNoise(FathomMisfit, PetscReal *);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetCorrelation(FathomMisfit, const FathomCovariance *, PetscReal);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetCorrelation(FathomMisfit, const FathomCovariance **, PetscReal *);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetPoints(FathomMisfit, PetscInt *, const FathomObservations **);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetData(FathomMisfit, Vec *);
FATHOM_EXTERN PetscErrorCode FathomMisfitGetSigmas(FathomMisfit, Vec *);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetOptionsPrefix(FathomMisfit, const char[]);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetFromOptions(FathomMisfit);
FATHOM_EXTERN PetscErrorCode FathomMisfitSetUp(FathomMisfit);
FATHOM_EXTERN PetscErrorCode FathomMisfitView(FathomMisfit, PetscViewer);
FATHOM_EXTERN PetscErrorCode FathomMisfitDestroy(FathomMisfit *);

FATHOM_EXTERN PetscErrorCode FathomMisfitObserve(FathomMisfit, Vec, Vec);
FATHOM_EXTERN PetscErrorCode FathomMisfitCorrelateNoise(FathomMisfit, Vec);
FATHOM_EXTERN PetscErrorCode FathomMisfitEvaluate(FathomMisfit, Vec, PetscReal *, Vec);
FATHOM_EXTERN PetscErrorCode FathomMisfitApplyHessian(FathomMisfit, Vec, Vec);
