/* The writers of a study's files. All are collective. */
#pragma once

#include "src/study/study.h"

/* With `trial`, nothing is written: each path is checked, on the communicator of all groups. */
typedef struct {
  FathomStudy       study;
  PetscBool         trial;
  MPI_Comm          comm;
  FathomFolder      folder;
  PetscInt          nFiles;
  FathomListedFile *files;
  FathomPath        path; /* under which to write the last file */
} FathomOutput;

/* Adds the file stem_tag.suffix, where the tag may be "". */
FATHOM_INTERN PetscErrorCode OutputNext(FathomOutput *output, const char stem[], const char tag[], const char suffix[]);

/* fields.c. Vectors without a DM become the columns of a table. */
FATHOM_INTERN PetscErrorCode OutputVectors(FathomOutput *output, DM dm, PetscInt n, const char *const names[],
                                           const Vec fields[], Vec boundary);
FATHOM_INTERN PetscErrorCode OutputParameter(FathomOutput *output);

/* states.c */
FATHOM_INTERN PetscErrorCode OutputState(FathomOutput *output, PetscInt e, const char tag[]);

/* sites.c */
FATHOM_INTERN PetscErrorCode OutputObservations(FathomOutput *output, PetscInt e, const char tag[]);
FATHOM_INTERN PetscErrorCode OutputPredictions(FathomOutput *output);
FATHOM_INTERN PetscErrorCode OutputDesign(FathomOutput *output);

/* tables.c: the scalars and zones, the history, the spectrum and the chains. */
FATHOM_INTERN PetscErrorCode OutputSearch(FathomOutput *output);
