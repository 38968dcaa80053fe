/* The places at which a long computation reports, and can be stopped. */
#pragma once

#include "src/sys/sys.h"

/* Collective. Without a stage it only offers to stop. */
FATHOM_INTERN PetscErrorCode ProgressReport(MPI_Comm comm, const char stage[], PetscInt done, PetscInt total);

static inline PetscErrorCode ProgressPoll(MPI_Comm comm)
{
  return ProgressReport(comm, NULL, 0, 0);
}
