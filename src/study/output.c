/* FathomStudy: the files of the output directory. */
#include "src/study/study.h"
#include "src/fem/locate.h"
#include "src/io/archive.h"
#include "src/io/vtu.h"
#include <fathom/field.h>
#include <sys/resource.h>

#define NAME_LENGTH 48

typedef char Name[NAME_LENGTH];

/* With `trial`, nothing is written: each path is checked, on the communicator of all groups. */
typedef struct {
  FathomStudy study;
  PetscBool   trial;
  MPI_Comm    comm;
  PetscInt    nFiles;
  Name       *files;
  char        path[PETSC_MAX_PATH_LEN]; /* of the last file */
} Output;

/* With several experiments, the names of their files end in their numbers. */
static PetscErrorCode NextFile(Output *output, const char stem[], PetscInt e, const char suffix[])
{
  char *name = output->files[output->nFiles++];

  PetscFunctionBegin;
  if (e < 0 || output->study->nExperiments == 1) PetscCall(PetscSNPrintf(name, NAME_LENGTH, "%s.%s", stem, suffix));
  else PetscCall(PetscSNPrintf(name, NAME_LENGTH, "%s_%" PetscInt_FMT ".%s", stem, e, suffix));
  PetscCall(
    PetscSNPrintf(output->path, sizeof(output->path), "%s/%s", output->study->paths[FATHOM_STUDY_OUTPUT], name));
  if (output->trial) PetscCall(FathomFileCheckWritable(output->comm, output->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Vectors without a mesh become the columns of a table. */
static PetscErrorCode WriteFields(Output *output, DM dm, PetscInt n, const char *const names[], const Vec fields[],
                                  Vec boundary)
{
  const size_t length = (size_t)n * NAME_LENGTH;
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
  PetscCall(FathomFileWriteTable(output->comm, output->path, header, n, nRows, rows));
  PetscCall(PetscFree2(rows, header));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteParameter(Output *output, Vec m)
{
  FathomStudy          study      = output->study;
  const FathomResults *results    = &study->results;
  const char *const    stems[]    = {"map", "truth", "prior_std", "posterior_std", "eigenvector", "sample"};
  const Vec            singles[]  = {m, study->truth, results->estimate.prior.field, results->estimate.posterior.field};
  const Vec           *series[2]  = {NULL, results->samples};
  PetscInt             lengths[2] = {0, results->nSamples}, n = 0, most;
  const char         **names;
  Name                *numbered;
  Vec                 *fields;

  PetscFunctionBegin;
  PetscCall(NextFile(output, "parameter", -1, study->dm ? "vtu" : "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  if (results->laplaceReason > 0) PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &lengths[0], NULL, &series[0]));
  lengths[0] = PetscMin(lengths[0], study->nEigenvectors);
  most       = 4 + lengths[0] + lengths[1];
  PetscCall(PetscMalloc3(most, &names, most, &numbered, most, &fields));
  for (int k = 0; k < 4; k++) {
    names[n]  = stems[k];
    fields[n] = singles[k];
    n += singles[k] != NULL;
  }
  for (int k = 0; k < 2; k++) {
    for (PetscInt i = 0; series[k] && i < lengths[k]; i++, n++) {
      PetscCall(PetscSNPrintf(numbered[n], NAME_LENGTH, "%s_%" PetscInt_FMT, stems[4 + k], i + 1));
      names[n]  = numbered[n];
      fields[n] = series[k][i];
    }
  }
  PetscCall(WriteFields(output, study->dm, n, names, fields, NULL));
  PetscCall(PetscFree3(names, numbered, fields));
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
  PetscCall(FathomSFCopy(sf, SCATTER_FORWARD, MPIU_REAL, 1, array, *values));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscLayoutDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The table is also an observation file. Its columns after the coordinates are the fields of a cloud of points. */
static PetscErrorCode WriteSites(Output *output, const char cloudPath[], PetscInt dim, const FathomObservations *rows,
                                 const Vec vectors[2])
{
  const char *const all[]      = {"component", "value", "sigma", "predicted"};
  const PetscInt    n          = rows->n;
  FathomLattice     cloud      = {.nPerCell = 1, .nCells = n, .nPoints = n, .vtkType = 1};
  PetscBool         has[4]     = {(PetscBool)(rows->components != NULL), PETSC_TRUE, rows->hasSigmas, PETSC_TRUE};
  PetscReal        *columns[4] = {NULL, NULL, rows->sigmas, NULL}, *table;
  PetscInt          width, k = dim;
  char              header[64];
  FathomFile        file;

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, has, 1, MPI_C_BOOL, MPI_LOR, output->comm));
  width = dim + 2 + has[0] + has[2];
  PetscCall(GetAtSites(vectors[0], n, &columns[1]));
  PetscCall(GetAtSites(vectors[1], n, &columns[3]));
  PetscCall(PetscCalloc4(n, &columns[0], (size_t)n * width, &table, 3 * (size_t)n, &cloud.x, n, &cloud.connectivity));
  for (size_t i = 0; i < (size_t)n; i++) {
    for (PetscInt d = 0; d < dim; d++) cloud.x[3 * i + d] = table[i * width + d] = rows->x[i * dim + d];
    if (rows->components) columns[0][i] = (PetscReal)rows->components[i];
    cloud.connectivity[i] = (PetscInt64)i;
  }
  PetscCall(PetscStrncpy(header, "x,y,z", 2 * (size_t)dim));
  PetscCall(FathomVTUOpen(output->comm, cloudPath, &cloud, &file));
  for (int c = 0; c < 4; c++) {
    if (!has[c]) continue;
    PetscCall(FathomVTUWriteField(&file, all[c], n, 1, columns[c]));
    PetscCall(PetscStrlcat(header, ",", sizeof(header)));
    PetscCall(PetscStrlcat(header, all[c], sizeof(header)));
    for (size_t i = 0; i < (size_t)n; i++) table[i * width + k] = columns[c][i];
    k++;
  }
  PetscCall(FathomVTUClose(&file));
  PetscCall(FathomFileWriteTable(output->comm, output->path, header, width, n, table));
  PetscCall(PetscFree4(columns[0], table, cloud.x, cloud.connectivity));
  PetscCall(PetscFree(columns[1]));
  PetscCall(PetscFree(columns[3]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data are values at known points, a field of the state's space, or just a list. */
static PetscErrorCode WriteObservations(Output *output, PetscInt e, Vec u, Vec boundary)
{
  const FathomObservations *rows;
  PetscInt                  dim;
  FathomMisfit              misfit;
  Vec                       vectors[2];
  DM                        dm = NULL;
  char                      cloudPath[PETSC_MAX_PATH_LEN];

  PetscFunctionBegin;
  PetscCall(FathomModelGetExperiment(output->study->model, e, NULL, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &vectors[0]));
  PetscCall(FathomModelGetDataSpace_Private(output->study->model, e, &dm));
  PetscCall(FathomMisfitGetPoints(misfit, &dim, &rows));
  if (output->trial || dim || dm) PetscCall(NextFile(output, "observations", e, "vtu"));
  PetscCall(PetscStrncpy(cloudPath, output->path, sizeof(cloudPath)));
  if (!dm) PetscCall(NextFile(output, "observations", e, "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(vectors[0], &vectors[1]));
  PetscCall(FathomMisfitObserve(misfit, u, vectors[1]));
  if (dim && !dm) PetscCall(WriteSites(output, cloudPath, dim, rows, vectors));
  else PetscCall(WriteFields(output, dm, 2, (const char *const[]){"value", "predicted"}, vectors, boundary));
  PetscCall(VecDestroy(&vectors[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteExperiment(Output *output, PetscInt e, Vec m)
{
  FathomModel model = output->study->model;
  FathomPDE   pde;
  FathomForm  form;
  DM          dm;
  Vec         u = NULL, boundary = NULL;

  PetscFunctionBegin;
  PetscCall(FathomModelGetStateSpace_Private(model, e, &form, &dm));
  PetscCall(NextFile(output, "state", e, dm ? "vtu" : "csv"));
  if (!output->trial) {
    PetscCall(FathomModelGetExperiment(model, e, &pde, NULL));
    PetscCall(FathomPDECreateVecs(pde, &u, NULL));
    PetscCall(FathomModelComputeState(model, m, e, u));
    if (form) PetscCall(FathomFormGetBoundaryValues(form, &boundary));
    PetscCall(WriteFields(output, dm, 1, (const char *const[]){"state"}, &u, boundary));
  }
  PetscCall(WriteObservations(output, e, u, boundary));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteHistory(Output *output, PetscMPIInt rank)
{
  const PetscInt n = rank ? 0 : output->study->nSteps, width = FATHOM_STEP_COLUMNS - 1; /* less the radius */
  PetscReal     *rows;

  PetscFunctionBegin;
  PetscCall(NextFile(output, "history", -1, "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(n * width, &rows));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(PetscMemcpy(&rows[i * width], &output->study->steps[i], width * sizeof(PetscReal)));
  PetscCall(FathomFileWriteTable(output->comm, output->path,
                                 "step,cost,misfit,regularization,gradient_norm,hessian_applications,seconds", width, n,
                                 rows));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteSpectrum(Output *output, PetscMPIInt rank)
{
  FathomStudy      study = output->study;
  const PetscReal *values, *residuals;
  PetscReal(*rows)[3];
  PetscInt  n;
  PetscBool wanted = (PetscBool)(study->results.laplaceReason > 0);

  PetscFunctionBegin;
  if (output->trial) PetscCall(FathomStudyWantsLaplace_Private(study, &wanted));
  if (wanted) PetscCall(NextFile(output, "spectrum", -1, "csv"));
  if (output->trial || !wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &n, &values, NULL));
  PetscCall(FathomLaplaceGetResiduals(study->laplace, &residuals));
  PetscCall(PetscMalloc1(n, &rows));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(PetscArraycpy(rows[i], ((PetscReal[]){(PetscReal)i + 1, values[i], residuals[i]}), 3));
  PetscCall(
    FathomFileWriteTable(output->comm, output->path, "index,eigenvalue,residual", 3, rank ? 0 : n, (PetscReal *)rows));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The caller frees the names. The summary is the last of them, and is left to the caller too. */
static PetscErrorCode WriteDirectory(Output *output)
{
  FathomStudy study = output->study;
  Vec         m     = NULL;
  PetscMPIInt rank;

  PetscFunctionBegin;
  if (!study->paths[FATHOM_STUDY_OUTPUT][0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(output->comm, &rank));
  PetscCall(FathomFileMakeDirectory(output->comm, study->paths[FATHOM_STUDY_OUTPUT]));
  PetscCall(PetscMalloc1(4 + 3 * study->nExperiments, &output->files));
  if (!output->trial) PetscCall(TaoGetSolution(study->tao, &m));
  PetscCall(WriteParameter(output, m));
  for (PetscInt e = 0; e < study->nExperiments; e++) PetscCall(WriteExperiment(output, e, m));
  PetscCall(WriteHistory(output, rank));
  PetscCall(WriteSpectrum(output, rank));
  PetscCall(NextFile(output, "summary", -1, "json"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MPI_Comm AllGroups(FathomStudy study)
{
  return study->ensemble ? PetscObjectComm((PetscObject)study->ensemble) : study->hdr.comm;
}

PetscErrorCode FathomStudyCheckPaths_Private(FathomStudy study)
{
  const char *summary = study->paths[FATHOM_STUDY_SUMMARY], *checkpoint = study->paths[FATHOM_STUDY_CHECKPOINT];
  Output      output = {.study = study, .trial = PETSC_TRUE, .comm = AllGroups(study)};

  PetscFunctionBegin;
  PetscCheck(!summary[0] || (strcmp(summary, checkpoint) && strcmp(summary, study->paths[FATHOM_STUDY_RESUME])),
             output.comm, PETSC_ERR_USER_INPUT, "The summary would replace the checkpoint \"%s\"", summary);
  /* The directory comes first, since it may hold the others. */
  PetscCall(WriteDirectory(&output));
  PetscCall(PetscFree(output.files));
  if (summary[0]) PetscCall(FathomFileCheckWritable(output.comm, summary));
  if (checkpoint[0]) PetscCall(FathomArchiveCheckWritable(output.comm, checkpoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureMemory(FathomStudy study)
{
  struct rusage usage;

  PetscFunctionBegin;
  study->results.peakMiB = getrusage(RUSAGE_SELF, &usage) ? NAN : (PetscReal)usage.ru_maxrss / 1024;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &study->results.peakMiB, 1, MPIU_REAL, MPIU_SUM, AllGroups(study)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteSummaries(const Output *output)
{
  FathomStudy  study   = output->study;
  const char  *summary = study->paths[FATHOM_STUDY_SUMMARY], *directory = study->paths[FATHOM_STUDY_OUTPUT];
  const char **files;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(output->nFiles, &files));
  for (PetscInt i = 0; i < output->nFiles; i++) files[i] = output->files[i];
  if (directory[0]) PetscCall(FathomStudyWriteSummary_Private(study, output->path, output->nFiles, files));
  if (summary[0]) PetscCall(FathomStudyWriteSummary_Private(study, summary, output->nFiles, files));
  PetscCall(PetscFree(files));
  for (PetscInt i = 0; i < output->nFiles; i++)
    PetscCall(FathomStudySay_Private(study, PETSC_FALSE, "Wrote %s/%s", directory, output->files[i]));
  if (summary[0]) PetscCall(FathomStudySay_Private(study, PETSC_FALSE, "Wrote %s", summary));
  if (study->savedStep >= 0)
    PetscCall(FathomStudySay_Private(study, PETSC_FALSE, "Wrote %s", study->paths[FATHOM_STUDY_CHECKPOINT]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomStudyWriteFiles_Private(FathomStudy study)
{
  Output    output = {.study = study, .comm = study->hdr.comm};
  PetscBool leads  = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(FathomStudyLeads_Private(study, &leads));
  if (leads) PetscCall(WriteDirectory(&output));
  PetscCall(MeasureMemory(study));
  if (leads) PetscCall(WriteSummaries(&output));
  PetscCall(PetscFree(output.files));
  PetscFunctionReturn(PETSC_SUCCESS);
}
