/* The elliptic operator K of a prior: its assembly, its solves and its noise. */
#include "src/prior/elliptic/elliptic.h"
#include "mat/element/pattern.h"
#include "src/ksp/rounding.h"
#include <fathom/multigrid.h>
#include "src/fem/dm.h"
#include "src/linalg/build.h"
#include "src/linalg/many.h"

/* The box that the Robin term is fitted to is that of the domain, so the factors come after it. */
static PetscErrorCode AssembleComponent(FathomPrior prior, FathomForm form, PetscInt component, Mat matrices[2])
{
  const PetscReal     scale  = Elliptic(prior)->scales[component];
  const PetscBool     varies = PriorVaries(prior);
  FathomHelmholtz     helmholtz;
  const FathomGroups *faces;
  PetscBool           robin;
  MatType             type;
  Vec                 factors[2];

  PetscFunctionBegin;
  PetscCall(DMGetFaces_Internal(prior->dm, &faces));
  PetscCall(FathomPriorGetRobin(prior, &robin));
  PetscCall(PriorGetHelmholtz(prior, component, &helmholtz));
  if (varies) {
    DM scalar;

    PetscCall(FathomFormGetDMs(form, &scalar, NULL));
    PetscCheck(scalar == prior->dm, PriorComm(prior), PETSC_ERR_SUP, "Only a prior of one component can vary in space");
    PetscCall(FathomFormSetDensity(form, faces ? FathomDensityPriorVariedSurface : FathomDensityPriorVaried));
    PetscCall(VecZeroEntries(Elliptic(prior)->work[0]));
    for (int k = 0; k < 2; k++) PetscCall(FathomFormSetAuxiliary(form, k, Elliptic(prior)->work[0]));
    PetscCall(PriorCreateFactors(prior, factors));
  }
  if (robin && !faces && !component) PetscCall(PriorAddRobin(form, varies));
  if (robin && !faces) PetscCall(PriorChooseRobin(prior, component, form));
  for (int k = 0; k < 2 && varies; k++) {
    PetscCall(VecLog(factors[k]));
    PetscCall(FathomFormSetAuxiliary(form, k, factors[k]));
    PetscCall(VecDestroy(&factors[k]));
  }
  PetscCall(PriorGetMatType(prior, form, &type));
  PetscCall(PriorAssembleScalar(form, &helmholtz, type, &matrices[0]));
  if (robin && faces) PetscCall(PriorAddRim(prior, matrices[0]));
  if (scale > 0) PetscCall(MatScale(matrices[0], scale));
  PetscCall(PriorCheckDefinite(matrices[0], "operator K"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where there are no coarser levels, either multigrid hands K to a direct solver or to algebraic multigrid. */
static PetscErrorCode SetUpSolver(FathomPrior prior)
{
  FathomSpace space  = NULL;
  const char *whyNot = NULL;
  PCType      type;
  PC          pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(prior->ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  if (!type) {
    if (prior->dm) PetscCall(SpaceIsSupported(prior->dm, &whyNot));
    if (prior->dm && !whyNot) PetscCall(SpaceGet(prior->dm, &space));
    PetscCall(PCSetType(pc, space && space->element.degree > 1 ? PCPMG : PCGMG));
    PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  }
  if (prior->dm && !Elliptic(prior)->onCells) PetscCall(PCSetDM(pc, prior->dm));
  PetscCall(KSPSetOperators(prior->ksp, Elliptic(prior)->K, Elliptic(prior)->K));
  if (prior->parts->kspOptionsPending) PetscCall(KSPSetFromOptions(prior->ksp));
  prior->parts->kspOptionsPending = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(FathomElliptic *elliptic)
{
  PetscFunctionBegin;
  PetscCall(NoiseDestroy(&elliptic->noise));
  PetscCall(KSPDestroy(&elliptic->polynomial));
  elliptic->measured = PETSC_FALSE;
  elliptic->enough   = 0;
  PetscCall(MatDestroy(&elliptic->K));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&elliptic->work[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EllipticSetUp(FathomPrior prior)
{
  FathomElliptic *elliptic = Elliptic(prior);

  PetscFunctionBegin;
  PetscCall(Reset(elliptic));
  PetscCheck(prior->dm || prior->given[0], PriorComm(prior), PETSC_ERR_SUP,
             "A prior of type %s needs a mesh; zones and scalars take the type diagonal", prior->hdr.type_name);
  PetscCall(DMIsOnCells_Internal(prior->dm, &elliptic->onCells));
  for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(prior->mean, &elliptic->work[k]));
  if (prior->given[0]) PetscCall(PetscObjectReference((PetscObject)(elliptic->K = prior->given[0])));
  else if (elliptic->onCells) PetscCall(EllipticAssembleOnCells(prior));
  else {
    FathomSpace space;

    PetscCall(PriorAssemble(prior, AssembleComponent, &elliptic->K, NULL));
    PetscCall(SpaceGet(prior->dm, &space));
    if (space->element.nComponents == 1) PetscCall(MatSharePattern_Internal(elliptic->K, prior->M));
    PetscCall(MatSetOption(elliptic->K, MAT_SPD, PETSC_TRUE));
    PetscCall(MatAllowCopy_Internal(elliptic->K));
    PetscCall(PatternForget(space));
  }
  PetscCall(SetUpSolver(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves none if the preconditioner is unfit for one; the solver then says what is wrong. */
static PetscErrorCode CreatePolynomial(FathomPrior prior)
{
  KSPConvergedReason reason;
  PetscReal          bounds[2] = {0};
  PC                 pc;

  PetscFunctionBegin;
  PetscCall(KSPSetUp(prior->ksp));
  PetscCall(KSPGetPC(prior->ksp, &pc));
  PetscCall(EstimateSpectrum(pc, NULL, 1e-6, 12, bounds, &reason));
  const PetscReal lowest = 0.85 * bounds[0], highest = 1.05 * bounds[1];

  Elliptic(prior)->measured = PETSC_TRUE;
  if (!(bounds[0] > 0)) PetscFunctionReturn(PETSC_SUCCESS);
  /* A preconditioner loses little by an error of a fifth. Estimates of a wider spectrum than three cycles cover are unsure. */
  for (PetscInt n = 3; n > 0 && reason > 0; n--) {
    if (PetscCoshReal((PetscReal)n * PetscAcoshReal((lowest + highest) / (highest - lowest))) >= 5)
      Elliptic(prior)->enough = n;
  }
  PetscCall(KSPCreate(PriorComm(prior), &Elliptic(prior)->polynomial));
  PetscCall(KSPSetPC(Elliptic(prior)->polynomial, pc));
  PetscCall(KSPSetType(Elliptic(prior)->polynomial, KSPCHEBYSHEV));
  PetscCall(KSPAllowRounding_Internal(Elliptic(prior)->polynomial, PETSC_TRUE));
  PetscCall(KSPChebyshevSetEigenvalues(Elliptic(prior)->polynomial, highest, lowest));
  PetscCall(KSPSetNormType(Elliptic(prior)->polynomial, KSP_NORM_NONE));
  PetscCall(KSPSetConvergenceTest(Elliptic(prior)->polynomial, KSPConvergedSkip, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveWith(FathomPrior prior, KSP ksp, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[])
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("PriorSolve", FATHOM_PRIOR_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
  PetscCall(PriorSolveManyWith(prior, ksp, rtol, n, b, x));
  PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EllipticSolve(FathomPrior prior, PetscReal rtol, Vec b, Vec x)
{
  return SolveWith(prior, prior->ksp, rtol, 1, &b, &x);
}

PetscErrorCode EllipticSolveMany(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[])
{
  return SolveWith(prior, prior->ksp, rtol, n, b, x);
}

PetscErrorCode EllipticPrecondition(FathomPrior prior, PetscReal rtol, Vec b, Vec x)
{
  PetscInt   cycles     = rtol > 0 ? prior->parts->matern.cycles : 0;
  const KSP *polynomial = &Elliptic(prior)->polynomial;

  PetscFunctionBegin;
  if (cycles == PETSC_DECIDE && !prior->parts->preconditions) cycles = 0;
  if (cycles && !Elliptic(prior)->measured) PetscCall(CreatePolynomial(prior));
  if (cycles == PETSC_DECIDE) cycles = Elliptic(prior)->enough;
  if (cycles && *polynomial)
    PetscCall(KSPSetTolerances(*polynomial, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, cycles));
  PetscCall(SolveWith(prior, cycles && *polynomial ? *polynomial : prior->ksp, rtol, 1, &b, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateNoise(FathomPrior prior)
{
  FathomElliptic     *elliptic = Elliptic(prior);
  FathomHelmholtz     constants[FATHOM_PRIOR_MAX_COMPONENTS];
  const FathomGroups *faces;
  FathomSpace         space;

  PetscFunctionBegin;
  PetscCall(DMGetFaces_Internal(prior->dm, &faces));
  if (prior->given[0] || elliptic->onCells || faces ||
      (elliptic->squared ? prior->parts->mass.lumped : PriorVaries(prior))) {
    PetscCall(NoiseCreateFromMat(prior->dm, elliptic->squared ? prior->M : elliptic->K, prior->mean, &elliptic->noise));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(SpaceGet(prior->dm, &space));
  for (PetscInt c = 0; c < space->element.nComponents; c++) {
    constants[c] = (FathomHelmholtz){.mass = 1};
    if (!elliptic->squared) PetscCall(PriorGetHelmholtz(prior, c, &constants[c]));
  }
  PetscCall(NoiseCreateFromCells(prior, constants, &elliptic->noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EllipticDrawNoise(FathomPrior prior, FathomDraw draw, Vec b)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("PriorNoise", FATHOM_PRIOR_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
  if (!Elliptic(prior)->noise) PetscCall(CreateNoise(prior));
  PetscCall(NoiseDraw(Elliptic(prior)->noise, draw, b));
  PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorFluctuations_Elliptic(FathomPrior prior, PetscReal rtol, PetscInt n,
                                                       const FathomDraw draws[], const Vec x[])
{
  Vec *noise;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(prior->mean, n, &noise));
  for (PetscInt j = 0; j < n; j++) PetscCall(EllipticDrawNoise(prior, draws[j], noise[j]));
  PetscCall(EllipticSolveMany(prior, rtol, n, noise, x));
  PetscCall(VecDestroyVecs(n, &noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSmooth_Elliptic(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec q[],
                                                 const Vec v[], const Vec Rv[])
{
  PetscFunctionBegin;
  PetscCall(MatMultMany_Internal(prior->M, n, q, Rv));
  PetscCall(EllipticSolveMany(prior, rtol, n, Rv, v));
  if (Elliptic(prior)->squared) PetscCall(MatMultMany_Internal(Elliptic(prior)->K, n, q, Rv));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All its settings are among those that every prior passes down. */
static PetscErrorCode FathomPriorCoarsen_Elliptic(PETSC_UNUSED FathomPrior prior, PETSC_UNUSED FathomPrior coarse)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode FathomPriorSetFromOptions_Elliptic(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  PetscFunctionBegin;
  PetscCall(PriorReadMatern(prior, PetscOptionsObject));
  if (prior->parts->current) PetscCall(SetUpSolver(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorView_Elliptic(FathomPrior prior, PetscViewer viewer)
{
  const PetscReal *scales = Elliptic(prior)->scales;
  PetscBool        robin;

  PetscFunctionBegin;
  PetscCall(PriorViewMatern(prior, viewer));
  for (int c = 0; prior->parts->current && c < FATHOM_PRIOR_MAX_COMPONENTS; c++) {
    if (scales[c] > 0 && scales[c] != 1)
      PetscCall(
        PetscViewerASCIIPrintf(viewer, "K is scaled by %g to give component %d its variance\n", (double)scales[c], c));
  }
  PetscCall(FathomPriorGetRobin(prior, &robin));
  if (!prior->given[0]) PetscCall(PetscViewerASCIIPrintf(viewer, "%s the Robin term\n", robin ? "with" : "without"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "polynomial cycles: %" PetscInt_FMT "\n",
                                   prior->parts->matern.cycles == PETSC_DECIDE ? Elliptic(prior)->enough
                                                                               : prior->parts->matern.cycles));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDestroy_Elliptic(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(Reset(Elliptic(prior)));
  PetscCall(PetscFree(prior->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool PriorIsElliptic(FathomPrior prior)
{
  return prior->ops->destroy == FathomPriorDestroy_Elliptic;
}

PetscErrorCode EllipticCreate(FathomPrior prior, PetscBool squared)
{
  FathomElliptic *elliptic;

  PetscFunctionBegin;
  PetscCall(PetscNew(&elliptic));
  elliptic->squared               = squared;
  prior->data                     = elliptic;
  prior->ops->fluctuations        = FathomPriorFluctuations_Elliptic;
  prior->ops->smooth              = FathomPriorSmooth_Elliptic;
  prior->ops->coarsen             = FathomPriorCoarsen_Elliptic;
  prior->ops->setfromoptions      = FathomPriorSetFromOptions_Elliptic;
  prior->ops->view                = FathomPriorView_Elliptic;
  prior->ops->destroy             = FathomPriorDestroy_Elliptic;
  prior->ops->solvesPerCovariance = squared ? 2 : 1;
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
  if (K) *K = PriorIsElliptic(prior) ? Elliptic(prior)->K : NULL;
  if (M) *M = prior->M;
  PetscFunctionReturn(PETSC_SUCCESS);
}
