/* FathomParameter: its blocks and its life cycle. */
#include "src/parameter/parameter.h"
#include "src/fem/groups.h"
#include "src/fem/region.h"
#include "src/io/guard.h"
#include "src/linalg/check.h"
#include "src/linalg/range.h"
#include "src/prior/composite/composite.h"
#include <strings.h>

PetscClassId FATHOM_PARAMETER_CLASSID;

const char *const ParameterKinds[] = {"field", "cells", "zones", "scalar", "known"};

enum { MAX_ZONES = 10000 };

/*@C
  FathomParameterCreate - Creates an empty list of named parameters on a mesh

  Collective

  Input Parameter:
. mesh - the mesh

  Output Parameter:
. parameter - the list

  Level: beginner

.seealso: `FathomParameter`, `FathomParameterAddField()`, `FathomModelSetParameter()`, `FathomParameterDestroy()`
@*/
PetscErrorCode FathomParameterCreate(DM mesh, FathomParameter *parameter)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecificType(mesh, DM_CLASSID, 1, DMPLEX);
  PetscCall(ClassRegister("Fathom Parameter", &FATHOM_PARAMETER_CLASSID));
  PetscCall(PetscHeaderCreate(*parameter, FATHOM_PARAMETER_CLASSID, "FathomParameter", "Named unknowns", "Fathom",
                              PetscObjectComm((PetscObject)mesh), FathomParameterDestroy, FathomParameterView));
  PetscCall(PetscObjectReference((PetscObject)((*parameter)->mesh = mesh)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Names end up in those of options and files, which may ignore case. */
static PetscErrorCode CheckName(FathomParameter parameter, const char name[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(parameter, FATHOM_PARAMETER_CLASSID, 1);
  PetscCheck(!parameter->prior, parameter->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Add all blocks before the FathomParameter is used");
  PetscCheck(TextMatches(name, "^[A-Za-z][A-Za-z0-9_]{0,23}$"), parameter->hdr.comm, PETSC_ERR_USER_INPUT,
             "The name of a parameter has up to 24 letters, digits and underscores, and starts with a letter; \"%s\" "
             "will not do",
             name);
  for (PetscInt b = 0; b < parameter->names.n; b++)
    PetscCheck(strcasecmp(parameter->names.names[b], name), parameter->hdr.comm, PETSC_ERR_USER_INPUT,
               "There are two parameters named %s", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterAppend(FathomParameter parameter, const char name[], const FathomParameterBlock *block)
{
  PetscInt b;

  PetscFunctionBegin;
  PetscCall(NamesAdd(&parameter->names, name, &b));
  PetscCall(PetscRealloc((b + 1) * sizeof(*block), &parameter->blocks));
  parameter->blocks[b] = *block;
  if (block->prior) PetscCall(PriorCreateVec(block->prior, &parameter->blocks[b].values));
  parameter->nUnknown += block->prior != NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a size, the prior is of so many independent numbers on the first rank. */
static PetscErrorCode AddUnknown(FathomParameter parameter, const char name[], PetscInt size,
                                 FathomParameterBlock *block, FathomPrior *prior)
{
  char        prefix[2 * sizeof(FathomName)];
  PetscMPIInt rank;
  VecType     type;

  PetscFunctionBegin;
  PetscCall(FathomPriorCreate(parameter->hdr.comm, &block->prior));
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%s_prior_", name));
  if (parameter->nUnknown) PetscCall(FathomPriorSetOptionsPrefix(block->prior, prefix));
  if (size) {
    PetscCallMPI(MPI_Comm_rank(parameter->hdr.comm, &rank));
    PetscCall(DMGetVecType(parameter->mesh, &type));
    PetscCall(VecCreateLike_Internal(parameter->hdr.comm, type, rank ? 0 : size, &block->prior->parts->layout));
    PetscCall(FathomPriorSetType(block->prior, FATHOMPRIORDIAGONAL));
  } else PetscCall(FathomPriorSetDM(block->prior, block->dm));
  PetscCall(ParameterAppend(parameter, name, block));
  if (prior) *prior = block->prior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterAddField - Adds a continuous field to the unknowns

  Collective

  Input Parameters:
+ parameter - the list
. name      - the block's name, of up to 24 letters, digits and underscores
- degree    - the degree of its Lagrange elements

  Output Parameter:
. prior - its prior, to be given its settings; the list owns it. May be `NULL`

  Options Database Key:
. -parameter_petscspace_degree k - the degree, of all fields

  Level: beginner

  Note:
  The prior of the first block has the options prefix `prior_`, and that of any other its name before that.

.seealso: `FathomParameterAddCells()`, `FathomParameterAddZones()`, `FathomParameterAddScalar()`, `FathomFormBindParameter()`
@*/
PetscErrorCode FathomParameterAddField(FathomParameter parameter, const char name[], PetscInt degree,
                                       FathomPrior *prior)
{
  FathomParameterBlock block = {.kind = FATHOM_KIND_FIELD};

  PetscFunctionBegin;
  PetscCall(CheckName(parameter, name));
  PetscCall(FathomDMCreateLagrange(parameter->mesh, "parameter", 1, degree, &block.dm));
  PetscCall(AddUnknown(parameter, name, 0, &block, prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterAddFaces - Adds a continuous field on labelled faces of the boundary to the unknowns, such as the friction at a bed

  Collective

  Input Parameters:
+ parameter - the list
. name      - the name of the block
. label     - the name of the label, such as "Face Sets", or `NULL` for the whole boundary
. n         - the number of its values
. ids       - the values
- degree    - the degree of the elements

  Output Parameter:
. prior - its prior, which lives on that surface and belongs to the list; may be `NULL`

  Level: beginner

  Note:
  Only densities on those faces can read it.

.seealso: `FathomParameterAddField()`, `FathomDMCreateOnFaces()`, `FathomFormAddBoundaryDensity()`
@*/
PetscErrorCode FathomParameterAddFaces(FathomParameter parameter, const char name[], const char label[], PetscInt n,
                                       const PetscInt ids[], PetscInt degree, FathomPrior *prior)
{
  FathomParameterBlock block = {.kind = FATHOM_KIND_FIELD};

  PetscFunctionBegin;
  PetscCall(CheckName(parameter, name));
  PetscCall(FathomDMCreateOnFaces(parameter->mesh, label, n, ids, degree, &block.dm));
  PetscCall(AddUnknown(parameter, name, 0, &block, prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterAddCells - Adds a value for each cell to the unknowns

  Collective

  Input Parameters:
+ parameter - the list
- name      - the block's name

  Output Parameter:
. prior - its prior; the list owns it. May be `NULL`

  Level: beginner

.seealso: `FathomParameterAddField()`, `FathomParameterAddZones()`
@*/
PetscErrorCode FathomParameterAddCells(FathomParameter parameter, const char name[], FathomPrior *prior)
{
  FathomParameterBlock block = {.kind = FATHOM_KIND_CELLS};

  PetscFunctionBegin;
  PetscCall(CheckName(parameter, name));
  PetscCall(FathomDMCreateCells(parameter->mesh, &block.dm));
  PetscCall(AddUnknown(parameter, name, 0, &block, prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell in several zones belongs to the smallest, as a lens within a layer does. */
static PetscErrorCode AssignCells(FathomParameter parameter, const char label[], PetscInt n, const PetscInt ids[],
                                  FathomParameterBlock *block)
{
  FathomCellShapes shapes;
  DMLabel          all, chosen;
  PetscInt         nLeft = 0, *counts;

  PetscFunctionBegin;
  PetscCall(PlexGetLabel(parameter->mesh, label, n, ids, &all));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "zones", &chosen));
  for (PetscInt z = 0; z < n; z++) {
    IS stratum;

    PetscCall(DMLabelGetStratumIS(all, ids[z], &stratum));
    if (stratum) PetscCall(DMLabelSetStratumIS(chosen, z, stratum));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(CellShapesSetUp(block->dm, &shapes));
  PetscCall(PetscMalloc1(shapes.nCells + shapes.nNeighbours, &block->zoneOf));
  PetscCall(PlexGetCellValues(block->dm, &shapes, chosen, block->zoneOf));
  PetscCall(PetscCalloc1(n + 1, &counts));
  for (PetscInt c = 0; c < shapes.nCells; c++) counts[block->zoneOf[c] + 1]++;
  PetscCall(CellShapesReset(&shapes));
  PetscCall(DMLabelDestroy(&chosen));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, counts, n + 1, MPIU_INT, MPI_SUM, parameter->hdr.comm));
  nLeft = counts[0];
  for (PetscInt z = 0; z < n; z++)
    PetscCheck(counts[z + 1], parameter->hdr.comm, PETSC_ERR_USER_INPUT,
               "The zone %s has no cell that is not in a smaller one; leave it out", block->zones.names[z]);
  PetscCall(PetscFree(counts));
  PetscCheck(!nLeft, parameter->hdr.comm, PETSC_ERR_USER_INPUT,
             "The zones must cover the mesh, but %" PetscInt_FMT " cells are in none", nLeft);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterAddZones - Adds a value for each of some groups of cells to the unknowns

  Collective

  Input Parameters:
+ parameter - the list
. name      - the block's name
. label     - the name of a label of the cells, such as "Cell Sets"
. n         - the number of zones, at most 10000
- ids       - their values in that label

  Output Parameter:
. prior - their prior, of type `FATHOMPRIORDIAGONAL`; the list owns it. May be `NULL`

  Level: beginner

  Note:
  The zones must cover the mesh. A cell in several belongs to the smallest. The first rank holds all the values, in the
  order of the ids.

.seealso: `FathomParameterAddField()`, `FathomMeshFindGroups()`
@*/
PetscErrorCode FathomParameterAddZones(FathomParameter parameter, const char name[], const char label[], PetscInt n,
                                       const PetscInt ids[], FathomPrior *prior)
{
  FathomParameterBlock block = {.kind = FATHOM_KIND_ZONES};

  PetscFunctionBegin;
  PetscCall(CheckName(parameter, name));
  PetscCheck(n > 0 && n <= MAX_ZONES, parameter->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "A parameter has 1 to %d zones, not %" PetscInt_FMT, MAX_ZONES, n);
  for (PetscInt z = 0; z < n; z++) {
    const char *group;
    FathomName  zone;

    PetscCall(MeshGetGroupName(parameter->mesh, label, ids[z], &group));
    if (group && NamesFind(&block.zones, group) < 0 && strlen(group) < sizeof(zone))
      PetscCall(PetscStrncpy(zone, group, sizeof(zone)));
    else PetscCall(PetscSNPrintf(zone, sizeof(zone), "%" PetscInt_FMT, ids[z]));
    PetscCall(NamesAdd(&block.zones, zone, NULL));
    PetscCheck(block.zones.n > z, parameter->hdr.comm, PETSC_ERR_USER_INPUT, "The zone %s is named twice", zone);
  }
  PetscCall(FathomDMCreateCells(parameter->mesh, &block.dm));
  PetscCall(AssignCells(parameter, label, n, ids, &block));
  PetscCall(AddUnknown(parameter, name, n, &block, prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterAddScalar - Adds one number to the unknowns

  Collective

  Input Parameters:
+ parameter - the list
- name      - its name

  Output Parameter:
. prior - its prior, of type `FATHOMPRIORDIAGONAL`; the list owns it. May be `NULL`

  Level: beginner

.seealso: `FathomParameterAddField()`, `FathomFormBindConstant()`, `FathomFormBindBoundaryValue()`, `FathomFormBindSourceScale()`
@*/
PetscErrorCode FathomParameterAddScalar(FathomParameter parameter, const char name[], FathomPrior *prior)
{
  PetscFunctionBegin;
  PetscCall(CheckName(parameter, name));
  PetscCall(AddUnknown(parameter, name, 1, &(FathomParameterBlock){.kind = FATHOM_KIND_SCALAR}, prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterAddKnown - Adds a field that is known, so that densities can read it as they read an unknown one

  Collective

  Input Parameters:
+ parameter - the list
. name      - the block's name
- field     - a global vector of a space of one component on the mesh; it is copied

  Level: intermediate

.seealso: `FathomFieldFill()`, `FathomFormBindParameter()`, `FathomDMCreateCells()`
@*/
PetscErrorCode FathomParameterAddKnown(FathomParameter parameter, const char name[], Vec field)
{
  FathomParameterBlock block = {.kind = FATHOM_KIND_KNOWN};
  FathomSpace          space = NULL;

  PetscFunctionBegin;
  PetscCall(CheckName(parameter, name));
  PetscCall(VecGetDM(field, &block.dm));
  if (block.dm) PetscCall(SpaceGet(block.dm, &space));
  PetscCheck(space && space->element.nComponents == 1, parameter->hdr.comm, PETSC_ERR_ARG_WRONG,
             "A known field must come from DMCreateGlobalVector(), and have one component");
  PetscCall(PetscObjectReference((PetscObject)block.dm));
  PetscCall(VecDuplicate(field, &block.values));
  PetscCall(VecCopy(field, block.values));
  PetscCall(ParameterAppend(parameter, name, &block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterFind(FathomParameter parameter, const char name[], FathomParameterBlock **block)
{
  const PetscInt b = NamesFind(&parameter->names, name);

  PetscFunctionBegin;
  PetscCheck(b >= 0, parameter->hdr.comm, PETSC_ERR_USER_INPUT, "There is no parameter \"%s\" among %s", name,
             NamesList(&parameter->names).text);
  *block = &parameter->blocks[b];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindUnknown(FathomParameter parameter, const char name[], FathomParameterBlock **block)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(parameter, FATHOM_PARAMETER_CLASSID, 1);
  PetscCall(ParameterFind(parameter, name, block));
  PetscCheck((*block)->prior, parameter->hdr.comm, PETSC_ERR_ARG_WRONG, "%s is known", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterSetUp(FathomParameter parameter)
{
  FathomPrior *priors;
  PetscMPIInt  size;
  VecType      type;
  PetscInt     n = 0, length = 0, first = 0;

  PetscFunctionBegin;
  if (parameter->prior) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_size(parameter->hdr.comm, &size));
  PetscCall(PetscMalloc1(parameter->nUnknown, &priors));
  for (FathomParameterBlock *block = parameter->blocks; block < parameter->blocks + parameter->names.n; block++) {
    if (!block->prior) continue;
    priors[n++]  = block->prior;
    block->start = length;
    PetscCall(VecGetLocalSize(block->values, &length));
    length += block->start;
  }
  PetscCallMPI(MPI_Scan(&length, &first, 1, MPIU_INT, MPI_SUM, parameter->hdr.comm));
  for (FathomParameterBlock *block = parameter->blocks; block < parameter->blocks + parameter->names.n; block++) {
    const PetscInt origin = first - length + block->start;

    PetscCall(PetscMalloc1(size, &block->origins));
    PetscCallMPI(MPI_Allgather(&origin, 1, MPIU_INT, block->origins, 1, MPIU_INT, parameter->hdr.comm));
  }
  PetscCall(DMGetVecType(parameter->mesh, &type));
  if (n == 1) PetscCall(PetscObjectReference((PetscObject)(parameter->prior = priors[0])));
  else PetscCall(PriorCreateComposite(parameter->hdr.comm, type, n, priors, &parameter->prior));
  PetscCall(PetscFree(priors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterGetPrior - Gets the prior of one block, or of all the unknowns

  Collective

  Input Parameters:
+ parameter - the list
- name      - that of a block, or `NULL` for the whole, after which no block can be added

  Output Parameter:
. prior - the prior, which the list owns; `FathomPriorGetMean()` gives a vector of its shape

  Level: intermediate

.seealso: `FathomParameterGetBlock()`, `FathomModelSetParameter()`
@*/
PetscErrorCode FathomParameterGetPrior(FathomParameter parameter, const char name[], FathomPrior *prior)
{
  FathomParameterBlock *block = NULL;

  PetscFunctionBegin;
  PetscCall(name ? FindUnknown(parameter, name, &block) : ParameterSetUp(parameter));
  *prior = block ? block->prior : parameter->prior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterGetUnknown - Gets the name of a block that is unknown

  Not Collective

  Input Parameters:
+ parameter - the parameter
- k         - which of them, from 0 in the order in which they were added

  Output Parameter:
. name - its name, or `NULL` if there are not so many

  Level: intermediate

.seealso: `FathomParameter`, `FathomParameterGetBlock()`, `FathomParameterGetPrior()`
@*/
PetscErrorCode FathomParameterGetUnknown(FathomParameter parameter, PetscInt k, const char *name[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(parameter, FATHOM_PARAMETER_CLASSID, 1);
  *name = NULL;
  for (PetscInt b = 0; b < parameter->names.n && !*name; b++) {
    if (parameter->blocks[b].prior && k-- == 0) *name = parameter->names.names[b];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transfer(FathomParameter parameter, const char name[], PetscBool get, Vec whole, Vec part)
{
  FathomParameterBlock *block = NULL;
  Vec                   like;

  PetscFunctionBegin;
  PetscCall(FindUnknown(parameter, name, &block));
  PetscCall(ParameterSetUp(parameter));
  like = parameter->nUnknown > 1 ? parameter->prior->parts->layout : block->values;
  PetscCall(VecCheckLike_Internal(whole, "The vector of all unknowns", like, "their prior's mean"));
  PetscCall(VecCheckLike_Internal(part, "The vector of a block", block->values, "its prior's mean"));
  PetscCall((get ? VecGetPart_Internal : VecSetPart_Internal)(whole, block->start, part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterGetBlock - Copies one block out of a vector of all unknowns, such as the MAP point

  Collective

  Input Parameters:
+ parameter - the list
. name      - that of the block
- whole     - the vector

  Output Parameter:
. part - a vector like the mean of the block's prior

  Level: beginner

.seealso: `FathomParameterSetBlock()`, `FathomParameterGetPrior()`
@*/
PetscErrorCode FathomParameterGetBlock(FathomParameter parameter, const char name[], Vec whole, Vec part)
{
  return Transfer(parameter, name, PETSC_TRUE, whole, part);
}

/*@C
  FathomParameterSetBlock - Copies one block into a vector of all unknowns

  Collective

  Input Parameters:
+ parameter - the list
. name      - that of the block
. whole     - the vector, whose other blocks stay
- part      - a vector like the mean of the block's prior

  Level: intermediate

.seealso: `FathomParameterGetBlock()`
@*/
PetscErrorCode FathomParameterSetBlock(FathomParameter parameter, const char name[], Vec whole, Vec part)
{
  return Transfer(parameter, name, PETSC_FALSE, whole, part);
}

/*@C
  FathomParameterSetBounds - Keeps a block of the MAP point between bounds

  Collective

  Input Parameters:
+ parameter - the list
. name      - that of the block
. lower     - a vector like the mean of the block's prior, which is copied; or `NULL` for none
- upper     - the same

  Level: intermediate

  Note:
  `FathomModelSetUpTao()` gives the bounds to its `Tao`. The Laplace approximation knows nothing of them.

.seealso: `FathomParameterGetPrior()`, `TaoSetVariableBounds()`
@*/
PetscErrorCode FathomParameterSetBounds(FathomParameter parameter, const char name[], Vec lower, Vec upper)
{
  const Vec             given[] = {lower, upper};
  FathomParameterBlock *block   = NULL;
  PetscReal             room    = 0;

  PetscFunctionBegin;
  PetscCall(FindUnknown(parameter, name, &block));
  for (int k = 0; k < 2; k++) {
    if (given[k]) PetscCall(VecCheckLike_Internal(given[k], "A bound", block->values, "the block"));
  }
  if (lower && upper) PetscCall(VecWAXPY(block->values, -1, lower, upper));
  if (lower && upper) PetscCall(VecMin(block->values, NULL, &room));
  PetscCheck(room >= 0, parameter->hdr.comm, PETSC_ERR_USER_INPUT, "The lower bound of %s lies above the upper", name);
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&block->bounds[k]));
    if (given[k]) PetscCall(VecDuplicate(block->values, &block->bounds[k]));
    if (given[k]) PetscCall(VecCopy(given[k], block->bounds[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCreateBounds(FathomParameter parameter, Vec bounds[2])
{
  PetscFunctionBegin;
  bounds[0] = bounds[1] = NULL;
  PetscCall(ParameterSetUp(parameter));
  for (FathomParameterBlock *block = parameter->blocks; block < parameter->blocks + parameter->names.n; block++) {
    for (int k = 0; k < 2 && (block->bounds[0] || block->bounds[1]); k++) {
      if (!bounds[k]) {
        PetscCall(PriorCreateVec(parameter->prior, &bounds[k]));
        PetscCall(VecSet(bounds[k], k ? PETSC_INFINITY : PETSC_NINFINITY));
      }
      if (block->bounds[k]) PetscCall(VecSetPart_Internal(bounds[k], block->start, block->bounds[k]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterView - Prints the blocks of a list of parameters

  Collective

  Input Parameters:
+ parameter - the list
- viewer    - the viewer, or `NULL` for standard output

  Level: intermediate

.seealso: `FathomParameterCreate()`
@*/
PetscErrorCode FathomParameterView(FathomParameter parameter, PetscViewer viewer)
{
  PetscBool ascii;
  PetscInt  n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(parameter, FATHOM_PARAMETER_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)parameter, &viewer, &ascii));
  for (PetscInt b = 0; b < parameter->names.n && ascii; b++) {
    const FathomParameterBlock *block = &parameter->blocks[b];

    PetscCall(VecGetSize(block->values, &n));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: %s, %" PetscInt_FMT " values%s\n", parameter->names.names[b],
                                     ParameterKinds[block->kind], n,
                                     block->bounds[0] || block->bounds[1] ? ", bounded" : ""));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomParameterDestroy - Destroys a list of parameters

  Collective

  Input Parameter:
. parameter - the list, or the address of `NULL`

  Level: beginner

.seealso: `FathomParameterCreate()`
@*/
PetscErrorCode FathomParameterDestroy(FathomParameter *parameter)
{
  PetscFunctionBegin;
  if (Dereference(parameter)) PetscFunctionReturn(PETSC_SUCCESS);
  for (FathomParameterBlock *block = (*parameter)->blocks; block < (*parameter)->blocks + (*parameter)->names.n;
       block++) {
    PetscCall(DMDestroy(&block->dm));
    PetscCall(FathomPriorDestroy(&block->prior));
    PetscCall(VecDestroy(&block->values));
    for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&block->bounds[k]));
    PetscCall(NamesReset(&block->zones));
    PetscCall(PetscFree(block->zoneOf));
    PetscCall(PetscFree(block->origins));
  }
  PetscCall(PetscFree((*parameter)->blocks));
  PetscCall(NamesReset(&(*parameter)->names));
  PetscCall(FathomPriorDestroy(&(*parameter)->prior));
  PetscCall(MatDestroy(&(*parameter)->interpolation));
  PetscCall(DMDestroy(&(*parameter)->mesh));
  PetscCall(PetscHeaderDestroy(parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}
