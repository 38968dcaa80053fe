/* An approximate inverse that a device applies in few launches, and without a wait. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/*
  Collective. A shell that takes Chebyshev steps for A x = b from zero, with the sparse preconditioner B. The bounds are
  those of the spectrum of B A. FathomMatSetTolerance() gives it the steps that reach that tolerance, up to a limit.
*/
FATHOM_INTERN PetscErrorCode MatCreatePolynomial_Internal(Mat A, Mat B, const PetscReal bounds[2], Vec like, Mat *P);
