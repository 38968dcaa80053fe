/* FathomPrior: its life cycle, its types and its discretization. */
#include "src/prior/interface/prior.h"
#include <fathom/fusedcg.h>
#include "src/linalg/aij.h"

FATHOM_INTERN PetscErrorCode FathomPriorCreate_BiLaplacian(FathomPrior);
FATHOM_INTERN PetscErrorCode FathomPriorCreate_Dense(FathomPrior);
FATHOM_INTERN PetscErrorCode FathomPriorCreate_Diagonal(FathomPrior);
FATHOM_INTERN PetscErrorCode FathomPriorCreate_Laplacian(FathomPrior);
FATHOM_INTERN PetscErrorCode FathomPriorCreate_TV(FathomPrior);

PetscClassId      FATHOM_PRIOR_CLASSID;
PetscFunctionList PriorTypes;

static PetscErrorCode FathomPriorForgetTypes_Private(void)
{
  return PetscFunctionListDestroy(&PriorTypes);
}

static PetscErrorCode RegisterTypes(void)
{
  PetscFunctionBegin;
  if (PriorTypes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListAdd(&PriorTypes, FATHOMPRIORBILAPLACIAN, FathomPriorCreate_BiLaplacian));
  PetscCall(PetscFunctionListAdd(&PriorTypes, FATHOMPRIORLAPLACIAN, FathomPriorCreate_Laplacian));
  PetscCall(PetscFunctionListAdd(&PriorTypes, FATHOMPRIORDENSE, FathomPriorCreate_Dense));
  PetscCall(PetscFunctionListAdd(&PriorTypes, FATHOMPRIORDIAGONAL, FathomPriorCreate_Diagonal));
  PetscCall(PetscFunctionListAdd(&PriorTypes, FATHOMPRIORTV, FathomPriorCreate_TV));
  PetscCall(PetscRegisterFinalize(FathomPriorForgetTypes_Private));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPriorRegister - Adds a type of prior, for `FathomPriorSetType()` and `-prior_type`

  Not Collective

  Input Parameters:
+ name   - the type's name
- create - the function that gives a prior the methods of fathom/private/priorimpl.h

  Level: advanced

.seealso: `FathomPrior`, `FathomPriorMarkChanged()`
@*/
PetscErrorCode FathomPriorRegister(const char name[], PetscErrorCode (*create)(FathomPrior))
{
  PetscFunctionBegin;
  PetscCall(RegisterTypes());
  PetscCall(PetscFunctionListAdd(&PriorTypes, name, create));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorMarkChanged - Tells a prior that a setting of its type has changed, so that it is set up again

  Logically Collective

  Input Parameter:
. prior - the prior

  Level: developer

.seealso: `FathomPriorRegister()`
@*/
PetscErrorCode FathomPriorMarkChanged(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  prior->parts->current = PETSC_FALSE;
  PetscCall(PetscObjectStateIncrease((PetscObject)prior));
  if (prior->parts->R) PetscCall(PetscObjectStateIncrease((PetscObject)prior->parts->R));
  if (prior->parts->R) PetscCall(PetscObjectStateIncrease((PetscObject)prior->parts->inverseMass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorApplyPrecision(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  PetscUseTypeMethod(prior, precision, rtol, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorEvaluate(FathomPrior prior, PetscReal rtol, Vec m, Vec work, PetscReal *cost, Vec gradient)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  if (prior->ops->evaluate) {
    PetscUseTypeMethod(prior, evaluate, rtol, m, cost, gradient);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecWAXPY(work, -1, prior->mean, m));
  PetscUseTypeMethod(prior, precision, rtol, work, gradient);
  PetscCall(VecDot(work, gradient, cost));
  *cost /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorLinearize(FathomPrior prior, Vec m)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  PetscTryTypeMethod(prior, linearize, m);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCheckGaussian(FathomPrior prior, const char what[])
{
  PetscFunctionBegin;
  PetscCheck(PriorIsGaussian(prior), PriorComm(prior), PETSC_ERR_SUP,
             "%s needs a Gaussian prior; total variation gives the MAP point alone", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorDrawDirection(FathomPrior prior, PetscInt index, Vec x)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  PetscUseTypeMethod(prior, fluctuate, 0, (FathomDraw){0, FATHOM_STREAM_PRIOR, index}, x, NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCoarsen(FathomPrior prior, FathomCoarsening *coarsening, FathomPrior *coarse)
{
  DM  dm;
  Mat T;

  PetscFunctionBegin;
  *coarse = NULL;
  if (!prior->ops->coarsen || prior->given[0]) coarsening->whyNot = "the prior is not assembled on a mesh";
  PetscCall(CoarseningGetDM(coarsening, prior->dm, &dm));
  if (!dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPriorCreate(PriorComm(prior), coarse));
  PetscCall(FathomPriorSetOptionsPrefix(*coarse, prior->hdr.prefix));
  PetscCall(FathomPriorSetType(*coarse, prior->hdr.type_name));
  PetscCall(FathomPriorSetDM(*coarse, dm));
  PetscCall(FathomPriorSetLumped(*coarse, prior->parts->mass.lumped));
  PetscCall(FathomPriorSetQuadratureDegree(*coarse, prior->parts->mass.quadratureDegree));
  (*coarse)->parts->matern = prior->parts->matern;
  for (int k = 0; k < 2; k++) {
    Vec logarithm, *factor = &(*coarse)->parts->factors[k];

    if (!prior->parts->factors[k]) continue;
    PetscCall(VecDuplicate(prior->parts->factors[k], &logarithm));
    PetscCall(VecCopy(prior->parts->factors[k], logarithm));
    PetscCall(VecLog(logarithm));
    PetscCall(CoarseningRestrict(coarsening, prior->dm, logarithm, factor));
    PetscCall(VecExp(*factor));
    PetscCall(VecDestroy(&logarithm));
  }
  PetscUseTypeMethod(prior, coarsen, *coarse);
  PetscCall(FathomPriorSetUp(*coarse));
  PetscCall(CoarseningGetInterpolation(coarsening, prior->dm, &T));
  PetscCall(RestrictField(T, prior->mean, (*coarse)->mean));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCheckVec(FathomPrior prior, Vec x)
{
  PetscInt n, expected;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetLocalSize(prior->mean, &expected));
  PetscCall(CheckAllRanks(PriorComm(prior), PETSC_ERR_ARG_SIZ,
                          n == expected ? NULL : "A vector does not have the local sizes of the prior's mean"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(FathomPrior prior, KSP *ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPCreate(PriorComm(prior), ksp));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)*ksp, (PetscObject)prior, 1));
  PetscCall(KSPSetType(*ksp, KSPFUSEDCG));
  PetscCall(KSPSetTolerances(*ksp, 1e-12, 0, PETSC_CURRENT, 1000));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorCreate - Creates a `FathomPrior`

  Collective

  Input Parameter:
. comm - the communicator of the parameter

  Output Parameter:
. prior - the prior, which needs `FathomPriorSetDM()` or `FathomPriorSetOperators()`

  Level: beginner

  Note:
  It starts as `FATHOMPRIORBILAPLACIAN` with gamma = delta = 1, the mean 0 and the options prefix "prior_".

.seealso: `FathomPrior`, `FathomPriorSetFromOptions()`, `FathomPriorDestroy()`
@*/
PetscErrorCode FathomPriorCreate(MPI_Comm comm, FathomPrior *prior)
{
  FathomPrior p;

  PetscFunctionBegin;
  PetscAssertPointer(prior, 2);
  PetscCall(ClassRegister("Fathom Prior", &FATHOM_PRIOR_CLASSID));
  PetscCall(RegisterTypes());
  PetscCall(PetscHeaderCreate(p, FATHOM_PRIOR_CLASSID, "FathomPrior", "Prior", "Fathom", comm, FathomPriorDestroy,
                              FathomPriorView));
  PetscCall(PetscNew(&p->parts));
  for (int c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++)
    p->parts->matern.coefficients[c] = (FathomCoefficients){.values = {1, 1}};
  p->parts->mass.quadratureDegree = PETSC_DETERMINE;
  p->parts->matern.robin          = PETSC_BOOL3_UNKNOWN;
  p->parts->matern.cycles         = PETSC_DECIDE;
  p->parts->estimator.exact       = PETSC_BOOL3_UNKNOWN;
  p->parts->mean.n                = 1;
  p->parts->estimator.rtol        = 0.04;
  p->parts->estimator.maxSolves   = 2000;
  p->parts->estimator.subspace    = 96;
  PetscCall(CreateSolver(p, &p->ksp));
  PetscCall(CreateSolver(p, &p->parts->mass.ksp));
  PetscCall(KSPSetNormType(p->parts->mass.ksp, KSP_NORM_NATURAL));
  PetscCall(FathomPriorSetOptionsPrefix(p, "prior_"));
  PetscCall(FathomPriorSetType(p, FATHOMPRIORBILAPLACIAN));
  *prior = p;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetType - Chooses the kind of prior

  Logically Collective

  Input Parameters:
+ prior - the prior
- type  - its name

  Options Database Key:
. -prior_type (bilaplacian|laplacian|dense) - the type

  Level: beginner

.seealso: `FathomPrior`, `FathomPriorType`, `FathomPriorGetType()`
@*/
PetscErrorCode FathomPriorSetType(FathomPrior prior, FathomPriorType type)
{
  PetscErrorCode (*create)(FathomPrior);
  PetscBool same;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(type, 2);
  PetscCall(PetscObjectTypeCompare((PetscObject)prior, type, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListFind(PriorTypes, type, &create));
  PetscCheck(create, PriorComm(prior), PETSC_ERR_ARG_UNKNOWN_TYPE, "Unknown FathomPrior type %s", type);
  PetscTryTypeMethod(prior, destroy);
  prior->data = NULL;
  PetscCall(PetscMemzero(prior->ops, sizeof(*prior->ops)));
  PetscCall(create(prior));
  PetscCall(PetscObjectChangeTypeName((PetscObject)prior, type));
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetType - Gets what `FathomPriorSetType()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. type - the name

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetType()`
@*/
PetscErrorCode FathomPriorGetType(FathomPrior prior, FathomPriorType *type)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(type, 2);
  *type = prior->hdr.type_name;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetOptionsPrefix - Replaces the prefix "prior_" of the options of a prior and its solvers

  Logically Collective

  Input Parameters:
+ prior  - the prior
- prefix - the prefix, without a leading hyphen

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetFromOptions()`
@*/
PetscErrorCode FathomPriorSetOptionsPrefix(FathomPrior prior, const char prefix[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)prior, prefix));
  PetscCall(KSPSetOptionsPrefix(prior->ksp, prefix));
  PetscCall(KSPSetOptionsPrefix(prior->parts->mass.ksp, prefix));
  PetscCall(KSPAppendOptionsPrefix(prior->parts->mass.ksp, "mass_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetDM - Sets the space of a prior

  Logically Collective

  Input Parameters:
+ prior - the prior
- dm    - a `DMPLEX` with one continuous Lagrange field; its components are independent

  Level: beginner

  Note:
  Beside `FathomPriorSetOperators()` it may be any `DM`, such as a `DMDA`. It then serves multigrid and the random
  numbers.

.seealso: `FathomPrior`, `FathomPriorGetDM()`, `FathomDMCreateLagrange()`
@*/
PetscErrorCode FathomPriorSetDM(FathomPrior prior, DM dm)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidHeaderSpecific(dm, DM_CLASSID, 2);
  PetscCheckSameComm(prior, 1, dm, 2);
  if (dm == prior->dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!prior->mean, PriorComm(prior), PETSC_ERR_ARG_WRONGSTATE,
             "Cannot change the DM once the FathomPrior is set up");
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(DMDestroy(&prior->dm));
  prior->dm = dm;
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetDM - Gets what `FathomPriorSetDM()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. dm - the space, or `NULL`

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetDM()`
@*/
PetscErrorCode FathomPriorGetDM(FathomPrior prior, DM *dm)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(dm, 2);
  *dm = prior->dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetOperators - Gives a prior the matrices of a discretization that is not Fathom's

  Logically Collective

  Input Parameters:
+ prior - the prior
. K     - the elliptic operator, with all its coefficients and boundary terms; for `FATHOMPRIORDENSE`, the covariance
- M     - the mass matrix

  Level: intermediate

  Notes:
  Both are symmetric and positive definite, and offer `MatMult()` and `MatGetDiagonal()`. Call this again after changing
  their entries.

  Samples come from a Chebyshev polynomial for the square root of M, or of K for `FATHOMPRIORLAPLACIAN`. Its degree is
  about 14 times the root of the condition number of the Jacobi-scaled matrix; a degree above 10000 is refused.

.seealso: `FathomPrior`, `FathomPriorGetOperators()`, `FathomPriorSetDM()`, `FathomPriorSetLumped()`
@*/
PetscErrorCode FathomPriorSetOperators(FathomPrior prior, Mat K, Mat M)
{
  const Mat given[] = {K, M};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidHeaderSpecific(K, MAT_CLASSID, 2);
  PetscValidHeaderSpecific(M, MAT_CLASSID, 3);
  for (int k = 0; k < 2; k++) {
    PetscCheckSameComm(prior, 1, given[k], k + 2);
    PetscCall(PetscObjectReference((PetscObject)given[k]));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDestroy(&prior->given[k]));
    prior->given[k] = given[k];
  }
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix on the host takes any type of vector, but a MATAIJKOKKOS only its own. */
PetscErrorCode PriorCreateVec(FathomPrior prior, Vec *v)
{
  PetscBool kokkos = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCheck(prior->dm || prior->given[0] || prior->parts->layout, PriorComm(prior), PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomPriorSetDM() or FathomPriorSetOperators() first");
  if (prior->given[1]) PetscCall(MatIsKokkos_Internal(prior->given[1], &kokkos));
  if (prior->dm) PetscCall(DMCreateGlobalVector(prior->dm, v));
  else if (prior->given[0]) PetscCall(MatCreateVecs(prior->given[kokkos ? 1 : 0], v, NULL));
  else PetscCall(VecDuplicate(prior->parts->layout, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetUp - Builds the matrices and the mean of a prior

  Collective

  Input Parameter:
. prior - the prior

  Options Database Key:
. -prior_view - prints the prior

  Level: advanced

  Note:
  Every use of the prior calls it. It does its work again after a change.

.seealso: `FathomPrior`, `FathomPriorCreate()`
@*/
PetscErrorCode FathomPriorSetUp(FathomPrior prior)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscTryTypeMethod(prior, refresh);
  if (!prior->parts->current) {
    if (!prior->mean) PetscCall(PriorCreateVec(prior, &prior->mean));
    PetscCall(PetscLogEventRegister("PriorSetUp", FATHOM_PRIOR_CLASSID, &event));
    PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
    if (prior->ops->mass) PetscUseTypeMethod(prior, mass);
    else PetscCall(PriorSetUpMass(prior));
    PetscUseTypeMethod(prior, setup);
    PetscCall(PriorCreateShells(prior));
    prior->parts->current = PETSC_TRUE;
    PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
    PetscCall(PetscObjectViewFromOptions((PetscObject)prior, NULL, prior->hdr.prefix ? "-view" : "-prior_view"));
  }
  if (!prior->parts->mean.current) PetscCall(PriorSetUpMean(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSampleFluctuation - Draws a sample of a prior, less its mean

  Collective

  Input Parameters:
+ prior - the prior
. seed  - any number
- index - which sample of that seed, from 0

  Output Parameters:
+ x  - the fluctuation
- Rx - its product with the precision, or pass `NULL`

  Level: advanced

.seealso: `FathomPrior`, `FathomPriorSample()`
@*/
PetscErrorCode FathomPriorSampleFluctuation(FathomPrior prior, PetscInt64 seed, PetscInt index, Vec x, Vec Rx)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveInt(prior, index, 3);
  PetscValidHeaderSpecific(x, VEC_CLASSID, 4);
  PetscCheck(x != Rx, PriorComm(prior), PETSC_ERR_ARG_IDN, "The sample and its product must be different vectors");
  PetscCall(FathomPriorSetUp(prior));
  PetscCall(PriorCheckGaussian(prior, "A sample, which synthetic data without a given truth are made from,"));
  PetscCall(PriorCheckVec(prior, x));
  if (Rx) PetscCall(PriorCheckVec(prior, Rx));
  prior->failure = KSP_CONVERGED_ITERATING;
  PetscUseTypeMethod(prior, fluctuate, 0, (FathomDraw){seed, FATHOM_STREAM_PRIOR, index}, x, Rx);
  PetscCall(PriorCheckSolves(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSample - Draws a sample of a prior

  Collective

  Input Parameters:
+ prior - the prior
. seed  - any number
- index - which sample of that seed, from 0

  Output Parameter:
. x - the sample

  Level: beginner

  Note:
  The seed and the index give the same field on any number of ranks, to the tolerance of the solver, whatever was drawn
  before. A sample costs one solve with K, and it is an error if that fails.

.seealso: `FathomPrior`, `FathomPriorSampleFluctuation()`, `FathomRandomFillVec()`
@*/
PetscErrorCode FathomPriorSample(FathomPrior prior, PetscInt64 seed, PetscInt index, Vec x)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(FathomPriorSampleFluctuation(prior, seed, index, x, NULL));
  PetscCall(VecAXPY(x, 1, prior->mean));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorDestroy - Destroys a prior

  Collective

  Input Parameter:
. prior - the prior

  Level: beginner

.seealso: `FathomPrior`, `FathomPriorCreate()`
@*/
PetscErrorCode FathomPriorDestroy(FathomPrior *prior)
{
  PetscFunctionBegin;
  if (Dereference(prior)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscTryTypeMethod(*prior, destroy);
  PetscCall(PriorResetMass(*prior));
  PetscCall(PriorDestroyShells(*prior));
  PetscCall(KSPDestroy(&(*prior)->ksp));
  PetscCall(KSPDestroy(&(*prior)->parts->mass.ksp));
  PetscCall(VecDestroy(&(*prior)->parts->layout));
  PetscCall(VecDestroy(&(*prior)->parts->mean.field));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&(*prior)->parts->factors[k]));
  PetscCall(PetscFree((*prior)->parts));
  PetscCall(VecDestroy(&(*prior)->mean));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&(*prior)->given[k]));
  PetscCall(DMDestroy(&(*prior)->dm));
  PetscCall(PetscHeaderDestroy(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetKSPs - Gets the solvers of a prior

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameters:
+ elliptic - the solver of K, or pass `NULL`
- mass     - that of M, or pass `NULL`

  Options Database Keys:
+ -prior_ksp_*, -prior_pc_*           - the first: by default `KSPFUSEDCG` to 1e-12, with `PCGMG` or, above degree 1, `PCPMG`
- -prior_mass_ksp_*, -prior_mass_pc_* - the second: by default `KSPFUSEDCG` to 1e-12, with a sparse approximate inverse

  Level: advanced

  Note:
  Choose their preconditioners before the prior is set up.

.seealso: `FathomPrior`, `FathomPriorSetPolynomialCycles()`
@*/
PetscErrorCode FathomPriorGetKSPs(FathomPrior prior, KSP *elliptic, KSP *mass)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  if (elliptic) *elliptic = prior->ksp;
  if (mass) *mass = prior->parts->mass.ksp;
  PetscFunctionReturn(PETSC_SUCCESS);
}
