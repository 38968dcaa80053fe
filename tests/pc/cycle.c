static const char help[] = "pmg and gmg on the operators of the benchmark: convergence, algebra, scales and reuse.\n";

#include "multigrid.h"
#include "../../benchmarks/operators.h"

/* PCApplyTranspose() is the transpose; for a symmetric operator the cycle is symmetric and positive too. */
static PetscErrorCode CheckAlgebra(PC pc, Vec b, PetscBool symmetric)
{
  Vec         u, v, Mu, Mv;
  PetscScalar uMu, vMu, uMv;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &u));
  PetscCall(VecDuplicate(b, &v));
  PetscCall(VecDuplicate(b, &Mu));
  PetscCall(VecDuplicate(b, &Mv));
  PetscCall(VecCopy(b, u));
  PetscCall(VecPointwiseMult(v, b, b));
  PetscCall(VecShift(v, -0.3));
  PetscCall(PCApply(pc, u, Mu));
  PetscCall(VecDot(u, Mu, &uMu));
  PetscCall(VecDot(v, Mu, &vMu));
  for (PetscInt transpose = !symmetric; transpose < 2; transpose++) {
    PetscCall((transpose ? PCApplyTranspose : PCApply)(pc, v, Mv));
    PetscCall(VecDot(u, Mv, &uMv));
    CheckClose(uMv, vMu, 1e-5 * uMu);
  }
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscCall(VecDestroy(&Mu));
  PetscCall(VecDestroy(&Mv));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each level acts as the one above does between the interpolation and its transpose. */
static PetscErrorCode CheckGalerkin(PC pc)
{
  PetscInt levels;

  PetscFunctionBeginUser;
  PetscCall(PCMultigridGetNumLevels(pc, &levels));
  for (PetscInt l = 0; l < levels - 1; l++) {
    Mat A, P, coarse;
    Vec x, found, expected, Px, APx;

    PetscCall(PCMultigridGetLevel(pc, l, &A, &P, NULL));
    PetscCall(PCMultigridGetLevel(pc, l + 1, &coarse, NULL, NULL));
    PetscCall(MatCreateVecs(P, &expected, NULL));
    PetscCall(MatCreateVecs(A, &Px, &APx));
    PetscCall(MatCreateVecs(coarse, &x, &found));
    PetscCall(VecSetRandom(x, NULL));
    PetscCall(MatMult(P, x, Px));
    PetscCall(MatMult(A, Px, APx));
    PetscCall(MatMultTranspose(P, APx, expected));
    PetscCall(MatMult(coarse, x, found));
    PetscCall(CheckVecClose("The product with a coarser level", found, expected, 1e-12));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&found));
    PetscCall(VecDestroy(&expected));
    PetscCall(VecDestroy(&Px));
    PetscCall(VecDestroy(&APx));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a solve that follows many cycles, the residuals come from A P. That must leave the cycle as it was. */
