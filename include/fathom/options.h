/* Refuses misspelt options before a program spends its time. */
#pragma once

#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomOptionsCheck(MPI_Comm, PetscInt, const char *const[], PetscBool);
