/* An approximate inverse that needs no inner products. */
#pragma once

#include "src/ksp/offer.h"

/*
  Collective. Chebyshev's polynomial for inv(A), preconditioned by the matrix B, where the spectrum of B A lies within the
  bounds. It multiplies in that precision, and FathomMatSetTolerance() chooses its degree. It copies both matrices.
*/
FATHOM_INTERN PetscErrorCode MatCreatePolynomial_Internal(Mat A, Mat B, const PetscReal bounds[2],
                                                          FathomPrecision precision, Vec like, Mat *P);
