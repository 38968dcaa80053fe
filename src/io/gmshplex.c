/* Makes a DMPlex of a parsed Gmsh file. */
#include "src/io/gmshplex.h"
#include "src/fem/contact.h"
#include "src/fem/ordering.h"
#include "src/fem/place.h"
#include "src/fem/sizes.h"
#include "src/sys/normals.h"
#include <petsc/private/hashmapi.h>

static PetscBool SameNodes(const FathomGmshElement *a, const FathomGmshElement *b)
{
  int common = 0;

  for (int i = 0; i < a->type->nNodes; i++) {
    for (int j = 0; j < b->type->nNodes; j++) common += a->nodes[i] == b->nodes[j];
  }
  return common == a->type->nNodes;
}

/* Elements with the same nodes, in any order, are one cell. `known` leads from a hash of its nodes to a cell. */
static PetscErrorCode FindCell(FathomGmshCells *source, PetscHMapI known, PetscCount e)
{
  const FathomGmshElement *elements = source->file.elements;
  PetscInt                *cell     = &source->cells[e];
  uint64_t                 sum      = 0;

  PetscFunctionBegin;
  for (int v = 0; v < source->cellType->nVertices; v++) sum += KeyMix(0, (uint64_t)elements[e].nodes[v]);
  for (;; sum++) {
    PetscCall(PetscHMapIGet(known, (PetscInt)(sum & INT32_MAX), cell));
    if (*cell < 0 || SameNodes(&elements[e], &elements[source->elements[*cell]])) break;
  }
  if (*cell >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  *cell                   = source->nCells++;
  source->elements[*cell] = e;
  PetscCall(PetscHMapISet(known, (PetscInt)(sum & INT32_MAX), *cell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NumberCells(FathomGmshCells *source)
{
  FathomGmsh           *file = &source->file;
  const FathomGmshType *type = file->elements[0].type;
  PetscHMapI            known;

  PetscFunctionBegin;
  for (PetscCount e = 0; e < file->nElements; e++) {
    if (file->elements[e].type->dim > type->dim) type = file->elements[e].type;
  }
  if (type->dim < 2) GmshRefuse(file, "it has no surface or volume elements; put the domain in a physical group");
  source->cellType = type;
  PetscCall(
    PetscMalloc3(file->nElements, &source->cells, file->nElements, &source->elements, file->nNodes, &source->vertices));
  for (PetscInt node = 0; node < file->nNodes; node++) source->vertices[node] = -1;
  PetscCall(PetscHMapICreate(&known));
  for (PetscCount e = 0; e < file->nElements; e++) {
    const FathomGmshElement *element = &file->elements[e];

    source->cells[e] = -1;
    if (element->type == type) {
      PetscCall(FindCell(source, known, e));
      for (int v = 0; v < type->nVertices; v++) source->vertices[element->nodes[v]] = 0;
    } else if (element->type->dim == type->dim)
      GmshRefuse(file, "it mixes cells of types %d and %d; all must have one shape and order", type->code,
                 element->type->code);
  }
  PetscCall(PetscHMapIDestroy(&known));
  for (PetscInt node = 0, vertex = source->nCells; node < file->nNodes; node++) {
    if (source->vertices[node] == 0) source->vertices[node] = vertex++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gmsh writes the cells as it made them, all over the domain. */
static PetscErrorCode OrderCells(FathomGmshCells *source)
{
  const FathomGmsh *file = &source->file;
  PetscReal        *centres;
  PetscInt         *order, *places;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(3 * (size_t)source->nCells, &centres, source->nCells, &order, source->nCells, &places));
  for (PetscInt c = 0; c < source->nCells; c++) {
    for (int k = 0; k < 3 * source->cellType->nVertices; k++)
      centres[3 * (size_t)c + k % 3] += file->x[3 * (size_t)GmshCellNodes(source, c)[k / 3] + k % 3];
  }
  PetscCall(OrderPoints(source->nCells, centres, order));
  for (PetscInt c = 0; c < source->nCells; c++) places[order[c]] = c;
  for (PetscCount e = file->nElements - 1; e >= 0; e--) {
    if (source->cells[e] < 0) continue;
    source->cells[e]                   = places[source->cells[e]];
    source->elements[source->cells[e]] = e;
  }
  PetscCall(PetscFree3(centres, order, places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coordinate plane of a surface. */
static void FindPlane(FathomGmshCells *source)
{
  const double *first      = &source->file.x[3 * (size_t)GmshCellNodes(source, 0)[0]];
  double        extents[3] = {0}, tolerance;

  for (PetscInt c = 0; c < source->nCells; c++) {
    for (int k = 0; k < 3 * source->cellType->nNodes; k++) {
      const double x = source->file.x[3 * (size_t)GmshCellNodes(source, c)[k / 3] + k % 3];

      extents[k % 3] = fmax(extents[k % 3], fabs(x - first[k % 3]) - 8 * PETSC_MACHINE_EPSILON * fabs(x));
    }
  }
  for (int d = 1; d >= 0; d--) {
    if (extents[d] < extents[source->plane.normal]) source->plane.normal = d;
  }
  tolerance           = 1e-8 * (extents[0] + extents[1] + extents[2]);
  source->plane.level = fabs(first[source->plane.normal]) > tolerance ? first[source->plane.normal] : 0;
  if (extents[source->plane.normal] > tolerance)
    GmshRefuse(&source->file, "its cells form a surface on which neither x, y nor z is constant. Draw a section in "
                              "a coordinate plane; for a solid, mesh the volume and put it in a physical group");
}

/* The nodes and the cells alone, as the text of an MSH 2.2 file, for free(). */
static PetscErrorCode PrintCells(const FathomGmshCells *source, char *text[], size_t *length)
{
  const FathomGmsh *file   = &source->file;
  const int         normal = source->plane.normal;
  FILE             *stream = open_memstream(text, length);
  int               failed;

  PetscFunctionBegin;
  PetscCheck(stream, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the mesh");
  (void)fprintf(stream, "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n%" PetscInt_FMT "\n", file->nNodes);
  for (size_t i = 0; i < (size_t)file->nNodes; i++)
    (void)fprintf(stream, "%zu %a %a %a\n", i + 1, file->x[3 * i + (normal == 0)], file->x[3 * i + 1 + (normal < 2)],
                  file->x[3 * i + normal]);
  (void)fprintf(stream, "$EndNodes\n$Elements\n%" PetscInt_FMT, source->nCells);
  for (PetscInt c = 0; c < source->nCells; c++) {
    (void)fprintf(stream, "\n%" PetscInt_FMT " %d 0", c + 1, source->cellType->code);
    for (int i = 0; i < source->cellType->nNodes; i++)
      (void)fprintf(stream, " %" PetscInt_FMT, GmshCellNodes(source, c)[i] + 1);
  }
  (void)fputs("\n$EndElements\n$End\n", stream); /* PETSc looks for one more section */
  failed = ferror(stream);
  PetscCheck(!fclose(stream) && !failed, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the mesh");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The place of node (i, j, k) in a tetrahedron of order p, where i runs fastest. */
static PetscInt TetrahedronNode(PetscInt p, PetscInt i, PetscInt j, PetscInt k)
{
  for (; k > 0; k--, p--) i += (p + 1) * (p + 2) / 2;
  for (; j > 0; j--, p--) i += p + 1;
  return i;
}

/*
  Up to release 3.25, PETSc gives each curved tetrahedron nodes of its own, and leaves them in Gmsh's frame. That is a
  third of a turn about the last vertex away from the frame of the cell, so each face would get another's shape.
*/
static PetscErrorCode TurnTetrahedra(DM mesh, const FathomGmshCells *source)
{
  const PetscInt nNodes = source->nCells ? source->cellType->nNodes : 0, p = nNodes == 10 ? 2 : 3;
  PetscSection   section;
  Vec            coordinates;
  PetscScalar   *x, old[20][3];
  PetscInt       first, size = 0, offset;

  PetscFunctionBegin;
  if (!nNodes || source->cellType->dim != 3 || source->cellType->nVertices != 4) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinateSection(mesh, &section));
  PetscCall(PetscSectionGetChart(section, &first, NULL));
  if (first == 0) PetscCall(PetscSectionGetDof(section, 0, &size));
  if (size != 3 * nNodes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinatesLocal(mesh, &coordinates));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt c = 0; c < source->nCells; c++) {
    PetscCall(PetscSectionGetOffset(section, c, &offset));
    PetscCall(PetscMemcpy(old, &x[offset], (size_t)size * sizeof(*x)));
    for (PetscInt k = 0; k <= p; k++) {
      for (PetscInt j = 0; j <= p - k; j++) {
        for (PetscInt i = 0; i <= p - k - j; i++, offset += 3)
          PetscCall(PetscMemcpy(&x[offset], old[TetrahedronNode(p, p - i - j - k, i, k)], sizeof(old[0])));
      }
    }
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc keeps the order of the cells and the vertices, and knows the order of the nodes in a curved cell. */
static PetscErrorCode CreatePlex(MPI_Comm comm, const FathomGmshCells *source, DM *mesh)
{
  PetscViewer viewer;
  FILE       *stream = NULL;
  char       *text   = NULL;
  size_t      length = 0;

  PetscFunctionBegin;
  if (source->nCells) {
    PetscCall(PrintCells(source, &text, &length));
    stream = fmemopen(text, length, "r");
    PetscCheck(stream, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the mesh");
  }
  PetscCall(PetscViewerCreate(comm, &viewer));
  PetscCall(PetscViewerSetType(viewer, PETSCVIEWERASCII));
  PetscCall(PetscViewerFileSetMode(viewer, FILE_MODE_READ));
  if (stream) PetscCall(PetscViewerASCIISetFILE(viewer, stream));
  PetscCall(DMPlexCreateGmsh(comm, viewer, PETSC_TRUE, mesh));
  PetscCall(PetscViewerDestroy(&viewer));
  if (stream) (void)fclose(stream);
  free(text);
  PetscCall(TurnTetrahedra(*mesh, source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFindPoint(DM mesh, PetscInt dim, PetscInt n, const PetscInt vertices[], PetscInt *point)
{
  const PetscInt *join;
  PetscInt        nJoin, depth = -1, size = 0;

  PetscFunctionBegin;
  *point = n == 1 ? vertices[0] : -1;
  for (PetscInt v = 0; v < n; v++) {
    if (vertices[v] < 0 || n == 1) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMPlexGetFullJoin(mesh, n, vertices, &nJoin, &join));
  if (nJoin == 1) PetscCall(DMPlexGetPointDepth(mesh, join[0], &depth));
  if (nJoin == 1) PetscCall(DMPlexGetConeSize(mesh, join[0], &size));
  if (depth == dim && size == n) *point = join[0];
  PetscCall(DMPlexRestoreJoin(mesh, n, vertices, &nJoin, &join));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LabelGroups(DM mesh, FathomGmshCells *source)
{
  const char *const names[] = {"Cell Sets", "Face Sets", "Edge Sets", "Vertex Sets"};
  FathomGmsh       *file    = &source->file;
  int               used[4] = {0}, nNames = file->nNames;
  PetscInt          dim;

  PetscFunctionBegin;
  for (PetscCount e = 0; e < file->nElements && !file->fault[0]; e++) {
    const FathomGmshElement *element = &file->elements[e];
    const double            *x       = &file->x[3 * (size_t)element->nodes[0]];
    const int                kind    = element->type->dim ? source->cellType->dim - element->type->dim : 3;
    PetscInt                 point = source->cells[e], vertices[8] = {0};

    if (!element->group) continue;
    for (int v = 0; v < element->type->nVertices; v++) vertices[v] = source->vertices[element->nodes[v]];
    if (kind) PetscCall(PlexFindPoint(mesh, element->type->dim, element->type->nVertices, vertices, &point));
    if (point >= 0) {
      PetscCall(DMSetLabelValue(mesh, names[kind], point, element->group));
      used[kind] = 1;
    } else
      GmshRefuse(file,
                 "physical group %" PetscInt_FMT " of dimension %d has an element at %s that is no part "
                 "of a cell; embed it in the domain, and put the whole domain in physical groups",
                 element->group, element->type->dim, PlaceFormat(3, x).text);
  }
  PetscCallMPI(MPI_Bcast(used, 4, MPI_INT, 0, PetscObjectComm((PetscObject)mesh)));
  for (int kind = 0; kind < 4; kind++) {
    if (used[kind]) PetscCall(DMCreateLabel(mesh, names[kind]));
  }
  PetscCallMPI(MPI_Bcast(&nNames, 1, MPI_INT, 0, PetscObjectComm((PetscObject)mesh)));
  PetscCall(DMGetDimension(mesh, &dim));
  for (int i = 0; i < nNames; i++) {
    FathomGmshName name = file->names ? file->names[i] : (FathomGmshName){0};

    PetscCallMPI(MPI_Bcast(&name, sizeof(name), MPI_BYTE, 0, PetscObjectComm((PetscObject)mesh)));
    if (name.dim <= dim)
      PetscCall(FathomMeshNameGroup(mesh, names[name.dim ? dim - name.dim : 3], name.group, name.text));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that can be done before there is a DMPlex. */
static PetscErrorCode Prepare(MPI_Comm comm, FathomGmshCells *source)
{
  FathomGmsh *file = &source->file;
  PetscInt    refinements;

  PetscFunctionBegin;
  PetscCall(NumberCells(source));
  PetscCall(OrderCells(source));
  if (source->cellType->dim == 2) FindPlane(source);
  PetscCall(OptionsCountRefinements(&refinements));
  if (refinements && source->cellType->nNodes > source->cellType->nVertices)
    GmshRefuse(file, "refining it would straighten its curved cells; refine it in Gmsh");
  if (!file->fault[0])
    PetscCall(MeshCheckSize(comm, source->cellType->dim, source->cellType->nVertices, (double)source->nCells,
                            file->fault, sizeof(file->fault)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GmshCreatePlex(MPI_Comm comm, const char path[], PetscBool cracks, DM *mesh)
{
  FathomGmshCells source   = {.plane.normal = 2};
  FathomGmsh     *file     = &source.file;
  PetscBool       periodic = PETSC_TRUE;
  PetscMPIInt     rank;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-dm_plex_gmsh_periodic", &periodic, NULL));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) PetscCall(GmshLoad(path, periodic, file));
  if (file->nElements && !file->fault[0]) PetscCall(Prepare(comm, &source));
  PetscCallMPI(MPI_Bcast(file->fault, sizeof(file->fault), MPI_CHAR, 0, comm));
  if (!file->fault[0]) {
    PetscCall(CreatePlex(comm, &source, mesh));
    PetscCallMPI(MPI_Bcast(&source.plane, sizeof(source.plane), MPI_BYTE, 0, comm));
    PetscCall(MeshSetPlane(*mesh, source.plane.normal, source.plane.level));
    PetscCall(PlexFindContact(*mesh, cracks, file->fault));
    PetscCall(LabelGroups(*mesh, &source));
    PetscCall(GmshJoinSides(&source, mesh));
    PetscCallMPI(MPI_Bcast(file->fault, sizeof(file->fault), MPI_CHAR, 0, comm));
  }
  PetscCall(PetscFree3(source.cells, source.elements, source.vertices));
  PetscCall(GmshReset(file));
  if (file->fault[0]) PetscCall(DMDestroy(mesh));
  PetscCheck(!file->fault[0], comm, PETSC_ERR_FILE_UNEXPECTED, "Cannot use the mesh %s: %s", path, file->fault);
  PetscFunctionReturn(PETSC_SUCCESS);
}
