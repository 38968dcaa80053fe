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

/* The shortest time of a call, in as many runs as fit into half a second, and at least `runs`. Ranks agree on it. */
#define TimeBest(best, runs, call)                                                                                     \
  do {                                                                                                                 \
    PetscLogDouble total_ = 0, time_;                                                                                  \
                                                                                                                       \
    (best) = PETSC_MAX_REAL;                                                                                           \
    for (int run_ = 0; run_ < (runs) || total_ < 0.5; run_++) {                                                        \
      PetscCall(Now(&time_));                                                                                          \
      PetscCall(call);                                                                                                 \
      PetscCall(Since(&time_));                                                                                        \
      PetscCallMPI(MPI_Bcast(&time_, 1, MPI_DOUBLE, 0, PETSC_COMM_WORLD));                                             \
      (best) = PetscMin(best, time_);                                                                                  \
      total_ += time_;                                                                                                 \
    }                                                                                                                  \
  } while (0)
