/* The variance estimator, for a caller that needs more accuracy than its default. */
#pragma once

#include <fathom/prior.h>
#include "src/sys/object.h"

/* FathomPriorComputeVariance() to at most rtol, unless the prior has been given a tolerance. */
FATHOM_INTERN PetscErrorCode PriorComputeVarianceTo(FathomPrior prior, const FathomLowRank *update,
                                                    FathomEnsemble ensemble, PetscReal rtol, FathomEstimate *estimate);
