/* TAORSNCG: its options, its monitor and its place in PETSc. */
#include "tao/rsncg/rsncg.h"

PetscLogEvent TaoRSNCG_Direction, TaoRSNCG_Trial, TaoRSNCG_Coarse;

PetscErrorCode TaoRSNCGGet_Internal(Tao tao, PetscBool required, Tao_RSNCG **rs)
{
  PetscBool match;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(tao, TAO_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &match));
  PetscCheck(match || !required, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_WRONG,
             "The Tao is not of type rsncg");
  *rs = match ? (Tao_RSNCG *)tao->data : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TaoMonitor_RSNCG(Tao tao, void *context)
{
  Tao_RSNCG *rs        = NULL;
  char       step[128] = "";

  PetscFunctionBegin;
  (void)context;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs || !rs->monitor) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIAddTab(rs->monitor, ((PetscObject)tao)->tablevel));
  if (tao->niter == rs->firstStep) {
    PetscCall(PetscViewerASCIIPrintf(rs->monitor, "%4s %17s %11s %5s %10s %8s %9s\n", "step", "cost", "gradient", "CG",
                                     rs->method.globalization == TAO_RSNCG_TRUST_REGION ? "radius" : "length",
                                     "Hessian", "forcing"));
  } else if (rs->coarse) {
    PetscCall(PetscSNPrintf(step, sizeof(step), " %5d %10.3e %8s", 0, (double)tao->step, "coarse"));
  } else {
    const char *hessian = rs->gaussNewton ? "GN" : "full";

    PetscCall(PetscSNPrintf(step, sizeof(step), " %5" PetscInt_FMT " %10.3e %8s %9.2e", tao->ksp_its, (double)tao->step,
                            rs->steepest ? "none" : hessian, (double)rs->forcing));
  }
  PetscCall(PetscViewerASCIIPrintf(rs->monitor, "%4" PetscInt_FMT " %17.10e %11.4e%s\n", tao->niter, (double)tao->fc,
                                   (double)tao->residual, step));
  PetscCall(PetscViewerASCIISubtractTab(rs->monitor, ((PetscObject)tao)->tablevel));
  PetscCall(PetscViewerFlush(rs->monitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  TaoRSNCGMonitorSet - Makes `TAORSNCG` print a table with a line for each Newton step

  Collective

  Input Parameters:
+ tao    - the optimizer; one of another type is left alone
- viewer - an ASCII viewer, or `NULL` for stdout

  Options Database Key:
. -tao_rsncg_monitor [viewer] - print the table

  Level: beginner

  Note:
  The columns are the step, the cost and the gradient norm after it, its CG iterations, its length or the new radius, its
  Hessian (GN, full, none for a step of steepest descent, or coarse) and its forcing term. Each coarser problem adds a
  line of its own. A second call replaces the viewer.

.seealso: `TAORSNCG`, `TaoMonitorSet()`, `TaoMonitorCancel()`
@*/
PetscErrorCode TaoRSNCGMonitorSet(Tao tao, PetscViewer viewer)
{
  Tao_RSNCG *rs = NULL;
  PetscBool  ascii;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGet_Internal(tao, PETSC_FALSE, &rs));
  if (!rs) PetscFunctionReturn(PETSC_SUCCESS);
  if (!viewer) PetscCall(PetscViewerASCIIGetStdout(PetscObjectComm((PetscObject)tao), &viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCheck(ascii, PetscObjectComm((PetscObject)tao), PETSC_ERR_SUP, "The monitor of rsncg needs an ASCII viewer");
  PetscCall(PetscObjectReference((PetscObject)viewer));
  PetscCall(PetscViewerDestroy(&rs->monitor));
  rs->monitor = viewer;
  PetscCall(TaoMonitorSet(tao, TaoMonitor_RSNCG, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetKSPPrefix(Tao tao)
{
  PetscFunctionBegin;
  PetscCall(KSPSetOptionsPrefix(tao->ksp, ((PetscObject)tao)->prefix));
  PetscCall(KSPAppendOptionsPrefix(tao->ksp, "tao_rsncg_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TaoSetFromOptions_RSNCG(Tao tao, PetscOptionItems PetscOptionsObject)
{
  Tao_RSNCG     *rs = (Tao_RSNCG *)tao->data;
  TaoRSNCGMethod p;
  PetscInt       firstStep     = rs->firstStep;
  PetscReal      referenceNorm = rs->referenceNorm;
  PetscViewer    viewer        = NULL;
  PetscBool      monitor = PETSC_FALSE, accelerate = (PetscBool)(rs->method.pairs > 0), given = PETSC_FALSE;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Tao RSNCG options");
  PetscCall(PetscOptionsBool("-tao_rsncg_accelerate", "Use all additions to the classical method, or none",
                             "TaoRSNCGSetAccelerated", accelerate, &accelerate, &given));
  if (given) PetscCall(TaoRSNCGSetAccelerated(tao, accelerate));
  p = rs->method;
  PetscCall(PetscOptionsInt("-tao_rsncg_coarse_levels", "Most coarser problems to solve first",
                            "TaoRSNCGSetCoarseLevels", p.coarseLevels, &p.coarseLevels, NULL));
  PetscCall(PetscOptionsInt("-tao_rsncg_recycled_pairs", "Most pairs to carry between linear solves",
                            "TaoRSNCGSetRecycledPairs", p.pairs, &p.pairs, NULL));
  PetscCall(PetscOptionsInt("-tao_rsncg_corrections", "Most steps that bring a rejected trial back down",
                            "TaoRSNCGSetCorrections", p.corrections, &p.corrections, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_evaluation_factor", "Accuracy of evaluations over -tao_gttol, or 0",
                             "TaoRSNCGSetEvaluationFactor", p.evaluationFactor, &p.evaluationFactor, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_objective_factor",
                             "Share of the objective left at the end over -tao_gttol, or 0",
                             "TaoRSNCGSetObjectiveFactor", p.objectiveFactor, &p.objectiveFactor, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_gauss_newton_decrease",
                             "Relative decrease that keeps the Gauss-Newton Hessian, or 0",
                             "TaoRSNCGSetGaussNewtonDecrease", p.gaussNewtonDecrease, &p.gaussNewtonDecrease, NULL));
  PetscCall(PetscOptionsEnum("-tao_rsncg_globalization", "How to shorten a step", "TaoRSNCGSetGlobalization",
                             TaoRSNCGGlobalizations, (PetscEnum)p.globalization, (PetscEnum *)&rs->method.globalization,
                             NULL));
  PetscCall(PetscOptionsInt("-tao_rsncg_gauss_newton_steps", "Steps with the Gauss-Newton Hessian",
                            "TaoRSNCGSetGaussNewtonSteps", p.gaussNewtonSteps, &p.gaussNewtonSteps, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_forcing_max", "Largest tolerance of a linear solve", "TaoRSNCGSetForcing",
                             p.forcingMax, &p.forcingMax, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_forcing_floor", "Factor of the floor against oversolving, or 0",
                             "TaoRSNCGSetForcing", p.forcingFloor, &p.forcingFloor, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_armijo", "Share of the decrease that a line search asks for",
                             "TaoRSNCGSetAcceptance", p.armijo, &p.armijo, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_trust_ratio", "Share of the decrease that a trust region asks for",
                             "TaoRSNCGSetAcceptance", p.ratio, &p.ratio, NULL));
  PetscCall(PetscOptionsInt("-tao_rsncg_max_trials", "Most trial points in a step", "TaoRSNCGSetAcceptance",
                            p.maxTrials, &p.maxTrials, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_objective_noise", "Relative change in the objective that may be noise",
                             "TaoRSNCGSetObjectiveNoise", p.noise, &p.noise, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_preconditioner_rtol", "Accuracy that suffices for the preconditioner, or 0",
                             "TaoRSNCGSetPreconditionerTolerance", p.preconditionerTolerance,
                             &p.preconditionerTolerance, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_relaxation", "Factor that loosens the Hessian as CG converges, or 0",
                             "TaoRSNCGSetRelaxation", p.relaxation, &p.relaxation, NULL));
  PetscCall(PetscOptionsInt("-tao_rsncg_first_step", "Steps taken before this solve", "TaoRSNCGSetFirstStep", firstStep,
                            &firstStep, NULL));
  PetscCall(PetscOptionsReal("-tao_rsncg_reference_gradient_norm", "Stands for the first gradient norm, unless 0",
                             "TaoRSNCGSetReferenceGradientNorm", referenceNorm, &referenceNorm, NULL));
  PetscCall(PetscOptionsViewer("-tao_rsncg_monitor", "Print a line for each step", "TaoRSNCGMonitorSet", &viewer, NULL,
                               &monitor));
  PetscOptionsHeadEnd();
  PetscCall(TaoRSNCGSetCoarseLevels(tao, p.coarseLevels));
  PetscCall(TaoRSNCGSetRecycledPairs(tao, p.pairs));
  PetscCall(TaoRSNCGSetCorrections(tao, p.corrections));
  PetscCall(TaoRSNCGSetEvaluationFactor(tao, p.evaluationFactor));
  PetscCall(TaoRSNCGSetObjectiveFactor(tao, p.objectiveFactor));
  PetscCall(TaoRSNCGSetGaussNewtonDecrease(tao, p.gaussNewtonDecrease));
  PetscCall(TaoRSNCGSetGaussNewtonSteps(tao, p.gaussNewtonSteps));
  PetscCall(TaoRSNCGSetForcing(tao, p.forcingMax, p.forcingFloor));
  PetscCall(TaoRSNCGSetAcceptance(tao, p.armijo, p.ratio, p.maxTrials));
  PetscCall(TaoRSNCGSetObjectiveNoise(tao, p.noise));
  PetscCall(TaoRSNCGSetPreconditionerTolerance(tao, p.preconditionerTolerance));
  PetscCall(TaoRSNCGSetRelaxation(tao, p.relaxation));
  PetscCall(TaoRSNCGSetFirstStep(tao, firstStep));
  PetscCall(TaoRSNCGSetReferenceGradientNorm(tao, referenceNorm));
  if (monitor) PetscCall(TaoRSNCGMonitorSet(tao, viewer));
  PetscCall(PetscViewerDestroy(&viewer));

  /* TaoSetOptionsPrefix() overwrites the whole prefix of the KSP. */
  PetscCall(SetKSPPrefix(tao));
  PetscCall(KSPSetFromOptions(tao->ksp));
  rs->fromOptions = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TaoView_RSNCG(Tao tao, PetscViewer viewer)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  PetscInt         steps;
  PetscReal        reference;
  PetscBool        ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoRSNCGGetGaussNewtonSteps(tao, &steps));
  PetscCall(TaoRSNCGGetReferenceGradientNorm(tao, &reference));
  PetscCall(PetscViewerASCIIPrintf(viewer, "globalization: %s\n", TaoRSNCGGlobalizations[rs->method.globalization]));
  if (steps == PETSC_INT_MAX) PetscCall(PetscViewerASCIIPrintf(viewer, "Gauss-Newton steps: all\n"));
  else if (steps && rs->method.gaussNewtonSteps == PETSC_DETERMINE && rs->method.gaussNewtonDecrease > 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "Gauss-Newton steps: after a decrease above %g\n",
                                     (double)rs->method.gaussNewtonDecrease));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "Gauss-Newton steps: %" PetscInt_FMT "\n", steps));
  PetscCall(PetscViewerASCIIPrintf(viewer, "forcing term: maximum=%g, floor=%g\n", (double)rs->method.forcingMax,
                                   (double)rs->method.forcingFloor));
  PetscCall(PetscViewerASCIIPrintf(viewer, "acceptance: armijo=%g, trust ratio=%g, trials=%" PetscInt_FMT "\n",
                                   (double)rs->method.armijo, (double)rs->method.ratio, rs->method.maxTrials));
  PetscCall(
    PetscViewerASCIIPrintf(viewer, "corrections of a trial: at most %" PetscInt_FMT "\n", rs->method.corrections));
  PetscCall(PetscViewerASCIIPrintf(viewer, "objective noise: %g\n", (double)rs->method.noise));
  PetscCall(
    PetscViewerASCIIPrintf(viewer, "preconditioner tolerance: %g\n", (double)rs->method.preconditionerTolerance));
  PetscCall(PetscViewerASCIIPrintf(viewer, "Hessian relaxation: %g\n", (double)rs->method.relaxation));
  PetscCall(PetscViewerASCIIPrintf(viewer, "factors of gttol: evaluations=%g, objective=%g\n",
                                   (double)rs->method.evaluationFactor, (double)rs->method.objectiveFactor));
  PetscCall(PetscViewerASCIIPrintf(viewer, "recycled pairs: at most %" PetscInt_FMT "\n", rs->method.pairs));
  if (rs->method.coarseLevels == PETSC_INT_MAX) PetscCall(PetscViewerASCIIPrintf(viewer, "coarse levels: all\n"));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "coarse levels: at most %" PetscInt_FMT "\n", rs->method.coarseLevels));
  PetscCall(PetscViewerASCIIPrintf(viewer, "first step: %" PetscInt_FMT "\n", rs->firstStep));
  PetscCall(PetscViewerASCIIPrintf(viewer, "reference gradient norm: %g\n", (double)reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TaoDestroy_RSNCG(Tao tao)
{
  Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;

  PetscFunctionBegin;
  /* One of them may point to this Tao, and the user may hold on to the KSP. */
  PetscCall(KSPMonitorCancel(tao->ksp));
  PetscCall(VecDestroy(&rs->trial));
  PetscCall(VecDestroy(&rs->trialGradient));
  PetscCall(PetscViewerDestroy(&rs->monitor));
  PetscCall(PetscFree(tao->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateKSP(Tao tao)
{
  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)tao), &tao->ksp));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)tao->ksp, (PetscObject)tao, 1));
  PetscCall(PetscObjectSetOptions((PetscObject)tao->ksp, ((PetscObject)tao)->options));
  PetscCall(SetKSPPrefix(tao));
  PetscCall(KSPSetType(tao->ksp, KSPROCG));
  /* A preference, not a setting, so that it does not pass to a type that lacks this norm. */
  PetscCall(KSPSetSupportedNorm(tao->ksp, KSP_NORM_NATURAL, PC_LEFT, 4));
  /* Every iterate of CG lowers the model, however its residual grows. */
  PetscCall(KSPSetTolerances(tao->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_UNLIMITED, 100));
  PetscCall(KSPSetConvergedNegativeCurvature(tao->ksp, PETSC_TRUE));
  PetscCall(KSPROCGSetPreconditionedRadius(tao->ksp, PETSC_TRUE));
  /* The next gradient shows what an inexact solve left, so a restart would only cost products. */
  PetscCall(KSPROCGSetRestartOnDrift(tao->ksp, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  TAORSNCG - "rsncg", an inexact Newton-CG method for unconstrained problems whose Hessian is costly to apply

  Options Database Keys:
+ -tao_rsncg_monitor [viewer]                         - print a line for each step
. -tao_rsncg_globalization (line_search|trust_region) - how to shorten a step
. -tao_rsncg_accelerate bool                          - use coarser problems, recycling and loose inner solves
. -tao_rsncg_gauss_newton_steps steps                 - the steps with the Gauss-Newton Hessian
. -tao_rsncg_ksp_max_it iterations                    - the most CG iterations in a step: 100, or 500 if accelerated
- -tao_rsncg_pc_type type                             - the preconditioner

  Level: intermediate

  Notes:
  Each step solves the Newton system with `KSPROCG` to a tolerance that tightens as the gradient falls, and stops at
  negative curvature. Convergence is tested in the norm of `TaoSetGradientNorm()`. A trial point at which the objective
  or the gradient is not finite, on any rank, is rejected. Whatever ends the solve, the solution, the gradient and the
  objective are those of the last accepted point.

  The default preconditioner is `PCJACOBI` with absolute values for a preconditioning matrix with entries, `PCMAT` for one
  with `MATOP_SOLVE`, and otherwise `PCNONE`. Bounds and constraints are refused.

.seealso: `TAONLS`, `KSPROCG`, `TaoRSNCGSetForcing()`, `TaoRSNCGSetAcceptance()`, `TaoRSNCGSetObjectiveNoise()`,
          `TaoRSNCGSetPreconditionerTolerance()`, `TaoRSNCGSetRelaxation()`, `TaoRSNCGSetFirstStep()`,
          `TaoRSNCGSetAccelerated()`
M*/
PetscErrorCode TaoCreate_RSNCG(Tao tao)
{
  Tao_RSNCG *rs = NULL;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("TaoRSNCGDirection", TAO_CLASSID, &TaoRSNCG_Direction));
  PetscCall(PetscLogEventRegister("TaoRSNCGTrial", TAO_CLASSID, &TaoRSNCG_Trial));
  PetscCall(PetscLogEventRegister("TaoRSNCGCoarse", TAO_CLASSID, &TaoRSNCG_Coarse));
  PetscCall(PetscNew(&rs));
  rs->method.globalization           = TAO_RSNCG_LINE_SEARCH;
  rs->method.gaussNewtonSteps        = PETSC_DETERMINE;
  rs->method.maxTrials               = 30;
  rs->method.forcingMax              = 0.5;
  rs->method.forcingFloor            = 0.3;
  rs->method.armijo                  = 1e-4;
  rs->method.ratio                   = 0.05;
  rs->method.noise                   = 1e-9;
  rs->method.preconditionerTolerance = 1e-6;

  tao->data                = rs;
  tao->ops->solve          = TaoSolve_RSNCG;
  tao->ops->setfromoptions = TaoSetFromOptions_RSNCG;
  tao->ops->view           = TaoView_RSNCG;
  tao->ops->destroy        = TaoDestroy_RSNCG;
  TaoUsesDerivatives_Internal(tao);
  PetscCall(TaoParametersInitialize(tao));
  PetscObjectParameterSetDefault(tao, max_it, 100);
  PetscCall(CreateKSP(tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}
