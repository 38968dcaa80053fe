static const char help[] = "A rounded copy of a matrix whose columns lie 2^16 and more apart gives its products.\n";

#include "problem.h"

/* Odd rows reach back by one, and even rows about `reach`. So neighbouring rows have columns on both sides of that limit. */
static PetscErrorCode CreateMatrix(PetscInt N, PetscInt reach, Mat *A)
{
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, N, N, 3, NULL, 2, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &start, &end));
  for (PetscInt i = start; i < end; i++) {
    const PetscInt    far       = i % 2 ? 1 : reach + i / 8 % 32;
    const PetscInt    columns[] = {i, (i + N - far) % N, (i + 2 + i % 3) % N};
    const PetscScalar values[]  = {3, -1, PetscSinReal((PetscReal)i)};

    PetscCall(MatSetValues(*A, 1, &i, 3, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat A, rounded;
  Vec x, y, expected;
  KSP ksp, inner;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CreateMatrix(150001, 65520, &A));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecDuplicate(y, &expected));
  PetscCall(FillVector(x, 1));
  PetscCall(MatMult(A, x, expected));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPREFINE));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSolve(ksp, expected, y));
  PetscCall(KSPRefineGetKSP(ksp, &inner));
  PetscCall(KSPGetOperators(inner, &rounded, NULL));
  Check(rounded != A, "The passes use the matrix itself");
  PetscCall(MatMult(rounded, x, y));
  PetscCall(CheckVecClose("The product", y, expected, 1e-6));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST columns ranks=1,2 :
