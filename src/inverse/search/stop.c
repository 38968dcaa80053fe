/*
  When the search for a MAP point has converged. The cost is a log-probability, so what is left to gain has an absolute
  scale: it is the Newton decrement g^T H^-1 g / 2, which is half the squared distance to the minimum, in standard
  deviations of the posterior.
*/
#include "src/inverse/search/search.h"
#include "src/ksp/natural.h"
#include "src/prior/interface/prior.h"
#include "src/linalg/queue.h"
#include <fathom/hints.h>
#include <fathom/random.h>
#include <fathom/rsncg.h>
#include <petsc/private/kspimpl.h>

/* Tests in a row at which neither the cost nor the gradient fell, after which round-off is taken to bar the way. */
static const PetscInt mostIdle = 3;
/* A step of a coarser problem that gains less than this share of the cost mostly fits the error of its mesh. */
static const PetscReal coarseGain = 0.02;

/* Products for a bound on the decrement, when it is close, while the search may go on and when it ends; and for finding a saddle. */
static const PetscInt closeProducts = 10, passingProducts = 500, finalProducts = 2000, saddleProducts = 10;

/* The cost around the solution, in the variables that no bound holds. */
typedef struct {
  FathomSearch *search;
  PetscReal     tolerance;
  PetscReal     rtol; /* of the solves with the prior */
  PetscReal     left; /* the latest bound on the decrement */
  Vec           gradient, direction;
  Vec           free; /* 1 or 0; NULL without bounds */
  Mat           H;
  KSP           ksp;
} Neighbourhood;

static PetscReal Tolerance(const FathomSearch *search)
{
  return search->slack * search->model->decrementTolerance;
}

static PetscErrorCode PCApply_Covariance(PC pc, Vec r, Vec z)
{
  Neighbourhood *near;
  Mat            R;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &near));
  PetscCall(FathomPriorGetPrecision(near->search->model->prior, &R));
  PetscCall(FathomMatSetTolerance(R, near->rtol));
  PetscCall(MatSolve(R, r, z));
  PetscCall(FathomMatSetTolerance(R, 0));
  if (near->free) PetscCall(VecPointwiseMult(z, z, near->free));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes out of the gradient the variables that it pushes against their bounds. */
