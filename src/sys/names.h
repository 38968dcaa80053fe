/* Lists of users' names. A list starts as zero. */
#pragma once

#include "src/sys/sys.h"

typedef char FathomName[64];

typedef struct {
  PetscInt    n;
  FathomName *names;
} FathomNames;

typedef struct {
  char text[400];
} FathomNamesText;

/* Gives -1 for a name that is missing. */
FATHOM_INTERN PetscInt NamesFind(const FathomNames *names, const char name[]);
/* Appends a name unless it is there. Its place goes to i, which may be NULL. */
FATHOM_INTERN PetscErrorCode NamesAdd(FathomNames *names, const char name[], PetscInt *i);
/* Collective. All ranks get the list of the first. */
FATHOM_INTERN PetscErrorCode NamesShare(MPI_Comm comm, FathomNames *names);
/* For a message: pass NamesList(names).text to a "%s". */
FATHOM_INTERN FathomNamesText NamesList(const FathomNames *names);
FATHOM_INTERN PetscErrorCode  NamesReset(FathomNames *names);
