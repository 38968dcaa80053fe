/* FathomModel: the cost and its gradient, each computed once at a parameter. */
#include "src/inverse/model.h"
#include "src/inverse/prior/coarse.h"

/* Says whether a part of the model has changed since a point was evaluated. One rank alone may have written to the data. */
static PetscErrorCode Compare(FathomModel model, const FathomModelPoint *point, FathomStamp *stamp, PetscBool *stale)
{
  Vec mean;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  *stamp = FathomStampAdd(FathomStampAdd(0, model->prior), mean);
  for (PetscInt e = 0; e < model->nExperiments; e++)
    *stamp = FathomMisfitStamp(FathomPDEStamp(*stamp, model->experiments[e].pde), model->experiments[e].misfit);
  *stale = *stamp != point->stamp;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, stale, 1, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)model)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve that fails from a nearby state is tried from the PDE's guess, so a model solves all that a fresh one would. */
static PetscErrorCode SolveState(FathomPDE pde, Vec m, PetscReal rtol, Vec nearby, Vec u, PetscBool *converged)
{
  Vec guess;

  PetscFunctionBegin;
  if (nearby && (rtol > 0 || !FathomPDEIsLinear(pde))) {
    PetscCall(VecCopy(nearby, u));
    PetscCall(FathomPDESolve_Private(pde, m, (FathomEffort){rtol, PETSC_TRUE}, u, converged));
    if (*converged) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomPDEGetInitialGuess(pde, &guess));
  PetscCall(guess ? VecCopy(guess, u) : VecZeroEntries(u));
  PetscCall(FathomPDESolve_Private(pde, m, (FathomEffort){.rtol = rtol}, u, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveStates(FathomModel model, int k, PetscReal rtol)
{
  FathomModelPoint *point     = &model->points[k];
  const int         nearby    = model->points[FATHOM_ANCHOR].knows >= FATHOM_KNOWS_COST ? FATHOM_ANCHOR : k;
  const PetscBool   warm      = model->points[nearby].knows >= FATHOM_KNOWS_COST;
  PetscBool         converged = PETSC_TRUE;
  PetscReal         misfit;
  Vec               mean;

  PetscFunctionBegin;
  point->knows     = FATHOM_KNOWS_FAILURE;
  point->misfit    = 0;
  point->tolerance = rtol;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    const FathomExperiment *experiment = &model->experiments[e];
    const Vec              *u          = model->experiments[experiment->first].u;

    if (experiment->first == e)
      PetscCall(SolveState(experiment->pde, point->m, rtol, warm ? u[nearby] : NULL, u[k], &converged));
    if (!converged) {
      PetscCall(PetscInfo(model, "The forward solve of experiment %" PetscInt_FMT " failed\n", e));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    PetscCall(FathomMisfitEvaluate(experiment->misfit, u[k], &misfit, NULL));
    point->misfit += misfit;
  }
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  PetscCall(VecWAXPY(model->work, -1, mean, point->m));
  PetscCall(FathomPriorApplyPrecision(model->prior, rtol, model->work, point->priorGradient));
  PetscCall(VecDot(model->work, point->priorGradient, &point->regularization));
  point->regularization /= 2;
  if (!PetscIsInfOrNanReal(point->misfit + point->regularization)) point->knows = FATHOM_KNOWS_COST;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelSumMisfits_Private(FathomModel model, PetscInt e, PetscBool hessian, Vec x)
{
  const FathomExperiment *experiment = &model->experiments[e];

  PetscFunctionBegin;
  for (PetscInt i = e; i < model->nExperiments; i++) {
    const FathomMisfit misfit = model->experiments[i].misfit;
    const Vec          term   = i == e ? experiment->rhs : experiment->increment[1];

    if (model->experiments[i].first != e) continue;
    PetscCall(hessian ? FathomMisfitApplyHessian(misfit, x, term) : FathomMisfitEvaluate(misfit, x, NULL, term));
    if (i != e) PetscCall(VecAXPY(experiment->rhs, 1, term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelMeasureData_Private(FathomModel model, PetscReal *size)
{
  PetscReal sum = 0, cost;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    const Vec zero = model->experiments[model->experiments[e].first].rhs;

    PetscCall(VecZeroEntries(zero));
    PetscCall(FathomMisfitEvaluate(model->experiments[e].misfit, zero, &cost, NULL));
    sum += 2 * cost;
  }
  *size = PetscSqrtReal(sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAdjoints(FathomModel model, int k)
{
  FathomModelPoint       *point  = &model->points[k];
  const FathomModelPoint *anchor = &model->points[FATHOM_ANCHOR];
  /* The adjoint is proportional to the residual of the data, so the anchor's is a guess only once that has settled. */
  const FathomEffort effort    = {point->tolerance, point->tolerance > 0 && anchor->knows == FATHOM_KNOWS_GRADIENT &&
                                                      anchor->misfit < 1.5 * point->misfit};
  PetscBool          converged = PETSC_TRUE;
  PetscLogEvent      event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("ModelGradient", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  PetscCall(VecZeroEntries(point->misfitGradient));
  for (PetscInt e = 0; e < model->nExperiments && converged; e++) {
    const FathomExperiment *experiment = &model->experiments[e];
    const FathomPDEPoint    at         = FathomModelGetPDEPoint(model, experiment, k);

    if (experiment->first != e) continue;
    PetscCall(FathomModelSumMisfits_Private(model, e, PETSC_FALSE, at.u));
    PetscCall(VecScale(experiment->rhs, -1));
    if (effort.warm) PetscCall(VecCopy(experiment->p[FATHOM_ANCHOR], at.p));
    PetscCall(
      FathomPDESolveLinearized_Private(experiment->pde, &at, PETSC_TRUE, effort, experiment->rhs, at.p, &converged));
    if (converged)
      PetscCall(FathomPDEApplyBlock(experiment->pde, &at, FATHOM_BLOCK_C, PETSC_TRUE, 1, at.p, point->misfitGradient));
    else PetscCall(PetscInfo(model, "The adjoint solve of experiment %" PetscInt_FMT " failed\n", e));
  }
  if (converged) PetscCall(FathomVecIsFinite(point->misfitGradient, &converged));
  point->knows = converged ? FATHOM_KNOWS_GRADIENT : FATHOM_KNOWS_FAILURE;
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* VecEqual() would bring both vectors to the host. */
static PetscErrorCode IsAt(FathomModel model, const FathomModelPoint *point, Vec m, PetscBool *there)
{
  PetscReal distance;

  PetscFunctionBegin;
  *there = m == point->m;
  if (*there || point->knows == FATHOM_KNOWS_NOTHING) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecWAXPY(model->work, -1, point->m, m));
  PetscCall(VecNorm(model->work, NORM_1, &distance));
  *there = distance == 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New solves stop at rtol. What is known already is kept, unless its tolerance was above `loosest`. */
static PetscErrorCode Evaluate(FathomModel model, Vec m, FathomKnowledge wanted, PetscReal rtol, PetscReal loosest,
                               int *k)
{
  FathomModelPoint *point;
  FathomStamp       stamp = 0;
  PetscBool         found = PETSC_FALSE, stale = PETSC_TRUE;

  PetscFunctionBegin;
  *k = FATHOM_TRIAL;
  PetscValidHeaderSpecific(m, VEC_CLASSID, 2);
  PetscCall(FathomModelSetUp(model));
  PetscCall(FathomVecCheckLike(m, "The parameter", model->work, "the prior's mean"));
  for (int i = 0; i < FATHOM_NUM_POINTS && !found; i++) {
    PetscCall(IsAt(model, &model->points[i], m, &found));
    if (found) *k = i;
  }
  point = &model->points[*k];
  PetscCall(Compare(model, point, &stamp, &stale));
  if (!found) PetscCall(VecCopy(m, point->m));
  /* A failure is tried again: the caller may have changed the solver. */
  if (!found || stale || point->knows == FATHOM_KNOWS_FAILURE || point->tolerance > loosest)
    PetscCall(SolveStates(model, *k, rtol));
  point->stamp = stamp;
  if (wanted == FATHOM_KNOWS_GRADIENT && point->knows == FATHOM_KNOWS_COST) PetscCall(SolveAdjoints(model, *k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelEvaluate_Private(FathomModel model, Vec m, FathomKnowledge wanted, int *k)
{
  return Evaluate(model, m, wanted, 0, 1, k);
}

PetscErrorCode FathomModelEvaluateTo_Private(FathomModel model, Vec m, FathomKnowledge wanted, PetscReal rtol, int *k)
{
  return Evaluate(model, m, wanted, rtol, rtol, k);
}

PetscErrorCode FathomModelComputeMisfit_Private(FathomModel model, Vec m, PetscInt e, PetscReal *misfit)
{
  const FathomExperiment *experiment = &model->experiments[e];
  int                     k;

  PetscFunctionBegin;
  PetscCall(FathomModelEvaluate_Private(model, m, FATHOM_KNOWS_COST, &k));
  *misfit = INFINITY;
  if (model->points[k].knows == FATHOM_KNOWS_FAILURE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMisfitEvaluate(experiment->misfit, model->experiments[experiment->first].u[k], misfit, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelRefreshAnchor_Private(FathomModel model)
{
  const FathomModelPoint *anchor = &model->points[FATHOM_ANCHOR];
  FathomStamp             stamp;
  PetscBool               stale = PETSC_TRUE;
  int                     k;

  PetscFunctionBegin;
  PetscCheck(anchor->knows != FATHOM_KNOWS_NOTHING, PetscObjectComm((PetscObject)model), PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomModelSetHessianPoint() before applying a Hessian");
  PetscCall(Compare(model, anchor, &stamp, &stale));
  if (stale || anchor->knows == FATHOM_KNOWS_COST)
    PetscCall(FathomModelEvaluate_Private(model, anchor->m, FATHOM_KNOWS_GRADIENT, &k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelComputeCost - Computes the two parts of the cost, by a forward solve

  Collective

  Input Parameters:
+ model - the model
- m     - the parameter

  Output Parameters:
+ misfit         - the sum of the misfits, or pass `NULL`
- regularization - the prior's part, or pass `NULL`

  Level: beginner

  Note:
  Both are infinite if the solve fails. The model does not solve again at the parameter that it saw last, nor at that
  of its Hessian.

.seealso: `FathomModel`, `FathomModelComputeGradient()`
@*/
PetscErrorCode FathomModelComputeCost(FathomModel model, Vec m, PetscReal *misfit, PetscReal *regularization)
{
  const FathomModelPoint *point;
  int                     k;

  PetscFunctionBegin;
  PetscCall(FathomModelEvaluate_Private(model, m, FATHOM_KNOWS_COST, &k));
  point = &model->points[k];
  if (misfit) *misfit = point->knows == FATHOM_KNOWS_FAILURE ? INFINITY : point->misfit;
  if (regularization) *regularization = point->knows == FATHOM_KNOWS_FAILURE ? INFINITY : point->regularization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelComputeGradient - Computes the gradient of the cost, by an adjoint solve

  Collective

  Input Parameters:
+ model - the model
- m     - the parameter

  Output Parameter:
. gradient - the derivatives in the entries of `m`; they are infinite if a solve fails

  Level: beginner

.seealso: `FathomModel`, `FathomModelComputeCost()`, `FathomModelSetHessianPoint()`
@*/
PetscErrorCode FathomModelComputeGradient(FathomModel model, Vec m, Vec gradient)
{
  int k;

  PetscFunctionBegin;
  PetscCall(FathomModelEvaluate_Private(model, m, FATHOM_KNOWS_GRADIENT, &k));
  PetscCall(VecWAXPY(gradient, 1, model->points[k].misfitGradient, model->points[k].priorGradient));
  PetscCall(VecFlag(gradient, model->points[k].knows == FATHOM_KNOWS_FAILURE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelComputeState - Computes the state of an experiment

  Collective

  Input Parameters:
+ model - the model
. m     - the parameter
- e     - the number of the experiment

  Output Parameter:
. u - the state; its entries are infinite if the solve fails

  Level: beginner

.seealso: `FathomModel`, `FathomPDECreateVecs()`
@*/
PetscErrorCode FathomModelComputeState(FathomModel model, Vec m, PetscInt e, Vec u)
{
  int k;

  PetscFunctionBegin;
  PetscCall(FathomModelGetExperiment(model, e, NULL, NULL));
  PetscCall(FathomModelEvaluate_Private(model, m, FATHOM_KNOWS_COST, &k));
  PetscCall(VecCopy(model->experiments[model->experiments[e].first].u[k], u));
  PetscCall(VecFlag(u, model->points[k].knows == FATHOM_KNOWS_FAILURE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define Swap(Type, pair)                                                                                               \
  do {                                                                                                                 \
    const Type first_ = (pair)[0];                                                                                     \
    (pair)[0]         = (pair)[1];                                                                                     \
    (pair)[1]         = first_;                                                                                        \
  } while (0)

/*@
  FathomModelSetHessianPoint - Moves the model's Hessians to a parameter

  Collective

  Input Parameters:
+ model - the model
- m     - the parameter, which is copied

  Level: intermediate

  Note:
  They stay there while the cost and the gradient are computed elsewhere.

.seealso: `FathomModel`, `FathomModelGetHessians()`
@*/
PetscErrorCode FathomModelSetHessianPoint(FathomModel model, Vec m)
{
  int k;

  PetscFunctionBegin;
  PetscCall(FathomModelEvaluate_Private(model, m, FATHOM_KNOWS_GRADIENT, &k));
  if (k != FATHOM_ANCHOR) {
    Swap(FathomModelPoint, model->points);
    for (PetscInt e = 0; e < model->nExperiments; e++) {
      Swap(Vec, model->experiments[e].u);
      Swap(Vec, model->experiments[e].p);
    }
  }
  /* This raises their states, and clears the shift that PETSc's Newton methods add where the curvature is negative. */
  for (int i = 0; i < 2; i++) {
    PetscCall(MatAssemblyBegin(i ? model->misfitHessian : model->hessian, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(i ? model->misfitHessian : model->hessian, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
