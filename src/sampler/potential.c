/* FathomSampler: the potential, the random numbers, and one step of a chain. */
#include "src/sampler/sampler.h"
#include "src/inverse/model/model.h"
#include "src/sys/normals.h"

static uint64_t NextKey(FathomSamplerParts *parts)
{
  return KeyMix((uint64_t)parts->seed, (uint64_t)parts->nCalls++);
}

/*@
  FathomSamplerDrawReference - Draws a sample of the reference, less its mean, for a proposal

  Collective

  Input Parameter:
. sampler - the sampler

  Output Parameter:
. x - the sample

  Level: developer

.seealso: `FathomSamplerRegister()`, `FathomSamplerEvaluate()`
@*/
PetscErrorCode FathomSamplerDrawReference(FathomSampler sampler, Vec x)
{
  FathomSamplerParts *parts = sampler->parts;

  return ReferenceDraw(&parts->reference,
                       (FathomDraw){(PetscInt64)(NextKey(parts) >> 1), FATHOM_STREAM_CHAIN, parts->index}, x);
}

/*@
  FathomSamplerDrawUniform - Draws a number between 0 and 1 for a proposal, the same on all ranks

  Logically Collective

  Input Parameter:
. sampler - the sampler

  Output Parameter:
. u - the number

  Level: developer

.seealso: `FathomSamplerRegister()`, `FathomSamplerDrawReference()`
@*/
PetscErrorCode FathomSamplerDrawUniform(FathomSampler sampler, PetscReal *u)
{
  *u = ((PetscReal)(KeyMix(NextKey(sampler->parts), (uint64_t)sampler->parts->index) >> 12) + 0.5) * 0x1p-52;
  return PETSC_SUCCESS;
}

/* Sets the parameter, and says whether it is finite and within its bounds. */
static PetscErrorCode MoveTo(FathomSamplerParts *parts, Vec x, PetscBool *inside)
{
  PetscReal room;

  PetscFunctionBegin;
  PetscCall(VecWAXPY(parts->m, 1, x, parts->reference.mean));
  PetscCall(VecIsFinite_Internal(parts->m, inside));
  for (int k = 0; k < 2 && *inside; k++) {
    if (!parts->bounds[k]) continue;
    PetscCall(VecWAXPY(parts->reference.work, -1, k ? parts->m : parts->bounds[0], k ? parts->bounds[1] : parts->m));
    PetscCall(VecMin(parts->reference.work, NULL, &room));
    *inside = (PetscBool)(room >= 0);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(FathomSamplerParts *parts, PetscBool coarse, Vec x, PetscReal *potential, Vec gradient)
{
  PetscBool inside = PETSC_FALSE;

  PetscFunctionBegin;
  *potential = INFINITY;
  PetscCall(MoveTo(parts, x, &inside));
  if (!inside) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(coarse ? ScreenComputeMisfit(&parts->screen, parts->m, potential, gradient)
                   : ModelComputeMisfits(parts->model, parts->m, potential, gradient));
  if (!coarse) parts->misfit = *potential;
  parts->recent[coarse ? TALLY_COARSE_SOLVES : TALLY_SOLVES] += (gradient ? 2 : 1);
  if (PetscIsInfOrNanReal(*potential)) parts->recent[TALLY_FAILURES]++;
  else PetscCall(ReferenceAddDifference(&parts->reference, x, potential, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerComputePotential(FathomSampler sampler, Vec x, PetscReal *potential, Vec gradient)
{
  return Compute(sampler->parts, PETSC_FALSE, x, potential, gradient);
}

/*@C
  FathomSamplerEvaluate - Computes the potential at a point of a proposal and, if the type uses them, its gradient and its drift

  Collective

  Input Parameters:
+ sampler - the sampler
- point   - the point, with its x

  Level: developer

  Note:
  With delayed acceptance they are those of the coarser model.

.seealso: `FathomSamplerRegister()`, `FathomSamplerSetDelayed()`
@*/
PetscErrorCode FathomSamplerEvaluate(FathomSampler sampler, FathomChainPoint *point)
{
  FathomSamplerParts *parts = sampler->parts;

  PetscFunctionBegin;
  PetscCall(Compute(parts, (PetscBool)(parts->screen.model != NULL), point->x, &point->potential, point->gradient));
  if (point->gradient && !PetscIsInfOrNanReal(point->potential))
    PetscCall(ReferenceApplyCovariance(&parts->reference, point->gradient, point->drift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a point that has just been evaluated. Afterwards the model itself has been solved there. */
static PetscErrorCode FindExcess(FathomSampler sampler, const FathomChainPoint *point, PetscReal *excess)
{
  PetscFunctionBegin;
  *excess = 0;
  if (!sampler->parts->screen.model) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SamplerComputePotential(sampler, point->x, excess, NULL));
  *excess -= point->potential;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerRefreshChain(FathomSampler sampler, FathomChain *chain, PetscBool *solved)
{
  PetscFunctionBegin;
  chain->excess = 0;
  PetscCall(FathomSamplerEvaluate(sampler, &chain->point));
  if (!PetscIsInfOrNanReal(chain->point.potential)) PetscCall(FindExcess(sampler, &chain->point, &chain->excess));
  *solved = (PetscBool)!PetscIsInfOrNanReal(chain->point.potential + chain->excess);
  if (*solved) PetscCall(SamplerComputeSeries(sampler, chain->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Chance(PetscReal ratio)
{
  return PetscIsNanReal(ratio) ? 0 : PetscExpReal(PetscClipInterval(ratio, -700, 0));
}

/*
  With a screen, a second test corrects for the difference between the two models.

  J. A. Christen and C. Fox, Markov chain Monte Carlo using an approximation, J. Comput. Graph. Stat. 14 (2005).
*/
PetscErrorCode SamplerAdvance(FathomSampler sampler, PetscInt c, PetscInt iteration)
{
  FathomSamplerParts    *parts = sampler->parts;
  FathomChain           *chain = &parts->chains[c];
  const FathomChainPoint old   = chain->point;
  PetscReal              ratio, excess = 0, u = 1;

  PetscFunctionBegin;
  parts->index  = iteration * parts->status.nChains + c;
  parts->nCalls = 0;
  PetscUseTypeMethod(sampler, propose, parts->status.step, &old, &parts->trial, &ratio);
  parts->recent[TALLY_CHANCES] += Chance(ratio);
  PetscCall(FathomSamplerDrawUniform(sampler, &u));
  if (u >= Chance(ratio)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindExcess(sampler, &parts->trial, &excess));
  PetscCall(FathomSamplerDrawUniform(sampler, &u));
  /* The warm-up shortens the steps until the second test passes as well. */
  parts->recent[TALLY_CHANCES] -= (1 - Chance(chain->excess - excess)) / 2;
  if (u >= Chance(chain->excess - excess)) PetscFunctionReturn(PETSC_SUCCESS);
  chain->point  = parts->trial;
  chain->excess = excess;
  parts->trial  = old;
  parts->recent[TALLY_ACCEPTED]++;
  if (iteration > parts->nWarmup) PetscCall(SamplerComputeSeries(sampler, chain->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
