/* What makes the cycle a PC: creation, options and View. */
#include "pc/cycle/cycle.h"

const char *const PCMultigridSmoothers[] = {"chebyshev", "l1jacobi", "PCMultigridSmoother", "PC_MULTIGRID_", NULL};

FathomCycleEvents fathomCycleEvents;

PetscErrorCode PCGetCycle_Multigrid(PC pc, FathomCycle **cycle)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  *cycle = pc->ops->setup == PCSetUp_Multigrid ? pc->data : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  char text[64];
} Name;

static const char *OptionName(const FathomCycle *cycle, const char stem[], Name *name)
{
  (void)snprintf(name->text, sizeof(name->text), "-pc_%s_%s", cycle->type->name, stem);
  return name->text;
}

static PetscErrorCode PCSetFromOptions_Multigrid(PC pc, PetscOptionItems PetscOptionsObject)
{
  const FathomCycle *cycle     = pc->data;
  PetscEnum          precision = (PetscEnum)cycle->requested, smoother = (PetscEnum)cycle->smoother;
  PetscInt           steps = cycle->steps, maxSteps = cycle->maxSteps, maxLevels = cycle->maxLevels;
  PetscInt           coarseLimit = cycle->coarseLimit, directLimit = cycle->directLimit, hostLimit = cycle->hostLimit;
  PetscReal          weight = cycle->weight, contraction = cycle->maxContraction;
  PetscBool3         keepAP = cycle->keepAP;
  PetscBool          warn   = cycle->warn;
  Name               name;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Multigrid options");
  PetscCall(PetscOptionsEnum(OptionName(cycle, "precision", &name), "Precision of the cycle", "PCMultigridSetPrecision",
                             FathomPrecisions, precision, &precision, NULL));
  PetscCall(PetscOptionsEnum(OptionName(cycle, "smoother", &name), "Smoother", "PCMultigridSetSmoother",
                             PCMultigridSmoothers, smoother, &smoother, NULL));
  PetscCall(PetscOptionsInt(OptionName(cycle, "smoother_steps", &name), "Steps before and after the correction",
                            "PCMultigridSetSmootherSteps", steps, &steps, NULL));
  PetscCall(PetscOptionsInt(OptionName(cycle, "smoother_max_steps", &name), "Most steps that the PC may choose",
                            "PCMultigridSetSmootherSteps", maxSteps, &maxSteps, NULL));
  PetscCall(PetscOptionsReal(OptionName(cycle, "jacobi_weight", &name), "Weight of l1-Jacobi",
                             "PCMultigridSetJacobiWeight", weight, &weight, NULL));
  PetscCall(PetscOptionsBool3(OptionName(cycle, "keep_ap", &name), "Update residuals with the product A P",
                              "PCMultigridSetKeepAP", keepAP, &keepAP, NULL));
  PetscCall(PetscOptionsInt(OptionName(cycle, "levels", &name), "Most levels", "PCMultigridSetMaxLevels", maxLevels,
                            &maxLevels, NULL));
  PetscCall(PetscOptionsInt(OptionName(cycle, "coarse_eq_limit", &name), "Unknowns at which coarsening stops",
                            "PCMultigridSetCoarseLimits", coarseLimit, &coarseLimit, NULL));
  PetscCall(PetscOptionsInt(OptionName(cycle, "direct_eq_limit", &name), "Most unknowns of a direct coarse solve",
                            "PCMultigridSetCoarseLimits", directLimit, &directLimit, NULL));
  PetscCall(PetscOptionsInt(OptionName(cycle, "host_eq_limit", &name), "Most unknowns a rank of a level on the host",
                            "PCMultigridSetHostLimit", hostLimit, &hostLimit, NULL));
  PetscCall(PetscOptionsReal(OptionName(cycle, "max_contraction", &name), "Slowest cycle that is used",
                             "PCMultigridSetMaxContraction", contraction, &contraction, NULL));
  PetscCall(PetscOptionsBool(OptionName(cycle, "warnings", &name), "Warn of a single level or a change of precision",
                             "PCMultigridSetWarnings", warn, &warn, NULL));
  PetscOptionsHeadEnd();
  PetscCall(PCMultigridSetPrecision(pc, (FathomPrecision)precision));
  PetscCall(PCMultigridSetSmoother(pc, (PCMultigridSmoother)smoother));
  PetscCall(PCMultigridSetSmootherSteps(pc, steps, maxSteps));
  PetscCall(PCMultigridSetJacobiWeight(pc, weight));
  PetscCall(PCMultigridSetKeepAP(pc, keepAP));
  PetscCall(PCMultigridSetMaxLevels(pc, maxLevels));
  PetscCall(PCMultigridSetCoarseLimits(pc, coarseLimit, directLimit));
  PetscCall(PCMultigridSetHostLimit(pc, hostLimit));
  PetscCall(PCMultigridSetMaxContraction(pc, contraction));
  PetscCall(PCMultigridSetWarnings(pc, warn));
  /* Before that, the coarse solver has no default yet for its options to override. */
  if (cycle->coarseDefault) PetscCall(KSPSetFromOptions(cycle->coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewParameters(const FathomCycle *cycle, PetscViewer viewer)
{
  const char *keepAP = cycle->keepAP == PETSC_BOOL3_UNKNOWN ? "where it pays" : PetscBools[cycle->keepAP];

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "V-cycle in %s precision\n", FathomPrecisions[cycle->requested]));
  if (cycle->fallback)
    PetscCall(PetscViewerASCIIPrintf(viewer, "fell back to double precision: %s\n", cycle->fallback));
  else if (cycle->nLevels && cycle->precision != cycle->requested)
    PetscCall(PetscViewerASCIIPrintf(viewer, "runs in double precision: its caller needs a linear preconditioner\n"));
  if (cycle->steps == PETSC_DECIDE)
    PetscCall(PetscViewerASCIIPrintf(viewer, "smoother %s, steps chosen for each level, at most %" PetscInt_FMT "\n",
                                     PCMultigridSmoothers[cycle->smoother], cycle->maxSteps));
  else
    PetscCall(PetscViewerASCIIPrintf(viewer, "smoother %s, %" PetscInt_FMT " steps\n",
                                     PCMultigridSmoothers[cycle->smoother], cycle->steps));
  PetscCall(PetscViewerASCIIPrintf(viewer, "weight of l1-Jacobi %g\n", (double)cycle->weight));
  PetscCall(PetscViewerASCIIPrintf(viewer, "keep A P: %s\n", keepAP));
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "at most %" PetscInt_FMT " levels, down to %" PetscInt_FMT
                                   " unknowns; direct solve of up to %" PetscInt_FMT "\n",
                                   cycle->maxLevels, cycle->coarseLimit, cycle->directLimit));
  PetscCall(PetscViewerASCIIPrintf(viewer, "levels of up to %" PetscInt_FMT " unknowns a rank in host memory\n",
                                   cycle->hostLimit));
  if (cycle->maxContraction < 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "largest contraction factor chosen for the matrix\n"));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "largest contraction factor %g\n", (double)cycle->maxContraction));
  PetscCall(PetscViewerASCIIPrintf(viewer, "warnings %s\n", cycle->warn ? "on" : "off"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewLevel(const FathomCycle *cycle, PetscInt l, PetscViewer viewer)
{
  const FathomLevel *level         = &cycle->levels[l];
  const PetscBool    smoothed      = (PetscBool)(l < cycle->nLevels - 1);
  char               smoother[128] = "";
  MatType            type;
  PetscInt           size;

  PetscFunctionBegin;
  PetscCall(MatGetSize(level->A, &size, NULL));
  PetscCall(MatGetType(level->aij ? level->aij : level->A, &type));
  if (smoothed && level->smoother == PC_MULTIGRID_CHEBYSHEV)
    PetscCall(PetscSNPrintf(smoother, sizeof(smoother), ", %" PetscInt_FMT " Chebyshev steps%s on [%.3g, %.3g]",
                            level->steps, level->lines ? " along lines" : "", (double)level->lower,
                            (double)level->upper));
  else if (smoothed)
    PetscCall(PetscSNPrintf(smoother, sizeof(smoother), ", %" PetscInt_FMT " l1-Jacobi steps of weight %g",
                            level->steps, (double)level->weight));
  PetscCall(PetscViewerASCIIPrintf(viewer, "level %" PetscInt_FMT ": %" PetscInt_FMT " unknowns, %s%s%s%s\n", l, size,
                                   type, level->onHost ? ", on the host" : "", smoother,
                                   smoothed && level->opAP ? ", A P kept" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_Multigrid(PC pc, PetscViewer viewer)
{
  const FathomCycle *cycle = pc->data;
  PetscBool          ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(ViewParameters(cycle, viewer));
  if (cycle->nLevels && cycle->failed) PetscCall(PetscViewerASCIIPrintf(viewer, "failed: %s\n", cycle->failure));
  else if (cycle->nLevels) {
    if (cycle->whyOneLevel) PetscCall(PetscViewerASCIIPrintf(viewer, "coarse solver alone: %s\n", cycle->whyOneLevel));
    for (PetscInt l = 0; l < cycle->nLevels; l++) PetscCall(ViewLevel(cycle, l, viewer));
    PetscCall(PetscViewerASCIIPrintf(viewer, "coarse solver%s:\n", cycle->nested ? ", on the same arrays" : ""));
    PetscCall(KSPView(cycle->coarse, viewer));
  }
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPCExpectNorm_Multigrid(PC pc, PetscReal norm)
{
  ((FathomCycle *)pc->data)->expected = norm;
  return PETSC_SUCCESS;
}

static PetscErrorCode PCDestroy_Multigrid(PC pc)
{
  FathomCycle *cycle = pc->data;

  PetscFunctionBegin;
  PetscCall(PCReset_Multigrid(pc));
  PetscCall(PCMultigridSetInterpolations(pc, 0, NULL));
  if (cycle->coarse) {
    FathomCycle *nested;
    PC           inner;

    /* The user may hold on to it. */
    PetscCall(KSPGetPC(cycle->coarse, &inner));
    PetscCall(PCGetCycle_Multigrid(inner, &nested));
    if (nested) nested->above = NULL;
  }
  PetscCall(KSPDestroy(&cycle->coarse));
  PetscCall(KernelFree(&cycle->measured.data));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, FATHOM_PC_EXPECT_NORM, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, FATHOM_OFFER, NULL));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Registering an event again gives the one that has its name. */
static PetscErrorCode RegisterEvents(void)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("MGCycleLevels", PC_CLASSID, &fathomCycleEvents.levels));
  PetscCall(PetscLogEventRegister("MGCycleGalerkin", PC_CLASSID, &fathomCycleEvents.galerkin));
  PetscCall(PetscLogEventRegister("MGCycleBounds", PC_CLASSID, &fathomCycleEvents.bounds));
  PetscCall(PetscLogEventRegister("MGCycleSmooth", PC_CLASSID, &fathomCycleEvents.smooth));
  PetscCall(PetscLogEventRegister("MGCycleResidual", PC_CLASSID, &fathomCycleEvents.residual));
  PetscCall(PetscLogEventRegister("MGCycleTransfer", PC_CLASSID, &fathomCycleEvents.transfer));
  PetscCall(PetscLogEventRegister("MGCycleCoarse", PC_CLASSID, &fathomCycleEvents.coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCCreate_Multigrid(PC pc, const FathomCycleType *type)
{
  FathomCycle *cycle;

  PetscFunctionBegin;
  PetscCall(RegisterEvents());
  PetscCall(PetscNew(&cycle));
  cycle->type           = type;
  cycle->requested      = FATHOM_PRECISION_SINGLE;
  cycle->smoother       = PC_MULTIGRID_CHEBYSHEV;
  cycle->steps          = PETSC_DECIDE;
  cycle->maxSteps       = 16;
  cycle->weight         = 1.5;
  cycle->keepAP         = PETSC_BOOL3_UNKNOWN;
  cycle->maxLevels      = FATHOM_MAX_LEVELS;
  cycle->coarseLimit    = type->overDegrees ? 0 : 400;
  cycle->directLimit    = type->overDegrees ? 0 : 2000;
  cycle->maxContraction = PETSC_DECIDE;
  cycle->warn           = PETSC_TRUE;

  pc->data                = cycle;
  pc->ops->setup          = PCSetUp_Multigrid;
  pc->ops->presolve       = PCPreSolve_Multigrid;
  pc->ops->postsolve      = PCPostSolve_Multigrid;
  pc->ops->apply          = PCApply_Multigrid;
  pc->ops->applytranspose = PCApplyTranspose_Multigrid;
  pc->ops->setfromoptions = PCSetFromOptions_Multigrid;
  pc->ops->view           = PCView_Multigrid;
  pc->ops->reset          = PCReset_Multigrid;
  pc->ops->destroy        = PCDestroy_Multigrid;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, FATHOM_PC_EXPECT_NORM, FathomPCExpectNorm_Multigrid));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, FATHOM_OFFER, FathomOffer_Multigrid));
  PetscFunctionReturn(PETSC_SUCCESS);
}
