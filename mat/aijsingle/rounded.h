/* MATAIJSINGLE for a solver that corrects what rounding does, and for an assembly that runs in kernels. */
#pragma once

#include <fathom/aijsingle.h>
#include "src/sys/sys.h"

/* Whether A is a MATAIJSINGLE that has rounded its entries. */
FATHOM_INTERN PetscErrorCode AIJSingleIsRounded(Mat A, PetscBool *rounded);
/* Collective. Makes *S, which is NULL or comes from here, a copy of A that is rounded whatever harm that does. */
FATHOM_INTERN PetscErrorCode AIJSingleCopyRounded(Mat A, Mat *S);

/* Whether A may be summed from cells' matrices that were computed in single precision. */
FATHOM_INTERN PetscErrorCode AIJSingleTakesRough(Mat A, PetscBool *takes);
/*
  Collective. Gives an assembled A new values, in kernel memory and in the order of a MATAIJ's two blocks. If they are
  `rough` and the trial finds that this matters, A takes no rough ones from then on, and must be given others.
*/
FATHOM_INTERN PetscErrorCode AIJSingleSetValuesInPlace(Mat A, const double owned[], const double ghost[],
                                                       PetscBool rough);
