static const char help[] =
  "Tabulates iterations and seconds (set-up + solve) of several preconditioners on the operators of operators.h.\n"
  "  -operators a,b  the rows, by default all; -refinements, -degree and the like change them\n"
  "  -solvers a,b    the columns: PC types, or any names. Each is also the options prefix of its KSP\n"
  "  -residuals      adds the true relative residual\n"
  "  -repeat n       the best of n timings\n\n";

#include <fathom.h>
#include <petscksp.h>
#include "clock.h"
#include "operators.h"

typedef struct {
  PetscInt           iterations;
  KSPConvergedReason reason;
  PetscLogDouble     setUp, solve;
  PetscReal          residual; /* the true one, relative to the load */
} Result;

/* CG, or FGMRES with advection, until the residual itself has fallen by 1e-8, so that all columns do the same job. */
static PetscErrorCode Run(const Operator *op, const char solver[], Mat A, Vec b, Result *result)
{
  PetscErrorCode (*create)(PC);
  KSP       ksp;
  PC        pc;
  Vec       x, r;
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &r));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, solver));
  PetscCall(KSPAppendOptionsPrefix(ksp, "_"));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, op->peclet != 0 ? KSPFGMRES : KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_CURRENT, PETSC_CURRENT, 300));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscFunctionListFind(PCList, solver, &create));
  if (create) PetscCall(PCSetType(pc, solver));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(PCGetType(pc, &solver));
  PetscCheck(solver, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE,
             "A solver is not a PC type, and no option gives it one");
  PetscCall(Now(&result->setUp));
  PetscCall(KSPSetUp(ksp));
  PetscCall(Since(&result->setUp));
  PetscCall(Now(&result->solve));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(Since(&result->solve));
  PetscCall(KSPGetIterationNumber(ksp, &result->iterations));
  PetscCall(KSPGetConvergedReason(ksp, &result->reason));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &result->residual));
  PetscCall(VecNorm(b, NORM_2, &size));
  result->residual /= size;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintRow(const char name[], PetscInt nSolvers, const char *const solvers[])
{
  Operator  op;
  Mat       A;
  Vec       load;
  PetscInt  size, repeat = 1;
  PetscBool residuals = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-repeat", &repeat, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-residuals", &residuals, NULL));
  PetscCall(OperatorFromOptions(name, &op));
  PetscCall(OperatorCreateMatrix(PETSC_COMM_WORLD, &op, &A));
  PetscCall(MatCreateVecs(A, &load, NULL));
  PetscCall(VecSetRandom(load, NULL));
  PetscCall(VecGetSize(load, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "| %-12s | %8" PetscInt_FMT " |", op.name, size));
  for (PetscInt s = 0; s < nSolvers; s++) {
    Result best, result;

    PetscCall(Run(&op, solvers[s], A, load, &best));
    for (PetscInt r = 1; r < repeat; r++) {
      PetscCall(Run(&op, solvers[s], A, load, &result));
      if (result.setUp + result.solve < best.setUp + best.solve) best = result;
    }
    if (best.reason < 0) PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %s", KSPConvergedReasons[best.reason]));
    else
      PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, " %3" PetscInt_FMT ", %.2f + %.2f", best.iterations, best.setUp, best.solve));
    if (residuals) PetscCall(PetscPrintf(PETSC_COMM_WORLD, ", %.0e", (double)best.residual));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " |"));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  PetscCall(VecDestroy(&load));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const all[] = {"hypre", "gamg", "amgsingle", PCPMG, PCGMG};
  char             *rows[32], *solvers[32];
  PetscInt          nRows = 32, nSolvers = 32;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-operators", rows, &nRows, NULL));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-solvers", solvers, &nSolvers, NULL));
  if (!nRows) {
    for (; nRows < (PetscInt)PETSC_STATIC_ARRAY_LENGTH(operators); nRows++)
      PetscCall(PetscStrallocpy(operators[nRows].name, &rows[nRows]));
  }
  if (!nSolvers) {
    for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(all); s++) {
      PetscErrorCode (*create)(PC);

      PetscCall(PetscFunctionListFind(PCList, all[s], &create));
      if (create) PetscCall(PetscStrallocpy(all[s], &solvers[nSolvers++]));
    }
  }
  PetscCall(CheckOptions(nSolvers, solvers));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "| Operator     | Unknowns |"));
  for (PetscInt s = 0; s < nSolvers; s++) PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %-16s |", solvers[s]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n|---|---|"));
  for (PetscInt s = 0; s < nSolvers; s++) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "---|"));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  for (PetscInt r = 0; r < nRows; r++) {
    PetscCall(PrintRow(rows[r], nSolvers, (const char *const *)solvers));
    PetscCall(PetscFree(rows[r]));
  }
  for (PetscInt s = 0; s < nSolvers; s++) PetscCall(PetscFree(solvers[s]));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST table : -refinements 0 -solvers gamg,pmg -operators tetrahedra,elasticity