static PetscErrorCode FindFree(Tao tao, Neighbourhood *near)
{
  PetscFunctionBegin;
  PetscCall(VecDuplicate(near->gradient, &near->free));
  PetscCall(VecBoundGradientProjection(near->gradient, tao->solution, tao->XL, tao->XU, near->gradient));
  PetscCall(VecPointwiseSign(near->free, near->gradient, VEC_SIGN_ZERO_TO_ZERO));
  PetscCall(VecAbs(near->free));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device does this before the first step, since a new vector would hold up its search. */
static PetscErrorCode CreateChecker(Tao tao, FathomSearch *search)
{
  Mat R;
  PC  pc;

  PetscFunctionBegin;
  PetscCall(SearchResetChecker(search));
  PetscCall(VecDuplicate(tao->solution, &search->gradient));
  PetscCall(VecDuplicate(tao->solution, &search->direction));
  PetscCall(FathomPriorGetPrecision(search->model->prior, &R));
  PetscCall(KSPCreateNatural_Internal(R, R, passingProducts, &search->checker));
  PetscCall(KSPGetPC(search->checker, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetApply(pc, PCApply_Covariance));
  PetscCall(KSPSetUp(search->checker));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SearchResetChecker(FathomSearch *search)
{
  PetscFunctionBegin;
  PetscCall(KSPDestroy(&search->checker));
  PetscCall(VecDestroy(&search->gradient));
  PetscCall(VecDestroy(&search->direction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpSolver(Tao tao, Neighbourhood *near)
{
  const FathomSearch *search = near->search;
  PC                  pc;

  PetscFunctionBegin;
  PetscCall(FathomModelSetHessianPoint(search->model, tao->solution));
  /* With the usual errors in its products, CG would claim a residual that it does not have. */
  PetscCall(ModelCreateHessian(search->model, PETSC_TRUE, PETSC_TRUE, &near->H));
  if (near->free) PetscCall(MatDiagonalScale(near->H, near->free, near->free));
  PetscCall(KSPSetOperators(near->ksp, near->H, near->H));
  PetscCall(KSPCGSetRadius(near->ksp, 0));
  PetscCall(KSPGetPC(near->ksp, &pc));
  PetscCall(PCShellSetContext(pc, near));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The Gauss-Newton Hessian is at least the prior's precision R. So the decrement lies between what CG has gained, and that
  plus r^T R^-1 r / 2. Often that settles the matter before any product.
*/
static PetscErrorCode KSPConverged_Decrement(KSP ksp, PETSC_UNUSED PetscInt iteration, PetscReal residual,
                                             KSPConvergedReason *reason, void *ctx)
{
  Neighbourhood *near = (Neighbourhood *)ctx;
  PetscReal      objective;

  PetscFunctionBegin;
  PetscCall(KSPCGGetObjFcn(ksp, &objective));

  near->left = residual * residual / 2 - objective;
  *reason =
    near->left <= near->tolerance || -objective > near->tolerance ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Not the full Hessian: with precise data, its other terms magnify residuals far below the noise. */
static PetscErrorCode BoundDecrement(Tao tao, Neighbourhood *near, PetscInt products)
{
  PetscInt taken;

  PetscFunctionBegin;
  near->left = INFINITY;
  /* CG has to resolve eigenvalues over as many digits as the data have, twice. */
  near->rtol = products ? 0 : 1e-3;
  PetscCall(FathomMatSetGaussNewton(near->H, PETSC_TRUE));
  PetscCall(KSPSetTolerances(near->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, products));
  PetscCall(KSPSetConvergenceTest(near->ksp, KSPConverged_Decrement, near, NULL));
  PetscCall(KSPSolve(near->ksp, near->gradient, near->direction));
  PetscCall(KSPGetIterationNumber(near->ksp, &taken));
  PetscCall(PetscInfo(tao, "At most %g is left to gain, by %" PetscInt_FMT " products\n", (double)near->left, taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where factorizations take the steps, one gives the decrement itself. */
static PetscErrorCode FactorDecrement(Neighbourhood *near, PetscReal bounds[2])
{
  const FathomModel model = near->search->model;
  PetscBool         solved;

  PetscFunctionBegin;
  PetscCall(ModelSolveByFactors(model, model->stepPrice, near->gradient, near->direction, &solved));
  if (!solved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDot(near->gradient, near->direction, &near->left));
  bounds[0] = bounds[1] = near->left /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the cost falls along the direction, which has this curvature, within a standard deviation of the prior. */
static PetscErrorCode Falls(Tao tao, Neighbourhood *near, PetscReal curvature, PetscBool *falls)
{
  const FathomModel model = near->search->model;
  const Vec         d = near->direction, trial = near->gradient;
  PetscReal         square, cost;

  PetscFunctionBegin;
  PetscCall(PriorApplyPrecision(model->prior, 0, d, trial));
  PetscCall(VecDot(d, trial, &square));
  for (PetscReal t = 1 / PetscSqrtReal(square); !*falls && -curvature * t * t / 2 > near->tolerance; t /= -3) {
    PetscCall(VecWAXPY(trial, t, d, tao->solution));
    if (near->free) PetscCall(VecMedian(tao->XL, trial, tao->XU, trial));
    PetscCall(TaoComputeObjective(tao, trial, &cost));
    *falls = (PetscBool)(cost < tao->fc - 2 * near->tolerance);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  By symmetry, a search may never step in a direction of negative curvature. CG on a random vector looks for one, and ends
  far out along it. Only a lower cost counts as proof.
*/
static PetscErrorCode SeekSaddle(Tao tao, Neighbourhood *near, PetscBool *saddle)
{
  KSPConvergedReason reason;
  PetscReal          objective;
  DM                 dm;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetDM(near->search->model->prior, &dm));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, dm, near->gradient));
  if (near->free) PetscCall(VecPointwiseMult(near->gradient, near->gradient, near->free));
  near->rtol = 1e-6;
  PetscCall(FathomMatSetGaussNewton(near->H, PETSC_FALSE));
  PetscCall(FathomMatSetTolerance(near->H, 1e-4));
  PetscCall(KSPSetTolerances(near->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, saddleProducts));
  PetscCall(KSPSetConvergenceTest(near->ksp, KSPConvergedSkip, NULL, NULL));
  PetscCall(KSPCGSetRadius(near->ksp, 1e50));
  PetscCall(KSPSolve(near->ksp, near->gradient, near->direction));
  PetscCall(KSPGetConvergedReason(near->ksp, &reason));
  PetscCall(KSPCGGetObjFcn(near->ksp, &objective));
  if (reason == KSP_CONVERGED_NEG_CURVE) PetscCall(Falls(tao, near, 2 * objective, saddle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Says whether the solution is a minimum. It denies that rather than spend more products on a proof. */
static PetscErrorCode Examine(Tao tao, FathomSearch *search, PetscInt products, PetscBool *minimum)
{
  Neighbourhood  near      = {.search = search, .tolerance = Tolerance(search)};
  FathomVerdict *verdict   = &search->verdict;
  PetscReal      bounds[2] = {0, 0};
  PetscBool      gaussNewton;

  PetscFunctionBegin;
  if (!search->checker) PetscCall(CreateChecker(tao, search));
  near.ksp       = search->checker;
  near.gradient  = search->gradient;
  near.direction = search->direction;
  PetscCall(TaoComputeGradient(tao, tao->solution, near.gradient));
  if (tao->XL && tao->XU) PetscCall(FindFree(tao, &near));
  PetscCall(SetUpSolver(tao, &near));
  PetscCall(BoundDecrement(tao, &near, 0));
  /* The prior alone is a poor preconditioner for precise data. */
  if (search->dual.n && !near.free && near.left > near.tolerance) {
    PetscCall(DualBoundDecrement(search, near.gradient, near.tolerance, near.direction, bounds));
    if (bounds[1] >= 0 && bounds[1] < near.left) near.left = bounds[1];
  }
  if (!near.free && near.left > near.tolerance) PetscCall(FactorDecrement(&near, bounds));
  /* A few products may settle a bound that is nearly good enough, and spare a step. */
  if (!products && near.left <= 10 * near.tolerance) products = closeProducts;
  if (products && near.left > near.tolerance && !(bounds[0] > near.tolerance))
    PetscCall(BoundDecrement(tao, &near, products));
  verdict->decrement = near.left;
  PetscCall(ModelGetGaussNewton(search->model, &gaussNewton));
  if (near.left <= near.tolerance && !verdict->trusted && !gaussNewton)
    PetscCall(SeekSaddle(tao, &near, &verdict->saddle));
  *minimum = (PetscBool)(near.left <= near.tolerance && !verdict->saddle);
  /* This frees its basis. */
  for (int k = 0; k < 2; k++) PetscCall(KSPROCGSetMaxVectors(near.ksp, k * passingProducts));
  PetscCall(MatDestroy(&near.H));
  PetscCall(VecDestroy(&near.free));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's test, as if the gradient were large: the limits on steps and evaluations. */
static PetscErrorCode TestLimits(Tao tao)
{
  const PetscReal norm = tao->residual;

  PetscFunctionBegin;
  tao->reason   = TAO_CONTINUE_ITERATING;
  tao->residual = PETSC_MAX_REAL;
  PetscCall(TaoDefaultConvergenceTest(tao, NULL));
  tao->residual = norm;
  if (tao->reason == TAO_CONVERGED_STEPTOL) tao->reason = TAO_DIVERGED_LS_FAILURE;
  else if (tao->reason > 0) tao->reason = TAO_DIVERGED_USER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Notes the progress since the last test, and gives what the cost has gained. */
static PetscReal Progress(Tao tao, FathomVerdict *verdict)
{
  const PetscReal gain = verdict->lowestCost - tao->fc;

  if (gain > 1e-13 * PetscMax(PetscAbsReal(tao->fc), 1) || tao->residual < verdict->lowestNorm) verdict->idle = 0;
  else verdict->idle++;
  verdict->lowestCost = PetscMin(verdict->lowestCost, tao->fc);
  verdict->lowestNorm = PetscMin(verdict->lowestNorm, tao->residual);
  verdict->decrement  = INFINITY;
  return gain;
}

/* Confirms or overturns the verdict of PETSc's test. */
static PetscErrorCode Review(Tao tao, FathomSearch *search, PetscReal gain)
{
  const TaoConvergedReason reason = tao->reason;
  const PetscBool stalled = (PetscBool)(reason == TAO_DIVERGED_LS_FAILURE || reason == TAO_DIVERGED_TR_REDUCTION ||
                                        (!reason && search->verdict.idle == mostIdle));
  PetscBool       minimum = PETSC_FALSE;

  PetscFunctionBegin;
  if (reason <= 0 && !stalled) PetscFunctionReturn(PETSC_SUCCESS);
  if (reason > 0) PetscCall(TestLimits(tao));
  /* After a step that gained much, another costs less than the proof, and is likely to be needed. */
  PetscCall(Examine(tao, search,
                    tao->reason || stalled           ? finalProducts
                    : gain <= 10 * Tolerance(search) ? passingProducts
                                                     : 0,
                    &minimum));
  if (minimum) tao->reason = reason > 0 ? reason : TAO_CONVERGED_USER;
  else if (search->verdict.saddle) tao->reason = TAO_DIVERGED_USER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SearchTest(Tao tao, PETSC_UNUSED void *ctx)
{
  FathomSearch *search = NULL;
  PetscInt      first  = 0;
  PetscReal     gain;
  PetscBool     native;

  PetscFunctionBegin;
  PetscCall(SearchGet(tao, &search));
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  if (native) PetscCall(TaoRSNCGGetFirstStep(tao, &first));
  if (tao->niter == first) search->verdict = (FathomVerdict){.lowestCost = tao->fc, .lowestNorm = PETSC_INFINITY};
  gain = Progress(tao, &search->verdict);
  PetscCall(TaoDefaultConvergenceTest(tao, NULL));
  /* The decrement knows of no constraints but bounds. */
  if (search->model->decrementTolerance < PETSC_INFINITY && !tao->constrained && !tao->eq_constrained &&
      !tao->ineq_constrained) {
    PetscBool defers;

    PetscCall(QueueDefers(&defers));
    if (tao->niter == first) PetscCall(defers ? CreateChecker(tao, search) : SearchResetChecker(search));
    PetscCall(Review(tao, search, gain));
  }
  /* A coarser problem goes on to the end only for the curvature that it finds, which steps in the space of the data do without. */
  if (!tao->reason && search->slack > 1 && search->dual.n && gain > 0 && gain < coarseGain * tao->fc) {
    tao->reason              = TAO_CONVERGED_USER;
    search->verdict.cutShort = PETSC_TRUE;
  }
  if (tao->reason) PetscCall(SearchResetChecker(search));
  if (!native) PetscCall(SearchPrepareStep(tao, gain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
