/* Keys of dofs. They are compared within a tolerance, since refinement rounds differently on another partition. */
#include "src/io/dofkeys.h"
#include "src/fem/locate.h"

/* What the cells around a dof say of it: the position and the component by their minimum, the rest by its sum. */
typedef struct {
  PetscReal entries[4];
} Part;

static PetscErrorCode ReduceGhosts(FathomSpace space, MPI_Op op, Part parts[])
{
  PetscSF      sf;
  MPI_Datatype type;

  PetscFunctionBegin;
  PetscCall(PetscSFCreate(space->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, space->layout, space->nGhosts, NULL, PETSC_COPY_VALUES, space->ghosts));
  PetscCallMPI(MPI_Type_contiguous(4, MPIU_REAL, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCall(PetscSFReduceBegin(sf, type, parts + space->nOwned, parts, op));
  PetscCall(PetscSFReduceEnd(sf, type, parts + space->nOwned, parts, op));
  PetscCallMPI(MPI_Type_free(&type));
  PetscCall(PetscSFDestroy(&sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A millionth of the shortest distance from a cell's first node to another, and the rounding of the coordinates. */
static PetscErrorCode ChooseTolerance(MPI_Comm comm, const FathomCellShapes *shapes, PetscReal *tolerance)
{
  const PetscInt dim = shapes->element.dim, nNodes = shapes->element.nNodes;
  PetscReal      range[2] = {PETSC_MAX_REAL, 0};

  PetscFunctionBegin;
  for (size_t i = 0; i < (size_t)shapes->nCells * nNodes; i++) {
    const PetscReal *x = &shapes->nodes[i * dim], *first = x - i % nNodes * dim;
    PetscReal        distance = 0;

    for (PetscInt d = 0; d < dim; d++) {
      distance = PetscMax(distance, PetscAbsReal(x[d] - first[d]));
      range[1] = PetscMax(range[1], PetscAbsReal(x[d]));
    }
    if (x != first) range[0] = PetscMin(range[0], distance);
  }
  PetscCall(PetscGlobalMinMaxReal(comm, range, range));
  *tolerance = 1e-6 * range[0] + 64 * PETSC_MACHINE_EPSILON * range[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x is [node][axis]. */
static void AddCell(FathomSpace space, PetscInt cell, const PetscReal x[], Part least[], Part sums[])
{
  const FathomElement *element   = &space->element;
  const PetscInt       dim       = element->dim;
  PetscReal            centre[3] = {0};

  for (PetscInt node = 0; node < element->nNodes; node++) {
    for (PetscInt d = 0; d < dim; d++) centre[d] += (x[node * dim + d] - x[d]) / (PetscReal)element->nNodes;
  }
  for (PetscInt i = 0; i < element->nComponents * element->nNodes; i++) {
    const PetscInt node = i % element->nNodes, component = i / element->nNodes;
    const PetscInt dof = SpaceDof(space, cell, component, node);

    if (dof >= space->nOwned + space->nGhosts) continue;
    /* On a periodic mesh a node has several positions. */
    for (PetscInt d = 0; d < dim; d++) {
      least[dof].entries[d] = PetscMin(least[dof].entries[d], x[node * dim + d]);
      sums[dof].entries[d] += centre[d] - (x[node * dim + d] - x[d]);
    }
    least[dof].entries[3] = (PetscReal)component;
    sums[dof].entries[3]++;
  }
}

PetscErrorCode DofKeysCreate(DM dm, FathomDofKey *keys[], PetscReal *tolerance)
{
  FathomSpace      space;
  FathomCellShapes shapes;
  Part            *least, *sums;
  PetscReal       *table, *x;
  PetscInt         dim, nNodes, nFree;

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  dim    = space->element.dim;
  nNodes = space->element.nNodes;
  nFree  = space->nOwned + space->nGhosts;
  PetscCall(
    PetscCalloc4(nFree + 1, &least, nFree + 1, &sums, nNodes * shapes.element.nNodes, &table, nNodes * dim, &x));
  for (PetscInt i = 0; i < nFree; i++)
    least[i] = (Part){{PETSC_MAX_REAL, PETSC_MAX_REAL, PETSC_MAX_REAL, PETSC_MAX_REAL}};
  for (PetscInt node = 0; node < nNodes; node++)
    ElementTabulate(&shapes.element, &space->element.nodes[node * dim], &table[node * shapes.element.nNodes], NULL);
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt node = 0; node < nNodes; node++)
      CellShapesMap(&shapes, cell, &table[node * shapes.element.nNodes], NULL, &x[node * dim], NULL);
    AddCell(space, cell, x, least, sums);
  }
  PetscCall(ReduceGhosts(space, MPI_MIN, least));
  PetscCall(ReduceGhosts(space, MPI_SUM, sums));
  PetscCall(ChooseTolerance(space->comm, &shapes, tolerance));

  PetscCall(PetscCalloc1(space->nOwned, keys));
  for (PetscInt i = 0; i < space->nOwned; i++) {
    for (PetscInt d = 0; d < dim; d++) {
      (*keys)[i].position[d] = least[i].entries[d];
      (*keys)[i].centre[d]   = least[i].entries[d] + sums[i].entries[d] / sums[i].entries[3];
    }
    (*keys)[i].component = least[i].entries[3];
  }
  PetscCall(PetscFree4(least, sums, table, x));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A position along a direction that no grid follows. The weights sum to less than 1, so that it keeps a tolerance. */
static PetscReal Project(const FathomDofKey *key)
{
  const PetscReal t = 0.3819660112501051 * key->position[0] + 0.2928932188134524 * key->position[1] +
                      0.2679491924311228 * key->position[2];

  return PetscIsInfOrNanReal(t) ? 0 : t;
}

/* Thin slabs across that direction are dealt to the ranks in turn. */
static PetscMPIInt Home(PetscReal t, PetscReal tolerance, PetscMPIInt size)
{
  const PetscReal slab = PetscAbsReal(PetscFloorReal(t / (1021 * tolerance)));

  return PetscIsInfOrNanReal(slab) ? 0 : (PetscMPIInt)PetscFmodReal(slab, size);
}

/* Sends items of `width` reals to their homes, which it frees. The roots of sf are the items that arrive. */
static PetscErrorCode Send(MPI_Comm comm, PetscInt n, PetscSFNode homes[], size_t width, const void *items, PetscSF *sf,
                           PetscInt *nArrived, void *arrived)
{
  PetscSF toRanks;

  PetscFunctionBegin;
  PetscCall(PetscSFCreate(comm, &toRanks));
  PetscCall(PetscSFSetGraph(toRanks, 1, n, NULL, PETSC_OWN_POINTER, homes, PETSC_OWN_POINTER));
  PetscCall(PetscSFGetMultiSF(toRanks, sf));
  PetscCall(PetscObjectReference((PetscObject)*sf));
  PetscCall(PetscSFDestroy(&toRanks));
  PetscCall(PetscSFGetGraph(*sf, nArrived, NULL, NULL, NULL));
  PetscCall(PetscMalloc1(*nArrived * width, (PetscReal **)arrived));
  PetscCall(SFCopy_Internal(*sf, SCATTER_REVERSE, MPIU_REAL, (PetscInt)width, items, *(void **)arrived));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareRows(const void *a, const void *b)
{
  const PetscReal s = Project(&((const FathomKeyedValue *)a)->key), t = Project(&((const FathomKeyedValue *)b)->key);

  return (s > t) - (s < t);
}

/* A row near the edge of a slab goes to both sides. They arrive sorted. */
static PetscErrorCode SendRows(MPI_Comm comm, PetscReal tolerance, PetscInt nRows, const FathomKeyedValue rows[],
                               PetscInt *nArrived, FathomKeyedValue *arrived[])
{
  FathomKeyedValue *copies;
  PetscSFNode      *homes;
  PetscSF           sf;
  PetscMPIInt       size;
  PetscInt          n = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscMalloc1(2 * (size_t)nRows, &copies));
  PetscCall(PetscCalloc1(2 * (size_t)nRows, &homes));
  for (PetscInt i = 0; i < nRows; i++) {
    for (int side = -1; side <= 1; side += 2) {
      const PetscMPIInt home = Home(Project(&rows[i].key) + side * tolerance, tolerance, size);

      if (side > 0 && home == homes[n - 1].rank) continue;
      homes[n].rank = home;
      copies[n++]   = rows[i];
    }
  }
  PetscCall(Send(comm, n, homes, sizeof(*rows) / sizeof(PetscReal), copies, &sf, nArrived, arrived));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscFree(copies));
  if (*nArrived) qsort(*arrived, (size_t)*nArrived, sizeof(*rows), CompareRows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of sorted rows that match a key, up to two. */
static PetscInt Match(PetscReal tolerance, PetscInt nRows, const FathomKeyedValue rows[], const FathomDofKey *key,
                      PetscReal *value)
{
  const PetscReal t     = Project(key);
  PetscInt        first = 0, count = 0;

  for (PetscInt end = nRows; first < end;) {
    const PetscInt middle = first + (end - first) / 2;

    if (Project(&rows[middle].key) < t - tolerance) first = middle + 1;
    else end = middle;
  }
  for (PetscInt i = first; i < nRows && count < 2 && Project(&rows[i].key) <= t + tolerance; i++) {
    PetscBool same = (PetscBool)(rows[i].key.component == key->component);

    for (int d = 0; d < 3; d++)
      same = (PetscBool)(same && PetscAbsReal(rows[i].key.position[d] - key->position[d]) <= tolerance &&
                         PetscAbsReal(rows[i].key.centre[d] - key->centre[d]) <= tolerance);
    if (!same) continue;
    *value = rows[i].value;
    count++;
  }
  return count;
}

PetscErrorCode DofKeysLookUp(MPI_Comm comm, PetscReal tolerance, PetscInt nRows, const FathomKeyedValue rows[],
                             PetscInt nKeys, const FathomDofKey keys[], PetscReal values[], PetscInt matches[])
{
  FathomKeyedValue *held  = NULL;
  FathomDofKey     *asked = NULL;
  PetscSFNode      *homes;
  PetscSF           sf;
  PetscReal        *found;
  PetscInt          nHeld = 0, nAsked = 0, *counts;
  PetscMPIInt       size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(SendRows(comm, tolerance, nRows, rows, &nHeld, &held));
  PetscCall(PetscCalloc1(nKeys, &homes));
  for (PetscInt i = 0; i < nKeys; i++) homes[i].rank = Home(Project(&keys[i]), tolerance, size);
  PetscCall(Send(comm, nKeys, homes, sizeof(*keys) / sizeof(PetscReal), keys, &sf, &nAsked, &asked));
  PetscCall(PetscCalloc2(nAsked, &found, nAsked, &counts));
  for (PetscInt i = 0; i < nAsked; i++) counts[i] = Match(tolerance, nHeld, held, &asked[i], &found[i]);
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, 1, found, values));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_INT, 1, counts, matches));
  PetscCall(PetscFree2(found, counts));
  PetscCall(PetscFree(asked));
  PetscCall(PetscFree(held));
  PetscCall(PetscSFDestroy(&sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}
