/* The cells of a DMPlex that a rank owns, and their shapes. */
#include "src/fem/cells.h"
#include "src/fem/closures.h"
#include "src/fem/jacobian.h"

static const char key[] = "FathomCellShapes";

PetscErrorCode PlexGetOwnedCells(DM dm, PetscInt *nCells, PetscInt *cells[])
{
  PetscSF         sf;
  const PetscInt *leaves;
  PetscInt        start, end, nLeaves, n = 0;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PetscCall(PetscMalloc1(end - start, cells));
  for (PetscInt c = start; c < end; c++) (*cells)[c - start] = c;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &nLeaves, &leaves, NULL));
  for (PetscInt i = 0; i < nLeaves; i++) {
    const PetscInt point = leaves ? leaves[i] : i;

    if (point >= start && point < end) (*cells)[point - start] = -1;
  }
  for (PetscInt i = 0; i < end - start; i++) {
    if ((*cells)[i] >= 0) (*cells)[n++] = (*cells)[i];
  }
  *nCells = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetCells(DM dm, PetscInt *nCells, PetscInt *nNeighbours, PetscInt *cells[])
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(PlexGetOwnedCells(dm, nCells, cells));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  *nNeighbours = 0;
  for (PetscInt cell = start, next = 0; cell < end && *nCells < end - start; cell++) {
    const PetscInt *faces, *sides;
    PetscInt        nFaces, nSides, found = -1;

    if (next < *nCells && (*cells)[next] == cell) {
      next++;
      continue;
    }
    PetscCall(DMPlexGetConeSize(dm, cell, &nFaces));
    PetscCall(DMPlexGetCone(dm, cell, &faces));
    for (PetscInt f = 0; f < nFaces && found < 0; f++) {
      PetscCall(DMPlexGetSupportSize(dm, faces[f], &nSides));
      PetscCall(DMPlexGetSupport(dm, faces[f], &sides));
      for (PetscInt k = 0; k < nSides && found < 0; k++) PetscCall(PetscFindInt(sides[k], *nCells, *cells, &found));
    }
    if (found >= 0) (*cells)[*nCells + (*nNeighbours)++] = cell;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetShape(DM dm, DMPolytopeType *shape)
{
  PetscInt start, end, alike, range[2] = {PETSC_INT_MAX, -1};
  DMLabel  label;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  if (end > start) {
    PetscCall(DMPlexGetCellType(dm, start, shape));
    PetscCall(DMPlexGetCellTypeLabel(dm, &label));
    PetscCall(DMLabelGetStratumSize(label, *shape, &alike));
    range[0] = *shape;
    range[1] = alike == end - start ? *shape : DM_NUM_POLYTOPES;
  }
  PetscCall(PetscGlobalMinMaxInt(PetscObjectComm((PetscObject)dm), range, range));
  *shape = range[0] == range[1] ? (DMPolytopeType)range[0] : DM_POLYTOPE_UNKNOWN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Coordinates that have no PetscFE are those of the vertices. */
static PetscErrorCode SetUpCoordinateElement(DM dm, DMPolytopeType shape, FathomElement *element)
{
  DM           coordinates;
  PetscObject  field = NULL;
  PetscClassId id    = 0;
  PetscInt     nFields;
  PetscFE      fe;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMGetNumFields(coordinates, &nFields));
  if (nFields) PetscCall(DMGetField(coordinates, 0, NULL, &field));
  if (field) PetscCall(PetscObjectGetClassId(field, &id));
  if (field && id == PETSCFE_CLASSID) {
    PetscCall(ElementSetUp((PetscFE)field, element));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(shape), DMPolytopeTypeGetDim(shape),
                                        shape, 1, PETSC_DETERMINE, &fe));
  PetscCall(ElementSetUp(fe, element));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Describes the first cell whose coordinates do not fit, if there is one. */
static PetscErrorCode ReadNodes(DM dm, FathomCellShapes *shapes, char fault[FATHOM_MESSAGE_LENGTH])
{
  const PetscInt     dim = shapes->element.dim, nNodes = shapes->element.nNodes;
  const PetscScalar *values;
  FathomClosures     closures = NULL;
  PetscSection       section, anchors;
  DM                 cdm;
  Vec                coordinates, ofCells;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDM(dm, &cdm));
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(DMGetCellCoordinatesLocal(dm, &ofCells));
  PetscCall(DMPlexGetAnchors(cdm, &anchors, NULL));
  if (!ofCells && !anchors) PetscCall(ClosuresCreate(cdm, section, &closures));
  PetscCall(VecGetArrayRead(coordinates, &values));
  for (PetscInt c = 0; c < shapes->nCells + shapes->nNeighbours && !fault[0]; c++) {
    const PetscInt    *offsets = NULL;
    const PetscScalar *array;
    PetscScalar       *closure = NULL;
    PetscInt           size;
    PetscBool          own;

    if (closures) PetscCall(ClosuresGet(closures, shapes->cells[c], &size, &offsets));
    else PetscCall(DMPlexGetCellCoordinates(dm, shapes->cells[c], &own, &size, &array, &closure));
    if (size != nNodes * dim)
      PetscCall(PetscSNPrintf(fault, FATHOM_MESSAGE_LENGTH,
                              "Cell %" PetscInt_FMT " has %" PetscInt_FMT
                              " coordinates, which do not fit the coordinate element",
                              shapes->cells[c], size));
    for (PetscInt node = 0; node < nNodes && !fault[0]; node++) {
      for (PetscInt axis = 0; axis < dim; axis++) {
        const PetscInt place = shapes->element.closure[axis * nNodes + node];

        shapes->nodes[((size_t)c * nNodes + node) * dim + axis] = closures ? values[offsets[place]] : closure[place];
      }
    }
    if (!closures) PetscCall(DMPlexRestoreCellCoordinates(dm, shapes->cells[c], &own, &size, &array, &closure));
  }
  PetscCall(VecRestoreArrayRead(coordinates, &values));
  PetscCall(ClosuresDestroy(&closures));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadShapes(DM dm, FathomCellShapes *shapes)
{
  const MPI_Comm       comm    = PetscObjectComm((PetscObject)dm);
  const FathomElement *element = &shapes->element;
  DMPolytopeType       shape;
  PetscInt             dim, embedding;
  char                 fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embedding));
  PetscCheck(dim == embedding, comm, PETSC_ERR_SUP,
             "The mesh has %" PetscInt_FMT " dimensions but %" PetscInt_FMT
             " coordinates; embedded meshes are not supported",
             dim, embedding);
  PetscCall(PlexGetShape(dm, &shape));
  PetscCheck(shape != DM_POLYTOPE_UNKNOWN, comm, PETSC_ERR_SUP, "The mesh must have cells, and all of one shape");
  PetscCall(SetUpCoordinateElement(dm, shape, &shapes->element));
  PetscCall(PlexGetCells(dm, &shapes->nCells, &shapes->nNeighbours, &shapes->cells));
  PetscCall(PetscMalloc1((size_t)(shapes->nCells + shapes->nNeighbours) * element->nNodes * dim, &shapes->nodes));
  PetscCall(ReadNodes(dm, shapes, fault));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_SUP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reading the closures is slow, so the shapes stay with the coordinates, which clones share, until these change. */
