/* What stands in for PCAMGSINGLE where it may not round. */
#pragma once

#include <petscpc.h>
#include "pc/amgsingle/boomeramg.h"

/*
  Collective. Sets up a double-precision cycle for A, the PC's matrix as amg has it, over the interpolations of amg down to
  a level of at most `coarsest` rows. Without amg, it is the coarse solver of such a cycle on all of A. A failure is the PC's.
*/
FATHOM_INTERN PetscErrorCode AMGCreateLinearCycle(PC pc, Mat A, BoomerAMG amg, PetscInt coarsest,
                                                  const AMGParameters *parameters, PC *linear);
/* Collective. Copies at most *n interpolations, finest first, down to a level of at most `coarsest` rows. */
FATHOM_INTERN PetscErrorCode BoomerAMGGetInterpolations(BoomerAMG amg, PetscInt coarsest, PetscInt *n, Mat P[]);
