/* FathomPrior: what is known of the parameter before the data. */
#pragma once

#include <petscksp.h>
#include <fathom/covariance.h>
#include <fathom/ensemble.h>
#include <fathom/random.h>

/*S
  FathomPrior - A Gaussian random field, given by its mean and its precision R

  Level: beginner

.seealso: `FathomPriorCreate()`, `FathomPriorType`, `FathomPriorSample()`, `FathomPriorComputeVariance()`, `FathomModel`
S*/
typedef struct _p_FathomPrior *FathomPrior;

/*J
  FathomPriorType - The name of a kind of prior

  Level: beginner

.seealso: `FathomPriorSetType()`, `FATHOMPRIORBILAPLACIAN`, `FATHOMPRIORLAPLACIAN`, `FATHOMPRIORDENSE`
J*/
typedef const char *FathomPriorType;
#define FATHOMPRIORBILAPLACIAN "bilaplacian"
#define FATHOMPRIORLAPLACIAN   "laplacian"
#define FATHOMPRIORDENSE       "dense"
#define FATHOMPRIORDIAGONAL    "diagonal"
#define FATHOMPRIORTV          "tv"

/*S
  FathomLowRank - The data's update of a prior: the covariance is inv(R) - U diag(lambda / (1 + lambda)) U^T

  Level: advanced

  Note:
  `U` has `rank` vectors with U^T R U = I, `RU` their products with R, and every eigenvalue is above -1.

.seealso: `FathomPriorComputeVariance()`
S*/
typedef struct {
  PetscInt         rank;
  const Vec       *U, *RU;
  const PetscReal *eigenvalues;
} FathomLowRank;

/*S
  FathomVariance - The pointwise variance and the trace of one covariance, with their standard errors

  Level: intermediate

.seealso: `FathomPriorComputeVariance()`
S*/
typedef struct {
  Vec       field, fieldError; /* the caller's vectors, like the mean; each is filled unless NULL */
  PetscReal relativeError;     /* the root mean square over the dofs of fieldError / field */
  PetscReal trace, traceError; /* of the covariance times the mass matrix */
} FathomVariance;

/*E
  FathomEstimatorReason - Why `FathomPriorComputeVariance()` stopped; negative if it missed its tolerance

  Values:
+ `FATHOM_ESTIMATOR_CONVERGED_RTOL`      - the estimated relative error met the tolerance
. `FATHOM_ESTIMATOR_CONVERGED_EXACT`     - the result is exact, up to the tolerance of the solves
. `FATHOM_ESTIMATOR_DIVERGED_MAX_SOLVES` - the solves are spent; the result and its error estimate are valid
- `FATHOM_ESTIMATOR_DIVERGED_SOLVE`      - a solve failed, and the results are not finite

  Level: intermediate
E*/
typedef enum {
  FATHOM_ESTIMATOR_DIVERGED_SOLVE      = -2,
  FATHOM_ESTIMATOR_DIVERGED_MAX_SOLVES = -1,
  FATHOM_ESTIMATOR_ITERATING           = 0,
  FATHOM_ESTIMATOR_CONVERGED_RTOL      = 1,
  FATHOM_ESTIMATOR_CONVERGED_EXACT     = 2
} FathomEstimatorReason;
FATHOM_EXTERN const char *const *const FathomEstimatorReasons;

/*S
  FathomEstimate - What `FathomPriorComputeVariance()` returns. Start from `= {0}` and set the vectors that are wanted

  Level: intermediate

.seealso: `FathomPriorComputeVariance()`, `FathomVariance`
S*/
typedef struct {
  FathomVariance        prior, posterior; /* equal if there is no update */
  PetscInt              solves;           /* with the operator K, by all groups together */
  FathomEstimatorReason reason;
} FathomEstimate;

