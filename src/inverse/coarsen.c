/* FathomModel: the same problem on the mesh that its own was refined from. */
#include "mat/element/coarsen.h"
#include "src/fem/locate.h"
#include "src/inverse/misfit.h"
#include "src/inverse/model.h"
#include "src/inverse/pde.h"
#include "src/inverse/prior/coarse.h"
#include <fathom/multigrid.h>

/* Options are read again. Of what was set in code only the tolerances pass down: the rest may belong to the fine mesh. */
static PetscErrorCode CopySolvers(FathomPDE pde, FathomPDE coarse)
{
  PetscReal atol, rtol, other;
  PetscInt  steps, evaluations;
  PetscBool tied;
  KSP       ksp, coarseKSP;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(FathomPDESetOptionsPrefix(coarse, pde->hdr.prefix));
  PetscCall(FathomPDESetBlockMatType(coarse, pde->blockType));
  PetscCall(SNESGetTolerances(pde->snes, &atol, &rtol, &other, &steps, &evaluations));
  PetscCall(SNESSetTolerances(coarse->snes, atol, rtol, other, steps, evaluations));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(SNESGetKSP(coarse->snes, &coarseKSP));
  PetscCall(KSPGetTolerances(ksp, &rtol, &atol, &other, &steps));
  PetscCall(KSPSetTolerances(coarseKSP, rtol, atol, other, steps));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &tied, PCSHELL, PCMG, PCFIELDSPLIT, PCCOMPOSITE, PCBDDC, ""));
  if (pde->fromOptions && !tied) PetscCall(FathomPDESetFromOptions(coarse));
  PetscCall(KSPGetPC(coarseKSP, &pc));
  PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenPDE(FathomPDE pde, FathomCoarsening *coarsening, FathomPDE *coarse)
{
  MatNullSpace nullSpace = NULL;
  FathomForm   form      = NULL;
  DM           state;
  Vec          guess;

  PetscFunctionBegin;
  *coarse = NULL;
  if (pde->form) PetscCall(MatGetNullSpace(pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix, &nullSpace));
  if (!pde->form) coarsening->whyNot = "a PDE has callbacks";
  else if (nullSpace) coarsening->whyNot = "a Jacobian has a null space";
  else PetscCall(FathomFormCoarsen(pde->form, coarsening, &form));
  if (!form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPDECreate(pde->hdr.comm, coarse));
  PetscCall(FathomPDESetForm(*coarse, form));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(CopySolvers(pde, *coarse));
  /* The fine Jacobian has passed the test, and a coarse one that does not is no error of the caller's. */
  (*coarse)->regular = PETSC_TRUE;
  if (!pde->guess) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomFormGetDMs(pde->form, &state, NULL));
  PetscCall(FathomCoarseningRestrict(coarsening, state, pde->guess, &guess));
  PetscCall(FathomPDESetInitialGuess(*coarse, guess));
  PetscCall(VecDestroy(&guess));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Does nothing unless the data are values at points that all lie in the coarse mesh. */
