/* Krylov methods on the arrays that a preconditioner offers. The columns of a bundle run side by side. */
#pragma once

#include "src/ksp/offer.h"

typedef struct {
  MPI_Comm      comm;
  FathomRequest request;
  FathomOffer   pc; /* the right-hand side is its b, and the solution the first array that it lends */
  void         *z;  /* the last preconditioned residual, which is NULL on a rank without rows */
  PetscInt      steps, mostSteps;
} FathomRecurrence;

/* A longer polynomial has its roots at outlying eigenvalues, and must hit those too closely to serve other loads. */
#define FATHOM_MOST_FIXED_STEPS 8

/* The coefficients of conjugate gradients, with which its steps are one linear and symmetric map for all loads. */
typedef struct {
  PetscReal rtol;
  PetscInt  n; /* 0 until they are found */
  PetscReal alpha[FATHOM_MOST_FIXED_STEPS], beta[FATHOM_MOST_FIXED_STEPS];
  PetscReal before; /* the share of the energy that was left before the last step */
} FathomFixedSteps;

static inline int RecurrenceWidth(const FathomRecurrence *k)
{
  return k->request.bundled ? FATHOM_BUNDLE : 1;
}

/* That of conjugate gradients, or else of BiCGStab. */
static inline FathomRequest RecurrenceRequest(PetscBool bundled, PetscBool symmetric, PetscBool transpose)
{
  return (FathomRequest){bundled, symmetric, (PetscBool)(transpose && !symmetric), symmetric ? 2 : 5, FATHOM_OMIT_NONE};
}

/* Collective. The inner products of like columns. */
FATHOM_INTERN PetscErrorCode RecurrenceDot(const FathomRecurrence *k, const void *x, const void *y,
                                           FathomFactors *dots);
/*
  Collective. Iterates from zero until each residual has fallen by its factor, and gives the factors that it surely has
  fallen by. They are not finite for a column whose solution is of no use. `primed` says that z is that of b already.
*/
FATHOM_INTERN PetscErrorCode RecurrenceSolve(FathomRecurrence *k, PetscBool primed, const FathomFactors *asked,
                                             FathomFactors *reached);
/*
  Collective. Takes the fixed steps from zero, which the first loads choose so that their errors fall by rtol in energy.
  Says whether all columns have converged about as those did.
*/
FATHOM_INTERN PetscErrorCode RecurrenceTakeSteps(FathomRecurrence *k, FathomFixedSteps *fixed, PetscBool transpose,
                                                 PetscBool *converged);
