/* FathomModel: its parts and its life cycle. */
#include "src/inverse/model/model.h"

PetscClassId FATHOM_MODEL_CLASSID;

#define ModelCheckNotSetUp(model)                                                                                      \
  PetscCheck(!(model)->work, PetscObjectComm((PetscObject)(model)), PETSC_ERR_ARG_WRONGSTATE,                          \
             "Cannot change the parts of a FathomModel once it is set up")

/*@
  FathomModelCreate - Creates a `FathomModel`

  Collective

  Input Parameter:
. comm - the communicator of the mesh

  Output Parameter:
. model - the model, which needs `FathomModelSetPrior()` and `FathomModelAddExperiment()`

  Level: beginner

.seealso: `FathomModel`, `FathomModelSetUpTao()`, `FathomModelDestroy()`
@*/
PetscErrorCode FathomModelCreate(MPI_Comm comm, FathomModel *model)
{
  PetscFunctionBegin;
  PetscAssertPointer(model, 2);
  PetscCall(ClassRegister("Fathom Model", &FATHOM_MODEL_CLASSID));
  PetscCall(PetscHeaderCreate(*model, FATHOM_MODEL_CLASSID, "FathomModel", "Inverse problem", "Fathom", comm,
                              FathomModelDestroy, FathomModelView));
  (*model)->incrementalTolerance = 1e-6;
  (*model)->decrementTolerance   = 1e-4;
  (*model)->memory               = 256;
  (*model)->coarseLimit          = 500;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetPrior - Sets the prior

  Collective

  Input Parameters:
+ model - the model
- prior - the prior, on the space of the parameter

  Level: beginner

.seealso: `FathomModel`, `FathomModelGetPrior()`
@*/
PetscErrorCode FathomModelSetPrior(FathomModel model, FathomPrior prior)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscValidHeader(prior, 2);
  ModelCheckNotSetUp(model);
  PetscCall(PetscObjectReference((PetscObject)prior));
  PetscCall(FathomPriorDestroy(&model->prior));
  PetscCall(FathomParameterDestroy(&model->parameter));
  model->prior = prior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomModelSetParameter - Gives a model its unknowns as a list of named blocks, and with them its prior

  Collective

  Input Parameters:
+ model     - the model
- parameter - the list, with all its blocks

  Level: beginner

  Note:
  Call this in place of `FathomModelSetPrior()`, and before `FathomModelAddForm()`, which passes the list on to its PDE.

.seealso: `FathomParameter`, `FathomPDESetParameter()`, `FathomModelGetParameter()`
@*/
PetscErrorCode FathomModelSetParameter(FathomModel model, FathomParameter parameter)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscValidHeader(parameter, 2);
  PetscCall(FathomParameterGetPrior(parameter, NULL, &prior));
  PetscCall(PetscObjectReference((PetscObject)parameter));
  PetscCall(FathomModelSetPrior(model, prior));
  model->parameter = parameter;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomModelGetParameter - Gets the named blocks of a model

  Not Collective

  Input Parameter:
. model - the model

  Output Parameter:
. parameter - their list, or `NULL` if it was given a prior instead

  Level: intermediate

.seealso: `FathomModelSetParameter()`, `FathomParameterGetBlock()`
@*/
PetscErrorCode FathomModelGetParameter(FathomModel model, FathomParameter *parameter)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  *parameter = model->parameter;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelGetPrior - Gets the prior

  Not Collective

  Input Parameter:
. model - the model

  Output Parameter:
. prior - the prior

  Level: beginner

.seealso: `FathomModel`, `FathomModelSetPrior()`
@*/
PetscErrorCode FathomModelGetPrior(FathomModel model, FathomPrior *prior)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscAssertPointer(prior, 2);
  *prior = model->prior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddEntry(FathomModel model, FathomExperiment experiment, PetscInt index)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((model->nEntries + 1) * sizeof(FathomModelEntry), &model->entries));
  model->entries[model->nEntries++] = (FathomModelEntry){experiment, index};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelAppendExperiment - Adds an experiment of any type to a model, before it is set up

  Logically Collective

  Input Parameters:
+ model      - the model
- experiment - an experiment that has all its misfits, and belongs to no other model

  Level: advanced

  Note:
  For `FathomModelGetExperiment()`, each of its misfits counts as one experiment. A `FathomStudy` needs a PDE in each.

