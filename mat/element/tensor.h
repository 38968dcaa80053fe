/*
  A block of the linearization is E^T B^T D B E: the restriction to cells, the basis, and at each quadrature point a small
  tensor D, which alone depends on the physics. This is D, in reference coordinates and with the weights in it.
*/
#pragma once

#include "src/fem/geometry.h"

/* What a linearization found in D. Parts are named by row and column: V for the values, G for the gradients. */
enum {
  FATHOM_TENSOR_VV          = 1 << 0,
  FATHOM_TENSOR_VG          = 1 << 1,
  FATHOM_TENSOR_GV          = 1 << 2,
  FATHOM_TENSOR_GG          = 1 << 3,
  FATHOM_TENSOR_ANISOTROPIC = 1 << 4, /* GG is not a multiple of the identity in physical coordinates */
  FATHOM_TENSOR_GG_SKEW     = 1 << 5, /* GG is not symmetric */
  FATHOM_TENSOR_SKEW        = 1 << 6, /* D is not symmetric */
  FATHOM_TENSOR_NOT_LAME    = 1 << 7, /* GG is not the stiffness of an isotropic solid or fluid */
  FATHOM_TENSOR_OBLIQUE     = 1 << 8, /* GG is not diagonal in physical coordinates */
  FATHOM_TENSOR_FULL        = (1 << 9) - 1
};

typedef enum {
  FATHOM_STORAGE_SCALAR,    /* one number, times the metric of an affine cell */
  FATHOM_STORAGE_LAME,      /* Lame's mu and lambda, in the frame of an affine cell */
  FATHOM_STORAGE_DIAGONAL,  /* on cells that lie along the axes */
  FATHOM_STORAGE_SYMMETRIC, /* the upper triangle, by rows */
  FATHOM_STORAGE_GENERAL    /* by rows */
} FathomTensorStorage;

/* The entries of D at a point. Kernels take this by value. */
typedef struct {
  int                 dim, nPoints;
  int                 nRows, nColumns; /* components */
  int                 vv, vg, gv, gg;  /* where each part starts, or -1 if it is zero */
  FathomTensorStorage storage;         /* of GG */
  int                 size;
} FathomTensorLayout;

typedef struct _n_FathomTensor *FathomTensor;
struct _n_FathomTensor {
  PetscContainer     handle; /* counts the references: the lower degrees of an operator share its D */
  FathomGeometry     geometry;
  FathomTensorLayout layout;
  PetscBool          rounded;    /* it has no values but those in single precision */
  FathomScratch      values;     /* [batch][point][entry][lane] */
  FathomScratch      single;     /* the values times unit, in single precision */
  PetscReal          unit;       /* a power of two; 0 while the copy is stale */
  PetscInt           first, end; /* -1; or the slots of a chunk, if the values are those of the chunk alone */
};

/* It starts as zero. */
FATHOM_INTERN PetscErrorCode TensorCreate(FathomGeometry geometry, PetscInt nRows, PetscInt nColumns,
                                          FathomTensor *tensor);
FATHOM_INTERN PetscErrorCode TensorCopy(FathomTensor tensor, FathomTensor copy);
FATHOM_INTERN PetscErrorCode TensorReference(FathomTensor tensor);
FATHOM_INTERN PetscErrorCode TensorDestroy(FathomTensor *tensor);
/* Sets the layout for a structure, and nothing else. */
FATHOM_INTERN void TensorLayOut(FathomTensor tensor, unsigned structure);
/* Makes room for a D of that structure, whose values are then undefined. */
FATHOM_INTERN PetscErrorCode TensorSetStructure(FathomTensor tensor, unsigned structure);
/* The same for a D of zero, which from now on has that kind of storage. */
FATHOM_INTERN PetscErrorCode TensorClear(FathomTensor tensor, PetscBool rounded);
/* Whether TensorSetStructure() would allocate. */
FATHOM_INTERN PetscBool TensorGrows(FathomTensor tensor, unsigned structure);
/* Brings the single-precision copy up to date. */
FATHOM_INTERN PetscErrorCode TensorRound(FathomTensor tensor);

static inline size_t TensorCount(FathomTensor tensor)
{
  const size_t nBatches = tensor->first < 0 ? tensor->geometry->nBatches : tensor->end - tensor->first;

  return nBatches * tensor->layout.nPoints * tensor->layout.size * FATHOM_BATCH;
}

/* Whether GG is diagonal on the reference cell. */
static inline PetscBool TensorIsDiagonal(FathomTensor tensor)
{
  const FathomTensorStorage storage = tensor->layout.storage;

  return storage == FATHOM_STORAGE_DIAGONAL || (storage == FATHOM_STORAGE_SCALAR && tensor->geometry->orthogonal)
           ? PETSC_TRUE
           : PETSC_FALSE;
}
