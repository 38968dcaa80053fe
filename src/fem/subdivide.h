/* The regular refinement of a DMPlex, by arithmetic. */
#pragma once

#include "src/sys/sys.h"
#include <petscdm.h>

/* Collective. Does what DMRefineHierarchy() does for one level, to a mesh without fields. */
FATHOM_INTERN PetscErrorCode PlexSubdivide(DM coarse, DM *fine);
