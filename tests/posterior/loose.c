static const char help[] =
  "The eigensolver's loose solves leave its eigenvalues their digits, or give way to others.\n\n";

#include "subsurface.h"

enum { MOST_PAIRS = 24 };

static PetscErrorCode Solve(const Problem *problem, PetscReal values[], PetscInt *iterations, PetscInt *applications)
{
  const PetscReal *found;
  PetscInt         n, before;
  SNES             snes;
  KSP              ksp;

  PetscFunctionBeginUser;
  PetscCall(FathomPDEGetSNES(problem->pde, &snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetTotalIterations(ksp, &before));
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(FathomLaplaceGetEigenpairs(problem->laplace, &n, &found, NULL));
  Check(n == MOST_PAIRS, "There are %" PetscInt_FMT " pairs", n);
  PetscCall(PetscArraycpy(values, found, n));
  PetscCall(FathomLaplaceGetHessianApplications(problem->laplace, applications));
  PetscCall(KSPGetTotalIterations(ksp, iterations));
  *iterations -= before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The reference has tight solves, one by one. -again: a first attempt must have been given up. */
int main(int argc, char **argv)
{
  Problem   problem;
  PetscReal found[MOST_PAIRS], expected[MOST_PAIRS];
  PetscInt  iterations[2], applications[2];
  PetscBool again = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-again", &again, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(TaoSolve(problem.tao));
  PetscCall(FathomLaplaceSetRank(problem.laplace, MOST_PAIRS, 0));
  PetscCall(FathomLaplaceSetSubspace(problem.laplace, 24, 2, 16));
  PetscCall(FathomLaplaceSetTolerance(problem.laplace, 0));
  PetscCall(Solve(&problem, found, &iterations[0], &applications[0]));

  PetscCall(FathomModelSetIncrementalTolerance(problem.model, 1e-12));
  PetscCall(FathomLaplaceSetSubspace(problem.laplace, 24, 2, 4));
  PetscCall(Solve(&problem, expected, &iterations[1], &applications[1]));
  for (PetscInt k = 0; k < MOST_PAIRS; k++) CheckClose(found[k], expected[k], 5e-5 * (1 + expected[k]));
  Check((applications[0] > applications[1]) == again, "%" PetscInt_FMT " applications in place of %" PetscInt_FMT,
        applications[0], applications[1]);
  /* Six blocks have two solves each, which all take the same few steps. */
  Check(again || (iterations[0] % 12 == 0 && iterations[0] <= 12 * 5), "%" PetscInt_FMT " iterations", iterations[0]);
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST square : -dm_plex_box_faces 9,9 -dm_refine_hierarchy 3 -points 60 -scatter 0.01
// TEST cube ranks=2 : -dm_plex_dim 3 -dm_plex_box_faces 7,7,8 -dm_refine_hierarchy 1 -points 60 -scatter 0.01
// TEST rough ranks=2 : -dm_plex_box_faces 9,9 -dm_refine_hierarchy 3 -points 60 -scatter 0.04 -prior_gamma 0.03
//   -fathom_memory_separate
// TEST slow ranks=2 : -dm_plex_box_faces 6,14 -dm_refine_hierarchy 3 -points 60 -state_pc_pmg_smoother_steps 1 -again
