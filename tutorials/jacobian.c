static const char help[] = "A plain DMPlex code for -div((1 + u^2) grad u) = f, which leaves its Jacobian to Fathom.\n\
With -dm_mat_type aijkokkos it is assembled on the device. See docs/tutorials/jacobian.md.\n\n";

#include <petscdmplex.h>
#include <petscds.h>
#include "report.h"

/* PetscDS fixes the arguments of its callbacks. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static PetscErrorCode Exact(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  u[0] = x[0] * x[1];
  return PETSC_SUCCESS;
}

static void f0(PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[],
               const PetscScalar u[], const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[],
               const PetscInt aOff_x[], const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[],
               PetscReal t, const PetscReal x[], PetscInt nConstants, const PetscScalar constants[], PetscScalar f[])
{
  f[0] = 2 * x[0] * x[1] * (x[0] * x[0] + x[1] * x[1]);
}

static void f1(PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[],
               const PetscScalar u[], const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[],
               const PetscInt aOff_x[], const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[],
               PetscReal t, const PetscReal x[], PetscInt nConstants, const PetscScalar constants[], PetscScalar f[])
{
  for (PetscInt d = 0; d < dim; d++) f[d] = (1 + u[0] * u[0]) * u_x[d];
}

/* Nothing here knows of Fathom. */
static PetscErrorCode CreateDM(DM *dm)
{
  const PetscInt id = 1;
  PetscInt       dim;
  PetscBool      simplex;
  PetscFE        fe;
  PetscDS        ds;
  DMLabel        label;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, simplex, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(*dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, f0, f1));
  PetscCall(DMGetLabel(*dm, "marker", &label));
  PetscCall(
    DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", label, 1, &id, 0, 0, NULL, (PetscVoidFn *)Exact, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomDensityFn ConductionDensity;

static PetscErrorCode Jacobian(SNES snes, Vec u, Mat A, Mat P, void *form)
{
  return FathomFormComputeBlock((FathomForm)form, FATHOM_BLOCK_JACOBIAN, u, NULL, NULL, P);
}

int main(int argc, char **argv)
{
  PetscSimplePointFn *exact = Exact;
  DM                  dm;
  SNES                snes;
  FathomForm          form;
  Mat                 J;
  MatType             type;
  Vec                 u;
  PetscInt            steps;
  PetscReal           error;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateDM(&dm));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));

  /* These lines take the place of PetscDSSetJacobian() and its functions. */
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, dm, NULL));
  PetscCall(FathomFormSetDensity(form, ConductionDensity));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, NULL, &J));
  PetscCall(SNESSetJacobian(snes, J, J, Jacobian, form));

  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 1, (const char *const[]){""}, PETSC_FALSE));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(DMComputeL2Diff(dm, 0, &exact, NULL, u, &error));
  PetscCall(MatGetType(J, &type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Jacobian of type %s\n", type));
  PetscCall(FathomKernelsView(PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(Report("-expect_steps", "Newton steps", (PetscReal)steps));
  PetscCall(Report("-expect_error", "L2 error", error));

  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&J));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}

// The exact solution lies in the space, and only the true Jacobian reaches it in so few steps.
// TEST aij ranks=1,2 : -dm_plex_simplex 0 -dm_plex_box_faces 4,4 -ksp_rtol 1e-10 -snes_rtol 1e-12
//   -expect_steps 1,5 -expect_error 0,1e-11
// TEST kokkos ranks=1,3 requires=kokkos : -dm_plex_simplex 0 -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -pc_type jacobi
//   -dm_mat_type aijkokkos -dm_vec_type kokkos -ksp_rtol 1e-10 -snes_rtol 1e-12 -expect_steps 1,5 -expect_error 0,1e-11
