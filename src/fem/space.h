/* Lagrange spaces on a DMPlex, as flat arrays: the nodes of the reference cell and the dofs of each cell. */
#pragma once

#include <petscdmplex.h>
#include <petscfe.h>
#include "src/linalg/halo.h"

/* Kernels see cells in batches of this many, interleaved so that neighbouring lanes or threads read neighbouring words. */
#define FATHOM_BATCH 8

/*
  The place of a cell among the lanes of all batches, and the cell at a place. Where a rank's cells fall into long equal
  parts, as those of a refined mesh do, each lane takes one part. The lanes then meet like nodes at once, and
  PlexCreateOrdering() numbers those in a run, which kernels read and write whole.
*/
static inline PetscBool LanesTakeParts(PetscInt nCells)
{
  return (PetscBool)(nCells % (32 * FATHOM_BATCH) == 0);
}

static inline PetscInt PlaceOfCell(PetscInt nCells, PetscInt cell)
{
  const PetscInt part = nCells / FATHOM_BATCH;

  return LanesTakeParts(nCells) ? cell % part * FATHOM_BATCH + cell / part : cell;
}

static inline PetscInt CellAtPlace(PetscInt nCells, PetscInt place)
{
  if (LanesTakeParts(nCells)) return place % FATHOM_BATCH * (nCells / FATHOM_BATCH) + place / FATHOM_BATCH;
  return PetscMin(place, nCells - 1);
}

/* Above this degree the tabulation has no room. */
#define FATHOM_MAX_DEGREE 15

/* One component of a Lagrange element, on PETSc's reference cell. */
typedef struct {
  DMPolytopeType shape;
  PetscInt       dim, degree, nComponents, nNodes;
  PetscBool      continuous;
  PetscBool      tensor; /* the nodes form a grid, numbered with x fastest, and the basis is a product over the axes */
  PetscReal     *nodes;  /* [node][axis] */
  PetscInt  *closure; /* [component][node]: the place of that dof in DMPlex's closure, without a closure permutation */
  PetscReal *inverse; /* simplices: the inverse Vandermonde matrix */
} FathomElement;

/* Says why, if fe is not a nodal Lagrange element on a simplex, quadrilateral or hexahedron, continuous if asked. */
FATHOM_INTERN PetscErrorCode ElementIsSupported(PetscFE fe, PetscBool continuous, const char *whyNot[]);
FATHOM_INTERN PetscErrorCode ElementSetUp(PetscFE fe, FathomElement *element);
FATHOM_INTERN PetscErrorCode ElementReset(FathomElement *element);
/* The Lagrange polynomials of n points, which lie `stride` apart, at xi. */
FATHOM_INTERN void LagrangeTabulate(PetscInt n, const PetscReal points[], PetscInt stride, PetscReal xi,
                                    PetscReal values[], PetscReal derivatives[]);
/* The basis at one reference point: values[node] and, unless NULL, gradients[node][axis]. It allocates nothing. */
FATHOM_INTERN void ElementTabulate(const FathomElement *element, const PetscReal xi[], PetscReal values[],
                                   PetscReal gradients[]);

/*
  The cells that this rank owns (not those of an overlap), in increasing order. Every space and geometry on one mesh
  numbers its cells by their place in this list. Free it with PetscFree().
*/
FATHOM_INTERN PetscErrorCode PlexGetOwnedCells(DM dm, PetscInt *nCells, PetscInt *cells[]);

/* Collective. The shape of all cells, on ranks without cells too; DM_POLYTOPE_UNKNOWN if they have several. */
FATHOM_INTERN PetscErrorCode PlexGetShape(DM dm, DMPolytopeType *shape);

/* Whether a batch has owned dofs alone, constrained ones too, or ghosts. */
typedef enum { FATHOM_BATCH_OWNED, FATHOM_BATCH_CONSTRAINED, FATHOM_BATCH_SHARED } FathomBatchKind;

