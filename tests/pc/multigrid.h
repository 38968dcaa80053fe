/* What the tests of pmg and gmg ask of any hierarchy. */
#pragma once

#include "check.h"

/* A random load that the operator can balance. */
static inline PetscErrorCode CreateLoad(Mat A, Vec *b)
{
  PetscBool neumann = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, NULL, b));
  PetscCall(VecSetRandom(*b, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-neumann", &neumann, NULL));
  if (neumann) {
    Vec x;

    PetscCall(VecDuplicate(*b, &x));
    PetscCall(VecCopy(*b, x));
    PetscCall(MatMult(A, x, *b));
    PetscCall(VecDestroy(&x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Configured by options, with a limit on the true residual of 1e-10. */
static inline PetscErrorCode CreateSolver(Mat A, KSP *ksp)
{
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, KSPCG));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(*ksp, 1e-10, 0, PETSC_CURRENT, 15));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solve converges within the KSP's limit, to a true residual as small as asked or as round-off allows. */
static inline PetscErrorCode CheckSolve(KSP ksp, Vec b, PetscBool transpose)
{
  KSPConvergedReason reason;
  Mat                A;
  Vec                x, r;
  PetscReal          rtol, load, residual, roundoff;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &r));
  PetscCall((transpose ? KSPSolveTranspose : KSPSolve)(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Check(reason > 0, "The solve ended with %s", KSPConvergedReasons[reason]);
  PetscCall(MatGetDiagonal(A, r));
  PetscCall(VecPointwiseMult(r, r, x));
  PetscCall(VecNorm(r, NORM_2, &roundoff));
  PetscCall((transpose ? MatMultTranspose : MatMult)(A, x, r));
  PetscCall(VecAXPY(r, -1.0, b));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &load));
  PetscCall(KSPGetTolerances(ksp, &rtol, NULL, NULL, NULL));
  CheckClose(residual, 0, 2 * rtol * load + 1e-14 * roundoff);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
