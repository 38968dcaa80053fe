/* FathomLaplace: the low-rank Laplace approximation of a posterior. */
#pragma once

#include <fathom/ensemble.h>
#include <fathom/model.h>

/*S
  FathomLaplace - The Gaussian at a point m with the covariance inv(R) - U diag(lambda / (1 + lambda)) U^T, where
  H U = R U diag(lambda) holds the dominant eigenpairs of the misfit's Hessian H against the prior's precision R

  Level: beginner

.seealso: `FathomLaplaceCreate()`, `FathomLaplaceSolve()`, `FathomModel`, `FathomEnsemble`
S*/
typedef struct _p_FathomLaplace *FathomLaplace;

/*E
  FathomLaplaceReason - How `FathomLaplaceSolve()` ended. With a positive reason there are eigenpairs

  Values:
+ `FATHOM_LAPLACE_DIVERGED_PRIOR`       - a product or a solve with the prior's precision failed
. `FATHOM_LAPLACE_DIVERGED_HESSIAN`     - a forward, adjoint or incremental solve failed
. `FATHOM_LAPLACE_UNSOLVED`             - there has been no solve
. `FATHOM_LAPLACE_CONVERGED`            - no flaw was found
. `FATHOM_LAPLACE_CONVERGED_GIVEN`      - the eigenpairs came from `FathomLaplaceSetEigenpairs()`
. `FATHOM_LAPLACE_CONVERGED_TRUNCATED`  - the spectrum is cut off too early for the variances to be accurate
. `FATHOM_LAPLACE_CONVERGED_INACCURATE` - some eigenpairs have large residuals, or eigenvalues may be missing
- `FATHOM_LAPLACE_CONVERGED_INDEFINITE` - the point is no minimum: there are eigenvalues at or below -1, which are left out

  Level: beginner

.seealso: `FathomLaplaceGetReason()`
E*/
typedef enum {
  FATHOM_LAPLACE_DIVERGED_PRIOR       = -2,
  FATHOM_LAPLACE_DIVERGED_HESSIAN     = -1,
  FATHOM_LAPLACE_UNSOLVED             = 0,
  FATHOM_LAPLACE_CONVERGED            = 1,
  FATHOM_LAPLACE_CONVERGED_GIVEN      = 2,
  FATHOM_LAPLACE_CONVERGED_TRUNCATED  = 3,
  FATHOM_LAPLACE_CONVERGED_INACCURATE = 4,
  FATHOM_LAPLACE_CONVERGED_INDEFINITE = 5
} FathomLaplaceReason;
FATHOM_EXTERN const char *const *const FathomLaplaceReasons;

/*E
  FathomLaplaceVerdict - How well the approximation describes the true posterior

  Values:
+ `FATHOM_LAPLACE_UNCHECKED` - there has been no check
. `FATHOM_LAPLACE_HOLDS`     - its samples are as probable as it says
. `FATHOM_LAPLACE_ROUGH`     - its means and standard deviations are a guide, and may be off by tens of percent
- `FATHOM_LAPLACE_FAILS`     - its samples do not fit the data, or cannot be solved

  Level: beginner

.seealso: `FathomLaplaceCheckSamples()`
E*/
typedef enum {
  FATHOM_LAPLACE_UNCHECKED,
  FATHOM_LAPLACE_HOLDS,
  FATHOM_LAPLACE_ROUGH,
  FATHOM_LAPLACE_FAILS
} FathomLaplaceVerdict;
FATHOM_EXTERN const char *const FathomLaplaceVerdicts[];

/*S
  FathomLaplaceCheck - What `FathomLaplaceCheckSamples()` has found

  Level: beginner

.seealso: `FathomLaplaceVerdict`
S*/
typedef struct {
  FathomLaplaceVerdict verdict;
  PetscInt             nSamples, nFailed;
  PetscReal            misfit, expectedMisfit; /* the samples' mean, and what the approximation takes it to be */
  PetscReal            excess, spread;         /* the mean and the standard deviation of the errors in the cost */
} FathomLaplaceCheck;

