/* FathomModel: the sum of the Hessians of its experiments and its prior, as a Mat. */
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"
#include "src/linalg/many.h"
#include "src/linalg/shell.h"
#include "src/sys/progress.h"
#include "src/ksp/passes.h"
#include <fathom/hints.h>

/* With fewer in each PDE, solves that keep more digits cost no time to speak of. */
enum { FEW_UNKNOWNS = 20000 };

typedef struct {
  FathomModel model; /* which owns the Mat */
  PetscBool   withPrior, exact, gaussNewton;
  PetscReal   tolerance; /* that a solver has said will do */
} Hessian;

static PetscErrorCode AddMisfitHessians(FathomModel model, PetscBool gaussNewton, PetscReal rtol, PetscInt n,
                                        const Vec x[], const Vec y[])
{
  PetscBool                   converged = model->points[FATHOM_ANCHOR].knows == FATHOM_KNOWS_GRADIENT;
  const FathomExperimentPoint at        = {model->points[FATHOM_ANCHOR].m, FATHOM_ANCHOR, FATHOM_NUM_POINTS, rtol};

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments && converged; e++) {
    const FathomExperiment experiment = model->experiments[e];

    PetscTryTypeMethod(experiment, hessians, &at, gaussNewton, n, x, y, &converged);
    for (PetscInt j = 0; j < n && !experiment->ops->hessians && converged; j++)
      PetscUseTypeMethod(experiment, hessian, &at, gaussNewton, x[j], y[j], &converged);
  }
  for (PetscInt j = 0; j < n; j++) PetscCall(VecFlag(y[j], !converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelAddMisfitHessian(FathomModel model, PetscBool gaussNewton, PetscReal rtol, Vec x, Vec y)
{
  return AddMisfitHessians(model, gaussNewton, rtol, 1, &x, &y);
}

/* An error in the gradient of a datum reaches the eigenvalues near 1 times about the size of the data, in their sigmas. */
static PetscErrorCode FindTolerance(FathomModel model, PetscReal factor, PetscReal *rtol)
{
  PetscReal size;

  PetscFunctionBegin;
  PetscCall(ModelMeasureData(model, &size));
  *rtol = PetscMin(100 * factor * model->incrementalTolerance / PetscMax(1, size / 1000), 1e-2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelLoosenSensitivities(FathomModel model, PetscReal factor)
{
  PetscReal rtol = 0;

  PetscFunctionBegin;
  PetscCall(FindTolerance(model, factor, &rtol));
  for (PetscInt e = 0; e < model->nExperiments; e++) model->experiments[e]->accuracy = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelFixSolves(FathomModel model, PetscBool fix, PetscReal *rtol)
{
  PetscBool all      = PETSC_TRUE;
  PetscInt  unknowns = 0;

  PetscFunctionBegin;
  *rtol = 0;
  if (fix) PetscCall(FindTolerance(model, 0.3, rtol));
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    const FathomPDE pde = model->experiments[e]->pde;
    PetscBool       can;
    KSP             ksp;

    if (!pde) continue;
    PetscCall(PetscObjectTypeCompare((PetscObject)model->experiments[e], FATHOMEXPERIMENTSTEADY, &can));
    if (can) PetscCall(PDETakesBundles(pde, &can));
    if (can) PetscCall(PDEGetKSP(pde, &ksp));
    if (can) PetscCall(KSPFixSteps_Internal(ksp, PDEIsStacked(pde) ? 0 : *rtol, &can));
    if (can) unknowns = PetscMax(unknowns, PDECountUnknowns(pde));
    all &= can;
  }
  if (*rtol > 0 && (!all || unknowns < FEW_UNKNOWNS)) PetscCall(ModelFixSolves(model, PETSC_FALSE, rtol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ModelExpectProducts(FathomModel model, PetscInt n)
{
  for (PetscInt e = 0; e < model->nExperiments; e++) model->experiments[e]->expected = n;
}

static PetscErrorCode FathomMatMultMany_Hessian(Mat H, PetscInt n, const Vec x[], const Vec y[])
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
  PetscCall(ProgressPoll(model->hdr.comm));
  PetscCall(ModelRefreshAnchor(model));
  PetscCall(ModelGetGaussNewton(model, &only));
  if (only && !model->gaussNewton && !model->warned) {
    PetscCall(PetscFPrintf(PetscObjectComm((PetscObject)H), PETSC_STDERR,
                           "Warning: a PDE has no second derivatives, so every Hessian is the Gauss-Newton one; "
                           "-model_gauss_newton accepts that\n"));
    model->warned = PETSC_TRUE;
  }
  PetscCall(PetscLogEventRegister("ModelHessian", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  rtol = PetscMax(hessian->exact ? 0 : model->incrementalTolerance, hessian->tolerance);
  for (PetscInt j = 0; j < n; j++)
    PetscCall(hessian->withPrior ? PriorApplyPrecision(model->prior, rtol, x[j], y[j]) : VecZeroEntries(y[j]));
  PetscCall(AddMisfitHessians(model, only || hessian->gaussNewton, rtol, n, x, y));
  model->nApplications += n;
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Hessian(Mat H, Vec x, Vec y)
{
  return FathomMatMultMany_Hessian(H, 1, &x, &y);
}

static PetscErrorCode FathomMatFavoursGaussNewton_Hessian(Mat H, PetscBool *favours)
{
  Hessian *hessian;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(H, &hessian));
  for (PetscInt e = 0; e < hessian->model->nExperiments; e++)
    *favours |= hessian->model->experiments[e]->favoursGaussNewton;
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
  PetscCall(PetscObjectComposeFunction((PetscObject)H, FATHOM_MAT_MULT_MANY, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)H, FATHOM_MAT_FAVOURS_GAUSS_NEWTON, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCreateHessian(FathomModel model, PetscBool withPrior, PetscBool exact, Mat *H)
{
  Hessian *hessian;

  PetscFunctionBegin;
  PetscCall(PetscNew(&hessian));
  *hessian = (Hessian){.model = model, .withPrior = withPrior, .exact = exact};
  PetscCall(MatCreateSymmetricShell_Internal(model->work, hessian, MatMult_Hessian, H));
  PetscCall(MatShellSetContextDestroy(*H, PetscCtxDestroyDefault));
  PetscCall(MatShellSetOperation(*H, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_Hessian));
  PetscCall(PetscObjectComposeFunction((PetscObject)*H, FATHOM_MAT_SET_GAUSS_NEWTON, FathomMatSetGaussNewton_Hessian));
  PetscCall(PetscObjectComposeFunction((PetscObject)*H, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Hessian));
  PetscCall(PetscObjectComposeFunction((PetscObject)*H, FATHOM_MAT_MULT_MANY, FathomMatMultMany_Hessian));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)*H, FATHOM_MAT_FAVOURS_GAUSS_NEWTON, FathomMatFavoursGaussNewton_Hessian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelReleaseHessian(Mat *H)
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
