/* FathomForm: its copies on a coarser mesh, and on the space without Dirichlet conditions. */
#include "mat/form/coarsen.h"
#include "mat/form/form.h"
#include "src/fem/dm.h"
#include "src/fem/locate.h"
#include "src/linalg/range.h"

/* All but the auxiliary fields; the boundary values only if the state has dofs for them. */
static PetscErrorCode Copy(FathomForm form, DM state, DM parameter, PetscBool withBoundary, FathomForm *result)
{
  FathomForm copy;
  PetscInt   dim;

  PetscFunctionBegin;
  PetscCall(FathomFormCreate(form->hdr.comm, result));
  copy = *result;
  PetscCall(FathomFormSetDMs(copy, state, parameter));
  PetscCall(FathomFormSetQuadratureDegree(copy, form->quadratureDegree));
  PetscCall(FathomFormSetAssemblyPrecision(copy, form->assemblyPrecision));
  PetscCall(FathomFormSetCellLabel(copy, form->cellLabel));
  PetscCall(FathomFormSetDensity(copy, form->integrals->describe));
  PetscCall(FathomFormSetConstants(copy, form->integrals->nConstants, form->integrals->constants));
  for (PetscInt k = 0; k < form->nIntegrals; k++) {
    const FathomIntegral *integral = &form->integrals[k];

    if (k)
      PetscCall(FathomFormAddDensity(copy, integral->describe, integral->groups.label, integral->groups.n,
                                     integral->groups.ids, integral->nConstants, integral->constants));
    copy->integrals[k].domain         = integral->domain;
    copy->integrals[k].field          = integral->field;
    copy->integrals[k].known          = integral->known;
    copy->integrals[k].source         = integral->source;
    copy->integrals[k].firstParameter = integral->firstParameter;
    copy->integrals[k].firstAuxiliary = integral->firstAuxiliary;
  }
  for (PetscInt s = 0; s < form->sources.n; s++) PetscCall(NamesAdd(&copy->sources, form->sources.names[s], NULL));
  for (PetscInt k = 0; k < form->scalars.n; k++) PetscCall(NamesAdd(&copy->scalars, form->scalars.names[k], NULL));
  if (form->values) PetscCall(PetscCalloc1(FATHOM_MAX_SCALARS, &copy->values));
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (withBoundary || b->kind < FATHOM_BINDS_BOUNDARY) PetscCall(FormBind(copy, b));
  }
  PetscCall(DMGetDimension(state, &dim));
  PetscCall(RowsCopy(form->hdr.comm, PETSC_FALSE, dim, &form->poles.rows, &copy->poles.rows));
  copy->poles.present = form->poles.present;
  copy->slotted       = form->slotted;
  PetscCall(StepsCopy(&form->steps, &copy->steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCoarsen(FathomForm form, FathomCoarsening *coarsening, FathomForm *coarse)
{
  PetscBool inside = PETSC_TRUE;
  DM        state, parameter;

  PetscFunctionBegin;
  *coarse = NULL;
  PetscCall(CoarseningGetDM(coarsening, form->state, &state));
  PetscCall(CoarseningGetDM(coarsening, form->parameter, &parameter));
  PetscCall(CoarseningNeedLabel(coarsening, state, form->cellLabel, 0, NULL));
  for (PetscInt k = 0; k < form->nIntegrals + form->nBindings; k++) {
    const FathomGroups *groups =
      k < form->nIntegrals ? &form->integrals[k].groups : &form->bindings[k - form->nIntegrals].groups;

    PetscCall(CoarseningNeedLabel(coarsening, state, groups->label, groups->n, groups->ids));
  }
  if (!coarsening->whyNot && form->poles.present)
    PetscCall(LocateAllPoints(state, form->poles.rows.n, form->poles.rows.x, &inside));
  if (!inside) coarsening->whyNot = "a source lies outside the coarser mesh";
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Copy(form, state, parameter, PETSC_TRUE, coarse));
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

static PetscErrorCode CopyOpen(FathomForm form, DM state, FathomForm *copy)
{
  PetscFunctionBegin;
  PetscCall(Copy(form, state, form->parameter, PETSC_FALSE, copy));
  for (int k = 0; k < FATHOM_MAX_AUXILIARY; k++) {
    if (form->auxiliary[k]) PetscCall(FathomFormSetAuxiliary(*copy, k, form->auxiliary[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dof has the same owner in both spaces. */
static PetscErrorCode EmbedField(FathomSpace space, FathomSpace all, FathomOpenForm *open)
{
  const PetscInt nFree = space->nOwned + space->nGhosts, nNodes = space->element.nNodes;

  PetscFunctionBegin;
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt i = 0; i < nNodes * space->element.nComponents; i++) {
      const PetscInt dof   = SpaceDof(space, cell, i / nNodes, i % nNodes),
                     place = SpaceDof(all, cell, i / nNodes, i % nNodes);
      PetscInt  dofs[3];
      PetscReal weights[3];

      if (place >= all->nOwned) continue;
      if (dof >= nFree) open->places[dof - nFree] = place;
      for (int k = SpaceUntie(space, dof, dofs, weights) - 1; k >= 0; k--)
        PetscCall(MatSetValue(open->embedding, SpaceGlobalIndex(all, place), SpaceGlobalIndex(space, dofs[k]),
                              weights[k], INSERT_VALUES));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Embed(FathomSpace space, FathomSpace all, VecType type, FathomOpenForm *open)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(space->nConstrained, &open->places));
  for (PetscInt i = 0; i < space->nConstrained; i++) open->places[i] = -1;
  PetscCall(MatCreateAIJ(space->comm, all->nOwned, space->nOwned, PETSC_DETERMINE, PETSC_DETERMINE,
                         space->tieOf ? 2 : 1, NULL, 0, NULL, &open->embedding));
  for (PetscInt f = 0; f < space->nFields; f++) PetscCall(EmbedField(space->fields[f], all->fields[f], open));
  PetscCall(MatFinish_Internal(type, &open->embedding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetUpOpen(FathomForm form)
{
  FathomOpenForm *open = &form->open;
  FathomSpace     all;

  VecType type;
  DM      state = NULL;

  PetscFunctionBegin;
  PetscCall(FathomFormSetUp(form));
  if (open->form && open->state == form->hdr.state) PetscFunctionReturn(PETSC_SUCCESS);
  if (open->form) PetscCall(PetscObjectReference((PetscObject)(state = open->form->state)));
  else {
    PetscCall(DMCreateOpen_Internal(form->state, &state));
    PetscCall(SpaceGetMixed(state, &all));
    PetscCall(DMGetVecType(state, &type));
    PetscCall(Embed(form->fields[FATHOM_STATE].space, all, type, open));
  }
  PetscCall(FathomFormDestroy(&open->form));
  PetscCall(CopyOpen(form, state, &open->form));
  PetscCall(FathomFormSetUp(open->form));
  PetscCall(DMDestroy(&state));
  open->state = form->hdr.state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormResetOpen(FathomForm form)
{
  PetscFunctionBegin;
  PetscCall(FathomFormDestroy(&form->open.form));
  PetscCall(MatDestroy(&form->open.embedding));
  PetscCall(PetscFree(form->open.places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateWithin(FathomForm form, const FathomGroups *faces, FathomForm *within)
{
  PetscFunctionBegin;
  PetscCall(FormSetUpOpen(form));
  PetscCall(CopyOpen(form, form->open.form->state, within));
  PetscCall(GroupsSet(faces->label, faces->n, faces->ids, &(*within)->within));
  PetscCall(FathomFormSetUp(*within));
  PetscFunctionReturn(PETSC_SUCCESS);
}
