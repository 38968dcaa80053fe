/* What a preconditioner lends to a solver that iterates in its precision, on bundles or on single columns. */
#pragma once

#include <petscpc.h>
#include "src/linalg/bundle.h"
#include "src/linalg/operator.h"

/* A cycle may leave out the smoothing of its finest level before or after the correction. Each is the other's transpose. */
typedef enum { FATHOM_OMIT_NONE, FATHOM_OMIT_BEFORE, FATHOM_OMIT_AFTER } FathomOmission;

typedef struct {
  PetscBool      bundled;   /* the arrays are bundles, and not single columns */
  PetscBool      symmetric; /* the solver needs a matrix and a preconditioner that are */
  PetscBool      transpose; /* it solves with the transposes of both, in bundles */
  int            nLent;     /* the arrays that it needs for itself */
  FathomOmission omits;     /* in this application */
} FathomRequest;

/* It holds until the preconditioner is next set up or applied. */
typedef struct {
  /* To b, which it leaves alone. It lends the result too, and overwrites the work. */
  PetscErrorCode (*apply)(void *ctx, FathomRequest request, void **x);
  void          *ctx;
  FathomOperator op; /* its matrix, or the transpose, times the scale; which is what it inverts */
  PetscReal      scale;
  PetscBool      onHost;
  void          *b, *work;
  void          *lent; /* the solver's arrays, one after the other, which it never touches */
} FathomOffer;

/* A PC composes this, or the matrix that a PCMAT multiplies by. Collective. It leaves the offer alone if it has none. */
typedef PetscErrorCode FathomOfferFn(PetscObject pc, FathomRequest request, FathomOffer *offer);
#define FATHOM_OFFER "FathomOffer_C"

/* Whether its type makes offers at all. */
FATHOM_INTERN PetscErrorCode PCMayOffer_Internal(PC pc, PetscBool *may);
/* Collective. That of a PC that is set up. It has no function to apply if there is none. */
FATHOM_INTERN PetscErrorCode PCGetOffer_Internal(PC pc, FathomRequest request, FathomOffer *offer);
