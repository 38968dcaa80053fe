/*
  When a preconditioner may round. One that works in single precision is linear to seven digits at best, and most Krylov
  methods then report residuals that they have not reached. So it rounds only between the PCPreSolve() and the
  PCPostSolve() of a solver that is known to tolerate that, and is linear, in double precision, for every other caller.
*/
#pragma once

#include <petscksp.h>
#include "src/sys/sys.h"

/* Part of a PC, whose set-up clears the noise, and whose PCPostSolve() withdraws the permission. */
typedef struct {
  PetscBool allowed; /* in the solve that is running */
  PetscReal noise;   /* the part of a result that is not linear; 0 until it is measured */
} FathomRounding;

/* Collective. The PCPreSolve() of such a PC: allows rounding if the coming solve still means what it reports. */
FATHOM_INTERN PetscErrorCode RoundingDecide(PC pc, KSP ksp, FathomRounding *rounding);
/* Lets the owner of a KSP vouch for it, whatever its type, where the result only serves a solver that tolerates rounding. */
FATHOM_INTERN PetscErrorCode KSPAllowRounding_Internal(KSP ksp, PetscBool allow);

/*
  A PC that scales its input into the range of single precision may compose this under FATHOM_PC_EXPECT_NORM. A solver
  that knows about the 2-norm of the next input then spares it a reduction. The norm is positive and finite.
*/
typedef PetscErrorCode FathomPCExpectNormFn(PC pc, PetscReal norm);
#define FATHOM_PC_EXPECT_NORM "FathomPCExpectNorm_C"
