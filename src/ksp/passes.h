/* Solves for one or many right-hand sides in the precision of the preconditioner. */
#pragma once

#include <petscksp.h>
#include "src/ksp/offer.h"

/* What a pass in single precision can gain. */
#define FATHOM_SINGLE_GAIN 1e-5

/* Whether the types of a solver and of its preconditioner may solve in bundles. */
FATHOM_INTERN PetscErrorCode KSPTakesBundles_Internal(KSP ksp, PetscBool *takes);
/*
  Collective. KSPSolveTo_Internal() for n vectors, with the worst reason. KSPFUSEDCG and KSPFGMRES iterate on the arrays of a
  preconditioner that offers them: on bundles, and the first also on one column, in single precision on a host.
*/
FATHOM_INTERN PetscErrorCode KSPSolveMany_Internal(KSP ksp, PetscReal rtol, PetscBool transpose, PetscInt n,
                                                   const Vec b[], const Vec x[], KSPConvergedReason *reason);
/*
  Collective, and needs the operators. Makes all those solves that ask for just this rtol take the same steps, as fixed.h
  describes, and says whether it can. That holds until the next call, for which an rtol of 0 will do. If the steps do not suit
  one of the first solves, that fails; if they do not suit a later one, the usual iteration takes over.
*/
FATHOM_INTERN PetscErrorCode KSPFixSteps_Internal(KSP ksp, PetscReal rtol, PetscBool *fixes);
