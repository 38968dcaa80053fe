/* FathomStudy: which file takes a run's checkpoints. An earlier checkpoint stays until the new run has converged, and
   meanwhile that run's are kept beside it. */
#include "src/study/study.h"
#include "src/io/archive.h"
#include "src/io/guard.h"
#include "src/sampler/sampler.h"
#include <errno.h>

/* All ranks go by the first, and none goes on before it has looked. */
static PetscErrorCode Share(FathomStudy study, FathomPath path)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(path, sizeof(FathomPath), MPI_CHAR, 0, StudyAllGroups(study)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The chains are saved beside the search. */
static PetscErrorCode ChainsPath(const char checkpoint[], FathomPath path)
{
  return PetscSNPrintf(path, sizeof(FathomPath), "%s%s", checkpoint, checkpoint[0] ? ".chains" : "");
}

PetscErrorCode StudyCheckCheckpoint(FathomStudy study)
{
  const MPI_Comm comm = StudyAllGroups(study);
  const char    *path = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath     beside, chains[2];

  PetscFunctionBegin;
  if (!path[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(UnfinishedPath(path, beside));
  for (int i = 0; i < 2; i++) PetscCall(ChainsPath(i ? beside : path, chains[i]));
  for (int i = 0; i < (study->sampling ? 4 : 2); i++) {
    const char *file = i >= 2 ? chains[i - 2] : i ? beside : path;

    PetscCall(FileCheckNoInput(comm, file));
    PetscCall(ArchiveCheckOwn(comm, file, i < 2 ? FATHOM_CHECKPOINT_GROUP : FATHOM_CHAINS_GROUP));
    PetscCall(FileCheckWritable(comm, file));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyChooseResume(FathomStudy study, FathomPath path)
{
  const char *given = study->paths[FATHOM_STUDY_RESUME], *checkpoint = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath  beside;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(path, given, sizeof(FathomPath)));
  if (checkpoint[0] && PathsMeet(given, checkpoint)) {
    PetscCall(UnfinishedPath(checkpoint, beside));
    if (FileHasContents(beside)) PetscCall(PetscStrncpy(path, beside, sizeof(FathomPath)));
  } else {
    PetscCall(UnfinishedPath(given, beside));
    if (FileHasContents(beside))
      PetscCall(StudySay(study, PETSC_TRUE,
                         "Note: %s holds a later run that did not finish. To go on with that one, give "
                         "-checkpoint_file %s too",
                         beside, given));
  }
  PetscCall(Share(study, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyChooseCheckpoint(FathomStudy study, PetscBool sameProblem)
{
  const char *path = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath  beside;
  PetscBool   keep;

  PetscFunctionBegin;
  study->checkpoint[0] = '\0';
  if (!path[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(UnfinishedPath(path, beside));
  keep = FileHasContents(path) && !(sameProblem && PathsMeet(path, study->paths[FATHOM_STUDY_RESUME]));
  PetscCall(PetscStrncpy(study->checkpoint, keep || FileHasContents(beside) ? beside : path, sizeof(FathomPath)));
  PetscCall(Share(study, study->checkpoint));
  if (keep)
    PetscCall(
      StudySay(study, PETSC_FALSE, "Checkpoints go to %s, which replaces %s if this run converges", beside, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyChooseChainsCheckpoint(FathomStudy study)
{
  FathomPath path, resume;

  PetscFunctionBegin;
  PetscCall(ChainsPath(study->checkpoint, path));
  PetscCall(ChainsPath(study->resumed, resume));
  if (!FileHasContents(resume)) resume[0] = '\0';
  PetscCall(Share(study, resume));
  PetscCall(FathomSamplerSetCheckpoint(study->sampler, path[0] ? path : NULL, resume[0] ? resume : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Move(MPI_Comm comm, const char from[], const char to[])
{
  char        fault[FATHOM_MESSAGE_LENGTH] = "";
  FathomFile  file;
  PetscMPIInt rank;
  int         error = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) error = FileChooseNames(to, &file);
  if (rank == 0 && !error && rename(from, file.path)) error = errno;
  if (error)
    (void)snprintf(fault, sizeof(fault), "Cannot move \"%.400s\" to \"%.400s\": %s", from, to, strerror(error));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyFinishCheckpoint(FathomStudy study)
{
  const char *path = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath  from, to;

  PetscFunctionBegin;
  if (!study->results.converged || study->savedStep < 0 || !strcmp(study->checkpoint, path))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ChainsPath(study->checkpoint, from));
  PetscCall(ChainsPath(path, to));
  if (study->results.chains.nDraws) PetscCall(Move(study->hdr.comm, from, to));
  PetscCall(Move(study->hdr.comm, study->checkpoint, path));
  PetscCall(PetscStrncpy(study->checkpoint, path, sizeof(FathomPath)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
