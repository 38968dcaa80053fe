/*
  FathomModel: its derivatives against central differences. Only the misfit is differentiated: the prior's part is a
  quadratic form, which would hide an error where it is the larger.
*/
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"

#define NUM_STEPS 9 /* 1, 0.1, and so on */

static const PetscReal passMark = 1e-5;

enum { GRADIENT, HESSIAN, GAUSS_NEWTON, NUM_COLUMNS };

typedef struct {
  PetscBool full;              /* the model has more than the Gauss-Newton Hessian */
  Vec       m, x, y;           /* the point, the direction of the differences, and another */
  Vec       Hx, trial, change; /* the last is that of the gradient */
  Vec      *states;            /* their changes, by entry */
  PetscReal slope, curvature;  /* along x: of the misfit, and of the Gauss-Newton Hessian */
  PetscReal otherSlope;        /* along y, as a scale where that along x is small by chance */
} Probe;

static PetscReal Relative(PetscReal error, PetscReal size)
{
  if (PetscIsInfOrNanReal(error + size)) return INFINITY;
  return error == 0 ? 0 : error / size;
}

/* The prior's mean is too special: at m = 0, a factor exp(m) that is missing would go unnoticed. */
static PetscErrorCode ChoosePoint(FathomModel model, const Probe *probe)
{
  Vec mean;
  int k;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetMean(model->prior, &mean));
  PetscCall(PriorDrawDirection(model->prior, 2, probe->trial));
  for (int i = 0; i < NUM_STEPS; i++) {
    PetscCall(VecWAXPY(probe->m, 0.1 * PetscPowRealInt(0.1, i), probe->trial, mean));
    PetscCall(ModelEvaluate(model, probe->m, FATHOM_KNOWS_GRADIENT, &k));
    if (model->points[k].knows == FATHOM_KNOWS_GRADIENT) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves H x in the probe, and gives x^T H x. */
static PetscErrorCode MeasureAsymmetry(FathomModel model, const Probe *probe, PetscBool gaussNewton,
                                       PetscReal *curvature, PetscReal *asymmetry)
{
  const Vec directions[] = {probe->x, probe->y}, products[] = {probe->Hx, probe->change};
  PetscReal dots[2][2], size;

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    PetscCall(VecZeroEntries(products[i]));
    PetscCall(ModelAddMisfitHessian(model, gaussNewton, 0, directions[i], products[i]));
    PetscCall(VecMDot(products[i], 2, directions, dots[i]));
  }
  size = PetscAbsReal(dots[0][0]) + PetscAbsReal(dots[1][1]) + PetscAbsReal(dots[0][1]) + PetscAbsReal(dots[1][0]);
  *curvature = dots[0][0];
  *asymmetry = Relative(PetscAbsReal(dots[0][1] - dots[1][0]), size / 2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Differentiate(FathomModel model, Probe *probe, PetscReal *asymmetry)
{
  PetscReal curvature, ofFull = 0;

  PetscFunctionBegin;
  PetscCall(FathomModelSetHessianPoint(model, probe->m));
  PetscCall(VecDot(model->points[FATHOM_ANCHOR].misfitGradient, probe->x, &probe->slope));
  PetscCall(VecDot(model->points[FATHOM_ANCHOR].misfitGradient, probe->y, &probe->otherSlope));
  /* With few data, a product may come from their gradients, which are otherwise solved for loosely. */
  PetscCall(ModelLoosenSensitivities(model, 0));
  PetscCall(MeasureAsymmetry(model, probe, PETSC_TRUE, &probe->curvature, asymmetry));
  if (probe->full) PetscCall(MeasureAsymmetry(model, probe, PETSC_FALSE, &curvature, &ofFull));
  *asymmetry = PetscMax(*asymmetry, ofFull);
  PetscCall(ModelLoosenSensitivities(model, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareAtStep(FathomModel model, const Probe *probe, PetscReal h, PetscReal errors[])
{
  PetscReal slope = 0, curvature = 0, term, size, sizeOfChange;
  Vec       u;
  int       k;

  PetscFunctionBegin;
  for (int c = 0; c < NUM_COLUMNS; c++) errors[c] = INFINITY;
  for (int side = 0; side < 2; side++) {
    const PetscReal weight = (side ? -0.5 : 0.5) / h;

    PetscCall(VecWAXPY(probe->trial, side ? -h : h, probe->x, probe->m));
    PetscCall(ModelEvaluate(model, probe->trial, probe->full ? FATHOM_KNOWS_GRADIENT : FATHOM_KNOWS_COST, &k));
    if (model->points[k].knows == FATHOM_KNOWS_FAILURE) PetscFunctionReturn(PETSC_SUCCESS);
    slope += weight * model->points[k].misfit;
    if (probe->full) PetscCall(VecAXPBY(probe->change, weight, side, model->points[k].misfitGradient));
    for (PetscInt e = 0; e < model->nEntries; e++) {
      PetscCall(ModelGetState(model, k, e, &u));
      if (!probe->states[e]) PetscCall(VecDuplicate(u, &probe->states[e]));
      PetscCall(VecAXPBY(probe->states[e], weight, side, u));
    }
  }
  size = PetscMax(PetscAbsReal(slope), PetscMax(PetscAbsReal(probe->slope), PetscAbsReal(probe->otherSlope)));
  errors[GRADIENT] = Relative(PetscAbsReal(slope - probe->slope), size);

  /* The misfits have their Hessians at the anchor, from the products there. */
  for (PetscInt e = 0; e < model->nEntries; e++) {
    PetscCall(VecDuplicate(probe->states[e], &u));
    PetscCall(FathomMisfitApplyHessian(ModelMisfitOf(model, e), probe->states[e], u));
    PetscCall(VecDot(u, probe->states[e], &term));
    PetscCall(VecDestroy(&u));
    curvature += term;
  }
  errors[GAUSS_NEWTON] =
    Relative(PetscAbsReal(curvature - probe->curvature), PetscMax(curvature, PetscAbsReal(probe->curvature)));

  errors[HESSIAN] = 0;
  if (!probe->full) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecNorm(probe->Hx, NORM_2, &size));
  PetscCall(VecNorm(probe->change, NORM_2, &sizeOfChange));
  PetscCall(VecAXPY(probe->change, -1, probe->Hx));
  PetscCall(VecNorm(probe->change, NORM_2, &term));
  errors[HESSIAN] = Relative(term, PetscMax(size, sizeOfChange));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintRow(PetscViewer viewer, const Probe *probe, const char name[], const PetscReal errors[])
{
  char cells[NUM_COLUMNS][16];

  PetscFunctionBegin;
  if (!viewer) PetscFunctionReturn(PETSC_SUCCESS);
  for (int c = 0; c < NUM_COLUMNS; c++) {
    if (c == HESSIAN && !probe->full) PetscCall(PetscStrncpy(cells[c], "none", sizeof(cells[c])));
    else if (PetscIsInfReal(errors[c])) PetscCall(PetscStrncpy(cells[c], "failed", sizeof(cells[c])));
    else PetscCall(PetscSNPrintf(cells[c], sizeof(cells[c]), "%.1e", (double)errors[c]));
  }
  PetscCall(
    PetscViewerASCIIPrintf(viewer, "%7s %10s %10s %14s\n", name, cells[GRADIENT], cells[HESSIAN], cells[GAUSS_NEWTON]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Tabulate(FathomModel model, Probe *probe, PetscViewer viewer, FathomDerivativeErrors *found)
{
  PetscReal least[NUM_COLUMNS] = {INFINITY, INFINITY, INFINITY}, errors[NUM_COLUMNS], asymmetry = INFINITY;
  PetscBool solved;
  char      name[16];

  PetscFunctionBegin;
  PetscCall(Differentiate(model, probe, &asymmetry));
  solved = model->points[FATHOM_ANCHOR].knows == FATHOM_KNOWS_GRADIENT;
  if (viewer)
    PetscCall(PetscViewerASCIIPrintf(
      viewer, "Derivatives of the misfit against central differences, relative errors\n%7s %10s %10s %14s\n", "step",
      "gradient", "Hessian", "Gauss-Newton"));
  for (int i = 0; i < NUM_STEPS && solved; i++) {
    const PetscReal h = PetscPowRealInt(0.1, i);

    PetscCall(CompareAtStep(model, probe, h, errors));
    for (int c = 0; c < NUM_COLUMNS; c++) least[c] = PetscMin(least[c], errors[c]);
    PetscCall(PetscSNPrintf(name, sizeof(name), "%.0e", (double)h));
    PetscCall(PrintRow(viewer, probe, name, errors));
  }
  PetscCall(PrintRow(viewer, probe, "least", least));
  *found =
    (FathomDerivativeErrors){least[GRADIENT], least[HESSIAN], least[GAUSS_NEWTON], asymmetry, asymmetry < passMark};
  for (int c = 0; c < NUM_COLUMNS; c++) found->passed = found->passed && least[c] < passMark;
  if (!viewer) PetscFunctionReturn(PETSC_SUCCESS);
  if (!solved)
    PetscCall(PetscViewerASCIIPrintf(viewer, "The forward or the adjoint solve failed at the point itself\n"));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "Asymmetry of the Hessian: %.1e\n", (double)asymmetry));
  PetscCall(PetscViewerASCIIPrintf(viewer, "The derivatives %s the check, which asks for %.0e\n",
                                   found->passed ? "pass" : "FAIL", (double)passMark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomModelCheckDerivatives - Compares the gradient and the Hessians of a model's misfit with central differences

  Collective

  Input Parameters:
+ model  - the model
. m      - the parameter, or `NULL` for a random one near the prior's mean
- viewer - an ASCII viewer for the table of errors by step, or `NULL` to print nothing

  Output Parameter:
. errors - the least error of each kind over the steps, or pass `NULL`

  Options Database Key:
. -model_check_derivatives viewer - has `FathomModelSetUpTao()` print the table

  Level: intermediate

  Notes:
  The direction is a sample of the prior less its mean, and the steps are 1, 0.1 and so on to 1e-8. The errors of right
  derivatives fall a hundredfold with each step until round-off takes over. Where the gradient of the misfit vanishes, its
  relative error means nothing.

  It costs 19 forward and adjoint solves and 4 Hessian applications, all to full accuracy. The model's Hessians are then
  moved back to their point, if they had one.

.seealso: `FathomModel`, `FathomDerivativeErrors`, `FathomPDESetCallbacks()`
@*/
PetscErrorCode FathomModelCheckDerivatives(FathomModel model, Vec m, PetscViewer viewer, FathomDerivativeErrors *errors)
{
  FathomDerivativeErrors found;
  Probe                  probe;
  PetscBool              gaussNewton, anchored;
  Vec                    anchor;
  Vec                   *vecs[] = {&probe.m, &probe.x, &probe.y, &probe.Hx, &probe.trial, &probe.change, &anchor};

  PetscFunctionBegin;
  PetscCall(FathomModelSetUp(model));
  if (m) PetscCall(VecCheckLike_Internal(m, "The parameter", model->work, "the prior's mean"));
  PetscCall(ModelGetGaussNewton(model, &gaussNewton));
  probe.full = !gaussNewton;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDuplicate(model->work, vecs[i]));
  PetscCall(PetscCalloc1(model->nEntries, &probe.states));
  anchored = model->points[FATHOM_ANCHOR].knows != FATHOM_KNOWS_NOTHING;
  PetscCall(VecCopy(model->points[FATHOM_ANCHOR].m, anchor));

  PetscCall(PriorDrawDirection(model->prior, 0, probe.x));
  PetscCall(PriorDrawDirection(model->prior, 1, probe.y));
  PetscCall(m ? VecCopy(m, probe.m) : ChoosePoint(model, &probe));
  PetscCall(Tabulate(model, &probe, viewer, &found));
  if (errors) *errors = found;

  if (anchored) PetscCall(FathomModelSetHessianPoint(model, anchor));
  else model->points[FATHOM_ANCHOR].knows = FATHOM_KNOWS_NOTHING;
  for (PetscInt e = 0; e < model->nEntries; e++) PetscCall(VecDestroy(&probe.states[e]));
  PetscCall(PetscFree(probe.states));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
