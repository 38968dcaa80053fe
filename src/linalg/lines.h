/* Solves with the diagonal blocks of a symmetric matrix whose rows are grouped into lines, which may cross ranks. */
#pragma once

#include "src/linalg/halo.h"
#include "src/linalg/neighbours.h"

/* Each line is factored as L D L^T on one rank. The arrays are in kernel memory, and have the lines one after another. */
typedef struct {
  PetscInt      nOwned, nGhosts, nLines, nRows;
  PetscInt     *firsts; /* [line]: its first row */
  PetscInt     *places; /* [row]: its entry among the owned ones, or after those among the ghosts */
  PetscInt     *starts; /* [row]: its factors, which are those of L up to the diagonal and then the inverse of D */
  double       *factors;
  FathomHalo    halo;
  FathomScratch ghosts, work;
} FathomLines;

/*
  Collective. The rows with one head, a global index, make a line of scale * A. Gives NULL if some line is not definite, or
  the factors are too large for a smoother.
*/
FATHOM_INTERN PetscErrorCode LinesCreate(const FathomNeighbours *A, const PetscInt heads[], PetscReal scale,
                                         FathomLines **lines);
FATHOM_INTERN PetscErrorCode LinesDestroy(FathomLines **lines);
/* Collective. The arrays differ, and may be bundles. */
FATHOM_INTERN PetscErrorCode LinesSolve(FathomLines *lines, FathomPrecision precision, PetscBool bundled, const void *b,
                                        void *x);
