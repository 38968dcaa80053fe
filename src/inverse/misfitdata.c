/* FathomMisfit: the kinds of data. */
#include "src/inverse/misfit.h"

PetscErrorCode FathomMisfitDropData(FathomMisfit misfit)
{
  Vec *vecs[] = {&misfit->offsets, &misfit->sigmas, &misfit->data, &misfit->work, &misfit->weighted};

  PetscFunctionBegin;
  PetscCall(MatDestroy(&misfit->B));
  PetscCall(MatDestroy(&misfit->W));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitGetForm(FathomMisfit misfit, FathomForm *form, DM *state)
{
  PetscFunctionBegin;
  *form  = NULL;
  *state = NULL;
  if (misfit->pde) PetscCall(FathomPDEGetForm(misfit->pde, form));
  if (*form) PetscCall(FathomFormGetDMs(*form, state, NULL));
  PetscCheck(
    *state, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
    "These data need a mesh: call FathomMisfitSetPDE() first, with a PDE whose form has its DMs. For a PDE with "
    "callbacks use FathomMisfitSetOperator()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetObservations - Sets the points and the data, in place of any before

  Collective

  Input Parameters:
+ misfit       - the misfit
- observations - this rank's share of them, which may be all or none; they are copied

  Options Database Key:
. -obs_file path - reads them with `FathomObservationsLoad()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomObservations`, `FathomMisfitSetNoise()`
@*/
PetscErrorCode FathomMisfitSetObservations(FathomMisfit misfit, const FathomObservations *observations)
{
  FathomForm form;
  DM         state;
  Vec        boundary, offsets;
  Mat        B;
  char       fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(observations, 2);
  for (PetscInt i = 0; i < observations->n && !fault[0]; i++) {
    if (PetscIsInfOrNanReal(observations->values[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault), "The value of observation %" PetscInt_FMT " is not finite", i));
    else if (observations->hasSigmas && !FathomIsPositive(observations->sigmas[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The sigma of observation %" PetscInt_FMT " must be positive, not %g", i,
                              (double)observations->sigmas[i]));
  }
  PetscCall(FathomCheckAllRanks(PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscCall(FathomMisfitGetForm(misfit, &form, &state));
  PetscCall(FathomFormGetBoundaryValues(form, &boundary));
  PetscCall(FathomPointsCreateInterpolation(state, observations->n, observations->x, observations->components, boundary,
                                            &B, &offsets));
  PetscCall(FathomMisfitDropData(misfit));
  misfit->kind    = "values at points";
  misfit->B       = B;
  misfit->offsets = offsets;
  PetscCall(FathomPointsCreateVec(B, observations->n, observations->values, &misfit->data));
  if (observations->hasSigmas)
    PetscCall(FathomPointsCreateVec(B, observations->n, observations->sigmas, &misfit->sigmas));
  PetscCall(VecDuplicate(misfit->data, &misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetOperator - Sets data that observe the product of a matrix with the state, in place of any before

  Collective

  Input Parameters:
+ misfit - the misfit, which needs no PDE
. B      - the matrix, which is referenced; it needs `MatMult()` and `MatMultTranspose()`
. data   - a value for each row, or `NULL` for zeros; they are copied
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
  if (data) PetscCall(FathomVecIsFinite(data, &finite));
  PetscCheck(finite, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE, "The data must be finite");
  if (sigmas) {
    PetscCall(FathomVecIsFinite(sigmas, &finite));
    PetscCall(VecMin(sigmas, NULL, &least));
  }
  PetscCheck(finite && least > 0, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE,
             "Every sigma must be positive and finite");
  /* The arguments may be the misfit's own, so they are copied before those are dropped. */
  for (int i = 0; i < (sigmas ? 2 : 1); i++) {
    const Vec given = i ? sigmas : data;

    PetscCall(MatCreateVecs(B, NULL, &own[i]));
    if (!given) continue;
    PetscCall(FathomVecCheckLike(given, i ? "The vector of sigmas" : "The vector of data", own[i], "a column of B"));
    PetscCall(VecCopy(given, own[i]));
  }
  PetscCall(PetscObjectReference((PetscObject)B));
  PetscCall(FathomMisfitDropData(misfit));
  misfit->kind   = "products with the rows of a matrix";
  misfit->B      = B;
  misfit->data   = own[0];
  misfit->sigmas = own[1];
  PetscCall(VecDuplicate(misfit->data, &misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
