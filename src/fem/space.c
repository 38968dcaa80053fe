/* Flattens the sections of a DMPlex into the dof arrays of a FathomSpace. */
#include "src/fem/space.h"
#include "src/fem/closures.h"
#include "src/fem/place.h"

static const char key[] = "FathomSpace";

static PetscErrorCode IsSupported(DM dm, PetscBool continuous, const char *whyNot[])
{
  PetscObject    fe;
  PetscSection   anchors;
  PetscDualSpace dual;
  DM             reference;
  DMLabel        support;
  DMPolytopeType shape, expected;
  PetscInt       nFields;
  PetscBool      isPlex;

  PetscFunctionBegin;
  *whyNot = "the DM is not a DMPlex";
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &isPlex));
  if (!isPlex) PetscFunctionReturn(PETSC_SUCCESS);
  *whyNot = "the DM does not have exactly one field";
  PetscCall(DMGetNumFields(dm, &nFields));
  if (nFields != 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetField(dm, 0, &support, &fe));
  PetscCall(ElementIsSupported((PetscFE)fe, continuous, whyNot));
  if (*whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetDualSpace((PetscFE)fe, &dual));
  PetscCall(PetscDualSpaceGetDM(dual, &reference));
  PetscCall(DMPlexGetCellType(reference, 0, &expected));
  PetscCall(PlexGetShape(dm, &shape));
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  if (shape != expected) *whyNot = "not all cells have the shape of the finite element";
  else if (support) *whyNot = "the field lives on a part of the mesh";
  else if (anchors) *whyNot = "the mesh is not conforming";
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceIsSupported(DM dm, const char *whyNot[])
{
  return IsSupported(dm, PETSC_TRUE, whyNot);
}

