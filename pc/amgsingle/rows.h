/* The rows of a matrix as BoomerAMG needs them. */
#pragma once

#include "pc/amgsingle/boomeramg.h"

/* Collective. The inverse of the diagonal, with zeros for its zeros. */
FATHOM_INTERN PetscErrorCode AMGCreateRowScales(Mat A, Vec *scales);
/* Collective. A new reference to an AIJ form of A, with its rows multiplied by the scales unless those are NULL. */
FATHOM_INTERN PetscErrorCode AMGScaleRows(Mat A, Vec scales, Mat *scaled);
/* Collective. The factor by which the last of a few cycles multiplies an error that began as a random one. */
FATHOM_INTERN PetscErrorCode AMGMeasureContraction(BoomerAMG amg, Mat A, PetscReal *contraction);
