/* The data of a MATELEMENT, and the kernels on it. */
#pragma once

#include <fathom/element.h>
#include <petsc/private/matimpl.h>
#include "mat/element/pattern.h"
#include "mat/element/tensor.h"

/* A space, with room for what a vector of it lacks: its ghosts, then its constrained dofs. */
typedef struct {
  DM          dm;
  FathomSpace space;
  void       *rest;
} FathomGhosted;

FATHOM_INTERN PetscErrorCode FathomGhostedSetUp(DM dm, FathomGhosted *ghosted);
FATHOM_INTERN PetscErrorCode FathomGhostedZero(const FathomGhosted *ghosted, FathomPrecision precision);
FATHOM_INTERN PetscErrorCode FathomGhostedReset(FathomGhosted *ghosted);

/* A space on the cells of a geometry: their dofs, laid out as the space's own, and the basis at the rule's points. */
typedef struct {
  FathomBasis basis;
  const int  *dofs;
  int        *ownDofs; /* where they are not the space's */
} FathomSide;

FATHOM_INTERN PetscErrorCode FathomSideSetUp(FathomSpace space, FathomGeometry geometry, FathomSide *side);
FATHOM_INTERN PetscErrorCode FathomSideReset(FathomSide *side);

/* The matrix is a sum of terms: one for each integral over cells, and one for each face of the reference cell in use. */
typedef struct {
  FathomTensor tensor;
  FathomSide   rows, columns;
  /* The batches in kernel memory, those without ghosts first; b is stored as -b - 1 unless all its dofs are owned. */
  int     *schedule;
  PetscInt nLocalBatches;
} FathomElementTerm;

typedef struct {
  FathomGhosted      rows, columns; /* empty until a form has given the matrix its spaces */
  PetscInt           nTerms;
  FathomElementTerm *terms;
  FathomPrecision    precision; /* of MatMult() */
  FathomScratch      scratch, vectors;
} Mat_Element;

/* Collective. Makes A, or a new MATELEMENT if it is NULL, an operator between two spaces with n terms yet to be set. */
FATHOM_INTERN PetscErrorCode MatElementSetSpaces_Private(DM rows, DM columns, PetscInt n, Mat *A);
/* Collective. Sets a term to a tensor, which it references, or to zero on a geometry. */
FATHOM_INTERN PetscErrorCode MatElementSetTerm_Private(Mat A, PetscInt t, FathomTensor tensor);
FATHOM_INTERN PetscErrorCode MatElementSetZeroTerm_Private(Mat A, PetscInt t, FathomGeometry geometry);
/* Forgets the spaces and the terms. */
FATHOM_INTERN PetscErrorCode MatElementReset_Private(Mat A);
/* Fails unless A has its operator. */
FATHOM_INTERN PetscErrorCode MatElementCheck_Private(Mat A);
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
