/* The points of VTK's linear, quadratic and Lagrange cells, and their numbering on a mesh. */
#include "src/io/lattice.h"
#include "src/fem/cells.h"
#include "src/fem/place.h"
#include "src/fem/dm.h"
#include "src/fem/faces.h"
#include <petsc/private/hashmap.h>

PETSC_HASH_MAP(FathomPointMap, PetscInt64, PetscInt, PetscHashInt64, PetscHashEqual, -1)

/* Steps along the axes are in entries 1 to 3. On a simplex, entry 0 makes them barycentric. */
typedef struct {
  PetscInt steps[4];
} Node;

/* Corners, edges, faces and then the inside, where each face and the inside is a smaller simplex. */
// NOLINTNEXTLINE(misc-no-recursion)
static Node *ListSimplex(int nCorners, const int corners[], PetscInt degree, Node base, Node *next)
{
  static const int edges[6][2] = {{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}};
  static const int faces[4][3] = {{0, 1, 3}, {2, 3, 1}, {0, 3, 2}, {0, 2, 1}};

  if (degree == 0) *next++ = base;
  if (degree <= 0) return next;
  for (int c = 0; c < nCorners; c++, next++) {
    *next = base;
    next->steps[corners[c]] += degree;
  }
  for (int e = 0; e < nCorners * (nCorners - 1) / 2; e++) {
    for (PetscInt i = 1; i < degree; i++, next++) {
      *next = base;
      next->steps[corners[edges[e][0]]] += degree - i;
      next->steps[corners[edges[e][1]]] += i;
    }
  }
  for (int f = 0; f < 4 && nCorners == 4; f++) {
    Node inner = base;

    for (int c = 0; c < 3; c++) inner.steps[faces[f][c]]++;
    next = ListSimplex(3, faces[f], degree - 3, inner, next);
  }
  for (int c = 0; c < nCorners; c++) base.steps[corners[c]]++;
  return ListSimplex(nCorners, corners, degree - nCorners, base, next);
}

/* Each part of the cell is named by its axes: at the start (0), at the end (1) or along the inside (*). */
static void ListTensor(PetscInt dim, PetscInt degree, Node *next)
{
  static const char *const parts[] = {
    "000 100 *00 ", "000 100 110 010 *00 1*0 *10 0*0 **0 ",
    "000 100 110 010 001 101 111 011 *00 1*0 *10 0*0 *01 1*1 *11 0*1 00* 10* 11* 01* 0** 1** *0* *1* **0 **1 *** ",
    /* In version 1.0 of the file format, Lagrange hexahedra have their last two edges the other way round. */
    "000 100 110 010 001 101 111 011 *00 1*0 *10 0*0 *01 1*1 *11 0*1 00* 10* 01* 11* 0** 1** *0* *1* **0 **1 *** "};

  for (const char *part = parts[dim - 1 + (dim == 3 && degree > 2)]; *part; part += 4) {
    PetscInt first[3], n[3];

    for (int d = 0; d < 3; d++) {
      first[d] = part[d] == '*' ? 1 : (part[d] - '0') * degree;
      n[d]     = part[d] == '*' ? degree - 1 : 1;
    }
    for (PetscInt i = 0; i < n[0] * n[1] * n[2]; i++)
      *next++ = (Node){{0, first[0] + i % n[0], first[1] + i / n[0] % n[1], first[2] + i / n[0] / n[1]}};
  }
}

/* How much a point takes of each corner, in integers that are the same in every cell around it. */
static uint64_t Weight(const FathomElement *element, PetscInt degree, Node point, Node corner)
{
  uint64_t weight = 1;

  for (PetscInt d = element->tensor; d <= element->dim; d++) {
    if (corner.steps[d]) weight *= (uint64_t)point.steps[d];
    else if (element->tensor) weight *= (uint64_t)(degree - point.steps[d]);
  }
  return weight;
}

static PetscInt FindNode(const FathomElement *element, const PetscReal xi[])
{
  for (PetscInt node = 0; node < element->nNodes; node++) {
    PetscReal distance = 0;

    for (PetscInt d = 0; d < element->dim; d++)
      distance += PetscAbsReal(element->nodes[node * element->dim + d] - xi[d]);
    if (distance < PETSC_SQRT_MACHINE_EPSILON) return node;
  }
  return -1;
}

