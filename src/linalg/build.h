/* Builds AIJ matrices from whole rows. */
#pragma once

#include "src/linalg/aij.h"

/* Collective. Gives an AIJ matrix the pattern of this rank's rows, whose global columns rise. Its values are undefined. */
FATHOM_INTERN PetscErrorCode MatSetPattern_Internal(Mat A, const PetscInt starts[], const PetscInt columns[]);

/*
  Collective. An AIJ matrix from this rank's m short rows, with n columns of its own, in blocks of bs. The columns of a
  row may have any order, and repeated ones add up. It overwrites the arrays.
*/
FATHOM_INTERN PetscErrorCode MatCreateFromRows_Internal(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt bs,
                                                        PetscInt starts[], PetscInt columns[], PetscScalar values[],
                                                        Mat *P);
/*
  Collective. Where two AIJ matrices of a host have one pattern in the rank's own columns, makes A use the indices of `like`,
  which are a third of its memory. Neither pattern may change after that, and A may lose its options.
*/
FATHOM_INTERN PetscErrorCode MatSharePattern_Internal(Mat A, Mat like);
