/* FathomForm: its densities and what they read. */
#include "mat/form/form.h"

/*@C
  FathomFormSetDensity - Sets the density that a form integrates over all cells

  Logically Collective

  Input Parameters:
+ form    - the form
- density - a ready one, such as `FathomDensityDiffusion`, or one defined with `FATHOM_DENSITY()`

  Options Database Key:
. -density name - one that `FathomDensityFind()` knows

  Level: beginner

.seealso: `FathomForm`, `FathomDensityFn`, `FathomFormSetConstants()`, `FathomFormAddBoundaryDensity()`
@*/
PetscErrorCode FathomFormSetDensity(FathomForm form, FathomDensityFn *density)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckNotSetUp(form);
  form->integrals[0].describe = density;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetIntegral(FathomForm form, PetscInt k, FathomIntegral **integral)
{
  PetscFunctionBegin;
  PetscCheck(k >= FATHOM_MAIN_DENSITY && k + 1 < form->nIntegrals && form->integrals[k + 1].describe, form->hdr.comm,
             PETSC_ERR_ARG_OUTOFRANGE, "There is no density %" PetscInt_FMT " among the %" PetscInt_FMT " added", k,
             form->nIntegrals - 1);
  *integral = &form->integrals[k + 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddIntegral(FathomForm form, FathomDomain domain, FathomDensityFn *density, const char label[],
                                  PetscInt nIds, const PetscInt ids[], PetscInt nConstants, const PetscReal constants[])
{
  FathomIntegral *integral;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckNotSetUp(form);
  PetscCheck(density, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_NULL, "The density is NULL");
  PetscCheck(label ? nIds > 0 : nIds == 0, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_INCOMP,
             "Give a label with some of its values, or neither");
  PetscCall(PetscRealloc((form->nIntegrals + 1) * sizeof(FathomIntegral), &form->integrals));
  integral  = &form->integrals[form->nIntegrals++];
  *integral = (FathomIntegral){.describe = density, .domain = domain, .source = -1};
  PetscCall(GroupsSet(label, nIds, ids, &integral->groups));
  PetscCall(FathomFormSetAddedConstants(form, form->nIntegrals - 2, nConstants, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormAddDensity - Adds the integral of a further density over cells, such as a source or another material

  Logically Collective

  Input Parameters:
+ form       - the form
. density    - the density; it has the state's components, and the parameter's or none
. label      - the name of a label of the cells, such as "Cell Sets", or `NULL` for all cells
. nIds       - the number of its values
. ids        - the values
. nConstants - the number of this density's own constants
- constants  - the constants

  Level: intermediate

.seealso: `FathomForm`, `FathomFormSetDensity()`, `FathomFormAddBoundaryDensity()`, `FathomFormSetAddedConstants()`
@*/
PetscErrorCode FathomFormAddDensity(FathomForm form, FathomDensityFn *density, const char label[], PetscInt nIds,
                                    const PetscInt ids[], PetscInt nConstants, const PetscReal constants[])
{
  PetscFunctionBegin;
  PetscCall(AddIntegral(form, FATHOM_ON_CELLS, density, label, nIds, ids, nConstants, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormAddBoundaryDensity - Adds the integral of a density over faces on the boundary: a flux, a traction or a Robin term

  Logically Collective

  Input Parameters:
+ form       - the form
. density    - the density; it has the state's components, and the parameter's or none
. label      - the name of a label of the faces, such as "Face Sets", or `NULL` for the whole boundary
. nIds       - the number of its values
. ids        - the values
. nConstants - the number of this density's own constants
- constants  - the constants

  Level: beginner

  Note:
  The density sees the fields with their whole gradients, and the outward normal. A face with several of the values
  counts once.

.seealso: `FathomForm`, `FathomDensityLoad`, `FathomDensityRobin`, `FathomFormSetAddedConstants()`
@*/
PetscErrorCode FathomFormAddBoundaryDensity(FathomForm form, FathomDensityFn *density, const char label[],
                                            PetscInt nIds, const PetscInt ids[], PetscInt nConstants,
                                            const PetscReal constants[])
{
  PetscFunctionBegin;
  PetscCall(AddIntegral(form, FATHOM_ON_BOUNDARY, density, label, nIds, ids, nConstants, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormAddInteriorDensity - Adds the integral of a density's `Interior()` over labelled faces inside the mesh, such as a fault

  Logically Collective

  Input Parameters:
+ form       - the form
. density    - the density
. label      - the name of the label, or `NULL` for all interior faces
. nIds       - the number of its values
. ids        - the values
. nConstants - the number of the density's constants
- constants  - the constants

  Level: intermediate

  Notes:
  A density on cells needs no such call: its `Interior()` acts on all faces between them.

  Either cell of a face may be the inner one. On several ranks the mesh needs an overlap, as from `-dm_distribute_overlap 1`.

.seealso: `FathomFormAddDensity()`, `FathomFormAddBoundaryDensity()`
@*/
PetscErrorCode FathomFormAddInteriorDensity(FathomForm form, FathomDensityFn *density, const char label[],
                                            PetscInt nIds, const PetscInt ids[], PetscInt nConstants,
                                            const PetscReal constants[])
{
  return AddIntegral(form, FATHOM_ON_INTERFACES, density, label, nIds, ids, nConstants, constants);
}

static PetscErrorCode SetConstants(FathomForm form, FathomIntegral *integral, PetscInt n, const PetscReal constants[])
{
  PetscFunctionBegin;
  PetscCheck(n >= 0, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of constants is negative");
  PetscCall(KernelFree(&integral->kernelConstants));
  PetscCall(PetscFree(integral->constants));
  PetscCall(PetscMalloc1(n, &integral->constants));
  PetscCall(PetscArraycpy(integral->constants, constants, n));
  integral->nConstants = n;
  PetscCall(PetscObjectStateIncrease((PetscObject)form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetConstants - Sets the numbers that the density of `FathomFormSetDensity()` reads as `point.constants`

  Logically Collective

  Input Parameters:
+ form      - the form
. n         - how many; fewer than the density's `nConstants` if it has defaults for the rest
- constants - the numbers, which are copied

  Options Database Key:
. -density_constants a,b,... - the numbers

  Level: beginner

  Note:
  They may change between evaluations.

.seealso: `FathomForm`, `FathomFormSetDensity()`, `FathomFormSetAddedConstants()`
@*/
PetscErrorCode FathomFormSetConstants(FathomForm form, PetscInt n, const PetscReal constants[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(SetConstants(form, &form->integrals[0], n, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetAddedConstants - Changes the constants of a density that was added to a form

  Logically Collective

  Input Parameters:
+ form      - the form
. k         - which density, counting from 0 in the order of `FathomFormAddDensity()` and `FathomFormAddBoundaryDensity()`
. n         - how many constants
- constants - the numbers, which are copied

  Level: intermediate

.seealso: `FathomForm`, `FathomFormSetConstants()`
@*/
PetscErrorCode FathomFormSetAddedConstants(FathomForm form, PetscInt k, PetscInt n, const PetscReal constants[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCheck(k >= 0 && k + 1 < form->nIntegrals, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_OUTOFRANGE,
             "There is no density %" PetscInt_FMT " among the %" PetscInt_FMT " added", k, form->nIntegrals - 1);
  PetscCall(SetConstants(form, &form->integrals[k + 1], n, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDescribe(FathomForm form, FathomDensityFn *describe, PetscInt dim, FathomDensity *density)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)form);

  PetscFunctionBegin;
  *density = (FathomDensity){0};
  PetscCall(describe(dim, density));
  PetscCheck(density->version == FATHOM_DENSITY_VERSION, comm, PETSC_ERR_ARG_INCOMP,
             "A density was compiled for another version of Fathom: compile it again with these headers");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts in the functions of time, the scalars and, after the constants, the directions of their derivatives. */
static PetscErrorCode Substitute(FathomForm form, const FathomIntegral *integral, PetscInt n, PetscReal constants[],
                                 PetscBool *complete)
{
  PetscInt nKnown = integral->nConstants;

  PetscFunctionBegin;
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (!BindsConstant(b) || &form->integrals[b->owner] != integral) continue;
    nKnown += b->index >= integral->nConstants;
    if (b->function) PetscCall(FormEvaluateCourse(form, b, &constants[b->index]));
    else constants[b->index] = form->values[b->scalar];
    for (int order = 0; order < 2 && !b->function; order++)
      constants[(order + 1) * n + b->index] = b->scalar == form->tangent[order];
  }
  if (nKnown >= n) *complete = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLoadConstants(FathomForm form)
{
  PetscFunctionBegin;
  for (FathomIntegral *integral = form->integrals; integral < form->integrals + form->nIntegrals; integral++) {
    const FathomDensity *density = &integral->density;
    const PetscInt       n       = PetscMax(integral->nConstants, density->nConstants);
    PetscReal           *constants;
    PetscBool            complete;

    if (!integral->describe || !n || integral->kernelConstants) continue;
    PetscCall(PetscCalloc1(3 * n, &constants));
    complete = density->defaults(constants);
    PetscCall(PetscArraycpy(constants, integral->constants, integral->nConstants));
    PetscCall(Substitute(form, integral, n, constants, &complete));
    if (complete)
      PetscCall(KernelMallocCopy((size_t)(form->scalars.n ? 3 : 1) * n * sizeof(PetscReal), constants,
                                 &integral->kernelConstants));
    PetscCall(PetscFree(constants));
    PetscCheck(complete, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONGSTATE,
               "The density %s needs %" PetscInt_FMT " constants, and has %" PetscInt_FMT, density->name, n,
               integral->nConstants);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetAuxiliary - Sets a known field that the densities read as `point.auxiliary`

  Collective

  Input Parameters:
+ form  - the form
. k     - the number of the field, from 0 to 3
- field - a global vector of a `DMPLEX` on the form's mesh, which is copied

  Level: intermediate

  Note:
  A density sees the components of all fields one after the other. A field is a Lagrange element of any degree; it may be
  discontinuous, or constant in each cell. Once the form is set up a field may get new values, but not another `DM`.

.seealso: `FathomForm`, `FathomDensityFieldLoad`, `FathomFormSetCellLabel()`
@*/
PetscErrorCode FathomFormSetAuxiliary(FathomForm form, PetscInt k, Vec field)
{
  DM dm;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidHeaderSpecific(field, VEC_CLASSID, 3);
  PetscCheck(k >= 0 && k < FATHOM_MAX_AUXILIARY, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of an auxiliary field must be from 0 to %d, not %" PetscInt_FMT, FATHOM_MAX_AUXILIARY - 1, k);
  PetscCall(VecGetDM(field, &dm));
  PetscCheck(dm, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONG,
             "An auxiliary field must come from DMCreateGlobalVector()");
  if (dm != form->fields[FATHOM_AUXILIARY + k].dm) FormCheckNotSetUp(form);
  PetscCall(VecDestroy(&form->auxiliary[k]));
  PetscCall(VecDuplicate(field, &form->auxiliary[k]));
  PetscCall(VecCopy(field, form->auxiliary[k]));
  PetscCall(PetscObjectStateIncrease((PetscObject)form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormSetFirstAuxiliary - Says at which component of the auxiliary fields a density starts to read

  Logically Collective

  Input Parameters:
+ form  - the form
. k     - the number of an added density, from 0, or `FATHOM_MAIN_DENSITY`
- first - the component that it gets as `point.auxiliary[0]`; by default 0

  Level: intermediate

.seealso: `FathomFormSetAuxiliary()`
@*/
PetscErrorCode FathomFormSetFirstAuxiliary(FathomForm form, PetscInt k, PetscInt first)
{
  FathomIntegral *integral = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckNotSetUp(form);
  PetscCheck(first >= 0, form->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "There is no component %" PetscInt_FMT, first);
  PetscCall(FormGetIntegral(form, k, &integral));
  integral->firstAuxiliary = first;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetDensityField - Says on which field of a state that has several a density acts, in place of the first

  Logically Collective

  Input Parameters:
+ form  - the form
. k     - the number of the added density, from 0, or `FATHOM_MAIN_DENSITY`
- field - the number of the field; a density with more components covers the next ones too

  Level: intermediate

.seealso: `FathomDMFindField()`, `FathomFormAddDensity()`
@*/
PetscErrorCode FathomFormSetDensityField(FathomForm form, PetscInt k, PetscInt field)
{
  FathomIntegral *integral = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckNotSetUp(form);
  PetscCheck(field >= 0, form->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "There is no field %" PetscInt_FMT, field);
  PetscCall(FormGetIntegral(form, k, &integral));
  integral->field = field;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormSetCellLabel - Sets the label whose value in each cell the densities read as `point.label`

  Logically Collective

  Input Parameters:
+ form - the form
- name - the name of a label of the state's `DM`, such as "Cell Sets"

  Options Database Key:
. -density_label name - the label

  Level: intermediate

  Note:
  By default it is "Cell Sets", if the mesh has that label. A cell without a value gives -1, and one with several
  gives that which the fewest cells have.

.seealso: `FathomForm`, `FathomFormAddDensity()`
@*/
PetscErrorCode FathomFormSetCellLabel(FathomForm form, const char name[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckNotSetUp(form);
  PetscCall(PetscFree(form->cellLabel));
  PetscCall(PetscStrallocpy(name, &form->cellLabel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormGetNumComponents - Gets the components that a form's densities need, so that its spaces can be made to fit

  Not Collective

  Input Parameters:
+ form - the form, which has its densities
- dim  - the dimension of the mesh

  Output Parameters:
+ nState      - those of the state
- nParameters - those of the parameter, which may be 0

  Level: intermediate

.seealso: `FathomForm`, `FathomFormSetFromOptions()`, `FathomDMCreateLagrange()`
@*/
PetscErrorCode FathomFormGetNumComponents(FathomForm form, PetscInt dim, PetscInt *nState, PetscInt *nParameters)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(nState, 3);
  PetscAssertPointer(nParameters, 4);
  *nState = *nParameters = 0;
  for (PetscInt i = 0; i < form->nIntegrals; i++) {
    FathomDensity density;

    if (!form->integrals[i].describe) continue;
    PetscCall(FormDescribe(form, form->integrals[i].describe, dim, &density));
    *nState      = PetscMax(*nState, density.nState);
    *nParameters = PetscMax(*nParameters, density.nParameters);
  }
  PetscCheck(*nState, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONGSTATE,
             "The form has no density: call FathomFormSetDensity() or give -density");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The degree of a field counts from the state's, unless an option gives it. */
static PetscErrorCode ReadField(FathomForm form, PetscInt degree, PetscBool alone, FathomFieldLayout *field)
{
  char prefix[PETSC_MAX_OPTION_NAME];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), alone ? "state_" : "state_%s_", field->name));
  field->degree += degree;
  PetscOptionsBegin(form->hdr.comm, prefix, "Field of the state", "DM");
  PetscCall(PetscOptionsInt(alone ? "-petscspace_degree" : "-degree", "Degree of the elements", "FathomFormCreateState",
                            field->degree, &field->degree, NULL));
  PetscCall(PetscOptionsBool("-discontinuous", "Whether it may jump between cells", "FathomFormCreateState",
                             field->discontinuous, &field->discontinuous, NULL));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormCreateState - Creates the space of the state that a form's densities ask for

  Collective

  Input Parameters:
+ form   - the form, with its densities
. mesh   - the mesh
- degree - the degree of the state; a density may give a field, such as a pressure, a lower one

  Output Parameter:
. state - the space, for its boundary conditions and then for `FathomFormSetDMs()`

  Options Database Keys:
+ -state_FIELD_degree degree - the degree of one of several fields
. -state_FIELD_discontinuous - makes it discontinuous
- -state_discontinuous       - the same for a state of one field

  Level: beginner

  Note:
  The fields are those of the first density that declares any. Without one, the state is one continuous field.

.seealso: `FathomDMCreateMixed()`, `FathomFormGetNumComponents()`
@*/
PetscErrorCode FathomFormCreateState(FathomForm form, DM mesh, PetscInt degree, DM *state)
{
  FathomDensity density = {0};
  PetscInt      dim, nState;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 2);
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomFormGetNumComponents(form, dim, &nState, &(PetscInt){0}));
  for (PetscInt i = 0; i < form->nIntegrals && !(density.nFields && density.nState == nState); i++) {
    if (form->integrals[i].describe) PetscCall(FormDescribe(form, form->integrals[i].describe, dim, &density));
  }
  if (!density.nFields || density.nState != nState)
    density = (FathomDensity){.nFields = 1, .fields = {{"state", nState, 0, PETSC_FALSE}}};
  for (PetscInt f = 0; f < density.nFields; f++)
    PetscCall(ReadField(form, degree, (PetscBool)(density.nFields == 1), &density.fields[f]));
  PetscCall(FathomDMCreateMixed(mesh, "state", density.nFields, density.fields, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormIsLinear - Says whether all of a form's densities have declared themselves linear in the state

  Collective

  Input Parameter:
. form - the form

  Output Parameter:
. linear - the answer

  Level: advanced

.seealso: `FathomForm`, `FathomFormSetDensity()`
@*/
PetscErrorCode FathomFormIsLinear(FathomForm form, PetscBool *linear)
{
  PetscFunctionBegin;
  PetscAssertPointer(linear, 2);
  PetscCall(FathomFormSetUp(form));
  *linear = PETSC_TRUE;
  for (PetscInt t = 0; t < form->nTerms; t++) *linear = *linear && form->terms[t].integral->density.linear;
  PetscFunctionReturn(PETSC_SUCCESS);
}
