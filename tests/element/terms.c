static const char help[] =
  "Checks boundary terms, terms on labelled cells, what a density can read, and the derivatives of its functions.\n";

#include "mesh.h"

FathomDensityFn DivergenceDensity, OutflowDensity, ReaderDensity, FunctionsDensity;

typedef struct {
  DM          mesh, dms[2];
  Vec         x[3]; /* u, m and p, with entries between 0.45 and 0.55 */
  PetscRandom random;
} Problem;

static PetscErrorCode CreateForm(const Problem *problem, FathomDensityFn *density, FathomForm *form)
{
  PetscFunctionBeginUser;
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, problem->dms[0], problem->dms[1]));
  PetscCall(FathomFormSetDensity(*form, density));
  PetscCall(FathomFormSetQuadratureDegree(*form, 9));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The basis functions add up to one, so the entries of a residual add up to the integral of r.value. */
static PetscErrorCode Integrate(const Problem *problem, FathomForm *form, PetscReal *sum, PetscReal *norm)
{
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(problem->x[0], &r));
  PetscCall(FathomFormComputeResidual(*form, problem->x[0], problem->x[1], r));
  PetscCall(VecSum(r, sum));
  PetscCall(VecNorm(r, NORM_1, norm));
  PetscCall(VecDestroy(&r));
  PetscCall(FathomFormDestroy(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBoundary(const Problem *problem)
{
  PetscInt        ids[] = {2, 3, 2}, n = 3;
  const PetscReal flux = 1.5;
  PetscReal       sum, inside, defect;
  PetscBool       given;
  FathomForm      form;

  PetscFunctionBeginUser;
  PetscCall(CreateForm(problem, DivergenceDensity, &form));
  PetscCall(Integrate(problem, &form, &sum, &inside));
  PetscCall(CreateForm(problem, DivergenceDensity, &form));
  PetscCall(FathomFormAddBoundaryDensity(form, OutflowDensity, NULL, 0, NULL, 0, NULL));
  PetscCall(Integrate(problem, &form, &sum, &defect));
  Check(inside > 0.1 && defect < 1e-12, "The divergence theorem is off by %g in %g", (double)defect, (double)inside);

  PetscCall(PetscOptionsGetInt(NULL, NULL, "-id", &ids[0], &given));
  PetscCall(CreateForm(problem, NULL, &form));
  PetscCall(FathomFormAddBoundaryDensity(form, FathomDensityLoad, "sides", given ? 1 : n, ids, 1, &flux));
  PetscCall(Integrate(problem, &form, &sum, &defect));
  CheckClose(sum, -2 * flux, 1e-12);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Ramps(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                            PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = (PetscReal)(c + 1) * x[c % 2];
  return PETSC_SUCCESS;
}

/* Gives all cells the value 3, those with x < 1/2 also 7, and the faces of an unwarped mesh at x = 1/2 the side 9. */
static PetscErrorCode LabelHalf(DM mesh, PetscBool warped)
{
  PetscInt  start, end;
  PetscReal centre[3];

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(mesh, "Cell Sets"));
  PetscCall(DMGetCoordinatesLocalSetUp(mesh));
  for (PetscInt height = 0; height < (warped ? 1 : 2); height++) {
    PetscCall(DMPlexGetHeightStratum(mesh, height, &start, &end));
    for (PetscInt p = start; p < end; p++) {
      PetscCall(DMPlexComputeCellGeometryFVM(mesh, p, NULL, centre, NULL));
      if (!height) PetscCall(DMSetLabelValue(mesh, "Cell Sets", p, 3));
      if (!height && centre[0] < 0.5) PetscCall(DMSetLabelValue(mesh, "Cell Sets", p, 7));
      if (height && PetscAbsReal(centre[0] - 0.5) < 1e-9) PetscCall(DMSetLabelValue(mesh, "sides", p, 9));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckInputs(const Problem *problem)
{
  const PetscInt      half        = 7;
  const PetscReal     constants[] = {1000, 3000}, load = -2e4;
  PetscSimplePointFn *ramps = Ramps;
  PetscReal           sum, norm;
  PetscInt            dim;
  PetscBool           simplex;
  PetscFE             fe;
  DM                  dms[2];
  FathomForm          form;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(problem->mesh, &dim));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-simplex", &simplex));
  PetscCall(DMClone(problem->mesh, &dms[0]));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, simplex, 0, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(dms[0], 0, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(dms[0]));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(FathomDMCreateLagrange(problem->mesh, "ramps", 3, 1, &dms[1]));
  PetscCall(CreateForm(problem, ReaderDensity, &form));
  for (PetscInt k = 0; k < 2; k++) {
    Vec field;

    PetscCall(DMCreateGlobalVector(dms[k], &field));
    PetscCall(DMProjectFunction(dms[k], 0, &ramps, NULL, INSERT_VALUES, field));
    PetscCall(FathomFormSetAuxiliary(form, k, field));
    PetscCall(VecDestroy(&field));
    PetscCall(DMDestroy(&dms[k]));
  }
  PetscCall(FathomFormSetConstants(form, 2, constants));
  PetscCall(FathomFormAddDensity(form, FathomDensityLoad, "Cell Sets", 1, &half, 1, constants));
  PetscCall(FathomFormSetAddedConstants(form, 0, 1, &load));
  PetscCall(Integrate(problem, &form, &sum, &norm));
  CheckClose(sum, 0.5 + 10 * 0.5 + 100 * 2 + (1000 + 3000) / 2.0 - load / 2, 1e-9);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The derivative of r . p in p, u or m: what the blocks differentiate. */
static PetscErrorCode Gradient(FathomForm form, int field, const Vec x[], Vec gradient)
{
  Mat A;

  PetscFunctionBeginUser;
  if (field == 2) PetscCall(FathomFormComputeResidual(form, x[0], x[1], gradient));
  else {
    PetscCall(FathomFormCreateMatrix(form, field ? FATHOM_BLOCK_C : FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
    PetscCall(FathomFormComputeBlock(form, field ? FATHOM_BLOCK_C : FATHOM_BLOCK_JACOBIAN, x[0], x[1], NULL, A));
    PetscCall(MatMultTranspose(A, x[2], gradient));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDerivatives(const Problem *problem)
{
  const struct {
    FathomBlock block;
    int         row, column;
  } cases[]             = {{FATHOM_BLOCK_JACOBIAN, 2, 0},
                           {FATHOM_BLOCK_C, 2, 1},
                           {FATHOM_BLOCK_WUU, 0, 0},
                           {FATHOM_BLOCK_WUM, 0, 1},
                           {FATHOM_BLOCK_WMM, 1, 1}};
  const PetscInt  ids[] = {1, 4}, half = 7;
  const PetscReal h = 1e-5;
  const Vec      *x = problem->x;
  FathomForm      form;

  PetscFunctionBeginUser;
  PetscCall(CreateForm(problem, FathomDensityDiffusion, &form));
  PetscCall(FathomFormAddDensity(form, FunctionsDensity, "Cell Sets", 1, &half, 0, NULL));
  PetscCall(FathomFormAddBoundaryDensity(form, FunctionsDensity, "sides", 2, ids, 0, NULL));
  PetscCall(FathomFormAddBoundaryDensity(form, FathomDensityMass(1), NULL, 0, NULL, 0, NULL));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    const Vec moved = x[cases[k].column];
    Vec       direction, expected, product, diagonals[2];
    Mat       A[3];

    PetscCall(FathomFormCreateMatrix(form, cases[k].block, MATELEMENT, &A[0]));
    PetscCall(FathomFormComputeBlock(form, cases[k].block, x[0], x[1], x[2], A[0]));
    PetscCall(MatConvert(A[0], MATAIJ, MAT_INITIAL_MATRIX, &A[1]));
    PetscCall(MatDuplicate(A[0], MAT_COPY_VALUES, &A[2]));
    PetscCall(MatElementSetPrecision(A[2], FATHOM_PRECISION_SINGLE));
    PetscCall(MatCreateVecs(A[0], &direction, &expected));
    PetscCall(VecDuplicate(expected, &product));
    PetscCall(VecSetRandom(direction, problem->random));
    PetscCall(VecAXPY(moved, h, direction));
    PetscCall(Gradient(form, cases[k].row, x, expected));
    PetscCall(VecAXPY(moved, -2 * h, direction));
    PetscCall(Gradient(form, cases[k].row, x, product));
    PetscCall(VecAXPY(moved, h, direction));
    PetscCall(VecAXPBY(expected, -0.5 / h, 0.5 / h, product));
    for (int t = 0; t < 3; t++) {
      PetscCall(MatMult(A[t], direction, product));
      PetscCall(CheckVecClose(FathomBlocks[cases[k].block], product, expected, t < 2 ? 1e-7 : 1e-5));
    }
    diagonals[0] = product;
    diagonals[1] = expected;
    if (cases[k].row % 2 == cases[k].column) {
      for (int t = 0; t < 2; t++) PetscCall(MatGetDiagonal(A[t], diagonals[t]));
      PetscCall(CheckVecClose("The diagonal", product, expected, 1e-12));
    }
    for (int t = 0; t < 3; t++) PetscCall(MatDestroy(&A[t]));
    PetscCall(VecDestroy(&direction));
    PetscCall(VecDestroy(&expected));
    PetscCall(VecDestroy(&product));
  }
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Problem   problem;
  PetscBool warped;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-warp", &warped));
  PetscCall(CreateTestMesh(&problem.mesh));
  PetscCall(LabelHalf(problem.mesh, warped));
  PetscCall(FathomDMCreateLagrange(problem.mesh, "state", 1, 2, &problem.dms[0]));
  PetscCall(FathomDMCreateLagrange(problem.mesh, "parameter", 1, 1, &problem.dms[1]));
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &problem.random));
  PetscCall(PetscRandomSetInterval(problem.random, 0.45, 0.55));
  for (int f = 0; f < 3; f++) {
    PetscCall(DMCreateGlobalVector(problem.dms[f % 2], &problem.x[f]));
    PetscCall(VecSetRandom(problem.x[f], problem.random));
  }
  PetscCall(CheckBoundary(&problem));
  if (!warped) PetscCall(CheckInputs(&problem));
  PetscCall(CheckDerivatives(&problem));
  for (int f = 0; f < 3; f++) PetscCall(VecDestroy(&problem.x[f]));
  for (int f = 0; f < 2; f++) PetscCall(DMDestroy(&problem.dms[f]));
  PetscCall(PetscRandomDestroy(&problem.random));
  PetscCall(DMDestroy(&problem.mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST quad ranks=1,3 : -turned 4
// TEST quad_curved ranks=2 : -turned 4 -dm_coord_space -dm_coord_petscspace_degree 2 -warp 0.1
// TEST hex ranks=2 : -dm_plex_dim 3 -turned 2
// TEST hex_warped : -dm_plex_dim 3 -turned 3 -warp 0.1
// TEST triangle ranks=2 : -turned 4 -simplex
// TEST tet ranks=2 : -dm_plex_dim 3 -turned 2 -simplex
// TEST overlap ranks=2 : -turned 4 -dm_distribute_overlap 1
// TEST absent ranks=2 fails="nothing with the value 8 in the label .sides." : -turned 4 -id 8
// TEST inside ranks=2 fails="marks faces inside the mesh" : -turned 4 -id 9
// TEST tangled ranks=2 fails="flat or tangled" : -turned 4 -warp 0.9
