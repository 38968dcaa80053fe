/* A linear map between arrays of either precision in kernel memory: what a Mat is to Vecs, for cycles that have none. */
#pragma once

#include <petscmat.h>
#include <petscdmtypes.h>
#include "src/linalg/csr.h"

typedef struct _n_FathomOperator *FathomOperator;

/* Collective. y = A x, or its transpose; x and y hold this rank's entries, in the operator's precision. */
typedef PetscErrorCode FathomOperatorMultFn(FathomOperator op, const void *x, void *y);

struct _n_FathomOperator {
  FathomOperatorMultFn *mult, *multtranspose;
  FathomOperatorMultFn *multadd; /* y += A x, where that saves a launch; or NULL */
  PetscErrorCode (*relax)(FathomOperator, const FathomRelaxation *, const void *v, void *y); /* fused, or NULL */
  PetscErrorCode (*relaxbundle)(FathomOperator, const FathomRelaxation *, const void *v,
                                void *y);                 /* the same on bundles */
  FathomOperatorMultFn *multbundle, *multtransposebundle; /* or else these; or NULL */
  PetscErrorCode (*destroy)(FathomOperator);              /* frees data */
  FathomPrecision       precision;
  PetscInt              m, n; /* rows and columns on this rank */
  const FathomCSRBlock *rows; /* if one rank has them all, and they are not sliced; or NULL */
  void                 *sums; /* m zeros between uses, or NULL until a FathomQueue needs them */
  void                 *data;
};

/* Collective. The operator of scale * A, scale a power of two: the type's own if it has one, else a CSR copy. */
FATHOM_INTERN PetscErrorCode OperatorCreate(Mat A, FathomPrecision precision, PetscReal scale, FathomOperator *op);
/* Collective. The same for the transpose of A. It cannot be updated. */
FATHOM_INTERN PetscErrorCode OperatorCreateTranspose(Mat A, FathomPrecision precision, PetscReal scale,
                                                     FathomOperator *op);
/* Collective. Makes op that of scale * A. Only the values are copied where A is the same AIJ Mat, in the same pattern. */
FATHOM_INTERN PetscErrorCode OperatorUpdate(FathomOperator op, Mat A, PetscReal scale);
FATHOM_INTERN PetscErrorCode OperatorDestroy_Internal(FathomOperator *op);

/* Collective. y = A x for an operator that takes bundles. */
FATHOM_INTERN PetscErrorCode OperatorMultBundle(FathomOperator op, const void *x, void *y);

static inline PetscBool OperatorTakesBundles(FathomOperator op)
{
  return op->relaxbundle || op->multbundle ? PETSC_TRUE : PETSC_FALSE;
}

/*
  A Mat type with kernels of its own composes this under FATHOM_MAT_CREATE_OPERATOR. The result applies scale * A, where
  scale is a power of two and the same on all ranks, and is valid until A changes. It comes from PetscNew().
*/
typedef PetscErrorCode FathomMatCreateOperatorFn(Mat A, FathomPrecision precision, PetscReal scale, FathomOperator *op);
#define FATHOM_MAT_CREATE_OPERATOR "FathomMatCreateOperator_C"

/* A Mat type without rows composes this under FATHOM_MAT_BOUND_ROW_SUMS: upper bounds on the l1 norms of its rows. */
typedef PetscErrorCode FathomMatBoundRowSumsFn(Mat A, Vec bounds);
#define FATHOM_MAT_BOUND_ROW_SUMS "FathomMatBoundRowSums_C"

/*
  A Mat type that can restrict itself to a lower degree composes this under FATHOM_MAT_LOWER_DEGREE. B is the Galerkin
  operator on the space of `lower`, a DM on the same mesh, with A's type; MatConvert() assembles it.
*/
typedef PetscErrorCode FathomMatLowerDegreeFn(Mat A, DM lower, MatReuse reuse, Mat *B);
#define FATHOM_MAT_LOWER_DEGREE "FathomMatLowerDegree_C"
