/* The settings of the kernels that are in force. */
#pragma once

#include <fathom/kernels.h>
#include "src/sys/sys.h"

/* Whether the team kernels run, and the size that was asked for or PETSC_DECIDE. Either may be NULL. */
FATHOM_INTERN PetscErrorCode KernelsGetTeams(PetscBool *teams, PetscInt *size);
FATHOM_INTERN PetscErrorCode KernelsGetDeterministic(PetscBool *deterministic);
FATHOM_INTERN PetscErrorCode KernelsGetChunkSize(PetscReal *megabytes);
