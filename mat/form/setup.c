/* FathomForm: the set-up of its fields and terms. */
#include "mat/form/form.h"
#include "src/fem/region.h"
#include "src/fem/numbering.h"
#include <petscds.h>

/* A field other than the state seldom has Dirichlet values. */
static PetscErrorCode SetUpField(DM dm, FathomGhosted *field)
{
  PetscDS    ds;
  PetscInt   n;
  PetscReal *values;

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &(FathomSpace){NULL})); /* which refuses several fields */
  PetscCall(GhostedSetUp(dm, field));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &n));
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMProjectConstrained_Internal(dm, &values));
  PetscCall(GhostedSetConstrained(field, values));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpFields(FathomForm form)
{
  PetscFunctionBegin;
  PetscCall(GhostedSetUp(form->state, &form->fields[FATHOM_STATE]));
  PetscCall(GhostedSetUp(form->state, &form->fields[FATHOM_ADJOINT]));
  for (PetscInt k = 0; k < form->steps.nRates; k++) {
    PetscCall(GhostedSetUp(form->state, &form->fields[FATHOM_RATE + k]));
    PetscCall(SpaceCreateVec(form->state, &form->rates[k]));
  }
  if (form->parameter) PetscCall(SetUpField(form->parameter, &form->fields[FATHOM_PARAMETER]));
  for (int k = 0; k < FATHOM_MAX_AUXILIARY; k++) {
    DM dm;

    if (!form->auxiliary[k]) continue;
    PetscCall(VecGetDM(form->auxiliary[k], &dm));
    PetscCall(SetUpField(dm, &form->fields[FATHOM_AUXILIARY + k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fields that a density covers from its first on, or 0 if their components are not its own. */
static int CountFields(FathomSpace state, const FathomIntegral *integral)
{
  PetscInt n = 0;

  for (PetscInt f = integral->field; f < state->nFields; f++) {
    n += state->fields[f]->element.nComponents;
    if (n == integral->density.nState) return (int)(f + 1 - integral->field);
  }
  return 0;
}

PetscErrorCode FormCheckSupport(FathomForm form, const FathomIntegral *integral, DM parameter, const char name[])
{
  const FathomGroups *faces;
  FathomCellShapes    shapes;
  unsigned char      *own, *allowed;
  PetscBool           within = (PetscBool)(integral->domain == FATHOM_ON_BOUNDARY);

  PetscFunctionBegin;
  PetscCall(DMGetFaces_Internal(parameter, &faces));
  if (!faces) PetscFunctionReturn(PETSC_SUCCESS);
  if (within) {
    PetscCall(CellShapesSetUp(parameter, &shapes));
    PetscCall(PetscCalloc2(shapes.nCells + 1, &own, shapes.nCells + 1, &allowed));
    PetscCall(PlexSelect(parameter, &shapes, PETSC_TRUE, integral->groups.label, integral->groups.n,
                         integral->groups.ids, own));
    PetscCall(PlexSelect(parameter, &shapes, PETSC_TRUE, faces->label, faces->n, faces->ids, allowed));
    for (PetscInt c = 0; c < shapes.nCells; c++) within &= !(own[c] & ~allowed[c]);
    PetscCall(PetscFree2(own, allowed));
    PetscCall(CellShapesReset(&shapes));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &within, 1, MPI_C_BOOL, MPI_LAND, form->hdr.comm));
  }
  PetscCheck(within, form->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "%s lives on some faces of the boundary, so a density that reads it must be on those alone", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeDensity(FathomForm form, FathomIntegral *integral)
{
  const MPI_Comm       comm                    = PetscObjectComm((PetscObject)form);
  const FathomDensity *density                 = &integral->density;
  const FathomSpace    state                   = form->fields[FATHOM_STATE].space;
  PetscInt             n[FATHOM_AUXILIARY + 1] = {0};

  PetscFunctionBegin;
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
    if (form->fields[f].space) n[PetscMin(f, FATHOM_AUXILIARY)] += form->fields[f].space->nAllComponents;
  }
  PetscCall(FormDescribe(form, integral->describe, form->fields[FATHOM_STATE].space->element.dim, &integral->density));
  PetscCheck(state->nFields == 1 || CountFields(state, integral), comm, PETSC_ERR_ARG_INCOMP,
             "The density %s has %" PetscInt_FMT
             " state components, which are not those of whole fields from field %" PetscInt_FMT " on",
             density->name, density->nState, integral->field);
  PetscCheck(CountFields(state, integral) &&
               (!density->nParameters || form->slotted || density->nParameters == n[FATHOM_PARAMETER]),
             comm, PETSC_ERR_ARG_INCOMP,
             "The density %s has %" PetscInt_FMT " state and %" PetscInt_FMT
             " parameter components, but the DMs have %" PetscInt_FMT " and %" PetscInt_FMT,
             density->name, density->nState, density->nParameters, n[FATHOM_STATE], n[FATHOM_PARAMETER]);
  PetscCheck(integral->firstAuxiliary + density->nAuxiliary <= n[FATHOM_AUXILIARY], comm, PETSC_ERR_ARG_INCOMP,
             "The density %s reads %" PetscInt_FMT
             " auxiliary components, but FathomFormSetAuxiliary() has given %" PetscInt_FMT,
             density->name, integral->firstAuxiliary + density->nAuxiliary, n[FATHOM_AUXILIARY]);
  PetscCheck(integral->domain == FATHOM_ON_CELLS || density->kernels[integral->domain == FATHOM_ON_INTERFACES].residual,
             comm, PETSC_ERR_ARG_INCOMP, "The density %s has no function %s", density->name,
             integral->domain == FATHOM_ON_INTERFACES ? "Interior() for faces inside the mesh"
                                                      : "Residual() for the boundary");
  if (density->nParameters) PetscCall(FormCheckSupport(form, integral, form->parameter, "The parameter"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadLabels(const PetscInt labels[], FathomGeometry geometry, double *kernel[])
{
  const PetscInt n = geometry->nBatches * FATHOM_BATCH;
  double        *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &values));
  for (PetscInt c = 0; c < n; c++) values[c] = (double)labels[GeometryCell(geometry, c)];
  PetscCall(KernelMallocCopy(n * sizeof(double), values, kernel));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the geometry. */
static PetscErrorCode AddTerm(FathomForm form, const FathomIntegral *integral, FathomGeometry geometry,
                              const PetscInt labels[])
{
  const FathomSpace state = form->fields[FATHOM_STATE].space;
  FathomFormTerm   *term;

  PetscFunctionBegin;
  PetscCall(PetscRealloc((form->nTerms + 1) * sizeof(FathomFormTerm), &form->terms));
  term  = &form->terms[form->nTerms++];
  *term = (FathomFormTerm){.integral = integral,
                           .geometry = geometry,
                           .nSides   = geometry->outer ? 2 : 1,
                           .nFields  = CountFields(state, integral)};
  PetscCall(PetscCalloc1(term->nSides * term->nFields, &term->states));
  for (int side = 0; side < term->nSides; side++) {
    for (int f = 0; f < term->nFields; f++)
      PetscCall(SideSetUp(state, geometry, (FathomPart){.field = integral->field + f, .outer = (PetscBool)side},
                          &term->states[side * term->nFields + f]));
    for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
      FathomPart part = {.outer = (PetscBool)side};

      if (f == FATHOM_PARAMETER && integral->density.nParameters)
        part.first = integral->firstParameter, part.n = integral->density.nParameters;
      if (form->fields[f].space && (f == FATHOM_PARAMETER || f >= FATHOM_AUXILIARY))
        PetscCall(SideSetUp(form->fields[f].space, geometry, part, &term->others[side][f]));
    }
    if (labels) PetscCall(LoadLabels(labels, side ? geometry->outer : geometry, &term->labels[side]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those that have the label's values or, for an integral over cells, lie between two that have. */
static PetscErrorCode ChooseInterfaces(FathomForm form, const FathomIntegral *integral, const FathomCellShapes *shapes,
                                       PetscInt n, const FathomInterface interfaces[], PetscBool chosen[],
                                       unsigned char used[])
{
  const FathomGroups *groups = &integral->groups;
  PetscBool           any    = PETSC_FALSE;
  DMLabel             label  = NULL;

  PetscFunctionBegin;
  if (groups->label) PetscCall(PlexGetLabel(form->state, groups->label, groups->n, groups->ids, &label));
  for (PetscInt i = 0; i < n; i++) {
    chosen[i] = PETSC_TRUE;
    for (int side = 0; side < 2 && label && chosen[i]; side++)
      PetscCall(
        GroupsHave(label, groups->n, groups->ids,
                   integral->domain == FATHOM_ON_CELLS ? shapes->cells[interfaces[i].cells[side]] : interfaces[i].point,
                   &chosen[i]));
    used[interfaces[i].kind] |= chosen[i];
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, used, FATHOM_INTERFACE_KINDS, MPI_UNSIGNED_CHAR, MPI_BOR, form->hdr.comm));
  for (int kind = 0; kind < FATHOM_INTERFACE_KINDS; kind++) any |= used[kind];
  PetscCheck(any || !label || integral->domain == FATHOM_ON_CELLS, form->hdr.comm, PETSC_ERR_ARG_WRONG,
             "The label \"%s\" marks no face inside the mesh with these values", groups->label);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddInterfaces(FathomForm form, const FathomIntegral *integral, const FathomCellShapes *shapes,
                                    const PetscInt labels[])
{
  unsigned char    used[FATHOM_INTERFACE_KINDS] = {0};
  FathomInterface *interfaces;
  FathomGeometry   geometry;
  PetscBool       *chosen;
  PetscInt         n;

  PetscFunctionBegin;
  PetscCall(PlexListInterfaces(form->state, &n, &interfaces));
  PetscCall(PetscMalloc1(n, &chosen));
  PetscCall(ChooseInterfaces(form, integral, shapes, n, interfaces, chosen, used));
  for (int kind = 0; kind < FATHOM_INTERFACE_KINDS; kind++) {
    if (!used[kind]) continue;
    PetscCall(
      GeometryCreateBetween(form->hdr.comm, shapes, n, interfaces, chosen, kind, form->quadratureDegree, &geometry));
    PetscCall(AddTerm(form, integral, geometry, labels));
    form->across = PETSC_TRUE;
  }
  PetscCall(PetscFree(chosen));
  PetscCall(PetscFree(interfaces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerms(FathomForm form, const FathomIntegral *integral, const FathomCellShapes *shapes,
                               const PetscInt labels[])
{
  const MPI_Comm  comm     = PetscObjectComm((PetscObject)form);
  const PetscBool boundary = (PetscBool)(integral->domain == FATHOM_ON_BOUNDARY);
  unsigned char  *marks;
  unsigned        used = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(2 * shapes->nCells + 1, &marks));
  PetscCall(
    PlexSelect(form->state, shapes, boundary, integral->groups.label, integral->groups.n, integral->groups.ids, marks));
  if (form->within.label)
    PetscCall(PlexSelect(form->state, shapes, PETSC_TRUE, form->within.label, form->within.n, form->within.ids,
                         marks + shapes->nCells));
  for (PetscInt c = 0; c < shapes->nCells; c++) {
    if (form->within.label) marks[c] &= boundary ? marks[shapes->nCells + c] : 0;
    used |= marks[c];
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &used, 1, MPI_UNSIGNED, MPI_BOR, comm));
  for (int face = 0; used >> face; face++) {
    FathomGeometry geometry;

    if (!(used >> face & 1)) continue;
    PetscCall(GeometryCreate(comm, shapes, marks, boundary ? face : -1, form->quadratureDegree,
                             (PetscBool)(integral->density.nState >= shapes->element.dim), &geometry));
    PetscCall(AddTerm(form, integral, geometry, labels));
  }
  PetscCall(PetscFree(marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormReset(FathomForm form)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < form->nTerms; t++) {
    FathomFormTerm *term = &form->terms[t];

    for (int k = 0; k < term->nSides * term->nFields; k++) PetscCall(SideReset(&term->states[k]));
    for (int k = 0; k < 2 * FATHOM_NUM_FIELDS; k++)
      PetscCall(SideReset(&term->others[k / FATHOM_NUM_FIELDS][k % FATHOM_NUM_FIELDS]));
    for (int side = 0; side < 2; side++) PetscCall(KernelFree(&term->labels[side]));
    PetscCall(PetscFree(term->states));
    PetscCall(GeometryDestroy(&term->geometry));
    PetscCall(ScheduleReset(&term->schedule));
  }
  PetscCall(MatNullSpaceDestroy(&form->constant));
  form->across = form->floats = PETSC_FALSE;
  form->nTerms                = 0;
  PetscCall(PetscFree(form->terms));
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) PetscCall(GhostedReset(&form->fields[f]));
  for (int k = 0; k < FATHOM_ORDERS - 1; k++) PetscCall(VecDestroy(&form->rates[k]));
  PetscCall(FormResetBoundary(form));
  PetscCall(FormResetOpen(form));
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
  FathomCellShapes shapes;
  DMLabel          cellLabel;
  PetscInt        *labels;
  PetscErrorCode   code = PETSC_SUCCESS;
  PetscLogEvent    event;
  PetscInt         nState, nParameters, degree;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  if (form->ready) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(form->state, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomFormSetDMs() first");
  PetscCall(PetscLogEventRegister("FormSetUp", FATHOM_FORM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, form, 0, 0, 0));
  PetscCall(FormReset(form));
  PetscCall(FormSetUpSteps(form, &form->transient));
  form->instant.time = form->transient ? form->steps.times[0] : 0;
  PetscCall(SetUpFields(form));
  PetscCall(FathomFormGetNumComponents(form, form->fields[FATHOM_STATE].space->element.dim, &nState, &nParameters));
  for (PetscInt i = 0; i < form->nIntegrals; i++) {
    if (form->integrals[i].describe) PetscCall(DescribeDensity(form, &form->integrals[i]));
  }
  PetscCall(FormCheckBindings(form));
  PetscCall(FormSetUpBoundary(form));
  PetscCall(FormCheckCourses(form));
  degree = SpaceDegree(form->fields[FATHOM_STATE].space);
  if (nParameters) degree = PetscMax(degree, form->fields[FATHOM_PARAMETER].space->element.degree);
  if (form->quadratureDegree == PETSC_DETERMINE)
    form->quadratureDegree = PetscMin(2 * degree + 1, FATHOM_MAX_QUADRATURE_DEGREE);
  if (form->cellLabel) PetscCall(PlexGetLabel(form->state, form->cellLabel, 0, NULL, &cellLabel));
  else PetscCall(DMGetLabel(form->state, "Cell Sets", &cellLabel));
  PetscCall(CellShapesSetUp(form->state, &shapes));
  PetscCall(PetscMalloc1(shapes.nCells + shapes.nNeighbours, &labels));
  PetscCall(PlexGetCellValues(form->state, &shapes, cellLabel, labels));
  for (PetscInt i = 0; i < form->nIntegrals && !code; i++) {
    const FathomIntegral       *integral = &form->integrals[i];
    const FathomDensityKernels *kernels  = integral->density.kernels;

    if (kernels[0].residual && integral->domain != FATHOM_ON_INTERFACES)
      code = AddTerms(form, integral, &shapes, cellLabel ? labels : NULL);
    if (kernels[1].residual && integral->domain != FATHOM_ON_BOUNDARY && !form->within.label && !code)
      code = AddInterfaces(form, integral, &shapes, cellLabel ? labels : NULL);
  }
  /* A refused label must not keep the shapes alive, which belong to the mesh. */
  PetscCall(PetscFree(labels));
  PetscCall(CellShapesReset(&shapes));
  PetscCall(code);
  form->ready = PETSC_TRUE;
  PetscCall(PetscLogEventEnd(event, form, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
