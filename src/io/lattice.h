/* A rank's cells as VTK's: each has equispaced points, enough to hold both its shape and the field exactly. */
#pragma once

#include "src/fem/space.h"

typedef struct {
  PetscInt    degree, nPerCell, nCells, nPoints;
  PetscInt    nPlaces; /* in a cell of the mesh: nPerCell, or so many for each of its faces */
  uint8_t     vtkType;
  PetscReal  *xi;           /* [place][3], in VTK's order */
  PetscInt64 *connectivity; /* [cell][point of a cell], in an order that gives each cell a positive volume */
  PetscInt64 *sources;      /* [point]: nPlaces times one of its cells, plus its place in xi */
  PetscReal  *x;            /* [point][3], in the plane of a 2D mesh */
} FathomLattice;

/* Collective. Cells of a rank share the points at which all fields are continuous. A field on faces has those as its cells. */
FATHOM_INTERN PetscErrorCode LatticeSetUp(DM dm, FathomLattice *lattice);
FATHOM_INTERN PetscErrorCode LatticeReset(FathomLattice *lattice);
/* Frees the connectivity and the positions, which the values of a field do without. */
FATHOM_INTERN PetscErrorCode LatticeForgetCells(FathomLattice *lattice);
/* The basis of an element at the places in a cell, [place][node], for PetscFree(). */
FATHOM_INTERN PetscErrorCode LatticeTabulate(const FathomLattice *lattice, const FathomElement *element,
                                             PetscReal *table[]);
