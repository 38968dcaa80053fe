/* What a type of FathomPrior implements. docs/architecture.md says how to add one. */
#pragma once

#include <fathom/prior.h>
#include <petsc/private/petscimpl.h>

struct _n_FathomSaddle;

/*
  R is the precision. An rtol is the relative error that will do, and 0 asks for the type's full accuracy. After a failed
  solve a result is not finite. The first four methods are required.
*/
typedef struct {
  PetscErrorCode (*setup)(FathomPrior prior); /* again after each change; the mean and M are there */
  PetscErrorCode (*precision)(FathomPrior prior, PetscReal rtol, Vec x, Vec y);
  PetscErrorCode (*covariance)(FathomPrior prior, PetscReal rtol, Vec x, Vec y);
  /* A sample less the mean and, unless Rx is NULL, its product with R. */
  PetscErrorCode (*fluctuate)(FathomPrior prior, PetscReal rtol, FathomDraw draw, Vec x, Vec Rx);

  /* The same for n vectors, where that is faster than one by one. The last has no products with R. */
  PetscErrorCode (*precisions)(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec x[], const Vec y[]);
  PetscErrorCode (*covariances)(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec x[], const Vec y[]);
  PetscErrorCode (*fluctuations)(FathomPrior prior, PetscReal rtol, PetscInt n, const FathomDraw draws[],
                                 const Vec x[]);

  /* For the variances. The diagonal of the covariance and its trace against M, which is infinite if it would cost more than so many solves. */
  PetscErrorCode (*diagonal)(FathomPrior prior, PetscReal solves, Vec diagonal, PetscReal *trace);
  /* A column of the covariance, without a product. With it the variances are always exact. */
  PetscErrorCode (*column)(FathomPrior prior, PetscInt j, Vec y);
  /* At the price of one solve each: v = (inv(R) M)^p q for some p > 0, and its product with R. */
  PetscErrorCode (*smooth)(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec q[], const Vec v[], const Vec Rv[]);
  PetscInt solvesPerCovariance; /* if that is more than one */

  /*
    For a prior that is not Gaussian: its term in the cost with the gradient, and the point at which the precision and the
    covariance are to stand for its Hessian. That must be positive definite. Its fluctuations need only be plausible.
  */
  PetscErrorCode (*evaluate)(FathomPrior prior, PetscReal rtol, Vec m, PetscReal *cost, Vec gradient);
  PetscErrorCode (*linearize)(FathomPrior prior, Vec m);

  /* For Fathom's own types. Adds R to the sparse form of a model's Hessian, whose unknowns from `first` on are the prior's. */
  PetscErrorCode (*expand)(FathomPrior prior, struct _n_FathomSaddle *saddle, PetscInt first);

  /* For a prior that is made of others: makes M, solves with it, and takes note of their changes before each use. */
  PetscErrorCode (*mass)(FathomPrior prior);
  PetscErrorCode (*solvemass)(FathomPrior prior, PetscReal rtol, Vec b, Vec x);
  PetscErrorCode (*refresh)(FathomPrior prior);

  /* Copies the type's settings to a prior of this type on a coarser mesh. Without it there is no coarser problem. */
  PetscErrorCode (*coarsen)(FathomPrior prior, FathomPrior coarse);
  PetscErrorCode (*setfromoptions)(FathomPrior prior, PetscOptionItems PetscOptionsObject);
  PetscErrorCode (*view)(FathomPrior prior, PetscViewer viewer);
  PetscErrorCode (*destroy)(FathomPrior prior);
} FathomPriorOps;

struct _p_FathomPrior {
  PETSCHEADER(FathomPriorOps);
  void *data; /* the type's own */

  /* For a type to read */
  DM                 dm;       /* NULL if the caller gave the operators */
  Mat                given[2]; /* the caller's K and M, or NULL */
  Vec                mean;
  Mat                M;
  KSP                ksp;     /* for a type that solves */
  KSPConvergedReason failure; /* which such a type sets, if it is 0, when a solve fails */

  struct _n_FathomPriorParts *parts; /* the settings and the solvers that outlast a change of type */
};
