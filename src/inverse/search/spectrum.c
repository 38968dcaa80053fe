/*
  Precise data inform many directions, and CG needs about a product for each in every step. Where the gradients of the
  single data cost less than that, the search takes the eigenpairs of the Gauss-Newton Hessian from them, as a
  preconditioner. It keeps them from step to step, until their products have again grown so many.
*/
#include "src/inverse/search/search.h"
#include "src/eigen/eigensolver.h"
#include "src/linalg/bundle.h"
#include "src/prior/interface/prior.h"
#include <fathom/hints.h>
#include <fathom/rocg.h>
#include <fathom/rsncg.h>

/* Smaller eigenvalues cost CG next to nothing. */
static const PetscReal leastEigenvalue = 0.3;
/* What an eigenpair costs in Hessian products, and the most that dense eigenproblems allow. */
static const PetscReal pairPrice = 0.06;
/* The gradients change more from one step to the next than by this times their usual error. */
static const PetscReal slack = 500;
/* Data of a larger size, in their standard deviations, have eigenvalues so large that their errors swamp the small ones. */
static const PetscReal largestData = 1e5;

/* Steps with fewer products are over before the eigensolver's blocks would be. */
enum { MAX_RANK = 1500, FEWEST_PRODUCTS = 40 };

static PetscErrorCode Keep(FathomEigensolver *solver, PetscInt rank, FathomPairs *pairs)
{
  FathomSpan *basis = &solver->basis;

  PetscFunctionBegin;
  pairs->max = rank;
  for (PetscInt first = 0; first < rank; first += FATHOM_BUNDLE) {
    const PetscInt   n            = PetscMin(FATHOM_BUNDLE, rank - first);
    const PetscReal *coefficients = solver->vectors + (size_t)first * (size_t)basis->size;

    PetscCall(SpanCombine(basis, basis->V, n, coefficients, basis->x));
    PetscCall(SpanCombine(basis, basis->RV, n, coefficients, basis->y));
    for (PetscInt j = 0; j < n; j++) {
      PetscCall(VecScale(basis->y[j], 1 + solver->values[first + j]));
      PetscCall(PairsAdd(pairs, basis->x[j], basis->y[j], basis->y[j], 1 + solver->values[first + j]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(FathomModel model, PetscInt maxRank, FathomPairs *pairs)
{
  FathomEigensolver solver = {
    .rtol = model->incrementalTolerance, .blockSize = FATHOM_BUNDLE, .oversampling = 4, .passes = 2, .tolerance = 0.2};
  PetscInt      rank = 0;
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("SearchSpectrum", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  PetscCall(ModelCreateHessian(model, PETSC_FALSE, PETSC_TRUE, &solver.H));
  PetscCall(FathomMatSetGaussNewton(solver.H, PETSC_TRUE));
  PetscCall(FathomPriorGetPrecision(model->prior, &solver.basis.R));
  PetscCall(FathomPriorGetDM(model->prior, &solver.basis.dm));
  PetscCall(FathomMatSetTolerance(solver.basis.R, 1e-5));
  PetscCall(ModelLoosenSensitivities(model, slack));
  ModelExpectProducts(model, PETSC_INT_MAX);
  PetscCall(EigenSetUp(&solver));
  PetscCall(EigenFindLargest(&solver, PetscMin(maxRank, solver.dimension), leastEigenvalue, &rank));
  ModelExpectProducts(model, 0);
  PetscCall(FathomMatSetTolerance(solver.basis.R, 0));
  PetscCall(PairsReset(pairs));
  if (!solver.failure) PetscCall(Keep(&solver, rank, pairs));
  PetscCall(EigenReset(&solver));
  PetscCall(MatDestroy(&solver.H));
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SearchReviewSpectrum(Tao tao, FathomSearch *search)
{
  FathomSearchSpectrum *spectrum = &search->spectrum;
  const PetscInt        last     = tao->ksp_tot_its - spectrum->before;
  PetscReal             price, size;
  PetscInt              rank, nPairs = 0;
  TaoRSNCGGlobalization globalization = TAO_RSNCG_TRUST_REGION;
  PetscBool             native, cheap;

  PetscFunctionBegin;
  spectrum->before = tao->ksp_tot_its;
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  if (native) PetscCall(TaoRSNCGGetRecycledPairs(tao, &nPairs));
  if (native) PetscCall(TaoRSNCGGetGlobalization(tao, &globalization));
  PetscCall(FathomMatFavoursGaussNewton(search->model->hessian, &cheap));
  if (!nPairs || globalization != TAO_RSNCG_LINE_SEARCH || cheap || !PriorIsGaussian(search->model->prior))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelPriceSensitivities(search->model, &price, &rank));
  PetscCall(ModelMeasureData(search->model, &size));
  if (rank > MAX_RANK || size > largestData || PetscIsInfReal(price)) PetscFunctionReturn(PETSC_SUCCESS);
  price += pairPrice * (PetscReal)rank;
  if (spectrum->fresh) spectrum->least = last;
  spectrum->fresh = PETSC_FALSE;
  spectrum->work += (PetscReal)last / price;
  /* The steps that are left will take more again. */
  if (!spectrum->due && (PetscReal)(last - spectrum->least) < PetscMax(0.75 * price, FEWEST_PRODUCTS))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(tao, "Taking the spectrum, at the price of %g products, after a step of %" PetscInt_FMT "\n",
                      (double)price, last));
  PetscCall(InheritanceReset(&search->inheritance));
  PetscCall(KSPROCGForgetPairs(tao->ksp));
  PetscCall(Compute(search->model, rank, &spectrum->pairs));
  spectrum->wasDue |= spectrum->due;
  spectrum->due   = PETSC_FALSE;
  spectrum->fresh = PETSC_TRUE;
  spectrum->work++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SearchPrecondition(FathomSearch *search, Vec r, Vec z)
{
  FathomPairs      *pairs    = &search->spectrum.pairs;
  const Vec         deflated = search->model->work;
  const FathomPrior prior    = search->model->prior;

  PetscFunctionBegin;
  if (pairs->n) PetscCall(PairsDeflate(pairs, r, r, deflated));
  prior->parts->preconditions = PETSC_TRUE;
  PetscCall(InheritanceApply(&search->inheritance, prior, pairs->n ? deflated : r, z));
  prior->parts->preconditions = PETSC_FALSE;
  if (pairs->n) PetscCall(PairsCorrect(pairs, z, z, z, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
