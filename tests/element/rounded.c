static const char help[] =
  "Checks assembly into a MATAIJSINGLE, with cells' matrices of both precisions, against a MATAIJ.\n";

#include "problem.h"

/* The largest entry of (S - A) x over that of A's diagonal. */
static PetscErrorCode Compare(Mat S, Mat A, Vec x, PetscReal *error)
{
  Vec y, expected;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &y, &expected));
  PetscCall(MatMult(S, x, y));
  PetscCall(MatMult(A, x, expected));
  PetscCall(VecAXPY(y, -1, expected));
  PetscCall(MatGetDiagonal(A, expected));
  PetscCall(VecPointwiseDivide(y, y, expected));
  PetscCall(VecNorm(y, NORM_INFINITY, error));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat A, Vec b, Vec x)
{
  KSP ksp, inner;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCREDUNDANT));
  PetscCall(PCRedundantGetKSP(pc, &inner));
  PetscCall(KSPGetPC(inner, &pc));
  PetscCall(PCFactorSetZeroPivot(pc, 0));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the row sums lost, the error would be 1e-7 times the condition number. */
static PetscErrorCode CheckSolution(Mat S, Mat A, Vec ones, PetscReal rtol)
{
  Mat entries;
  Vec x, expected;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(S, MATAIJ, MAT_INITIAL_MATRIX, &entries));
  PetscCall(MatCreateVecs(A, &x, &expected));
  PetscCall(Solve(entries, ones, x));
  PetscCall(Solve(A, ones, expected));
  PetscCall(CheckVecClose("The solution", x, expected, rtol));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSymmetry(Mat S, Mat A)
{
  PetscBool known, symmetric;
  PetscReal size, defect;
  Mat       entries, transpose;

  PetscFunctionBeginUser;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  if (!known || !symmetric) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatConvert(S, MATAIJ, MAT_INITIAL_MATRIX, &entries));
  PetscCall(MatTranspose(entries, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(MatAXPY(transpose, -1, entries, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatNorm(entries, NORM_FROBENIUS, &size));
  PetscCall(MatNorm(transpose, NORM_FROBENIUS, &defect));
  /* A sum in another order may round one entry in very many the other way. */
  CheckClose(defect, 0, 3e-9 * size);
  PetscCall(MatDestroy(&entries));
  PetscCall(MatDestroy(&transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -exact expects values in double precision, whichever precision was asked for. */
int main(int argc, char **argv)
{
  Problem   problem;
  PetscBool exact = PETSC_FALSE, fixed = PETSC_FALSE;
  PetscReal shift = 0, scale = 1, errors[2], sums;
  Mat       A, S;
  Vec       ones;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-exact", &exact, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fixed", &fixed, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-shift", &shift, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-scale", &scale, NULL));
  PetscCall(ProblemSetUp(&problem));
  PetscCall(VecScale(problem.u, scale));
  PetscCall(VecDuplicate(problem.u, &ones));
  PetscCall(VecSet(ones, 1));
  PetscCall(CreateJacobian(&problem, MATAIJSINGLE, &S));
  if (problem.m) PetscCall(VecShift(problem.m, shift));
  PetscCall(CreateJacobian(&problem, MATAIJ, &A));
  for (int single = 0; single < 2; single++) {
    PetscCall(FathomFormSetAssemblyPrecision(problem.form, (FathomPrecision)single));
    PetscCall(ComputeJacobian(&problem, S));
    PetscCall(Compare(S, A, problem.u, &errors[single]));
    PetscCall(Compare(S, A, ones, &sums));
    PetscCall(PetscInfo(NULL, "Entries are off by %g, row sums by %g\n", errors[single], sums));
    CheckClose(errors[single], 0, exact ? 1e-14 : single ? 2e-6 : 2e-7);
    if (!fixed) CheckClose(sums, 0, 1e-14);
    PetscCall(CheckSymmetry(S, A));
    PetscCall(CheckSolution(S, A, ones, exact ? 1e-8 : 1e-6));
  }
  Check(exact || (errors[0] > 1e-10 && errors[1] > errors[0]), "The errors %g and %g are not those of the precisions",
        errors[0], errors[1]);
  PetscCall(VecDestroy(&ones));
  PetscCall(MatDestroy(&S));
  PetscCall(MatDestroy(&A));
  PetscCall(ProblemReset(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST plane ranks=1,3 : -dm_plex_box_faces 40,40 -warp 0.1 -fixed
// TEST runs ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dm_refine 2 -robin
// TEST robin ranks=1,2 : -dm_plex_dim 3 -turned 4 -robin
// TEST teams ranks=1,2 : -dm_plex_dim 3 -turned 3 -robin -quadrature_degree 6 -fathom_team_kernels
// TEST nonsymmetric ranks=2 : -turned 8 -density heat -robin -scale 0.1
// TEST tiny : -turned 8 -fixed -shift -200
// TEST stretched ranks=1,2 : -dm_plex_box_faces 8,8 -dm_plex_box_upper 100,1 -fixed -exact
// TEST elastic ranks=2 : -turned 4 -density elasticity -fixed -exact
