static const char help[] =
  "The memory that a prior and its first sample take for each unknown does not grow with the mesh.\n";

#include "prior.h"
#include <sys/resource.h>

/* The peak of the process, since PETSc does not count what Kokkos and hypre take. The mesh is part of it. */
static PetscErrorCode Measure(const char refinements[], PetscReal *n, PetscReal *peak)
{
  struct rusage usage;
  FathomPrior   prior;
  PetscInt      size;
  DM            mesh;
  Vec          *x;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-dm_refine_hierarchy", refinements));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(CreatePrior(mesh, &prior));
  PetscCall(CreateVecs(prior, 1, &x));
  PetscCall(FathomPriorSample(prior, 0, 0, x[0]));
  Check(!getrusage(RUSAGE_SELF, &usage), "getrusage() failed");
  PetscCall(VecGetSize(x[0], &size));
  *n    = (PetscReal)size;
  *peak = 1024 * (PetscReal)usage.ru_maxrss;
  PetscCall(VecDestroyVecs(1, &x));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const refinements[] = {"1", "2", "3", "4"};
  PetscReal         n[4], peak[4], bytes[4];

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  for (int k = 0; k < 4; k++) PetscCall(Measure(refinements[k], &n[k], &peak[k]));
  for (int k = 1; k < 4; k++) {
    bytes[k] = (peak[k] - peak[0]) / (n[k] - n[0]);
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.0f unknowns: %.0f bytes each\n", (double)n[k], (double)bytes[k]));
  }
  Check(bytes[3] < 1.3 * PetscMax(bytes[1], bytes[2]), "The memory grows faster than the mesh");
  PetscCall(PetscFinalize());
  return 0;
}

// TEST level : -dm_plex_box_faces 12,12 -prior_robin -malloc_debug 0
