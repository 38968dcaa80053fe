/*
  The hyperparameters that maximize the Laplace approximation's evidence. There are few, so Newton's method on their
  logarithms takes its derivatives from differences, and its last Hessian gives the error bars.
*/
#include <fathom/evidence.h>
#include <fathom/private/misfitimpl.h>
#include "src/inverse/misfit/misfit.h"
#include "src/inverse/model/model.h"
#include "src/linalg/power.h"
#include "src/parameter/parameter.h"
#include "src/posterior/laplace.h"
#include "src/prior/interface/prior.h"

const char *const FathomHyperKinds[] = {"variance", "length", "noise", "FathomHyperKind", "FATHOM_HYPER_", NULL};

enum { MOST = FATHOM_MAX_HYPERPARAMETERS, MOST_STEPS = 25, MOST_TRIALS = 6 };

/* The standard deviation of a prior on each logarithm, which keeps one finite where the data say nothing. */
static const PetscReal broad = 3;
/* The widest difference and step, and the gain in nats that is not worth a step. */
static const PetscReal widest = 0.3, longest = 1.5, slight = 0.02;

typedef struct {
  FathomModel        model;
  FathomEvidenceFit *fit;
  FathomLaplace      laplace;
  Tao                tao;
  Vec                start; /* the last MAP point that was found */
} Search;

static FathomPrior PriorOf(FathomModel model, PetscInt block)
{
  return model->parameter ? model->parameter->blocks[block].prior : model->prior;
}

