/* Lagrange spaces on a DMPlex, as flat arrays: the nodes of the reference cell and the dofs of each cell. */
#pragma once

#include <petscdmplex.h>
#include <petscfe.h>
#include <fathom/space.h>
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

/* The same, followed by their neighbours: the cells of an overlap that share a face with one, in increasing order too. */
FATHOM_INTERN PetscErrorCode PlexGetCells(DM dm, PetscInt *nCells, PetscInt *nNeighbours, PetscInt *cells[]);
/* Collective. The shape of all cells, on ranks without cells too; DM_POLYTOPE_UNKNOWN if they have several. */
FATHOM_INTERN PetscErrorCode PlexGetShape(DM dm, DMPolytopeType *shape);

/* Whether a batch has owned dofs alone, constrained ones too, or some that the halo sets. */
typedef enum { FATHOM_BATCH_OWNED, FATHOM_BATCH_CONSTRAINED, FATHOM_BATCH_SHARED } FathomBatchKind;

/*
  The dofs of one field of a DM. A rank numbers those of all fields together: first those it owns, as in a global Vec; then
  the ghosts; then the constrained ones, which no global Vec holds. Some of those may be tied to others at their node.
*/
typedef struct _n_FathomSpace *FathomSpace;
struct _n_FathomSpace {
  PetscContainer handle;  /* counts the references */
  PetscObjectId  section; /* of the local section that it was built from */
  MPI_Comm       comm;
  FathomElement  element;
  PetscInt       nCells, nNeighbours, *cells;
  PetscInt       nOwned, nGhosts, nConstrained;
  PetscLayout    layout;      /* of a global Vec */
  PetscInt       blockSize;   /* of that */
  PetscInt      *ghosts;      /* their global indices */
  PetscInt      *constrained; /* their offsets in a local Vec of the DM */
  int           *dofs;        /* read with SpaceDof(); the last cell is repeated to fill its batch */
  FathomHalo     halo;
  PetscInt      *tieOf; /* [constrained dof]: its tie, or -1; NULL if no rank has any */
  FathomTie     *ties;

  PetscInt     nFields, field;                 /* of the DM, and which this is */
  FathomSpace *fields;                         /* they share all but the element and the tables of dofs */
  PetscInt     firstComponent, nAllComponents; /* of this field among those of all, and their number */
  PetscInt     firstEntry, nAllEntries;        /* the same for the dofs of a cell */

  /* For kernels */
  double
      *tieWeights; /* [constrained dof][component of its field]: what it takes of that; NULL in a field without ties */
  int *kernelDofs; /* dofs in kernel memory */
  int *
    runs; /* on a host, [batch][entry]: the first of the lanes' dofs if they are owned and in a run, else -1; or NULL */
  PetscInt         nBatches;
  FathomBatchKind *kinds; /* [batch] */
};

/* Collective. Says why, if SpaceGet() would refuse the DM or its field is discontinuous; else NULL. */
FATHOM_INTERN PetscErrorCode SpaceIsSupported(DM dm, const char *whyNot[]);
/* Collective. Says why, if SpaceGetMixed() would refuse it. */
FATHOM_INTERN PetscErrorCode SpaceIsSupportedMixed(DM dm, const char *whyNot[]);
/* Collective. The space is built once and kept with the DM; a caller that may outlive the DM takes a reference. */
FATHOM_INTERN PetscErrorCode SpaceGet(DM dm, FathomSpace *space);
/* The same for a DM that may have several fields, of which it gives the first. */
FATHOM_INTERN PetscErrorCode SpaceGetMixed(DM dm, FathomSpace *space);
FATHOM_INTERN PetscErrorCode SpaceReference(FathomSpace space);
FATHOM_INTERN PetscErrorCode SpaceDestroy(FathomSpace *space);

/* The dofs of the cell at a place, [component][node], which lie FATHOM_BATCH apart. */
static inline int *SpaceDofsAt(FathomSpace space, PetscInt place)
{
  const size_t size = (size_t)space->element.nComponents * space->element.nNodes;

  return &space->dofs[(size_t)(place / FATHOM_BATCH) * size * FATHOM_BATCH + place % FATHOM_BATCH];
}

/* Those that hold cells and neighbours. */
static inline PetscInt SpaceCountBatches(FathomSpace space)
{
  return space->nBatches + PetscCeilInt(space->nNeighbours, FATHOM_BATCH);
}

