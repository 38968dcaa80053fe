/* FathomForm: Dirichlet values that differ between sources or in time, or that are unknown. They replace those of the DM. */
#include "mat/form/form.h"
#include "src/fem/dm.h"
#include "src/fem/region.h"
#include "src/fem/numbering.h"
#include <petscds.h>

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

/* Marks the entries of a field in a local vector on the groups and their closure, and says whether a point there is wholly free. */
static PetscErrorCode MarkEntries(DM dm, DMLabel given, const FathomGroups *groups, PetscInt field, PetscBT marks,
                                  PetscBool *free)
{
  PetscSection section;
  DMLabel      label;

  PetscFunctionBegin;
  if (!given) PetscCall(PlexGetLabel(dm, groups->label, groups->n, groups->ids, &given));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "Closure", &label));
  for (PetscInt i = 0; i < groups->n; i++) {
    IS stratum;

    PetscCall(DMLabelGetStratumIS(given, groups->ids[i], &stratum));
    if (stratum) PetscCall(DMLabelSetStratumIS(label, groups->ids[i], stratum));
    PetscCall(ISDestroy(&stratum));
  }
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
      PetscCall(PetscSectionGetFieldDof(section, points[p], field, &n));
      PetscCall(PetscSectionGetFieldConstraintDof(section, points[p], field, &nFixed));
      PetscCall(PetscSectionGetFieldOffset(section, points[p], field, &offset));
      if (n && !nFixed) *free = PETSC_TRUE;
      for (PetscInt k = 0; k < n; k++) PetscCall(PetscBTSet(marks, offset + k));
    }
    PetscCall(ISRestoreIndices(stratum, &points));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(DMLabelDestroy(&label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Evaluate(FathomForm form, const FathomBinding *binding, const FathomDofPlace *place,
                               PetscReal time, PetscScalar work[], PetscReal *value)
{
  const FathomSpace field = form->fields[FATHOM_STATE].space->fields[binding->field];

  PetscFunctionBeginHot;
  PetscCall(binding->function(field->element.dim, time, place->x, field->element.nComponents, work, binding->ctx));
  *value = work[place->component - field->firstComponent];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The places are those of the constrained dofs. Trying all times also finds a function that fails at one. */
static PetscErrorCode FindDofs(FathomForm form, const FathomDofPlace places[], FathomBinding *binding)
{
  const FathomSpace space    = form->fields[FATHOM_STATE].space;
  PetscBool         found[2] = {PETSC_FALSE, PETSC_FALSE}; /* a free point; a dof */
  PetscScalar      *values;
  PetscBT           marks;
  PetscSection      section;
  PetscInt          size;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(form->state, &section));
  PetscCall(PetscSectionGetStorageSize(section, &size));
  PetscCall(PetscBTCreate(size, &marks));
  if (binding->index >= 0) binding->field = SpaceOfComponent(space, binding->index)->field;
  PetscCall(MarkEntries(form->state, binding->label, &binding->groups, binding->field, marks, &found[0]));
  PetscCall(PetscCalloc2(space->nConstrained, &binding->dofs, space->nConstrained, &binding->values));
  PetscCall(PetscMalloc1(space->nAllComponents, &values));
  for (PetscInt i = 0; i < space->nConstrained; i++) {
    if (!PetscBTLookup(marks, space->constrained[i]) || (space->tieOf && space->tieOf[i] >= 0) ||
        (binding->index >= 0 && places[i].component != binding->index))
      continue;
    for (PetscInt n = 0; binding->function && n <= (form->transient ? form->steps.n : 0); n++) {
      PetscReal value = 0;

      PetscCall(Evaluate(form, binding, &places[i], form->transient ? form->steps.times[n] : 0, values, &value));
      if (!n) binding->values[binding->nDofs] = value;
      else if (value != binding->values[binding->nDofs]) binding->varies = PETSC_TRUE;
    }
    binding->dofs[binding->nDofs++] = i;
    found[1]                        = PETSC_TRUE;
  }
  PetscCall(PetscFree(values));
  PetscCall(PetscBTDestroy(&marks));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, found, 2, MPI_C_BOOL, MPI_LOR, space->comm));
  PetscCheck(binding->label || (!found[0] && found[1]), space->comm, PETSC_ERR_ARG_INCOMP,
             "%s has boundary values where no Dirichlet condition fixes the state; all sources fix the same dofs",
             binding->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  PETSc's own insertion takes as long as the rest of the set-up. So each component of its conditions becomes a binding, and
  it is left only those of a type that is not `plain`.
*/
static PetscErrorCode ListConditions(FathomForm form, PetscBool *plain)
{
  PetscDS  ds;
  PetscInt n;

  PetscFunctionBegin;
  *plain = PETSC_TRUE;
  PetscCall(DMGetDS(form->state, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &n));
  for (PetscInt k = 0; k < n; k++) {
    DMBoundaryConditionType type;
    DMLabel                 label;
    PetscVoidFn            *function;
    const PetscInt         *ids, *components;
    const char             *name;
    PetscInt                nIds, field, nComponents;
    void                   *ctx;

    PetscCall(PetscDSGetBoundary(ds, k, NULL, &type, NULL, &label, &nIds, &ids, &field, &nComponents, &components,
                                 &function, NULL, &ctx));
    if (!(type & DM_BC_ESSENTIAL) || !label) continue;
    if (type != DM_BC_ESSENTIAL) *plain = PETSC_FALSE;
    PetscCheck(*plain || !form->transient, form->hdr.comm, PETSC_ERR_SUP,
               "An equation in time takes Dirichlet conditions of the type DM_BC_ESSENTIAL alone");
    PetscCall(PetscObjectGetName((PetscObject)label, &name));
    for (PetscInt c = 0; c < PetscMax(nComponents, 1) && *plain; c++) {
      FathomBinding *condition;

      PetscCall(PetscRealloc((form->nConditions + 1) * sizeof(FathomBinding), &form->conditions));
      condition  = &form->conditions[form->nConditions++];
      *condition = (FathomBinding){
        .name  = "The DM",
        .label = label,
        .field = field,
        .index = nComponents > 0 ? form->fields[FATHOM_STATE].space->fields[field]->firstComponent + components[c] : -1,
        .function = (PetscSimplePointFn *)function,
        .ctx      = ctx};
      PetscCall(GroupsSet(name, nIds, ids, &condition->groups));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindFixedValues(FathomForm form, PetscBool plain)
{
  PetscFunctionBegin;
  PetscCall(plain ? DMGetConstrained_Internal(form->state, NULL, &form->fixed)
                  : DMProjectConstrained_Internal(form->state, &form->fixed));
  for (PetscInt k = 0; k < form->nConditions && plain; k++) {
    const FathomBinding *b = &form->conditions[k];

    for (PetscInt i = 0; i < b->nDofs; i++) form->fixed[b->dofs[i]] = b->values[i];
  }
  PetscCall(GhostedSetConstrained(&form->fields[FATHOM_STATE], form->fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetUpBoundary(FathomForm form)
{
  const FathomSpace space  = form->fields[FATHOM_STATE].space;
  FathomDofPlace   *places = NULL;
  PetscBool         bound  = PETSC_FALSE, plain;

  PetscFunctionBegin;
  PetscCall(ListConditions(form, &plain));
  for (PetscInt k = 0; k < form->nConditions + form->nBindings; k++) {
    FathomBinding *b = k < form->nConditions ? &form->conditions[k] : &form->bindings[k - form->nConditions];

    if (k >= form->nConditions && b->kind < FATHOM_BINDS_BOUNDARY) continue;
    if (!places) PetscCall(DMLocateDofs_Internal(form->state, space->nOwned + space->nGhosts, &places));
    PetscCall(FindDofs(form, places, b));
    bound |= k >= form->nConditions;
    form->movingBoundary |= b->varies;
  }
  PetscCall(FindFixedValues(form, plain));
  if (!places) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &form->movingBoundary, 1, MPI_C_BOOL, MPI_LOR, space->comm));
  if (form->movingBoundary) form->places = places;
  else PetscCall(PetscFree(places));
  form->replacesFixed = form->boundaryStale = (PetscBool)(bound || form->movingBoundary);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormResetBoundary(FathomForm form)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < form->nConditions + form->nBindings; k++) {
    FathomBinding *b = k < form->nConditions ? &form->conditions[k] : &form->bindings[k - form->nConditions];

    b->nDofs = 0;
    PetscCall(PetscFree2(b->dofs, b->values));
    if (k < form->nConditions) PetscCall(GroupsReset(&b->groups));
  }
  form->nConditions   = 0;
  form->replacesFixed = PETSC_FALSE;
  PetscCall(VecDestroy(&form->boundary));
  PetscCall(PetscFree(form->conditions));
  PetscCall(PetscFree(form->places));
  PetscCall(PetscFree(form->fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the values of a binding with a function, or their rates. Those are sums of differences, which keep their digits. */
static PetscErrorCode Apply(FathomForm form, const FathomBinding *b, int order, PetscReal values[])
{
  const FathomInstant *instant = &form->instant;
  PetscScalar         *work;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < b->nDofs; i++) values[b->dofs[i]] = order ? 0 : b->values[i];
  if (!b->varies) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(form->fields[FATHOM_STATE].space->nAllComponents, &work));
  for (int j = 0; j < PetscMax(instant->nTimes, 1); j++) {
    const PetscReal weight = instant->nTimes ? instant->weights[order][j] : !order;

    for (PetscInt i = 0; i < b->nDofs && weight != 0; i++) {
      PetscReal value = 0;

      PetscCall(Evaluate(form, b, &form->places[b->dofs[i]], instant->nTimes ? instant->times[j] : instant->time, work,
                         &value));
      values[b->dofs[i]] += weight * (value - b->values[i]);
    }
  }
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives each tied dof what it takes from fixed ones. */
static void FollowFixed(FathomSpace space, PetscReal values[])
{
  const PetscInt nFree = space->nOwned + space->nGhosts;

  for (PetscInt i = 0; i < space->nConstrained && space->tieOf; i++) {
    PetscInt  dofs[3];
    PetscReal weights[3], sum = 0;

    for (int k = SpaceUntie(space, nFree + i, dofs, weights) - 1; k >= 0; k--)
      sum += dofs[k] < nFree ? 0 : weights[k] * values[dofs[k] - nFree];
    values[i] = sum;
  }
}

PetscErrorCode FormComposeBoundary(FathomForm form, PetscInt source, const PetscReal scalars[], int order,
                                   PetscReal values[])
{
  const PetscInt n = form->fields[FATHOM_STATE].space->nConstrained;

  PetscFunctionBegin;
  if (source < 0 || order) PetscCall(PetscArrayzero(values, n));
  else PetscCall(PetscArraycpy(values, form->fixed, n));
  for (PetscInt k = 0; k < form->nConditions && source >= 0 && form->movingBoundary; k++)
    PetscCall(Apply(form, &form->conditions[k], order, values));
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind == FATHOM_BINDS_VALUES && b->owner == source) PetscCall(Apply(form, b, order, values));
  }
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    for (PetscInt i = 0; i < b->nDofs && b->kind == FATHOM_BINDS_BOUNDARY; i++)
      values[b->dofs[i]] = scalars && !order ? scalars[b->scalar] : 0;
  }
  FollowFixed(form->fields[FATHOM_STATE].space, values);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillLocalVec(FathomSpace space, const PetscReal values[], Vec local)
{
  PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(VecGetArray(local, &array));
  for (PetscInt i = 0; i < space->nConstrained; i++) array[space->constrained[i]] = values[i];
  PetscCall(VecRestoreArray(local, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLoadBoundary(FathomForm form)
{
  const FathomSpace space = form->fields[FATHOM_STATE].space;
  PetscReal        *values;

  PetscFunctionBegin;
  if (!form->replacesFixed || !form->boundaryStale) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(space->nConstrained, &values));
  for (int order = form->movingBoundary ? (int)form->steps.nRates : 0; order >= 0; order--) {
    PetscCall(FormComposeBoundary(form, form->source, form->values, order, values));
    PetscCall(GhostedSetConstrained(&form->fields[order ? FATHOM_RATE + order - 1 : FATHOM_STATE], values));
  }
  if (form->boundary) PetscCall(FillLocalVec(space, values, form->boundary));
  PetscCall(PetscFree(values));
  form->boundaryStale = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetFixed(FathomForm form, PetscReal *values[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(form->fields[FATHOM_STATE].space->nConstrained + 1, values));
  PetscCall(FormComposeBoundary(form, form->source, form->values, 0, *values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormKeepBoundaryVec(FathomForm form)
{
  PetscReal *values;

  PetscFunctionBegin;
  if (form->boundary) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateLocalVector(form->state, &form->boundary));
  PetscCall(FormGetFixed(form, &values));
  PetscCall(FillLocalVec(form->fields[FATHOM_STATE].space, values, form->boundary));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
