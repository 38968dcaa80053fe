static const char help[] = "Infers the log-conductivity m of a heated rod, with finite differences of its own.\n\
The temperature obeys -(exp(m) u')' = 1, with u = 0 at the left end and no flux at the right. See docs/inverse.md.\n\
  -n cells: a multiple of 16\n\n";

#include <fathom.h>

#define SENSORS 16

/* Cell i has the parameter m[i], and the temperature u[i] at its right end. The residual is D^T (exp(m) D u) - f. */
typedef struct {
  Mat D, A; /* the gradient in each cell, and the Jacobian */
  KSP ksp;
  Vec f, work[2];
} Rod;

/* work[0] = exp(m) D v */
static PetscErrorCode Flux(Rod *rod, Vec m, Vec v)
{
  PetscFunctionBeginUser;
  PetscCall(VecCopy(m, rod->work[0]));
  PetscCall(VecExp(rod->work[0]));
  PetscCall(MatMult(rod->D, v, rod->work[1]));
  PetscCall(VecPointwiseMult(rod->work[0], rod->work[0], rod->work[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(Vec m, PETSC_UNUSED Vec u, void *ctx)
{
  Rod *rod = (Rod *)ctx;
  Mat  scaled;

  PetscFunctionBeginUser;
  PetscCall(VecCopy(m, rod->work[0]));
  PetscCall(VecExp(rod->work[0]));
  PetscCall(MatDuplicate(rod->D, MAT_COPY_VALUES, &scaled));
  PetscCall(MatDiagonalScale(scaled, rod->work[0], NULL));
  PetscCall(MatDestroy(&rod->A));
  PetscCall(MatTransposeMatMult(rod->D, scaled, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &rod->A));
  PetscCall(MatDestroy(&scaled));
  PetscCall(KSPSetOperators(rod->ksp, rod->A, rod->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A is symmetric, and the solver is direct: it has no use for the transpose or the tolerance. */
static PetscErrorCode SolveLinearized(PETSC_UNUSED const FathomPDEPoint *at, PETSC_UNUSED PetscBool transpose,
                                      PETSC_UNUSED PetscReal rtol, Vec b, Vec x, PetscBool *converged, void *ctx)
{
  Rod               *rod = (Rod *)ctx;
  KSPConvergedReason reason;

  PetscFunctionBeginUser;
  PetscCall(KSPSolve(rod->ksp, b, x));
  PetscCall(KSPGetConvergedReason(rod->ksp, &reason));
  *converged = reason > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(PETSC_UNUSED Vec m, Vec u, PetscBool *converged, void *ctx)
{
  return SolveLinearized(NULL, PETSC_FALSE, 0, ((Rod *)ctx)->f, u, converged, ctx);
}

/* The derivative in m of D^T (exp(m) D v), times x; or its transpose times x. */
static PetscErrorCode Differentiate(Rod *rod, Vec m, Vec v, PetscBool transpose, Vec x, Vec y)
{
  PetscFunctionBeginUser;
  PetscCall(Flux(rod, m, v));
  if (transpose) {
    PetscCall(MatMult(rod->D, x, y));
    PetscCall(VecPointwiseMult(y, y, rod->work[0]));
  } else {
    PetscCall(VecPointwiseMult(rod->work[0], rod->work[0], x));
    PetscCall(MatMultTranspose(rod->D, rod->work[0], y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyC(const FathomPDEPoint *at, PetscBool transpose, Vec x, Vec y, void *ctx)
{
  return Differentiate((Rod *)ctx, at->m, at->u, transpose, x, y);
}

/* W_um is C with the adjoint in place of the state, and W_mm is the diagonal exp(m) (D u) (D p). */
static PetscErrorCode ApplyW(const FathomPDEPoint *at, FathomBlock block, PetscBool transpose, Vec x, Vec y, void *ctx)
{
  PetscFunctionBeginUser;
  if (block == FATHOM_BLOCK_WUM) PetscCall(Differentiate((Rod *)ctx, at->m, at->p, transpose, x, y));
  else {
    PetscCall(Differentiate((Rod *)ctx, at->m, at->p, PETSC_TRUE, at->u, y));
    PetscCall(VecPointwiseMult(y, y, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Row i has the stencil about the last column of its share of the n; what falls outside is dropped. */
static PetscErrorCode CreateStencil(PetscInt rows, PetscInt n, const PetscReal stencil[3], Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, n, 3, NULL, 3, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    for (PetscInt k = 0, j = (i + 1) * (n / rows) - 2; k < 3 && j < n; k++, j++) {
      if (stencil[k] != 0) PetscCall(MatSetValue(*A, i, j, stencil[k], INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateRod(PetscInt n, Rod *rod)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreateStencil(n, n, (PetscReal[]){-n, n, 0}, &rod->D));
  PetscCall(MatCreateVecs(rod->D, &rod->work[0], &rod->work[1]));
  PetscCall(VecDuplicate(rod->work[0], &rod->f));
  PetscCall(VecSet(rod->f, 1));
  PetscCall(VecSetValue(rod->f, n - 1, 0.5, INSERT_VALUES)); /* the last node has half a cell */
  PetscCall(VecAssemblyBegin(rod->f));
  PetscCall(VecAssemblyEnd(rod->f));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &rod->ksp));
  PetscCall(KSPSetType(rod->ksp, KSPPREONLY));
  PetscCall(KSPGetPC(rod->ksp, &pc));
  PetscCall(PCSetType(pc, PCREDUNDANT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(PetscInt n, Rod *rod, FathomModel *model)
{
  const FathomPDECallbacks callbacks = {.solve           = Solve,
                                        .linearize       = Linearize,
                                        .solveLinearized = SolveLinearized,
                                        .applyC          = ApplyC,
                                        .applyW          = ApplyW,
                                        .linear          = PETSC_TRUE};
  const PetscReal          h = 1.0 / n, gamma = 0.1, delta = 4;
  FathomPDE                pde;
  FathomMisfit             misfit;
  FathomPrior              prior;
  Mat                      B, K, M;

  PetscFunctionBeginUser;
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetCallbacks(pde, rod->f, rod->work[0], &callbacks, rod));

  /* Evenly spaced thermometers. The study makes their data from a sample of the prior. */
  PetscCall(CreateStencil(SENSORS, n, (PetscReal[]){0, 1, 0}, &B));
  PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
  PetscCall(FathomMisfitSetOperator(misfit, B, NULL, NULL));
  PetscCall(FathomMisfitSetNoise(misfit, 1e-3));
  PetscCall(FathomMisfitSetFromOptions(misfit));

  /* K is -gamma m'' + delta m, times the width of a cell. */
  PetscCall(CreateStencil(n, n, (PetscReal[]){-gamma / h, 2 * gamma / h + delta * h, -gamma / h}, &K));
  PetscCall(CreateStencil(n, n, (PetscReal[]){0, h, 0}, &M));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetOperators(prior, K, M));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddExperiment(*model, pde, misfit));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares the MAP point with the truth and with the spread that the posterior predicts. */
static PetscErrorCode Report(FathomStudy study, PetscInt n)
{
  FathomLaplace  laplace;
  PetscReal      size, error;
  FathomEstimate estimate = {0};
  Vec            truth, m, difference;

  PetscFunctionBeginUser;
  PetscCall(FathomStudyGetTruth(study, &truth));
  PetscCall(FathomStudyGetLaplace(study, &laplace));
  PetscCall(FathomLaplaceGetMean(laplace, &m));
  PetscCall(FathomLaplaceComputeVariance(laplace, &estimate));
  PetscCall(VecDuplicate(m, &difference));
  PetscCall(VecWAXPY(difference, -1, truth, m));
  PetscCall(VecNorm(truth, NORM_2, &size));
  PetscCall(VecNorm(difference, NORM_2, &error));
  PetscCall(VecDestroy(&difference));
  size /= PetscSqrtReal(n);
  error /= PetscSqrtReal(n);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Root mean square error: %.3f for the prior's mean, %.3f for the MAP point\nPredicted:         "
                        "     %.3f and %.3f\n",
                        (double)size, (double)error, (double)PetscSqrtReal(estimate.prior.trace),
                        (double)PetscSqrtReal(estimate.posterior.trace)));
  PetscCheck(error < 3 * PetscSqrtReal(estimate.posterior.trace), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The truth is far outside the posterior");
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt      n   = 64;
  Rod           rod = {0};
  FathomModel   model;
  FathomStudy   study;
  FathomLaplace laplace;
  PetscBool     converged;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n > 0 && n % SENSORS == 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-n must be a positive multiple of %d",
             SENSORS);
  PetscCall(CreateRod(n, &rod));
  PetscCall(CreateModel(n, &rod, &model));

  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetSynthetic(study, SENSORS, PETSC_TRUE));
  PetscCall(FathomStudyGetLaplace(study, &laplace));
  PetscCall(FathomLaplaceSetRank(laplace, SENSORS + 4, 0));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudyCheckOptions(study));
  PetscCall(FathomStudySolve(study, &converged));
  if (converged) PetscCall(Report(study, n));

  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(KSPDestroy(&rod.ksp));
  PetscCall(MatDestroy(&rod.D));
  PetscCall(MatDestroy(&rod.A));
  PetscCall(VecDestroy(&rod.f));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&rod.work[i]));
  PetscCall(PetscFinalize());
  return !converged;
}

// TEST rod ranks=1,2
// TEST derivatives ranks=2 prints="The derivatives pass the check" : -model_check_derivatives
