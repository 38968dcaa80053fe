/* FathomStudy: the tables of the observations, the predictions and the design. Each can be read as an observation file's places are. */
#include "src/study/output.h"
#include "mat/form/form.h"
#include "src/fem/locate.h"
#include "src/fem/place.h"
#include "src/inverse/misfit/misfit.h"
#include "src/io/vtu.h"
#include "src/prediction/prediction.h"
#include "src/io/list.h"
#include "src/design/design.h"

/* A table that grows by columns. */
enum { MAX_WIDTH = 17 + FATHOM_NUM_STATISTICS };

typedef struct {
  PetscInt n, width;
  PetscReal (*cells)[MAX_WIDTH];
  const FathomNames *names[MAX_WIDTH];
  FathomNames        fields;
  char               header[24 * MAX_WIDTH];
} Table;

/* Without values, the caller fills the column. */
static PetscErrorCode AddColumn(Table *table, const char title[], const FathomNames *names, const PetscReal values[],
                                PetscInt stride)
{
  PetscFunctionBegin;
  if (!table->width) PetscCall(PetscCalloc1(table->n, &table->cells));
  else PetscCall(PetscStrlcat(table->header, ",", sizeof(table->header)));
  PetscCall(PetscStrlcat(table->header, title, sizeof(table->header)));
  for (PetscInt i = 0; i < table->n && values; i++) table->cells[i][table->width] = values[(size_t)i * stride];
  table->names[table->width++] = names;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(FathomOutput *output, Table *table)
{
  PetscReal *rows = (PetscReal *)table->cells;

  PetscFunctionBegin;
  for (size_t i = 0; i < (size_t)table->n; i++)
    PetscCall(PetscArraymove(&rows[i * table->width], table->cells[i], table->width));
  PetscCall(FileWriteTable(output->comm, output->path, table->header, table->width, table->names, table->n, rows));
  PetscCall(PetscFree(table->cells));
  PetscCall(NamesReset(&table->fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With several fields, a component counts within its own. */
static PetscErrorCode AddComponents(Table *table, FathomForm form, const PetscInt components[])
{
  const FathomSpace space = form ? form->fields[FATHOM_STATE].space : NULL;
  const PetscBool   mixed = space && space->nFields > 1;
  const char       *name;

  PetscFunctionBegin;
  for (PetscInt f = 0; mixed && f < space->nFields; f++) {
    PetscCall(DMGetFieldName_Internal(form->state, f, &name));
    PetscCall(NamesAdd(&table->fields, name, NULL));
  }
  if (mixed) PetscCall(AddColumn(table, "field", &table->fields, NULL, 0));
  PetscCall(AddColumn(table, "component", NULL, NULL, 0));
  for (PetscInt i = 0; i < table->n && components; i++) {
    const FathomSpace own = mixed ? SpaceOfComponent(space, components[i]) : NULL;

    if (own) table->cells[i][table->width - 2] = (PetscReal)own->field;
    table->cells[i][table->width - 1] = (PetscReal)(components[i] - (own ? own->firstComponent : 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The form may be NULL. */
static PetscErrorCode AddPlaces(Table *table, FathomForm form, DM mesh, PetscInt dim, const FathomObservations *rows)
{
  PetscBool has[2] = {(PetscBool)(rows->references != NULL), (PetscBool)(rows->components != NULL)};
  PetscInt  axes[3];
  char      title[8];

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, has, 2, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)mesh)));
  PetscCall(FathomMeshGetAxes(mesh, axes, NULL));
  if (form && form->sources.n) {
    PetscCall(AddColumn(table, "source", &form->sources, NULL, 0));
    for (PetscInt i = 0; i < table->n; i++) table->cells[i][0] = (PetscReal)RowSource(rows, i);
  }
  if (form && form->transient) PetscCall(AddColumn(table, "time", NULL, rows->times, 1));
  for (PetscInt k = 0; k < (has[0] ? 2 : 1) * dim; k++) {
    const PetscReal *x = k < dim ? rows->x : rows->references;

    PetscCall(PetscSNPrintf(title, sizeof(title), "%c%s", "xyz"[axes[k % dim]], k < dim ? "" : "_ref"));
    PetscCall(AddColumn(table, title, NULL, x ? x + k % dim : &(PetscReal){NAN}, x ? dim : 0));
  }
  if (has[1]) PetscCall(AddComponents(table, form, rows->components));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of a vector like the data, for this rank's n sites; free them with PetscFree(). */
static PetscErrorCode GetAtSites(Vec v, PetscInt n, PetscReal *values[])
{
  const PetscScalar *array;
  PetscLayout        rows, given;
  PetscSF            sf;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(v, &rows));
  PetscCall(PetscLayoutCreateFromSizes(rows->comm, n, rows->N, 1, &given));
  PetscCall(PetscSFCreateFromLayouts(rows, given, &sf));
  PetscCall(PetscMalloc1(n, values));
  PetscCall(VecGetArrayRead(v, &array));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, 1, array, *values));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscLayoutDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The table's columns after the coordinates are the fields of a cloud of points. */
static PetscErrorCode WriteCloud(FathomOutput *output, const char path[], DM mesh, PetscInt dim, const PetscReal x[],
                                 const Table *table)
{
  const PetscInt n     = table->n;
  FathomLattice  cloud = {.nPerCell = 1, .nCells = n, .nPoints = n, .vtkType = 1};
  FathomList     titles;
  FathomFile     file;
  PetscReal     *column;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n, &column, 3 * (size_t)n, &cloud.x, n, &cloud.connectivity));
  for (size_t i = 0; i < (size_t)n; i++) {
    PetscCall(PetscArraycpy(&cloud.x[3 * i], &x[i * dim], dim));
    cloud.connectivity[i] = (PetscInt64)i;
  }
  PetscCall(MeshEmbed(mesh, PETSC_TRUE, n, cloud.x));
  PetscCall(VTUOpen(output->comm, path, &cloud, NULL, &file));
  PetscCall(ListSplit(table->header, &titles));
  for (PetscInt k = 0; k < table->width; k++) {
    if (strchr("xyz", titles.items[k][0])) continue;
    for (PetscInt i = 0; i < n; i++) column[i] = table->cells[i][k];
    PetscCall(VTUWriteField(&file, titles.items[k], n, 1, column));
  }
  PetscCall(ListReset(&titles));
  PetscCall(PetscFree3(column, cloud.x, cloud.connectivity));
  PetscCall(VTUClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data are values at known points, a field of the state's space, or just a list. */
PetscErrorCode OutputObservations(FathomOutput *output, PetscInt e, const char tag[])
{
  const FathomObservations *rows;
  FathomMisfit              misfit;
  FathomForm                form;
  FathomPath                cloud;
  PetscInt                  dim;
  Vec                       m, u, vectors[2], boundary = NULL;
  DM                        dm = NULL, mesh;

  PetscFunctionBegin;
  PetscCall(FathomModelGetExperiment(output->study->model, e, NULL, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &vectors[0]));
  PetscCall(ModelGetStateSpace(output->study->model, e, &form, &mesh));
  PetscCall(ModelGetDataSpace(output->study->model, e, &dm));
  PetscCall(FathomMisfitGetPoints(misfit, &dim, &rows));
  if (output->trial || dim || dm) PetscCall(OutputNext(output, "observations", tag, "vtu"));
  PetscCall(PetscStrncpy(cloud, output->path, sizeof(cloud)));
  if (!dm) PetscCall(OutputNext(output, "observations", tag, "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StudyGetPoint(output->study, e, &m, &u));
  PetscCall(VecDuplicate(vectors[0], &vectors[1]));
  PetscCall(FathomMisfitObserve(misfit, u, vectors[1]));
  if (dim && !dm) {
    Table      table = {.n = rows->n};
    PetscReal *values;

    PetscCall(MisfitGetMesh(misfit, &mesh));
    PetscCall(AddPlaces(&table, form, mesh, dim, rows));
    for (int k = 0; k < 2; k++) {
      if (k && rows->hasSigmas) PetscCall(AddColumn(&table, "sigma", NULL, rows->sigmas, 1));
      PetscCall(GetAtSites(vectors[k], rows->n, &values));
      PetscCall(AddColumn(&table, k ? "predicted" : "value", NULL, values, 1));
      PetscCall(PetscFree(values));
    }
    PetscCall(WriteCloud(output, cloud, mesh, dim, rows->x, &table));
    PetscCall(Write(output, &table));
  } else {
    if (dm) PetscCall(FathomFormGetBoundaryValues(form, &boundary));
    PetscCall(OutputVectors(output, dm, 2, (const char *const[]){"value", "predicted"}, vectors, boundary));
  }
  PetscCall(VecDestroy(&vectors[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteResults(FathomOutput *output, Table *table, PetscInt first)
{
  static const char *const sampled[]  = {"sampled_mean", "sampled_std", "sampled_mean_error", "sampled_std_error"};
  const FathomPrediction   prediction = output->study->prediction;

  PetscFunctionBegin;
  PetscCall(AddColumn(table, "predicted", NULL, prediction->values + first, 1));
  if (prediction->after) PetscCall(AddColumn(table, "prior_std", NULL, prediction->before + first, 1));
  if (prediction->after) PetscCall(AddColumn(table, "posterior_std", NULL, prediction->after + first, 1));
  for (int k = 0; k < 4 && prediction->sampled; k++)
    PetscCall(AddColumn(table, sampled[k], NULL, (const PetscReal *)&prediction->sampled[first] + k, 4));
  if (output->study->results.chains.nDraws) {
    const PetscInt column = table->width;

    for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) PetscCall(AddColumn(table, FathomStatistics[k], NULL, NULL, 0));
    for (PetscInt i = 0; i < table->n; i++)
      PetscCall(StudySummarizeChains(output->study, -1, first + i, &table->cells[i][column]));
  }
  PetscCall(Write(output, table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteIntegrals(FathomOutput *output)
{
  const FathomPrediction prediction = output->study->prediction;

  Table       table = {.n = output->folder.rank ? 0 : PredictionCount(prediction) - prediction->points.n};
  FathomNames kinds = {0};
  PetscInt   *components;
  PetscReal  *times;

  PetscFunctionBegin;
  for (int k = 0; k <= FATHOM_OUTFLOW; k++) PetscCall(NamesAdd(&kinds, FathomIntegralKinds[k], NULL));
  PetscCall(AddColumn(&table, "kind", &kinds, NULL, 0));
  PetscCall(AddColumn(&table, "name", &prediction->names, NULL, 0));
  PetscCall(AddColumn(&table, "source", &prediction->form->sources, NULL, 0));
  PetscCall(PetscMalloc2(table.n, &components, table.n, &times));
  for (PetscInt i = 0; i < table.n; i++) {
    const FathomItem item    = PredictionGetItem(prediction, i);
    const PetscReal  cells[] = {(PetscReal)item.quantity->kind, (PetscReal)item.quantity->name,
                               prediction->form->sources.n ? (PetscReal)item.source : NAN};

    PetscCall(PetscArraycpy(table.cells[i], cells, table.width));
    components[i] = item.quantity->component;
    times[i]      = item.time;
  }
  PetscCall(AddComponents(&table, prediction->form, components));
  if (prediction->form->transient) PetscCall(AddColumn(&table, "time", NULL, times, 1));
  PetscCall(PetscFree2(components, times));
  PetscCall(WriteResults(output, &table, prediction->points.n));
  PetscCall(NamesReset(&kinds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputPredictions(FathomOutput *output)
{
  const FathomPrediction prediction = output->study->prediction;
  PetscInt               dim;

  PetscFunctionBegin;
  if (prediction && prediction->points.n) PetscCall(OutputNext(output, "predictions", "", "csv"));
  if (prediction && prediction->points.n && !output->trial) {
    Table table = {.n = output->folder.rank ? 0 : prediction->points.n};

    PetscCall(DMGetDimension(prediction->form->state, &dim));
    PetscCall(AddPlaces(&table, prediction->form, prediction->form->state, dim, &prediction->points));
    PetscCall(WriteResults(output, &table, 0));
  }
  if (prediction && prediction->nQuantities) PetscCall(OutputNext(output, "integrals", "", "csv"));
  if (prediction && prediction->nQuantities && !output->trial) PetscCall(WriteIntegrals(output));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputDesign(FathomOutput *output)
{
  const FathomDesign design = output->study->design;
  FathomPath         cloud;
  PetscInt           dim;

  PetscFunctionBegin;
  if (!StudyDesigns(output->study) || !(output->trial || design->nChoices)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OutputNext(output, "design", "", "vtu"));
  PetscCall(PetscStrncpy(cloud, output->path, sizeof(cloud)));
  PetscCall(OutputNext(output, "design", "", "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  const FathomForm          form  = design->candidates->form;
  const FathomObservations *rows  = &design->candidates->points;
  Table                     table = {.n = output->folder.rank ? 0 : rows->n};

  PetscCall(DMGetDimension(form->state, &dim));
  PetscCall(AddPlaces(&table, form, form->state, dim, rows));
  PetscCall(AddColumn(&table, "posterior_std", NULL, design->std, 1));
  PetscCall(AddColumn(&table, "worth", NULL, design->worth, 1));
  PetscCall(AddColumn(&table, "choice", NULL, NULL, 0));
  for (PetscInt k = 0; k < design->nChoices && table.n; k++)
    table.cells[design->choices[k].row][table.width - 1] = (PetscReal)k + 1;
  PetscCall(WriteCloud(output, cloud, form->state, dim, rows->x, &table));
  PetscCall(Write(output, &table));
  PetscFunctionReturn(PETSC_SUCCESS);
}
