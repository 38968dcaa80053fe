/* The data of a FathomModel. */
#pragma once

#include <fathom/model.h>
#include "src/inverse/experiment/experiment.h"

FATHOM_INTERN PetscClassId FATHOM_MODEL_CLASSID;

/* One misfit of an experiment. The public interface numbers these, and calls them experiments. */
typedef struct {
  FathomExperiment experiment;
  PetscInt         index;
} FathomModelEntry;

/* How much is known at a parameter. */
typedef enum { FATHOM_KNOWS_NOTHING, FATHOM_KNOWS_FAILURE, FATHOM_KNOWS_COST, FATHOM_KNOWS_GRADIENT } FathomKnowledge;

typedef struct {
  FathomKnowledge knows;
  FathomStamp     stamp; /* of the model's parts, when that was found */
  Vec             m, misfitGradient, priorGradient;
  PetscReal       misfit, regularization;
  PetscReal       tolerance; /* of its solves; 0 for the PDEs' own */
  PetscBool       balanced;  /* its adjoints have had their step towards the minimum */
} FathomModelPoint;

struct _p_FathomModel {
  PETSCHEADER(int);
  FathomParameter   parameter; /* or NULL */
  FathomPrior       prior;
  PetscInt          nExperiments, nEntries;
  FathomModelEntry *entries;
  FathomExperiment *experiments;
  PetscReal         incrementalTolerance, decrementTolerance, memory;
  PetscBool         gaussNewton, warned;
  PetscInt          coarseLimit;
  FathomModel       coarse; /* the caller's, with its interpolation */
  Mat               interpolation;

  /* From the set-up */
  FathomModelPoint points[FATHOM_NUM_POINTS];
  Vec              work;
  Mat              hessian, misfitHessian;
  PetscInt         nApplications;
  PetscReal        factorPrice; /* in products, as it was last found; or 0 */
  PetscReal        stepPrice;   /* the most products that CG has taken for a step of the last search; or 0 */
};

static inline FathomExperimentPoint ModelPointOf(FathomModel model, FathomSlot slot)
{
  return (FathomExperimentPoint){model->points[slot].m, slot, FATHOM_NUM_POINTS, model->points[slot].tolerance};
}

static inline FathomMisfit ModelMisfitOf(FathomModel model, PetscInt e)
{
  return model->entries[e].experiment->misfits[model->entries[e].index];
}

static inline PetscBool ModelHasSecondDerivatives(FathomModel model)
{
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    if (model->experiments[e]->pde && !PDEHasSecondDerivatives(model->experiments[e]->pde)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Finds m among the points, or makes it the trial, and learns as much there as is wanted. k is that point. */
FATHOM_INTERN PetscErrorCode ModelEvaluate(FathomModel model, Vec m, FathomKnowledge wanted, int *k);
/* The same for an optimizer that will do with solves to rtol, from the states of a nearby point; 0 asks for fresh ones. */
FATHOM_INTERN PetscErrorCode ModelEvaluateTo(FathomModel model, Vec m, FathomKnowledge wanted, PetscReal rtol, int *k);
/* The coarser model, the interpolation from its parameter, and the one that stands for m; all NULL if there is none. */
FATHOM_INTERN PetscErrorCode ModelCoarsen(FathomModel model, Vec m, FathomModel *coarse, Mat *T, Vec *start);
/* Lends the state that entry e observes at a point that has been evaluated. */
FATHOM_INTERN PetscErrorCode ModelGetState(FathomModel model, int k, PetscInt e, Vec *u);
/* Adds the product with the misfit's Hessian at the anchor to y, or makes y infinite. */
FATHOM_INTERN PetscErrorCode ModelAddMisfitHessian(FathomModel model, PetscBool gaussNewton, PetscReal rtol, Vec x,
                                                   Vec y);
/* Until the Hessian is next set, the gradients of single data may have this times the error that the posterior allows. */
FATHOM_INTERN PetscErrorCode ModelLoosenSensitivities(FathomModel model, PetscReal factor);
/*
  Collective. Gives a tolerance to which the products at the anchor are those of one symmetric matrix, as KSPFixSteps_Internal() says; or 0 if the
  solvers cannot promise that, or it would gain little. It holds until a call without `fix`.
*/
FATHOM_INTERN PetscErrorCode ModelFixSolves(FathomModel model, PetscBool fix, PetscReal *rtol);
/* Says that so many Gauss-Newton products are about to be taken at the anchor, or with 0 that they have been. */
FATHOM_INTERN void ModelExpectProducts(FathomModel model, PetscInt n);
/* An experiment's term in the cost at m; infinite if the solve fails. */
FATHOM_INTERN PetscErrorCode ModelComputeMisfit(FathomModel model, Vec m, PetscInt e, PetscReal *misfit);
/* The sum of the misfits, which is infinite if a solve fails, and unless it is NULL the gradient of that. */
FATHOM_INTERN PetscErrorCode ModelComputeMisfits(FathomModel model, Vec m, PetscReal *misfit, Vec gradient);
/* The norm of all data, in their standard deviations. */
FATHOM_INTERN PetscErrorCode ModelMeasureData(FathomModel model, PetscReal *size);
/* Makes sure that the anchor has its states and adjoints for the present data, or has failed. */
FATHOM_INTERN PetscErrorCode ModelRefreshAnchor(FathomModel model);
/* Unless it is `exact`, its solves stop at the incremental tolerance. FathomMatSetTolerance() loosens either kind. */
FATHOM_INTERN PetscErrorCode ModelCreateHessian(FathomModel model, PetscBool withPrior, PetscBool exact, Mat *H);
/* A Hessian that outlives its model must fail cleanly. */
FATHOM_INTERN PetscErrorCode ModelReleaseHessian(Mat *H);

/*
  Collective. If the point of the Hessian is within a standard deviation of a minimum, gives the Hessian the adjoints of
  that minimum. They stay until it moves.
*/
FATHOM_INTERN PetscErrorCode ModelBalanceAdjoints(FathomModel model);
FATHOM_INTERN PetscErrorCode ModelGetIncrementalTolerance(FathomModel model, PetscReal *rtol);
/* True also if a PDE has no second derivatives. */
FATHOM_INTERN PetscErrorCode ModelGetGaussNewton(FathomModel model, PetscBool *gaussNewton);

/* Collective. The entries of its solution that lie on a bound. */
FATHOM_INTERN PetscErrorCode TaoCountActive_Internal(Tao tao, PetscInt *n);

/* factors.c; all but ModelInheritPrices() are collective */
typedef struct {
  PetscReal product;  /* the operations that take as long as one with the Hessian */
  PetscReal products; /* that cost as much as a factorization; infinite if there can be none */
} FathomFactorPrice;

/* The Hessian at the anchor, with the prior, ready to be factored. */
FATHOM_INTERN PetscErrorCode ModelExpand(FathomModel model, PetscBool gaussNewton, FathomSaddle *saddle,
                                         FathomFactorPrice *price);
/* Gives a model what the search on its coarser one has learnt of the prices of steps. */
FATHOM_INTERN void ModelInheritPrices(FathomModel coarse, FathomModel fine);
/* Solves with the Gauss-Newton Hessian at the anchor, if a factorization is cheaper than so many products, and succeeds. */
FATHOM_INTERN PetscErrorCode ModelSolveByFactors(FathomModel model, PetscReal products, Vec b, Vec x,
                                                 PetscBool *solved);

/* Infinite after a failure. */
static inline PetscReal ModelMisfitAt(FathomModel model, int k)
{
  return model->points[k].knows == FATHOM_KNOWS_FAILURE ? INFINITY : model->points[k].misfit;
}
