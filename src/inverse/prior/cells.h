/* What the priors build from the matrices of single cells. */
#pragma once

#include <petscmat.h>
#include "src/fem/keys.h"

/* The constants of FathomDensityHelmholtz. */
typedef struct {
  PetscReal mass, stiffness[9];
} FathomHelmholtz;

/*
  Collective. F with F^T F = the operator whose components have those constants. It has a row for each cell, component
  and node; keys[cell][component], in kernel memory, name the groups of rows, and no partition changes a group.
*/
FATHOM_INTERN PetscErrorCode FathomCellsFactor(DM dm, PetscInt quadratureDegree, const FathomHelmholtz constants[],
                                               Mat *F, uint64_t *keys[]);

/* Collective. An approximate inverse of the mass matrix M of a scalar space, in the same pattern. */
FATHOM_INTERN PetscErrorCode FathomCellsInvertMass(DM dm, Mat M, Mat *B);
