/* KSPROCG: its parameters and its place in PETSc. */
#include "src/ksp/rocg.h"

#define DEFAULT_MAX_VECTORS 200

PetscLogEvent KSPROCG_Orthogonalize, KSPROCG_Recycle;

PetscErrorCode KSPROCGGet_Internal(KSP ksp, PetscBool required, KSP_ROCG **cg)
{
  PetscBool match;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPROCG, &match));
  PetscCheck(match || !required, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONG, "The KSP is not of type rocg");
  *cg = match ? (KSP_ROCG *)ksp->data : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGSetMaxVectors - Sets how many residuals `KSPROCG` may store

  Logically Collective

  Input Parameters:
+ ksp - the solver
- n   - the bound, `PETSC_UNLIMITED`, or `PETSC_DETERMINE` for the default of 200; 0 gives plain CG

  Options Database Key:
. -ksp_rocg_max_vectors n - the bound

  Level: advanced

  Note:
  Each residual takes two vectors, which a host frees after the solve. Past the bound, residuals are orthogonalized against
  the first `n`.

.seealso: `KSPROCG`, `KSPROCGGetMaxVectors()`
@*/
PetscErrorCode KSPROCGSetMaxVectors(KSP ksp, PetscInt n)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  PetscValidLogicalCollectiveInt(ksp, n, 2);
  if (!cg) PetscFunctionReturn(PETSC_SUCCESS);
  if (n == PETSC_DETERMINE) n = DEFAULT_MAX_VECTORS;
  if (n == PETSC_UNLIMITED) n = PETSC_INT_MAX;
  PetscCheck(n >= 0, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of stored residuals cannot be %" PetscInt_FMT, n);
  if (n < cg->nAllocated) PetscCall(KSPReset_ROCG(ksp));
  cg->maxVectors = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGGetMaxVectors - Gets how many residuals `KSPROCG` may store

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. n - the bound

  Level: advanced

.seealso: `KSPROCG`, `KSPROCGSetMaxVectors()`
@*/
PetscErrorCode KSPROCGGetMaxVectors(KSP ksp, PetscInt *n)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscAssertPointer(n, 2);
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_TRUE, &cg));
  *n = cg->maxVectors;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGSetModifiedGramSchmidt - Sets whether `KSPROCG` projects out the stored residuals one at a time

  Logically Collective

  Input Parameters:
+ ksp      - the solver
- modified - true for modified Gram-Schmidt; false, the default, for classical

  Options Database Key:
. -ksp_rocg_modified_gram_schmidt - the choice

  Level: advanced

  Note:
  The classical form needs one reduction an iteration, the modified form one for each stored residual.

.seealso: `KSPROCG`
@*/
PetscErrorCode KSPROCGSetModifiedGramSchmidt(KSP ksp, PetscBool modified)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  PetscValidLogicalCollectiveBool(ksp, modified, 2);
  if (cg) cg->modified = modified;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGSetRestartOnDrift - Sets whether `KSPROCG` restarts when its residual parts from the true one

  Logically Collective

  Input Parameters:
+ ksp     - the solver
- restart - the choice; true by default

  Options Database Key:
. -ksp_rocg_restart_on_drift - the choice

  Level: advanced

  Note:
  The projections change the residual but not the solution. If the matrix or the preconditioner is applied with a
  relative error, the two part by about that error times the first residual. The solver tracks the gap and, when it
  reaches half of the residual, gives it back and restarts. Without restarts, a tolerance below that error is met in
  name only.

.seealso: `KSPROCG`
@*/
PetscErrorCode KSPROCGSetRestartOnDrift(KSP ksp, PetscBool restart)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  PetscValidLogicalCollectiveBool(ksp, restart, 2);
  if (cg) cg->restartOnDrift = restart;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGSetPreconditionedRadius - Sets the norm in which `KSPROCG` measures the step against the radius

  Logically Collective

  Input Parameters:
+ ksp            - the solver
- preconditioned - true for $(x^T B^{-1} x)^{1/2}$, with $B$ the preconditioner; false, the default, for the 2-norm

  Options Database Key:
. -ksp_rocg_preconditioned_radius - the choice

  Level: advanced

  Note:
  `KSPCGGetNormD()` answers in the same norm, for a solve from a zero guess.

