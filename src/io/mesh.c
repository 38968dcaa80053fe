/* Creates a mesh from options, and a DMPlex from a parsed Gmsh file. */
#include <fathom/element.h>
#include <fathom/mesh.h>
#include "src/fem/ordering.h"
#include "src/fem/sizes.h"
#include "src/io/gmsh.h"

/* Rank 0 has the file; the other ranks have one without nodes and elements. */
typedef struct {
  FathomGmsh            file;
  const FathomGmshType *cellType;
  PetscInt              nCells;
  PetscInt             *cells;    /* for each element its cell, or -1 */
  PetscInt             *vertices; /* for each node its place among the vertices of cells, or -1 */
  PetscCount           *elements; /* for each cell one of its elements */
} Source;

static PetscErrorCode NumberCells(Source *source)
{
  FathomGmsh           *file = &source->file;
  const FathomGmshType *type = file->elements[0].type;
  const PetscInt       *last = NULL;

  PetscFunctionBegin;
  for (PetscCount e = 0; e < file->nElements; e++) {
    if (file->elements[e].type->dim > type->dim) type = file->elements[e].type;
  }
  if (type->dim < 2) FathomGmshRefuse(file, "it has no surface or volume elements; put the domain in a physical group");
  source->cellType = type;
  PetscCall(PetscMalloc2(file->nElements, &source->cells, file->nNodes, &source->vertices));
  for (PetscInt node = 0; node < file->nNodes; node++) source->vertices[node] = -1;
  for (PetscCount e = 0; e < file->nElements; e++) {
    const FathomGmshElement *element = &file->elements[e];

    source->cells[e] = -1;
    if (element->type != type) {
      if (element->type->dim == type->dim)
        FathomGmshRefuse(file, "it mixes cells of types %d and %d; all must have one shape and order", type->code,
                         element->type->code);
      continue;
    }
    if (!last || memcmp(last, element->nodes, type->nNodes * sizeof(PetscInt)) != 0) source->nCells++;
    last             = element->nodes;
    source->cells[e] = source->nCells - 1;
    for (int v = 0; v < type->nVertices; v++) source->vertices[element->nodes[v]] = 0;
  }
  for (PetscInt node = 0, n = 0; node < file->nNodes; node++) {
    if (source->vertices[node] == 0) source->vertices[node] = n++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gmsh writes the cells as it made them, all over the domain. */
static PetscErrorCode OrderCells(Source *source)
{
  const FathomGmsh *file = &source->file;
  PetscReal        *centres;
  PetscInt         *order, *places;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(source->nCells, &source->elements));
  PetscCall(PetscCalloc3(3 * (size_t)source->nCells, &centres, source->nCells, &order, source->nCells, &places));
  for (PetscCount e = 0, next = 0; e < file->nElements; e++) {
    if (source->cells[e] != next) continue;
    for (int k = 0; k < 3 * source->cellType->nVertices; k++)
      centres[3 * next + k % 3] += file->x[3 * (size_t)file->elements[e].nodes[k / 3] + k % 3];
    next++;
  }
  PetscCall(FathomOrderPoints(source->nCells, centres, order));
  for (PetscInt c = 0; c < source->nCells; c++) places[order[c]] = c;
  for (PetscCount e = 0; e < file->nElements; e++) {
    if (source->cells[e] < 0) continue;
    source->cells[e]                   = places[source->cells[e]];
    source->elements[source->cells[e]] = e;
  }
  PetscCall(PetscFree3(centres, order, places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CheckPlanar(Source *source)
{
  FathomGmsh   *file  = &source->file;
  const double *first = NULL;
  double        width = 0, height = 0;

  for (PetscCount e = 0; e < file->nElements; e++) {
    for (int i = 0; source->cells[e] >= 0 && i < source->cellType->nNodes; i++) {
      const double *x = &file->x[3 * (size_t)file->elements[e].nodes[i]];

      if (!first) first = x;
      width  = fmax(width, fabs(x[0] - first[0]) + fabs(x[1] - first[1]));
      height = fmax(height, fabs(x[2] - first[2]) - 8 * PETSC_MACHINE_EPSILON * fabs(x[2]));
    }
  }
  if (height > 1e-8 * width)
    FathomGmshRefuse(file, "its cells form a surface on which z is not constant. Draw a planar domain in x and y; for "
                           "a solid, mesh the volume and put it in a physical group");
}

/* The nodes and the cells alone, as the text of an MSH 2.2 file, for free(). */
static PetscErrorCode PrintCells(const Source *source, char *text[], size_t *length)
{
  const FathomGmsh *file   = &source->file;
  FILE             *stream = open_memstream(text, length);
  int               failed;

  PetscFunctionBegin;
  PetscCheck(stream, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the mesh");
  (void)fprintf(stream, "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n%" PetscInt_FMT "\n", file->nNodes);
  for (size_t i = 0; i < (size_t)file->nNodes; i++)
    (void)fprintf(stream, "%zu %a %a %a\n", i + 1, file->x[3 * i], file->x[3 * i + 1], file->x[3 * i + 2]);
  (void)fprintf(stream, "$EndNodes\n$Elements\n%" PetscInt_FMT, source->nCells);
  for (PetscInt c = 0; c < source->nCells; c++) {
    (void)fprintf(stream, "\n%" PetscInt_FMT " %d 0", c + 1, source->cellType->code);
    for (int i = 0; i < source->cellType->nNodes; i++)
      (void)fprintf(stream, " %" PetscInt_FMT, file->elements[source->elements[c]].nodes[i] + 1);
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
static PetscErrorCode TurnTetrahedra(DM mesh, const Source *source)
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
static PetscErrorCode CreatePlex(MPI_Comm comm, const Source *source, DM *mesh)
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

/* The vertex, edge or face that an element is, or -1. */
static PetscErrorCode FindPoint(DM mesh, const Source *source, const FathomGmshElement *element, PetscInt *point)
{
  const PetscInt  n = element->type->nVertices;
  const PetscInt *join;
  PetscInt        vertices[4] = {0}, start, nJoin, depth = -1, size = 0;

  PetscFunctionBegin;
  *point = -1;
  PetscCall(DMPlexGetDepthStratum(mesh, 0, &start, NULL));
  for (PetscInt v = 0; v < n; v++) {
    if (source->vertices[element->nodes[v]] < 0) PetscFunctionReturn(PETSC_SUCCESS);
    vertices[v] = start + source->vertices[element->nodes[v]];
  }
  if (n == 1) {
    *point = vertices[0];
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMPlexGetFullJoin(mesh, n, vertices, &nJoin, &join));
  if (nJoin == 1) PetscCall(DMPlexGetPointDepth(mesh, join[0], &depth));
  if (nJoin == 1) PetscCall(DMPlexGetConeSize(mesh, join[0], &size));
  if (depth == element->type->dim && size == n) *point = join[0];
  PetscCall(DMPlexRestoreJoin(mesh, n, vertices, &nJoin, &join));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LabelGroups(DM mesh, Source *source)
{
  const char *const names[] = {"Cell Sets", "Face Sets", "Edge Sets", "Vertex Sets"};
  FathomGmsh       *file    = &source->file;
  int               used[4] = {0};

  PetscFunctionBegin;
  for (PetscCount e = 0; e < file->nElements && !file->fault[0]; e++) {
    const FathomGmshElement *element = &file->elements[e];
    const double            *x       = &file->x[3 * (size_t)element->nodes[0]];
    const int                kind    = element->type->dim ? source->cellType->dim - element->type->dim : 3;
    PetscInt                 point   = source->cells[e];

    if (!element->group) continue;
    if (kind) PetscCall(FindPoint(mesh, source, element, &point));
    if (point >= 0) {
      PetscCall(DMSetLabelValue(mesh, names[kind], point, element->group));
      used[kind] = 1;
    } else
      FathomGmshRefuse(file,
                       "physical group %" PetscInt_FMT
                       " of dimension %d has an element at (%g, %g, %g) that is no part "
                       "of a cell; embed it in the domain, and put the whole domain in physical groups",
                       element->group, element->type->dim, x[0], x[1], x[2]);
  }
  PetscCallMPI(MPI_Bcast(used, 4, MPI_INT, 0, PetscObjectComm((PetscObject)mesh)));
  for (int kind = 0; kind < 4; kind++) {
    if (used[kind]) PetscCall(DMCreateLabel(mesh, names[kind]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFaces(DM mesh, Source *source)
{
  PetscInt start = 0, end = 0, size;

  PetscFunctionBegin;
  if (source->nCells) PetscCall(DMPlexGetHeightStratum(mesh, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscCall(DMPlexGetSupportSize(mesh, face, &size));
    if (size > 2) FathomGmshRefuse(&source->file, "its cells overlap: a face belongs to more than two");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadGmsh(MPI_Comm comm, const char path[], DM *mesh)
{
  Source      source   = {0};
  FathomGmsh *file     = &source.file;
  PetscBool   periodic = PETSC_TRUE, ignored;
  PetscInt    refinements;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-dm_plex_gmsh_periodic", &periodic, NULL));
  PetscCall(FathomOptionsCountRefinements(&refinements));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_dim", &ignored)); /* as PETSc accepts it beside a file */
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) PetscCall(FathomGmshLoad(path, file));
  if (file->periodic && periodic)
    FathomGmshRefuse(file, "it is periodic; -dm_plex_gmsh_periodic 0 leaves its sides unjoined");
  if (file->nElements && !file->fault[0]) {
    PetscCall(NumberCells(&source));
    PetscCall(OrderCells(&source));
    if (source.cellType->dim == 2) CheckPlanar(&source);
    if (refinements && source.cellType->nNodes > source.cellType->nVertices)
      FathomGmshRefuse(file, "refining it would straighten its curved cells; refine it in Gmsh");
    if (!file->fault[0])
      PetscCall(FathomMeshCheckSize(comm, source.cellType->dim, source.cellType->nVertices, (double)source.nCells,
                                    file->fault, sizeof(file->fault)));
  }
  PetscCallMPI(MPI_Bcast(file->fault, sizeof(file->fault), MPI_CHAR, 0, comm));
  if (!file->fault[0]) {
    PetscCall(CreatePlex(comm, &source, mesh));
    PetscCall(CheckFaces(*mesh, &source));
    PetscCall(LabelGroups(*mesh, &source));
    PetscCallMPI(MPI_Bcast(file->fault, sizeof(file->fault), MPI_CHAR, 0, comm));
  }
  PetscCall(PetscFree2(source.cells, source.vertices));
  PetscCall(PetscFree(source.elements));
  PetscCall(FathomGmshReset(file));
  if (file->fault[0]) PetscCall(DMDestroy(mesh));
  PetscCheck(!file->fault[0], comm, PETSC_ERR_FILE_UNEXPECTED, "Cannot use the mesh %s: %s", path, file->fault);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(MPI_Comm comm, DM *mesh)
{
  const char *const suffixes[]               = {".msh", ".msh2", ".msh4", ".msh22", ".msh41", NULL};
  char              path[PETSC_MAX_PATH_LEN] = "";
  PetscInt          which;
  PetscBool         given, readable = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &given));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_plex_filename", path, sizeof(path), NULL));
  PetscCheck(path[0] || !given, comm, PETSC_ERR_USER_INPUT, "-dm_plex_filename needs a path");
  PetscCall(PetscStrendswithwhich(path, suffixes, &which));
  if (suffixes[which]) PetscCall(ReadGmsh(comm, path, mesh));
  else {
    if (given) PetscCall(PetscTestFile(path, 'r', &readable));
    PetscCallMPI(MPI_Bcast(&readable, sizeof(readable), MPI_BYTE, 0, comm));
    PetscCheck(readable, comm, PETSC_ERR_FILE_OPEN, "Cannot use the mesh %s: it is missing or unreadable", path);
    if (!given) PetscCall(FathomBoxCheckSize(comm));
    PetscCall(DMCreate(comm, mesh));
    PetscCall(DMSetType(*mesh, DMPLEX));
  }
  PetscCall(DMSetMatType(*mesh, MATELEMENT));
  if (PetscDefined(HAVE_KOKKOS_KERNELS)) PetscCall(DMSetVecType(*mesh, VECKOKKOS));
  PetscCall(DMSetFromOptions(*mesh));
  PetscCall(DMViewFromOptions(*mesh, NULL, "-dm_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMeshCreateFromOptions - Creates a distributed `DMPLEX` from PETSc's options: a box, or the mesh in a file

  Collective

  Input Parameters:
+ comm     - the communicator
- defaults - options that hold during this call unless the database has them, such as "-dm_plex_dim 3", or `NULL`

  Output Parameter:
. mesh - the mesh

  Options Database Keys:
+ -dm_plex_filename path   - a file; Gmsh's end in .msh
. -dm_plex_box_faces n,... - the cells along each axis of a box
. -dm_refine_hierarchy n   - refines n times, and keeps the coarser meshes for multigrid
- -dm_mat_type type        - the type of the Jacobian

  Level: beginner

  Notes:
  Unless options say otherwise a box has quadrilaterals or hexahedra, matrices are `MATELEMENT`, and vectors are
  `VECKOKKOS` if PETSc has them.

  Gmsh's physical groups become the values of the labels "Cell Sets", "Face Sets", "Edge Sets" and "Vertex Sets"; a
  point may have several. A Gmsh file that is damaged or does not describe a domain is an error on all ranks.
  So is a box or a Gmsh mesh that this PETSc could not count once it is refined, before any of it is made.

.seealso: `FathomDMCreateLagrange()`, `DMSetFromOptions()`
@*/
PetscErrorCode FathomMeshCreateFromOptions(MPI_Comm comm, const char defaults[], DM *mesh)
{
  PetscOptions   options;
  PetscInt       n;
  PetscBool     *given;
  PetscErrorCode outcome;
  char         **names, **values, name[PETSC_MAX_OPTION_NAME];

  PetscFunctionBegin;
  PetscAssertPointer(mesh, 3);
  *mesh = NULL;
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsSetValue(options, "-dm_plex_simplex", "0"));
  if (defaults) PetscCall(PetscOptionsInsertString(options, defaults));
  PetscCall(PetscOptionsLeftGet(options, &n, &names, &values));
  PetscCall(PetscMalloc1(n, &given));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(PetscSNPrintf(name, sizeof(name), "-%s", names[i]));
    PetscCall(PetscOptionsHasName(NULL, NULL, name, &given[i]));
    if (!given[i]) PetscCall(PetscOptionsSetValue(NULL, name, values[i]));
  }
  outcome = Create(comm, mesh);
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(PetscSNPrintf(name, sizeof(name), "-%s", names[i]));
    if (!given[i]) PetscCall(PetscOptionsClearValue(NULL, name));
  }
  PetscCall(PetscFree(given));
  PetscCall(PetscOptionsLeftRestore(options, &n, &names, &values));
  PetscCall(PetscOptionsDestroy(&options));
  PetscCall(outcome);
  PetscFunctionReturn(PETSC_SUCCESS);
}
