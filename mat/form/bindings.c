/* FathomForm: the inputs that take their values from named parameters. */
#include "mat/form/form.h"

PetscErrorCode FormBind(FathomForm form, const FathomBinding *given)
{
  const PetscBool scalar = (PetscBool)(given->kind != FATHOM_BINDS_PARAMETER && !given->function);
  FathomBinding  *binding;

  PetscFunctionBegin;
  FormCheckNotSetUp(form);
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings && !given->groups.label; b++)
    PetscCheck((b->kind != given->kind && !(BindsConstant(b) && BindsConstant(given))) || b->owner != given->owner ||
                 b->index != given->index,
               form->hdr.comm, PETSC_ERR_ARG_INCOMP, "One input cannot be both %s and %s", b->name, given->name);
  PetscCall(PetscRealloc((form->nBindings + 1) * sizeof(FathomBinding), &form->bindings));
  binding  = &form->bindings[form->nBindings++];
  *binding = (FathomBinding){.kind     = given->kind,
                             .scalar   = -1,
                             .owner    = given->owner,
                             .index    = given->index,
                             .field    = given->field,
                             .function = given->function,
                             .ctx      = given->ctx};
  PetscCall(PetscStrallocpy(given->name, &binding->name));
  PetscCall(GroupsSet(given->groups.label, given->groups.n, given->groups.ids, &binding->groups));
  if (!scalar) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(NamesAdd(&form->scalars, given->name, &binding->scalar));
  PetscCheck(form->scalars.n <= FATHOM_MAX_SCALARS, form->hdr.comm, PETSC_ERR_SUP,
             "A form has at most %d unknown constants", FATHOM_MAX_SCALARS);
  if (!form->values) PetscCall(PetscCalloc1(FATHOM_MAX_SCALARS, &form->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDropBindings(FathomForm form)
{
  PetscFunctionBegin;
  for (FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    PetscCall(PetscFree(b->name));
    PetscCall(GroupsReset(&b->groups));
  }
  form->nBindings = 0;
  PetscCall(PetscFree(form->bindings));
  PetscCall(PetscFree(form->values));
  PetscCall(NamesReset(&form->scalars));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindInput(FathomForm form, FathomBindingKind kind, PetscInt k, PetscInt i, const char name[])
{
  FathomIntegral *integral;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(FormGetIntegral(form, k, &integral));
  PetscCheck(i >= 0, form->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The inputs of a density count from 0, not from %" PetscInt_FMT, i);
  PetscCall(FormBind(form, &(FathomBinding){.kind = kind, .name = (char *)name, .owner = k + 1, .index = i}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormBindParameter - Says which named parameter a density gets as one of its components of m

  Logically Collective

  Input Parameters:
+ form - the form
. k    - the number of an added density, from 0, or `FATHOM_MAIN_DENSITY`
. i    - the density reads it as `m[i]`
- name - that of a block of any kind, or several with `+` between them for their sum

  Level: beginner

  Note:
  The names are those of the `FathomParameter` that `FathomPDESetParameter()` gives. By default `m[i]` is its block
  number i.

.seealso: `FathomFormBindConstant()`, `FathomFormBindBoundaryValue()`, `FathomFormBindSourceScale()`, `FathomParameterCreate()`
@*/
PetscErrorCode FathomFormBindParameter(FathomForm form, PetscInt k, PetscInt i, const char name[])
{
  return BindInput(form, FATHOM_BINDS_PARAMETER, k, i, name);
}

/*@C
  FathomFormBindConstant - Makes a constant of a density an unknown scalar

  Logically Collective

  Input Parameters:
+ form - the form
. k    - the number of an added density, from 0, or `FATHOM_MAIN_DENSITY`
. i    - the density reads it as `point.constants[i]`
- name - that of the scalar

  Level: beginner

  Note:
  The density must be `differentiable`, as the ready ones are.

.seealso: `FathomFormBindParameter()`, `FathomParameterAddScalar()`
@*/
PetscErrorCode FathomFormBindConstant(FathomForm form, PetscInt k, PetscInt i, const char name[])
{
  return BindInput(form, FATHOM_BINDS_CONSTANT, k, i, name);
}

/*@C
  FathomFormBindSourceScale - Multiplies the rates of a source's points by an unknown scalar

  Logically Collective

  Input Parameters:
+ form   - the form
. source - the name of a source that the form has
- name   - that of the scalar

  Level: intermediate

.seealso: `FathomFormBindParameter()`, `FathomFormAddPointSources()`
@*/
PetscErrorCode FathomFormBindSourceScale(FathomForm form, const char source[], const char name[])
{
  PetscInt s;

  PetscFunctionBegin;
  PetscCall(FathomFormFindSource(form, source, &s));
  PetscCall(FormBind(form, &(FathomBinding){.kind = FATHOM_BINDS_SCALE, .name = (char *)name, .owner = s}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCheckBindings(FathomForm form)
{
  PetscFunctionBegin;
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind != FATHOM_BINDS_PARAMETER && !BindsConstant(b)) continue;
    const FathomIntegral *integral = &form->integrals[b->owner];
    const FathomDensity  *density  = &integral->density;
    const PetscBool       constant = BindsConstant(b);
    const PetscInt        n        = constant ? density->nConstants : density->nParameters;

    PetscCheck(b->index < n, form->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The density %s has %" PetscInt_FMT " %s, so %s is one too many", density->name, n,
               constant ? "constants" : "parameters", b->name);
    PetscCheck(b->kind != FATHOM_BINDS_CONSTANT || (density->differentiable && integral->nConstants <= n),
               form->hdr.comm, PETSC_ERR_SUP,
               "The constant %s cannot be unknown: the density %s must set differentiable = true, take a Point<dim, "
               "C>, and be given no more than its nConstants",
               b->name, density->name);
  }
  PetscCheck(form->slotted || !form->scalars.n, form->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The form has unknown scalars: call FathomPDESetParameter() before it is set up");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const FathomBinding *Find(FathomForm form, FathomBindingKind kind, PetscInt owner, PetscInt index,
                                 PetscInt scalar)
{
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind == kind && (owner < 0 || b->owner == owner) && (index < 0 || b->index == index) && b->scalar == scalar)
      return b;
  }
  return NULL;
}

PetscBool FormBinds(FathomForm form, FathomBindingKind kind, PetscInt scalar)
{
  return (PetscBool)(Find(form, kind, -1, -1, scalar) != NULL);
}

PetscBool FormActs(FathomForm form, const FathomIntegral *integral)
{
  for (int order = 0; order < 2; order++) {
    if (form->tangent[order] >= 0 &&
        !Find(form, FATHOM_BINDS_CONSTANT, (PetscInt)(integral - form->integrals), -1, form->tangent[order]))
      return PETSC_FALSE;
  }
  if (form->timedOnly && !FormIsTimed(form, integral)) return PETSC_FALSE;
  return (PetscBool)(integral->source < 0 || integral->source == form->source);
}

PetscErrorCode FormAssignSlots(FathomForm form, const FathomNames *defaults, PetscInt *n, const char **names[])
{
  PetscInt dim;

  PetscFunctionBegin;
  FormCheckNotSetUp(form);
  *n     = 0;
  *names = NULL;
  PetscCall(DMGetDimension(form->state, &dim));
  for (PetscInt k = 0; k < form->nIntegrals; k++) {
    FathomIntegral *integral = &form->integrals[k];
    FathomDensity   density;
    PetscInt        first = 0;

    if (!integral->describe) continue;
    PetscCall(FormDescribe(form, integral->describe, dim, &density));
    PetscCall(PetscRealloc((*n + density.nParameters) * sizeof(char *), names));
    for (PetscInt i = 0; i < density.nParameters; i++) {
      const FathomBinding *binding = Find(form, FATHOM_BINDS_PARAMETER, k, i, -1);

      PetscCheck(binding || i < defaults->n, form->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
                 "Nothing gives the density %s its m[%" PetscInt_FMT "]", density.name, i);
      (*names)[*n + i] = binding ? binding->name : defaults->names[i];
    }
    /* Densities that read the same share their components. The new names themselves end the search. */
    for (PetscInt i = 0; i < density.nParameters;) {
      if (!strcmp((*names)[first + i], (*names)[*n + i]) && (first == *n || first + i < *n)) i++;
      else first++, i = 0;
    }
    integral->firstParameter = first;
    *n                       = PetscMax(*n, first + density.nParameters);
  }
  form->slotted = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetConstants(FathomForm form)
{
  PetscFunctionBegin;
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind == FATHOM_BINDS_CONSTANT) PetscCall(KernelFree(&form->integrals[b->owner].kernelConstants));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetScalars(FathomForm form, const PetscReal values[])
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(form->values, values, form->scalars.n));
  PetscCall(ForgetConstants(form));
  form->boundaryStale = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetTangent(FathomForm form, PetscInt first, PetscInt second)
{
  form->tangent[0] = first;
  form->tangent[1] = second;
  return ForgetConstants(form);
}
