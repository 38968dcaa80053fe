/*
  Solves for one column, or for those of a bundle side by side, by passes in the precision of the preconditioner. Each pass
  gains some digits on the true residuals, which are computed in double precision. A column that a pass does not improve
  is left to the solver's own iteration, which then also says why.
*/
#include "src/ksp/passes.h"
#include "src/ksp/fixed.h"
#include "src/ksp/loose.h"
#include "src/linalg/array.h"
#include "src/linalg/queue.h"
#include "src/sys/stack.h"
#include "src/linalg/many.h"
#include <fathom/fusedcg.h>
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

/* A bundle costs about as much as so many vectors, and a solve holds up to so many beside those that it is lent. */
enum { FEWEST_COLUMNS = 5, MOST_BUNDLES = 10, MOST_STEPS = 200 };

typedef struct {
  KSP              ksp;
  FathomRecurrence k;
  PetscReal        rtol;
  int              width;               /* 1, or that of a bundle */
  PetscBool        plain;               /* the residual is tested, and not the preconditioned one */
  Vec              open[FATHOM_BUNDLE]; /* the solutions that have neither converged nor stalled */

  Vec           residual; /* or NULL until it is needed, which in a loose solve it seldom is */
  PetscBool     stalled[FATHOM_BUNDLE];
  FathomFactors units, goals, norms; /* each residual is loaded times its unit */
} Solve;

static PetscErrorCode Load(const Solve *s, const Vec loads[])
{
  const FathomOperator op = s->k.pc.op;

  if (s->width > 1) return BundleLoad(op->precision, op->m, &s->units, loads, s->k.pc.b);
  return loads[0] ? ArrayLoadVec(op->precision, s->units.of[0], loads[0], s->k.pc.b)
                  : KernelMemzero(s->k.pc.b, op->m * SizeOfPrecision(op->precision));
}

/* Adds the result of a pass to the open solutions. */
static PetscErrorCode Collect(Solve *s)
{
  const FathomOperator op = s->k.pc.op;

  for (int j = 0; j < s->width; j++) s->units.of[j] = s->k.pc.scale / s->units.of[j];
  if (s->width > 1) return BundleAddTo(op->precision, op->m, &s->units, s->k.pc.lent, s->open);
  return s->open[0] ? ArrayAddToVec(op->precision, s->units.of[0], s->k.pc.lent, s->open[0]) : PETSC_SUCCESS;
}

