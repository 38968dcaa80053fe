/* VTK's XML format for unstructured grids: one file, in base64, to which the ranks send their parts in turn. */
#pragma once

#include "src/io/file.h"
#include "src/io/lattice.h"

/* Other programs indent these lines, or add to them. */
#define FATHOM_VTU_SIGNATURE                                                                                           \
  "^<\\?xml version=\"1.0\"\\?>\n<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"[A-Za-z]+\" "         \
  "header_type=\"UInt64\">\n<UnstructuredGrid>\n<Piece "

/* Collective. Writes the points and cells, and leaves the lattice's connectivity undefined. `vectors` names the
   field that VTK is to take for the grid's vectors, or is NULL. */
FATHOM_INTERN PetscErrorCode VTUOpen(MPI_Comm comm, const char path[], FathomLattice *lattice, const char vectors[],
                                     FathomFile *file);
/* Collective. The values are [point][component]. */
FATHOM_INTERN PetscErrorCode VTUWriteField(FathomFile *file, const char name[], PetscInt nPoints, PetscInt nComponents,
                                           const PetscReal values[]);
FATHOM_INTERN PetscErrorCode VTUClose(FathomFile *file);

/* FathomFieldWriteVTU() for fields that come one at a time. All are collective. `fixed` has the values of the constrained dofs, or is NULL. */
typedef struct {
  DM            dm;
  FathomSpace   space;
  FathomLattice lattice;
  FathomFile    file;
  PetscSF       ghosts;
  PetscReal    *dofs;
} FathomFieldsFile;

FATHOM_INTERN PetscErrorCode FieldsOpen(DM dm, const char path[], const char first[], FathomFieldsFile *out);
FATHOM_INTERN PetscErrorCode FieldsWrite(FathomFieldsFile *out, const char name[], Vec field, const PetscReal fixed[]);
FATHOM_INTERN PetscErrorCode FieldsClose(FathomFieldsFile *out);
