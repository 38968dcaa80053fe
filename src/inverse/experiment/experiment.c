/* FathomExperiment: its types, its parts and its life cycle. */
#include "src/inverse/experiment/experiment.h"

static PetscClassId      FATHOM_EXPERIMENT_CLASSID;
static PetscFunctionList types;

static PetscErrorCode ForgetTypes(void)
{
  return PetscFunctionListDestroy(&types);
}

static PetscErrorCode RegisterTypes(void)
{
  PetscFunctionBegin;
  if (types) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListAdd(&types, FATHOMEXPERIMENTSTEADY, FathomExperimentCreate_Steady));
  PetscCall(PetscFunctionListAdd(&types, FATHOMEXPERIMENTTRANSIENT, FathomExperimentCreate_Transient));
  PetscCall(PetscFunctionListAdd(&types, FATHOMEXPERIMENTDIRECT, FathomExperimentCreate_Direct));
  PetscCall(PetscRegisterFinalize(ForgetTypes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomExperimentRegister - Adds a type of experiment, for `FathomExperimentSetType()`

  Not Collective

  Input Parameters:
+ name   - the type's name
- create - the function that gives an object the methods of fathom/private/experimentimpl.h

  Level: advanced

.seealso: `FathomExperiment`
@*/
PetscErrorCode FathomExperimentRegister(const char name[], PetscErrorCode (*create)(FathomExperiment))
{
  PetscFunctionBegin;
  PetscCall(RegisterTypes());
  PetscCall(PetscFunctionListAdd(&types, name, create));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomExperimentSetType - Chooses the type of an experiment

  Logically Collective

  Input Parameters:
+ experiment - the object
- type       - the name of a type

  Level: intermediate

.seealso: `FathomExperimentType`, `FathomExperimentRegister()`
@*/
PetscErrorCode FathomExperimentSetType(FathomExperiment experiment, FathomExperimentType type)
{
  PetscErrorCode (*create)(FathomExperiment);
  PetscBool same;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(experiment, FATHOM_EXPERIMENT_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)experiment, type, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListFind(types, type, &create));
  PetscCheck(create, experiment->hdr.comm, PETSC_ERR_ARG_UNKNOWN_TYPE, "Unknown FathomExperiment type %s", type);
  PetscTryTypeMethod(experiment, destroy);
  experiment->data = NULL;
  PetscCall(PetscMemzero(experiment->ops, sizeof(*experiment->ops)));
  PetscCall(create(experiment));
  PetscCall(PetscObjectChangeTypeName((PetscObject)experiment, type));
  PetscCall(PetscObjectStateIncrease((PetscObject)experiment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomExperimentCreate - Creates an experiment without misfits, of the type that suits its PDE

  Collective

  Input Parameters:
+ comm - the communicator
- pde  - its equation, or `NULL` for a type that has none

  Output Parameter:
. experiment - the experiment

  Level: advanced

.seealso: `FathomExperiment`, `FathomExperimentAddMisfit()`, `FathomModelAppendExperiment()`
@*/
PetscErrorCode FathomExperimentCreate(MPI_Comm comm, FathomPDE pde, FathomExperiment *experiment)
{
  FathomExperimentType type = NULL;

  PetscFunctionBegin;
  PetscAssertPointer(experiment, 3);
  PetscCall(ClassRegister("Fathom Experiment", &FATHOM_EXPERIMENT_CLASSID));
  PetscCall(RegisterTypes());
  PetscCall(PetscHeaderCreate(*experiment, FATHOM_EXPERIMENT_CLASSID, "FathomExperiment", "Data of an inverse problem",
                              "Fathom", comm, FathomExperimentDestroy, FathomExperimentView));
  PetscCall(PetscObjectReference((PetscObject)((*experiment)->pde = pde)));
  PetscCall(ExperimentChooseType(pde, &type));
  PetscCall(FathomExperimentSetType(*experiment, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomExperimentAddMisfit - Adds data to an experiment, before it is given to a model

  Logically Collective

  Input Parameters:
+ experiment - the experiment
- misfit     - the data

  Level: advanced

.seealso: `FathomExperiment`
@*/
PetscErrorCode FathomExperimentAddMisfit(FathomExperiment experiment, FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(experiment, FATHOM_EXPERIMENT_CLASSID, 1);
  PetscValidHeader(misfit, 2);
  PetscCall(PetscObjectReference((PetscObject)misfit));
  PetscCall(PetscRealloc((experiment->nMisfits + 1) * sizeof(FathomMisfit), &experiment->misfits));
  experiment->misfits[experiment->nMisfits++] = misfit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExperimentChooseType(FathomPDE pde, FathomExperimentType *type)
{
  FathomForm form      = NULL;
  PetscBool  transient = PETSC_FALSE;
  DM         state     = NULL;

  PetscFunctionBegin;
  if (pde) PetscCall(FathomPDEGetForm(pde, &form));
  if (form) PetscCall(FathomFormGetDMs(form, &state, NULL));
  if (state) PetscCall(FathomFormIsTransient(form, &transient));
  *type = transient ? FATHOMEXPERIMENTTRANSIENT : pde ? FATHOMEXPERIMENTSTEADY : FATHOMEXPERIMENTDIRECT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExperimentCheckPDE(FathomExperiment experiment, Vec like, PetscBool transient)
{
  Vec m = NULL;

  PetscFunctionBegin;
  if (experiment->pde) PetscCall(FathomPDECreateVecs(experiment->pde, NULL, &m));
  PetscCheck(m, experiment->hdr.comm, PETSC_ERR_ARG_WRONG, "The PDE of an experiment has no parameter");
  PetscCall(VecCheckLike_Internal(m, "The parameter of a PDE", like, "the prior's mean"));
  PetscCall(VecDestroy(&m));
  PetscCheck(PDEIsTransient(experiment->pde) == transient, experiment->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "An experiment of type %s cannot have a PDE that is %s", experiment->hdr.type_name,
             transient ? "steady" : "transient");
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomStamp ExperimentStamp(FathomStamp stamp, FathomExperiment experiment)
{
  if (experiment->pde) stamp = PDEStamp(stamp, experiment->pde);
  for (PetscInt i = 0; i < experiment->nMisfits; i++) stamp = MisfitStamp(stamp, experiment->misfits[i]);
  return StampAdd(stamp, experiment);
}

PetscErrorCode ExperimentCopyNothing(PETSC_UNUSED FathomExperiment experiment, PETSC_UNUSED FathomExperiment coarse)
{
  return PETSC_SUCCESS;
}

PetscErrorCode ExperimentCoarsen(FathomExperiment experiment, FathomCoarsening *coarsening, FathomExperiment *coarse)
{
  FathomPDE pde = NULL;

  PetscFunctionBegin;
  *coarse = NULL;
  if (!experiment->ops->coarsen) coarsening->whyNot = "the type of an experiment cannot be copied";
  else if (experiment->pde) PetscCall(PDECoarsen(experiment->pde, coarsening, &pde));
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomExperimentCreate(experiment->hdr.comm, pde, coarse));
  PetscCall(FathomExperimentSetType(*coarse, experiment->hdr.type_name));
  for (PetscInt i = 0; i < experiment->nMisfits; i++) {
    FathomMisfit misfit;

    PetscCall(MisfitCoarsen(experiment->misfits[i], experiment->pde, coarsening, pde, &misfit));
    if (misfit) PetscCall(FathomExperimentAddMisfit(*coarse, misfit));
    PetscCall(FathomMisfitDestroy(&misfit));
  }
  PetscCall(FathomPDEDestroy(&pde));
  PetscUseTypeMethod(experiment, coarsen, *coarse);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomExperimentView - Prints an experiment's type, its equation and its misfits

  Collective

  Input Parameters:
+ experiment - the experiment
- viewer     - an ASCII viewer, or `NULL` for the standard output

  Level: advanced

.seealso: `FathomExperiment`
@*/
PetscErrorCode FathomExperimentView(FathomExperiment experiment, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(experiment, FATHOM_EXPERIMENT_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)experiment, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "type: %s\n", experiment->hdr.type_name));
  if (experiment->pde) PetscCall(FathomPDEView(experiment->pde, viewer));
  for (PetscInt i = 0; i < experiment->nMisfits; i++) PetscCall(FathomMisfitView(experiment->misfits[i], viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomExperimentDestroy - Gives up a reference to an experiment

  Collective

  Input Parameter:
. experiment - its address

  Level: advanced

.seealso: `FathomExperiment`
@*/
PetscErrorCode FathomExperimentDestroy(FathomExperiment *experiment)
{
  PetscFunctionBegin;
  if (Dereference(experiment)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscTryTypeMethod(*experiment, destroy);
  for (PetscInt i = 0; i < (*experiment)->nMisfits; i++) PetscCall(FathomMisfitDestroy(&(*experiment)->misfits[i]));
  PetscCall(PetscFree((*experiment)->misfits));
  PetscCall(FathomPDEDestroy(&(*experiment)->pde));
  PetscCall(PetscHeaderDestroy(experiment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExperimentObserveChange(FathomExperiment experiment, Vec x, PetscReal changes[])
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; changes += MisfitCountData(experiment->misfits[i++]))
    PetscCall(MisfitObserveChange(experiment->misfits[i], x, changes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExperimentSpreadWeights(FathomExperiment experiment, const PetscReal weights[], Vec y)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; weights += MisfitCountData(experiment->misfits[i++]))
    PetscCall(MisfitSpreadWeights(experiment->misfits[i], weights, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt ExperimentCountData(FathomExperiment experiment)
{
  PetscInt n = 0;

  for (PetscInt i = 0; i < experiment->nMisfits; i++) n += MisfitCountData(experiment->misfits[i]);
  return n;
}

PetscErrorCode ExperimentExpandMisfits(FathomExperiment experiment, FathomSaddle saddle, PetscInt state)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) PetscCall(MisfitExpand(experiment->misfits[i], saddle, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}
