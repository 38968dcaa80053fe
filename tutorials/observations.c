static const char help[] =
  "Compares the observations in -obs_file with a field on the unit box, the sum of the squared coordinates.\n"
  "The mesh comes from -dm_plex_dim and -dm_plex_box_faces. With -expected_rms, another misfit is an error.\n";

#include <petscdmplex.h>
#include <fathom.h>

static PetscErrorCode Field(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *context)
{
  u[0] = 0;
  for (PetscInt d = 0; d < dim; d++) u[0] += x[d] * x[d];
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  char               path[PETSC_MAX_PATH_LEN] = "observations.csv";
  FathomObservations observations;
  DM                 dm;
  PetscFE            fe;
  Mat                B;
  Vec                u, misfit;
  PetscInt           dim, n;
  PetscReal          rms, expected;
  PetscBool          check;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-obs_file", path, sizeof(path), NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-expected_rms", &expected, &check));
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &dm));
  PetscCall(DMSetType(dm, DMPLEX));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Field}, NULL, INSERT_VALUES, u));

  PetscCall(FathomObservationsLoadColumns(dm, path, "obs_", NULL, &observations));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){"obs_"}, PETSC_FALSE));
  PetscCall(
    FathomPointsCreateInterpolation(dm, observations.n, observations.x, observations.components, NULL, &B, NULL));
  PetscCall(FathomPointsCreateVec(B, observations.n, observations.values, &misfit));
  PetscCall(FathomObservationsReset(&observations));
  PetscCall(VecScale(misfit, -1));
  PetscCall(MatMultAdd(B, u, misfit, misfit));
  PetscCall(VecGetSize(misfit, &n));
  PetscCall(VecNorm(misfit, NORM_2, &rms));
  rms /= PetscSqrtReal(n);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " observations, rms misfit %.10g\n", n, (double)rms));
  PetscCheck(!check || PetscIsCloseAtTol(rms, expected, 1e-8, 1e-12), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The rms misfit is not %g", (double)expected);

  PetscCall(VecDestroy(&misfit));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&B));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=1,2 : -obs_file @SOURCE@/tutorials/observations.csv -expected_rms 0.01
// TEST columns : -obs_file @SOURCE@/tutorials/observations.csv -obs_columns value=exact -expected_rms 0
