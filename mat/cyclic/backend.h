/*
  The 1D block-cyclic layout, and what a back end does on it.

  Columns are dealt to the parts in tiles, in turn. A part is a column-major array of whole columns, in the memory of a
  rank or of a device. Either each rank has one part, or there is one rank; a rank calls its own parts slots.
*/
#pragma once

#include <fathom/cyclic.h>
#include "src/sys/sys.h"

#define CYCLIC_MAX_DEVICES 16

typedef struct _n_Cyclic *Cyclic;

typedef struct {
  PetscInt        nColumns; /* of all parts together */
  FathomPrecision precision;
  void           *slots[CYCLIC_MAX_DEVICES];
} CyclicArray;

/* Runs of `length` entries, `stride` apart, in a slot. */
typedef struct {
  PetscInt slot;
  size_t   offset, stride;
  PetscInt length, nRuns;
} CyclicBlock;

/*
  All but copy() are collective. A back end raises no errors of its own: it records the first with CyclicFail(), takes
  part in the collective calls that remain, and leaves it to the caller to tell the other ranks.

  Of a symmetric matrix only the lower triangle is defined. `info` is LAPACK's, the same on all ranks.
*/
typedef struct {
  PetscInt  defaultTile, maxEigenTile;
  PetscBool spreadsRHS; /* else the right-hand sides of a solve must fit into one tile */
  /* May raise nSlots from 1. The tile is chosen afterwards. */
  PetscErrorCode (*setup)(Cyclic);
  PetscErrorCode (*reset)(Cyclic);
  PetscErrorCode (*allocate)(Cyclic, CyclicArray *);
  PetscErrorCode (*release)(Cyclic, CyclicArray *);
  /* Between a block and contiguous host memory; SCATTER_FORWARD fills the block. */
  PetscErrorCode (*copy)(Cyclic, ScatterMode, const CyclicArray *, CyclicBlock, void *host);
  PetscErrorCode (*factor)(Cyclic, CyclicArray *A, int *info);
  PetscErrorCode (*solve)(Cyclic, CyclicArray *L, PetscInt nColumns, CyclicArray *B, int *info);
  /* These two are for double precision. The first turns a factor into the inverse, the second A into its eigenvectors. */
  PetscErrorCode (*invert)(Cyclic, CyclicArray *L, int *info);
  PetscErrorCode (*eigensolve)(Cyclic, CyclicArray *A, PetscBool vectors, PetscReal values[], int *info);
} CyclicOps;

struct _n_Cyclic {
  const CyclicOps *ops;
  void            *data;
  MPI_Comm         comm;
  PetscMPIInt      rank, size;
  PetscInt         N, tile, nSlots, nParts;
  PetscInt         nDevices, devices[CYCLIC_MAX_DEVICES]; /* as rank 0 numbers them; a back end may choose if none */
  PetscErrorCode   code;
  char             fault[FATHOM_MESSAGE_LENGTH];
};

/* The name under which a back end that is loaded on demand exports its CyclicOps. */
#define CYCLIC_CUSOLVERMG_SYMBOL "FathomCyclicOps_cuSOLVERMg"

#define CyclicFail(cyclic, error, ...)                                                                                 \
  do {                                                                                                                 \
    if ((cyclic)->code) break;                                                                                         \
    (cyclic)->code = (error);                                                                                          \
    (void)snprintf((cyclic)->fault, sizeof((cyclic)->fault), __VA_ARGS__);                                             \
  } while (0)

/* How many of the first n columns a part has. */
static inline PetscInt CyclicCount(Cyclic cyclic, PetscInt part, PetscInt n)
{
  const PetscInt cycle = cyclic->tile * cyclic->nParts;

  return n / cycle * cyclic->tile + PetscClipInterval(n % cycle - part * cyclic->tile, 0, cyclic->tile);
}

/* The place in the matrix of a part's column. */
static inline PetscInt CyclicGlobalColumn(Cyclic cyclic, PetscInt part, PetscInt column)
{
  return (column / cyclic->tile * cyclic->nParts + part) * cyclic->tile + column % cyclic->tile;
}

static inline PetscInt CyclicPartOf(Cyclic cyclic, PetscInt column)
{
  return column / cyclic->tile % cyclic->nParts;
}
