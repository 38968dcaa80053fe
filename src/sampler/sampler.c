/* FathomSampler: its parts and its life cycle. */
#include "src/sampler/sampler.h"

PetscClassId FATHOM_SAMPLER_CLASSID;

/*@
  FathomSamplerCreate - Creates a `FathomSampler`

  Collective

  Input Parameter:
. comm - the communicator of the model

  Output Parameter:
. sampler - the sampler

  Level: beginner

.seealso: `FathomSampler`, `FathomSamplerSetModel()`
@*/
PetscErrorCode FathomSamplerCreate(MPI_Comm comm, FathomSampler *sampler)
{
  PetscFunctionBegin;
  PetscAssertPointer(sampler, 2);
  PetscCall(ClassRegister("Fathom Sampler", &FATHOM_SAMPLER_CLASSID));
  PetscCall(SamplerRegisterTypes());
  PetscCall(PetscHeaderCreate(*sampler, FATHOM_SAMPLER_CLASSID, "FathomSampler", "Markov chains", "Fathom", comm,
                              FathomSamplerDestroy, FathomSamplerView));
  PetscCall(PetscNew(&(*sampler)->parts));
  PetscCall(FathomSamplerSetChains(*sampler, PETSC_DECIDE, 160, 20000));
  PetscCall(FathomSamplerSetTolerances(*sampler, 400, 1.01));
  PetscCall(FathomSamplerSetStep(*sampler, PETSC_DECIDE));
  PetscCall(FathomSamplerSetDelayed(*sampler, PETSC_BOOL3_UNKNOWN));
  PetscCall(FathomSamplerSetMemory(*sampler, 512));
  PetscCall(FathomSamplerSetCheckpointInterval(*sampler, 10));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyPoint(FathomChainPoint *point)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&point->x));
  PetscCall(VecDestroy(&point->gradient));
  PetscCall(VecDestroy(&point->drift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerReset(FathomSampler sampler)
{
  FathomSamplerParts *parts = sampler->parts;

  PetscFunctionBegin;
  for (PetscInt c = 0; parts->chains && c < parts->status.nChains; c++) {
    PetscCall(DestroyPoint(&parts->chains[c].point));
    PetscCall(PetscFree(parts->chains[c].values));
  }
  PetscCall(PetscFree(parts->chains));
  PetscCall(DestroyPoint(&parts->trial));
  PetscCall(ReferenceReset(&parts->reference));
  PetscCall(ScreenReset(&parts->screen));
  PetscCall(RecordReset(&parts->numbers));
  PetscCall(RecordReset(&parts->fields));
  PetscCall(PetscFree(parts->series));
  PetscCall(PetscFree2(parts->sums, parts->recentSums));
  PetscCall(VecDestroyVecs(parts->nProbes, &parts->probes));
  PetscCall(VecDestroy(&parts->m));
  PetscCall(VecDestroy(&sampler->work));
  PetscCall(PetscArrayzero(parts->tally, TALLY_COUNT));
  PetscCall(PetscArrayzero(parts->recent, TALLY_COUNT));
  parts->nSeries = parts->nProbes = parts->iteration = parts->slowest = 0;
  parts->status                                                       = (FathomSamplerStatus){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetModel - Gives a sampler its posterior

  Collective

  Input Parameters:
+ sampler - the sampler
. model   - the model, whose prior is Gaussian
- laplace - its Laplace approximation, which has eigenpairs when the chains start; or `NULL` to move by the prior alone

  Level: beginner

  Note:
  A poor approximation makes the chains slow, but does not change what they converge to.

.seealso: `FathomSampler`, `FathomSamplerSolve()`, `FathomLaplaceSolve()`
@*/
PetscErrorCode FathomSamplerSetModel(FathomSampler sampler, FathomModel model, FathomLaplace laplace)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscValidHeader(model, 2);
  PetscCheckSameComm(sampler, 1, model, 2);
  PetscCheck(!laplace || laplace->model == model, sampler->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "The Laplace approximation is that of another model");
  PetscCall(SamplerReset(sampler));
  PetscCall(PetscObjectReference((PetscObject)model));
  PetscCall(PetscObjectReference((PetscObject)laplace));
  PetscCall(FathomLaplaceDestroy(&sampler->parts->laplace));
  PetscCall(FathomModelDestroy(&sampler->parts->model));
  sampler->parts->model   = model;
  sampler->parts->laplace = laplace;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetEnsemble - Shares the chains out among groups of ranks

  Collective

  Input Parameters:
+ sampler  - the sampler
- ensemble - the ensemble, on whose groups the model lives; or `NULL`

  Level: intermediate

  Note:
  Every group ends with the draws of all.

.seealso: `FathomSampler`, `FathomEnsemble`
@*/
PetscErrorCode FathomSamplerSetEnsemble(FathomSampler sampler, FathomEnsemble ensemble)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCall(SamplerReset(sampler));
  PetscCall(PetscObjectReference((PetscObject)ensemble));
  PetscCall(FathomEnsembleDestroy(&sampler->parts->ensemble));
  sampler->parts->ensemble = ensemble;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetBounds - Restricts the posterior to a box

  Logically Collective

  Input Parameters:
+ sampler - the sampler
. lower   - the least values of the parameter, or `NULL`
- upper   - the greatest, or `NULL`

  Level: intermediate

  Note:
  A proposal that leaves the box is rejected, so the chains are slow if many values lie near their bounds.

.seealso: `FathomSampler`, `FathomParameterSetBounds()`
@*/
PetscErrorCode FathomSamplerSetBounds(FathomSampler sampler, Vec lower, Vec upper)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscObjectReference((PetscObject)(k ? upper : lower)));
    PetscCall(VecDestroy(&sampler->parts->bounds[k]));
    sampler->parts->bounds[k] = k ? upper : lower;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerView - Prints the parameters of a sampler, and how its last solve ended

  Collective

  Input Parameters:
+ sampler - the sampler
- viewer  - an ASCII viewer, or `NULL` for standard output

  Options Database Key:
. -mcmc_view - view the sampler of a study after its solve

  Level: beginner

.seealso: `FathomSampler`
@*/
PetscErrorCode FathomSamplerView(FathomSampler sampler, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  const FathomSamplerParts  *parts  = sampler->parts;
  const FathomSamplerStatus *status = &parts->status;

  PetscCall(ViewBegin((PetscObject)sampler, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscTryTypeMethod(sampler, view, viewer);
  PetscCall(PetscViewerASCIIPrintf(
    viewer, "warm-up %" PetscInt_FMT ", at most %" PetscInt_FMT " draws; seed %" PetscInt_FMT "; %g MiB\n",
    parts->nWarmup, parts->maxDraws, parts->seed, (double)parts->memory));
  PetscCall(PetscViewerASCIIPrintf(viewer, "tolerances: effective sample size %g, R-hat %g\n", (double)parts->ess,
                                   (double)parts->rhat));
  if (parts->checkpoint[0])
    PetscCall(PetscViewerASCIIPrintf(viewer, "saves to %s every %g s\n", parts->checkpoint, (double)parts->interval));
  if (status->reason)
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "%s: %" PetscInt_FMT " chains of %" PetscInt_FMT " draws, with steps of %g%s\n",
                                     FathomSamplerReasons[status->reason], status->nChains, status->nDraws,
                                     (double)status->step, status->delayed ? " and delayed acceptance" : ""));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerDestroy - Destroys a sampler

  Collective

  Input Parameter:
. sampler - the sampler

  Level: beginner

.seealso: `FathomSampler`, `FathomSamplerCreate()`
@*/
PetscErrorCode FathomSamplerDestroy(FathomSampler *sampler)
{
  FathomEnsemble ensemble; /* goes last, as it owns the communicator */

  PetscFunctionBegin;
  if (Dereference(sampler)) PetscFunctionReturn(PETSC_SUCCESS);
  ensemble = (*sampler)->parts->ensemble;
  PetscCall(SamplerReset(*sampler));
  PetscTryTypeMethod(*sampler, destroy);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&(*sampler)->parts->bounds[k]));
  PetscCall(FathomLaplaceDestroy(&(*sampler)->parts->laplace));
  PetscCall(FathomModelDestroy(&(*sampler)->parts->model));
  PetscCall(PetscFree((*sampler)->parts->given));
  PetscCall(PetscFree((*sampler)->parts));
  PetscCall(PetscHeaderDestroy(sampler));
  PetscCall(FathomEnsembleDestroy(&ensemble));
  PetscFunctionReturn(PETSC_SUCCESS);
}
