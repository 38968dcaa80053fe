/* Boxes around the cells, and Newton's method for the reference coordinates of a point. */
#include "src/fem/cellsearch.h"

/* In reference coordinates, where a cell is 2 wide */
#define TOLERANCE 2e-6  /* by which a point may miss the mesh */
#define ROUNDING  1e-13 /* a smaller gap is none */
#define NEAR      0.05  /* beyond the cell, where its map is still invertible */
#define FAR       10
#define SETTLED   1e-8 /* after a Newton step of this size, the error is of the order of its square */

#define MAX_NEWTON_STEPS 40

/* The error of a coordinate of this size. */
static PetscReal Rounding(PetscReal x)
{
  return 8 * PETSC_MACHINE_EPSILON * PetscAbsReal(x);
}

/* PETSc's reference simplex is the part of [-1, 1]^dim where this is not positive. */
static PetscReal BeyondDiagonal(const FathomElement *element, const PetscReal xi[])
{
  PetscReal sum = element->dim - 2;

  for (PetscInt d = 0; d < element->dim; d++) sum += xi[d];
  return element->tensor ? 0 : sum;
}

static PetscReal Gap(const FathomElement *element, const PetscReal xi[])
{
  PetscReal gap = BeyondDiagonal(element, xi);

  for (PetscInt d = 0; d < element->dim; d++) gap = PetscMax(gap, PetscAbsReal(xi[d]) - 1);
  return gap > ROUNDING ? gap : 0;
}

/* Inverts a matrix of order dim, through the cofactors of one padded to order 3. */
static PetscBool Invert(PetscInt dim, const PetscReal matrix[], PetscReal inverse[3][3])
{
  PetscReal a[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, largest = 0, determinant = 0;

  /* The determinant must neither overflow nor underflow, whatever the unit of length. */
  for (PetscInt i = 0; i < dim * dim; i++) largest = PetscMax(largest, PetscAbsReal(matrix[i]));
  if (largest == 0) return PETSC_FALSE;
  largest = 1 / largest;
  for (PetscInt i = 0; i < dim; i++) {
    for (PetscInt j = 0; j < dim; j++) a[i][j] = matrix[i * dim + j] * largest;
  }
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 3; j++)
      inverse[j][i] = a[(i + 1) % 3][(j + 1) % 3] * a[(i + 2) % 3][(j + 2) % 3] -
                      a[(i + 1) % 3][(j + 2) % 3] * a[(i + 2) % 3][(j + 1) % 3];
    determinant += a[i][0] * inverse[0][i];
  }
  if (determinant == 0) return PETSC_FALSE;
  largest /= determinant;
  for (int i = 0; i < 9; i++) inverse[i / 3][i % 3] *= largest;
  return PETSC_TRUE;
}

/* Replaces best if Newton's method, from start and within reach of the cell, finds x in it or nearer to it. */
static void TryCell(FathomCellSearch *search, PetscInt cell, const PetscReal x[], const PetscReal start[3],
                    PetscReal reach, FathomCellPoint *best)
{
  const FathomElement *element = &search->shapes.element;
  const PetscInt       dim     = element->dim;
  const PetscBool      affine  = (PetscBool)(!element->tensor && element->degree == 1);
  FathomCellPoint      point   = {cell, {start[0], start[1], start[2]}, 0};

  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    PetscReal image[3], jacobian[9], inverse[3][3], last[3], size = 0, moved = 0, slack = 0, excess;

    ElementTabulate(element, point.xi, search->values, search->gradients);
    CellShapesMapFromFirst(&search->shapes, cell, search->values, search->gradients, image, jacobian);
    if (!Invert(dim, jacobian, inverse)) return;
    for (PetscInt i = 0; i < dim; i++) {
      PetscReal change = 0;

      for (PetscInt j = 0; j < dim; j++) {
        change += inverse[i][j] * (x[j] - CellShapesNodes(&search->shapes, cell)[j] - image[j]);
        slack += PetscAbsReal(inverse[i][j]) * Rounding(x[j]);
      }
      last[i] = point.xi[i];
      point.xi[i] += change;
      size += PetscAbsReal(change);
    }
    if (PetscIsInfOrNanReal(size)) return;
    if (affine || size < SETTLED) {
      point.gap = Gap(element, point.xi);
      if (point.gap <= TOLERANCE + slack && point.gap < best->gap) *best = point;
      return;
    }
    for (PetscInt d = 0; d < dim; d++) point.xi[d] = PetscClipInterval(point.xi[d], -1 - reach, 1 + reach);
    excess = PetscMax(BeyondDiagonal(element, point.xi) - reach, 0) / dim;
    for (PetscInt d = 0; d < dim; d++) {
      point.xi[d] -= excess;
      moved += PetscAbsReal(point.xi[d] - last[d]);
    }
    /* The iterate is held at the edge of its reach, so the point lies beyond. */
    if (moved < 0.01 * size) return;
  }
}

