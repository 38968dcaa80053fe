/* Some of a rank's cells, with a quadrature rule in them or on one of their faces, as kernels read them. */
#pragma once

#include "src/fem/basis.h"
#include "src/fem/interfaces.h"

typedef struct _n_FathomGeometry *FathomGeometry;
struct _n_FathomGeometry {
  PetscContainer handle; /* counts the references */
  FathomRule     rule;
  FathomBasis    basis; /* of the coordinates */
  PetscInt       nCells, nBatches, nMeshCells;
  int           *cells;  /* their places among the owned cells and their neighbours; NULL if they are all, or none */
  FathomGeometry outer;  /* on interior faces: the cells on the other side, with the same points */
  PetscBool      affine; /* the rule is in the cells, and each has a constant Jacobian */

  PetscBool orthogonal; /* and its edges are at right angles */
  PetscBool aligned;    /* and lie along the axes */
  PetscBool framed;     /* it is affine, and keeps its frames */

  FathomGeometry lender; /* whose nodes, frames and metrics these are; or NULL */
  PetscContainer shapes; /* the token with which it is on offer as one; or NULL */

  /* In kernel memory */
  int *kernelItems[2]; /* of a pattern, with the rows of those cells and their own columns, or those across the face */
  double *points, *weights; /* of the rule */
  /*
    [batch][entry][lane]. The entries are each node's offset from the first, [axis][node]; the first node, [axis]; and
    the sign of the Jacobian's determinant, which is 0 for the cells that fill the last batch. Affine cells have their
    Jacobian by rows in place of the offsets, and the image of the reference origin in place of the node.
  */
  double *nodes;
  /* If affine, in both precisions, as [batch][entry][lane]: inv(J) over its norm, and the upper triangle of that times its transpose. */
  void *frames[2], *metric[2];
};

/*
  Collective. The cells whose marks have the bit of a face, with a rule on that face; or with face -1 those with bit 0, and
  a rule inside. NULL marks all cells. It refuses cells that are flat or tangled. Only vector fields need the frames.
*/
FATHOM_INTERN PetscErrorCode GeometryCreate(MPI_Comm comm, const FathomCellShapes *shapes, const unsigned char marks[],
                                            PetscInt face, PetscInt quadratureDegree, PetscBool framed,
                                            FathomGeometry *geometry);
/* Collective. The inner cells of those interfaces of a kind that are chosen, from the whole list of a rank. */
FATHOM_INTERN PetscErrorCode GeometryCreateBetween(MPI_Comm comm, const FathomCellShapes *shapes, PetscInt n,
                                                   const FathomInterface interfaces[], const PetscBool chosen[],
                                                   int kind, PetscInt quadratureDegree, FathomGeometry *geometry);
FATHOM_INTERN PetscErrorCode GeometryReference(FathomGeometry geometry);
FATHOM_INTERN PetscErrorCode GeometryDestroy(FathomGeometry *geometry);

/* The place among the owned cells of cell c, which may be one of those that fill the last batch. */
static inline PetscInt GeometryCell(FathomGeometry geometry, PetscInt c)
{
  return geometry->cells ? geometry->cells[PetscMin(c, geometry->nCells - 1)] : CellAtPlace(geometry->nCells, c);
}
