/* FathomLaplace: how many eigenpairs it keeps. Without a rank, their span grows until the standard deviations are accurate. */
#include "src/prior/interface/prior.h"
#include "src/inverse/model/model.h"
#include "src/posterior/laplace.h"
#include "src/linalg/bundle.h"
#include <fathom/hints.h>

/* The products after which the spectrum is first looked at, and those from which on a factorization may be cheaper. */
enum { FIRST_LOOK = 64, MANY_PRODUCTS = 1000 };

/* A smaller eigenvalue that is left out hardly slows a solve. */
static const PetscReal leastSpare = 0.2;

/* Takes over what the eigensolver has learnt since the last call. */
static PetscErrorCode Adopt(FathomLaplace laplace, FathomEigensolver *solver)
{
  PetscFunctionBegin;
  laplace->nApplications += solver->nProducts;
  solver->nProducts = 0;
  if (solver->values) laplace->smallest = solver->smallest;
  if (solver->values) laplace->largest = solver->largest;
  if (solver->failure)
    laplace->reason =
      solver->failure == FATHOM_EIGEN_FAILED_H ? FATHOM_LAPLACE_DIVERGED_HESSIAN : FATHOM_LAPLACE_DIVERGED_PRIOR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the first n Ritz pairs the result. */
static PetscErrorCode Keep(FathomLaplace laplace, FathomEigensolver *solver, PetscInt n)
{
  FathomSpan *basis = &solver->basis;

  PetscFunctionBegin;
  PetscCall(LaplaceAllocate(laplace, n));
  PetscCall(PetscArraycpy(laplace->values, solver->values, n));
  PetscCall(PetscArraycpy(laplace->residuals, solver->residuals, n));
  PetscCall(SpanCombine(basis, basis->V, n, solver->vectors, laplace->U));
  PetscCall(SpanCombine(basis, basis->RV, n, solver->vectors, laplace->RU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Notes what is lost with the Ritz pairs from `first` on, as far as they may be kept at all. */
static PetscErrorCode NoteLoss(FathomLaplace laplace, FathomEigensolver *solver, PetscInt first)
{
  FathomSpan    *basis = &solver->basis;
  const PetscInt m = basis->size, width = 16;
  Vec           *u;

  PetscFunctionBegin;
  if (first == m) PetscFunctionReturn(PETSC_SUCCESS);
  laplace->next = solver->values[first];
  PetscCall(VecDuplicate(laplace->mean, &laplace->loss));
  PetscCall(VecDuplicateVecs(laplace->mean, width, &u));
  for (PetscInt k = first; k < m && solver->values[k] > -1; k++) {
    const PetscInt j = (k - first) % width;

    if (!j) PetscCall(SpanCombine(basis, basis->V, PetscMin(width, m - k), solver->vectors + (size_t)k * (size_t)m, u));
    PetscCall(VecPointwiseMult(u[j], u[j], u[j]));
    PetscCall(VecAXPY(laplace->loss, solver->values[k] / (1 + solver->values[k]), u[j]));
  }
  PetscCall(VecAbs(laplace->loss));
  PetscCall(VecDestroyVecs(width, &u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps both ends of the spectrum. Together, the pairs between them move no variance by a twentieth of the accuracy. */
static PetscErrorCode KeepBothEnds(FathomLaplace laplace, FathomEigensolver *solver)
{
  const PetscInt m = solver->basis.size;
  PetscInt       n = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < m && solver->values[k] > -1; k++)
    if (PetscAbsReal(solver->values[k]) >= laplace->accuracy / 20) PetscCall(EigenMove(solver, k, n++));
  PetscCall(Keep(laplace, solver, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Keeps the pairs that the span has now, and gives their error as a multiple of the accuracy. Only some dofs are checked, and
  others may be three times as far off. Where errors of both signs cancel at those dofs, the defects still show them: the
  largest error is a tenth to a quarter of the largest defect.
*/
static PetscErrorCode Assess(FathomLaplace laplace, FathomEigensolver *solver, PetscBool last, PetscReal *excess)
{
  PetscReal defect;

  PetscFunctionBegin;
  *excess = 0;
  PetscCall(KeepBothEnds(laplace, solver));
  laplace->error = laplace->remainder = 0;
  if (laplace->smallest <= -1 || (solver->basis.size == solver->dimension && solver->largest < FATHOM_EIGEN_STIFF))
    PetscFunctionReturn(PETSC_SUCCESS);
  laplace->reason = FATHOM_LAPLACE_CONVERGED; /* so that the pairs can be used */
  PetscCall(LaplaceMeasureError(laplace, &defect));
  if (laplace->reason < 0 || laplace->smallest <= -1) PetscFunctionReturn(PETSC_SUCCESS);
  if (laplace->monitor)
    PetscCall(PetscPrintf(LaplaceWorld(laplace),
                          "  Laplace: %" PetscInt_FMT " Hessian applications, standard deviations off by %+.2g%%\n",
                          laplace->nApplications, 100 * (double)laplace->error));
  *excess = PetscMax(3 * PetscAbsReal(laplace->error), defect / 3) / laplace->accuracy;
  if (last || *excess <= 1) PetscCall(LaplaceSeekNegativeCurvature(laplace));
  else laplace->reason = FATHOM_LAPLACE_UNSOLVED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The products that the accuracy will take, if the spectrum goes on falling by the power that it has so far. It ends with the data,
  but for terms that are mostly small.
*/
static PetscReal Forecast(FathomLaplace laplace, const FathomEigensolver *solver)
{
  const PetscInt  m     = solver->basis.size;
  const PetscReal early = solver->values[m / 8], late = solver->values[m / 2], least = 2 * laplace->accuracy;
  PetscReal       most = 0;

  for (PetscInt e = 0; e < laplace->model->nEntries; e++)
    most += 1.5 * (PetscReal)MisfitCountData(ModelMisfitOf(laplace->model, e));
  most = PetscMin(most, (PetscReal)solver->dimension);
  if (late <= least) return (PetscReal)m;
  return PetscMin(most, (PetscReal)m *
                          PetscPowReal(late / least, PetscLogReal(4) / PetscLogReal(PetscMax(early / late, 1.5))) / 2);
}

/* Sets the reason if a factorization takes over, and keeps the pairs that have converged by then. It is `tried` once. */
static PetscErrorCode ConsiderFactors(FathomLaplace laplace, FathomEigensolver *solver, PetscBool *tried)
{
  const PetscReal products = PetscMax(Forecast(laplace, solver), (PetscReal)solver->basis.size);
  PetscInt        n        = 0;

  PetscFunctionBegin;
  *tried = (PetscBool)(laplace->factor == PETSC_BOOL3_TRUE || products >= MANY_PRODUCTS);
  if (*tried) PetscCall(LaplaceTryFactors(laplace, products));
  if (!laplace->factored.saddle) PetscFunctionReturn(PETSC_SUCCESS);
  while (n < solver->basis.size && solver->values[n] > PetscMax(100 * solver->residuals[n], laplace->accuracy)) n++;
  PetscCall(Keep(laplace, solver, n));
  laplace->remainder = laplace->factored.logarithm;
  for (PetscInt k = 0; k < n; k++) laplace->remainder -= log1p(laplace->values[k]);
  laplace->reason = FATHOM_LAPLACE_CONVERGED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  An assessment costs about two blocks. The first waits until a block adds only small entries to the projection, which
  are of the size of the eigenvalues that are not resolved yet. Each further one waits the longer, the larger the error.
*/
static PetscErrorCode FindEnough(FathomLaplace laplace, FathomEigensolver *solver)
{
  const FathomSpan *basis  = &solver->basis;
  PetscReal         due    = 3 * (PetscReal)solver->blockSize;
  PetscReal         excess = PETSC_MAX_REAL;
  PetscInt          look   = FIRST_LOOK;
  PetscBool         tried  = (PetscBool)(laplace->factor == PETSC_BOOL3_FALSE);

  PetscFunctionBegin;
  while (excess > 1 && !laplace->reason) {
    const PetscInt  size = EigenRound(solver, 1.05 * (PetscReal)basis->size);
    const PetscBool last =
      (PetscBool)(size == solver->dimension || EigenRound(solver, 1.05 * (PetscReal)size) > FATHOM_EIGEN_MAX_SUBSPACE);
    const PetscBool looks = (PetscBool)(!tried && (size >= look || last));
    PetscBool       ready, restarted = PETSC_FALSE;

    if (size > basis->capacity)
      PetscCall(EigenReserve(solver, last ? size : EigenRound(solver, 1.25 * (PetscReal)size)));
    PetscCall(EigenGrow(solver, size));
    ready = (PetscBool)(last || ((PetscReal)size >= due && solver->unresolved <= 6 * laplace->accuracy));
    if (!solver->failure && (ready || looks || EigenNoise(solver) > 0)) PetscCall(EigenProject(solver, &restarted));
    PetscCall(Adopt(laplace, solver));
    if (looks && !laplace->reason && !restarted) {
      PetscCall(ConsiderFactors(laplace, solver, &tried));
      look = 2 * size;
    }
    if (laplace->reason || restarted || !ready || (!tried && laplace->factor == PETSC_BOOL3_TRUE)) continue;
    PetscCall(Assess(laplace, solver, last, &excess));
    due = (PetscReal)size * PetscClipInterval(PetscSqrtReal(1.1 * excess), 1.1, 1.5);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindLargest(FathomLaplace laplace, FathomEigensolver *solver, FathomSpectrum *spectrum)
{
  const PetscInt maxRank = laplace->exact || laplace->rank == PETSC_DETERMINE ? solver->dimension : laplace->rank;
  PetscInt       rank, nSpare = 0;

  PetscFunctionBegin;
  PetscCall(
    EigenFindLargest(solver, maxRank, !laplace->exact && laplace->threshold > 0 ? laplace->threshold : -1, &rank));
  PetscCall(Adopt(laplace, solver));
  if (laplace->reason) PetscFunctionReturn(PETSC_SUCCESS);
  *spectrum = (FathomSpectrum){solver->dimension, solver->basis.size};
  PetscCall(NoteLoss(laplace, solver, rank));
  while (rank + nSpare < PetscMin(2 * rank, solver->basis.size) &&
         solver->values[rank + nSpare] > leastSpare + EigenNoise(solver))
    nSpare++;
  PetscCall(Keep(laplace, solver, rank + nSpare));
  laplace->n -= nSpare;
  laplace->nSpare = nSpare;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Monitor(void *laplace, PetscInt before, PetscInt size, PetscInt capacity)
{
  return LaplaceProgress(laplace, "Hessian applications, at most", before, size, capacity);
}

static PetscErrorCode Eigensolve(FathomLaplace laplace, Mat H, PetscReal linear, FathomSpectrum *spectrum)
{
  const PetscBool   chooses = LaplaceChoosesRank(laplace);
  FathomEigensolver solver  = {.H            = H,
                               .guess        = laplace->guess,
                               .linear       = linear,
                               .blockSize    = laplace->blockSize,
                               .oversampling = laplace->oversampling,
                               .passes       = laplace->passes,
                               .tolerance    = laplace->tolerance,
                               .monitor      = chooses ? NULL : Monitor,
                               .ctx          = laplace,
                               .basis        = {.ensemble = laplace->ensemble, .seed = laplace->seed}};
  FathomPrior       prior;
  PetscInt          dimension;

  PetscFunctionBegin;
  PetscCall(ModelGetIncrementalTolerance(laplace->model, &solver.rtol));
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomPriorGetPrecision(prior, &solver.basis.R));
  PetscCall(FathomPriorGetDM(prior, &solver.basis.dm));
  PetscCall(MatGetSize(H, &dimension, NULL));
  if (laplace->rank != PETSC_DETERMINE && laplace->rank < PetscMin(solver.blockSize, dimension) - laplace->oversampling)
    solver.blockSize = PetscMax(laplace->rank + laplace->oversampling, 1);
  /* Solves with R only steer the subspace. */
  PetscCall(FathomMatSetTolerance(solver.basis.R, 1e-5));
  PetscCall(EigenSetUp(&solver));
  /* Products in bundles cost a third, and a rank that is not given is seldom below a few hundred. */
  ModelExpectProducts(laplace->model,
                      laplace->rank == PETSC_DETERMINE ? 100 : PetscMin(laplace->rank, dimension) / 2 + 1);
  PetscCall(chooses ? FindEnough(laplace, &solver) : FindLargest(laplace, &solver, spectrum));
  ModelExpectProducts(laplace->model, 0);
  PetscCall(FathomMatSetTolerance(solver.basis.R, 0));
  PetscCall(EigenReset(&solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves that all take the same steps may be much looser. Where those turn out not to suit, the others start afresh. */
PetscErrorCode LaplaceEigensolve(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum)
{
  PetscInt  nGroups;
  PetscReal linear = 0;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, NULL, &nGroups));
  /* Each group would find steps of its own, and few columns do not repay a bundle. */
  if (nGroups == 1 && laplace->blockSize >= FATHOM_BUNDLE / 2 && !laplace->exact)
    PetscCall(ModelFixSolves(laplace->model, PETSC_TRUE, &linear));
  PetscCall(Eigensolve(laplace, H, linear, spectrum));
  if (linear == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelFixSolves(laplace->model, PETSC_FALSE, &linear));
  if (laplace->reason != FATHOM_LAPLACE_DIVERGED_HESSIAN) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(laplace, "Fixed steps do not suit the solves of this Hessian\n"));
  laplace->reason = FATHOM_LAPLACE_UNSOLVED;
  PetscCall(Eigensolve(laplace, H, 0, spectrum));
  PetscFunctionReturn(PETSC_SUCCESS);
}
