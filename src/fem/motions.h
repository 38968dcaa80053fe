/* The rigid motions of a displacement. */
#pragma once

#include <petscdm.h>
#include "src/sys/sys.h"

/*
  Collective. The translations and rotations of a DMPlex whose only field is a continuous Lagrange space with a component
  for each of two or three axes. For any other DM, or none, the result is NULL.
*/
FATHOM_INTERN PetscErrorCode DMCreateRigidMotions_Internal(DM dm, MatNullSpace *motions);
