/* The words of which options are made. PETSc has no list of its options: an object asks for its own when it is created,
   which for a coarse solver is in the middle of a solve. But each name is a string in the binary that asks for it. */
#pragma once

#include "src/sys/sys.h"

typedef enum { FATHOM_FROM_PROGRAM, FATHOM_FROM_FATHOM, FATHOM_FROM_PETSC } FathomOrigin;

/* The letters, digits, underscores and percent signs at the end of a string. */
typedef struct {
  const char  *text;
  FathomOrigin origin; /* other libraries that use PETSc count as PETSc */
  PetscBool    dashed; /* it follows a dash */
} FathomWord;

/* Not collective. Lists the words of all loaded binaries that use PETSc; free the list with PetscFree(). */
FATHOM_INTERN PetscErrorCode LexiconCreate(size_t *n, FathomWord *words[]);
