static const char help[] =
  "Tests that coarser meshes and recycled curvature find the classical method's MAP point, sooner.\n\
  -data (points|operator|l2): the kind of misfit\n\
  -given: hands the model a coarser one, built on its own\n\
  -fine_label: adds a term on a label that only the finest mesh has, which leaves no coarser problem\n\
  -levels n: the coarser models that it should build\n\
  -share s: the most Hessian applications, over those of the classical method\n";

#include "problem.h"

static PetscErrorCode AddSource(FathomForm form)
{
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(FathomFormGetDMs(form, &dm, NULL));
  PetscCall(DMSetLabelValue(dm, "source", 0, 1));
  PetscCall(FathomFormAddDensity(form, FathomDensityLoad, "source", 1, (PetscInt[]){1}, 1, (PetscReal[]){1}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseData(FathomModel model)
{
  const char *const         kinds[] = {"points", "operator", "l2"};
  const FathomObservations *points;
  PetscInt                  kind = 0, dim;
  FathomPDE                 pde;
  FathomMisfit              misfit;
  FathomForm                form;
  DM                        state;
  Mat                       B;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-data", kinds, 3, &kind, NULL));
  PetscCall(FathomModelGetExperiment(model, 0, &pde, &misfit));
  PetscCall(FathomMisfitSetNoise(misfit, kind == 2 ? 0.002 : 0.01));
  if (kind == 2) PetscCall(FathomMisfitSetL2(misfit, NULL, 0, NULL, 0, NULL));
  if (kind != 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCall(FathomFormGetDMs(form, &state, NULL));
  PetscCall(FathomMisfitGetPoints(misfit, &dim, &points));
  PetscCall(FathomPointsCreateInterpolation(state, points->n, points->x, points->components, NULL, &B, NULL));
  PetscCall(FathomMisfitSetOperator(misfit, B, NULL, NULL));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Position(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PETSC_UNUSED PetscInt n,
                               PetscScalar u[], PETSC_UNUSED void *ctx)
{
  return PetscArraycpy(u, x, dim);
}

/* The coarse mesh is no relative of the fine one: the interpolation evaluates its fields at the fine vertices. */
static PetscErrorCode GiveCoarse(FathomModel model, const Physics *physics)
{
  FathomModel        coarse;
  FathomPrior        prior;
  DM                 fine, below;
  Vec                x;
  Mat                T;
  const PetscScalar *coordinates;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_box_faces", "7,7"));
  PetscCall(CreateModel(PETSC_COMM_WORLD, physics, &coarse));
  PetscCall(MakeData(coarse));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetDM(prior, &fine));
  PetscCall(FathomModelGetPrior(coarse, &prior));
  PetscCall(FathomPriorGetDM(prior, &below));
  PetscCall(FathomDMCreateLagrange(fine, "position", 2, 1, &fine));
  PetscCall(DMCreateGlobalVector(fine, &x));
  PetscCall(DMProjectFunction(fine, 0, (PetscSimplePointFn *[]){Position}, NULL, INSERT_VALUES, x));
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetArrayRead(x, &coordinates));
  PetscCall(FathomPointsCreateInterpolation(below, n / 2, coordinates, NULL, NULL, &T, NULL));
  PetscCall(VecRestoreArrayRead(x, &coordinates));
  PetscCall(FathomModelSetCoarse(model, coarse, T));
  PetscCall(MatDestroy(&T));
  PetscCall(VecDestroy(&x));
  PetscCall(DMDestroy(&fine));
  PetscCall(FathomModelDestroy(&coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscReal cost;
  PetscInt  applications, pairs;
  int       coarseModels;
} Result;

static PetscErrorCode GradientNorm(FathomModel model, Vec m, PetscReal *norm)
{
  FathomPrior prior;
  Mat         inverseMass;
  Vec         g, h;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(m, &g));
  PetscCall(VecDuplicate(m, &h));
  PetscCall(FathomModelComputeGradient(model, m, g));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetMass(prior, NULL, &inverseMass));
  PetscCall(MatMult(inverseMass, g, h));
  PetscCall(VecDot(g, h, norm));
  *norm = PetscSqrtReal(*norm);
  PetscCall(VecDestroy(&g));
  PetscCall(VecDestroy(&h));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(FathomModel model, PetscBool accelerated, Result *result)
{
  TaoConvergedReason reason;
  PetscReal          first, last, reference;
  PetscInt           before, most;
  int                built;
  Tao                tao;
  KSP                ksp;
  Vec                m;

  PetscFunctionBeginUser;
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(FathomModelSetUpTao(model, tao));
  PetscCall(accelerated ? TaoSetFromOptions(tao) : TaoRSNCGSetAccelerated(tao, PETSC_FALSE));
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(GradientNorm(model, m, &first));
  PetscCall(FathomModelGetHessianApplications(model, &before));
  PetscCall(CountEvent("PriorSetUp", &built));
  PetscCall(TaoSolve(tao));
  PetscCall(CountEvent("PriorSetUp", &result->coarseModels));
  result->coarseModels -= built;
  PetscCall(FathomModelGetHessianApplications(model, &result->applications));
  result->applications -= before;
  PetscCall(TaoGetConvergedReason(tao, &reason));
  Check(reason > 0, "The optimizer stopped with %s", TaoConvergedReasons[reason]);
  PetscCall(TaoRSNCGGetReferenceGradientNorm(tao, &reference));
  CheckClose(reference, first, 1e-6 * first); /* the accuracy that rsncg asks of the norm's matrix */
  PetscCall(TaoGetKSP(tao, &ksp));
  PetscCall(KSPROCGGetPairs(ksp, &result->pairs, NULL, NULL, NULL));
  PetscCall(TaoRSNCGGetRecycledPairs(tao, &most));
  Check(result->pairs <= most, "%" PetscInt_FMT " pairs are held", result->pairs);

  /* A change makes the model solve afresh, to its full accuracy. */
  PetscCall(MakeData(model));
  PetscCall(ComputeTotalCost(model, m, &result->cost));
  PetscCall(GradientNorm(model, m, &last));
  Check(last <= 1.01e-6 * first, "The gradient has fallen by %g only", (double)(last / first));
  PetscCall(TaoDestroy(&tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Physics     physics   = {0};
  Result      classical = {0}, fast = {0};
  PetscReal   share  = 0.5;
  PetscInt    levels = 1;
  PetscBool   given = PETSC_FALSE, fineLabel = PETSC_FALSE;
  FathomModel model;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-dm_refine_hierarchy", "1"));
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_box_faces", "6,6"));
  PetscCall(PetscOptionsSetValue(NULL, "-model_coarse_limit", "10"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-share", &share, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-levels", &levels, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-given", &given, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fine_label", &fineLabel, NULL));
  PetscCall(ChoosePhysics(&physics));
  if (fineLabel) physics.finish = AddSource;
  PetscCall(CreateModel(PETSC_COMM_WORLD, &physics, &model));
  PetscCall(ChooseData(model));
  PetscCall(MakeData(model));
  if (given) PetscCall(GiveCoarse(model, &physics));
  PetscCall(Solve(model, PETSC_FALSE, &classical));
  PetscCall(Solve(model, PETSC_TRUE, &fast));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " Hessian applications in place of %" PetscInt_FMT "\n",
                        fast.applications, classical.applications));
  CheckClose(fast.cost, classical.cost, 1e-6 * classical.cost);
  Check(!classical.coarseModels && fast.coarseModels == levels, "%d coarser models were built", fast.coarseModels);
  Check(fast.applications <= share * classical.applications, "That is above the share %g", (double)share);
  PetscCall(FathomModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST points ranks=1,3 : -share 0.3
// TEST nested ranks=2 : -dm_plex_box_faces 4,4 -dm_refine_hierarchy 2 -levels 2 -share 0.3 -prior_mean 0.3
// TEST one_level : -dm_plex_box_faces 4,4 -dm_refine_hierarchy 2 -tao_rsncg_coarse_levels 1 -share 0.3
// TEST too_small : -model_coarse_limit 50 -levels 0 -share 0.9
// TEST no_hierarchy ranks=2 : -dm_refine_hierarchy 0 -levels 0 -share 0.9
// TEST fine_label ranks=2 : -fine_label -levels 0 -share 0.9
// TEST few_pairs : -tao_rsncg_recycled_pairs 4 -share 0.7
// TEST laplacian ranks=2 : -prior_type laplacian -share 1
// TEST lumped ranks=2 : -prior_lumped
// TEST operator ranks=2 : -data operator
// TEST l2 ranks=2 : -data l2
// TEST nonlinear ranks=2 : -physics heat
// TEST elasticity : -physics elasticity -experiments 2
// TEST robin : -physics robin -dirichlet_ids 4
// TEST trust_region : -tao_rsncg_globalization trust_region -share 0.9
// TEST direct : -state_dm_mat_type aij -state_block_mat_type aij -state_ksp_type preonly -state_pc_type lu
// TEST plain_cg : -tao_rsncg_ksp_type cg -share 1.5
// TEST given : -given -levels 0 -share 0.4 -dm_refine_hierarchy 0 -dm_plex_box_faces 12,12
// TEST kokkos ranks=2 requires=kokkos : -dm_vec_type kokkos
// TEST bad_levels fails="number of coarse levels cannot be -7" : -tao_rsncg_coarse_levels -7
