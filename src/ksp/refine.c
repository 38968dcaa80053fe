/*
  KSPREFINE: each pass solves for a correction with a single-precision matrix, to the six digits that this can give, and
  then takes the residual from the double-precision one. The last pass is asked for what is still missing and no more, so
  the passes together take about the iterations of one solve.
*/
#include "src/ksp/refineimpl.h"
#include "src/linalg/array.h"
#include <petsc/private/vecimpl.h>

FATHOM_INTERN PetscErrorCode KSPCreate_Refine(KSP ksp);

/* A pass aims at this share of the tolerance, leaving the rest for what rounding adds. */
static const PetscReal aim = 0.5;

static PetscLogEvent passEvent, roundEvent;

/* The inner KSP has other operators than the outer one, so it cannot hold the same PC: it gets a shell around it. */
static PetscErrorCode Precondition_Private(PC shell, PetscBool transpose, Vec b, Vec x)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(shell, &ksp));
  /* Each of these is the other during a transposed solve. */
  if (transpose == ksp->transpose_solve) PetscCall(KSP_PCApply(ksp, b, x));
  else PetscCall(KSP_PCApplyTranspose(ksp, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Outer(PC shell, Vec b, Vec x)
{
  return Precondition_Private(shell, PETSC_FALSE, b, x);
}

static PetscErrorCode PCApplyTranspose_Outer(PC shell, Vec b, Vec x)
{
  return Precondition_Private(shell, PETSC_TRUE, b, x);
}

static PetscErrorCode SetInnerPrefix_Private(KSP ksp, KSP inner)
{
  PetscFunctionBegin;
  PetscCall(KSPSetOptionsPrefix(inner, ((PetscObject)ksp)->prefix));
  PetscCall(KSPAppendOptionsPrefix(inner, "refine_"));
  PetscCall(PetscObjectSetOptions((PetscObject)inner, ((PetscObject)ksp)->options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInner_Private(KSP ksp, KSP *inner)
{
  PC shell;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)ksp), inner));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)*inner, (PetscObject)ksp, 1));
  PetscCall(KSPSetNestLevel(*inner, ksp->nestlevel + 1));
  PetscCall(SetInnerPrefix_Private(ksp, *inner));
  PetscCall(KSPSetNormType(*inner, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPGetPC(*inner, &shell));
  PetscCall(PCSetType(shell, PCSHELL));
  PetscCall(PCShellSetName(shell, "the preconditioner of the outer KSP"));
  PetscCall(PCShellSetContext(shell, ksp));
  PetscCall(PCShellSetApply(shell, PCApply_Outer));
  PetscCall(PCShellSetApplyTranspose(shell, PCApplyTranspose_Outer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The default method depends on the matrix, so the inner options wait for it. */
static PetscErrorCode ChooseMethod_Private(KSP ksp)
{
  KSP_Refine *refine = ksp->data;
  Mat         A;
  PetscBool   known, definite;

  PetscFunctionBegin;
  if (!((PetscObject)refine->inner)->type_name) {
    PetscCall(KSPGetOperators(ksp, &A, NULL));
    PetscCall(MatIsSPDKnown(A, &known, &definite));
    PetscCall(KSPSetType(refine->inner, known && definite ? KSPCG : KSPFGMRES));
  }
  if (refine->readOptions) {
    PetscCall(SetInnerPrefix_Private(ksp, refine->inner));
    PetscCall(KSPSetFromOptions(refine->inner));
  }
  refine->readOptions = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The preconditioner asks for the method before the solve. */
static PetscErrorCode KSPSetUp_Refine(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPSetWorkVecs(ksp, 3));
  PetscCall(ChooseMethod_Private(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* r = b - A x, without the part that no x can reach, which round-off leaves in it. */
static PetscErrorCode Residual_Private(KSP ksp, Mat A, Vec x, Vec r, PetscReal *norm)
{
  MatNullSpace unreachable;

  PetscFunctionBegin;
  if (x) {
    PetscCall(KSP_MatMult(ksp, A, x, r));
    PetscCall(VecAYPX(r, -1.0, ksp->vec_rhs));
  } else PetscCall(VecCopy(ksp->vec_rhs, r));
  PetscCall(ksp->transpose_solve ? MatGetNullSpace(A, &unreachable) : MatGetTransposeNullSpace(A, &unreachable));
  if (unreachable) PetscCall(MatNullSpaceRemove(unreachable, r));
  PetscCall(VecNorm(r, NORM_2, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test_Private(KSP ksp, PetscReal norm)
{
  PetscFunctionBegin;
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall(ksp->converged(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a residual that is well below the right-hand side is no more than the last bits of the solution cause. */
static PetscErrorCode IsRoundOff_Private(KSP ksp, Mat A, PetscReal norm, PetscBool *roundOff)
{
  const Vec     change = ksp->work[1], effect = ksp->work[2];
  const Vec     x = ksp->vec_sol;
  FathomVecView view;
  PetscReal     noise, load;

  PetscFunctionBegin;
  PetscCall(VecGetView_Internal(change, FATHOM_WRITE, &view));
  PetscCall(ArrayRandom(FATHOM_PRECISION_DOUBLE, x->map->n, x->map->rstart, NULL, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscCall(VecPointwiseMult(change, change, x));
  PetscCall(KSP_MatMult(ksp, A, change, effect));
  PetscCall(VecNorm(effect, NORM_2, &noise));
  PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &load));
  *roundOff = norm <= 4 * PETSC_MACHINE_EPSILON * noise && norm <= 0.1 * load;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Corrects x from the residual r, and gives the ratio by which that falls. A pass that gains nothing is undone, unless it
  merely ran out of iterations: the residual of CG may rise while the error falls. So may one that is all round-off, in the
  last pass.
*/
static PetscErrorCode Pass_Private(KSP ksp, Mat A, Mat S, PetscReal request, PetscBool last, PetscReal *norm,
                                   PetscReal *ratio)
{
  const KSP      inner = ((KSP_Refine *)ksp->data)->inner;
  const Vec      r = ksp->work[0], trial = ksp->work[1];
  const PetscInt left = ksp->max_it - ksp->its;
  PetscReal      next;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(passEvent, ksp, 0, 0, 0));
  PetscCall(KSPSetOperators(inner, S, S));
  /* A rounded matrix may hold a pass up for good, so that leaves iterations to a fallback. */
  PetscCall(
    KSPSetTolerances(inner, request, 0, PETSC_UNLIMITED, S == A ? left : PetscMax(left / 2, PetscMin(left, 100))));
  PetscCall(VecZeroEntries(trial));
  PetscCall(ksp->transpose_solve ? KSPSolveTranspose(inner, r, trial) : KSPSolve(inner, r, trial));
  ksp->its += PetscMax(inner->its, 1);
  PetscCall(VecAXPY(trial, 1.0, ksp->vec_sol));
  PetscCall(Residual_Private(ksp, A, trial, r, &next));
  *ratio = isfinite(next) ? next / *norm : PETSC_INFINITY;
  if (*ratio < 1 || (isfinite(next) && (ksp->its >= ksp->max_it || (last && inner->reason > 0)))) {
    PetscCall(VecCopy(trial, ksp->vec_sol));
    *norm = next;
  } else PetscCall(Residual_Private(ksp, A, ksp->vec_sol, r, norm));
  PetscCall(PetscLogEventEnd(passEvent, ksp, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns to double precision, or ends the solve. */
static PetscErrorCode Stall_Private(KSP ksp, PetscBool inSingle)
{
  KSP_Refine              *refine = ksp->data;
  const KSPConvergedReason cause  = refine->inner->reason;
  PCFailedReason           failed;

  PetscFunctionBegin;
  PetscCall(PCReduceFailedReason(ksp->pc));
  PetscCall(PCGetFailedReason(ksp->pc, &failed));
  PetscCall(
    PetscInfo(ksp, "Stalled at a residual of %g; the pass ended with %s\n", ksp->rnorm, KSPConvergedReasons[cause]));
  if (failed) ksp->reason = KSP_DIVERGED_PC_FAILED;
  else if (!inSingle || !refine->fallback) ksp->reason = cause < 0 ? cause : KSP_DIVERGED_BREAKDOWN;
  else {
    const char *prefix = ((PetscObject)ksp)->prefix;

    refine->stalled = PETSC_TRUE;
    PetscCall(
      PetscFPrintf(PetscObjectComm((PetscObject)ksp), PETSC_STDERR,
                   "Warning: -%sksp_type refine stalled at a residual of %g in single precision, and goes on in "
                   "double precision\n",
                   prefix ? prefix : "", ksp->rnorm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_Refine(KSP ksp)
{
  KSP_Refine *refine = ksp->data;
  Mat         A;
  PetscReal   norm, goal, deepest = refine->passTolerance;
  PetscBool   last = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(ChooseMethod_Private(ksp));
  PetscCall(PetscLogEventBegin(roundEvent, ksp, 0, 0, 0));
  PetscCall(KSPRefineUpdateMatrix_Internal(ksp));
  PetscCall(PetscLogEventEnd(roundEvent, ksp, 0, 0, 0));
  PetscCall(PetscArrayzero(refine->passes, 2));
  if (!refine->fallback) refine->stalled = PETSC_FALSE;
  ksp->its  = 0;
  ksp->ttol = 0;
  PetscCall(Residual_Private(ksp, A, ksp->guess_zero ? NULL : ksp->vec_sol, ksp->work[0], &norm));
  KSPCheckNorm(ksp, norm);
  PetscCall(Test_Private(ksp, norm));
  /* PETSc's own test states its goal; for another, the tolerances are a guess. */
  goal = ksp->ttol > 0 ? ksp->ttol : PetscMax(ksp->rtol * norm, ksp->abstol);
  while (!ksp->reason) {
    const Mat       S       = refine->stalled || last ? A : refine->single;
    const PetscReal missing = norm > goal ? aim * goal / norm : 0;
    const PetscReal request = PetscMax(deepest, PetscMin(missing, refine->stallRatio / 2));
    PetscReal       ratio   = 1;

    PetscCall(Pass_Private(ksp, A, S, request, last, &norm, &ratio));
    refine->passes[refine->stalled || last ? FATHOM_PRECISION_DOUBLE : FATHOM_PRECISION_SINGLE]++;
    PetscCall(Test_Private(ksp, norm));
    /* A pass that fell short shows how deep the next can usefully go. */
    deepest = PetscMax(refine->passTolerance, ratio / 10);
    if (ksp->reason) break;
    /* Round-off may bar the goal. A last pass with A then reaches it as any Krylov method does, by its recurrence. */
    if (last && refine->inner->reason > 0) ksp->reason = KSP_CONVERGED_ATOL;
    else if (last) PetscCall(Stall_Private(ksp, PETSC_FALSE));
    else if (ratio > request / aim) PetscCall(IsRoundOff_Private(ksp, A, norm, &last));
    if (last || ratio <= refine->stallRatio) continue;
    PetscCall(Stall_Private(ksp, S != A));
    deepest = refine->passTolerance;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPReset_Refine(KSP ksp)
{
  KSP_Refine *refine = ksp->data;

  PetscFunctionBegin;
  PetscCall(KSPReset(refine->inner));
  PetscCall(MatDestroy(&refine->single));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_Refine(KSP ksp)
{
  KSP_Refine *refine = ksp->data;

  PetscFunctionBegin;
  PetscCall(KSPDestroy(&refine->inner));
  PetscCall(MatDestroy(&refine->single));
  PetscCall(KSPDestroyDefault(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetFromOptions_Refine(KSP ksp, PetscOptionItems PetscOptionsObject)
{
  KSP_Refine *refine    = ksp->data;
  PetscReal   tolerance = refine->passTolerance, ratio = refine->stallRatio;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Iterative refinement options");
  PetscCall(PetscOptionsReal("-ksp_refine_pass_rtol", "Deepest reduction asked of one pass",
                             "KSPRefineSetPassTolerance", tolerance, &tolerance, NULL));
  PetscCall(PetscOptionsReal("-ksp_refine_stall_ratio", "A pass that leaves more of the residual has stalled",
                             "KSPRefineSetStallRatio", ratio, &ratio, NULL));
  PetscCall(PetscOptionsBool("-ksp_refine_fallback", "Go on in double precision after a stall, or else fail",
                             "KSPRefineSetFallback", refine->fallback, &refine->fallback, NULL));
  PetscCall(KSPRefineSetPassTolerance(ksp, tolerance));
  PetscCall(KSPRefineSetStallRatio(ksp, ratio));
  refine->readOptions = PETSC_TRUE;
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_Refine(KSP ksp, PetscViewer viewer)
{
  const KSP_Refine *refine = ksp->data;
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "deepest reduction of a pass: %g\n", refine->passTolerance));
  PetscCall(PetscViewerASCIIPrintf(viewer, "stall ratio: %g\n", refine->stallRatio));
  PetscCall(
    PetscViewerASCIIPrintf(viewer, "on a stall: %s\n", refine->fallback ? "fall back to double precision" : "fail"));
  PetscCall(PetscViewerASCIIPrintf(
    viewer, "passes of the last solve: %" PetscInt_FMT ", and %" PetscInt_FMT " after a fallback\n",
    refine->passes[FATHOM_PRECISION_SINGLE], refine->passes[FATHOM_PRECISION_DOUBLE]));
  PetscCall(KSPView(refine->inner, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPREFINE - Iterative refinement of a single-precision solve against double-precision residuals

  Options Database Keys:
+ -ksp_refine_pass_rtol rtol        - deepest reduction asked of one pass
. -ksp_refine_stall_ratio ratio     - a pass that leaves more of the residual has stalled
. -ksp_refine_fallback (true|false) - after a stall, go on in double precision with a warning, or fail with a reason
- -refine_ksp_type type             - the method of the passes: `KSPCG` if Amat is marked `MAT_SPD`, else `KSPFGMRES`

  Level: intermediate

  Notes:
  Residuals come from Amat. The passes use this solver's `PC`, and solve with Pmat in single precision if that is a
  `MATAIJSINGLE` or a `MATELEMENT`; otherwise with Amat in single precision, which for `MATAIJ` takes a copy. Given only a
  `MATAIJSINGLE`, the solver converges to the solution of that matrix as it is stored.

  The norm is that of the true residual. If round-off keeps it above the tolerance, a last pass runs in double precision,
  and the reason is `KSP_CONVERGED_ATOL`. Iterations are those of all passes together; monitors are called once a pass.

.seealso: `KSPRefineGetKSP()`, `KSPRefineSetPassTolerance()`, `KSPRefineSetStallRatio()`, `KSPRefineSetFallback()`,
          `KSPRefineGetPasses()`, `MATAIJSINGLE`, `PCAMGSINGLE`
M*/
PetscErrorCode KSPCreate_Refine(KSP ksp)
{
  KSP_Refine *refine;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("KSPRefinePass", KSP_CLASSID, &passEvent));
  PetscCall(PetscLogEventRegister("KSPRefineRound", KSP_CLASSID, &roundEvent));
  PetscCall(PetscNew(&refine));
  refine->passTolerance = 1e-6;
  refine->stallRatio    = 0.5;
  refine->fallback      = PETSC_TRUE;
  ksp->data             = refine;
  PetscCall(CreateInner_Private(ksp, &refine->inner));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 2));
  ksp->ops->setup          = KSPSetUp_Refine;
  ksp->ops->solve          = KSPSolve_Refine;
  ksp->ops->reset          = KSPReset_Refine;
  ksp->ops->destroy        = KSPDestroy_Refine;
  ksp->ops->setfromoptions = KSPSetFromOptions_Refine;
  ksp->ops->view           = KSPView_Refine;
  ksp->ops->buildsolution  = KSPBuildSolutionDefault;
  ksp->ops->buildresidual  = KSPBuildResidualDefault;
  PetscFunctionReturn(PETSC_SUCCESS);
}
