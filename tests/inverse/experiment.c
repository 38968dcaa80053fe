static const char help[] =
  "Tests a type of experiment from outside the library, against the MAP point in closed form.\n";

#include <fathom/private/experimentimpl.h>
#include "check.h"

enum { SIZE = 7 };
static const PetscReal sigma = 0.5;

/* The misfit observes the parameter itself, so there is no PDE. */
static PetscErrorCode Evaluate(FathomExperiment experiment, const FathomExperimentPoint *at, PetscReal *cost,
                               PetscBool *converged)
{
  *converged = PETSC_TRUE;
  return FathomMisfitEvaluate(experiment->misfits[0], at->m, cost, NULL);
}

/* Adds the misfit's gradient to y or, given x, the product of its Hessian. */
static PetscErrorCode Add(FathomExperiment experiment, Vec m, Vec x, Vec y)
{
  Vec term;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(y, &term));
  PetscCall(x ? FathomMisfitApplyHessian(experiment->misfits[0], x, term)
              : FathomMisfitEvaluate(experiment->misfits[0], m, NULL, term));
  PetscCall(VecAXPY(y, 1, term));
  PetscCall(VecDestroy(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gradient(FathomExperiment experiment, const FathomExperimentPoint *at, Vec gradient,
                               PetscBool *converged)
{
  *converged = PETSC_TRUE;
  return Add(experiment, at->m, NULL, gradient);
}

static PetscErrorCode Hessian(FathomExperiment experiment, const FathomExperimentPoint *at,
                              PETSC_UNUSED PetscBool gaussNewton, Vec x, Vec y, PetscBool *converged)
{
  *converged = PETSC_TRUE;
  return Add(experiment, at->m, x, y);
}

static PetscErrorCode GetState(PETSC_UNUSED FathomExperiment experiment, const FathomExperimentPoint *at,
                               PETSC_UNUSED PetscInt i, Vec *u)
{
  *u = at->m;
  return PETSC_SUCCESS;
}

static PetscErrorCode Create(FathomExperiment experiment)
{
  *experiment->ops =
    (FathomExperimentOps){.evaluate = Evaluate, .gradient = Gradient, .hessian = Hessian, .getstate = GetState};
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  FathomPrior        prior;
  FathomMisfit       misfit;
  FathomExperiment   experiment;
  FathomModel        model;
  TaoConvergedReason reason;
  PetscInt           first, end;
  Tao                tao;
  Mat                identity;
  Vec                m, data;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomExperimentRegister("direct", Create));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, SIZE, SIZE, 1, NULL, 0, NULL, &identity));
  PetscCall(MatCreateVecs(identity, &m, &data));
  PetscCall(VecGetOwnershipRange(data, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatSetValue(identity, i, i, 1, INSERT_VALUES));
    PetscCall(VecSetValue(data, i, (PetscReal)i - 2, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(identity, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(identity, MAT_FINAL_ASSEMBLY));
  PetscCall(VecAssemblyBegin(data));
  PetscCall(VecAssemblyEnd(data));

  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetOperators(prior, identity, identity));
  PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
  PetscCall(FathomMisfitSetOperator(misfit, identity, data, NULL));
  PetscCall(FathomMisfitSetNoise(misfit, sigma));
  PetscCall(FathomExperimentCreate(PETSC_COMM_WORLD, NULL, &experiment));
  PetscCall(FathomExperimentSetType(experiment, "direct"));
  PetscCall(FathomExperimentAddMisfit(experiment, misfit));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, &model));
  PetscCall(FathomModelSetPrior(model, prior));
  PetscCall(FathomModelAppendExperiment(model, experiment));

  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetSolution(tao, m));
  PetscCall(FathomModelSetUpTao(model, tao));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetConvergedReason(tao, &reason));
  Check(reason > 0, "The search ended with %s", TaoConvergedReasons[reason]);
  PetscCall(PetscObjectView((PetscObject)model, NULL));
  PetscCall(VecScale(data, 1 / (1 + sigma * sigma)));
  PetscCall(CheckVecClose("The MAP point", m, data, 1e-6));

  PetscCall(TaoDestroy(&tao));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(FathomExperimentDestroy(&experiment));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(VecDestroy(&data));
  PetscCall(VecDestroy(&m));
  PetscCall(MatDestroy(&identity));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST direct ranks=1,3
