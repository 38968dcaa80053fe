/* The linear solve of a Newton step: its operators, its default preconditioner and the accuracy that it asks of them. */
#include "tao/rsncg/rsncg.h"

/*
  Curvature is out of date after a step that gains more than this share of the objective, or once a Ritz value shows
  that it overrates some direction this much. It would then steer CG away from where the next step has to go.
*/
static const PetscReal farDecrease = 0.3, staleRitzValue = 0.05;

/* Products that cost next to nothing beside an evaluation are better spent than saved. */
static const PetscReal cheapForcing = 3e-3;

/* A preconditioner must be positive definite though the Hessian is not, which rules out incomplete factorizations. */
static PetscErrorCode SetDefaultPC(Tao tao)
{
  Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  PC         pc;
  PCType     type;
  Mat        P;
  PetscBool  same, hasEntries, hasSolve;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(tao->ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  PetscCall(PetscStrcmp(type, rs->defaultPC, &same));
  if (!same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCGetOperators(pc, NULL, &P));
  PetscCall(MatHasOperation(P, MATOP_SET_VALUES, &hasEntries));
  PetscCall(MatHasOperation(P, MATOP_SOLVE, &hasSolve));
  rs->defaultPC = hasEntries ? PCJACOBI : hasSolve ? PCMAT : PCNONE;
  PetscCall(PetscStrcmp(type, rs->defaultPC, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetType(pc, rs->defaultPC));
  PetscCall(PCJacobiSetUseAbs(pc, PETSC_TRUE));
  if (rs->fromOptions) PetscCall(PCSetFromOptions(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGLinearize_Internal(Tao tao)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  Mat              P  = tao->hessian_pre ? tao->hessian_pre : tao->hessian;

  PetscFunctionBegin;
  PetscCall(FathomMatSetGaussNewton(tao->hessian, rs->gaussNewton));
  PetscCall(TaoComputeHessian(tao, tao->solution, tao->hessian, P));
  PetscCall(KSPSetOperators(tao->ksp, tao->hessian, P));
  PetscCall(SetDefaultPC(tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Relaxes(const Tao_RSNCG *rs)
{
  return (PetscBool)(rs->method.relaxation > 0 && rs->method.globalization == TAO_RSNCG_LINE_SEARCH);
}

/* Products that hide solves are right to about six digits. Past that, CG would follow their errors. */
static PetscReal LeastForcing(const Tao_RSNCG *rs)
{
  return Relaxes(rs) ? 1e-5 : 0;
}

/* A KSP monitor. An error in a product counts in proportion to the residual, so later products may be looser. */
static PetscErrorCode Steer(KSP ksp, PetscInt iteration, PetscReal residual, void *context)
{
  Tao        tao = (Tao)context;
  Tao_RSNCG *rs  = (Tao_RSNCG *)tao->data;

  PetscFunctionBegin;
  if (rs->firstResidual > 0) iteration++; /* a later round within bounds goes on where the last ended */
  if (!iteration) rs->firstResidual = residual;
  if (!iteration && rs->mostResidual > 0 && rs->forcing * residual > rs->mostResidual) {
    rs->forcing = PetscMax(rs->mostResidual / residual, PetscMax(1e-3 * rs->forcing, LeastForcing(rs)));
    PetscCall(KSPSetTolerances(ksp, rs->forcing, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  }
  if (Relaxes(rs) && residual > rs->forcing * rs->firstResidual)
    PetscCall(FathomMatSetTolerance(tao->hessian, rs->method.relaxation * rs->forcing * rs->firstResidual / residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pairs would change the norm of a trust region. */
static PetscErrorCode Recycles(Tao tao, PetscBool *recycles)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)tao->ksp, KSPROCG, recycles));
  if (!rs->method.pairs || rs->method.globalization != TAO_RSNCG_LINE_SEARCH) *recycles = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGForget_Internal(Tao tao)
{
  PetscFunctionBegin;
  PetscCall(KSPROCGForgetPairs(tao->ksp));
  if (tao->hessian_pre) PetscCall(FathomMatForgetCurvature(tao->hessian_pre));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGReviewCurvature_Internal(Tao tao, PetscReal decrease)
{
  const Tao_RSNCG *rs = (Tao_RSNCG *)tao->data;
  PetscReal        largest, smallest;
  PetscBool        recycles = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Recycles(tao, &recycles));
  if (!recycles || rs->delegated) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPComputeExtremeSingularValues(tao->ksp, &largest, &smallest));
  if (!rs->shortened && !rs->steepest && decrease <= farDecrease && smallest >= staleRitzValue)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(tao, "Forgetting the curvature: relative decrease %g, least Ritz value %g\n", (double)decrease,
                      (double)smallest));
  PetscCall(TaoRSNCGForget_Internal(tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Plain CG pays for an inexact preconditioner with iterations, and a trust region takes its norm from it. */
static PetscErrorCode MayLoosenPreconditioner(Tao tao, PetscBool *may)
{
  const Tao_RSNCG *rs      = (Tao_RSNCG *)tao->data;
  PetscInt         nStored = 0;
  PetscBool        rocg;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)tao->ksp, KSPROCG, &rocg));
  if (rocg) PetscCall(KSPROCGGetMaxVectors(tao->ksp, &nStored));
  *may = (PetscBool)(nStored > 0 && rs->method.globalization == TAO_RSNCG_LINE_SEARCH &&
                     rs->method.preconditionerTolerance > 0 && tao->hessian_pre && tao->hessian_pre != tao->hessian);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGSolveLinear_Internal(Tao tao, Vec b, Vec x)
{
  PetscInt iterations;

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(x));
  PetscCall(KSPSolve(tao->ksp, b, x));
  PetscCall(KSPGetIterationNumber(tao->ksp, &iterations));
  tao->ksp_its += iterations;
  tao->ksp_tot_its += iterations;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAndCount(Tao tao)
{
  return ((Tao_RSNCG *)tao->data)->bounded ? TaoRSNCGSolveBounded_Internal(tao)
                                           : TaoRSNCGSolveLinear_Internal(tao, tao->gradient, tao->stepdirection);
}

/* For a preconditioner that an indefinite Hessian has broken. It gets another chance at the next step. */
static PetscErrorCode SolveWithoutPC(Tao tao)
{
  PC  pc, none;
  Mat H, P;

  PetscFunctionBegin;
  PetscCall(PetscInfo(tao, "The preconditioner failed or is indefinite; solving without it\n"));
  PetscCall(KSPGetPC(tao->ksp, &pc));
  PetscCall(PCGetOperators(pc, &H, &P));
  PetscCall(PetscObjectReference((PetscObject)pc));
  PetscCall(PCCreate(PetscObjectComm((PetscObject)tao), &none));
  PetscCall(PCSetType(none, PCNONE));
  PetscCall(KSPROCGSetMaxPairs(tao->ksp, 0));
  ((Tao_RSNCG *)tao->data)->firstResidual = 0;
  PetscCall(KSPSetTolerances(tao->ksp, ((Tao_RSNCG *)tao->data)->forcing, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetPC(tao->ksp, none));
  PetscCall(KSPSetOperators(tao->ksp, H, P));
  PetscCall(SolveAndCount(tao));
  PetscCall(KSPSetPC(tao->ksp, pc));
  PetscCall(KSPSetOperators(tao->ksp, H, P));
  PetscCall(PCDestroy(&none));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveWithKSP(Tao tao, PetscReal radius)
{
  Tao_RSNCG         *rs = (Tao_RSNCG *)tao->data;
  KSPConvergedReason reason;
  PetscBool          loosen = PETSC_FALSE, recycles = PETSC_FALSE;

  PetscFunctionBegin;
  rs->forcing = PetscMax(rs->forcing, PetscMin(LeastForcing(rs), rs->method.forcingMax));
  PetscCall(MayLoosenPreconditioner(tao, &loosen));
  if (loosen)
    PetscCall(
      FathomMatSetTolerance(tao->hessian_pre, PetscMin(rs->method.preconditionerTolerance, 1e-3 * rs->forcing)));
  rs->firstResidual = 0;
  if (Relaxes(rs) || rs->mostResidual > 0 || rs->bounded) PetscCall(KSPMonitorSet(tao->ksp, Steer, tao, NULL));
  PetscCall(KSPSetTolerances(tao->ksp, rs->forcing, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPCGSetRadius(tao->ksp, radius));
  PetscCall(Recycles(tao, &recycles));
  PetscCall(KSPROCGSetMaxPairs(tao->ksp, recycles ? rs->method.pairs : 0));
  if (recycles) PetscCall(KSPSetComputeSingularValues(tao->ksp, PETSC_TRUE));
  PetscCall(SolveAndCount(tao));
  PetscCall(KSPGetConvergedReason(tao->ksp, &reason));
  if (reason == KSP_DIVERGED_PC_FAILED || (reason == KSP_DIVERGED_INDEFINITE_PC && !tao->ksp_its))
    PetscCall(SolveWithoutPC(tao));
  if (loosen) PetscCall(FathomMatSetTolerance(tao->hessian_pre, 0));
  if (Relaxes(rs)) PetscCall(FathomMatSetTolerance(tao->hessian, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGComputeDirection_Internal(Tao tao, PetscReal radius)
{
  Tao_RSNCG *rs       = (Tao_RSNCG *)tao->data;
  PetscInt   products = 0;
  PetscBool  cheap;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(TaoRSNCG_Direction, tao, 0, 0, 0));
  rs->delegated = PETSC_FALSE;
  PetscCall(FathomMatFavoursGaussNewton(tao->hessian, &cheap));
  if (cheap && rs->gaussNewton && rs->method.gaussNewtonDecrease > 0) rs->forcing = PetscMin(rs->forcing, cheapForcing);
  if (rs->gaussNewton && tao->hessian_pre && !rs->bounded && rs->method.globalization == TAO_RSNCG_LINE_SEARCH)
    PetscCall(FathomMatSolveGaussNewton(tao->hessian_pre, tao->gradient, rs->forcing, tao->stepdirection, &products,
                                        &rs->delegated));
  tao->ksp_its += products;
  tao->ksp_tot_its += products;
  /* What the KSP has learnt grows stale while it is idle. */
  PetscCall(rs->delegated ? TaoRSNCGForget_Internal(tao) : SolveWithKSP(tao, radius));
  PetscCall(PetscLogEventEnd(TaoRSNCG_Direction, tao, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
