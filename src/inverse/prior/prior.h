/* The inside of a FathomPrior, for its interface and its types. */
#pragma once

#include <fathom/form.h>
#include <fathom/prior.h>
#include "src/inverse/covariance.h"
#include "src/inverse/prior/noise.h"
#include "src/linalg/unit.h"
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId      FATHOM_PRIOR_CLASSID;
FATHOM_INTERN PetscFunctionList FathomPriorTypes;

#define FATHOM_PRIOR_MAX_COMPONENTS 32

/* How well to solve with K. Zeros ask for the solver's own tolerance. */
typedef struct {
  PetscReal rtol;       /* will do, if it is looser than that */
  PetscBool polynomial; /* the fixed polynomial will do, if there is one */
} FathomAccuracy;

/* After a failed solve, the results of these are not finite. */
struct _FathomPriorOps {
  /* Makes M and massPreconditioner. A type with an elliptic operator leaves that to FathomPriorSetUpOperators(). */
  PetscErrorCode (*setup)(FathomPrior);
  PetscErrorCode (*precision)(FathomPrior, Vec x, Vec y);
  PetscErrorCode (*covariance)(FathomPrior, FathomAccuracy, Vec x, Vec y);
  /* Optional: a column of the covariance, without a product. */
  PetscErrorCode (*column)(FathomPrior, PetscInt j, Vec y);
  /* A sample less the mean and, unless Rx is NULL, its product with R. */
  PetscErrorCode (*fluctuate)(FathomPrior, FathomAccuracy, FathomDraw, Vec x, Vec Rx);
  /* At the price of one solve: v = (inv(R) M)^p q for some p > 0, and its product with R. */
  PetscErrorCode (*smooth)(FathomPrior, FathomAccuracy, Vec q, Vec v, Vec Rv);
  /* Optional, if FathomPriorCanInvert(): the diagonal of the covariance, and its trace against M. */
  PetscErrorCode (*diagonal)(FathomPrior, Vec, PetscReal *trace);
  PetscInt solvesPerCovariance; /* with 0 the variances are exact, and smooth() is not needed */
};

/* The coefficients of one component, as they were given. */
typedef struct {
  PetscBool byCorrelation;
  PetscReal values[2]; /* gamma and delta, or the variance and the correlation length */
  PetscReal scale;     /* of K, that gives it that variance; 0 until it is measured */
} FathomCoefficients;

struct _p_FathomPrior {
  PETSCHEADER(struct _FathomPriorOps);

  /* The measure */
  DM                 dm;
  Mat                given[2]; /* the caller's K and M */
  FathomCoefficients coefficients[FATHOM_PRIOR_MAX_COMPONENTS];
  PetscInt           nNamed;          /* one more than the last component that was set on its own */
  PetscBool          hasCoefficients; /* that are not the defaults */
  PetscInt           nAnisotropy, quadratureDegree;
  PetscReal          anisotropy[9];
  PetscBool3         robin; /* unless told, a component has the term if it is given by its correlation */
  PetscBool          lumped;
  FathomCovariance   covariance; /* of the dense type */
  PetscInt           nMean;      /* constants; 0 for a file */
  PetscReal          meanValues[FATHOM_PRIOR_MAX_COMPONENTS];
  char               meanPath[PETSC_MAX_PATH_LEN], meanName[256];

  /* The solvers */
  KSP       kspK, kspM;
  PetscBool optionsPending; /* for the two, which have to wait for their defaults */
  PetscInt  cycles;
  PetscReal tolerance;     /* that a solver has said will do for MatSolve() */
  PetscReal massTolerance; /* that will do for the next solves with M */

  struct {
    PetscReal                 rtol;
    PetscInt                  maxSolves, subspace;
    PetscInt64                seed;
    PetscBool                 hasTolerance, hasBudget; /* that are not the defaults */
    PetscBool3                exact;
    FathomEstimatorMonitorFn *monitor;
    void                     *ctx;
  } estimator;

  /* Made again after a change */
  PetscBool   current, meanCurrent;
  Mat         K, M, massPreconditioner;
  Mat         massPolynomial;   /* of that, for a device; or NULL */
  PetscBool   polynomialSolves; /* it has reached a tolerance alone */
  KSP         polynomial;
  FathomNoise noise;
  Mat         dense; /* the precision of that type */

