/* FathomModel: the callbacks of a Tao. */
#include "src/inverse/model.h"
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

static PetscErrorCode ObjectiveAndGradient(Tao tao, Vec m, PetscReal *cost, Vec gradient, void *ctx)
{
  PetscFunctionBegin;
  PetscCall(Objective(tao, m, cost, ctx));
  if (PetscIsInfReal(*cost)) PetscCall(VecFlag(gradient, 1));
  else PetscCall(Gradient(tao, m, gradient, ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(PETSC_UNUSED Tao tao, Vec m, Mat H, PETSC_UNUSED Mat R, void *ctx)
{
  PetscFunctionBegin;
  PetscCall(FathomModelSetHessianPoint((FathomModel)ctx, m));
  /* This clears a shift, which PETSc's Newton methods add where the curvature is negative. */
  PetscCall(MatAssemblyBegin(H, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(H, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetUpTao - Gives a `Tao` the problem of finding a model's MAP point

  Collective

  Input Parameters:
+ model - the model, which the `Tao` references
- tao   - the optimizer; call `TaoSetFromOptions()` afterwards

  Level: beginner

  Notes:
  The `Tao` gets the cost, the gradient and the Hessian, the prior's precision as the preconditioning matrix, and the
  gradient norm of the inverse mass matrix. It stops when that has fallen by 1e-6, or after 50 steps.

  Unless it has them already, its type becomes `TAORSNCG` and its solution a copy of the prior's mean.

.seealso: `FathomModel`, `TaoSolve()`, `TAORSNCG`
@*/
PetscErrorCode FathomModelSetUpTao(FathomModel model, Tao tao)
{
  TaoType type;
  Vec     m, mean;
  Mat     R, inverseMass;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(tao, TAO_CLASSID, 2);
  PetscCall(FathomModelSetUp(model));
  PetscCall(PetscObjectCompose((PetscObject)tao, "FathomModel", (PetscObject)model));
  PetscCall(TaoGetType(tao, &type));
  if (!type) PetscCall(TaoSetType(tao, TAORSNCG));
  PetscCall(TaoGetSolution(tao, &m));
  if (!m) {
    PetscCall(FathomPriorGetMean(model->prior, &mean));
    PetscCall(VecDuplicate(mean, &m));
    PetscCall(VecCopy(mean, m));
    PetscCall(TaoSetSolution(tao, m));
    PetscCall(VecDestroy(&m));
  }
  PetscCall(FathomPriorGetPrecision(model->prior, &R));
  PetscCall(FathomPriorGetMass(model->prior, NULL, &inverseMass));
  PetscCall(TaoSetObjective(tao, Objective, model));
  PetscCall(TaoSetGradient(tao, NULL, Gradient, model));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, ObjectiveAndGradient, model));
  PetscCall(TaoSetHessian(tao, model->hessian, R, Hessian, model));
  PetscCall(TaoSetGradientNorm(tao, inverseMass));
  PetscCall(TaoSetTolerances(tao, 1e-12, 0, 1e-6));
  PetscCall(TaoSetMaximumIterations(tao, 50));
  PetscFunctionReturn(PETSC_SUCCESS);
}