typedef struct {
  FathomCellShapes shapes;
  PetscInt64       stamp[5];
  PetscBool        read; /* if not, the shapes have their token alone */
} Kept;

static PetscErrorCode KeptFree(FathomCtxAddress address)
{
  Kept *kept = *(Kept **)address;

  PetscFunctionBegin;
  PetscCall(ElementReset(&kept->shapes.element));
  PetscCall(PetscFree(kept->shapes.cells));
  PetscCall(PetscFree(kept->shapes.nodes));
  PetscCall(PetscContainerDestroy(&kept->shapes.token));
  PetscCall(PetscFree(kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the coordinates shapes that are yet to be read: those of an earlier token and stamp, or new ones. */
static PetscErrorCode Keep(Vec coordinates, const Kept *earlier, Kept **kept)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(kept));
  if (earlier) {
    PetscCall(PetscObjectReference((PetscObject)((*kept)->shapes.token = earlier->shapes.token)));
    PetscCall(PetscArraycpy((*kept)->stamp, earlier->stamp, 5));
  } else PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &(*kept)->shapes.token));
  PetscCall(HandleCreate(PETSC_COMM_SELF, *kept, KeptFree, &(*kept)->shapes.handle));
  PetscCall(PetscObjectCompose((PetscObject)coordinates, key, (PetscObject)(*kept)->shapes.handle));
  PetscCall(PetscObjectDereference((PetscObject)(*kept)->shapes.handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What tells one mesh, in one position, from any other. */
static PetscErrorCode GetStamp(DM dm, Vec coordinates, PetscInt64 stamp[5])
{
  PetscSection section;
  Vec          ofCells;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(stamp, 5));
  PetscCall(PetscObjectStateGet((PetscObject)coordinates, &stamp[0]));
  PetscCall(DMPlexGetConeSection(dm, &section));
  PetscCall(PetscObjectGetId((PetscObject)section, &stamp[1]));
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(PetscObjectGetId((PetscObject)section, &stamp[2]));
  PetscCall(DMGetCellCoordinatesLocal(dm, &ofCells));
  if (ofCells) PetscCall(PetscObjectGetId((PetscObject)ofCells, &stamp[3]));
  if (ofCells) PetscCall(PetscObjectStateGet((PetscObject)ofCells, &stamp[4]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellShapesSetUp(DM dm, FathomCellShapes *shapes)
{
  Kept      *kept;
  Vec        coordinates;
  PetscInt64 stamp[5];
  PetscBool  current = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(DMGetCellCoordinatesLocalSetUp(dm));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCheck(coordinates, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONGSTATE, "The mesh has no coordinates");
  PetscCall(PetscObjectContainerQuery((PetscObject)coordinates, key, (void **)&kept));
  PetscCall(GetStamp(dm, coordinates, stamp));
  if (kept) PetscCall(PetscArraycmp(stamp, kept->stamp, 5, &current));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &current, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)dm)));
  if (!kept || !current) PetscCall(Keep(coordinates, NULL, &kept));
  if (!kept->read) {
    PetscCall(ReadShapes(dm, &kept->shapes));
    kept->read = PETSC_TRUE;
    PetscCall(GetStamp(dm, coordinates, kept->stamp));
  }
  *shapes = kept->shapes;
  PetscCall(PetscObjectReference((PetscObject)shapes->handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellShapesForget(DM dm)
{
  Kept *kept = NULL;
  Vec   coordinates;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  if (coordinates) PetscCall(PetscObjectContainerQuery((PetscObject)coordinates, key, (void **)&kept));
  if (kept) PetscCall(Keep(coordinates, kept, &kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellShapesReset(FathomCellShapes *shapes)
{
  PetscFunctionBegin;
  PetscCall(PetscContainerDestroy(&shapes->handle));
  PetscCall(PetscMemzero(shapes, sizeof(*shapes)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Differences from the first node keep their digits in a mesh that lies far from the origin. */
static inline void Combine(PetscInt dim, PetscInt n, const PetscReal nodes[], PetscInt width, const PetscReal table[],
                           PetscReal result[])
{
  PetscReal sums[9] = {0};

  for (PetscInt node = 1; node < n; node++) {
    for (PetscInt i = 0; i < dim; i++) {
      for (PetscInt j = 0; j < width; j++)
        sums[i * width + j] += (nodes[node * dim + i] - nodes[i]) * table[node * width + j];
    }
  }
  for (PetscInt k = 0; k < dim * width; k++) result[k] = sums[k];
}

void CellShapesMapFromFirst(const FathomCellShapes *shapes, PetscInt cell, const PetscReal values[],
                            const PetscReal gradients[], PetscReal x[], PetscReal jacobian[])
{
  const PetscInt   dim = shapes->element.dim, n = shapes->element.nNodes;
  const PetscReal *nodes = CellShapesNodes(shapes, cell);

  if (x) Combine(dim, n, nodes, 1, values, x);
  if (jacobian && dim == 3) Combine(3, n, nodes, 3, gradients, jacobian); /* unrolled */
  else if (jacobian) Combine(dim, n, nodes, dim, gradients, jacobian);
}

void CellShapesMap(const FathomCellShapes *shapes, PetscInt cell, const PetscReal values[], const PetscReal gradients[],
                   PetscReal x[], PetscReal jacobian[])
{
  CellShapesMapFromFirst(shapes, cell, values, gradients, x, jacobian);
  for (PetscInt i = 0; x && i < shapes->element.dim; i++) x[i] += CellShapesNodes(shapes, cell)[i];
}

int CellShapesSign(const FathomCellShapes *shapes, PetscInt cell, const PetscReal gradients[])
{
  PetscReal jacobian[9] = {0}, adjugate[9] = {0}, determinant;

  CellShapesMap(shapes, cell, NULL, gradients, NULL, jacobian);
  Adjugate((int)shapes->element.dim, jacobian, adjugate, determinant);
  return PetscSign(determinant);
}
