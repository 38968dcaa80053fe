/* FathomSampler: its parameters. */
#include "src/sampler/sampler.h"

/*@
  FathomSamplerSetChains - Sets how many chains there are, and how long they may be

  Logically Collective

  Input Parameters:
+ sampler  - the sampler
. nChains  - the chains, or `PETSC_DECIDE` for the least multiple of the groups that is 4 or more
. nWarmup  - the iterations of each that tune the method and are then dropped, by default 160
- maxDraws - the most iterations of each after those, by default 16000

  Options Database Keys:
+ -mcmc_chains n    - the chains
. -mcmc_warmup n    - the iterations of the warm-up
- -mcmc_max_draws n - the most draws

  Level: beginner

.seealso: `FathomSampler`, `FathomSamplerGetChains()`, `FathomSamplerSetEnsemble()`
@*/
PetscErrorCode FathomSamplerSetChains(FathomSampler sampler, PetscInt nChains, PetscInt nWarmup, PetscInt maxDraws)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCheck(nChains == PETSC_DECIDE || (nChains >= 2 && nChains <= 10000), sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-mcmc_chains must be from 2 to 10000, not %" PetscInt_FMT, nChains);
  PetscCheck(nWarmup >= 0, sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "-mcmc_warmup cannot be %" PetscInt_FMT,
             nWarmup);
  PetscCheck(maxDraws >= 16, sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-mcmc_max_draws must be at least 16, not %" PetscInt_FMT, maxDraws);
  sampler->parts->nChains  = nChains;
  sampler->parts->nWarmup  = nWarmup;
  sampler->parts->maxDraws = maxDraws;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerGetChains - Gets what `FathomSamplerSetChains()` sets

  Not Collective

  Level: intermediate

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerGetChains(FathomSampler sampler, PetscInt *nChains, PetscInt *nWarmup, PetscInt *maxDraws)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  if (nChains) *nChains = sampler->parts->nChains;
  if (nWarmup) *nWarmup = sampler->parts->nWarmup;
  if (maxDraws) *maxDraws = sampler->parts->maxDraws;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetTolerances - Sets when the chains have converged

  Logically Collective

  Input Parameters:
+ sampler - the sampler
. ess     - the least effective sample size of each quantity, in its bulk and in its tails; by default 400
- rhat    - the largest R-hat, by default 1.01

  Options Database Keys:
+ -mcmc_ess n  - the effective sample size
- -mcmc_rhat r - R-hat

  Level: beginner

  Note:
  The error of a mean is its standard deviation over the root of the effective sample size: a twentieth at 400.

.seealso: `FathomSampler`, `FathomSamplerGetTolerances()`, `FathomSamplerAddQuantity()`
@*/
PetscErrorCode FathomSamplerSetTolerances(FathomSampler sampler, PetscReal ess, PetscReal rhat)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCheck(ess >= 1 && ess <= 1e7, sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-mcmc_ess must be from 1 to 1e7, not %g", (double)ess);
  PetscCheck(rhat > 1, sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "-mcmc_rhat must be above 1, not %g", (double)rhat);
  sampler->parts->ess  = ess;
  sampler->parts->rhat = rhat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerGetTolerances - Gets what `FathomSamplerSetTolerances()` sets

  Not Collective

  Level: intermediate

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerGetTolerances(FathomSampler sampler, PetscReal *ess, PetscReal *rhat)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  if (ess) *ess = sampler->parts->ess;
  if (rhat) *rhat = sampler->parts->rhat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetStep - Fixes the size of a step

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- step    - the angle by which it turns a state of the reference, or `PETSC_DECIDE` to have the warm-up tune it

  Options Database Key:
. -mcmc_step angle - the size

  Level: advanced

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerSetStep(FathomSampler sampler, PetscReal step)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCheck(step == (PetscReal)PETSC_DECIDE || (step > 0 && step <= PETSC_PI / 2), sampler->hdr.comm,
             PETSC_ERR_ARG_OUTOFRANGE, "-mcmc_step is an angle above 0 and up to pi / 2, not %g", (double)step);
  sampler->parts->fixedStep = step;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetDelayed - Sets whether the coarser model screens the proposals

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- delayed - whether it does; by default it does if it agrees with the model on a few samples

  Options Database Key:
. -mcmc_delayed (true|false) - the choice

  Level: intermediate

  Note:
  A proposal is then made with the coarser model alone, and costs one forward solve of the model if it passes. The
  chains still sample the posterior of the model itself.

.seealso: `FathomSampler`, `FathomModelSetCoarse()`, `FathomModelSetCoarseLimit()`
@*/
PetscErrorCode FathomSamplerSetDelayed(FathomSampler sampler, PetscBool3 delayed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  sampler->parts->delayed = delayed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetSeed - Sets the seed of the chains

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- seed    - the seed, by default 0

  Options Database Key:
. -mcmc_seed n - the seed

  Level: intermediate

  Note:
  A run repeats with the same seed, ranks and groups.

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerSetSeed(FathomSampler sampler, PetscInt seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  sampler->parts->seed = seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetMemory - Limits the memory for the draws

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- MiB     - the limit for each rank, by default 512

  Options Database Key:
. -mcmc_memory MiB - the limit

  Level: intermediate

  Note:
  Half is for the parameter, and half for the quantities. When either is full, every second draw of it is dropped. There
  is always room for 16 draws of the parameter in each chain, and for four times the effective sample size of the
  quantities.

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerSetMemory(FathomSampler sampler, PetscReal MiB)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCheck(IsPositive(MiB), sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "-mcmc_memory must be positive, not %g",
             (double)MiB);
  sampler->parts->memory = MiB;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetMonitor - Sets whether a sampler prints its progress

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- monitor - whether it does

  Options Database Key:
. -mcmc_monitor - print the progress

  Level: intermediate

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerSetMonitor(FathomSampler sampler, PetscBool monitor)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  sampler->parts->monitor = monitor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetCheckpoint - Names the files in which the chains are saved, and from which they go on

  Logically Collective

  Input Parameters:
+ sampler - the sampler
. path    - the HDF5 file to write, or `NULL`
- resume  - the one to start from, which may be the same, or `NULL`

  Level: intermediate

  Note:
  The type, the chains, the warm-up and the seed are then those of the file, while the tolerances and the most draws may
  change. A field needs the same ranks in a group as before.

.seealso: `FathomSampler`, `FathomSamplerSetCheckpointInterval()`
@*/
PetscErrorCode FathomSamplerSetCheckpoint(FathomSampler sampler, const char path[], const char resume[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCall(PetscStrncpy(sampler->parts->checkpoint, path ? path : "", sizeof(sampler->parts->checkpoint)));
  PetscCall(PetscStrncpy(sampler->parts->resume, resume ? resume : "", sizeof(sampler->parts->resume)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetCheckpointInterval - Sets the least time between two checkpoints

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- seconds - the time, by default 10; checkpoints that are slow to write come less often

  Options Database Key:
. -mcmc_checkpoint_seconds s - the time

  Level: intermediate

.seealso: `FathomSampler`, `FathomSamplerSetCheckpoint()`
@*/
PetscErrorCode FathomSamplerSetCheckpointInterval(FathomSampler sampler, PetscReal seconds)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCheck(seconds >= 0, sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "-mcmc_checkpoint_seconds cannot be %g",
             (double)seconds);
  sampler->parts->interval = seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetFromOptions - Configures a sampler from the options database

  Collective

  Input Parameter:
. sampler - the sampler

  Level: beginner

  Note:
  The options are at the setters.

.seealso: `FathomSampler`, `FathomSamplerSetType()`, `FathomSamplerSetChains()`, `FathomSamplerSetTolerances()`
@*/
PetscErrorCode FathomSamplerSetFromOptions(FathomSampler sampler)
{
  char      type[256];
  PetscBool given;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  FathomSamplerParts own = *sampler->parts;

  PetscObjectOptionsBegin((PetscObject)sampler);
  PetscCall(PetscOptionsFList("-mcmc_type", "How a chain proposes", "FathomSamplerSetType", SamplerTypes,
                              sampler->hdr.type_name, type, sizeof(type), &given));
  if (given) PetscCall(FathomSamplerSetType(sampler, type));
  PetscCall(
    PetscOptionsInt("-mcmc_chains", "Number of chains", "FathomSamplerSetChains", own.nChains, &own.nChains, NULL));
  PetscCall(PetscOptionsInt("-mcmc_warmup", "Iterations of the warm-up", "FathomSamplerSetChains", own.nWarmup,
                            &own.nWarmup, NULL));
  PetscCall(PetscOptionsInt("-mcmc_max_draws", "Most draws of a chain", "FathomSamplerSetChains", own.maxDraws,
                            &own.maxDraws, NULL));
  PetscCall(PetscOptionsReal("-mcmc_ess", "Least effective sample size", "FathomSamplerSetTolerances", own.ess,
                             &own.ess, NULL));
  PetscCall(PetscOptionsReal("-mcmc_rhat", "Largest R-hat", "FathomSamplerSetTolerances", own.rhat, &own.rhat, NULL));
  PetscCall(PetscOptionsReal("-mcmc_step", "Fixed size of a step", "FathomSamplerSetStep", own.fixedStep,
                             &own.fixedStep, NULL));
  PetscCall(PetscOptionsBool3("-mcmc_delayed", "Screen proposals with the coarser model", "FathomSamplerSetDelayed",
                              own.delayed, &own.delayed, NULL));
  PetscCall(PetscOptionsInt("-mcmc_seed", "Seed of the chains", "FathomSamplerSetSeed", own.seed, &own.seed, NULL));
  PetscCall(
    PetscOptionsReal("-mcmc_memory", "MiB for the draws", "FathomSamplerSetMemory", own.memory, &own.memory, NULL));
  PetscCall(PetscOptionsReal("-mcmc_checkpoint_seconds", "Time between checkpoints",
                             "FathomSamplerSetCheckpointInterval", own.interval, &own.interval, NULL));
  PetscCall(PetscOptionsBool("-mcmc_monitor", "Print the progress", "FathomSamplerSetMonitor", own.monitor,
                             &own.monitor, NULL));
  PetscTryTypeMethod(sampler, setfromoptions, PetscOptionsObject);
  PetscOptionsEnd();
  PetscCall(FathomSamplerSetChains(sampler, own.nChains, own.nWarmup, own.maxDraws));
  PetscCall(FathomSamplerSetTolerances(sampler, own.ess, own.rhat));
  PetscCall(FathomSamplerSetStep(sampler, own.fixedStep));
  PetscCall(FathomSamplerSetDelayed(sampler, own.delayed));
  PetscCall(FathomSamplerSetSeed(sampler, own.seed));
  PetscCall(FathomSamplerSetMemory(sampler, own.memory));
  PetscCall(FathomSamplerSetCheckpointInterval(sampler, own.interval));
  PetscCall(FathomSamplerSetMonitor(sampler, own.monitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
