/* Lets Krylov methods that assume a linear preconditioner reach double precision with a single-precision one. */
#pragma once

#include <petscksp.h>
#include "src/sys/sys.h"

/* The `presolve` operation of a PC whose result is rounded to single precision. It acts on the coming solve only. */
FATHOM_INTERN PetscErrorCode FathomPCPreSolve_Single(PC pc, KSP ksp, Vec b, Vec x);
