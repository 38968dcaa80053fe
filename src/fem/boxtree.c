/* A balanced tree of boxes: each node halves its boxes across the axis along which their lower corners spread most. */
#include "src/fem/boxtree.h"

/* Hoare's selection: afterwards no box before the k-th lies beyond it on the axis, and none after it lies short of it. */
static void Select(FathomBox boxes[], PetscInt first, PetscInt last, PetscInt k, int axis)
{
  uint64_t state = (uint64_t)k;

  while (first < last) {
    PetscInt  i = first, j = last;
    PetscReal pivot;

    /* Any fixed rule for the pivot is slow on some regular numbering of cells. */
    state = state * 6364136223846793005u + 1442695040888963407u;
    pivot = boxes[first + (PetscInt)((state >> 32) % (uint64_t)(last - first + 1))].lower[axis];
    while (i <= j) {
      while (boxes[i].lower[axis] < pivot) i++;
      while (boxes[j].lower[axis] > pivot) j--;
      if (i <= j) {
        const FathomBox swapped = boxes[i];

        boxes[i++] = boxes[j];
        boxes[j--] = swapped;
      }
    }
    if (j < k) first = i;
    if (k < i) last = j;
  }
}

/* Bounds a node and all below it, with the boxes in their present order. */
static void Bound(FathomBoxTree *tree, PetscInt node, PetscInt start, PetscInt end)
{
  const PetscInt   middle = start + (end - start) / 2;
  const FathomBox *parts  = &tree->boxes[start];
  PetscInt         n      = end - start;
  FathomBox        bounds = BoxEmpty(-1);

  if (n > FATHOM_BOX_LEAF_SIZE) {
    Bound(tree, 2 * node, start, middle);
    Bound(tree, 2 * node + 1, middle, end);
    parts = &tree->nodes[2 * (size_t)node];
    n     = 2;
  }
  for (PetscInt k = 0; k < n; k++) BoxInclude(&bounds, parts[k].lower, parts[k].upper);
  tree->nodes[node] = bounds;
}

/* Whether the two halves of a node hardly overlap along some axis. */
static PetscBool IsParted(const FathomBoxTree *tree, PetscInt node)
{
  const FathomBox *whole = &tree->nodes[node], *halves = &tree->nodes[2 * (size_t)node];

  for (int d = 0; d < 3; d++) {
    const PetscReal shared =
      PetscMin(halves[0].upper[d], halves[1].upper[d]) - PetscMax(halves[0].lower[d], halves[1].lower[d]);

    if (32 * shared < whole->upper[d] - whole->lower[d] && whole->upper[d] > whole->lower[d]) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/* The cells of a refined mesh come in an order that parts most nodes already. Only the others are sorted. */
static void Build(FathomBoxTree *tree, PetscInt node, PetscInt start, PetscInt end)
{
  const PetscInt middle  = start + (end - start) / 2;
  FathomBox      corners = BoxEmpty(-1);
  int            axis    = 0;

  if (end - start <= FATHOM_BOX_LEAF_SIZE) return;
  if (!IsParted(tree, node)) {
    for (const FathomBox *box = &tree->boxes[start]; box < &tree->boxes[end]; box++)
      BoxInclude(&corners, box->lower, box->lower);
    for (int d = 1; d < 3; d++) {
      if (corners.upper[d] - corners.lower[d] > corners.upper[axis] - corners.lower[axis]) axis = d;
    }
    Select(tree->boxes, start, end - 1, middle, axis);
    Bound(tree, node, start, end);
  }
  Build(tree, 2 * node, start, middle);
  Build(tree, 2 * node + 1, middle, end);
}

PetscErrorCode BoxTreeSetUp(PetscInt n, FathomBox boxes[], FathomBoxTree *tree)
{
  size_t nLeaves = 1;

  PetscFunctionBegin;
  while (nLeaves * FATHOM_BOX_LEAF_SIZE < (size_t)n) nLeaves *= 2;
  tree->n     = n;
  tree->boxes = boxes;
  PetscCall(PetscMalloc1(2 * nLeaves, &tree->nodes));
  Bound(tree, 1, 0, n);
  Build(tree, 1, 0, n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoxTreeReset(FathomBoxTree *tree)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(tree->nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscBool Holds(const FathomBox *box, const PetscReal x[3])
{
  int inside = 1;

  for (int d = 0; d < 3; d++) inside &= (box->lower[d] <= x[d]) & (x[d] <= box->upper[d]);
  return (PetscBool)inside;
}

static inline void Push(const FathomBoxTree *tree, FathomBoxSearch *search, PetscInt node, PetscInt start, PetscInt end)
{
  search->stack[search->depth].node  = node;
  search->stack[search->depth].start = start;
  search->stack[search->depth].end   = end;
  search->depth += Holds(&tree->nodes[node], search->x);
}

void BoxSearchBegin(const FathomBoxTree *tree, PetscInt dim, const PetscReal x[], FathomBoxSearch *search)
{
  for (PetscInt d = 0; d < 3; d++) search->x[d] = d < dim ? x[d] : 0;
  search->next = search->end = search->depth = 0;
  Push(tree, search, 1, 0, tree->n);
}

PetscInt BoxSearchNext(const FathomBoxTree *tree, FathomBoxSearch *search)
{
  for (;;) {
    PetscInt node, start, end;

    while (search->next < search->end) {
      const FathomBox *box = &tree->boxes[search->next++];

      if (Holds(box, search->x)) return box->id;
    }
    if (!search->depth--) return -1;
    node  = search->stack[search->depth].node;
    start = search->stack[search->depth].start;
    end   = search->stack[search->depth].end;
    if (end - start <= FATHOM_BOX_LEAF_SIZE) {
      search->next = start;
      search->end  = end;
    } else {
      Push(tree, search, 2 * node + 1, start + (end - start) / 2, end);
      Push(tree, search, 2 * node, start, start + (end - start) / 2);
    }
  }
}
