/* What the two priors share whose precision is made of an elliptic operator K. */
#pragma once

#include "src/prior/elliptic/noise.h"
#include "src/prior/interface/prior.h"

typedef struct {
  PetscBool squared;                             /* R = K inv(M) K, and not K */
  PetscReal scales[FATHOM_PRIOR_MAX_COMPONENTS]; /* of K, that give the components their variances; 0 until measured */
  PetscBool onCells;
  Mat       K;
  KSP       polynomial;
  PetscBool measured; /* the spectrum for it */
  PetscInt  enough;   /* its cycles by default, or 0 if it does not suit */
  FathomNoise noise;
  Vec         work[2];
} FathomElliptic;

static inline FathomElliptic *Elliptic(FathomPrior prior)
{
  return (FathomElliptic *)prior->data;
}

/* elliptic.c; all but the first two are collective */
/* Gives a new prior the data and the methods that both types have. */
FATHOM_INTERN PetscErrorCode EllipticCreate(FathomPrior prior, PetscBool squared);
FATHOM_INTERN PetscBool      PriorIsElliptic(FathomPrior prior);
/* Makes K, with the scales, and gives it to the solver. */
FATHOM_INTERN PetscErrorCode EllipticSetUp(FathomPrior prior);
/* For a preconditioner, which a fixed polynomial of cycles serves if rtol is positive and the prior has one. */
FATHOM_INTERN PetscErrorCode EllipticPrecondition(FathomPrior prior, PetscReal rtol, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode EllipticSolve(FathomPrior prior, PetscReal rtol, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode EllipticSolveMany(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec b[],
                                               const Vec x[]);
/* Noise b whose covariance is M if R is squared, else K. */
FATHOM_INTERN PetscErrorCode EllipticDrawNoise(FathomPrior prior, FathomDraw draw, Vec b);

/* cells.c; collective */
FATHOM_INTERN PetscErrorCode EllipticAssembleOnCells(FathomPrior prior);

/* densities.kokkos.cxx */
FATHOM_INTERN FathomDensityFn FathomDensityPriorRobin, FathomDensityPriorVariedRobin, FathomDensityPriorVaried;

/* calibrate.c */
/* Collective. Measures the scales that are not known. If one has `changed` from 1, K is to be assembled again. */
FATHOM_INTERN PetscErrorCode PriorCalibrate(FathomPrior prior, PetscBool *changed);

/* inverse.c */
/* Whether it can, at about the cost of so many solves with K or less. */
FATHOM_INTERN PetscErrorCode PriorCanInvert(FathomPrior prior, PetscReal solves, PetscBool *can);
/*
  Collective. The diagonal of X = (inv(K - S M) - inv(K + S M)) inv(2 S), and the trace of X M, which is infinite after a
  failure. S has the shifts, which are constant on each component; without them X = inv(K).
*/
FATHOM_INTERN PetscErrorCode PriorInvert(FathomPrior prior, Vec shifts, Vec diagonal, PetscReal *trace);

/* robin.c */
FATHOM_INTERN PetscErrorCode PriorAddRobin(FathomForm form, PetscBool varies);
/* Collective. Gives that term the constants of a component. It overwrites the form's other constants. */
FATHOM_INTERN PetscErrorCode PriorChooseRobin(FathomPrior prior, PetscInt component, FathomForm form);

/* rim.c. Collective. The Robin term of a prior on faces, along the rim of their surface. */
FATHOM_INTERN PetscErrorCode PriorAddRim(FathomPrior prior, Mat K);
