/* A nested dissection of the matrix of elements of a high degree, for the price of that of linear ones. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/* The order of elimination for a MATSEQAIJ with a symmetric pattern; or NULL if a solver's own would cost little more. */
FATHOM_INTERN PetscErrorCode MatDissect_Internal(Mat A, IS *order);
