static const char help[] =
  "gmg on a DMDA: any number of points, cuts by 2, 3 and 5, periodic axes and several components.\n";

#include "multigrid.h"
#include <petscdmda.h>

/* Finite differences for each component, with natural boundaries and a little mass. Fills `plane` with x + 2y + 3z. */
static PetscErrorCode Assemble(DM da, Mat A, Vec plane)
{
  DMDALocalInfo info;
  PetscScalar  *heights;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(da, &info));
  PetscCall(VecGetArrayWrite(plane, &heights));
  for (PetscInt row = 0; row < info.xm * info.ym * info.zm * info.dof; row++) {
    const PetscInt       point = row / info.dof, sizes[] = {info.mx, info.my, info.mz};
    const DMBoundaryType boundaries[] = {info.bx, info.by, info.bz};
    const MatStencil     centre       = {.i = info.xs + point % info.xm,
                                         .j = info.ys + point / info.xm % info.ym,
                                         .k = info.zs + point / info.xm / info.ym,
                                         .c = row % info.dof};
    MatStencil           columns[7]   = {centre};
    PetscScalar          values[7]    = {1e-3};
    PetscInt             n            = 1;

    heights[row] = centre.i + 2 * centre.j + 3 * centre.k + centre.c;
    for (PetscInt side = 0; side < 2 * info.dim; side++) {
      const PetscInt d         = side / 2;
      MatStencil     neighbour = centre;
      PetscInt      *index     = d == 0 ? &neighbour.i : d == 1 ? &neighbour.j : &neighbour.k;

      *index += side % 2 ? 1 : -1;
      if ((*index < 0 || *index == sizes[d]) && boundaries[d] != DM_BOUNDARY_PERIODIC) continue;
      columns[n]  = neighbour;
      values[n++] = -1;
      values[0] += 1;
    }
    PetscCall(MatSetValuesStencil(A, 1, &centre, n, columns, values, INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayWrite(plane, &heights));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The range of P holds v. */
static PetscErrorCode CheckInRange(Mat P, Vec v)
{
  KSP ksp;
  PC  pc;
  Vec coarse, fit;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(P, &coarse, &fit));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPLSQR));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(KSPSetOperators(ksp, P, P));
  PetscCall(KSPSetTolerances(ksp, 1e-9, 0, PETSC_CURRENT, 200));
  PetscCall(KSPSolve(ksp, v, coarse));
  PetscCall(MatMult(P, coarse, fit));
  PetscCall(CheckVecClose("The interpolated plane", fit, v, 1e-7));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&coarse));
  PetscCall(VecDestroy(&fit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM        da;
  Mat       A, P;
  Vec       b, plane;
  KSP       ksp;
  PC        pc;
  PetscInt  dim = 2, dof = 1, expected = 0, leastSteps = 2, size, steps;
  PetscBool periodic = PETSC_FALSE;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dim", &dim, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dof", &dof, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-periodic", &periodic, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-coarse_size", &expected, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-least_steps", &leastSteps, NULL));
  PetscCall(DMDACreate(PETSC_COMM_WORLD, &da));
  PetscCall(DMSetDimension(da, dim));
  PetscCall(DMDASetSizes(da, 9, dim > 1 ? 9 : 1, dim > 2 ? 9 : 1));
  PetscCall(
    DMDASetBoundaryType(da, periodic ? DM_BOUNDARY_PERIODIC : DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE));
  PetscCall(DMDASetDof(da, dof));
  PetscCall(DMDASetStencilType(da, DMDA_STENCIL_STAR));
  PetscCall(DMDASetStencilWidth(da, 1));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));
  PetscCall(DMCreateMatrix(da, &A));
  PetscCall(DMCreateGlobalVector(da, &plane));
  PetscCall(Assemble(da, A, plane));
  PetscCall(CreateLoad(A, &b));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_type", PCGMG));
  PetscCall(CreateSolver(A, &ksp));
  PetscCall(CheckSolve(ksp, b, PETSC_FALSE));

  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCMultigridGetLevel(pc, 0, NULL, &P, &steps));
  PetscCall(MatGetSize(P, NULL, &size));
  CheckClose(size, expected, 0);
  Check(steps >= leastSteps, "The finest level has only %" PetscInt_FMT " steps", steps);
  if (periodic) PetscCall(VecSet(plane, 1.0));
  PetscCall(CheckInRange(P, plane));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&plane));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&da));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST line ranks=2 : -dim 1 -da_grid_x 1000 -coarse_size 334
// TEST halves ranks=1,2 : -dim 3 -da_grid_x 17 -da_grid_y 17 -coarse_size 405
// TEST thirds ranks=2 : -da_grid_x 82 -da_grid_y 28 -coarse_size 280 -least_steps 3
// TEST fifths : -da_grid_x 126 -da_grid_y 26 -coarse_size 156 -least_steps 5
// TEST asked_thirds : -da_grid_x 37 -da_grid_y 37 -da_refine_x 3 -da_refine_y 3 -coarse_size 169 -least_steps 3
// TEST primes ranks=2 : -da_grid_x 48 -da_grid_y 38 -dof 2 -coarse_size 1000
// TEST periodic ranks=2 : -periodic -da_grid_x 31 -da_grid_y 33 -coarse_size 272
// TEST idle_ranks ranks=4 : -da_grid_x 5 -da_grid_y 4 -da_processors_x 2 -pc_gmg_coarse_eq_limit 0 -coarse_size 9
