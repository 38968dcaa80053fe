static const char help[] = "Tests KSPREFINE against the true residual, and against the iterations of one solve.\n";

#include "problem.h"

typedef struct {
  PetscReal rhsScale;
  PetscBool transpose, guess;
  PetscBool stall; /* single precision is expected to stall */
} Settings;

static PetscErrorCode Solve(const Settings *settings, KSP ksp, Vec b, Vec x, PetscInt *its)
{
  PetscFunctionBeginUser;
  PetscCall(FillVector(x, 5));
  PetscCall(KSPSetInitialGuessNonzero(ksp, settings->guess));
  PetscCall(settings->transpose ? KSPSolveTranspose(ksp, b, x) : KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, its));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The iterations of the inner method by itself, on A, with the same preconditioner. */
static PetscErrorCode OneSolve(const Settings *settings, KSP ksp, Vec b, Vec x, PetscInt *its)
{
  KSP       inner, plain;
  KSPType   type;
  PC        pc;
  PetscReal rtol;

  PetscFunctionBeginUser;
  PetscCall(KSPRefineGetKSP(ksp, &inner));
  PetscCall(KSPGetType(inner, &type));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(KSPGetTolerances(ksp, &rtol, NULL, NULL, NULL));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)ksp), &plain));
  PetscCall(KSPSetType(plain, type));
  PetscCall(KSPSetPC(plain, pc));
  PetscCall(KSPSetNormType(plain, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(plain, rtol, 1e-200, PETSC_UNLIMITED, 1000));
  PetscCall(Solve(settings, plain, b, x, its));
  PetscCall(KSPDestroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolve(const Settings *settings, KSP ksp, Mat A, Mat P)
{
  KSPConvergedReason reason;
  PetscReal          rtol, residual;
  PetscInt           its, plainIts, passes, fallbackPasses;
  PetscBool          fallback = PETSC_TRUE;
  Vec                b, x;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillVector(b, 1));
  PetscCall(VecScale(b, settings->rhsScale));
  PetscCall(KSPSetOperators(ksp, A, P));
  PetscCall(Solve(settings, ksp, b, x, &its));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetTolerances(ksp, &rtol, NULL, NULL, NULL));
  PetscCall(PetscOptionsGetBool(NULL, "my_", "-ksp_refine_fallback", &fallback, NULL));
  PetscCall(KSPRefineGetPasses(ksp, &passes, &fallbackPasses));
  PetscCall(RelativeResidual(A, settings->transpose, b, x, &residual));
  Check((reason > 0) == (!settings->stall || fallback), "The solve ended with %s", KSPConvergedReasons[reason]);
  Check(residual <= (reason > 0 ? 1.01 * rtol : 1), "The true residual is %g", (double)residual);
  Check((fallbackPasses > 0) == (settings->stall && fallback), "%" PetscInt_FMT " passes fell back", fallbackPasses);
  if (!settings->stall) {
    PetscCall(OneSolve(settings, ksp, b, x, &plainIts));
    Check(passes <= 3 && its <= 1.35 * plainIts + 2,
          "%" PetscInt_FMT " passes took %" PetscInt_FMT " iterations, one solve %" PetscInt_FMT, passes, its,
          plainIts);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scales the rows and columns of A by alternating signs, which hides its smooth modes from the row sums. */
static PetscErrorCode AlternateSigns(Mat A)
{
  Vec          signs;
  PetscScalar *values;
  PetscInt     start, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &signs, NULL));
  PetscCall(VecGetOwnershipRange(signs, &start, &end));
  PetscCall(VecGetArrayWrite(signs, &values));
  for (PetscInt i = start; i < end; i++) values[i - start] = i % 3 ? 1 : -1;
  PetscCall(VecRestoreArrayWrite(signs, &values));
  PetscCall(MatDiagonalScale(A, signs, signs));
  PetscCall(VecDestroy(&signs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Settings  settings = {.rhsScale = 1};
  PetscBool ownPmat  = PETSC_FALSE;
  Problem   problem;
  KSP       ksp;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(ProblemFromOptions(&problem));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-rhs_scale", &settings.rhsScale, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-transpose", &settings.transpose, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-guess", &settings.guess, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-stall", &settings.stall, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-own_pmat", &ownPmat, NULL));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPREFINE));
  PetscCall(KSPSetOptionsPrefix(ksp, "my_"));
  PetscCall(KSPSetTolerances(ksp, 1e-12, 1e-200, PETSC_UNLIMITED, 2000));
  PetscCall(KSPSetFromOptions(ksp));
  for (int size = 0; size < 2; size++, problem.cells--) {
    Mat A, P;

    PetscCall(ProblemCreateMatrix(PETSC_COMM_WORLD, &problem, NULL, &A));
    if (settings.stall) PetscCall(AlternateSigns(A));
    P = A;
    for (int again = 0; again < 2; again++) {
      PetscCall(MatScale(A, 1.7));
      if (!problem.advection) PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));
      if (ownPmat) PetscCall(MatConvert(A, MATAIJSINGLE, again ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &P));
      PetscCall(CheckSolve(&settings, ksp, A, P));
    }
    PetscCall(KSPReset(ksp));
    if (ownPmat) PetscCall(MatDestroy(&P));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=1,2
// TEST own_pmat ranks=2 : -own_pmat -guess -contrast 1e4 -my_ksp_rtol 1e-10
// TEST amgsingle ranks=1,2 requires=amgsingle : -own_pmat -my_pc_type amgsingle
// TEST only_single ranks=2 : -mat_type aijsingle
// PETSc's ILU of an aijkokkos crashes in a transposed solve once it has been factored again.
// TEST transpose ranks=2 : -advection 20 -transpose -mat_type aij
// TEST direct : -own_pmat -my_pc_type lu -my_refine_ksp_type cg
// TEST contrast_1e8 requires=amgsingle : -contrast 1e8 -jumps -my_pc_type amgsingle -my_ksp_rtol 1e-10
// TEST tiny_rhs : -rhs_scale 1e-30 -scale 1e40
// TEST huge_rhs : -rhs_scale 1e30 -scale 1e-40
// TEST zero_rhs : -rhs_scale 0
// TEST neumann ranks=2 : -neumann -my_pc_type jacobi
// TEST empty_rank ranks=3 : -lopsided -cells 2 -degree 1 -my_pc_type jacobi -mass 1e3 -my_ksp_rtol 1e-7
// TEST fallback ranks=1,2 : -stall -neumann -mass 1e-8 -my_ksp_rtol 1e-3 -my_pc_type redundant
// TEST no_fallback ranks=2 : -stall -neumann -mass 1e-8 -my_ksp_rtol 1e-3 -my_pc_type redundant -my_ksp_refine_fallback 0
// TEST kokkos ranks=2 requires=kokkos_kernels : -mat_type aijkokkos -my_pc_type jacobi
// TEST bad_tolerance fails="tolerance of a pass must lie" : -my_ksp_refine_pass_rtol 2
