static const char help[] = "Tests TAORSNCG with bounds on a string that a load presses onto a table.\n";

#include "check.h"

/* -u'' = -8 with u(0) = u(1) = 1/4 and u >= 0: the parabolas 4 (x - 1/4)^2 and its mirror touch the table. The differences are exact. */
static PetscReal Exact(PetscReal x)
{
  return 4 * PetscSqr(PetscMax(PetscAbsReal(x - 0.5) - 0.25, 0));
}

typedef struct {
  Mat A;
  Vec load;
} String;

static PetscErrorCode Energy(PETSC_UNUSED Tao tao, Vec u, PetscReal *energy, Vec gradient, void *ctx)
{
  const String *string = ctx;
  PetscReal     dots[2];

  PetscFunctionBeginUser;
  PetscCall(MatMultAdd(string->A, u, string->load, gradient));
  PetscCall(VecMDot(u, 2, ((Vec[]){gradient, string->load}), dots));
  *energy = (dots[0] + dots[1]) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(PETSC_UNUSED Tao tao, PETSC_UNUSED Vec u, PETSC_UNUSED Mat H, PETSC_UNUSED Mat P,
                              PETSC_UNUSED void *ctx)
{
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  const PetscInt     n = 63;
  const PetscReal    h = 1.0 / (PetscReal)(n + 1);
  String             string;
  PetscReal          sign = 1, start = 1;
  PetscInt           first, end;
  Vec                u, exact, bound;
  Tao                tao;
  TaoConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-sign", &sign, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-start", &start, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, &string.A));
  PetscCall(MatCreateVecs(string.A, &u, &string.load));
  PetscCall(VecDuplicate(u, &exact));
  PetscCall(VecDuplicate(u, &bound));
  PetscCall(MatGetOwnershipRange(string.A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatSetValues(string.A, 1, &i, 3, (PetscInt[]){i - 1, i, i + 1 < n ? i + 1 : -1},
                           (PetscReal[]){-1 / h, 2 / h, -1 / h}, INSERT_VALUES));
    PetscCall(VecSetValue(string.load, i, sign * (8 * h - (i == 0 || i == n - 1) * 0.25 / h), INSERT_VALUES));
    PetscCall(VecSetValue(exact, i, sign * Exact((PetscReal)(i + 1) * h), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(string.A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(string.A, MAT_FINAL_ASSEMBLY));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecAssemblyBegin(k ? exact : string.load));
    PetscCall(VecAssemblyEnd(k ? exact : string.load));
  }
  PetscCall(VecSet(u, start));
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetType(tao, TAORSNCG));
  PetscCall(TaoSetSolution(tao, u));
  PetscCall(TaoSetVariableBounds(tao, sign > 0 ? bound : NULL, sign > 0 ? NULL : bound));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, Energy, &string));
  PetscCall(TaoSetHessian(tao, string.A, string.A, Hessian, NULL));
  PetscCall(TaoSetTolerances(tao, 1e-10, 0, 0));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetConvergedReason(tao, &reason));
  Check(reason > 0, "Stopped with %s", TaoConvergedReasons[reason]);
  PetscCall(CheckVecClose("The string", u, exact, 1e-7));
  PetscCall(TaoDestroy(&tao));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&bound));
  PetscCall(VecDestroy(&string.load));
  PetscCall(MatDestroy(&string.A));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST lower ranks=1,3
// TEST upper ranks=2 : -sign -1 -start -1
// TEST outside : -start -5
// TEST trust_region fails="needs its line search" : -tao_rsncg_globalization trust_region
