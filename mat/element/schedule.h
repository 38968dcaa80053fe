/* The order in which kernels take the batches of a geometry. */
#pragma once

#include "src/fem/geometry.h"

/* The batches without ghosts come first. A batch's place in the order is its slot. */
typedef struct {
  int     *batches; /* in kernel memory; b is stored as -b - 1 unless all its dofs are owned */
  PetscInt nLocal;  /* without ghosts */
  /* In the deterministic mode, runs of slots in which no two batches share a dof; else none. */
  PetscInt nColours, *ends;
} FathomSchedule;

/* Builds the schedule, which starts as zeros, unless it suits the present mode.  */
FATHOM_INTERN PetscErrorCode ScheduleUpdate(FathomGeometry geometry, FathomSpace rows, FathomSpace columns,
                                            FathomSchedule *schedule);
FATHOM_INTERN PetscErrorCode ScheduleReset(FathomSchedule *schedule);
