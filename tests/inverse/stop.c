static const char help[] =
  "Tests when the search for a MAP point stops, on entries that are each a problem of their own.\n\
The state is exp(m), or with -square m^2. It is observed with the noise -sigma, and the prior is the standard normal.\n\
  -start: the first point\n\
  -upper: a bound\n\
  -saddle: the start is a stationary point, but no minimum\n";

#include "check.h"

enum { ENTRIES = 12 };

static PetscBool square;
static PetscReal sigma = 1e-2, upper = PETSC_INFINITY;

/* That derivative of the state in the parameter. */
static PetscReal Law(int order, PetscReal m)
{
  return square ? (PetscReal[]){m * m, 2 * m, 2}[order] : PetscExpReal(m);
}

static PetscReal Datum(PetscInt i)
{
  return Law(0, 0.2 + 0.1 * (PetscReal)i);
}

/* By bisection on the derivative. */
static PetscReal LeastCost(PetscInt i)
{
  PetscReal below = 0.01, above = PetscMin(2, upper);

  for (int k = 0; k < 100; k++) {
    const PetscReal m = (below + above) / 2;

    *((Law(0, m) - Datum(i)) * Law(1, m) / (sigma * sigma) + m > 0 ? &above : &below) = m;
  }
  return (PetscSqr((Law(0, below) - Datum(i)) / sigma) + below * below) / 2;
}

