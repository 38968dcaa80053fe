/*
  FathomLaplace: what the part of the spectrum that was left out does to the standard deviations.

  Let A = H + R, and C be the approximate covariance. For a sample s of it, d = s - C A s vanishes if C = inv(A), so a few
  such defects show where C is worst. There the true variance b^T inv(A) b is computed by conjugate gradients. With C as
  its preconditioner, and the spare pairs in that, it takes a product or two unless C is poor.
*/
#include "src/inverse/model/model.h"
#include "src/posterior/laplace.h"
#include <fathom/hints.h>
#include "src/ksp/natural.h"
#include "src/linalg/shell.h"
#include "src/linalg/unit.h"
#include "src/prior/interface/prior.h"

/* Samples for the variances, those of them whose defects are taken, and the dofs that those choose. */
enum { N_SAMPLES = 30, N_DEFECTS = 8, N_DOFS = 4 };
enum { MAX_ITERATIONS = 300 };

typedef struct {
  FathomLaplace laplace;
  FathomPrior   prior;
  PetscInt      group, nGroups;
  Mat           H, A, C;
  KSP           ksp;
  PetscReal     rtol, priorRtol; /* of the solves with the PDE, and with the prior */
  PetscReal     defect;          /* the largest root mean square at a dof, over the standard deviation */
  Vec           b, x, work;
  struct {
    PetscReal applications, failures, indefinite;
  } counts; /* of this group */
} Checker;

