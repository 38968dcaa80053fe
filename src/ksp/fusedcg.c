/*
  KSPFUSEDCG. It multiplies the preconditioned residual by the matrix, and gets the product of the direction from a
  recurrence, so that all inner products of an iteration can be summed together.

  Y. Notay and A. Napov, A massively parallel solver for discrete Poisson-like problems, J. Comput. Phys. 281 (2015).
*/
#include "src/ksp/fusedcg.h"
#include "src/ksp/passes.h"
#include "src/ksp/loose.h"
#include "src/ksp/rounding.h"
#include "src/linalg/queue.h"
#include "src/sys/protect.h"
#include <fathom/element.h>
#include <fathom/fusedcg.h>
#include <petsc/private/kspimpl.h>

FATHOM_INTERN PetscErrorCode KSPCreate_FusedCG(KSP ksp);

enum { N_WORK = 5 };

typedef struct {
  PetscBool spares; /* the last cycle, by another norm */

  /* The state in which an update, of this solve or an earlier one, has left w zero */
  PetscObjectId    id;
  PetscObjectState state;
} KSP_FusedCG;

typedef struct {
  Vec       vecs[FUSED_VECTORS];
  PetscBool onHost;
  PetscBool adds;           /* the matrix would clear w in a pass of its own, which the update spares it */
  PetscBool multiplies;     /* the pass of the sums does the product too */
  PetscBool tested;         /* the norm of this residual */
  PetscReal length;         /* its 2-norm, if an earlier reduction has given it; or 0 */
  PetscReal rate;           /* by which the last iteration reduced the norm */
  PetscReal rho, curvature; /* r.z and p.s of the last iteration */
} Iteration;

/* KSPConvergedDefault() would create a vector at each solve from a guess, for the norm of the preconditioned load. */
static PetscErrorCode TestGuess(KSP ksp, const Iteration *it, PetscReal norm, PetscBool *tested)
{
  const KSPConvergedDefaultCtx *ctx = ksp->cnvP;
  PetscReal                     load;

  PetscFunctionBegin;
  *tested = (PetscBool)(!ksp->its && !ksp->guess_zero && ksp->normtype == KSP_NORM_PRECONDITIONED &&
                        ksp->converged == KSPConvergedDefault && !ctx->initialrtol && !ctx->mininitialrtol &&
                        ksp->max_it > 1 && !ksp->min_it && ksp->chknorm < 0);
  if (!*tested) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSP_PCApply(ksp, ksp->vec_rhs, it->vecs[FUSED_P]));
  PetscCall(VecNorm(it->vecs[FUSED_P], NORM_2, &load));
  ksp->rnorm0 = load != 0 ? load : norm;
  ksp->ttol   = PetscMax(ksp->rtol * ksp->rnorm0, ksp->abstol);
  PetscCall(KSPConvergedDefault(ksp, 1, norm, &ksp->reason, ksp->cnvP)); /* which then leaves these two alone */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets ksp->reason if the solve ends at this residual. */
