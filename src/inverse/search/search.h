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

/* The eigenpairs of the Gauss-Newton Hessian at some earlier step, and the counts of products that decide on new ones. */
typedef struct {
  FathomPairs pairs;
  PetscInt    before; /* the last step */
  PetscInt    least;  /* of the step for which the pairs were found */
  PetscBool   fresh;  /* that step was the last */
  PetscBool   due;    /* at the first step, by what the coarser problem took */
  PetscBool   wasDue; /* and then it is on the finer ones too */
  PetscReal   work;   /* of all steps and spectra so far, in the price of one spectrum */
} FathomSearchSpectrum;

typedef struct {
  FathomModel          model;
  PetscReal            slack; /* a factor on the model's tolerance for the decrement */
  FathomInheritance    inheritance;
  FathomSearchSpectrum spectrum;
  FathomVerdict        verdict;
  KSP                  checker; /* with these two vectors, for the verdict */
  Vec                  gradient, direction;
  char                 type[64]; /* of the Tao, when it last got its defaults */
} FathomSearch;

/* Gives NULL for a Tao without a model. */
FATHOM_INTERN PetscErrorCode SearchGet(Tao tao, FathomSearch **search);
/* The convergence test, for TaoSetConvergenceTest(). */
FATHOM_INTERN PetscErrorCode SearchTest(Tao tao, void *ctx);
/* Frees what that test holds during a solve. */
FATHOM_INTERN PetscErrorCode SearchResetChecker(FathomSearch *search);
/* Gives the Tao the convergence test and the defaults that its type needs, unless that type has them already. */
FATHOM_INTERN PetscErrorCode SearchAdapt(Tao tao, FathomSearch *search);
/* Chooses the Hessian and the tolerance for the next step of one of PETSc's types, after one that gained so much. */
FATHOM_INTERN PetscErrorCode SearchPrepareStep(Tao tao, PetscReal gain);

/* Collective. Before a step, with the Hessian at its start: finds new eigenpairs if they are worth their price. */
FATHOM_INTERN PetscErrorCode SearchReviewSpectrum(Tao tao, FathomSearch *search);
/* Collective. The prior's covariance, updated by those pairs or by the ones of coarser problems. */
FATHOM_INTERN PetscErrorCode SearchPrecondition(FathomSearch *search, Vec r, Vec z);