.seealso: `KSPROCG`
@*/
PetscErrorCode KSPROCGSetPreconditionedRadius(KSP ksp, PetscBool preconditioned)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  PetscValidLogicalCollectiveBool(ksp, preconditioned, 2);
  if (cg) cg->preconditionedRadius = preconditioned;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCGSetRadius_ROCG(KSP ksp, PetscReal radius)
{
  PetscFunctionBegin;
  /* A radius whose square overflows, as Tao's "infinity" does, is none. */
  ((KSP_ROCG *)ksp->data)->radius = radius < PetscSqrtReal(PETSC_MAX_REAL) ? radius : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCGGetNormD_ROCG(KSP ksp, PetscReal *norm)
{
  PetscFunctionBegin;
  *norm = ((KSP_ROCG *)ksp->data)->stepNorm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCGGetObjFcn_ROCG(KSP ksp, PetscReal *objective)
{
  PetscFunctionBegin;
  *objective = ((KSP_ROCG *)ksp->data)->objective;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetUp_ROCG(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_ROCG(ksp));
  PetscCall(KSPSetWorkVecs(ksp, 4));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetFromOptions_ROCG(KSP ksp, PetscOptionItems PetscOptionsObject)
{
  KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  PetscInt  n = cg->maxVectors, pairs = cg->pairs.max;
  PetscReal radius = cg->radius;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "KSP ROCG options");
  PetscCall(PetscOptionsInt("-ksp_rocg_max_vectors", "Most residuals to store", "KSPROCGSetMaxVectors", n, &n, NULL));
  PetscCall(PetscOptionsBool("-ksp_rocg_modified_gram_schmidt", "Project out one residual at a time",
                             "KSPROCGSetModifiedGramSchmidt", cg->modified, &cg->modified, NULL));
  PetscCall(PetscOptionsBool("-ksp_rocg_restart_on_drift", "Restart when the residual parts from the true one",
                             "KSPROCGSetRestartOnDrift", cg->restartOnDrift, &cg->restartOnDrift, NULL));
  PetscCall(PetscOptionsBool("-ksp_rocg_preconditioned_radius", "Measure the step by the preconditioner's inverse",
                             "KSPROCGSetPreconditionedRadius", cg->preconditionedRadius, &cg->preconditionedRadius,
                             NULL));
  PetscCall(PetscOptionsInt("-ksp_rocg_max_pairs", "Most pairs to carry to later solves", "KSPROCGSetMaxPairs", pairs,
                            &pairs, NULL));
  PetscCall(PetscOptionsReal("-ksp_cg_radius", "Trust-region radius, or 0", "KSPCGSetRadius", radius, &radius, NULL));
  PetscOptionsHeadEnd();
  PetscCall(KSPROCGSetMaxVectors(ksp, n));
  PetscCall(KSPROCGSetMaxPairs(ksp, pairs));
  PetscCall(KSPCGSetRadius(ksp, radius));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_ROCG(KSP ksp, PetscViewer viewer)
{
  const KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  PetscBool       ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "  stored residuals: at most %" PetscInt_FMT ", %" PetscInt_FMT " needed so far\n",
                                   cg->maxVectors, cg->nAllocated));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  recycled pairs: at most %" PetscInt_FMT ", %" PetscInt_FMT " held\n",
                                   cg->pairs.max, cg->pairs.n));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  Gram-Schmidt: %s\n", cg->modified ? "modified" : "classical"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  restart on drift: %s, %" PetscInt_FMT " in the last solve\n",
                                   cg->restartOnDrift ? "yes" : "no", cg->nRestarts));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  radius: %g%s, in the %s\n", (double)cg->radius,
                                   cg->radius > 0 ? "" : " (none)",
                                   cg->preconditionedRadius ? "norm of the preconditioner's inverse" : "2-norm"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_ROCG(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_ROCG(ksp));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGSetRadius_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGGetNormD_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGGetObjFcn_C", NULL));
  PetscCall(KSPDestroyDefault(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPROCG - "rocg", conjugate gradients with reorthogonalized residuals

  Options Database Keys:
+ -ksp_rocg_max_vectors n         - the most residuals to store
. -ksp_rocg_max_pairs n           - the most pairs of vectors to carry from one solve to the next
. -ksp_rocg_modified_gram_schmidt - project them out one at a time
. -ksp_rocg_restart_on_drift      - restart when the residual parts from the true one
. -ksp_rocg_preconditioned_radius - measure the step in the norm of the preconditioner's inverse
- -ksp_cg_radius radius           - the trust-region radius

  Level: intermediate

  Notes:
  The matrix and the preconditioner must be symmetric and positive definite. Rounding makes `KSPCG` find large, isolated
  eigenvalues again and again; this method finds each once, for two vectors an iteration and no further product.

  With a radius from `KSPCGSetRadius()`, the solve starts from zero and stops at the boundary, with the reason
  `KSP_CONVERGED_STEP_LENGTH` or `KSP_CONVERGED_NEG_CURVE`. Without one, negative curvature is a failure unless
  `KSPSetConvergedNegativeCurvature()` is on; the solve then returns its last iterate, or at the first iteration the
  preconditioned right-hand side.

.seealso: `KSPCG`, `KSPSTCG`, `KSPFCG`, `TAORSNCG`, `KSPROCGSetMaxVectors()`, `KSPCGGetNormD()`, `KSPCGGetObjFcn()`
M*/
PetscErrorCode KSPCreate_ROCG(KSP ksp)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("KSPROCGOrthog", KSP_CLASSID, &KSPROCG_Orthogonalize));
  PetscCall(PetscLogEventRegister("KSPROCGRecycle", KSP_CLASSID, &KSPROCG_Recycle));
  PetscCall(PetscNew(&cg));
  cg->maxVectors     = DEFAULT_MAX_VECTORS;
  cg->restartOnDrift = PETSC_TRUE;
  ksp->data          = cg;

  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));

  ksp->ops->setup                        = KSPSetUp_ROCG;
  ksp->ops->solve                        = KSPSolve_ROCG;
  ksp->ops->reset                        = KSPReset_ROCG;
  ksp->ops->destroy                      = KSPDestroy_ROCG;
  ksp->ops->view                         = KSPView_ROCG;
  ksp->ops->setfromoptions               = KSPSetFromOptions_ROCG;
  ksp->ops->computeeigenvalues           = KSPComputeEigenvalues_ROCG;
  ksp->ops->computeextremesingularvalues = KSPComputeExtremeSingularValues_ROCG;
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGSetRadius_C", KSPCGSetRadius_ROCG));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGGetNormD_C", KSPCGGetNormD_ROCG));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPCGGetObjFcn_C", KSPCGGetObjFcn_ROCG));
  PetscFunctionReturn(PETSC_SUCCESS);
}
