static const char help[] =
  "Compares the blocks of a form with several fields, in every storage, with differences of its residual.\n";

#include "mesh.h"

enum { U, M, P };

static PetscErrorCode Wind(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n, PetscScalar v[],
                           PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) v[c] = PetscCosReal(2 * PETSC_PI * x[0] + (PetscReal)c) + x[dim - 1];
  return PETSC_SUCCESS;
}

/* Ice that slips on one side and is held on another, and a discontinuous tracer. */
static PetscErrorCode CreateForm(DM mesh, FathomForm *form, DM dms[])
{
  const PetscReal constants[] = {3, 0.5};
  PetscInt        dim, slips = 3, held = 4;
  PetscBool       turned;
  DM              windy;
  Vec             wind;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-turned", &turned));
  const char *const       label    = turned ? "sides" : "Face Sets";
  const FathomFieldLayout fields[] = {
    {"velocity", dim, 2, PETSC_FALSE}, {"pressure", 1, 1, PETSC_FALSE}, {"tracer", 1, 2, PETSC_TRUE}};

  if (!turned) held = 1;
  PetscCall(FathomDMCreateMixed(mesh, "state", 3, fields, &dms[U]));
  PetscCall(FathomDMAddFieldDirichlet(dms[U], 0, label, 1, &held, 0, NULL, turned ? Wind : NULL, NULL));
  PetscCall(FathomDMSetSlip(dms[U], 0, label, 1, &slips));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &dms[M]));
  PetscCall(FathomDMCreateLagrange(mesh, "wind", dim, 1, &windy));
  PetscCall(DMCreateGlobalVector(windy, &wind));
  PetscCall(DMProjectFunction(windy, 0, (PetscSimplePointFn *[]){Wind}, NULL, INSERT_VALUES, wind));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, dms[U], dms[M]));
  PetscCall(FathomFormSetDensity(*form, FathomDensityGlen));
  PetscCall(FathomFormSetConstants(*form, 2, constants));
  PetscCall(FathomFormAddDensity(*form, FathomDensityDGTransport, NULL, 0, NULL, 0, NULL));
  PetscCall(FathomFormSetDensityField(*form, 0, 2));
  PetscCall(FathomFormAddBoundaryDensity(*form, FathomDensityFriction, label, 1, &slips, 0, NULL));
  PetscCall(FathomFormSetAuxiliary(*form, 0, wind));
  PetscCall(VecDestroy(&wind));
  PetscCall(DMDestroy(&windy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual for P, or the gradient of r . p in the state or the parameter. */
static PetscErrorCode Gradient(FathomForm form, int in, const Vec x[], Vec g)
{
  const FathomBlock block = in == U ? FATHOM_BLOCK_JACOBIAN : FATHOM_BLOCK_C;
  Mat               A;

  PetscFunctionBeginUser;
  if (in == P) {
    PetscCall(FathomFormComputeResidual(form, x[U], x[M], g));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomFormCreateMatrix(form, block, MATELEMENT, &A));
  PetscCall(FathomFormComputeBlock(form, block, x[U], x[M], NULL, A));
  PetscCall(MatMultTranspose(A, x[P], g));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Difference(FathomForm form, int in, int by, const Vec x[], Vec direction, Vec slope)
{
  const PetscReal h = 1e-6;
  Vec             behind;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(slope, &behind));
  PetscCall(VecAXPY(x[by], h, direction));
  PetscCall(Gradient(form, in, x, slope));
  PetscCall(VecAXPY(x[by], -2 * h, direction));
  PetscCall(Gradient(form, in, x, behind));
  PetscCall(VecAXPY(x[by], h, direction));
  PetscCall(VecAXPBY(slope, -0.5 / h, 0.5 / h, behind));
  PetscCall(VecDestroy(&behind));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal and the blocks of the fields of an unassembled Jacobian, against those of an assembled one. */
static PetscErrorCode CheckParts(DM dm, Mat A, Mat assembled)
{
  Vec      x, y, expected;
  IS      *fields;
  PetscInt n;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &y, &expected));
  PetscCall(MatGetDiagonal(A, y));
  PetscCall(MatGetDiagonal(assembled, expected));
  PetscCall(CheckVecClose("The diagonal", y, expected, 1e-12));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscCall(DMCreateFieldIS(dm, &n, NULL, &fields));
  for (PetscInt k = 0; k < n * n; k++) {
    Mat parts[2];

    for (int i = 0; i < 2; i++)
      PetscCall(MatCreateSubMatrix(i ? assembled : A, fields[k / n], fields[k % n], MAT_INITIAL_MATRIX, &parts[i]));
    PetscCall(MatCreateVecs(parts[0], &x, &y));
    PetscCall(VecDuplicate(y, &expected));
    PetscCall(VecSetRandom(x, NULL));
    PetscCall(MatMult(parts[0], x, y));
    PetscCall(MatMult(parts[1], x, expected));
    PetscCall(CheckVecClose("A field's block", y, expected, 1e-12));
    for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&parts[i]));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscCall(VecDestroy(&expected));
  }
  for (PetscInt f = 0; f < n; f++) PetscCall(ISDestroy(&fields[f]));
  PetscCall(PetscFree(fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlock(FathomForm form, FathomBlock block, int in, int by, const Vec x[])
{
  const MatType types[] = {MATELEMENT, MATAIJ, PetscDefined(HAVE_KOKKOS_KERNELS) ? MATAIJKOKKOS : NULL};
  Mat           A[3]    = {NULL};
  Vec           direction, back, slope, product;
  PetscReal     forth, again;
  DM            dm;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x[by], &direction));
  PetscCall(VecDuplicate(x[by], &back));
  PetscCall(VecDuplicate(x[in], &slope));
  PetscCall(VecDuplicate(x[in], &product));
  PetscCall(VecSetRandom(direction, NULL));
  PetscCall(Difference(form, in, by, x, direction, slope));
  for (int t = 0; t < 3 && types[t]; t++) {
    PetscCall(FathomFormCreateMatrix(form, block, types[t], &A[t]));
    PetscCall(FathomFormComputeBlock(form, block, x[U], x[M], x[P], A[t]));
    PetscCall(MatMult(A[t], direction, product));
    PetscCall(CheckVecClose(FathomBlocks[block], product, slope, 1e-6));
    PetscCall(MatMultTranspose(A[t], product, back));
    PetscCall(VecDot(product, product, &forth));
    PetscCall(VecDot(back, direction, &again));
    CheckClose(again, forth, 1e-11 * forth);
  }
  PetscCall(FathomFormGetDMs(form, &dm, NULL));
  if (block == FATHOM_BLOCK_JACOBIAN) PetscCall(CheckParts(dm, A[0], A[1]));
  for (int t = 0; t < 3; t++) PetscCall(MatDestroy(&A[t]));
  PetscCall(VecDestroy(&direction));
  PetscCall(VecDestroy(&back));
  PetscCall(VecDestroy(&slope));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscRandom random;
  FathomForm  form;
  DM          mesh, dms[2];
  Vec         x[3];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(FathomMeshDrape(mesh, "0.1 * sin(2 * pi * x)", NULL));
  if (PetscDefined(HAVE_KOKKOS_KERNELS)) PetscCall(DMSetVecType(mesh, VECKOKKOS));
  PetscCall(CreateForm(mesh, &form, dms));
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  for (int f = U; f <= P; f++) {
    PetscCall(DMCreateGlobalVector(dms[f == M], &x[f]));
    PetscCall(VecSetRandom(x[f], random));
  }
  PetscCall(CheckBlock(form, FATHOM_BLOCK_JACOBIAN, P, U, x));
  PetscCall(CheckBlock(form, FATHOM_BLOCK_C, P, M, x));
  PetscCall(CheckBlock(form, FATHOM_BLOCK_WUU, U, U, x));
  PetscCall(CheckBlock(form, FATHOM_BLOCK_WUM, U, M, x));
  PetscCall(CheckBlock(form, FATHOM_BLOCK_WMM, M, M, x));
  for (int f = U; f <= P; f++) PetscCall(VecDestroy(&x[f]));
  for (int f = U; f <= M; f++) PetscCall(DMDestroy(&dms[f]));
  PetscCall(PetscRandomDestroy(&random));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST quad ranks=1,3 : -turned 4 -warp 0.05 -dm_distribute_overlap 1
// TEST triangle ranks=2 : -turned 4 -simplex -dm_distribute_overlap 1
// TEST hex ranks=2 : -dm_plex_dim 3 -turned 3 -warp 0.05 -dm_distribute_overlap 1
// TEST tet ranks=2 : -dm_plex_dim 3 -turned 2 -simplex -dm_distribute_overlap 1
// TEST periodic ranks=1,2 : -dm_plex_box_faces 5,3 -dm_plex_box_bd periodic,none -dm_distribute_overlap 1
// TEST refined ranks=2 : -dm_plex_box_faces 4,2 -dm_refine 3 -dm_distribute_overlap 1 -fathom_chunk_size 0.01
// TEST idle_rank ranks=3 : -dm_plex_box_faces 2,1 -dm_distribute_overlap 1
// TEST teams ranks=2 : -turned 4 -dm_distribute_overlap 1 -fathom_team_kernels -fathom_deterministic
// TEST teams_hex : -dm_plex_dim 3 -turned 2 -fathom_team_kernels
// TEST separate ranks=3 : -turned 4 -dm_distribute_overlap 1 -fathom_memory_separate
// TEST threads requires=kokkos,openmp : -turned 4 -omp_num_threads 2
// TEST paired fails="cannot cross the paired faces" : -dm_plex_shape zbox -dm_plex_box_faces 4,4 -dm_plex_box_bd periodic,none
// TEST no_overlap ranks=2 fails="dm_distribute_overlap 1" : -turned 4
