/* The product P^T A P of AIJ matrices on the host. Unlike PETSc's it stores no A P, which is larger than the result. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/* What the products with one P and one pattern of A share. */
typedef struct _n_FathomGalerkin *FathomGalerkin;

/* Collective. The first call finds *plan and *C NULL and creates them; later ones give C new values. */
FATHOM_INTERN PetscErrorCode GalerkinMultiply(Mat A, Mat P, FathomGalerkin *plan, Mat *C);
FATHOM_INTERN PetscErrorCode GalerkinDestroy(FathomGalerkin *plan);