static PetscErrorCode Test(KSP ksp, Iteration *it, PetscReal norm)
{
  PetscBool tested;

  PetscFunctionBegin;
  KSPCheckNorm(ksp, norm);
  it->rate   = ksp->its && ksp->rnorm > 0 ? norm / ksp->rnorm : 1;
  it->tested = PETSC_TRUE;
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall(TestGuess(ksp, it, norm, &tested));
  if (!tested) PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes z and w, and the sums. A preconditioned norm that is likely to be the last does not wait for w. */
static PetscErrorCode Measure(KSP ksp, Iteration *it, PetscBool failed, PetscReal sums[])
{
  const PetscBool       plain = (PetscBool)(ksp->normtype == KSP_NORM_UNPRECONDITIONED);
  const Vec            *vecs  = it->vecs;
  const PetscObject     w     = (PetscObject)vecs[FUSED_W];
  const KSP_FusedCG    *cg    = ksp->data;
  FathomPCExpectNormFn *expect;
  PetscReal             norm;
  Mat                   A;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)ksp->pc, FATHOM_PC_EXPECT_NORM, &expect));
  if (expect && IsPositive(it->length)) PetscCall(expect(ksp->pc, it->length));
  PetscCall(KSP_PCApply(ksp, vecs[FUSED_R], vecs[FUSED_Z]));
  if (ksp->normtype == KSP_NORM_PRECONDITIONED && ksp->its && it->rate * ksp->rnorm <= ksp->ttol) {
    PetscCall(VecNorm(vecs[FUSED_Z], NORM_2, &norm));
    PetscCall(Test(ksp, it, norm));
    if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  if (it->adds && cg->id == w->id && cg->state == w->state)
    PetscCall(MatMultAdd(A, vecs[FUSED_Z], vecs[FUSED_W], vecs[FUSED_W]));
  else if (!it->multiplies) PetscCall(KSP_MatMult(ksp, A, vecs[FUSED_Z], vecs[FUSED_W]));
  CallOn(it->onHost, KSPFusedCGSum_Internal(it->multiplies ? A : NULL, vecs, (PetscBool)(ksp->its == 0),
                                            (PetscBool)(plain || expect), sums));
  if (failed) sums[FUSED_RZ] = INFINITY;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, FUSED_SUMS, MPIU_REAL, MPIU_SUM, PetscObjectComm((PetscObject)ksp)));
  KSPCheckDot(ksp, sums[FUSED_RZ] + sums[FUSED_ZW]);
  if (it->tested) PetscFunctionReturn(PETSC_SUCCESS);
  norm = sums[plain ? FUSED_RR : ksp->normtype == KSP_NORM_NATURAL ? FUSED_RZ : FUSED_ZZ];
  PetscCall(Test(ksp, it, ksp->normtype == KSP_NORM_NONE ? 0 : PetscSqrtReal(PetscAbsReal(norm))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The 2-norm of r - alpha (w + beta s), or 0 if its terms cancel so that fewer than four digits are left. */
static PetscReal PredictLength(const PetscReal sums[], PetscReal alpha, PetscReal beta)
{
  const PetscReal terms  = sums[FUSED_RR] + alpha * (alpha * (sums[FUSED_WW] + beta * beta * sums[FUSED_SS]));
  const PetscReal square = terms + 2 * alpha * (alpha * beta * sums[FUSED_WS] - sums[FUSED_RW] - beta * sums[FUSED_RS]);

  return square > 1e-10 * terms ? PetscSqrtReal(square) : 0;
}

/* As in KSPCG, the matrix and the preconditioner may be negative definite. */
static PetscErrorCode Advance(KSP ksp, Iteration *it, const PetscReal sums[])
{
  KSP_FusedCG      *cg    = ksp->data;
  const PetscObject w     = (PetscObject)it->vecs[FUSED_W];
  const PetscBool   first = (PetscBool)(ksp->its == 0);
  const PetscReal   rho = sums[FUSED_RZ], beta = first ? 0 : -sums[FUSED_ZS] / it->curvature;
  const PetscReal   curvature = sums[FUSED_ZW] + beta * sums[FUSED_ZS];

  PetscFunctionBegin;
  if (rho == 0) ksp->reason = sums[FUSED_ZZ] == 0 ? KSP_CONVERGED_ATOL : KSP_DIVERGED_INDEFINITE_PC;
  else if (!first && (rho < 0) != (it->rho < 0)) ksp->reason = KSP_DIVERGED_INDEFINITE_PC;
  else if (curvature == 0 || (!first && (curvature < 0) != (it->curvature < 0)))
    ksp->reason = ksp->converged_neg_curve ? KSP_CONVERGED_NEG_CURVE : KSP_DIVERGED_INDEFINITE_MAT;
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  CallOn(it->onHost, KSPFusedCGUpdate_Internal(it->vecs, first, it->adds, rho / curvature, beta));
  cg->id    = it->adds ? w->id : 0;
  cg->state = w->state;
  ksp->its++;
  it->vecs[FUSED_R] = it->vecs[FUSED_NEXT];
  it->rho           = rho;
  it->curvature     = curvature;
  it->length        = PredictLength(sums, rho / curvature, beta);
  it->tested        = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix of up to a million entries stays in a card's cache, where a thread a row costs less than another launch. */
static PetscErrorCode ChooseProduct(KSP ksp, Mat A, Iteration *it)
{
  FathomPrecision precision = FATHOM_PRECISION_DOUBLE;
  PetscBool       defers, kokkos, host;
  MatInfo         info;

  PetscFunctionBegin;
  if (ksp->transpose_solve) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATELEMENT, &it->adds));
  if (it->adds) PetscCall(MatElementGetPrecision(A, &precision));
  if (precision == FATHOM_PRECISION_SINGLE) it->adds = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQAIJKOKKOS, &kokkos));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQAIJ, &host));
  CallOn(it->onHost, QueueDefers(&defers));
  if (!defers || !(kokkos || (host && (PetscMemTypeHost(KernelMemType()) || Protects()))))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  it->multiplies = (PetscBool)(info.nz_used <= 1e6);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_FusedCG(KSP ksp)
{
  PetscFunctionBegin;
  if (ksp->nwork < N_WORK) PetscCall(KSPSetWorkVecs(ksp, N_WORK));
  const Vec *work   = ksp->work;
  PetscBool  failed = (PetscBool)(ksp->reason == KSP_DIVERGED_PC_FAILED); /* perhaps on this rank alone */
  Iteration  it     = {.vecs = {ksp->vec_rhs, work[0], work[1], work[2], work[3], ksp->vec_sol, work[4]}};
  Mat        A;

  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  PetscCall(VecIsForHost_Internal(work[0], &it.onHost));
  PetscCall(ChooseProduct(ksp, A, &it));
  ksp->its    = 0;
  ksp->reason = KSP_CONVERGED_ITERATING;
  if (!ksp->guess_zero) {
    it.vecs[FUSED_R] = it.vecs[FUSED_NEXT];
    PetscCall(KSP_MatMult(ksp, A, ksp->vec_sol, it.vecs[FUSED_R]));
    PetscCall(VecAYPX(it.vecs[FUSED_R], -1, ksp->vec_rhs));
  }
  while (!ksp->reason) {
    PetscReal sums[FUSED_SUMS] = {0};

    /* Only a guess or an iteration can have left so small a residual that the preconditioner is not needed. */
    if (ksp->normtype == KSP_NORM_UNPRECONDITIONED && (ksp->its || !ksp->guess_zero)) {
      if (it.length == 0) PetscCall(VecNorm(it.vecs[FUSED_R], NORM_2, &it.length));
      PetscCall(Test(ksp, &it, it.length));
    } else if (ksp->normtype == KSP_NORM_NONE && ksp->its) PetscCall(Test(ksp, &it, 0));
    if (!ksp->reason) PetscCall(Measure(ksp, &it, failed, sums));
    if (!ksp->reason) PetscCall(Advance(ksp, &it, sums));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyColumns(Mat A, PetscInt first, PetscInt n, PetscBool out, Vec vectors[])
{
  Vec column;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall((out ? MatDenseGetColumnVecRead : MatDenseGetColumnVecWrite)(A, first + j, &column));
    PetscCall(out ? VecCopy(column, vectors[j]) : VecCopy(vectors[j], column));
    PetscCall((out ? MatDenseRestoreColumnVecRead : MatDenseRestoreColumnVecWrite)(A, first + j, &column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPMatSolve_FusedCG(KSP ksp, Mat B, Mat X)
{
  const PetscBool    transpose = ksp->transpose_solve;
  KSPConvergedReason reason = KSP_CONVERGED_RTOL, worst = reason;
  PetscInt           N;
  Vec               *b, *x;

  PetscFunctionBegin;
  PetscCall(MatGetSize(B, NULL, &N));
  const PetscInt width = PetscClipInterval(N, 1, FATHOM_BUNDLE);

  PetscCall(KSPCreateVecs(ksp, width, &x, width, &b));
  for (PetscInt first = 0; first < N; first += width) {
    const PetscInt n = PetscMin(width, N - first);

    PetscCall(CopyColumns(B, first, n, PETSC_TRUE, b));
    PetscCall(CopyColumns(X, first, n, PETSC_TRUE, x));
    PetscCall(KSPSolveMany_Internal(ksp, 0, PETSC_FALSE, n, b, x, &reason)); /* the matrix is its own transpose */
    PetscCall(CopyColumns(X, first, n, PETSC_FALSE, x));
    if (reason < 0) worst = reason;
  }
  ksp->reason          = worst;
  ksp->transpose_solve = transpose;
  PetscCall(VecDestroyVecs(width, &b));
  PetscCall(VecDestroyVecs(width, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPFusedCGSpareLastCycle_Internal(KSP ksp, PetscBool spare)
{
  KSP_FusedCG *cg = ksp->data;
  KSPNormType  norm;

  PetscFunctionBegin;
  if (ksp->ops->solve != KSPSolve_FusedCG) PetscFunctionReturn(PETSC_SUCCESS);
  if (cg->spares) ksp->normtype = KSP_NORM_PRECONDITIONED;
  PetscCall(KSPGetNormType(ksp, &norm));
  cg->spares = (PetscBool)(spare && norm == KSP_NORM_PRECONDITIONED);
  if (cg->spares) ksp->normtype = KSP_NORM_UNPRECONDITIONED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A host may only ever iterate on the arrays of its preconditioner. On a device a new vector would hold up the solve. */
static PetscErrorCode KSPSetUp_FusedCG(KSP ksp)
{
  PetscBool defers;

  PetscFunctionBegin;
  PetscCall(QueueDefers(&defers));
  if (defers) PetscCall(KSPSetWorkVecs(ksp, N_WORK));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPFUSEDCG - "fusedcg", conjugate gradients with one reduction and one vector update in an iteration

  Level: intermediate

  Notes:
  The matrix and the preconditioner must be symmetric and definite. The iterates are those of `KSPCG`, but the host waits
  for a device, and the ranks for each other, once in an iteration in place of three times. That takes two more vectors.

  The method is flexible: each direction is made conjugate to the one before, even if the preconditioner has changed.

  With `PCPMG` or `PCGMG`, `KSPMatSolve()` takes 16 right-hand sides at once, which is several times as fast.

  It is the default of a `FathomPDE` and of a `FathomPrior`. It has neither a trust region nor estimates of eigenvalues.

.seealso: `KSPCG`, `KSPFCG`, `KSPROCG`, `PCPMG`
M*/
PetscErrorCode KSPCreate_FusedCG(KSP ksp)
{
  KSP_FusedCG *cg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&cg));
  ksp->data = cg;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  ksp->ops->setup         = KSPSetUp_FusedCG;
  ksp->ops->solve         = KSPSolve_FusedCG;
  ksp->ops->matsolve      = KSPMatSolve_FusedCG;
  ksp->ops->destroy       = KSPDestroyDefault;
  ksp->ops->buildsolution = KSPBuildSolutionDefault;
  ksp->ops->buildresidual = KSPBuildResidualDefault;
  PetscFunctionReturn(PETSC_SUCCESS);
}
