/* FathomModel: the callbacks of a Tao. */
#include "src/inverse/model.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>
#include <fathom/rsncg.h>

static PetscErrorCode Objective(PETSC_UNUSED Tao tao, Vec m, PetscReal *cost, void *ctx)
{
  PetscReal misfit, regularization;

  PetscFunctionBegin;
  PetscCall(FathomModelComputeCost((FathomModel)ctx, m, &misfit, &regularization));
  *cost = misfit + regularization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gradient(PETSC_UNUSED Tao tao, Vec m, Vec gradient, void *ctx)
{
  return FathomModelComputeGradient((FathomModel)ctx, m, gradient);
}

/* The cost is infinite if the adjoint solve fails, too: PETSc's line searches look at nothing else. */
static PetscErrorCode ObjectiveAndGradient(Tao tao, Vec m, PetscReal *cost, Vec gradient, void *ctx)
{
  PetscBool finite = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Gradient(tao, m, gradient, ctx));
  PetscCall(FathomVecIsFinite(gradient, &finite));
  *cost = INFINITY;
  if (finite) PetscCall(Objective(tao, m, cost, ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(PETSC_UNUSED Tao tao, Vec m, PETSC_UNUSED Mat H, Mat P, void *ctx)
{
  PetscFunctionBegin;
  PetscCall(FathomModelSetHessianPoint((FathomModel)ctx, m));
  /* This clears a shift. */
  PetscCall(MatAssemblyBegin(P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(P, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Tao gets a stand-in for the prior's precision: TAONLS shifts its matrices, which would change the cost. */
static PetscErrorCode GetPrecision(Mat P, Mat *R)
{
  FathomModel model;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &model));
  PetscCall(FathomPriorGetPrecision(model->prior, R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_StandIn(Mat P, Vec x, Vec y)
{
  Mat R;

  PetscFunctionBegin;
  PetscCall(GetPrecision(P, &R));
  PetscCall(MatMult(R, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_StandIn(Mat P, Vec x, Vec y)
{
  Mat R;

  PetscFunctionBegin;
  PetscCall(GetPrecision(P, &R));
  PetscCall(MatSolve(R, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_StandIn(Mat P, PetscReal rtol)
{
  Mat R;

  PetscFunctionBegin;
  PetscCall(GetPrecision(P, &R));
  PetscCall(FathomMatSetTolerance(R, rtol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_StandIn(Mat P)
{
  return PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_SET_TOLERANCE, NULL);
}

static PetscErrorCode CreateStandIn(FathomModel model, Mat *P)
{
  PetscFunctionBegin;
  PetscCall(FathomMatCreateSymmetricShell(model->work, model, MatMult_StandIn, P));
  PetscCall(PetscObjectCompose((PetscObject)*P, "FathomModel", (PetscObject)model));
  PetscCall(MatShellSetOperation(*P, MATOP_SOLVE, (PetscErrorCodeFn *)MatSolve_StandIn));
  PetscCall(MatShellSetOperation(*P, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_StandIn));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_StandIn));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDerivativesFromOptions(FathomModel model)
{
  const PetscObject object = (PetscObject)model;
  PetscViewer       viewer;
  PetscBool         given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsCreateViewer(PetscObjectComm(object), object->options, object->prefix,
                                     "-model_check_derivatives", &viewer, NULL, &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomModelCheckDerivatives(model, NULL, viewer, NULL));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetUpTao - Gives a `Tao` the problem of finding a model's MAP point

  Collective

  Input Parameters:
+ model - the model, which the `Tao` references
- tao   - the optimizer; call `TaoSetFromOptions()` afterwards

  Options Database Key:
. -model_check_derivatives viewer - first prints the table of `FathomModelCheckDerivatives()`, by default on standard output

  Level: beginner

  Notes:
  The `Tao` gets the cost, the gradient and the Hessian, the prior's precision as the preconditioning matrix, and the
  gradient norm of the inverse mass matrix. It stops when that has fallen by 1e-6, or after 50 steps.

  Unless it has them already, its type becomes `TAORSNCG` and its solution a copy of the prior's mean.

.seealso: `FathomModel`, `TaoSolve()`, `TAORSNCG`
@*/
PetscErrorCode FathomModelSetUpTao(FathomModel model, Tao tao)
{
  TaoType   type;
  Vec       m, mean;
  Mat       P, inverseMass;
  PetscBool gaussNewton;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(tao, TAO_CLASSID, 2);
  PetscCall(FathomModelSetUp(model));
  PetscCall(CheckDerivativesFromOptions(model));
  PetscCall(PetscObjectCompose((PetscObject)tao, "FathomModel", (PetscObject)model));
  PetscCall(TaoGetType(tao, &type));
  if (!type) PetscCall(TaoSetType(tao, TAORSNCG));
  PetscCall(FathomModelGetGaussNewton(model, &gaussNewton));
  if (gaussNewton) PetscCall(TaoRSNCGSetGaussNewtonSteps(tao, PETSC_INT_MAX));
  PetscCall(TaoGetSolution(tao, &m));
  if (!m) {
    PetscCall(FathomPriorGetMean(model->prior, &mean));
    PetscCall(VecDuplicate(mean, &m));
    PetscCall(VecCopy(mean, m));
    PetscCall(TaoSetSolution(tao, m));
    PetscCall(VecDestroy(&m));
  }
  PetscCall(CreateStandIn(model, &P));
  PetscCall(FathomPriorGetMass(model->prior, NULL, &inverseMass));
  PetscCall(TaoSetObjective(tao, Objective, model));
  PetscCall(TaoSetGradient(tao, NULL, Gradient, model));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, ObjectiveAndGradient, model));
  PetscCall(TaoSetHessian(tao, model->hessian, P, Hessian, model));
  PetscCall(MatDestroy(&P));
  PetscCall(TaoSetGradientNorm(tao, inverseMass));
  PetscCall(TaoSetTolerances(tao, 1e-12, 0, 1e-6));
  PetscCall(TaoSetMaximumIterations(tao, 50));
  PetscFunctionReturn(PETSC_SUCCESS);
}
