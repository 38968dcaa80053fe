static const char help[] = "Checks what Fathom refuses with a complex PETSc.\n\n";

#include "matrices.h"

enum { N = 7 };

static PetscErrorCode CheckTypes(void)
{
  KSP ksp;
  PC  pc;
  Mat A;
  Tao tao;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  CheckRefused(KSPSetType(ksp, KSPROCG), "The KSP type rocg needs a PETSc with real scalars");
  CheckRefused(PCSetType(pc, PCPMG), "The PC type pmg needs");
  CheckRefused(PCSetType(pc, PCAMGSINGLE), "The PC type amgsingle needs");
  CheckRefused(MatSetType(A, MATAIJSINGLE), "The Mat type aijsingle needs");
  CheckRefused(TaoSetType(tao, TAORSNCG), "The Tao type rsncg needs");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscCall(TaoDestroy(&tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A symmetric matrix must not pass for the Hermitian one of its lower triangle, unless the user says so. */
static PetscErrorCode CheckSymmetric(void)
{
  PetscReal    values[N], expected[N];
  PetscScalar *a;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(CreateDefinite(N, 0.1, &a));
  PetscCall(Distribute(N, N, ROWS_EVEN, a, &A));
  PetscCall(MatCyclicEigensolve(A, NULL, expected, NULL));
  for (PetscInt j = 0; j < N; j++) {
    for (PetscInt i = 0; i < j; i++) a[i + j * N] = a[j + i * N];
  }
  PetscCall(Fill(A, a));
  CheckRefused(MatCyclicInvert(A, NULL, A), "not Hermitian");
  CheckRefused(MatCyclicEigensolve(A, NULL, values, NULL), "not Hermitian");
  PetscCall(MatSetOption(A, MAT_HERMITIAN, PETSC_TRUE));
  PetscCall(MatCyclicEigensolve(A, NULL, values, NULL));
  for (PetscInt i = 0; i < N; i++) CheckClose(values[i], expected[i], 1e-13);
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CheckTypes());
  PetscCall(CheckSymmetric());
  PetscCall(PetscFinalize());
  return 0;
}

// TEST refusals ranks=1,2 requires=complex,scalapack
