static const char help[] = "pmg and gmg without a DM, inside other preconditioners, and through their functions.\n";

#include "multigrid.h"
#include "../../benchmarks/operators.h"

static const Operator square = {.dim = 2, .degree = 2, .cells = 4, .refinements = 2};

/* The matrix of `square` without its DM, and its two interpolations: from degree 1, and from the mesh below. */
static PetscErrorCode CreateBare(MPI_Comm comm, Mat *A, Mat P[2])
{
  PC  pc;
  KSP coarse;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateMatrix(comm, &square, A));
  PetscCall(PCCreate(comm, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(PCSetOperators(pc, *A, *A));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMultigridGetLevel(pc, 0, NULL, &P[0], NULL));
  PetscCall(PCMultigridGetCoarseSolver(pc, &coarse));
  {
    PC inner;

    PetscCall(KSPGetPC(coarse, &inner));
    PetscCall(PCMultigridGetLevel(inner, 0, NULL, &P[1], NULL));
  }
  for (PetscInt l = 0; l < 2; l++) PetscCall(MatDuplicate(P[l], MAT_COPY_VALUES, &P[l]));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatSetDM(*A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckLevels(KSP ksp, Vec b, PetscInt expected)
{
  PC       pc;
  PetscInt levels;

  PetscFunctionBeginUser;
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCMultigridGetNumLevels(pc, &levels));
  CheckClose(levels, expected, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSupplied(MPI_Comm comm)
{
  Mat       A, P[2], coarsest;
  Vec       b, keep;
  KSP       ksp;
  PC        pc;
  PetscInt  size, full;
  PetscBool swap;

  PetscFunctionBeginUser;
  PetscCall(CreateBare(comm, &A, P));
  PetscCall(CreateLoad(A, &b));
  PetscCall(CreateSolver(A, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-swap", &swap));
  PetscCall(PCSetType(pc, PCGMG));
  PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  PetscCall(CheckLevels(ksp, b, 1));
  PetscCall(PCMultigridSetInterpolations(pc, swap ? 1 : 2, swap ? P + 1 : P));
  PetscCall(CheckLevels(ksp, b, 3));

  /* A coarse unknown that reaches no fine one is left out. */
  PetscCall(MatCreateVecs(P[1], &keep, NULL));
  PetscCall(VecSet(keep, 1.0));
  PetscCall(VecSetValue(keep, 0, 0.0, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(keep));
  PetscCall(VecAssemblyEnd(keep));
  PetscCall(MatDiagonalScale(P[1], NULL, keep));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(PetscObjectCompose((PetscObject)A, "pmg_interpolation", (PetscObject)P[0]));
  PetscCall(PetscObjectCompose((PetscObject)P[0], "pmg_interpolation", (PetscObject)P[1]));
  PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 25));
  PetscCall(CheckLevels(ksp, b, 3));
  PetscCall(PCMultigridGetLevel(pc, 2, &coarsest, NULL, NULL));
  PetscCall(MatGetSize(coarsest, &size, NULL));
  PetscCall(VecGetSize(keep, &full));
  CheckClose(size, full - 1, 0);

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&keep));
  PetscCall(VecDestroy(&b));
  for (PetscInt l = 0; l < 2; l++) PetscCall(MatDestroy(&P[l]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCMG over the degrees, by the user's interpolation, with gmg as the solver of its coarse level. */
static PetscErrorCode CheckInsidePCMG(void)
{
  Mat A, P[2];
  Vec b;
  KSP ksp, coarse;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(CreateBare(PETSC_COMM_WORLD, &A, P));
  PetscCall(CreateLoad(A, &b));
  PetscCall(CreateSolver(A, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCMG));
  PetscCall(PCMGSetLevels(pc, 2, NULL));
  PetscCall(PCMGSetGalerkin(pc, PC_MG_GALERKIN_BOTH));
  PetscCall(PCMGSetInterpolation(pc, 1, P[0]));
  PetscCall(PCMGGetCoarseSolve(pc, &coarse));
  PetscCall(KSPGetPC(coarse, &pc));
  PetscCall(PCSetType(pc, PCGMG));
  PetscCall(PCMultigridSetInterpolations(pc, 1, &P[1]));
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  PetscCall(MatScale(A, 3.0));
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  for (PetscInt l = 0; l < 2; l++) PetscCall(MatDestroy(&P[l]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Diffusion(PetscInt dim, PETSC_UNUSED PetscInt nf, PETSC_UNUSED PetscInt nfAux,
                      PETSC_UNUSED const PetscInt uOff[], PETSC_UNUSED const PetscInt uOffX[],
                      PETSC_UNUSED const PetscScalar u[], PETSC_UNUSED const PetscScalar ut[],
                      PETSC_UNUSED const PetscScalar ux[], PETSC_UNUSED const PetscInt aOff[],
                      PETSC_UNUSED const PetscInt aOffX[], PETSC_UNUSED const PetscScalar a[],
                      PETSC_UNUSED const PetscScalar at[], PETSC_UNUSED const PetscScalar ax[],
                      PETSC_UNUSED PetscReal t, PETSC_UNUSED PetscReal shift, PETSC_UNUSED const PetscReal x[],
                      PETSC_UNUSED PetscInt nConstants, PETSC_UNUSED const PetscScalar constants[], PetscScalar g[])
{
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = 1;
}

/* Two fields of degrees 3 and 2, which the options solve together or apart. */
static PetscErrorCode CheckFields(void)
{
  const PetscInt one = 1;
  DM             dm;
  PetscDS        ds;
  Mat            A;
  Vec            b, state;
  KSP            ksp;
  PC             pc;
  DMLabel        marker;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateMesh(PETSC_COMM_WORLD, &square, &dm));
  for (PetscInt f = 0; f < 2; f++) {
    PetscFE fe;

    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 3 - f, 3, &fe));
    PetscCall(PetscObjectSetName((PetscObject)fe, f ? "v" : "u"));
    PetscCall(DMSetField(dm, f, NULL, (PetscObject)fe));
    PetscCall(PetscFEDestroy(&fe));
  }
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(DMGetLabel(dm, "marker", &marker));
  for (PetscInt f = 0; f < 2; f++) {
    PetscCall(PetscDSSetJacobian(ds, f, f, NULL, NULL, NULL, Diffusion));
    PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "held", marker, 1, &one, f, 0, NULL, NULL, NULL, NULL, NULL));
  }
  /* DMCreateSubDM() wants the fields on the coarser meshes too. */
  for (DM fine = dm, coarse; fine; fine = coarse) {
    PetscCall(DMGetCoarseDM(fine, &coarse));
    if (coarse) PetscCall(DMCopyDisc(dm, coarse));
  }
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(DMCreateLocalVector(dm, &state));
  PetscCall(DMPlexSNESComputeJacobianFEM(dm, state, A, A, NULL));
  PetscCall(CreateLoad(A, &b));
  PetscCall(CreateSolver(A, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetDM(pc, dm));
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&state));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Options under a prefix reach the getters, and a setter acts on a PC that is set up. */
static PetscErrorCode CheckParameters(void)
{
  FathomPrecision     precision;
  PCMultigridSmoother smoother;
  PetscBool3          keep;
  PetscBool           warn, same;
  PetscInt            steps, maxSteps, levels, coarseLimit, directLimit;
  PetscReal           weight, contraction;
  Mat                 A;
  KSP                 coarse;
  PC                  pc, inner;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(
    NULL, "-my_pc_type gmg -my_pc_gmg_precision double -my_pc_gmg_smoother l1jacobi -my_pc_gmg_smoother_steps 4 "
          "-my_pc_gmg_smoother_max_steps 7 -my_pc_gmg_jacobi_weight 1.25 -my_pc_gmg_keep_ap true -my_pc_gmg_levels 2 "
          "-my_pc_gmg_coarse_eq_limit 5 -my_pc_gmg_direct_eq_limit 6 -my_pc_gmg_max_contraction 0.875 "
          "-my_pc_gmg_warnings false -my_gmg_coarse_pc_type pmg"));
  PetscCall(OperatorCreateMatrix(PETSC_COMM_WORLD, &square, &A));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOptionsPrefix(pc, "my_"));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(PCMultigridGetPrecision(pc, &precision));
  PetscCall(PCMultigridGetSmoother(pc, &smoother));
  PetscCall(PCMultigridGetSmootherSteps(pc, &steps, &maxSteps));
  PetscCall(PCMultigridGetJacobiWeight(pc, &weight));
  PetscCall(PCMultigridGetKeepAP(pc, &keep));
  PetscCall(PCMultigridGetMaxLevels(pc, &levels));
  PetscCall(PCMultigridGetCoarseLimits(pc, &coarseLimit, &directLimit));
  PetscCall(PCMultigridGetMaxContraction(pc, &contraction));
  PetscCall(PCMultigridGetWarnings(pc, &warn));
  Check(precision == FATHOM_PRECISION_DOUBLE && smoother == PC_MULTIGRID_L1JACOBI && steps == 4 && maxSteps == 7 &&
          weight == 1.25 && keep == PETSC_BOOL3_TRUE && levels == 2 && coarseLimit == 5 && directLimit == 6 &&
          contraction == 0.875 && !warn,
        "A getter does not give its option");
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMultigridSetSmootherSteps(pc, 5, 7));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMultigridGetLevel(pc, 0, NULL, NULL, &steps));
  CheckClose(steps, 5, 0);
  PetscCall(PCMultigridGetCoarseSolver(pc, &coarse));
  PetscCall(KSPGetPC(coarse, &inner));
  PetscCall(PetscObjectTypeCompare((PetscObject)inner, PCPMG, &same));
  Check(same, "The coarse solver did not take its option");
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool fields;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsHasName(NULL, NULL, "-fields", &fields));
  if (fields) PetscCall(CheckFields());
  else {
    PetscCall(CheckSupplied(PETSC_COMM_WORLD));
    PetscCall(CheckSupplied(PETSC_COMM_SELF));
    PetscCall(CheckInsidePCMG());
    PetscCall(CheckParameters());
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST functions ranks=1,2
// TEST wrong_size ranks=2 fails="Interpolation 0 has .* rows on a rank where its finer level has" : -swap
// TEST fields ranks=2 : -fields -pc_type pmg
// TEST fieldsplit ranks=2 : -fields -pc_type fieldsplit -pc_fieldsplit_type additive -fieldsplit_u_pc_type pmg
//   -fieldsplit_v_pc_type gmg
