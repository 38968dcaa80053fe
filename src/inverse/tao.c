/* FathomModel: the callbacks of a Tao. */
#include "src/inverse/model.h"
#include "src/inverse/prior/coarse.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>
#include <fathom/rsncg.h>

/* Solves no more accurately than the optimizer needs. */
static PetscErrorCode Evaluate(Tao tao, FathomModel model, Vec m, FathomKnowledge wanted,
                               const FathomModelPoint **point)
{
  PetscReal rtol;
  int       k;

  PetscFunctionBegin;
  PetscCall(TaoRSNCGGetEvaluationTolerance(tao, &rtol));
  PetscCall(FathomModelEvaluateTo_Private(model, m, wanted, rtol, &k));
  *point = &model->points[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Objective(Tao tao, Vec m, PetscReal *cost, void *ctx)
{
  const FathomModelPoint *point = NULL;

  PetscFunctionBegin;
  PetscCall(Evaluate(tao, (FathomModel)ctx, m, FATHOM_KNOWS_COST, &point));
  *cost = point->knows == FATHOM_KNOWS_FAILURE ? INFINITY : point->misfit + point->regularization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gradient(Tao tao, Vec m, Vec gradient, void *ctx)
{
  const FathomModelPoint *point = NULL;

  PetscFunctionBegin;
  PetscCall(Evaluate(tao, (FathomModel)ctx, m, FATHOM_KNOWS_GRADIENT, &point));
  PetscCall(VecWAXPY(gradient, 1, point->misfitGradient, point->priorGradient));
  PetscCall(VecFlag(gradient, point->knows == FATHOM_KNOWS_FAILURE));
  PetscFunctionReturn(PETSC_SUCCESS);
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

/*
  The Tao gets a stand-in for the prior's precision: TAONLS shifts its matrices, which would change the cost. Its solves
  also use the curvature that was found on coarser meshes.
*/
typedef struct {
  FathomModel       model;
  FathomInheritance inheritance;
} StandIn;

static PetscErrorCode GetPrecision(Mat P, Mat *R)
{
  StandIn *standIn;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &standIn));
  PetscCall(FathomPriorGetPrecision(standIn->model->prior, R));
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
  StandIn *standIn;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &standIn));
  PetscCall(FathomInheritanceApply(&standIn->inheritance, standIn->model->prior, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatForgetCurvature_StandIn(Mat P)
{
  StandIn *standIn;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &standIn));
  PetscCall(FathomInheritanceReset(&standIn->inheritance));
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
  PetscFunctionBegin;
  PetscCall(FathomMatForgetCurvature_StandIn(P));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_SET_TOLERANCE, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_FORGET_CURVATURE, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateStandIn(FathomModel model, Mat *P)
{
  StandIn *standIn;

  PetscFunctionBegin;
  PetscCall(PetscNew(&standIn));
  standIn->model = model;
  PetscCall(FathomMatCreateSymmetricShell(model->work, standIn, MatMult_StandIn, P));
  PetscCall(MatShellSetContextDestroy(*P, PetscCtxDestroyDefault));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_FORGET_CURVATURE, FathomMatForgetCurvature_StandIn));
  PetscCall(PetscObjectCompose((PetscObject)*P, "FathomModel", (PetscObject)model));
  PetscCall(MatShellSetOperation(*P, MATOP_SOLVE, (PetscErrorCodeFn *)MatSolve_StandIn));
  PetscCall(MatShellSetOperation(*P, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_StandIn));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_StandIn));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetProblem(FathomModel model, Tao tao);

/* Gives NULL if the caller has replaced the preconditioning matrix. */
static PetscErrorCode GetStandIn(Tao tao, StandIn **standIn)
{
  PetscErrorCode (*forget)(Mat) = NULL;
  Mat P;

  PetscFunctionBegin;
  *standIn = NULL;
  PetscCall(TaoGetHessian(tao, NULL, &P, NULL, NULL));
  if (P) PetscCall(PetscObjectQueryFunction((PetscObject)P, FATHOM_MAT_FORGET_CURVATURE, &forget));
  if (forget == FathomMatForgetCurvature_StandIn) PetscCall(MatShellGetContext(P, standIn));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coarse Tao alone holds its model, so that all of it is freed before the fine solve. */
static PetscErrorCode SetUpCoarse(Tao tao, Tao coarse, void *ctx)
{
  FathomModel model;
  Vec         m, start;
  Mat         T;

  PetscFunctionBegin;
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(FathomModelCoarsen_Private((FathomModel)ctx, m, &model, &T, &start));
  if (!model) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoSetSolution(coarse, start));
  PetscCall(SetProblem(model, coarse));
  PetscCall(PetscObjectCompose((PetscObject)coarse, "FathomInterpolation", (PetscObject)T));
  PetscCall(VecDestroy(&start));
  PetscCall(MatDestroy(&T));
  PetscCall(FathomModelDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refine(Tao tao, Tao coarse, Vec change, Vec refined, PETSC_UNUSED void *ctx)
{
  StandIn *fine = NULL, *below = NULL;
  Mat      T;
  KSP      ksp;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)coarse, "FathomInterpolation", (PetscObject *)&T));
  PetscCall(MatMult(T, change, refined));
  PetscCall(GetStandIn(tao, &fine));
  PetscCall(GetStandIn(coarse, &below));
  PetscCall(TaoGetKSP(coarse, &ksp));
  if (fine && below && ksp)
    PetscCall(
      FathomInheritanceSetUp(fine->model->prior, below->model->prior, T, &below->inheritance, ksp, &fine->inheritance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetProblem(FathomModel model, Tao tao)
{
  Mat P, inverseMass;

  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)tao, "FathomModel", (PetscObject)model));
  PetscCall(CreateStandIn(model, &P));
  PetscCall(FathomPriorGetMass(model->prior, NULL, &inverseMass));
  PetscCall(TaoSetObjective(tao, Objective, model));
  PetscCall(TaoSetGradient(tao, NULL, Gradient, model));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, ObjectiveAndGradient, model));
  PetscCall(TaoSetHessian(tao, model->hessian, P, Hessian, model));
  PetscCall(MatDestroy(&P));
  PetscCall(TaoSetGradientNorm(tao, inverseMass));
  PetscCall(TaoRSNCGSetCoarsening(tao, &(TaoRSNCGCoarsening){SetUpCoarse, Refine}, model));
  PetscCall(TaoSetTolerances(tao, 1e-12, 0, 1e-6));
  PetscCall(TaoSetMaximumIterations(tao, 50));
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

  Unless it has them already, its type becomes `TAORSNCG` and its solution a copy of the prior's mean. That type gets
  `TaoRSNCGSetAccelerated()`, and the same problem on the meshes that the model's was refined from.

.seealso: `FathomModel`, `TaoSolve()`, `TAORSNCG`
@*/
PetscErrorCode FathomModelSetUpTao(FathomModel model, Tao tao)
{
  TaoType   type;
  Vec       m, mean;
  PetscBool gaussNewton;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(tao, TAO_CLASSID, 2);
  PetscCall(FathomModelSetUp(model));
  PetscCall(CheckDerivativesFromOptions(model));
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
  PetscCall(SetProblem(model, tao));
  PetscCall(TaoRSNCGSetAccelerated(tao, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
