/* FathomPrior: the settings from which its operator is assembled. */
#include "src/prior/interface/prior.h"
#include "src/fem/basis.h"
#include "src/fem/jacobian.h"
#include "src/linalg/check.h"

static PetscErrorCode CheckComponent(FathomPrior prior, PetscInt component)
{
  PetscFunctionBegin;
  PetscCheck(component >= 0 && component < FATHOM_PRIOR_MAX_COMPONENTS, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's components are numbered from 0 to at most %d, not %" PetscInt_FMT,
             FATHOM_PRIOR_MAX_COMPONENTS - 1, component);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets one component or, with NULL, all. */
static PetscErrorCode Set(FathomPrior prior, const PetscInt *component, FathomCoefficients coefficients)
{
  const char *const names[2][2] = {{"gamma", "delta"}, {"variance", "correlation length"}};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  for (int k = 0; k < 2; k++) {
    PetscValidLogicalCollectiveReal(prior, coefficients.values[k], k + 2);
    PetscCheck(IsPositive(coefficients.values[k]), PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
               "The prior's %s must be positive and finite, not %g", names[coefficients.byCorrelation][k],
               (double)coefficients.values[k]);
  }
  if (component) PetscCall(CheckComponent(prior, *component));
  for (PetscInt c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++) {
    if (!component || c == *component) prior->parts->matern.coefficients[c] = coefficients;
  }
  prior->parts->matern.nNamed          = component ? PetscMax(prior->parts->matern.nNamed, *component + 1) : 0;
  prior->parts->matern.hasCoefficients = PETSC_TRUE;
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With nu = 2 - d/2 and kappa^2 = delta / gamma, the length is sqrt(8 nu) / kappa and the variance as below. */
static PetscErrorCode Get(FathomPrior prior, PetscInt component, PetscBool byCorrelation, PetscReal *first,
                          PetscReal *second)
{
  PetscReal a, b;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(CheckComponent(prior, component));
  a = prior->parts->matern.coefficients[component].values[0];
  b = prior->parts->matern.coefficients[component].values[1];
  if (byCorrelation != prior->parts->matern.coefficients[component].byCorrelation) {
    PetscReal theta[9], determinant = 1, nu, kappa, product;
    PetscInt  dim, all;

    PetscCheck(prior->dm, PriorComm(prior), PETSC_ERR_ARG_WRONGSTATE,
               "The prior needs its DM to convert between its coefficients and its correlation");
    PetscCall(DMGetDimension(prior->dm, &all));
    PetscCall(DMGetFieldDimension_Internal(prior->dm, &dim));
    PetscCall(PriorGetTensor(prior, theta, &determinant));
    /* A surface sees some of the axes. The calibration makes up for which. */
    determinant = PetscPowReal(determinant, (PetscReal)dim / (PetscReal)all);
    nu          = 2 - (PetscReal)dim / 2;
    kappa       = byCorrelation ? PetscSqrtReal(b / a) : PetscSqrtReal(8 * nu) / b;
    /* The variance times gamma^2 */
    product =
      PetscTGamma(nu) / (PetscPowReal(4 * PETSC_PI, 2 - nu) * PetscPowReal(kappa, 2 * nu) * PetscSqrtReal(determinant));
    a = byCorrelation ? product / (a * a) : PetscSqrtReal(product / a);
    b = byCorrelation ? PetscSqrtReal(8 * nu) / kappa : a * kappa * kappa;
  }
  if (first) *first = a;
  if (second) *second = b;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each component keeps the form in which it was given, on which its boundary term and its variation depend. */
PetscErrorCode PriorScale(FathomPrior prior, PetscReal onVariance, PetscReal onLength)
{
  PetscInt dim = 0;

  PetscFunctionBegin;
  if (prior->dm) PetscCall(DMGetFieldDimension_Internal(prior->dm, &dim));
  for (PetscInt c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++) {
    FathomCoefficients *own     = &prior->parts->matern.coefficients[c];
    const PetscReal     onGamma = PetscPowReal(onLength, 2 - (PetscReal)dim / 2) / PetscSqrtReal(onVariance);

    own->values[0] *= own->byCorrelation ? onVariance : onGamma;
    own->values[1] *= own->byCorrelation ? onLength : onGamma / PetscSqr(onLength);
  }
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetCoefficients - Sets the coefficients of K = gamma stiffness + delta M, for all components

  Logically Collective

  Input Parameters:
+ prior - the prior
. gamma - the coefficient of the stiffness, positive
- delta - that of the mass, positive

  Options Database Keys:
+ -prior_gamma a,b,... - one value for all components, or one for each
- -prior_delta a,b,... - likewise

  Level: beginner

.seealso: `FathomPrior`, `FathomPriorSetComponentCoefficients()`, `FathomPriorGetCoefficients()`,
          `FathomPriorSetCorrelation()`
@*/
PetscErrorCode FathomPriorSetCoefficients(FathomPrior prior, PetscReal gamma, PetscReal delta)
{
  return Set(prior, NULL, (FathomCoefficients){.values = {gamma, delta}});
}

/*@
  FathomPriorSetComponentCoefficients - Is `FathomPriorSetCoefficients()` for one component

  Logically Collective

  Input Parameters:
+ prior     - the prior
. component - the component, from 0
. gamma     - the coefficient of the stiffness, positive
- delta     - that of the mass, positive

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetCoefficients()`
@*/
PetscErrorCode FathomPriorSetComponentCoefficients(FathomPrior prior, PetscInt component, PetscReal gamma,
                                                   PetscReal delta)
{
  return Set(prior, &component, (FathomCoefficients){.values = {gamma, delta}});
}

/*@
  FathomPriorGetCoefficients - Gets what `FathomPriorSetCoefficients()` sets, or its equivalent

  Not Collective

  Input Parameters:
+ prior     - the prior
- component - the component, from 0

  Output Parameters:
+ gamma - or pass `NULL`
- delta - or pass `NULL`

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetCoefficients()`
@*/
PetscErrorCode FathomPriorGetCoefficients(FathomPrior prior, PetscInt component, PetscReal *gamma, PetscReal *delta)
{
  return Get(prior, component, PETSC_FALSE, gamma, delta);
}

/*@
  FathomPriorSetCorrelation - Sets gamma and delta from a variance and a correlation length, for all components

  Logically Collective

  Input Parameters:
+ prior    - the prior
. variance - the pointwise variance
- length   - the distance at which the correlation has fallen to about 0.14

  Options Database Keys:
+ -prior_variance a,b,...           - one value for all components, or one for each
- -prior_correlation_length a,b,... - likewise

  Level: beginner

  Note:
  Gamma and delta are those of `FATHOMPRIORBILAPLACIAN` in the whole space. So that the variance holds up to the boundary,
  with any anisotropy and any length, the prior gets a Robin term that suits the domain. Its variance is then measured at
  a few nodes, and K is scaled if that is more than 15 % off.

  Along an eigenvector of Theta the length is multiplied by the root of the eigenvalue.

.seealso: `FathomPrior`, `FathomPriorSetComponentCorrelation()`, `FathomPriorGetCorrelation()`,
          `FathomPriorSetCoefficients()`
@*/
PetscErrorCode FathomPriorSetCorrelation(FathomPrior prior, PetscReal variance, PetscReal length)
{
  return Set(prior, NULL, (FathomCoefficients){.byCorrelation = PETSC_TRUE, .values = {variance, length}});
}

/*@
  FathomPriorSetComponentCorrelation - Is `FathomPriorSetCorrelation()` for one component

  Logically Collective

  Input Parameters:
+ prior     - the prior
. component - the component, from 0
. variance  - the pointwise variance
- length    - the distance at which the correlation has fallen to about 0.14

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetCorrelation()`
@*/
PetscErrorCode FathomPriorSetComponentCorrelation(FathomPrior prior, PetscInt component, PetscReal variance,
                                                  PetscReal length)
{
  return Set(prior, &component, (FathomCoefficients){.byCorrelation = PETSC_TRUE, .values = {variance, length}});
}

/*@
  FathomPriorGetCorrelation - Gets what `FathomPriorSetCorrelation()` sets, or its equivalent

  Not Collective

  Input Parameters:
+ prior     - the prior
- component - the component, from 0

  Output Parameters:
+ variance - or pass `NULL`
- length   - or pass `NULL`

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetCorrelation()`
@*/
PetscErrorCode FathomPriorGetCorrelation(FathomPrior prior, PetscInt component, PetscReal *variance, PetscReal *length)
{
  return Get(prior, component, PETSC_TRUE, variance, length);
}

/*@C
  FathomPriorSetVariance - Sets the pointwise variance of a prior that has no correlation length

  Logically Collective

  Input Parameters:
+ prior    - a prior of type `FATHOMPRIORDIAGONAL` or `FATHOMPRIORTV`
- variance - the variance; by default 1

  Options Database Keys:
+ -prior_variance value - the variance
- -prior_std value      - or its root, the standard deviation

  Level: beginner

.seealso: `FathomPriorSetCorrelation()`, `FathomPriorSetVariation()`
@*/
PetscErrorCode FathomPriorSetVariance(FathomPrior prior, PetscReal variance)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  const FathomCoefficients *now = prior->parts->matern.coefficients;

  PetscCall(FathomPriorSetCorrelation(prior, variance, now->byCorrelation ? now->values[1] : 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPriorSetVariation - Lets the two coefficients of a prior vary in space

  Collective

  Input Parameters:
+ prior  - a prior on a field of one component
. first  - a positive factor at each node on gamma, or on the variance if the prior was given by that; or `NULL`
- second - the same for delta, or for the correlation length

  Level: intermediate

  Notes:
  The options for these four take an expression or a raster in place of a number, as in `-prior_std "0.5 + 0.001 * x"`.

  The variance and the length hold where they change little within one correlation length.

.seealso: `FathomPriorSetCoefficients()`, `FathomPriorSetCorrelation()`, `FathomFieldFill()`
@*/
PetscErrorCode FathomPriorSetVariation(FathomPrior prior, Vec first, Vec second)
{
  const Vec given[] = {first, second};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  for (int k = 0; k < 2; k++) {
    Vec       copy  = NULL;
    PetscReal least = 1, size = 1;

    if (given[k]) {
      PetscCall(PriorCreateVec(prior, &copy));
      PetscCall(VecCheckLike_Internal(given[k], "A factor", copy, "the prior's mean"));
      PetscCall(VecCopy(given[k], copy));
      PetscCall(VecMin(copy, NULL, &least));
      PetscCall(VecNorm(copy, NORM_1, &size));
    }
    PetscCall(VecDestroy(&prior->parts->factors[k]));
    prior->parts->factors[k] = copy;
    PetscCheck(least > 0 && IsPositive(size), PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
               "The factors on a prior's coefficients must be positive and finite");
  }
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCreateFactors(FathomPrior prior, Vec factors[2])
{
  const Vec *given = prior->parts->factors;
  PetscInt   dim;

  PetscFunctionBegin;
  PetscCall(DMGetFieldDimension_Internal(prior->dm, &dim));
  for (int k = 0; k < 2; k++) {
    /* gamma and delta go as length^nu / sigma and length^(nu - 2) / sigma. */
    const PetscReal byCorrelation[] = {-0.5, (PetscReal)(k ? -dim : 4 - dim) / 2}, direct[] = {!k, k};
    Vec             power;

    PetscCall(PriorCreateVec(prior, &factors[k]));
    PetscCall(VecSet(factors[k], 1));
    for (int j = 0; j < 2; j++) {
      if (!given[j]) continue;
      PetscCall(VecDuplicate(given[j], &power));
      PetscCall(VecCopy(given[j], power));
      PetscCall(VecPow(power, prior->parts->matern.coefficients->byCorrelation ? byCorrelation[j] : direct[j]));
      PetscCall(VecPointwiseMult(factors[k], factors[k], power));
      PetscCall(VecDestroy(&power));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetAnisotropy - Sets the tensor Theta in the stiffness term, Theta grad m . grad p

  Logically Collective

  Input Parameters:
+ prior - the prior
. n     - 0 for the identity, d for a diagonal tensor in d dimensions, or d * d for a full one
- theta - its entries, by rows; it is symmetric and positive definite

  Options Database Key:
. -prior_anisotropy a,b,... - the entries

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetCorrelation()`
@*/
PetscErrorCode FathomPriorSetAnisotropy(FathomPrior prior, PetscInt n, const PetscReal theta[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCheck(n >= 0 && n <= 9, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's anisotropy has at most 9 entries, not %" PetscInt_FMT, n);
  PetscCall(PetscArraymove(prior->parts->matern.anisotropy, theta, n));
  prior->parts->matern.nAnisotropy = n;
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorGetTensor(FathomPrior prior, PetscReal theta[], PetscReal *determinant)
{
  const PetscInt n = prior->parts->matern.nAnisotropy;
  PetscReal      adjugate[9];
  PetscBool      symmetric = PETSC_TRUE;
  PetscInt       dim;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(prior->dm, &dim));
  PetscCheck(dim == 2 || dim == 3, PriorComm(prior), PETSC_ERR_SUP, "A prior on a DM needs 2 or 3 dimensions");
  PetscCheck(!n || n == dim || n == dim * dim, PriorComm(prior), PETSC_ERR_ARG_SIZ,
             "The prior's anisotropy needs %" PetscInt_FMT " or %" PetscInt_FMT " entries, not %" PetscInt_FMT, dim,
             dim * dim, n);
  PetscCall(PetscArrayzero(theta, 9));
  if (n > dim) PetscCall(PetscArraycpy(theta, prior->parts->matern.anisotropy, n));
  for (PetscInt i = 0; i < dim; i++) {
    if (n <= dim) theta[i * dim + i] = n ? prior->parts->matern.anisotropy[i] : 1;
    for (PetscInt j = 0; j < i; j++) {
      symmetric &= PetscAbsReal(theta[i * dim + j] - theta[j * dim + i]) <=
                   PETSC_SMALL * (theta[i * dim + i] + theta[j * dim + j]);
      theta[i * dim + j] = theta[j * dim + i];
    }
  }
  Adjugate(dim, theta, adjugate, *determinant);
  /* The three are its leading minors. */
  PetscCheck(symmetric && theta[0] > 0 && adjugate[dim * dim - 1] > 0 && IsPositive(*determinant), PriorComm(prior),
             PETSC_ERR_ARG_WRONG, "The prior's anisotropy must be symmetric, positive definite and finite");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorGetHelmholtz(FathomPrior prior, PetscInt component, FathomHelmholtz *helmholtz)
{
  PetscReal gamma, determinant;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetCoefficients(prior, component, &gamma, &helmholtz->mass));
  PetscCall(PriorGetTensor(prior, helmholtz->stiffness, &determinant));
  for (int i = 0; i < 9; i++) helmholtz->stiffness[i] *= gamma;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetRobin - Sets whether K has a Robin term on the whole boundary

  Logically Collective

  Input Parameters:
+ prior - the prior
- robin - by default, true for a prior that is given by its variance and correlation length

  Options Database Key:
. -prior_robin (true|false) - the choice

  Level: intermediate

  Note:
  Without the term the variance doubles at a face. With `FathomPriorSetCoefficients()` it is sqrt(gamma delta) / 1.42
  times the mass matrix of the boundary, whatever the anisotropy. With `FathomPriorSetCorrelation()` its coefficient
  follows the anisotropy and the shape of the domain.

.seealso: `FathomPrior`, `FathomPriorGetRobin()`
@*/
PetscErrorCode FathomPriorSetRobin(FathomPrior prior, PetscBool robin)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveBool(prior, robin, 2);
  if (PetscBoolToBool3(robin) != prior->parts->matern.robin) PetscCall(FathomPriorMarkChanged(prior));
  prior->parts->matern.robin = PetscBoolToBool3(robin);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetRobin - Gets what `FathomPriorSetRobin()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. robin - whether any component has the term

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetRobin()`
@*/
PetscErrorCode FathomPriorGetRobin(FathomPrior prior, PetscBool *robin)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(robin, 2);
  *robin = PETSC_FALSE;
  for (PetscInt c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++) *robin |= PriorHasRobin(prior, c);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetLumped - Sets whether the mass matrix M is replaced by its row sums

  Logically Collective

  Input Parameters:
+ prior  - the prior
- lumped - false by default

  Options Database Key:
. -prior_lumped (true|false) - the choice

  Level: intermediate

  Note:
  A product with the precision then needs no iteration. K keeps its consistent mass term. The result is another discrete
  prior, whose samples follow it exactly. Elements with a row sum that is not positive, such as quadratic simplices, are
  refused.

.seealso: `FathomPrior`
@*/
PetscErrorCode FathomPriorSetLumped(FathomPrior prior, PetscBool lumped)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveBool(prior, lumped, 2);
  if (lumped != prior->parts->mass.lumped) PetscCall(FathomPriorMarkChanged(prior));
  prior->parts->mass.lumped = lumped;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetQuadratureDegree - Sets the degree of the rule with which a prior is assembled

  Logically Collective

  Input Parameters:
+ prior  - the prior
- degree - from twice the degree of the elements to 21, or `PETSC_DETERMINE` for one more than the least

  Options Database Key:
. -prior_quadrature_degree degree - the degree

  Level: intermediate

.seealso: `FathomPrior`
@*/
PetscErrorCode FathomPriorSetQuadratureDegree(FathomPrior prior, PetscInt degree)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveInt(prior, degree, 2);
  PetscCheck(degree == PETSC_DETERMINE || (degree >= 0 && degree <= FATHOM_MAX_QUADRATURE_DEGREE), PriorComm(prior),
             PETSC_ERR_ARG_OUTOFRANGE, "The prior's quadrature degree must be from 0 to %d, not %" PetscInt_FMT,
             FATHOM_MAX_QUADRATURE_DEGREE, degree);
  if (degree != prior->parts->mass.quadratureDegree) PetscCall(FathomPriorMarkChanged(prior));
  prior->parts->mass.quadratureDegree = degree;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetPolynomialCycles - Makes the covariance, as a preconditioner, a fixed polynomial of multigrid cycles

  Logically Collective

  Input Parameters:
+ prior  - the prior
- cycles - the cycles that replace each solve with K, 0 for none, or `PETSC_DECIDE`

  Options Database Key:
. -prior_polynomial_cycles n - the number

  Level: advanced

  Note:
  The polynomial is Chebyshev's, on a spectrum from 12 steps of CG. It is linear and symmetric, and needs no inner
  products. It serves `MatSolve()` only while a solver has loosened the precision with `FathomMatSetTolerance()`, as
  `TAORSNCG` does for its CG; never samples, variances or `FathomPriorApplyCovariance()`.

  By default it serves the search for a MAP point alone. It then has the fewest cycles that leave an error of a fifth, and
  is not used if that takes more than three.

.seealso: `FathomPrior`, `FathomPriorGetPrecision()`
@*/
PetscErrorCode FathomPriorSetPolynomialCycles(FathomPrior prior, PetscInt cycles)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveInt(prior, cycles, 2);
  PetscCheck(cycles >= 0 || cycles == PETSC_DECIDE, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's polynomial cannot have %" PetscInt_FMT " cycles", cycles);
  prior->parts->matern.cycles = cycles;
  PetscFunctionReturn(PETSC_SUCCESS);
}
