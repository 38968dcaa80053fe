/* Lagrange spaces on a mesh, with their Dirichlet conditions. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomDMCreateLagrange(DM mesh, const char name[], PetscInt nComponents, PetscInt degree,
                                                    DM *dm);
FATHOM_EXTERN PetscErrorCode FathomDMAddDirichlet(DM dm, const char name[], PetscInt nIds, const PetscInt ids[],
                                                  PetscInt nComponents, const PetscInt components[],
                                                  PetscSimplePointFn *value, void *ctx);

FATHOM_EXTERN PetscErrorCode FathomDMCreateCells(DM mesh, DM *dm);
