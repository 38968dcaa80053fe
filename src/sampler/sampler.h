/* The parts of a FathomSampler that all its types share. */
#pragma once

#include <fathom/private/samplerimpl.h>
#include "src/sampler/record.h"
#include "src/sampler/reference.h"
#include "src/sys/names.h"

FATHOM_INTERN PetscClassId FATHOM_SAMPLER_CLASSID;

/* The group that makes a file a checkpoint of chains. */
#define FATHOM_CHAINS_GROUP "chains"

/* An attribute near the start of the netCDF file, with the version of its layout. */
#define FATHOM_NETCDF_SIGNATURE "The chains of a run of Fathom, format 1"

/* Some numbers that the chains record. */
typedef struct {
  FathomName        name;
  PetscInt          first, n; /* among all */
  FathomQuantityFn *compute;  /* NULL for the sampler's own */
  void             *ctx;
  PetscInt          block; /* of the parameter that those copy, or -1 */
} FathomSeries;

typedef struct {
  FathomChainPoint point;
  PetscReal        excess; /* of the model's potential over that of the point, which may be the coarser model's */
  PetscReal       *values; /* of all series there; the misfit comes first */
} FathomChain;

/* The model that screens proposals. Its misfit is given the fine one's gradient at the origin. */
typedef struct {
  FathomModel model;
  Mat         T;             /* from its parameter */
  Vec         origin, slope; /* fine vectors */
  Vec         start, weights, work[4], fine;
} FathomScreen;

/* Reals, so that the groups can add them up. */
enum {
  TALLY_SOLVES,
  TALLY_COARSE_SOLVES,
  TALLY_FAILURES,
  TALLY_ACCEPTED,
  TALLY_CHANCES,
  TALLY_WARMUP_SOLVES,
  TALLY_COUNT
};

typedef struct _n_FathomSamplerParts FathomSamplerParts;
struct _n_FathomSamplerParts {
  FathomModel    model;
  FathomLaplace  laplace;
  FathomEnsemble ensemble;
  Vec            bounds[2];
  PetscInt       nGiven;
  FathomSeries  *given;
  PetscInt       nChains, nWarmup, maxDraws, seed;
  PetscReal      ess, rhat, fixedStep, memory, interval;
  PetscBool3     delayed;
  PetscBool      monitor, chosen; /* the second, if its type is its own choice */
  char           checkpoint[PETSC_MAX_PATH_LEN], resume[PETSC_MAX_PATH_LEN];

  /* Of a solve */
  FathomSamplerStatus status;
  FathomReference     reference;
  FathomScreen        screen;
  PetscInt            nSeries, nProbes;
  FathomSeries       *series;
  Vec                *probes; /* whose products with a field show how it mixes */
  FathomChain        *chains; /* group g has those from g on, as many apart as there are groups */
  FathomChainPoint    trial;
  Vec                 m;                                /* the last parameter that was evaluated */
  PetscReal           misfit;                           /* the model's own there, if it was */
  PetscInt            iteration;                        /* that all chains have done, with the warm-up */
  PetscInt            slowest;                          /* the number that last missed a tolerance */
  PetscReal    tally[TALLY_COUNT], recent[TALLY_COUNT]; /* of all groups until this round, and of this one since */
  PetscReal   *sums, *recentSums;                       /* likewise, for ReferenceTune() */
  FathomRecord numbers, fields;

  /* Of a proposal */
  PetscInt index, nCalls;
};

static inline MPI_Comm SamplerWorld(FathomSampler sampler)
{
  return PetscObjectComm(sampler->parts->ensemble ? (PetscObject)sampler->parts->ensemble : (PetscObject)sampler);
}

/* sampler.c */
FATHOM_INTERN PetscErrorCode SamplerReset(FathomSampler sampler);

/* types.c */
FATHOM_INTERN PetscFunctionList SamplerTypes;
FATHOM_INTERN PetscErrorCode    SamplerRegisterTypes(void);
FATHOM_INTERN PetscErrorCode    FathomSamplerCreate_PCN(FathomSampler sampler);
FATHOM_INTERN PetscErrorCode    FathomSamplerCreate_HPCN(FathomSampler sampler);
FATHOM_INTERN PetscErrorCode    FathomSamplerCreate_MALA(FathomSampler sampler);
FATHOM_INTERN PetscErrorCode    FathomSamplerCreate_HMC(FathomSampler sampler);

/* potential.c; all collective on one group */
/* That of the model itself, whatever screens it. The gradient may be NULL. */
FATHOM_INTERN PetscErrorCode SamplerComputePotential(FathomSampler sampler, Vec x, PetscReal *potential, Vec gradient);
/* Brings a chain up to date with its x, and says whether the model can be solved there. */
FATHOM_INTERN PetscErrorCode SamplerRefreshChain(FathomSampler sampler, FathomChain *chain, PetscBool *solved);
/* One step of Metropolis and Hastings. */
FATHOM_INTERN PetscErrorCode SamplerAdvance(FathomSampler sampler, PetscInt chain, PetscInt iteration);

/* screen.c; all collective on one group. The set-up leaves the model NULL if there is no coarser one. */
FATHOM_INTERN PetscErrorCode ScreenSetUp(FathomModel model, Vec origin, FathomScreen *screen);
/* The gradient may be NULL. */
FATHOM_INTERN PetscErrorCode ScreenComputeMisfit(FathomScreen *screen, Vec m, PetscReal *misfit, Vec gradient);
FATHOM_INTERN PetscErrorCode ScreenReset(FathomScreen *screen);

/* series.c */
FATHOM_INTERN PetscErrorCode SamplerSetUpSeries(FathomSampler sampler);
/* At the parameter at which the model itself was last evaluated. */
FATHOM_INTERN PetscErrorCode SamplerComputeSeries(FathomSampler sampler, PetscReal values[]);
/* Sets the worst figures of the status; unless `all`, only as far as the first number that misses a tolerance. */
FATHOM_INTERN PetscErrorCode SamplerDiagnose(FathomSampler sampler, PetscBool all, FathomSamplerReason *reason);

/* setup.c; both are collective on all groups. The first needs the type, the reference and the screen. */
FATHOM_INTERN PetscErrorCode SamplerAllocate(FathomSampler sampler);
FATHOM_INTERN PetscErrorCode SamplerSetUp(FathomSampler sampler);

/* checkpoint.c; collective on all groups */
FATHOM_INTERN PetscErrorCode SamplerSave(FathomSampler sampler);
FATHOM_INTERN PetscErrorCode SamplerLoad(FathomSampler sampler);

/* traces.c; collective on one group. The draws of all series, as CSV or as netCDF. */
FATHOM_INTERN PetscErrorCode SamplerWriteTable(FathomSampler sampler, const char path[]);
FATHOM_INTERN PetscErrorCode SamplerWriteNetCDF(FathomSampler sampler, const char path[]);
