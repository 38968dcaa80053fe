/* Dense covariances: their matrices, and solves and square roots by MATSOLVERCYCLIC. */
#pragma once

#include <fathom/covariance.h>
#include <fathom/cyclic.h>
#include "src/sys/sys.h"

/* The places of all entries of a vector, on every rank, and the scales of a kernel. */
typedef struct {
  PetscInt         dim;
  PetscReal       *x;                   /* [entry][axis] */
  PetscInt        *components;          /* [entry] */
  const PetscReal *variances, *lengths; /* [component], or one for all if `uniform` */
  PetscBool        uniform;
  const PetscReal *metric; /* the squared distance is d^T metric d; NULL for the identity */

  /* On a periodic mesh it gains the sum of weight * (sin(pi number . d) / pi)^2. */
  PetscInt nWaves;
  struct {
    PetscReal number[3], weight;
  } waves[6];
} FathomSites;

/* Checks a description and copies it over another, with the reference to its matrix. NULL leaves `= {0}`. */
FATHOM_INTERN PetscErrorCode CovarianceCopy(MPI_Comm comm, const FathomCovariance *from, FathomCovariance *to);
/* Reads -kernel and -nugget. A kernel that is named replaces a matrix or a function; nothing is released. */
FATHOM_INTERN PetscErrorCode CovarianceReadOptions(PetscOptionItems PetscOptionsObject, const char page[],
                                                   FathomCovariance *covariance, PetscBool *given);
FATHOM_INTERN PetscErrorCode CovarianceView(const FathomCovariance *covariance, PetscViewer viewer);

/* Collective. A square matrix on the host, with the rows of `like`. Refused if a node has no room for so many copies. */
FATHOM_INTERN PetscErrorCode DenseCreate(Vec like, PetscInt copies, const char name[], Mat *A);
/* Collective. The eigenvectors of a covariance, and the roots of its eigenvalues, which are kept above round-off. */
FATHOM_INTERN PetscErrorCode DenseDiagonalize(Mat C, Mat F, Mat V, Vec *roots);
/* Collective. A new reference to the matrix. The sites are read only if it is not given. */
FATHOM_INTERN PetscErrorCode CovarianceAssemble(const FathomCovariance *covariance, const FathomSites *sites, Vec like,
                                                const char name[], Mat *C);

/* Collective. A shell that solves with C, whose factor has the options prefix of `owner`. C must be definite. */
FATHOM_INTERN PetscErrorCode PrecisionCreate(PetscObject owner, Mat C, Vec like, const char name[], Mat *R);
FATHOM_INTERN PetscErrorCode PrecisionGetCovariance(Mat R, Mat *C);
/*
  Collective. Multiplies x in place by the symmetric square root of C; Rx, unless NULL, gets R times the result. Unlike
  a Cholesky factor, that root does not depend on the order of the entries, and so not on the ranks.
*/
FATHOM_INTERN PetscErrorCode PrecisionCorrelate(Mat R, Vec x, Vec Rx);

/* That of C. */
FATHOM_INTERN PetscErrorCode PrecisionGetLogDeterminant(Mat R, PetscReal *logarithm);
