/* Constraints that DMAddBoundary() cannot express, since it spreads each over the closure of its points. */
#pragma once

#include <petscdmplex.h>
#include "src/sys/sys.h"

/* Gives a bit for each component of a field that is fixed at a point. */
typedef PetscErrorCode FathomFixedFn(PetscInt point, PetscInt field, void *ctx, uint64_t *components);

/* Those of a section, which is the context. */
FATHOM_INTERN FathomFixedFn SectionGetFixed;
/* Gives a section that has none its constraints. */
FATHOM_INTERN PetscErrorCode SectionConstrain(PetscSection section, FathomFixedFn *fixed, void *ctx);
/* Collective. Gives a DM a section like its own, with these constraints alone. */
FATHOM_INTERN PetscErrorCode DMConstrain_Internal(DM dm, FathomFixedFn *fixed, void *ctx);
