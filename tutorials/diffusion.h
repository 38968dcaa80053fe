/* The system of the tutorials on single precision: diffusion with a variable coefficient, by finite volumes on a DMDA. */
#pragma once

#include <fathom.h>
#include <petscdmda.h>

/* The type of A is the DM's, which -dm_mat_type changes; -da_refine sets the size. */
static inline PetscErrorCode CreateSystem(Mat *A, Vec *b, Vec *x)
{
  DM            da;
  DMDALocalInfo grid;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 33, 33, PETSC_DECIDE,
                         PETSC_DECIDE, 1, 1, NULL, NULL, &da));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));
  PetscCall(DMDAGetLocalInfo(da, &grid));
  PetscCall(DMCreateMatrix(da, A));
  for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++) {
    for (PetscInt i = grid.xs; i < grid.xs + grid.xm; i++) {
      const MatStencil cells[] = {
        {.i = i, .j = j}, {.i = i - 1, .j = j}, {.i = i + 1, .j = j}, {.i = i, .j = j - 1}, {.i = i, .j = j + 1}};

      for (int face = 1; face < 5; face++) {
        const MatStencil  pair[] = {cells[0], cells[face]};
        const PetscBool   inside = pair[1].i >= 0 && pair[1].i < grid.mx && pair[1].j >= 0 && pair[1].j < grid.my;
        const PetscScalar k = 1.1 + PetscSinReal(3.0 * (i + pair[1].i) / grid.mx + 2.0 * (j + pair[1].j) / grid.my);
        const PetscScalar values[] = {k, -k};

        PetscCall(MatSetValuesStencil(*A, 1, pair, inside ? 2 : 1, pair, values, ADD_VALUES));
      }
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatCreateVecs(*A, x, b));
  PetscCall(VecSet(*b, 1.0));
  PetscCall(DMDestroy(&da));
  PetscFunctionReturn(PETSC_SUCCESS);
}
