static const char help[] =
  "Minimizes uncoupled Rosenbrock functions with an assembled Hessian, at two sizes with one Tao.\n";

#include "check.h"

static PetscErrorCode ObjectiveAndGradient(Tao tao, Vec X, PetscReal *f, Vec G, PETSC_UNUSED void *context)
{
  const PetscScalar *x;
  PetscScalar       *g;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(X, &n));
  PetscCall(VecGetArrayRead(X, &x));
  PetscCall(VecGetArrayWrite(G, &g));
  *f = 0;
  for (PetscInt i = 0; i < n; i += 2) {
    const PetscReal valley = x[i + 1] - x[i] * x[i];

    *f += 100 * valley * valley + PetscSqr(1 - x[i]);
    g[i]     = -400 * valley * x[i] - 2 * (1 - x[i]);
    g[i + 1] = 200 * valley;
  }
  PetscCall(VecRestoreArrayWrite(G, &g));
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, f, 1, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)tao)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(PETSC_UNUSED Tao tao, Vec X, Mat H, PETSC_UNUSED Mat P, PETSC_UNUSED void *context)
{
  const PetscScalar *x;
  PetscInt           start, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(X, &start, &end));
  PetscCall(VecGetArrayRead(X, &x));
  for (PetscInt i = 0; i < end - start; i += 2) {
    const PetscInt    rows[]  = {start + i, start + i + 1};
    const PetscScalar block[] = {1200 * x[i] * x[i] - 400 * x[i + 1] + 2, -400 * x[i], -400 * x[i], 200};

    PetscCall(MatSetValues(H, 2, rows, 2, rows, block, INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscCall(MatAssemblyBegin(H, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(H, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first pair starts where the Hessian has a negative diagonal entry. */
static PetscErrorCode SetProblem(Tao tao, PetscInt n, PetscReal upperBound)
{
  Mat      H;
  Vec      x, bound;
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateFromOptions(PetscObjectComm((PetscObject)tao), "H_", 2, PETSC_DECIDE, PETSC_DECIDE, n, n, &H));
  PetscCall(MatSetUp(H));
  PetscCall(MatCreateVecs(H, &x, &bound));
  PetscCall(VecGetOwnershipRange(x, &start, &end));
  for (PetscInt i = start; i < end; i++) PetscCall(VecSetValue(x, i, i % 2 ? 1 : -0.3 * (i + 1), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscCall(VecSet(bound, upperBound));
  if (upperBound > 0) PetscCall(TaoSetVariableBounds(tao, NULL, bound));
  PetscCall(TaoSetSolution(tao, x));
  PetscCall(TaoSetHessian(tao, H, H, Hessian, NULL));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&bound));
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAndCheck(Tao tao)
{
  TaoConvergedReason reason;
  PetscReal          low, high;
  Vec                x;
  KSP                ksp;
  PC                 pc;
  char               expected[32] = PCJACOBI;
  PetscBool          same;

  PetscFunctionBeginUser;
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetConvergedReason(tao, &reason));
  Check(reason == TAO_CONVERGED_GATOL, "Stopped with %s", TaoConvergedReasons[reason]);
  PetscCall(TaoGetSolution(tao, &x));
  PetscCall(VecMin(x, NULL, &low));
  PetscCall(VecMax(x, NULL, &high));
  CheckClose(low, 1, 1e-7);
  CheckClose(high, 1, 1e-7);
  PetscCall(TaoGetKSP(tao, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-expected_pc", expected, sizeof(expected), NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, expected, &same));
  Check(same, "The preconditioner is not %s", expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscReal   upperBound = 0;
  PetscBool   once       = PETSC_FALSE;
  PetscMPIInt rank;
  MPI_Comm    comm;
  Tao         tao;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-upper_bound", &upperBound, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-once", &once, NULL));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, rank / 2, rank, &comm));
  PetscCall(TaoCreate(comm, &tao));
  PetscCall(TaoSetType(tao, TAORSNCG));
  PetscCall(TaoSetOptionsPrefix(tao, "my_"));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, ObjectiveAndGradient, NULL));
  PetscCall(SetProblem(tao, 2, upperBound));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(SolveAndCheck(tao));
  if (!once) {
    PetscCall(SetProblem(tao, 6, upperBound));
    PetscCall(SolveAndCheck(tao));
  }
  PetscCall(TaoDestroy(&tao));
  PetscCallMPI(MPI_Comm_free(&comm));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST line_search ranks=1,2
// TEST sub_communicators ranks=3 : -once
// TEST trust_region : -my_tao_rsncg_globalization trust_region -H_mat_type baij
// TEST stcg : -my_tao_rsncg_globalization trust_region -my_tao_rsncg_ksp_type stcg
// TEST minres : -my_tao_rsncg_ksp_type minres -my_tao_rsncg_ksp_minres_qlp -once
// TEST negative_pc : -my_tao_rsncg_pc_type ksp -expected_pc ksp -my_tao_rsncg_ksp_ksp_type richardson
//   -my_tao_rsncg_ksp_ksp_richardson_scale -1 -my_tao_rsncg_ksp_ksp_max_it 1 -my_tao_rsncg_ksp_pc_type none
// TEST matrix_free : -my_tao_mf_hessian -mat_type mffd -expected_pc none -once
// TEST bntr : -my_tao_type bntr -my_tao_bnk_ksp_type rocg -my_tao_bnk_pc_type none -expected_pc none -once
// TEST idle_bounds ranks=1,2 : -upper_bound 2
// TEST gauss_newton fails="Gauss-Newton steps need a Hessian that" : -my_tao_rsncg_gauss_newton_steps unlimited
// TEST kokkos ranks=2 requires=kokkos : -H_mat_type aijkokkos
// TEST nested ranks=2 : -my_tao_rsncg_pc_type fieldsplit -expected_pc fieldsplit -my_tao_rsncg_pc_fieldsplit_type additive
//   -my_tao_rsncg_fieldsplit_ksp_type rocg -my_tao_rsncg_fieldsplit_pc_type none -once
// TEST failing_pc : -my_tao_rsncg_pc_type lu -my_tao_rsncg_pc_factor_zeropivot 1e10 -expected_pc lu
