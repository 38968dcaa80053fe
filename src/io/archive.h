/* Fathom's HDF5 files, which docs/output.md describes. Every function is collective. */
#pragma once

#include <petscdm.h>
#include "src/io/file.h"

#define FATHOM_ARCHIVE_VERSION 1

/* The group that makes a file a checkpoint. */
#define FATHOM_CHECKPOINT_GROUP "newton"

typedef struct {
  MPI_Comm    comm;
  const char *path;
  PetscViewer viewer; /* of a file that is written: on rank 0, until a write fails */
  PetscBool   writing;
  FathomFile  file;
} FathomArchive;

/* Refuses a PETSc without HDF5, and a path that holds anything but one of Fathom's files with this group; "" is in all. */
FATHOM_INTERN PetscErrorCode ArchiveCheckOwn(MPI_Comm comm, const char path[], const char group[]);
/* After that check. The file replaces one of its name when it is closed, which also reports a write that failed. */
FATHOM_INTERN PetscErrorCode ArchiveCreate(MPI_Comm comm, const char path[], const char group[],
                                           FathomArchive *archive);
/* Refuses a file that is missing, truncated, foreign or of a later format. */
FATHOM_INTERN PetscErrorCode ArchiveOpen(MPI_Comm comm, const char path[], FathomArchive *archive);
FATHOM_INTERN PetscErrorCode ArchiveClose(FathomArchive *archive);

/* Whether a group has a dataset or, with a NULL name, whether it exists. */
FATHOM_INTERN PetscErrorCode ArchiveHas(FathomArchive *archive, const char group[], const char name[], PetscBool *has);
/* Writes or reads, as the archive was opened, an attribute of the type PETSC_INT or PETSC_REAL. */
FATHOM_INTERN PetscErrorCode ArchiveAttribute(FathomArchive *archive, const char group[], const char name[],
                                              PetscDataType type, void *value);
/* A dataset of the rows of all ranks in order. Reading shares them out evenly, in a new vector. */
FATHOM_INTERN PetscErrorCode ArchiveWriteRows(FathomArchive *archive, const char group[], const char name[],
                                              PetscInt width, PetscInt n, const PetscReal rows[]);
FATHOM_INTERN PetscErrorCode ArchiveReadRows(FathomArchive *archive, const char group[], const char name[],
                                             PetscInt width, Vec *rows);

/* As FathomFieldSave() and FathomFieldLoad(). */
FATHOM_INTERN PetscErrorCode ArchiveWriteField(FathomArchive *archive, DM dm, const char name[], Vec v);
FATHOM_INTERN PetscErrorCode ArchiveReadField(FathomArchive *archive, DM dm, const char name[], Vec v);
