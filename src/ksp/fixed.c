/*
  Step 0 applies the preconditioner without its first smoothing, which a smooth load hardly needs. The others are steps of
  conjugate gradients on what is left, with the coefficients that the first bundle had with its columns laid end to end.
  Those make a symmetric map, so the transpose takes them first, and then step 0 without the last smoothing.
*/
#include "src/ksp/fixed.h"
#include "src/linalg/array.h"

static FathomFactors Alike(PetscReal value)
{
  FathomFactors factors;

  for (int j = 0; j < FATHOM_BUNDLE; j++) factors.of[j] = value;
  return factors;
}

/* y = alpha x + beta y, where y is not read if beta is 0. */
static PetscErrorCode Combine(const FathomRecurrence *k, PetscReal alpha, const void *x, PetscReal beta, void *y)
{
  const FathomFactors alphas = Alike(alpha), betas = Alike(beta);

  return BundleCombine(k->pc.op->precision, k->pc.op->m, &alphas, x, beta == 0 ? NULL : &betas, y);
}

/* The inner products of like columns, each over its first. */
typedef struct {
  PetscReal sum, largest; /* the second is infinite if a column is of no use */
} Shares;

static PetscErrorCode Measure(const FathomRecurrence *k, const void *x, const void *y, PetscBool isFirst,
                              FathomFactors *first, Shares *shares)
{
  FathomFactors dots;

  PetscFunctionBegin;
  PetscCall(RecurrenceDot(k, x, y, &dots));
  if (isFirst) *first = dots;
  *shares = (Shares){0, 0};
  for (int j = 0; j < FATHOM_BUNDLE; j++) {
    const PetscReal share = dots.of[j] == 0 ? 0 : dots.of[j] / first->of[j];

    shares->sum += share;
    shares->largest = PetscIsNanReal(share) ? INFINITY : PetscMax(shares->largest, PetscAbsReal(share));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(FathomRecurrence *k, PetscInt i, PetscBool transpose)
{
  FathomRequest request = k->request;

  if (!i) request.omits = transpose ? FATHOM_OMIT_AFTER : FATHOM_OMIT_BEFORE;
  return k->pc.apply(k->pc.ctx, request, &k->z);
}

/* The direction of step i. */
static PetscErrorCode Aim(const FathomRecurrence *k, const FathomFixedSteps *fixed, PetscInt i, void **p)
{
  *p = i ? PetscSafePointerPlusOffset((char *)k->pc.lent, BundleBytes(k->pc.op->precision, k->pc.op->m)) : k->z;
  return i ? Combine(k, 1, k->z, fixed->beta[i], *p) : PETSC_SUCCESS;
}

/* Whether n steps reach rtol, if the last gains as the others did. Their share of the energy is `before` without it. */
static PetscBool WillReach(PetscReal rtol, PetscInt n, PetscReal before)
{
  return (PetscBool)(n == 1 ? before <= 1 : PetscPowReal(before, (PetscReal)n / (PetscReal)(n - 1)) <= PetscSqr(rtol));
}

static PetscErrorCode Choose(FathomFixedSteps *fixed, FathomRecurrence *k, PetscBool *converged)
{
  FathomFactors first;
  Shares        rho = {0, 0}, curvature = {0, 0}, past;
  void         *p;

  PetscFunctionBegin;
  for (k->steps = 0;; k->steps++) {
    const PetscInt i = k->steps;

    past = rho;
    PetscCall(Precondition(k, i, PETSC_FALSE));
    PetscCall(Measure(k, k->pc.b, k->z, (PetscBool)!i, &first, &rho));
    /* Later loads show only how far they are before the last step, so that must not gain much more than the others. */
    *converged = (PetscBool)(i && rho.largest <= PetscSqr(fixed->rtol) && WillReach(2 * fixed->rtol, i, past.largest));
    if (*converged || i == FATHOM_MOST_FIXED_STEPS || !IsPositive(rho.sum)) break;
    /* At this rate, all steps would not do. */
    if (i > 1 && PetscPowReal(rho.largest, FATHOM_MOST_FIXED_STEPS / (PetscReal)i) > PetscSqr(fixed->rtol)) break;
    fixed->beta[i] = i > 1 ? rho.sum / past.sum : 0;
    PetscCall(Aim(k, fixed, i, &p));
    PetscCall(OperatorMultBundle(k->pc.op, p, k->pc.work));
    PetscCall(Measure(k, p, k->pc.work, PETSC_FALSE, &first, &curvature));
    if (!IsPositive(fixed->alpha[i] = rho.sum / curvature.sum)) break;
    PetscCall(Combine(k, fixed->alpha[i], p, i ? 1 : 0, k->pc.lent));
    PetscCall(Combine(k, -fixed->alpha[i], k->pc.work, 1, k->pc.b));
  }
  if (*converged) fixed->n = k->steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Repeat(const FathomFixedSteps *fixed, FathomRecurrence *k, PetscBool transpose,
                             PetscBool *converged)
{
  FathomFactors first;
  Shares        rho = {0, 0};
  void         *p;

  PetscFunctionBegin;
  for (k->steps = 0; k->steps < fixed->n; k->steps++) {
    const PetscInt  i    = (k->steps + (transpose ? 1 : 0)) % fixed->n;
    const PetscBool last = (PetscBool)(k->steps == fixed->n - 1);

    PetscCall(Precondition(k, i, transpose));
    if (!k->steps || last) PetscCall(Measure(k, k->pc.b, k->z, (PetscBool)!k->steps, &first, &rho));
    PetscCall(Aim(k, fixed, i, &p));
    PetscCall(Combine(k, fixed->alpha[i], p, k->steps ? 1 : 0, k->pc.lent));
    if (last) continue;
    PetscCall(OperatorMultBundle(k->pc.op, p, k->pc.work));
    PetscCall(Combine(k, -fixed->alpha[i], k->pc.work, 1, k->pc.b));
  }
  *converged = (PetscBool)(fixed->n && WillReach(5 * fixed->rtol, fixed->n, rho.largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FixedStepsSolve(FathomFixedSteps *fixed, FathomRecurrence *k, PetscBool transpose, PetscInt n,
                               const Vec b[], const Vec x[], PetscBool *converged)
{
  const FathomOperator op                   = k->pc.op;
  Vec                  loads[FATHOM_BUNDLE] = {NULL}, solutions[FATHOM_BUNDLE] = {NULL};
  FathomFactors        units = Alike(1);

  PetscFunctionBegin;
  *converged = PETSC_FALSE;
  for (PetscInt j = 0; j < n; j++) {
    PetscReal norm;

    PetscCall(VecNorm(loads[j] = b[j], NORM_2, &norm));
    if (PetscIsInfOrNanReal(norm)) PetscFunctionReturn(PETSC_SUCCESS);
    units.of[j]  = UnitScale(norm);
    solutions[j] = x[j];
  }
  PetscCall(BundleLoad(op->precision, op->m, &units, loads, k->pc.b));
  PetscCall(fixed->n || transpose ? Repeat(fixed, k, transpose, converged) : Choose(fixed, k, converged));
  fixed->nSolves += *converged;
  for (PetscInt j = 0; j < n; j++) units.of[j] = k->pc.scale / units.of[j];
  if (*converged) PetscCall(BundleStore(op->precision, op->m, &units, k->pc.lent, solutions));
  PetscFunctionReturn(PETSC_SUCCESS);
}
