/* The adjoints of a FathomModel's Hessian, near a minimum. */
#pragma once

#include <fathom/model.h>
#include "src/sys/object.h"

/*
  Collective. If the point of the Hessian is within a standard deviation of a minimum, gives the Hessian the adjoints of
  that minimum. They stay until it moves.
*/
FATHOM_INTERN PetscErrorCode FathomModelBalanceAdjoints_Private(FathomModel model);
