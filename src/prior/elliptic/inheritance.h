/* The curvature that was found on a coarser mesh, as a preconditioner on the finer one. */
#pragma once

#include <fathom/prior.h>
#include "src/linalg/pairs.h"

/* It starts as zero. The pairs stay on the coarse mesh. */
typedef struct {
  FathomPairs pairs;
  Mat         T;
  Vec         coarse, fine[2];
} FathomInheritance;

/*
  Collective. Takes over what the coarse problem has itself inherited, and then the pairs (s, H s) that its solver has found, where H is the
  coarse precision plus a term that the fine Hessian shares. It takes nothing from a prior of another type.
*/
FATHOM_INTERN PetscErrorCode InheritanceSetUp(FathomPrior prior, FathomPrior coarse, Mat T,
                                              const FathomInheritance *older, KSP solver,
                                              FathomInheritance *inheritance);
FATHOM_INTERN PetscErrorCode InheritanceReset(FathomInheritance *inheritance);
/* Collective. MatSolve() with the precision, updated by the pairs. It takes the same solves. */
FATHOM_INTERN PetscErrorCode InheritanceApply(FathomInheritance *inheritance, FathomPrior prior, Vec r, Vec z);
