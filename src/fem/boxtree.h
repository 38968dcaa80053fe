/* A tree over axis-aligned boxes that finds those around a point in logarithmic time, however they are graded. */
#pragma once

#include "src/sys/sys.h"

/* A node with no more boxes than this has no children. */
#define FATHOM_BOX_LEAF_SIZE 4

/* Unused axes have lower = upper = 0. */
typedef struct {
  PetscReal lower[3], upper[3];
  PetscInt  id;
} FathomBox;

typedef struct {
  PetscInt   n;
  FathomBox *boxes; /* borrowed, and reordered */
  FathomBox *nodes; /* nodes[1] bounds all boxes; nodes[2k] and nodes[2k + 1] bound the halves of those of nodes[k] */
} FathomBoxTree;

/* The state of a search: the parts of the tree still to be seen. */
typedef struct {
  PetscReal x[3];
  PetscInt  next, end, depth;
  struct {
    PetscInt node, start, end;
  } stack[64];
} FathomBoxSearch;

/* A box that holds no point. */
static inline FathomBox BoxEmpty(PetscInt id)
{
  return (FathomBox){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, id};
}

static inline void BoxInclude(FathomBox *box, const PetscReal lower[3], const PetscReal upper[3])
{
  for (int d = 0; d < 3; d++) {
    box->lower[d] = PetscMin(box->lower[d], lower[d]);
    box->upper[d] = PetscMax(box->upper[d], upper[d]);
  }
}

FATHOM_INTERN PetscErrorCode BoxTreeSetUp(PetscInt n, FathomBox boxes[], FathomBoxTree *tree);
FATHOM_INTERN PetscErrorCode BoxTreeReset(FathomBoxTree *tree);
FATHOM_INTERN void           BoxSearchBegin(const FathomBoxTree *tree, PetscInt dim, const PetscReal x[],
                                            FathomBoxSearch *search);
/* The id of the next box that holds the point, or -1. */
FATHOM_INTERN PetscInt BoxSearchNext(const FathomBoxTree *tree, FathomBoxSearch *search);
