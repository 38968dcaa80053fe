/*
  Hamiltonian Monte Carlo, whose integrator follows the reference exactly, by a rotation, and is kicked by the potential.

  A. Beskos, M. Girolami, S. Lan, P. Farrell and A. Stuart, Geometric MCMC for infinite-dimensional inverse problems,
  J. Comput. Phys. 335 (2017).
*/
#include "src/sampler/sampler.h"

enum { MOST_STEPS = 64 };

/* A trajectory whose energy spans more than this is lost. So is its reverse, and hence ending it early adds no bias. */
static const PetscReal widestEnergy = 50;

typedef struct {
  PetscReal length;
} Sampler_HMC;

/* Adds the change of the velocity's energy, which is finite though the energy itself grows with the mesh. */
static PetscErrorCode Kick(const FathomChainPoint *point, PetscReal time, Vec velocity, PetscReal *energy)
{
  PetscReal dots[2];

  PetscFunctionBegin;
  PetscCall(VecMDot(point->gradient, 2, (Vec[]){velocity, point->drift}, dots));
  PetscCall(VecAXPY(velocity, -time, point->drift));
  *energy += time * (time * dots[1] / 2 - dots[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Travel(FathomSampler sampler, PetscReal step, PetscInt nSteps, const FathomChainPoint *from,
                             FathomChainPoint *to, PetscReal *ratio)
{
  const Vec velocity = sampler->work;
  PetscReal energy = -from->potential, least = 0, most = 0;

  PetscFunctionBegin;
  *ratio = -INFINITY;
  PetscCall(FathomSamplerDrawReference(sampler, velocity));
  PetscCall(VecCopy(from->x, to->x));
  for (PetscInt k = 0; k < nSteps; k++) {
    PetscCall(Kick(k ? to : from, step / 2, velocity, &energy));
    /* Three shears make a rotation in place. */
    PetscCall(VecAXPY(velocity, -PetscTanReal(step / 2), to->x));
    PetscCall(VecAXPY(to->x, PetscSinReal(step), velocity));
    PetscCall(VecAXPY(velocity, -PetscTanReal(step / 2), to->x));
    PetscCall(FathomSamplerEvaluate(sampler, to));
    if (PetscIsInfOrNanReal(to->potential)) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(Kick(to, step / 2, velocity, &energy));
    least = PetscMin(least, energy + to->potential);
    most  = PetscMax(most, energy + to->potential);
    if (k + 1 < nSteps && !(most - least <= widestEnergy)) PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (nSteps == 1 || most - least <= widestEnergy) *ratio = -energy - to->potential;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Steps of several sizes get a chain out of a stiff corner, and lengths of several sizes keep it from coming back. */
static PetscErrorCode FathomSamplerPropose_HMC(FathomSampler sampler, PetscReal step, const FathomChainPoint *from,
                                               FathomChainPoint *to, PetscReal *ratio)
{
  PetscReal u[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(FathomSamplerDrawUniform(sampler, &u[k]));
  const PetscReal given = ((Sampler_HMC *)sampler->data)->length;
  /* The reference lies between the posterior's narrowest and widest scales, so short steps tell of a long way to go. */
  const PetscReal length = (given > 0 ? given : PetscClipInterval(1.1 / step, PETSC_PI / 2, PETSC_PI)) * (0.5 + u[0]),
                  size   = step * (0.5 + u[1] / 2);
  const PetscReal nSteps = PetscMin(PetscCeilReal(length / size), MOST_STEPS);

  PetscCall(Travel(sampler, PetscMin(size, length / nSteps), (PetscInt)nSteps, from, to, ratio));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSamplerPropose_MALA(FathomSampler sampler, PetscReal step, const FathomChainPoint *from,
                                                FathomChainPoint *to, PetscReal *ratio)
{
  return Travel(sampler, step, 1, from, to, ratio);
}

/*@
  FathomSamplerHMCSetLength - Sets how far a trajectory of `FATHOMSAMPLERHMC` goes on average

  Logically Collective

  Input Parameters:
+ sampler - the sampler; one of another type ignores this
- length  - the angle by which it turns a state of the reference; by default `PETSC_DECIDE`, for pi / 2 to pi

  Options Database Key:
. -mcmc_hmc_length angle - the length

  Level: advanced

.seealso: `FathomSampler`, `FathomSamplerSetStep()`
@*/
PetscErrorCode FathomSamplerHMCSetLength(FathomSampler sampler, PetscReal length)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscCheck(IsPositive(length) || length == (PetscReal)PETSC_DECIDE, sampler->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-mcmc_hmc_length must be positive, not %g", (double)length);
  if (sampler->ops->propose == FathomSamplerPropose_HMC) ((Sampler_HMC *)sampler->data)->length = length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSamplerSetFromOptions_HMC(FathomSampler sampler, PetscOptionItems PetscOptionsObject)
{
  PetscReal length = ((Sampler_HMC *)sampler->data)->length;

  PetscFunctionBegin;
  PetscCall(PetscOptionsReal("-mcmc_hmc_length", "Mean length of a trajectory", "FathomSamplerHMCSetLength", length,
                             &length, NULL));
  PetscCall(FathomSamplerHMCSetLength(sampler, length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSamplerView_HMC(FathomSampler sampler, PetscViewer viewer)
{
  const PetscReal length = ((Sampler_HMC *)sampler->data)->length;

  return length > 0 ? PetscViewerASCIIPrintf(viewer, "trajectories of length %g\n", (double)length) : PETSC_SUCCESS;
}

static PetscErrorCode FathomSamplerDestroy_HMC(FathomSampler sampler)
{
  return PetscFree(sampler->data);
}

/*MC
  FATHOMSAMPLERMALA - "mala", the Metropolis-adjusted Langevin algorithm in the metric of the Laplace approximation

  Level: intermediate

  Note:
  A proposal is one step of `FATHOMSAMPLERHMC`, and costs a forward and an adjoint solve.

.seealso: `FathomSamplerSetType()`, `FATHOMSAMPLERHMC`
M*/
PetscErrorCode FathomSamplerCreate_MALA(FathomSampler sampler)
{
  sampler->ops->propose = FathomSamplerPropose_MALA;
  sampler->usesLaplace = sampler->usesGradients = PETSC_TRUE;
  sampler->acceptance                           = 0.57;
  return PETSC_SUCCESS;
}

/*MC
  FATHOMSAMPLERHMC - "hmc", Hamiltonian Monte Carlo in the metric of the Laplace approximation

  Level: intermediate

  Note:
  Each step of a trajectory costs a forward and an adjoint solve. The further the posterior is from a Gaussian, the more
  steps there are, up to 64.

.seealso: `FathomSamplerSetType()`, `FathomSamplerHMCSetLength()`, `FATHOMSAMPLERMALA`
M*/
PetscErrorCode FathomSamplerCreate_HMC(FathomSampler sampler)
{
  Sampler_HMC *hmc;

  PetscFunctionBegin;
  PetscCall(PetscNew(&hmc));
  hmc->length   = PETSC_DECIDE;
  sampler->data = hmc;
  *sampler->ops = (FathomSamplerOps){FathomSamplerPropose_HMC, FathomSamplerSetFromOptions_HMC, FathomSamplerView_HMC,
                                     FathomSamplerDestroy_HMC};
  sampler->usesLaplace = sampler->usesGradients = PETSC_TRUE;
  sampler->acceptance                           = 0.75;
  PetscFunctionReturn(PETSC_SUCCESS);
}
