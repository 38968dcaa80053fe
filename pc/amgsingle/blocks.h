/* Kernels on the matrices of BoomerAMG's levels. Every array is in kernel memory. */
#pragma once

#include "src/linalg/aij.h"

/* The entries of one rank in its own columns, where a row starts with its diagonal, or in its ghost columns. */
typedef struct {
  int32_t  m;
  int32_t *starts, *columns;
  float   *values;
} AMGBlock;

/*
  Rounds scale * from, a MATSEQAIJ, into a block with room for it, and leaves out what rounds to zero. With a diagonal
  factor, each row starts with its diagonal times that, or with 1 if it has none.
*/
FATHOM_INTERN PetscErrorCode AMGBlockRound(Mat from, PetscReal scale, PetscReal diagonalFactor, AMGBlock to,
                                           int32_t *entries);
/* This rank's least and greatest magnitude of a diagonal, without the rows that it dominates, such as Dirichlet rows. */
FATHOM_INTERN PetscErrorCode AMGCoupledRange(PetscInt m, const PetscScalar diagonal[], const PetscScalar norms[],
                                             PetscReal range[2]);
/* This rank's smallest magnitude of a diagonal among the rows whose norm is not zero. */
FATHOM_INTERN PetscErrorCode AMGSmallestDiagonal(PetscInt m, const PetscScalar diagonal[], const PetscScalar norms[],
                                                 PetscReal *smallest);
/* Counts the diagonals that are not finite. */
FATHOM_INTERN PetscErrorCode AMGBlockCountBroken(AMGBlock block, PetscInt *count);
FATHOM_INTERN PetscErrorCode AMGBlockGetDiagonal(AMGBlock block, float factor, float diagonal[]);
/* Marks with 1 the rows whose diagonal owes too much to the shift, which is given for each row, and the rest with 0. */
FATHOM_INTERN PetscErrorCode AMGBlockMarkLost(AMGBlock block, const float shifts[], float marks[], PetscInt *count);
/*
  Lowers the marked diagonals by their errors, and with them the l1 norms, which may be NULL. Each mark becomes the new
  diagonal.
*/
FATHOM_INTERN PetscErrorCode AMGBlockLowerDiagonal(AMGBlock owned, AMGBlock ghost, const float errors[], float norms[],
                                                   float marks[]);
