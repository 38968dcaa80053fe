/* What the groups of a FathomEnsemble exchange. All are collective over the groups, and do nothing for NULL. */
#pragma once

#include <fathom/ensemble.h>
#include "src/sys/sys.h"

/* Task t belongs to group t modulo their number. Each rank gets the values of the rank at its place in that group. */
FATHOM_INTERN PetscErrorCode EnsembleShareReals(FathomEnsemble ensemble, PetscInt task, PetscInt n, PetscReal values[]);
FATHOM_INTERN PetscErrorCode EnsembleShareVec(FathomEnsemble ensemble, PetscInt task, Vec v);
FATHOM_INTERN PetscErrorCode EnsembleSumReals(FathomEnsemble ensemble, PetscInt n, PetscReal values[]);
FATHOM_INTERN PetscErrorCode EnsembleSumVec(FathomEnsemble ensemble, Vec v);
/* Vectors move as arrays, so the groups must number their unknowns alike. This fails unless they all hold the same v. */
FATHOM_INTERN PetscErrorCode EnsembleCheckVec(FathomEnsemble ensemble, Vec v, PetscReal rtol);
/* Raises the status of some work on a group's communicator, and in all groups the failure of the first to write. */
FATHOM_INTERN PetscErrorCode EnsembleShareStatus(FathomEnsemble ensemble, MPI_Comm comm, PetscErrorCode status);
