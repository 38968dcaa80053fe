/* FathomStudy: the files of the parameter. */
#include "src/study/output.h"
#include "src/io/vtu.h"
#include <fathom/field.h>

PetscErrorCode OutputVectors(FathomOutput *output, DM dm, PetscInt n, const char *const names[], const Vec fields[],
                             Vec boundary)
{
  const size_t length = (size_t)n * FATHOM_NAME_LENGTH;
  PetscReal   *rows;
  PetscInt     nRows;
  char        *header;

  PetscFunctionBegin;
  if (dm) {
    PetscCall(FathomFieldWriteVTU(dm, output->path, n, names, fields, boundary));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetLocalSize(fields[0], &nRows));
  PetscCall(PetscCalloc2((size_t)nRows * n, &rows, length, &header));
  for (PetscInt k = 0; k < n; k++) {
    const PetscScalar *array;

    if (k) PetscCall(PetscStrlcat(header, ",", length));
    PetscCall(PetscStrlcat(header, names[k], length));
    PetscCall(VecGetArrayRead(fields[k], &array));
    for (PetscInt i = 0; i < nRows; i++) rows[(size_t)i * n + k] = array[i];
    PetscCall(VecRestoreArrayRead(fields[k], &array));
  }
  PetscCall(FileWriteTable(output->comm, output->path, header, n, NULL, nRows, rows));
  PetscCall(PetscFree2(rows, header));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vectors of the results that are like the parameter. */
typedef struct {
  PetscInt     n;
  const char **names;
  FathomName  *numbered;
  Vec         *vectors;
} Results;

static PetscErrorCode ListResults(FathomStudy study, Results *list)
{
  const FathomResults *results = &study->results;
  const char *const    stems[] = {
       study->forward ? "value" : "map", "truth", "prior_std", "posterior_std", "eigenvector", "sample"};
  Vec        singles[]  = {NULL, study->forward ? NULL : study->truth, results->estimate.prior.field,
                           results->estimate.posterior.field};
  const Vec *series[2]  = {NULL, results->samples};
  PetscInt   lengths[2] = {0, results->nSamples}, n = 0, most;

  PetscFunctionBegin;
  PetscCall(StudyGetPoint(study, 0, &singles[0], NULL));
  if (results->laplaceReason > 0) PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &lengths[0], NULL, &series[0]));
  lengths[0] = PetscMin(lengths[0], study->nEigenvectors);
  most       = 4 + FATHOM_NUM_STATISTICS + lengths[0] + lengths[1];
  PetscCall(PetscMalloc3(most, &list->names, most, &list->numbered, most, &list->vectors));
  for (int k = 0; k < 4; k++) {
    list->names[n]   = stems[k];
    list->vectors[n] = singles[k];
    n += singles[k] != NULL;
  }
  for (int k = 0; k < FATHOM_NUM_STATISTICS && results->statistics[k]; k++, n++) {
    list->names[n]   = FathomStatistics[k];
    list->vectors[n] = results->statistics[k];
  }
  for (int k = 0; k < 2; k++) {
    for (PetscInt i = 0; series[k] && i < lengths[k]; i++, n++) {
      PetscCall(PetscSNPrintf(list->numbered[n], sizeof(FathomName), "%s_%" PetscInt_FMT, stems[4 + k], i + 1));
      list->names[n]   = list->numbered[n];
      list->vectors[n] = series[k][i];
    }
  }
  list->n = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteBlock(FathomOutput *output, const Results *list, PetscInt b)
{
  const FathomParameter parameter = output->study->parameter;
  FathomFieldsFile      out;
  Vec                   field;

  PetscFunctionBegin;
  PetscCall(FieldsOpen(parameter->blocks[b].dm, output->path, NULL, &out));
  for (PetscInt k = 0; k < list->n; k++) {
    PetscCall(ParameterCreateField(parameter, parameter->names.names[b], list->vectors[k], &field));
    PetscCall(FieldsWrite(&out, list->names[k], field, NULL));
    PetscCall(VecDestroy(&field));
  }
  PetscCall(FieldsClose(&out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first block on the mesh has the plain name. */
PetscErrorCode OutputParameter(FathomOutput *output)
{
  const FathomStudy     study     = output->study;
  const FathomParameter parameter = study->parameter;
  Results               list      = {0};

  PetscFunctionBegin;
  if (!output->trial) PetscCall(ListResults(study, &list));
  if (!parameter) PetscCall(OutputNext(output, "parameter", "", study->dm ? "vtu" : "csv"));
  if (!parameter && list.n) PetscCall(OutputVectors(output, study->dm, list.n, list.names, list.vectors, NULL));
  for (PetscInt b = 0; parameter && b < parameter->names.n; b++) {
    if (!parameter->blocks[b].prior || !parameter->blocks[b].dm) continue;
    PetscCall(OutputNext(output, "parameter", b == StudyFirstField(study) ? "" : parameter->names.names[b], "vtu"));
    if (list.n) PetscCall(WriteBlock(output, &list, b));
  }
  PetscCall(PetscFree3(list.names, list.numbered, list.vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
