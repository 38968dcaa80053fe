/* Finds points among the cells that this rank owns. */
#pragma once

#include "src/fem/boxtree.h"
#include "src/fem/space.h"

typedef struct {
  FathomCellShapes shapes;
  FathomBox       *boxes;
  FathomBoxTree    tree;
  PetscReal        centre[3];          /* of the reference cell */
  PetscReal       *values, *gradients; /* room for a tabulation */
} FathomCellSearch;

typedef struct {
  PetscInt  cell;  /* its place among the owned cells, or -1 */
  PetscReal xi[3]; /* in the reference cell */
  PetscReal gap;   /* how far xi lies outside it: 0 inside, and PETSC_MAX_REAL without a cell */
} FathomCellPoint;

/* Collective. */
FATHOM_INTERN PetscErrorCode CellSearchSetUp(DM dm, FathomCellSearch *search);
FATHOM_INTERN PetscErrorCode CellSearchReset(FathomCellSearch *search);
/* A cell that holds x, or else the nearest of those that miss it by a millionth of their size or by rounding. */
FATHOM_INTERN FathomCellPoint CellSearchFind(FathomCellSearch *search, const PetscReal x[]);
/* The gap of x in one cell; PETSC_MAX_REAL if it misses by more than that. */
FATHOM_INTERN PetscReal CellSearchGap(FathomCellSearch *search, PetscInt cell, const PetscReal x[]);
