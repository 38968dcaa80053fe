/* The faces of a reference cell. */
#pragma once

#include "src/fem/space.h"
#include "src/fem/basis.h"

typedef struct {
  PetscInt  n, nCorners;
  PetscReal centres[6][3], corners[6][4][3];
  PetscInt  places[6][4], closureSize; /* of the corners in a cell's closure, and its length */
} FathomFaces;

/* Not collective. They come in the order of a cell's cone. */
FATHOM_INTERN PetscErrorCode FacesDescribe(DMPolytopeType shape, FathomFaces *faces);

/* Of the face that a rule lies on: the area of its projection along its mean outward normal, that normal, and its centre unless NULL. */
FATHOM_INTERN PetscErrorCode CellShapesMeasureFace(const FathomCellShapes *shapes, const FathomRule *rule,
                                                   PetscInt cell, PetscReal *area, PetscReal centre[],
                                                   PetscReal normal[]);
