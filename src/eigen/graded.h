/* Dense symmetric eigenproblems whose eigenvalues span more digits than a number has. */
#pragma once

#include "src/sys/object.h"

/*
  Overwrites a symmetric matrix with its eigenvectors; the values ascend. Small ones keep their digits as far as the
  entries determine them, which they do if the large entries are confined to some rows and columns.
*/
FATHOM_INTERN PetscErrorCode DiagonalizeGraded(PetscInt size, PetscReal A[], PetscReal values[], PetscBool *succeeded);
