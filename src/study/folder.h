/* The output directory of a study, whose files replace those of the earlier run together or not at all. */
#pragma once

#include "src/io/file.h"

/* The name of a failed run's directory, and the ending of its other files, if earlier results have its paths. */
#define FATHOM_UNFINISHED "unfinished"

#define FATHOM_CHECKSUM_LENGTH 17

typedef char FathomPath[PETSC_MAX_PATH_LEN];

/* Rank 0 alone touches the disk. */
typedef struct {
  MPI_Comm    comm;
  PetscMPIInt rank;
  FathomPath  directory; /* empty if the run has only a summary */
  int         lock;      /* a descriptor of the directory, or -1 */
  PetscBool   used;      /* it holds an earlier run */
  char       *summary;   /* the text of that run's, or NULL */
  PetscInt    nFiles;
  FathomFile *files; /* their names: each waits under the partial one */
} FathomFolder;

/* What a path holds. A run without a summary counts as converged. */
typedef enum { FATHOM_NO_RUN, FATHOM_FAILED_RUN, FATHOM_CONVERGED_RUN } FathomEarlierRun;

/* Not collective. The path is that of a summary or of a directory. */
FATHOM_INTERN FathomEarlierRun FindEarlierRun(const char path[]);
/* Not collective. Whether a study may write or remove a path as part of a directory. */
FATHOM_INTERN PetscBool FolderReserves(const char directory[], const char path[]);
/* Not collective. Whether a path is the summary in the directory of a run. */
FATHOM_INTERN PetscBool FolderOwnsSummary(const char path[]);
/* Not collective. Gives "" for what is no table. */
FATHOM_INTERN void ChecksumTable(const char path[], char checksum[FATHOM_CHECKSUM_LENGTH]);

/* These are collective. The opening creates the directory, and waits for any other run that is writing there. */
FATHOM_INTERN PetscErrorCode FolderOpen(MPI_Comm comm, const char directory[], FathomFolder *folder);
/* Refuses a path that cannot or must not be written, or gives the name under which to write it. `name` is the file's in a
   directory, and says what it holds. */
FATHOM_INTERN PetscErrorCode FolderAdd(FathomFolder *folder, const char path[], const char name[], FathomPath waiting);
/* Refuses a directory from which the commit would remove an input. */
FATHOM_INTERN PetscErrorCode FolderCheckInputs(const FathomFolder *folder);
/* Removes the earlier run, and gives the new files their names in the order in which they were added. */
FATHOM_INTERN PetscErrorCode FolderCommit(FathomFolder *folder);

/* Not collective, so that they can follow an error. The closing discards what has not been committed. */
FATHOM_INTERN PetscErrorCode FolderClose(FathomFolder *folder);
/* Removes what a failed run left beside the directory or the summary at a path. */
FATHOM_INTERN PetscErrorCode RemoveUnfinished(const char path[]);
/* Where a failed run writes in place of a directory or a file. */
FATHOM_INTERN PetscErrorCode UnfinishedPath(const char path[], FathomPath unfinished);
