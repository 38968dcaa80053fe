/* Functions of small symmetric matrices on the host. */
#pragma once

#include "src/sys/sys.h"

/* B = |A|^power, where B may be A. Unless NULL, `least` gets the least eigenvalue of A. */
FATHOM_INTERN PetscErrorCode SymmetricPower(PetscInt n, const PetscReal A[], PetscReal power, PetscReal B[],
                                            PetscReal *least);