static PetscErrorCode Relocate(FathomMisfit misfit, FathomMisfit coarse)
{
  FathomObservations points = misfit->points;
  FathomForm         form;
  DM                 state;
  PetscBool          inside = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(FathomMisfitGetForm(coarse, &form, &state));
  if (misfit->dim) PetscCall(FathomLocateAll(state, points.n, points.x, &inside));
  if (!inside) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(points.n, &points.values));
  PetscCall(FathomMisfitSetObservations(coarse, &points));
  PetscCall(PetscFree(points.values));
  PetscCall(VecCopy(misfit->data, coarse->data));
  if (misfit->sigmas) PetscCall(VecCopy(misfit->sigmas, coarse->sigmas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Observes the interpolated state. That leaves out the Dirichlet values, for which the offsets have yet to make up. */
static PetscErrorCode Compose(FathomMisfit misfit, Mat T, FathomMisfit coarse)
{
  Mat B = T;

  PetscFunctionBegin;
  if (misfit->B) {
    VecType type;

    PetscCall(MatCreateComposite(misfit->hdr.comm, 2, (Mat[]){T, misfit->B}, &B));
    PetscCall(MatCompositeSetType(B, MAT_COMPOSITE_MULTIPLICATIVE));
    PetscCall(VecGetType(misfit->data, &type));
    PetscCall(MatSetVecType(B, type));
  }
  PetscCall(FathomMisfitSetOperator(coarse, B, misfit->data, misfit->sigmas));
  if (misfit->B) PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenExperiment(FathomModel model, PetscInt e, FathomCoarsening *coarsening, FathomModel coarse)
{
  const FathomExperiment *experiment = &model->experiments[e];
  FathomMisfit            misfit;
  FathomPDE               pde = NULL;

  PetscFunctionBegin;
  if (experiment->first == e) PetscCall(CoarsenPDE(experiment->pde, coarsening, &pde));
  else PetscCall(PetscObjectReference((PetscObject)(pde = coarse->experiments[experiment->first].pde)));
  if (!pde) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMisfitCreate(model->hdr.comm, &misfit));
  PetscCall(FathomMisfitSetPDE(misfit, pde));
  misfit->noise = experiment->misfit->noise;
  PetscCall(Relocate(experiment->misfit, misfit));
  if (!misfit->data) {
    DM  state;
    Mat T;

    PetscCall(FathomFormGetDMs(experiment->pde->form, &state, NULL));
    PetscCall(FathomCoarseningGetInterpolation(coarsening, state, &T));
    PetscCall(Compose(experiment->misfit, T, misfit));
  }
  PetscCall(FathomMisfitSetUp(experiment->misfit));
  PetscCall(PetscObjectReference((PetscObject)(misfit->W = experiment->misfit->W)));
  if (misfit->W) PetscCall(VecDuplicate(misfit->data, &misfit->weighted));
  PetscCall(FathomModelAddExperiment(coarse, pde, misfit));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the composed misfits the offsets with which both models predict the same data at the start. */
static PetscErrorCode MatchPredictions(FathomModel model, Vec m, FathomModel coarse, Vec start)
{
  int fine = -1, below = -1;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    const FathomMisfit misfit = coarse->experiments[e].misfit;
    const PetscInt     first  = model->experiments[e].first;
    Vec                offsets;

    if (misfit->dim) continue;
    if (fine < 0) PetscCall(FathomModelEvaluate_Private(model, m, FATHOM_KNOWS_COST, &fine));
    if (below < 0) PetscCall(FathomModelEvaluate_Private(coarse, start, FATHOM_KNOWS_COST, &below));
    PetscCall(VecDuplicate(misfit->data, &offsets));
    PetscCall(FathomMisfitObserve(model->experiments[e].misfit, model->experiments[first].u[fine], offsets));
    PetscCall(FathomMisfitObserve(misfit, coarse->experiments[first].u[below], misfit->work));
    PetscCall(VecAXPY(offsets, -1, misfit->work));
    misfit->offsets = offsets;
    PetscCall(PetscObjectStateIncrease((PetscObject)misfit));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenParts(FathomModel model, FathomCoarsening *coarsening, FathomModel coarse)
{
  FathomPrior prior;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments && !coarsening->whyNot; e++)
    PetscCall(CoarsenExperiment(model, e, coarsening, coarse));
  PetscCall(FathomPriorCoarsen(model->prior, coarsening, &prior));
  if (prior) PetscCall(FathomModelSetPrior(coarse, prior));
  PetscCall(FathomPriorDestroy(&prior));
  coarse->incrementalTolerance = model->incrementalTolerance;
  coarse->decrementTolerance   = model->decrementTolerance;
  coarse->gaussNewton          = model->gaussNewton;
  coarse->coarseLimit          = model->coarseLimit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Coarsen(FathomModel model, FathomModel *coarse, Mat *T)
{
  FathomCoarsening coarsening = {0};
  PetscInt         size       = 0;
  DM               dm;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetDM(model->prior, &dm));
  PetscCall(FathomCoarseningGetInterpolation(&coarsening, dm, T));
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
  PetscCall(FathomCoarseningReset(&coarsening));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomModelCoarsen_Private(FathomModel model, Vec m, FathomModel *coarse, Mat *T, Vec *start)
{
  PetscLogEvent event;
  Vec           mean;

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
    PetscCall(FathomRestrict(*T, model->work, *start));
    PetscCall(VecAXPY(*start, 1, mean));
    if (!model->coarse) PetscCall(MatchPredictions(model, m, *coarse, *start));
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

.seealso: `FathomModel`, `FathomModelGetCoarse()`, `FathomModelSetCoarseLimit()`, `TaoRSNCGSetCoarseLevels()`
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
      PetscCall(FathomVecCheckLike(x, k ? "A column of the interpolation" : "A row of the interpolation", mean,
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
  FathomModelGetCoarse - Gets what `FathomModelSetCoarse()` sets

  Not Collective

  Input Parameter:
. model - the model

  Output Parameters:
+ coarse        - the coarser model, or `NULL` if none was set; or pass `NULL`
- interpolation - the matrix, or pass `NULL`

  Level: advanced

.seealso: `FathomModel`, `FathomModelSetCoarse()`
@*/
PetscErrorCode FathomModelGetCoarse(FathomModel model, FathomModel *coarse, Mat *interpolation)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  if (coarse) *coarse = model->coarse;
  if (interpolation) *interpolation = model->interpolation;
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

.seealso: `FathomModel`, `FathomModelGetCoarseLimit()`, `TaoRSNCGSetCoarseLevels()`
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

/*@
  FathomModelGetCoarseLimit - Gets what `FathomModelSetCoarseLimit()` sets

  Not Collective

  Input Parameter:
. model - the model

  Output Parameter:
. limit - the number

  Level: advanced

.seealso: `FathomModel`, `FathomModelSetCoarseLimit()`
@*/
PetscErrorCode FathomModelGetCoarseLimit(FathomModel model, PetscInt *limit)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscAssertPointer(limit, 2);
  *limit = model->coarseLimit;
  PetscFunctionReturn(PETSC_SUCCESS);
}
