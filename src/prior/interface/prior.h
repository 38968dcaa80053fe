/* The parts of a FathomPrior that all its types share. */
#pragma once

#include <fathom/form.h>
#include <fathom/private/priorimpl.h>
#include "src/fem/coarsen.h"
#include "src/linalg/saddle.h"
#include "src/linalg/unit.h"
#include "src/sys/object.h"
#include "src/fem/dm.h"

FATHOM_INTERN PetscClassId      FATHOM_PRIOR_CLASSID;
FATHOM_INTERN PetscFunctionList PriorTypes;

#define FATHOM_PRIOR_MAX_COMPONENTS 32

/* Composed with a prior that has a FathomCovariance, for the options that change part of it. */
#define FATHOM_PRIOR_GET_COVARIANCE "FathomPriorGetCovariance_C"

/* The coefficients of one component, as they were given. */
typedef struct {
  PetscBool byCorrelation;
  PetscReal values[2]; /* gamma and delta, or the variance and the correlation length */
} FathomCoefficients;

/* How the field varies, for the types that are built from such settings. */
typedef struct {
  FathomCoefficients coefficients[FATHOM_PRIOR_MAX_COMPONENTS];
  PetscInt           nNamed;          /* one more than the last component that was set on its own */
  PetscBool          hasCoefficients; /* that are not the defaults */
  PetscInt           nAnisotropy, cycles;
  PetscReal          anisotropy[9];
  PetscBool3         robin; /* unless told, a component has the term if it is given by its correlation */
} FathomMatern;

typedef struct {
  PetscBool lumped, optionsPending;
  PetscInt  quadratureDegree;
  KSP       ksp;
  Mat       preconditioner;
  PetscReal rough;  /* the tolerance that it has reached alone, or 0 */
  PetscBool single; /* the precision of that polynomial */
} FathomMass;

typedef struct {
  Vec       field; /* if it was given whole */
  PetscInt  n;     /* constants; 0 for a file or a field */
  PetscReal values[FATHOM_PRIOR_MAX_COMPONENTS];
  char      path[PETSC_MAX_PATH_LEN], name[256];
  PetscBool current;
} FathomMeanSource;

typedef struct {
  PetscReal  rtol;
  PetscInt   maxSolves, subspace;
  PetscInt64 seed;
  PetscBool  hasTolerance, hasBudget; /* that are not the defaults */
  PetscBool3 exact;
  PetscBool  monitor;
} FathomEstimatorSettings;

struct _n_FathomPriorParts {
  Vec                     layout;     /* of a prior that has neither a DM nor operators */
  Vec                     factors[2]; /* on the two coefficients, where they vary; or NULL */
  FathomMatern            matern;
  FathomMass              mass;
  FathomMeanSource        mean;
  FathomEstimatorSettings estimator;
  PetscBool               current, kspOptionsPending;

  /* Shells, which are made once since callers keep them, and the tolerances that solvers have given them */
  Mat       R, inverseMass;
  PetscReal covarianceTolerance, massTolerance;
  PetscBool preconditions; /* a search is applying the covariance, and any fixed operator near it will do */
};

/* The constants of FathomDensityHelmholtz. */
typedef struct {
  PetscReal mass, stiffness[9];
} FathomHelmholtz;

#define PriorComm(prior) PetscObjectComm((PetscObject)(prior))

static inline PetscBool PriorHasRobin(FathomPrior prior, PetscInt component)
{
  const FathomMatern *matern = &prior->parts->matern;

  return matern->robin == PETSC_BOOL3_UNKNOWN ? matern->coefficients[component].byCorrelation
                                              : PetscBool3ToBool(matern->robin);
}

static inline PetscBool PriorVaries(FathomPrior prior)
{
  return (PetscBool)(prior->parts->factors[0] || prior->parts->factors[1]);
}

/* Of a type that has no other coefficient. */
static inline PetscReal PriorVariance(FathomPrior prior)
{
  return prior->parts->matern.coefficients->values[0];
}

/* Of a prior that is set up. */
static inline PetscBool PriorIsGaussian(FathomPrior prior)
{
  return (PetscBool)!prior->ops->evaluate;
}

