/* FathomForm: its settings and its life cycle. */
#include "mat/element/form.h"

PetscClassId FATHOM_FORM_CLASSID;

const char *const FathomBlocks[] = {"jacobian",    "jacobian_transpose", "c", "wuu", "wum", "wmm",
                                    "FathomBlock", "FATHOM_BLOCK_",      NULL};

#define FathomFormCheckNotSetUp(form)                                                                                  \
  PetscCheck(!(form)->geometry, PetscObjectComm((PetscObject)(form)), PETSC_ERR_ARG_WRONGSTATE,                        \
             "Cannot change this once the FathomForm is set up")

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
  PetscCall(FathomClassRegister("Fathom Form", &FATHOM_FORM_CLASSID));
  PetscCall(PetscHeaderCreate(*form, FATHOM_FORM_CLASSID, "FathomForm", "Weak form of a PDE", "Fathom", comm,
                              FathomFormDestroy, FathomFormView));
  (*form)->quadratureDegree = PETSC_DETERMINE;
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
  FathomFormCheckNotSetUp(form);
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

/*@C
  FathomFormSetDensity - Sets the physics of a form

  Logically Collective

  Input Parameters:
+ form    - the form
- density - a ready one, such as `FathomDensityDiffusion`, or one defined with `FATHOM_DENSITY()`

  Level: beginner

.seealso: `FathomForm`, `FathomDensityFn`, `FathomFormSetConstants()`
@*/
PetscErrorCode FathomFormSetDensity(FathomForm form, FathomDensityFn *density)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FathomFormCheckNotSetUp(form);
  form->describe = density;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetConstants - Sets the numbers that the density reads as `point.constants`

  Logically Collective

  Input Parameters:
+ form      - the form
. n         - how many; at least the density's `nConstants`
- constants - the numbers, which are copied

  Level: beginner

  Note:
  They may change between evaluations.

