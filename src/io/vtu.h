/* VTK's XML format for unstructured grids: one file, in base64, to which the ranks send their parts in turn. */
#pragma once

#include "src/io/file.h"
#include "src/io/lattice.h"

/* Collective. Writes the points and cells, and leaves the lattice's connectivity undefined. */
FATHOM_INTERN PetscErrorCode FathomVTUOpen(MPI_Comm comm, const char path[], FathomLattice *lattice, FathomFile *file);
/* Collective. The values are [point][component]. */
FATHOM_INTERN PetscErrorCode FathomVTUWriteField(FathomFile *file, const char name[], PetscInt nPoints,
                                                 PetscInt nComponents, const PetscReal values[]);
FATHOM_INTERN PetscErrorCode FathomVTUClose(FathomFile *file);
