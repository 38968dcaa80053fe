/* Spaces that the library makes for itself, and where their dofs lie. */
#pragma once

#include <fathom/space.h>
#include "src/fem/space.h"

/* Collective. The mesh may be another space; its conditions are left out, and no options are read. */
FATHOM_INTERN PetscErrorCode DMCreateOnMesh_Internal(DM mesh, PetscFE fe, DM *dm);
FATHOM_INTERN PetscErrorCode DMCreateSpace_Internal(DM mesh, PetscInt nComponents, PetscInt degree,
                                                    PetscBool continuous, DM *dm);
/* Whether a DM, which may be NULL, has one value for each cell. */
FATHOM_INTERN PetscErrorCode DMIsOnCells_Internal(DM dm, PetscBool *onCells);

typedef struct {
  PetscReal x[3];
  PetscInt  component;
} FathomDofPlace;

/* Collective. Those of a rank's dofs from `first` on, in the numbering of the space, for PetscFree(). */
FATHOM_INTERN PetscErrorCode DMLocateDofs_Internal(DM dm, PetscInt first, FathomDofPlace *places[]);
