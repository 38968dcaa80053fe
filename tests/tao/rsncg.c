static const char help[] =
  "Checks TAORSNCG on a nonlinear least-squares problem that behaves like an inverse problem.\n";

#include "check.h"

/*
  f(x) = offset + sum of w (exp(x) - d)^2 / 2 + r x^2 / 2, with weights w over six decades. The Hessian is a shell with
  both hints, R = diag(r) is a shell with a solve, and the gradient norm is a shell. All count their uses.
*/
typedef struct {
  Tao       tao;
  Vec       x, curvature;
  Mat       H, R, N;
  PetscInt  start, end;
  PetscReal offset, noise, gradientNoise;
  PetscReal limit;                       /* past it, the last rank's objective is NaN */
  PetscReal gradientLimit, gradientSign; /* likewise for the gradient; a sign of -1 makes the gradient wrong */
  PetscBool gaussNewton;
  PetscReal hessianTolerance, solveTolerance, loosestProduct, loosestSolve;
  PetscInt  nObjectives, nFailures, nGradients, nHessians, nGaussNewton, nProducts, nNorms;

  TaoConvergedReason stall; /* how the chosen globalization gives up */
} Problem;

#define SIZE 24

static PetscReal Weight(PetscInt i)
{
  return pow(10, 4 - 0.25 * i);
}

static PetscReal Datum(PetscInt i)
{
  return 6 + 5 * sin(i);
}

static PetscReal Precision(PetscInt i)
{
  return 1 + i % 3;
}

static PetscReal Derivative(PetscInt i, PetscReal x)
{
  return Weight(i) * (exp(x) - Datum(i)) * exp(x) + Precision(i) * x;
}

/* In [-1, 1], and unrelated at neighbouring arguments. */
static PetscReal Jitter(PetscReal x)
{
  return sin(1e17 * x);
}

