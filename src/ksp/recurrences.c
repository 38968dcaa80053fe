/*
  Conjugate gradients and, for other matrices, BiCGStab with the preconditioner on the right: H. A. van der Vorst, SIAM J.
  Sci. Stat. Comput. 13 (1992). GMRES would need two more bundles with each step.
*/
#include "src/ksp/recurrences.h"
#include "src/linalg/array.h"
#include <float.h>

/* The arrays that are lent. Conjugate gradients need the first two. */
typedef enum { SOLUTION, DIRECTION, RESIDUAL, SHADOW, PRODUCT } Lent;

/* The squares of the residuals' norms */
typedef struct {
  FathomFactors first, last, goal;
  FathomFactors peak; /* of which the recurrence may have lost the rounding error */
} Progress;

static void *Array(const FathomRecurrence *k, Lent which)
{
  return PetscSafePointerPlusOffset((char *)k->pc.lent,
                                    which * ColumnsBytes(k->pc.op->precision, k->pc.op->m, k->request.bundled));
}

PetscErrorCode RecurrenceDot(const FathomRecurrence *k, const void *x, const void *y, FathomFactors *dots)
{
  const FathomOperator op = k->pc.op;

  PetscFunctionBegin;
  PetscCall(k->request.bundled ? BundleDot(op->precision, op->m, x, y, dots)
                               : ArrayDot(op->precision, op->m, NULL, x, y, dots->of));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, dots->of, RecurrenceWidth(k), MPIU_REAL, MPIU_SUM, k->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As BundleCombine(). */
static PetscErrorCode Combine(const FathomRecurrence *k, const FathomFactors *alpha, const void *x,
                              const FathomFactors *beta, void *y)
{
  const FathomOperator op = k->pc.op;

  if (k->request.bundled) return BundleCombine(op->precision, op->m, alpha, x, beta, y);
  return ArrayCombine(op->precision, op->m, alpha ? alpha->of[0] : 1, x, beta ? beta->of[0] : 0, beta ? y : x, y);
}

static PetscErrorCode Multiply(const FathomRecurrence *k, const void *x, void *y)
{
  return (k->request.bundled ? OperatorMultBundle : k->pc.op->mult)(k->pc.op, x, y);
}

/* Moves the solution along d, and the residual r by the product with d. */
static PetscErrorCode Step(FathomRecurrence *k, const FathomFactors *lengths, const void *d, const void *product,
                           void *r, Progress *progress)
{
  FathomFactors back, ones;

  PetscFunctionBegin;
  for (int j = 0; j < RecurrenceWidth(k); j++) back.of[j] = -lengths->of[j], ones.of[j] = 1;
  PetscCall(Combine(k, lengths, d, k->steps ? &ones : NULL, Array(k, SOLUTION)));
  PetscCall(Combine(k, &back, product, &ones, r));
  PetscCall(RecurrenceDot(k, r, r, &progress->last));
  k->steps++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A column that has broken down, or that is zero, stands still. */
static PetscReal Ratio(PetscReal numerator, PetscReal denominator)
{
  return IsPositive(numerator / denominator) ? numerator / denominator : 0;
}

static PetscErrorCode RunCG(FathomRecurrence *k, PetscBool primed, Progress *progress)
{
  void *const r = k->pc.b, *const p = Array(k, DIRECTION);
  FathomFactors rho  = {{0}}, next, alpha, beta;
  PetscBool     done = PETSC_FALSE;

  PetscFunctionBegin;
  while (k->steps < k->mostSteps && !done) {
    if (k->steps || !primed) PetscCall(k->pc.apply(k->pc.ctx, k->request, &k->z));
    PetscCall(RecurrenceDot(k, r, k->z, &next));
    for (int j = 0; j < RecurrenceWidth(k); j++) beta.of[j] = Ratio(next.of[j], rho.of[j]);
    rho = next;
    PetscCall(Combine(k, NULL, k->z, k->steps ? &beta : NULL, p));
    PetscCall(Multiply(k, p, k->pc.work));
    PetscCall(RecurrenceDot(k, p, k->pc.work, &next));
    for (int j = 0; j < RecurrenceWidth(k); j++) alpha.of[j] = Ratio(rho.of[j], next.of[j]);
    PetscCall(Step(k, &alpha, p, k->pc.work, r, progress));
    done = PETSC_TRUE;
    for (int j = 0; j < RecurrenceWidth(k); j++)
      done &= alpha.of[j] == 0 || progress->last.of[j] <= progress->goal.of[j];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product of the matrix with the preconditioned x, which becomes z. */
static PetscErrorCode Probe(FathomRecurrence *k, const void *x, void *product)
{
  PetscFunctionBegin;
  PetscCall(Combine(k, NULL, x, NULL, k->pc.b));
  PetscCall(k->pc.apply(k->pc.ctx, k->request, &k->z));
  PetscCall(Multiply(k, k->z, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Half a step of BiCGStab, whose lengths are the quotients. Its residuals may rise again, so a column stands still for good
  once it has arrived, broken down or run away. Says whether any still moves.
*/
static PetscErrorCode HalfStep(FathomRecurrence *k, const FathomFactors *numerators, FathomFactors *lengths,
                               const void *product, Progress *progress, PetscBool moves[], PetscBool *any)
{
  PetscFunctionBegin;
  for (int j = 0; j < RecurrenceWidth(k); j++) {
    moves[j] &= IsPositive(PetscAbsReal(numerators->of[j] / lengths->of[j]));
    lengths->of[j] = moves[j] ? numerators->of[j] / lengths->of[j] : 0;
  }
  PetscCall(Step(k, lengths, k->z, product, Array(k, RESIDUAL), progress));
  *any = PETSC_FALSE;
  for (int j = 0; j < RecurrenceWidth(k); j++) {
    const PetscReal last = progress->last.of[j];

    progress->peak.of[j] = PetscMax(progress->peak.of[j], last);
    moves[j] &= last > progress->goal.of[j] && last < 1e6 * progress->first.of[j];
    *any |= moves[j] && k->steps < k->mostSteps;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunBiCGStab(FathomRecurrence *k, Progress *progress)
{
  void *const r = Array(k, RESIDUAL), *const shadow = Array(k, SHADOW), *const p = Array(k, DIRECTION);
  void *const v = Array(k, PRODUCT), *const t = k->pc.work;
  FathomFactors rho = progress->first, next, alpha, beta, omega;
  PetscBool     moves[FATHOM_BUNDLE], any;

  PetscFunctionBegin;
  for (int j = 0; j < RecurrenceWidth(k); j++) moves[j] = PETSC_TRUE;
  for (Lent a = DIRECTION; a <= SHADOW; a++) PetscCall(Combine(k, NULL, k->pc.b, NULL, Array(k, a)));
  while (PETSC_TRUE) {
    PetscCall(Probe(k, p, v));
    PetscCall(RecurrenceDot(k, shadow, v, &alpha));
    PetscCall(HalfStep(k, &rho, &alpha, v, progress, moves, &any));
    if (!any) break;
    PetscCall(Probe(k, r, t));
    PetscCall(RecurrenceDot(k, t, r, &next));
    PetscCall(RecurrenceDot(k, t, t, &omega));
    PetscCall(HalfStep(k, &next, &omega, t, progress, moves, &any));
    if (!any) break;
    PetscCall(RecurrenceDot(k, shadow, r, &next));
    for (int j = 0; j < RecurrenceWidth(k); j++) {
      beta.of[j] = moves[j] ? next.of[j] / rho.of[j] * alpha.of[j] / omega.of[j] : 0;
      omega.of[j] *= -beta.of[j];
    }
    rho = next;
    PetscCall(Combine(k, &omega, v, &beta, p));
    for (int j = 0; j < RecurrenceWidth(k); j++) beta.of[j] = 1;
    PetscCall(Combine(k, NULL, r, &beta, p));
  }
  for (int j = 0; j < RecurrenceWidth(k); j++) {
    if (progress->last.of[j] > progress->first.of[j]) progress->last.of[j] = INFINITY;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecurrenceSolve(FathomRecurrence *k, PetscBool primed, const FathomFactors *asked,
                               FathomFactors *reached)
{
  const PetscReal epsilon  = k->pc.op->precision == FATHOM_PRECISION_SINGLE ? FLT_EPSILON : DBL_EPSILON;
  Progress        progress = {0};
  FathomFactors   sizes;

  PetscFunctionBegin;
  k->steps = 0;
  PetscCall(RecurrenceDot(k, k->pc.b, k->pc.b, &progress.first));
  for (int j = 0; j < RecurrenceWidth(k); j++) progress.goal.of[j] = PetscSqr(asked->of[j]) * progress.first.of[j];
  PetscCall(k->request.symmetric ? RunCG(k, primed, &progress) : RunBiCGStab(k, &progress));
  /* The matrix is scaled to entries near 1, so its rounding leaves a residual in proportion to the solution. */
  PetscCall(RecurrenceDot(k, Array(k, SOLUTION), Array(k, SOLUTION), &sizes));
  for (int j = 0; j < RecurrenceWidth(k); j++) {
    const PetscReal last = progress.last.of[j], hidden = PetscSqr(epsilon) * (sizes.of[j] + progress.peak.of[j]);

    if (PetscIsInfOrNanReal(last + hidden)) reached->of[j] = NAN;
    else reached->of[j] = PetscSqrtReal(Ratio(PetscMax(last, hidden), progress.first.of[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
