/* FathomStudy: the files of the output directory. */
#include "src/study/study.h"
#include "src/fem/locate.h"
#include "src/fem/place.h"
#include "src/io/guard.h"
#include "src/io/vtu.h"
#include <fathom/field.h>
#include <sys/resource.h>

#define NAME_LENGTH FATHOM_NAME_LENGTH

typedef char Name[NAME_LENGTH];

/* With `trial`, nothing is written: each path is checked, on the communicator of all groups. */
typedef struct {
  FathomStudy       study;
  PetscBool         trial;
  MPI_Comm          comm;
  FathomFolder      folder;
  PetscInt          nFiles;
  FathomListedFile *files;
  FathomPath        path; /* under which to write the last file */
} Output;

/* With several experiments, the names of their files end in their numbers. */
static PetscErrorCode NextFile(Output *output, const char stem[], PetscInt e, const char suffix[])
{
  char      *name = output->files[output->nFiles++].name;
  FathomPath path;

  PetscFunctionBegin;
  if (e < 0 || output->study->nExperiments == 1) PetscCall(PetscSNPrintf(name, NAME_LENGTH, "%s.%s", stem, suffix));
  else PetscCall(PetscSNPrintf(name, NAME_LENGTH, "%s_%" PetscInt_FMT ".%s", stem, e, suffix));
  PetscCall(PetscSNPrintf(path, sizeof(path), "%s/%s", output->folder.directory, name));
  PetscCall(FolderAdd(&output->folder, path, name, output->path));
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
  PetscCall(FileWriteTable(output->comm, output->path, header, n, nRows, rows));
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
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, 1, array, *values));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscLayoutDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The table is also an observation file. Its columns after the coordinates are the fields of a cloud of points. */
static PetscErrorCode WriteSites(Output *output, const char cloudPath[], DM mesh, PetscInt dim,
                                 const FathomObservations *rows, const Vec vectors[2])
{
  const char *const all[]      = {"component", "value", "sigma", "predicted"};
  const PetscInt    n          = rows->n;
  FathomLattice     cloud      = {.nPerCell = 1, .nCells = n, .nPoints = n, .vtkType = 1};
  PetscBool         has[4]     = {(PetscBool)(rows->components != NULL), PETSC_TRUE, rows->hasSigmas, PETSC_TRUE};
  PetscReal        *columns[4] = {NULL, NULL, rows->sigmas, NULL}, *table;
  PetscInt          width, k = dim, axes[3] = {0, 1, 2};
  char              header[64] = "";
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
  if (mesh) PetscCall(FathomMeshGetAxes(mesh, axes, NULL));
  if (mesh) PetscCall(MeshEmbed(mesh, PETSC_TRUE, n, cloud.x));
  for (PetscInt d = 0; d < dim; d++) {
    header[2 * d]     = "xyz"[axes[d]];
    header[2 * d + 1] = d + 1 < dim ? ',' : '\0';
  }
  PetscCall(VTUOpen(output->comm, cloudPath, &cloud, NULL, &file));
  for (int c = 0; c < 4; c++) {
    if (!has[c]) continue;
    PetscCall(VTUWriteField(&file, all[c], n, 1, columns[c]));
    PetscCall(PetscStrlcat(header, ",", sizeof(header)));
    PetscCall(PetscStrlcat(header, all[c], sizeof(header)));
    for (size_t i = 0; i < (size_t)n; i++) table[i * width + k] = columns[c][i];
    k++;
  }
  PetscCall(VTUClose(&file));
  PetscCall(FileWriteTable(output->comm, output->path, header, width, n, table));
  PetscCall(PetscFree4(columns[0], table, cloud.x, cloud.connectivity));
  PetscCall(PetscFree(columns[1]));
  PetscCall(PetscFree(columns[3]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data are values at known points, a field of the state's space, or just a list. */
static PetscErrorCode WriteObservations(Output *output, PetscInt e, DM state, Vec u, Vec boundary)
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
  PetscCall(ModelGetDataSpace(output->study->model, e, &dm));
  PetscCall(FathomMisfitGetPoints(misfit, &dim, &rows));
  if (output->trial || dim || dm) PetscCall(NextFile(output, "observations", e, "vtu"));
  PetscCall(PetscStrncpy(cloudPath, output->path, sizeof(cloudPath)));
  if (!dm) PetscCall(NextFile(output, "observations", e, "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(vectors[0], &vectors[1]));
  PetscCall(FathomMisfitObserve(misfit, u, vectors[1]));
  if (dim && !dm) PetscCall(WriteSites(output, cloudPath, state, dim, rows, vectors));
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
  PetscCall(ModelGetStateSpace(model, e, &form, &dm));
  PetscCall(NextFile(output, "state", e, dm ? "vtu" : "csv"));
  if (!output->trial) {
    PetscCall(FathomModelGetExperiment(model, e, &pde, NULL));
    PetscCall(FathomPDECreateVecs(pde, &u, NULL));
    PetscCall(FathomModelComputeState(model, m, e, u));
    if (form) PetscCall(FathomFormGetBoundaryValues(form, &boundary));
    PetscCall(WriteFields(output, dm, 1, (const char *const[]){"state"}, &u, boundary));
  }
  PetscCall(WriteObservations(output, e, dm, u, boundary));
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
  PetscCall(FileWriteTable(output->comm, output->path,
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
  if (output->trial) PetscCall(StudyWantsLaplace(study, &wanted));
  if (wanted) PetscCall(NextFile(output, "spectrum", -1, "csv"));
  if (output->trial || !wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &n, &values, NULL));
  PetscCall(FathomLaplaceGetResiduals(study->laplace, &residuals));
  PetscCall(PetscMalloc1(n, &rows));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(PetscArraycpy(rows[i], ((PetscReal[]){(PetscReal)i + 1, values[i], residuals[i]}), 3));
  PetscCall(
    FileWriteTable(output->comm, output->path, "index,eigenvalue,residual", 3, rank ? 0 : n, (PetscReal *)rows));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The summary is the last of the files, and is left to the caller. */
static PetscErrorCode WriteDirectory(Output *output)
{
  FathomStudy study = output->study;
  Vec         m     = NULL;
  PetscMPIInt rank;

  PetscFunctionBegin;
  if (!output->folder.directory[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(output->comm, &rank));
  PetscCall(PetscCalloc1(4 + 3 * study->nExperiments, &output->files));
  if (!output->trial) PetscCall(TaoGetSolution(study->tao, &m));
  PetscCall(WriteParameter(output, m));
  for (PetscInt e = 0; e < study->nExperiments; e++) PetscCall(WriteExperiment(output, e, m));
  PetscCall(WriteHistory(output, rank));
  PetscCall(WriteSpectrum(output, rank));
  for (PetscInt i = 0; i < output->folder.nFiles; i++)
    ChecksumTable(output->folder.files[i].partial, output->files[i].checksum);
  PetscCall(NextFile(output, "summary", -1, "json"));
  PetscCall(FolderCheckInputs(&output->folder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The files that are named by themselves must differ from each other, and from those of the directory. */
static PetscErrorCode CheckDistinct(const Output *output)
{
  const char *directory = output->folder.directory, *summary = output->study->paths[FATHOM_STUDY_SUMMARY];
  char        fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  for (int which = FATHOM_STUDY_SUMMARY; which < FATHOM_STUDY_NUM_PATHS && !output->folder.rank; which++) {
    const char *path = output->study->paths[which];
    FathomPath  other;

    if (!path[0]) continue;
    if (path == summary) PetscCall(PetscSNPrintf(other, sizeof(other), "%s/summary.json", directory));
    else PetscCall(UnfinishedPath(path, other));
    if (path != summary && summary[0] && (PathsMeet(summary, path) || PathsMeet(summary, other)))
      (void)snprintf(fault, sizeof(fault), "The summary would replace the checkpoint \"%.800s\"", summary);
    else if (FolderReserves(directory, path) && !(path == summary && PathsMeet(path, other)))
      (void)snprintf(fault, sizeof(fault), "%s \"%.800s\" is one of the files of -output_dir", StudyPathOptions[which],
                     path);
    else if (path == summary && !FolderReserves(directory, path) && FolderOwnsSummary(path))
      (void)snprintf(fault, sizeof(fault), "-summary_file \"%.800s\" belongs to the results of another -output_dir",
                     path);
  }
  PetscCall(CheckAllRanks(output->comm, PETSC_ERR_USER_INPUT, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the run writes in place of a path. A failed run spares a converged one, and any if it has reached no point. */
static PetscErrorCode ChoosePath(const Output *output, FathomStudyPath which, FathomPath path)
{
  const FathomResults *results = &output->study->results;
  const char          *given   = output->study->paths[which];

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(path, given, sizeof(FathomPath)));
  if (output->trial || results->converged || !given[0]) PetscFunctionReturn(PETSC_SUCCESS);
  if (FindEarlierRun(given) >=
      (results->last.step > 0 && !PetscIsInfOrNanReal(results->last.cost) ? FATHOM_CONVERGED_RUN : FATHOM_FAILED_RUN))
    PetscCall(UnfinishedPath(given, path));
  PetscCallMPI(MPI_Bcast(path, sizeof(FathomPath), MPI_CHAR, 0, output->comm));
  if (strcmp(path, given) != 0)
    PetscCall(StudySay(output->study, PETSC_TRUE, "The earlier results in %s are kept, and those of this run go to %s",
                       given, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The copy of the summary is "" if there is none, or if it is the directory's own. */
static PetscErrorCode Begin(Output *output, FathomPath copy)
{
  FathomPath directory;
  PetscBool  own;

  PetscFunctionBegin;
  PetscCall(ChoosePath(output, FATHOM_STUDY_OUTPUT, directory));
  PetscCall(FolderOpen(output->comm, directory, &output->folder));
  if (output->trial) PetscCall(CheckDistinct(output));
  own = FolderReserves(output->study->paths[FATHOM_STUDY_OUTPUT], output->study->paths[FATHOM_STUDY_SUMMARY]);
  PetscCallMPI(MPI_Bcast(&own, 1, MPI_C_BOOL, 0, output->comm));
  copy[0] = '\0';
  if (!own) PetscCall(ChoosePath(output, FATHOM_STUDY_SUMMARY, copy));
  PetscCall(WriteDirectory(output));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever the status of the work before, no file is left waiting. */
static PetscErrorCode End(Output *output, PetscErrorCode status)
{
  PetscFunctionBegin;
  PetscCall(FolderClose(&output->folder));
  PetscCall(PetscFree(output->files));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(Output *output)
{
  FathomPath copy;

  PetscFunctionBegin;
  PetscCall(Begin(output, copy));
  if (copy[0]) PetscCall(FolderAdd(&output->folder, copy, "summary.json", output->path));
  PetscCall(StudyCheckCheckpoint(output->study));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyCheckPaths(FathomStudy study)
{
  Output output = {.study = study, .trial = PETSC_TRUE, .comm = StudyAllGroups(study), .folder.lock = -1};

  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(study->prior)); /* which may read its mean */
  PetscCall(End(&output, Try(&output)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureMemory(FathomStudy study, PetscReal *MiB)
{
  struct rusage usage;

  PetscFunctionBegin;
  *MiB = getrusage(RUSAGE_SELF, &usage) ? NAN : (PetscReal)usage.ru_maxrss / 1024;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, MiB, 1, MPIU_REAL, MPIU_SUM, study->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(Output *output, PetscReal otherMiB)
{
  FathomStudy     study   = output->study;
  const PetscBool good    = study->results.converged;
  FathomListing   listing = {.directory = output->folder.directory};
  FathomPath      copy;

  PetscFunctionBegin;
  PetscCall(Begin(output, copy));
  PetscCall(MeasureMemory(study, &study->results.peakMiB));
  study->results.peakMiB += otherMiB;
  listing.nFiles = output->nFiles;
  listing.files  = output->files;
  if (study->savedStep >= 0) listing.checkpoint = good ? study->paths[FATHOM_STUDY_CHECKPOINT] : study->checkpoint;
  if (listing.directory[0]) PetscCall(StudyWriteSummary(study, output->path, &listing));
  if (copy[0]) {
    PetscCall(FolderAdd(&output->folder, copy, "summary.json", output->path));
    PetscCall(StudyWriteSummary(study, output->path, &listing));
  }
  PetscCall(FolderCommit(&output->folder));
  PetscCall(StudyFinishCheckpoint(study));
  if (good && !output->folder.rank && listing.directory[0]) PetscCall(RemoveUnfinished(listing.directory));
  if (good && !output->folder.rank && copy[0]) PetscCall(RemoveUnfinished(copy));
  for (PetscInt i = 0; i < output->nFiles; i++)
    PetscCall(StudySay(study, PETSC_FALSE, "Wrote %s/%s", listing.directory, output->files[i].name));
  if (copy[0]) PetscCall(StudySay(study, PETSC_FALSE, "Wrote %s", copy));
  if (listing.checkpoint) PetscCall(StudySay(study, PETSC_FALSE, "Wrote %s", listing.checkpoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyWriteFiles(FathomStudy study)
{
  Output    output   = {.study = study, .comm = study->hdr.comm, .folder.lock = -1};
  PetscBool leads    = PETSC_FALSE;
  PetscReal otherMiB = 0; /* of the other groups */

  PetscFunctionBegin;
  PetscCall(StudyLeads(study, &leads));
  if (!leads) PetscCall(MeasureMemory(study, &otherMiB));
  PetscCall(EnsembleSumReals(study->ensemble, 1, &otherMiB));
  PetscCall(StudyShareStatus(study, leads ? End(&output, Write(&output, otherMiB)) : PETSC_SUCCESS));
  PetscFunctionReturn(PETSC_SUCCESS);
}
