/* A copy of an AIJ matrix in kernel memory, with values of either precision and 32-bit column indices. */
#pragma once

#include "src/linalg/aij.h"
#include "src/linalg/halo.h"
#include "src/linalg/relaxation.h"

/* The rows of a slice. */
#define FATHOM_SLICE 8

/*
  Up to FATHOM_SLICE neighbouring rows, interleaved and padded with zeros to one length, so that a host runs them in one
  vector register. A step has an entry of each row. The first steps are runs: their columns go up by one from row to row,
  and only the first is stored. Each further step has its least column and then the 16-bit distances from that, two to a word;
  or, if they do not fit, -1 and then its columns. A product is as fast as its bytes come from the memory.
*/
typedef struct {
  PetscInt row, values, columns; /* where those of the slice start */
  PetscInt nRuns;
  PetscInt stored; /* where its values are, since slices may share them */
} FathomSlice;

/* The entries of one rank in its own columns, or in its ghost columns. The arrays are in kernel memory. */
typedef struct {
  PetscInt     m, entries, nSlices;
  int32_t     *rows;   /* the m rows that are stored; NULL if all are */
  PetscInt    *starts; /* stored row i has the entries starts[i] to starts[i + 1] - 1; NULL with slices */
  FathomSlice *slices; /* and one more for the ends; or NULL */
  int32_t     *columns;
  void        *values;
  PetscBool3   shares; /* whether its slices do; false for good once too few have been alike */
} FathomCSRBlock;

/* Slices a block in host memory, unless the padding would cost more than it gains. Its values become zero. */
FATHOM_INTERN PetscErrorCode CSRBlockSlice(FathomCSRBlock *block, const PetscInt starts[], const PetscInt columns[],
                                           size_t valueSize);
/* Stores the values of slices that are alike once, if most are; or gives each slice room of its own again, with zeros. */
FATHOM_INTERN PetscErrorCode CSRBlockShare(FathomCSRBlock *block, size_t valueSize);
FATHOM_INTERN PetscErrorCode CSRBlockUnshare(FathomCSRBlock *block, size_t valueSize);
/* Stores scale * source as the values of a sliced block, given that pattern again. */
FATHOM_INTERN PetscErrorCode CSRBlockSetSlices(FathomCSRBlock *block, FathomPrecision precision, PetscReal scale,
                                               const PetscInt starts[], const PetscInt columns[],
                                               const PetscScalar source[]);

/* In a team, 2^shift neighbouring threads share a row, so that they read neighbouring entries: two to four each. */
static inline int CSRBlockShift(const FathomCSRBlock *block)
{
  int shift = 0;

  while (shift < 4 && block->entries > (PetscCount)block->m << (shift + 2)) shift++;
  return shift;
}

typedef struct _n_FathomCSR *FathomCSR;

struct _n_FathomCSR {
  FathomPrecision  precision; /* of the values */
  PetscInt         m, n, nGhosts;
  FathomCSRBlock   owned, ghost;
  double          *shift;        /* m values that products add to the diagonal, or NULL; freed with the matrix */
  PetscInt        *ghostColumns; /* global indices, on the host */
  void            *ghosts;       /* work space of the products */
  FathomScratch    bundleGhosts;
  FathomHalo       halo;
  PetscObjectId    source; /* the Mat whose pattern this is */
  PetscObjectState pattern;
};

/* Collective. Makes *csr, which may be NULL, a copy of scale * A, an AIJ matrix. An unchanged pattern is kept. */
FATHOM_INTERN PetscErrorCode CSRCopyFromMat(Mat A, FathomPrecision precision, PetscReal scale, FathomCSR *csr);
/* The same, but the values are left to the caller, and no block is sliced. */
FATHOM_INTERN PetscErrorCode CSRCopyPattern(Mat A, FathomPrecision precision, FathomCSR *csr);
FATHOM_INTERN PetscErrorCode CSRDestroy(FathomCSR *csr);

/* Collective. y = alpha A x, or with the transpose. Sums run in the precision of x and y, at least that of the values. */
FATHOM_INTERN PetscErrorCode CSRMult(FathomCSR csr, FathomPrecision precision, PetscReal alpha, const void *x, void *y);
FATHOM_INTERN PetscErrorCode CSRMultTranspose(FathomCSR csr, FathomPrecision precision, PetscReal alpha, const void *x,
                                              void *y);
/* Collective. The step with the product A v, all in the precision of the values. y is not v, and there is no shift. */
FATHOM_INTERN PetscErrorCode CSRRelax(FathomCSR csr, const FathomRelaxation *step, const void *v, void *y);

FATHOM_INTERN PetscErrorCode CSRRelaxBundle(FathomCSR csr, const FathomRelaxation *step, const void *v, void *y);

/* Stores scale * source, in kernel memory, as the values of a block without slices. */
FATHOM_INTERN PetscErrorCode CSRBlockSetValues(FathomCSRBlock *block, FathomPrecision precision, PetscReal scale,
                                               const PetscScalar source[]);
