/* FathomModel: the callbacks of a Tao. */
#include "src/inverse/search/search.h"
#include "src/linalg/shell.h"
#include "src/prior/interface/prior.h"
#include <fathom/hints.h>
#include "tao/rsncg/rsncg.h"
#include "src/parameter/parameter.h"

/* A coarser problem only gives a start, so this many times the model's decrement may be left in it. */
static const PetscReal coarseSlack     = 1e3;
static const PetscInt  mostCoarseSteps = 50;

PetscErrorCode SearchGet(Tao tao, FathomSearch **search)
{
  return PetscObjectContainerQuery((PetscObject)tao, "FathomSearch", (void **)search);
}

PetscErrorCode SearchEvaluateStart(Tao tao, Vec m)
{
  FathomSearch *search;
  PetscBool     native;
  int           k;

  PetscFunctionBegin;
  PetscCall(SearchGet(tao, &search));
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  PetscCall(ModelEvaluateTo(search->model, m, FATHOM_KNOWS_COST,
                            native ? TaoRSNCGChooseEvaluationTolerance_Internal(tao, 1) : 0, &k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves no more accurately than the optimizer needs. */
static PetscErrorCode Evaluate(Tao tao, FathomSearch *search, Vec m, FathomKnowledge wanted,
                               const FathomModelPoint **point)
{
  const FathomModel model = search->model;
  PetscReal         rtol;
  int               k;

  PetscFunctionBegin;
  /* The caller may have changed the type. */
  PetscCall(SearchAdapt(tao, search));
  PetscCall(TaoRSNCGGetEvaluationTolerance(tao, &rtol));
  PetscCall(ModelEvaluateTo(model, m, wanted, rtol, &k));
  *point = &model->points[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Objective(Tao tao, Vec m, PetscReal *cost, void *ctx)
{
  FathomSearch           *search = (FathomSearch *)ctx;
  const FathomModelPoint *point  = NULL;

  PetscFunctionBegin;
  PetscCall(Evaluate(tao, search, m, FATHOM_KNOWS_COST, &point));
  *cost = point->knows == FATHOM_KNOWS_FAILURE ? INFINITY : point->misfit + point->regularization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gradient(Tao tao, Vec m, Vec gradient, void *ctx)
{
  FathomSearch           *search = (FathomSearch *)ctx;
  const FathomModelPoint *point  = NULL;

  PetscFunctionBegin;
  PetscCall(Evaluate(tao, search, m, FATHOM_KNOWS_GRADIENT, &point));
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
  PetscCall(VecIsFinite_Internal(gradient, &finite));
  *cost = INFINITY;
  if (finite) PetscCall(Objective(tao, m, cost, ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(Tao tao, Vec m, PETSC_UNUSED Mat H, Mat P, void *ctx)
{
  FathomSearch  *search = (FathomSearch *)ctx;
  const PetscInt last   = tao->ksp_tot_its - search->before;

  PetscFunctionBegin;
  PetscCall(FathomModelSetHessianPoint(search->model, m));
  search->before = tao->ksp_tot_its;
  PetscCall(DualReview(tao, search, last));
  search->model->stepPrice = search->dual.n || last < 0 ? 0 : PetscMax(search->model->stepPrice, (PetscReal)last);

  /* This clears a shift. */
  PetscCall(MatAssemblyBegin(P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(P, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The preconditioning matrix is a shell around the prior's precision: TAONLS shifts its matrices, which would change the
  cost. Its solves also use the curvature that was found on coarser meshes.
*/
static PetscErrorCode GetPrecision(Mat P, Mat *R)
{
  FathomSearch *search;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &search));
  PetscCall(FathomPriorGetPrecision(search->model->prior, R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Preconditioning(Mat P, Vec x, Vec y)
{
  Mat R;

  PetscFunctionBegin;
  PetscCall(GetPrecision(P, &R));
  PetscCall(MatMult(R, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_Preconditioning(Mat P, Vec x, Vec y)
{
  FathomSearch *search;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &search));
  search->model->prior->parts->preconditions = PETSC_TRUE;
  PetscCall(InheritanceApply(&search->inheritance, search->model->prior, x, y));
  search->model->prior->parts->preconditions = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSolveGaussNewton_Preconditioning(Mat P, Vec gradient, PetscReal rtol, Vec step,
                                                                PetscInt *products, PetscBool *solved)
{
  FathomSearch *search;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &search));
  PetscCall(DualSolve(search, gradient, rtol, step, products, solved));
  if (*solved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelSolveByFactors(search->model, search->model->stepPrice, gradient, step, solved));
  *products += *solved;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatForgetCurvature_Preconditioning(Mat P)
{
  FathomSearch *search;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &search));
  PetscCall(InheritanceReset(&search->inheritance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_Preconditioning(Mat P, PetscReal rtol)
{
  Mat R;

  PetscFunctionBegin;
  PetscCall(GetPrecision(P, &R));
  PetscCall(FathomMatSetTolerance(R, rtol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Preconditioning(Mat P)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_SET_TOLERANCE, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_FORGET_CURVATURE, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_SOLVE_GAUSS_NEWTON, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePreconditioning(FathomSearch *search, Mat *P)
{
  PetscFunctionBegin;
  PetscCall(MatCreateSymmetricShell_Internal(search->model->work, search, MatMult_Preconditioning, P));
  PetscCall(MatShellSetOperation(*P, MATOP_SOLVE, (PetscErrorCodeFn *)MatSolve_Preconditioning));
  PetscCall(MatShellSetOperation(*P, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_Preconditioning));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_FORGET_CURVATURE, FathomMatForgetCurvature_Preconditioning));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Preconditioning));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_SOLVE_GAUSS_NEWTON,
                                       FathomMatSolveGaussNewton_Preconditioning));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetProblem(FathomModel model, PetscReal slack, Tao tao);

/* The coarse Tao alone holds its model, so that all of it is freed before the fine solve. */
static PetscErrorCode SetUpCoarse(Tao tao, Tao coarse, void *ctx)
{
  FathomModel model;
  Vec         start;
  Mat         T;

  PetscFunctionBegin;
  PetscCall(ModelCoarsen(((FathomSearch *)ctx)->model, tao->solution, &model, &T, &start));
  if (!model) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaoSetSolution(coarse, start));
  PetscCall(SetProblem(model, coarseSlack, coarse));
  PetscCall(TaoSetMaximumIterations(coarse, mostCoarseSteps));
  PetscCall(PetscObjectCompose((PetscObject)coarse, "FathomInterpolation", (PetscObject)T));
  PetscCall(VecDestroy(&start));
  PetscCall(MatDestroy(&T));
  PetscCall(FathomModelDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refine(PETSC_UNUSED Tao tao, Tao coarse, Vec change, Vec refined, void *ctx)
{
  FathomSearch *fine = (FathomSearch *)ctx, *below = NULL;
  Mat           T;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)coarse, "FathomInterpolation", (PetscObject *)&T));
  PetscCall(MatMult(T, change, refined));
  PetscCall(SearchGet(coarse, &below));
  fine->verdict.trusted = (PetscBool)(coarse->reason > 0 && !below->verdict.cutShort);
  PetscCall(DualInherit(coarse, below, fine));
  ModelInheritPrices(below->model, fine->model);

  if (!fine->dual.n)
    PetscCall(InheritanceSetUp(fine->model->prior, below->model->prior, T, &below->inheritance, coarse->ksp,
                               &fine->inheritance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroySearch(FathomCtxAddress address)
{
  FathomSearch **search = (FathomSearch **)address;

  PetscFunctionBegin;
  PetscCall(InheritanceReset(&(*search)->inheritance));
  PetscCall(DualReset(&(*search)->dual));
  PetscCall(SearchResetChecker(*search));
  PetscCall(FathomModelDestroy(&(*search)->model));
  PetscCall(PetscFree(*search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetFromOptions(PetscObject tao, PETSC_UNUSED PetscOptionItems PetscOptionsObject,
                                     PETSC_UNUSED void *ctx)
{
  FathomSearch *search = NULL;

  PetscFunctionBegin;
  PetscCall(SearchGet((Tao)tao, &search));
  PetscCall(SearchAdapt((Tao)tao, search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetProblem(FathomModel model, PetscReal slack, Tao tao)
{
  FathomSearch *search;
  PetscObject   holder;
  Mat           P, inverseMass;
  Vec           bounds[2] = {NULL, NULL};

  PetscFunctionBegin;
  PetscCall(PetscNew(&search));
  PetscCall(PetscObjectReference((PetscObject)model));
  *search = (FathomSearch){.model = model, .slack = slack, .verdict.decrement = INFINITY};
  PetscCall(PetscObjectContainerCompose((PetscObject)tao, "FathomSearch", search, DestroySearch));
  PetscCall(CreatePreconditioning(search, &P));
  /* The caller may keep that matrix longer than the Tao. */
  PetscCall(PetscObjectQuery((PetscObject)tao, "FathomSearch", &holder));
  PetscCall(PetscObjectCompose((PetscObject)P, "FathomSearch", holder));
  PetscCall(TaoSetObjective(tao, Objective, search));
  PetscCall(TaoSetGradient(tao, NULL, Gradient, search));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, ObjectiveAndGradient, search));
  PetscCall(TaoSetHessian(tao, model->hessian, P, Hessian, search));
  PetscCall(MatDestroy(&P));
  PetscCall(FathomPriorGetMass(model->prior, NULL, &inverseMass));
  PetscCall(TaoSetGradientNorm(tao, inverseMass));
  PetscCall(TaoRSNCGSetCoarsening(tao, &(TaoRSNCGCoarsening){SetUpCoarse, Refine}, search));
  if (model->parameter) PetscCall(ParameterCreateBounds(model->parameter, bounds));
  if (bounds[0]) PetscCall(TaoSetVariableBounds(tao, bounds[0], bounds[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&bounds[k]));
  PetscCall(TaoSetTolerances(tao, 1e-12, 0, 1e-6));
  PetscCall(SearchAdapt(tao, search));
  PetscCall(PetscObjectAddOptionsHandler((PetscObject)tao, SetFromOptions, NULL, NULL));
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
  gradient norm of the inverse mass matrix. Whatever its type, it has converged when the Newton decrement is below
  `FathomModelSetDecrementTolerance()` and the gradient has fallen by 1e-6, or as far as round-off lets it. A saddle point
  that is found ends the solve with `TAO_DIVERGED_USER`. A test of the caller's own takes the place of all this.

  Newton methods may take 200 steps. `TAONLS`, `TAONTR`, `TAONTL` and `TAOLMVM` are preconditioned by the prior, and
  search lines by backtracking.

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
  PetscCall(ModelGetGaussNewton(model, &gaussNewton));
  if (gaussNewton) PetscCall(TaoRSNCGSetGaussNewtonSteps(tao, PETSC_INT_MAX));
  PetscCall(TaoGetSolution(tao, &m));
  if (!m) {
    PetscCall(FathomPriorGetMean(model->prior, &mean));
    PetscCall(VecDuplicate(mean, &m));
    PetscCall(VecCopy(mean, m));
    PetscCall(TaoSetSolution(tao, m));
    PetscCall(VecDestroy(&m));
  }
  PetscCall(SetProblem(model, 1, tao));
  PetscCall(TaoRSNCGSetAccelerated(tao, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoCountActive_Internal(Tao tao, PetscInt *n)
{
  Vec m, bounds[2];

  PetscFunctionBegin;
  *n = 0;
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(TaoGetVariableBounds(tao, &bounds[0], &bounds[1]));
  for (int k = 0; k < 2 && bounds[k]; k++) {
    IS       active;
    PetscInt size;

    PetscCall(VecWhichEqual(m, bounds[k], &active));
    PetscCall(ISGetSize(active, &size));
    PetscCall(ISDestroy(&active));
    *n += size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
