/* The usual way from a form to an experiment of a model. */
#include <fathom/model.h>
#include "src/sys/sys.h"

static PetscErrorCode Add(FathomModel model, FathomForm form, const char prefix[], PetscReal noise, FathomPDE pde,
                          FathomMisfit misfit)
{
  FathomParameter parameter;

  PetscFunctionBegin;
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomModelGetParameter(model, &parameter));
  if (parameter) PetscCall(FathomPDESetParameter(pde, parameter));
  PetscCall(FathomPDESetFromOptions(pde));
  PetscCall(FathomPDESetUp(pde));
  PetscCall(FathomMisfitSetPDE(misfit, pde));
  if (noise != (PetscReal)PETSC_DETERMINE) PetscCall(FathomMisfitSetNoise(misfit, noise));
  if (prefix) PetscCall(FathomMisfitSetOptionsPrefix(misfit, prefix));
  PetscCall(FathomMisfitSetFromOptions(misfit));
  PetscCall(FathomModelAddExperiment(model, pde, misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Release(FathomPDE *pde, FathomMisfit *misfit)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitDestroy(misfit));
  PetscCall(FathomPDEDestroy(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelAddForm - Adds an experiment to a model: a new `FathomPDE` of a form and a new `FathomMisfit`, both set from options

  Collective

  Input Parameters:
+ model  - the model
. form   - the equation
. prefix - the prefix of the misfit's options, or `NULL` for "obs_"
- noise  - the standard deviation of the noise, unless an option or the data say otherwise

  Output Parameter:
. misfit - the misfit, which the model owns, or pass `NULL`

  Level: beginner

  Note:
  The options of the PDE's solvers start with "state_", so all experiments that are added like this share them.

.seealso: `FathomModel`, `FathomModelAddExperiment()`, `FathomModelGetExperiment()`, `FathomMisfitSetObservations()`
@*/
PetscErrorCode FathomModelAddForm(FathomModel model, FathomForm form, const char prefix[], PetscReal noise,
                                  FathomMisfit *misfit)
{
  FathomPDE    pde;
  FathomMisfit created;

  PetscFunctionBegin;
  PetscValidHeader(model, 1);
  PetscValidHeader(form, 2);
  PetscCall(FathomPDECreate(PetscObjectComm((PetscObject)form), &pde));
  PetscCall(FathomMisfitCreate(PetscObjectComm((PetscObject)form), &created));
  if (misfit) *misfit = created;
  CallThenRelease(Add(model, form, prefix, noise, pde, created), Release(&pde, &created));
  PetscFunctionReturn(PETSC_SUCCESS);
}
