/* A basis that is orthonormal in the inner product of a matrix R, and grows by blocks. */
#pragma once

#include <petscmat.h>
#include <fathom/random.h>
#include "src/linalg/many.h"
#include "src/sys/ensemble.h"
#include "src/sys/memory.h"

/*
  Blocks are column-major arrays of this rank's rows in kernel memory, so that projections are matrix products; their
  coefficients C are on the host. Every group of the ensemble holds all columns. The functions are collective on all groups.
*/
typedef struct {
  Mat            R;
  DM             dm; /* addresses the random numbers; may be NULL */
  FathomEnsemble ensemble;
  PetscInt64     seed;

  PetscInt      rows, size, capacity;
  PetscInt      draws; /* random vectors so far */
  PetscReal    *V, *RV;
  Vec          *x, *y; /* a bundle's worth */
  FathomScratch work;
} FathomSpan;

static inline PetscReal *SpanColumn(const FathomSpan *basis, PetscReal block[], PetscInt j)
{
  return block + (size_t)j * (size_t)basis->rows;
}

/* The first four members are the caller's to fill, and the others start as zero. */
FATHOM_INTERN PetscErrorCode SpanSetUp(FathomSpan *basis);
FATHOM_INTERN PetscErrorCode SpanReserve(FathomSpan *basis, PetscInt capacity);
FATHOM_INTERN PetscErrorCode SpanReset(FathomSpan *basis);
/* For KernelFree(). */
FATHOM_INTERN PetscErrorCode SpanCreateBlock(const FathomSpan *basis, PetscInt n, PetscReal *block[]);

/* Fills n columns with the next Gaussian vectors. */
FATHOM_INTERN PetscErrorCode SpanDraw(FathomSpan *basis, PetscInt n, PetscReal X[]);
/* Y = op(A, X) on n columns, which are divided among the groups. */
FATHOM_INTERN PetscErrorCode SpanApply(FathomSpan *basis, FathomMatManyFn *op, Mat A, PetscInt n, PetscReal X[],
                                       PetscReal Y[]);
/* C = X^T Y, of m by n, with the same bits in all groups so that they branch alike. */
FATHOM_INTERN PetscErrorCode SpanDot(FathomSpan *basis, PetscInt m, const PetscReal X[], PetscInt n,
                                     const PetscReal Y[], PetscReal C[]);
/* Y = Y - X C, with C of m by n. */
FATHOM_INTERN PetscErrorCode SpanSubtract(FathomSpan *basis, PetscInt m, const PetscReal X[], PetscInt n,
                                          const PetscReal C[], PetscReal Y[]);
/* Sets n vectors to X C, where X is V or RV and C has a row for each column of the basis. */
FATHOM_INTERN PetscErrorCode SpanCombine(FathomSpan *basis, const PetscReal X[], PetscInt n, const PetscReal C[],
                                         Vec vectors[]);
/* Replaces the basis by the n columns of V C, where C is orthonormal. */
FATHOM_INTERN PetscErrorCode SpanRotate(FathomSpan *basis, PetscInt n, const PetscReal C[]);
/*
  Orthonormalizes the n columns of V that follow the basis, and takes them in. A dependent column gives way to a random
  one. It fails if products with R are not finite, or R is not positive.
*/
FATHOM_INTERN PetscErrorCode SpanExtend(FathomSpan *basis, PetscInt n, PetscBool *succeeded);
