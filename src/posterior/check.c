/* FathomLaplace: how far the true posterior departs from it, at some of its samples. */
#include "src/posterior/laplace.h"
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"

const char *const FathomLaplaceVerdicts[] = {"unchecked",       "holds", "rough", "fails", "FathomLaplaceVerdict",
                                             "FATHOM_LAPLACE_", NULL};

/* Importance weights whose logarithms have this spread keep three quarters of their samples. */
static const PetscReal mildSpread = 0.5;

/* Half of x^T H x, for the Hessian of the misfit that the approximation has. */
static PetscErrorCode ExpectRise(FathomLaplace laplace, PetscInt n, const Vec x[], Vec work, PetscReal rises[])
{
  PetscReal *weights;
  Mat        H = NULL;

  PetscFunctionBegin;
  if (laplace->factored.saddle) PetscCall(LaplaceLinearize(laplace, &H));
  PetscCall(PetscMalloc1(laplace->n, &weights));
  for (PetscInt i = 0; i < n; i++) {
    rises[i] = 0;
    if (H) {
      PetscCall(MatMult(H, x[i], work));
      PetscCall(VecDot(x[i], work, &rises[i]));
    } else if (laplace->n) {
      PetscCall(VecMDot(x[i], laplace->n, laplace->RU, weights));
      for (PetscInt k = 0; k < laplace->n; k++) rises[i] += laplace->values[k] * PetscSqr(weights[k]);
    }
    rises[i] /= 2;
  }
  PetscCall(PetscFree(weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeMisfit(FathomLaplace laplace, Vec x, Vec work, PetscReal *misfit)
{
  int k;

  PetscFunctionBegin;
  PetscCall(VecWAXPY(work, 1, x, laplace->mean));
  PetscCall(ModelEvaluateTo(laplace->model, work, FATHOM_KNOWS_COST, 1e-8, &k));
  *misfit = ModelMisfitAt(laplace->model, k);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Judge(PetscInt n, const PetscReal errors[], const PetscReal expected[], FathomLaplaceCheck *check)
{
  const PetscInt solved = n - check->nFailed;
  PetscReal      mean = 0, size = 0, rise = 0;

  for (PetscInt i = 0; i < n; i++) {
    if (PetscIsInfOrNanReal(errors[i])) continue;
    mean += errors[i] / (PetscReal)solved;
    size += PetscAbsReal(errors[i]) / (PetscReal)solved;
    rise += PetscAbsReal(expected[i]) / (PetscReal)solved;
  }
  for (PetscInt i = 0; i < n; i++) check->spread += PetscIsInfOrNanReal(errors[i]) ? 0 : PetscSqr(errors[i] - mean);
  check->spread = solved > 1 ? PetscSqrtReal(check->spread / (PetscReal)(solved - 1)) : NAN;
  check->excess = solved ? mean : NAN;
  if (check->nFailed || size > PetscMax(rise, 1)) check->verdict = FATHOM_LAPLACE_FAILS;
  else check->verdict = check->spread <= mildSpread ? FATHOM_LAPLACE_HOLDS : FATHOM_LAPLACE_ROUGH;
}

/*@C
  FathomLaplaceCheckSamples - Tests the approximation against the true posterior, with a forward solve at each of a few samples

  Collective on all groups

  Input Parameters:
+ laplace - the approximation, which has been solved
- n       - the most samples to take, at least 2

  Output Parameter:
. check - the verdict, and the figures behind it

  Level: beginner

  Notes:
  The error at a sample is the true cost less the approximation's quadratic one, and is zero for a linear model. The
  approximation holds if the errors have a standard deviation of at most half a nat. It fails if a solve does, or if
  they are on average larger than one nat and than the rise in the misfit that it expects. In between it is rough.
  The test ends early, after at least two samples, once their errors alone make that average too large.

  A few samples cannot find a distant second mode, or a rare tail.

.seealso: `FathomLaplace`, `FathomLaplaceCheck`, `FathomSampler`
@*/
PetscErrorCode FathomLaplaceCheckSamples(FathomLaplace laplace, PetscInt n, FathomLaplaceCheck *check)
{
  FathomPrior   prior;
  FathomLowRank update;
  PetscReal    *errors, *expected, *misfits, centre, slope, allowed = 0;
  PetscInt      group, nGroups;
  Vec          *x, work, pull, priorMean;

  PetscFunctionBegin;
  PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  PetscCheck(n >= 2 && n <= FATHOM_MAX_CHECKS, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "A check takes 2 to %d samples, not %" PetscInt_FMT, FATHOM_MAX_CHECKS, n);
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, &group, &nGroups));
  PetscCall(PetscCalloc3(n, &errors, n, &expected, n, &misfits));
  PetscCall(VecDuplicateVecs(laplace->mean, n + 2, &x));
  work = x[n];
  pull = x[n + 1];
  PetscCall(FathomPriorGetMean(prior, &priorMean));
  PetscCall(VecWAXPY(work, -1, priorMean, laplace->mean));
  PetscCall(PriorApplyPrecision(prior, 0, work, pull));
  PetscCall(ModelComputeMisfits(laplace->model, laplace->mean, &centre, NULL));
  PetscCall(LaplaceFluctuate(laplace, laplace->seed, 0, n, x));
  PetscCall(ExpectRise(laplace, n, x, work, expected));
  for (PetscInt i = 0; i < n; i++) allowed += PetscAbsReal(expected[i]);
  allowed = PetscMax(allowed, (PetscReal)n);
  *check  = (FathomLaplaceCheck){0};
  /* Once the errors exceed all that is allowed, further solves cannot change the verdict. */
  for (PetscInt i = 0; i < n && (i < 2 || allowed >= 0 || check->nFailed); i++) {
    if (i % nGroups == 0) {
      if (i + group < n) PetscCall(ComputeMisfit(laplace, x[i + group], work, &misfits[i + group]));
      PetscCall(EnsembleSumReals(laplace->ensemble, PetscMin(nGroups, n - i), misfits + i));
    }
    PetscCall(VecDot(pull, x[i], &slope));
    errors[i] = misfits[i] - centre + slope - expected[i];
    allowed -= PetscAbsReal(errors[i]);
    check->nSamples++;
    check->nFailed += PetscIsInfOrNanReal(errors[i]);
    check->misfit += misfits[i];
    check->expectedMisfit += centre - slope + expected[i];
  }
  check->misfit /= (PetscReal)check->nSamples;
  check->expectedMisfit /= (PetscReal)check->nSamples;
  Judge(check->nSamples, errors, expected, check);
  PetscCall(VecDestroyVecs(n + 2, &x));
  PetscCall(PetscFree3(errors, expected, misfits));
  PetscFunctionReturn(PETSC_SUCCESS);
}
