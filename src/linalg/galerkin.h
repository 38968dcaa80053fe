/* The product P^T A P of AIJ matrices on the host. Unlike PETSc's it stores no A P, which is larger than the result. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/* Collective. Creates *C if it is NULL, and else gives it new values in the same pattern. */
FATHOM_INTERN PetscErrorCode GalerkinMultiply(Mat A, Mat P, Mat *C);
