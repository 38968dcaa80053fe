/* FathomPrior: its options, and its View. */
#include "src/prior/interface/prior.h"
#include "src/fem/space.h"
#include "src/covariance/covariance.h"
#include "src/io/list.h"

/* The values of a list option. It has room for one too many, so that a longer list is not cut off unnoticed. */
typedef struct {
  PetscInt  n;
  PetscReal values[FATHOM_PRIOR_MAX_COMPONENTS + 1];
} List;

static PetscErrorCode ReadList(PetscOptionItems PetscOptionsObject, const char name[], const char text[],
                               const char page[], List *list)
{
  PetscBool given;

  PetscFunctionBegin;
  *list = (List){.n = 1};
  /* The help prints as many values as it is given room for. */
  PetscCall(PetscOptionsHasName(PetscOptionsObject->options, PetscOptionsObject->prefix, name, &given));
  if (given) list->n = PETSC_STATIC_ARRAY_LENGTH(list->values);
  PetscCall(PetscOptionsRealArray(name, text, page, list->values, &list->n, NULL));
  PetscCheck(!given || list->n, PetscOptionsObject->comm, PETSC_ERR_ARG_WRONG, "The prior's option %s needs a value",
             name);
  if (!given) list->n = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As ReadList(), but what is no list of numbers for the components of a DM gives a vector instead. */
static PetscErrorCode ReadValues(FathomPrior prior, PetscOptionItems PetscOptionsObject, const char name[],
                                 const char text[], const char page[], List *list, Vec *field)
{
  const char *given = NULL;
  FathomList  items;
  PetscBool   numbers;

  PetscFunctionBegin;
  *field = NULL;
  PetscCall(PetscOptionsFindPair(PetscOptionsObject->options, PetscOptionsObject->prefix, name, &given, NULL));
  PetscCall(ListSplit(given, &items));
  numbers = (PetscBool)(!prior->parts->layout || items.n <= 1);
  for (PetscInt i = 0; i < items.n; i++) numbers &= TextIsNumber(items.items[i], NULL);
  const PetscInt n = items.n;

  PetscCall(ListReset(&items));
  PetscCheck(!numbers || n <= FATHOM_PRIOR_MAX_COMPONENTS, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's %s takes a number for each component, not %" PetscInt_FMT
             " numbers. What varies in space is an expression, a raster or the VTU file of a run",
             name + 1, n);
  *list = (List){0};
  PetscCall(numbers ? ReadList(PetscOptionsObject, name, text, page, list) : PriorFill(prior, given, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A coefficient that varies becomes its geometric mean, and a factor on that. */
static PetscErrorCode ReadCoefficient(FathomPrior prior, PetscOptionItems PetscOptionsObject, const char name[],
                                      const char text[], PetscReal power, List *list, Vec *factor)
{
  PetscReal least, most, sum;
  PetscInt  N;

  PetscFunctionBegin;
  PetscCall(ReadValues(prior, PetscOptionsObject, name, text, "FathomPriorSetFromOptions", list, factor));
  for (PetscInt i = 0; i < list->n; i++)
    list->values[i] = copysign(PetscPowReal(PetscAbsReal(list->values[i]), power), list->values[i]);
  if (!*factor) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecMin(*factor, NULL, &least));
  PetscCall(VecMax(*factor, NULL, &most));
  PetscCheck(least > 0, PriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE, "The prior's %s must be positive, but falls to %g",
             name + 1, (double)least);
  PetscCall(VecLog(*factor));
  PetscCall(VecScale(*factor, power));
  PetscCall(VecSum(*factor, &sum));
  PetscCall(VecGetSize(*factor, &N));
  *list = (List){1, {PetscExpReal(sum / (PetscReal)N)}};
  PetscCall(VecShift(*factor, -sum / (PetscReal)N));
  PetscCall(VecExp(*factor));
  if (least == most) PetscCall(VecDestroy(factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSpread(FathomPrior prior, PetscOptionItems PetscOptionsObject, List *variance, Vec *factor)
{
  List square;
  Vec  other;

  PetscFunctionBegin;
  PetscCall(ReadCoefficient(prior, PetscOptionsObject, "-variance", "Pointwise variance", 1, variance, factor));
  PetscCall(
    ReadCoefficient(prior, PetscOptionsObject, "-std", "Or its root, the standard deviation", 2, &square, &other));
  PetscCheck(!variance->n || !square.n, PriorComm(prior), PETSC_ERR_ARG_INCOMP,
             "Give the prior's variance or its std, not both");
  if (square.n) *variance = square;
  if (square.n) *factor = other;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the factors of the coefficients that were given. The others stay, unless they were of the other pair. */
static PetscErrorCode TakeFactors(FathomPrior prior, PetscBool byCorrelation, const List lists[2], Vec factors[2])
{
  const PetscBool same = (PetscBool)(prior->parts->matern.coefficients->byCorrelation == byCorrelation);

  PetscFunctionBegin;
  for (int k = 0; k < 2 && lists[0].n + lists[1].n; k++) {
    if (!lists[k].n && same) continue;
    PetscCall(VecDestroy(&prior->parts->factors[k]));
    prior->parts->factors[k] = factors[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorReadVariance(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  List lists[2]   = {{0}};
  Vec  factors[2] = {NULL, NULL};

  PetscFunctionBegin;
  PetscCall(ReadSpread(prior, PetscOptionsObject, &lists[0], &factors[0]));
  PetscCheck(lists[0].n <= 1, PriorComm(prior), PETSC_ERR_ARG_SIZ, "This prior has one variance for all components");
  PetscCall(TakeFactors(prior, PETSC_TRUE, lists, factors));
  if (lists[0].n) PetscCall(FathomPriorSetVariance(prior, lists[0].values[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A list of one value serves all components, and an absent one keeps what they have. */
static PetscErrorCode SetPairs(FathomPrior prior, PetscBool byCorrelation, const List lists[2])
{
  const PetscInt longest = PetscMax(lists[0].n, lists[1].n);
  PetscInt       n       = PetscMax(longest, prior->parts->matern.nNamed);

  PetscFunctionBegin;
  if (!longest) PetscFunctionReturn(PETSC_SUCCESS);
  if (prior->dm && !prior->given[0]) {
    FathomSpace space;

    PetscCall(SpaceGet(prior->dm, &space));
    n = PetscMin(space->element.nComponents, FATHOM_PRIOR_MAX_COMPONENTS);
  }
  for (int k = 0; k < 2; k++)
    PetscCheck(lists[k].n <= 1 || lists[k].n == n, PriorComm(prior), PETSC_ERR_ARG_SIZ,
               "An option of the prior has %" PetscInt_FMT " values for %" PetscInt_FMT " components", lists[k].n, n);
  for (PetscInt c = 0; c < n; c++) {
    PetscReal pair[2] = {0};

    if (!lists[0].n || !lists[1].n)
      PetscCall((byCorrelation ? FathomPriorGetCorrelation : FathomPriorGetCoefficients)(prior, c, &pair[0], &pair[1]));
    for (int k = 0; k < 2; k++) {
      if (lists[k].n) pair[k] = lists[k].values[lists[k].n > 1 ? c : 0];
    }
    if (n == 1)
      PetscCall((byCorrelation ? FathomPriorSetCorrelation : FathomPriorSetCoefficients)(prior, pair[0], pair[1]));
    else
      PetscCall((byCorrelation ? FathomPriorSetComponentCorrelation
                               : FathomPriorSetComponentCoefficients)(prior, c, pair[0], pair[1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorReadMatern(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  PetscBool robin, told;
  PetscInt  cycles = prior->parts->matern.cycles;
  List      coefficients[2], correlation[2], theta;
  Vec       factors[2][2];

  PetscFunctionBegin;
  PetscCall(ReadCoefficient(prior, PetscOptionsObject, "-gamma", "Coefficient of the stiffness", 1, &coefficients[0],
                            &factors[0][0]));
  PetscCall(ReadCoefficient(prior, PetscOptionsObject, "-delta", "Coefficient of the mass", 1, &coefficients[1],
                            &factors[0][1]));
  PetscCall(ReadSpread(prior, PetscOptionsObject, &correlation[0], &factors[1][0]));
  PetscCall(ReadCoefficient(prior, PetscOptionsObject, "-correlation_length", "Correlation length", 1, &correlation[1],
                            &factors[1][1]));
  PetscCall(
    ReadList(PetscOptionsObject, "-anisotropy", "Diagonal or rows of the tensor", "FathomPriorSetAnisotropy", &theta));
  PetscCall(FathomPriorGetRobin(prior, &robin));
  PetscCall(PetscOptionsBool("-robin", "Add the Robin term", "FathomPriorSetRobin", robin, &robin, &told));
  PetscCall(PetscOptionsInt("-polynomial_cycles", "Cycles that replace a solve in the preconditioner",
                            "FathomPriorSetPolynomialCycles", cycles, &cycles, NULL));
  PetscCheck(!(coefficients[0].n + coefficients[1].n) || !(correlation[0].n + correlation[1].n), PriorComm(prior),
             PETSC_ERR_ARG_INCOMP,
             "Give the prior's gamma and delta, or its variance and correlation length, but not some of each");
  if (theta.n) PetscCall(FathomPriorSetAnisotropy(prior, theta.n, theta.values));
  PetscCall(TakeFactors(prior, PETSC_FALSE, coefficients, factors[0]));
  PetscCall(TakeFactors(prior, PETSC_TRUE, correlation, factors[1]));
  PetscCall(SetPairs(prior, PETSC_FALSE, coefficients));
  PetscCall(SetPairs(prior, PETSC_TRUE, correlation));
  if (told) PetscCall(FathomPriorSetRobin(prior, robin));
  PetscCall(FathomPriorSetPolynomialCycles(prior, cycles));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadMass(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  PetscBool lumped = prior->parts->mass.lumped;
  PetscInt  degree = prior->parts->mass.quadratureDegree;

  PetscFunctionBegin;
  PetscCall(PetscOptionsBool("-lumped", "Lump the mass matrix", "FathomPriorSetLumped", lumped, &lumped, NULL));
  PetscCall(PetscOptionsInt("-quadrature_degree", "Degree of the rule", "FathomPriorSetQuadratureDegree", degree,
                            &degree, NULL));
  PetscCall(FathomPriorSetLumped(prior, lumped));
  PetscCall(FathomPriorSetQuadratureDegree(prior, degree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadMean(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  char      path[sizeof(prior->parts->mean.path)], name[sizeof(prior->parts->mean.name)];
  PetscBool fromFile, named;
  List      constants;
  Vec       field;

  PetscFunctionBegin;
  PetscCall(ReadValues(prior, PetscOptionsObject, "-mean", "Numbers, an expression or a raster", "FathomPriorSetMean",
                       &constants, &field));
  PetscCall(PetscOptionsString("-mean_file", "File with the mean", "FathomPriorLoadMean", prior->parts->mean.path, path,
                               sizeof(path), &fromFile));
  PetscCall(PetscOptionsString("-mean_name", "Name of the mean in that file", "FathomPriorLoadMean", "mean", name,
                               sizeof(name), &named));
  PetscCheck(!(constants.n || field) || !fromFile, PriorComm(prior), PETSC_ERR_ARG_INCOMP,
             "Give the prior's mean as constants or as a file, not as both");
  if (constants.n) PetscCall(FathomPriorSetConstantMean(prior, constants.n, constants.values));
  if (field) PetscCall(FathomPriorSetMean(prior, field));
  PetscCall(VecDestroy(&field));
  if (fromFile) PetscCall(FathomPriorLoadMean(prior, path, named ? name : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadEstimator(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  FathomEstimatorSettings *estimator = &prior->parts->estimator;
  PetscReal                rtol      = estimator->rtol;
  PetscInt                 maxSolves = estimator->maxSolves, subspace = estimator->subspace;
  PetscInt                 seed  = (PetscInt)estimator->seed;
  PetscBool                exact = PetscBool3ToBool(estimator->exact), given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsReal("-estimator_rtol", "Relative error of the variance", "FathomPriorSetEstimatorTolerances",
                             rtol, &rtol, &given));
  if (given) PetscCall(FathomPriorSetEstimatorTolerances(prior, rtol, PETSC_CURRENT));
  PetscCall(PetscOptionsInt("-estimator_max_solves", "Most solves for the variance",
                            "FathomPriorSetEstimatorTolerances", maxSolves, &maxSolves, &given));
  if (given) PetscCall(FathomPriorSetEstimatorTolerances(prior, PETSC_CURRENT, maxSolves));
  PetscCall(PetscOptionsInt("-estimator_subspace", "Directions that are treated exactly",
                            "FathomPriorSetEstimatorSubspace", subspace, &subspace, NULL));
  PetscCall(FathomPriorSetEstimatorSubspace(prior, subspace));
  PetscCall(PetscOptionsBool("-estimator_exact", "Always, or never, compute the variance exactly",
                             "FathomPriorSetEstimatorExact", exact, &exact, &given));
  if (given) PetscCall(FathomPriorSetEstimatorExact(prior, exact));
  PetscCall(
    PetscOptionsInt("-estimator_seed", "Seed of the samples", "FathomPriorSetEstimatorSeed", seed, &seed, &given));
  if (given) PetscCall(FathomPriorSetEstimatorSeed(prior, seed));
  PetscCall(PetscOptionsBool("-estimator_monitor", "Print the progress", "FathomPriorComputeVariance",
                             estimator->monitor, &estimator->monitor, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetFromOptions - Configures a prior from the options database

  Collective

  Input Parameter:
. prior - the prior

  Options Database Keys:
+ -prior_type type                           - see `FathomPriorSetType()`
. -prior_gamma, -prior_delta                 - see `FathomPriorSetCoefficients()`
. -prior_variance, -prior_correlation_length - see `FathomPriorSetCorrelation()`
. -prior_std                                 - the root of the variance, in its place
. -prior_kernel, -prior_nugget                - see `FathomPriorSetCovariance()`
. -prior_anisotropy a,b,...                  - see `FathomPriorSetAnisotropy()`
. -prior_robin, -prior_lumped                - see `FathomPriorSetRobin()` and `FathomPriorSetLumped()`
. -prior_quadrature_degree degree            - see `FathomPriorSetQuadratureDegree()`
. -prior_mean, -prior_mean_file              - see `FathomPriorSetConstantMean()` and `FathomPriorLoadMean()`
. -prior_polynomial_cycles n                 - see `FathomPriorSetPolynomialCycles()`
- -prior_estimator_*                         - see `FathomPriorComputeVariance()`

  Level: beginner

  Note:
  Call it after `FathomPriorSetDM()`. The solvers read their options when the prior is set up. The mean and the
  coefficients may be expressions or files, as for `FathomExpressionCreate()`.

.seealso: `FathomPrior`, `FathomPriorSetOptionsPrefix()`, `FathomPriorGetKSPs()`
@*/
PetscErrorCode FathomPriorSetFromOptions(FathomPrior prior)
{
  char             type[256];
  PetscBool        given;
  FathomCovariance covariance = {0};
  PetscErrorCode (*get)(FathomPrior, FathomCovariance *);

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscObjectOptionsBegin((PetscObject)prior);
  PetscCall(PetscObjectQueryFunction((PetscObject)prior, FATHOM_PRIOR_GET_COVARIANCE, &get));
  if (get) PetscCall(get(prior, &covariance));
  PetscCall(CovarianceReadOptions(PetscOptionsObject, "FathomPriorSetCovariance", &covariance, &given));
  if (given) PetscCall(FathomPriorSetCovariance(prior, &covariance));
  PetscCall(PetscOptionsFList("-type", "Kind of prior", "FathomPriorSetType", PriorTypes, prior->hdr.type_name, type,
                              sizeof(type), &given));
  if (given) PetscCall(FathomPriorSetType(prior, type));
  prior->parts->kspOptionsPending = prior->parts->mass.optionsPending = PETSC_TRUE;
  PetscCall(ReadMass(prior, PetscOptionsObject));
  PetscTryTypeMethod(prior, setfromoptions, PetscOptionsObject);
  PetscCall(ReadMean(prior, PetscOptionsObject));
  PetscCall(ReadEstimator(prior, PetscOptionsObject));
  PetscOptionsEnd();
  if (prior->parts->current) PetscCall(PriorSetUpMassSolver(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewList(PetscViewer viewer, const char title[], PetscInt n, const PetscReal values[])
{
  char text[16 * FATHOM_PRIOR_MAX_COMPONENTS] = "";

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) {
    const size_t length = strlen(text);

    PetscCall(PetscSNPrintf(&text[length], sizeof(text) - length, " %g", (double)values[i]));
  }
  if (n) PetscCall(PetscViewerASCIIPrintf(viewer, "%s:%s\n", title, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorViewMatern(FathomPrior prior, PetscViewer viewer)
{
  PetscFunctionBegin;
  if (prior->given[0]) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt c = 0; c < PetscMax(prior->parts->matern.nNamed, 1); c++) {
    const FathomCoefficients *given     = &prior->parts->matern.coefficients[c];
    char                      which[32] = "all components";

    if (prior->parts->matern.nNamed) PetscCall(PetscSNPrintf(which, sizeof(which), "component %" PetscInt_FMT, c));
    PetscCall(PetscViewerASCIIPrintf(viewer, "%s: %s %g, %s %g\n", which, given->byCorrelation ? "variance" : "gamma",
                                     (double)given->values[0], given->byCorrelation ? "correlation length" : "delta",
                                     (double)given->values[1]));
  }
  PetscCall(ViewList(viewer, "anisotropy", prior->parts->matern.nAnisotropy, prior->parts->matern.anisotropy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorView - Prints the settings of a prior

  Collective

  Input Parameters:
+ prior  - the prior
- viewer - an ASCII viewer, or `NULL` for standard output; `PETSC_VIEWER_ASCII_INFO_DETAIL` adds the solvers

  Level: beginner

.seealso: `FathomPrior`, `FathomPriorSetUp()`
@*/
PetscErrorCode FathomPriorView(FathomPrior prior, PetscViewer viewer)
{
  PetscViewerFormat format;
  PetscBool         ascii, solves;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)prior, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "type: %s\n", prior->hdr.type_name));
  if (prior->given[0]) PetscCall(PetscViewerASCIIPrintf(viewer, "operators given by the caller\n"));
  else if (prior->parts->mass.quadratureDegree == PETSC_DETERMINE)
    PetscCall(PetscViewerASCIIPrintf(viewer, "quadrature degree chosen for the elements\n"));
  else
    PetscCall(
      PetscViewerASCIIPrintf(viewer, "quadrature degree %" PetscInt_FMT "\n", prior->parts->mass.quadratureDegree));
  PetscTryTypeMethod(prior, view, viewer);
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s mass matrix\n", prior->parts->mass.lumped ? "lumped" : "consistent"));
  PetscCall(ViewList(viewer, "mean set to", prior->parts->mean.n, prior->parts->mean.values));
  if (prior->parts->factors[0] || prior->parts->factors[1])
    PetscCall(PetscViewerASCIIPrintf(viewer, "the coefficients vary in space\n"));
  if (!prior->parts->mean.n && !prior->parts->mean.field)
    PetscCall(
      PetscViewerASCIIPrintf(viewer, "mean set to: \"%s\" in %s\n", prior->parts->mean.name, prior->parts->mean.path));
  if (prior->parts->estimator.exact == PETSC_BOOL3_TRUE) PetscCall(PetscViewerASCIIPrintf(viewer, "variance: exact\n"));
  else
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "variance: %stolerance %g, at most %" PetscInt_FMT
                                     " solves, subspace %" PetscInt_FMT ", seed %" PetscInt64_FMT "\n",
                                     prior->parts->estimator.exact ? "exact if affordable, else " : "",
                                     (double)prior->parts->estimator.rtol, prior->parts->estimator.maxSolves,
                                     prior->parts->estimator.subspace, prior->parts->estimator.seed));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (format != PETSC_VIEWER_ASCII_INFO_DETAIL || !prior->parts->current) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_DEFAULT));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(KSPGetOperatorsSet(prior->ksp, &solves, NULL));
  if (solves) PetscCall(KSPView(prior->ksp, viewer));
  PetscCall(KSPView(prior->parts->mass.ksp, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
