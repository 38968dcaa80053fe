/* FathomForm: its copy on a coarser mesh. */
#include "mat/form/coarsen.h"
#include "mat/form/form.h"

PetscErrorCode FormCoarsen(FathomForm form, FathomCoarsening *coarsening, FathomForm *coarse)
{
  const FathomIntegral *first = form->integrals, *end = first + form->nIntegrals;
  DM                    state, parameter;

  PetscFunctionBegin;
  *coarse = NULL;
  PetscCall(CoarseningGetDM(coarsening, form->state, &state));
  PetscCall(CoarseningGetDM(coarsening, form->parameter, &parameter));
  PetscCall(CoarseningNeedLabel(coarsening, state, form->cellLabel, 0, NULL));
  for (const FathomIntegral *integral = first; integral < end; integral++)
    PetscCall(CoarseningNeedLabel(coarsening, state, integral->label, integral->nIds, integral->ids));
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(FathomFormCreate(PetscObjectComm((PetscObject)form), coarse));
  PetscCall(FathomFormSetDMs(*coarse, state, parameter));
  PetscCall(FathomFormSetQuadratureDegree(*coarse, form->quadratureDegree));
  PetscCall(FathomFormSetAssemblyPrecision(*coarse, form->assemblyPrecision));
  PetscCall(FathomFormSetCellLabel(*coarse, form->cellLabel));
  PetscCall(FathomFormSetDensity(*coarse, first->describe));
  PetscCall(FathomFormSetConstants(*coarse, first->nConstants, first->constants));
  for (const FathomIntegral *integral = first + 1; integral < end; integral++)
    PetscCall((integral->boundary ? FathomFormAddBoundaryDensity
                                  : FathomFormAddDensity)(*coarse, integral->describe, integral->label, integral->nIds,
                                                          integral->ids, integral->nConstants, integral->constants));
  for (int k = 0; k < FATHOM_MAX_AUXILIARY; k++) {
    DM  dm;
    Vec field;

    if (!form->auxiliary[k]) continue;
    PetscCall(VecGetDM(form->auxiliary[k], &dm));
    PetscCall(CoarseningRestrict(coarsening, dm, form->auxiliary[k], &field));
    if (field) PetscCall(FathomFormSetAuxiliary(*coarse, k, field));
    PetscCall(VecDestroy(&field));
  }
  if (coarsening->whyNot) PetscCall(FathomFormDestroy(coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
