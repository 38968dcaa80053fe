/* What the solvers of a state with several fields need beside its Jacobian. All functions are collective. */
#pragma once

#include <fathom/form.h>
#include "src/sys/sys.h"

/* Composed with the Jacobian: a MATELEMENT on the pressure that is near its Schur complement, */
#define FATHOM_MAT_SCHUR "FathomSchur"
/* and the roots of its diagonal, with that matrix's for the pressure. They give all unknowns, and all equations, one unit. */
#define FATHOM_MAT_SCALES "FathomScales"

/* saddle.c */
/* Composes those with a Jacobian, and gives it the constant pressure as its null space if that is free. */
FATHOM_INTERN PetscErrorCode FormDescribeSaddle(FathomForm form, Vec u, Vec m, Mat A);
/* The norm of x times the scales, or over them. x may be the work vector. */
FATHOM_INTERN PetscErrorCode VecScaledNorm_Internal(Vec x, Vec scales, PetscBool over, Vec work, PetscReal *norm);
/* The residual, less the net flow that no state can then balance. */
FATHOM_INTERN PetscErrorCode FormComputeBalancedResidual(FathomForm form, Vec u, Vec m, Vec r);

/* newton.c */
/* Gives a SNES the line search and the test for several fields, where no option has chosen others. */
FATHOM_INTERN PetscErrorCode SNESSuitFields_Internal(SNES snes);