.seealso: `FathomForm`, `FathomFormSetDensity()`
@*/
PetscErrorCode FathomFormSetConstants(FathomForm form, PetscInt n, const PetscReal constants[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCheck(n >= 0, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of constants is negative");
  if (n) PetscAssertPointer(constants, 3);
  PetscCall(FathomFree(&form->constants));
  PetscCall(FathomMallocCopy(n * sizeof(PetscReal), constants, &form->constants));
  form->nConstants = n;
  PetscCall(PetscObjectStateIncrease((PetscObject)form));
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
  if (degree != form->quadratureDegree) FathomFormCheckNotSetUp(form);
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
  FathomFormSetOptionsPrefix - Sets the prefix of a form's options

  Logically Collective

  Input Parameters:
+ form   - the form
- prefix - the prefix, without a leading hyphen

  Level: intermediate

.seealso: `FathomForm`, `FathomFormSetFromOptions()`
@*/
PetscErrorCode FathomFormSetOptionsPrefix(FathomForm form, const char prefix[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)form, prefix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetFromOptions - Configures a form from the options database

  Collective

  Input Parameter:
. form - the form

  Options Database Key:
. -quadrature_degree degree - see `FathomFormSetQuadratureDegree()`

  Level: beginner

.seealso: `FathomForm`, `FathomFormSetOptionsPrefix()`
@*/
PetscErrorCode FathomFormSetFromOptions(FathomForm form)
{
  PetscInt degree;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  degree = form->quadratureDegree;
  PetscObjectOptionsBegin((PetscObject)form);
  PetscCall(PetscOptionsInt("-quadrature_degree", "Degree that the rule integrates exactly",
                            "FathomFormSetQuadratureDegree", degree, &degree, NULL));
  PetscOptionsEnd();
  PetscCall(FathomFormSetQuadratureDegree(form, degree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts the Dirichlet values of a side's DM after its ghosts, and returns them as a local Vec. */
static PetscErrorCode InsertBoundaryValues(FathomSide *side, Vec *local)
{
  const FathomSpace  space = side->space;
  const PetscScalar *array;
  PetscScalar       *values;

  PetscFunctionBegin;
  PetscCall(DMCreateLocalVector(side->dm, local));
  PetscCall(DMPlexInsertBoundaryValues(side->dm, PETSC_TRUE, *local, 0, NULL, NULL, NULL));
  if (!space->nConstrained) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(space->nConstrained, &values));
  PetscCall(VecGetArrayRead(*local, &array));
  for (PetscInt i = 0; i < space->nConstrained; i++) values[i] = array[space->constrained[i]];
  PetscCall(VecRestoreArrayRead(*local, &array));
  PetscCall(
    FathomCopyFromHost((double *)side->rest.data + space->nGhosts, values, space->nConstrained * sizeof(double)));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetUp - Builds the tables of a form's spaces and cells

  Collective

  Input Parameter:
. form - the form

  Level: advanced

  Note:
  The first evaluation calls it.

.seealso: `FathomForm`, `FathomFormSetDMs()`
@*/
PetscErrorCode FathomFormSetUp(FathomForm form)
{
  FathomSpace    state, parameter = NULL;
  FathomGeometry geometry;
  MPI_Comm       comm;
  PetscLogEvent  event;
  PetscInt       nParameters;
  Vec            local;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  if (form->geometry) PetscFunctionReturn(PETSC_SUCCESS);
  comm = PetscObjectComm((PetscObject)form);
  PetscCheck(form->state && form->describe, comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomFormSetDMs() and FathomFormSetDensity() first");
  PetscCall(PetscLogEventRegister("FormSetUp", FATHOM_FORM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, form, 0, 0, 0));
  PetscCall(FathomSpaceGet(form->state, &state));
  if (form->parameter) PetscCall(FathomSpaceGet(form->parameter, &parameter));
  nParameters = parameter ? parameter->element.nComponents : 0;
  PetscCall(form->describe(state->element.dim, &form->density));
  PetscCheck(state->element.nComponents == form->density.nState && nParameters == form->density.nParameters, comm,
             PETSC_ERR_ARG_INCOMP,
             "The density %s has %" PetscInt_FMT " state and %" PetscInt_FMT
             " parameter components, but the DMs have %" PetscInt_FMT " and %" PetscInt_FMT,
             form->density.name, form->density.nState, form->density.nParameters, state->element.nComponents,
             nParameters);
  if (form->quadratureDegree == PETSC_DETERMINE)
    form->quadratureDegree = 2 * PetscMax(state->element.degree, parameter ? parameter->element.degree : 0) + 1;
  PetscCall(
    FathomGeometryCreate(form->state, PetscMin(form->quadratureDegree, FATHOM_MAX_QUADRATURE_DEGREE), &geometry));
  PetscCall(FathomSideSetUp(form->state, geometry, &form->sides[FATHOM_STATE]));
  PetscCall(FathomSideSetUp(form->state, geometry, &form->sides[FATHOM_ADJOINT]));
  PetscCall(InsertBoundaryValues(&form->sides[FATHOM_STATE], &form->boundary));
  if (parameter) {
    PetscCall(FathomSideSetUp(form->parameter, geometry, &form->sides[FATHOM_PARAMETER]));
    PetscCall(InsertBoundaryValues(&form->sides[FATHOM_PARAMETER], &local));
    PetscCall(VecDestroy(&local));
  }
  form->geometry = geometry;
  PetscCall(PetscLogEventEnd(event, form, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormIsLinear - Says whether a form's density has declared itself linear in the state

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
  *linear = form->density.linear;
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
  const char *const names[] = {"state", "parameter"};
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(FathomViewBegin((PetscObject)form, &viewer, &ascii));
  if (!ascii || !form->geometry) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  density: %s, %s in the state\n", form->density.name,
                                   form->density.linear ? "linear" : "nonlinear"));
  for (int f = FATHOM_STATE; f <= FATHOM_PARAMETER && form->sides[f].space; f++) {
    const FathomSpace space = form->sides[f].space;

    PetscCall(PetscViewerASCIIPrintf(
      viewer, "  %s: degree %" PetscInt_FMT ", %" PetscInt_FMT " components, %" PetscInt_FMT " unknowns\n", names[f],
      space->element.degree, space->element.nComponents, space->layout->N));
  }
  PetscCall(PetscViewerASCIIPrintf(viewer, "  quadrature: degree %" PetscInt_FMT ", %" PetscInt_FMT " points a %s\n",
                                   form->quadratureDegree, form->geometry->rule.nPoints,
                                   DMPolytopeTypes[form->sides[FATHOM_STATE].space->element.shape]));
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
  if (FathomDereference(form)) PetscFunctionReturn(PETSC_SUCCESS);
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) PetscCall(FathomSideReset(&(*form)->sides[f]));
  PetscCall(FathomGeometryDestroy(&(*form)->geometry));
  PetscCall(FathomFree(&(*form)->constants));
  PetscCall(FathomFree(&(*form)->scratch.data));
  PetscCall(FathomFree(&(*form)->chunk.data));
  PetscCall(VecDestroy(&(*form)->boundary));
  PetscCall(DMDestroy(&(*form)->state));
  PetscCall(DMDestroy(&(*form)->parameter));
  PetscCall(PetscHeaderDestroy(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
