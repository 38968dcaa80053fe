/* A prior on a coarser mesh, and the curvature that was found there as a preconditioner on the finer one. */
#pragma once

#include <fathom/prior.h>
#include "src/fem/coarsen.h"
#include "src/linalg/pairs.h"

/* Collective. The same measure on the coarser mesh, with the mean restricted. */
FATHOM_INTERN PetscErrorCode FathomPriorCoarsen(FathomPrior prior, FathomCoarsening *coarsening, FathomPrior *coarse);

/* It starts as zero. The pairs stay on the coarse mesh. */
typedef struct {
  FathomPairs pairs;
  Mat         T;
  Vec         coarse, fine[2];
} FathomInheritance;

/*
  Collective. Takes over what the coarse problem has itself inherited, and then its own pairs (s, H s), where H is the
  coarse precision plus a term that the fine Hessian shares. It takes nothing from a prior of another type.
*/
FATHOM_INTERN PetscErrorCode FathomInheritanceSetUp(FathomPrior prior, FathomPrior coarse, Mat T,
                                                    const FathomInheritance *older, KSP solver,
                                                    FathomInheritance *inheritance);
FATHOM_INTERN PetscErrorCode FathomInheritanceReset(FathomInheritance *inheritance);
/* Collective. MatSolve() with the precision, updated by the pairs. It takes the same solves. */
FATHOM_INTERN PetscErrorCode FathomInheritanceApply(FathomInheritance *inheritance, FathomPrior prior, Vec r, Vec z);

/* Collective. MatMult() with the precision, whose solve with the mass matrix may stop at rtol. */
FATHOM_INTERN PetscErrorCode FathomPriorApplyPrecision(FathomPrior prior, PetscReal rtol, Vec x, Vec y);
