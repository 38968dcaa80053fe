/*
  Conjugate gradients on one column, or on those of a bundle side by side, in the precision of the preconditioner. Each pass
  gains some digits on the true residuals, which are computed in double precision. A column that a pass does not improve
  is left to the solver's own iteration, which then also says why.
*/
#include "src/ksp/bundlecg.h"
#include "src/ksp/loose.h"
#include "src/linalg/array.h"
#include "src/linalg/queue.h"
#include "src/sys/stack.h"
#include <fathom/fusedcg.h>
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <float.h>

/* A bundle costs about as much as so many vectors, and a solve holds up to so many bundles. */
enum { FEWEST_COLUMNS = 5, MOST_BUNDLES = 12, MOST_STEPS = 200 };

typedef struct {
  KSP               ksp;
  FathomBundleOffer pc;
  PetscReal         rtol;
  int               width;               /* 1, or that of a bundle */
  PetscBool         plain;               /* the residual is tested, and not the preconditioned one */
  void             *z;                   /* the preconditioned residual, which is NULL on a rank without rows */
  Vec               open[FATHOM_BUNDLE]; /* the solutions that have neither converged nor stalled */

  PetscBool     stalled[FATHOM_BUNDLE];
  FathomFactors units, goals, norms; /* each residual is loaded times its unit */
} Solve;

