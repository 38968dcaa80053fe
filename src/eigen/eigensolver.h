/* The dominant eigenpairs of H u = lambda R u, for a symmetric H and a definite R that has MatSolve(). */
#pragma once

#include "src/eigen/span.h"

/* Above this eigenvalue, the errors of products with H at their full tolerance begin to reach eigenvalues near 1. */
#define FATHOM_EIGEN_STIFF 1e9
/* The projected matrix is dense, and every rank holds it. */
#define FATHOM_EIGEN_MAX_SUBSPACE ((PetscInt)10000)

typedef enum { FATHOM_EIGEN_FINE, FATHOM_EIGEN_FAILED_H, FATHOM_EIGEN_FAILED_R } FathomEigenFailure;

/* The caller fills the first group and those members of the basis that span.h names. The rest starts as zero. */
typedef struct {
  Mat       H;
  Mat       guess;  /* of inv(H + R), or NULL */
  PetscReal rtol;   /* of the solves in a product with H, which the solver tightens for large eigenvalues */
  PetscReal linear; /* a tolerance to which H is one symmetric matrix, and which is used in its place; or 0 */
  PetscInt  blockSize, oversampling, passes;
  PetscReal tolerance; /* of a pair's residual, over 1 + |lambda| */
  PetscErrorCode (*monitor)(void *ctx, PetscInt before, PetscInt size, PetscInt capacity); /* or NULL */
  void      *ctx;
  FathomSpan basis;

  FathomEigenFailure failure;
  PetscInt           dimension, nProducts;
  PetscReal          smallest;             /* a bound from above on the smallest eigenvalue */
  PetscReal *values, *vectors, *residuals; /* of the Ritz pairs, from the largest; a column of coefficients each */

  PetscReal  scale;              /* the largest entry that the last block added to the projection */
  PetscReal  largest;            /* that any block did */
  PetscInt   nLocked;            /* eigenvectors that the last restart kept */
  PetscReal  unresolved, recent; /* like scale and largest, but since that restart and without those vectors */
  PetscReal *remainder;          /* H times the last block, less its part in the span of R V */
  PetscReal *next;               /* inv(R) times that */
  PetscReal *projected;          /* the upper triangle of V^T H V, packed by columns */
} FathomEigensolver;

/* All but the last two are collective on all groups of the basis' ensemble. */
FATHOM_INTERN PetscErrorCode EigenSetUp(FathomEigensolver *solver);
FATHOM_INTERN PetscErrorCode EigenReset(FathomEigensolver *solver);
/* Finds the pairs above `least`, but no more than maxRank, and gives their number. A negative `least` asks for maxRank. */
FATHOM_INTERN PetscErrorCode EigenFindLargest(FathomEigensolver *solver, PetscInt maxRank, PetscReal least,
                                              PetscInt *rank);
/* The steps of that, for a caller with its own test. */
FATHOM_INTERN PetscErrorCode EigenReserve(FathomEigensolver *solver, PetscInt size);
FATHOM_INTERN PetscErrorCode EigenGrow(FathomEigensolver *solver, PetscInt size);
FATHOM_INTERN PetscErrorCode EigenProject(FathomEigensolver *solver, PetscBool *restarted);
FATHOM_INTERN PetscErrorCode EigenMove(FathomEigensolver *solver, PetscInt k, PetscInt n);
FATHOM_INTERN PetscReal      EigenNoise(const FathomEigensolver *solver);
FATHOM_INTERN PetscInt       EigenRound(const FathomEigensolver *solver, PetscReal size);

/*
  The tolerance of the solves in a product with H. Their error reaches an eigenvalue near 1 times the size of the product,
  and also times the root of the largest eigenvalue, by which the data's weights magnify an error in the state. Where
  both are moderate, solves a hundred times as loose as rtol still leave the eigenvalues five digits.
*/
static inline PetscReal EigenTighten(PetscReal rtol, PetscReal size, PetscReal largest)
{
  const PetscReal slack = PetscClipInterval(1e7 / PetscMax(PetscMax(size, PetscAbsReal(largest)), 1), 1, 100);

  return PetscMin(slack * rtol, PetscMax(rtol, 1e-3)) /
         PetscMax(PetscMax(size / 100, PetscSqrtReal(PetscAbsReal(largest)) / 1000), 1);
}
