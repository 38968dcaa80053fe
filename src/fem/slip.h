/* Faces along which a vector field slips: at each of their nodes one component or two follow the others. */
#pragma once

#include <petscdm.h>
#include "src/linalg/halo.h"

/* The entries of the ties are offsets in a local Vec, and the ties are in their order. */
typedef struct {
  PetscInt  field, n;
  FathomTie ties[];
} FathomSlip;

/* The slip is NULL if the section has none. */
FATHOM_INTERN PetscErrorCode SectionGetSlip(PetscSection section, const FathomSlip **slip);
FATHOM_INTERN PetscErrorCode SectionSetSlip(PetscSection section, PetscInt field, PetscInt n, const FathomTie ties[]);
/* That of the node whose first component has this offset, or NULL. */
FATHOM_INTERN const FathomTie *SlipFind(const FathomSlip *slip, PetscInt offset);
