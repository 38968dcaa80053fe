/* The Gaussian reference of the chains. */
#include "src/sampler/reference.h"
#include "src/linalg/power.h"
#include "src/prior/interface/prior.h"

/* A warm-up has too few points to estimate a larger covariance. */
enum { MOST_TUNED = 128 };

static PetscErrorCode FreeSpan(FathomReference *reference)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < reference->rank; k++) {
    PetscCall(VecDestroy(&reference->U[k]));
    PetscCall(VecDestroy(&reference->RU[k]));
  }
  PetscCall(PetscFree2(reference->U, reference->RU));
  PetscCall(PetscFree7(reference->scales, reference->covariance, reference->root, reference->inverse,
                       reference->scratch[0], reference->scratch[1], reference->scratch[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vectors are left to the caller. */
static PetscErrorCode AllocateSpan(FathomReference *reference, PetscInt rank)
{
  const PetscInt n = PetscMin(rank, MOST_TUNED);

  PetscFunctionBegin;
  PetscCall(FreeSpan(reference));
  reference->rank   = rank;
  reference->nTuned = n;
  PetscCall(PetscCalloc2(rank, &reference->U, rank, &reference->RU));
  PetscCall(PetscCalloc7(rank, &reference->scales, n * n, &reference->covariance, n * n, &reference->root, n * n,
                         &reference->inverse, rank, &reference->scratch[0], rank, &reference->scratch[1], rank,
                         &reference->scratch[2]));
  for (PetscInt k = 0; k < n; k++) reference->covariance[k * (n + 1)] = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReferenceAllocate(FathomReference *reference, PetscInt rank)
{
  PetscFunctionBegin;
  PetscCall(AllocateSpan(reference, rank));
  for (PetscInt k = 0; k < rank; k++) {
    PetscCall(VecDuplicate(reference->mean, &reference->U[k]));
    PetscCall(VecDuplicate(reference->mean, &reference->RU[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReferenceFactor(FathomReference *reference)
{
  PetscFunctionBegin;
  PetscCall(SymmetricPower(reference->nTuned, reference->covariance, 0.5, reference->root, NULL));
  PetscCall(SymmetricPower(reference->nTuned, reference->covariance, -1, reference->inverse, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReferenceSetUp(FathomPrior prior, FathomLaplace laplace, FathomReference *reference)
{
  FathomLowRank update = {0};
  Vec           mean;

  PetscFunctionBegin;
  PetscCall(ReferenceReset(reference));
  if (laplace) PetscCall(LaplaceGetUpdate(laplace, &prior, &update));
  reference->prior = prior;
  PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(VecDuplicate(mean, &reference->mean));
  PetscCall(VecDuplicate(mean, &reference->pull));
  PetscCall(VecDuplicate(mean, &reference->work));
  PetscCall(VecCopy(laplace ? laplace->mean : mean, reference->mean));
  PetscCall(PriorEvaluate(prior, 0, reference->mean, reference->work, &(PetscReal){0}, reference->pull));
  PetscCall(AllocateSpan(reference, update.rank));
  for (PetscInt k = 0; k < update.rank; k++) {
    PetscCall(PetscObjectReference((PetscObject)(reference->U[k] = update.U[k])));
    PetscCall(PetscObjectReference((PetscObject)(reference->RU[k] = update.RU[k])));
    reference->scales[k] = PetscSqrtReal(1 + update.eigenvalues[k]);
  }
  PetscCall(ReferenceFactor(reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReferenceReset(FathomReference *reference)
{
  PetscFunctionBegin;
  PetscCall(FreeSpan(reference));
  PetscCall(VecDestroy(&reference->mean));
  PetscCall(VecDestroy(&reference->pull));
  PetscCall(VecDestroy(&reference->work));
  *reference = (FathomReference){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = diag(A, I) x */
static void Mix(const FathomReference *reference, const PetscReal A[], const PetscReal x[], PetscReal y[])
{
  const PetscInt n = reference->nTuned;

  for (PetscInt i = 0; i < reference->rank; i++) {
    y[i] = i < n ? 0 : x[i];
    for (PetscInt j = 0; j < n && i < n; j++) y[i] += A[i * n + j] * x[j];
  }
}

PetscErrorCode ReferenceDraw(FathomReference *reference, FathomDraw draw, Vec x)
{
  PetscReal *const white = reference->scratch[0], *const change = reference->scratch[1];

  PetscFunctionBegin;
  reference->prior->failure = KSP_CONVERGED_ITERATING;
  PetscCall(PriorFluctuateMany(reference->prior, 0, 1, &draw, &x));
  PetscCall(PriorCheckSolves(reference->prior));
  PetscCall(VecMDot(x, reference->rank, reference->RU, white));
  Mix(reference, reference->root, white, change);
  for (PetscInt k = 0; k < reference->rank; k++) change[k] = change[k] / reference->scales[k] - white[k];
  PetscCall(VecMAXPY(x, reference->rank, change, reference->U));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReferenceAddDifference(FathomReference *reference, Vec x, PetscReal *value, Vec gradient)
{
  PetscReal *const plain = reference->scratch[0], *const scaled = reference->scratch[1],
                   *const slope = reference->scratch[2];
  PetscReal               linear;

  PetscFunctionBegin;
  PetscCall(VecDot(x, reference->pull, &linear));
  PetscCall(VecMDot(x, reference->rank, reference->RU, plain));
  for (PetscInt k = 0; k < reference->rank; k++) scaled[k] = reference->scales[k] * plain[k];
  Mix(reference, reference->inverse, scaled, slope);
  *value += linear;
  for (PetscInt k = 0; k < reference->rank; k++) {
    slope[k] = plain[k] - reference->scales[k] * slope[k];
    *value += slope[k] * plain[k] / 2;
  }
  if (!gradient) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecAXPY(gradient, 1, reference->pull));
  PetscCall(VecMAXPY(gradient, reference->rank, slope, reference->RU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The prior's covariance sees only the rest, since a difference from it would lose a variance of 1 / lambda to rounding. */
PetscErrorCode ReferenceApplyCovariance(FathomReference *reference, Vec x, Vec y)
{
  const PetscInt   rank = reference->rank;
  PetscReal *const part = reference->scratch[0], *const product = reference->scratch[1];

  PetscFunctionBegin;
  PetscCall(VecMDot(x, rank, reference->U, part));
  for (PetscInt k = 0; k < rank; k++) product[k] = -part[k];
  PetscCall(VecCopy(x, reference->work));
  PetscCall(VecMAXPY(reference->work, rank, product, reference->RU));
  reference->prior->failure = KSP_CONVERGED_ITERATING;
  PetscCall(PriorApplyCovariances(reference->prior, 0, 1, &reference->work, &y));
  PetscCall(PriorCheckSolves(reference->prior));
  for (PetscInt k = 0; k < rank; k++) part[k] /= reference->scales[k];
  Mix(reference, reference->covariance, part, product);
  PetscCall(VecMDot(y, rank, reference->RU, part));
  for (PetscInt k = 0; k < rank; k++) product[k] = product[k] / reference->scales[k] - part[k];
  PetscCall(VecMAXPY(y, rank, product, reference->U));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the count come the sums of the coordinates and of their products; then those of the slopes of the whole cost. */
static PetscReal *SumsOf(const FathomReference *reference, int which, PetscReal sums[])
{
  return sums + 1 + which * reference->nTuned * (reference->nTuned + 1);
}

PetscErrorCode ReferenceAddToSums(FathomReference *reference, Vec x, Vec gradient, PetscReal sums[])
{
  const PetscInt    n     = reference->nTuned;
  PetscReal *const *terms = reference->scratch;

  PetscFunctionBegin;
  PetscCall(VecMDot(x, n, reference->RU, terms[0]));
  PetscCall(VecMDot(gradient, n, reference->U, terms[2]));
  for (PetscInt k = 0; k < n; k++) terms[0][k] *= reference->scales[k];
  Mix(reference, reference->inverse, terms[0], terms[1]);
  for (PetscInt k = 0; k < n; k++) terms[1][k] += terms[2][k] / reference->scales[k];
  sums[0]++;
  for (int which = 0; which < 2; which++) {
    PetscReal *own = SumsOf(reference, which, sums);

    for (PetscInt i = 0; i < n; i++) {
      own[i] += terms[which][i];
      for (PetscInt j = 0; j < n; j++) own[n + i * n + j] += terms[which][i] * terms[which][j];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A = B A B, for symmetric matrices. */
static PetscErrorCode Enclose(PetscInt n, const PetscReal B[], PetscReal A[])
{
  PetscReal *half;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n * n, &half));
  for (PetscInt k = 0; k < n * n; k++) {
    for (PetscInt j = 0; j < n; j++) half[k] += B[k / n * n + j] * A[k % n * n + j];
  }
  PetscCall(PetscArrayzero(A, n * n));
  for (PetscInt k = 0; k < n * n; k++) {
    for (PetscInt j = 0; j < n; j++) A[k] += half[k / n * n + j] * B[k % n * n + j];
  }
  PetscCall(PetscFree(half));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The covariance S with S G S = A, where A is that of the points and G that of their slopes, is the one that is nearest in
  Fisher's divergence. For a Gaussian it has no sampling error. A few points of the old reference fill the directions that
  the new ones miss.
*/
PetscErrorCode ReferenceTune(FathomReference *reference, PetscReal sums[], Vec shift)
{
  const PetscInt  n     = reference->nTuned;
  const PetscReal count = sums[0], old = 5 + (PetscReal)n / 4;
  PetscReal      *means[2], *spreads[2], *change = reference->scratch[0];

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(shift));
  if (!n || count < old) PetscFunctionReturn(PETSC_SUCCESS);
  for (int which = 0; which < 2; which++) {
    const PetscReal *before = which ? reference->inverse : reference->covariance;

    means[which]   = SumsOf(reference, which, sums);
    spreads[which] = means[which] + n;
    for (PetscInt k = 0; k < n; k++) means[which][k] /= count + old;
    for (PetscInt k = 0; k < n * n; k++)
      spreads[which][k] =
        (spreads[which][k] + old * before[k]) / (count + old) - means[which][k / n] * means[which][k % n];
  }
  PetscCall(SymmetricPower(n, spreads[1], 0.5, reference->root, NULL));
  PetscCall(Enclose(n, reference->root, spreads[0]));
  PetscCall(SymmetricPower(n, spreads[0], 0.5, reference->covariance, NULL));
  PetscCall(SymmetricPower(n, spreads[1], -0.5, reference->root, NULL));
  PetscCall(Enclose(n, reference->root, reference->covariance));
  PetscCall(ReferenceFactor(reference));
  for (PetscInt i = 0; i < n; i++) {
    change[i] = means[0][i];
    for (PetscInt j = 0; j < n; j++) change[i] -= reference->covariance[i * n + j] * means[1][j];
    change[i] /= reference->scales[i];
  }
  PetscCall(VecMAXPY(shift, n, change, reference->U));
  PetscCall(VecAXPY(reference->mean, 1, shift));
  PetscCall(VecMAXPY(reference->pull, n, change, reference->RU));
  PetscFunctionReturn(PETSC_SUCCESS);
}