static PetscErrorCode CheckManyCycles(KSP ksp, PC pc, Vec b)
{
  Vec first, last;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &first));
  PetscCall(VecDuplicate(b, &last));
  for (int k = 0; k < 100; k++) {
    PetscCall(PCPreSolve(pc, ksp));
    PetscCall(PCApply(pc, b, k ? last : first));
    PetscCall(PCPostSolve(pc, ksp));
  }
  PetscCall(CheckVecClose("The hundredth cycle", last, first, 1e-4));
  PetscCall(VecDestroy(&first));
  PetscCall(VecDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Matrices and loads far outside the range of single precision, a negative matrix, and no load. */
static PetscErrorCode CheckScales(KSP ksp, Mat A, Vec b)
{
  const PetscReal scales[][2] = {{1, 1e-30},     {1, 1e30},     {1e30, 1}, {1e-30, 1e30},
                                 {1e-60, 1e-60}, {1e90, 1e-45}, {-1, 1}};

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(scales); i++) {
    PetscCall(MatScale(A, scales[i][0]));
    PetscCall(VecScale(b, scales[i][1]));
    PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
    PetscCall(MatScale(A, 1 / scales[i][0]));
    PetscCall(VecScale(b, 1 / scales[i][1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFallback(PC pc, PetscBool expected)
{
  const char *why;

  PetscFunctionBeginUser;
  PetscCall(PCMultigridGetFallback(pc, &why));
  Check(!why == !expected, "The reason for double precision is: %s", why ? why : "none");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solver that has seen other values, bad ones too, is as good as a fresh one. */
static PetscErrorCode CheckNewValues(Operator op, KSP ksp, Mat A, Vec b)
{
  const PetscReal    contrasts[] = {1e4, 1e12, PETSC_INFINITY * 1e300, 30};
  KSPConvergedReason reason;
  KSP                fresh;
  PC                 pc;
  DM                 dm;
  Vec                x, expected;
  PetscLogDouble     memory[2];
  PetscInt           iterations[2];

  PetscFunctionBeginUser;
  PetscCall(MatGetDM(A, &dm));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatCreateVecs(A, &x, &expected));
  op.medium = INCLUSIONS;
  for (PetscInt round = 0; round < 2; round++) {
    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(contrasts); i++) {
      op.contrast = contrasts[i];
      PetscCall(OperatorAssemble(&op, dm, A));
      PetscCall(KSPSetOperators(ksp, A, A));
      if (op.contrast < 1e300) {
        PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
        PetscCall(CheckFallback(pc, (PetscBool)(op.contrast > 1e7)));
        continue;
      }
      PetscCall(KSPSolve(ksp, b, x));
      PetscCall(KSPGetConvergedReason(ksp, &reason));
      Check(reason == KSP_DIVERGED_PC_FAILED, "An infinite coefficient gave %s", KSPConvergedReasons[reason]);
    }
    PetscCall(PetscMallocGetCurrentUsage(&memory[round]));
  }
  CheckClose(memory[1], memory[0], 0.01 * memory[0]);

  PetscCall(VecSet(expected, PETSC_INFINITY * 1e300));
  PetscCall(KSPSolve(ksp, expected, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Check(reason < 0, "An infinite load gave %s", KSPConvergedReasons[reason]);
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  PetscCall(CreateSolver(A, &fresh));
  PetscCall(CheckSolve(fresh, b, PETSC_FALSE));
  PetscCall(KSPGetIterationNumber(ksp, &iterations[0]));
  PetscCall(KSPGetIterationNumber(fresh, &iterations[1]));
  CheckClose(iterations[0], iterations[1], 2);
  PetscCall(VecZeroEntries(expected));
  PetscCall(PCApply(pc, expected, x));
  PetscCall(CheckVecClose("The cycle of no load", x, expected, 0));
  PetscCall(KSPDestroy(&fresh));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckNewSize(Operator op, KSP ksp, PetscInt *iterations)
{
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateMatrix(PETSC_COMM_WORLD, &op, &A));
  PetscCall(CreateLoad(A, &b));
  PetscCall(KSPReset(ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -host_levels limit,n[,nested]: the limit sends so many levels to the host, which leaves the result as it was. */
static PetscErrorCode CheckHostLevels(PC pc, Vec b)
{
  PetscInt expected[3], n = 3, limit, levels;
  KSP      coarse;
  PC       nested;
  Vec      x, y;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-host_levels", expected, &n, NULL));
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(b, &x));
  PetscCall(VecDuplicate(b, &y));
  PetscCall(PCApply(pc, b, x));
  PetscCall(PCMultigridSetHostLimit(pc, expected[0]));
  PetscCall(PCMultigridGetHostLimit(pc, &limit));
  CheckClose(limit, expected[0], 0);
  PetscCall(PCApply(pc, b, y));
  PetscCall(CheckVecClose("The cycle with levels on the host", y, x, 1e-4));
  PetscCall(PCMultigridGetNumHostLevels(pc, &levels));
  CheckClose(levels, expected[1], 0);
  PetscCall(PCMultigridGetCoarseSolver(pc, &coarse));
  PetscCall(KSPGetPC(coarse, &nested));
  if (n == 3) PetscCall(PCMultigridGetNumHostLevels(nested, &levels));
  CheckClose(levels, expected[n - 1], 0);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Asked(const char option[], PetscBool *asked)
{
  return PetscOptionsHasName(NULL, NULL, option, asked);
}

int main(int argc, char **argv)
{
  Operator  op;
  Mat       A;
  Vec       b;
  KSP       ksp;
  PC        pc;
  PetscInt  levels, expected = 0;
  PetscBool asked;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(OperatorFromOptions("poisson", &op));
  PetscCall(OperatorCreateMatrix(PETSC_COMM_WORLD, &op, &A));
  PetscCall(Asked("-null_space", &asked));
  if (asked) {
    MatNullSpace space;

    PetscCall(MatGetNearNullSpace(A, &space));
    if (space) PetscCall(PetscObjectReference((PetscObject)space));
    else PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &space));
    PetscCall(MatSetNullSpace(A, space));
    PetscCall(MatNullSpaceDestroy(&space));
  }
  PetscCall(CreateLoad(A, &b));
  PetscCall(CreateSolver(A, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  if (op.peclet != 0) PetscCall(CheckSolve(ksp, b, PETSC_TRUE));
  if (!op.neumann) { /* in the precision of the solve */
    PetscCall(PCPreSolve(pc, ksp));
    PetscCall(CheckAlgebra(pc, b, (PetscBool)(op.peclet == 0)));
    PetscCall(PCPostSolve(pc, ksp));
  }
  PetscCall(Asked("-falls_back", &asked));
  PetscCall(CheckFallback(pc, asked));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-levels", &expected, &asked));
  PetscCall(PCMultigridGetNumLevels(pc, &levels));
  if (asked) CheckClose(levels, expected, 0);
  if (op.elastic && levels > 1) {
    MatNullSpace motions;
    Mat          coarsest;
    PetscInt     n;

    PetscCall(PCMultigridGetLevel(pc, levels - 1, &coarsest, NULL, NULL));
    PetscCall(MatGetBlockSize(coarsest, &n));
    CheckClose(n, op.dim, 0);
    PetscCall(MatGetNearNullSpace(coarsest, &motions));
    PetscCall(MatNullSpaceGetVecs(motions, NULL, &n, NULL));
    CheckClose(n, (PetscReal)(op.dim * (op.dim + 1)) / 2, 0);
    if (op.neumann) PetscCall(MatNullSpaceTest(motions, coarsest, &asked));
    Check(asked || !op.neumann, "The coarse rigid motions are not in the coarse null space");
  }

  PetscCall(Asked("-galerkin", &asked));
  for (int round = 0; round < 2 && asked; round++) {
    PetscCall(CheckGalerkin(pc));
    PetscCall(CheckManyCycles(ksp, pc, b));
    PetscCall(MatShift(A, 0.1));
    PetscCall(CheckSolve(ksp, b, PETSC_FALSE));
  }
  PetscCall(CheckHostLevels(pc, b));
  PetscCall(Asked("-scales", &asked));
  if (asked) PetscCall(CheckScales(ksp, A, b));
  PetscCall(Asked("-new_values", &asked));
  if (asked) PetscCall(CheckNewValues(op, ksp, A, b));
  PetscCall(Asked("-new_sizes", &asked));
  if (asked) {
    PetscInt few, more;

    PetscCall(CheckNewSize(op, ksp, &few));
    op.refinements += 2;
    PetscCall(CheckNewSize(op, ksp, &more));
    Check(more <= few + 2, "Two refinements took the iterations from %" PetscInt_FMT " to %" PetscInt_FMT, few, more);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST pmg ranks=1,2 : -pc_type pmg -operator smooth -dim 2 -levels 2 -scales -new_sizes -ksp_max_it 11 -ksp_view
// TEST gmg ranks=2 : -pc_type gmg -operator smooth -dim 2 -levels 2 -scales -new_sizes -ksp_max_it 11
// TEST pmg_values ranks=2 : -pc_type pmg -dim 2 -new_values -ksp_max_it 40
// TEST gmg_values : -pc_type gmg -dim 2 -degree 1 -refinements 5 -new_values -ksp_max_it 40
// TEST threads requires=kokkos,openmp : -pc_type pmg -dim 2 -stretch 9 -medium rough -contrast 100 -omp_num_threads 4
//   -ksp_max_it 40
// TEST kokkos ranks=1,2 requires=kokkos : -pc_type pmg -dim 2 -operator elasticity -refinements 3 -new_values
//   -dm_mat_type aijkokkos -dm_vec_type kokkos -ksp_max_it 80
// TEST teams ranks=2 : -pc_type pmg -cells 2 -refinements 1 -fathom_team_kernels
// TEST teams_threads requires=kokkos,openmp : -pc_type pmg -operator advection -dim 2 -ksp_type gmres -ksp_max_it 20
//   -fathom_team_kernels -omp_num_threads 2
// TEST host_levels ranks=2 : -pc_type pmg -dim 2 -refinements 4 -pmg_coarse_pc_gmg_coarse_eq_limit 20 -host_levels 200,0,3
//   -fathom_memory_separate
// TEST host_all : -pc_type gmg -dim 2 -levels 2 -host_levels 100000,2 -fathom_memory_separate
// TEST host_kokkos ranks=1,2 requires=kokkos : -pc_type pmg -dim 2 -operator elasticity -refinements 3
//   -host_levels 2000,1,2 -pc_pmg_smoother l1jacobi -dm_mat_type aijkokkos -dm_vec_type kokkos -ksp_max_it 200
// TEST galerkin_degrees ranks=1,3 : -pc_type pmg -operator smooth -cells 2 -refinements 1 -galerkin
// TEST galerkin_meshes ranks=1,4 : -pc_type gmg -operator advection -dim 2 -degree 1 -refinements 4 -ksp_type gmres
//   -pc_gmg_coarse_eq_limit 5 -ksp_max_it 30 -galerkin
// TEST galerkin_blocks ranks=2 : -pc_type pmg -operator elasticity -dim 2 -degree 4 -ksp_max_it 30 -galerkin
// TEST double : -pc_type pmg -dim 2 -degree 4 -levels 3 -pc_pmg_precision double -pc_pmg_keep_ap 0
// TEST mixed : -pc_type pmg -dim 2 -pmg_coarse_pc_gmg_precision double -pc_pmg_keep_ap 1
// TEST l1jacobi ranks=2 : -pc_type pmg -dim 2 -pc_pmg_smoother l1jacobi -pmg_coarse_pc_gmg_smoother l1jacobi
// TEST blocks : -pc_type pmg -dim 2 -operator elasticity -dm_mat_type baij -scales
// TEST foreign : -pc_type pmg -dim 2 -pmg_coarse_ksp_type cg -pmg_coarse_ksp_rtol 1e-12 -pmg_coarse_pc_type jacobi
// TEST no_hierarchy ranks=2 : -pc_type pmg -dim 2 -cells 12 -refinements 0 -ksp_max_it 22
// TEST linear : -pc_type pmg -dim 2 -degree 1 -levels 1
// TEST quartic : -pc_type gmg -dim 2 -degree 4 -ksp_max_it 25
//
// TEST tetrahedra ranks=2 : -pc_type pmg -operator tetrahedra -refinements 2 -ksp_max_it 14
// TEST cubic : -pc_type pmg -operator cubic -refinements 1 -cells 2 -ksp_max_it 11
// TEST stretched : -pc_type pmg -operator stretched -refinements 2 -ksp_max_it 20
// TEST anisotropic ranks=2 : -pc_type gmg -operator anisotropic -dim 2 -refinements 4 -ksp_max_it 16
// TEST layer ranks=1,2 : -pc_type gmg -operator layer -degree 1 -falls_back -ksp_max_it 20
// TEST fibres ranks=2 : -pc_type gmg -operator fibres -refinements 3 -ksp_max_it 14
// TEST channels requires=amgsingle : -pc_type gmg -operator channels -ksp_max_it 25
// TEST checkerboard : -pc_type pmg -operator checkerboard -refinements 2 -falls_back -ksp_max_it 16
// TEST inclusions requires=hypre,amgsingle : -pc_type gmg -operator inclusions -dim 2 -degree 1 -refinements 5
//   -pc_gmg_coarse_eq_limit 50 -falls_back -levels 1 -ksp_max_it 20
// TEST elasticity ranks=2 : -pc_type pmg -operator elasticity -cells 2 -refinements 1
// TEST advection ranks=2 : -pc_type pmg -operator advection -dim 2 -ksp_type gmres -ksp_max_it 20
// TEST fast_flow : -pc_type gmg -operator advection -dim 2 -degree 1 -refinements 6 -peclet 400 -ksp_type gmres
//   -ksp_max_it 40
//
// TEST neumann ranks=2 : -pc_type pmg -dim 2 -neumann -null_space -falls_back
// TEST neumann_untold : -pc_type gmg -dim 2 -neumann -falls_back
// TEST neumann_algebraic : -pc_type pmg -dim 2 -cells 12 -refinements 0 -neumann -falls_back -ksp_max_it 25
// TEST faint_mass : -pc_type pmg -dim 2 -neumann -mass 1e-8 -falls_back
// TEST free_body ranks=2 : -pc_type gmg -operator elasticity -dim 2 -degree 3 -neumann -null_space -falls_back
//   -ksp_max_it 25
//
// TEST idle_ranks ranks=9 : -pc_type pmg -cells 2 -refinements 0 -levels 2
// TEST few_coarse_rows ranks=5 : -pc_type gmg -dim 2 -degree 1 -refinements 1 -levels 2
// TEST no_coarse_rows ranks=2 : -pc_type pmg -dim 2 -cells 1 -refinements 0 -levels 1
//
// TEST bad_steps fails="needs at least one step" : -pc_type pmg -dim 2 -pc_pmg_smoother_steps 0
// TEST bad_host_limit fails="on the host cannot be negative" : -pc_type gmg -dim 2 -pc_gmg_host_eq_limit -1
// TEST bad_weight fails="between 0 and 2" : -pc_type gmg -dim 2 -pc_gmg_jacobi_weight 2
