/* FathomSampler: the choice of a method, and the starts of the chains. */
#include "src/sampler/sampler.h"
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"

enum { N_TRIALS = 8, LEAST_DRAWS = 16, MOST_FIELD_DRAWS = 256, MOST_HALVINGS = 20 };

/* The spreads of the potential and of the screen's error, in nats, up to which an independent proposal often passes. */
static const PetscReal mildPotential = 0.7, mildScreen = 0.7;

static PetscErrorCode CreatePoint(FathomSampler sampler, FathomChainPoint *point)
{
  PetscFunctionBegin;
  PetscCall(VecDuplicate(sampler->parts->m, &point->x));
  if (sampler->usesGradients) PetscCall(VecDuplicate(point->x, &point->gradient));
  if (sampler->usesGradients) PetscCall(VecDuplicate(point->x, &point->drift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The draws of each chain that half of the memory holds, if a rank has so many numbers. */
static PetscInt Capacity(const FathomSamplerParts *parts, PetscReal width, PetscInt most)
{
  const PetscReal room = parts->memory * 0x1p19 / (sizeof(PetscReal) * width * (PetscReal)parts->status.nChains);

  return (PetscInt)PetscClipInterval(room, LEAST_DRAWS, most);
}

PetscErrorCode SamplerAllocate(FathomSampler sampler)
{
  FathomSamplerParts *parts   = sampler->parts;
  const PetscInt      nChains = parts->status.nChains;
  PetscInt            n, N;
  PetscMPIInt         size;

  PetscFunctionBegin;
  PetscCall(SamplerSetUpSeries(sampler));
  const PetscInt width = parts->series[parts->nSeries - 1].first + parts->series[parts->nSeries - 1].n;

  PetscCall(CreatePoint(sampler, &parts->trial));
  PetscCall(PetscCalloc1(nChains, &parts->chains));
  for (FathomChain *chain = parts->chains; chain < parts->chains + nChains; chain++) {
    PetscCall(CreatePoint(sampler, &chain->point));
    PetscCall(PetscCalloc1(width, &chain->values));
  }
  PetscCall(PetscCalloc2(ReferenceCountSums(&parts->reference), &parts->sums, ReferenceCountSums(&parts->reference),
                         &parts->recentSums));
  PetscCall(VecGetLocalSize(parts->m, &n));
  PetscCall(VecGetSize(parts->m, &N));
  PetscCallMPI(MPI_Comm_size(sampler->hdr.comm, &size));
  /* The thinned draws must still have room for the effective ones. */
  const PetscInt needed = (PetscInt)PetscMin(4 * parts->ess / (PetscReal)nChains, (PetscReal)parts->maxDraws);

  PetscCall(RecordSetUp(nChains, width, PetscMax(Capacity(parts, (PetscReal)width, 4096), needed), &parts->numbers));
  PetscCall(
    RecordSetUp(nChains, n, Capacity(parts, (PetscReal)N / size, PetscMax(MOST_FIELD_DRAWS, needed)), &parts->fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Infinite if one of them is. */
static PetscReal Spread(const PetscReal x[N_TRIALS])
{
  PetscReal mean = 0, sum = 0;

  for (int k = 0; k < N_TRIALS; k++) mean += x[k] / N_TRIALS;
  if (PetscIsInfOrNanReal(mean)) return INFINITY;
  for (int k = 0; k < N_TRIALS; k++) sum += PetscSqr(x[k] - mean);
  return PetscSqrtReal(sum / (N_TRIALS - 1));
}

/* Measures how the potential, and the screen's error in it, vary over samples of the reference. */
static PetscErrorCode TrySamples(FathomSampler sampler, PetscReal spreads[2])
{
  FathomSamplerParts *parts              = sampler->parts;
  PetscReal           found[2][N_TRIALS] = {{0}};
  PetscInt            group, nGroups;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, &group, &nGroups));
  for (PetscInt k = group; k < N_TRIALS; k += nGroups) {
    FathomChainPoint point = {.x = sampler->work};

    PetscCall(ReferenceDraw(&parts->reference, (FathomDraw){parts->seed, FATHOM_STREAM_CHAIN, k}, point.x));
    PetscCall(SamplerComputePotential(sampler, point.x, &found[0][k], NULL));
    if (parts->screen.model) PetscCall(FathomSamplerEvaluate(sampler, &point));
    found[1][k] = PetscIsInfReal(found[0][k]) ? INFINITY : found[0][k] - point.potential;
  }
  PetscCall(EnsembleSumReals(parts->ensemble, 2 * N_TRIALS, found[0]));
  for (int k = 0; k < 2; k++) spreads[k] = Spread(found[k]);
  PetscCall(PetscInfo(sampler, "The potential spreads by %g, and the screen's error by %g\n", (double)spreads[0],
                      (double)spreads[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where samples leave the bounds or cannot be solved, most long trajectories would too. */
static FathomSamplerType ChooseType(PetscReal spread)
{
  if (PetscIsInfReal(spread)) return FATHOMSAMPLERMALA;
  return spread <= mildPotential ? FATHOMSAMPLERHPCN : FATHOMSAMPLERHMC;
}

static PetscErrorCode Choose(FathomSampler sampler)
{
  FathomSamplerParts *parts      = sampler->parts;
  const PetscBool     chooses    = (PetscBool)(parts->chosen || !sampler->hdr.type_name);
  PetscReal           spreads[2] = {0};

  PetscFunctionBegin;
  PetscCall(
    ReferenceSetUp(parts->model->prior, chooses || sampler->usesLaplace ? parts->laplace : NULL, &parts->reference));
  PetscCall(EnsembleCheckVec(parts->ensemble, parts->reference.mean, 1e-6));
  if (parts->delayed != PETSC_BOOL3_FALSE) PetscCall(ScreenSetUp(parts->model, parts->reference.mean, &parts->screen));
  PetscCheck(parts->screen.model || parts->delayed != PETSC_BOOL3_TRUE, sampler->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "-mcmc_delayed needs a coarser problem that can be solved. That takes an unknown field, "
             "-dm_refine_hierarchy, and for fewer than 500 coarse parameters -model_coarse_limit 0");
  if (chooses || (parts->screen.model && parts->delayed == PETSC_BOOL3_UNKNOWN))
    PetscCall(TrySamples(sampler, spreads));
  if (parts->delayed == PETSC_BOOL3_UNKNOWN && spreads[1] > mildScreen) PetscCall(ScreenReset(&parts->screen));
  if (chooses) PetscCall(FathomSamplerSetType(sampler, ChooseType(spreads[0])));
  parts->chosen         = chooses;
  parts->status.delayed = (PetscBool)(parts->screen.model != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reflects the parameter into its bounds. A start on them could not leave. */
static PetscErrorCode Confine(FathomSamplerParts *parts, Vec x)
{
  const Vec work = parts->reference.work;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    if (!parts->bounds[k]) continue;
    PetscCall(VecWAXPY(work, -1, parts->reference.mean, parts->bounds[k]));
    PetscCall((k ? VecPointwiseMin : VecPointwiseMax)(work, work, x));
    PetscCall(VecAXPBY(x, 2, -1, work));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each chain starts at a sample of the reference, which is drawn in while the model fails there. */
static PetscErrorCode Start(FathomSampler sampler)
{
  FathomSamplerParts *parts = sampler->parts;
  PetscInt            group, nGroups;
  PetscReal           failed = 0;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, &group, &nGroups));
  for (PetscInt c = group; c < parts->status.nChains; c += nGroups) {
    PetscBool solved = PETSC_FALSE;

    parts->index  = c;
    parts->nCalls = 0;
    for (int k = 0; k < MOST_HALVINGS && !solved; k++) {
      PetscCall(FathomSamplerDrawReference(sampler, parts->chains[c].point.x));
      PetscCall(VecScale(parts->chains[c].point.x, ldexp(1, -k)));
      PetscCall(Confine(parts, parts->chains[c].point.x));
      PetscCall(SamplerRefreshChain(sampler, &parts->chains[c], &solved));
    }
    failed += !solved;
  }
  PetscCall(EnsembleSumReals(parts->ensemble, 1, &failed));
  parts->recent[TALLY_FAILURES] = 0;
  if (failed > 0) parts->status.reason = FATHOM_SAMPLER_DIVERGED_START;
  parts->status.step = parts->fixedStep > 0 ? parts->fixedStep : 0.5;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerSetUp(FathomSampler sampler)
{
  FathomSamplerParts *parts = sampler->parts;
  PetscInt            nGroups;

  PetscFunctionBegin;
  PetscCheck(parts->model, sampler->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomSamplerSetModel() first");
  PetscCall(SamplerReset(sampler));
  PetscCall(FathomModelSetUp(parts->model));
  PetscCall(PriorCheckGaussian(parts->model->prior, "Sampling"));
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, NULL, &nGroups));
  parts->status.nChains = parts->nChains > 0 ? parts->nChains : PetscCeilInt(4, nGroups) * nGroups;
  PetscCheck(((PetscReal)parts->nWarmup + (PetscReal)parts->maxDraws + 1) * (PetscReal)parts->status.nChains <
               PETSC_INT32_MAX,
             sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "The chains together can have fewer than 2^31 iterations");
  PetscCall(PriorCreateVec(parts->model->prior, &parts->m));
  PetscCall(VecDuplicate(parts->m, &sampler->work));
  if (parts->resume[0]) PetscCall(SamplerLoad(sampler));
  else {
    PetscCall(Choose(sampler));
    PetscCall(SamplerAllocate(sampler));
    PetscCall(Start(sampler));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
