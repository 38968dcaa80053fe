/* Wall-clock time, with all ranks in step. */
#pragma once

#include <petsctime.h>

static inline PetscErrorCode Now(PetscLogDouble *time)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(PetscTime(time));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns a reading of Now() into the seconds that have passed. */
static inline PetscErrorCode Since(PetscLogDouble *time)
{
  const PetscLogDouble start = *time;

  PetscFunctionBeginUser;
  PetscCall(Now(time));
  *time -= start;
  PetscFunctionReturn(PETSC_SUCCESS);
}
