static const char help[] = "Minimizes an Allen-Cahn energy, whose Hessian is indefinite at the start, with TAORSNCG.\n"
                           "Try -tao_rsncg_globalization trust_region or -da_refine 2.\n";

#include <petscdmda.h>
#include <fathom.h>

/* The energy is u'Ku / 2 + the sum of (u^2 - 1)^2 / 4. */
static PetscErrorCode EnergyAndGradient(PETSC_UNUSED Tao tao, Vec u, PetscReal *energy, Vec gradient, void *K)
{
  Vec       well;
  PetscReal bending, depth;

  PetscFunctionBeginUser;
  PetscCall(MatMult((Mat)K, u, gradient));
  PetscCall(VecDot(u, gradient, &bending));
  PetscCall(VecDuplicate(u, &well));
  PetscCall(VecPointwiseMult(well, u, u));
  PetscCall(VecShift(well, -1));
  PetscCall(VecDot(well, well, &depth));
  PetscCall(VecPointwiseMult(well, well, u));
  PetscCall(VecAXPY(gradient, 1, well));
  PetscCall(VecDestroy(&well));
  *energy = bending / 2 + depth / 4;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(PETSC_UNUSED Tao tao, Vec u, Mat H, PETSC_UNUSED Mat P, void *K)
{
  Vec diagonal;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(u, &diagonal));
  PetscCall(VecPointwiseMult(diagonal, u, u));
  PetscCall(VecScale(diagonal, 3));
  PetscCall(VecShift(diagonal, -1));
  PetscCall(MatCopy((Mat)K, H, SAME_NONZERO_PATTERN));
  PetscCall(MatDiagonalSet(H, diagonal, ADD_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Minus a hundredth of the second derivative on (0, 1), with zero at both ends. */
static PetscErrorCode CreateStiffness(DM da, Mat *K)
{
  DMDALocalInfo info;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(da, &info));
  PetscCall(DMCreateMatrix(da, K));
  for (PetscInt i = info.xs; i < info.xs + info.xm; i++) {
    const PetscInt columns[] = {i - 1, i, i + 1 < info.mx ? i + 1 : -1};

    PetscCall(MatSetValues(*K, 1, &i, 3, columns, (PetscScalar[]){-1, 2, -1}, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*K, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*K, MAT_FINAL_ASSEMBLY));
  PetscCall(MatScale(*K, 0.01 * PetscSqr(info.mx + 1.0)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM                 da;
  Mat                K, H;
  Vec                u;
  Tao                tao;
  TaoConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 63, 1, 1, NULL, &da));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));
  PetscCall(CreateStiffness(da, &K));
  PetscCall(MatDuplicate(K, MAT_DO_NOT_COPY_VALUES, &H));
  PetscCall(DMCreateGlobalVector(da, &u));
  PetscCall(VecSet(u, 0.1));

  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetType(tao, TAORSNCG));
  PetscCall(TaoSetSolution(tao, u));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, EnergyAndGradient, K));
  PetscCall(TaoSetHessian(tao, H, H, Hessian, K));
  PetscCall(TaoRSNCGMonitorSet(tao, NULL));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetConvergedReason(tao, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "Stopped with %s", TaoConvergedReasons[reason]);

  PetscCall(TaoDestroy(&tao));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&H));
  PetscCall(MatDestroy(&K));
  PetscCall(DMDestroy(&da));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=1,2
// TEST trust_region : -tao_rsncg_globalization trust_region -tao_view
