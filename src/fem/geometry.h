/* The shapes of a rank's cells and a quadrature rule on them, as kernels read them. */
#pragma once

#include "src/fem/basis.h"

typedef struct _n_FathomGeometry *FathomGeometry;
struct _n_FathomGeometry {
  PetscContainer handle; /* counts the references */
  FathomRule     rule;
  FathomBasis    basis; /* of the coordinates */
  PetscInt       nCells, nBatches;
  PetscBool      affine; /* every cell of this rank has a constant Jacobian */

  /* In kernel memory */
  double *weights; /* of the rule */
  /*
    [batch][entry][lane]. The entries are each node's offset from the first, [axis][node]; the first node, [axis]; and
    the sign of the Jacobian's determinant, which is 0 for the cells that fill the last batch.
  */
  double *nodes;
  void   *metric
    [2]; /* if affine, in both precisions: [batch][entry][lane], the upper triangle of inv(J) inv(J)^T over its trace */
};

/* Collective. Refuses cells that are flat or tangled. */
FATHOM_INTERN PetscErrorCode FathomGeometryCreate(DM dm, PetscInt quadratureDegree, FathomGeometry *geometry);
FATHOM_INTERN PetscErrorCode FathomGeometryReference(FathomGeometry geometry);
FATHOM_INTERN PetscErrorCode FathomGeometryDestroy(FathomGeometry *geometry);

/* Collective. Adds coefficient times the mass matrix of the mesh's whole boundary to an assembled matrix on dm's space. */
FATHOM_INTERN PetscErrorCode FathomAddBoundaryMass(DM dm, PetscInt quadratureDegree, PetscReal coefficient, Mat A);
