/* The parameters by which TAORSNCG saves products with the Hessian, and work inside them. */
#include "tao/rsncg/rsncg.h"

/*@
  TaoRSNCGSetAccelerated - Turns on or off all that `TAORSNCG` adds to the classical inexact Newton-CG method

  Logically Collective

  Input Parameters:
+ tao - the optimizer
- on  - the choice

  Options Database Key:
. -tao_rsncg_accelerate bool - the choice; the options of the single parameters override it

  Level: intermediate

  Notes:
  This sets the parameters of the functions below: to those of the classical method, or to values that suit a Hessian that
  hides solves and differs from its preconditioning matrix by a term of low rank. A linear solve may then take 500
  iterations and store as many residuals, instead of 100.

  `FathomModelSetUpTao()` turns it on. Otherwise `TAORSNCG` starts with the floor alone.

.seealso: `TAORSNCG`, `TaoRSNCGSetCoarseLevels()`, `TaoRSNCGSetRecycledPairs()`, `TaoRSNCGSetForcing()`,
          `TaoRSNCGSetRelaxation()`, `TaoRSNCGSetEvaluationFactor()`, `TaoRSNCGSetObjectiveFactor()`,
          `TaoRSNCGSetGaussNewtonDecrease()`, `TaoRSNCGSetPreconditionerTolerance()`, `TaoRSNCGSetCorrections()`
@*/
PetscErrorCode TaoRSNCGSetAccelerated(Tao tao, PetscBool on)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  /* Precise data take about one iteration for each datum. */
  PetscCall(KSPSetTolerances(tao->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, on ? 500 : 100));
  PetscCall(KSPROCGSetMaxVectors(tao->ksp, on ? 500 : PETSC_DETERMINE));
  PetscCall(TaoRSNCGSetCoarseLevels(tao, on ? PETSC_UNLIMITED : 0));
  PetscCall(TaoRSNCGSetRecycledPairs(tao, on ? 100 : 0));
  PetscCall(TaoRSNCGSetCorrections(tao, on ? 5 : 0));
  PetscCall(TaoRSNCGSetForcing(tao, PETSC_CURRENT, on ? 0.3 : 0));
  PetscCall(TaoRSNCGSetRelaxation(tao, on ? 0.1 : 0));
  PetscCall(TaoRSNCGSetPreconditionerTolerance(tao, on ? 1e-4 : 1e-6));
  PetscCall(TaoRSNCGSetEvaluationFactor(tao, on ? 1e-4 : 0));
  PetscCall(TaoRSNCGSetObjectiveFactor(tao, on ? 0.2 : 0));
  PetscCall(TaoRSNCGSetGaussNewtonDecrease(tao, on ? 0.01 : 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetCoarseLevels - Sets on how many coarser problems `TAORSNCG` may solve first

  Logically Collective

  Input Parameters:
+ tao    - the optimizer
- levels - the most, or `PETSC_UNLIMITED`; 0 turns the continuation off

  Options Database Key:
. -tao_rsncg_coarse_levels levels - the most, or `unlimited`

  Level: intermediate

  Notes:
  The first step then goes as far as the solve of the next coarser problem went, if that lowers the objective. The
  convergence test still refers to the gradient before that step.

  The coarser optimizer has the parameters of this one, a relative tolerance of at least 1e-6, and options with the
  further prefix "coarse_".

.seealso: `TAORSNCG`, `TaoRSNCGGetCoarseLevels()`, `TaoRSNCGSetCoarsening()`, `TaoRSNCGSetAccelerated()`
@*/
PetscErrorCode TaoRSNCGSetCoarseLevels(Tao tao, PetscInt levels)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveInt(tao, levels, 2);
  if (levels == PETSC_UNLIMITED) levels = PETSC_INT_MAX;
  PetscCheck(levels >= 0, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of coarse levels cannot be %" PetscInt_FMT, levels);
  rs->method.coarseLevels = levels;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetCoarseLevels - Gets on how many coarser problems `TAORSNCG` may solve first

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. levels - the most

  Level: intermediate

.seealso: `TAORSNCG`, `TaoRSNCGSetCoarseLevels()`
@*/
PetscErrorCode TaoRSNCGGetCoarseLevels(Tao tao, PetscInt *levels)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *levels = rs->method.coarseLevels;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetRecycledPairs - Sets how many pairs of vectors `TAORSNCG` may carry from one linear solve to the next

  Logically Collective

  Input Parameters:
+ tao   - the optimizer
- pairs - the most; 0 turns the recycling off

  Options Database Key:
. -tao_rsncg_recycled_pairs pairs - the most

  Level: intermediate

  Note:
  It needs `KSPROCG` and the line search. The pairs are forgotten after a step that shows the Hessian to have changed,
  and at the start of a solve unless `TaoSetRecycleHistory()` is on.

.seealso: `TAORSNCG`, `TaoRSNCGGetRecycledPairs()`, `KSPROCGSetMaxPairs()`, `TaoRSNCGSetAccelerated()`
@*/
PetscErrorCode TaoRSNCGSetRecycledPairs(Tao tao, PetscInt pairs)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveInt(tao, pairs, 2);
  PetscCheck(pairs >= 0, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of recycled pairs cannot be %" PetscInt_FMT, pairs);
  rs->method.pairs = pairs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetRecycledPairs - Gets how many pairs of vectors `TAORSNCG` may carry from one linear solve to the next

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. pairs - the most

  Level: intermediate

.seealso: `TAORSNCG`, `TaoRSNCGSetRecycledPairs()`
@*/
PetscErrorCode TaoRSNCGGetRecycledPairs(Tao tao, PetscInt *pairs)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *pairs = rs->method.pairs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetEvaluationFactor - Sets how accurate `TAORSNCG` needs the solves behind its objective and gradient

  Logically Collective

  Input Parameters:
+ tao    - the optimizer
- factor - their relative tolerance over that of `-tao_gttol`, or 0 for full accuracy

  Options Database Key:
. -tao_rsncg_evaluation_factor factor - the factor

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGGetEvaluationFactor()`, `TaoRSNCGGetEvaluationTolerance()`, `TaoRSNCGSetAccelerated()`
@*/
PetscErrorCode TaoRSNCGSetEvaluationFactor(Tao tao, PetscReal factor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (rs) PetscCall(TaoRSNCGSetFraction_Internal(tao, "evaluation factor", factor, &rs->method.evaluationFactor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetEvaluationFactor - Gets what `TaoRSNCGSetEvaluationFactor()` sets

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. factor - the factor

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetEvaluationFactor()`
@*/
PetscErrorCode TaoRSNCGGetEvaluationFactor(Tao tao, PetscReal *factor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *factor = rs->method.evaluationFactor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetEvaluationTolerance - Tells an objective or a gradient routine what accuracy suffices for its solves

  Not Collective

  Input Parameter:
. tao - the optimizer, of any type

  Output Parameter:
. rtol - the relative tolerance, or 0 for full accuracy

  Level: advanced

  Note:
  It is the evaluation factor times `-tao_gttol`, and at most 1e-8. It is 0 outside a solve, and from the moment that
  `TAORSNCG` suspects the evaluations of holding it up; it then asks for those of its present point again.

.seealso: `TAORSNCG`, `TaoRSNCGSetEvaluationFactor()`
@*/
PetscErrorCode TaoRSNCGGetEvaluationTolerance(Tao tao, PetscReal *rtol)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscAssertPointer(rtol, 2);
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  *rtol = rs ? rs->evaluationTolerance : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetObjectiveFactor - Sets how much of the objective the last step of `TAORSNCG` may leave to gain

  Logically Collective

  Input Parameters:
+ tao    - the optimizer
- factor - the share of the objective over `-tao_gttol`, or 0 for no such bound

  Options Database Key:
. -tao_rsncg_objective_factor factor - the factor

  Level: advanced

  Note:
  Where the first gradient is huge, a small share of it says little of the objective. A step that may be the last is
  therefore solved until half the square of its residual, in the natural norm, is below this bound.

.seealso: `TAORSNCG`, `TaoRSNCGGetObjectiveFactor()`, `TaoRSNCGSetAccelerated()`
@*/
PetscErrorCode TaoRSNCGSetObjectiveFactor(Tao tao, PetscReal factor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (rs) PetscCall(TaoRSNCGSetFraction_Internal(tao, "objective factor", factor, &rs->method.objectiveFactor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetObjectiveFactor - Gets what `TaoRSNCGSetObjectiveFactor()` sets

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. factor - the factor

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetObjectiveFactor()`
@*/
PetscErrorCode TaoRSNCGGetObjectiveFactor(Tao tao, PetscReal *factor)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *factor = rs->method.objectiveFactor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetGaussNewtonDecrease - Makes `TAORSNCG` choose the Hessian of each step by the step before

  Logically Collective

  Input Parameters:
+ tao   - the optimizer
- share - the share of the objective, or 0 for a fixed number of Gauss-Newton steps

  Options Database Key:
. -tao_rsncg_gauss_newton_decrease share - the share

  Level: advanced

  Note:
  The Gauss-Newton Hessian serves the first step, and each after one that gained more than this share, met negative
  curvature or was a shortened step with the full Hessian. A number from `TaoRSNCGSetGaussNewtonSteps()` overrides this.

.seealso: `TAORSNCG`, `TaoRSNCGGetGaussNewtonDecrease()`, `TaoRSNCGSetAccelerated()`
@*/
PetscErrorCode TaoRSNCGSetGaussNewtonDecrease(Tao tao, PetscReal share)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (rs) PetscCall(TaoRSNCGSetFraction_Internal(tao, "Gauss-Newton decrease", share, &rs->method.gaussNewtonDecrease));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetGaussNewtonDecrease - Gets what `TaoRSNCGSetGaussNewtonDecrease()` sets

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. share - the share

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetGaussNewtonDecrease()`
@*/
PetscErrorCode TaoRSNCGGetGaussNewtonDecrease(Tao tao, PetscReal *share)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *share = rs->method.gaussNewtonDecrease;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGSetCorrections - Sets how many Gauss-Newton steps may bring a rejected trial of `TAORSNCG` back down

  Logically Collective

  Input Parameters:
+ tao   - the optimizer
- steps - the most for one trial; 0 leaves plain backtracking

  Options Database Key:
. -tao_rsncg_corrections steps - the most

  Level: advanced

  Note:
  This lets the line search follow a narrow, curved valley, as that of a least-squares problem with very precise data. It
  needs a Hessian that obeys `FathomMatSetGaussNewton()`, and begins once two steps have been shortened.

.seealso: `TAORSNCG`, `TaoRSNCGGetCorrections()`, `TaoRSNCGSetAccelerated()`
@*/
PetscErrorCode TaoRSNCGSetCorrections(Tao tao, PetscInt steps)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidLogicalCollectiveInt(tao, steps, 2);
  PetscCheck(steps >= 0, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of corrections cannot be %" PetscInt_FMT, steps);
  rs->method.corrections = steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGGetCorrections - Gets how many Gauss-Newton steps may bring a rejected trial of `TAORSNCG` back down

  Not Collective

  Input Parameter:
. tao - the optimizer

  Output Parameter:
. steps - the most for one trial

  Level: advanced

.seealso: `TAORSNCG`, `TaoRSNCGSetCorrections()`
@*/
PetscErrorCode TaoRSNCGGetCorrections(Tao tao, PetscInt *steps)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_TRUE, &rs));
  *steps = rs->method.corrections;
  PetscFunctionReturn(PETSC_SUCCESS);
}
