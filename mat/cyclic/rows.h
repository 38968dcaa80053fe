/* A rank's rows of a dense matrix, and the work on them, which is done where they lie. */
#pragma once

#include "mat/cyclic/backend.h"
#include "src/sys/memory.h"

typedef struct {
  Mat          A;
  FathomAccess access;
  PetscBool    asked, host; /* PETSc was asked for the array where it lies; the argument for CallOn() */
  PetscScalar *entries;
  PetscInt     first, m, n, lda;
} CyclicRows;

/* Powers of two by which entries are multiplied as they move. Both are indexed globally; either may be NULL. */
typedef struct {
  const PetscReal *rows, *columns;
} CyclicScaling;

/* rows.c */
/* A matrix on a device stays there if that is `allowed`, and Fathom's kernels can reach it. */
FATHOM_INTERN PetscErrorCode CyclicGetRows(Mat A, FathomAccess access, PetscBool allowed, CyclicRows *rows);
FATHOM_INTERN PetscErrorCode CyclicRestoreRows(CyclicRows *rows);
/* Collective. Gives all ranks the infinity norm of S A S and the diagonal of A. S and the diagonal may be NULL. */
FATHOM_INTERN PetscErrorCode MatCyclicMeasure_Internal(Mat A, const PetscReal S[], PetscReal *norm,
                                                       PetscReal diagonal[]);
/* Collective. The maximum norms of the columns of S X or, with `divide`, inv(S) X. A NaN makes one infinite. */
FATHOM_INTERN PetscErrorCode MatCyclicGetColumnNorms_Internal(Mat X, const PetscReal S[], PetscBool divide,
                                                              PetscReal norms[]);

/* rows.kokkos.cxx. All arrays are in kernel memory. The size of a complex entry is the sum of those of its parts. */
/* Between a CyclicPiece() in a buffer and the rows; SCATTER_FORWARD fills the buffer. */
FATHOM_INTERN PetscErrorCode CyclicPack(Cyclic cyclic, ScatterMode mode, const CyclicRows *rows, CyclicShape shape,
                                        PetscInt part, CyclicBlock block, CyclicScaling scaling,
                                        FathomPrecision precision, void *buffer);
/* For each row the sum of the sizes in A S, and after those the diagonal entries. S may be NULL. */
FATHOM_INTERN PetscErrorCode CyclicSumRows(const CyclicRows *rows, const PetscReal S[], PetscReal results[]);
FATHOM_INTERN PetscErrorCode CyclicMaxColumns(const CyclicRows *rows, const PetscReal S[], PetscBool divide,
                                              PetscReal norms[]);