/* For each entry of a local Vec, its index in a global Vec, or -1 if it is constrained. */
static PetscErrorCode MapLocalToGlobal(DM dm, PetscInt global[])
{
  PetscSection local, section;
  PetscInt     start, end;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(PetscSectionGetChart(local, &start, &end));
  for (PetscInt p = start; p < end; p++) {
    const PetscInt *fixed = NULL;
    PetscInt        n, nFixed, offset, index;

    PetscCall(PetscSectionGetDof(local, p, &n));
    if (!n) continue;
    PetscCall(PetscSectionGetOffset(local, p, &offset));
    PetscCall(PetscSectionGetOffset(section, p, &index));
    PetscCall(PetscSectionGetConstraintDof(local, p, &nFixed));
    if (nFixed) PetscCall(PetscSectionGetConstraintIndices(local, p, &fixed));
    if (index < 0) index = -(index + 1);
    for (PetscInt i = 0; i < n; i++) global[offset + i] = 0;
    for (PetscInt k = 0; k < nFixed; k++) global[offset + fixed[k]] = -1;
    for (PetscInt i = 0; i < n; i++) {
      if (!global[offset + i]) global[offset + i] = index++;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeShortCell(DM dm, PetscInt cell, PetscInt n, PetscInt size,
                                        char fault[FATHOM_MESSAGE_LENGTH])
{
  const PetscScalar *array;
  const PetscReal   *periods;
  PetscScalar       *x = NULL;
  PetscInt           dim, length;
  PetscBool          own;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(DMPlexGetCellCoordinates(dm, cell, &own, &length, &array, &x));
  PetscCall(DMGetPeriodicity(dm, NULL, NULL, &periods));
  if (own || periods)
    PetscCall(PetscSNPrintf(fault, FATHOM_MESSAGE_LENGTH,
                            "The cell at %s reaches from one periodic side to the other, and a DMPlex cannot have a "
                            "vertex twice in one cell. Give -dm_refine 1, or make smaller cells there",
                            PlaceFormat(dim, x).text));
  else
    PetscCall(PetscSNPrintf(fault, FATHOM_MESSAGE_LENGTH,
                            "Cell %" PetscInt_FMT " has %" PetscInt_FMT " dofs, not %" PetscInt_FMT
                            "; the mesh may lack edges and faces (see DMPlexInterpolate())",
                            cell, n, size));
  PetscCall(DMPlexRestoreCellCoordinates(dm, cell, &own, &length, &array, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills space->dofs with offsets in a local Vec. */
static PetscErrorCode ReadClosures(DM dm, FathomSpace space)
{
  const PetscInt size = space->element.nNodes * space->element.nComponents;
  PetscSection   local;
  FathomClosures closures;
  char           fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(ClosuresCreate(dm, local, &closures));
  for (PetscInt c = 0; c < space->nBatches * FATHOM_BATCH && !fault[0]; c++) {
    const PetscInt  cell = space->cells[CellAtPlace(space->nCells, c)];
    int            *dofs = SpaceDofsAt(space, c);
    const PetscInt *offsets;
    PetscInt        n;

    PetscCall(ClosuresGet(closures, cell, &n, &offsets));
    if (n != size) PetscCall(DescribeShortCell(dm, cell, n, size, fault));
    for (PetscInt i = 0; i < size && n == size; i++)
      dofs[(size_t)i * FATHOM_BATCH] = (int)offsets[space->element.closure[i]];
  }
  PetscCall(ClosuresDestroy(&closures));
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_ARG_WRONG, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Renumbers space->dofs from offsets in a local Vec to owned, ghost and constrained dofs. */
static PetscErrorCode Renumber(DM dm, PetscInt nLocal, size_t nEntries, FathomSpace space)
{
  const PetscInt first = space->layout->rstart, end = space->layout->rend;
  PetscInt      *global, nGhosts = 0, nConstrained = 0;
  int           *number;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(nLocal, &global, nLocal, &number));
  PetscCall(MapLocalToGlobal(dm, global));
  /* An overlap holds dofs that no owned cell uses. */
  for (size_t k = 0; k < nEntries; k++) number[space->dofs[k]] = 1;
  for (PetscInt i = 0; i < nLocal; i++) {
    if (global[i] < 0) space->nConstrained += number[i];
    else if (global[i] < first || global[i] >= end) space->nGhosts += number[i];
  }
  PetscCall(PetscMalloc2(space->nGhosts, &space->ghosts, space->nConstrained, &space->constrained));
  for (PetscInt i = 0; i < nLocal; i++) {
    if (!number[i]) continue;
    if (global[i] < 0) {
      number[i]                          = (int)(space->nOwned + space->nGhosts + nConstrained);
      space->constrained[nConstrained++] = i;
    } else if (global[i] < first || global[i] >= end) {
      number[i]                = (int)(space->nOwned + nGhosts);
      space->ghosts[nGhosts++] = global[i];
    } else number[i] = (int)(global[i] - first);
  }
  for (size_t k = 0; k < nEntries; k++) space->dofs[k] = number[space->dofs[k]];
  PetscCall(PetscFree2(global, number));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ClassifyBatches(FathomSpace space)
{
  const size_t size = (size_t)space->element.nNodes * space->element.nComponents * FATHOM_BATCH;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(space->nBatches, &space->kinds));
  for (PetscInt b = 0; b < space->nBatches; b++) {
    FathomBatchKind kind = FATHOM_BATCH_OWNED;

    for (size_t k = b * size; k < (b + 1) * size && kind != FATHOM_BATCH_SHARED; k++) {
      if (space->dofs[k] >= space->nOwned + space->nGhosts) kind = FATHOM_BATCH_CONSTRAINED;
      else if (space->dofs[k] >= space->nOwned) kind = FATHOM_BATCH_SHARED;
    }
    space->kinds[b] = kind;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernels lose by looking for runs where fewer than half of the entries have one. */
static PetscErrorCode FindRuns(size_t nEntries, FathomSpace space)
{
  size_t found = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(nEntries, &space->runs));
  for (size_t k = 0; k < nEntries; k++) {
    const int *dofs = &space->dofs[k * FATHOM_BATCH];
    PetscBool  run  = (PetscBool)(dofs[FATHOM_BATCH - 1] < space->nOwned);

    for (int lane = 1; lane < FATHOM_BATCH; lane++) run &= dofs[lane] == dofs[0] + lane;
    space->runs[k] = run ? dofs[0] : -1;
    found += run;
  }
  if (2 * found < nEntries) PetscCall(PetscFree(space->runs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSpaceFree_Private(FathomCtxAddress address)
{
  FathomSpace space = *(FathomSpace *)address;

  PetscFunctionBegin;
  if (space->kernelDofs != space->dofs) PetscCall(KernelFree(&space->kernelDofs));
  PetscCall(PetscFree(space->kinds));
  PetscCall(PetscFree(space->runs));
  PetscCall(HaloDestroy(&space->halo));
  PetscCall(PetscLayoutDestroy(&space->layout));
  PetscCall(ElementReset(&space->element));
  PetscCall(PetscFree2(space->ghosts, space->constrained));
  PetscCall(PetscFree(space->cells));
  PetscCall(PetscFree(space->dofs));
  PetscCall(PetscFree(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSpaceSetUp_Private(DM dm, FathomSpace space)
{
  PetscSection local, global;
  PetscObject  fe;
  PetscInt     nLocal;
  size_t       nEntries;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(ElementSetUp((PetscFE)fe, &space->element));
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(DMGetGlobalSection(dm, &global));
  PetscCall(PetscSectionGetStorageSize(local, &nLocal));
  PetscCall(
    CheckAllRanks(space->comm, PETSC_ERR_SUP,
                  (PetscInt64)nLocal >= INT_MAX ? "A rank can hold fewer than 2^31 dofs; use more ranks" : NULL));
  PetscCall(PetscSectionGetConstrainedStorageSize(global, &space->nOwned));
  PetscCall(PetscLayoutCreateFromSizes(space->comm, space->nOwned, PETSC_DETERMINE, 1, &space->layout));
  PetscCall(PlexGetOwnedCells(dm, &space->nCells, &space->cells));
  space->nBatches = PetscCeilInt(space->nCells, FATHOM_BATCH);
  nEntries        = (size_t)space->nBatches * FATHOM_BATCH * space->element.nNodes * space->element.nComponents;
  PetscCall(PetscMalloc1(nEntries, &space->dofs));
  PetscCall(ReadClosures(dm, space));
  PetscCall(Renumber(dm, nLocal, nEntries, space));
  PetscCall(ClassifyBatches(space));
  if (PetscMemTypeHost(KernelMemType())) PetscCall(FindRuns(nEntries / FATHOM_BATCH, space));
  if (PetscMemTypeHost(KernelMemType())) space->kernelDofs = space->dofs;
  else PetscCall(KernelMallocCopy(nEntries * sizeof(int), space->dofs, &space->kernelDofs));
  PetscCall(HaloCreate(space->layout, space->nGhosts, space->ghosts, &space->halo));
  PetscCall(PetscObjectGetId((PetscObject)global, &space->section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceGet(DM dm, FathomSpace *result)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  FathomSpace    space;
  const char    *whyNot;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)dm, key, (void **)result));
  if (*result) {
    PetscSection global;
    PetscBool    current;

    PetscCall(DMGetGlobalSection(dm, &global));
    PetscCall(PetscObjectCompareId((PetscObject)global, (*result)->section, &current));
    if (current) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(IsSupported(dm, PETSC_FALSE, &whyNot));
  PetscCheck(!whyNot, comm, PETSC_ERR_SUP, "Unsupported discretization: %s", whyNot);
  PetscCall(PetscNew(&space));
  PetscCall(HandleCreate(comm, space, FathomSpaceFree_Private, &space->handle));
  PetscCall(PetscObjectCompose((PetscObject)dm, key, (PetscObject)space->handle));
  PetscCall(PetscObjectDereference((PetscObject)space->handle));
  space->comm = comm;
  PetscCall(FathomSpaceSetUp_Private(dm, space));
  *result = space;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceReference(FathomSpace space)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)space->handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceDestroy(FathomSpace *space)
{
  PetscFunctionBegin;
  if (*space) PetscCall(PetscObjectDereference((PetscObject)(*space)->handle));
  *space = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One call, since PETSc waits for the device at each. A dof may lie in no owned cell of its rank. */
PetscErrorCode SpaceSetComponent(FathomSpace space, PetscInt component, PetscScalar value, Vec x)
{
  PetscInt     n = 0, *rows;
  PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)space->nCells * space->element.nNodes, &rows));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt i = 0; i < space->element.nNodes; i++) {
      rows[n] = SpaceGlobalIndex(space, SpaceDof(space, cell, component, i));
      n += rows[n] >= 0;
    }
  }
  PetscCall(PetscMalloc1(n, &values));
  for (PetscInt k = 0; k < n; k++) values[k] = value;
  PetscCall(VecSetValues(x, n, rows, values, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscCall(PetscFree(rows));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
