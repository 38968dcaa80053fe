static const char help[] =
  "Writes the unit square or cube in each of Gmsh's formats, and solves on what is read back.\n\n";

#include <fathom.h>
#include <unistd.h>
#include "refused.h"

enum { N = 2, SIDE = 2 * N + 1 };                          /* the cells and the nodes along an edge */
enum { BOTTOM = 11, TOP = 12, ENDS = 7, ALL = 20, SOLID }; /* physical groups; entities count from 1 */

typedef enum { SOUND, UNKNOWN_NODE, TILTED, NO_DOMAIN, OVERLAP, STRAY_FACE } Flaw;

typedef struct {
  int       dim;
  PetscBool simplex, curved;
  PetscBool legacy, binary, crlf;
  int       shuffle; /* 0 keeps the numbers in order and all cells alike */
  Flaw      flaw;
  FILE     *stream;
} Cube;

typedef struct {
  int type, nNodes, nodes[27];
} Element;

static const int corners[8][3] = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0},
                                  {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}};
static const int orders[6][3]  = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
static const int strides[3]    = {1, SIDE, SIDE *SIDE};

/* The further nodes of a second-order cell lie halfway between these vertices. */
static void AddMidpoints(PetscBool simplex, Element *element)
{
  const char *pairs = simplex ? "011202032313" : "01030412152326374547566702050716274606";

  element->type = simplex ? 11 : 12;
  for (; *pairs; pairs += 2)
    element->nodes[element->nNodes++] = (element->nodes[pairs[0] - '0'] + element->nodes[pairs[1] - '0']) / 2;
}

/* Part `part` of the box of `dim` dimensions at a node. `turn` picks one of its rotations and reflections. */
static Element MakeElement(const Cube *cube, int dim, int origin, int part, int turn)
{
  const int  types[2][4] = {{0, 1, 3, 5}, {0, 1, 2, 4}}, nOrders[] = {1, 1, 2, 6};
  const int *order   = orders[cube->simplex ? part : turn % nOrders[dim]];
  Element    element = {types[cube->simplex][dim], cube->simplex ? dim + 1 : 1 << dim, {0}};

  for (int v = 0; v < element.nNodes; v++) {
    element.nodes[v] = origin;
    for (int d = 0; d < dim; d++)
      element.nodes[v] += 2 * strides[order[d]] * (cube->simplex ? d < v : corners[v][d] ^ (turn / 6 >> d & 1));
  }
  for (int v = element.nNodes; cube->simplex && v > 1; turn /= v--) {
    const int last = element.nodes[v - 1];

    element.nodes[v - 1]            = element.nodes[v - 1 - turn % v];
    element.nodes[v - 1 - turn % v] = last;
  }
  if (cube->curved && dim == 3) AddMidpoints(cube->simplex, &element);
  return element;
}

/* Entities 1 and 2 are the bottom and the top, and 3 is the domain. */
static int MakeEntity(const Cube *cube, int entity, Element elements[])
{
  const int dim = cube->dim - (entity < 3), nParts = !cube->simplex ? 1 : dim == 3 ? 6 : dim;
  int       n = 0;

  if (entity == 3 && cube->flaw == NO_DOMAIN) return 0;
  for (int box = 0; box < PetscPowInt(N, dim); box++) {
    int origin = entity == 2 ? 2 * N * strides[dim] : 0;

    for (int d = 0, rest = box; d < dim; d++, rest /= N) origin += 2 * (rest % N) * strides[d];
    for (int part = 0; part < nParts; part++, n++)
      elements[n] = MakeElement(cube, dim, origin, part, cube->shuffle * (7 * n + cube->shuffle));
  }
  if (entity == 3 && cube->flaw == OVERLAP) {
    elements[n] = elements[0];
    for (int v = 4; v < 8; v++) elements[n].nodes[v] += 2 * strides[2];
    n++;
  }
  if (entity == 3 && cube->flaw == UNKNOWN_NODE) elements[0].nodes[0] = -1;
  if (entity == 1 && cube->flaw == STRAY_FACE) elements[0].nodes[0] = 2 * N * strides[dim];
  return n;
}

static int Number(const Cube *cube, int node)
{
  return node < 0 ? 9999 : cube->shuffle ? 3 + (node * 37 + cube->shuffle) % 1009 : node + 1;
}

static void Line(const Cube *cube, const char text[])
{
  (void)fprintf(cube->stream, "%s%s", text, cube->crlf ? "\r\n" : "\n");
}

