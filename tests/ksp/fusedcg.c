static const char help[] = "Checks KSPFUSEDCG against KSPCG, and its reports against the true residual.\n\n";

#include "check.h"

enum { SIDE = 17, LONGEST = 400 };

/* The five-point Laplacian, shifted, with rows and columns scaled alike and all of it times a factor. */
static PetscErrorCode CreateMatrix(PetscReal factor, PetscReal shift, Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, PETSC_DECIDE, PETSC_DECIDE, SIDE * SIDE, SIDE * SIDE, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt columns[] = {i, i % SIDE ? i - 1 : -1, (i + 1) % SIDE ? i + 1 : -1, i - SIDE, i + SIDE};

    for (int k = 0; k < 5; k++) {
      if (columns[k] >= 0 && columns[k] < SIDE * SIDE)
        PetscCall(MatSetValue(*A, i, columns[k], factor * (k ? -1 : 4 + shift) * (1 + i % 7) * (1 + columns[k] % 7),
                              INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PCType      pc;
  KSPNormType norm;
  PetscBool   guess;
  PetscInt    most;
} Case;

typedef struct {
  KSPConvergedReason reason;
  PetscInt           its;
  PetscReal          history[LONGEST + 1], reported, residual;
} Result;

static PetscErrorCode Solve(KSPType type, Case c, Mat A, Vec b, Vec x, Result *result)
{
  KSP ksp;
  PC  pc;
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, type));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, c.pc));
  PetscCall(KSPSetNormType(ksp, c.norm));
  PetscCall(KSPSetTolerances(ksp, 1e-10, 0, PETSC_CURRENT, c.most));
  PetscCall(KSPSetInitialGuessNonzero(ksp, c.guess));
  PetscCall(KSPSetResidualHistory(ksp, result->history, LONGEST + 1, PETSC_TRUE));
  PetscCall(VecSet(x, 1));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &result->reason));
  PetscCall(KSPGetIterationNumber(ksp, &result->its));
  PetscCall(KSPGetResidualNorm(ksp, &result->reported));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &result->residual));
  PetscCall(VecDestroy(&r));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(Case c, Mat A, Vec b)
{
  Result    ours, theirs;
  PetscReal size;
  Vec       x, expected;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &expected));
  PetscCall(VecNorm(b, NORM_2, &size));
  PetscCall(Solve(KSPFUSEDCG, c, A, b, x, &ours));
  PetscCall(Solve(KSPCG, c, A, b, expected, &theirs));
  Check(ours.reason == theirs.reason && PetscAbsInt(ours.its - theirs.its) <= 1,
        "%s after %d, where CG has %s after %d", KSPConvergedReasons[ours.reason], (int)ours.its,
        KSPConvergedReasons[theirs.reason], (int)theirs.its);
  for (PetscInt k = 0; k < PetscMin(PetscMin(ours.its, theirs.its), 20); k++)
    CheckClose(ours.history[k], theirs.history[k], 1e-7 * theirs.history[k]);
  if (ours.reason > 0 || ours.reason == KSP_DIVERGED_ITS) {
    PetscCall(CheckVecClose("The solution", x, expected, 1e-8));
    if (c.norm == KSP_NORM_UNPRECONDITIONED)
      CheckClose(ours.reported, ours.residual, 1e-4 * ours.residual + 1e-12 * size);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const PetscReal factors[] = {1, -1e-30, 1e30};
  Mat             A;
  Vec             b;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  for (size_t f = 0; f < PETSC_STATIC_ARRAY_LENGTH(factors); f++) {
    PetscCall(CreateMatrix(factors[f], 0, &A));
    PetscCall(MatCreateVecs(A, NULL, &b));
    PetscCall(VecSetRandom(b, NULL));
    PetscCall(VecScale(b, factors[f]));
    for (KSPNormType norm = KSP_NORM_PRECONDITIONED; norm <= KSP_NORM_NATURAL; norm++) {
      for (int guess = 0; guess < 2; guess++)
        PetscCall(Compare((Case){PCJACOBI, norm, (PetscBool)guess, LONGEST}, A, b));
      PetscCall(Compare((Case){PCJACOBI, norm, PETSC_FALSE, 3}, A, b));
      /* After an exact step, the terms of the next residual's norm cancel. */
      if (f == 0) PetscCall(Compare((Case){PCREDUNDANT, norm, PETSC_FALSE, LONGEST}, A, b));
    }
    PetscCall(Compare((Case){PCJACOBI, KSP_NORM_NONE, PETSC_FALSE, 5}, A, b));
    PetscCall(VecZeroEntries(b));
    PetscCall(Compare((Case){PCJACOBI, KSP_NORM_UNPRECONDITIONED, PETSC_FALSE, LONGEST}, A, b));
    PetscCall(VecSet(b, INFINITY));
    PetscCall(Compare((Case){PCJACOBI, KSP_NORM_PRECONDITIONED, PETSC_FALSE, LONGEST}, A, b));
    PetscCall(MatDestroy(&A));
    if (f + 1 < PETSC_STATIC_ARRAY_LENGTH(factors)) PetscCall(VecDestroy(&b));
  }
  PetscCall(CreateMatrix(1, -0.5, &A));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(VecShift(b, -0.5));
  PetscCall(Compare((Case){PCJACOBI, KSP_NORM_PRECONDITIONED, PETSC_FALSE, LONGEST}, A, b));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=1,3
// TEST teams : -fathom_team_kernels
// TEST kokkos ranks=1,2 requires=kokkos : -mat_type aijkokkos
