/* What a Tao holds while it searches for a model's MAP point. */
#pragma once

#include "src/inverse/model/model.h"
#include "src/prior/elliptic/inheritance.h"
#include <petsc/private/taoimpl.h>

/* The convergence test's record of one solve. */
typedef struct {
  PetscReal decrement; /* at most this is left to gain at the point last tested; infinite if that is not known */
  PetscBool saddle;    /* the gradient vanishes there, but the cost falls along some direction */
  PetscBool trusted;   /* no saddle was found on a coarser mesh, which spares looking on this one */
  PetscBool cutShort;  /* it has ended before the minimum, and so has looked for no saddle */
  PetscReal lowestCost, lowestNorm;
  PetscInt  idle; /* tests in a row at which neither fell */
} FathomVerdict;

/* For steps in the space of the data, of which there are none while n is 0. Every rank has all of each array. */
typedef struct {
  PetscInt    n;
  PetscReal  *G;        /* the prior's covariance of the data, at some earlier step or on a coarser mesh */
  PetscReal  *inverse;  /* of I + G W, by rows */
  FathomPairs pairs;    /* what the steps since have learnt of its errors */
  Vec        *work;     /* three, over which the ranks share the pairs */
  PetscReal   largest;  /* a bound on the eigenvalues of I + G W */
  PetscReal  *expected; /* the data that the last step aimed at */
  PetscBool   expects;
  PetscReal   square; /* of that step, in standard deviations; or 0 */
  PetscInt    wasted; /* the products that a fresh G would have spared */
} FathomDual;

typedef struct {
  FathomModel       model;
  PetscReal         slack; /* a factor on the model's tolerance for the decrement */
  FathomInheritance inheritance;
  FathomDual        dual;
  PetscInt          before; /* the products of all steps before the last */
  FathomVerdict     verdict;
  KSP               checker; /* with these two vectors, for the verdict */
  Vec               gradient, direction;
  char              type[64]; /* of the Tao, when it last got its defaults */
} FathomSearch;

/* Gives NULL for a Tao without a model. */
FATHOM_INTERN PetscErrorCode SearchGet(Tao tao, FathomSearch **search);
/* Collective. Has the model solve at m as accurately as a search that starts there would. */
FATHOM_INTERN PetscErrorCode SearchEvaluateStart(Tao tao, Vec m);
/* The convergence test, for TaoSetConvergenceTest(). */
FATHOM_INTERN PetscErrorCode SearchTest(Tao tao, void *ctx);
/* Frees what that test holds during a solve. */
FATHOM_INTERN PetscErrorCode SearchResetChecker(FathomSearch *search);
/* Gives the Tao the convergence test and the defaults that its type needs, unless that type has them already. */
FATHOM_INTERN PetscErrorCode SearchAdapt(Tao tao, FathomSearch *search);
/* Chooses the Hessian and the tolerance for the next step of one of PETSc's types, after one that gained so much. */
FATHOM_INTERN PetscErrorCode SearchPrepareStep(Tao tao, PetscReal gain);

/* dual.c; all but the first are collective */
FATHOM_INTERN PetscErrorCode DualReset(FathomDual *dual);
/* Before a step, with the Hessian at its start: computes G if the products so far make that worth its price. */
FATHOM_INTERN PetscErrorCode DualReview(Tao tao, FathomSearch *search, PetscInt last);
/* Moves what a coarser search has found to the finer one. */
FATHOM_INTERN PetscErrorCode DualInherit(Tao coarse, FathomSearch *below, FathomSearch *fine);
/* As FathomMatSolveGaussNewton(). */
FATHOM_INTERN PetscErrorCode DualSolve(FathomSearch *search, Vec gradient, PetscReal rtol, Vec step, PetscInt *products,
                                       PetscBool *solved);
/* Bounds the Newton decrement from both sides, until it is known whether that is at most `enough`. It needs a G. */
FATHOM_INTERN PetscErrorCode DualBoundDecrement(FathomSearch *search, Vec gradient, PetscReal enough, Vec work,
                                                PetscReal bounds[2]);
