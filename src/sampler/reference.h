/*
  The Gaussian that a chain's moves leave unchanged. It is the prior, but in the span of some vectors U, along which it
  has a mean and a covariance of its own. In the coordinates sqrt(1 + lambda) (RU)^T x the Laplace approximation has the
  identity for that covariance, and a warm-up changes its leading block. All functions are collective on one group.
*/
#pragma once

#include "src/posterior/laplace.h"

typedef struct {
  FathomPrior prior;
  Vec         mean, pull, work; /* the second is the gradient of the prior's cost at the first */
  PetscInt    rank, nTuned;
  Vec        *U, *RU;
  PetscReal  *scales;                      /* sqrt(1 + lambda) */
  PetscReal  *covariance, *root, *inverse; /* of the leading nTuned coordinates */
  PetscReal  *scratch[3];
} FathomReference;

/* The approximation may be NULL. */
FATHOM_INTERN PetscErrorCode ReferenceSetUp(FathomPrior prior, FathomLaplace laplace, FathomReference *reference);
/* Replaces the span by room for another. */
FATHOM_INTERN PetscErrorCode ReferenceAllocate(FathomReference *reference, PetscInt rank);
/* After a change of its covariance. */
FATHOM_INTERN PetscErrorCode ReferenceFactor(FathomReference *reference);
FATHOM_INTERN PetscErrorCode ReferenceReset(FathomReference *reference);

/* A sample less the mean. */
FATHOM_INTERN PetscErrorCode ReferenceDraw(FathomReference *reference, FathomDraw draw, Vec x);
/* Adds the prior's cost at mean + x less the reference's, up to a constant; and the gradient of that, unless it is NULL. */
FATHOM_INTERN PetscErrorCode ReferenceAddDifference(FathomReference *reference, Vec x, PetscReal *value, Vec gradient);
FATHOM_INTERN PetscErrorCode ReferenceApplyCovariance(FathomReference *reference, Vec x, Vec y);

/* The length of the sums over the points of a warm-up, which start as zero. */
static inline PetscInt ReferenceCountSums(const FathomReference *reference)
{
  return 1 + 2 * reference->nTuned * (reference->nTuned + 1);
}

/* Adds a point, with the gradient of its potential. */
FATHOM_INTERN PetscErrorCode ReferenceAddToSums(FathomReference *reference, Vec x, Vec gradient, PetscReal sums[]);
/* Fits the reference to those points, and gives the change of its mean. It overwrites the sums. */
FATHOM_INTERN PetscErrorCode ReferenceTune(FathomReference *reference, PetscReal sums[], Vec shift);
