/* Meshes from the options database, with the defaults that suit Fathom. */
#pragma once

#include <petscdmplex.h>
#include <fathom/sys.h>

FATHOM_EXTERN PetscErrorCode FathomMeshCreateFromOptions(MPI_Comm comm, const char defaults[], DM *mesh);
FATHOM_EXTERN PetscErrorCode FathomMeshGetAxes(DM mesh, PetscInt axes[3], PetscReal *level);

FATHOM_EXTERN PetscErrorCode FathomMeshMap(DM mesh, const char text[]);
FATHOM_EXTERN PetscErrorCode FathomMeshDrape(DM mesh, const char bed[], const char surface[]);
FATHOM_EXTERN PetscErrorCode FathomMeshLabelCells(DM mesh, const char label[], const char text[], PetscInt *n,
                                                  PetscInt *ids[]);
FATHOM_EXTERN PetscErrorCode FathomMeshNameGroup(DM mesh, const char label[], PetscInt id, const char name[]);
FATHOM_EXTERN PetscErrorCode FathomMeshFindGroups(DM mesh, const char label[], const char list[], PetscInt *n,
                                                  PetscInt *ids[]);
