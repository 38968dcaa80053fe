/* FathomModel: the cost and its gradient, each computed once at a parameter. */
#include "src/inverse/model.h"

static PetscErrorCode GetVersion(FathomModel model, PetscObjectState *version)
{
  PetscObjectState part = 0;
  Vec              mean;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  *version = ((PetscObject)model->prior)->state + ((PetscObject)mean)->state;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    PetscCall(FathomPDEGetVersion_Private(model->experiments[e].pde, &part));
    *version += part;
    PetscCall(FathomMisfitGetVersion_Private(model->experiments[e].misfit, &part));
    *version += part;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveStates(FathomModel model, int k)
{
  FathomModelPoint *point     = &model->points[k];
  const PetscBool   anchored  = model->points[FATHOM_ANCHOR].knows >= FATHOM_KNOWS_COST;
  const PetscBool   solved    = point->knows >= FATHOM_KNOWS_COST;
  PetscBool         converged = PETSC_TRUE;
  PetscReal         misfit;
  Vec               mean;
  Mat               R;

  PetscFunctionBegin;
  point->knows  = FATHOM_KNOWS_FAILURE;
  point->misfit = 0;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    const FathomExperiment *experiment = &model->experiments[e];

    if (anchored) PetscCall(VecCopy(experiment->u[FATHOM_ANCHOR], experiment->u[k]));
    else if (!solved) PetscCall(VecZeroEntries(experiment->u[k]));
    PetscCall(FathomPDESolve(experiment->pde, point->m, experiment->u[k], &converged));
    if (!converged) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(FathomMisfitEvaluate(experiment->misfit, experiment->u[k], &misfit, NULL));
    point->misfit += misfit;
  }
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  PetscCall(FathomPriorGetPrecision(model->prior, &R));
  PetscCall(VecWAXPY(model->work, -1, mean, point->m));
  PetscCall(MatMult(R, model->work, point->gradient));
  PetscCall(VecDot(model->work, point->gradient, &point->regularization));
  point->regularization /= 2;
  if (!PetscIsInfOrNanReal(point->misfit + point->regularization)) point->knows = FATHOM_KNOWS_COST;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAdjoints(FathomModel model, int k)
{
  FathomModelPoint *point = &model->points[k];
  PetscBool         converged;
  PetscLogEvent     event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("ModelGradient", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  point->knows = FATHOM_KNOWS_GRADIENT;
  for (PetscInt e = 0; e < model->nExperiments && point->knows != FATHOM_KNOWS_FAILURE; e++) {
    const FathomExperiment *experiment = &model->experiments[e];
    const FathomPDEPoint    at         = FathomModelGetPDEPoint(model, experiment, k);

    PetscCall(FathomMisfitEvaluate(experiment->misfit, at.u, NULL, experiment->rhs));
    PetscCall(VecScale(experiment->rhs, -1));
    PetscCall(FathomPDESolveLinearized(experiment->pde, &at, PETSC_TRUE, 0, experiment->rhs, at.p, &converged));
    if (converged)
      PetscCall(FathomPDEApplyBlock(experiment->pde, &at, FATHOM_BLOCK_C, PETSC_TRUE, 1, at.p, point->gradient));
    else point->knows = FATHOM_KNOWS_FAILURE;
  }
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds m among the points, or makes it the trial, and learns as much there as is wanted. */
static PetscErrorCode Evaluate(FathomModel model, Vec m, FathomKnowledge wanted, int *k)
{
  PetscObjectState version = 0;
  PetscBool        found   = PETSC_FALSE;

  PetscFunctionBegin;
  *k = FATHOM_TRIAL;
  PetscValidHeaderSpecific(m, VEC_CLASSID, 2);
  PetscCall(FathomModelSetUp(model));
  PetscCall(GetVersion(model, &version));
  for (int i = 0; i < FATHOM_NUM_POINTS && !found; i++) {
    if (model->points[i].knows != FATHOM_KNOWS_NOTHING) PetscCall(VecEqual(m, model->points[i].m, &found));
    if (found) *k = i;
  }
  if (!found) PetscCall(VecCopy(m, model->points[*k].m));
  /* A failure is tried again: the caller may have changed the solver. */
  if (!found || model->points[*k].version != version || model->points[*k].knows == FATHOM_KNOWS_FAILURE)
    PetscCall(SolveStates(model, *k));
  model->points[*k].version = version;
  if (wanted == FATHOM_KNOWS_GRADIENT && model->points[*k].knows == FATHOM_KNOWS_COST)
    PetscCall(SolveAdjoints(model, *k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelRefreshAnchor_Private(FathomModel model)
{
  const FathomModelPoint *anchor  = &model->points[FATHOM_ANCHOR];
  PetscObjectState        version = 0;
  int                     k;

  PetscFunctionBegin;
  PetscCheck(anchor->knows != FATHOM_KNOWS_NOTHING, PetscObjectComm((PetscObject)model), PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomModelSetHessianPoint() before applying a Hessian");
  PetscCall(GetVersion(model, &version));
  if (anchor->version != version || anchor->knows == FATHOM_KNOWS_COST)
    PetscCall(Evaluate(model, anchor->m, FATHOM_KNOWS_GRADIENT, &k));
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
  PetscCall(Evaluate(model, m, FATHOM_KNOWS_COST, &k));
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
  PetscCall(Evaluate(model, m, FATHOM_KNOWS_GRADIENT, &k));
  PetscCall(VecCopy(model->points[k].gradient, gradient));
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
  PetscCall(Evaluate(model, m, FATHOM_KNOWS_COST, &k));
  PetscCall(VecCopy(model->experiments[e].u[k], u));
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
  PetscCall(Evaluate(model, m, FATHOM_KNOWS_GRADIENT, &k));
  if (k == FATHOM_ANCHOR) PetscFunctionReturn(PETSC_SUCCESS);
  Swap(FathomModelPoint, model->points);
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    Swap(Vec, model->experiments[e].u);
    Swap(Vec, model->experiments[e].p);
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)model->hessian));
  PetscCall(PetscObjectStateIncrease((PetscObject)model->misfitHessian));
  PetscFunctionReturn(PETSC_SUCCESS);
}
