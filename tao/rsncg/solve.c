/* The Newton iteration of TAORSNCG. The solution, the gradient and the objective change only when a trial is accepted. */
#include "tao/rsncg/rsncg.h"

/* Steps in a row that may lower neither the objective nor the gradient norm, as happens once both are noise. */
#define MAX_IDLE_STEPS 4

/* After a coarser problem the gradient is mostly the kinks of the interpolation, and overstates the way that is left. */
static const PetscReal continuedForcing = 0.03;

/* Looser evaluations would save little more, and spoil the results that a caller reads after the solve. */
static const PetscReal loosestEvaluation = 1e-8;

/*
  Trials are corrected once this many steps have been shortened, if the objective has risen by less than that multiple of
  what it should have lost, and the gradient norm by this factor.
*/
static const PetscInt  crawlingSteps = 2;
static const PetscReal highestRise = 1e12, valleyWall = 10;

/* Off a valley's floor the full Hessian is mostly noise, so this many steps after a corrected one are Gauss-Newton's. */
static const PetscInt valleySteps = 3, slowSteps = 4;

typedef struct {
  PetscReal f, gnorm;
} Point;

typedef struct {
  PetscReal length;   /* the trial point is the solution minus length times the direction */
  PetscReal slope;    /* of the objective, downhill along the whole direction */
  PetscReal required; /* the least decrease that is accepted */
  PetscBool noisy;    /* the whole direction promises less than the noise of the objective */
  PetscReal decrease; /* found, or -infinity if an evaluation failed */
  PetscBool accepted;
} Trial;

static PetscBool Failed(const Trial *trial)
{
  return (PetscBool)(trial->decrease == PETSC_NINFINITY);
}

/* The change in an objective f that may be noise. That of loose evaluations is taken for 100 times their tolerance. */
static PetscReal Noise(const Tao_RSNCG *rs, PetscReal f)
{
  return PetscMax(rs->method.noise, 100 * rs->pointTolerance) * PetscAbsReal(f);
}