/* prior.c; all collective */
/* One like the mean, which need not exist yet. */
FATHOM_INTERN PetscErrorCode PriorCreateVec(FathomPrior prior, Vec *v);
/* Moves the precision of a prior that is not Gaussian to its Hessian at m. */
FATHOM_INTERN PetscErrorCode PriorLinearize(FathomPrior prior, Vec m);
FATHOM_INTERN PetscErrorCode PriorCheckGaussian(FathomPrior prior, const char what[]);
/* A fluctuation of the seed 0, also of such a prior. */
FATHOM_INTERN PetscErrorCode PriorDrawDirection(FathomPrior prior, PetscInt index, Vec x);
/* Refuses a vector that is not laid out as the mean. */
FATHOM_INTERN PetscErrorCode PriorCheckVec(FathomPrior prior, Vec x);
/* Raises an error if a solve has failed since prior->failure was cleared. */
FATHOM_INTERN PetscErrorCode PriorCheckSolves(FathomPrior prior);
/* Solves with one of the prior's KSPs, and notes a failure. */
FATHOM_INTERN PetscErrorCode PriorSolveWith(FathomPrior prior, KSP ksp, PetscReal rtol, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode PriorSolveManyWith(FathomPrior prior, KSP ksp, PetscReal rtol, PetscInt n, const Vec b[],
                                                const Vec x[]);
/* Samples less the mean. */
FATHOM_INTERN PetscErrorCode PriorFluctuateMany(FathomPrior prior, PetscReal rtol, PetscInt n, const FathomDraw draws[],
                                                const Vec x[]);
/* y = inv(R) x, for n vectors. */
FATHOM_INTERN PetscErrorCode PriorApplyCovariances(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec x[],
                                                   const Vec y[]);
/* y = R x. */
FATHOM_INTERN PetscErrorCode PriorApplyPrecision(FathomPrior prior, PetscReal rtol, Vec x, Vec y);
/* Adds R and M for the unknowns from `first` on, or refuses. */
FATHOM_INTERN PetscErrorCode PriorExpand(FathomPrior prior, FathomSaddle saddle, PetscInt first);
/* The prior's term in the cost at m, and its gradient. */
FATHOM_INTERN PetscErrorCode PriorEvaluate(FathomPrior prior, PetscReal rtol, Vec m, Vec work, PetscReal *cost,
                                           Vec gradient);
/* The same measure on the coarser mesh, with the mean restricted. */
FATHOM_INTERN PetscErrorCode PriorCoarsen(FathomPrior prior, FathomCoarsening *coarsening, FathomPrior *coarse);

/* assemble.c; all collective */
/* Makes the matrices of one component, of which the second may stay NULL, with a form of FathomDensityHelmholtz. */
typedef PetscErrorCode FathomComponentFn(FathomPrior prior, FathomForm form, PetscInt component, Mat matrices[2]);

/* That form, on the space of one component. On faces its density takes the gradients along them. */
FATHOM_INTERN PetscErrorCode PriorCreateForm(FathomPrior prior, FathomForm *form);
/* That of the prior's matrices, which is on the host for one of several components. */
FATHOM_INTERN PetscErrorCode PriorGetMatType(FathomPrior prior, FathomForm form, MatType *type);
FATHOM_INTERN PetscErrorCode PriorAssembleScalar(FathomForm form, const FathomHelmholtz *helmholtz, MatType type,
                                                 Mat *A);
/* The matrices of all components together, where the prior's vectors are. The second may be NULL. */
FATHOM_INTERN PetscErrorCode PriorAssemble(FathomPrior prior, FathomComponentFn *component, Mat *first, Mat *second);
FATHOM_INTERN PetscErrorCode PriorCheckGiven(FathomPrior prior);
FATHOM_INTERN PetscErrorCode PriorCheckDefinite(Mat A, const char name[]);
/* The row sums and the diagonal of A, as new vectors. */
FATHOM_INTERN PetscErrorCode PriorGetRows(Mat A, Vec *sums, Vec *diagonal);
/* Moves an AIJ matrix to where the vector lives. */
FATHOM_INTERN PetscErrorCode MatFollowVec_Internal(Mat *A, Vec like);

/* surface.kokkos.cxx: FathomDensityHelmholtz along faces, and the same with the logarithms of two factors as auxiliary fields */
FATHOM_INTERN FathomDensityFn FathomDensityPriorSurface, FathomDensityPriorVariedSurface;

/* coefficients.c */
/* Collective. New vectors with the factors on gamma and delta. */
FATHOM_INTERN PetscErrorCode PriorCreateFactors(FathomPrior prior, Vec factors[2]);
/* Multiplies the variance and the correlation length of all components. */
FATHOM_INTERN PetscErrorCode PriorScale(FathomPrior prior, PetscReal onVariance, PetscReal onLength);
/* Theta by rows, and its determinant. Refuses one that does not suit the mesh. */
FATHOM_INTERN PetscErrorCode PriorGetTensor(FathomPrior prior, PetscReal theta[], PetscReal *determinant);
FATHOM_INTERN PetscErrorCode PriorGetHelmholtz(FathomPrior prior, PetscInt component, FathomHelmholtz *helmholtz);

/* mass.c; all collective */
FATHOM_INTERN PetscErrorCode PriorSetUpMass(FathomPrior prior);
FATHOM_INTERN PetscErrorCode PriorSetUpMassSolver(FathomPrior prior);
FATHOM_INTERN PetscErrorCode PriorResetMass(FathomPrior prior);
FATHOM_INTERN PetscErrorCode PriorSolveMass(FathomPrior prior, PetscReal rtol, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode PriorSolveMassMany(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec b[],
                                                const Vec x[]);
/* The extreme Ritz values of the preconditioned operator of pc, from CG on a random right-hand side. */
FATHOM_INTERN PetscErrorCode EstimateSpectrum(PC pc, DM dm, PetscReal rtol, PetscInt maxIterations, PetscReal bounds[2],
                                              KSPConvergedReason *reason);

/* mean.c */
/* Collective. A new vector like the mean from a user's text: any value in space on a DM, else one number or all. */
FATHOM_INTERN PetscErrorCode PriorFill(FathomPrior prior, const char text[], Vec *v);
FATHOM_INTERN PetscErrorCode PriorSetUpMean(FathomPrior prior);

/* options.c */
FATHOM_INTERN PetscErrorCode PriorReadVariance(FathomPrior prior, PetscOptionItems PetscOptionsObject);
FATHOM_INTERN PetscErrorCode PriorReadMatern(FathomPrior prior, PetscOptionItems PetscOptionsObject);
FATHOM_INTERN PetscErrorCode PriorViewMatern(FathomPrior prior, PetscViewer viewer);

/* shells.c */
FATHOM_INTERN PetscErrorCode PriorCreateShells(FathomPrior prior);
FATHOM_INTERN PetscErrorCode PriorDestroyShells(FathomPrior prior);
