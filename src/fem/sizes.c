/* Sizes are counted in doubles, which no request overflows. */
#include "src/fem/sizes.h"
#include <petscsf.h>

static const char wider[] = "a PETSc configured --with-64-bit-indices";

PetscErrorCode OptionsCountRefinements(PetscInt *n)
{
  const char *const options[] = {"-dm_refine", "-dm_refine_pre", "-dm_refine_hierarchy"};

  PetscFunctionBegin;
  *n = 0;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(options); i++) {
    PetscInt asked = 0;

    PetscCall(PetscOptionsGetInt(NULL, NULL, options[i], &asked, NULL));
    *n += PetscClipInterval(asked, 0, 100);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A DMPlex keeps the cones of a rank's points in one array, which has at least dim entries for each vertex of a cell. */
PetscErrorCode MeshCheckSize(MPI_Comm comm, PetscInt dim, PetscInt cellVertices, double cells, char fault[],
                             size_t length)
{
  const double most = PetscMin((double)PETSC_INT_MAX / (double)(dim * cellVertices), INT32_MAX);
  PetscInt     refinements;
  PetscMPIInt  size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(OptionsCountRefinements(&refinements));
  cells = ldexp(cells, (int)(dim * refinements));
  if (cells > (double)PETSC_INT_MAX && !PetscDefined(USE_64BIT_INDICES))
    PetscCall(
      PetscSNPrintf(fault, length, "it would have %.3g cells, more than 32 bits can count; use %s", cells, wider));
  else if (cells / size > most)
    PetscCall(
      PetscSNPrintf(fault, length, "it would have %.3g cells, and a rank can count %.3g; use more ranks", cells, most));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoxCheckSize(MPI_Comm comm)
{
  char     shape[64] = "box", fault[FATHOM_MESSAGE_LENGTH] = "";
  PetscInt dim = 2, faces[3], n = 3;
  double   cells = 1;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_plex_shape", shape, sizeof(shape), NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dm_plex_dim", &dim, NULL));
  if ((strcmp(shape, "box") != 0 && strcmp(shape, "zbox") != 0) || dim < 1 || dim > 3)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-dm_plex_box_faces", faces, &n, NULL));
  for (PetscInt d = 0; d < PetscMin(n, dim); d++) cells *= (double)faces[d];
  PetscCall(MeshCheckSize(comm, dim, (PetscInt)1 << dim, cells, fault, sizeof(fault)));
  PetscCheck(!fault[0], comm, PETSC_ERR_SUP, "Cannot make the mesh: %s", fault);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of one component in the interior of a point. */
static double InteriorNodes(PetscBool simplex, PetscInt dim, PetscInt degree)
{
  double n = 1;

  for (PetscInt d = 1; d <= dim; d++) n *= simplex ? (double)(degree - d) / (double)d : (double)(degree - 1);
  return n;
}

PetscErrorCode LagrangeCheckSize(DM mesh, DMPolytopeType shape, PetscInt nComponents, PetscInt degree)
{
  const MPI_Comm  comm    = PetscObjectComm((PetscObject)mesh);
  const PetscInt  dim     = DMPolytopeTypeGetDim(shape);
  const PetscBool simplex = DMPolytopeTypeGetNumVertices(shape) == dim + 1;
  const PetscInt *leaves;
  PetscInt        depth, nLeaves;
  PetscSF         sf;
  double          local = 0, total = 0;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(mesh, &depth));
  PetscCall(DMGetPointSF(mesh, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &nLeaves, &leaves, NULL));
  for (PetscInt d = 0; d <= depth; d++) {
    const double each = (double)nComponents * InteriorNodes(simplex, d == depth ? dim : d, degree);
    PetscInt     start, end, ghosts = 0;

    PetscCall(DMPlexGetDepthStratum(mesh, d, &start, &end));
    for (PetscInt i = 0; i < nLeaves; i++)
      ghosts += (leaves ? leaves[i] : i) >= start && (leaves ? leaves[i] : i) < end;
    local += each * (double)(end - start);
    total += each * (double)(end - start - ghosts);
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &local, 1, MPI_DOUBLE, MPI_MAX, comm));
  PetscCheck(total <= (double)PETSC_INT_MAX, comm, PETSC_ERR_SUP,
             "The field would have %.3g dofs, more than 32 bits can count; use %s", total, wider);
  PetscCheck(local < INT32_MAX, comm, PETSC_ERR_SUP,
             "The field would have %.3g dofs on one rank, where kernels count with 32 bits; use more ranks", local);
  PetscFunctionReturn(PETSC_SUCCESS);
}
