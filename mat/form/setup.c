/* FathomForm: the set-up of its fields and terms. */
#include "mat/form/form.h"
#include "src/fem/region.h"
#include <petscds.h>

/* A field other than the state seldom has Dirichlet values. */
static PetscErrorCode SetUpField(DM dm, FathomGhosted *field)
{
  PetscDS  ds;
  PetscInt n;
  Vec      local;

  PetscFunctionBegin;
  PetscCall(GhostedSetUp(dm, field));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &n));
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, 0, NULL, NULL, NULL));
  PetscCall(GhostedSetConstrained(field, local));
  PetscCall(VecDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpFields(FathomForm form)
{
  PetscFunctionBegin;
  PetscCall(GhostedSetUp(form->state, &form->fields[FATHOM_STATE]));
  PetscCheck(form->fields[FATHOM_STATE].space->element.continuous, PetscObjectComm((PetscObject)form), PETSC_ERR_SUP,
             "The state must be continuous, and of degree 1 at least");
  PetscCall(GhostedSetUp(form->state, &form->fields[FATHOM_ADJOINT]));
  for (PetscInt k = 0; k < form->steps.nRates; k++) {
    PetscCall(GhostedSetUp(form->state, &form->fields[FATHOM_RATE + k]));
    PetscCall(DMCreateGlobalVector(form->state, &form->rates[k]));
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

static PetscErrorCode DescribeDensity(FathomForm form, FathomIntegral *integral)
{
  const MPI_Comm       comm                    = PetscObjectComm((PetscObject)form);
  const FathomDensity *density                 = &integral->density;
  PetscInt             n[FATHOM_AUXILIARY + 1] = {0};

  PetscFunctionBegin;
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
    if (form->fields[f].space) n[PetscMin(f, FATHOM_AUXILIARY)] += form->fields[f].space->element.nComponents;
  }
  PetscCall(FormDescribe(form, integral->describe, form->fields[FATHOM_STATE].space->element.dim, &integral->density));
  PetscCheck(density->nState == n[FATHOM_STATE] &&
               (!density->nParameters || form->slotted || density->nParameters == n[FATHOM_PARAMETER]),
             comm, PETSC_ERR_ARG_INCOMP,
             "The density %s has %" PetscInt_FMT " state and %" PetscInt_FMT
             " parameter components, but the DMs have %" PetscInt_FMT " and %" PetscInt_FMT,
             density->name, density->nState, density->nParameters, n[FATHOM_STATE], n[FATHOM_PARAMETER]);
  PetscCheck(integral->firstAuxiliary + density->nAuxiliary <= n[FATHOM_AUXILIARY], comm, PETSC_ERR_ARG_INCOMP,
             "The density %s reads %" PetscInt_FMT
             " auxiliary components, but FathomFormSetAuxiliary() has given %" PetscInt_FMT,
             density->name, integral->firstAuxiliary + density->nAuxiliary, n[FATHOM_AUXILIARY]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadLabels(const PetscInt labels[], FathomFormTerm *term)
{
  const FathomGeometry geometry = term->geometry;
  const PetscInt       n        = geometry->nBatches * FATHOM_BATCH;
  double              *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &values));
  for (PetscInt c = 0; c < n; c++) values[c] = (double)labels[GeometryCell(geometry, c)];
  PetscCall(KernelMallocCopy(n * sizeof(double), values, &term->labels));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerms(FathomForm form, const FathomIntegral *integral, const FathomCellShapes *shapes,
                               const PetscInt labels[])
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)form);
  unsigned char *marks;
  unsigned       used = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(2 * shapes->nCells + 1, &marks));
  PetscCall(PlexSelect(form->state, shapes, integral->boundary, integral->groups.label, integral->groups.n,
                       integral->groups.ids, marks));
  if (form->within.label)
    PetscCall(PlexSelect(form->state, shapes, PETSC_TRUE, form->within.label, form->within.n, form->within.ids,
                         marks + shapes->nCells));
  for (PetscInt c = 0; c < shapes->nCells; c++) {
    if (form->within.label) marks[c] &= integral->boundary ? marks[shapes->nCells + c] : 0;
    used |= marks[c];
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &used, 1, MPI_UNSIGNED, MPI_BOR, comm));
  for (int face = 0; used >> face; face++) {
    FathomFormTerm *term;

    if (!(used >> face & 1)) continue;
    PetscCall(PetscRealloc((form->nTerms + 1) * sizeof(FathomFormTerm), &form->terms));
    term  = &form->terms[form->nTerms++];
    *term = (FathomFormTerm){.integral = integral};
    PetscCall(
      GeometryCreate(comm, shapes, marks, integral->boundary ? face : -1, form->quadratureDegree, &term->geometry));
    for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
      if (form->fields[f].space) PetscCall(SideSetUp(form->fields[f].space, term->geometry, &term->sides[f]));
    }
    if (labels) PetscCall(LoadLabels(labels, term));
  }
  PetscCall(PetscFree(marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormReset(FathomForm form)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < form->nTerms; t++) {
    for (int f = 0; f < FATHOM_NUM_FIELDS; f++) PetscCall(SideReset(&form->terms[t].sides[f]));
    PetscCall(GeometryDestroy(&form->terms[t].geometry));
    PetscCall(ScheduleReset(&form->terms[t].schedule));
    PetscCall(KernelFree(&form->terms[t].labels));
  }
  form->nTerms = 0;
  PetscCall(PetscFree(form->terms));
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) PetscCall(GhostedReset(&form->fields[f]));
  for (int k = 0; k < FATHOM_ORDERS - 1; k++) PetscCall(VecDestroy(&form->rates[k]));
  PetscCall(VecDestroy(&form->boundary));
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
  degree = form->fields[FATHOM_STATE].space->element.degree;
  if (nParameters) degree = PetscMax(degree, form->fields[FATHOM_PARAMETER].space->element.degree);
  if (form->quadratureDegree == PETSC_DETERMINE)
    form->quadratureDegree = PetscMin(2 * degree + 1, FATHOM_MAX_QUADRATURE_DEGREE);
  if (form->cellLabel) PetscCall(PlexGetLabel(form->state, form->cellLabel, 0, NULL, &cellLabel));
  else PetscCall(DMGetLabel(form->state, "Cell Sets", &cellLabel));
  PetscCall(CellShapesSetUp(form->state, &shapes));
  PetscCall(PetscMalloc1(shapes.nCells, &labels));
  PetscCall(PlexGetCellValues(form->state, &shapes, cellLabel, labels));
  for (PetscInt i = 0; i < form->nIntegrals && !code; i++) {
    if (form->integrals[i].describe) code = AddTerms(form, &form->integrals[i], &shapes, cellLabel ? labels : NULL);
  }
  /* A refused label must not keep the shapes alive, which belong to the mesh. */
  PetscCall(PetscFree(labels));
  PetscCall(CellShapesReset(&shapes));
  PetscCall(code);
  form->ready = PETSC_TRUE;
  PetscCall(PetscLogEventEnd(event, form, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