.seealso: `FathomModel`, `FathomExperiment`, `FathomModelAddExperiment()`
@*/
PetscErrorCode FathomModelAppendExperiment(FathomModel model, FathomExperiment experiment)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscValidHeader(experiment, 2);
  ModelCheckNotSetUp(model);
  PetscCheck(experiment->nMisfits, model->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "The experiment has no misfit");
  PetscCall(PetscObjectReference((PetscObject)experiment));
  PetscCall(PetscRealloc((model->nExperiments + 1) * sizeof(FathomExperiment), &model->experiments));
  model->experiments[model->nExperiments++] = experiment;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) PetscCall(AddEntry(model, experiment, i));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelAddExperiment - Adds a PDE and the observations of its state

  Collective

  Input Parameters:
+ model  - the model
. pde    - the PDE
- misfit - the misfit of its state

  Level: beginner

  Note:
  All experiments share the parameter, and their misfits add up. Those that have the same `FathomPDE` share its solves.

.seealso: `FathomModel`, `FathomModelGetExperiment()`
@*/
PetscErrorCode FathomModelAddExperiment(FathomModel model, FathomPDE pde, FathomMisfit misfit)
{
  FathomExperiment     experiment = NULL;
  FathomExperimentType type;
  PetscBool            same;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  if (pde) PetscValidHeader(pde, 2);
  PetscValidHeader(misfit, 3);
  ModelCheckNotSetUp(model);
  PetscCall(ExperimentChooseType(pde, &type));
  for (PetscInt e = 0; e < model->nExperiments && pde; e++) {
    PetscCall(PetscObjectTypeCompare((PetscObject)model->experiments[e], type, &same));
    if (same && model->experiments[e]->pde == pde) experiment = model->experiments[e];
  }
  if (experiment) {
    PetscCall(FathomExperimentAddMisfit(experiment, misfit));
    PetscCall(AddEntry(model, experiment, experiment->nMisfits - 1));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomExperimentCreate(model->hdr.comm, pde, &experiment));
  PetscCall(FathomExperimentAddMisfit(experiment, misfit));
  PetscCall(FathomModelAppendExperiment(model, experiment));
  PetscCall(FathomExperimentDestroy(&experiment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelGetExperiment - Gets one of the experiments

  Not Collective

  Input Parameters:
+ model - the model
- e     - the number of the experiment, from 0

  Output Parameters:
+ pde    - its PDE, or pass `NULL`
- misfit - its misfit, or pass `NULL`

  Level: intermediate

.seealso: `FathomModel`, `FathomModelAddExperiment()`, `FathomModelGetNumExperiments()`
@*/
PetscErrorCode FathomModelGetExperiment(FathomModel model, PetscInt e, FathomPDE *pde, FathomMisfit *misfit)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscCheck(e >= 0 && e < model->nEntries, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no experiment %" PetscInt_FMT " among %" PetscInt_FMT, e, model->nEntries);
  if (pde) *pde = model->entries[e].experiment->pde;
  if (misfit) *misfit = ModelMisfitOf(model, e);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelGetNumExperiments - Gets the number of experiments

  Not Collective

  Input Parameter:
. model - the model

  Output Parameter:
. n - the number

  Level: intermediate

.seealso: `FathomModel`, `FathomModelGetExperiment()`
@*/
PetscErrorCode FathomModelGetNumExperiments(FathomModel model, PetscInt *n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscAssertPointer(n, 2);
  *n = model->nEntries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetIncrementalTolerance - Sets the relative tolerance of the two solves in a Hessian application

  Logically Collective

  Input Parameters:
+ model - the model
- rtol  - the tolerance, by default 1e-6; 0 makes them as tight as the forward and adjoint solves

  Options Database Key:
. -model_incremental_rtol rtol - the tolerance

  Level: intermediate

  Note:
  `KSPROCG` bears the default. Plain CG on the Hessian needs tighter solves to take as few iterations.

.seealso: `FathomModel`
@*/
PetscErrorCode FathomModelSetIncrementalTolerance(FathomModel model, PetscReal rtol)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscCheck(rtol >= 0 && rtol < 1, model->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The incremental tolerance must be at least 0 and below 1, not %g", (double)rtol);
  model->incrementalTolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelGetIncrementalTolerance(FathomModel model, PetscReal *rtol)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscAssertPointer(rtol, 2);
  *rtol = model->incrementalTolerance;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomModelSetMemory - Sets the memory that each experiment may spend to make its Hessian cheaper

  Logically Collective

  Input Parameters:
+ model - a model that is not set up
- MiB   - the memory on each rank; by default 256

  Options Database Key:
. -model_memory MiB - the same

  Level: intermediate

  Notes:
  With the gradients of its single data, a Gauss-Newton product takes no solves. They are computed where that pays and
  they fit, as with many sources and few sensors.

  As much again may hold the derivatives of the PDE for each source, which a product would otherwise compute anew.

.seealso: `FathomModelSetGaussNewton()`, `FathomModelGetHessians()`
@*/
PetscErrorCode FathomModelSetMemory(FathomModel model, PetscReal MiB)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscCheck(MiB >= 0, model->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "The memory cannot be %g MiB", (double)MiB);
  if (MiB != model->memory) ModelCheckNotSetUp(model);
  model->memory = MiB;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetDecrementTolerance - Sets how much of the cost may be left to gain where a search has converged

  Logically Collective

  Input Parameters:
+ model - the model
- tol   - the tolerance, by default 1e-4; with `PETSC_UNLIMITED`, only the gradient is tested

  Options Database Key:
. -model_decrement_tol tol - the tolerance, or `unlimited`

  Level: intermediate

  Note:
  What is left is the Newton decrement g^T H^-1 g / 2, with the Gauss-Newton Hessian. The point is then within
  sqrt(2 `tol`) standard deviations of the posterior from the minimum, in every direction.

.seealso: `FathomModel`, `FathomModelSetUpTao()`
@*/
PetscErrorCode FathomModelSetDecrementTolerance(FathomModel model, PetscReal tol)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscValidLogicalCollectiveReal(model, tol, 2);
  if (tol == (PetscReal)PETSC_UNLIMITED) tol = PETSC_INFINITY;
  PetscCheck(tol > 0, model->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The tolerance of the decrement must be positive, not %g", (double)tol);
  model->decrementTolerance = tol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetGaussNewton - Makes every Hessian of a model the Gauss-Newton one, whatever a solver asks for

  Logically Collective

  Input Parameters:
+ model       - the model
- gaussNewton - whether to; by default the solvers choose

  Options Database Key:
. -model_gauss_newton bool - whether to

  Level: intermediate

  Note:
  A model whose callbacks give no second derivatives has no other Hessian. Unless this is set, it warns once.

.seealso: `FathomModel`, `FathomMatSetGaussNewton()`
@*/
PetscErrorCode FathomModelSetGaussNewton(FathomModel model, PetscBool gaussNewton)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscValidLogicalCollectiveBool(model, gaussNewton, 2);
  model->gaussNewton = gaussNewton;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelGetGaussNewton(FathomModel model, PetscBool *gaussNewton)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscAssertPointer(gaussNewton, 2);
  *gaussNewton = model->gaussNewton || !ModelHasSecondDerivatives(model);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetFromOptions - Configures a model, but not its parts, from the options database

  Collective

  Input Parameter:
. model - the model

  Options Database Keys:
+ -model_incremental_rtol rtol - see `FathomModelSetIncrementalTolerance()`
. -model_decrement_tol tol     - see `FathomModelSetDecrementTolerance()`
. -model_coarse_limit limit    - see `FathomModelSetCoarseLimit()`
- -model_gauss_newton bool     - see `FathomModelSetGaussNewton()`

  Level: beginner

.seealso: `FathomModel`
@*/
PetscErrorCode FathomModelSetFromOptions(FathomModel model)
{
  PetscReal rtol, tol, memory;
  PetscBool given;
  PetscInt  limit;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  rtol  = model->incrementalTolerance;
  tol   = model->decrementTolerance;
  limit = model->coarseLimit;
  PetscObjectOptionsBegin((PetscObject)model);
  PetscCall(PetscOptionsReal("-model_incremental_rtol", "Tolerance of the solves in a Hessian application",
                             "FathomModelSetIncrementalTolerance", rtol, &rtol, NULL));
  PetscCall(PetscOptionsReal("-model_decrement_tol", "Cost that may be left to gain at the MAP point",
                             "FathomModelSetDecrementTolerance", tol, &tol, NULL));
  PetscCall(PetscOptionsBool("-model_gauss_newton", "Use the Gauss-Newton Hessian throughout",
                             "FathomModelSetGaussNewton", model->gaussNewton, &model->gaussNewton, NULL));
  PetscCall(PetscOptionsInt("-model_coarse_limit", "Fewest parameters of a coarser problem",
                            "FathomModelSetCoarseLimit", limit, &limit, NULL));
  PetscCall(PetscOptionsReal("-model_memory",
                             "MiB on each rank for the gradients of data, and for the derivatives of sources",
                             "FathomModelSetMemory", model->memory, &memory, &given));
  PetscOptionsEnd();
  if (given) PetscCall(FathomModelSetMemory(model, memory));
  PetscCall(FathomModelSetCoarseLimit(model, limit));
  PetscCall(FathomModelSetIncrementalTolerance(model, rtol));
  PetscCall(FathomModelSetDecrementTolerance(model, tol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelSetUp - Sets up a model and its parts

  Collective

  Input Parameter:
. model - the model

  Level: advanced

  Note:
  The first evaluation calls it. Afterwards the data, the noise, the density's constants and the prior's settings may
  still change.

.seealso: `FathomModel`
@*/
PetscErrorCode FathomModelSetUp(FathomModel model)
{
  Vec mean;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  if (model->work) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(model->prior && model->nExperiments, model->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomModelSetPrior() and FathomModelAddExperiment() first");
  for (PetscInt e = 0; e < model->nEntries; e++) PetscCall(FathomMisfitSetUp(ModelMisfitOf(model, e)));
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    model->experiments[e]->memory = model->memory;
    PetscTryTypeMethod(model->experiments[e], setup, mean);
  }
  for (int k = 0; k < FATHOM_NUM_POINTS; k++) {
    PetscCall(VecDuplicate(mean, &model->points[k].m));
    PetscCall(VecDuplicate(mean, &model->points[k].misfitGradient));
    PetscCall(VecDuplicate(mean, &model->points[k].priorGradient));
  }
  PetscCall(VecDuplicate(mean, &model->work));
  PetscCall(ModelCreateHessian(model, PETSC_TRUE, PETSC_FALSE, &model->hessian));
  PetscCall(ModelCreateHessian(model, PETSC_FALSE, PETSC_FALSE, &model->misfitHessian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelView - Prints a model and its parts

  Collective

  Input Parameters:
+ model  - the model
- viewer - an ASCII viewer, or `NULL` for standard output

  Level: beginner

.seealso: `FathomModel`
@*/
PetscErrorCode FathomModelView(FathomModel model, PetscViewer viewer)
{
  PetscBool ascii, gaussNewton;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)model, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "incremental solves to %g; %" PetscInt_FMT " Hessian applications so far\n",
                                   (double)model->incrementalTolerance, model->nApplications));
  PetscCall(
    PetscViewerASCIIPrintf(viewer, "converged with at most %g left to gain\n", (double)model->decrementTolerance));
  PetscCall(ModelGetGaussNewton(model, &gaussNewton));
  PetscCall(PetscViewerASCIIPrintf(viewer, "Hessian: %s\n",
                                   gaussNewton ? "Gauss-Newton only" : "full or Gauss-Newton, as a solver asks"));
  if (model->coarse) PetscCall(PetscViewerASCIIPrintf(viewer, "with a coarser model\n"));
  else
    PetscCall(PetscViewerASCIIPrintf(viewer, "coarser problems of at least %" PetscInt_FMT " parameters\n",
                                     model->coarseLimit));
  for (PetscInt e = 0; e < model->nExperiments; e++) PetscCall(FathomExperimentView(model->experiments[e], viewer));
  if (model->parameter) PetscCall(FathomParameterView(model->parameter, viewer));
  if (model->prior) PetscCall(FathomPriorView(model->prior, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelDestroy - Destroys a model

  Collective

  Input Parameter:
. model - the model

  Level: beginner

.seealso: `FathomModel`, `FathomModelCreate()`
@*/
PetscErrorCode FathomModelDestroy(FathomModel *model)
{
  PetscFunctionBegin;
  if (Dereference(model)) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt e = 0; e < (*model)->nExperiments; e++) PetscCall(FathomExperimentDestroy(&(*model)->experiments[e]));
  PetscCall(PetscFree((*model)->entries));
  for (int k = 0; k < FATHOM_NUM_POINTS; k++) {
    PetscCall(VecDestroy(&(*model)->points[k].m));
    PetscCall(VecDestroy(&(*model)->points[k].misfitGradient));
    PetscCall(VecDestroy(&(*model)->points[k].priorGradient));
  }
  PetscCall(PetscFree((*model)->experiments));
  PetscCall(FathomModelDestroy(&(*model)->coarse));
  PetscCall(MatDestroy(&(*model)->interpolation));
  PetscCall(VecDestroy(&(*model)->work));
  PetscCall(ModelReleaseHessian(&(*model)->hessian));
  PetscCall(ModelReleaseHessian(&(*model)->misfitHessian));
  PetscCall(FathomPriorDestroy(&(*model)->prior));
  PetscCall(FathomParameterDestroy(&(*model)->parameter));
  PetscCall(PetscHeaderDestroy(model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
