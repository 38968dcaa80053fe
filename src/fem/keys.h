/* Numbers that name the nodes and dofs of a mesh by their positions, and so are the same in every partition. */
#pragma once

#include "src/fem/space.h"
#include "src/sys/normals.h"

/* Collective. keys[cell][node] of the owned cells, on the host. Free it with PetscFree(). */
FATHOM_INTERN PetscErrorCode DMGetNodeKeys_Internal(DM dm, uint64_t *keys[]);
/* The key of a component on a cell, from those of the cell's n nodes in any order. */
FATHOM_INTERN uint64_t CellKey(PetscInt n, const uint64_t nodes[], PetscInt component);

/* Collective. One key for each of this rank's entries of a global Vec, in kernel memory that the DM keeps; or NULL. */
FATHOM_INTERN PetscErrorCode DMGetKeys_Internal(DM dm, const uint64_t *keys[]);
