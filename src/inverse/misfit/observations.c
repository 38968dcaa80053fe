/* FathomMisfit: the kinds of data. */
#include "src/inverse/misfit/misfitimpl.h"
#include "src/parameter/parameter.h"

PetscErrorCode MisfitDropData(FathomMisfit misfit)
{
  Vec *vecs[] = {&misfit->offsets, &misfit->sigmas, &misfit->measured, &misfit->work};

  PetscFunctionBegin;
  misfit->dim        = 0;
  misfit->blank      = 0;
  misfit->linearized = 0;
  PetscCall(FathomObservationsReset(&misfit->points));
  PetscCall(MatDestroy(&misfit->B));
  PetscTryTypeMethod(misfit, reset);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitTakeData(FathomMisfit misfit, Vec data, PetscBool blank)
{
  PetscBool field;

  PetscFunctionBegin;
  misfit->measured = data;
  PetscCall(VecDuplicate(data, &misfit->work));
  PetscCall(PetscObjectTypeCompare((PetscObject)misfit, FATHOMMISFITL2, &field));
  if (field && misfit->B) PetscCall(FathomMisfitSetType(misfit, FATHOMMISFITGAUSSIAN));
  if (!blank) PetscFunctionReturn(PETSC_SUCCESS);
  /* The new state makes PETSc forget that the norm is 0, so that VecZeroEntries() counts as filling the data. */
  PetscCall(PetscObjectStateIncrease((PetscObject)data));
  PetscCall(PetscObjectStateGet((PetscObject)data, &misfit->blank));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitCheckFilled(FathomMisfit misfit)
{
  PetscObjectState state;
  PetscBool        filled;

  PetscFunctionBegin;
  if (!misfit->blank) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectStateGet((PetscObject)misfit->measured, &state));
  filled = state != misfit->blank;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &filled, 1, MPI_C_BOOL, MPI_LOR, misfit->hdr.comm));
  PetscCheck(filled, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The misfit has no data: fill the vector of FathomMisfitGetData(), with VecZeroEntries() if zeros are "
             "meant, or let a study make synthetic ones with -synthetic_replace");
  misfit->blank = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitGetForm(FathomMisfit misfit, FathomForm *form, DM *state)
{
  PetscFunctionBegin;
  *form  = NULL;
  *state = NULL;
  if (misfit->pde) PetscCall(FathomPDEGetForm(misfit->pde, form));
  if (*form) PetscCall(FathomFormGetDMs(*form, state, NULL));
  PetscCheck(
    *state, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
    "These data need a mesh: call FathomMisfitSetPDE() first, with a PDE whose form has its DMs. For a PDE with "
    "callbacks use FathomMisfitSetOperator()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitGetMesh(FathomMisfit misfit, DM *dm)
{
  FathomParameterBlock *block = NULL;

  PetscFunctionBegin;
  PetscCall(misfit->parameter ? ParameterFind(misfit->parameter, misfit->block, &block)
                              : MisfitGetForm(misfit, &(FathomForm){NULL}, dm));
  if (block) *dm = block->dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMisfitSetParameter - Has a misfit observe one of the parameters itself, as boreholes do, and not a state

  Logically Collective

  Input Parameters:
+ misfit    - a misfit without observations
. parameter - the list of parameters
- name      - that of a field, or of values by cell or by zone

  Level: beginner

  Note:
  Add it to a model with `FathomModelAddExperiment()`, with `NULL` for the PDE.

.seealso: `FathomMisfitSetPDE()`, `FathomMisfitSetObservations()`, `FATHOMEXPERIMENTDIRECT`
@*/
PetscErrorCode FathomMisfitSetParameter(FathomMisfit misfit, FathomParameter parameter, const char name[])
{
  FathomParameterBlock *block = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscValidHeader(parameter, 2);
  PetscCheck(!misfit->measured && !misfit->pde && !misfit->parameter, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Set the parameter once, in place of a PDE, and before the observations");
  PetscCall(ParameterFind(parameter, name, &block));
  PetscCheck(block->prior && block->dm, misfit->hdr.comm, PETSC_ERR_ARG_WRONG,
             "%s has no unknown values at points; a measurement of a scalar belongs in its prior", name);
  PetscCall(PetscObjectReference((PetscObject)(misfit->parameter = parameter)));
  PetscCall(PetscStrallocpy(name, &misfit->block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetObservations - Sets the points and the data, in place of any before

  Collective

  Input Parameters:
+ misfit       - the misfit
- observations - this rank's share of them, which may be all or none; they are copied

  Options Database Key:
. -obs_file path - reads them with `FathomObservationsLoadColumns()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomObservations`, `FathomMisfitSetNoise()`
@*/
PetscErrorCode FathomMisfitSetObservations(FathomMisfit misfit, const FathomObservations *observations)
{
  DM   state;
  Vec  offsets = NULL, data;
  Mat  B;
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(observations, 2);
  if (observations->n && !observations->values)
    PetscCall(PetscStrncpy(fault, "The observations have no values", sizeof(fault)));
  for (PetscInt i = 0; i < observations->n && !fault[0]; i++) {
    if (PetscIsInfOrNanReal(observations->values[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault), "The value of observation %" PetscInt_FMT " is not finite", i));
    else if (observations->hasSigmas && !IsPositive(observations->sigmas[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The sigma of observation %" PetscInt_FMT " must be positive, not %g", i,
                              (double)observations->sigmas[i]));
  }
  if (misfit->parameter && observations->references)
    PetscCall(PetscStrncpy(fault, "Data on a parameter cannot be differences", sizeof(fault)));
  PetscCall(CheckAllRanks(misfit->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscCall(MisfitGetMesh(misfit, &state));
  PetscCall(misfit->parameter ? ParameterCreateInterpolation(misfit->parameter, misfit->block, observations->n,
                                                             observations->x, observations->components, &B)
                              : PDECreateObserver(misfit->pde, observations, &B, &offsets));
  PetscCall(MisfitDropData(misfit));
  PetscCall(DMGetCoordinateDim(state, &misfit->dim));
  PetscCall(RowsCopy(misfit->hdr.comm, PETSC_FALSE, misfit->dim, observations, &misfit->points));
  PetscCall(PetscFree(misfit->points.values));
  misfit->kind    = "values at points";
  misfit->B       = B;
  misfit->offsets = offsets;
  PetscCall(FathomPointsCreateVec(B, observations->n, observations->values, &data));
  PetscCall(MisfitTakeData(misfit, data, PETSC_FALSE));
  if (observations->hasSigmas)
    PetscCall(FathomPointsCreateVec(B, observations->n, observations->sigmas, &misfit->sigmas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMisfitGetPoints - Gets where a misfit's observations were made

  Not Collective

  Input Parameter:
. misfit - the misfit

  Output Parameters:
+ dim    - the coordinates of a point, or 0 if the data are not values at points
- points - the share that this rank gave, without the values; the misfit owns it

  Level: advanced

.seealso: `FathomMisfit`, `FathomMisfitSetObservations()`, `FathomMisfitGetData()`
@*/
PetscErrorCode FathomMisfitGetPoints(FathomMisfit misfit, PetscInt *dim, const FathomObservations **points)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(dim, 2);
  PetscAssertPointer(points, 3);
  *dim    = misfit->dim;
  *points = &misfit->points;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetOperator - Sets data that observe the product of a matrix with the state, in place of any before

  Collective

  Input Parameters:
+ misfit - the misfit, which needs no PDE
. B      - the matrix, which is referenced; it needs `MatMult()` and `MatMultTranspose()`
. data   - a value for each row, which are copied; or `NULL`, to fill the vector of `FathomMisfitGetData()` later
- sigmas - a standard deviation for each row, or `NULL` for that of `FathomMisfitSetNoise()`; they are copied

  Level: intermediate

  Note:
  The columns of `B` are the entries of a global vector of the state, which holds no Dirichlet values of a `DM`.

.seealso: `FathomMisfit`, `FathomMisfitGetData()`, `FathomPDESetCallbacks()`
@*/
PetscErrorCode FathomMisfitSetOperator(FathomMisfit misfit, Mat B, Vec data, Vec sigmas)
{
  PetscBool finite = PETSC_TRUE;
  PetscReal least  = 1;
  Vec       own[2] = {NULL, NULL};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscValidHeaderSpecific(B, MAT_CLASSID, 2);
  if (data) PetscCall(VecIsFinite_Internal(data, &finite));
  PetscCheck(finite, misfit->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "The data must be finite");
  if (sigmas) {
    PetscCall(VecIsFinite_Internal(sigmas, &finite));
    PetscCall(VecMin(sigmas, NULL, &least));
  }
  PetscCheck(finite && least > 0, misfit->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "Every sigma must be positive and finite");
  /* The arguments may be the misfit's own, so they are copied before those are dropped. */
  for (int i = 0; i < (sigmas ? 2 : 1); i++) {
    const Vec given = i ? sigmas : data;

    PetscCall(MatCreateVecs(B, NULL, &own[i]));
    if (!given) continue;
    PetscCall(VecCheckLike_Internal(given, i ? "The vector of sigmas" : "The vector of data", own[i], "a column of B"));
    PetscCall(VecCopy(given, own[i]));
  }
  PetscCall(PetscObjectReference((PetscObject)B));
  PetscCall(MisfitDropData(misfit));
  misfit->kind   = "products with the rows of a matrix";
  misfit->B      = B;
  misfit->sigmas = own[1];
  PetscCall(MisfitTakeData(misfit, own[0], !data));
  PetscFunctionReturn(PETSC_SUCCESS);
}
