/*
  The 1D block-cyclic layout, and what a back end does on it.

  Columns are dealt to the parts in tiles, in turn. A part is a column-major array of whole columns, in the memory of a
  rank or of a device. Either each rank has one part, or there is one rank; a rank calls its own parts slots.
*/
#pragma once

#include <fathom/cyclic.h>
#include "src/sys/sys.h"

#define CYCLIC_MAX_DEVICES 16
/* The real numbers of an entry */
#define CYCLIC_REALS (PetscDefined(USE_COMPLEX) ? 2 : 1)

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

typedef enum {
  CYCLIC_ALL,
  CYCLIC_LOWER,   /* the lower triangle; some entries above it come along */
  CYCLIC_MIRRORED /* the same, for the ranks that own its mirror image */
} CyclicShape;

/* A step of a move between PETSc's blocks of rows and the first n columns of an array. */
typedef struct {
  const PetscInt *ranges; /* of the ranks' rows */
  CyclicShape     shape;
  PetscInt        n;
  PetscInt        first, width; /* the columns of each part or, if mirrored, the rows of all */
} CyclicRound;

/*
  All but copy() are collective. A back end raises no errors of its own: it records the first with CyclicFail(), takes
  part in the collective calls that remain, and leaves it to the caller to tell the other ranks.

  Of a Hermitian matrix only the lower triangle is defined. `info` is LAPACK's, the same on all ranks.
*/
typedef struct {
  PetscInt  defaultTile, maxEigenTile;
  PetscInt  maxRHS;       /* of a solve, which must then fit into one tile too; 0 if they may spread over the parts */
  PetscInt  roundEntries; /* the most that a round should carry for each part */
  PetscBool onDevice;     /* exchange() takes a buffer on a device too */
  /* May raise nSlots from 1. The tile is chosen afterwards. */
  PetscErrorCode (*setup)(Cyclic);
  PetscErrorCode (*reset)(Cyclic);
  PetscErrorCode (*allocate)(Cyclic, CyclicArray *);
  PetscErrorCode (*release)(Cyclic, CyclicArray *);
  /* From a block of one of this rank's slots to contiguous host memory. */
  PetscErrorCode (*copy)(Cyclic, const CyclicArray *, CyclicBlock, void *host);
  /* Each rank's buffer has its CyclicPiece() of all parts, one after the other. SCATTER_FORWARD fills the array. */
  PetscErrorCode (*exchange)(Cyclic, ScatterMode, const CyclicArray *, const CyclicRound *, void *buffer);
  PetscErrorCode (*factor)(Cyclic, CyclicArray *A, int *info);
  PetscErrorCode (*solve)(Cyclic, CyclicArray *L, PetscInt nColumns, CyclicArray *B, int *info);
  /* Turns a factor into the inverse. */
  PetscErrorCode (*invert)(Cyclic, CyclicArray *L, int *info);
  /* Turns A into its eigenvectors. Rank 0 gets the values, in the precision of A. */
  PetscErrorCode (*eigensolve)(Cyclic, CyclicArray *A, PetscBool vectors, void *values, int *info);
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

/* The bytes of an entry. */
static inline size_t CyclicUnit(const CyclicArray *array)
{
  return CYCLIC_REALS * SizeOfPrecision(array->precision);
}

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

/* What a round moves between the rows of a rank and a part. */
static inline CyclicBlock CyclicPiece(Cyclic cyclic, const CyclicRound *round, PetscMPIInt rank, PetscInt part)
{
  PetscInt top = round->ranges[rank], bottom = round->ranges[rank + 1], left = round->first, right;

  if (round->shape == CYCLIC_MIRRORED) {
    left   = CyclicCount(cyclic, part, top);
    right  = CyclicCount(cyclic, part, PetscMin(bottom, round->first + round->width));
    top    = round->first;
    bottom = PetscMin(top + round->width, cyclic->N);
  } else right = PetscMin(left + round->width, CyclicCount(cyclic, part, round->n));
  if (round->shape == CYCLIC_LOWER) top = PetscClipInterval(CyclicGlobalColumn(cyclic, part, left), top, bottom);

  const CyclicBlock block = {part % cyclic->nSlots, (size_t)left * (size_t)cyclic->N + (size_t)top, (size_t)cyclic->N,
                             bottom - top, PetscMax(right - left, 0)};

  return block;
}

static inline size_t CyclicEntries(CyclicBlock block)
{
  return (size_t)block.length * (size_t)block.nRuns;
}
