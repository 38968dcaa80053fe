/* What PETSc's Tao types need, beyond their own defaults, to find a model's MAP point. */
#include "src/inverse/search/search.h"
#include <fathom/hints.h>
#include <fathom/rocg.h>
#include <petsc/private/kspimpl.h>
#include <petsc/private/taolinesearchimpl.h>

/* From a poor start, a Newton step on an exponential gains only a factor of e. */
static const PetscInt mostNewtonSteps = 200;

/* Precise data take about one iteration of CG for each datum. */
static const PetscInt mostIterations = 500;

/* A step that gains more than this share of the cost is far from the minimum. */
static const PetscReal farGain = 0.01;

/*
  More-Thuente gives up at a trial whose solve fails. Armijo's search must go on until the step is lost in round-off, where
  it succeeds: after a failure, TAONTL crashes, and no type asks whether the point is the minimum.
*/
static PetscErrorCode Backtrack(TaoLineSearch ls)
{
  PetscBool stock;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ls, TAOLINESEARCHMT, &stock));
  if (!stock) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoLineSearchSetType(ls, TAOLINESEARCHARMIJO));
  /* These have options, but no setters. */
  ls->max_funcs = 300;
  ls->stepmin   = 1e-80;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  TAONTR and TAONTL insist on a CG that does not reorthogonalize, which the spectrum of precise data defeats. So KSPROCG solves
  each Newton system first, and the prior's covariance with the curvature that it finds is their preconditioner.
*/
static PetscErrorCode PCSetUp_Curvature(PC pc)
{
  Tao tao;
  KSP ksp;
  Mat H, P;
  Vec step;

  PetscFunctionBegin;
  PetscCall(PCGetApplicationContext(pc, &tao));
  PetscCall(PCShellGetContext(pc, &ksp));
  PetscCall(PCGetOperators(pc, &H, &P));
  PetscCall(KSPSetOperators(ksp, H, P));
  PetscCall(KSPROCGForgetPairs(ksp));
  PetscCall(VecDuplicate(tao->gradient, &step));
  PetscCall(KSPSolve(ksp, tao->gradient, step));
  PetscCall(VecDestroy(&step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Curvature(PC pc, Vec r, Vec z)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &ksp));
  PetscCall(KSPROCGApplyPreconditioner(ksp, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_Curvature(PC pc)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &ksp));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the norm of the prior's covariance, a residual bounds what is left to gain. */
static PetscErrorCode PreferNaturalNorm(KSP ksp)
{
  return KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 4);
}

static PetscErrorCode UseROCG(KSP ksp)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPSetType(ksp, KSPROCG));
  PetscCall(PreferNaturalNorm(ksp));
  PetscObjectParameterSetDefault(ksp, max_it, mostIterations);
  PetscObjectParameterSetDefault(ksp, divtol, PETSC_MAX_REAL);
  PetscCall(KSPSetConvergedNegativeCurvature(ksp, PETSC_TRUE));
  PetscCall(KSPROCGSetMaxVectors(ksp, mostIterations));
  PetscCall(KSPROCGSetRestartOnDrift(ksp, PETSC_FALSE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCMAT));
  PetscCall(PCMatSetApplyOperation(pc, MATOP_SOLVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseCurvature(Tao tao, PC pc)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)tao), &ksp));
  PetscCall(UseROCG(ksp));
  PetscCall(KSPROCGSetMaxPairs(ksp, mostIterations));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetName(pc, "the prior's covariance, updated by the curvature along the gradient"));
  PetscCall(PCSetApplicationContext(pc, tao));
  PetscCall(PCShellSetContext(pc, ksp));
  PetscCall(PCShellSetSetUp(pc, PCSetUp_Curvature));
  PetscCall(PCShellSetApply(pc, PCApply_Curvature));
  PetscCall(PCShellSetDestroy(pc, PCDestroy_Curvature));
  PetscCall(PreferNaturalNorm(tao->ksp));
  PetscObjectParameterSetDefault(tao->ksp, rtol, 1e-2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless the user has chosen a preconditioner. */
static PetscErrorCode ChooseLinearSolver(Tao tao)
{
  const PetscObject ksp = (PetscObject)tao->ksp;
  PetscBool         solves, nls, stock, given;
  PCType            type;
  PC                pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(tao->ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  PetscCall(MatHasOperation(tao->hessian_pre, MATOP_SOLVE, &solves));
  if (type || !solves) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAONLS, &nls));
  PetscCall(PetscObjectTypeCompare(ksp, KSPSTCG, &stock));
  PetscCall(PetscOptionsHasName(ksp->options, ksp->prefix, "-ksp_type", &given));
  PetscCall(nls && stock && !given ? UseROCG(tao->ksp) : UseCurvature(tao, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  BFGS starts from the prior, and must remember about one pair for each direction that the data inform. TAOLMVM keeps its
  matrix to itself, so the length of its memory can only be given as an option.
*/
static PetscErrorCode Remember(Tao tao)
{
  const char history[] = "-tao_lmvm_mat_lmvm_hist_size";
  PetscBool  given;

  PetscFunctionBegin;
  PetscCall(TaoLMVMSetH0(tao, tao->hessian_pre));
  PetscCall(PetscOptionsHasName(NULL, NULL, history, &given));
  if (given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsSetValue(NULL, history, "200"));
  PetscObjectOptionsBegin((PetscObject)tao);
  PetscUseTypeMethod(tao, setfromoptions, PetscOptionsObject);
  PetscOptionsEnd();
  PetscCall(PetscOptionsClearValue(NULL, history));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SearchAdapt(Tao tao, FathomSearch *search)
{
  const PetscObject object = (PetscObject)tao;
  PetscBool         adapted, newton, lmvm, given;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare(object, search->type, &adapted));
  if (adapted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscStrncpy(search->type, object->type_name, sizeof(search->type)));
  if (tao->ops->convergencetest == TaoDefaultConvergenceTest) PetscCall(TaoSetConvergenceTest(tao, SearchTest, NULL));
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-tao_max_it", &given));
  if (tao->ksp && !given && tao->max_it < mostNewtonSteps) PetscObjectParameterSetDefault(tao, max_it, mostNewtonSteps);
  PetscCall(PetscObjectTypeCompareAny(object, &newton, TAONLS, TAONTR, TAONTL, ""));
  PetscCall(PetscObjectTypeCompare(object, TAOLMVM, &lmvm));
  if (newton || lmvm) PetscCall(Backtrack(tao->linesearch));
  if (newton) PetscCall(ChooseLinearSolver(tao));
  if (lmvm) PetscCall(Remember(tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Far from the minimum the full Hessian is indefinite, and an exact solve with either Hessian leads far astray. */
PetscErrorCode SearchPrepareStep(Tao tao, PetscReal gain)
{
  KSPConvergedReason reason;
  PetscBool          far, rocg;

  PetscFunctionBegin;
  if (!tao->ksp) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPGetConvergedReason(tao->ksp, &reason));
  far = (PetscBool)(!tao->niter || gain > farGain * tao->fc || reason == KSP_CONVERGED_NEG_CURVE);
  PetscCall(FathomMatSetGaussNewton(tao->hessian, (PetscBool)(far && !tao->reason)));
  PetscCall(PetscObjectTypeCompare((PetscObject)tao->ksp, KSPROCG, &rocg));
  if (rocg && !tao->reason)
    PetscObjectParameterSetDefault(tao->ksp, rtol,
                                   PetscClipInterval(PetscSqrtReal(tao->residual / tao->gnorm0), 1e-5, 0.5));
  PetscFunctionReturn(PETSC_SUCCESS);
}
