/* Solves for one or many right-hand sides in the precision of the preconditioner. */
#pragma once

#include <petscksp.h>
#include "src/linalg/bundle.h"
#include "src/linalg/operator.h"

/* What a pass in single precision can gain. */
#define FATHOM_SINGLE_GAIN 1e-5

/* What a preconditioner lends to a solver, until it is next set up or applied. Its arrays are bundles, or single columns. */
typedef struct {
  /* To b, which it leaves alone. It lends the result too, and overwrites the work. */
  PetscErrorCode (*apply)(void *ctx, PetscBool bundled, void **x);
  void          *ctx;
  FathomOperator op; /* its matrix times the scale, which is what it inverts */
  PetscReal      scale;
  PetscBool      onHost;
  void          *b, *work, *x, *p; /* of which it never touches the last two */
} FathomBundleOffer;

/* A PC composes this, or the matrix that a PCMAT multiplies by. Collective. It leaves the offer alone if it has none. */
typedef PetscErrorCode FathomOfferBundlesFn(PetscObject pc, PetscBool bundled, FathomBundleOffer *offer);
#define FATHOM_OFFER_BUNDLES "FathomOfferBundles_C"
/* Collective. That of a PC that is set up. It has no function to apply if there is none. */
FATHOM_INTERN PetscErrorCode PCGetOffer_Internal(PC pc, PetscBool bundled, FathomBundleOffer *offer);

/*
  Collective. KSPSolveTo_Internal() for n vectors, with the worst reason. KSPFUSEDCG iterates on the arrays of a
  preconditioner that offers them: on bundles or, in single precision on a host, on one column.
*/
FATHOM_INTERN PetscErrorCode KSPSolveMany_Internal(KSP ksp, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[],
                                                   KSPConvergedReason *reason);
