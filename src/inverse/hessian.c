/*
  FathomModel: the reduced Hessian, as a Mat. With v minus the state's sensitivity and q the incremental adjoint,
    A v = C x,    A^T q = W_uu v - W_um x,    H x = C^T q - W_um^T v + W_mm x + R x,
  where W_uu includes the misfit's Hessian. Gauss-Newton keeps that, and drops the rest of the W.
*/
#include "src/inverse/model.h"
#include "src/inverse/prior/coarse.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>

typedef struct {
  FathomModel model; /* which owns the Mat */
  PetscBool   withPrior, gaussNewton;
  PetscReal   tolerance; /* that a solver has said will do */
} Hessian;

static PetscErrorCode AddExperiment(FathomModel model, PetscInt e, PetscBool gaussNewton, PetscReal rtol, Vec x, Vec y,
                                    PetscBool *converged)
{
  const FathomExperiment  *experiment = &model->experiments[e];
  const FathomPDE          pde        = experiment->pde;
  const FathomPDEPoint     at         = FathomModelGetPDEPoint(model, experiment, FATHOM_ANCHOR);
  const Vec                rhs = experiment->rhs, v = experiment->increment[0], q = experiment->increment[1];
  const FathomBlockProduct toAdjoint[]   = {{FATHOM_BLOCK_WUM, PETSC_FALSE, -1, x},
                                            {FATHOM_BLOCK_WUU, PETSC_FALSE, 1, v}};
  const FathomBlockProduct toParameter[] = {
    {FATHOM_BLOCK_C, PETSC_TRUE, 1, q}, {FATHOM_BLOCK_WUM, PETSC_TRUE, -1, v}, {FATHOM_BLOCK_WMM, PETSC_FALSE, 1, x}};

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(rhs));
  PetscCall(FathomPDEAddProducts_Private(pde, &at, 1, &(FathomBlockProduct){FATHOM_BLOCK_C, PETSC_FALSE, 1, x}, rhs));
  PetscCall(FathomPDESolveLinearized(pde, &at, PETSC_FALSE, rtol, rhs, v, converged));
  if (!*converged) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomModelSumMisfits_Private(model, e, PETSC_TRUE, v));
  if (!gaussNewton) PetscCall(FathomPDEAddProducts_Private(pde, &at, 2, toAdjoint, rhs));
  PetscCall(FathomPDESolveLinearized(pde, &at, PETSC_TRUE, rtol, rhs, q, converged));
  if (*converged) PetscCall(FathomPDEAddProducts_Private(pde, &at, gaussNewton ? 1 : 3, toParameter, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelAddMisfitHessian_Private(FathomModel model, PetscBool gaussNewton, PetscReal rtol, Vec x,
                                                   Vec y)
{
  PetscBool converged = model->points[FATHOM_ANCHOR].knows == FATHOM_KNOWS_GRADIENT;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments && converged; e++) {
    if (model->experiments[e].first == e) PetscCall(AddExperiment(model, e, gaussNewton, rtol, x, y, &converged));
  }
  PetscCall(VecFlag(y, !converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Hessian(Mat H, Vec x, Vec y)
{
  Hessian      *hessian;
  FathomModel   model;
  PetscBool     only;
  PetscLogEvent event;
  PetscReal     rtol;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(H, &hessian));
  model = hessian->model;
  PetscCheck(model, PetscObjectComm((PetscObject)H), PETSC_ERR_ARG_WRONGSTATE,
             "The FathomModel of this Hessian has been destroyed");
  PetscCall(FathomModelRefreshAnchor_Private(model));
  PetscCall(FathomModelGetGaussNewton(model, &only));
  if (only && !model->gaussNewton && !model->warned) {
    PetscCall(PetscFPrintf(PetscObjectComm((PetscObject)H), PETSC_STDERR,
                           "Warning: a PDE has no second derivatives, so every Hessian is the Gauss-Newton one; "
                           "-model_gauss_newton accepts that\n"));
    model->warned = PETSC_TRUE;
  }
  PetscCall(PetscLogEventRegister("ModelHessian", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  rtol = PetscMax(model->incrementalTolerance, hessian->tolerance);
  PetscCall(hessian->withPrior ? FathomPriorApplyPrecision(model->prior, rtol, x, y) : VecZeroEntries(y));
  PetscCall(FathomModelAddMisfitHessian_Private(model, only || hessian->gaussNewton, rtol, x, y));
  model->nApplications++;
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetGaussNewton_Hessian(Mat H, PetscBool gaussNewton)
{
  Hessian *hessian;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(H, &hessian));
  if (gaussNewton != hessian->gaussNewton) PetscCall(PetscObjectStateIncrease((PetscObject)H));
  hessian->gaussNewton = gaussNewton;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_Hessian(Mat H, PetscReal rtol)
{
  Hessian *hessian;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(H, &hessian));
  hessian->tolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Hessian(Mat H)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)H, FATHOM_MAT_SET_GAUSS_NEWTON, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)H, FATHOM_MAT_SET_TOLERANCE, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelCreateHessian_Private(FathomModel model, PetscBool withPrior, Mat *H)
{
  Hessian *hessian;

  PetscFunctionBegin;
  PetscCall(PetscNew(&hessian));
  *hessian = (Hessian){.model = model, .withPrior = withPrior};
  PetscCall(FathomMatCreateSymmetricShell(model->work, hessian, MatMult_Hessian, H));
  PetscCall(MatShellSetContextDestroy(*H, PetscCtxDestroyDefault));
  PetscCall(MatShellSetOperation(*H, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_Hessian));
  PetscCall(PetscObjectComposeFunction((PetscObject)*H, FATHOM_MAT_SET_GAUSS_NEWTON, FathomMatSetGaussNewton_Hessian));
  PetscCall(PetscObjectComposeFunction((PetscObject)*H, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Hessian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelReleaseHessian_Private(Mat *H)
{
  Hessian *hessian;

  PetscFunctionBegin;
  if (!*H) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatShellGetContext(*H, &hessian));
  hessian->model = NULL;
  PetscCall(MatDestroy(H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelGetHessians - Gets the Hessians of the cost and of the misfit alone

  Collective

  Input Parameter:
. model - the model

  Output Parameters:
+ H       - that of the cost, or pass `NULL`
- Hmisfit - that of the misfit, or pass `NULL`

  Level: intermediate

  Note:
  They are shells that the model owns, at the parameter of `FathomModelSetHessianPoint()`. Each takes the hints
  `FathomMatSetGaussNewton()` and `FathomMatSetTolerance()`. A product whose solves fail has infinite entries.

.seealso: `FathomModel`, `FathomModelSetIncrementalTolerance()`, `FathomModelGetHessianApplications()`
@*/
PetscErrorCode FathomModelGetHessians(FathomModel model, Mat *H, Mat *Hmisfit)
{
  PetscFunctionBegin;
  PetscCall(FathomModelSetUp(model));
  if (H) *H = model->hessian;
  if (Hmisfit) *Hmisfit = model->misfitHessian;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelGetHessianApplications - Gets how often a model's Hessians have been applied

  Not Collective

  Input Parameter:
. model - the model

  Output Parameter:
. n - the count

  Level: intermediate

.seealso: `FathomModel`, `FathomModelGetHessians()`
@*/
PetscErrorCode FathomModelGetHessianApplications(FathomModel model, PetscInt *n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscAssertPointer(n, 2);
  *n = model->nApplications;
  PetscFunctionReturn(PETSC_SUCCESS);
}
