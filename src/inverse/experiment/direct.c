/* The experiment whose misfits observe the parameter itself. */
#include "src/inverse/experiment/experiment.h"

typedef struct {
  Vec      work;
  PetscInt nRows;
  Vec     *rows; /* that it has lent */
} Experiment_Direct;

static PetscErrorCode FathomExperimentEvaluate_Direct(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      PetscReal *cost, PetscBool *converged)
{
  PetscReal own;

  PetscFunctionBegin;
  *cost      = 0;
  *converged = PETSC_TRUE;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) {
    PetscCall(FathomMisfitEvaluate(experiment->misfits[i], at->m, &own, NULL));
    *cost += own;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the gradients or, given x, the Hessians' products with it. */
static PetscErrorCode Add(FathomExperiment experiment, Vec m, Vec x, Vec y, PetscBool *converged)
{
  const Vec work = ((Experiment_Direct *)experiment->data)->work;

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) {
    const FathomMisfit misfit = experiment->misfits[i];

    if (x) PetscCall(FathomMisfitSetHessianPoint(misfit, m));
    PetscCall(x ? FathomMisfitApplyHessian(misfit, x, work) : FathomMisfitEvaluate(misfit, m, NULL, work));
    PetscCall(VecAXPY(y, 1, work));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentGradient_Direct(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      Vec gradient, PetscBool *converged)
{
  return Add(experiment, at->m, NULL, gradient, converged);
}

static PetscErrorCode FathomExperimentHessian_Direct(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                     PETSC_UNUSED PetscBool gaussNewton, Vec x, Vec y,
                                                     PetscBool *converged)
{
  return Add(experiment, at->m, x, y, converged);
}

static PetscErrorCode FathomExperimentGetState_Direct(PETSC_UNUSED FathomExperiment experiment,
                                                      const FathomExperimentPoint *at, PETSC_UNUSED PetscInt i, Vec *u)
{
  *u = at->m;
  return PETSC_SUCCESS;
}

static PetscErrorCode FathomExperimentPrice_Direct(PETSC_UNUSED FathomExperiment             experiment,
                                                   PETSC_UNUSED const FathomExperimentPoint *at, PetscReal *products)
{
  *products = 0;
  return PETSC_SUCCESS;
}

static PetscErrorCode FathomExperimentGradients_Direct(FathomExperiment                          experiment,
                                                       PETSC_UNUSED const FathomExperimentPoint *at, Vec rows[],
                                                       PETSC_UNUSED PetscBool *converged)
{
  Experiment_Direct *direct = experiment->data;
  PetscReal         *unit;

  PetscFunctionBegin;
  if (direct->rows) PetscCall(VecDestroyVecs(direct->nRows, &direct->rows));
  direct->nRows = ExperimentCountData(experiment);
  PetscCall(VecDuplicateVecs(direct->work, direct->nRows, &direct->rows));
  PetscCall(PetscCalloc1(direct->nRows, &unit));
  for (PetscInt i = 0; i < direct->nRows; unit[i++] = 0) {
    unit[i] = 1;
    PetscCall(ExperimentSpreadWeights(experiment, unit, rows[i] = direct->rows[i]));
  }
  PetscCall(PetscFree(unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentObserve_Direct(FathomExperiment                          experiment,
                                                     PETSC_UNUSED const FathomExperimentPoint *at, Vec x,
                                                     PetscReal changes[], PETSC_UNUSED PetscBool *converged)
{
  return ExperimentObserveChange(experiment, x, changes);
}

static PetscErrorCode FathomExperimentSpread_Direct(FathomExperiment                          experiment,
                                                    PETSC_UNUSED const FathomExperimentPoint *at,
                                                    const PetscReal weights[], Vec y, PETSC_UNUSED PetscBool *converged)
{
  return ExperimentSpreadWeights(experiment, weights, y);
}

static PetscErrorCode FathomExperimentExpand_Direct(FathomExperiment                          experiment,
                                                    PETSC_UNUSED const FathomExperimentPoint *at,
                                                    PETSC_UNUSED PetscBool gaussNewton, FathomSaddle saddle,
                                                    PetscInt parameter)
{
  return ExperimentExpandMisfits(experiment, saddle, parameter);
}

static PetscErrorCode FathomExperimentSetUp_Direct(FathomExperiment experiment, Vec like)
{
  Experiment_Direct *direct = experiment->data;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) PetscCall(MisfitCheckState(experiment->misfits[i], like));
  if (!direct->work) PetscCall(VecDuplicate(like, &direct->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentDestroy_Direct(FathomExperiment experiment)
{
  Experiment_Direct *direct = experiment->data;

  PetscFunctionBegin;
  if (direct->rows) PetscCall(VecDestroyVecs(direct->nRows, &direct->rows));
  PetscCall(VecDestroy(&direct->work));
  PetscCall(PetscFree(experiment->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMEXPERIMENTDIRECT - The experiment without a PDE, whose misfits observe the parameter itself

  Level: intermediate

.seealso: `FathomExperimentCreate()`, `FathomMisfitSetParameter()`, `FathomModelAddExperiment()`
M*/
PetscErrorCode FathomExperimentCreate_Direct(FathomExperiment experiment)
{
  *experiment->ops = (FathomExperimentOps){.evaluate  = FathomExperimentEvaluate_Direct,
                                           .gradient  = FathomExperimentGradient_Direct,
                                           .hessian   = FathomExperimentHessian_Direct,
                                           .getstate  = FathomExperimentGetState_Direct,
                                           .setup     = FathomExperimentSetUp_Direct,
                                           .price     = FathomExperimentPrice_Direct,
                                           .gradients = FathomExperimentGradients_Direct,
                                           .observe   = FathomExperimentObserve_Direct,
                                           .spread    = FathomExperimentSpread_Direct,
                                           .expand    = FathomExperimentExpand_Direct,
                                           .coarsen   = ExperimentCopyNothing,
                                           .destroy   = FathomExperimentDestroy_Direct};
  return PetscCalloc(sizeof(Experiment_Direct), &experiment->data);
}
