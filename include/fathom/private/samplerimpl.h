/* What a type of FathomSampler implements. docs/architecture.md says how to add one. */
#pragma once

#include <fathom/sampler.h>
#include <petsc/private/petscimpl.h>

/*
  The posterior has the density exp(-potential) with respect to a Gaussian reference: the prior, or the Laplace approximation
  as the warm-up has tuned it. A type that moves as the reference allows has only the potential to answer for, and that
  stays bounded as the mesh is refined.
*/
typedef struct {
  Vec       x;         /* the parameter less the mean of the reference */
  PetscReal potential; /* infinite where the model fails, or out of bounds */
  Vec gradient, drift; /* of the potential, and that times the covariance of the reference; if the type uses them */
} FathomChainPoint;

/* All are collective on one group. Only propose() is required. */
typedef struct {
  /* Fills and evaluates `to`. The ratio is the logarithm of that of Metropolis and Hastings, or minus infinity. */
  PetscErrorCode (*propose)(FathomSampler sampler, PetscReal step, const FathomChainPoint *from, FathomChainPoint *to,
                            PetscReal *ratio);
  PetscErrorCode (*setfromoptions)(FathomSampler sampler, PetscOptionItems PetscOptionsObject);
  PetscErrorCode (*view)(FathomSampler sampler, PetscViewer viewer);
  PetscErrorCode (*destroy)(FathomSampler sampler);
} FathomSamplerOps;

struct _p_FathomSampler {
  PETSCHEADER(FathomSamplerOps);
  void *data; /* the type's own */

  /* A type sets these */
  PetscBool usesLaplace, usesGradients;
  PetscReal acceptance; /* at which the warm-up aims, with a step of at most pi / 2 */

  Vec                           work; /* for propose() */
  struct _n_FathomSamplerParts *parts;
};

/* For propose(). The random numbers depend on the seed, the chain, the iteration and the number of calls before. */
FATHOM_EXTERN PetscErrorCode FathomSamplerDrawReference(FathomSampler sampler, Vec x);
FATHOM_EXTERN PetscErrorCode FathomSamplerDrawUniform(FathomSampler sampler, PetscReal *u);
FATHOM_EXTERN PetscErrorCode FathomSamplerEvaluate(FathomSampler sampler, FathomChainPoint *point);
