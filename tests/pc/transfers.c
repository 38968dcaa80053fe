static const char help[] =
  "The interpolations of pmg and gmg reproduce what DMPlex projects onto the coarser spaces.\n";

#include "check.h"
#include "../../benchmarks/operators.h"

/* A polynomial of the given degree, unlike in each component. The first is zero on the face x = 0. */
static PetscErrorCode Polynomial(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt nc,
                                 PetscScalar u[], void *degree)
{
  for (PetscInt c = 0; c < nc; c++) {
    PetscReal plane = 0.3 + c;

    for (PetscInt d = 0; d < dim; d++) plane += (0.7 - 0.4 * d + 0.2 * c * d) * x[d];
    u[c] = (c ? plane : x[0]) * PetscPowRealInt(plane, *(PetscInt *)degree - 1);
  }
  return PETSC_SUCCESS;
}

typedef struct {
  PetscInt  nFields, degrees[2], components[2];
  PetscBool simplex;
} Fields;

/* The fields on a mesh, of at most this degree, with their first components held on the face x = 0. */
static PetscErrorCode CreateSpace(DM mesh, Fields fields, PetscInt degree, DM *dm, Vec *u)
{
  PetscSimplePointFn *functions[] = {Polynomial, Polynomial};
  void               *contexts[]  = {&fields.degrees[0], &fields.degrees[1]};
  const PetscInt      one = 1, first = 0;
  DM                  below;
  DMLabel             held;
  PetscInt            dim, start, end;

  PetscFunctionBeginUser;
  PetscCall(DMClone(mesh, dm));
  PetscCall(DMGetCoarseDM(mesh, &below));
  PetscCall(DMSetCoarseDM(*dm, below));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(DMCreateLabel(*dm, "held"));
  PetscCall(DMGetLabel(*dm, "held", &held));
  PetscCall(DMGetCoordinatesLocalSetUp(*dm));
  PetscCall(DMPlexGetHeightStratum(mesh, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscReal centre[3];

    PetscCall(DMPlexComputeCellGeometryFVM(*dm, face, NULL, centre, NULL));
    if (centre[0] < 1e-10) PetscCall(DMLabelSetValue(held, face, one));
  }
  for (PetscInt f = 0; f < fields.nFields; f++) {
    PetscFE fe;

    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, fields.components[f], fields.simplex,
                                    PetscMin(fields.degrees[f], degree), 4, &fe));
    PetscCall(DMSetField(*dm, f, NULL, (PetscObject)fe));
    PetscCall(PetscFEDestroy(&fe));
  }
  PetscCall(DMCreateDS(*dm));
  for (PetscInt f = 0; f < fields.nFields; f++)
    PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "held", held, 1, &one, f, 1, &first, NULL, NULL, NULL, NULL));
  if (u) {
    PetscCall(DMCreateGlobalVector(*dm, u));
    for (PetscInt f = 0; f < fields.nFields; f++) fields.degrees[f] = PetscMin(fields.degrees[f], degree);
    PetscCall(DMProjectFunction(*dm, 0, functions, contexts, INSERT_VALUES, *u));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One cycle on two levels whose smoother and coarse solver leave much to the transfers. */
static PetscErrorCode Cycle(Mat A, DM dm, Mat P, Vec b, Vec x)
{
  KSP coarse;
  PC  pc, inner;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(P ? PCMultigridSetInterpolations(pc, 1, &P) : PCSetDM(pc, dm));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCMultigridSetMaxLevels(pc, 2));
  PetscCall(PCMultigridSetSmoother(pc, PC_MULTIGRID_L1JACOBI));
  PetscCall(PCMultigridSetSmootherSteps(pc, 1, 1));
  PetscCall(PCMultigridSetJacobiWeight(pc, 0.5));
  PetscCall(PCMultigridGetCoarseSolver(pc, &coarse));
  PetscCall(KSPGetPC(coarse, &inner));
  PetscCall(PCSetType(inner, PCJACOBI));
  PetscCall(PCApply(pc, b, x));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between degrees, a cycle transfers cell by cell. That must do what the matrix and its transpose do. */
static PetscErrorCode CheckCells(Mat A, DM dm, Mat P)
{
  Vec b, x[2];

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &b, NULL));
  PetscCall(FathomRandomFillVec(1, FATHOM_STREAM_PROBE, 0, NULL, b));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDuplicate(b, &x[k]));
    PetscCall(Cycle(A, dm, k ? P : NULL, b, x[k]));
  }
  PetscCall(CheckVecClose("The cycle without the matrix", x[0], x[1], 1e-12));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares the first interpolation of a type with the projections of one polynomial on `coarse` and on `fine`. */
