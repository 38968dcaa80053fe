/* Solves for many right-hand sides with one operator. */
#pragma once

#include <petscksp.h>
#include "src/linalg/bundle.h"
#include "src/linalg/operator.h"

/* What a preconditioner that takes bundles lends to a solver, until it is next set up or applied. */
typedef struct {
  PetscErrorCode (*apply)(void  *ctx,
                          void **x); /* to b, which it leaves alone; it lends the result too, and overwrites the work */
  void          *ctx;
  FathomOperator op; /* its matrix times the scale, which is what it inverts */
  PetscReal      scale;
  PetscBool      onHost;
  void          *b, *work, *x, *p; /* bundles, of which it never touches the last two */
} FathomBundleOffer;

/* A PC composes this, or the matrix that a PCMAT multiplies by. Collective. It leaves the offer alone if it has none. */
typedef PetscErrorCode FathomOfferBundlesFn(PetscObject pc, FathomBundleOffer *offer);
#define FATHOM_OFFER_BUNDLES "FathomOfferBundles_C"

/*
  Collective. KSPSolveTo_Internal() for n vectors, with the worst reason. KSPFUSEDCG takes them in bundles if its
  preconditioner does.
*/
FATHOM_INTERN PetscErrorCode KSPSolveMany_Internal(KSP ksp, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[],
                                                   KSPConvergedReason *reason);
