/* Orthonormal bases of a few vectors. */
#pragma once

#include <petscvec.h>
#include "src/sys/sys.h"

/*
  Collective. Makes the vectors orthonormal in their order, and orthogonal to constants if asked. Destroys those that
  depend on the ones before, and closes the gaps.
*/
FATHOM_INTERN PetscErrorCode Orthonormalize_Internal(PetscBool constant, PetscInt *n, Vec vectors[]);