  /* Made once, since callers keep them */
  Mat R, inverseMass;
  Vec mean, work[2];

  KSPConvergedReason failure; /* of the first solve that failed since this was cleared */
};

#define FathomPriorComm(prior) PetscObjectComm((PetscObject)(prior))

static inline PetscBool FathomPriorHasRobin(FathomPrior prior, PetscInt component)
{
  return prior->robin == PETSC_BOOL3_UNKNOWN ? prior->coefficients[component].byCorrelation
                                             : PetscBool3ToBool(prior->robin);
}

/* The types */
FATHOM_INTERN PetscErrorCode FathomPriorCreate_BiLaplacian(FathomPrior prior);
FATHOM_INTERN PetscErrorCode FathomPriorCreate_Dense(FathomPrior prior);
FATHOM_INTERN PetscErrorCode FathomPriorCreate_Laplacian(FathomPrior prior);

/* prior.c */
/* Records a change of the measure. */
FATHOM_INTERN PetscErrorCode FathomPriorChanged(FathomPrior prior);
/* Collective. Refuses a vector that is not laid out as the mean. */
FATHOM_INTERN PetscErrorCode FathomPriorCheckVec(FathomPrior prior, Vec x);

/* calibrate.c */
/* Collective. Measures the scales that are not known. If one has `changed` from 1, K is to be assembled again. */
FATHOM_INTERN PetscErrorCode FathomPriorCalibrate(FathomPrior prior, PetscBool *changed);

/* coefficients.c */
/* Theta by rows, and its determinant. Refuses one that does not suit the mesh. */
FATHOM_INTERN PetscErrorCode FathomPriorGetTensor(FathomPrior prior, PetscReal theta[], PetscReal *determinant);
FATHOM_INTERN PetscErrorCode FathomPriorGetHelmholtz(FathomPrior prior, PetscInt component, FathomHelmholtz *helmholtz);

/* inverse.c */
/* Whether it can, at about the cost of so many solves with K or less. */
FATHOM_INTERN PetscErrorCode FathomPriorCanInvert(FathomPrior prior, PetscReal solves, PetscBool *can);
/*
  Collective. The diagonal of X = inv(K + S M) inv(S), and the trace of X M, which is infinite after a failure. S has the
  shifts, which are constant on each component; without them X = inv(K).
*/
FATHOM_INTERN PetscErrorCode FathomPriorInvert(FathomPrior prior, Vec shifts, Vec diagonal, PetscReal *trace);

/* mean.c */
FATHOM_INTERN PetscErrorCode FathomPriorSetUpMean(FathomPrior prior);

/* operators.c */
FATHOM_INTERN PetscErrorCode FathomPriorSetUpOperators(FathomPrior prior);
FATHOM_INTERN PetscErrorCode FathomPriorResetOperators(FathomPrior prior);
/* Noise b whose covariance is M or, if ofOperator, K. */
FATHOM_INTERN PetscErrorCode FathomPriorDrawNoise(FathomPrior prior, PetscBool ofOperator, FathomDraw draw, Vec b);

/* robin.c */
FATHOM_INTERN PetscErrorCode FathomPriorAddRobin(FathomForm form);
/* Collective. Gives that term the constants of a component. It overwrites the form's other constants. */
FATHOM_INTERN PetscErrorCode FathomPriorChooseRobin(FathomPrior prior, PetscInt component, FathomForm form);

/* solve.c */
FATHOM_INTERN PetscErrorCode FathomPriorSetUpSolvers(FathomPrior prior);
FATHOM_INTERN PetscErrorCode FathomPriorDestroySolvers(FathomPrior prior);
FATHOM_INTERN PetscErrorCode FathomPriorSolveOperator(FathomPrior prior, FathomAccuracy accuracy, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode FathomPriorSolveMass(FathomPrior prior, Vec b, Vec x);
/* Raises an error if a solve has failed since prior->failure was cleared. */
FATHOM_INTERN PetscErrorCode FathomPriorCheckSolves(FathomPrior prior);
