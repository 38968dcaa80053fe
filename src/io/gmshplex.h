/* From a Gmsh file to a DMPlex: its cells and labels (gmshplex.c), and its periodic sides (gmshsides.c). */
#pragma once

#include <petscdmplex.h>
#include "src/io/gmsh.h"

/* Rank 0 has the file; the other ranks have one without nodes and elements. */
typedef struct {
  FathomGmsh            file;
  const FathomGmshType *cellType;
  PetscInt              nCells;
  PetscInt             *cells;    /* for each element its cell, or -1 */
  PetscCount           *elements; /* for each cell one of its elements */
  PetscInt             *vertices; /* for each node its vertex in the DMPlex, before any sides are joined; or -1 */
  struct {
    int    normal;
    double level;
  } plane;
} FathomGmshCells;

static inline const PetscInt *GmshCellNodes(const FathomGmshCells *source, PetscInt cell)
{
  return source->file.elements[source->elements[cell]].nodes;
}

/* Collective. The mesh is on rank 0. See PlexFindContact() for `cracks`. */
FATHOM_INTERN PetscErrorCode GmshCreatePlex(MPI_Comm comm, const char path[], PetscBool cracks, DM *mesh);

/* Not collective. The vertex, edge or face of `dim` dimensions that has these n vertices and no others, or -1. */
FATHOM_INTERN PetscErrorCode PlexFindPoint(DM mesh, PetscInt dim, PetscInt n, const PetscInt vertices[],
                                           PetscInt *point);
/* Collective. Replaces the mesh by one whose periodic sides are joined, if it has any; or sets the file's fault. */
FATHOM_INTERN PetscErrorCode GmshJoinSides(FathomGmshCells *source, DM *mesh);
