/*
  Coarsens the grid of a DMDA. DMCoarsen() stops where a rank would have no points or where a factor does not divide the
  cells. Galerkin operators need neither, so these grids go on to a few points whatever their size.
*/
#include "src/fem/transfer.h"
#include "src/linalg/build.h"

PetscErrorCode GridSetUp(DM da, FathomGrid *grid)
{
  const PetscInt *counts[3];
  DMBoundaryType  boundaries[3];
  PetscInt        dim;

  PetscFunctionBegin;
  grid->comm = PetscObjectComm((PetscObject)da);
  PetscCall(DMDAGetInfo(da, &dim, NULL, NULL, NULL, &grid->nRanks[0], &grid->nRanks[1], &grid->nRanks[2],
                        &grid->nComponents, NULL, &boundaries[0], &boundaries[1], &boundaries[2], NULL));
  PetscCall(DMDAGetOwnershipRanges(da, &counts[0], &counts[1], &counts[2]));
  PetscCall(DMDAGetRefinementFactor(da, &grid->cuts[0], &grid->cuts[1], &grid->cuts[2]));
  for (PetscInt d = 0; d < 3; d++) {
    if (d >= dim) grid->nRanks[d] = 1;
    grid->periodic[d] = (PetscBool)(d < dim && boundaries[d] == DM_BOUNDARY_PERIODIC);
    PetscCall(PetscCalloc1(grid->nRanks[d] + 1, &grid->starts[d]));
    for (PetscInt i = 0; i < grid->nRanks[d]; i++)
      grid->starts[d][i + 1] = grid->starts[d][i] + (d < dim ? counts[d][i] : 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GridReset(FathomGrid *grid)
{
  PetscFunctionBegin;
  for (PetscInt d = 0; d < 3; d++) PetscCall(PetscFree(grid->starts[d]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coarse points of an axis are every cut-th fine one, and the last: the last cell may be shorter than the rest. */
typedef struct {
  PetscInt cut, nCells, nPoints; /* the cells are fine ones, the points coarse ones */
} Axis;

/* Cuts by the DMDA's factors if they divide the cells, else by the first of 2, 3 and 5 that does on all axes, else by 2. */
static void ChooseCuts(const FathomGrid *grid, Axis axes[3])
{
  const PetscInt common[] = {0, 2, 3, 5, 2};
  PetscBool      even     = PETSC_FALSE;

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(common) && !even; i++) {
    even = PETSC_TRUE;
    for (PetscInt d = 0; d < 3; d++) {
      const PetscInt end = !grid->periodic[d], nCells = grid->starts[d][grid->nRanks[d]] - end;
      /* A factor of 1 is the user's wish to leave that axis as it is. */
      const PetscInt cut = nCells <= 2 || grid->cuts[d] == 1 ? 1 : i ? common[i] : grid->cuts[d];

      axes[d] = (Axis){cut, nCells, PetscCeilInt(nCells, cut) + end};
      if (nCells % cut || (cut > 1 && cut >= nCells)) even = PETSC_FALSE;
    }
  }
}

/* A coarse point along one axis: its weight at a fine point, and the slab of ranks that owns it. */
typedef struct {
  PetscReal weight;
  PetscInt  start, width, index;
} Parent;

/* Gives the one or two coarse points around fine point i. The grid is the coarse one. */
static PetscInt GetParents(const FathomGrid *grid, PetscInt d, Axis axis, PetscInt i, Parent parents[2])
{
  const PetscInt  left = i == axis.nCells ? axis.nPoints - 1 : i / axis.cut, *starts = grid->starts[d];
  const PetscInt  n = i == axis.nCells || i % axis.cut == 0 ? 1 : 2;
  const PetscReal t = n == 1 ? 0 : (PetscReal)(i % axis.cut) / PetscMin(axis.cut, axis.nCells - left * axis.cut);

  for (PetscInt k = 0; k < n; k++) {
    const PetscInt point = (left + k) % axis.nPoints;
    PetscInt       rank  = 0;

    while (starts[rank + 1] <= point) rank++;
    parents[k] = (Parent){k ? t : 1 - t, starts[rank], starts[rank + 1] - starts[rank], point - starts[rank]};
  }
  return n;
}

static PetscInt GlobalIndex(const Axis axes[3], const Parent *x, const Parent *y, const Parent *z)
{
  const PetscInt box =
    axes[0].nPoints * (axes[1].nPoints * z->start + y->start * z->width) + x->start * y->width * z->width;

  return box + x->index + x->width * (y->index + y->width * z->index);
}

/* The rows of the box of fine points from `first`, with `size` along each axis. The grid is the coarse one. */
static PetscErrorCode CreateInterpolation(const FathomGrid *grid, const Axis axes[3], const PetscInt first[3],
                                          const PetscInt size[3], PetscInt nOwned, Mat *P)
{
  const PetscInt bs = grid->nComponents, nPoints = size[0] * size[1] * size[2];
  PetscInt      *starts, *columns, n = 0, row = 0;
  PetscScalar   *values;
  size_t         total = bs;

  PetscFunctionBegin;
  for (PetscInt d = 0; d < 3; d++) {
    Parent   parents[2];
    PetscInt sum = 0;

    for (PetscInt i = 0; i < size[d]; i++) sum += GetParents(grid, d, axes[d], first[d] + i, parents);
    total *= sum;
  }
  PetscCall(PetscMalloc3(nPoints * bs + 1, &starts, total, &columns, total, &values));
  starts[0] = 0;
  for (PetscInt p = 0; p < nPoints; p++) {
    const PetscInt index[3] = {p % size[0], p / size[0] % size[1], p / size[0] / size[1]};
    Parent         parents[3][2];
    PetscInt       count[3];

    for (PetscInt d = 0; d < 3; d++) count[d] = GetParents(grid, d, axes[d], first[d] + index[d], parents[d]);
    for (PetscInt c = 0; c < bs; c++) {
      for (const Parent *z = parents[2]; z < parents[2] + count[2]; z++) {
        for (const Parent *y = parents[1]; y < parents[1] + count[1]; y++) {
          for (const Parent *x = parents[0]; x < parents[0] + count[0]; x++, n++) {
            columns[n] = GlobalIndex(axes, x, y, z) * bs + c;
            values[n]  = x->weight * y->weight * z->weight;
          }
        }
      }
      starts[++row] = n;
    }
  }
  PetscCall(MatCreateFromRows_Internal(grid->comm, row, nOwned * bs, bs, starts, columns, values, P));
  PetscCall(PetscFree3(starts, columns, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GridCoarsen(FathomGrid *grid, Mat *P, PetscInt *largestCut)
{
  Axis        axes[3];
  PetscInt    first[3], size[3], nOwned = 1;
  PetscMPIInt rank;

  PetscFunctionBegin;
  *P = NULL;
  ChooseCuts(grid, axes);
  *largestCut = PetscMax(axes[0].cut, PetscMax(axes[1].cut, axes[2].cut));
  if (*largestCut == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(grid->comm, &rank));
  for (PetscInt d = 0, rest = rank; d < 3; rest /= grid->nRanks[d++]) {
    PetscInt *starts = grid->starts[d], own = rest % grid->nRanks[d], end = starts[grid->nRanks[d]];

    first[d] = starts[own];
    size[d]  = starts[own + 1] - starts[own];
    /* A coarse point stays with the rank that has it on the fine grid. */
    for (PetscInt i = 0; i <= grid->nRanks[d]; i++)
      starts[i] = starts[i] == end ? axes[d].nPoints : PetscCeilInt(starts[i], axes[d].cut);
    nOwned *= starts[own + 1] - starts[own];
  }
  PetscCall(CreateInterpolation(grid, axes, first, size, nOwned, P));
  PetscFunctionReturn(PETSC_SUCCESS);
}
