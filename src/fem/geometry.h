/* Some of a rank's cells, with a quadrature rule in them or on one of their faces, as kernels read them. */
#pragma once

#include "src/fem/basis.h"

typedef struct _n_FathomGeometry *FathomGeometry;
struct _n_FathomGeometry {
  PetscContainer handle; /* counts the references */
  FathomRule     rule;
  FathomBasis    basis; /* of the coordinates */
  PetscInt       nCells, nBatches, nMeshCells;
  int           *cells;  /* their places among the owned cells; NULL if they are all, or none */
  PetscBool      affine; /* the rule is in the cells, and each has a constant Jacobian */

  PetscBool orthogonal; /* and its edges are at right angles */

  /* In kernel memory */
  int    *kernelPlaces;     /* of those cells in the spaces' batches */
  double *points, *weights; /* of the rule */
  /*
    [batch][entry][lane]. The entries are each node's offset from the first, [axis][node]; the first node, [axis]; and
    the sign of the Jacobian's determinant, which is 0 for the cells that fill the last batch.
  */
  double *nodes;
  void   *metric
    [2]; /* if affine, in both precisions: [batch][entry][lane], the upper triangle of inv(J) inv(J)^T over its trace */
};

/*
  Collective. The cells whose marks have the bit of a face, with a rule on that face; or with face -1 those with bit 0, and
  a rule inside. NULL marks all cells. It refuses cells that are flat or tangled.
*/
FATHOM_INTERN PetscErrorCode GeometryCreate(MPI_Comm comm, const FathomCellShapes *shapes, const unsigned char marks[],
                                            PetscInt face, PetscInt quadratureDegree, FathomGeometry *geometry);
FATHOM_INTERN PetscErrorCode GeometryReference(FathomGeometry geometry);
FATHOM_INTERN PetscErrorCode GeometryDestroy(FathomGeometry *geometry);

/* The place among the owned cells of cell c, which may be one of those that fill the last batch. */
static inline PetscInt GeometryCell(FathomGeometry geometry, PetscInt c)
{
  return geometry->cells ? geometry->cells[PetscMin(c, geometry->nCells - 1)] : CellAtPlace(geometry->nCells, c);
}
