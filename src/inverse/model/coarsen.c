/* FathomModel: the same problem on the mesh that its own was refined from. */
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"
#include "src/parameter/parameter.h"
#include "src/fem/cells.h"

/* Gives the composed misfits the offsets with which both models predict the same data at the start. */
static PetscErrorCode MatchPredictions(FathomModel model, Vec m, FathomModel coarse, Vec start)
{
  int fine = -1, below = -1;

  PetscFunctionBegin;
  for (PetscInt x = 0; x < model->nExperiments; x++) {
    const FathomExperiment experiments[] = {model->experiments[x], coarse->experiments[x]};

    for (PetscInt i = 0; i < experiments[0]->nMisfits; i++) {
      Vec u[2];

      if (!MisfitNeedsMatch(experiments[1]->misfits[i])) continue;
      if (fine < 0) PetscCall(ModelEvaluate(model, m, FATHOM_KNOWS_COST, &fine));
      if (below < 0) PetscCall(ModelEvaluate(coarse, start, FATHOM_KNOWS_COST, &below));
      const FathomExperimentPoint at[] = {ModelPointOf(model, fine), ModelPointOf(coarse, below)};

      for (int k = 0; k < 2; k++) PetscUseTypeMethod(experiments[k], getstate, &at[k], i, &u[k]);
      PetscCall(MisfitMatch(experiments[0]->misfits[i], u[0], experiments[1]->misfits[i], u[1]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenParts(FathomModel model, FathomCoarsening *coarsening, FathomModel coarse)
{
  FathomPrior prior = NULL;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments && !coarsening->whyNot; e++) {
    FathomExperiment experiment;

    PetscCall(ExperimentCoarsen(model->experiments[e], coarsening, &experiment));
    if (!coarsening->whyNot) PetscCall(FathomModelAppendExperiment(coarse, experiment));
    PetscCall(FathomExperimentDestroy(&experiment));
  }
  if (!model->parameter) PetscCall(PriorCoarsen(model->prior, coarsening, &prior));
  else if (!coarsening->whyNot) PetscCall(FathomModelSetParameter(coarse, (FathomParameter)coarsening->parameter));
  if (prior) PetscCall(FathomModelSetPrior(coarse, prior));
  PetscCall(FathomPriorDestroy(&prior));
  coarse->incrementalTolerance = model->incrementalTolerance;
  coarse->decrementTolerance   = model->decrementTolerance;
  coarse->memory               = model->memory;
  coarse->gaussNewton          = model->gaussNewton;
  coarse->coarseLimit          = model->coarseLimit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Coarsen(FathomModel model, FathomModel *coarse, Mat *T)
{
  FathomCoarsening coarsening = {0};
  FathomParameter  parameter  = NULL;
  PetscInt         size       = 0;
  DM               dm;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetDM(model->prior, &dm));
  if (model->parameter) PetscCall(ParameterCoarsen(model->parameter, &coarsening, &parameter));
  else PetscCall(CoarseningGetInterpolation(&coarsening, dm, T));
  if (parameter) *T = parameter->interpolation;
  if (*T) PetscCall(MatGetSize(*T, NULL, &size));
  if (!coarsening.whyNot && size < PetscMax(model->coarseLimit, 1)) coarsening.whyNot = "it would be too small";
  if (!coarsening.whyNot) {
    PetscCall(FathomModelCreate(model->hdr.comm, coarse));
    PetscCall(CoarsenParts(model, &coarsening, *coarse));
  }
  if (coarsening.whyNot) {
    PetscCall(PetscInfo(model, "There is no coarser problem: %s\n", coarsening.whyNot));
    PetscCall(FathomModelDestroy(coarse));
    *T = NULL;
  }
  PetscCall(PetscObjectReference((PetscObject)*T));
  PetscCall(CoarseningReset(&coarsening));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCoarsen(FathomModel model, Vec m, FathomModel *coarse, Mat *T, Vec *start)
{
  PetscLogEvent event;
  Vec           mean;
  DM            dm;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("ModelCoarsen", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  *start = NULL;
  PetscCall(PetscObjectReference((PetscObject)(*coarse = model->coarse)));
  PetscCall(PetscObjectReference((PetscObject)(*T = model->interpolation)));
  if (!model->coarse) PetscCall(Coarsen(model, coarse, T));
  if (*coarse) {
    PetscCall(FathomModelSetUp(*coarse));
    PetscCall(FathomPriorGetMean(model->prior, &mean));
    PetscCall(VecWAXPY(model->work, -1, mean, m));
    PetscCall(FathomPriorGetMean((*coarse)->prior, &mean));
    PetscCall(VecDuplicate(mean, start));
    PetscCall(RestrictField(*T, model->work, *start));
    PetscCall(VecAXPY(*start, 1, mean));
    if (!model->coarse) PetscCall(MatchPredictions(model, m, *coarse, *start));
    PetscCall(FathomPriorGetDM((*coarse)->prior, &dm));
    if (dm && !model->coarse) PetscCall(CellShapesForget(dm));
  }
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetCoarse - Gives a model the coarser one on which `TAORSNCG` solves first

  Collective

  Input Parameters:
+ model         - the model, with its parts
. coarse        - the same problem with fewer parameters, which may have a coarser one in turn; or `NULL`
- interpolation - from the coarse parameter to the fine one; it needs `MatMult()`, `MatMultAdd()` and `MatMultTranspose()`

  Level: advanced

  Note:
  A model of forms on a refined mesh makes its own, and frees it after use. Call this for a model of callbacks.

.seealso: `FathomModel`, `FathomModelSetCoarseLimit()`, `TaoRSNCGSetCoarseLevels()`
@*/
PetscErrorCode FathomModelSetCoarse(FathomModel model, FathomModel coarse, Mat interpolation)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  if (coarse) {
    const FathomModel models[] = {coarse, model};
    PetscInt          rows, columns;

    PetscValidHeaderSpecific(coarse, FATHOM_MODEL_CLASSID, 2);
    PetscValidHeaderSpecific(interpolation, MAT_CLASSID, 3);
    PetscCheck(model->prior && coarse->prior, model->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
               "Both models need their priors");
    PetscCall(MatGetSize(interpolation, &rows, &columns));
    PetscCheck(columns < rows, model->hdr.comm, PETSC_ERR_ARG_SIZ, "The coarse model must have fewer parameters");
    for (int k = 0; k < 2; k++) {
      Vec x, mean;

      PetscCall(MatCreateVecs(interpolation, k ? NULL : &x, k ? &x : NULL));
      PetscCall(FathomPriorGetMean(models[k]->prior, &mean));
      PetscCall(VecCheckLike_Internal(x, k ? "A column of the interpolation" : "A row of the interpolation", mean,
                                      k ? "the parameter" : "the coarse parameter"));
      PetscCall(VecDestroy(&x));
    }
  } else interpolation = NULL;
  PetscCall(PetscObjectReference((PetscObject)coarse));
  PetscCall(PetscObjectReference((PetscObject)interpolation));
  PetscCall(FathomModelDestroy(&model->coarse));
  PetscCall(MatDestroy(&model->interpolation));
  model->coarse        = coarse;
  model->interpolation = interpolation;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetCoarseLimit - Sets the fewest parameters of a coarser problem that a model makes of itself

  Logically Collective

  Input Parameters:
+ model - the model
- limit - the number, by default 500

  Options Database Key:
. -model_coarse_limit limit - the number

  Level: advanced

  Note:
  Raise it where coarse meshes miss the physics, or have so few cells on a rank that their solves are no faster.

.seealso: `FathomModel`, `TaoRSNCGSetCoarseLevels()`
@*/
PetscErrorCode FathomModelSetCoarseLimit(FathomModel model, PetscInt limit)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscValidLogicalCollectiveInt(model, limit, 2);
  PetscCheck(limit >= 0, model->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The size of a coarse problem cannot be %" PetscInt_FMT, limit);
  model->coarseLimit = limit;
  PetscFunctionReturn(PETSC_SUCCESS);
}
