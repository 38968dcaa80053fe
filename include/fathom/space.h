/* Lagrange spaces on a mesh, with their Dirichlet conditions. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

#define FATHOM_MAX_FIELDS 8

/*S
  FathomFieldLayout - One field of a space that may have several

  Level: beginner

.seealso: `FathomDMCreateMixed()`
S*/
typedef struct {
  const char *name;
  PetscInt    nComponents, degree;
  PetscBool   discontinuous;
} FathomFieldLayout;

FATHOM_EXTERN PetscErrorCode FathomDMCreateLagrange(DM mesh, const char name[], PetscInt nComponents, PetscInt degree,
                                                    DM *dm);
FATHOM_EXTERN PetscErrorCode FathomDMAddDirichlet(DM dm, const char name[], PetscInt nIds, const PetscInt ids[],
                                                  PetscInt nComponents, const PetscInt components[],
                                                  PetscSimplePointFn *value, void *ctx);

FATHOM_EXTERN PetscErrorCode FathomDMFillVec(DM dm, PetscSimplePointFn *function, void *ctx, Vec v);

FATHOM_EXTERN PetscErrorCode FathomDMCreateMixed(DM mesh, const char name[], PetscInt nFields,
                                                 const FathomFieldLayout fields[], DM *dm);
FATHOM_EXTERN PetscErrorCode FathomDMFindField(DM dm, const char name[], PetscInt *field, PetscInt *firstComponent);
FATHOM_EXTERN PetscErrorCode FathomDMAddFieldDirichlet(DM dm, PetscInt field, const char name[], PetscInt nIds,
                                                       const PetscInt ids[], PetscInt nComponents,
                                                       const PetscInt components[], PetscSimplePointFn *value,
                                                       void *ctx);
FATHOM_EXTERN PetscErrorCode FathomDMSetSlip(DM dm, PetscInt field, const char name[], PetscInt nIds,
                                             const PetscInt ids[]);

FATHOM_EXTERN PetscErrorCode FathomDMCreateCells(DM mesh, DM *dm);
FATHOM_EXTERN PetscErrorCode FathomDMCreateOnFaces(DM mesh, const char name[], PetscInt nIds, const PetscInt ids[],
                                                   PetscInt degree, DM *dm);
