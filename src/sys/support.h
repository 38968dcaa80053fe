/* The scripts in the folder fathom beside the library. */
#pragma once

#include "src/sys/sys.h"

/* Collective. The first rank runs one, and no shell reads the argument. All get its standard output; its errors show. */
FATHOM_INTERN PetscErrorCode SupportRun(MPI_Comm comm, const char script[], const char argument[],
                                        char output[PETSC_MAX_PATH_LEN], PetscBool *succeeded);
