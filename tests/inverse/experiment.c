static const char help[] =
  "Tests a type of experiment from outside the library, against the MAP point and a posterior in closed form.\n";

#include <fathom/private/experimentimpl.h>
#include <fathom/private/samplerimpl.h>
#include "check.h"

enum { SIZE = 7 };
static const PetscReal sigma = 0.5;
static PetscReal       limit = INFINITY; /* a solve fails if the sum of the parameter is above this */

/* The misfit observes the parameter itself, so there is no PDE. */
static PetscErrorCode Evaluate(FathomExperiment experiment, const FathomExperimentPoint *at, PetscReal *cost,
                               PetscBool *converged)
{
  PetscReal sum;

  PetscFunctionBeginUser;
  PetscCall(VecSum(at->m, &sum));
  *converged = (PetscBool)(sum <= limit);
  PetscCall(FathomMisfitEvaluate(experiment->misfits[0], at->m, cost, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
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

static PetscErrorCode Propose(FathomSampler sampler, PETSC_UNUSED PetscReal step, const FathomChainPoint *from,
                              FathomChainPoint *to, PetscReal *ratio)
{
  PetscFunctionBeginUser;
  PetscCall(FathomSamplerDrawReference(sampler, to->x));
  PetscCall(FathomSamplerEvaluate(sampler, to));
  *ratio = from->potential - to->potential;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateIndependent(FathomSampler sampler)
{
  sampler->ops->propose = Propose;
  sampler->usesLaplace  = PETSC_TRUE;
  return PETSC_SUCCESS;
}

static PetscErrorCode Sum(Vec m, PetscReal values[], PETSC_UNUSED void *ctx)
{
  return VecSum(m, values);
}

/* Solves fail beyond the MAP point, so the sum is half of a normal distribution. The memory holds few of the draws. */
static PetscErrorCode CheckChains(FathomModel model, Vec m)
{
  const PetscReal     variance = sigma * sigma / (1 + sigma * sigma), spread = PetscSqrtReal(SIZE * variance);
  FathomLaplace       laplace;
  FathomLaplaceCheck  check;
  FathomSampler       sampler;
  FathomSamplerStatus status;
  PetscReal           found[FATHOM_NUM_STATISTICS], sum;
  PetscInt            kept;
  Vec                 fields[FATHOM_NUM_STATISTICS] = {NULL};

  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceCreate(PETSC_COMM_WORLD, &laplace));
  PetscCall(FathomLaplaceSetModel(laplace, model));
  PetscCall(FathomLaplaceSolve(laplace, m));
  PetscCall(VecSum(m, &limit));
  limit += 1e-9;
  PetscCall(FathomLaplaceCheckSamples(laplace, 20, &check));
  Check(check.verdict == FATHOM_LAPLACE_FAILS && check.nFailed > 2 && check.nFailed < 18,
        "%" PetscInt_FMT " samples failed", check.nFailed);

  PetscCall(FathomSamplerRegister("independent", CreateIndependent));
  PetscCall(FathomSamplerCreate(PETSC_COMM_WORLD, &sampler));
  PetscCall(FathomSamplerSetType(sampler, "independent"));
  PetscCall(FathomSamplerSetModel(sampler, model, laplace));
  PetscCall(FathomSamplerAddQuantity(sampler, "sum", 1, Sum, NULL));
  PetscCall(FathomSamplerSetChains(sampler, 4, 0, 1000));
  PetscCall(FathomSamplerSetTolerances(sampler, 100, 1.02));
  PetscCall(FathomSamplerSetMemory(sampler, 1e-3));
  PetscCall(FathomSamplerSolve(sampler));
  PetscCall(FathomSamplerGetStatus(sampler, &status));
  PetscCall(FathomSamplerGetDraws(sampler, "sum", 0, &kept, NULL));
  Check(status.reason > 0 && kept <= 101, "The chains ended with %s, and kept %" PetscInt_FMT " draws",
        FathomSamplerReasons[status.reason], kept);
  CheckClose(status.failures / (PetscReal)(4 * status.nDraws), 0.5, 0.1);
  CheckClose(status.acceptance + status.failures / (PetscReal)(4 * status.nDraws), 1, 1e-12);
  PetscCall(FathomSamplerSummarize(sampler, "sum", 0, found));
  CheckClose(found[FATHOM_MEAN], limit - spread * PetscSqrtReal(2 / PETSC_PI), 4 * found[FATHOM_MEAN_ERROR]);
  CheckClose(found[FATHOM_Q50], limit - 0.67449 * spread, 4 * found[FATHOM_Q50_ERROR]);
  PetscCall(VecDuplicate(m, &fields[FATHOM_MEAN]));
  PetscCall(FathomSamplerSummarizeParameter(sampler, fields));
  PetscCall(VecSum(fields[FATHOM_MEAN], &sum));
  CheckClose(sum, found[FATHOM_MEAN], 4 * found[FATHOM_MEAN_ERROR]);
  PetscCall(VecDestroy(&fields[FATHOM_MEAN]));
  PetscCall(FathomSamplerDestroy(&sampler));
  PetscCall(FathomLaplaceDestroy(&laplace));
  PetscFunctionReturn(PETSC_SUCCESS);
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
  PetscCall(CheckChains(model, m));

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
