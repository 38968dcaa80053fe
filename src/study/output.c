/* FathomStudy: which files go where, and when they replace those of an earlier run. */
#include "src/study/output.h"
#include "src/io/guard.h"
#include <sys/resource.h>
#include "src/inverse/model/model.h"
#include <fathom/private/misfitimpl.h>

PetscErrorCode OutputNext(FathomOutput *output, const char stem[], const char tag[], const char suffix[])
{
  FathomListedFile *file;
  FathomPath        path;

  PetscFunctionBegin;
  PetscCall(PetscRealloc((output->nFiles + 1) * sizeof(*file), &output->files));
  file  = &output->files[output->nFiles++];
  *file = (FathomListedFile){0};
  PetscCall(PetscSNPrintf(file->name, sizeof(file->name), "%s%s%s.%s", stem, tag[0] ? "_" : "", tag, suffix));
  PetscCall(PetscSNPrintf(path, sizeof(path), "%s/%s", output->folder.directory, file->name));
  PetscCall(FolderAdd(&output->folder, path, file->name, output->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data on a parameter have its name. The files of several PDEs have the numbers of their experiments. */
static PetscErrorCode WriteExperiments(FathomOutput *output)
{
  const FathomModel model   = output->study->model;
  PetscInt          nStates = 0;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nEntries; e++) nStates += !ModelMisfitOf(model, e)->block;
  for (PetscInt e = 0; e < model->nEntries; e++) {
    const char *block                   = ModelMisfitOf(model, e)->block;
    PetscBool   repeated                = PETSC_FALSE;
    char        tag[FATHOM_NAME_LENGTH] = "";

    for (PetscInt k = 0; k < e && block; k++)
      repeated |= ModelMisfitOf(model, k)->block && !strcmp(ModelMisfitOf(model, k)->block, block);
    if (block && !repeated) PetscCall(PetscStrncpy(tag, block, sizeof(tag)));
    else if (block || nStates > 1) PetscCall(PetscSNPrintf(tag, sizeof(tag), "%" PetscInt_FMT, e));
    if (model->entries[e].experiment->pde) PetscCall(OutputState(output, e, tag));
    if (ModelMisfitOf(model, e)->measured || !output->study->forward) PetscCall(OutputObservations(output, e, tag));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteRecord(FathomOutput *output)
{
  FathomFile file;

  PetscFunctionBegin;
  PetscCall(OutputNext(output, "options", "", "yaml"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FileOpen(output->comm, output->path, &file));
  FilePrintf(&file, "%s", output->study->record);
  PetscCall(FileClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The summary is the last of the files, and is left to the caller. */
static PetscErrorCode WriteDirectory(FathomOutput *output)
{
  PetscFunctionBegin;
  if (!output->folder.directory[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OutputParameter(output));
  PetscCall(WriteExperiments(output));
  PetscCall(OutputPredictions(output));
  PetscCall(OutputDesign(output));
  if (!output->study->forward) PetscCall(OutputSearch(output));
  if (output->study->record) PetscCall(WriteRecord(output));
  for (PetscInt i = 0; i < output->folder.nFiles; i++)
    ChecksumTable(output->folder.files[i].partial, output->files[i].checksum);
  PetscCall(OutputNext(output, "summary", "", "json"));
  PetscCall(FolderCheckInputs(&output->folder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The files that are named by themselves must differ from each other, and from those of the directory. */
static PetscErrorCode CheckDistinct(const FathomOutput *output)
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
static PetscErrorCode ChoosePath(const FathomOutput *output, FathomStudyPath which, FathomPath path)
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
static PetscErrorCode Begin(FathomOutput *output, FathomPath copy)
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
static PetscErrorCode End(FathomOutput *output, PetscErrorCode status)
{
  PetscFunctionBegin;
  PetscCall(FolderClose(&output->folder));
  PetscCall(PetscFree(output->files));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(FathomOutput *output)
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
  FathomOutput output = {.study = study, .trial = PETSC_TRUE, .comm = StudyAllGroups(study), .folder.lock = -1};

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

static PetscErrorCode Write(FathomOutput *output, PetscReal otherMiB)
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
  PetscCall(PetscStrncpy(study->written, listing.directory, sizeof(study->written)));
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
  FathomOutput output   = {.study = study, .comm = study->hdr.comm, .folder.lock = -1};
  PetscBool    leads    = PETSC_FALSE;
  PetscReal    otherMiB = 0; /* of the other groups */

  PetscFunctionBegin;
  PetscCall(StudyLeads(study, &leads));
  if (!leads) PetscCall(MeasureMemory(study, &otherMiB));
  PetscCall(EnsembleSumReals(study->ensemble, 1, &otherMiB));
  PetscCall(StudyShareStatus(study, leads ? End(&output, Write(&output, otherMiB)) : PETSC_SUCCESS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomStudyGetDirectory - Gets the directory in which a study's last results lie

  Not Collective

  Input Parameter:
. study - the study

  Output Parameter:
. directory - that of `-output_dir`, or the one in it that a failed run takes; empty if none was written, and outside
              the first group of an ensemble

  Level: intermediate

.seealso: `FathomStudy`, `FathomStudySetPath()`, `FathomStudySolve()`
@*/
PetscErrorCode FathomStudyGetDirectory(FathomStudy study, const char *directory[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  *directory = study->written;
  PetscFunctionReturn(PETSC_SUCCESS);
}