FATHOM_EXTERN PetscErrorCode FathomLaplaceCreate(MPI_Comm comm, FathomLaplace *laplace);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetModel(FathomLaplace laplace, FathomModel model);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetEnsemble(FathomLaplace laplace, FathomEnsemble ensemble);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetFromOptions(FathomLaplace laplace);
FATHOM_EXTERN PetscErrorCode FathomLaplaceView(FathomLaplace laplace, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomLaplaceDestroy(FathomLaplace *laplace);

FATHOM_EXTERN PetscErrorCode FathomLaplaceSetEnabled(FathomLaplace laplace, PetscBool enabled);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetEnabled(FathomLaplace laplace, PetscBool *enabled);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetAccuracy(FathomLaplace laplace, PetscReal accuracy);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetFunctionals(FathomLaplace laplace, Mat functionals);
/* Until one is set, the rank is PETSC_DETERMINE and the threshold 0: the accuracy chooses the rank. */
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetRank(FathomLaplace laplace, PetscInt rank, PetscReal threshold);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetRank(FathomLaplace laplace, PetscInt *rank, PetscReal *threshold);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetExact(FathomLaplace laplace, PetscBool exact);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetExact(FathomLaplace laplace, PetscBool *exact);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetFactor(FathomLaplace laplace, PetscBool3 factor);
FATHOM_EXTERN PetscErrorCode FathomLaplaceIsFactored(FathomLaplace laplace, PetscBool *factored);

FATHOM_EXTERN PetscErrorCode FathomLaplaceSetSubspace(FathomLaplace laplace, PetscInt oversampling, PetscInt passes,
                                                      PetscInt blockSize);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetSubspace(FathomLaplace laplace, PetscInt *oversampling, PetscInt *passes,
                                                      PetscInt *blockSize);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetTolerance(FathomLaplace laplace, PetscReal rtol);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetTolerance(FathomLaplace laplace, PetscReal *rtol);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetGaussNewton(FathomLaplace laplace, PetscBool gaussNewton);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetGaussNewton(FathomLaplace laplace, PetscBool *gaussNewton);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetSeed(FathomLaplace laplace, PetscInt64 seed);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetSeed(FathomLaplace laplace, PetscInt64 *seed);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetGuess(FathomLaplace laplace, Mat covariance);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetGuess(FathomLaplace laplace, Mat *covariance);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetMonitor(FathomLaplace laplace, PetscBool monitor);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetMonitor(FathomLaplace laplace, PetscBool *monitor);

FATHOM_EXTERN PetscErrorCode FathomLaplaceSolve(FathomLaplace laplace, Vec m);
FATHOM_EXTERN PetscErrorCode FathomLaplaceEstimateError(FathomLaplace laplace, PetscReal *error);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetReason(FathomLaplace laplace, FathomLaplaceReason *reason);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetHessianApplications(FathomLaplace laplace, PetscInt *n);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetMean(FathomLaplace laplace, Vec *m);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetEigenpairs(FathomLaplace laplace, PetscInt *n, const PetscReal *values[],
                                                        const Vec *vectors[]);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetSmallestEigenvalue(FathomLaplace laplace, PetscReal *value);
FATHOM_EXTERN PetscErrorCode FathomLaplaceGetResiduals(FathomLaplace laplace, const PetscReal *residuals[]);
FATHOM_EXTERN PetscErrorCode FathomLaplaceSetEigenpairs(FathomLaplace laplace, Vec m, PetscInt n,
                                                        const PetscReal values[], const Vec vectors[]);

FATHOM_EXTERN PetscErrorCode FathomLaplaceSample(FathomLaplace laplace, PetscInt64 seed, PetscInt first, PetscInt n,
                                                 Vec samples[]);
FATHOM_EXTERN PetscErrorCode FathomLaplaceCheckSamples(FathomLaplace laplace, PetscInt n, FathomLaplaceCheck *check);
FATHOM_EXTERN PetscErrorCode FathomLaplaceApplyCovariance(FathomLaplace laplace, Vec x, Vec y);
FATHOM_EXTERN PetscErrorCode FathomLaplaceComputeVariance(FathomLaplace laplace, FathomEstimate *estimate);
FATHOM_EXTERN PetscErrorCode FathomLaplaceProbe(FathomLaplace laplace, const PetscReal x[], PetscInt component,
                                                PetscReal *mean, PetscReal *priorVariance,
                                                PetscReal *posteriorVariance);
FATHOM_EXTERN PetscErrorCode FathomLaplaceComputeKL(FathomLaplace laplace, PetscReal *divergence);
FATHOM_EXTERN PetscErrorCode FathomLaplaceComputeEvidence(FathomLaplace laplace, PetscReal *logarithm);
FATHOM_EXTERN PetscErrorCode FathomLaplaceComputeDeviations(FathomLaplace laplace, PetscInt n, const Vec b[],
                                                            PetscReal before[], PetscReal after[]);
