/* FathomSampler: the list of its types, and the choice of one. */
#include "src/sampler/sampler.h"

PetscFunctionList SamplerTypes;

static PetscErrorCode ForgetTypes(void)
{
  return PetscFunctionListDestroy(&SamplerTypes);
}

PetscErrorCode SamplerRegisterTypes(void)
{
  PetscFunctionBegin;
  if (SamplerTypes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListAdd(&SamplerTypes, FATHOMSAMPLERPCN, FathomSamplerCreate_PCN));
  PetscCall(PetscFunctionListAdd(&SamplerTypes, FATHOMSAMPLERHPCN, FathomSamplerCreate_HPCN));
  PetscCall(PetscFunctionListAdd(&SamplerTypes, FATHOMSAMPLERMALA, FathomSamplerCreate_MALA));
  PetscCall(PetscFunctionListAdd(&SamplerTypes, FATHOMSAMPLERHMC, FathomSamplerCreate_HMC));
  PetscCall(PetscRegisterFinalize(ForgetTypes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomSamplerRegister - Adds a type of `FathomSampler`

  Not Collective

  Input Parameters:
+ name   - the name of the type
- create - fills the methods of <fathom/private/samplerimpl.h>

  Level: advanced

.seealso: `FathomSampler`, `FathomSamplerSetType()`
@*/
PetscErrorCode FathomSamplerRegister(const char name[], PetscErrorCode (*create)(FathomSampler))
{
  PetscFunctionBegin;
  PetscCall(SamplerRegisterTypes());
  PetscCall(PetscFunctionListAdd(&SamplerTypes, name, create));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSetType - Chooses how the chains propose their states

  Logically Collective

  Input Parameters:
+ sampler - the sampler
- type    - the type

  Options Database Key:
. -mcmc_type (pcn|hpcn|mala|hmc) - the type

  Level: intermediate

  Note:
  Unless told, a sampler tries a few samples of the Laplace approximation. It takes `FATHOMSAMPLERHPCN` if they fit the
  posterior well, and else `FATHOMSAMPLERHMC`.

.seealso: `FathomSampler`, `FathomSamplerType`, `FathomSamplerGetType()`
@*/
PetscErrorCode FathomSamplerSetType(FathomSampler sampler, FathomSamplerType type)
{
  PetscErrorCode (*create)(FathomSampler);
  PetscBool same;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  sampler->parts->chosen = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)sampler, type, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListFind(SamplerTypes, type, &create));
  PetscCheck(create, sampler->hdr.comm, PETSC_ERR_ARG_UNKNOWN_TYPE,
             "Unknown FathomSampler type %s; Fathom's own are pcn, hpcn, mala and hmc", type);
  PetscTryTypeMethod(sampler, destroy);
  PetscCall(PetscMemzero(sampler->ops, sizeof(*sampler->ops)));
  sampler->data        = NULL;
  sampler->usesLaplace = sampler->usesGradients = PETSC_FALSE;
  PetscCall(create(sampler));
  PetscCall(PetscObjectChangeTypeName((PetscObject)sampler, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerGetType - Gets the type of a sampler

  Not Collective

  Input Parameter:
. sampler - the sampler

  Output Parameter:
. type - the type, or `NULL` until one has been set or chosen

  Level: intermediate

.seealso: `FathomSampler`, `FathomSamplerSetType()`
@*/
PetscErrorCode FathomSamplerGetType(FathomSampler sampler, FathomSamplerType *type)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscAssertPointer(type, 2);
  *type = sampler->hdr.type_name;
  PetscFunctionReturn(PETSC_SUCCESS);
}