static PetscErrorCode MultiplyMisfit(Checker *checker, PetscInt n, const Vec x[], const Vec y[])
{
  PetscFunctionBegin;
  PetscCall(FathomMatSetTolerance(checker->H, checker->rtol));
  PetscCall(MatMultMany_Internal(checker->H, n, x, y));
  checker->counts.applications += (PetscReal)n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Precision(Mat A, Vec x, Vec y)
{
  Checker *checker;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &checker));
  PetscCall(MultiplyMisfit(checker, 1, &x, &y));
  PetscCall(PriorApplyPrecision(checker->prior, checker->priorRtol, x, checker->work));
  PetscCall(VecAXPY(y, 1, checker->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Covariance(Mat C, Vec x, Vec y)
{
  Checker *checker;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(C, &checker));
  PetscCall(LaplaceApplyCovariances(checker->laplace, checker->laplace->n + checker->laplace->nSpare,
                                    checker->priorRtol, 1, &x, &y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(FathomLaplace laplace, Checker *checker)
{
  PC pc;

  PetscFunctionBegin;
  *checker = (Checker){.laplace = laplace};
  PetscCall(FathomModelGetPrior(laplace->model, &checker->prior));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &checker->group, &checker->nGroups));
  checker->H = laplace->H;
  PetscCall(ModelGetIncrementalTolerance(laplace->model, &checker->rtol));
  checker->rtol      = EigenTighten(checker->rtol, 0, laplace->largest);
  checker->priorRtol = LaplacePriorTolerance(laplace);
  PetscCall(VecDuplicate(laplace->mean, &checker->b));
  PetscCall(VecDuplicate(laplace->mean, &checker->x));
  PetscCall(VecDuplicate(laplace->mean, &checker->work));
  PetscCall(MatCreateSymmetricShell_Internal(laplace->mean, checker, MatMult_Precision, &checker->A));
  PetscCall(MatCreateSymmetricShell_Internal(laplace->mean, checker, MatMult_Covariance, &checker->C));
  PetscCall(KSPCreateNatural_Internal(checker->A, checker->C, MAX_ITERATIONS, &checker->ksp));
  PetscCall(KSPGetPC(checker->ksp, &pc));
  PetscCall(PCSetType(pc, PCMAT));
  PetscCall(PCMatSetApplyOperation(pc, MATOP_MULT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Hands the counts of all groups to the approximation. */
static PetscErrorCode Finish(Checker *checker)
{
  const FathomLaplace laplace  = checker->laplace;
  PetscReal           counts[] = {checker->counts.applications, checker->counts.failures, checker->counts.indefinite};

  PetscFunctionBegin;
  PetscCall(EnsembleSumReals(laplace->ensemble, 3, counts));
  laplace->nApplications += (PetscInt)counts[0];
  if (counts[1] > 0) laplace->reason = FATHOM_LAPLACE_DIVERGED_HESSIAN;
  if (counts[2] > 0) laplace->smallest = PetscMin(laplace->smallest, -1);
  PetscCall(KSPDestroy(&checker->ksp));
  PetscCall(MatDestroy(&checker->A));
  PetscCall(MatDestroy(&checker->C));
  PetscCall(VecDestroy(&checker->b));
  PetscCall(VecDestroy(&checker->x));
  PetscCall(VecDestroy(&checker->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A x = b, to tolerances in the norm of C. */
static PetscErrorCode Solve(Checker *checker, PetscReal rtol, PetscReal atol, PetscInt most)
{
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(KSPSetTolerances(checker->ksp, rtol, atol, PETSC_UNLIMITED, most));
  PetscCall(KSPSolve(checker->ksp, checker->b, checker->x));
  PetscCall(KSPGetConvergedReason(checker->ksp, &reason));
  if (reason == KSP_DIVERGED_INDEFINITE_MAT) checker->counts.indefinite++;
  /* Any other end, such as a breakdown by rounding, leaves a usable iterate. */
  else if (reason == KSP_DIVERGED_NANORINF || reason == KSP_DIVERGED_PC_FAILED) checker->counts.failures++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Let E be the part of A that the pairs miss. A sample s with the defect d gives s . E s, whose mean is the trace of C E, and
  -d . E s, whose mean is that of its square. They start the series of ln det(I + C E). This overwrites H s.
*/
static PetscErrorCode AddRemainder(Checker *checker, Vec s, Vec Hs, Vec defect)
{
  const FathomLaplace laplace = checker->laplace;
  PetscReal          *weights, traces[2];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(laplace->n, &weights));
  if (laplace->n) PetscCall(VecMDot(s, laplace->n, laplace->RU, weights));
  for (PetscInt k = 0; k < laplace->n; k++) weights[k] *= -laplace->values[k];
  if (laplace->n) PetscCall(VecMAXPY(Hs, laplace->n, weights, laplace->RU));
  PetscCall(PetscFree(weights));
  PetscCall(VecMDot(Hs, 2, (Vec[]){s, defect}, traces));
  laplace->remainder += (traces[0] + traces[1] / 2) / N_DEFECTS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* So many defects, and the sum of the squares of the samples, which are apart from those of any seed of a user's. */
static PetscErrorCode ComputeDefects(Checker *checker, PetscInt wanted, Vec defects[], Vec variance)
{
  const FathomLaplace laplace = checker->laplace;
  PetscInt            indices[N_SAMPLES], n = 0, nDefects = 0;
  PetscReal           size;
  Vec                *s, *Hs, *Rs, own[N_DEFECTS];
  Mat                 R;

  PetscFunctionBegin;
  laplace->remainder = 0;
  for (PetscInt k = checker->group; k < N_SAMPLES; k += checker->nGroups) {
    indices[n++] = PETSC_INT32_MAX - k;
    nDefects += k < wanted;
  }
  PetscCall(VecDuplicateVecs(variance, n + 2 * N_DEFECTS, &s));
  Hs = s + n;
  Rs = Hs + N_DEFECTS;
  PetscCall(FathomPriorGetPrecision(checker->prior, &R));
  PetscCall(LaplaceFluctuateRoughly(laplace, n, indices, s));
  if (nDefects) PetscCall(MultiplyMisfit(checker, nDefects, s, Hs));
  PetscCall(MatMultMany_Internal(R, nDefects, s, Rs));
  for (PetscInt j = 0; j < nDefects; j++) {
    PetscCall(VecAXPY(Rs[j], 1, Hs[j]));
    own[j] = defects[checker->group + j * checker->nGroups];
  }
  PetscCall(LaplaceApplyCovariances(laplace, laplace->n, checker->priorRtol, nDefects, Rs, own));
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(VecPointwiseMult(checker->b, s[j], s[j]));
    PetscCall(VecAXPY(variance, 1, checker->b));
    if (j >= nDefects) continue;
    const Vec defect = own[j];

    PetscCall(VecAYPX(defect, -1, s[j]));
    PetscCall(VecNorm(defect, NORM_2, &size));
    if (PetscIsInfOrNanReal(size)) {
      checker->counts.failures++;
      PetscCall(VecZeroEntries(defect));
    } else PetscCall(AddRemainder(checker, s[j], Hs[j], defect));
  }
  PetscCall(VecDestroyVecs(n + 2 * N_DEFECTS, &s));
  PetscCall(EnsembleSumReals(laplace->ensemble, 1, &laplace->remainder));
  PetscCall(EnsembleSumVec(laplace->ensemble, variance));
  for (PetscInt k = 0; k < wanted; k++) PetscCall(EnsembleShareVec(laplace->ensemble, k, defects[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets b to the dof with the largest relative defects, and takes out of them what goes with it, so that the next lies elsewhere. */
static PetscErrorCode ChooseDof(Checker *checker, Vec defects[], Vec variance)
{
  PetscReal there[N_DEFECTS], most, square = 0;
  PetscInt  dof;

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(checker->x));
  for (PetscInt k = 0; k < N_DEFECTS; k++) {
    PetscCall(VecPointwiseMult(checker->work, defects[k], defects[k]));
    PetscCall(VecAXPY(checker->x, 1, checker->work));
  }
  PetscCall(VecPointwiseDivide(checker->x, checker->x, variance));
  PetscCall(VecMax(checker->x, &dof, &most));
  checker->defect = PetscMax(checker->defect, PetscSqrtReal(most * N_SAMPLES / N_DEFECTS));
  PetscCall(VecSetUnit_Internal(checker->b, dof));
  if (!IsPositive(most)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecMDot(checker->b, N_DEFECTS, defects, there));
  for (PetscInt k = 0; k < N_DEFECTS; k++) square += PetscSqr(there[k]);
  PetscCall(VecMAXPBY(checker->x, N_DEFECTS, there, 0, defects));
  for (PetscInt k = 0; k < N_DEFECTS; k++) PetscCall(VecAXPY(defects[k], -there[k] / square, checker->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets b to the dof where the Ritz pairs that were left out matter most. Defects would show only the largest of them. */
static PetscErrorCode ChooseByLoss(Checker *checker, Vec variance)
{
  PetscReal most;
  PetscInt  dof;

  PetscFunctionBegin;
  PetscCall(VecPointwiseDivide(checker->x, checker->laplace->loss, variance));
  PetscCall(VecMax(checker->x, &dof, &most));
  PetscCall(VecSetUnit_Internal(checker->b, dof));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseFunctional(Checker *checker, PetscInt row)
{
  Vec unit;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(checker->laplace->functionals, NULL, &unit));
  PetscCall(VecSetUnit_Internal(unit, row));
  PetscCall(MatMultTranspose(checker->laplace->functionals, unit, checker->b));
  PetscCall(VecDestroy(&unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The variance of b . m by C, and the true one. That exceeds b . x by r^T inv(A) r, for which C stands in. */
static PetscErrorCode FindVariances(Checker *checker, PetscReal *approximate, PetscReal *exact)
{
  PetscReal          residual = 0;
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(
    LaplaceApplyCovariances(checker->laplace, checker->laplace->n, checker->priorRtol, 1, &checker->b, &checker->x));
  PetscCall(VecDot(checker->b, checker->x, approximate));
  PetscCall(Solve(checker, PetscSqrtReal(checker->laplace->accuracy / 4), 0, MAX_ITERATIONS));
  PetscCall(VecDot(checker->b, checker->x, exact));
  PetscCall(KSPGetConvergedReason(checker->ksp, &reason));
  /* Before convergence C is far too large for that, and the variance is left as a bound from below. */
  if (reason > 0) PetscCall(KSPGetResidualNorm(checker->ksp, &residual));
  *exact += PetscSqr(residual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The error of the standard deviation of b . m. */
static PetscErrorCode Compare(Checker *checker, PetscReal *error)
{
  PetscReal approximate = 0, exact = 0;

  PetscFunctionBegin;
  PetscCall(FindVariances(checker, &approximate, &exact));
  *error = approximate == 0 ? 0 : PetscSqrtReal(approximate / exact) - 1;
  if (PetscIsNanReal(*error)) *error = INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaplaceMeasureError(FathomLaplace laplace, PetscReal *defect)
{
  /* Where an eigenvalue above 1 is left out, the verdict is known, and the dof that loses most by that gives the figure. */
  const PetscBool cut   = (PetscBool)(laplace->loss && laplace->next > 1);
  const PetscInt  nDofs = cut ? 1 : N_DOFS;
  Checker         checker;
  PetscInt        n = 0;
  PetscReal      *errors;
  Vec            *defects, variance;

  PetscFunctionBegin;
  PetscCall(SetUp(laplace, &checker));
  PetscCall(KSPROCGSetRestartOnDrift(checker.ksp, PETSC_FALSE)); /* only inner products of the solutions are used */
  if (laplace->functionals) PetscCall(MatGetSize(laplace->functionals, &n, NULL));
  /* Where such large eigenvalues are left out, each solve is long, and one shows that the error is large. */
  n = laplace->next > 100 ? 1 : n + nDofs;
  PetscCall(PetscCalloc1(n, &errors));
  PetscCall(VecDuplicateVecs(laplace->mean, N_DEFECTS, &defects));
  PetscCall(VecDuplicate(laplace->mean, &variance));
  if (!cut || !laplace->variance) PetscCall(ComputeDefects(&checker, cut ? 0 : N_DEFECTS, defects, variance));
  for (PetscInt k = 0; k < n && checker.counts.failures + checker.counts.indefinite == 0; k++) {
    if (!k && laplace->loss) PetscCall(ChooseByLoss(&checker, laplace->variance ? laplace->variance : variance));
    else PetscCall(k < nDofs ? ChooseDof(&checker, defects, variance) : ChooseFunctional(&checker, k - nDofs));
    if (k % checker.nGroups == checker.group) PetscCall(Compare(&checker, &errors[k]));
  }
  PetscCall(EnsembleSumReals(laplace->ensemble, n, errors));
  laplace->error = 0;
  for (PetscInt k = 0; k < n; k++)
    if (PetscAbsReal(errors[k]) > PetscAbsReal(laplace->error)) laplace->error = errors[k];
  PetscCall(EnsembleShareReals(laplace->ensemble, 0, 1, &checker.defect));
  if (defect) *defect = checker.defect;
  PetscCall(VecDestroyVecs(N_DEFECTS, &defects));
  PetscCall(VecDestroy(&variance));
  PetscCall(PetscFree(errors));
  PetscCall(Finish(&checker));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Until conjugate gradients meets negative curvature, the part of its residual along a direction of such curvature cannot
  shrink. With a right-hand side that is white for C, that part is a standard normal number: below 0.01 once in a hundred.
*/
PetscErrorCode LaplaceSeekNegativeCurvature(FathomLaplace laplace)
{
  const PetscInt n = laplace->n + laplace->nSpare;
  Checker        checker;
  PetscReal     *weights;

  PetscFunctionBegin;
  if (laplace->gaussNewton) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetUp(laplace, &checker));
  if (!checker.group) {
    PetscCall(
      FathomPriorSampleFluctuation(checker.prior, laplace->seed, PETSC_INT32_MAX - N_SAMPLES, checker.x, checker.b));
    PetscCall(PetscMalloc1(n, &weights));
    if (n) PetscCall(VecMDot(checker.b, n, laplace->U, weights));
    for (PetscInt k = 0; k < n; k++) weights[k] *= PetscSqrtReal(1 + laplace->values[k]) - 1;
    if (n) PetscCall(VecMAXPY(checker.b, n, weights, laplace->RU));
    PetscCall(PetscFree(weights));
    PetscCall(Solve(&checker, 0, 0.01, PetscClipInterval(laplace->nApplications, 30, MAX_ITERATIONS)));
  }
  PetscCall(Finish(&checker));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomLaplaceComputeDeviations - Computes the standard deviations of some linear functions b . m of the parameter

  Collective

  Input Parameters:
+ laplace - the approximation
. n       - the number of functions
- b       - their gradients, the same in all groups

  Output Parameters:
+ before - the standard deviations under the prior
- after  - those under the posterior; NaN where a solve fails or the Hessian is not definite

  Level: intermediate

  Note:
  The eigenvalues that were left out may matter more to such a function than to any dof. So each result is corrected by
  conjugate gradients, which usually takes one product with the Hessian.

.seealso: `FathomLaplace`, `FathomLaplaceApplyCovariance()`, `FathomPredictionCompute()`
@*/
PetscErrorCode FathomLaplaceComputeDeviations(FathomLaplace laplace, PetscInt n, const Vec b[], PetscReal before[],
                                              PetscReal after[])
{
  FathomLowRank update;
  Checker       checker;
  Mat           H;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCall(LaplaceGetUpdate(laplace, &checker.prior, &update));
  PetscCall(LaplaceLinearize(laplace, &H));
  PetscCheck(laplace->reason > 0, laplace->hdr.comm, PETSC_ERR_NOT_CONVERGED,
             "The forward solve at the mean of the Laplace approximation has failed");
  PetscCall(SetUp(laplace, &checker));
  PetscCall(KSPROCGSetRestartOnDrift(checker.ksp, PETSC_FALSE));
  for (PetscInt k = 0; k < n; k++) {
    KSPConvergedReason reason = KSP_CONVERGED_ATOL;

    before[k] = after[k] = 0;
    if (k % checker.nGroups != checker.group) continue;
    PetscCall(LaplaceComputeFunctionalVariance(laplace, b[k], &before[k], &after[k]));
    if (before[k] > 0 && laplace->error != 0 && !laplace->factored.saddle) {
      PetscCall(VecCopy(b[k], checker.b));
      PetscCall(FindVariances(&checker, &(PetscReal){0}, &after[k]));
      PetscCall(KSPGetConvergedReason(checker.ksp, &reason));
    }
    before[k]               = PetscSqrtReal(before[k]);
    after[k]                = reason == KSP_DIVERGED_ITS || checker.counts.failures + checker.counts.indefinite > 0
                                ? NAN
                                : PetscSqrtReal(after[k]);
    checker.counts.failures = checker.counts.indefinite = 0;
  }
  PetscCall(EnsembleSumReals(laplace->ensemble, n, before));
  PetscCall(EnsembleSumReals(laplace->ensemble, n, after));
  PetscCall(Finish(&checker));
  PetscCall(FathomMatSetGaussNewton(H, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
