static const char help[] = "KSPMatSolve() with KSPFUSEDCG solves in bundles, and each column to its own tolerance.\n";

#include "check.h"
#include "../../benchmarks/diffusion.h"

/* A full bundle and a part of one. */
enum { COLUMNS = 23, EMPTY = 3 };

/* The columns differ by 40 orders of magnitude. One is zero, and one has point loads. */
static PetscErrorCode CreateLoads(Mat A, Mat *B)
{
  PetscInt n;
  Vec      b;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &n, NULL));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, n, PETSC_DECIDE, PETSC_DETERMINE, COLUMNS, NULL, B));
  PetscCall(MatSetRandom(*B, NULL));
  for (PetscInt j = 0; j < COLUMNS; j++) {
    PetscCall(MatDenseGetColumnVec(*B, j, &b));
    if (j == 1) PetscCall(SetPointLoads(b));
    PetscCall(VecScale(b, j == EMPTY ? 0 : PetscPowRealInt(1e10, j % 5 - 2)));
    PetscCall(MatDenseRestoreColumnVec(*B, j, &b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A graph's Laplacian plus a diagonal. Neighbouring rows have columns a little less and more than 2^16 apart. */
static PetscErrorCode CreateWide(Mat *A)
{
  const PetscInt    N      = 140001;
  const PetscScalar edge[] = {1.25, -1, -1, 1.25};
  PetscInt          start, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, N, N, 6, NULL, 5, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &start, &end));
  for (PetscInt i = start; i < end; i++) {
    const PetscInt ends[] = {i, (i + (i % 2 ? 1 : 65520 + i / 8 % 16 * 2)) % N};

    PetscCall(MatSetValues(*A, 2, ends, 2, ends, edge, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckResiduals(Mat assembled, Mat B, Mat X, PetscReal rtol)
{
  PetscReal loads[COLUMNS], residuals[COLUMNS];
  Mat       R;

  PetscFunctionBeginUser;
  PetscCall(MatMatMult(assembled, X, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &R));
  PetscCall(MatAXPY(R, -1, B, SAME_NONZERO_PATTERN));
  PetscCall(MatGetColumnNorms(B, NORM_2, loads));
  PetscCall(MatGetColumnNorms(R, NORM_2, residuals));
  for (PetscInt j = 0; j < COLUMNS; j++) CheckClose(residuals[j], 0, 2 * rtol * loads[j]);
  PetscCall(MatDestroy(&R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Operator           op;
  FathomForm         form = NULL;
  Mat                A, assembled, B, X;
  KSP                ksp;
  KSPConvergedReason reason;
  PetscReal          rtol;
  PetscInt           bundles = 2;
  PetscBool          element = PETSC_FALSE, algebraic = PETSC_FALSE, wide = PETSC_FALSE;
  int                count;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(FathomRegisterAll());
  PetscCall(OperatorFromOptions("poisson", &op));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-element", &element, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-algebraic", &algebraic, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-wide", &wide, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-bundles", &bundles, NULL));
  if (element) {
    PetscCall(DiffusionCreate(&op, &form));
    PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
    PetscCall(DiffusionCompute(form, 1, 3, A));
  } else PetscCall(wide ? CreateWide(&A) : OperatorCreateMatrix(PETSC_COMM_WORLD, &op, &A));
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &assembled));
  PetscCall(CreateLoads(A, &B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPFUSEDCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(ksp, 1e-10, 0, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetTolerances(ksp, &rtol, NULL, NULL, NULL));
  for (int warm = 0; warm < 2; warm++) {
    PetscCall(KSPSetInitialGuessNonzero(ksp, (PetscBool)warm));
    PetscCall(MatScale(X, 1.01));
    PetscCall(KSPMatSolve(ksp, B, X));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    Check(reason > 0, "The solve ended with %s", KSPConvergedReasons[reason]);
    PetscCall(CheckResiduals(assembled, B, X, rtol));
  }
  PetscCall(CountEvent("KSPSolveBundle", &count));
  Check(count == 2 * bundles, "%d bundles were solved", count);
  if (algebraic) {
    PetscCall(CountEvent("AMGSingleSetUp", &count));
    Check(count == 2, "BoomerAMG and its stand-in were set up %d times", count);
    PetscCall(CountEvent("AMGSingleApply", &count));
    Check(!count, "%d columns went through hypre's cycle", count);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&assembled));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST element ranks=1,3 : -pc_type pmg -element -refinements 2
// TEST teams ranks=1,2 : -pc_type pmg -element -refinements 1 -fathom_team_kernels -fathom_memory_separate
// TEST threads requires=kokkos,openmp : -pc_type pmg -element -refinements 1 -omp_num_threads 4
// TEST tetrahedra ranks=2 : -pc_type pmg -element -simplex -refinements 1
// TEST quartic ranks=2 : -pc_type pmg -element -dim 2 -degree 4 -pc_pmg_precision double
// TEST layer ranks=1,2 : -pc_type pmg -element -operator layer -flatness 99 -refinements 1 -ksp_rtol 1e-7
// TEST meshes ranks=2 : -pc_type gmg -dim 2 -degree 1 -refinements 5 -medium rough -contrast 10
// TEST elasticity ranks=2 : -pc_type pmg -operator elasticity -dim 2
// TEST kokkos ranks=1,2 requires=kokkos : -pc_type pmg -element -dim 2 -dm_vec_type kokkos
// TEST amgsingle ranks=1,3 requires=amgsingle : -pc_type amgsingle -dim 2 -degree 1 -refinements 4 -medium rough
//   -contrast 100 -algebraic
// TEST amgsingle_kokkos ranks=1,2 requires=amgsingle,kokkos_kernels : -pc_type amgsingle -dim 2 -degree 1 -refinements 4
//   -algebraic -dm_mat_type aijkokkos -dm_vec_type kokkos
// TEST unrefined ranks=1,2 requires=amgsingle : -pc_type pmg -element -cells 10 -refinements 0 -algebraic
// TEST one_level ranks=2 requires=amgsingle : -pc_type gmg -dim 2 -degree 1 -cells 60 -refinements 0 -algebraic
// TEST unrefined_teams ranks=2 requires=amgsingle : -pc_type pmg -element -cells 10 -refinements 0 -algebraic
//   -fathom_team_kernels -fathom_memory_separate
// TEST wide ranks=1,2 requires=amgsingle : -pc_type amgsingle -wide -ksp_rtol 1e-4
// TEST one_by_one ranks=2 : -pc_type jacobi -dim 2 -refinements 1 -bundles 0