/*
  The dofs of a DM with one field. A rank numbers them: first those it owns, as in a global Vec; then the ghosts; then the
  constrained ones, which no global Vec holds.
*/
typedef struct _n_FathomSpace *FathomSpace;
struct _n_FathomSpace {
  PetscContainer handle;  /* counts the references */
  PetscObjectId  section; /* of the global section that it was built from */
  MPI_Comm       comm;
  FathomElement  element;
  PetscInt       nCells, *cells;
  PetscInt       nOwned, nGhosts, nConstrained;
  PetscLayout    layout;      /* of a global Vec */
  PetscInt      *ghosts;      /* their global indices */
  PetscInt      *constrained; /* their offsets in a local Vec of the DM */
  int           *dofs;        /* read with SpaceDof(); the last cell is repeated to fill its batch */
  FathomHalo     halo;

  /* For kernels */
  int *kernelDofs; /* dofs in kernel memory */
  int *
    runs; /* on a host, [batch][entry]: the first of the lanes' dofs if they are owned and in a run, else -1; or NULL */
  PetscInt         nBatches;
  FathomBatchKind *kinds; /* [batch] */
};

/* Collective. Says why, if SpaceGet() would refuse the DM or its field is discontinuous; else NULL. */
FATHOM_INTERN PetscErrorCode SpaceIsSupported(DM dm, const char *whyNot[]);
/* Collective. The space is built once and kept with the DM; a caller that may outlive the DM takes a reference. */
FATHOM_INTERN PetscErrorCode SpaceGet(DM dm, FathomSpace *space);
FATHOM_INTERN PetscErrorCode SpaceReference(FathomSpace space);
FATHOM_INTERN PetscErrorCode SpaceDestroy(FathomSpace *space);

/* The dofs of the cell at a place, [component][node], which lie FATHOM_BATCH apart. */
static inline int *SpaceDofsAt(FathomSpace space, PetscInt place)
{
  const size_t size = (size_t)space->element.nComponents * space->element.nNodes;

  return &space->dofs[(size_t)(place / FATHOM_BATCH) * size * FATHOM_BATCH + place % FATHOM_BATCH];
}

static inline PetscInt SpaceDof(FathomSpace space, PetscInt cell, PetscInt component, PetscInt node)
{
  return SpaceDofsAt(
    space, PlaceOfCell(space->nCells, cell))[(size_t)(component * space->element.nNodes + node) * FATHOM_BATCH];
}

/* The index of a dof in a global Vec, or -1 if it is constrained. */
static inline PetscInt SpaceGlobalIndex(FathomSpace space, PetscInt dof)
{
  if (dof < space->nOwned) return space->layout->rstart + dof;
  return dof < space->nOwned + space->nGhosts ? space->ghosts[dof - space->nOwned] : -1;
}

/* Collective. Sets the entries of one component in a global Vec, and leaves the others. */
FATHOM_INTERN PetscErrorCode SpaceSetComponent(FathomSpace space, PetscInt component, PetscScalar value, Vec x);

/* The shapes of the owned cells: each is the image of the reference cell under x(xi) = sum of nodes[n] * basis n. */
typedef struct {
  FathomElement  element; /* of the coordinates */
  PetscInt       nCells, *cells;
  PetscReal     *nodes;  /* [cell][node][axis] */
  PetscContainer handle; /* of the arrays, which all spaces on a mesh share and none may change */
} FathomCellShapes;

/* Collective. Refuses meshes of mixed shapes and those embedded in a higher dimension. */
FATHOM_INTERN PetscErrorCode CellShapesSetUp(DM dm, FathomCellShapes *shapes);
FATHOM_INTERN PetscErrorCode CellShapesReset(FathomCellShapes *shapes);
/* x[axis] and jacobian[i][j] = dx_i/dxi_j of a cell, from a tabulation of its element. Either may be NULL. */
FATHOM_INTERN void CellShapesMap(const FathomCellShapes *shapes, PetscInt cell, const PetscReal values[],
                                 const PetscReal gradients[], PetscReal x[], PetscReal jacobian[]);
