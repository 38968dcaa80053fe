/* Derives keys from coordinates. */
#include "src/fem/keys.h"
#include "src/fem/dm.h"
#include "src/fem/numbering.h"
#include <petscdmda.h>

static const char name[] = "FathomKeys";

typedef struct {
  uint64_t     *keys;
  PetscObjectId section;
} Cache;

/* The least distance, in the maximum norm, between two of n points that do not coincide. */
static PetscReal LeastDistance(PetscInt dim, PetscInt n, const PetscReal x[], PetscReal least)
{
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt j = 0; j < i; j++) {
      PetscReal distance = 0;

      for (PetscInt a = 0; a < dim; a++) distance = PetscMax(distance, PetscAbsReal(x[i * dim + a] - x[j * dim + a]));
      if (distance > 0) least = PetscMin(least, distance);
    }
  }
  return least;
}

PetscErrorCode DMGetNodeKeys_Internal(DM dm, uint64_t *keys[])
{
  /* Transcendental factors keep the round numbers of a structured mesh away from where rounding errors would matter. */
  const PetscReal  offset = 1 / PETSC_PI, fraction = 1 / (16 * PETSC_PI);
  FathomSpace      space;
  FathomCellShapes shapes;
  PetscReal       *values, *x, spacing = PETSC_MAX_REAL, scale;
  PetscInt         dim, n;

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  dim = space->element.dim;
  n   = space->element.nNodes;
  PetscCall(PetscMalloc2(n * shapes.element.nNodes, &values, (size_t)space->nCells * n * dim, &x));
  for (PetscInt i = 0; i < n; i++)
    ElementTabulate(&shapes.element, &space->element.nodes[i * dim], &values[i * shapes.element.nNodes], NULL);
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    PetscReal *nodes = &x[(size_t)cell * n * dim];

    for (PetscInt i = 0; i < n; i++)
      CellShapesMap(&shapes, cell, &values[i * shapes.element.nNodes], NULL, &nodes[i * dim], NULL);
    if (n > 1) spacing = LeastDistance(dim, n, nodes, spacing);
    else spacing = LeastDistance(dim, shapes.element.nNodes, CellShapesNodes(&shapes, cell), spacing);
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &spacing, 1, MPIU_REAL, MPIU_MIN, space->comm));
  scale = UnitScale(fraction * spacing);
  PetscCall(PetscCalloc1((size_t)space->nCells * n, keys));
  for (size_t i = 0; i < (size_t)space->nCells * n; i++) {
    for (PetscInt a = 0; a < dim; a++) {
      const union {
        PetscReal real;
        uint64_t  bits;
      } rounded = {PetscFloorReal(scale * x[i * dim + a] + offset)};

      (*keys)[i] = KeyMix((*keys)[i], rounded.bits);
    }
  }
  PetscCall(PetscFree2(values, x));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

uint64_t CellKey(PetscInt n, const uint64_t nodes[], PetscInt component)
{
  uint64_t sum = 0;

  for (PetscInt i = 0; i < n; i++) sum += nodes[i];
  return KeyMix(sum, (uint64_t)component);
}

/* A dof takes a part of its key from each of its cells. That suits the seam of a periodic mesh, and the lips of a crack. */
static PetscErrorCode GetPlexKeys(DM dm, uint64_t keys[])
{
  FathomSpace space;
  PetscSF     sf;
  uint64_t   *nodes, *all;

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(DMGetNodeKeys_Internal(dm, &nodes));
  PetscCall(PetscCalloc1(space->nOwned + space->nGhosts + space->nConstrained + 1, &all));
  for (PetscInt cell = 0, n = space->element.nNodes; cell < space->nCells; cell++) {
    for (PetscInt c = 0; c < space->element.nComponents; c++) {
      const uint64_t *own = &nodes[(size_t)cell * n], key = CellKey(n, own, c);

      for (PetscInt i = 0; i < n; i++) all[SpaceDof(space, cell, c, i)] ^= KeyMix(key, own[i]);
    }
  }
  PetscCall(PetscArraycpy(keys, all, space->nOwned));
  PetscCall(PetscSFCreate(space->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, space->layout, space->nGhosts, NULL, PETSC_COPY_VALUES, space->ghosts));
  PetscCall(PetscSFReduceBegin(sf, MPI_UINT64_T, &all[space->nOwned], keys, MPI_BXOR));
  PetscCall(PetscSFReduceEnd(sf, MPI_UINT64_T, &all[space->nOwned], keys, MPI_BXOR));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscFree(all));
  PetscCall(PetscFree(nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The indices in the natural ordering. */
static PetscErrorCode GetGridKeys(DM da, uint64_t keys[])
{
  DMDALocalInfo grid;

  PetscFunctionBegin;
  PetscCall(DMDAGetLocalInfo(da, &grid));
  for (PetscInt k = grid.zs; k < grid.zs + grid.zm; k++) {
    for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++) {
      for (PetscInt i = grid.xs * grid.dof; i < (grid.xs + grid.xm) * grid.dof; i++)
        *keys++ = ((uint64_t)k * grid.my + j) * grid.mx * grid.dof + i;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyCache(FathomCtxAddress address)
{
  Cache *cache = *(Cache **)address;

  PetscFunctionBegin;
  PetscCall(KernelFree(&cache->keys));
  PetscCall(PetscFree(cache));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMGetKeys_Internal(DM dm, const uint64_t *result[])
{
  PetscObjectId section = 0;
  Cache        *cache;
  const char   *whyNot;
  uint64_t     *keys;
  PetscBool     grid, onCells;
  PetscInt      n;

  PetscFunctionBegin;
  *result = NULL;
  if (!dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMDA, &grid));
  PetscCall(PetscObjectContainerQuery((PetscObject)dm, name, (void **)&cache));
  if (!grid) {
    FathomSpace space;

    if (!cache) {
      PetscCall(SpaceIsSupported(dm, &whyNot));
      PetscCall(DMIsOnCells_Internal(dm, &onCells));
      if (whyNot && !onCells) PetscFunctionReturn(PETSC_SUCCESS);
    }
    PetscCall(SpaceGet(dm, &space));
    section = space->section;
  }
  if (!cache || cache->section != section) {
    PetscCall(DMCountOwned_Internal(dm, &n));
    PetscCall(PetscMalloc1(n, &keys));
    PetscCall((grid ? GetGridKeys : GetPlexKeys)(dm, keys));
    PetscCall(PetscNew(&cache));
    cache->section = section;
    PetscCall(KernelMallocCopy(n * sizeof(*keys), keys, &cache->keys));
    PetscCall(PetscFree(keys));
    PetscCall(PetscObjectContainerCompose((PetscObject)dm, name, cache, DestroyCache));
  }
  *result = cache->keys;
  PetscFunctionReturn(PETSC_SUCCESS);
}
