/* FathomForm: its settings and its life cycle. */
#include "mat/form/form.h"

PetscClassId FATHOM_FORM_CLASSID;

const char *const FathomBlocks[] = {"jacobian",    "jacobian_transpose", "c", "wuu", "wum", "wmm",
                                    "FathomBlock", "FATHOM_BLOCK_",      NULL};

/*@
  FathomFormCreate - Creates a `FathomForm`

  Collective

  Input Parameter:
. comm - the communicator of its mesh

  Output Parameter:
. form - the form, which needs `FathomFormSetDMs()` and `FathomFormSetDensity()`

  Level: beginner

.seealso: `FathomForm`, `FathomFormDestroy()`
@*/
PetscErrorCode FathomFormCreate(MPI_Comm comm, FathomForm *form)
{
  PetscFunctionBegin;
  PetscAssertPointer(form, 2);
  PetscCall(ClassRegister("Fathom Form", &FATHOM_FORM_CLASSID));
  PetscCall(PetscHeaderCreate(*form, FATHOM_FORM_CLASSID, "FathomForm", "Weak form of a PDE", "Fathom", comm,
                              FathomFormDestroy, FathomFormView));
  (*form)->quadratureDegree = PETSC_DETERMINE;
  (*form)->nIntegrals       = 1;
  PetscCall(PetscNew(&(*form)->integrals));
  (*form)->integrals->source = (*form)->tangent[0] = (*form)->tangent[1] = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetDMs - Sets the spaces of a form

  Collective

  Input Parameters:
+ form      - the form
. state     - a `DMPLEX` with one Lagrange field, and the state's Dirichlet conditions
- parameter - one on the same mesh for the parameter, or `NULL` for a density without one

  Level: beginner

  Note:
  The cells are all quadrilaterals, hexahedra, triangles or tetrahedra, and the degrees at most 8. The coordinates and the
  Dirichlet values are read once, in `FathomFormSetUp()`.

.seealso: `FathomForm`, `FathomFormGetDMs()`, `FathomDMCreateLagrange()`
@*/
PetscErrorCode FathomFormSetDMs(FathomForm form, DM state, DM parameter)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidHeaderSpecific(state, DM_CLASSID, 2);
  if (parameter) PetscValidHeaderSpecific(parameter, DM_CLASSID, 3);
  FormCheckNotSetUp(form);
  PetscCall(PetscObjectReference((PetscObject)state));
  PetscCall(PetscObjectReference((PetscObject)parameter));
  PetscCall(DMDestroy(&form->state));
  PetscCall(DMDestroy(&form->parameter));
  form->state     = state;
  form->parameter = parameter;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormGetDMs - Gets the spaces of a form

  Not Collective

  Input Parameter:
. form - the form

  Output Parameters:
+ state     - the state's `DM`, or pass `NULL`
- parameter - the parameter's `DM`, or pass `NULL`

  Level: beginner

.seealso: `FathomForm`, `FathomFormSetDMs()`
@*/
PetscErrorCode FathomFormGetDMs(FathomForm form, DM *state, DM *parameter)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  if (state) *state = form->state;
  if (parameter) *parameter = form->parameter;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetQuadratureDegree - Sets the degree of the polynomials that a form's rule integrates exactly

  Logically Collective

  Input Parameters:
+ form   - the form
- degree - from 0 to 21, or `PETSC_DETERMINE` for one more than twice the highest degree of its spaces

  Options Database Key:
. -quadrature_degree degree - the degree

  Level: intermediate

.seealso: `FathomForm`, `FathomFormGetQuadratureDegree()`
@*/
PetscErrorCode FathomFormSetQuadratureDegree(FathomForm form, PetscInt degree)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidLogicalCollectiveInt(form, degree, 2);
  if (degree != form->quadratureDegree) FormCheckNotSetUp(form);
  PetscCheck(degree == PETSC_DETERMINE || (degree >= 0 && degree <= FATHOM_MAX_QUADRATURE_DEGREE),
             PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_OUTOFRANGE,
             "The quadrature degree must be from 0 to %d, not %" PetscInt_FMT, FATHOM_MAX_QUADRATURE_DEGREE, degree);
  form->quadratureDegree = degree;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormGetQuadratureDegree - Gets the degree of a form's rule

  Not Collective

  Input Parameter:
. form - the form

  Output Parameter:
. degree - the degree; before the set-up it may be `PETSC_DETERMINE`

  Level: intermediate

.seealso: `FathomForm`, `FathomFormSetQuadratureDegree()`
@*/
PetscErrorCode FathomFormGetQuadratureDegree(FathomForm form, PetscInt *degree)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(degree, 2);
  *degree = form->quadratureDegree;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetAssemblyPrecision - Sets the precision in which a form computes the cells' matrices for a `MATAIJSINGLE`

  Logically Collective

  Input Parameters:
+ form      - the form
- precision - `FATHOM_PRECISION_DOUBLE`, the default, or `FATHOM_PRECISION_SINGLE`

  Options Database Key:
. -assembly_precision (double|single) - the precision

  Level: advanced

  Note:
  Single precision serves the square blocks of a field with one component. Each row keeps the sum that it has in double
  precision, and a symmetric block stays symmetric. A matrix that rounding might harm is computed again in double
  precision, and from then on.

.seealso: `FathomForm`, `MATAIJSINGLE`
@*/
PetscErrorCode FathomFormSetAssemblyPrecision(FathomForm form, FathomPrecision precision)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidLogicalCollectiveEnum(form, precision, 2);
  form->assemblyPrecision = precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetFromOptions - Configures a form from the options database

  Collective

  Input Parameter:
. form - the form

  Options Database Keys:
+ -density name              - see `FathomFormSetDensity()`
. -density_constants a,b,... - see `FathomFormSetConstants()`
. -source_file path - a table of point sources; see `FathomFormLoadSources()`
. -density_label name        - see `FathomFormSetCellLabel()`
. -assembly_precision kind   - see `FathomFormSetAssemblyPrecision()`
- -quadrature_degree degree  - see `FathomFormSetQuadratureDegree()`

  Level: beginner

.seealso: `FathomForm`
@*/
PetscErrorCode FathomFormSetFromOptions(FathomForm form)
{
  FathomDensityFn *density;
  PetscReal        constants[256] = {0};
  PetscInt         degree, nConstants = PETSC_STATIC_ARRAY_LENGTH(constants);
  PetscBool        hasName, hasConstants, hasLabel, hasFile;
  char             name[256], label[256], path[PETSC_MAX_PATH_LEN] = "";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  degree = form->quadratureDegree;
  PetscObjectOptionsBegin((PetscObject)form);
  PetscCall(PetscOptionsInt("-quadrature_degree", "Degree that the rule integrates exactly",
                            "FathomFormSetQuadratureDegree", degree, &degree, NULL));
  PetscCall(PetscOptionsEnum("-assembly_precision", "Precision of the cells' matrices for aijsingle",
                             "FathomFormSetAssemblyPrecision", FathomPrecisions, (PetscEnum)form->assemblyPrecision,
                             (PetscEnum *)&form->assemblyPrecision, NULL));
  PetscCall(PetscOptionsString("-density", "A ready or registered density", "FathomFormSetDensity", NULL, name,
                               sizeof(name), &hasName));
  PetscCall(PetscOptionsRealArray("-density_constants", "Its constants", "FathomFormSetConstants", constants,
                                  &nConstants, &hasConstants));
  PetscCall(PetscOptionsString("-density_label", "The cell label that it reads", "FathomFormSetCellLabel", NULL, label,
                               sizeof(label), &hasLabel));
  PetscCall(PetscOptionsString("-source_file", "Table of point sources", "FathomFormLoadSources", NULL, path,
                               sizeof(path), NULL));
  PetscOptionsEnd();
  PetscCall(PetscOptionsHasName(form->hdr.options, form->hdr.prefix, "-source_file", &hasFile));
  PetscCheck(path[0] || !hasFile, form->hdr.comm, PETSC_ERR_USER_INPUT, "-source_file needs a path");

  if (hasName) {
    PetscCall(FathomDensityFind(name, &density));
    PetscCall(FathomFormSetDensity(form, density));
  }
  form->stepsFromOptions = (PetscBool)!form->ready;
  if (form->state) PetscCall(FormReadSteps(form));
  if (hasFile && !form->sourcesFromOptions) PetscCall(FathomFormLoadSources(form, path));
  if (hasFile) form->sourcesFromOptions = PETSC_TRUE;
  if (hasConstants) PetscCall(FathomFormSetConstants(form, nConstants, constants));
  if (hasLabel) PetscCall(FathomFormSetCellLabel(form, label));
  PetscCall(FathomFormSetQuadratureDegree(form, degree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormGetBoundaryValues - Gets the state's Dirichlet values, which no global vector holds

  Collective

  Input Parameter:
. form - the form

  Output Parameter:
. values - a local vector of the state's `DM`, zero but at the constrained dofs; the form owns it

  Level: advanced

.seealso: `FathomForm`, `FathomPointsCreateInterpolation()`
@*/
PetscErrorCode FathomFormGetBoundaryValues(FathomForm form, Vec *values)
{
  PetscFunctionBegin;
  PetscAssertPointer(values, 2);
  PetscCall(FathomFormSetUp(form));
  PetscCall(FormLoadBoundary(form));
  PetscCall(FormKeepBoundaryVec(form));
  *values = form->boundary;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormView - Prints a form's density, spaces and rule

  Collective

  Input Parameters:
+ form   - the form
- viewer - an ASCII viewer, or `NULL` for standard output

  Level: beginner

.seealso: `FathomForm`
@*/
PetscErrorCode FathomFormView(FathomForm form, PetscViewer viewer)
{
  const char *const names[]   = {"state", "parameter", [FATHOM_AUXILIARY] = "auxiliary field"};
  const char *const domains[] = {"the cells", "the boundary", "the interior faces"};
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)form, &viewer, &ascii));
  if (!ascii || !form->ready) PetscFunctionReturn(PETSC_SUCCESS);
  for (const FathomIntegral *integral = form->integrals; integral < form->integrals + form->nIntegrals; integral++) {
    if (!integral->describe) continue;
    PetscCall(PetscViewerASCIIPrintf(
      viewer, "  density %s on %s%s%s, %s in the state, %" PetscInt_FMT " constants given\n", integral->density.name,
      domains[integral->domain], integral->groups.label ? " of the label " : "",
      integral->groups.label ? integral->groups.label : "", integral->density.linear ? "linear" : "nonlinear",
      integral->nConstants));
  }
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
    const FathomSpace space = form->fields[f].space;

    if (!space || !names[PetscMin(f, FATHOM_AUXILIARY)]) continue;
    PetscCall(PetscViewerASCIIPrintf(
      viewer, "  %s: degree %" PetscInt_FMT ", %" PetscInt_FMT " components, %" PetscInt_FMT " unknowns\n",
      names[PetscMin(f, FATHOM_AUXILIARY)], space->element.degree, space->nAllComponents, space->layout->N));
    for (PetscInt k = 0; k < space->nFields && space->nFields > 1; k++) {
      const FathomElement *element = &space->fields[k]->element;
      const char          *name;

      PetscCall(DMGetFieldName_Internal(form->fields[f].dm, k, &name));
      PetscCall(PetscViewerASCIIPrintf(viewer, "    %s: degree %" PetscInt_FMT ", %" PetscInt_FMT " components%s\n",
                                       name, element->degree, element->nComponents,
                                       element->continuous ? "" : ", discontinuous"));
    }
  }
  if (form->transient) PetscCall(StepsView(&form->steps, viewer));
  if (form->sources.n) PetscCall(PetscViewerASCIIPrintf(viewer, "  sources: %s\n", NamesList(&form->sources).text));
  if (form->assemblyPrecision == FATHOM_PRECISION_SINGLE)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  cells' matrices for aijsingle in single precision\n"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  quadrature of degree %" PetscInt_FMT " on each %s\n",
                                   form->quadratureDegree,
                                   DMPolytopeTypes[form->fields[FATHOM_STATE].space->element.shape]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormDestroy - Destroys a form; the matrices that it filled stay valid

  Collective

  Input Parameter:
. form - the form

  Level: beginner

.seealso: `FathomForm`, `FathomFormCreate()`
@*/
PetscErrorCode FathomFormDestroy(FathomForm *form)
{
  PetscFunctionBegin;
  if (Dereference(form)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormReset(*form));
  for (FathomIntegral *integral = (*form)->integrals; integral < (*form)->integrals + (*form)->nIntegrals; integral++) {
    PetscCall(GroupsReset(&integral->groups));
    PetscCall(PetscFree(integral->constants));
    PetscCall(KernelFree(&integral->kernelConstants));
  }
  for (int k = 0; k < FATHOM_MAX_AUXILIARY; k++) PetscCall(VecDestroy(&(*form)->auxiliary[k]));
  PetscCall(FormDropBindings(*form));
  PetscCall(FormResetPoles(*form));
  PetscCall(StepsReset(&(*form)->steps));
  PetscCall(FathomObservationsReset(&(*form)->poles.rows));
  PetscCall(NamesReset(&(*form)->sources));
  PetscCall(GroupsReset(&(*form)->within));
  PetscCall(PetscFree((*form)->integrals));
  PetscCall(PetscFree((*form)->cellLabel));
  PetscCall(KernelFree(&(*form)->scratch.data));
  PetscCall(KernelFree(&(*form)->chunk.data));

  PetscCall(DMDestroy(&(*form)->state));
  PetscCall(DMDestroy(&(*form)->parameter));
  PetscCall(PetscHeaderDestroy(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
