static const char help[] = "Gives PCAMGSINGLE each value of each option, and expects a solution or a refusal.\n";

#include "problem.h"

#define RELAXATIONS                                                                                                    \
  "sequential-Gauss-Seidel seqboundary-Gauss-Seidel SOR/Jacobi backward-SOR/Jacobi symmetric-SOR/Jacobi "              \
  "l1-Gauss-Seidel backward-l1-Gauss-Seidel CG Chebyshev FCF-Jacobi l1scaled-Jacobi"
#define INTERPOLATIONS                                                                                                 \
  "classical direct multipass multipass-wts ext+i ext+i-cc standard standard-wts FF FF1 ext ad-wts ext-mm ext+i-mm"

typedef struct {
  const char *name, *values, *beside;
} Setting;

static const Setting solved[] = {
  {"coarsen_type", "CLJP Ruge-Stueben modifiedRuge-Stueben Falgout PMIS", "-pc_amgsingle_measure_type global"},
  {"strong_threshold", "0 0.9", ""},
  {"max_row_sum", "0.001 1", ""},
  {"agg_num_paths", "1 2", "-pc_amgsingle_agg_nl 100"},
  {"interp_type", INTERPOLATIONS, ""},
  {"interp_type", "multipass-wts standard-wts", "-pc_amgsingle_agg_nl 1"},
  {"P_max", "0 1", "-pc_amgsingle_truncfactor 0.3 -pc_amgsingle_keeptranspose"},
  {"relax_type_all", RELAXATIONS, ""},
  {"relax_type_coarse", "Jacobi CG Chebyshev", "-pc_amgsingle_grid_sweeps_coarse 3"},
  {"relax_weight_all", "0 -5 0.7", "-pc_amgsingle_relax_type_all Jacobi"},
  {"outer_relax_weight_all", "-5 0.7", ""},
  {"grid_sweeps_down", "0 2", ""},
  {"no_CF", "0", ""},
  {"cheby_eig_est", "0 5", "-pc_amgsingle_relax_type_all Chebyshev -pc_amgsingle_cheby_order 4"},
  {"nodal_coarsen", "1 2 3 4 5 6", "-pc_amgsingle_nodal_coarsen_diag 1"},
  {"vec_interp_variant", "1 2", "-pc_amgsingle_vec_interp_qmax 4 -pc_amgsingle_vec_interp_smooth"},
  {"vec_interp_variant", "3", "-pc_amgsingle_vec_interp_smooth"}, /* with qmax, hypre leaks a few integers */
  {"interp_refine", "1 3", ""},
  {"max_coarse_size", "1 100000", ""},
  {"min_coarse_size", "0 50", ""},
  {"seq_threshold", "60 100000", ""},
  {"seq_threshold", "60", "-pc_amgsingle_redundant"},
  {"seq_threshold", "100000", "-pc_amgsingle_min_coarse_size 100000"},
  {"max_iter", "1 3", "-pc_amgsingle_cycle_type W -pc_amgsingle_tol 0.1 -pc_amgsingle_max_levels 3"}};

static const Setting refused[] = {{"relax_type_up", "CG", ""},
                                  {"relax_type_up", "Chebyshev", "-pc_amgsingle_relax_type_down CG"},
                                  {"relax_type_coarse", "CG", "-pc_amgsingle_relax_type_all Chebyshev"},
                                  {"grid_sweeps_all", "0", ""},
                                  {"relax_weight_all", "-0.5 -1", ""},
                                  {"outer_relax_weight_all", "0 -1", ""}};

static PetscErrorCode Try(Mat A, const char text[], PetscBool solves)
{
  PetscOptions   options;
  PetscErrorCode code;
  PetscReal      residual;
  KSP            ksp;
  Vec            b, x;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, "-ksp_type fgmres -pc_type amgsingle -ksp_rtol 1e-4 -ksp_max_it 60"));
  PetscCall(PetscOptionsInsertString(options, text));
  PetscCall(PetscOptionsPush(options));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  if (solves) {
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(FillVector(b, 1));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(RelativeResidual(A, PETSC_FALSE, b, x, &residual));
    Check(residual < 2e-4, "%s leaves a residual of %g", text, (double)residual);
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
  } else {
    PC pc;

    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    code = PCSetUp(pc);
    PetscCall(PetscPopErrorHandler());
    Check(code == PETSC_ERR_SUP || code == PETSC_ERR_ARG_OUTOFRANGE, "%s is not refused", text);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryValues(Mat A, const Setting *setting, PetscBool solves)
{
  char **values, text[256];
  int    n;

  PetscFunctionBeginUser;
  PetscCall(PetscStrToArray(setting->values, ' ', &n, &values));
  for (int i = 0; i < n; i++) {
    PetscCall(PetscSNPrintf(text, sizeof(text), "-pc_amgsingle_%s %s %s", setting->name, values[i], setting->beside));
    PetscCall(Try(A, text, solves));
  }
  PetscCall(PetscStrToArrayDestroy(n, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same rigid motions, in a basis in which none is a translation. */
static PetscErrorCode MixMotions(Mat A)
{
  const PetscReal half = PetscSqrtReal(0.5);
  MatNullSpace    space;
  const Vec      *v;
  Vec             mixed[6];

  PetscFunctionBeginUser;
  PetscCall(MatGetNearNullSpace(A, &space));
  PetscCall(MatNullSpaceGetVecs(space, NULL, NULL, &v));
  for (int i = 0; i < 6; i++) {
    PetscCall(VecDuplicate(v[0], &mixed[i]));
    PetscCall(VecAXPBYPCZ(mixed[i], half, i < 3 ? half : -half, 0, v[i % 3], v[3 + i % 3]));
  }
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 6, mixed, &space));
  PetscCall(MatSetNearNullSpace(A, space));
  PetscCall(MatNullSpaceDestroy(&space));
  for (int i = 0; i < 6; i++) PetscCall(VecDestroy(&mixed[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Problem problem;
  Mat     A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(ProblemFromOptions(&problem));
  PetscCall(ProblemCreateMatrix(PETSC_COMM_WORLD, &problem, MATAIJ, &A));
  if (problem.elasticity) {
    PetscCall(MixMotions(A));
    PetscCall(Try(A, "-pc_amgsingle_vec_interp_variant 3 -pc_amgsingle_numfunctions 2", PETSC_FALSE));
  }
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(solved); i++) PetscCall(TryValues(A, &solved[i], PETSC_TRUE));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(refused); i++) PetscCall(TryValues(A, &refused[i], PETSC_FALSE));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST scalar requires=amgsingle : -degree 1 -cells 4
// TEST empty_rank ranks=3 requires=amgsingle : -degree 1 -cells 4 -lopsided
// TEST elasticity ranks=1,2 requires=amgsingle : -degree 1 -cells 3 -elasticity
