static const char help[] =
  "Times a dense SPD solve by the cyclic solver, beside PETSc's MATSCALAPACK with its conversion.\n\
  -n rows    the size, by default 8000\n\
  -repeat k  the runs of each route, of which the fastest counts; by default 3\n\n";

#include <fathom.h>
#include "clock.h"

enum { SCALAPACK, DOUBLE, SINGLE, N_ROUTES };

typedef struct {
  PetscLogDouble whole, move, factor; /* move: the conversion, or the inspection and the redistribution */
  PetscReal      residual;
} Timing;

/* An exponential covariance of points on a line. */
static PetscErrorCode CreateMatrix(PetscInt N, Mat *A)
{
  PetscInt     m = PETSC_DECIDE, first;
  PetscScalar *a;

  PetscFunctionBeginUser;
  PetscCall(PetscSplitOwnershipEqual(PETSC_COMM_WORLD, &m, &N)); /* as PETSc's fast conversion needs */
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, m, m, N, N, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, NULL));
  PetscCall(MatDenseGetArrayWrite(*A, &a));
  for (PetscInt j = 0; j < N; j++) {
    for (PetscInt i = first; i < first + m; i++)
      a[i - first + (size_t)j * m] = PetscExpReal(-10.0 * PetscAbsInt(i - j) / N) + (i == j);
  }
  PetscCall(MatDenseRestoreArrayWrite(*A, &a));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the time that this rank has spent in an event so far. */
static PetscErrorCode AddEvent(const char name[], int sign, PetscLogDouble *sum)
{
  PetscEventPerfInfo info;
  PetscLogEvent      event;

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventRegister(name, MAT_CLASSID, &event));
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  *sum += sign * info.time;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddEvents(int sign, Timing *timing)
{
  PetscFunctionBeginUser;
  PetscCall(AddEvent("CyclicInspect", sign, &timing->move));
  PetscCall(AddEvent("CyclicRedistrib", sign, &timing->move));
  PetscCall(AddEvent("CyclicFactor", sign, &timing->factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's route factors its copy in place, which is the fastest that it offers. */
static PetscErrorCode Solve(int route, Mat A, Vec b, Vec x, Timing *timing)
{
  Mat F;

  PetscFunctionBeginUser;
  *timing = (Timing){0};
  PetscCall(Now(&timing->whole));
  if (route == SCALAPACK) {
    timing->move = timing->whole;
    PetscCall(MatConvert(A, MATSCALAPACK, MAT_INITIAL_MATRIX, &F));
    PetscCall(Since(&timing->move));
    PetscCall(Now(&timing->factor));
    PetscCall(MatCholeskyFactor(F, NULL, NULL));
    PetscCall(Since(&timing->factor));
  } else {
    PetscCall(AddEvents(-1, timing));
    PetscCall(MatGetFactor(A, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
    PetscCall(MatCyclicSetPrecision(F, route == SINGLE ? FATHOM_PRECISION_SINGLE : FATHOM_PRECISION_DOUBLE));
    PetscCall(MatCholeskyFactorSymbolic(F, A, NULL, NULL));
    PetscCall(MatCholeskyFactorNumeric(F, A, NULL));
  }
  PetscCall(MatSolve(F, b, x));
  PetscCall(Since(&timing->whole));
  if (route != SCALAPACK) PetscCall(AddEvents(1, timing));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &timing->move, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &timing->factor, 1, MPI_DOUBLE, MPI_MIN, PETSC_COMM_WORLD));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const names[] = {"MATSCALAPACK", "cyclic", "cyclic, single"};
  const int         first   = PetscDefined(HAVE_SCALAPACK) ? SCALAPACK : DOUBLE;
  PetscInt          N = 8000, repeat = 3;
  PetscReal         size;
  Timing            best[N_ROUTES] = {{0}}, timing;
  Mat               A;
  Vec               b, x, r;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &N, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-repeat", &repeat, NULL));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 0, NULL, PETSC_FALSE));
  PetscCall(CreateMatrix(N, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(VecNorm(b, NORM_2, &size));
  for (PetscInt k = 0; k < repeat; k++) {
    for (int route = first; route < N_ROUTES; route++) {
      PetscCall(Solve(route, A, b, x, &timing));
      PetscCall(MatResidual(A, b, x, r));
      PetscCall(VecNorm(r, NORM_2, &timing.residual));
      PetscCheck(timing.residual < 1e-11 * size, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "%s leaves a residual of %g",
                 names[route], (double)(timing.residual / size));
      if (!k || timing.whole < best[route].whole) best[route] = timing;
    }
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-16s %9s %9s %9s %9s\n", "seconds", "move", "factor", "whole", "residual"));
  for (int route = first; route < N_ROUTES; route++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-16s %9.3f %9.3f %9.3f %9.1e\n", names[route], best[route].move,
                          best[route].factor, best[route].whole, (double)(best[route].residual / size)));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST small ranks=2 requires=scalapack : -n 301 -repeat 1
