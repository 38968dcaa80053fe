/* What stands in for PCAMGSINGLE where it may not round, and for bundles. */
#pragma once

#include <petscpc.h>
#include "pc/amgsingle/boomeramg.h"

/*
  Collective. Sets up a cycle for A, the PC's matrix as amg has it, over the interpolations of amg down to a level of at most
  `coarsest` rows. Without amg, it is the coarse solver of such a cycle on all of A. A failure in double precision is the PC's.
*/
FATHOM_INTERN PetscErrorCode AMGCreateCycle(PC pc, Mat A, BoomerAMG amg, PetscInt coarsest,
                                            const AMGParameters *parameters, FathomPrecision precision, PC *cycle);
/* Collective. Copies at most *n interpolations, finest first, down to a level of at most `coarsest` rows. */
FATHOM_INTERN PetscErrorCode BoomerAMGGetInterpolations(BoomerAMG amg, PetscInt coarsest, PetscInt *n, Mat P[]);
