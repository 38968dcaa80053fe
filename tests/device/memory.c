static const char help[] =
  "Tests that kernel memory is flat over linearization points, and holds one of them at a time.\n\n";

#include "posterior/subsurface.h"

/* Moves to a new point, and makes every block of the full Hessian there. */
static PetscErrorCode Linearize(Problem *problem, PetscInt index, Vec product)
{
  Mat H;

  PetscFunctionBeginUser;
  PetscCall(FathomRandomFillVec(1, FATHOM_STREAM_PROBE, index, problem->dm, problem->m));
  PetscCall(VecScale(problem->m, 0.1));
  PetscCall(FathomModelSetHessianPoint(problem->model, problem->m));
  PetscCall(FathomModelGetHessians(problem->model, &H, NULL));
  PetscCall(MatMult(H, problem->m, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscLogDouble start, before, held, settled = 0, now, peak;
  Problem        problem;
  Vec            product;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  /* Work space that is small beside a point cannot hide a second one. */
  PetscCall(FathomKernelsSetChunkSize(0.01));
  PetscCall(FathomMemoryGetUsage(&start, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(VecDuplicate(problem.m, &product));
  PetscCall(FathomMemoryGetUsage(&before, NULL));
  PetscCall(Linearize(&problem, 0, product));
  PetscCall(FathomMemoryGetUsage(&held, NULL));
  Check(held > before, "A linearization point takes no memory");
  for (PetscInt index = 1; index < 5; index++) {
    PetscCall(Linearize(&problem, index, product));
    PetscCall(FathomMemoryGetUsage(&now, &peak));
    /* Work space may grow once more. */
    if (index == 1) settled = now;
    CheckClose(now, settled, 0);
    CheckClose(peak, held, 0.05 * (held - before));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "A point takes %g bytes of %g; the peak is %g\n", held - before, held, peak));
  PetscCall(FathomDeviceView(PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(VecDestroy(&product));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(FathomMemoryGetUsage(&now, NULL));
  CheckClose(now, start, 0);
  PetscCall(PetscFinalize());
  return 0;
}

// TEST element ranks=1,2 : -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3 -dm_mat_type element
// TEST assembled : -dm_plex_box_faces 4,4 -dm_refine_hierarchy 3 -dm_mat_type aij -dm_vec_type standard
// TEST full fails="Cannot allocate [0-9]+ bytes .*would pass -fathom_memory_limit" : -dm_plex_box_faces 4,4
//   -dm_refine_hierarchy 3 -fathom_memory_limit 0.5
// TEST bad_limit fails="memory limit cannot be -1" : -fathom_memory_limit -1
