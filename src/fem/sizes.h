/* Refuses meshes and spaces that the indices of this build cannot count, before their memory is taken. */
#pragma once

#include <petscdmplex.h>
#include "src/sys/sys.h"

/* The uniform refinements that the options ask of a mesh. */
FATHOM_INTERN PetscErrorCode OptionsCountRefinements(PetscInt *n);
/* Not collective. Writes why, if a mesh of so many cells is too large after those refinements; else leaves `fault`. */
FATHOM_INTERN PetscErrorCode MeshCheckSize(MPI_Comm comm, PetscInt dim, PetscInt cellVertices, double cells,
                                           char fault[], size_t length);
/* Collective. An error if the options describe such a box. */
FATHOM_INTERN PetscErrorCode BoxCheckSize(MPI_Comm comm);
/* Collective. An error if a continuous Lagrange field on the mesh has too many dofs, on one rank or on all. */
FATHOM_INTERN PetscErrorCode LagrangeCheckSize(DM mesh, DMPolytopeType shape, PetscInt nComponents, PetscInt degree);
