/* The point loads that a symmetric factorization has solved for, from whose solutions those of later ones are combined. */
#pragma once

#include "src/sys/sys.h"
#include <petscpc.h>

/* Collective. Solves for the local rows of n columns. */
typedef PetscErrorCode FathomSolveColumnsFn(PC pc, PetscInt n, const PetscScalar b[], PetscInt ldb, PetscScalar x[],
                                            PetscInt ldx);

/* The span of those loads. It starts as zero, and is of use once it has a diagonal and room. */
typedef struct {
  Vec          diagonal;          /* of the whole matrix, on every rank */
  PetscInt     n, most;           /* columns */
  PetscScalar *loads, *solutions; /* the local rows; the loads are orthonormal */
} FathomKnownLoads;

/* Collective. Does as `solve` would, but calls it only for what sparse columns add to the span. */
FATHOM_INTERN PetscErrorCode KnownLoadsSolve(FathomKnownLoads *span, PC pc, FathomSolveColumnsFn *solve, PetscInt n,
                                             const PetscScalar b[], PetscInt ldb, PetscScalar x[], PetscInt ldx);
FATHOM_INTERN PetscErrorCode KnownLoadsReset(FathomKnownLoads *span);
