/* The connected parts of a distributed mesh. */
#pragma once

#include "src/fem/space.h"

/*
  Collective. Numbers the parts from 0 on all ranks, and gives that of each of a space's cells, for PetscFree(). Cells
  hang together by any point that they share, or `byFaces` alone.
*/
FATHOM_INTERN PetscErrorCode PlexFindParts(DM dm, FathomSpace space, PetscBool byFaces, PetscInt *nParts,
                                           PetscInt *parts[]);