static PetscErrorCode CheckType(PCType type, DM fine, DM coarse, Fields fields, PetscInt degree)
{
  PetscSimplePointFn *functions[] = {Polynomial, Polynomial};
  PetscInt            degrees[]   = {PetscMin(fields.degrees[0], degree), PetscMin(fields.degrees[1], degree)}, n;
  void               *contexts[]  = {&degrees[0], &degrees[1]};
  DM                  dm, lower;
  Mat                 identity, P;
  Vec                 u, expected, interpolated;
  PC                  pc;
  MatInfo             stored, needed;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(fine, fields, PETSC_INT_MAX, &dm, NULL));
  PetscCall(CreateSpace(coarse, fields, degree, &lower, &u));
  PetscCall(DMCreateGlobalVector(dm, &expected));
  PetscCall(DMProjectFunction(dm, 0, functions, contexts, INSERT_VALUES, expected));
  PetscCall(VecGetLocalSize(expected, &n));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, n, n, PETSC_DETERMINE, PETSC_DETERMINE, 1, NULL, 0, NULL, &identity));
  PetscCall(MatAssemblyBegin(identity, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(identity, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(identity, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatShift(identity, 1.0));

  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(PCSetDM(pc, dm));
  PetscCall(PCSetOperators(pc, identity, identity));
  PetscCall(PCMultigridSetMaxLevels(pc, 2));
  PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMultigridGetLevel(pc, 0, NULL, &P, NULL));
  Check(P, "%s has no interpolation", type);
  PetscCall(VecDuplicate(expected, &interpolated));
  PetscCall(MatMult(P, u, interpolated));
  PetscCall(CheckVecClose(type, interpolated, expected, 1e-12));
  if (fine == coarse) PetscCall(CheckCells(identity, dm, P));

  PetscCall(MatGetInfo(P, MAT_GLOBAL_SUM, &stored));
  PetscCall(MatConvert(P, MATSAME, MAT_INITIAL_MATRIX, &P));
  PetscCall(MatFilter(P, 1e-12, PETSC_TRUE, PETSC_FALSE));
  PetscCall(MatGetInfo(P, MAT_GLOBAL_SUM, &needed));
  CheckClose(stored.nz_used, needed.nz_used, 0);
  PetscCall(DMGetNumFields(coarse, &n));
  Check(!n, "The user's mesh has been given fields");

  PetscCall(MatDestroy(&P));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&identity));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDestroy(&interpolated));
  PetscCall(DMDestroy(&lower));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckShape(PetscInt dim, PetscBool simplex, PetscInt overlap)
{
  const Operator box      = {.dim = dim, .cells = 2, .simplex = simplex};
  const Fields   spaces[] = {{1, {1}, {1}, simplex},
                             {1, {2}, {dim}, simplex},
                             {1, {3}, {1}, simplex},
                             {1, {4}, {1}, simplex},
                             {2, {3, 1}, {dim == 3 ? 1 : 2, 1}, simplex}};
  DM             coarse, fine, wider = NULL;
  PetscInt       start, end;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateMesh(PETSC_COMM_WORLD, &box, &coarse));
  /* Neighbours see their common faces in many orientations. */
  PetscCall(DMPlexGetHeightStratum(coarse, 0, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) {
    DMPolytopeType shape;

    PetscCall(DMPlexGetCellType(coarse, cell, &shape));
    PetscCall(DMPlexOrientPoint(coarse, cell, 7 * cell % (DMPolytopeTypeGetNumArrangements(shape) / 2)));
  }
  if (overlap) PetscCall(DMPlexDistributeOverlap(coarse, overlap, NULL, &wider));
  PetscCall(ReplaceMesh(&coarse, wider));
  PetscCall(DMRefine(coarse, PETSC_COMM_WORLD, &fine));
  PetscCall(DMSetCoarseDM(fine, coarse));
  for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(spaces); s++) {
    const PetscInt degree = spaces[s].degrees[0];

    if (degree > 1) PetscCall(CheckType(PCPMG, coarse, coarse, spaces[s], degree / 2));
    if (dim < 3 || (degree < 4 && spaces[s].nFields == 1)) PetscCall(CheckType(PCGMG, fine, coarse, spaces[s], degree));
  }
  PetscCall(DMDestroy(&fine));
  PetscCall(DMDestroy(&coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt dim = 2, overlap = 0;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dim", &dim, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-overlap", &overlap, NULL));
  PetscCall(CheckShape(dim, PETSC_FALSE, overlap));
  if (dim > 1) PetscCall(CheckShape(dim, PETSC_TRUE, overlap));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST line : -dim 1
// TEST plane ranks=1,2 : -dim 2
// TEST overlap ranks=2 : -dim 2 -overlap 1
// TEST space ranks=2 : -dim 3
// TEST teams ranks=1,2 : -dim 2 -fathom_team_kernels
// TEST ordered : -dim 2 -fathom_team_kernels -fathom_deterministic