static PetscErrorCode Dot(const Solve *s, const void *x, const void *y, FathomFactors *dots)
{
  const FathomOperator op = s->pc.op;

  PetscFunctionBegin;
  PetscCall(s->width > 1 ? BundleDot(op->precision, op->m, x, y, dots)
                         : ArrayDot(op->precision, op->m, NULL, x, y, dots->of));
  PetscCallMPI(
    MPIU_Allreduce(MPI_IN_PLACE, dots->of, s->width, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)s->ksp)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As BundleCombine(). */
static PetscErrorCode Combine(const Solve *s, const FathomFactors *alpha, const void *x, const FathomFactors *beta,
                              void *y)
{
  const FathomOperator op = s->pc.op;

  if (s->width > 1) return BundleCombine(op->precision, op->m, alpha, x, beta, y);
  return ArrayCombine(op->precision, op->m, alpha ? alpha->of[0] : 1, x, beta ? beta->of[0] : 0, beta ? y : x, y);
}

static PetscErrorCode Load(const Solve *s, const Vec loads[])
{
  const FathomOperator op = s->pc.op;

  if (s->width > 1) return BundleLoad(op->precision, op->m, &s->units, loads, s->pc.b);
  return loads[0] ? ArrayLoadVec(op->precision, s->units.of[0], loads[0], s->pc.b)
                  : KernelMemzero(s->pc.b, op->m * SizeOfPrecision(op->precision));
}

/* Adds the result of a pass to the open solutions. */
static PetscErrorCode Collect(Solve *s)
{
  const FathomOperator op = s->pc.op;

  for (int j = 0; j < s->width; j++) s->units.of[j] = s->pc.scale / s->units.of[j];
  if (s->width > 1) return BundleAddTo(op->precision, op->m, &s->units, s->pc.x, s->open);
  return s->open[0] ? ArrayAddToVec(op->precision, s->units.of[0], s->pc.x, s->open[0]) : PETSC_SUCCESS;
}

/* Loads the residuals of the open columns, or their right-hand sides, and measures them. A plain solve gets no z. */
static PetscErrorCode Measure(Solve *s, const Vec b[], PetscBool residuals, FathomFactors *norms)
{
  const PetscBool byColumns = (PetscBool)(residuals && s->width > 1); /* so that all pass through one vector */
  Vec             loads[FATHOM_BUNDLE] = {NULL};
  Mat             A;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &A, NULL));
  if (byColumns) PetscCall(KernelMemzero(s->pc.b, BundleBytes(s->pc.op->precision, s->pc.op->m)));
  for (int j = 0; j < s->width; j++) {
    norms->of[j] = 0;
    if (!s->open[j]) continue;
    loads[j] = residuals ? s->ksp->work[0] : b[j];
    if (residuals) PetscCall(MatResidual(A, b[j], s->open[j], loads[j]));
    PetscCall(VecNorm(loads[j], NORM_2, &norms->of[j]));
    s->units.of[j] = UnitScale(norms->of[j]);
    if (PetscIsInfOrNanReal(norms->of[j])) loads[j] = NULL;
    else if (byColumns) PetscCall(BundleSetColumn(s->pc.op->precision, j, s->units.of[j], loads[j], s->pc.b));
  }
  if (!byColumns) PetscCall(Load(s, loads));
  if (s->plain) PetscFunctionReturn(PETSC_SUCCESS);
  FathomFactors squares;

  PetscCall(s->pc.apply(s->pc.ctx, (PetscBool)(s->width > 1), &s->z));
  const PetscBool natural = (PetscBool)(s->ksp->normtype == KSP_NORM_NATURAL);

  PetscCall(Dot(s, natural ? s->pc.b : s->z, s->z, &squares));
  for (int j = 0; j < s->width; j++) {
    if (loads[j])
      norms->of[j] = PetscSqrtReal(squares.of[j] * (natural ? 1 : s->pc.scale) * s->pc.scale) / s->units.of[j];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A column that has broken down, or that is zero, stands still. */
static PetscReal Ratio(PetscReal numerator, PetscReal denominator)
{
  return IsPositive(numerator / denominator) ? numerator / denominator : 0;
}

/* Iterates until each residual has fallen by its factor, and clears the factors of those that surely have. */
static PetscErrorCode Iterate(Solve *s, FathomFactors *factors)
{
  const FathomOperator op      = s->pc.op;
  const PetscReal      epsilon = op->precision == FATHOM_PRECISION_SINGLE ? FLT_EPSILON : DBL_EPSILON;
  FathomFactors        first, squares, sizes, rho = {{0}}, next, alpha, beta, ones;
  PetscBool            done = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Dot(s, s->pc.b, s->pc.b, &first));
  for (int k = 0; k < PetscMin(MOST_STEPS, s->ksp->max_it) && !done; k++) {
    if (k || s->plain) PetscCall(s->pc.apply(s->pc.ctx, (PetscBool)(s->width > 1), &s->z));
    PetscCall(Dot(s, s->pc.b, s->z, &next));
    for (int j = 0; j < s->width; j++) beta.of[j] = Ratio(next.of[j], rho.of[j]), ones.of[j] = 1;
    rho = next;
    PetscCall(Combine(s, NULL, s->z, k ? &beta : NULL, s->pc.p));
    PetscCall((s->width > 1 ? OperatorMultBundle : op->mult)(op, s->pc.p, s->pc.work));
    PetscCall(Dot(s, s->pc.p, s->pc.work, &next));
    for (int j = 0; j < s->width; j++) beta.of[j] = -(alpha.of[j] = Ratio(rho.of[j], next.of[j]));
    PetscCall(Combine(s, &alpha, s->pc.p, k ? &ones : NULL, s->pc.x));
    PetscCall(Combine(s, &beta, s->pc.work, &ones, s->pc.b));
    PetscCall(Dot(s, s->pc.b, s->pc.b, &squares));
    done = PETSC_TRUE;
    for (int j = 0; j < s->width; j++)
      done &= alpha.of[j] == 0 || squares.of[j] <= PetscSqr(factors->of[j]) * first.of[j];
    s->ksp->its++;
    s->ksp->totalits++;
  }
  /* The matrix is scaled to entries near 1, so its rounding leaves a residual in proportion to the solution. */
  PetscCall(Dot(s, s->pc.x, s->pc.x, &sizes));
  for (int j = 0; j < s->width; j++) {
    if (PetscMax(squares.of[j], PetscSqr(epsilon) * sizes.of[j]) <= PetscSqr(factors->of[j]) * first.of[j])
      factors->of[j] = 0;
    if (PetscIsInfOrNanReal(squares.of[j]) && s->open[j]) s->stalled[j] = PETSC_TRUE, s->open[j] = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Closes the columns that have converged or stalled, and gives what the others are to gain in the next pass. */
static PetscBool Review(Solve *s, const FathomFactors *norms, FathomFactors *factors)
{
  const PetscReal most = s->pc.op->precision == FATHOM_PRECISION_SINGLE ? FATHOM_SINGLE_GAIN : 1e-13;
  PetscBool       any  = PETSC_FALSE;

  for (int j = 0; j < s->width; j++) {
    factors->of[j] = 1;
    if (!s->open[j]) continue;
    s->stalled[j] = (PetscBool) !(norms->of[j] <= s->goals.of[j] || norms->of[j] < s->norms.of[j] / 10);
    if (s->stalled[j] || norms->of[j] <= s->goals.of[j]) s->open[j] = NULL;
    else factors->of[j] = PetscMax((s->plain ? 1 : 0.5) * s->goals.of[j] / norms->of[j], most);
    any |= s->open[j] != NULL;
  }
  s->norms = *norms;
  return any;
}

/* A pass that was asked for less than it can gain, and has gained that, needs no check. */
static PetscBool Close(Solve *s, const FathomFactors *asked, const FathomFactors *left)
{
  PetscBool any = PETSC_FALSE;

  for (int j = 0; j < s->width; j++) {
    if (left->of[j] == 0 && asked->of[j] * s->norms.of[j] <= 1.01 * s->goals.of[j]) s->open[j] = NULL;
    any |= s->open[j] != NULL;
  }
  return any;
}

/*
  Gives the norms of the right-hand sides, and loads the first residuals. A preconditioned right-hand side is about the
  solution, so a good guess tells its norm without a further application.
*/
static PetscErrorCode Begin(Solve *s, const Vec b[], FathomFactors *loads, FathomFactors *norms)
{
  const PetscBool warm = (PetscBool)!s->ksp->guess_zero;
  PetscBool       near = (PetscBool)(warm && !s->plain && s->ksp->normtype == KSP_NORM_PRECONDITIONED);

  PetscFunctionBegin;
  *loads = (FathomFactors){{0}};
  if (near) PetscCall(Measure(s, b, PETSC_TRUE, norms));
  for (int j = 0; j < s->width && s->open[j] && near; j++) {
    PetscCall(VecNorm(s->open[j], NORM_2, &loads->of[j]));
    loads->of[j] -= norms->of[j];
    near = (PetscBool)(loads->of[j] > norms->of[j]);
  }
  if (near) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Measure(s, b, PETSC_FALSE, loads));
  *norms = *loads;
  if (warm) PetscCall(Measure(s, b, PETSC_TRUE, norms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBundle(Solve *s, PetscInt n, const Vec b[], const Vec x[])
{
  const PetscBool warm = (PetscBool)!s->ksp->guess_zero;
  FathomFactors   loads, norms, asked, left;

  PetscFunctionBegin;
  for (int j = 0; j < s->width; j++) s->open[j] = j < n ? x[j] : NULL;
  for (int j = 0; j < n && !warm; j++) PetscCall(VecZeroEntries(x[j]));
  PetscCall(Begin(s, b, &loads, &norms));
  for (int j = 0; j < s->width; j++) {
    s->goals.of[j] = PetscIsInfOrNanReal(loads.of[j]) ? -1 : PetscMax(s->rtol * loads.of[j], s->ksp->abstol);
    s->norms.of[j] = INFINITY;
  }
  while (Review(s, &norms, &asked)) {
    left = asked;
    PetscCall(Iterate(s, &left));
    PetscCall(Collect(s));
    if (!Close(s, &asked, &left)) break;
    PetscCall(Measure(s, b, PETSC_TRUE, &norms));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a solver that nobody watches, and that tests as it does by default, has its iterations replaced. */
static PetscErrorCode Suits(KSP ksp, PetscBool *suits)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPFUSEDCG, suits));
  if (ksp->numbermonitors || ksp->convergedreasonviewer || ksp->view || ksp->converged != KSPConvergedDefault ||
      ksp->max_it < MOST_STEPS)
    *suits = PETSC_FALSE;
  if (!*suits) PetscFunctionReturn(PETSC_SUCCESS);
  CallNested(KSPSetUp(ksp));
  *suits = (PetscBool)(ksp->normtype != KSP_NORM_NONE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Bundles need room. A device would wait for three sums in each iteration on one column, where KSPFUSEDCG has one. */
static PetscErrorCode Pays(const Solve *s, Vec like, PetscBool *pays)
{
  size_t    available;
  PetscInt  n;
  PetscBool defers;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(like, &n));
  PetscCall(QueueDefers(&defers));
  *pays = (PetscBool)(!defers && PetscMemTypeHost(KernelMemType()));
  if (s->width > 1) {
    PetscCall(MemoryAvailable(&available));
    *pays = (PetscBool)(available / MOST_BUNDLES >= BundleBytes(FATHOM_PRECISION_DOUBLE, n));
  }
  if (s->ksp->pc->failedreason) *pays = PETSC_FALSE;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, pays, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)s->ksp)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCGetOffer_Internal(PC pc, PetscBool bundled, FathomBundleOffer *offer)
{
  FathomOfferBundlesFn *ask;
  PetscObject           holder = (PetscObject)pc;
  PetscBool             matrix;

  PetscFunctionBegin;
  *offer = (FathomBundleOffer){0};
  PetscCall(PetscObjectTypeCompare(holder, PCMAT, &matrix));
  if (matrix) holder = (PetscObject)pc->pmat;
  PetscCall(PetscObjectQueryFunction(holder, FATHOM_OFFER_BUNDLES, &ask));
  /* A preconditioner that is reused may have a copy of an older matrix. */
  if (ask && !pc->reusepreconditioner) PetscCall(ask(holder, bundled, offer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves no function to apply if there is none for this width. */
static PetscErrorCode GetOffer(Solve *s, int width, Vec like)
{
  PetscBool suits;

  PetscFunctionBegin;
  s->pc    = (FathomBundleOffer){0};
  s->width = width;
  PetscCall(Suits(s->ksp, &suits));
  if (suits) PetscCall(Pays(s, like, &suits));
  if (suits) PetscCall(PCGetOffer_Internal(s->ksp->pc, (PetscBool)(width > 1), &s->pc));
  if (s->pc.apply && width == 1 && s->pc.op->precision == FATHOM_PRECISION_DOUBLE) s->pc.apply = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPSolveMany_Internal(KSP ksp, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[],
                                     KSPConvergedReason *reason)
{
  Solve         s = {.ksp = ksp, .rtol = PetscMax(rtol, ksp->rtol)};
  PetscLogEvent event;

  PetscFunctionBegin;
  *reason = KSP_CONVERGED_RTOL;
  PetscCall(PetscLogEventRegister("KSPSolveBundle", KSP_CLASSID, &event));
  for (PetscInt first = 0, taken; first < n; first += taken) {
    s.pc.apply = NULL;
    if (n - first >= FEWEST_COLUMNS) PetscCall(GetOffer(&s, FATHOM_BUNDLE, b[0]));
    if (!s.pc.apply) PetscCall(GetOffer(&s, 1, b[0]));
    taken = PetscMin(n - first, s.width);
    if (s.pc.apply) {
      s.plain  = (PetscBool)(rtol > 1e-6 || ksp->normtype == KSP_NORM_UNPRECONDITIONED);
      ksp->its = 0;
      PetscCall(PetscLogEventBegin(event, ksp, 0, 0, 0));
      CallOn(s.pc.onHost, SolveBundle(&s, taken, b + first, x + first));
      PetscCall(PetscLogEventEnd(event, ksp, 0, 0, 0));
      ksp->reason = KSP_CONVERGED_RTOL;
    }
    for (PetscInt j = 0; j < taken; j++) {
      KSPConvergedReason own = KSP_CONVERGED_RTOL;

      if (!s.pc.apply || s.stalled[j])
        PetscCall(KSPSolveTo_Internal(ksp, rtol, PETSC_FALSE, b[first + j], x[first + j], &own));
      if (own < 0) *reason = own;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
