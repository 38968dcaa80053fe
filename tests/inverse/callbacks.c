static const char help[] = "Tests a model made of callbacks: exp(m) S u + u^3 = f, with a nonsymmetric matrix S.\n";

#include "check.h"

#define N 12

/* The callback that is wrong by one percent, or that fails. */
typedef enum { NONE, FORWARD, FLAG, ADJOINT, C, WUU, WUM, WMM } Part;

typedef struct {
  Mat       S, A;
  KSP       ksp;
  Vec       scale, work;
  PetscReal f;
  Part      wrong, failing;
  PetscReal failsAt; /* the norm of the first parameter other than zero, where that part fails on the last rank alone */
  PetscInt  solves, linearizations;
} Problem;

static PetscErrorCode Spoil(Problem *problem, Part part, Vec m, Vec x, PetscBool *converged)
{
  PetscReal    norm;
  PetscInt     end, n;
  PetscScalar *values;

  PetscFunctionBeginUser;
  if (part == problem->wrong) PetscCall(VecScale(x, 1.01));
  if (part != problem->failing) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecNorm(m, NORM_2, &norm));
  if (problem->failsAt == 0) problem->failsAt = norm;
  if (norm == 0 || norm != problem->failsAt) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetOwnershipRange(x, NULL, &end));
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetArray(x, &values));
  if (end == N && converged) *converged = PETSC_FALSE;
  else if (end == N) values[n - 1] = NAN;
  PetscCall(VecRestoreArray(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetScale(Problem *problem, Vec m)
{
  PetscFunctionBeginUser;
  PetscCall(VecCopy(m, problem->scale));
  PetscCall(VecExp(problem->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(Vec m, Vec u, void *ctx)
{
  Problem *problem = (Problem *)ctx;

  PetscFunctionBeginUser;
  problem->linearizations++;
  PetscCall(SetScale(problem, m));
  PetscCall(MatCopy(problem->S, problem->A, SAME_NONZERO_PATTERN));
  PetscCall(MatDiagonalScale(problem->A, problem->scale, NULL));
  PetscCall(VecPointwiseMult(problem->work, u, u));
  PetscCall(VecScale(problem->work, 3));
  PetscCall(MatDiagonalSet(problem->A, problem->work, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Newton's method: A u' = f + 2 u^3. */
static PetscErrorCode Solve(Vec m, Vec u, PetscBool *converged, void *ctx)
{
  Problem  *problem = (Problem *)ctx;
  PetscReal change  = 1;

  PetscFunctionBeginUser;
  problem->solves++;
  for (int i = 0; i < 50 && change > 1e-9; i++) {
    PetscCall(Linearize(m, u, ctx));
    PetscCall(VecPointwiseMult(problem->work, problem->work, u));
    PetscCall(VecScale(problem->work, 2.0 / 3));
    PetscCall(VecShift(problem->work, problem->f));
    PetscCall(VecCopy(u, problem->scale));
    PetscCall(KSPSolve(problem->ksp, problem->work, u));
    PetscCall(VecAXPY(problem->scale, -1, u));
    PetscCall(VecNorm(problem->scale, NORM_2, &change));
  }
  *converged = change <= 1e-9;
  PetscCall(Spoil(problem, FORWARD, m, u, NULL));
  PetscCall(Spoil(problem, FLAG, m, u, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveLinearized(const FathomPDEPoint *at, PetscBool transpose, PETSC_UNUSED PetscReal rtol, Vec b,
                                      Vec x, PETSC_UNUSED PetscBool *converged, void *ctx)
{
  Problem *problem = (Problem *)ctx;

  PetscFunctionBeginUser;
  PetscCall((transpose ? KSPSolveTranspose : KSPSolve)(problem->ksp, b, x));
  if (transpose) PetscCall(Spoil(problem, ADJOINT, at->m, x, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyC(const FathomPDEPoint *at, PETSC_UNUSED PetscBool transpose, Vec x, Vec y, void *ctx)
{
  Problem *problem = (Problem *)ctx;

  PetscFunctionBeginUser;
  PetscCall(SetScale(problem, at->m));
  PetscCall(MatMult(problem->S, at->u, y));
  PetscCall(VecPointwiseMult(y, y, problem->scale));
  PetscCall(VecPointwiseMult(y, y, x));
  PetscCall(Spoil(problem, C, at->m, y, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyW(const FathomPDEPoint *at, FathomBlock block, PetscBool transpose, Vec x, Vec y, void *ctx)
{
  Problem *problem = (Problem *)ctx;

  PetscFunctionBeginUser;
  PetscCall(SetScale(problem, at->m));
  PetscCall(VecPointwiseMult(problem->scale, problem->scale, at->p));
  if (block == FATHOM_BLOCK_WUU) {
    PetscCall(VecPointwiseMult(y, at->u, at->p));
    PetscCall(VecPointwiseMult(y, y, x));
    PetscCall(VecScale(y, 6));
  } else if (block == FATHOM_BLOCK_WUM && !transpose) {
    PetscCall(VecPointwiseMult(problem->work, problem->scale, x));
    PetscCall(MatMultTranspose(problem->S, problem->work, y));
  } else {
    PetscCall(MatMult(problem->S, block == FATHOM_BLOCK_WUM ? x : at->u, y));
    PetscCall(VecPointwiseMult(y, y, problem->scale));
    if (block == FATHOM_BLOCK_WMM) PetscCall(VecPointwiseMult(y, y, x));
  }
  if (!transpose) PetscCall(Spoil(problem, (Part)(WUU + block - FATHOM_BLOCK_WUU), at->m, y, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Row i has the stencil about column i N / rows. */
static PetscErrorCode CreateBanded(PetscInt rows, const PetscReal stencil[3], Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, N, 3, NULL, 3, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    for (PetscInt k = 0, j = i * N / rows - 1; k < 3 && j < N; k++, j++)
      PetscCall(MatSetValue(*A, i, j, stencil[k], INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(Problem *problem, PetscBool second, FathomModel *model)
{
  const FathomPDECallbacks callbacks = {Solve, Linearize,  SolveLinearized, ApplyC, second ? ApplyW : NULL,
                                        NULL,  PETSC_FALSE};
  PetscReal                sigma     = 0.05;
  FathomPDE                pde;
  FathomMisfit             misfit;
  FathomPrior              prior;
  Mat                      B, K, M;
  Vec                      data, sigmas;

  PetscFunctionBeginUser;
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetCallbacks(pde, problem->work, problem->scale, &callbacks, problem));
  PetscCall(CreateBanded(N / 3, (PetscReal[]){0.2, 0.5, 0.3}, &B));
  PetscCall(MatCreateVecs(B, NULL, &data));
  PetscCall(VecDuplicate(data, &sigmas));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-sigma", &sigma, NULL));
  PetscCall(VecSet(data, 0.4));
  PetscCall(VecSet(sigmas, sigma));
  PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
  PetscCall(FathomMisfitSetOperator(misfit, B, data, sigmas));
  PetscCall(CreateBanded(N, (PetscReal[]){-1, 3, -1}, &K));
  PetscCall(CreateBanded(N, (PetscReal[]){0, 1, 0}, &M));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetOperators(prior, K, M));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddExperiment(*model, pde, misfit));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&M));
  PetscCall(VecDestroy(&data));
  PetscCall(VecDestroy(&sigmas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The check passes right derivatives, and blames the column that a wrong one belongs to. */
static PetscErrorCode TestCheck(Problem *problem)
{
  FathomDerivativeErrors errors;
  FathomModel            model;

  PetscFunctionBeginUser;
  for (Part part = NONE; part <= WMM; part++) {
    if (part == FLAG) continue;
    problem->wrong = part;
    PetscCall(CreateModel(problem, PETSC_TRUE, &model));
    PetscCall(FathomModelCheckDerivatives(model, NULL, NULL, &errors));
    Check(errors.passed == (part == NONE), "The check gives the wrong verdict on part %d", part);
    Check((errors.gradient < 1e-7) == (part == NONE || part >= WUU), "Part %d: gradient %g", part,
          (double)errors.gradient);
    Check((errors.gaussNewton < 1e-7) == (part == NONE || part >= WUU), "Part %d: Gauss-Newton %g", part,
          (double)errors.gaussNewton);
    Check((errors.hessian < 1e-7) == (part == NONE), "Part %d: Hessian %g", part, (double)errors.hessian);
    Check(part == ADJOINT || (errors.symmetry < 1e-10) == (part != WUM), "Part %d: asymmetry %g", part,
          (double)errors.symmetry);
    PetscCall(FathomModelDestroy(&model));
  }
  problem->wrong = NONE;
  PetscCall(CreateModel(problem, PETSC_FALSE, &model));
  PetscCall(FathomModelCheckDerivatives(model, NULL, PETSC_VIEWER_STDOUT_WORLD, &errors));
  Check(errors.passed, "The check fails without second derivatives");
  PetscCall(FathomModelDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepFirstLength(Tao tao, void *ctx)
{
  PetscInt  step;
  PetscReal length;

  PetscFunctionBeginUser;
  PetscCall(TaoGetSolutionStatus(tao, &step, NULL, NULL, NULL, &length, NULL));
  if (step == 1) *(PetscReal *)ctx = length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindMAP(FathomModel model, Vec m, PetscReal *firstLength)
{
  TaoConvergedReason reason;
  Tao                tao;

  PetscFunctionBeginUser;
  PetscCall(VecZeroEntries(m));
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetSolution(tao, m));
  PetscCall(FathomModelSetUpTao(model, tao));
  PetscCall(TaoMonitorSet(tao, KeepFirstLength, firstLength, NULL));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetConvergedReason(tao, &reason));
  Check(reason > 0, "The optimizer stopped with %s", TaoConvergedReasons[reason]);
  PetscCall(TaoDestroy(&tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first trial fails on one rank: all halve the step, and reach the same point. So does Gauss-Newton alone. */
static PetscErrorCode TestFailures(Problem *problem)
{
  FathomModel model;
  PetscReal   length = 0;
  Vec         expected, m;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(problem->S, &expected, &m));
  for (Part part = NONE; part <= WUU; part++) {
    const PetscBool fails = part > NONE && part < WUU;

    problem->failing = fails ? part : NONE;
    problem->failsAt = 0;
    PetscCall(CreateModel(problem, part != WUU, &model));
    PetscCall(FindMAP(model, part ? m : expected, &length));
    Check(length == (fails ? 0.5 : 1), "Part %d: the first step has the length %g", part, (double)length);
    if (part) PetscCall(CheckVecClose("The MAP point", m, expected, 1e-4));
    PetscCall(FathomModelDestroy(&model));
  }
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDestroy(&m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The callbacks are called no more than is needed, and again after a change that is declared. */
static PetscErrorCode TestCalls(Problem *problem)
{
  FathomModel model;
  FathomPDE   pde;
  PetscReal   misfit;
  Mat         H;
  Vec         m, y;

  PetscFunctionBeginUser;
  PetscCall(CreateModel(problem, PETSC_TRUE, &model));
  PetscCall(MatCreateVecs(problem->S, &m, &y));
  PetscCall(VecSet(m, 0.1));
  PetscCall(FathomModelComputeCost(model, m, NULL, NULL));
  problem->solves = problem->linearizations = 0;
  PetscCall(FathomModelSetHessianPoint(model, m));
  PetscCall(FathomModelGetHessians(model, &H, NULL));
  for (int i = 0; i < 2; i++) PetscCall(MatMult(H, m, y));
  Check(!problem->solves && problem->linearizations == 1, "The model repeats a solve or a linearization");
  /* Without a source the state is zero, and each of the four data is off by 8 sigma. */
  problem->f = 0;
  PetscCall(FathomModelGetExperiment(model, 0, &pde, NULL));
  PetscCall(FathomPDEMarkChanged(pde));
  PetscCall(FathomModelComputeCost(model, m, &misfit, NULL));
  CheckClose(misfit, 0.5 * 4 * 8 * 8, 1e-8);
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&y));
  PetscCall(FathomModelDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Problem problem = {.f = 1};
  PC      pc;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(CreateBanded(N, (PetscReal[]){-1.5, 3.5, -0.5}, &problem.S));
  PetscCall(MatDuplicate(problem.S, MAT_COPY_VALUES, &problem.A));
  PetscCall(MatCreateVecs(problem.S, &problem.scale, &problem.work));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &problem.ksp));
  PetscCall(KSPSetOperators(problem.ksp, problem.A, problem.A));
  PetscCall(KSPSetType(problem.ksp, KSPPREONLY));
  PetscCall(KSPGetPC(problem.ksp, &pc));
  PetscCall(PCSetType(pc, PCREDUNDANT));
  PetscCall(TestCheck(&problem));
  PetscCall(TestFailures(&problem));
  PetscCall(TestCalls(&problem));
  PetscCall(KSPDestroy(&problem.ksp));
  PetscCall(MatDestroy(&problem.S));
  PetscCall(MatDestroy(&problem.A));
  PetscCall(VecDestroy(&problem.scale));
  PetscCall(VecDestroy(&problem.work));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST all ranks=1,2
// TEST bad_sigma ranks=2 fails="Every sigma must be positive" : -sigma 0
