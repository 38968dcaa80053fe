/* What a type of FathomExperiment implements. docs/architecture.md says how to add one. */
#pragma once

#include <fathom/experiment.h>
#include <petsc/private/petscimpl.h>

struct _n_FathomSaddle;

/*
  A model remembers two parameters, and an experiment keeps its states for both. The Hessian is taken at the anchor, which
  the trials of a line search or a trust region leave alone; the trial is the latest other one.
*/
typedef enum { FATHOM_ANCHOR, FATHOM_TRIAL, FATHOM_NUM_POINTS } FathomSlot;

typedef struct {
  Vec        m;
  FathomSlot slot;   /* in which to keep what is found at m */
  FathomSlot nearby; /* whose results may serve as guesses; FATHOM_NUM_POINTS for none */
  PetscReal  rtol;   /* that will do for the solves; 0 asks for their full accuracy */
} FathomExperimentPoint;

/* All are collective, and the first four are required. A failed solve is no error: it makes `converged` false. */
typedef struct {
  PetscErrorCode (*evaluate)(FathomExperiment experiment, const FathomExperimentPoint *at, PetscReal *cost,
                             PetscBool *converged);
  /* Adds the gradient, at a point that has been evaluated. */
  PetscErrorCode (*gradient)(FathomExperiment experiment, const FathomExperimentPoint *at, Vec gradient,
                             PetscBool *converged);
  /* Adds the product of the Hessian with x to y, at the anchor, whose gradient has been computed. */
  PetscErrorCode (*hessian)(FathomExperiment experiment, const FathomExperimentPoint *at, PetscBool gaussNewton, Vec x,
                            Vec y, PetscBool *converged);
  /* Lends the vector that misfit i observes at a point that has been evaluated. */
  PetscErrorCode (*getstate)(FathomExperiment experiment, const FathomExperimentPoint *at, PetscInt i, Vec *u);

  PetscErrorCode (*setup)(FathomExperiment experiment, Vec m); /* with a vector like the parameter */
  /* The Hessian for n vectors, where that is faster than one by one. */
  PetscErrorCode (*hessians)(FathomExperiment experiment, const FathomExperimentPoint *at, PetscBool gaussNewton,
                             PetscInt n, const Vec x[], const Vec y[], PetscBool *converged);
  /*
    The derivative J of the data at the anchor; a type has all four or none. The arrays have the data of all its misfits, on
    every rank. The price is that of the rows of J, in Gauss-Newton products, and infinite if they cannot be had.
  */
  PetscErrorCode (*price)(FathomExperiment experiment, const FathomExperimentPoint *at, PetscReal *products);
  PetscErrorCode (*gradients)(FathomExperiment experiment, const FathomExperimentPoint *at, Vec rows[],
                              PetscBool *converged); /* lends the rows */
  PetscErrorCode (*observe)(FathomExperiment experiment, const FathomExperimentPoint *at, Vec x, PetscReal changes[],
                            PetscBool *converged); /* J x */
  PetscErrorCode (*spread)(FathomExperiment experiment, const FathomExperimentPoint *at, const PetscReal weights[],
                           Vec y, PetscBool *converged); /* y += J^T weights */
  PetscErrorCode (*swap)(FathomExperiment experiment);   /* exchanges the two slots */
  /* For Fathom's own types. Adds the Hessian at the anchor to the sparse form of the model's. */
  PetscErrorCode (*expand)(FathomExperiment experiment, const FathomExperimentPoint *at, PetscBool gaussNewton,
                           struct _n_FathomSaddle *saddle, PetscInt parameter);
  /* Takes from the anchor's adjoints their change along x, with which the last Gauss-Newton product was taken. */
  PetscErrorCode (*stepback)(FathomExperiment experiment, const FathomExperimentPoint *at, Vec x);
  /* Copies the type's settings to an experiment with the coarser PDE and misfits. Without it there is no coarser problem. */
  PetscErrorCode (*coarsen)(FathomExperiment experiment, FathomExperiment coarse);
  PetscErrorCode (*destroy)(FathomExperiment experiment);
} FathomExperimentOps;

struct _p_FathomExperiment {
  PETSCHEADER(FathomExperimentOps);
  void         *data;               /* the type's own */
  FathomPDE     pde;                /* or NULL */
  PetscReal     memory;             /* the MiB on each rank that it may spend to be faster */
  PetscReal     accuracy;           /* that its gradients of single data need */
  PetscInt      expected;           /* the Gauss-Newton products that the caller is about to take at the anchor, or 0 */
  PetscBool     favoursGaussNewton; /* it may set this: see FathomMatFavoursGaussNewton() */
  PetscInt      nMisfits;
  FathomMisfit *misfits;
};
