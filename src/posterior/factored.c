/*
  FathomLaplace: the whole Hessian from a sparse factorization. Where the data inform thousands of directions, a low rank
  takes several products for each. But H + R is the Schur complement of a sparse matrix in the parameter, the states and
  the adjoints, whose factors give the covariance, its diagonal and its determinant at a cost that the data do not change.
*/
#include "src/inverse/model/model.h"
#include "src/linalg/many.h"
#include "src/posterior/laplace.h"
#include "src/prior/interface/prior.h"
#include <fathom/hints.h>
#include <fathom/random.h>

/* The factorizations that all results cost together. */
static const PetscReal factorizations = 20;
/* The step in s of the difference that gives the derivative of ln det(R + s H). */
static const PetscReal difference = 1e-4;
/* The quadrature for samples: its step, and the root of the least 1 + lambda for which its error is 0.15 %. */
static const PetscReal quadratureStep = 1.25, leastRoot = 0.1;

enum { N_CHECKS = 2 };

/* The error of solves with the factors, by true products. The loads are white for the prior, and in the dofs. */
static PetscErrorCode Check(FathomLaplace laplace, FathomSaddle saddle, PetscReal *error)
{
  const FathomPrior prior = laplace->model->prior;
  PetscReal         sizes[2];
  Vec              *x, *y;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(laplace->mean, 2 * N_CHECKS, &x));
  y = x + N_CHECKS;
  PetscCall(FathomPriorSampleFluctuation(prior, laplace->seed, PETSC_INT32_MAX, y[1], y[0]));
  PetscCall(FathomRandomFillVec(laplace->seed, FATHOM_STREAM_PROBE, 0, prior->dm, y[1]));
  PetscCall(SaddleSolve(saddle, 1, N_CHECKS, y, x));
  PetscCall(FathomMatSetTolerance(laplace->H, 0));
  PetscCall(MatMultMany_Internal(laplace->H, N_CHECKS, x, y));
  laplace->nApplications += N_CHECKS;
  *error = 0;
  for (int k = 0; k < N_CHECKS; k++) {
    PetscCall(PriorApplyPrecision(prior, 0, x[k], laplace->model->work));
    PetscCall(VecAXPY(y[k], 1, laplace->model->work));
    PetscCall(VecNorm(x[k], NORM_2, &sizes[0]));
    PetscCall(SaddleSolve(saddle, -1, 1, &y[k], &x[k]));
    PetscCall(VecNorm(x[k], NORM_2, &sizes[1]));
    *error += sizes[1] / sizes[0];
  }
  PetscCall(VecDestroyVecs(2 * N_CHECKS, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The error stays infinite unless H + R is positive definite, which it is if it has the inertia of R. */
static PetscErrorCode Factor(FathomLaplace laplace, FathomFactored *factored, PetscReal *error)
{
  const PetscReal   s[] = {0, 1 - difference, 1};
  FathomDeterminant d[3];

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) {
    PetscCall(SaddleFactor(factored->saddle, s[k], &d[k]));
    if (PetscIsInfOrNanReal(d[k].logarithm) || d[k].negative != d[0].negative) PetscFunctionReturn(PETSC_SUCCESS);
  }
  factored->logarithm = d[2].logarithm - d[0].logarithm;
  factored->informed  = (d[2].logarithm - d[1].logarithm) / difference;
  PetscCall(Check(laplace, factored->saddle, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Pays(FathomLaplace laplace, const FathomFactorPrice *price, PetscReal products, PetscInt dimension)
{
  /* Each product is followed by its orthogonalization, and all of them by dense eigenproblems. */
  const PetscReal lowRank = products * (1 + products * (8 * (PetscReal)dimension + 10 * products) / price->product);

  if (PetscIsInfReal(price->products)) return PETSC_FALSE;
  return (PetscBool)(laplace->factor == PETSC_BOOL3_TRUE || products > FATHOM_EIGEN_MAX_SUBSPACE ||
                     factorizations * price->products < lowRank);
}

PetscErrorCode LaplaceTryFactors(FathomLaplace laplace, PetscReal products)
{
  FathomFactored   *factored = &laplace->factored;
  FathomFactorPrice price;
  PetscReal         error = INFINITY;
  PetscInt          dimension, nGroups;
  PetscLogEvent     event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("LaplaceFactor", FATHOM_LAPLACE_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, laplace, 0, 0, 0));
  PetscCall(PetscInfo(laplace, "A low rank would take about %.0f products\n", (double)products));
  PetscCall(ModelExpand(laplace->model, laplace->gaussNewton, &factored->saddle, &price));
  PetscCall(VecGetSize(laplace->mean, &dimension));
  if (Pays(laplace, &price, products, dimension)) PetscCall(Factor(laplace, factored, &error));
  PetscCall(FathomEnsembleGetGroup(laplace->ensemble, NULL, &nGroups));
  PetscCall(EnsembleSumReals(laplace->ensemble, 1, &error));
  error /= (PetscReal)nGroups;
  PetscCall(PetscInfo(laplace, "The error of the factors is %g\n", (double)error));
  if (error <= laplace->accuracy / 10) laplace->error = error;
  else PetscCall(SaddleDestroy(&factored->saddle));
  PetscCall(PetscLogEventEnd(event, laplace, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  (1 + lambda)^(-1/2) is the integral of 2 / (pi (1 + lambda + t^2)) over t > 0, for which the midpoint rule in v, with
  t = leastRoot sinh v, converges exponentially. Its term k is weight / (1 + s lambda).
*/
typedef struct {
  PetscReal weight, s;
} Term;

static Term TermOf(int k)
{
  const PetscReal v = (k + 0.5) * quadratureStep, s = 1 / (1 + PetscSqr(leastRoot * PetscSinhReal(v)));

  return (Term){2 / PETSC_PI * quadratureStep * leastRoot * PetscCoshReal(v) * s, s};
}

/* Turns samples of the prior into those of the posterior as the eigenpairs would, by that function. */
PetscErrorCode LaplaceShrinkByFactors(FathomLaplace laplace, PetscInt n, const Vec Rx[], const Vec x[])
{
  const FathomSaddle saddle = laplace->factored.saddle;
  int                nTerms = 0;

  PetscFunctionBegin;
  /* In the later terms the data do not matter, and the weights are a geometric series. */
  while (30 * PetscMax(laplace->largest, 1) * TermOf(nTerms).s >= 1) nTerms++;
  for (PetscInt j = 0; j < n; j++) PetscCall(VecScale(x[j], TermOf(nTerms).weight / -expm1(-quadratureStep)));
  for (int k = 0; k < nTerms && n; k++) {
    const Term term = TermOf(k);

    PetscCall(SaddleFactor(saddle, term.s, NULL));
    PetscCall(SaddleSolve(saddle, term.weight, n, Rx, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