/* A record of numbers, each with a letter for its kind: int, size_t, double, or text even in a binary file. */
static void Put(const Cube *cube, const char kinds[], const double values[])
{
  for (int i = 0; kinds[i]; i++) {
    if (!cube->binary || kinds[i] == 't') (void)fprintf(cube->stream, i ? " %.17g" : "%.17g", values[i]);
    else if (kinds[i] == 'i') (void)fwrite(&(int32_t){(int32_t)values[i]}, 4, 1, cube->stream);
    else if (kinds[i] == 's') (void)fwrite(&(uint64_t){(uint64_t)values[i]}, 8, 1, cube->stream);
    else (void)fwrite(&values[i], 8, 1, cube->stream);
  }
  if (!cube->binary || kinds[0] == 't') Line(cube, "");
}
#define PUT(kinds, ...) Put(cube, kinds, (const double[]){__VA_ARGS__})

static void Close(const Cube *cube, const char end[])
{
  if (cube->binary) Line(cube, "");
  Line(cube, end);
}

/* Every node of the lattice is written, whether or not a cell has it. The curved cube has the volume 0.88. */
static void PutNodes(const Cube *cube)
{
  const int    n = (int)PetscPowInt(SIDE, cube->dim), step = cube->shuffle ? 7 : 1;
  const double bend = cube->curved;

  Line(cube, "$Nodes");
  if (cube->legacy) PUT("t", n);
  else {
    PUT("ssss", 1, n, 1, 1012);
    PUT("iiis", cube->dim, 3, 0, n);
    for (int i = 0; i < n; i++) PUT("s", Number(cube, i * step % n));
  }
  for (int i = 0; i < n; i++) {
    const int    node = i * step % n, row = node / SIDE % SIDE, layer = node / SIDE / SIDE;
    const double x = node % SIDE / (2.0 * N), y = row / (2.0 * N);
    const double z        = cube->dim == 3 ? layer / (2.0 * N) : cube->flaw == TILTED ? x : 0.5;
    const double record[] = {Number(cube, node), x + 0.4 * bend * y * y, y + 0.3 * bend * x * x, z};

    Put(cube, cube->legacy ? "iddd" : "ddd", record + !cube->legacy);
  }
  Close(cube, "$EndNodes");
}

/* Each entity is in two groups, and the top is in its second with the orientation reversed. */
static const int groups[4][2] = {{0}, {ENDS, BOTTOM}, {ENDS, -TOP}, {ALL, SOLID}};

static void PutElements(const Cube *cube)
{
  Element elements[6 * N * N * N + 1];
  int     total = 0, number = 5000;

  for (int entity = 1; entity <= 3; entity++) total += MakeEntity(cube, entity, elements);
  Line(cube, "$Elements");
  if (cube->legacy) PUT("t", 2 * total);
  else PUT("ssss", cube->flaw == NO_DOMAIN ? 2 : 3, total, 1, number);
  for (int entity = 3; entity > 0; entity--) {
    const int n = MakeEntity(cube, entity, elements);

    if (n && !cube->legacy) PUT("iiis", cube->dim - (entity < 3), entity, elements[0].type, n);
    if (n && cube->legacy && cube->binary) PUT("iii", elements[0].type, 2 * n, 2);
    for (int i = 0; i < (cube->legacy ? 2 * n : n); i++) {
      const Element *element = &elements[cube->legacy ? i / 2 : i];
      const int      group   = abs(groups[entity][i % 2]);

      if (!cube->legacy) PUT("s", number--);
      else if (cube->binary) PUT("iii", number--, group, entity);
      else PUT("iiiii", number--, element->type, 2, group, entity);
      for (int v = 0; v < element->nNodes; v++) PUT(cube->legacy ? "i" : "s", Number(cube, element->nodes[v]));
    }
  }
  Close(cube, "$EndElements");
}

