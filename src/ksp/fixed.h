/* Solves that take the same steps for all loads, and so are one linear map, however loose they are. */
#pragma once

#include "src/ksp/recurrences.h"

/* A longer polynomial has its roots at outlying eigenvalues, and must hit those too closely to serve other loads. */
#define FATHOM_MOST_FIXED_STEPS 8

/* It starts as zero, but for the tolerance. */
typedef struct {
  PetscReal rtol; /* of the error in energy */
  PetscInt  n;    /* 0 until the first loads have chosen the steps */
  PetscReal alpha[FATHOM_MOST_FIXED_STEPS], beta[FATHOM_MOST_FIXED_STEPS];
  PetscInt  nSolves; /* that have converged */
} FathomFixedSteps;

/*
  Collective. Solves for up to a bundle of loads with a symmetric matrix, by that map or by its transpose. It has not
  converged if the steps leave these loads far from the tolerance, or if the first would need too many.
*/
FATHOM_INTERN PetscErrorCode FixedStepsSolve(FathomFixedSteps *fixed, FathomRecurrence *k, PetscBool transpose,
                                             PetscInt n, const Vec b[], const Vec x[], PetscBool *converged);
