/*
  Pairs (s, y = A s) as the limited-memory BFGS update of a preconditioner B. The updated one takes r to z in three steps:
    PairsDeflate(r) gives t;    z = B (r + t);    PairsCorrect(z) gives what to add to z.
  It is symmetric and positive definite if B is, whatever the pairs. Each step is one reduction and one combination.
*/
#pragma once

#include "src/linalg/store.h"

/* It starts as zero, but for the bound. */
typedef struct {
  PetscInt     max, n;
  FathomStore  s, y;      /* with s'y = 1 */
  PetscInt    *columns;   /* of the pairs, from the oldest; the arrays below have that order */
  PetscReal   *worth;     /* the pair of least worth is the first to go */
  PetscScalar *products;  /* s[i]'y[j] for i <= j, packed by columns */
  PetscScalar *deflation; /* the coefficients of the last t */
  PetscScalar *work, *byColumn;
} FathomPairs;

/* Forgets the pairs and frees their vectors. */
FATHOM_INTERN PetscErrorCode PairsReset(FathomPairs *pairs);
/* Whether a pair of this worth would be kept. */
FATHOM_INTERN PetscBool PairsWants(const FathomPairs *pairs, PetscReal worth);
/*
  Collective. Copies a pair in, unless its curvature is not positive or all others are worth more. If the inner product
  is that of a matrix N, then Ny is N y, and the two steps take N r and N z; otherwise Ny is y.
*/
FATHOM_INTERN PetscErrorCode PairsAdd(FathomPairs *pairs, Vec s, Vec y, Vec Ny, PetscReal worth);
/* Copies out pair j. */
FATHOM_INTERN PetscErrorCode PairsGet(const FathomPairs *pairs, PetscInt j, Vec s, Vec y);
/* Collective, and only with some pairs. t = base + the step's result, where base may be NULL, and any two the same. */
FATHOM_INTERN PetscErrorCode PairsDeflate(FathomPairs *pairs, Vec r, Vec base, Vec t);
/* Given the vector that B took to z, this also finds the product of r with the corrected z. Both may be NULL. */
FATHOM_INTERN PetscErrorCode PairsCorrect(FathomPairs *pairs, Vec z, Vec base, Vec t, Vec deflated, PetscReal *product);
