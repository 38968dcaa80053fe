/* Orders cells and dofs for the cache. */
#include "src/fem/ordering.h"
#include "src/fem/section.h"
#include "src/fem/space.h"
#include "src/sys/replace.h"

/* Halves the points across their longest extent, between two batches. */
static PetscErrorCode Bisect(PetscInt n, const PetscReal x[], PetscInt order[], PetscReal keys[])
{
  const PetscInt half    = PetscCeilInt(n, 2 * FATHOM_BATCH) * FATHOM_BATCH;
  PetscReal      longest = 0;
  int            axis    = 0;

  PetscFunctionBegin;
  if (n <= FATHOM_BATCH) PetscFunctionReturn(PETSC_SUCCESS);
  for (int a = 0; a < 3; a++) {
    PetscReal low = PETSC_MAX_REAL, high = PETSC_MIN_REAL;

    for (PetscInt i = 0; i < n; i++) {
      low  = PetscMin(low, x[3 * (size_t)order[i] + a]);
      high = PetscMax(high, x[3 * (size_t)order[i] + a]);
    }
    if (high - low > longest) axis = a;
    longest = PetscMax(longest, high - low);
  }
  for (PetscInt i = 0; i < n; i++) keys[i] = x[3 * (size_t)order[i] + axis];
  PetscCall(PetscRealSortSemiOrderedWithArrayInt(n, keys, order));
  PetscCall(Bisect(half, x, order, keys));
  PetscCall(Bisect(n - half, x, order + half, keys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OrderPoints(PetscInt n, const PetscReal x[], PetscInt order[])
{
  PetscReal *keys;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) order[i] = i;
  PetscCall(PetscMalloc1(n, &keys));
  PetscCall(Bisect(n, x, order, keys));
  PetscCall(PetscFree(keys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A walk down the cones from the cells, in which all lanes of a batch take the same step at once. */
typedef struct {
  PetscSection    coneSection;
  const PetscInt *cones;
  PetscBT         seen;
  PetscInt        n, *order;
  PetscInt        width, length, *queue; /* [length][width] */
} Walk;

/* Numbers those points at the end of the queue that are new, and keeps them there if any is. */
static void Meet(Walk *walk)
{
  const PetscInt *points = &walk->queue[walk->length * walk->width], before = walk->n;

  for (PetscInt lane = 0; lane < walk->width; lane++) {
    if (!PetscBTLookupSet(walk->seen, points[lane])) walk->order[walk->n++] = points[lane];
  }
  walk->length += walk->n > before;
}

static void Descend(Walk *walk)
{
  for (PetscInt next = 0; next < walk->length; next++) {
    const PetscInt *points = &walk->queue[next * walk->width];
    PetscInt        size   = PETSC_INT_MAX, firsts[FATHOM_BATCH];

    for (PetscInt lane = 0; lane < walk->width; lane++)
      size = PetscMin(size, SectionLookup(walk->coneSection, points[lane], &firsts[lane]));
    for (PetscInt i = 0; i < size; i++) {
      for (PetscInt lane = 0; lane < walk->width; lane++)
        walk->queue[walk->length * walk->width + lane] = walk->cones[firsts[lane] + i];
      Meet(walk);
    }
  }
  walk->length = 0;
}

/*
  DMPlex's own order is by dimension and, after a refinement, by the kind of parent, so that a cell reads from a dozen
  distant places. Here a group of cells is followed by its new faces, edges and vertices. Within a group, like points stay
  together, which keeps rows of one length together in the transfers.
*/
static PetscErrorCode OrderMesh(DM dm, IS *permutation)
{
  const PetscInt group = 8 * FATHOM_BATCH;
  PetscInt       end, nCells, *cells, *cones, depth, widest, most = 1;
  Walk           walk = {0};

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PlexGetOwnedCells(dm, &nCells, &cells));
  PetscCall(DMPlexGetConeSection(dm, &walk.coneSection));
  PetscCall(DMPlexGetCones(dm, &cones));
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetMaxSizes(dm, &widest, NULL));
  for (PetscInt d = 0; d < depth; d++) most = 1 + most * widest;
  walk.cones = cones;
  walk.width = LanesTakeParts(nCells) ? FATHOM_BATCH : 1;
  PetscCall(PetscMalloc1(end, &walk.order));
  PetscCall(PetscMalloc1((group + FATHOM_BATCH) * most, &walk.queue));
  PetscCall(PetscBTCreate(end, &walk.seen));
  for (PetscInt place = 0; place < nCells;) {
    for (PetscInt lane = 0; lane < walk.width; lane++)
      walk.queue[walk.length * walk.width + lane] = cells[CellAtPlace(nCells, place++)];
    Meet(&walk);
    if (place % group == 0 || place == nCells) Descend(&walk);
  }
  for (PetscInt p = 0; p < end; p++) {
    if (!PetscBTLookup(walk.seen, p)) walk.order[walk.n++] = p;
  }
  PetscCall(PetscBTDestroy(&walk.seen));
  PetscCall(PetscFree(walk.queue));
  PetscCall(PetscFree(cells));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, walk.n, walk.order, PETSC_OWN_POINTER, permutation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The order stays with the cones, which all clones of a mesh share. */
PetscErrorCode PlexCreateOrdering(DM dm, IS *permutation)
{
  static const char key[] = "FathomOrdering";
  PetscSection      cones;

  PetscFunctionBegin;
  PetscCall(DMPlexGetConeSection(dm, &cones));
  PetscCall(PetscObjectQuery((PetscObject)cones, key, (PetscObject *)permutation));
  PetscCall(*permutation ? PetscObjectReference((PetscObject)*permutation) : OrderMesh(dm, permutation));
  PetscCall(PetscObjectCompose((PetscObject)cones, key, (PetscObject)*permutation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexUseOrdering(DM dm)
{
  return ReplaceSectionOrder(dm, PlexCreateOrdering);
}
