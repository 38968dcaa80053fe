/* Sparse matrices that take the differences of a field. They are on the host, and all functions are collective. */
#pragma once

#include "src/fem/space.h"

/* Of a space with a value for each cell, with a row for each face. */
typedef struct {
  Mat difference, sum;  /* of the values on its sides, of which the boundary has one */
  Vec areas, distances; /* the second is between the cells' centres, along the normal */
  Vec inner;            /* 1, or 0 on the boundary */
} FathomJumps;

FATHOM_INTERN PetscErrorCode JumpsSetUp(DM dm, FathomJumps *jumps);
FATHOM_INTERN PetscErrorCode JumpsReset(FathomJumps *jumps);
FATHOM_INTERN PetscErrorCode CellsMeasure(DM dm, Vec volumes);

/* The gradient, as `width` rows for each point of a rule with these weights. On cells, the points are the faces. */
FATHOM_INTERN PetscErrorCode GradientCreate(DM dm, Mat *G, Vec *weights, PetscInt *width);

/* The centre of the smallest cell, and its volume over the mean. */
FATHOM_INTERN PetscErrorCode CellsFindSmallest(DM dm, PetscReal centre[3], PetscReal *share);
