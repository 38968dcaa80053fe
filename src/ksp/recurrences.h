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
