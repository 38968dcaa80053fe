/* Messages between arrays in kernel memory. */
#pragma once

#include <petscsf.h>
#include "src/sys/memory.h"

typedef struct {
  PetscSF      sf;
  ScatterMode  mode;
  MPI_Datatype unit;
  const void  *source;
  char        *staged[2]; /* host copies of the source and the target, if PETSc cannot reach kernel memory */
  size_t       bytes;     /* of the target */
} FathomMove;

/*
  Collective. Copies the roots of an SF to its leaves or, with SCATTER_REVERSE, the leaves to the roots. The leaves are
  contiguous, and every entry of the target has one source. Kernels launched between the two calls overlap the messages.
*/
FATHOM_INTERN PetscErrorCode MoveBegin(PetscSF sf, ScatterMode mode, MPI_Datatype unit, const void *source,
                                       void *target, FathomMove *move);
FATHOM_INTERN PetscErrorCode MoveEnd(FathomMove *move, void *target);
