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
  double  *maps; /* inv(J) by rows, then the weight */
  double  *site, *out;
} FathomChunkArrays;

typedef struct {
  FathomForm            form;
  const FathomFormTerm *term;
  const double *const  *fields;
  PetscInt              length; /* the most slots that it holds */
  FathomChunkArrays     arrays;
  int                   nRead[FATHOM_AUXILIARY + 1]; /* the components of each input of the density */
  double               *inputs[FATHOM_AUXILIARY + 1];
  double               *tensor; /* room for D, if it was asked for */
  double               *narrow; /* room for the block of a density that reads only some components of the parameter */
  unsigned             *structure; /* in kernel memory too */
} FathomChunk;

/* Fills the maps, the sites and the inputs. */
FATHOM_INTERN PetscErrorCode ChunkInterpolate(const FathomChunk *chunk);
/* Tests a residual, and adds it to r and to the adjoint's sums. */
FATHOM_INTERN PetscErrorCode ChunkIntegrate(const FathomChunk *chunk, double r[]);
/* Adds to the chunk's structure that of a block, which has the components of the layout. */
FATHOM_INTERN PetscErrorCode ChunkClassify(const FathomChunk *chunk, const FathomTensorLayout *layout);
/* Turns a block into D. */
FATHOM_INTERN PetscErrorCode ChunkStore(const FathomChunk *chunk, FathomTensor tensor);

/* Spreads the narrow block of so many points over all components, in its columns and perhaps its rows. */
FATHOM_INTERN PetscErrorCode ChunkWiden(const FathomChunk *chunk, const FathomTensorLayout *layout, PetscBool rowsToo,
                                        PetscCount nPoints);
