/* Products of tall blocks: column-major arrays of this rank's rows, in kernel memory. None of them communicates. */
#pragma once

#include "src/sys/memory.h"

/* C = X^T Y, where X has m columns and Y has n. C is column-major too, and on the host. */
FATHOM_INTERN PetscErrorCode BlockDot(PetscInt rows, PetscInt m, const PetscReal X[], PetscInt n, const PetscReal Y[],
                                      PetscReal C[], FathomScratch *work);
/* Y = alpha X C + beta Y, with the same shapes. With beta = 0, Y is not read. */
FATHOM_INTERN PetscErrorCode BlockCombine(PetscInt rows, PetscInt m, const PetscReal X[], PetscInt n,
                                          const PetscReal C[], PetscReal alpha, PetscReal beta, PetscReal Y[],
                                          FathomScratch *work);
