/* The data of a MATELEMENT, and the kernels on it. */
#pragma once

#include <fathom/element.h>
#include <petsc/private/matimpl.h>
#include "mat/element/pattern.h"
#include "mat/element/tensor.h"

/* A space with its basis at the points of a rule: the rows or the columns of a block, or a field of a form. */
typedef struct {
  DM            dm;
  FathomSpace   space;
  FathomBasis   basis;
  FathomScratch rest; /* the ghosts and constrained dofs of a vector */
} FathomSide;

FATHOM_INTERN PetscErrorCode FathomSideSetUp(DM dm, FathomGeometry geometry, FathomSide *side);
FATHOM_INTERN PetscErrorCode FathomSideReset(FathomSide *side);

static inline size_t FathomSideCountRest(const FathomSide *side)
{
  return (size_t)side->space->nGhosts + side->space->nConstrained;
}

typedef struct {
  FathomSide      rows, columns;
  FathomTensor    tensor;    /* NULL until a form has given the matrix its spaces */
  FathomPrecision precision; /* of MatMult() */
  /* The batches in kernel memory, those without ghosts first; b is stored as -b - 1 unless all its dofs are owned. */
  int          *schedule;
  PetscInt      nLocalBatches;
  FathomScratch scratch, vectors;
} Mat_Element;

/* Collective. A new MATELEMENT, as after MatElementSetOperator_Private(). */
FATHOM_INTERN PetscErrorCode MatCreateElement_Private(DM rows, DM columns, FathomTensor tensor, Mat *A);
/* Fails unless A has its operator. */
FATHOM_INTERN PetscErrorCode MatElementCheck_Private(Mat A);
/* Collective. Makes A the operator of a tensor, which it references, between two spaces. */
FATHOM_INTERN PetscErrorCode MatElementSetOperator_Private(Mat A, DM rows, DM columns, FathomTensor tensor);
/* Collective. Gives a new matrix of any type the layouts of two DMs' global vectors. */
FATHOM_INTERN PetscErrorCode MatSetLayoutsFromDMs_Private(Mat A, DM rows, DM columns);
/* Collective. Assembles A into B, a matrix of any type with its sizes. */
FATHOM_INTERN PetscErrorCode MatElementAssemble_Private(Mat A, Mat B);
FATHOM_INTERN PetscErrorCode MatConvert_Element(Mat A, MatType type, MatReuse reuse, Mat *B);

/* Collective. y = scale * A x, or its transpose, on the owned entries in kernel memory. */
FATHOM_INTERN PetscErrorCode FathomElementApply(Mat_Element *A, FathomPrecision precision, PetscBool transpose,
                                                PetscReal scale, const void *x, void *y);

/* Collective. Sums over the cells the diagonals of their matrices, or the l1 norms of their rows. */
FATHOM_INTERN PetscErrorCode FathomElementSumDiagonals(Mat_Element *A, double diagonal[]);
FATHOM_INTERN PetscErrorCode FathomElementSumRowNorms(Mat_Element *A, double norms[]);
/* Collective. Adds the cells' matrices to the values of an AIJ matrix's two blocks, in kernel memory. */
FATHOM_INTERN PetscErrorCode FathomElementSumMatrices(Mat_Element *A, FathomPattern pattern, double diagonal[],
                                                      double offDiagonal[]);
