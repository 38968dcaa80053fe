static const char help[] = "Saves a field on some ranks and loads it on others.\n\n";

#include "../check.h"
#include <petscdmplex.h>
#include <unistd.h>

/* Periodic in x, and without a symmetry. */
static PetscErrorCode Function(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt nComponents,
                               PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < nComponents; c++)
    u[c] = PetscSinReal(2 * PETSC_PI * x[0] + 1) + PetscExpReal(x[1]) * (PetscReal)(c + 1) + x[1] * x[dim - 1];
  return PETSC_SUCCESS;
}

/* Options with the prefix "other_" make the loader's mesh or space differ. */
static PetscErrorCode CreateField(MPI_Comm comm, const char prefix[], DM *dm, Vec *v)
{
  PetscSimplePointFn *functions[] = {Function};
  const PetscInt      one = 1, zero = 0;
  PetscInt            degree = 1, nComponents = 1;
  PetscBool           fixed = PETSC_FALSE;
  DM                  mesh;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, prefix, "-degree", &degree, NULL));
  PetscCall(PetscOptionsGetInt(NULL, prefix, "-components", &nComponents, NULL));
  PetscCall(PetscOptionsGetBool(NULL, prefix, "-fixed", &fixed, NULL));
  PetscCall(DMCreate(comm, &mesh));
  PetscCall(DMSetType(mesh, DMPLEX));
  PetscCall(DMSetOptionsPrefix(mesh, prefix));
  PetscCall(DMSetFromOptions(mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "field", nComponents, degree, dm));
  PetscCall(DMDestroy(&mesh));
  if (fixed) PetscCall(FathomDMAddDirichlet(*dm, "Face Sets", 1, &one, 1, &zero, NULL, NULL));
  PetscCall(DMCreateGlobalVector(*dm, v));
  PetscCall(DMProjectFunction(*dm, 0, functions, NULL, INSERT_VALUES, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each entry is its global index, and the last rank has all but one a rank. */
static PetscErrorCode CreateRamp(MPI_Comm comm, Vec *v)
{
  PetscMPIInt rank, size;
  PetscInt    start, end;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(VecCreateFromOptions(comm, NULL, 1, rank == size - 1 ? 21 - size : 1, 20, v));
  PetscCall(VecGetOwnershipRange(*v, &start, &end));
  for (PetscInt i = start; i < end; i++) PetscCall(VecSetValue(*v, i, (PetscReal)i, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(*v));
  PetscCall(VecAssemblyEnd(*v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SaveOrLoad(MPI_Comm comm, PetscBool save)
{
  PetscBool plain = PETSC_FALSE, other = PETSC_FALSE;
  char      name[64] = "a field";
  DM        dm       = NULL;
  Vec       v, loaded;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-plain", &plain, NULL));
  if (!save) PetscCall(PetscOptionsGetBool(NULL, NULL, "-other", &other, NULL));
  if (!save) PetscCall(PetscOptionsGetString(NULL, NULL, "-name", name, sizeof(name), NULL));
  if (plain) PetscCall(CreateRamp(comm, &v));
  else PetscCall(CreateField(comm, other ? "other_" : NULL, &dm, &v));
  PetscCall(VecDuplicate(v, &loaded));
  if (save) PetscCall(FathomFieldSave(dm, "field.h5", name, v));
  else {
    PetscCall(FathomFieldLoad(dm, "field.h5", name, loaded));
    PetscCall(CheckVecClose("The loaded field", loaded, v, 1e-14));
  }
  PetscCall(VecDestroy(&loaded));
  PetscCall(VecDestroy(&v));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscMPIInt rank, size;
  PetscInt    length = -1;
  MPI_Comm    some;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -other_dm_plex_simplex 0 -options_left 0"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-truncate", &length, NULL));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  if (rank == 0) (void)remove("field.h5"); /* an earlier case may have truncated it */
  /* All ranks but the last save, and all load. */
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, rank > 0 && rank == size - 1, 0, &some));
  if (rank == 0 || rank < size - 1) PetscCall(SaveOrLoad(some, PETSC_TRUE));
  if (rank == 0 && length >= 0) Check(!truncate("field.h5", length), "truncate() failed");
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(SaveOrLoad(PETSC_COMM_WORLD, PETSC_FALSE));
  PetscCallMPI(MPI_Comm_free(&some));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST hexahedra ranks=1,3 requires=hdf5 : -dm_plex_dim 3 -dm_plex_box_faces 2,1,3 -dm_plex_box_upper 1,0.7,0.3
//      -dm_refine_hierarchy 1 -degree 3 -components 2 -fixed
// TEST tetrahedra ranks=2 requires=hdf5 : -dm_plex_filename @SOURCE@/tutorials/data/cube_tet.msh -degree 3 -fixed
// TEST overlap ranks=3 requires=hdf5 : -dm_plex_box_faces 5,3 -dm_distribute_overlap 1 -degree 2
// TEST periodic ranks=2 requires=hdf5 : -dm_plex_box_faces 4,3 -dm_plex_box_bd periodic,none -degree 2
// TEST empty_ranks ranks=3 requires=hdf5 : -dm_plex_box_faces 1,1
// TEST renumbered ranks=2 requires=hdf5 : -dm_plex_box_faces 6,6 -other -other_dm_plex_box_faces 3,3 -other_dm_refine 1
// TEST plain ranks=1,3 requires=hdf5 : -plain
// TEST other_size ranks=2 requires=hdf5 fails="from another mesh: it has 20 values, not 25" : -dm_plex_box_faces 4,3
//      -other -other_dm_plex_box_faces 4,4
// TEST other_nodes ranks=2 requires=hdf5 fails="from another mesh: it has no value for the node" :
//      -dm_plex_box_faces 4,3 -other -other_dm_plex_box_faces 3,4
// TEST other_degree requires=hdf5 fails="another space: degree 1, not 2" : -dm_plex_box_faces 4,4
//      -other -other_dm_plex_box_faces 2,2 -other_degree 2
// TEST other_name requires=hdf5 fails="has no field .mean." : -name mean
// TEST truncated ranks=2 requires=hdf5 fails="field.h5.: it is truncated" : -truncate 3000
// TEST empty requires=hdf5 fails="field.h5.: it is truncated" : -truncate 0
