/* Refuses misspelt options before a program spends its time. */
#pragma once

#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomOptionsCheck(MPI_Comm comm, PetscInt n, const char *const prefixes[],
                                                PetscBool early);