static PetscErrorCode Objective(Tao tao, Vec X, PetscReal *f, void *context)
{
  Problem           *p = (Problem *)context;
  const PetscScalar *x;
  PetscReal          sums[3] = {0, 0, 0};

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(X, &x));
  for (PetscInt i = p->start; i < p->end; i++) {
    const PetscReal xi = x[i - p->start];

    sums[0] += 0.5 * Weight(i) * PetscSqr(exp(xi) - Datum(i)) + 0.5 * Precision(i) * xi * xi;
    sums[1] += Jitter(xi) / SIZE;
    sums[2] += xi > p->limit;
  }
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, 3, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)tao)));
  *f = sums[2] > 0 && p->end == SIZE ? NAN : (p->offset + sums[0]) * (1 + p->noise * sums[1]);
  p->nObjectives++;
  p->nFailures += sums[2] > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ObjectiveAndGradient(Tao tao, Vec X, PetscReal *f, Vec G, void *context)
{
  Problem           *p = (Problem *)context;
  const PetscScalar *x;
  PetscScalar       *g;

  PetscFunctionBeginUser;
  PetscCall(Objective(tao, X, f, p));
  p->nObjectives--;
  p->nGradients++;
  PetscCall(VecGetArrayRead(X, &x));
  PetscCall(VecGetArrayWrite(G, &g));
  for (PetscInt i = 0; i < p->end - p->start; i++)
    g[i] = x[i] > p->gradientLimit ? NAN
                                   : p->gradientSign * Derivative(p->start + i, x[i]) + p->gradientNoise * Jitter(x[i]);
  PetscCall(VecRestoreArrayWrite(G, &g));
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(PETSC_UNUSED Tao tao, Vec X, PETSC_UNUSED Mat H, PETSC_UNUSED Mat R, void *context)
{
  Problem           *p = (Problem *)context;
  const PetscScalar *x;
  PetscScalar       *h;

  PetscFunctionBeginUser;
  p->nHessians++;
  p->nGaussNewton += p->gaussNewton;
  PetscCall(VecGetArrayRead(X, &x));
  PetscCall(VecGetArrayWrite(p->curvature, &h));
  for (PetscInt i = p->start; i < p->end; i++) {
    const PetscReal e = exp(x[i - p->start]);

    h[i - p->start] = Weight(i) * e * (p->gaussNewton ? e : 2 * e - Datum(i)) + Precision(i);
  }
  PetscCall(VecRestoreArrayWrite(p->curvature, &h));
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(Mat A, Vec x, Vec y)
{
  Problem     *p;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &p));
  if (A == p->H) {
    p->nProducts++;
    p->loosestProduct = PetscMax(p->loosestProduct, p->hessianTolerance);
    PetscCall(VecPointwiseMult(y, p->curvature, x));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (A == p->N) p->nNorms++;
  else p->loosestSolve = PetscMax(p->loosestSolve, p->solveTolerance);
  PetscCall(VecCopy(x, y));
  PetscCall(VecGetArray(y, &values));
  for (PetscInt i = p->start; i < p->end; i++) values[i - p->start] /= A == p->N ? 4 : Precision(i);
  PetscCall(VecRestoreArray(y, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetGaussNewton(Mat H, PetscBool gaussNewton)
{
  Problem *p;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(H, &p));
  p->gaussNewton = gaussNewton;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTolerance(Mat A, PetscReal rtol)
{
  Problem *p;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &p));
  *(A == p->H ? &p->hessianTolerance : &p->solveTolerance) = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Problem *p)
{
  Mat                  *shells[] = {&p->H, &p->R, &p->N};
  VecType               type;
  TaoRSNCGGlobalization globalization;

  PetscFunctionBeginUser;
  *p = (Problem){.limit = INFINITY, .gradientLimit = INFINITY, .gradientSign = 1};
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, PETSC_DECIDE, SIZE, &p->x));
  PetscCall(VecZeroEntries(p->x));
  PetscCall(VecDuplicate(p->x, &p->curvature));
  PetscCall(VecGetOwnershipRange(p->x, &p->start, &p->end));
  PetscCall(VecGetType(p->x, &type));
  for (int i = 0; i < 3; i++) {
    PetscCall(MatCreateShell(PETSC_COMM_WORLD, p->end - p->start, p->end - p->start, SIZE, SIZE, p, shells[i]));
    PetscCall(MatShellSetVecType(*shells[i], type));
    PetscCall(
      MatShellSetOperation(*shells[i], shells[i] == &p->R ? MATOP_SOLVE : MATOP_MULT, (PetscErrorCodeFn *)Apply));
    PetscCall(PetscObjectComposeFunction((PetscObject)*shells[i], FATHOM_MAT_SET_TOLERANCE, SetTolerance));
  }
  PetscCall(PetscObjectComposeFunction((PetscObject)p->H, FATHOM_MAT_SET_GAUSS_NEWTON, SetGaussNewton));
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &p->tao));
  PetscCall(TaoSetType(p->tao, TAORSNCG));
  PetscCall(TaoSetSolution(p->tao, p->x));
  PetscCall(TaoSetObjective(p->tao, Objective, p));
  PetscCall(TaoSetObjectiveAndGradient(p->tao, NULL, ObjectiveAndGradient, p));
  PetscCall(TaoSetHessian(p->tao, p->H, p->R, Hessian, p));
  PetscCall(TaoSetGradientNorm(p->tao, p->N));
  PetscCall(TaoSetTolerances(p->tao, 0, 0, 1e-12));
  PetscCall(TaoSetFromOptions(p->tao));
  PetscCall(TaoRSNCGGetGlobalization(p->tao, &globalization));
  p->stall = globalization == TAO_RSNCG_LINE_SEARCH ? TAO_DIVERGED_LS_FAILURE : TAO_DIVERGED_TR_REDUCTION;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(TaoDestroy(&p->tao));
  PetscCall(PetscObjectComposeFunction((PetscObject)p->H, FATHOM_MAT_SET_GAUSS_NEWTON, NULL));
  for (Mat *A = (Mat[]){p->H, p->R, p->N, NULL}; *A; A++) {
    PetscCall(PetscObjectComposeFunction((PetscObject)*A, FATHOM_MAT_SET_TOLERANCE, NULL));
    PetscCall(MatDestroy(A));
  }
  PetscCall(VecDestroy(&p->x));
  PetscCall(VecDestroy(&p->curvature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves, and checks what must hold after any stop. */
static PetscErrorCode Solve(Problem *p, TaoConvergedReason expected, PetscInt *steps)
{
  Problem            quiet;
  TaoConvergedReason reason;
  PetscInt           products = -p->nProducts, counted;
  PetscReal          f, gnorm, fHere, norm;
  Vec                g, gHere;

  PetscFunctionBeginUser;
  PetscCall(TaoSolve(p->tao));
  PetscCall(TaoGetSolutionStatus(p->tao, steps, &f, &gnorm, NULL, NULL, &reason));
  Check(reason == expected, "The reason is %s, not %s", TaoConvergedReasons[reason], TaoConvergedReasons[expected]);
  Check(!p->gaussNewton && p->hessianTolerance == 0 && p->solveTolerance == 0, "A hint was left on");
  PetscCall(TaoGetLinearSolveIterations(p->tao, &counted));
  products += p->nProducts;
  Check(counted == products, "%d iterations but %d products", (int)counted, (int)products);
  PetscCall(TaoGetGradient(p->tao, &g, NULL, NULL));
  PetscCall(VecDuplicate(g, &gHere));
  quiet = *p;
  PetscCall(ObjectiveAndGradient(p->tao, p->x, &fHere, gHere, &quiet));
  CheckClose(f, fHere, 0);
  PetscCall(CheckVecClose("The gradient", g, gHere, 0));
  PetscCall(VecNorm(gHere, NORM_2, &norm));
  CheckClose(gnorm, norm / 2, 1e-14 * norm);
  PetscCall(VecDestroy(&gHere));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The unknowns are uncoupled, so bisection finds each. */
static PetscErrorCode CheckMinimizer(Problem *p, PetscReal tolerance)
{
  const PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(p->x, &x));
  for (PetscInt i = p->start; i < p->end; i++) {
    PetscReal bracket[2] = {0, 3};

    for (int k = 0; k < 60; k++)
      bracket[Derivative(i, 0.5 * (bracket[0] + bracket[1])) > 0] = 0.5 * (bracket[0] + bracket[1]);
    CheckClose(x[i - p->start], bracket[0], tolerance);
  }
  PetscCall(VecRestoreArrayRead(p->x, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestEconomy(Problem *p)
{
  PetscInt steps;

  PetscFunctionBeginUser;
  PetscCall(TaoRSNCGSetRelaxation(p->tao, 1e-2));
  PetscCall(Solve(p, TAO_CONVERGED_GTTOL, &steps));
  PetscCall(CheckMinimizer(p, 1e-7));
  Check(steps <= 45, "%d steps", (int)steps);
  Check(p->nNorms == steps + 1 && p->nGradients == steps + 1, "%d norms and %d gradients in %d steps", (int)p->nNorms,
        (int)p->nGradients, (int)steps);
  if (p->stall == TAO_DIVERGED_LS_FAILURE) {
    Check(p->nHessians == steps && p->nGaussNewton == 5, "%d Hessians, %d of them Gauss-Newton", (int)p->nHessians,
          (int)p->nGaussNewton);
    Check(p->loosestProduct > 5e-3 && p->loosestProduct <= 1e-2, "The Hessian was relaxed to %g",
          (double)p->loosestProduct);
    CheckClose(p->loosestSolve, 1e-6, 0);
  } else CheckClose(p->loosestProduct + p->loosestSolve, 0, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestFloor(Problem *p)
{
  PetscInt products[2] = {0, 0};

  PetscFunctionBeginUser;
  for (int digits = 4; digits < 10; digits++)
    for (int i = 0; i < 2; i++) {
      p->nProducts = 0;
      PetscCall(VecZeroEntries(p->x));
      PetscCall(TaoSetTolerances(p->tao, 0, 0, pow(10, -digits)));
      PetscCall(TaoRSNCGSetForcing(p->tao, PETSC_CURRENT, 0.3 * i));
      PetscCall(Solve(p, TAO_CONVERGED_GTTOL, NULL));
      products[i] += p->nProducts;
    }
  Check(products[1] < products[0], "%d products with the floor, %d without", (int)products[1], (int)products[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNegativeCurvature(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(TaoRSNCGSetGaussNewtonSteps(p->tao, 0));
  PetscCall(Solve(p, TAO_CONVERGED_GTTOL, NULL));
  PetscCall(CheckMinimizer(p, 1e-7));
  Check(!p->nGaussNewton, "Gauss-Newton steps were taken");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestFailedEvaluations(Problem *p)
{
  PetscInt           steps;
  TaoConvergedReason reason;

  PetscFunctionBeginUser;
  p->limit         = 3;
  p->gradientLimit = 2.45;
  PetscCall(Solve(p, TAO_CONVERGED_GTTOL, &steps));
  PetscCall(CheckMinimizer(p, 1e-7));
  Check(p->nFailures > 0 && p->nGradients > steps + 1, "No evaluation failed");

  PetscCall(VecZeroEntries(p->x));
  p->limit = 0;
  PetscCall(Solve(p, TAO_DIVERGED_NAN, &steps));
  Check(!steps, "A step was taken");

  p->limit = -1;
  PetscCall(TaoSolve(p->tao));
  PetscCall(TaoGetConvergedReason(p->tao, &reason));
  Check(reason == TAO_DIVERGED_NAN, "A failure at the start gave %s", TaoConvergedReasons[reason]);
  p->limit = INFINITY;
  PetscCall(Solve(p, TAO_CONVERGED_GTTOL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNoise(Problem *p)
{
  PetscInt steps;

  PetscFunctionBeginUser;
  p->offset = 1e6;
  p->noise  = 4e-10;
  PetscCall(Solve(p, TAO_CONVERGED_GTTOL, NULL));
  PetscCall(CheckMinimizer(p, 1e-7));

  /* A tolerance below the noise of the gradient cannot be met, and the solver says so soon. */
  PetscCall(VecZeroEntries(p->x));
  p->gradientNoise = 1e-4;
  PetscCall(Solve(p, p->stall, &steps));
  PetscCall(CheckMinimizer(p, 1e-3));
  Check(steps < 60, "%d steps", (int)steps);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestWrongGradient(Problem *p)
{
  PetscFunctionBeginUser;
  p->gradientSign = -1;
  PetscCall(Solve(p, p->stall, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestResume(Problem *p)
{
  Problem   first, second;
  PetscInt  whole, steps;
  PetscReal reference, radius;

  PetscFunctionBeginUser;
  PetscCall(Solve(p, TAO_CONVERGED_GTTOL, &whole));
  PetscCall(Create(&first));
  PetscCall(TaoSetMaximumIterations(first.tao, 3));
  PetscCall(Solve(&first, TAO_DIVERGED_MAXITS, &steps));
  PetscCall(TaoRSNCGGetReferenceGradientNorm(first.tao, &reference));
  PetscCall(TaoGetCurrentTrustRegionRadius(first.tao, &radius));

  PetscCall(Create(&second));
  PetscCall(VecCopy(first.x, second.x));
  PetscCall(TaoRSNCGSetFirstStep(second.tao, steps));
  PetscCall(TaoRSNCGSetReferenceGradientNorm(second.tao, reference));
  PetscCall(TaoSetInitialTrustRegionRadius(second.tao, radius));
  PetscCall(Solve(&second, TAO_CONVERGED_GTTOL, &steps));
  Check(steps == whole && first.nProducts + second.nProducts == p->nProducts, "The resumed solve took another path");
  PetscCall(CheckVecClose("The resumed solution", second.x, p->x, 1e-14));
  PetscCall(Destroy(&first));
  PetscCall(Destroy(&second));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscErrorCode (*const tests[])(Problem *) = {
    TestEconomy, TestFloor, TestNegativeCurvature, TestFailedEvaluations, TestNoise, TestWrongGradient, TestResume};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(tests); i++) {
    Problem problem;

    PetscCall(Create(&problem));
    PetscCall(tests[i](&problem));
    PetscCall(Destroy(&problem));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST line_search ranks=1,2
// TEST trust_region ranks=1,2 : -tao_rsncg_globalization trust_region
// TEST bad_forcing fails="largest forcing term must be in" : -tao_rsncg_forcing_max 2
// TEST no_radius fails="trust region needs the KSP type" : -tao_rsncg_globalization trust_region -tao_rsncg_ksp_type gmres
// TEST kokkos ranks=2 requires=kokkos : -vec_type kokkos
