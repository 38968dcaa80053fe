/* What a sparse factorization would cost, found for less than that. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/*
  Collective. Whether one rank factors an AIJ matrix with a symmetric pattern, in the order of nested dissection, with at
  most so many multiplications. Every rank gathers the matrix.
*/
FATHOM_INTERN PetscErrorCode MatFactorsWithin_Internal(Mat A, PetscReal multiplications, PetscBool *within);
