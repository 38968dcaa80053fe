/* FathomStudy: whether the search has found the MAP point, and whether the model fits the data there. */
#include "src/study/study.h"
#include "src/inverse/search/search.h"
#include "src/prior/interface/prior.h"

/*
  Whether a sum of n squares is too large to be chi-squared: by chance it would be once in 10,000 times, by the cube root
  of Wilson and Hilferty. It must also exceed what a standard deviation that is a fifth too small would give.
*/
static PetscBool TooLarge(PetscReal sum, PetscInt n)
{
  const PetscReal mean = sum / (PetscReal)n, variance = 2 / (9 * (PetscReal)n);

  return (PetscBool)(mean > 1.25 * 1.25 && PetscCbrtReal(mean) > 1 - variance + 3.7 * PetscSqrtReal(variance));
}

/* The residuals of an experiment in their standard deviations: how many, and the sum of their squares. */
typedef struct {
  PetscInt  n;
  PetscReal sum;
} Residuals;

static double RootMeanSquare(Residuals residuals)
{
  return residuals.n ? sqrt(residuals.sum / (double)residuals.n) : 0;
}

static PetscErrorCode FindResiduals(FathomModel model, Vec m, PetscInt e, Residuals *residuals)
{
  FathomMisfit misfit;
  Vec          data;
  PetscReal    cost = 0, weight = 0;

  PetscFunctionBegin;
  PetscCall(FathomModelGetExperiment(model, e, NULL, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(VecGetSize(data, &residuals->n));
  PetscCall(ModelComputeMisfit(model, m, e, &cost));
  PetscCall(MisfitGetWeight(misfit, &weight));
  residuals->sum = weight > 0 ? 2 * cost / weight * (PetscReal)residuals->n : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *Explain(TaoConvergedReason reason, const FathomVerdict *verdict)
{
  if (verdict->saddle) return "the gradient vanishes, but the point is no minimum; start from another";
  if (reason == TAO_DIVERGED_MAXITS) return "the steps of -tao_max_it are spent";
  if (reason == TAO_DIVERGED_MAXFCN) return "the evaluations of -tao_max_funcs are spent";
  if (reason == TAO_DIVERGED_NAN) return "a forward or adjoint solve failed, or the cost is not finite";
  if (reason == TAO_DIVERGED_LS_FAILURE || reason == TAO_DIVERGED_TR_REDUCTION)
    return "no step lowers the cost, though the point is not the minimum. Try -model_check_derivatives; very precise "
           "data also need tighter solves";
  return "the optimizer gave up";
}

static PetscErrorCode SayConverged(FathomStudy study, const FathomVerdict *verdict)
{
  const FathomResults *results = &study->results;
  const FathomStep    *last    = &results->last;
  const double         fall    = last->gradientNorm == 0 ? 0 : last->gradientNorm / results->initialGradientNorm;

  PetscFunctionBegin;
  if (results->converged)
    PetscCall(StudySay(study, PETSC_FALSE,
                       "Converged after %.0f Newton steps, %.0f Hessian applications and %.3g s: cost "
                       "%.8g, relative gradient %.2g, residual %.3g sigma",
                       (double)last->step, (double)last->hessianApplications, (double)last->seconds, (double)last->cost,
                       fall, (double)results->residual));
  else
    PetscCall(StudySay(study, PETSC_TRUE,
                       "NOT CONVERGED after %.0f Newton steps (%s): %s. The relative gradient is %.2g, "
                       "the residual is %.3g sigma, and the results are not those of the MAP point",
                       (double)last->step, TaoConvergedReasons[results->reason], Explain(results->reason, verdict),
                       fall, (double)results->residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyJudge(FathomStudy study, Vec m)
{
  FathomResults *results = &study->results;
  FathomSearch  *search  = NULL;
  Residuals      all = {0}, worst = {0};
  PetscInt       blamed    = -1;
  char           which[48] = "";

  PetscFunctionBegin;
  for (PetscInt e = 0; e < study->nExperiments; e++) {
    Residuals residuals = {0};

    PetscCall(FindResiduals(study->model, m, e, &residuals));
    all = (Residuals){all.n + residuals.n, all.sum + residuals.sum};
    if (!residuals.n || !TooLarge(residuals.sum, residuals.n) || RootMeanSquare(residuals) <= RootMeanSquare(worst))
      continue;
    worst  = residuals;
    blamed = e;
  }
  PetscCall(SearchGet(study->tao, &search));
  results->nObservations = all.n;
  results->residual      = RootMeanSquare(all);
  results->decrement     = search->verdict.decrement;
  results->converged     = (PetscBool)(results->reason > 0 && !PetscIsInfOrNanReal(results->last.cost));
  /* At the MAP point of a linear model, the residuals' and the prior's squares together are chi-squared. */
  results->fits = (PetscBool)(blamed < 0 && !(all.n && PriorIsGaussian(study->prior) &&
                                              TooLarge(all.sum + 2 * results->last.regularization, all.n)));
  PetscCall(SayConverged(study, &search->verdict));
  if (results->fits || !results->converged) PetscFunctionReturn(PETSC_SUCCESS);

  if (study->nExperiments > 1) PetscCall(PetscSNPrintf(which, sizeof(which), " of experiment %" PetscInt_FMT, blamed));
  if (blamed >= 0)
    PetscCall(StudySay(study, PETSC_TRUE,
                       "Warning: the model does not fit the data. The residual%s is %.3g sigma, where "
                       "about 1 is expected. Check the data, their units and noise, and the PDE",
                       which, RootMeanSquare(worst)));
  else
    PetscCall(StudySay(study, PETSC_TRUE,
                       "Warning: the model does not fit the data. They are matched only by a parameter "
                       "that the prior all but rules out: the cost is %.4g, where about %.4g is expected. "
                       "Check the noise, and the prior's mean and variance",
                       all.sum / 2 + (double)results->last.regularization, (double)all.n / 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}
