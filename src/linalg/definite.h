/* Selected entries of the inverses of sparse positive definite matrices, for about thrice the work of their factors. */
#pragma once

#include "src/sys/object.h"
#include <petscmat.h>

/*
  Collective. With X the sum of weights[k] inv(A[k]), the diagonal of X and the trace of X W. All are symmetric matrices
  of the type MATAIJ, and the A[k] share a pattern that holds that of W. Each is inverted by one rank. The trace is
  infinite if one is not positive definite, if its factor is too large, or if PETSc has no SuiteSparse.
*/
FATHOM_INTERN PetscErrorCode MatSumInverses_Internal(PetscInt n, const PetscReal weights[], const Mat A[], Mat W,
                                                     Vec diagonal, PetscReal *trace);