FathomCellPoint CellSearchFind(FathomCellSearch *search, const PetscReal x[])
{
  const FathomElement *element = &search->shapes.element;
  FathomCellPoint      best    = {-1, {0, 0, 0}, PETSC_MAX_REAL};
  FathomBoxSearch      boxes;
  PetscInt             cell;

  BoxSearchBegin(&search->tree, element->dim, x, &boxes);
  while (best.gap > 0 && (cell = BoxSearchNext(&search->tree, &boxes)) >= 0)
    TryCell(search, cell, x, search->centre, NEAR, &best);
  if (best.cell >= 0 || (!element->tensor && element->degree == 1)) return best;

  /* From the centre of a badly warped cell, Newton's method can go astray. Start beside each node, with more room. */
  BoxSearchBegin(&search->tree, element->dim, x, &boxes);
  while (best.gap > 0 && (cell = BoxSearchNext(&search->tree, &boxes)) >= 0) {
    for (PetscInt node = 0; node < element->nNodes && best.cell != cell; node++) {
      PetscReal start[3] = {0, 0, 0};

      for (PetscInt d = 0; d < element->dim; d++)
        start[d] = 0.9 * element->nodes[node * element->dim + d] + 0.1 * search->centre[d];
      TryCell(search, cell, x, start, FAR, &best);
    }
  }
  return best;
}

PetscReal CellSearchGap(FathomCellSearch *search, PetscInt cell, const PetscReal x[])
{
  FathomCellPoint point = {-1, {0, 0, 0}, PETSC_MAX_REAL};

  TryCell(search, cell, x, search->centre, NEAR, &point);
  return point.gap;
}

/* A generous estimate of the largest sum of the absolute values of the basis functions, from a grid of samples. */
static PetscReal LebesgueConstant(FathomCellSearch *search)
{
  const FathomElement *element = &search->shapes.element;
  const PetscInt       n       = 4 * element->degree + 1;
  PetscReal            largest = 1;

  for (PetscInt sample = 0; sample < PetscPowInt(n, element->dim); sample++) {
    PetscReal xi[3], sum = 0;

    for (PetscInt d = 0, rest = sample; d < element->dim; d++, rest /= n) xi[d] = -1 + 2.0 * (rest % n) / (n - 1);
    if (Gap(element, xi) > 0) continue;
    ElementTabulate(element, xi, search->values, NULL);
    for (PetscInt node = 0; node < element->nNodes; node++) sum += PetscAbsReal(search->values[node]);
    largest = PetscMax(largest, sum);
  }
  return 1.2 * largest;
}

/*
  A cell of degree 1 lies in the hull of its nodes. A curved one bulges beyond it, but strays from an affine map by no more
  than the Lebesgue constant times what its nodes do. The search holds the tabulation at the centre.
*/
static FathomBox BoundCell(const FathomCellSearch *search, PetscInt cell, PetscReal lebesgue)
{
  const FathomElement *element = &search->shapes.element;
  const PetscInt       dim     = element->dim;
  const PetscReal     *nodes   = CellShapesNodes(&search->shapes, cell);
  FathomBox            box     = BoxEmpty(cell);
  PetscReal            centre[3], jacobian[9], stray[3] = {0, 0, 0};

  if (element->degree > 1)
    CellShapesMapFromFirst(&search->shapes, cell, search->values, search->gradients, centre, jacobian);
  for (PetscInt node = 0; node < element->nNodes; node++) {
    PetscReal x[3] = {0, 0, 0};

    for (PetscInt i = 0; i < dim; i++) {
      const PetscReal offset = nodes[node * dim + i] - nodes[i];

      x[i] = element->degree > 1 ? centre[i] : offset;
      for (PetscInt j = 0; j < dim && element->degree > 1; j++)
        x[i] += jacobian[i * dim + j] * (element->nodes[node * dim + j] - search->centre[j]);
      stray[i] = PetscMax(stray[i], PetscAbsReal(offset - x[i]));
    }
    BoxInclude(&box, x, x);
  }
  for (PetscInt d = 0; d < dim; d++) {
    const PetscReal origin = nodes[d];
    const PetscReal margin = lebesgue * stray[d] + 2 * TOLERANCE * (box.upper[d] - box.lower[d]) + 2 * Rounding(origin);

    box.lower[d] += origin - margin;
    box.upper[d] += origin + margin;
  }
  return box;
}

PetscErrorCode CellSearchSetUp(DM dm, FathomCellSearch *search)
{
  const FathomElement *element = &search->shapes.element;
  PetscInt             dim, nCells;
  PetscReal            lebesgue;

  PetscFunctionBegin;
  PetscCall(CellShapesSetUp(dm, &search->shapes));
  dim    = element->dim;
  nCells = search->shapes.nCells;
  PetscCall(
    PetscMalloc3(nCells, &search->boxes, element->nNodes, &search->values, element->nNodes * dim, &search->gradients));
  for (PetscInt d = 0; d < 3; d++) search->centre[d] = element->tensor || d >= dim ? 0 : 2.0 / (dim + 1) - 1;
  lebesgue = LebesgueConstant(search);
  ElementTabulate(element, search->centre, search->values, search->gradients);
  for (PetscInt cell = 0; cell < nCells; cell++) search->boxes[cell] = BoundCell(search, cell, lebesgue);
  PetscCall(BoxTreeSetUp(nCells, search->boxes, &search->tree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellSearchReset(FathomCellSearch *search)
{
  PetscFunctionBegin;
  PetscCall(BoxTreeReset(&search->tree));
  PetscCall(PetscFree3(search->boxes, search->values, search->gradients));
  PetscCall(CellShapesReset(&search->shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