/* The finalizer of SplitMix64. */
static uint64_t Mix(uint64_t z)
{
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
  z = (z ^ z >> 27) * 0x94d049bb133111ebU;
  return z ^ z >> 31;
}

static PetscBool IsAt(const FathomLattice *lattice, PetscInt point, const PetscReal x[], PetscReal tolerance)
{
  const PetscReal *y = &lattice->x[3 * (size_t)point];

  return (PetscBool)(PetscAbsReal(y[0] - x[0]) + PetscAbsReal(y[1] - x[1]) + PetscAbsReal(y[2] - x[2]) <= tolerance);
}

static PetscInt Append(FathomLattice *lattice, const PetscReal x[], PetscInt64 place)
{
  lattice->sources[lattice->nPoints] = place;
  for (int d = 0; d < 3; d++) lattice->x[3 * (size_t)lattice->nPoints + d] = x[d];
  return lattice->nPoints++;
}

/* Finds a point of this key and position, or adds one. The two ends of a periodic mesh differ in position alone. */
static PetscErrorCode AddPoint(FathomLattice *lattice, PetscFathomPointMap map, uint64_t key, const PetscReal x[],
                               PetscReal tolerance, PetscInt64 place)
{
  PetscInt point;

  PetscFunctionBegin;
  for (;; key++) {
    PetscCall(PetscFathomPointMapGet(map, (PetscInt64)key, &point));
    if (point < 0 || IsAt(lattice, point, x, tolerance)) break;
  }
  if (point < 0) PetscCall(PetscFathomPointMapSet(map, (PetscInt64)key, point = Append(lattice, x, place)));
  lattice->connectivity[place] = point;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A point is known by the dofs at the corners of its cell and its weights of them, however the cell is turned. Most are nodes,
  and are found faster by their own dofs.
*/
static PetscErrorCode NumberPoints(FathomSpace space, const FathomCellShapes *shapes, PetscBool joined, PetscBool apart,
                                   const Node nodes[], FathomLattice *lattice)
{
  const FathomElement *element = &space->element;
  const PetscInt       n = lattice->nPerCell, nCorners = DMPolytopeTypeGetNumVertices(element->shape);
  PetscInt            *elementNodes, *atDofs; /* the second counts the points from 1 */
  PetscReal           *table;
  uint64_t            *weights;
  PetscFathomPointMap  map;

  PetscFunctionBegin;
  PetscCall(LatticeTabulate(lattice, &shapes->element, &table));
  PetscCall(PetscMalloc1(n * nCorners, &weights));
  for (PetscInt i = 0; i < n * nCorners; i++)
    weights[i] = Weight(element, lattice->degree, nodes[i / nCorners], nodes[i % nCorners]);
  PetscCall(PetscCalloc2(n, &elementNodes, space->nOwned + space->nGhosts + space->nConstrained, &atDofs));
  for (PetscInt i = 0; i < n; i++) elementNodes[i] = apart ? -1 : FindNode(element, &lattice->xi[3 * i]);
  PetscCall(PetscFathomPointMapCreate(&map));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    const PetscReal *corner = CellShapesNodes(shapes, cell);
    const int       *dofs   = SpaceDofsAt(space, PlaceOfCell(space->nCells, cell));
    PetscReal        size   = 0;
    uint64_t         ids[8];

    for (PetscInt d = 0; d < element->dim; d++) size += PetscAbsReal(corner[element->dim + d] - corner[d]);
    /* Cells that are apart share no points. */
    for (PetscInt c = 0; c < nCorners; c++)
      ids[c] = Mix(elementNodes[c] < 0 ? ~(8 * (uint64_t)cell + (uint64_t)c)
                                       : (uint64_t)dofs[(size_t)elementNodes[c] * FATHOM_BATCH] + 1);
    for (PetscInt i = 0; i < n; i++) {
      const PetscInt64 place = (PetscInt64)cell * n + i;
      PetscInt *const  known = elementNodes[i] < 0 ? NULL : &atDofs[dofs[(size_t)elementNodes[i] * FATHOM_BATCH]];
      PetscReal        x[3]  = {0};
      uint64_t         key   = 0;

      if (!known || !*known || joined) CellShapesMap(shapes, cell, &table[i * shapes->element.nNodes], NULL, x, NULL);
      if (known && !*known) *known = 1 + Append(lattice, x, place);
      if (known && (!joined || IsAt(lattice, *known - 1, x, 1e-6 * size))) lattice->connectivity[place] = *known - 1;
      else {
        for (PetscInt c = 0; c < nCorners; c++) key += weights[i * nCorners + c] * ids[c];
        PetscCall(AddPoint(lattice, map, key, x, 1e-6 * size, place));
      }
    }
  }
  PetscCall(PetscFree2(elementNodes, atDofs));
  PetscCall(PetscFathomPointMapDestroy(&map));
  PetscCall(PetscFree(weights));
  PetscCall(PetscFree(table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* VTK gives a mirrored cell a negative volume. Exchanging its first two axes turns it right. */
static PetscErrorCode Orient(const FathomCellShapes *shapes, const Node nodes[], FathomLattice *lattice)
{
  const FathomElement *element = &shapes->element;
  const PetscReal      middle  = element->tensor ? 0 : 2.0 / (PetscReal)(element->dim + 1) - 1;
  const PetscInt       n       = lattice->nPerCell;
  PetscReal           *values, *gradients;
  PetscInt            *mirror;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(element->nNodes, &values, element->nNodes * element->dim, &gradients, n, &mirror));
  ElementTabulate(element, (const PetscReal[]){middle, middle, middle}, values, gradients);
  for (PetscInt i = 0; i < n; i++) {
    const PetscInt *steps = nodes[i].steps;
    const Node      image = {{steps[0], steps[2], steps[1], steps[3]}};

    while (memcmp(&nodes[mirror[i]], &image, sizeof(image)) != 0) mirror[i]++;
  }
  for (PetscInt cell = 0; cell < lattice->nCells; cell++) {
    PetscInt64 *points = &lattice->connectivity[(size_t)cell * n];

    if (CellShapesSign(shapes, cell, gradients) >= 0) continue;
    for (PetscInt i = 0; i < n; i++) {
      const PetscInt64 point = points[i];

      if (mirror[i] <= i) continue;
      points[i]         = points[mirror[i]];
      points[mirror[i]] = point;
    }
  }
  PetscCall(PetscFree3(values, gradients, mirror));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the lattice its kind of cells and room for n of them, and lists their points for PetscFree(). */
static PetscErrorCode Allocate(PetscInt dim, PetscBool tensor, PetscInt degree, PetscInt nCells, PetscInt perMeshCell,
                               FathomLattice *lattice, Node *nodes[])
{
  /* [dimension][tensor][linear, quadratic or higher] */
  static const uint8_t types[3][2][3] = {{{0}, {3, 21, 68}}, {{5, 22, 69}, {9, 28, 70}}, {{10, 24, 71}, {12, 29, 72}}};
  PetscInt             n              = 1;

  PetscFunctionBegin;
  for (PetscInt d = 1; d <= dim; d++) n = tensor ? n * (degree + 1) : n * (degree + d) / d;
  *lattice         = (FathomLattice){.degree = degree, .nPerCell = n, .nCells = nCells, .nPlaces = perMeshCell * n};
  lattice->vtkType = types[dim - 1][tensor][PetscMin(degree, 3) - 1];
  PetscCall(PetscMalloc1(n, nodes));
  if (tensor) ListTensor(dim, degree, *nodes);
  else (void)ListSimplex((int)dim + 1, (const int[]){0, 1, 2, 3}, degree, (Node){{0}}, *nodes);
  /* Of the room for the points, only the pages that they fill are touched. */
  const size_t most = (size_t)nCells * n;

  PetscCall(PetscMalloc2(3 * lattice->nPlaces, &lattice->xi, most, &lattice->sources));
  PetscCall(PetscMalloc2(most, &lattice->connectivity, 3 * most, &lattice->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpCells(DM dm, FathomSpace space, const FathomCellShapes *shapes, PetscInt degree,
                                 FathomLattice *lattice)
{
  FathomSpace finest = space;
  PetscBool   apart  = PETSC_FALSE;
  PetscInt    nPairings;
  Node       *nodes;
  Vec         ofCells;

  PetscFunctionBegin;
  for (PetscInt f = 0; f < space->nFields; f++) {
    if (space->fields[f]->element.degree > finest->element.degree) finest = space->fields[f];
    apart |= !space->fields[f]->element.continuous;
  }
  PetscCall(Allocate(space->element.dim, space->element.tensor, degree, space->nCells, 1, lattice, &nodes));
  for (PetscInt i = 0; i < lattice->nPerCell; i++) {
    for (int a = 0; a < 3; a++) lattice->xi[3 * i + a] = 2 * (PetscReal)nodes[i].steps[1 + a] / (PetscReal)degree - 1;
  }
  /* Only where cells have coordinates of their own, or faces are paired, can a dof have two positions. */
  PetscCall(DMGetCellCoordinatesLocal(dm, &ofCells));
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &nPairings, NULL));
  PetscCall(NumberPoints(finest, shapes, ofCells || nPairings, apart, nodes, lattice));
  if (space->element.dim > 1) PetscCall(Orient(shapes, nodes, lattice));
  PetscCall(PetscFree(nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each face has points of its own. */
static PetscErrorCode SetUpFaces(DM dm, const FathomGroups *groups, const FathomCellShapes *shapes, PetscInt degree,
                                 FathomLattice *lattice)
{
  const PetscInt dim = shapes->element.dim;
  FathomFaces    faces;
  unsigned char *marks;
  PetscReal     *table;
  PetscInt       nFaces = 0;
  Node          *nodes;

  PetscFunctionBegin;
  PetscCall(FacesDescribe(shapes->element.shape, &faces));
  PetscCall(PetscCalloc1(shapes->nCells + 1, &marks));
  PetscCall(PlexSelect(dm, shapes, PETSC_TRUE, groups->label, groups->n, groups->ids, marks));
  for (PetscInt k = 0; k < shapes->nCells * faces.n; k++) nFaces += marks[k / faces.n] >> k % faces.n & 1;
  PetscCall(Allocate(dim - 1, (PetscBool)(faces.nCorners != 3), degree, nFaces, faces.n, lattice, &nodes));
  for (PetscInt k = 0; k < 3 * lattice->nPlaces; k++) {
    const PetscInt *steps = nodes[k / 3 % lattice->nPerCell].steps, face = k / 3 / lattice->nPerCell;
    const PetscReal origin = faces.corners[face][0][k % 3];

    lattice->xi[k] = origin + ((PetscReal)steps[1] * (faces.corners[face][1][k % 3] - origin) +
                               (PetscReal)steps[2] * (faces.corners[face][faces.nCorners - 1][k % 3] - origin)) /
                                (PetscReal)degree;
  }
  PetscCall(LatticeTabulate(lattice, &shapes->element, &table));
  for (PetscInt cell = 0; cell < shapes->nCells; cell++) {
    for (PetscInt place = 0; marks[cell] && place < lattice->nPlaces; place++) {
      PetscReal x[3] = {0};

      if (!(marks[cell] >> place / lattice->nPerCell & 1)) continue;
      CellShapesMap(shapes, cell, &table[place * shapes->element.nNodes], NULL, x, NULL);
      const PetscInt point = Append(lattice, x, (PetscInt64)cell * lattice->nPlaces + place);

      lattice->connectivity[point] = point;
    }
  }
  PetscCall(PetscFree(table));
  PetscCall(PetscFree(nodes));
  PetscCall(PetscFree(marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeSetUp(DM dm, FathomLattice *lattice)
{
  const FathomGroups *faces;
  FathomSpace         space;
  FathomCellShapes    shapes;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(DMGetFaces_Internal(dm, &faces));
  const PetscInt degree = PetscMax(SpaceDegree(space), shapes.element.degree);

  PetscCall(faces ? SetUpFaces(dm, faces, &shapes, degree, lattice) : SetUpCells(dm, space, &shapes, degree, lattice));
  PetscCall(MeshEmbed(dm, PETSC_TRUE, lattice->nPoints, lattice->x));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeForgetCells(FathomLattice *lattice)
{
  return PetscFree2(lattice->connectivity, lattice->x);
}

PetscErrorCode LatticeReset(FathomLattice *lattice)
{
  PetscFunctionBegin;
  PetscCall(LatticeForgetCells(lattice));
  PetscCall(PetscFree2(lattice->xi, lattice->sources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeTabulate(const FathomLattice *lattice, const FathomElement *element, PetscReal *table[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(lattice->nPlaces * element->nNodes, table));
  for (PetscInt i = 0; i < lattice->nPlaces; i++)
    ElementTabulate(element, &lattice->xi[3 * i], &(*table)[i * element->nNodes], NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}
