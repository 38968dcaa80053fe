/*
  A density runs over the mesh a chunk of cells at a time. One kernel takes the fields to the quadrature points, the
  density's own kernel maps them there, and others take its result to the reference cell. So a density is compiled apart
  from the library, and runs as fast as one inside it.
*/
#pragma once

#include "mat/form/form.h"

/* The arrays of a chunk, each [slot][point][entry][lane] from its first slot on. Kernels take this by value. */
typedef struct {
  PetscInt first, end;
  int      nPoints, nOutputs;
  double  *maps, *columnMaps; /* inv(J) by rows, then the weight; of the side of the rows, and of the columns */
  double  *site, *out;
} FathomChunkArrays;

typedef struct {
  FathomForm            form;
  const FathomFormTerm *term;
  const double *const  *fields;
  PetscInt              length;                      /* the most slots that it holds */
  FathomChunkArrays     arrays;                      /* with the result as the density gives it */
  double               *maps[2], *sites[2];          /* of each side */
  int                   nRead[FATHOM_AUXILIARY + 1]; /* the components of each input of the density, on one side */
  double               *inputs[FATHOM_AUXILIARY + 1];
  double               *tensor;    /* room for D, if it was asked for */
  double               *piece;     /* room for a piece, unless the density's block is the only one as it stands */
  unsigned             *structure; /* in kernel memory too */
} FathomChunk;

/* Fills the maps, the sites and the inputs. */
FATHOM_INTERN PetscErrorCode ChunkInterpolate(const FathomChunk *chunk);
/* Tests a residual, and adds it to r and to the adjoint's sums. */
FATHOM_INTERN PetscErrorCode ChunkIntegrate(const FathomChunk *chunk, double r[]);
/* Adds to the chunk's structure that of a block with the components of the layout: the density's own, or the piece. */
FATHOM_INTERN PetscErrorCode ChunkClassify(const FathomChunk *chunk, PetscBool whole, const FathomTensorLayout *layout);
/* Turns the piece into D. */
FATHOM_INTERN PetscErrorCode ChunkStore(const FathomChunk *chunk, const FathomPiece *piece, FathomTensor tensor);
/* Copies the chunk's own D, times the unit, to its place in a rounded one with the same layout. */
FATHOM_INTERN PetscErrorCode ChunkRound(const FathomChunk *chunk, FathomTensor tensor);

/* The rows or the columns of a piece: its component c is the density's c + shift, if that is from `first` to end - 1. */
typedef struct {
  int n, total; /* the components of the piece, and of the density */
  int shift, first, end;
} FathomSpan;

/* Copies a piece out of the density's block. */
FATHOM_INTERN PetscErrorCode ChunkExtract(const FathomChunk *chunk, FathomSpan rows, FathomSpan columns);
/* Adds to the Jacobian's entry of the pressure what eliminating a vector field adds, for waves of compression. */
FATHOM_INTERN PetscErrorCode ChunkEliminate(const FathomChunk *chunk, int vector, int pressure);
