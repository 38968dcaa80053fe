/* Whether the Dirichlet conditions and the terms of a form determine its state. */
#pragma once

#include <fathom/form.h>
#include "src/sys/sys.h"

/*
  Collective. Refuses a form whose Jacobian at u and m leaves a constant or a rigid motion of some part of the mesh free,
  beyond as many as the null space of A has. `held` stays false if the Jacobian is not finite, and so cannot tell.
*/
FATHOM_INTERN PetscErrorCode FormCheckHeld(FathomForm form, Vec u, Vec m, Mat A, PetscBool *held);
