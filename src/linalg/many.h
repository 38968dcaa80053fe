/* Operations on many vectors at once, which cost less than as many single ones. All are collective. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/* A matrix that gains by it composes such a function. */
typedef PetscErrorCode FathomMatManyFn(Mat A, PetscInt n, const Vec x[], const Vec y[]);
#define FATHOM_MAT_MULT_MANY  "FathomMatMultMany_C"
#define FATHOM_MAT_SOLVE_MANY "FathomMatSolveMany_C"

FATHOM_INTERN FathomMatManyFn MatMultMany_Internal, MatSolveMany_Internal;

/* C = X^T Y and Y += X C, where X has m vectors, Y has n, and C is column-major and finite. */
FATHOM_INTERN PetscErrorCode VecDotMany_Internal(PetscInt m, const Vec X[], PetscInt n, const Vec Y[], PetscReal C[]);
FATHOM_INTERN PetscErrorCode VecAddMany_Internal(PetscInt m, const Vec X[], PetscInt n, const PetscReal C[],
                                                 const Vec Y[]);
/* y = the sum of weights[k] x[k], for up to four. A vector may be NULL for zero. */
FATHOM_INTERN PetscErrorCode VecCombine_Internal(Vec y, int n, const PetscReal weights[], const Vec x[]);
/*
  Lets MatMultMany_Internal() multiply by a sliced copy of a host's AIJ matrix, which is several times as fast. The first call
  with a bundle's worth of vectors makes it.
*/
FATHOM_INTERN PetscErrorCode MatAllowCopy_Internal(Mat A);