FATHOM_EXTERN PetscErrorCode FathomPriorCreate(MPI_Comm comm, FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomPriorRegister(const char name[], PetscErrorCode (*create)(FathomPrior));
FATHOM_EXTERN PetscErrorCode FathomPriorSetType(FathomPrior prior, FathomPriorType type);
FATHOM_EXTERN PetscErrorCode FathomPriorGetType(FathomPrior prior, FathomPriorType *type);
FATHOM_EXTERN PetscErrorCode FathomPriorSetOptionsPrefix(FathomPrior prior, const char prefix[]);
FATHOM_EXTERN PetscErrorCode FathomPriorSetFromOptions(FathomPrior prior);
FATHOM_EXTERN PetscErrorCode FathomPriorMarkChanged(FathomPrior prior);
FATHOM_EXTERN PetscErrorCode FathomPriorSetUp(FathomPrior prior);
FATHOM_EXTERN PetscErrorCode FathomPriorView(FathomPrior prior, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomPriorDestroy(FathomPrior *prior);

/* The discretization: a DM with one Lagrange field, or the caller's own K and M */
FATHOM_EXTERN PetscErrorCode FathomPriorSetDM(FathomPrior prior, DM dm);
FATHOM_EXTERN PetscErrorCode FathomPriorGetDM(FathomPrior prior, DM *dm);
FATHOM_EXTERN PetscErrorCode FathomPriorSetOperators(FathomPrior prior, Mat K, Mat M);
FATHOM_EXTERN PetscErrorCode FathomPriorGetOperators(FathomPrior prior, Mat *K, Mat *M);
FATHOM_EXTERN PetscErrorCode FathomPriorSetQuadratureDegree(FathomPrior prior, PetscInt degree);
FATHOM_EXTERN PetscErrorCode FathomPriorSetLumped(FathomPrior prior, PetscBool lumped);

/* The measure. The first PetscInt is a component; the setters without one set all components. */
FATHOM_EXTERN PetscErrorCode FathomPriorSetCoefficients(FathomPrior prior, PetscReal gamma, PetscReal delta);
FATHOM_EXTERN PetscErrorCode FathomPriorSetComponentCoefficients(FathomPrior prior, PetscInt component, PetscReal gamma,
                                                                 PetscReal delta);
FATHOM_EXTERN PetscErrorCode FathomPriorGetCoefficients(FathomPrior prior, PetscInt component, PetscReal *gamma,
                                                        PetscReal *delta);
FATHOM_EXTERN PetscErrorCode FathomPriorSetCorrelation(FathomPrior prior, PetscReal variance, PetscReal length);
FATHOM_EXTERN PetscErrorCode FathomPriorSetComponentCorrelation(FathomPrior prior, PetscInt component,
                                                                PetscReal variance, PetscReal length);
FATHOM_EXTERN PetscErrorCode FathomPriorGetCorrelation(FathomPrior prior, PetscInt component, PetscReal *variance,
                                                       PetscReal *length);
FATHOM_EXTERN PetscErrorCode FathomPriorSetVariance(FathomPrior prior, PetscReal variance);
FATHOM_EXTERN PetscErrorCode FathomPriorSetVariation(FathomPrior prior, Vec first, Vec second);
FATHOM_EXTERN PetscErrorCode FathomPriorSetTotalVariation(FathomPrior prior, PetscReal weight, PetscReal smoothing);
FATHOM_EXTERN PetscErrorCode FathomPriorSetAnisotropy(FathomPrior prior, PetscInt n, const PetscReal theta[]);
FATHOM_EXTERN PetscErrorCode FathomPriorSetRobin(FathomPrior prior, PetscBool robin);
FATHOM_EXTERN PetscErrorCode FathomPriorGetRobin(FathomPrior prior, PetscBool *robin);
FATHOM_EXTERN PetscErrorCode FathomPriorSetCovariance(FathomPrior prior, const FathomCovariance *covariance);
FATHOM_EXTERN PetscErrorCode FathomPriorSetConstantMean(FathomPrior prior, PetscInt n, const PetscReal values[]);
FATHOM_EXTERN PetscErrorCode FathomPriorSetMean(FathomPrior prior, Vec mean);
FATHOM_EXTERN PetscErrorCode FathomPriorLoadMean(FathomPrior prior, const char path[], const char name[]);
FATHOM_EXTERN PetscErrorCode FathomPriorGetMean(FathomPrior prior, Vec *mean);

/* MatMult() with the precision applies R, and MatSolve() the covariance. */
FATHOM_EXTERN PetscErrorCode FathomPriorGetPrecision(FathomPrior prior, Mat *R);
FATHOM_EXTERN PetscErrorCode FathomPriorGetMass(FathomPrior prior, Mat *M, Mat *inverse);
/* Always to the full tolerance, whatever a solver has told the precision, and never by the fixed polynomial. */
FATHOM_EXTERN PetscErrorCode FathomPriorApplyCovariance(FathomPrior prior, Vec x, Vec y);
FATHOM_EXTERN PetscErrorCode FathomPriorGetKSPs(FathomPrior prior, KSP *elliptic, KSP *mass);
FATHOM_EXTERN PetscErrorCode FathomPriorSetPolynomialCycles(FathomPrior prior, PetscInt cycles);

/* Sample `index` of `seed`. The fluctuation is the sample less the mean; Rx, unless NULL, gets its product with R. */
FATHOM_EXTERN PetscErrorCode FathomPriorSample(FathomPrior prior, PetscInt64 seed, PetscInt index, Vec x);
FATHOM_EXTERN PetscErrorCode FathomPriorSampleFluctuation(FathomPrior prior, PetscInt64 seed, PetscInt index, Vec x,
                                                          Vec Rx);

/* The update and the ensemble may be NULL. */
FATHOM_EXTERN PetscErrorCode FathomPriorComputeVariance(FathomPrior prior, const FathomLowRank *update,
                                                        FathomEnsemble ensemble, FathomEstimate *estimate);
/* The exact prior and posterior variances of b . m, such as the value at a point. */
FATHOM_EXTERN PetscErrorCode FathomPriorComputeFunctionalVariance(FathomPrior prior, const FathomLowRank *update, Vec b,
                                                                  PetscReal *before, PetscReal *after);
FATHOM_EXTERN PetscErrorCode FathomPriorSetEstimatorTolerances(FathomPrior prior, PetscReal rtol, PetscInt maxSolves);
FATHOM_EXTERN PetscErrorCode FathomPriorSetEstimatorSubspace(FathomPrior prior, PetscInt size);
FATHOM_EXTERN PetscErrorCode FathomPriorSetEstimatorExact(FathomPrior prior, PetscBool exact);
FATHOM_EXTERN PetscErrorCode FathomPriorSetEstimatorSeed(FathomPrior prior, PetscInt64 seed);
