/* Dense covariances, of a prior or of the noise of observations. */
#pragma once

#include <petscmat.h>
#include <fathom/sys.h>

/*E
  FathomCorrelationKernel - The correlation of two points that are r correlation lengths apart; at r = 1 it is about 0.14

  Values:
+ `FATHOM_CORRELATION_EXPONENTIAL` - exp(-2 r)
. `FATHOM_CORRELATION_MATERN32`    - (1 + s) exp(-s), with s = sqrt(12) r
. `FATHOM_CORRELATION_MATERN52`    - (1 + s + s^2 / 3) exp(-s), with s = sqrt(20) r
- `FATHOM_CORRELATION_GAUSSIAN`    - exp(-2 r^2), which needs a nugget unless the points are far apart

  Level: beginner

.seealso: `FathomCovariance`
E*/
typedef enum {
  FATHOM_CORRELATION_EXPONENTIAL,
  FATHOM_CORRELATION_MATERN32,
  FATHOM_CORRELATION_MATERN52,
  FATHOM_CORRELATION_GAUSSIAN
} FathomCorrelationKernel;
FATHOM_EXTERN const char *const FathomCorrelationKernels[];

/*S
  FathomCovarianceFn - Returns the covariance of component i at the point x with component j at the point y

  Level: intermediate

.seealso: `FathomCovariance`
S*/
typedef PetscReal FathomCovarianceFn(PetscInt dim, const PetscReal x[], PetscInt i, const PetscReal y[], PetscInt j,
                                     void *ctx);

/*S
  FathomCovariance - Where a dense covariance comes from: a matrix, else a function, else a kernel. Start from `= {0}`

  Level: beginner

  Note:
  Under a kernel, different components are independent.

.seealso: `FathomPriorSetCovariance()`, `FathomMisfitSetCorrelation()`
S*/
typedef struct {
  Mat                     matrix; /* dense, on the host or a device; it is referenced. Set it again after a change */
  FathomCovarianceFn     *function;
  void                   *ctx;
  FathomCorrelationKernel kernel;
  PetscReal               nugget; /* the share of the variance that is uncorrelated, in [0, 1]; not for a matrix */
} FathomCovariance;
