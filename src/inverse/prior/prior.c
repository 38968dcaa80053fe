/* FathomPrior: its life cycle, its types and its discretization. */
#include "src/inverse/prior/prior.h"
#include <fathom/fusedcg.h>
#include "src/linalg/aij.h"

PetscClassId      FATHOM_PRIOR_CLASSID;
PetscFunctionList FathomPriorTypes;

static PetscErrorCode FathomPriorForgetTypes_Private(void)
{
  return PetscFunctionListDestroy(&FathomPriorTypes);
}

static PetscErrorCode RegisterTypes(void)
{
  PetscFunctionBegin;
  if (FathomPriorTypes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListAdd(&FathomPriorTypes, FATHOMPRIORBILAPLACIAN, FathomPriorCreate_BiLaplacian));
  PetscCall(PetscFunctionListAdd(&FathomPriorTypes, FATHOMPRIORLAPLACIAN, FathomPriorCreate_Laplacian));
  PetscCall(PetscFunctionListAdd(&FathomPriorTypes, FATHOMPRIORDENSE, FathomPriorCreate_Dense));
  PetscCall(PetscRegisterFinalize(FathomPriorForgetTypes_Private));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorChanged(FathomPrior prior)
{
  PetscFunctionBegin;
  prior->current = PETSC_FALSE;
  for (int c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++) prior->coefficients[c].scale = 0;
  PetscCall(PetscObjectStateIncrease((PetscObject)prior));
  if (prior->R) PetscCall(PetscObjectStateIncrease((PetscObject)prior->R));
  if (prior->R) PetscCall(PetscObjectStateIncrease((PetscObject)prior->inverseMass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorCheckVec(FathomPrior prior, Vec x)
{
  PetscInt n, expected;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetLocalSize(prior->mean, &expected));
  PetscCall(FathomCheckAllRanks(FathomPriorComm(prior), PETSC_ERR_ARG_SIZ,
                                n == expected ? NULL : "A vector does not have the local sizes of the prior's mean"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(FathomPrior prior, KSP *ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPCreate(FathomPriorComm(prior), ksp));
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
  PetscCall(FathomClassRegister("Fathom Prior", &FATHOM_PRIOR_CLASSID));
  PetscCall(RegisterTypes());
  PetscCall(PetscHeaderCreate(p, FATHOM_PRIOR_CLASSID, "FathomPrior", "Gaussian prior", "Fathom", comm,
                              FathomPriorDestroy, FathomPriorView));
  for (int c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++) p->coefficients[c] = (FathomCoefficients){.values = {1, 1}};
  p->quadratureDegree    = PETSC_DETERMINE;
  p->robin               = PETSC_BOOL3_UNKNOWN;
  p->estimator.exact     = PETSC_BOOL3_UNKNOWN;
  p->nMean               = 1;
  p->estimator.rtol      = 0.04;
  p->estimator.maxSolves = 2000;
  p->estimator.subspace  = 96;
  PetscCall(CreateSolver(p, &p->kspK));
  PetscCall(CreateSolver(p, &p->kspM));
  PetscCall(KSPSetNormType(p->kspM, KSP_NORM_NATURAL));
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
  PetscCall(PetscFunctionListFind(FathomPriorTypes, type, &create));
  PetscCheck(create, FathomPriorComm(prior), PETSC_ERR_ARG_UNKNOWN_TYPE, "Unknown FathomPrior type %s", type);
  PetscCall(PetscMemzero(prior->ops, sizeof(*prior->ops)));
  PetscCall(create(prior));
  PetscCall(PetscObjectChangeTypeName((PetscObject)prior, type));
  PetscCall(FathomPriorChanged(prior));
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
  PetscCall(KSPSetOptionsPrefix(prior->kspK, prefix));
  PetscCall(KSPSetOptionsPrefix(prior->kspM, prefix));
  PetscCall(KSPAppendOptionsPrefix(prior->kspM, "mass_"));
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
  PetscCheck(!prior->mean, FathomPriorComm(prior), PETSC_ERR_ARG_WRONGSTATE,
             "Cannot change the DM once the FathomPrior is set up");
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(DMDestroy(&prior->dm));
  prior->dm = dm;
  PetscCall(FathomPriorChanged(prior));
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
  PetscCall(FathomPriorChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetOperators - Gets the matrices from which a prior is built

  Collective

  Input Parameter:
. prior - the prior

  Output Parameters:
+ K - the elliptic operator, which is `NULL` for `FATHOMPRIORDENSE`; or pass `NULL`
- M - the mass matrix, lumped if the prior is; or pass `NULL`

  Level: advanced

  Note:
  They are valid until the prior changes.

.seealso: `FathomPrior`, `FathomPriorSetOperators()`, `FathomPriorGetPrecision()`
@*/
PetscErrorCode FathomPriorGetOperators(FathomPrior prior, Mat *K, Mat *M)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(FathomPriorSetUp(prior));
  if (K) *K = prior->K;
  if (M) *M = prior->M;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(FathomNoiseDestroy(&prior->noise));
  PetscCall(KSPDestroy(&prior->polynomial));
  PetscCall(MatDestroy(&prior->dense));
  PetscCall(FathomPriorResetOperators(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix on the host takes any type of vector, but a MATAIJKOKKOS only its own. */
static PetscErrorCode CreateMean(FathomPrior prior)
{
  PetscBool kokkos = PETSC_FALSE;

  PetscFunctionBegin;
  if (prior->given[1]) PetscCall(FathomMatIsKokkos(prior->given[1], &kokkos));
  if (prior->dm) PetscCall(DMCreateGlobalVector(prior->dm, &prior->mean));
  else PetscCall(MatCreateVecs(prior->given[kokkos ? 1 : 0], &prior->mean, NULL));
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
  if (!prior->current) {
    PetscCheck(prior->dm || prior->given[0], FathomPriorComm(prior), PETSC_ERR_ARG_WRONGSTATE,
               "Call FathomPriorSetDM() or FathomPriorSetOperators() first");
    PetscCall(PetscLogEventRegister("PriorSetUp", FATHOM_PRIOR_CLASSID, &event));
    PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
    if (!prior->mean) {
      PetscCall(CreateMean(prior));
      for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(prior->mean, &prior->work[k]));
    }
    PetscCall(Reset(prior));
    PetscUseTypeMethod(prior, setup);
    PetscCall(FathomPriorSetUpSolvers(prior));
    prior->current = PETSC_TRUE;
    PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
    PetscCall(PetscObjectViewFromOptions((PetscObject)prior, NULL, prior->hdr.prefix ? "-view" : "-prior_view"));
  }
  if (!prior->meanCurrent) PetscCall(FathomPriorSetUpMean(prior));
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
  PetscCheck(x != Rx, FathomPriorComm(prior), PETSC_ERR_ARG_IDN,
             "The sample and its product must be different vectors");
  PetscCall(FathomPriorSetUp(prior));
  PetscCall(FathomPriorCheckVec(prior, x));
  if (Rx) PetscCall(FathomPriorCheckVec(prior, Rx));
  prior->failure = KSP_CONVERGED_ITERATING;
  PetscUseTypeMethod(prior, fluctuate, (FathomAccuracy){0}, (FathomDraw){seed, FATHOM_STREAM_PRIOR, index}, x, Rx);
  PetscCall(FathomPriorCheckSolves(prior));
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
  if (FathomDereference(prior)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Reset(*prior));
  PetscCall(FathomPriorDestroySolvers(*prior));
  PetscCall(VecDestroy(&(*prior)->mean));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&(*prior)->work[k]));
    PetscCall(MatDestroy(&(*prior)->given[k]));
  }
  PetscCall(MatDestroy(&(*prior)->covariance.matrix));
  PetscCall(DMDestroy(&(*prior)->dm));
  PetscCall(PetscHeaderDestroy(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}
