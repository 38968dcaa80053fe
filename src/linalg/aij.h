/* Gives kernels the entries of PETSc's AIJ matrices, without moving those of a MATAIJKOKKOS. */
#pragma once

#include <petscmat.h>
#include "src/sys/memory.h"

/* Whether A keeps its entries as MATSEQAIJ or MATMPIAIJ do. */
FATHOM_INTERN PetscErrorCode MatIsAIJ_Internal(Mat A, PetscBool *is);
FATHOM_INTERN PetscErrorCode MatIsKokkos_Internal(Mat A, PetscBool *is);
/* A new reference to A if it is AIJ, else an AIJ copy of it. Collective. */
FATHOM_INTERN PetscErrorCode MatGetAIJ_Internal(Mat A, Mat *aij);
/* Borrows the two MATSEQAIJ parts of an AIJ matrix. For a sequential one, ghost and ghostColumns are NULL. */
FATHOM_INTERN PetscErrorCode MatGetBlocks_Internal(Mat A, Mat *owned, Mat *ghost, const PetscInt *ghostColumns[]);

/* The values of a MATSEQAIJ in kernel memory, to be read: its own array where that lies there, else a staged copy. */
typedef struct {
  const PetscScalar *values, *host;
  PetscScalar       *staged;
  Mat                A;
} FathomMatValues;

/* A has n entries; it may be NULL if it has none. */
FATHOM_INTERN PetscErrorCode MatGetValues_Internal(Mat A, PetscInt n, FathomMatValues *view);
FATHOM_INTERN PetscErrorCode MatRestoreValues_Internal(FathomMatValues *view);

/* Its pattern, likewise. */
typedef struct {
  const PetscInt *starts, *columns;
  PetscInt        entries, *staged[2];
} FathomMatPattern;

FATHOM_INTERN PetscErrorCode MatGetPattern_Internal(Mat A, FathomMatPattern *view);
FATHOM_INTERN PetscErrorCode MatRestorePattern_Internal(FathomMatPattern *view);

/* Collective. Makes *B, which is NULL or an earlier copy of the same pattern, a MATAIJ with the values of A. */
FATHOM_INTERN PetscErrorCode MatCopyToHost_Internal(Mat A, Mat *B);

/* MatGetRowSumAbs(), which PETSc computes on the host for every type. */
FATHOM_INTERN PetscErrorCode MatGetRowNorms_Internal(Mat A, Vec norms);
