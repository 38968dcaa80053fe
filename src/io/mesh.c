/* Creates a mesh from options. */
#include <fathom/element.h>
#include <fathom/mesh.h>
#include "src/fem/contact.h"
#include "src/fem/sizes.h"
#include "src/fem/subdivide.h"
#include "src/io/gmshplex.h"
#include "src/io/layers.h"

/* As DMSetFromOptions() would, but so that the mesh can be checked before it is distributed and refined. */
static PetscErrorCode ReadWithPETSc(MPI_Comm comm, const char path[], PetscBool cracks, DM *mesh)
{
  char      name[PETSC_MAX_PATH_LEN] = "", fault[FATHOM_MESSAGE_LENGTH] = "", message[2 * FATHOM_MESSAGE_LENGTH] = "";
  PetscBool readable, named, interpolate = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(PetscTestFile(path, 'r', &readable));
  PetscCallMPI(MPI_Bcast(&readable, sizeof(readable), MPI_BYTE, 0, comm));
  PetscCheck(readable, comm, PETSC_ERR_FILE_OPEN, "Cannot use the mesh %s: it is missing or unreadable", path);
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_plex_name", name, sizeof(name), &named));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-dm_plex_interpolate", &interpolate, NULL));
  PetscCall(DMPlexCreateFromFile(comm, path, named ? name : NULL, interpolate, mesh));
  PetscCall(PlexFindContact(*mesh, cracks, fault));
  if (fault[0]) PetscCall(PetscSNPrintf(message, sizeof(message), "Cannot use the mesh %s: %s", path, fault));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_UNEXPECTED, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By PETSc's numbers, which an extrusion changes. */
