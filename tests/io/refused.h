/* Checks that a call fails, and how. */
#pragma once

#include "check.h"

static inline PetscErrorCode Remember(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line,
                                      PETSC_UNUSED const char *function, PETSC_UNUSED const char *file,
                                      PetscErrorCode code, PetscErrorType type, const char *message, void *ctx)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf((char *)ctx, 2048, "%s", message);
  return code;
}

/* Every rank must get an error with these words. */
#define CheckRefused(call, words)                                                                                      \
  do {                                                                                                                 \
    char           message[2048] = "";                                                                                 \
    PetscErrorCode code;                                                                                               \
    PetscCall(PetscPushErrorHandler(Remember, message));                                                               \
    ExpectingError(code = call);                                                                                       \
    PetscCall(PetscPopErrorHandler());                                                                                 \
    Check(code &&strstr(message, words), "Expected an error with \"%s\", and got \"%s\"", words, message);             \
  } while (0)
