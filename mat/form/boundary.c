/* FathomForm: Dirichlet values that differ between sources, or that are unknown. They replace those of the DM. */
#include "mat/form/form.h"
#include "src/fem/dm.h"
#include "src/fem/region.h"

/*@C
  FathomFormAddSourceDirichlet - Gives one source its own values on a part of the boundary where the state is fixed

  Logically Collective

  Input Parameters:
+ form      - the form
. source    - the name of the source, which is added if it is new
. label     - the name of a label
. nIds      - the number of its values
. ids       - the values
. component - the component of the state, or `PETSC_DETERMINE` for all that are fixed there
. value     - gives all components at a point
- ctx       - its context, which must live as long as the form

  Level: intermediate

  Note:
  All sources fix the same dofs: those of `FathomDMAddDirichlet()`, whose values hold wherever a source has none.

.seealso: `FathomFormAddPointSources()`, `FathomFormBindBoundaryValue()`
@*/
PetscErrorCode FathomFormAddSourceDirichlet(FathomForm form, const char source[], const char label[], PetscInt nIds,
                                            const PetscInt ids[], PetscInt component, PetscSimplePointFn *value,
                                            void *ctx)
{
  FathomBinding binding = {.kind     = FATHOM_BINDS_VALUES,
                           .name     = (char *)source,
                           .index    = component,
                           .groups   = {(char *)label, nIds, (PetscInt *)ids},
                           .function = value,
                           .ctx      = ctx};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCheck(label && value, form->hdr.comm, PETSC_ERR_ARG_NULL, "Boundary values need a label and a function");
  PetscCall(FormAddSource(form, source, &binding.owner));
  PetscCall(FormBind(form, &binding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormBindBoundaryValue - Makes the value on a part of the boundary where the state is fixed an unknown scalar

  Logically Collective

  Input Parameters:
+ form      - the form
. label     - the name of a label
. nIds      - the number of its values
. ids       - the values
. component - the component of the state, or `PETSC_DETERMINE` for all that are fixed there
- name      - that of the scalar

  Level: beginner

  Note:
  `FathomDMAddDirichlet()` must fix the state there. The scalar replaces its values, for all sources.

.seealso: `FathomFormBindParameter()`, `FathomParameterAddScalar()`
@*/
PetscErrorCode FathomFormBindBoundaryValue(FathomForm form, const char label[], PetscInt nIds, const PetscInt ids[],
                                           PetscInt component, const char name[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCheck(label, form->hdr.comm, PETSC_ERR_ARG_NULL, "A boundary value needs a label");
  PetscCall(FormBind(form, &(FathomBinding){.kind   = FATHOM_BINDS_BOUNDARY,
                                            .name   = (char *)name,
                                            .index  = component,
                                            .groups = {(char *)label, nIds, (PetscInt *)ids}}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Marks the entries of a local vector on the groups and their closure, and says whether a point there is wholly free. */
static PetscErrorCode MarkEntries(DM dm, const FathomGroups *groups, PetscBT marks, PetscBool *free)
{
  PetscSection section;
  DMLabel      given, label;

  PetscFunctionBegin;
  PetscCall(PlexGetLabel(dm, groups->label, groups->n, groups->ids, &given));
  PetscCall(DMLabelDuplicate(given, &label));
  PetscCall(DMPlexLabelComplete(dm, label));
  PetscCall(DMGetLocalSection(dm, &section));
  for (PetscInt i = 0; i < groups->n; i++) {
    const PetscInt *points;
    PetscInt        nPoints, n, nFixed, offset;
    IS              stratum;

    PetscCall(DMLabelGetStratumIS(label, groups->ids[i], &stratum));
    if (!stratum) continue;
    PetscCall(ISGetLocalSize(stratum, &nPoints));
    PetscCall(ISGetIndices(stratum, &points));
    for (PetscInt p = 0; p < nPoints; p++) {
      PetscCall(PetscSectionGetDof(section, points[p], &n));
      PetscCall(PetscSectionGetConstraintDof(section, points[p], &nFixed));
      PetscCall(PetscSectionGetOffset(section, points[p], &offset));
      if (n && !nFixed) *free = PETSC_TRUE;
      for (PetscInt k = 0; k < n; k++) PetscCall(PetscBTSet(marks, offset + k));
    }
    PetscCall(ISRestoreIndices(stratum, &points));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(DMLabelDestroy(&label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The places are those of the constrained dofs. */
static PetscErrorCode FindDofs(FathomForm form, const FathomDofPlace places[], FathomBinding *binding)
{
  const FathomSpace space    = form->fields[FATHOM_STATE].space;
  PetscBool         found[2] = {PETSC_FALSE, PETSC_FALSE}; /* a free point; a dof */
  PetscScalar      *values;
  PetscBT           marks;
  PetscInt          size;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(form->boundary, &size));
  PetscCall(PetscBTCreate(size, &marks));
  PetscCall(MarkEntries(form->state, &binding->groups, marks, &found[0]));
  PetscCall(PetscMalloc2(space->nConstrained, &binding->dofs, space->nConstrained, &binding->values));
  PetscCall(PetscMalloc1(space->element.nComponents, &values));
  for (PetscInt i = 0; i < space->nConstrained; i++) {
    if (!PetscBTLookup(marks, space->constrained[i]) || (binding->index >= 0 && places[i].component != binding->index))
      continue;
    if (binding->function)
      PetscCall(
        binding->function(space->element.dim, 0, places[i].x, space->element.nComponents, values, binding->ctx));
    if (binding->function) binding->values[binding->nDofs] = values[places[i].component];
    binding->dofs[binding->nDofs++] = i;
    found[1]                        = PETSC_TRUE;
  }
  PetscCall(PetscFree(values));
  PetscCall(PetscBTDestroy(&marks));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, found, 2, MPI_C_BOOL, MPI_LOR, space->comm));
  PetscCheck(!found[0] && found[1], space->comm, PETSC_ERR_ARG_INCOMP,
             "%s has boundary values where no Dirichlet condition fixes the state; all sources fix the same dofs",
             binding->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetUpBoundary(FathomForm form)
{
  const FathomSpace space  = form->fields[FATHOM_STATE].space;
  FathomDofPlace   *places = NULL;

  PetscFunctionBegin;
  for (FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind < FATHOM_BINDS_BOUNDARY) continue;
    if (!places) PetscCall(DMLocateDofs_Internal(form->state, &places));
    PetscCall(FindDofs(form, places + space->nOwned + space->nGhosts, b));
  }
  if (!places) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(places));
  PetscCall(PetscMalloc1(space->nConstrained + 1, &form->fixed));
  PetscCall(FormGetFixedValues(form, form->fixed));
  form->boundaryStale = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormResetBoundary(FathomForm form)
{
  PetscFunctionBegin;
  for (FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    b->nDofs = 0;
    PetscCall(PetscFree2(b->dofs, b->values));
  }
  PetscCall(PetscFree(form->fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetFixedValues(FathomForm form, PetscReal values[])
{
  const FathomSpace  space = form->fields[FATHOM_STATE].space;
  const PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(form->boundary, &array));
  for (PetscInt i = 0; i < space->nConstrained; i++) values[i] = array[space->constrained[i]];
  PetscCall(VecRestoreArrayRead(form->boundary, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormComposeBoundary(FathomForm form, PetscInt source, const PetscReal scalars[], PetscReal values[])
{
  const PetscInt n = form->fields[FATHOM_STATE].space->nConstrained;

  PetscFunctionBegin;
  if (source < 0) PetscCall(PetscArrayzero(values, n));
  else PetscCall(form->fixed ? PetscArraycpy(values, form->fixed, n) : FormGetFixedValues(form, values));
  for (FathomBindingKind kind = FATHOM_BINDS_VALUES; kind >= FATHOM_BINDS_BOUNDARY; kind--) {
    for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
      if (b->kind != kind || (b->function && b->owner != source)) continue;
      for (PetscInt i = 0; i < b->nDofs; i++)
        values[b->dofs[i]] = b->function ? b->values[i] : scalars ? scalars[b->scalar] : 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLoadBoundary(FathomForm form)
{
  const FathomGhosted *field = &form->fields[FATHOM_STATE];
  const PetscInt       n     = field->space->nConstrained;
  PetscScalar         *array;
  PetscReal           *values;

  PetscFunctionBegin;
  if (!form->fixed || !form->boundaryStale) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(n, &values));
  PetscCall(FormComposeBoundary(form, form->source, form->values, values));
  if (n) PetscCall(CopyFromHost((double *)field->rest + field->space->nGhosts, values, n * sizeof(double)));
  PetscCall(VecGetArray(form->boundary, &array));
  for (PetscInt i = 0; i < n; i++) array[field->space->constrained[i]] = values[i];
  PetscCall(VecRestoreArray(form->boundary, &array));
  PetscCall(PetscFree(values));
  form->boundaryStale = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
