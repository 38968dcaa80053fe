/*
  Preconditioned Crank-Nicolson: the state turns by an angle towards a sample of the reference.

  S. Cotter, G. Roberts, A. Stuart and D. White, MCMC methods for functions, Statistical Science 28 (2013).
  F. Pinski, G. Simpson, A. Stuart and H. Weber, Algorithms for Kullback-Leibler approximation of probability measures in
  infinite dimensions, SIAM J. Sci. Comput. 37 (2015).
*/
#include "src/sampler/sampler.h"

static PetscErrorCode FathomSamplerPropose_PCN(FathomSampler sampler, PetscReal step, const FathomChainPoint *from,
                                               FathomChainPoint *to, PetscReal *ratio)
{
  PetscFunctionBegin;
  PetscCall(FathomSamplerDrawReference(sampler, to->x));
  PetscCall(VecAXPBY(to->x, PetscCosReal(step), PetscSinReal(step), from->x));
  PetscCall(FathomSamplerEvaluate(sampler, to));
  *ratio = from->potential - to->potential;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMSAMPLERPCN - "pcn", steps that leave the prior unchanged

  Level: intermediate

  Note:
  It needs neither gradients nor a Laplace approximation, but its steps shrink as the data become more informative.

.seealso: `FathomSamplerSetType()`, `FATHOMSAMPLERHPCN`
M*/
PetscErrorCode FathomSamplerCreate_PCN(FathomSampler sampler)
{
  sampler->ops->propose = FathomSamplerPropose_PCN;
  sampler->acceptance   = 0.25;
  return PETSC_SUCCESS;
}

/*MC
  FATHOMSAMPLERHPCN - "hpcn", steps that leave the Laplace approximation unchanged

  Level: intermediate

  Note:
  Where that approximation is good, each proposal is an independent sample of it, and costs one forward solve.

.seealso: `FathomSamplerSetType()`, `FATHOMSAMPLERPCN`, `FATHOMSAMPLERHMC`
M*/
PetscErrorCode FathomSamplerCreate_HPCN(FathomSampler sampler)
{
  sampler->usesLaplace = PETSC_TRUE;
  return FathomSamplerCreate_PCN(sampler);
}