static PetscErrorCode ComputeResidual(const Solve *s, Vec b, Vec x, Vec r)
{
  Mat A;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &A, NULL));
  PetscCall(s->k.request.transpose ? MatMultTranspose(A, x, r) : MatMultMany_Internal(A, 1, &x, &r));
  PetscCall(VecAYPX(r, -1, b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Loads the residuals of the open columns, or their right-hand sides, and measures them. A plain solve gets no z. */
static PetscErrorCode Measure(Solve *s, const Vec b[], PetscBool residuals, FathomFactors *norms)
{
  const PetscBool byColumns = (PetscBool)(residuals && s->width > 1); /* so that all pass through one vector */
  Vec             loads[FATHOM_BUNDLE] = {NULL};

  PetscFunctionBegin;
  if (residuals && !s->residual && s->ksp->nwork)
    PetscCall(PetscObjectReference((PetscObject)(s->residual = s->ksp->work[0])));
  if (residuals && !s->residual) PetscCall(VecDuplicate(b[0], &s->residual));
  if (byColumns) PetscCall(KernelMemzero(s->k.pc.b, BundleBytes(s->k.pc.op->precision, s->k.pc.op->m)));
  for (int j = 0; j < s->width; j++) {
    norms->of[j] = 0;
    if (!s->open[j]) continue;
    loads[j] = residuals ? s->residual : b[j];
    if (residuals) PetscCall(ComputeResidual(s, b[j], s->open[j], loads[j]));
    PetscCall(VecNorm(loads[j], NORM_2, &norms->of[j]));
    s->units.of[j] = UnitScale(norms->of[j]);
    if (PetscIsInfOrNanReal(norms->of[j])) loads[j] = NULL;
    else if (byColumns) PetscCall(BundleSetColumn(s->k.pc.op->precision, j, s->units.of[j], loads[j], s->k.pc.b));
  }
  if (!byColumns) PetscCall(Load(s, loads));
  if (s->plain) PetscFunctionReturn(PETSC_SUCCESS);
  FathomFactors squares;

  PetscCall(s->k.pc.apply(s->k.pc.ctx, s->k.request, &s->k.z));
  const PetscBool natural = (PetscBool)(s->ksp->normtype == KSP_NORM_NATURAL);

  PetscCall(RecurrenceDot(&s->k, natural ? s->k.pc.b : s->k.z, s->k.z, &squares));
  for (int j = 0; j < s->width; j++) {
    if (loads[j])
      norms->of[j] = PetscSqrtReal(squares.of[j] * (natural ? 1 : s->k.pc.scale) * s->k.pc.scale) / s->units.of[j];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the factors by which the residuals have surely fallen. */
static PetscErrorCode Iterate(Solve *s, const FathomFactors *asked, FathomFactors *reached)
{
  PetscFunctionBegin;
  PetscCall(RecurrenceSolve(&s->k, (PetscBool)!s->plain, asked, reached));
  s->ksp->its += s->k.steps;
  s->ksp->totalits += s->k.steps;
  for (int j = 0; j < s->width; j++) {
    if (PetscIsInfOrNanReal(reached->of[j]) && s->open[j]) s->stalled[j] = PETSC_TRUE, s->open[j] = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Closes the columns that have converged or stalled, and gives what the others are to gain in the next pass. */
static PetscBool Review(Solve *s, const FathomFactors *norms, FathomFactors *factors)
{
  const PetscReal most = s->k.pc.op->precision == FATHOM_PRECISION_SINGLE ? FATHOM_SINGLE_GAIN : 1e-13;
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
static PetscBool Close(Solve *s, const FathomFactors *asked, const FathomFactors *reached)
{
  PetscBool any = PETSC_FALSE;

  for (int j = 0; j < s->width; j++) {
    if (reached->of[j] <= asked->of[j] && asked->of[j] * s->norms.of[j] <= 1.01 * s->goals.of[j]) s->open[j] = NULL;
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
  FathomFactors   loads, norms, asked, reached;

  PetscFunctionBegin;
  for (int j = 0; j < s->width; j++) s->open[j] = j < n ? x[j] : NULL;
  for (int j = 0; j < n && !warm; j++) PetscCall(VecZeroEntries(x[j]));
  PetscCall(Begin(s, b, &loads, &norms));
  for (int j = 0; j < s->width; j++) {
    s->goals.of[j] = PetscIsInfOrNanReal(loads.of[j]) ? -1 : PetscMax(s->rtol * loads.of[j], s->ksp->abstol);
    s->norms.of[j] = INFINITY;
  }
  while (Review(s, &norms, &asked)) {
    PetscCall(Iterate(s, &asked, &reached));
    PetscCall(Collect(s));
    if (!Close(s, &asked, &reached)) break;
    PetscCall(Measure(s, b, PETSC_TRUE, &norms));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPTakesBundles_Internal(KSP ksp, PetscBool *takes)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, takes, KSPFUSEDCG, KSPFGMRES, ""));
  if (*takes) PetscCall(PCMayOffer_Internal(pc, takes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a solver that nobody watches, and that tests as it does by default, has its iterations replaced. */
static PetscErrorCode Suits(KSP ksp, PetscBool *suits)
{
  PetscFunctionBegin;
  PetscCall(KSPTakesBundles_Internal(ksp, suits));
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
    *pays = (PetscBool)(available / (MOST_BUNDLES + s->k.request.nLent) >= BundleBytes(FATHOM_PRECISION_DOUBLE, n));
  }
  if (s->ksp->pc->failedreason) *pays = PETSC_FALSE;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, pays, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)s->ksp)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves no function to apply if there is none for this width. */
static PetscErrorCode GetOffer(Solve *s, PetscBool bundled, PetscBool transpose, Vec like)
{
  PetscBool symmetric, suits;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)s->ksp, KSPFUSEDCG, &symmetric));
  s->k     = (FathomRecurrence){.comm      = PetscObjectComm((PetscObject)s->ksp),
                                .request   = RecurrenceRequest(bundled, symmetric, transpose),
                                .mostSteps = MOST_STEPS};
  s->width = RecurrenceWidth(&s->k);
  /* On one column, BiCGStab is no faster than FGMRES. */
  if (!bundled && !symmetric) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Suits(s->ksp, &suits));
  if (suits) PetscCall(Pays(s, like, &suits));
  if (suits) PetscCall(PCGetOffer_Internal(s->ksp->pc, s->k.request, &s->k.pc));
  if (s->k.pc.apply && !bundled && s->k.pc.op->precision == FATHOM_PRECISION_DOUBLE) s->k.pc.apply = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char fixedKey[] = "FathomFixedSteps";

/* Those of an eigensolver's first blocks, whose large products magnify any difference between their maps. */
enum { FIRST_SOLVES = 8 };

PetscErrorCode KSPFixSteps_Internal(KSP ksp, PetscReal rtol, PetscBool *fixes)
{
  FathomFixedSteps *fixed;

  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)ksp, fixedKey, NULL));
  *fixes = PETSC_FALSE;
  if (rtol >= FATHOM_SINGLE_GAIN) PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPFUSEDCG, fixes));
  if (*fixes) PetscCall(Suits(ksp, fixes));
  if (!*fixes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&fixed));
  fixed->rtol = rtol;
  PetscCall(PetscObjectContainerCompose((PetscObject)ksp, fixedKey, fixed, PetscCtxDestroyDefault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveByFixedSteps(KSP ksp, FathomFixedSteps *fixed, PetscBool transpose, PetscInt n,
                                        const Vec b[], const Vec x[], PetscBool *converged)
{
  Solve s = {.ksp = ksp};

  PetscFunctionBegin;
  PetscCall(GetOffer(&s, PETSC_TRUE, PETSC_FALSE, b[0]));
  *converged = (PetscBool)(s.k.pc.apply && s.k.request.symmetric);
  for (PetscInt first = 0; first < n && *converged; first += s.width) {
    CallOn(s.k.pc.onHost,
           FixedStepsSolve(fixed, &s.k, transpose, PetscMin(n - first, s.width), b + first, x + first, converged));
    ksp->totalits += ksp->its = s.k.steps;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsUnsymmetric(KSP ksp, PetscBool *unsymmetric)
{
  PetscBool known, symmetric;
  Mat       A;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  *unsymmetric = (PetscBool) !(known && symmetric);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPSolveMany_Internal(KSP ksp, PetscReal rtol, PetscBool transpose, PetscInt n, const Vec b[],
                                     const Vec x[], KSPConvergedReason *reason)
{
  Solve             s = {.ksp = ksp, .rtol = PetscMax(rtol, ksp->rtol)};
  FathomFixedSteps *fixed;
  PetscLogEvent     event;

  PetscFunctionBegin;
  *reason = KSP_CONVERGED_RTOL;
  PetscCall(PetscLogEventRegister("KSPSolveBundle", KSP_CLASSID, &event));
  PetscCall(PetscObjectContainerQuery((PetscObject)ksp, fixedKey, &fixed));
  if (n && fixed && fixed->rtol == rtol) {
    PetscBool converged;

    PetscCall(PetscLogEventBegin(event, ksp, 0, 0, 0));
    PetscCall(SolveByFixedSteps(ksp, fixed, transpose, n, b, x, &converged));
    PetscCall(PetscLogEventEnd(event, ksp, 0, 0, 0));
    ksp->reason = *reason = converged ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
    if (converged || fixed->nSolves < FIRST_SOLVES) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PetscInfo(ksp, "Fixed steps have served for %" PetscInt_FMT " solves\n", fixed->nSolves));
    fixed->rtol = NAN;
    *reason     = KSP_CONVERGED_RTOL;
  }
  if (transpose) PetscCall(IsUnsymmetric(ksp, &transpose));
  for (PetscInt first = 0, taken; first < n; first += taken) {
    s.k.pc.apply = NULL;
    if (n - first >= FEWEST_COLUMNS) PetscCall(GetOffer(&s, PETSC_TRUE, transpose, b[0]));
    if (!s.k.pc.apply) PetscCall(GetOffer(&s, PETSC_FALSE, transpose, b[0]));
    taken = PetscMin(n - first, s.width);
    if (s.k.pc.apply) {
      s.plain  = (PetscBool)(rtol > 1e-6 || ksp->normtype == KSP_NORM_UNPRECONDITIONED);
      ksp->its = 0;
      PetscCall(PetscLogEventBegin(event, ksp, 0, 0, 0));
      CallOn(s.k.pc.onHost, SolveBundle(&s, taken, b + first, x + first));
      PetscCall(PetscLogEventEnd(event, ksp, 0, 0, 0));
      ksp->reason = KSP_CONVERGED_RTOL;
    }
    for (PetscInt j = 0; j < taken; j++) {
      KSPConvergedReason own = KSP_CONVERGED_RTOL;

      if (!s.k.pc.apply || s.stalled[j])
        PetscCall(KSPSolveTo_Internal(ksp, rtol, transpose, b[first + j], x[first + j], &own));
      if (own < 0) *reason = own;
    }
  }
  PetscCall(VecDestroy(&s.residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}
