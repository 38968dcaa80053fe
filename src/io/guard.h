/* What keeps an output from replacing an input, or a file that Fathom did not write. */
#pragma once

#include "src/sys/sys.h"

/* Not collective. Remembers that this process has read a file, whatever its other names. */
FATHOM_INTERN PetscErrorCode FileNoteInput(const char path[]);
FATHOM_INTERN PetscBool      FileIsInput(const char path[]);

/* Whether two paths lead to one file or directory, or would once it exists. */
FATHOM_INTERN PetscBool PathsMeet(const char a[], const char b[]);
/* Whether a path leads to a regular file that is not empty, and so has something to lose. */
FATHOM_INTERN PetscBool FileHasContents(const char path[]);

/* A signature is an extended regular expression for the start of a file, in which unprintable bytes are dots. */
FATHOM_INTERN PetscBool TextMatches(const char text[], const char expression[]);
FATHOM_INTERN PetscBool FileHasSignature(const char path[], const char signature[]);
/* Whether a killed run can have left this file while it wrote one with that signature. */
FATHOM_INTERN PetscBool FileIsRemnant(const char path[], const char signature[]);

#define FATHOM_FOREIGN_FILE                                                                                            \
  "Refusing to replace \"%.800s\", which is not a file that Fathom wrote for this purpose, or has been changed. Move " \
  "it, or choose another path for the output"
#define FATHOM_INPUT_FILE                                                                                              \
  "Refusing to replace \"%.800s\", which is an input of this run. Move it, or choose another path for the output"

/* Collective. Refuses a path if it, or the name under which it would be written, holds a file without the signature. */
FATHOM_INTERN PetscErrorCode FileCheckOwn(MPI_Comm comm, const char path[], const char signature[]);
/* Collective. Refuses a path that leads to an input. */
FATHOM_INTERN PetscErrorCode FileCheckNoInput(MPI_Comm comm, const char path[]);
