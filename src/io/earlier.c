/* A field of an earlier run, from the VTU file that it wrote, as a map on any other mesh. */
#include "src/io/map.h"
#include "src/fem/cellsearch.h"
#include "src/fem/dm.h"
#include "src/io/guard.h"
#include "src/io/table.h"
#include "src/io/vtu.h"

typedef struct {
  size_t  n, width; /* numbers in all, and for a point */
  double *values;
} Array;

typedef struct {
  DM               dm; /* of degree 1, on the corners of the file's cells */
  FathomSpace      space;
  FathomCellSearch search;
  PetscInt         nVertices;                 /* a profile has no DM, and two of these for each segment */
  PetscReal       *x, *reach, *values, *dofs; /* by vertex, but for the last; the reach is the size of its cells */
} Earlier;

/* Decodes base64 in place, and returns the number of bytes. */
static size_t Decode(char *text)
{
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  size_t            n        = 0;
  unsigned          bits = 0, count = 0;

  for (const char *at = text, *digit; *at && (digit = strchr(digits, *at)); at++) {
    bits = bits << 6 | (unsigned)(digit - digits);
    if ((count += 6) >= 8) text[n++] = (char)(bits >> (count -= 8));
  }
  return n;
}

/* Leaves an array empty if the file lacks it, or has less of it than it says. */
static PetscErrorCode ReadArray(const char text[], const char name[], Array *array)
{
  char        key[300], *bytes;
  const char *at, *type, *start;
  uint64_t    size = 0;

  PetscFunctionBegin;
  *array = (Array){.width = 1};
  PetscCall(PetscSNPrintf(key, sizeof(key), "\" Name=\"%s\" ", name));
  if (!(at = strstr(text, key)) || !(start = strchr(at, '\n'))) PetscFunctionReturn(PETSC_SUCCESS);
  for (type = at; type > text && type[-1] != '"';) type--;
  if (at[strlen(key)] == 'N')
    array->width = PetscMax(strtoul(at + strlen(key) + strlen("NumberOfComponents=\""), NULL, 10), 1);
  const size_t length = strcspn(++start, "\n"), item = *type == 'U' ? 1 : at[-1] == '2' ? 4 : 8;

  PetscCall(PetscCalloc1(length + sizeof(size) + 1, &bytes));
  PetscCall(PetscMemcpy(bytes, start, length));
  const size_t decoded = Decode(bytes);

  PetscCall(PetscMemcpy(&size, bytes, sizeof(size)));
  if (decoded >= sizeof(size) && size == decoded - sizeof(size)) array->n = size / item;
  PetscCall(PetscMalloc1(array->n, &array->values));
  for (size_t i = 0; i < array->n; i++) {
    union {
      double  real;
      int64_t wide;
      int32_t narrow;
      uint8_t byte;
    } number = {0};

    memcpy(&number, bytes + sizeof(size) + i * item, item);
    array->values[i] = *type == 'F' ? number.real
                       : item == 8  ? (double)number.wide
                       : item == 4  ? (double)number.narrow
                                    : number.byte;
  }
  PetscCall(PetscFree(bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static DMPolytopeType ShapeOf(int type)
{
  if (type == 3 || type == 21 || type == 68) return DM_POLYTOPE_SEGMENT;
  if (type == 5 || type == 22 || type == 69) return DM_POLYTOPE_TRIANGLE;
  if (type == 9 || type == 28 || type == 70) return DM_POLYTOPE_QUADRILATERAL;
  if (type == 10 || type == 24 || type == 71) return DM_POLYTOPE_TETRAHEDRON;
  return type == 12 || type == 29 || type == 72 ? DM_POLYTOPE_HEXAHEDRON : DM_POLYTOPE_UNKNOWN;
}

enum { POINTS, CONNECTIVITY, TYPES, FIELD, NUM_ARRAYS };

/* Numbers the corners of the cells, which are their first points. */
static PetscErrorCode TakeCorners(const Array arrays[], DMPolytopeType shape, FathomMap *map, PetscInt cells[])
{
  Earlier       *earlier = map->data;
  const size_t   nPoints = arrays[FIELD].n, perCell = arrays[CONNECTIVITY].n / arrays[TYPES].n;
  const PetscInt dim = map->dim, nCorners = DMPolytopeTypeGetNumVertices(shape);
  PetscInt      *vertices; /* by point, from 1 */

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(nPoints, &vertices));
  PetscCall(PetscCalloc4(nPoints * dim, &earlier->x, nPoints, &earlier->reach, nPoints, &earlier->values, nPoints,
                         &earlier->dofs));
  for (size_t cell = 0; cell < arrays[TYPES].n; cell++) {
    PetscInt *corners = &cells[cell * nCorners];

    for (PetscInt k = 0; k < nCorners; k++) {
      const size_t point = (size_t)arrays[CONNECTIVITY].values[cell * perCell + k];

      if (!vertices[point]) vertices[point] = ++earlier->nVertices;
      corners[k]                  = vertices[point] - 1;
      earlier->values[corners[k]] = arrays[FIELD].values[point];
      for (PetscInt a = 0; a < dim; a++)
        earlier->x[corners[k] * dim + a] = arrays[POINTS].values[3 * point + (dim == 2 ? map->axes[a] : a)];
    }
    for (PetscInt k = 0; k < nCorners * nCorners; k++) {
      const PetscInt v = corners[k / nCorners], w = corners[k % nCorners];

      for (PetscInt a = 0; a < dim; a++)
        earlier->reach[v] =
          PetscMax(earlier->reach[v], PetscAbsReal(earlier->x[v * dim + a] - earlier->x[w * dim + a]));
    }
    PetscCall(DMPlexInvertCell(shape, corners));
  }
  PetscCall(PetscFree(vertices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(const Array arrays[], DMPolytopeType shape, FathomMap *map)
{
  Earlier       *earlier = map->data;
  const PetscInt nCells = (PetscInt)arrays[TYPES].n, nCorners = DMPolytopeTypeGetNumVertices(shape);
  PetscSection   section;
  PetscInt      *cells;
  DM             mesh;

  PetscFunctionBegin;
  map->dim = DMPolytopeTypeGetDim(shape);
  PetscCall(PetscMalloc1((size_t)nCells * nCorners, &cells));
  PetscCall(TakeCorners(arrays, shape, map, cells));
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_SELF, map->dim, nCells, earlier->nVertices, nCorners, PETSC_TRUE,
                                          cells, map->dim, earlier->x, &mesh));
  PetscCall(PetscFree(cells));
  PetscCall(DMCreateSpace_Internal(mesh, 1, 1, PETSC_TRUE, &earlier->dm));
  PetscCall(DMDestroy(&mesh));
  PetscCall(SpaceGet(earlier->dm, &earlier->space));
  PetscCall(CellSearchSetUp(earlier->dm, &earlier->search));
  PetscCall(DMGetGlobalSection(earlier->dm, &section));
  for (PetscInt v = 0, dof; v < earlier->nVertices; v++) {
    PetscCall(PetscSectionGetOffset(section, nCells + v, &dof));
    earlier->dofs[dof] = earlier->values[v];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sample(FathomMap *map, const PetscReal x[], PetscBool classes, PetscReal *value, char fault[])
{
  Earlier              *earlier = map->data;
  const FathomElement  *element = &earlier->space->element;
  const FathomCellPoint point   = CellSearchFind(&earlier->search, x);
  PetscReal             weights[8], least = PETSC_MAX_REAL;
  PetscInt              nearest = 0;

  PetscFunctionBegin;
  if (point.cell >= 0) {
    ElementTabulate(element, point.xi, weights, NULL);
    for (PetscInt i = 0; i < element->nNodes; i++) nearest = weights[i] > weights[nearest] ? i : nearest;
    const PetscReal base = earlier->dofs[SpaceDof(earlier->space, point.cell, 0, nearest)];

    *value = base;
    for (PetscInt i = 0; i < element->nNodes && !classes; i++)
      *value += weights[i] * (earlier->dofs[SpaceDof(earlier->space, point.cell, 0, i)] - base);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* Two meshes of a curved domain never have quite the same boundary. */
  for (PetscInt v = 0; v < earlier->nVertices; v++) {
    PetscReal square = 0;

    for (PetscInt a = 0; a < map->dim; a++) square += PetscSqr(earlier->x[v * map->dim + a] - x[a]);
    if (square < least) nearest = v;
    least = PetscMin(least, square);
  }
  if (least <= PetscSqr(earlier->reach[nearest])) *value = earlier->values[nearest];
  else MapFail(fault, "its mesh ends more than a cell away");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The file of a parameter on faces is seen from above, so one face must not hide another. */
static void CheckInPlan(Earlier *earlier, char fault[])
{
  const FathomCellShapes *shapes = &earlier->search.shapes;
  const PetscInt          n      = shapes->element.nNodes;

  for (PetscInt cell = 0; cell < shapes->nCells && !fault[0]; cell++) {
    PetscReal centre[2] = {0, 0};

    for (PetscInt k = 0; k < 2 * n; k++) centre[k % 2] += CellShapesNodes(shapes, cell)[k] / (PetscReal)n;
    if (CellSearchFind(&earlier->search, centre).cell != cell)
      MapFail(fault, "its faces are upright, or lie over each other");
  }
}

/* Faces of a plane mesh, as a function of the first coordinate. */
static PetscErrorCode SampleProfile(FathomMap *map, const PetscReal x[], PetscBool classes, PetscReal *value,
                                    char fault[])
{
  const Earlier *earlier = map->data;
  PetscReal      least   = 1; /* the distance from a segment, over its length */
  PetscInt       nInside = 0;

  PetscFunctionBegin;
  *value = NAN;
  for (PetscInt v = 0; v < earlier->nVertices; v += 2) {
    const PetscReal t = (x[0] - earlier->x[v]) / (earlier->x[v + 1] - earlier->x[v]), near = PetscClipInterval(t, 0, 1);

    nInside += t > -1e-6 && t < 1 + 1e-6 ? 1 + (t > 1e-6 && t < 1 - 1e-6) : 0;
    if (!(PetscAbsReal(t - near) <= least)) continue;
    least  = PetscAbsReal(t - near);
    *value = earlier->values[v] + (classes ? round(near) : near) * (earlier->values[v + 1] - earlier->values[v]);
  }
  if (nInside > 2) MapFail(fault, "its faces lie over each other");
  else if (PetscIsNanReal(*value)) MapFail(fault, "its faces are upright, or end more than a cell away");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildProfile(const Array arrays[], FathomMap *map)
{
  Earlier     *earlier = map->data;
  const size_t n = 2 * arrays[TYPES].n, perCell = arrays[CONNECTIVITY].n / arrays[TYPES].n;

  PetscFunctionBegin;
  map->dim           = 2;
  map->sample        = SampleProfile;
  earlier->nVertices = (PetscInt)n;
  PetscCall(PetscCalloc4(n, &earlier->x, 0, &earlier->reach, n, &earlier->values, 0, &earlier->dofs));
  for (size_t v = 0; v < n; v++) {
    const size_t point = (size_t)arrays[CONNECTIVITY].values[v / 2 * perCell + v % 2];

    earlier->x[v]      = arrays[POINTS].values[3 * point + map->axes[0]];
    earlier->values[v] = arrays[FIELD].values[point];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(FathomMap *map)
{
  Earlier *earlier = map->data;

  PetscFunctionBegin;
  if (earlier->dm) PetscCall(CellSearchReset(&earlier->search));
  PetscCall(DMDestroy(&earlier->dm));
  PetscCall(PetscFree4(earlier->x, earlier->reach, earlier->values, earlier->dofs));
  PetscCall(PetscFree(map->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsWhole(const Array arrays[], DMPolytopeType shape)
{
  if (shape == DM_POLYTOPE_UNKNOWN || arrays[POINTS].n != 3 * arrays[FIELD].n ||
      arrays[CONNECTIVITY].n < arrays[TYPES].n * DMPolytopeTypeGetNumVertices(shape))
    return PETSC_FALSE;
  for (size_t i = 0; i < arrays[CONNECTIVITY].n; i++) {
    if (!(arrays[CONNECTIVITY].values[i] >= 0 && arrays[CONNECTIVITY].values[i] < (double)arrays[FIELD].n))
      return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

PetscErrorCode MapOpenVTU(const char path[], const char part[], FathomMap *map, char fault[])
{
  const char *cause = NULL;
  Array       arrays[NUM_ARRAYS];
  char       *text = NULL;

  PetscFunctionBegin;
  if (FileHasSignature(path, FATHOM_VTU_SIGNATURE)) PetscCall(TextLoad(path, "", &text, &cause));
  if (!text) MapFail(fault, "%s", cause ? cause : "it is not a file that Fathom wrote");
  if (!text) PetscFunctionReturn(PETSC_SUCCESS);
  const char *const names[] = {"Points", "connectivity", "types", part[0] ? part : "map"};

  for (int k = 0; k < NUM_ARRAYS; k++) PetscCall(ReadArray(text, names[k], &arrays[k]));
  const DMPolytopeType shape = ShapeOf(arrays[TYPES].n ? (int)arrays[TYPES].values[0] : 0);

  PetscCall(PetscCalloc(sizeof(Earlier), &map->data));
  map->sample = Sample;
  map->reset  = Reset;
  if (!strstr(text, "</VTKFile>")) MapFail(fault, "it is cut short");
  else if (!arrays[FIELD].n || arrays[FIELD].width > 1)
    MapFail(fault, "it has no scalar field \"%s\"; name one after a colon, as in state.vtu:state", names[FIELD]);
  else if (!IsWhole(arrays, shape)) MapFail(fault, "it is damaged");
  else PetscCall(shape == DM_POLYTOPE_SEGMENT ? BuildProfile(arrays, map) : Build(arrays, shape, map));
  if (!fault[0] && DMPolytopeTypeGetDim(shape) == 2) CheckInPlan(map->data, fault);
  for (int k = 0; k < NUM_ARRAYS; k++) PetscCall(PetscFree(arrays[k].values));
  PetscCall(PetscFree(text));
  PetscFunctionReturn(PETSC_SUCCESS);
}
