/*
  The global numbering of a DMPlex. PETSc keeps it in a global section, of up to eight integers for each point of the mesh.
  Fathom needs it once, for a space, and so leaves that section unmade until somebody asks PETSc for it.
*/
#pragma once

#include "src/fem/space.h"

/*
  Collective. Gives a space the layout and the block size of a global Vec. For each entry of a local Vec, `global` gets its
  index there, or -1 if it is constrained.
*/
FATHOM_INTERN PetscErrorCode SpaceNumberDofs(DM dm, FathomSpace space, PetscInt global[]);
/* Collective. DMCreateGlobalVector() for a DM that SpaceGetMixed() takes, with the same result. */
FATHOM_INTERN PetscErrorCode SpaceCreateVec(DM dm, Vec *v);
/* Collective. The values of the constrained dofs in a local Vec, which is NULL for zeros, for PetscFree(). */
FATHOM_INTERN PetscErrorCode DMGetConstrained_Internal(DM dm, Vec local, PetscReal *values[]);
/* Collective. Those that PETSc finds from the conditions of the DM. */
FATHOM_INTERN PetscErrorCode DMProjectConstrained_Internal(DM dm, PetscReal *values[]);
/* Collective. The local size of a global Vec of any DM. */
FATHOM_INTERN PetscErrorCode DMCountOwned_Internal(DM dm, PetscInt *n);
