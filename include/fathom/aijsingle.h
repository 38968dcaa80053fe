/* Sparse matrices with single-precision values. */
#pragma once

#include <petscmat.h>
#include <fathom/sys.h>

#define MATAIJSINGLE "aijsingle"

FATHOM_EXTERN PetscErrorCode MatAIJSingleSetRowSums(Mat A, PetscBool keep);
FATHOM_EXTERN PetscErrorCode MatAIJSingleGetRowSums(Mat A, PetscBool *keep);
