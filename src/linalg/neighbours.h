/* The rows of an AIJ matrix on the host, for algorithms on its graph. Columns count the owned rows, and then the ghosts. */
#pragma once

#include <petscmat.h>
#include <petscsf.h>
#include "src/sys/sys.h"

typedef struct {
  PetscLayout     layout;
  PetscInt        m, n; /* rows and columns */
  const PetscInt *ghosts;
  PetscSF         sf;
  struct {
    Mat                A;
    const PetscInt    *starts, *columns;
    const PetscScalar *values;
  } blocks[2];
  PetscInt    *columns; /* of the last row that was read */
  PetscScalar *values;
} FathomNeighbours;

/* All but the last are collective. */
FATHOM_INTERN PetscErrorCode NeighboursGet(Mat A, FathomNeighbours *graph);
FATHOM_INTERN PetscErrorCode NeighboursRestore(FathomNeighbours *graph);
/* Fills the ghosts of an array with an entry for each column. */
FATHOM_INTERN PetscErrorCode NeighboursShare(const FathomNeighbours *graph, MPI_Datatype unit, void *array);
/* Gives the length of the row. */
FATHOM_INTERN PetscInt NeighboursRead(const FathomNeighbours *graph, PetscInt row);