static PetscErrorCode WriteCube(Cube *cube, long *size)
{
  PetscFunctionBeginUser;
  if (PetscGlobalRank == 0) {
    cube->stream = fopen("cube.msh", "wb");
    Check(cube->stream, "Cannot write cube.msh");
    Line(cube, "$MeshFormat");
    PUT("ttt", cube->legacy ? 2.2 : 4.1, cube->binary, 8);
    if (cube->binary) PUT("i", 1);
    Close(cube, "$EndMeshFormat");
    Line(cube, "$Comments\nsome words\n$EndComments\n$PhysicalNames\n1\n2 7 \"both ends\"\n$EndPhysicalNames");
    if (!cube->legacy) {
      Line(cube, "$Entities");
      PUT("ssss", 0, cube->dim == 2 ? 2 : 0, cube->dim - 1, cube->dim - 2);
      for (int e = 1; e <= 3; e++) PUT("iddddddsiis", e, 0, 0, 0, 1, 1, 1, 2, groups[e][0], groups[e][1], 0);
      Close(cube, "$EndEntities");
    }
    PutNodes(cube);
    PutElements(cube);
    *size = ftell(cube->stream);
    Check(!fclose(cube->stream), "Cannot write cube.msh");
  }
  PetscCallMPI(MPI_Bcast(size, 1, MPI_LONG, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The length, area or volume of a physical group. */
static PetscErrorCode Measure(DM mesh, PetscBool boundary, PetscInt group, PetscReal *measure)
{
  FathomForm form;
  DM         space;
  Vec        u, r;

  PetscFunctionBeginUser;
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &space));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, space, NULL));
  PetscCall((boundary ? FathomFormAddBoundaryDensity : FathomFormAddDensity)(
    form, FathomDensityLoad, boundary ? "Face Sets" : "Cell Sets", 1, &group, 1, (PetscReal[]){-1}));
  PetscCall(DMCreateGlobalVector(space, &u));
  PetscCall(VecDuplicate(u, &r));
  PetscCall(FathomFormComputeResidual(form, u, NULL, r));
  PetscCall(VecSum(r, measure));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&r));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Height(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                             PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[dim - 1];
  return PETSC_SUCCESS;
}

/* With a unit flux through the top the state is the height z. The gradient of its energy, along z, is half the volume. */
static PetscErrorCode CheckSolution(DM mesh, PetscReal volume)
{
  PetscSimplePointFn *height = Height;
  FathomForm          form;
  FathomPDE           pde;
  DM                  state, parameter;
  Vec                 u, m, exact, gradient;
  PetscReal           slope;
  PetscBool           converged;

  PetscFunctionBeginUser;
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){BOTTOM}, 0, NULL, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(
    FathomFormAddBoundaryDensity(form, FathomDensityLoad, "Face Sets", 1, (PetscInt[]){TOP}, 1, (PetscReal[]){1}));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomPDECreateVecs(pde, &u, &m));
  PetscCall(FathomPDECreateVecs(pde, &exact, &gradient));
  PetscCall(FathomPDESolve(pde, m, u, &converged));
  Check(converged, "The forward solve failed");
  PetscCall(DMProjectFunction(state, 0, &height, NULL, INSERT_VALUES, exact));
  PetscCall(CheckVecClose("The state", u, exact, 1e-9));
  PetscCall(FathomPDEApplyBlock(pde, &(FathomPDEPoint){u, m, NULL}, FATHOM_BLOCK_C, PETSC_TRUE, 1, u, gradient));
  PetscCall(DMProjectFunction(parameter, 0, &height, NULL, INSERT_VALUES, m));
  PetscCall(VecDot(gradient, m, &slope));
  CheckClose(slope, volume / 2, 1e-9);
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&gradient));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(DM *mesh)
{
  return FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_filename cube.msh", mesh);
}

