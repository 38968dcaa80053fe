/* Spaces that the library makes for itself, and where their dofs lie. */
#pragma once

#include <fathom/space.h>
#include "src/fem/space.h"
#include "src/fem/region.h"

/* Collective. The mesh may be another space; its conditions are left out, and no options are read. */
FATHOM_INTERN PetscErrorCode DMCreateOnMesh_Internal(DM mesh, PetscInt nFields, const PetscFE fes[], DM *dm);
FATHOM_INTERN PetscErrorCode DMCreateSpace_Internal(DM mesh, PetscInt nComponents, PetscInt degree,
                                                    PetscBool continuous, DM *dm);
FATHOM_INTERN PetscErrorCode DMGetFieldName_Internal(DM dm, PetscInt field, const char *name[]);
/* Collective. The fields of a space without its conditions. */
FATHOM_INTERN PetscErrorCode DMCreateOpen_Internal(DM dm, DM *open);
/* Whether a DM, which may be NULL, has one value for each cell. */
FATHOM_INTERN PetscErrorCode DMIsOnCells_Internal(DM dm, PetscBool *onCells);

/* What has constrained a DM beside its Dirichlet conditions: its field slips along some faces, or lives on them alone. */
typedef struct {
  enum { FATHOM_RESTRAINT_SLIP, FATHOM_RESTRAINT_FACES } kind;
  PetscInt     field;
  FathomGroups faces;
} FathomRestraint;

/* A DM, which may be NULL, has one at most. Without any it gives NULL. */
FATHOM_INTERN PetscErrorCode DMSetRestraint_Internal(DM dm, const FathomRestraint *restraint);
FATHOM_INTERN PetscErrorCode DMGetRestraint_Internal(DM dm, const FathomRestraint **restraint);
/* The faces on which its field lives, or NULL; and the dimension of where it does. */
FATHOM_INTERN PetscErrorCode DMGetFaces_Internal(DM dm, const FathomGroups **faces);
FATHOM_INTERN PetscErrorCode DMGetFieldDimension_Internal(DM dm, PetscInt *dim);
/* Collective. Fixes the dofs that do not lie on some faces at zero. */
FATHOM_INTERN PetscErrorCode DMKeepFaces_Internal(DM dm, const FathomGroups *faces);

typedef struct {
  PetscReal x[3];
  PetscInt  component; /* counted over all fields */
} FathomDofPlace;

/* Collective. Those of a rank's dofs from `first` on, in the numbering of the space, for PetscFree(). */
FATHOM_INTERN PetscErrorCode DMLocateDofs_Internal(DM dm, PetscInt first, FathomDofPlace *places[]);
