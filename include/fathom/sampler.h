/* FathomSampler: Markov chains whose distribution is the posterior itself. */
#pragma once

#include <fathom/laplace.h>

/*S
  FathomSampler - Runs several Markov chains on the posterior of a model, until they agree and have enough samples

  Level: beginner

  Example Usage:
.vb
  FathomSamplerCreate(comm, &sampler);
  FathomSamplerSetModel(sampler, model, laplace);
  FathomSamplerSetFromOptions(sampler);
  FathomSamplerSolve(sampler);
  FathomSamplerGetStatus(sampler, &status);
  FathomSamplerSummarizeParameter(sampler, fields);
  FathomSamplerDestroy(&sampler);
.ve

.seealso: `FathomSamplerCreate()`, `FathomSamplerType`, `FathomSamplerSolve()`, `FathomStudyGetSampler()`
S*/
typedef struct _p_FathomSampler *FathomSampler;

/*J
  FathomSamplerType - How a chain proposes its next state. No type slows down as the mesh is refined

  Values:
+ `FATHOMSAMPLERPCN`  - preconditioned Crank-Nicolson: a step that leaves the prior unchanged
. `FATHOMSAMPLERHPCN` - the same for the Laplace approximation
. `FATHOMSAMPLERMALA` - that step, with a drift along the gradient
- `FATHOMSAMPLERHMC`  - Hamiltonian Monte Carlo: several such steps in one direction

  Level: intermediate

.seealso: `FathomSamplerSetType()`, `FathomSamplerRegister()`
J*/
typedef const char *FathomSamplerType;
#define FATHOMSAMPLERPCN  "pcn"
#define FATHOMSAMPLERHPCN "hpcn"
#define FATHOMSAMPLERMALA "mala"
#define FATHOMSAMPLERHMC  "hmc"

/*E
  FathomStatistic - A figure of the draws of one number

  Values:
+ `FATHOM_MEAN`, `FATHOM_STD`                 - the mean and the standard deviation
. `FATHOM_ESS`                                - the effective sample size of the bulk, from normalized ranks
. `FATHOM_RHAT`                               - the rank-normalized R-hat of the split chains; 1 if they agree
. `FATHOM_TAIL_ESS`                           - the effective sample size of the outer quantiles
. `FATHOM_Q05`, `FATHOM_Q50`, `FATHOM_Q95`    - the quantiles at 5, 50 and 95 percent
- `FATHOM_MEAN_ERROR` to `FATHOM_Q95_ERROR`   - the Monte Carlo standard errors of those

  Level: beginner

.seealso: `FathomSamplerSummarize()`, `FathomSummarizeChains()`
E*/
typedef enum {
  FATHOM_MEAN,
  FATHOM_STD,
  FATHOM_ESS,
  FATHOM_RHAT,
  FATHOM_TAIL_ESS,
  FATHOM_Q05,
  FATHOM_Q50,
  FATHOM_Q95,
  FATHOM_MEAN_ERROR,
  FATHOM_STD_ERROR,
  FATHOM_Q05_ERROR,
  FATHOM_Q50_ERROR,
  FATHOM_Q95_ERROR,
  FATHOM_NUM_STATISTICS
} FathomStatistic;
FATHOM_EXTERN const char *const FathomStatistics[];

/*E
  FathomSamplerReason - How `FathomSamplerSolve()` ended

  Values:
+ `FATHOM_SAMPLER_DIVERGED_START` - no start was found at which the model can be solved
. `FATHOM_SAMPLER_DIVERGED_RHAT`  - the draws are spent, and the chains do not agree
. `FATHOM_SAMPLER_DIVERGED_ESS`   - the draws are spent, and too few of them are effective
. `FATHOM_SAMPLER_ITERATING`      - there has been no solve
- `FATHOM_SAMPLER_CONVERGED`      - every quantity meets both tolerances

  Level: beginner

.seealso: `FathomSamplerGetStatus()`
E*/
typedef enum {
  FATHOM_SAMPLER_DIVERGED_START = -3,
  FATHOM_SAMPLER_DIVERGED_RHAT  = -2,
  FATHOM_SAMPLER_DIVERGED_ESS   = -1,
  FATHOM_SAMPLER_ITERATING      = 0,
  FATHOM_SAMPLER_CONVERGED      = 1
} FathomSamplerReason;
FATHOM_EXTERN const char *const *const FathomSamplerReasons;

