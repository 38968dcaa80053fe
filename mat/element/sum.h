/* Several products with the blocks of one form, in one pass over the cells. */
#pragma once

#include <petscmat.h>
#include "src/linalg/operator.h"

#define FATHOM_MAX_SUMMANDS 3

/* What a MATELEMENT holds on this rank, once it has been multiplied in both precisions and by bundles. */
FATHOM_INTERN PetscReal ElementCountBytes(Mat A);

/* alpha A x, or with the transpose. */
typedef struct {
  Mat       A;
  PetscBool transpose;
  PetscReal alpha;
  Vec       x;
} FathomSummand;

/*
  Collective. Adds the products to y. The matrices are MATELEMENT, of one form and in double precision, and the first
  touches every space that the others do. They share the way from the quadrature points back to y, and its messages.
*/
FATHOM_INTERN PetscErrorCode ElementAddProducts(PetscInt n, const FathomSummand summands[], Vec y);
/*
  Collective. y[j] += alpha A x[j], or with the transpose, for up to a bundle of vectors and in single precision. The
  products then pass through `after`, unless that is NULL.
*/
FATHOM_INTERN PetscErrorCode ElementAddRoundedProducts(Mat A, PetscBool transpose, PetscReal alpha, PetscInt n,
                                                       const Vec x[], FathomOperator after, const Vec y[],
                                                       FathomScratch *work);
