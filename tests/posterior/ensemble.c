static const char help[] = "Checks that ranks and groups change nothing of the posterior: rank 0 solves the same\n\
problem alone, and every group compares its results with those.\n\n";

#include "subsurface.h"

enum { RANK = 6, SAMPLES = 3, FIELDS = 2 + RANK + SAMPLES, FIGURES = FIELDS + RANK + 3 };

/* A field is reduced to its product with random weights that are tied to the mesh, over their common scale. */
static PetscErrorCode Reduce(DM dm, Vec field, PetscReal *figure)
{
  PetscReal norm;
  Vec       weights;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(field, &weights));
  PetscCall(FathomRandomFillVec(1, FATHOM_STREAM_USER, 0, dm, weights));
  PetscCall(VecDot(field, weights, figure));
  PetscCall(VecNorm(field, NORM_2, &norm));
  *figure = *figure / norm + PetscLogReal(norm);
  PetscCall(VecDestroy(&weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Figures whose absolute differences matter. */
static PetscErrorCode Run(Problem *problem, PetscInt nGroups, PetscReal figures[FIGURES])
{
  const PetscReal *values;
  const Vec       *vectors;
  FathomEstimate   estimate = {0};
  PetscInt         before, after, all;
  Vec             *samples;

  PetscFunctionBeginUser;
  PetscCall(TaoSolve(problem->tao));
  PetscCall(FathomLaplaceSetRank(problem->laplace, RANK, 0));
  PetscCall(FathomModelGetHessianApplications(problem->model, &before));
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(FathomModelGetHessianApplications(problem->model, &after));
  PetscCall(FathomLaplaceGetHessianApplications(problem->laplace, &all));
  CheckClose((PetscReal)(after - before), (PetscReal)all / (PetscReal)nGroups, 0.1 * (PetscReal)all);

  PetscCall(FathomLaplaceGetEigenpairs(problem->laplace, NULL, &values, &vectors));
  PetscCall(VecDuplicateVecs(problem->m, SAMPLES, &samples));
  PetscCall(FathomLaplaceSample(problem->laplace, 11, 4, SAMPLES, samples));
  PetscCall(VecDuplicate(problem->m, &estimate.posterior.field));
  PetscCall(FathomLaplaceComputeVariance(problem->laplace, &estimate));
  PetscCall(Reduce(problem->dm, problem->m, figures++));
  PetscCall(Reduce(problem->dm, estimate.posterior.field, figures++));
  for (PetscInt k = 0; k < RANK; k++) PetscCall(Reduce(problem->dm, vectors[k], figures++));
  for (PetscInt k = 0; k < SAMPLES; k++) PetscCall(Reduce(problem->dm, samples[k], figures++));
  for (PetscInt k = 0; k < RANK; k++) *figures++ = PetscLogReal(values[k]);
  figures[0] = estimate.posterior.trace;
  PetscCall(FathomLaplaceProbe(problem->laplace, (PetscReal[]){0.5, 0.5}, 0, NULL, NULL, &figures[1]));
  PetscCall(FathomLaplaceComputeKL(problem->laplace, &figures[2]));
  figures[2] = PetscLogReal(figures[2]);
  PetscCall(VecDestroy(&estimate.posterior.field));
  PetscCall(VecDestroyVecs(SAMPLES, &samples));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomEnsemble ensemble;
  Problem        problem;
  MPI_Comm       comm;
  PetscMPIInt    rank;
  PetscInt       group, nGroups;
  PetscBool      otherMesh = PETSC_FALSE, otherNoise = PETSC_FALSE, world = PETSC_FALSE;
  PetscReal      figures[FIGURES], expected[FIGURES];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-other_mesh", &otherMesh, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-other_noise", &otherNoise, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-world", &world, NULL));
  PetscCall(FathomEnsembleCreate(PETSC_COMM_WORLD, &ensemble));
  PetscCall(FathomEnsembleSetFromOptions(ensemble));
  PetscCall(FathomEnsembleGetComm(ensemble, &comm));
  PetscCall(FathomEnsembleGetGroup(ensemble, &group, &nGroups));
  PetscCall(ProblemCreate(world ? PETSC_COMM_WORLD : comm, group && otherMesh ? "other_" : NULL, &problem));
  if (group && otherNoise) PetscCall(FathomMisfitSetNoise(problem.misfit, 0.02));
  PetscCall(FathomLaplaceSetEnsemble(problem.laplace, ensemble));
  PetscCall(Run(&problem, nGroups, figures));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(FathomEnsembleDestroy(&ensemble));

  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (!rank) {
    PetscCall(ProblemCreate(PETSC_COMM_SELF, NULL, &problem));
    PetscCall(Run(&problem, 1, expected));
    PetscCall(ProblemDestroy(&problem));
  }
  PetscCallMPI(MPI_Bcast(expected, FIGURES, MPIU_REAL, 0, PETSC_COMM_WORLD));
  for (int i = 0; i < FIGURES; i++)
    Check(PetscAbsReal(figures[i] - expected[i]) <= 1e-4, "Figure %d is %.10g, not %.10g", i, (double)figures[i],
          (double)expected[i]);
  PetscCall(PetscFinalize());
  return 0;
}

// TEST ranks ranks=2,3,4,5 : -dm_plex_box_faces 7,7
// TEST groups ranks=2,4 : -dm_plex_box_faces 7,7 -ensemble_groups 2 -laplace_view -laplace_monitor
// TEST three ranks=3 : -dm_plex_box_faces 7,7 -ensemble_groups 3
// TEST uneven ranks=3 fails="Cannot divide 3 ranks into 2 equal groups" : -ensemble_groups 2
// TEST world ranks=2 fails="must be built on the communicator" : -ensemble_groups 2 -world
// TEST sizes ranks=2 fails="local sizes differ" : -ensemble_groups 2 -dm_plex_box_faces 4,4 -other_mesh
//   -other_dm_plex_simplex 0 -other_dm_plex_box_faces 3,3
// TEST numbering ranks=2 fails="partition and number its mesh alike" : -ensemble_groups 2 -dm_plex_box_faces 4,4
//   -other_mesh -other_dm_plex_simplex 0 -other_dm_plex_box_faces 2,2 -other_dm_refine 1
// TEST noise ranks=2 fails="different misfits" : -ensemble_groups 2 -dm_plex_box_faces 4,4 -other_noise
// TEST exact ranks=2 requires=scalapack : -dm_plex_box_faces 4,4 -ensemble_groups 2 -laplace_exact
