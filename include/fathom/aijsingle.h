/* Sparse matrices with single-precision values. */
#pragma once

#include <petscmat.h>
#include <fathom/sys.h>

#define MATAIJSINGLE "aijsingle"

FATHOM_EXTERN PetscErrorCode MatAIJSingleSetRowSums(Mat, PetscBool);
FATHOM_EXTERN PetscErrorCode MatAIJSingleGetRowSums(Mat, PetscBool *);
