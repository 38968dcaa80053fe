/* The prior of independent blocks. */
#pragma once

#include "src/prior/interface/prior.h"

/* Collective. It follows later changes of the blocks. */
FATHOM_INTERN PetscErrorCode PriorCreateComposite(MPI_Comm comm, VecType type, PetscInt n, const FathomPrior priors[],
                                                  FathomPrior *composite);