static PetscErrorCode TestFormats(Cube cube)
{
  const PetscReal volume = cube.curved ? 0.88 : 1;

  PetscFunctionBeginUser;
  for (int variant = 0; variant < 5; variant++) {
    PetscReal measure = 0;
    DM        mesh, space;
    long      size;

    cube.shuffle = variant;
    cube.legacy  = variant % 2;
    cube.binary  = variant > 2;
    cube.crlf    = variant == 1 || variant == 2;
    PetscCall(WriteCube(&cube, &size));
    PetscCall(Load(&mesh));
    PetscCall(CheckSolution(mesh, volume));
    PetscCall(Measure(mesh, PETSC_TRUE, ENDS, &measure));
    CheckClose(measure, 2 * volume, 1e-12);
    PetscCall(Measure(mesh, PETSC_FALSE, variant < 2 ? ALL : SOLID, &measure));
    CheckClose(measure, volume, 1e-12);
    PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 1, &space));
    /* The number of an entity is not that of a group. */
    CheckRefused(FathomDMAddDirichlet(space, "Face Sets", 1, (PetscInt[]){1}, 0, NULL, NULL, NULL), "the value 1 in");
    PetscCall(DMDestroy(&space));
    PetscCall(DMDestroy(&mesh));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestRefusals(void)
{
  const struct {
    Cube        cube;
    const char *words;
  } cases[] = {{{.dim = 3, .flaw = UNKNOWN_NODE}, "unknown node 9999"},
               {{.dim = 2, .flaw = TILTED}, "neither x, y nor z is constant"},
               {{.dim = 3, .flaw = NO_DOMAIN}, "neither x, y nor z is constant"},
               {{.dim = 2, .flaw = NO_DOMAIN}, "no surface or volume"},
               {{.dim = 3, .flaw = OVERLAP}, "overlap"},
               {{.dim = 3, .flaw = STRAY_FACE}, "no part of a cell"}};
  DM   mesh;
  long size;

  PetscFunctionBeginUser;
  for (int format = 0; format < 4; format++) {
    Cube cube;

    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
      cube        = cases[i].cube;
      cube.legacy = format % 2;
      cube.binary = format / 2;
      PetscCall(WriteCube(&cube, &size));
      CheckRefused(Load(&mesh), cases[i].words);
    }
    cube.flaw = SOUND;
    PetscCall(WriteCube(&cube, &size));
    for (size -= 2; size >= 0; size -= 17) {
      Check(PetscGlobalRank || !truncate("cube.msh", size), "Cannot shorten cube.msh");
      CheckRefused(Load(&mesh), "Cannot use the mesh cube.msh");
    }
  }
  PetscCall(WriteCube(&(Cube){.dim = 3, .curved = PETSC_TRUE}, &size));
  CheckRefused(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_filename cube.msh -dm_refine 1", &mesh),
               "straighten");
  if (PetscGlobalRank == 0) {
    FILE *stream = fopen("cube.msh", "w");

    Check(stream && fputs("x,y,value\n0,0,1\n", stream) >= 0 && !fclose(stream), "Cannot write cube.msh");
  }
  CheckRefused(Load(&mesh), "does not start with $MeshFormat");
  Check(PetscGlobalRank || !remove("cube.msh"), "Cannot remove cube.msh");
  CheckRefused(Load(&mesh), "No such file");
  CheckRefused(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_filename absent.h5", &mesh), "missing");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A file of Gmsh's own, with the measures of a cell group and a face group. */
static PetscErrorCode TestFile(const char path[], const PetscInt groupsToMeasure[2], const PetscReal expected[2],
                               PetscReal tolerance)
{
  DM mesh;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_filename", path));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, NULL, &mesh));
  for (int k = 0; k < 2 && groupsToMeasure[k]; k++) {
    PetscReal measure = 0;

    PetscCall(Measure(mesh, k, groupsToMeasure[k], &measure));
    CheckClose(measure, expected[k], tolerance);
  }
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestFiles(const char source[])
{
  const struct {
    const char *name;
    PetscInt    groups[2];
    PetscReal   measures[2], tolerance;
    const char *fault;
  } files[] = {{"../../../tutorials/data/plate", {10, 5}, {0.874336, 1.256637}, 1e-4, NULL},
               {"negative-group-22", {7, 1}, {1, 1}, 1e-12, NULL},
               {"negative-group-22", {8, 2}, {1, 1}, 1e-12, NULL},
               {"appended-view", {7, 1}, {1, 1}, 1e-12, NULL},
               {"saved_everything_22", {10, 5}, {1, 2}, 1e-12, NULL},
               {"saved_everything_41", {10, 5}, {1, 2}, 1e-12, NULL},
               {"saved_partitioned_22", {10, 5}, {1, 2}, 1e-12, NULL},
               {"saved_partitioned_41", {10, 5}, {1, 2}, 1e-12, NULL},
               {"saved_split_22_1", .fault = "only partition 1"},
               {"saved_split_41_2", .fault = "only partition 2"},
               {"uncut-disk", .fault = "two of its parts overlap at (0."}};

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(files); i++) {
    char path[PETSC_MAX_PATH_LEN];

    PetscCall(PetscSNPrintf(path, sizeof(path), "%s/tests/io/data/%s.msh", source, files[i].name));
    if (files[i].fault) CheckRefused(TestFile(path, files[i].groups, NULL, 0), files[i].fault);
    else PetscCall(TestFile(path, files[i].groups, files[i].measures, files[i].tolerance));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      source[PETSC_MAX_PATH_LEN];
  PetscInt  dim    = 0;
  PetscBool curved = PETSC_FALSE, hasFile;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dim", &dim, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-curved", &curved, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-source", source, sizeof(source), &hasFile));
  if (hasFile) PetscCall(TestFiles(source));
  else if (!dim) PetscCall(TestRefusals());
  for (int simplex = 0; dim && simplex < 2; simplex++)
    PetscCall(TestFormats((Cube){.dim = (int)dim, .simplex = simplex, .curved = curved}));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST square ranks=1,2 : -dim 2
// TEST cube ranks=1,2 : -dim 3
// TEST refined ranks=2 : -dim 2 -dm_refine_hierarchy 1
// TEST curved ranks=1,2 : -dim 3 -curved
// TEST files ranks=1,2 : -source @SOURCE@
// TEST refusals ranks=1,2
