/* FathomStudy: which file takes a run's checkpoints. An earlier checkpoint stays until the new run has converged, and
   meanwhile that run's are kept beside it. */
#include "src/study/study.h"
#include "src/io/archive.h"
#include "src/io/guard.h"
#include <errno.h>

/* All ranks go by the first, and none goes on before it has looked. */
static PetscErrorCode Share(FathomStudy study, FathomPath path)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(path, sizeof(FathomPath), MPI_CHAR, 0, FathomStudyAllGroups_Private(study)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomStudyCheckCheckpoint_Private(FathomStudy study)
{
  const MPI_Comm comm = FathomStudyAllGroups_Private(study);
  const char    *path = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath     beside;

  PetscFunctionBegin;
  if (!path[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomUnfinishedPath(path, beside));
  for (int i = 0; i < 2; i++) {
    PetscCall(FathomFileCheckNoInput(comm, i ? beside : path));
    PetscCall(FathomArchiveCheckOwn(comm, i ? beside : path, FATHOM_CHECKPOINT_GROUP));
    PetscCall(FathomFileCheckWritable(comm, i ? beside : path));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomStudyChooseResume_Private(FathomStudy study, FathomPath path)
{
  const char *given = study->paths[FATHOM_STUDY_RESUME], *checkpoint = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath  beside;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(path, given, sizeof(FathomPath)));
  if (checkpoint[0] && FathomPathsMeet(given, checkpoint)) {
    PetscCall(FathomUnfinishedPath(checkpoint, beside));
    if (FathomFileHasContents(beside)) PetscCall(PetscStrncpy(path, beside, sizeof(FathomPath)));
  } else {
    PetscCall(FathomUnfinishedPath(given, beside));
    if (FathomFileHasContents(beside))
      PetscCall(FathomStudySay_Private(study, PETSC_TRUE,
                                       "Note: %s holds a later run that did not finish. To go on with that one, give "
                                       "-checkpoint_file %s too",
                                       beside, given));
  }
  PetscCall(Share(study, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomStudyChooseCheckpoint_Private(FathomStudy study, PetscBool sameProblem)
{
  const char *path = study->paths[FATHOM_STUDY_CHECKPOINT];
  FathomPath  beside;
  PetscBool   keep;

  PetscFunctionBegin;
  study->checkpoint[0] = '\0';
  if (!path[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomUnfinishedPath(path, beside));
  keep = FathomFileHasContents(path) && !(sameProblem && FathomPathsMeet(path, study->paths[FATHOM_STUDY_RESUME]));
  PetscCall(PetscStrncpy(study->checkpoint, keep || FathomFileHasContents(beside) ? beside : path, sizeof(FathomPath)));
  PetscCall(Share(study, study->checkpoint));
  if (keep)
    PetscCall(FathomStudySay_Private(study, PETSC_FALSE,
                                     "Checkpoints go to %s, which replaces %s if this run converges", beside, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomStudyFinishCheckpoint_Private(FathomStudy study)
{
  const char *path                         = study->paths[FATHOM_STUDY_CHECKPOINT];
  char        fault[FATHOM_MESSAGE_LENGTH] = "";
  FathomFile  file;
  PetscMPIInt rank;
  int         error = 0;

  PetscFunctionBegin;
  if (!study->results.converged || study->savedStep < 0 || !strcmp(study->checkpoint, path))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(study->hdr.comm, &rank));
  if (rank == 0) error = FathomFileChooseNames(path, &file);
  if (rank == 0 && !error && rename(study->checkpoint, file.path)) error = errno;
  if (error)
    (void)snprintf(fault, sizeof(fault), "Cannot move \"%.400s\" to \"%.400s\": %s", study->checkpoint, path,
                   strerror(error));
  PetscCall(FathomCheckAllRanks(study->hdr.comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}
