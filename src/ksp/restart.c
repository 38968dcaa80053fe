/*
  GMRES and its relatives update a residual by a recurrence that holds for a linear preconditioner. One that rounds to
  single precision is linear to seven digits: past them the recurrence goes on falling while the error stays, and the
  method reports a tolerance that it has not met. A restart recomputes the residual in double precision, so one is made
  each time the residual has fallen by six digits. CG and the flexible methods need none.
*/
#include "src/ksp/restart.h"
#include <petsc/private/kspimpl.h>

#define ORIGINAL_SOLVE "FathomOriginalSolve_C"

static const PetscReal trustedReduction = 1e-6;

typedef struct {
  KSPConvergenceTestFn *test; /* the user's */
  void                 *context;
  PetscInt              monitors;
  PetscInt              its;   /* before this cycle */
  PetscReal             start; /* the norm at which this cycle began */
  PetscBool             again;
} Cycle;

static PetscErrorCode KSPConverged_Restarted(KSP ksp, PetscInt n, PetscReal rnorm, KSPConvergedReason *reason,
                                             void *ctx)
{
  Cycle *cycle = ctx;

  PetscFunctionBegin;
  if (!n) {
    cycle->start        = rnorm;
    ksp->its            = cycle->its;
    ksp->numbermonitors = cycle->monitors;
    if (cycle->its) PetscCall(KSPMonitor(ksp, ksp->its, rnorm));
  }
  ksp->cnvP = cycle->context;
  PetscCall(cycle->test(ksp, ksp->its, rnorm, reason, cycle->context));
  ksp->cnvP = cycle;
  if (*reason >= 0 && *reason != KSP_CONVERGED_ITS && rnorm < trustedReduction * cycle->start) {
    cycle->again = PETSC_TRUE;
    *reason      = KSP_CONVERGED_RTOL;
  } else if (!*reason && ksp->its >= ksp->max_it) *reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_Restarted(KSP ksp)
{
  Cycle           cycle     = {.test = ksp->converged, .context = ksp->cnvP, .monitors = ksp->numbermonitors};
  const PetscBool guessZero = ksp->guess_zero;
  PetscErrorCode  error;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)ksp, ORIGINAL_SOLVE, &ksp->ops->solve));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, ORIGINAL_SOLVE, NULL));
  ksp->converged = KSPConverged_Restarted;
  ksp->cnvP      = &cycle;
  do {
    cycle.again = PETSC_FALSE;
    ksp->reason = KSP_CONVERGED_ITERATING;
    error       = ksp->ops->solve(ksp);
    cycle.its   = ksp->its;
    /* The method would number the first residual of the next cycle 0. */
    ksp->numbermonitors = 0;
    ksp->guess_zero     = PETSC_FALSE;
  } while (!error && cycle.again && ksp->reason > 0);
  ksp->converged      = cycle.test;
  ksp->cnvP           = cycle.context;
  ksp->numbermonitors = cycle.monitors;
  ksp->guess_zero     = guessZero;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPCPreSolve_Single(PETSC_UNUSED PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  PetscBool linear;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &linear, KSPGMRES, KSPLGMRES, KSPDGMRES, KSPBCGS, KSPCGS, ""));
  /* Estimates of the spectrum need an unbroken Krylov space. */
  if (!linear || ksp->normtype == KSP_NORM_NONE || ksp->calc_sings || ksp->ops->solve == KSPSolve_Restarted)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, ORIGINAL_SOLVE, ksp->ops->solve));
  ksp->ops->solve = KSPSolve_Restarted;
  PetscFunctionReturn(PETSC_SUCCESS);
}
