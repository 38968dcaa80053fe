/* Operators that exist only as their products. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/* Collective. A symmetric MATSHELL on vectors like `like`. */
FATHOM_INTERN PetscErrorCode MatCreateSymmetricShell_Internal(Vec like, void                             *ctx,
                                                              PetscErrorCode (*mult)(Mat, Vec, Vec), Mat *A);
