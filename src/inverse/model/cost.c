/* FathomModel: the cost and its gradient, each computed once at a parameter. */
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"

/* The error that loose solves may leave in the predicted data, in their standard deviations. */
static const PetscReal predictionError = 1e-4;

/* Says whether a part of the model has changed since a point was evaluated. One rank alone may have written to the data. */
static PetscErrorCode Compare(FathomModel model, const FathomModelPoint *point, FathomStamp *stamp, PetscBool *stale)
{
  Vec mean;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  *stamp = StampAdd(StampAdd(0, model->prior), mean);
  for (PetscInt e = 0; e < model->nExperiments; e++) *stamp = ExperimentStamp(*stamp, model->experiments[e]);
  *stale = *stamp != point->stamp;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, stale, 1, MPI_C_BOOL, MPI_LOR, model->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumCosts(FathomModel model, FathomSlot k, PetscReal rtol)
{
  FathomModelPoint     *point     = &model->points[k];
  const FathomSlot      nearby    = model->points[FATHOM_ANCHOR].knows >= FATHOM_KNOWS_COST ? FATHOM_ANCHOR : k;
  FathomExperimentPoint at        = {point->m, k,
                              model->points[nearby].knows >= FATHOM_KNOWS_COST ? nearby : FATHOM_NUM_POINTS, rtol};
  PetscBool             converged = PETSC_TRUE;
  PetscReal             cost;

  PetscFunctionBegin;
  point->knows     = FATHOM_KNOWS_FAILURE;
  point->misfit    = 0;
  point->tolerance = rtol;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    PetscUseTypeMethod(model->experiments[e], evaluate, &at, &cost, &converged);
    if (!converged) {
      PetscCall(PetscInfo(model, "The forward solve of experiment %" PetscInt_FMT " failed\n", e));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    point->misfit += cost;
  }
  PetscCall(PriorEvaluate(model->prior, rtol, point->m, model->work, &point->regularization, point->priorGradient));
  if (!PetscIsInfOrNanReal(point->misfit + point->regularization)) point->knows = FATHOM_KNOWS_COST;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelGetState(FathomModel model, int k, PetscInt e, Vec *u)
{
  const FathomExperimentPoint at = ModelPointOf(model, k);

  PetscFunctionBegin;
  PetscUseTypeMethod(model->entries[e].experiment, getstate, &at, model->entries[e].index, u);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelMeasureData(FathomModel model, PetscReal *size)
{
  PetscReal sum = 0, cost;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nEntries; e++) {
    PetscCall(MisfitEvaluateZero(ModelMisfitOf(model, e), &cost));
    sum += 2 * cost;
  }
  *size = PetscSqrtReal(sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumGradients(FathomModel model, FathomSlot k)
{
  FathomModelPoint     *point     = &model->points[k];
  FathomExperimentPoint at        = ModelPointOf(model, k);
  PetscBool             converged = PETSC_TRUE;
  PetscLogEvent         event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("ModelGradient", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  if (model->points[FATHOM_ANCHOR].knows == FATHOM_KNOWS_GRADIENT) at.nearby = FATHOM_ANCHOR;
  PetscCall(VecZeroEntries(point->misfitGradient));
  for (PetscInt e = 0; e < model->nExperiments && converged; e++) {
    PetscUseTypeMethod(model->experiments[e], gradient, &at, point->misfitGradient, &converged);
    if (!converged) PetscCall(PetscInfo(model, "The adjoint solve of experiment %" PetscInt_FMT " failed\n", e));
  }
  if (converged) PetscCall(VecIsFinite_Internal(point->misfitGradient, &converged));
  point->knows    = converged ? FATHOM_KNOWS_GRADIENT : FATHOM_KNOWS_FAILURE;
  point->balanced = PETSC_FALSE;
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
  PetscCall(VecCheckLike_Internal(m, "The parameter", model->work, "the prior's mean"));
  for (int i = 0; i < FATHOM_NUM_POINTS && !found; i++) {
    PetscCall(IsAt(model, &model->points[i], m, &found));
    if (found) *k = i;
  }
  point = &model->points[*k];
  PetscCall(Compare(model, point, &stamp, &stale));
  if (!found) PetscCall(VecCopy(m, point->m));
  /* A failure is tried again: the caller may have changed the solver. */
  if (!found || stale || point->knows == FATHOM_KNOWS_FAILURE || point->tolerance > loosest)
    PetscCall(SumCosts(model, *k, rtol));
  point->stamp = stamp;
  if (wanted == FATHOM_KNOWS_GRADIENT && point->knows == FATHOM_KNOWS_COST) PetscCall(SumGradients(model, *k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelEvaluate(FathomModel model, Vec m, FathomKnowledge wanted, int *k)
{
  return Evaluate(model, m, wanted, 0, 1, k);
}

PetscErrorCode ModelEvaluateTo(FathomModel model, Vec m, FathomKnowledge wanted, PetscReal rtol, int *k)
{
  PetscReal size = 0;

  PetscFunctionBegin;
  if (rtol > 0) PetscCall(ModelMeasureData(model, &size));
  if (rtol * size > predictionError) rtol = predictionError / size;
  PetscCall(Evaluate(model, m, wanted, rtol, rtol, k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelComputeMisfit(FathomModel model, Vec m, PetscInt e, PetscReal *misfit)
{
  Vec u;
  int k;

  PetscFunctionBegin;
  PetscCall(ModelEvaluate(model, m, FATHOM_KNOWS_COST, &k));
  *misfit = INFINITY;
  if (model->points[k].knows == FATHOM_KNOWS_FAILURE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelGetState(model, k, e, &u));
  PetscCall(FathomMisfitEvaluate(ModelMisfitOf(model, e), u, misfit, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelComputeMisfits(FathomModel model, Vec m, PetscReal *misfit, Vec gradient)
{
  int k;

  PetscFunctionBegin;
  PetscCall(ModelEvaluate(model, m, gradient ? FATHOM_KNOWS_GRADIENT : FATHOM_KNOWS_COST, &k));
  *misfit = ModelMisfitAt(model, k);
  if (gradient) PetscCall(VecCopy(model->points[k].misfitGradient, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelRefreshAnchor(FathomModel model)
{
  const FathomModelPoint *anchor = &model->points[FATHOM_ANCHOR];
  FathomStamp             stamp;
  PetscBool               stale = PETSC_TRUE;
  int                     k;

  PetscFunctionBegin;
  PetscCheck(anchor->knows != FATHOM_KNOWS_NOTHING, model->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomModelSetHessianPoint() before applying a Hessian");
  PetscCall(Compare(model, anchor, &stamp, &stale));
  if (stale || anchor->knows == FATHOM_KNOWS_COST)
    PetscCall(ModelEvaluate(model, anchor->m, FATHOM_KNOWS_GRADIENT, &k));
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
  PetscCall(ModelEvaluate(model, m, FATHOM_KNOWS_COST, &k));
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
  PetscCall(ModelEvaluate(model, m, FATHOM_KNOWS_GRADIENT, &k));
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
. u - the state, in time that at the end; its entries are infinite if the solve fails

  Level: beginner

.seealso: `FathomModel`, `FathomPDECreateVecs()`
@*/
PetscErrorCode FathomModelComputeState(FathomModel model, Vec m, PetscInt e, Vec u)
{
  FathomPDE pde;
  PetscBool converged;
  Vec       state;
  int       k;

  PetscFunctionBegin;
  PetscCall(FathomModelGetExperiment(model, e, &pde, NULL));
  PetscCall(FathomModelSetUp(model));
  if (pde && PDEIsTransient(pde)) PetscCall(FathomPDESolve(pde, m, u, &converged));
  else {
    PetscCall(ModelEvaluate(model, m, FATHOM_KNOWS_COST, &k));
    PetscCall(ModelGetState(model, k, e, &state));
    PetscCall(VecCopy(state, u));
    converged = (PetscBool)(model->points[k].knows != FATHOM_KNOWS_FAILURE);
  }
  PetscCall(VecFlag(u, !converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(ModelEvaluate(model, m, FATHOM_KNOWS_GRADIENT, &k));
  if (k != FATHOM_ANCHOR) {
    const FathomModelPoint anchor = model->points[FATHOM_ANCHOR];

    model->points[FATHOM_ANCHOR] = model->points[FATHOM_TRIAL];
    model->points[FATHOM_TRIAL]  = anchor;
    for (PetscInt e = 0; e < model->nExperiments; e++) PetscTryTypeMethod(model->experiments[e], swap);
  }
  PetscCall(PriorLinearize(model->prior, model->points[FATHOM_ANCHOR].m));
  PetscCall(ModelLoosenSensitivities(model, 1));
  /* This raises their states, and clears the shift that PETSc's Newton methods add where the curvature is negative. */
  for (int i = 0; i < 2; i++) {
    PetscCall(MatAssemblyBegin(i ? model->misfitHessian : model->hessian, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(i ? model->misfitHessian : model->hessian, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
