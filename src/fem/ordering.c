/* Orders cells and dofs for the cache. */
#include "src/fem/ordering.h"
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

/*
  DMPlex's own order is by dimension and, after a refinement, by the kind of parent, so that a cell reads from a dozen
  distant places. Here a group of cells is followed by its new faces, edges and vertices. Within a group, like points stay
  together, which keeps rows of one length together in the transfers.
*/
PetscErrorCode PlexCreateOrdering(DM dm, IS *permutation)
{
  const PetscInt group = 8 * FATHOM_BATCH;
  PetscInt       start, end, firstCell, endCell, n = 0, *order;
  PetscBT        seen;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(dm, &start, &end));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &firstCell, &endCell));
  PetscCall(PetscMalloc1(end - start, &order));
  PetscCall(PetscBTCreate(end - start, &seen));
  for (PetscInt first = firstCell, next = 0; first < endCell; first += group) {
    for (PetscInt cell = first; cell < PetscMin(first + group, endCell); cell++) {
      if (!PetscBTLookupSet(seen, cell - start)) order[n++] = cell - start;
    }
    for (; next < n; next++) {
      const PetscInt *cone;
      PetscInt        size;

      PetscCall(DMPlexGetConeSize(dm, start + order[next], &size));
      PetscCall(DMPlexGetCone(dm, start + order[next], &cone));
      for (PetscInt i = 0; i < size; i++) {
        if (!PetscBTLookupSet(seen, cone[i] - start)) order[n++] = cone[i] - start;
      }
    }
  }
  for (PetscInt p = 0; p < end - start; p++) {
    if (!PetscBTLookup(seen, p)) order[n++] = p;
  }
  PetscCall(PetscBTDestroy(&seen));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, order, PETSC_OWN_POINTER, permutation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexUseOrdering(DM dm)
{
  return ReplaceSectionOrder(dm, PlexCreateOrdering);
}
