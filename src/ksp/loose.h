/*
  Loose solves. Throughout Fathom, a caller asks for one by an argument `rtol`: the relative residual that will do, if that is
  looser than the solver's own tolerance, which 0 therefore asks for. FathomMatSetTolerance() carries it through a Mat.
*/
#pragma once

#include <petscksp.h>
#include "src/sys/sys.h"

/* Collective. KSPSolve() or KSPSolveTranspose() to rtol. The solver keeps its settings. */
FATHOM_INTERN PetscErrorCode KSPSolveTo_Internal(KSP ksp, PetscReal rtol, PetscBool transpose, Vec b, Vec x,
                                                 KSPConvergedReason *reason);

/* In fusedcg.c. Lets a KSPFUSEDCG test its residual in place of the preconditioned one, or ends that; others ignore it. */
FATHOM_INTERN PetscErrorCode KSPFusedCGSpareLastCycle_Internal(KSP ksp, PetscBool spare);