/* Six digits of the norm are plenty, and a solve by CG even gives twice those that it is asked for. */
static PetscErrorCode GradientNorm(Tao tao, Vec x, Vec gradient, PetscReal *norm)
{
  Vec projected = NULL;

  PetscFunctionBegin;
  if (((Tao_RSNCG *)tao->data)->bounded) {
    PetscCall(VecDuplicate(gradient, &projected));
    PetscCall(VecBoundGradientProjection(gradient, x, tao->XL, tao->XU, projected));
  }
  if (tao->gradient_norm) PetscCall(FathomMatSetTolerance(tao->gradient_norm, 1e-6));
  PetscCall(TaoGradientNorm(tao, projected ? projected : gradient, NORM_2, norm));
  if (tao->gradient_norm) PetscCall(FathomMatSetTolerance(tao->gradient_norm, 0));
  PetscCall(VecDestroy(&projected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes f the same on all ranks: NaN, if it is not finite on one of them. */
static PetscErrorCode AgreeOnObjective(Tao tao, PetscReal *f)
{
  PetscReal largest = PetscIsInfOrNanReal(*f) ? PETSC_MAX_REAL : *f;

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &largest, 1, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)tao)));
  *f = largest < PETSC_INFINITY ? largest : NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateSolution(Tao tao, Point *point)
{
  PetscFunctionBegin;
  PetscCall(TaoComputeObjectiveAndGradient(tao, tao->solution, &point->f, tao->gradient));
  PetscCall(AgreeOnObjective(tao, &point->f));
  point->gnorm = NAN;
  if (!PetscIsNanReal(point->f)) PetscCall(VecNorm(tao->gradient, NORM_2, &point->gnorm));
  if (!PetscIsInfOrNanReal(point->gnorm)) PetscCall(GradientNorm(tao, tao->solution, tao->gradient, &point->gnorm));
  if (PetscIsInfOrNanReal(point->gnorm)) tao->reason = TAO_DIVERGED_NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The gradient is computed only where the objective has passed, and its norm only where the slope has. */
static PetscErrorCode Judge(Tao tao, Trial *trial, Point *point)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  PetscBool        separate;
  PetscReal        f, slope, gnorm;

  PetscFunctionBegin;
  trial->accepted = PETSC_FALSE;
  trial->decrease = PETSC_NINFINITY;
  PetscCall(VecWAXPY(rs->trial, -trial->length, tao->stepdirection, tao->solution));
  PetscCall(TaoRSNCGProject_Internal(tao, rs->trial));
  PetscCall(TaoIsObjectiveDefined(tao, &separate));
  if (separate) PetscCall(TaoComputeObjective(tao, rs->trial, &f));
  else PetscCall(TaoComputeObjectiveAndGradient(tao, rs->trial, &f, rs->trialGradient));
  PetscCall(AgreeOnObjective(tao, &f));
  if (PetscIsNanReal(f)) PetscFunctionReturn(PETSC_SUCCESS);
  if (point->f - f <= (trial->noisy ? -Noise(rs, point->f) : trial->required)) {
    trial->decrease = point->f - f;
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  if (separate) PetscCall(TaoComputeGradient(tao, rs->trial, rs->trialGradient));
  PetscCall(VecDot(rs->trialGradient, tao->stepdirection, &slope));
  if (PetscIsInfOrNanReal(slope)) PetscFunctionReturn(PETSC_SUCCESS);
  /* The trapezoidal rule is exact for a quadratic, and free of the cancellation in a difference of objectives. */
  trial->decrease = trial->noisy ? 0.5 * trial->length * (trial->slope + slope) : point->f - f;
  if (trial->decrease <= trial->required) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GradientNorm(tao, rs->trial, rs->trialGradient, &gnorm));
  if (PetscIsInfOrNanReal(gnorm)) {
    trial->decrease = PETSC_NINFINITY;
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  trial->accepted = PETSC_TRUE;
  *point          = (Point){f, gnorm};
  PetscCall(VecCopy(rs->trial, tao->solution));
  PetscCall(VecCopy(rs->trialGradient, tao->gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves to the trial point if it is accepted. */
static PetscErrorCode Try(Tao tao, Trial *trial, Point *point)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(TaoRSNCG_Trial, tao, 0, 0, 0));
  PetscCall(Judge(tao, trial, point));
  PetscCall(PetscLogEventEnd(TaoRSNCG_Trial, tao, 0, 0, 0));
  if (Failed(trial)) PetscCall(PetscInfo(tao, "The objective or the gradient is not finite at the trial point\n"));
  else
    PetscCall(PetscInfo(tao, "Trial of length %g: decrease %g%s, required %g\n", (double)trial->length,
                        (double)trial->decrease, trial->noisy ? " within the noise" : "", (double)trial->required));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for the direction and finds its slope. If it does not lead downhill, the steepest one takes its place. */
static PetscErrorCode FindDescent(Tao tao, PetscReal radius, PetscReal *slope)
{
  Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGComputeDirection_Internal(tao, radius));
  PetscCall(VecDot(tao->gradient, tao->stepdirection, slope));
  rs->steepest = (PetscBool)(PetscIsInfOrNanReal(*slope) || *slope <= 0);
  if (!rs->steepest) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(tao, "The linear solve gave no descent direction\n"));
  if (rs->bounded)
    PetscCall(VecBoundGradientProjection(tao->gradient, tao->solution, tao->XL, tao->XU, tao->stepdirection));
  else if (tao->gradient_norm) PetscCall(MatMult(tao->gradient_norm, tao->gradient, tao->stepdirection));
  else PetscCall(VecCopy(tao->gradient, tao->stepdirection));
  PetscCall(VecDot(tao->gradient, tao->stepdirection, slope));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal TaoRSNCGChooseEvaluationTolerance_Internal(Tao tao, PetscReal share)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;

  return tao->gttol > 0 ? PetscMin(rs->method.evaluationFactor * PetscMax(share, tao->gttol), loosestEvaluation) : 0;
}

static void ChooseAccuracy(Tao tao, Point point)
{
  Tao_RSNCG      *rs   = (Tao_RSNCG *)tao->data;
  const PetscReal goal = PetscMax(tao->gatol, PetscMax(tao->gttol * tao->gnorm0, tao->grtol * PetscAbsReal(point.f)));

  rs->forcing      = rs->method.forcingMax;
  rs->mostResidual = 0;
  if (point.gnorm == 0) return;
  rs->forcing = PetscSqrtReal(point.gnorm / tao->gnorm0);
  if (rs->continued) rs->forcing = PetscMin(rs->forcing, continuedForcing);
  /* Past the goal, it is the convergence test that wants more. */
  if (point.gnorm > goal) rs->forcing = PetscMax(rs->forcing, rs->method.forcingFloor * goal / point.gnorm);
  rs->forcing = PetscMin(rs->forcing, rs->method.forcingMax);
  /* A step that may be the last leaves about half the square of its residual in the objective. */
  if (rs->forcing * point.gnorm < 3 * goal)
    rs->mostResidual = PetscSqrtReal(2 * rs->method.objectiveFactor * tao->gttol * PetscAbsReal(point.f));
}

/* Gauss-Newton steps from the solution, until the trial is accepted or a step leaves much of the rise above f. */
static PetscErrorCode Descend(Tao tao, Point start, Trial *trial, Point *point)
{
  Tao_RSNCG *rs   = (Tao_RSNCG *)tao->data;
  PetscReal  rise = PETSC_INFINITY;

  PetscFunctionBegin;
  PetscCall(EvaluateSolution(tao, point));
  if (!(point->gnorm > valleyWall * start.gnorm)) PetscFunctionReturn(PETSC_SUCCESS);
  rs->gaussNewton = PETSC_TRUE;
  for (PetscInt k = 0; k < rs->method.corrections && !trial->accepted && point->f - start.f < rise / 10; k++) {
    rise = point->f - start.f;
    PetscCall(TaoRSNCGForget_Internal(tao));
    ChooseAccuracy(tao, *point);
    PetscCall(TaoRSNCGLinearize_Internal(tao));
    PetscCall(TaoRSNCGComputeDirection_Internal(tao, 0));
    PetscCall(VecAXPY(tao->solution, -1, tao->stepdirection));
    PetscCall(TaoRSNCGProject_Internal(tao, tao->solution));
    PetscCall(EvaluateSolution(tao, point));
    if (tao->reason) break;
    trial->accepted = (PetscBool)(start.f - point->f > trial->required);
    PetscCall(PetscInfo(tao, "Corrected trial: decrease %g\n", (double)(start.f - point->f)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  In a narrow, curved valley, such as very precise data make, a straight step of any useful length ends high on the wall.
  So a rejected trial gets the chance to descend to the floor, and is judged there.
*/
static PetscErrorCode Correct(Tao tao, Trial *trial, Point *point)
{
  Tao_RSNCG      *rs          = (Tao_RSNCG *)tao->data;
  const Vec       live[]      = {tao->solution, tao->gradient, tao->stepdirection};
  const Point     start       = *point;
  const PetscReal forcing     = rs->forcing;
  const PetscBool gaussNewton = rs->gaussNewton;
  Vec            *saved;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(tao->solution, 3, &saved));
  for (int i = 0; i < 3; i++) PetscCall(VecCopy(live[i], saved[i]));
  PetscCall(VecCopy(rs->trial, tao->solution));
  PetscCall(Descend(tao, start, trial, point));
  tao->reason     = TAO_CONTINUE_ITERATING;
  rs->forcing     = forcing;
  rs->gaussNewton = gaussNewton;
  rs->corrected   = trial->accepted;
  if (trial->accepted) rs->valleyEnd = tao->niter + valleySteps;
  if (!trial->accepted) *point = start;
  for (int i = 0; i < 3 && !trial->accepted; i++) PetscCall(VecCopy(saved[i], live[i]));
  PetscCall(VecDestroyVecs(3, &saved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Backtrack(Tao tao, PetscReal slope, Point *point)
{
  Tao_RSNCG *rs    = (Tao_RSNCG *)tao->data;
  Trial      trial = {.length = 2, .slope = slope, .noisy = (PetscBool)(slope < Noise(rs, point->f))};
  PetscBool  corrects;

  PetscFunctionBegin;
  PetscCall(PetscObjectHasFunction((PetscObject)tao->hessian, FATHOM_MAT_SET_GAUSS_NEWTON, &corrects));
  if (!rs->method.corrections || rs->nShortened < crawlingSteps || rs->steepest || trial.noisy) corrects = PETSC_FALSE;
  for (PetscInt i = 0; i < rs->method.maxTrials && !trial.accepted; i++) {
    trial.length /= 2;
    trial.required = rs->method.armijo * trial.length * slope;
    PetscCall(Try(tao, &trial, point));
    if (corrects && !trial.accepted && -trial.decrease < highestRise * trial.length * slope)
      PetscCall(Correct(tao, &trial, point));
  }
  rs->shortened = (PetscBool)(trial.length < 1 || rs->corrected);
  rs->nShortened += rs->shortened;
  if (trial.accepted) rs->length = trial.length;
  else tao->reason = Failed(&trial) ? TAO_DIVERGED_NAN : TAO_DIVERGED_LS_FAILURE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepByLineSearch(Tao tao, Point *point)
{
  PetscReal slope;

  PetscFunctionBegin;
  PetscCall(FindDescent(tao, 0, &slope));
  PetscCall(Backtrack(tao, slope, point));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepByTrustRegion(Tao tao, Point *point)
{
  Tao_RSNCG *rs    = (Tao_RSNCG *)tao->data;
  Trial      trial = {.length = 1};
  PetscBool  stateful;

  PetscFunctionBegin;
  /* A shell may depend on what the objective left behind, which a rejected trial has overwritten. */
  PetscCall(PetscObjectTypeCompareAny((PetscObject)tao->hessian, &stateful, MATSHELL, MATPYTHON, ""));
  for (PetscInt i = 0; i < rs->method.maxTrials && !trial.accepted; i++) {
    const PetscBool bounded = (PetscBool)(tao->trust < PETSC_INFINITY);
    PetscReal       model, norm;

    rs->shortened = (PetscBool)(i > 0);
    if (i && stateful) PetscCall(TaoRSNCGLinearize_Internal(tao));
    PetscCall(FindDescent(tao, bounded ? tao->trust : 0, &trial.slope));
    if (rs->steepest) {
      PetscCall(Backtrack(tao, trial.slope, point));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    PetscCall(KSPCGGetObjFcn(tao->ksp, &model));
    PetscCall(KSPCGGetNormD(tao->ksp, &norm));
    if (!bounded) tao->trust = PetscMax(5 * norm, 1);
    trial.required = -rs->method.ratio * model;
    trial.noisy    = (PetscBool)(trial.slope < Noise(rs, point->f));
    PetscCall(Try(tao, &trial, point));
    /* A radius beyond a poor step would only give that step again. */
    if (!trial.accepted || trial.decrease < -0.25 * model) tao->trust = 0.5 * PetscMin(tao->trust, norm);
    else if (trial.decrease > -0.75 * model && norm >= 0.99 * tao->trust) tao->trust *= 2;
  }
  if (trial.accepted) rs->length = 1;
  else tao->reason = Failed(&trial) ? TAO_DIVERGED_NAN : TAO_DIVERGED_TR_REDUCTION;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The full Hessian is a better model only near a minimum, where steps gain little. If such a step was too long, the other
  Hessian gets its turn, except in a valley. Where it is far dearer, it waits until some steps have gained nearly as much as
  the one before, which shows that Gauss-Newton's linear convergence is slow.
*/
static PetscErrorCode PrefersGaussNewton(Tao tao, PetscReal decrease, PetscBool *prefers)
{
  Tao_RSNCG         *rs = (Tao_RSNCG *)tao->data;
  PetscBool          cheap;
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(KSPGetConvergedReason(tao->ksp, &reason));
  *prefers = (PetscBool)(decrease > rs->method.gaussNewtonDecrease || tao->niter <= rs->valleyEnd ||
                         (rs->shortened && !rs->gaussNewton) || (!rs->delegated && reason == KSP_CONVERGED_NEG_CURVE));
  PetscCall(FathomMatFavoursGaussNewton(tao->hessian, &cheap));
  rs->nSlow += !*prefers && decrease > 0.7 * rs->lastDecrease;
  rs->lastDecrease = decrease;
  if ((cheap || rs->delegated) && rs->nSlow < slowSteps) *prefers = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static TaoConvergedReason StallReason(const Tao_RSNCG *rs)
{
  return rs->method.globalization == TAO_RSNCG_TRUST_REGION ? TAO_DIVERGED_TR_REDUCTION : TAO_DIVERGED_LS_FAILURE;
}

static PetscErrorCode MonitorAndTest(Tao tao, Point point)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;

  PetscFunctionBegin;
  PetscCall(TaoLogConvergenceHistory(tao, point.f, point.gnorm, 0, tao->ksp_tot_its));
  PetscCall(TaoMonitor(tao, tao->niter, point.f, point.gnorm, 0,
                       rs->method.globalization == TAO_RSNCG_TRUST_REGION ? tao->trust : rs->length));
  PetscCall(TaoRSNCGGetReferenceGradientNorm(tao, &tao->gnorm0));
  if (!tao->reason) PetscUseTypeMethod(tao, convergencetest, tao->cnvP);
  /* A short step says nothing of the gradient. */
  if (tao->reason == TAO_CONVERGED_STEPTOL) tao->reason = StallReason(rs);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A resumed solve only gains the curvature. Otherwise one trial of the whole way decides, and counts as a step. */
static PetscErrorCode StartFromCoarse(Tao tao, Point *point)
{
  Tao_RSNCG *rs    = (Tao_RSNCG *)tao->data;
  Trial      trial = {.length = 1};

  PetscFunctionBegin;
  PetscCall(TaoRSNCGSolveCoarse_Internal(tao, &rs->continued));
  if (!rs->continued || tao->niter) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Try(tao, &trial, point));
  rs->continued = rs->coarse = trial.accepted;
  if (trial.accepted) {
    tao->niter++;
    PetscCall(MonitorAndTest(tao, *point));
  } else PetscCall(TaoRSNCGForget_Internal(tao));
  rs->coarse = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Loose evaluations end when they may be what holds the solve up. */
static PetscErrorCode Tighten(Tao tao, Point *point)
{
  Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;

  PetscFunctionBegin;
  PetscCall(PetscInfo(tao, "Asking for evaluations to full accuracy\n"));
  rs->evaluationTolerance = rs->pointTolerance = 0;
  tao->reason                                  = TAO_CONTINUE_ITERATING;
  PetscCall(EvaluateSolution(tao, point));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseUnsupported(Tao tao, PetscInt gaussNewtonSteps)
{
  const Tao_RSNCG *rs   = (Tao_RSNCG *)tao->data;
  MPI_Comm         comm = PetscObjectComm((PetscObject)tao);
  PetscBool        has;

  PetscFunctionBegin;
  PetscCheck(!tao->constrained && !tao->eq_constrained && !tao->ineq_constrained, comm, PETSC_ERR_SUP,
             "Tao type rsncg does not support constraints; use almm");
  PetscCheck(tao->hessian, comm, PETSC_ERR_ARG_WRONGSTATE,
             "Tao type rsncg needs a Hessian: call TaoSetHessian() or use -tao_mf_hessian");
  PetscCall(PetscObjectHasFunction((PetscObject)tao->hessian, FATHOM_MAT_SET_GAUSS_NEWTON, &has));
  PetscCheck(has || !gaussNewtonSteps, comm, PETSC_ERR_SUP,
             "Gauss-Newton steps need a Hessian that obeys FathomMatSetGaussNewton()");
  PetscCall(PetscObjectHasFunction((PetscObject)tao->ksp, "KSPCGGetNormD_C", &has));
  PetscCheck(has || rs->method.globalization != TAO_RSNCG_TRUST_REGION, comm, PETSC_ERR_SUP,
             "A trust region needs the KSP type rocg, stcg, nash or gltr, not %s", ((PetscObject)tao->ksp)->type_name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates a vector like the solution, unless there is one. TaoSetSolution() may change the size between solves. */
static PetscErrorCode MatchSolution(Tao tao, Vec *v, PetscBool *replaced)
{
  PetscFunctionBegin;
  if (*v) {
    PetscLayout have, want;
    PetscBool   same;

    PetscCall(VecGetLayout(*v, &have));
    PetscCall(VecGetLayout(tao->solution, &want));
    PetscCall(PetscLayoutCompare(have, want, &same));
    if (same) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(VecDestroy(v));
    *replaced = PETSC_TRUE;
  }
  PetscCall(VecDuplicate(tao->solution, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(Tao tao, PetscInt gaussNewtonSteps, Point *point)
{
  Tao_RSNCG      *rs       = (Tao_RSNCG *)tao->data;
  const PetscBool adaptive = (PetscBool)(gaussNewtonSteps && rs->method.gaussNewtonSteps == PETSC_DETERMINE &&
                                         rs->method.gaussNewtonDecrease > 0);
  PetscBool       far      = PETSC_TRUE;
  PetscInt        idle     = 0;
  Point           lowest   = *point;

  PetscFunctionBegin;
  while (!tao->reason) {
    PetscReal decrease;
    Point     before;

    if (tao->ops->update) {
      PetscUseTypeMethod(tao, update, tao->niter, tao->user_update);
      /* It may have changed the problem. */
      PetscCall(EvaluateSolution(tao, point));
      if (tao->reason) break;
      lowest.f = point->f;
    }
    before          = *point;
    tao->ksp_its    = 0;
    rs->corrected   = PETSC_FALSE;
    rs->gaussNewton = adaptive ? far : (PetscBool)(tao->niter < gaussNewtonSteps);
    ChooseAccuracy(tao, *point);
    PetscCall(TaoRSNCGLinearize_Internal(tao));
    rs->pointTolerance      = rs->evaluationTolerance;
    rs->evaluationTolerance = PetscMin(
      rs->pointTolerance, TaoRSNCGChooseEvaluationTolerance_Internal(tao, rs->forcing * point->gnorm / tao->gnorm0));
    if (rs->method.globalization == TAO_RSNCG_TRUST_REGION) PetscCall(StepByTrustRegion(tao, point));
    else PetscCall(StepByLineSearch(tao, point));
    if (tao->reason == StallReason(rs) && rs->evaluationTolerance > 0 &&
        rs->method.globalization == TAO_RSNCG_LINE_SEARCH) {
      PetscCall(Tighten(tao, point));
      continue;
    }
    if (tao->reason) break;
    tao->niter++;
    PetscCall(MonitorAndTest(tao, *point));

    decrease = (before.f - point->f) / PetscMax(PetscAbsReal(point->f), PETSC_SMALL * PetscAbsReal(before.f));
    PetscCall(PrefersGaussNewton(tao, decrease, &far));
    /* What the step after a coarser problem gains is mostly the kinks of the interpolation. */
    PetscCall(TaoRSNCGReviewCurvature_Internal(tao, rs->continued && tao->niter == 2 ? 0 : decrease));
    if (!tao->reason && rs->evaluationTolerance > 0 && before.f - point->f < Noise(rs, point->f) &&
        point->gnorm > before.gnorm / 2)
      PetscCall(Tighten(tao, point));
    idle   = point->f < lowest.f || point->gnorm < lowest.gnorm ? 0 : idle + 1;
    lowest = (Point){PetscMin(lowest.f, point->f), PetscMin(lowest.gnorm, point->gnorm)};
    if (!tao->reason && idle == MAX_IDLE_STEPS) tao->reason = StallReason(rs);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoSolve_RSNCG(Tao tao)
{
  Tao_RSNCG *rs      = (Tao_RSNCG *)tao->data;
  Vec       *work[]  = {&tao->gradient, &tao->stepdirection, &rs->trial, &rs->trialGradient};
  PetscBool  resized = PETSC_FALSE;
  PetscInt   gaussNewtonSteps;
  Point      point;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGetGaussNewtonSteps(tao, &gaussNewtonSteps));
  PetscCall(RefuseUnsupported(tao, gaussNewtonSteps));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(work); i++) PetscCall(MatchSolution(tao, work[i], &resized));
  if (resized) PetscCall(KSPReset(tao->ksp));
  PetscCall(TaoRSNCGSetUpBounds_Internal(tao));
  if (!tao->recycle) PetscCall(TaoRSNCGForget_Internal(tao));

  tao->niter = rs->firstStep;
  if (!tao->recycle || tao->trust <= 0) tao->trust = tao->trust0;
  rs->length     = 1;
  rs->nShortened = rs->nSlow = 0;
  rs->lastDecrease           = PETSC_INFINITY;
  rs->valleyEnd              = 0;
  rs->continued              = PETSC_FALSE;
  rs->evaluationTolerance = rs->pointTolerance = TaoRSNCGChooseEvaluationTolerance_Internal(tao, 1);
  PetscCall(EvaluateSolution(tao, &point));
  rs->firstNorm = point.gnorm;
  PetscCall(MonitorAndTest(tao, point));
  if (!tao->reason) PetscCall(StartFromCoarse(tao, &point));
  PetscCall(Iterate(tao, gaussNewtonSteps, &point));
  rs->evaluationTolerance = 0;
  tao->fc                 = point.f;
  tao->residual           = point.gnorm;
  /* As in TAOLMVM: the test may know that the point is the minimum. */
  if (tao->reason == StallReason(rs)) PetscUseTypeMethod(tao, convergencetest, tao->cnvP);
  PetscCall(FathomMatSetGaussNewton(tao->hessian, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
