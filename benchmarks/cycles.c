static const char help[] =
  "Times CG and pmg on the unassembled operator of the inverse problem: Q2 diffusion with the conductivity exp(m).\n"
  "  -refinements r  2 cells a side, refined r times\n"
  "  -amplitude a    the largest magnitude of m\n"
  "  -solvers a,b    options prefixes to compare, each of a KSP that starts as CG and pmg\n\n";

#include "diffusion.h"
#include "clock.h"

static PetscErrorCode Solve(KSP ksp, PetscReal rtol, Vec b, Vec x, PetscInt *iterations)
{
  PetscFunctionBeginUser;
  PetscCall(KSPSetTolerances(ksp, rtol, 0, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintRow(FathomForm form, const char solver[], PetscReal amplitude, Mat A)
{
  PetscLogDouble setUp[2], least = PETSC_INFINITY;
  PetscInt       size, spread, points, loose;
  KSP            ksp;
  PC             pc;
  Vec            b, x;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  if (solver) PetscCall(KSPSetOptionsPrefix(ksp, solver));
  if (solver) PetscCall(KSPAppendOptionsPrefix(ksp, "_"));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(KSPSetFromOptions(ksp));
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(DiffusionCompute(form, k + 1, amplitude, A));
    PetscCall(Now(&setUp[k]));
    PetscCall(KSPSetUp(ksp));
    PetscCall(Since(&setUp[k]));
  }
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(Solve(ksp, 1e-10, b, x, &spread));
  PetscCall(SetPointLoads(b));
  PetscCall(Solve(ksp, 1e-10, b, x, &points));
  for (PetscInt k = 0; k < 3; k++) {
    PetscLogDouble time = 0;

    PetscCall(Now(&time));
    PetscCall(Solve(ksp, 1e-6, b, x, &loose));
    PetscCall(Since(&time));
    least = PetscMin(least, time);
  }
  PetscCall(VecGetSize(b, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%s: %" PetscInt_FMT " unknowns; set-up %.3f s, again %.3f s; to 1e-10 %" PetscInt_FMT
                        " iterations, with point loads %" PetscInt_FMT "; to 1e-6 %" PetscInt_FMT " in %.4f s\n",
                        solver ? solver : PCPMG, size, setUp[0], setUp[1], spread, points, loose, least));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      *solvers[32] = {NULL};
  PetscInt   nSolvers    = 32;
  PetscReal  amplitude   = 3;
  Operator   op;
  FathomForm form;
  Mat        A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-amplitude", &amplitude, NULL));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-solvers", solvers, &nSolvers, NULL));
  PetscCall(OperatorFromOptions("poisson", &op));
  PetscCall(CheckOptions(nSolvers, solvers));
  PetscCall(DiffusionCreate(&op, &form));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  for (PetscInt s = 0; s < PetscMax(nSolvers, 1); s++) {
    PetscCall(PrintRow(form, solvers[s], amplitude, A));
    PetscCall(PetscFree(solvers[s]));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST iterations ranks=2 : -refinements 2 -ksp_max_it 15
