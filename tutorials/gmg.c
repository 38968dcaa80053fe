static const char help[] = "Solves Poisson's equation on a DMDA of any size with CG and PCGMG.\n"
                           "  -da_grid_x, -da_grid_y the points of the grid\n";

#include <fathom.h>
#include <petscdmda.h>

/* The five-point stencil, with zero values just outside the grid. */
static PetscErrorCode ComputeMatrix(KSP ksp, PETSC_UNUSED Mat A, Mat P, PETSC_UNUSED void *ctx)
{
  const PetscScalar values[] = {4, -1, -1, -1, -1};
  DMDALocalInfo     info;
  DM                da;

  PetscFunctionBeginUser;
  PetscCall(KSPGetDM(ksp, &da));
  PetscCall(DMDAGetLocalInfo(da, &info));
  for (PetscInt j = info.ys; j < info.ys + info.ym; j++) {
    for (PetscInt i = info.xs; i < info.xs + info.xm; i++) {
      MatStencil columns[5] = {{.i = i, .j = j}};
      PetscInt   n          = 1;

      if (i > 0) columns[n++] = (MatStencil){.i = i - 1, .j = j};
      if (j > 0) columns[n++] = (MatStencil){.i = i, .j = j - 1};
      if (i < info.mx - 1) columns[n++] = (MatStencil){.i = i + 1, .j = j};
      if (j < info.my - 1) columns[n++] = (MatStencil){.i = i, .j = j + 1};
      PetscCall(MatSetValuesStencil(P, 1, columns, n, columns, values, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(P, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeLoad(PETSC_UNUSED KSP ksp, Vec b, PETSC_UNUSED void *ctx)
{
  return VecSet(b, 1.0);
}

int main(int argc, char **argv)
{
  DM       da;
  KSP      ksp;
  PC       pc;
  PetscInt levels, iterations;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 200, 150,
                         PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &da));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));

  /* The matrix is computed on the finest grid only; the coarser ones get Galerkin products. */
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetDM(ksp, da));
  PetscCall(KSPSetComputeOperators(ksp, ComputeMatrix, NULL));
  PetscCall(KSPSetComputeRHS(ksp, ComputeLoad, NULL));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCGMG));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(KSPSolve(ksp, NULL, NULL));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(PCMultigridGetNumLevels(pc, &levels));
  PetscCall(
    PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " levels, %" PetscInt_FMT " iterations\n", levels, iterations));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(DMDestroy(&da));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST grid ranks=2 : -ksp_max_it 12
