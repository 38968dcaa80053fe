/* The data of a FathomLaplace. */
#pragma once

#include <fathom/laplace.h>
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId FATHOM_LAPLACE_CLASSID;

struct _p_FathomLaplace {
  PETSCHEADER(int);
  FathomModel    model;
  FathomEnsemble ensemble;
  Mat            guess; /* of the covariance, or NULL */
  PetscInt       rank, oversampling, passes, blockSize;
  PetscReal      threshold, tolerance;
  PetscInt64     seed;
  PetscBool      exact, gaussNewton, monitor;

  /* The result */
  FathomLaplaceReason reason;
  PetscObjectState    priorState; /* when it was found */
  Vec                 mean;
  PetscInt            n, nApplications;
  PetscReal          *values, *residuals, smallest;
  Vec                *U, *RU;
};

/* What the eigensolver saw beside the pairs that it kept. */
typedef struct {
  PetscInt  dimension; /* of the parameter */
  PetscInt  subspace;
  PetscReal next;     /* the largest Ritz value left out; -1 if there is none */
  PetscReal smallest; /* Ritz value, an upper bound on the smallest eigenvalue */
} FathomSpectrum;

/* Collective on all groups. Stores the eigenpairs of H against the prior's precision, or sets a negative reason. */
FATHOM_INTERN PetscErrorCode FathomLaplaceEigensolve_Private(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum);
/* The same for all of them. */
FATHOM_INTERN PetscErrorCode FathomLaplaceSolveExactly_Private(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum);
/* Collective. If all are asked for, refuses a model that is too large and a back end that cannot run. */
FATHOM_INTERN PetscErrorCode FathomLaplaceCheckExact_Private(FathomLaplace laplace);

/* Forgets the result. */
FATHOM_INTERN PetscErrorCode FathomLaplaceReset_Private(FathomLaplace laplace);
/* Makes room for n eigenpairs, like the mean. */
FATHOM_INTERN PetscErrorCode FathomLaplaceAllocate_Private(FathomLaplace laplace, PetscInt n);
/* Fails unless there are eigenpairs, and they belong to the prior as it is now. */
FATHOM_INTERN PetscErrorCode FathomLaplaceGetUpdate_Private(FathomLaplace laplace, FathomPrior *prior,
                                                            FathomLowRank *update);
/* With a monitor, prints a line when the work from `before` to `done` has passed another tenth of the total. */
FATHOM_INTERN PetscErrorCode FathomLaplaceProgress_Private(FathomLaplace laplace, const char what[], PetscInt before,
                                                           PetscInt done, PetscInt total);

/* The ranks of all groups. */
static inline MPI_Comm FathomLaplaceWorld(FathomLaplace laplace)
{
  return PetscObjectComm(laplace->ensemble ? (PetscObject)laplace->ensemble : (PetscObject)laplace);
}