static PetscErrorCode NameSides(DM mesh)
{
  static const char *const sides[2][6] = {{"bottom", "right", "top", "left"},
                                          {"bottom", "top", "front", "back", "right", "left"}};
  char                     shape[16]   = "box";
  PetscInt                 dim, layers = 0;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_plex_shape", shape, sizeof(shape), NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dm_extrude", &layers, NULL));
  PetscCall(DMGetDimension(mesh, &dim));
  for (PetscInt side = 0; side < 2 * dim && dim > 1 && !layers && !strcmp(shape, "box"); side++)
    PetscCall(FathomMeshNameGroup(mesh, "Face Sets", side + 1, sides[dim - 2][side]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's refinement fills the label of cell types through hash tables, which it leaves allocated. A copy has none. */
static PetscErrorCode CompactCellTypes(DM mesh)
{
  PetscFunctionBegin;
  while (mesh) {
    DMLabel label;

    PetscCall(DMPlexGetCellTypeLabel(mesh, &label));
    PetscCall(DMLabelDuplicate(label, &label));
    PetscCall(DMSetLabel(mesh, label));
    PetscCall(DMLabelDestroy(&label));
    PetscCall(DMGetCoarseDM(mesh, &mesh));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The refinements that can follow DMSetFromOptions(): none if an option has that go on with the finest mesh. */
static PetscErrorCode CountLateRefinements(PetscInt *n)
{
  const char *const later[] = {"-dm_plex_transform_type", "-dm_coord_remap",        "-dm_coarsen",
                               "-dm_coarsen_hierarchy",   "-dm_plex_option_phases", "-dm_plex_create_fv_ghost_cells"};

  PetscFunctionBegin;
  *n = 0;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dm_refine_hierarchy", n, NULL));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(later) && *n > 0; k++) {
    PetscBool given;

    PetscCall(PetscOptionsHasName(NULL, NULL, later[k], &given));
    if (given) *n = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMSetFromOptions(), with Fathom's types as the defaults and with its faster refinement. */
static PetscErrorCode SetFromOptions(DM *mesh)
{
  PetscInt       n;
  PetscBool      given;
  PetscErrorCode outcome;
  char           count[16];

  PetscFunctionBegin;
  PetscCall(CountLateRefinements(&n));
  PetscCall(PetscSNPrintf(count, sizeof(count), "%" PetscInt_FMT, n));
  PetscCall(DMSetMatType(*mesh, MATELEMENT));
  if (n > 0) PetscCall(PetscOptionsSetValue(NULL, "-dm_refine_hierarchy", "0"));
  outcome = DMSetFromOptions(*mesh);
  if (n > 0) PetscCall(PetscOptionsSetValue(NULL, "-dm_refine_hierarchy", count));
  PetscCall(outcome);
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_refine_hierarchy", &given)); /* so that it counts as used */
  /* Only now, so that the coordinates stay on the host: PETSc would wait for the device at each cell that it reads. */
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_vec_type", &given));
  if (PetscDefined(HAVE_KOKKOS_KERNELS) && !given) PetscCall(DMSetVecType(*mesh, VECKOKKOS));
  for (PetscInt level = 0; level < n; level++) {
    DM coarse = *mesh;

    PetscCall(PlexSubdivide(coarse, mesh));
    PetscCall(PetscObjectSetName((PetscObject)*mesh, ((PetscObject)coarse)->name));
    PetscCall(DMDestroy(&coarse));
  }
  PetscCall(CompactCellTypes(*mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some boxes are periodic by pairs of faces, which PETSc forgets when it makes another mesh of them. */
static PetscErrorCode CheckPeriodic(DM mesh, const char option[])
{
  DMBoundaryType   sides[3] = {DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE};
  const PetscReal *periods;
  PetscInt         n = 3, dim, nPairings;
  PetscBool        joined;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetEnumArray(NULL, NULL, option, DMBoundaryTypes, (PetscEnum *)sides, &n, NULL));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(DMGetCoordinatesLocalized(mesh, &joined));
  PetscCall(DMGetPeriodicity(mesh, NULL, NULL, &periods));
  PetscCall(DMPlexGetIsoperiodicFaceSF(mesh, &nPairings, NULL));
  for (PetscInt d = 0; d < dim && !joined && !periods && !nPairings; d++)
    PetscCheck(sides[d] != DM_BOUNDARY_PERIODIC, PetscObjectComm((PetscObject)mesh), PETSC_ERR_SUP,
               "The mesh is not periodic as %s asks. PETSc forgets the paired faces of a box when it refines one: use "
               "a plain box with -dm_plex_box_bd, or give it all its cells at once",
               option);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(MPI_Comm comm, DM *mesh)
{
  const char *const suffixes[]               = {".msh", ".msh2", ".msh4", ".msh22", ".msh41", NULL};
  char              path[PETSC_MAX_PATH_LEN] = "";
  const char       *map, *ends[2] = {NULL, NULL};
  PetscInt          which, layers = 0;
  PetscBool         given, ignored, cracks = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &given));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_plex_filename", path, sizeof(path), NULL));
  PetscCheck(path[0] || !given, comm, PETSC_ERR_USER_INPUT, "-dm_plex_filename needs a path");
  PetscOptionsBegin(comm, NULL, "Mesh", "DM");
  PetscCall(PetscOptionsBool("-mesh_cracks", "Parts of a mesh file may touch without sharing nodes",
                             "FathomMeshCreateFromOptions", cracks, &cracks, NULL));
  PetscCall(PetscOptionsRangeInt("-mesh_layers", "Layers over the plane mesh of a file", "FathomMeshDrape", layers,
                                 &layers, NULL, 0, 10000));
  PetscOptionsEnd();
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_dim", &ignored)); /* as PETSc accepts it beside a file */
  PetscCall(PetscStrendswithwhich(path, suffixes, &which));
  if (suffixes[which]) PetscCall(GmshCreatePlex(comm, path, cracks, mesh));
  else if (given) PetscCall(ReadWithPETSc(comm, path, cracks, mesh));
  else {
    PetscCall(BoxCheckSize(comm));
    PetscCall(DMCreate(comm, mesh));
    PetscCall(DMSetType(*mesh, DMPLEX));
  }
  PetscCheck(given || !layers, comm, PETSC_ERR_USER_INPUT,
             "-mesh_layers is for a mesh file; give a box its layers in -dm_plex_box_faces");
  if (layers) PetscCall(MeshExtrude(layers, mesh));
  PetscCall(SetFromOptions(mesh));
  if (!given) PetscCall(CheckPeriodic(*mesh, "-dm_plex_box_bd"));
  PetscCall(CheckPeriodic(*mesh, "-dm_plex_box_label_bd"));
  if (!given) PetscCall(NameSides(*mesh));
  PetscCall(PetscOptionsFindPair(NULL, NULL, "-mesh_map", &map, &given));
  if (given) PetscCall(FathomMeshMap(*mesh, map ? map : ""));
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscOptionsFindPair(NULL, NULL, k ? "-mesh_surface" : "-mesh_bed", &ends[k], &given));
    if (given && !ends[k]) ends[k] = "";
  }
  PetscCheck(!layers || (ends[0] && ends[1]), comm, PETSC_ERR_USER_INPUT,
             "-mesh_layers needs -mesh_bed and -mesh_surface");
  if (ends[0] || ends[1]) PetscCall(FathomMeshDrape(*mesh, ends[0], ends[1]));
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
. -mesh_map x,y,z          - moves the nodes; see `FathomMeshMap()`
. -mesh_bed value          - with `-mesh_surface` and `-mesh_layers`, stretches the mesh; see `FathomMeshDrape()`
. -mesh_cracks             - parts of the mesh in a file may touch without sharing nodes
. -dm_plex_gmsh_periodic 0 - leaves the periodic sides of a Gmsh mesh unjoined
. -dm_refine_hierarchy n   - refines n times, and keeps the coarser meshes for multigrid
- -dm_mat_type type        - the type of the Jacobian

  Level: beginner

  Notes:
  Unless options say otherwise a box has quadrilaterals or hexahedra, matrices are `MATELEMENT`, and vectors are
  `VECKOKKOS` if PETSc has them.

  Gmsh's physical groups become the values of the labels "Cell Sets", "Face Sets", "Edge Sets" and "Vertex Sets"; a
  point may have several. A Gmsh file that is damaged or does not describe a domain is an error on all ranks.
  So is a file whose parts overlap, or touch without sharing nodes. A box or a Gmsh mesh that this PETSc could not count
  once it is refined is refused before any of it is made.

.seealso: `FathomMeshGetAxes()`, `FathomDMCreateLagrange()`, `DMSetFromOptions()`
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