static PetscErrorCode ApplyLaw(int order, Vec m, Vec y)
{
  PetscScalar *values;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(VecCopy(m, y));
  PetscCall(VecGetLocalSize(y, &n));
  PetscCall(VecGetArray(y, &values));
  for (PetscInt i = 0; i < n; i++) values[i] = Law(order, values[i]);
  PetscCall(VecRestoreArray(y, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual is the law less the state. */
static PetscErrorCode Solve(Vec m, Vec u, PetscBool *converged, PETSC_UNUSED void *ctx)
{
  *converged = PETSC_TRUE;
  return ApplyLaw(0, m, u);
}

static PetscErrorCode SolveLinearized(PETSC_UNUSED const FathomPDEPoint *at, PETSC_UNUSED PetscBool transpose,
                                      PETSC_UNUSED PetscReal rtol, Vec b, Vec x, PetscBool *converged,
                                      PETSC_UNUSED void *ctx)
{
  *converged = PETSC_TRUE;
  return VecAXPBY(x, -1, 0, b);
}

static PetscErrorCode ApplyC(const FathomPDEPoint *at, PETSC_UNUSED PetscBool transpose, Vec x, Vec y,
                             PETSC_UNUSED void *ctx)
{
  PetscFunctionBeginUser;
  PetscCall(ApplyLaw(1, at->m, y));
  PetscCall(VecPointwiseMult(y, y, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyW(const FathomPDEPoint *at, FathomBlock block, PETSC_UNUSED PetscBool transpose, Vec x,
                             Vec y, PETSC_UNUSED void *ctx)
{
  PetscFunctionBeginUser;
  PetscCall(ApplyLaw(2, at->m, y));
  PetscCall(VecPointwiseMult(y, y, at->p));
  PetscCall(block == FATHOM_BLOCK_WMM ? VecPointwiseMult(y, y, x) : VecZeroEntries(y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(FathomModel *model, Vec *m)
{
  const FathomPDECallbacks callbacks = {
    .solve = Solve, .solveLinearized = SolveLinearized, .applyC = ApplyC, .applyW = ApplyW, .linear = PETSC_TRUE};
  FathomPDE    pde;
  FathomMisfit misfit;
  FathomPrior  prior;
  PetscInt     first, end;
  Mat          identity;
  Vec          data;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, ENTRIES, ENTRIES, 1, NULL, 0, NULL, &identity));
  PetscCall(MatCreateVecs(identity, m, &data));
  PetscCall(MatGetOwnershipRange(identity, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatSetValue(identity, i, i, 1, INSERT_VALUES));
    PetscCall(VecSetValue(data, i, Datum(i), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(identity, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(identity, MAT_FINAL_ASSEMBLY));
  PetscCall(VecAssemblyBegin(data));
  PetscCall(VecAssemblyEnd(data));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetCallbacks(pde, data, *m, &callbacks, NULL));
  PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
  PetscCall(FathomMisfitSetOperator(misfit, identity, data, NULL));
  PetscCall(FathomMisfitSetNoise(misfit, sigma));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetOperators(prior, identity, identity));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddExperiment(*model, pde, misfit));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(VecDestroy(&data));
  PetscCall(MatDestroy(&identity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Bound(Tao tao, Vec m)
{
  Vec *bounds;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicateVecs(m, 2, &bounds));
  PetscCall(VecSet(bounds[0], PETSC_NINFINITY));
  PetscCall(VecSet(bounds[1], upper));
  PetscCall(TaoSetVariableBounds(tao, bounds[0], bounds[1]));
  PetscCall(VecDestroyVecs(2, &bounds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Search(FathomModel model, Vec m, TaoConvergedReason *reason)
{
  Tao tao;

  PetscFunctionBeginUser;
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetSolution(tao, m));
  PetscCall(FathomModelSetUpTao(model, tao));
  if (upper < PETSC_INFINITY) PetscCall(Bound(tao, m));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetConvergedReason(tao, reason));
  PetscCall(TaoDestroy(&tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscReal          start = 0, least = 0, misfit, regularization, tolerance = 1e-4;
  PetscBool          saddle = PETSC_FALSE;
  TaoConvergedReason reason;
  FathomModel        model;
  Vec                m;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-square", &square, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-saddle", &saddle, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-sigma", &sigma, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-start", &start, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-upper", &upper, NULL));
  PetscCall(CreateModel(&model, &m));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-model_decrement_tol", &tolerance, NULL));
  PetscCall(VecSet(m, start));
  for (PetscInt i = 0; i < ENTRIES; i++) least += LeastCost(i);
  /* Later searches start at the minimum, where the gradient cannot fall by another factor of a million. */
  for (int search = 0; search < 4; search++) {
    PetscCall(Search(model, m, &reason));
    PetscCall(FathomModelComputeCost(model, m, &misfit, &regularization));
    Check(saddle ? reason == TAO_DIVERGED_USER : reason > 0, "Search %d stopped with %s", search,
          TaoConvergedReasons[reason]);
    if (!saddle) CheckClose(misfit + regularization, least, 1.1 * tolerance);
  }
  PetscCall(VecDestroy(&m));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST poor_start ranks=1,2 : -start 15
// TEST precise ranks=1,2 : -sigma 1e-8
// TEST loose_gradient : -start 3 -tao_gatol 1e30
// TEST tight_decrement : -start 3 -tao_gttol 0.1 -model_decrement_tol 1e-10
// TEST trust_region : -start 15 -tao_rsncg_globalization trust_region
// TEST classical : -start 15 -tao_rsncg_accelerate 0
// TEST nls ranks=1,2 : -start 15 -sigma 1e-6 -tao_type nls
// TEST ntr ranks=1,2 : -start 15 -sigma 1e-6 -tao_type ntr
// TEST ntl ranks=1,2 : -start 15 -sigma 1e-6 -tao_type ntl
// TEST lmvm ranks=1,2 : -start 8 -tao_type lmvm
// TEST bnls ranks=1,2 : -start 0.5 -sigma 1e-4 -upper 0.85 -tao_type bnls
// TEST bntr : -start 10 -tao_type bntr
// TEST blmvm : -start 0.5 -upper 0.85 -tao_type blmvm
// TEST saddle ranks=1,2 : -square -saddle
// TEST saddle_nls : -square -saddle -tao_type nls
// TEST saddle_lmvm : -square -saddle -tao_type lmvm
// TEST beside_saddle : -square -start 1e-9
