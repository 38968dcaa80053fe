/* The data of a FathomModel. */
#pragma once

#include "src/inverse/inverse.h"

FATHOM_INTERN PetscClassId FATHOM_MODEL_CLASSID;

/*
  A model remembers two parameters. The Hessian is taken at the anchor, which the trials of a line search or a trust
  region leave alone; the trial is the latest other one.
*/
enum { FATHOM_ANCHOR, FATHOM_TRIAL, FATHOM_NUM_POINTS };

typedef struct {
  FathomPDE    pde;
  FathomMisfit misfit;
  PetscInt     first; /* the first experiment with this PDE; it alone has vectors, and solves for all of them */
  Vec          u[FATHOM_NUM_POINTS], p[FATHOM_NUM_POINTS];
  Vec          rhs, increment[2]; /* of the state and of the adjoint */
} FathomExperiment;

/* How much is known at a parameter. */
typedef enum { FATHOM_KNOWS_NOTHING, FATHOM_KNOWS_FAILURE, FATHOM_KNOWS_COST, FATHOM_KNOWS_GRADIENT } FathomKnowledge;

typedef struct {
  FathomKnowledge knows;
  FathomStamp     stamp; /* of the model's parts, when that was found */
  Vec             m, misfitGradient, priorGradient;
  PetscReal       misfit, regularization;
  PetscReal       tolerance; /* of its solves; 0 for the PDEs' own */
} FathomModelPoint;

struct _p_FathomModel {
  PETSCHEADER(int);
  FathomPrior       prior;
  PetscInt          nExperiments;
  FathomExperiment *experiments;
  PetscReal         incrementalTolerance, decrementTolerance;
  PetscBool         gaussNewton, warned;
  PetscInt          coarseLimit;
  FathomModel       coarse; /* the caller's, with its interpolation */
  Mat               interpolation;

  /* From the set-up */
  FathomModelPoint points[FATHOM_NUM_POINTS];
  Vec              work;
  Mat              hessian, misfitHessian;
  PetscInt         nApplications;
};

static inline FathomPDEPoint FathomModelGetPDEPoint(FathomModel model, const FathomExperiment *experiment, int point)
{
  return (FathomPDEPoint){experiment->u[point], model->points[point].m, experiment->p[point]};
}

static inline PetscBool FathomModelHasSecondDerivatives(FathomModel model)
{
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    if (!FathomPDEHasSecondDerivatives(model->experiments[e].pde)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Finds m among the points, or makes it the trial, and learns as much there as is wanted. k is that point. */
FATHOM_INTERN PetscErrorCode FathomModelEvaluate_Private(FathomModel model, Vec m, FathomKnowledge wanted, int *k);
/* The same for an optimizer that will do with solves to rtol, from the states of a nearby point; 0 asks for fresh ones. */
FATHOM_INTERN PetscErrorCode FathomModelEvaluateTo_Private(FathomModel model, Vec m, FathomKnowledge wanted,
                                                           PetscReal rtol, int *k);
/* The coarser model, the interpolation from its parameter, and the one that stands for m; all NULL if there is none. */
FATHOM_INTERN PetscErrorCode FathomModelCoarsen_Private(FathomModel model, Vec m, FathomModel *coarse, Mat *T,
                                                        Vec *start);
/* Into the rhs of experiment e: the gradients at x, or the Hessians' products with x, summed over the misfits of its PDE. */
FATHOM_INTERN PetscErrorCode FathomModelSumMisfits_Private(FathomModel model, PetscInt e, PetscBool hessian, Vec x);
/* Adds the product with the misfit's Hessian at the anchor to y, or makes y infinite. */
FATHOM_INTERN PetscErrorCode FathomModelAddMisfitHessian_Private(FathomModel model, PetscBool gaussNewton,
                                                                 PetscReal rtol, Vec x, Vec y);
/* An experiment's term in the cost at m; infinite if the solve fails. */
FATHOM_INTERN PetscErrorCode FathomModelComputeMisfit_Private(FathomModel model, Vec m, PetscInt e, PetscReal *misfit);
/* The norm of all data, in their standard deviations. */
FATHOM_INTERN PetscErrorCode FathomModelMeasureData_Private(FathomModel model, PetscReal *size);
/* Makes sure that the anchor has its states and adjoints for the present data, or has failed. */
FATHOM_INTERN PetscErrorCode FathomModelRefreshAnchor_Private(FathomModel model);
FATHOM_INTERN PetscErrorCode FathomModelCreateHessian_Private(FathomModel model, PetscBool withPrior, Mat *H);
/* A Hessian that outlives its model must fail cleanly. */
FATHOM_INTERN PetscErrorCode FathomModelReleaseHessian_Private(Mat *H);
