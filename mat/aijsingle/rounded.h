/* MATAIJSINGLE for a solver that corrects what rounding does. */
#pragma once

#include <fathom/aijsingle.h>
#include "src/sys/sys.h"

/* Whether A is a MATAIJSINGLE that has rounded its entries. */
FATHOM_INTERN PetscErrorCode MatAIJSingleIsRounded(Mat A, PetscBool *rounded);
/* Collective. Makes *S, which is NULL or comes from here, a copy of A that is rounded whatever harm that does. */
FATHOM_INTERN PetscErrorCode MatAIJSingleCopyRounded(Mat A, Mat *S);
