/* The data of a FathomLaplace. */
#pragma once

#include <fathom/laplace.h>
#include "src/sys/ensemble.h"
#include "src/eigen/eigensolver.h"
#include "src/linalg/saddle.h"
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId FATHOM_LAPLACE_CLASSID;

#define FATHOM_MAX_CHECKS 1000

/* The factors of H + R. Where there are such, they give all results, and the eigenpairs are only the leading ones. */
typedef struct {
  FathomSaddle saddle;
  PetscReal    logarithm, informed; /* the sums of ln(1 + lambda) and of lambda / (1 + lambda) */
} FathomFactored;

struct _p_FathomLaplace {
  PETSCHEADER(int);
  FathomModel    model;
  FathomEnsemble ensemble;
  Mat            guess;       /* of the covariance, or NULL */
  Mat            functionals; /* whose errors count beside those of the dofs, or NULL */
  PetscInt       rank, oversampling, passes, blockSize;
  PetscReal      threshold, tolerance, accuracy;
  PetscInt64     seed;
  PetscBool3     enabled; /* unless told, it is if it has a rank or a threshold, or is exact */
  PetscBool3     factor;  /* unless told, it does if that is cheaper */
  PetscBool      exact, gaussNewton, monitor;

  Mat H; /* the misfit's Hessian, with a tolerance and a kind of its own */

  /* The result */
  FathomLaplaceReason reason;
  PetscObjectState    priorState; /* when it was found */
  Vec                 mean;
  PetscInt            n, nApplications;
  PetscInt            nSpare; /* Ritz pairs after the n, which shorten the solves that estimate the error */
  PetscReal          *values, *residuals;
  PetscReal           smallest;  /* a bound from above on the smallest eigenvalue */
  PetscReal           largest;   /* about the largest, kept or not */
  PetscReal           next;      /* the largest Ritz value that a rank or a threshold left out, or NAN */
  Vec                 loss;      /* the size of the change that all such pairs would make in each variance, or NULL */
  Vec                 variance;  /* the posterior's, if it has been computed beside a loss; or NULL */
  PetscReal           error;     /* of the standard deviations; NAN until it is known */
  PetscReal           remainder; /* the part of ln det(I + H / R) that the pairs miss; known with the error */
  Vec                *U, *RU;
  FathomFactored      factored;
};

/* What the eigensolver saw beside the pairs that it kept. */
typedef struct {
  PetscInt dimension; /* of the parameter */
  PetscInt subspace;
} FathomSpectrum;

/* Collective on all groups. Stores the eigenpairs of H against the prior's precision, or sets a negative reason. */
FATHOM_INTERN PetscErrorCode LaplaceEigensolve(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum);
/* The same for all of them. */
FATHOM_INTERN PetscErrorCode LaplaceSolveExactly(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum);
/* Collective on all groups. Keeps the factors and their error, if they are cheaper than so many products, and accurate. */
FATHOM_INTERN PetscErrorCode LaplaceTryFactors(FathomLaplace laplace, PetscReal products);
/* Collective. With factors, turns fluctuations of the prior into those of the posterior. */
FATHOM_INTERN PetscErrorCode LaplaceShrinkByFactors(FathomLaplace laplace, PetscInt n, const Vec Rx[], const Vec x[]);

/* Collective. If all are asked for, refuses a model that is too large and a back end that cannot run. */
FATHOM_INTERN PetscErrorCode LaplaceCheckExact(FathomLaplace laplace);

/*
  Collective on all groups, with the Hessian at the mean. The first sets the error, and may give the largest relative
  defect of samples at a dof. Either sets a negative reason if a solve fails,
  and lowers the smallest eigenvalue to -1 if it meets negative curvature.
*/
FATHOM_INTERN PetscErrorCode LaplaceMeasureError(FathomLaplace laplace, PetscReal *defect);
FATHOM_INTERN PetscErrorCode LaplaceSeekNegativeCurvature(FathomLaplace laplace);
/* The covariance by the first `rank` pairs times n vectors, with the prior's solves to rtol. */
FATHOM_INTERN PetscErrorCode LaplaceApplyCovariances(FathomLaplace laplace, PetscInt rank, PetscReal rtol, PetscInt n,
                                                     const Vec x[], const Vec y[]);
/* The variances of b . m under the prior and the approximation. */
FATHOM_INTERN PetscErrorCode LaplaceComputeFunctionalVariance(FathomLaplace laplace, Vec b, PetscReal *before,
                                                              PetscReal *after);
/* Collective on all groups. Samples less the mean. */
FATHOM_INTERN PetscErrorCode LaplaceFluctuate(FathomLaplace laplace, PetscInt64 seed, PetscInt first, PetscInt n,
                                              const Vec samples[]);
/* Samples of the low rank less the mean, from its own seed and with loose solves. */
FATHOM_INTERN PetscErrorCode LaplaceFluctuateRoughly(FathomLaplace laplace, PetscInt n, const PetscInt indices[],
                                                     const Vec x[]);
/* Collective on all groups. Moves the Hessian to the mean, or sets a negative reason. */
FATHOM_INTERN PetscErrorCode LaplaceLinearize(FathomLaplace laplace, Mat *H);
/* Forgets the result. */
FATHOM_INTERN PetscErrorCode LaplaceReset(FathomLaplace laplace);
/* Makes room for n eigenpairs like the mean, in place of any that there are. */
FATHOM_INTERN PetscErrorCode LaplaceAllocate(FathomLaplace laplace, PetscInt n);
/* Fails unless there are eigenpairs, and they belong to the prior as it is now. */
FATHOM_INTERN PetscErrorCode LaplaceGetUpdate(FathomLaplace laplace, FathomPrior *prior, FathomLowRank *update);
/* With a monitor, prints a line when the work from `before` to `done` has passed another tenth of the total. */
FATHOM_INTERN PetscErrorCode LaplaceProgress(FathomLaplace laplace, const char what[], PetscInt before, PetscInt done,
                                             PetscInt total);

/* That of solves with the prior in a check of standard deviations. The data may cancel as much of them as their root. */
static inline PetscReal LaplacePriorTolerance(FathomLaplace laplace)
{
  return PetscMin(1e-5, 10 / PetscMax(laplace->largest, 1));
}

static inline PetscBool LaplaceChoosesRank(FathomLaplace laplace)
{
  return (PetscBool)(!laplace->exact && laplace->rank == PETSC_DETERMINE && laplace->threshold == 0);
}

/* The ranks of all groups. */
static inline MPI_Comm LaplaceWorld(FathomLaplace laplace)
{
  return PetscObjectComm(laplace->ensemble ? (PetscObject)laplace->ensemble : (PetscObject)laplace);
}
