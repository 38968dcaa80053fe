/* What a type of FathomMisfit implements. docs/architecture.md says how to add one. */
#pragma once

#include <fathom/misfit.h>
#include <petsc/private/petscimpl.h>

struct _n_FathomSaddle;

/*
  The misfit observes a state u and scales the residual: z = (B u + offsets - measured) / sigma. Its type is the cost of z,
  and so the distribution of the noise. Only evaluate() is required.
*/
typedef struct {
  PetscErrorCode (*setup)(FathomMisfit misfit); /* before each use; it must be quick if nothing has changed */
  PetscErrorCode (*reset)(FathomMisfit misfit); /* frees what depends on the observations, which are about to change */
  /* Gives the cost, unless that is NULL, and overwrites z with the gradient in z. */
  PetscErrorCode (*evaluate)(FathomMisfit misfit, Vec z, PetscReal *cost);
  /* For a cost that is not quadratic: notes the z at which later products are taken, and overwrites x with one. */
  PetscErrorCode (*linearize)(FathomMisfit misfit, Vec z);
  PetscErrorCode (*hessian)(FathomMisfit misfit, Vec x);
  /* For Fathom's own types. Adds the Hessian in the state, whose unknowns are `state`, to the sparse form of a model's. */
  PetscErrorCode (*expand)(FathomMisfit misfit, struct _n_FathomSaddle *saddle, PetscInt state);
  /* Twice the cost if every residual were one sigma, where that is not the number of data. */
  PetscErrorCode (*weight)(FathomMisfit misfit, PetscReal *weight);
  /* The logarithm of the integral of exp(-cost) over z. Without it the data have no evidence. */
  PetscErrorCode (*normalize)(FathomMisfit misfit, PetscReal *logarithm);
  /* Turns independent standard normal numbers into noise, in units of sigma. */
  PetscErrorCode (*correlate)(FathomMisfit misfit, Vec noise);
  /* Copies the type's data to a misfit of this type on a coarser mesh. A type with data but not this has no coarser problem. */
  PetscErrorCode (*coarsen)(FathomMisfit misfit, FathomMisfit coarse);
  PetscErrorCode (*setfromoptions)(FathomMisfit misfit, PetscOptionItems PetscOptionsObject);
  PetscErrorCode (*view)(FathomMisfit misfit, PetscViewer viewer);
  PetscErrorCode (*destroy)(FathomMisfit misfit);
} FathomMisfitOps;

struct _p_FathomMisfit {
  PETSCHEADER(FathomMisfitOps);
  void *data; /* the type's own */

  FathomPDE          pde;
  FathomParameter    parameter; /* with the name of the block, for data on the parameter itself */
  char              *block;
  PetscReal          noise;   /* 0 until it is set */
  const char        *kind;    /* of the data, for View */
  Mat                B;       /* NULL for the identity */
  Vec                offsets; /* NULL for zero */
  Vec                sigmas;  /* NULL if all data have the one noise */
  Vec                measured, work;
  PetscInt           dim;    /* of the points; 0 for other data */
  FathomObservations points; /* this rank's share, without the values */

  PetscObjectState blank;      /* that of data which were made as zeros for the user to fill, or 0 */
  PetscInt64       linearized; /* a digest of the state at which it last was */
};
