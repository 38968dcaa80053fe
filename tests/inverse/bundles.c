static const char help[] = "A block of Hessian products solves in bundles, and equals single products that use LU.\n";

#include "problem.h"

/* A full bundle and a part of one. */
enum { COLUMNS = 23, EMPTY = 3 };

static PetscErrorCode SetFlow(FathomForm form)
{
  PetscReal speed = 1;
  PetscInt  dim;
  DM        state;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-speed", &speed, NULL));
  PetscCall(FathomFormGetDMs(form, &state, NULL));
  PetscCall(DMGetDimension(state, &dim));
  PetscCall(FathomFormSetConstants(form, 1 + dim, (PetscReal[]){1, speed, -0.5 * speed, 0.3 * speed}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateHessian(const Physics *physics, FathomModel *model, Mat *H)
{
  Vec m;

  PetscFunctionBeginUser;
  PetscCall(CreateModel(PETSC_COMM_WORLD, physics, model));
  PetscCall(MakeData(*model));
  PetscCall(CreateWave(*model, 3, 0.5, &m));
  PetscCall(FathomModelSetHessianPoint(*model, m));
  PetscCall(FathomModelGetHessians(*model, NULL, H));
  PetscCall(VecDestroy(&m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountSolve(PETSC_UNUSED KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x, void *count)
{
  ++*(int *)count;
  return PETSC_SUCCESS;
}

/* Counts the bundles, and the columns that were left to the solver's own iteration. */
static PetscErrorCode MultiplyAll(FathomModel model, Mat H, const Vec x[], const Vec y[], int *bundles, int *singles)
{
  FathomPDE pde;
  SNES      snes;
  KSP       ksp;
  int       before;

  PetscFunctionBeginUser;
  PetscCall(MatMult(H, x[0], y[0])); /* which solves for the adjoint too */
  PetscCall(FathomModelGetExperiment(model, 0, &pde, NULL));
  PetscCall(FathomPDEGetSNES(pde, &snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  *singles = 0;
  PetscCall(KSPSetPreSolve(ksp, CountSolve, singles));
  PetscCall(CountEvent("KSPSolveBundle", &before));
  PetscUseMethod(H, "FathomMatMultMany_C", (Mat, PetscInt, const Vec[], const Vec[]), (H, COLUMNS, x, y));
  PetscCall(CountEvent("KSPSolveBundle", bundles));
  *bundles -= before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Physics     physics = {FathomDensityAdvection, 1, 1, SetFlow};
  FathomModel model, reference;
  Mat         H, direct;
  Vec         x[COLUMNS], *y, expected;
  PetscReal   rtol = 1e-7, loss = 100; /* of accuracy, from the solves to the products */
  PetscInt    nBundles = 4;
  PetscBool   alone    = PETSC_FALSE;
  int         bundles, singles;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(ChoosePhysics(&physics));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-rtol", &rtol, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-loss", &loss, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-bundles", &nBundles, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-alone", &alone, NULL));
  PetscCall(PetscOptionsSetValue(NULL, "-state_pc_type", PCPMG));
  PetscCall(CreateHessian(&physics, &model, &H));
  PetscCall(FathomModelSetIncrementalTolerance(model, rtol / loss));
  for (int j = 0; j < COLUMNS; j++)
    PetscCall(CreateWave(model, 1 + j, j == EMPTY ? 0 : PetscPowRealInt(1e10, j % 5 - 2), &x[j]));
  PetscCall(VecDuplicateVecs(x[0], COLUMNS, &y));
  PetscCall(MultiplyAll(model, H, x, y, &bundles, &singles));
  Check(bundles == nBundles, "%d bundles were solved", bundles);
  Check(alone || !singles, "%d columns were solved alone", singles);

  PetscCall(PetscOptionsInsertString(NULL, "-state_pc_type replicated -state_ksp_type preonly"));
  PetscCall(CreateHessian(&physics, &reference, &direct));
  PetscCall(FathomModelSetIncrementalTolerance(reference, 0));
  PetscCall(VecDuplicate(x[0], &expected));
  for (int j = 0; j < COLUMNS; j++) {
    PetscCall(MatMult(direct, x[j], expected));
    PetscCall(CheckVecClose("A product", y[j], expected, rtol));
    PetscCall(VecDestroy(&x[j]));
  }
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDestroyVecs(COLUMNS, &y));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(FathomModelDestroy(&reference));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST advection ranks=1,3 : -physics own -dm_refine_hierarchy 3 -speed 5
// TEST loose ranks=2 : -physics own -dm_refine_hierarchy 3 -speed 5 -rtol 1e-3
// TEST stalling ranks=2 : -physics own -dm_refine_hierarchy 3 -speed 200 -rtol 1e-5 -loss 1e4 -alone
// TEST heat ranks=1,2 : -physics heat -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dm_refine_hierarchy 2
// TEST space ranks=2 : -physics own -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dm_refine_hierarchy 2 -speed 3
// TEST teams ranks=2 : -physics own -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dm_refine_hierarchy 1 -fathom_team_kernels
//   -fathom_memory_separate
// TEST assembled ranks=2 : -physics own -dm_refine_hierarchy 2 -speed 5 -state_dm_mat_type aij
// TEST double ranks=2 : -physics own -dm_refine_hierarchy 2 -speed 5 -state_pc_pmg_precision double
// TEST unrefined ranks=1,2 : -physics own -dm_plex_box_faces 40,40 -speed 5
// TEST symmetric ranks=2 : -physics diffusion -dm_refine_hierarchy 2
// TEST watched : -physics own -dm_refine_hierarchy 2 -state_ksp_max_it 100 -bundles 0 -alone
