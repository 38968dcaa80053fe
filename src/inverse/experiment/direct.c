/* The experiment whose misfits observe the parameter itself. */
#include "src/inverse/experiment/experiment.h"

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
  const Vec work = experiment->data;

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

static PetscErrorCode FathomExperimentSetUp_Direct(FathomExperiment experiment, Vec like)
{
  Vec work = experiment->data;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) PetscCall(MisfitCheckState(experiment->misfits[i], like));
  if (!work) PetscCall(VecDuplicate(like, &work));
  experiment->data = work;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentDestroy_Direct(FathomExperiment experiment)
{
  return VecDestroy(&(Vec){experiment->data});
}

/*MC
  FATHOMEXPERIMENTDIRECT - The experiment without a PDE, whose misfits observe the parameter itself

  Level: intermediate

.seealso: `FathomExperimentCreate()`, `FathomMisfitSetParameter()`, `FathomModelAddExperiment()`
M*/
PetscErrorCode FathomExperimentCreate_Direct(FathomExperiment experiment)
{
  *experiment->ops = (FathomExperimentOps){.evaluate = FathomExperimentEvaluate_Direct,
                                           .gradient = FathomExperimentGradient_Direct,
                                           .hessian  = FathomExperimentHessian_Direct,
                                           .getstate = FathomExperimentGetState_Direct,
                                           .setup    = FathomExperimentSetUp_Direct,
                                           .coarsen  = ExperimentCopyNothing,
                                           .destroy  = FathomExperimentDestroy_Direct};
  return PETSC_SUCCESS;
}
