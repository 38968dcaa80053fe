/* FathomForm: its sources, of which one acts at a time. */
#include "mat/form/form.h"
#include "src/fem/locate.h"

PetscErrorCode FormAddSource(FathomForm form, const char name[], PetscInt *source)
{
  PetscFunctionBegin;
  PetscCheck(form->sources.n < FATHOM_MAX_SOURCES || NamesFind(&form->sources, name) >= 0, form->hdr.comm,
             PETSC_ERR_SUP, "A form has at most %d sources", FATHOM_MAX_SOURCES);
  PetscCall(NamesAdd(&form->sources, name, source));
  PetscCall(PetscObjectStateIncrease((PetscObject)form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows without a source of their own get `source`. */
static PetscErrorCode AppendPoles(FathomForm form, const FathomObservations *rows, PetscInt source)
{
  FathomObservations *all = &form->poles.rows;
  const size_t        n   = (size_t)all->n + (size_t)rows->n;
  PetscInt            dim;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(form->state, &dim));
  PetscCall(PetscRealloc(n * dim * sizeof(PetscReal), &all->x));
  PetscCall(PetscRealloc(n * sizeof(PetscReal), &all->values));
  PetscCall(PetscRealloc(n * sizeof(PetscInt), &all->components));
  PetscCall(PetscRealloc(n * sizeof(PetscInt), &all->sources));
  PetscCall(PetscRealloc(n * sizeof(PetscReal), &all->times));
  for (PetscInt i = 0; i < rows->n; i++, all->n++) {
    PetscCall(PetscArraycpy(&all->x[(size_t)all->n * dim], &rows->x[(size_t)i * dim], dim));
    all->values[all->n]     = rows->values[i];
    all->times[all->n]      = rows->times ? rows->times[i] : NAN;
    all->components[all->n] = rows->components ? rows->components[i] : 0;
    all->sources[all->n]    = rows->sources ? rows->sources[i] : source;
  }
  form->poles.present = PETSC_TRUE;
  PetscCall(FormResetPoles(form));
  PetscCall(PetscObjectStateIncrease((PetscObject)form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define FormCheckHasDMs(form)                                                                                          \
  PetscCheck((form)->state, (form)->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomFormSetDMs() first")

/*@C
  FathomFormAddPointSources - Adds loads at points to one of a form's sources

  Collective

  Input Parameters:
+ form       - the form
. source     - the name of the source, which is added if it is new
. n          - the number of points that this rank gives; they may lie anywhere in the mesh
. x          - their coordinates, point by point
. components - the component of the state that each acts on, or `NULL` for the first
- rates      - their rates

  Level: beginner

  Notes:
  Each point adds -rate p(x) to the residual. A dipole is two points of opposite rates.

  A form's sources are separate cases of one PDE. The form evaluates that of `FathomFormSelectSource()`, and a
  `FathomPDE` solves them all with one Jacobian.

.seealso: `FathomFormLoadSources()`, `FathomFormSetDensitySource()`, `FathomFormAddSourceDirichlet()`
@*/
PetscErrorCode FathomFormAddPointSources(FathomForm form, const char source[], PetscInt n, const PetscReal x[],
                                         const PetscInt components[], const PetscReal rates[])
{
  PetscInt s;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckHasDMs(form);
  PetscCall(FormAddSource(form, source, &s));
  PetscCall(
    AppendPoles(form,
                &(FathomObservations){
                  .n = n, .x = (PetscReal *)x, .values = (PetscReal *)rates, .components = (PetscInt *)components},
                s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows whose points all lie in the mesh. */
static PetscErrorCode LoadInside(FathomForm form, FathomTableUse use, const char path[], const char prefix[],
                                 FathomObservations *rows)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(RowsLoad(form->state, use, path, prefix, NULL, rows));
  if ((status = LocateCheckFile(form->state, rows->n, rows->x, path))) PetscCall(FathomObservationsReset(rows));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormLoadSources - Adds the point sources of a table to a form

  Collective

  Input Parameters:
+ form - the form
- path - a table with the columns source, x, y, in space z, and rate; and component for a state that has several

  Options Database Keys:
+ -source_file path    - the table, for `FathomFormSetFromOptions()`
- -source_columns list - its columns, as in `source=well,rate=4`

  Level: beginner

  Note:
  Rows with one name act together, so two rows make a dipole. Without a column of names, all rows are the one source
  `all`. The table is read as one of observations is, but no row may lack a number.

  Once the form has a density in time, the table may have a column `time`. A rate then holds from its time until that of
  the next row of the same source and place. Without the column, all begin at the start of the run.


.seealso: `FathomFormAddPointSources()`, `FathomObservationsLoadColumns()`
@*/
PetscErrorCode FathomFormLoadSources(FathomForm form, const char path[])
{
  FathomTableUse     use = {.kind = FATHOM_TABLE_SOURCES, .span = {-INFINITY, INFINITY}};
  FathomObservations rows;
  char               prefix[PETSC_MAX_OPTION_NAME];
  PetscBool          named;
  PetscInt           s = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckHasDMs(form);
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%ssource_", form->hdr.prefix ? form->hdr.prefix : ""));
  PetscCall(FormSetUpSteps(form, &use.timed));
  use.sources = &form->sources;
  PetscCall(LoadInside(form, use, path, prefix, &rows));
  named = (PetscBool)(rows.sources != NULL);
  PetscCallMPI(MPI_Bcast(&named, 1, MPI_C_BOOL, 0, form->hdr.comm));
  if (!named) PetscCall(FormAddSource(form, "all", &s));
  PetscCall(AppendPoles(form, &rows, s));
  PetscCall(FathomObservationsReset(&rows));
  PetscCall(FormSetUpPoles(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormSetDensitySource - Has an added density act for one source alone

  Logically Collective

  Input Parameters:
+ form   - the form
. k      - the number of the density among those added, from 0
- source - the name of the source, which is added if it is new

  Level: intermediate

  Note:
  The density must be a load: it may read the parameter, but not the state.

.seealso: `FathomFormAddDensity()`, `FathomFormAddPointSources()`
@*/
PetscErrorCode FathomFormSetDensitySource(FathomForm form, PetscInt k, const char source[])
{
  FathomIntegral *integral = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckNotSetUp(form);
  PetscCall(FormGetIntegral(form, k, &integral));
  PetscCall(FormAddSource(form, source, &integral->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormGetNumSources - Gets the number of a form's sources

  Not Collective

  Input Parameter:
. form - the form

  Output Parameter:
. n - that number, which is 0 if it has none

  Level: intermediate

.seealso: `FathomFormGetSourceName()`, `FathomFormFindSource()`
@*/
PetscErrorCode FathomFormGetNumSources(FathomForm form, PetscInt *n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  *n = form->sources.n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define FormCheckSource(form, s)                                                                                       \
  PetscCheck((s) >= 0 && (s) < PetscMax((form)->sources.n, 1), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,              \
             "There is no source %" PetscInt_FMT " among %" PetscInt_FMT, s, (form)->sources.n)

/*@C
  FathomFormGetSourceName - Gets the name of a source

  Not Collective

  Input Parameters:
+ form   - the form
- source - its number; sources count from 0, in the order in which they were first named

  Output Parameter:
. name - the name, or `NULL` if the form has no sources

  Level: intermediate

.seealso: `FathomFormGetNumSources()`, `FathomFormFindSource()`
@*/
PetscErrorCode FathomFormGetSourceName(FathomForm form, PetscInt source, const char *name[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckSource(form, source);
  *name = form->sources.n ? form->sources.names[source] : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormFindSource - Gets the number of a source

  Logically Collective

  Input Parameters:
+ form - the form
- name - the name; one that the form lacks is an error

  Output Parameter:
. source - the number

  Level: intermediate

.seealso: `FathomFormGetSourceName()`, `FathomFormSelectSource()`
@*/
PetscErrorCode FathomFormFindSource(FathomForm form, const char name[], PetscInt *source)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  *source = NamesFind(&form->sources, name);
  PetscCheck(*source >= 0, form->hdr.comm, PETSC_ERR_USER_INPUT, "There is no source \"%s\" among %s", name,
             NamesList(&form->sources).text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormSelectSource - Chooses the source for which a form is evaluated

  Logically Collective

  Input Parameters:
+ form   - the form
- source - its number; at first it is 0

  Level: intermediate

  Note:
  A `FathomPDE` does this for itself.

.seealso: `FathomFormFindSource()`, `FathomFormComputeResidual()`, `FathomFormGetBoundaryValues()`
@*/
PetscErrorCode FathomFormSelectSource(FathomForm form, PetscInt source)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  FormCheckSource(form, source);
  if (source != form->source) form->boundaryStale = PETSC_TRUE;
  form->source = source;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLoadRows(FathomForm form, FathomTableUse use, const char path[], const char prefix[],
                            FathomObservations *rows)
{
  PetscFunctionBegin;
  FormCheckHasDMs(form);
  if (form->sources.n) use.sources = &form->sources;
  PetscCall(FormSetUpSteps(form, &use.timed));
  if (use.timed) StepsGetSpan(&form->steps, use.span);
  PetscCall(LoadInside(form, use, path, prefix, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormLoadObservations - Reads a table of observations that may name the sources of a form

  Collective

  Input Parameters:
+ form       - the form
. path       - the table
. prefix     - that of the options `-columns`, `-encoding` and `-hash_names`, or `NULL`
- withValues - whether the rows have measured values; those of predictions have none

  Output Parameter:
. observations - the rows, all on the first rank; free them with `FathomObservationsReset()`

  Level: intermediate

  Note:
  If the form has several sources, the table needs the column `source`. With the columns `x_ref`, `y_ref` and in space
  `z_ref`, a value is the state at its point less that at this reference.

.seealso: `FathomObservationsLoadColumns()`, `FathomMisfitSetObservations()`, `FathomPredictionSetPoints()`
@*/
PetscErrorCode FathomFormLoadObservations(FathomForm form, const char path[], const char prefix[], PetscBool withValues,
                                          FathomObservations *observations)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(FormLoadRows(form, (FathomTableUse){.kind = withValues ? FATHOM_TABLE_DATA : FATHOM_TABLE_PLACES}, path,
                         prefix, observations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool FormSharesDensities(FathomForm form)
{
  if (form->transient) return PETSC_FALSE; /* each has its own past */
  for (PetscInt i = 0; i < form->nIntegrals; i++) {
    if (form->integrals[i].source >= 0) return PETSC_FALSE;
  }
  for (PetscInt i = 0; i < form->nBindings; i++) {
    if (form->bindings[i].kind == FATHOM_BINDS_VALUES) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}
