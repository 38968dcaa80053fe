/* The parameters of TAORSNCG. */
#include "tao/rsncg/rsncg.h"

const char *const TaoRSNCGGlobalizations[] = {"line_search", "trust_region", "TaoRSNCGGlobalization", "TAO_RSNCG_",
                                              NULL};

PetscErrorCode TaoRSNCGSetFraction_Internal(Tao tao, const char name[], PetscReal value, PetscReal *parameter)
{
  PetscFunctionBegin;
  PetscValidLogicalCollectiveReal(tao, value, 2);
  if (value == (PetscReal)PETSC_CURRENT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(value >= 0 && value < 1, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The %s must be in [0, 1), not %g", name, (double)value);
  *parameter = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetGlobalization - Sets how `TAORSNCG` shortens a step that goes too far

  Logically Collective

  Input Parameters:
+ tao           - the optimizer
- globalization - a line search, the default, or a trust region

  Options Database Key:
. -tao_rsncg_globalization (line_search|trust_region) - the choice

  Level: intermediate

  Note:
  The radius is in the norm of the preconditioner's inverse. Unless `TaoSetInitialTrustRegionRadius()` gives one, the
  first step is free, and the radius starts at five times its length or at 1, whichever is larger.

.seealso: `TAORSNCG`, `TaoRSNCGGetGlobalization()`
@*/
PetscErrorCode TaoRSNCGSetGlobalization(Tao tao, TaoRSNCGGlobalization globalization)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveEnum(tao, globalization, 2);
  rs->method.globalization = globalization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetGlobalization - Gets how `TAORSNCG` shortens a step that goes too far

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. globalization - a line search or a trust region

  Level: intermediate

.seealso: `TAORSNCG`, `TaoRSNCGSetGlobalization()`
@*/
PetscErrorCode TaoRSNCGGetGlobalization(Tao tao, TaoRSNCGGlobalization *globalization)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *globalization = rs->method.globalization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetGaussNewtonSteps - Sets how many steps of `TAORSNCG` use the Gauss-Newton Hessian

  Logically Collective

  Input Parameters:
+ tao   - the optimizer
- steps - the number, `PETSC_UNLIMITED` for all, or `PETSC_DETERMINE` for the default: 5 if the Hessian obeys
          `FathomMatSetGaussNewton()`, else 0

  Options Database Key:
. -tao_rsncg_gauss_newton_steps steps - the number, or `unlimited`

  Level: intermediate

.seealso: `TAORSNCG`, `TaoRSNCGGetGaussNewtonSteps()`
@*/
PetscErrorCode TaoRSNCGSetGaussNewtonSteps(Tao tao, PetscInt steps)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveInt(tao, steps, 2);
  if (steps == PETSC_UNLIMITED) steps = PETSC_INT_MAX;
  PetscCheck(steps >= 0 || steps == PETSC_DETERMINE, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of Gauss-Newton steps cannot be %" PetscInt_FMT, steps);
  rs->method.gaussNewtonSteps = steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetGaussNewtonSteps - Gets how many steps of `TAORSNCG` use the Gauss-Newton Hessian

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. steps - the number for the present Hessian

  Level: intermediate

.seealso: `TAORSNCG`, `TaoRSNCGSetGaussNewtonSteps()`
@*/
PetscErrorCode TaoRSNCGGetGaussNewtonSteps(Tao tao, PetscInt *steps)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *steps = rs->method.gaussNewtonSteps;
  if (*steps == PETSC_DETERMINE) {
    PetscBool has = PETSC_FALSE;

    if (tao->hessian) PetscCall(PetscObjectHasFunction((PetscObject)tao->hessian, FATHOM_MAT_SET_GAUSS_NEWTON, &has));
    *steps = has ? 5 : 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetForcing - Sets the bounds on the relative tolerance of the linear solves of `TAORSNCG`

  Logically Collective

  Input Parameters:
+ tao         - the optimizer
. maximum     - the largest tolerance (0.5), or `PETSC_CURRENT`
- floorFactor - the factor of the floor (0.3), 0 for no floor, or `PETSC_CURRENT`

  Options Database Keys:
+ -tao_rsncg_forcing_max maximum  - the largest tolerance
- -tao_rsncg_forcing_floor factor - the factor of the floor

  Level: advanced

  Note:
  The tolerance is $(\|g\| / \|g_0\|)^{1/2}$, but at least `floorFactor` times the reduction of the gradient that the
  convergence test still asks for, so that the last step is not solved further than needed.

.seealso: `TAORSNCG`, `TaoRSNCGGetForcing()`
@*/
PetscErrorCode TaoRSNCGSetForcing(Tao tao, PetscReal maximum, PetscReal floorFactor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoRSNCGSetFraction_Internal(tao, "largest forcing term", maximum, &rs->method.forcingMax));
  PetscCall(TaoRSNCGSetFraction_Internal(tao, "floor of the forcing term", floorFactor, &rs->method.forcingFloor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetForcing - Gets the bounds on the relative tolerance of the linear solves of `TAORSNCG`

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameters:
+ maximum     - the largest tolerance, or `NULL`
- floorFactor - the factor of the floor, or `NULL`

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetForcing()`
@*/
PetscErrorCode TaoRSNCGGetForcing(Tao tao, PetscReal *maximum, PetscReal *floorFactor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  if (maximum) *maximum = rs->method.forcingMax;
  if (floorFactor) *floorFactor = rs->method.forcingFloor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetAcceptance - Sets when `TAORSNCG` accepts a trial point, and when it gives up

  Logically Collective

  Input Parameters:
+ tao       - the optimizer
. armijo    - the share of the linear model's decrease that a line search asks for (1e-4), or `PETSC_CURRENT`
. ratio     - the share of the quadratic model's decrease that a trust region asks for (0.05), or `PETSC_CURRENT`
- maxTrials - the most trial points in one step (30), or `PETSC_CURRENT`

  Options Database Keys:
+ -tao_rsncg_armijo armijo        - the share for a line search
. -tao_rsncg_trust_ratio ratio    - the share for a trust region
- -tao_rsncg_max_trials maxTrials - the most trial points in one step

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGGetAcceptance()`
@*/
PetscErrorCode TaoRSNCGSetAcceptance(Tao tao, PetscReal armijo, PetscReal ratio, PetscInt maxTrials)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveInt(tao, maxTrials, 4);
  PetscCall(TaoRSNCGSetFraction_Internal(tao, "Armijo constant", armijo, &rs->method.armijo));
  PetscCall(TaoRSNCGSetFraction_Internal(tao, "trust-region ratio", ratio, &rs->method.ratio));
  if (maxTrials == PETSC_CURRENT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(maxTrials > 0, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of trials must be positive, not %" PetscInt_FMT, maxTrials);
  rs->method.maxTrials = maxTrials;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetAcceptance - Gets when `TAORSNCG` accepts a trial point, and when it gives up

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameters:
+ armijo    - the share for a line search, or `NULL`
. ratio     - the share for a trust region, or `NULL`
- maxTrials - the most trial points in one step, or `NULL`

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetAcceptance()`
@*/
PetscErrorCode TaoRSNCGGetAcceptance(Tao tao, PetscReal *armijo, PetscReal *ratio, PetscInt *maxTrials)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  if (armijo) *armijo = rs->method.armijo;
  if (ratio) *ratio = rs->method.ratio;
  if (maxTrials) *maxTrials = rs->method.maxTrials;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetObjectiveNoise - Sets the relative change in the objective that `TAORSNCG` takes for noise

  Logically Collective

  Input Parameters:
+ tao   - the optimizer
- noise - the level (1e-9), about ten times the relative error of the objective; 0 trusts every digit

  Options Database Key:
. -tao_rsncg_objective_noise noise - the level

  Level: advanced

  Note:
  A step that promises less than this is judged by the slopes at its two ends, provided that the objective does not
  rise by more. The level has no part in the convergence test.

.seealso: `TAORSNCG`, `TaoRSNCGGetObjectiveNoise()`
@*/
PetscErrorCode TaoRSNCGSetObjectiveNoise(Tao tao, PetscReal noise)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoRSNCGSetFraction_Internal(tao, "noise of the objective", noise, &rs->method.noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetObjectiveNoise - Gets the relative change in the objective that `TAORSNCG` takes for noise

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. noise - the level

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetObjectiveNoise()`
@*/
PetscErrorCode TaoRSNCGGetObjectiveNoise(Tao tao, PetscReal *noise)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *noise = rs->method.noise;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetPreconditionerTolerance - Sets how loosely `TAORSNCG` lets the preconditioning matrix solve

  Logically Collective

  Input Parameters:
+ tao  - the optimizer
- rtol - the largest tolerance (1e-6), or 0 to leave the matrix its own

  Options Database Key:
. -tao_rsncg_preconditioner_rtol rtol - the largest tolerance

  Level: advanced

  Note:
  During each linear solve, `FathomMatSetTolerance()` gives the matrix the smaller of `rtol` and a thousandth of the
  forcing term. That needs the line search, and `KSPROCG` with stored residuals.

.seealso: `TAORSNCG`, `TaoRSNCGGetPreconditionerTolerance()`
@*/
PetscErrorCode TaoRSNCGSetPreconditionerTolerance(Tao tao, PetscReal rtol)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
    TaoRSNCGSetFraction_Internal(tao, "tolerance of the preconditioner", rtol, &rs->method.preconditionerTolerance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetPreconditionerTolerance - Gets how loosely `TAORSNCG` lets the preconditioning matrix solve

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. rtol - the largest tolerance

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetPreconditionerTolerance()`
@*/
PetscErrorCode TaoRSNCGGetPreconditionerTolerance(Tao tao, PetscReal *rtol)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *rtol = rs->method.preconditionerTolerance;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetRelaxation - Sets how far `TAORSNCG` loosens the products with the Hessian as CG converges

  Logically Collective

  Input Parameters:
+ tao    - the optimizer
- factor - the factor, or 0, the default, for no relaxation

  Options Database Key:
. -tao_rsncg_relaxation factor - the factor

  Level: advanced

  Note:
  Before each product, `FathomMatSetTolerance()` gives the Hessian the factor times the forcing term times $\|r_0\| /
  \|r_i\|$. Try 1e-3 to 1e-2; too large a factor costs Newton steps. A trust region does not relax.

.seealso: `TAORSNCG`, `TaoRSNCGGetRelaxation()`
@*/
PetscErrorCode TaoRSNCGSetRelaxation(Tao tao, PetscReal factor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoRSNCGSetFraction_Internal(tao, "relaxation factor", factor, &rs->method.relaxation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetRelaxation - Gets how far `TAORSNCG` loosens the products with the Hessian as CG converges

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. factor - the factor

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetRelaxation()`
@*/
PetscErrorCode TaoRSNCGGetRelaxation(Tao tao, PetscReal *factor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *factor = rs->method.relaxation;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetFirstStep - Sets the number at which `TAORSNCG` starts to count its steps

  Logically Collective

  Input Parameters:
+ tao  - the optimizer
- step - the steps taken before, 0 unless a solve is resumed

  Options Database Key:
. -tao_rsncg_first_step step - the number

  Level: advanced

  Note:
  The Gauss-Newton phase and the limit on iterations go by this count. It holds for all later solves.

.seealso: `TAORSNCG`, `TaoRSNCGGetFirstStep()`
@*/
PetscErrorCode TaoRSNCGSetFirstStep(Tao tao, PetscInt step)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveInt(tao, step, 2);
  PetscCheck(step >= 0, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The first step cannot be %" PetscInt_FMT, step);
  rs->firstStep = step;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetFirstStep - Gets the number at which `TAORSNCG` starts to count its steps

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. step - the number

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetFirstStep()`
@*/
PetscErrorCode TaoRSNCGGetFirstStep(Tao tao, PetscInt *step)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *step = rs->firstStep;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetReferenceGradientNorm - Sets the norm to which `TAORSNCG` relates its gradients

  Logically Collective

  Input Parameters:
+ tao  - the optimizer
- norm - the norm for the forcing term and `-tao_gttol`, or 0, the default, for that of each solve's first gradient

  Options Database Key:
. -tao_rsncg_reference_gradient_norm norm - the norm

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGGetReferenceGradientNorm()`
@*/
PetscErrorCode TaoRSNCGSetReferenceGradientNorm(Tao tao, PetscReal norm)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveReal(tao, norm, 2);
  PetscCheck(norm >= 0 && !PetscIsInfReal(norm), PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The reference gradient norm cannot be %g", (double)norm);
  rs->referenceNorm = norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetReferenceGradientNorm - Gets the norm to which `TAORSNCG` relates its gradients

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. norm - the norm that was set, or else that of the present or last solve

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetReferenceGradientNorm()`
@*/
PetscErrorCode TaoRSNCGGetReferenceGradientNorm(Tao tao, PetscReal *norm)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *norm = rs->referenceNorm > 0 ? rs->referenceNorm : rs->firstNorm;
  PetscFunctionReturn(PETSC_SUCCESS);
}