static PetscErrorCode Add(Search *search, FathomHyperKind kind, PetscInt index, PetscReal value)
{
  FathomEvidenceFit *fit = search->fit;

  PetscFunctionBegin;
  PetscCheck(fit->n < MOST, search->model->hdr.comm, PETSC_ERR_SUP, "The evidence chooses at most %d hyperparameters",
             MOST);
  fit->found[fit->n].kind    = kind;
  fit->found[fit->n].index   = index;
  fit->found[fit->n].factor  = 1;
  fit->found[fit->n++].value = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode List(Search *search, const PetscBool wanted[])
{
  const FathomModel model = search->model;

  PetscFunctionBegin;
  for (PetscInt b = 0; b < (model->parameter ? model->parameter->names.n : 1); b++) {
    const FathomPrior prior = PriorOf(model, b);
    PetscReal         values[2];
    PetscBool         correlated, diagonal;

    /* One number says nothing about its variance. */
    if (!prior || (model->parameter && model->parameter->blocks[b].kind == FATHOM_KIND_SCALAR)) continue;
    PetscCall(PetscObjectTypeCompareAny((PetscObject)prior, &correlated, FATHOMPRIORBILAPLACIAN, FATHOMPRIORDENSE, ""));
    PetscCall(PetscObjectTypeCompare((PetscObject)prior, FATHOMPRIORDIAGONAL, &diagonal));
    if (!diagonal && !(correlated && prior->dm)) continue;
    values[0] = PriorVariance(prior);
    if (correlated) PetscCall(FathomPriorGetCorrelation(prior, 0, &values[0], &values[1]));
    for (int k = 0; k < (correlated ? 2 : 1); k++) {
      if (wanted[k]) PetscCall(Add(search, (FathomHyperKind)k, b, values[k]));
    }
  }
  PetscCheck(search->fit->n || wanted[FATHOM_HYPER_NOISE], model->hdr.comm, PETSC_ERR_SUP,
             "No prior has what the evidence is to choose: the types bilaplacian and dense have a variance and a "
             "length, and diagonal a variance");
  for (PetscInt e = 0; e < model->nEntries; e++) {
    const FathomMisfit misfit = ModelMisfitOf(model, e);
    PetscReal          constant;

    PetscCall(MisfitNormalize(misfit, &constant));
    PetscCheck(!PetscIsNanReal(constant), model->hdr.comm, PETSC_ERR_SUP, "Data of the type %s have no evidence",
               misfit->hdr.type_name);
    if (wanted[FATHOM_HYPER_NOISE]) PetscCall(Add(search, FATHOM_HYPER_NOISE, e, misfit->sigmas ? 1 : misfit->noise));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the model the hyperparameters whose factors have these logarithms. */
static PetscErrorCode Apply(Search *search, const PetscReal x[])
{
  FathomEvidenceFit *fit = search->fit;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < fit->n; k++) {
    const PetscReal       change = PetscExpReal(x[k]) / fit->found[k].factor;
    const FathomHyperKind kind   = fit->found[k].kind;

    if (change == 1) continue;
    fit->found[k].factor = PetscExpReal(x[k]);
    fit->found[k].value *= change;
    if (kind == FATHOM_HYPER_NOISE) {
      const FathomMisfit misfit = ModelMisfitOf(search->model, fit->found[k].index);

      PetscCall(misfit->sigmas ? VecScale(misfit->sigmas, change) : FathomMisfitSetNoise(misfit, fit->found[k].value));
    } else {
      PetscCall(PriorScale(PriorOf(search->model, fit->found[k].index), kind == FATHOM_HYPER_VARIANCE ? change : 1,
                           kind == FATHOM_HYPER_LENGTH ? change : 1));
      PetscCall(FathomPriorMarkChanged(search->model->prior));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Penalty(PetscInt n, const PetscReal x[])
{
  PetscReal sum = 0;

  for (PetscInt k = 0; k < n; k++) sum += PetscSqr(x[k] / broad) / 2;
  return sum;
}

/* Minus the logarithm of the hyperparameters' posterior at x + t d; infinite if there is no evidence there. */
static PetscErrorCode Evaluate(Search *search, const PetscReal x[], PetscReal t, const PetscReal d[], PetscReal *f)
{
  const FathomLaplace laplace = search->laplace;
  PetscReal           y[MOST] = {0}, evidence = NAN, failed;
  TaoConvergedReason  reason;
  PetscInt            nActive;
  Vec                 m;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < search->fit->n; k++) y[k] = x[k] + t * d[k];
  PetscCall(Apply(search, y));
  PetscCall(TaoGetSolution(search->tao, &m));
  PetscCall(VecCopy(search->start, m));
  PetscCall(TaoSolve(search->tao));
  PetscCall(TaoGetConvergedReason(search->tao, &reason));
  PetscCall(EnsembleShareVec(laplace->ensemble, 0, m));
  PetscCall(TaoCountActive_Internal(search->tao, &nActive));
  failed = reason < 0 || nActive;
  PetscCall(EnsembleSumReals(laplace->ensemble, 1, &failed));
  if (failed == 0) PetscCall(FathomLaplaceSolve(laplace, m));
  if (failed == 0 && laplace->reason > 0) PetscCall(FathomLaplaceComputeEvidence(laplace, &evidence));
  PetscCallMPI(MPI_Bcast(&evidence, 1, MPIU_REAL, 0, LaplaceWorld(laplace)));
  if (!PetscIsNanReal(evidence)) PetscCall(VecCopy(m, search->start));
  *f = PetscIsNanReal(evidence) ? INFINITY : Penalty(search->fit->n, y) - evidence;
  search->fit->nEvaluations++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By central differences of the widths h. The Hessian is not finite if a point fails. */
static PetscErrorCode Differentiate(Search *search, const PetscReal x[], PetscReal f, const PetscReal h[],
                                    PetscReal g[], PetscReal H[])
{
  const PetscInt n = search->fit->n;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt j = i; j >= 0; j--) {
      PetscReal d[MOST] = {0}, up, down;

      d[i] = h[i];
      d[j] = h[j];
      PetscCall(Evaluate(search, x, 1, d, &up));
      PetscCall(Evaluate(search, x, -1, d, &down));
      const PetscReal bend = up - 2 * f + down;

      if (i == j) g[i] = (up - down) / (2 * h[i]);
      H[i * n + j] = H[j * n + i] =
        i == j ? bend / (h[i] * h[i])
               : (bend - H[i * n + i] * h[i] * h[i] - H[j * n + j] * h[j] * h[j]) / (2 * h[i] * h[j]);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Halves a step that does not descend, and doubles one that does, since far away the terms are exponentials. */
static PetscErrorCode Descend(Search *search, const PetscReal d[], PetscReal x[], PetscReal *f, PetscBool *moved)
{
  PetscReal best = 0, t, trial, size = longest;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < search->fit->n; k++) size = PetscMax(size, PetscAbsReal(d[k]));
  t = longest / size;
  for (int k = 0, halved = 0; k < MOST_TRIALS; k++) {
    PetscCall(Evaluate(search, x, t, d, &trial));
    if (trial < *f) {
      const PetscReal gain = *f - trial;

      *f   = trial;
      best = t;
      if (halved || gain < 2 || size > longest) break;
    } else if (best > 0) break;
    else halved = 1;
    t *= halved ? 0.5 : 2;
  }
  for (PetscInt k = 0; k < search->fit->n; k++) x[k] += best * d[k];
  *moved = (PetscBool)(best > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Maximize(Search *search)
{
  FathomEvidenceFit *fit     = search->fit;
  const PetscInt     n       = fit->n;
  PetscReal          x[MOST] = {0}, h[MOST], g[MOST], H[MOST * MOST], f, least;
  PetscBool          moved   = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(Evaluate(search, x, 0, x, &f));
  fit->before = -f;
  for (PetscInt k = 0; k < n; k++) h[k] = widest;
  for (PetscInt k = 0; k < n; k++) fit->found[k].error = NAN;
  for (int step = 0; step < MOST_STEPS && !fit->converged && !PetscIsInfReal(f); step++) {
    PetscReal d[MOST] = {0}, gain = 0, sum = 0;
    PetscBool narrowed = PETSC_FALSE;

    PetscCall(Differentiate(search, x, f, h, g, H));
    for (PetscInt k = 0; k < n * n; k++) sum += H[k];
    if (PetscIsInfOrNanReal(sum)) break;
    /* Differences over a standard deviation see the curvature that an error bar stands for. */
    for (PetscInt k = 0; k < n; k++) {
      const PetscReal width = PetscClipInterval(1 / PetscSqrtReal(PetscAbsReal(H[k * n + k])), 0.02, widest);

      narrowed |= width < h[k] / 2;
      h[k] = width;
    }
    PetscCall(SymmetricPower(n, H, -1, H, &least));
    for (PetscInt k = 0; k < n * n; k++) d[k / n] -= H[k] * g[k % n];
    for (PetscInt k = 0; k < n; k++) gain -= g[k] * d[k] / 2;
    for (PetscInt k = 0; k < n; k++) fit->found[k].error = PetscSqrtReal(H[k * n + k]);
    if (gain > slight) PetscCall(Descend(search, d, x, &f, &moved));
    if (narrowed) continue;
    /* Within a standard deviation, the errors of the evidence may hide a descent. */
    fit->converged = (PetscBool)(least > 0 && (gain <= 5 * slight || (!moved && gain <= 0.5)));
    if (!moved || gain <= slight) break;
  }
  PetscCall(Apply(search, x));
  fit->after = Penalty(n, x) - f;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomModelFitEvidence - Gives a model the variances, correlation lengths and noise under which its data are most probable

  Collective on all groups

  Input Parameters:
+ model    - the model, which has Gaussian priors and its data
. ensemble - the groups, or `NULL`
- wanted   - for each `FathomHyperKind`, whether to choose it

  Output Parameter:
. fit - the values, and their error bars

  Options Database Key:
. -evidence_fit variance,length,noise - in a study, which to choose; or `all`

  Level: intermediate

  Notes:
  Each unknown block but a scalar has its own variance and length, and each experiment its own noise. Components and data keep their ratios. There is no evidence where the MAP point lies on a bound. The logarithm of each factor has a normal prior with the standard deviation 3, so an error
  near that says that the data do not tell.

  An evaluation is a search for the MAP point and a Gauss-Newton Laplace approximation. With n hyperparameters a Newton
  step takes about n (n + 1) + 2 of them.

.seealso: `FathomEvidenceFit`, `FathomLaplaceComputeEvidence()`, `FathomStudySetEvidenceFit()`
@*/
PetscErrorCode FathomModelFitEvidence(FathomModel model, FathomEnsemble ensemble, const PetscBool wanted[],
                                      FathomEvidenceFit *fit)
{
  Search search = {.model = model, .fit = fit};
  Vec    m;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(model, FATHOM_MODEL_CLASSID, 1);
  *fit = (FathomEvidenceFit){0};
  PetscCall(FathomModelSetUp(model));
  PetscCall(PriorCheckGaussian(model->prior, "The evidence"));
  PetscCall(List(&search, wanted));
  PetscCall(FathomLaplaceCreate(model->hdr.comm, &search.laplace));
  PetscCall(FathomLaplaceSetModel(search.laplace, model));
  if (ensemble) PetscCall(FathomLaplaceSetEnsemble(search.laplace, ensemble));
  PetscCall(FathomLaplaceSetGaussNewton(search.laplace, PETSC_TRUE));
  PetscCall(TaoCreate(model->hdr.comm, &search.tao));
  PetscCall(TaoSetOptionsPrefix(search.tao, "evidence_"));
  PetscCall(FathomModelSetUpTao(model, search.tao));
  PetscCall(TaoSetFromOptions(search.tao));
  PetscCall(TaoGetSolution(search.tao, &m));
  PetscCall(VecDuplicate(m, &search.start));
  PetscCall(VecCopy(m, search.start));
  PetscCall(Maximize(&search));
  PetscCall(VecDestroy(&search.start));
  PetscCall(TaoDestroy(&search.tao));
  PetscCall(FathomLaplaceDestroy(&search.laplace));
  PetscFunctionReturn(PETSC_SUCCESS);
}
