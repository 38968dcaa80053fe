/* FathomMisfit: the list of its types, and the choice of one. */
#include "src/inverse/misfit/misfitimpl.h"

PetscFunctionList MisfitTypes;

static PetscErrorCode ForgetTypes(void)
{
  return PetscFunctionListDestroy(&MisfitTypes);
}

PetscErrorCode MisfitRegisterTypes(void)
{
  PetscFunctionBegin;
  if (MisfitTypes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListAdd(&MisfitTypes, FATHOMMISFITGAUSSIAN, FathomMisfitCreate_Gaussian));
  PetscCall(PetscFunctionListAdd(&MisfitTypes, FATHOMMISFITCORRELATED, FathomMisfitCreate_Correlated));
  PetscCall(PetscFunctionListAdd(&MisfitTypes, FATHOMMISFITL2, FathomMisfitCreate_L2));
  PetscCall(PetscRegisterFinalize(ForgetTypes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMisfitRegister - Adds a type of misfit, for `FathomMisfitSetType()`

  Not Collective

  Input Parameters:
+ name   - the type's name
- create - the function that gives an object the methods of fathom/private/misfitimpl.h

  Level: advanced

.seealso: `FathomMisfit`
@*/
PetscErrorCode FathomMisfitRegister(const char name[], PetscErrorCode (*create)(FathomMisfit))
{
  PetscFunctionBegin;
  PetscCall(MisfitRegisterTypes());
  PetscCall(PetscFunctionListAdd(&MisfitTypes, name, create));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetType - Chooses the type of a misfit, as `-obs_type` does

  Logically Collective

  Input Parameters:
+ misfit - the object
- type   - the name of a type

  Level: intermediate

.seealso: `FathomMisfitType`, `FathomMisfitRegister()`
@*/
PetscErrorCode FathomMisfitSetType(FathomMisfit misfit, FathomMisfitType type)
{
  PetscErrorCode (*create)(FathomMisfit);
  PetscBool same;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)misfit, type, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListFind(MisfitTypes, type, &create));
  PetscCheck(create, misfit->hdr.comm, PETSC_ERR_ARG_UNKNOWN_TYPE, "Unknown FathomMisfit type %s", type);
  PetscTryTypeMethod(misfit, destroy);
  misfit->data = NULL;
  PetscCall(PetscMemzero(misfit->ops, sizeof(*misfit->ops)));
  PetscCall(create(misfit));
  PetscCall(PetscObjectChangeTypeName((PetscObject)misfit, type));
  PetscCall(PetscObjectStateIncrease((PetscObject)misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitImplyType(FathomMisfit misfit, FathomMisfitType type)
{
  PetscBool replaceable;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)misfit, &replaceable, FATHOMMISFITGAUSSIAN, type, ""));
  PetscCheck(replaceable, misfit->hdr.comm, PETSC_ERR_SUP, "A misfit of type %s cannot be %s", misfit->hdr.type_name,
             strcmp(type, FATHOMMISFITL2) != 0 ? "correlated" : "in the L2 norm");
  PetscCall(FathomMisfitSetType(misfit, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitExpand(FathomMisfit misfit, FathomSaddle saddle, PetscInt state)
{
  PetscFunctionBegin;
  if (!misfit->ops->expand) PetscCall(SaddleRefuse(saddle, "the type of a misfit has no sparse form"));
  PetscTryTypeMethod(misfit, expand, saddle, state);
  PetscFunctionReturn(PETSC_SUCCESS);
}