/* The neighbours follow the last batch. */
static inline PetscInt SpacePlace(FathomSpace space, PetscInt cell)
{
  return cell < space->nCells ? PlaceOfCell(space->nCells, cell)
                              : space->nBatches * FATHOM_BATCH + cell - space->nCells;
}

static inline PetscInt SpaceDof(FathomSpace space, PetscInt cell, PetscInt component, PetscInt node)
{
  return SpaceDofsAt(space, SpacePlace(space, cell))[(size_t)(component * space->element.nNodes + node) * FATHOM_BATCH];
}

/* The highest of all fields. */
static inline PetscInt SpaceDegree(FathomSpace space)
{
  PetscInt degree = 0;

  for (PetscInt f = 0; f < space->nFields; f++) degree = PetscMax(degree, space->fields[f]->element.degree);
  return degree;
}

/* The field that a Schur complement eliminates the others for: the last of the lowest degree. */
static inline FathomSpace SpacePressure(FathomSpace space)
{
  FathomSpace pressure = space->fields[0];

  for (PetscInt f = 1; f < space->nFields; f++) {
    if (space->fields[f]->element.degree <= pressure->element.degree) pressure = space->fields[f];
  }
  return pressure;
}

/* The field that has a component, counted over all fields. */
static inline FathomSpace SpaceOfComponent(FathomSpace space, PetscInt component)
{
  PetscInt f = space->nFields - 1;

  while (f && space->fields[f]->firstComponent > component) f--;
  return space->fields[f];
}

/* Writes a dof as a sum of some that are not tied, and returns how many. */
static inline int SpaceUntie(FathomSpace space, PetscInt dof, PetscInt dofs[3], PetscReal weights[3])
{
  const PetscInt   fixed = dof - space->nOwned - space->nGhosts;
  const FathomTie *tie =
    space->tieOf && fixed >= 0 && space->tieOf[fixed] >= 0 ? &space->ties[space->tieOf[fixed]] : NULL;
  int n = 0;

  dofs[0]    = dof;
  weights[0] = 1;
  if (!tie) return 1;
  for (int k = 0; k < 9; k++) {
    if (tie->entries[k / 3] != dof || tie->weights[k / 3][k % 3] == 0) continue;
    dofs[n]      = tie->entries[k % 3];
    weights[n++] = tie->weights[k / 3][k % 3];
  }
  return n;
}

/* The index of a dof in a global Vec, or -1 if it is constrained. */
static inline PetscInt SpaceGlobalIndex(FathomSpace space, PetscInt dof)
{
  if (dof < space->nOwned) return space->layout->rstart + dof;
  return dof < space->nOwned + space->nGhosts ? space->ghosts[dof - space->nOwned] : -1;
}

/* Collective. Sets the entries of one component, counted over all fields, in a global Vec, and leaves the others. */
FATHOM_INTERN PetscErrorCode SpaceSetComponent(FathomSpace space, PetscInt component, PetscScalar value, Vec x);

/* The owned cells and their neighbours: each is the image of the reference cell under x(xi) = sum of nodes[n] * basis n. */
typedef struct {
  FathomElement  element; /* of the coordinates */
  PetscInt       nCells, nNeighbours, *cells;
  PetscReal     *nodes;  /* [cell][node][axis] */
  PetscContainer handle; /* of the arrays, which all spaces on a mesh share and none may change */
  PetscContainer token;  /* for what is derived from these shapes, and outlives their arrays */
} FathomCellShapes;

/* Collective. Refuses meshes of mixed shapes and those embedded in a higher dimension. */
FATHOM_INTERN PetscErrorCode CellShapesSetUp(DM dm, FathomCellShapes *shapes);
FATHOM_INTERN PetscErrorCode CellShapesReset(FathomCellShapes *shapes);
/* x[axis] and jacobian[i][j] = dx_i/dxi_j of a cell, from a tabulation of its element. Either may be NULL. */
FATHOM_INTERN void CellShapesMap(const FathomCellShapes *shapes, PetscInt cell, const PetscReal values[],
                                 const PetscReal gradients[], PetscReal x[], PetscReal jacobian[]);
/* The same with x less the first node, which keeps the digits of a small cell far from the origin. */
FATHOM_INTERN void CellShapesMapFromFirst(const FathomCellShapes *shapes, PetscInt cell, const PetscReal values[],
                                          const PetscReal gradients[], PetscReal x[], PetscReal jacobian[]);

static inline const PetscReal *CellShapesNodes(const FathomCellShapes *shapes, PetscInt cell)
{
  return &shapes->nodes[(size_t)cell * shapes->element.nNodes * shapes->element.dim];
}
