/* Selected entries of the inverse of a sparse matrix. */
#pragma once

#include "src/sys/object.h"
#include <petscmat.h>

/*
  Collective. With X the leading block of the inverse that is as large as the AIJ matrix M, the diagonal of X and the trace
  of X M. F is a Cholesky factor of MUMPS's, and M has all its diagonal entries.
*/
FATHOM_INTERN PetscErrorCode MatSelectInverse_Internal(Mat F, Mat M, Vec diagonal, PetscReal *trace);