/*S
  FathomSamplerStatus - What the chains have done, all together

  Level: beginner

.seealso: `FathomSamplerGetStatus()`
S*/
typedef struct {
  FathomSamplerReason reason;
  PetscInt            nChains, nDraws;  /* the second for each chain, after the warm-up */
  PetscBool           delayed;          /* a coarser model screens the proposals */
  PetscReal           step, acceptance; /* after the warm-up */
  PetscReal solves, warmupSolves;       /* forward and adjoint, of the model itself; the first includes the second */
  PetscReal coarseSolves;
  PetscReal failures;  /* proposals that were rejected because a solve failed, after the warm-up */
  PetscReal ess, rhat; /* the worst of all quantities, in the bulk or the tails */
} FathomSamplerStatus;

/* Computes the numbers of a quantity, the same on all ranks. The model has just been solved at m. */
typedef PetscErrorCode FathomQuantityFn(Vec m, PetscReal values[], void *ctx);

FATHOM_EXTERN PetscErrorCode FathomSamplerCreate(MPI_Comm comm, FathomSampler *sampler);
FATHOM_EXTERN PetscErrorCode FathomSamplerRegister(const char name[], PetscErrorCode (*create)(FathomSampler));
FATHOM_EXTERN PetscErrorCode FathomSamplerSetType(FathomSampler sampler, FathomSamplerType type);
FATHOM_EXTERN PetscErrorCode FathomSamplerGetType(FathomSampler sampler, FathomSamplerType *type);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetModel(FathomSampler sampler, FathomModel model, FathomLaplace laplace);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetEnsemble(FathomSampler sampler, FathomEnsemble ensemble);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetBounds(FathomSampler sampler, Vec lower, Vec upper);
FATHOM_EXTERN PetscErrorCode FathomSamplerAddQuantity(FathomSampler sampler, const char name[], PetscInt n,
                                                      FathomQuantityFn *compute, void *ctx);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetFromOptions(FathomSampler sampler);
FATHOM_EXTERN PetscErrorCode FathomSamplerView(FathomSampler sampler, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomSamplerDestroy(FathomSampler *sampler);

FATHOM_EXTERN PetscErrorCode FathomSamplerSetChains(FathomSampler sampler, PetscInt nChains, PetscInt nWarmup,
                                                    PetscInt maxDraws);
FATHOM_EXTERN PetscErrorCode FathomSamplerGetChains(FathomSampler sampler, PetscInt *nChains, PetscInt *nWarmup,
                                                    PetscInt *maxDraws);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetTolerances(FathomSampler sampler, PetscReal ess, PetscReal rhat);
FATHOM_EXTERN PetscErrorCode FathomSamplerGetTolerances(FathomSampler sampler, PetscReal *ess, PetscReal *rhat);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetStep(FathomSampler sampler, PetscReal step);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetDelayed(FathomSampler sampler, PetscBool3 delayed);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetSeed(FathomSampler sampler, PetscInt seed);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetMemory(FathomSampler sampler, PetscReal MiB);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetMonitor(FathomSampler sampler, PetscBool monitor);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetCheckpoint(FathomSampler sampler, const char path[], const char resume[]);
FATHOM_EXTERN PetscErrorCode FathomSamplerSetCheckpointInterval(FathomSampler sampler, PetscReal seconds);
FATHOM_EXTERN PetscErrorCode FathomSamplerHMCSetLength(FathomSampler sampler, PetscReal length);

FATHOM_EXTERN PetscErrorCode FathomSamplerSolve(FathomSampler sampler);
FATHOM_EXTERN PetscErrorCode FathomSamplerGetStatus(FathomSampler sampler, FathomSamplerStatus *status);
FATHOM_EXTERN PetscErrorCode FathomSamplerSummarize(FathomSampler sampler, const char name[], PetscInt i,
                                                    PetscReal statistics[]);
FATHOM_EXTERN PetscErrorCode FathomSamplerSummarizeParameter(FathomSampler sampler, Vec statistics[]);
FATHOM_EXTERN PetscErrorCode FathomSamplerGetDraws(FathomSampler sampler, const char name[], PetscInt i, PetscInt *n,
                                                   PetscReal draws[]);
FATHOM_EXTERN PetscErrorCode FathomSummarizeChains(PetscInt nChains, PetscInt n, const PetscReal draws[],
                                                   PetscReal statistics[]);
