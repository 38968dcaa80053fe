/* Flattens the sections of a DMPlex into the dof arrays of a FathomSpace. */
#include "src/fem/space.h"
#include "src/fem/closures.h"
#include "src/fem/place.h"
#include "src/fem/slip.h"
#include "src/fem/numbering.h"
#include <petsc/private/hashmapi.h>

static const char key[] = "FathomSpace";

static PetscErrorCode IsSupported(DM dm, PetscInt mostFields, PetscBool continuous, const char *whyNot[])
{
  PetscSection   anchors;
  DMPolytopeType shape;
  PetscInt       nFields;
  PetscBool      isPlex;

  PetscFunctionBegin;
  *whyNot = "the DM is not a DMPlex";
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &isPlex));
  if (!isPlex) PetscFunctionReturn(PETSC_SUCCESS);
  *whyNot = mostFields > 1 ? "the DM does not have 1 to " PetscStringize(FATHOM_MAX_FIELDS) " fields"
                           : "the DM does not have exactly one field";
  PetscCall(DMGetNumFields(dm, &nFields));
  if (nFields < 1 || nFields > mostFields) PetscFunctionReturn(PETSC_SUCCESS);
  *whyNot = NULL;
  for (PetscInt f = 0; f < nFields && !*whyNot; f++) {
    PetscObject    fe;
    PetscDualSpace dual;
    DM             reference;
    DMLabel        support;
    DMPolytopeType expected;

    PetscCall(DMGetField(dm, f, &support, &fe));
    PetscCall(ElementIsSupported((PetscFE)fe, continuous, whyNot));
    if (*whyNot) break;
    PetscCall(PetscFEGetDualSpace((PetscFE)fe, &dual));
    PetscCall(PetscDualSpaceGetDM(dual, &reference));
    PetscCall(DMPlexGetCellType(reference, 0, &expected));
    if (!f) PetscCall(PlexGetShape(dm, &shape));
    PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
    if (shape != expected) *whyNot = "not all cells have the shape of the finite element";
    else if (support) *whyNot = "the field lives on a part of the mesh";
    else if (anchors) *whyNot = "the mesh is not conforming";
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceIsSupported(DM dm, const char *whyNot[])
{
  return IsSupported(dm, 1, PETSC_TRUE, whyNot);
}

PetscErrorCode SpaceIsSupportedMixed(DM dm, const char *whyNot[])
{
  return IsSupported(dm, FATHOM_MAX_FIELDS, PETSC_FALSE, whyNot);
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

static size_t BatchSize(FathomSpace space)
{
  return (size_t)space->element.nNodes * space->element.nComponents * FATHOM_BATCH;
}

/* Fills the dofs of all fields with offsets in a local Vec. */
static PetscErrorCode ReadClosures(DM dm, FathomSpace space)
{
  const PetscInt nPlaces = space->nBatches * FATHOM_BATCH;
  PetscSection   local;
  FathomClosures closures;
  char           fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(ClosuresCreate(dm, local, &closures));
  for (PetscInt c = 0; c < SpaceCountBatches(space) * FATHOM_BATCH && !fault[0]; c++) {
    const PetscInt  cell = space->cells[c < nPlaces ? CellAtPlace(space->nCells, c)
                                                    : space->nCells + PetscMin(c - nPlaces, space->nNeighbours - 1)];
    const PetscInt *offsets;
    PetscInt        n;

    PetscCall(ClosuresGet(closures, cell, &n, &offsets));
    if (n != space->nAllEntries) PetscCall(DescribeShortCell(dm, cell, n, space->nAllEntries, fault));
    for (PetscInt f = 0; f < space->nFields && !fault[0]; f++) {
      const FathomSpace field = space->fields[f];
      int              *dofs  = SpaceDofsAt(field, c);

      for (PetscInt i = 0; i < field->element.nNodes * field->element.nComponents; i++)
        dofs[(size_t)i * FATHOM_BATCH] = (int)offsets[field->firstEntry + field->element.closure[i]];
    }
  }
  PetscCall(ClosuresDestroy(&closures));
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_ARG_WRONG, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the space the ties of its section that its cells reach. `number` has the dof of each offset, or -1. */
static PetscErrorCode ReadTies(PetscSection section, const int number[], FathomSpace space)
{
  const PetscInt    first = space->nOwned + space->nGhosts;
  const FathomSlip *slip;
  PetscReal        *weights;
  PetscInt          n = 0;

  PetscFunctionBegin;
  PetscCall(SectionGetSlip(section, &slip));
  if (!slip) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(slip->n + 1, &space->ties, space->nConstrained + 1, &space->tieOf));
  PetscCall(PetscCalloc1(3 * (space->nConstrained + 1), &weights));
  for (PetscInt i = 0; i < space->nConstrained; i++) space->tieOf[i] = -1;
  for (PetscInt k = 0; k < slip->n; k++) {
    FathomTie *tie = &space->ties[n];

    if (number[slip->ties[k].entries[0]] < 0) continue;
    *tie = slip->ties[k];
    for (PetscInt c = 0; c < space->element.dim; c++) {
      tie->entries[c] = number[tie->entries[c]];
      if (!(tie->follow >> c & 1)) continue;
      space->tieOf[tie->entries[c] - first] = n;
      PetscCall(PetscArraycpy(&weights[3 * (size_t)(tie->entries[c] - first)], tie->weights[c], 3));
    }
    n++;
  }
  PetscCall(HaloSetTies(space->halo, n, space->ties));
  PetscCall(KernelMallocCopy(sizeof(PetscReal) * 3 * (space->nConstrained + 1), weights,
                             &space->fields[slip->field]->tieWeights));
  PetscCall(PetscFree(weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Renumbers the dofs from offsets in a local Vec to owned, ghost and constrained dofs, and leaves that map in `number`. */
static PetscErrorCode Renumber(PetscInt nLocal, const PetscInt global[], int number[], FathomSpace space)
{
  const PetscInt first = space->layout->rstart, end = space->layout->rend;
  PetscInt       nConstrained = 0;
  PetscHMapI     ghosts;

  PetscFunctionBegin;
  /* An overlap holds dofs that no owned cell uses. */
  for (PetscInt f = 0; f < space->nFields; f++) {
    const int *dofs = space->fields[f]->dofs;

    for (size_t k = 0, n = SpaceCountBatches(space) * BatchSize(space->fields[f]); k < n; k++) number[dofs[k]] = 1;
  }
  /* Across paired faces, two entries may be one ghost. */
  PetscCall(PetscHMapICreate(&ghosts));
  for (PetscInt i = 0; i < nLocal; i++) {
    PetscBool known;

    if (global[i] < 0) space->nConstrained += number[i];
    else if (number[i] && (global[i] < first || global[i] >= end)) {
      PetscCall(PetscHMapIHas(ghosts, global[i], &known));
      if (!known) PetscCall(PetscHMapISet(ghosts, global[i], space->nGhosts++));
    }
  }
  PetscCall(PetscMalloc2(space->nGhosts, &space->ghosts, space->nConstrained, &space->constrained));
  for (PetscInt i = 0, ghost = 0; i < nLocal; i++) {
    if (!number[i]) number[i] = -1;
    else if (global[i] < 0) {
      number[i]                          = (int)(space->nOwned + space->nGhosts + nConstrained);
      space->constrained[nConstrained++] = i;
    } else if (global[i] < first || global[i] >= end) {
      PetscCall(PetscHMapIGet(ghosts, global[i], &ghost));
      number[i]            = (int)(space->nOwned + ghost);
      space->ghosts[ghost] = global[i];
    } else number[i] = (int)(global[i] - first);
  }
  PetscCall(PetscHMapIDestroy(&ghosts));
  for (PetscInt f = 0; f < space->nFields; f++) {
    int *dofs = space->fields[f]->dofs;

    for (size_t k = 0, n = SpaceCountBatches(space) * BatchSize(space->fields[f]); k < n; k++)
      dofs[k] = number[dofs[k]];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Raises the kinds of the batches to those of a field. */
static void ClassifyBatches(FathomSpace space)
{
  const size_t   size  = BatchSize(space);
  const PetscInt nFree = space->nOwned + space->nGhosts;

  for (PetscInt b = 0; b < space->nBatches; b++) {
    FathomBatchKind kind = space->kinds[b];

    for (size_t k = b * size; k < (b + 1) * size && kind != FATHOM_BATCH_SHARED; k++) {
      const int dof = space->dofs[k];

      if (dof >= nFree && !(space->tieOf && space->tieOf[dof - nFree] >= 0)) kind = FATHOM_BATCH_CONSTRAINED;
      else if (dof >= space->nOwned) kind = FATHOM_BATCH_SHARED;
    }
    space->kinds[b] = kind;
  }
}

/* Kernels lose by looking for runs where fewer than half of the entries have one. */
static PetscErrorCode FindRuns(size_t nEntries, FathomSpace space)
{
  size_t found = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(nEntries, &space->runs));
  for (size_t k = 0; k < nEntries; k++) {
    const int *dofs   = &space->dofs[k * FATHOM_BATCH];
    int        faults = dofs[FATHOM_BATCH - 1] >= space->nOwned;

    for (int lane = 0; lane < FATHOM_BATCH; lane++) faults |= dofs[lane] - dofs[0] - lane;
    space->runs[k] = faults ? -1 : dofs[0];
    found += !faults;
  }
  if (2 * found < nEntries) PetscCall(PetscFree(space->runs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSpaceFree_Private(FathomCtxAddress address)
{
  FathomSpace space = *(FathomSpace *)address;

  PetscFunctionBegin;
  for (FathomSpace field = space; field < space + space->nFields; field++) {
    if (field->kernelDofs != field->dofs) PetscCall(KernelFree(&field->kernelDofs));
    PetscCall(KernelFree(&field->tieWeights));
    PetscCall(PetscFree(field->runs));
    PetscCall(PetscFree(field->dofs));
    PetscCall(ElementReset(&field->element));
  }
  PetscCall(PetscFree(space->kinds));
  PetscCall(HaloDestroy(&space->halo));
  PetscCall(PetscLayoutDestroy(&space->layout));
  PetscCall(PetscFree2(space->ghosts, space->constrained));
  PetscCall(PetscFree2(space->ties, space->tieOf));
  PetscCall(PetscFree(space->cells));
  PetscCall(PetscFree(space->fields));
  PetscCall(PetscFree(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives each field its element, and room for its dofs. */
static PetscErrorCode SetUpFields(DM dm, FathomSpace space)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(space->nFields, &space->fields));
  for (PetscInt f = 0; f < space->nFields; f++) {
    const FathomSpace field = space->fields[f] = &space[f];
    PetscObject       fe;

    PetscCall(DMGetField(dm, f, NULL, &fe));
    PetscCall(ElementSetUp((PetscFE)fe, &field->element));
    PetscCall(PetscMalloc1(SpaceCountBatches(space) * BatchSize(field), &field->dofs));
    field->field          = f;
    field->firstComponent = space->nAllComponents;
    field->firstEntry     = space->nAllEntries;
    space->nAllComponents += field->element.nComponents;
    space->nAllEntries += field->element.nComponents * field->element.nNodes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a field what it shares with the first, and its tables for the kernels. */
static PetscErrorCode FinishField(FathomSpace space, FathomSpace field)
{
  const struct _n_FathomSpace own = *field;

  PetscFunctionBegin;
  *field         = *space;
  field->element = own.element;
  field->dofs = field->kernelDofs = own.dofs;
  field->runs                     = NULL;
  field->tieWeights               = own.tieWeights;
  field->field                    = own.field;
  field->firstComponent           = own.firstComponent;
  field->firstEntry               = own.firstEntry;
  ClassifyBatches(field);
  if (PetscMemTypeHost(KernelMemType())) PetscCall(FindRuns(field->nBatches * BatchSize(field) / FATHOM_BATCH, field));
  else PetscCall(KernelMallocCopy(field->nBatches * BatchSize(field) * sizeof(int), field->dofs, &field->kernelDofs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the dofs of all fields. `global` is work space for each entry of a local Vec. */
static PetscErrorCode FindDofs(DM dm, PetscSection local, PetscInt nLocal, PetscInt global[], FathomSpace space)
{
  int *number;

  PetscFunctionBegin;
  PetscCall(SpaceNumberDofs(dm, space, global));
  PetscCall(ReadClosures(dm, space));
  PetscCall(PetscCalloc1(nLocal, &number));
  PetscCall(Renumber(nLocal, global, number, space));
  PetscCall(HaloCreate(space->layout, space->nGhosts, space->ghosts, &space->halo));
  PetscCall(ReadTies(local, number, space));
  PetscCall(PetscFree(number));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomSpaceSetUp_Private(DM dm, FathomSpace space)
{
  PetscSection local;
  PetscInt     nLocal, *global;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(PetscSectionGetStorageSize(local, &nLocal));
  PetscCall(
    CheckAllRanks(space->comm, PETSC_ERR_SUP,
                  (PetscInt64)nLocal >= INT_MAX ? "A rank can hold fewer than 2^31 dofs; use more ranks" : NULL));
  PetscCall(PlexGetCells(dm, &space->nCells, &space->nNeighbours, &space->cells));
  space->nBatches = PetscCeilInt(space->nCells, FATHOM_BATCH);
  PetscCall(SetUpFields(dm, space));
  PetscCall(PetscCalloc1(nLocal, &global));
  CallThenRelease(FindDofs(dm, local, nLocal, global, space), PetscFree(global));
  PetscCall(PetscCalloc1(space->nBatches, &space->kinds));
  PetscCall(PetscObjectGetId((PetscObject)local, &space->section));
  for (PetscInt f = 0; f < space->nFields; f++) PetscCall(FinishField(space, space->fields[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceGetMixed(DM dm, FathomSpace *result)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  FathomSpace    space;
  const char    *whyNot;
  PetscInt       nFields;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)dm, key, (void **)result));
  if (*result) {
    PetscSection local;
    PetscBool    current;

    PetscCall(DMGetLocalSection(dm, &local));
    PetscCall(PetscObjectCompareId((PetscObject)local, (*result)->section, &current));
    if (current) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(SpaceIsSupportedMixed(dm, &whyNot));
  PetscCheck(!whyNot, comm, PETSC_ERR_SUP, "Unsupported discretization: %s", whyNot);
  PetscCall(DMGetNumFields(dm, &nFields));
  PetscCall(PetscCalloc1(nFields, &space));
  space->nFields = nFields;
  PetscCall(HandleCreate(comm, space, FathomSpaceFree_Private, &space->handle));
  PetscCall(PetscObjectCompose((PetscObject)dm, key, (PetscObject)space->handle));
  PetscCall(PetscObjectDereference((PetscObject)space->handle));
  space->comm = comm;
  PetscCall(FathomSpaceSetUp_Private(dm, space));
  *result = space;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceGet(DM dm, FathomSpace *space)
{
  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, space));
  PetscCheck((*space)->nFields == 1, (*space)->comm, PETSC_ERR_SUP,
             "Unsupported discretization: the DM does not have exactly one field");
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
  space = SpaceOfComponent(space, component);
  component -= space->firstComponent;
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
