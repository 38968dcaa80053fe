/* FathomPrior: its solvers, and the matrices that hide them. */
#include "src/inverse/prior/prior.h"
#include "src/ksp/rough.h"
#include "src/ksp/rounding.h"
#include "src/linalg/aij.h"
#include "src/linalg/polynomial.h"
#include "src/linalg/queue.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>
#include <fathom/multigrid.h>
#include <fathom/random.h>

/* A solve with M to this tolerance, or a looser one, is rough. */
static const PetscReal roughMassTolerance = 1e-8;

static PetscErrorCode Solve(FathomPrior prior, KSP ksp, PetscReal rtol, Vec b, Vec x)
{
  KSPConvergedReason reason;
  PetscReal          own;
  PetscBool          spared = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(ksp, &own, NULL, NULL, NULL));
  PetscCall(KSPSetTolerances(ksp, PetscMax(own, rtol), PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(FathomKSPSpareLastCycle(ksp, rtol, &spared));
  PetscCall(KSPSolve(ksp, b, x));
  FathomKSPRestoreNorm(ksp, spared);
  PetscCall(KSPSetTolerances(ksp, own, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  if (reason < 0 && !prior->failure) prior->failure = reason;
  PetscCall(VecFlag(x, reason < 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorCheckSolves(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCheck(!prior->failure, FathomPriorComm(prior), PETSC_ERR_NOT_CONVERGED, "A solve of the prior failed: %s",
             KSPConvergedReasons[prior->failure]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves none if the preconditioner is unfit for one; the solver then says what is wrong. */
static PetscErrorCode CreatePolynomial(FathomPrior prior)
{
  KSPConvergedReason reason;
  PetscReal          bounds[2] = {0};
  PC                 pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(prior->kspK, &pc));
  PetscCall(FathomEstimateSpectrum(pc, prior->dm, 1e-6, 12, bounds, &reason));
  if (!(bounds[0] > 0)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPCreate(FathomPriorComm(prior), &prior->polynomial));
  PetscCall(KSPSetPC(prior->polynomial, pc));
  PetscCall(KSPSetType(prior->polynomial, KSPCHEBYSHEV));
  PetscCall(FathomKSPAllowRounding(prior->polynomial, PETSC_TRUE));
  PetscCall(KSPChebyshevSetEigenvalues(prior->polynomial, 1.05 * bounds[1], 0.85 * bounds[0]));
  PetscCall(KSPSetNormType(prior->polynomial, KSP_NORM_NONE));
  PetscCall(KSPSetConvergenceTest(prior->polynomial, KSPConvergedSkip, NULL, NULL));
  PetscCall(KSPSetTolerances(prior->polynomial, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, prior->cycles));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSolveOperator(FathomPrior prior, FathomAccuracy accuracy, Vec b, Vec x)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("PriorSolve", FATHOM_PRIOR_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
  if (accuracy.polynomial && prior->cycles && !prior->polynomial) PetscCall(CreatePolynomial(prior));
  PetscCall(
    Solve(prior, accuracy.polynomial && prior->polynomial ? prior->polynomial : prior->kspK, accuracy.rtol, b, x));
  PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The polynomial alone serves a rough solve, without a wait. In another, it gains a few digits for each iteration. */
static PetscErrorCode SolveWithPolynomial(FathomPrior prior, Vec b, Vec x)
{
  PetscReal rtol;
  PetscBool usual;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(prior->kspM, &rtol, NULL, NULL, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)prior->kspM, KSPFUSEDCG, &usual));
  rtol = PetscClipInterval(PetscMax(rtol, prior->massTolerance), PETSC_MACHINE_EPSILON, 0.5);
  if (usual && prior->polynomialSolves && prior->massTolerance >= roughMassTolerance) {
    PetscCall(FathomMatSetTolerance(prior->massPolynomial, rtol));
    PetscCall(MatMult(prior->massPolynomial, b, x));
  } else {
    const PetscReal iterations = PetscCeilReal(PetscLog10Real(rtol) / -4);

    PetscCall(FathomMatSetTolerance(prior->massPolynomial, PetscPowReal(rtol, 1 / iterations)));
    PetscCall(Solve(prior, prior->kspM, prior->massTolerance, b, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSolveMass(FathomPrior prior, Vec b, Vec x)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("PriorSolveMass", FATHOM_PRIOR_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
  if (prior->lumped) PetscCall(MatMult(prior->massPreconditioner, b, x));
  else if (prior->massPolynomial) PetscCall(SolveWithPolynomial(prior, b, x));
  else PetscCall(Solve(prior, prior->kspM, prior->massTolerance, b, x));
  PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPrior(Mat A, FathomPrior *prior)
{
  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, prior));
  PetscCheck(*prior, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "The FathomPrior of this matrix has been destroyed");
  PetscCall(FathomPriorSetUp(*prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Precision(Mat R, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  PetscUseTypeMethod(prior, precision, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_Precision(Mat R, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  PetscUseTypeMethod(prior, covariance, (FathomAccuracy){prior->tolerance, prior->tolerance > 0}, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_InverseMass(Mat A, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(A, &prior));
  PetscCall(FathomPriorSolveMass(prior, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_Precision(Mat R, PetscReal rtol)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(R, &prior));
  prior->tolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_InverseMass(Mat A, PetscReal rtol)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(GetPrior(A, &prior));
  prior->massTolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where there are no coarser levels, either multigrid hands K to a direct solver or to algebraic multigrid. */
static PetscErrorCode ChooseDefaults(FathomPrior prior)
{
  FathomSpace space  = NULL;
  const char *whyNot = NULL;
  PCType      type;
  PC          pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(prior->kspK, &pc));
  PetscCall(PCGetType(pc, &type));
  if (!type) {
    if (prior->dm) PetscCall(FathomSpaceIsSupported(prior->dm, &whyNot));
    if (prior->dm && !whyNot) PetscCall(FathomSpaceGet(prior->dm, &space));
    PetscCall(PCSetType(pc, space && space->element.degree > 1 ? PCPMG : PCGMG));
    PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  }
  if (prior->dm) PetscCall(PCSetDM(pc, prior->dm));
  PetscCall(KSPGetPC(prior->kspM, &pc));
  PetscCall(PCGetType(pc, &type));
  if (!type) PetscCall(PCSetType(pc, PCMAT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The bounds of the spectrum are estimates, so the polynomial must prove itself before it goes unchecked. */
static PetscErrorCode TryMassPolynomial(FathomPrior prior)
{
  PetscReal size, error;
  Vec      *work;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(prior->mean, 3, &work));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, prior->dm, work[0]));
  PetscCall(MatMult(prior->M, work[0], work[1]));
  PetscCall(FathomMatSetTolerance(prior->massPolynomial, roughMassTolerance));
  PetscCall(MatMult(prior->massPolynomial, work[1], work[2]));
  PetscCall(VecAXPY(work[2], -1, work[0]));
  PetscCall(VecNorm(work[0], NORM_INFINITY, &size));
  PetscCall(VecNorm(work[2], NORM_INFINITY, &error));
  PetscCall(VecDestroyVecs(3, &work));
  prior->polynomialSolves = (PetscBool)(error <= 3 * roughMassTolerance * size);
  PetscCall(PetscInfo(prior, "The polynomial of the mass matrix leaves an error of %g\n", (double)(error / size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device would spend most of a solve with M on CG's launches and waits, so a polynomial does most of the work there. */
static PetscErrorCode CreateMassPolynomial(FathomPrior prior, PC pc)
{
  KSPConvergedReason reason;
  PetscReal          bounds[2] = {0};
  PetscBool          defers, sparse, host;

  PetscFunctionBegin;
  PetscCall(FathomQueueDefers(&defers));
  PetscCall(FathomMatIsAIJ(prior->massPreconditioner, &sparse));
  PetscCall(FathomVecIsForHost(prior->mean, &host));
  if (!defers || !sparse || host) PetscFunctionReturn(PETSC_SUCCESS);
  if (!prior->massPolynomial) PetscCall(FathomEstimateSpectrum(pc, prior->dm, 1e-6, 12, bounds, &reason));
  if (bounds[0] > 0) {
    PetscCall(FathomMatCreatePolynomial(prior->M, prior->massPreconditioner,
                                        (PetscReal[]){0.95 * bounds[0], 1.05 * bounds[1]}, prior->mean,
                                        &prior->massPolynomial));
    PetscCall(TryMassPolynomial(prior));
  }
  if (prior->massPolynomial) PetscCall(KSPSetOperators(prior->kspM, prior->M, prior->massPolynomial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSetUpSolvers(FathomPrior prior)
{
  PetscBool multiplies;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(ChooseDefaults(prior));
  if (prior->K) PetscCall(KSPSetOperators(prior->kspK, prior->K, prior->K));
  if (prior->optionsPending) PetscCall(KSPSetFromOptions(prior->kspK));
  if (prior->optionsPending) PetscCall(KSPSetFromOptions(prior->kspM));
  prior->optionsPending = PETSC_FALSE;
  PetscCall(KSPGetPC(prior->kspM, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCMAT, &multiplies));
  if (multiplies) PetscCall(PCMatSetApplyOperation(pc, MATOP_MULT));
  PetscCall(KSPSetOperators(prior->kspM, prior->M, multiplies ? prior->massPreconditioner : prior->M));
  if (multiplies) PetscCall(CreateMassPolynomial(prior, pc));
  if (prior->R) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMatCreateSymmetricShell(prior->mean, prior, MatMult_InverseMass, &prior->inverseMass));
  PetscCall(FathomMatCreateSymmetricShell(prior->mean, prior, MatMult_Precision, &prior->R));
  PetscCall(MatShellSetOperation(prior->R, MATOP_SOLVE, (PetscErrorCodeFn *)MatSolve_Precision));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)prior->R, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Precision));
  PetscCall(PetscObjectComposeFunction((PetscObject)prior->inverseMass, FATHOM_MAT_SET_TOLERANCE,
                                       FathomMatSetTolerance_InverseMass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorDestroySolvers(FathomPrior prior)
{
  PetscFunctionBegin;
  if (prior->R) {
    PetscCall(PetscObjectComposeFunction((PetscObject)prior->R, FATHOM_MAT_SET_TOLERANCE, NULL));
    PetscCall(PetscObjectComposeFunction((PetscObject)prior->inverseMass, FATHOM_MAT_SET_TOLERANCE, NULL));
    PetscCall(MatShellSetContext(prior->R, NULL));
    PetscCall(MatShellSetContext(prior->inverseMass, NULL));
  }
  PetscCall(MatDestroy(&prior->R));
  PetscCall(MatDestroy(&prior->inverseMass));
  PetscCall(KSPDestroy(&prior->kspK));
  PetscCall(KSPDestroy(&prior->kspM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetPrecision - Gets the precision of a prior

  Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. R - a shell matrix that the prior owns, and that follows its changes

  Level: intermediate

  Notes:
  `MatMult()` applies the precision and `MatSolve()` the covariance. If a solve fails, the result is not finite.

  `FathomMatSetTolerance()` loosens `MatSolve()`, never `MatMult()`.

.seealso: `FathomPrior`, `FathomPriorApplyCovariance()`, `FathomPriorSetPolynomialCycles()`
@*/
PetscErrorCode FathomPriorGetPrecision(FathomPrior prior, Mat *R)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(R, 2);
  PetscCall(FathomPriorSetUp(prior));
  *R = prior->R;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetMass - Gets the mass matrix of a prior, which defines the norms of parameters and gradients

  Collective

  Input Parameter:
. prior - the prior

  Output Parameters:
+ M       - the matrix, valid until the prior changes; or pass `NULL`
- inverse - a shell matrix that solves with it, or pass `NULL`

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorSetLumped()`, `FathomPriorGetOperators()`
@*/
PetscErrorCode FathomPriorGetMass(FathomPrior prior, Mat *M, Mat *inverse)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCall(FathomPriorGetOperators(prior, NULL, M));
  if (inverse) *inverse = prior->inverseMass;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorApplyCovariance - Solves with the precision of a prior, to the full tolerance

  Collective

  Input Parameters:
+ prior - the prior
- x     - the right-hand side

  Output Parameter:
. y - inv(R) x; it is not finite if a solve failed

  Level: intermediate

.seealso: `FathomPrior`, `FathomPriorGetPrecision()`
@*/
PetscErrorCode FathomPriorApplyCovariance(FathomPrior prior, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidHeaderSpecific(x, VEC_CLASSID, 2);
  PetscValidHeaderSpecific(y, VEC_CLASSID, 3);
  PetscCall(FathomPriorSetUp(prior));
  PetscUseTypeMethod(prior, covariance, (FathomAccuracy){0}, x, y);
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
  if (elliptic) *elliptic = prior->kspK;
  if (mass) *mass = prior->kspM;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorSetPolynomialCycles - Makes the covariance, as a preconditioner, a fixed polynomial of multigrid cycles

  Logically Collective

  Input Parameters:
+ prior  - the prior
- cycles - the cycles that replace each solve with K, or 0 for none

  Options Database Key:
. -prior_polynomial_cycles n - the number

  Level: advanced

  Note:
  The polynomial is Chebyshev's, on a spectrum from 12 steps of CG. It is linear and symmetric, and needs no inner
  products. It serves `MatSolve()` only while a solver has loosened the precision with `FathomMatSetTolerance()`, as
  `TAORSNCG` does for its CG; never samples, variances or `FathomPriorApplyCovariance()`.

.seealso: `FathomPrior`, `FathomPriorGetPolynomialCycles()`, `FathomPriorGetPrecision()`
@*/
PetscErrorCode FathomPriorSetPolynomialCycles(FathomPrior prior, PetscInt cycles)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscValidLogicalCollectiveInt(prior, cycles, 2);
  PetscCheck(cycles >= 0, FathomPriorComm(prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's polynomial cannot have %" PetscInt_FMT " cycles", cycles);
  if (cycles != prior->cycles) PetscCall(KSPDestroy(&prior->polynomial));
  prior->cycles = cycles;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPriorGetPolynomialCycles - Gets what `FathomPriorSetPolynomialCycles()` sets

  Not Collective

  Input Parameter:
. prior - the prior

  Output Parameter:
. cycles - the number

  Level: advanced

.seealso: `FathomPrior`, `FathomPriorSetPolynomialCycles()`
@*/
PetscErrorCode FathomPriorGetPolynomialCycles(FathomPrior prior, PetscInt *cycles)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(cycles, 2);
  *cycles = prior->cycles;
  PetscFunctionReturn(PETSC_SUCCESS);
}
