/* The data of a MATELEMENT, and the kernels on it. */
#pragma once

#include <fathom/element.h>
#include <petsc/private/matimpl.h>
#include "mat/element/pattern.h"
#include "mat/element/schedule.h"
#include "mat/element/tensor.h"

/* A space, with room for what a vector of it lacks: its ghosts, then its constrained dofs. */
typedef struct {
  DM            dm;
  FathomSpace   space;
  void         *rest, *sums; /* of a vector that cells read, and of one that they add to */
  FathomScratch bundles[2];  /* the same of bundles */
} FathomGhosted;

FATHOM_INTERN PetscErrorCode GhostedSetUp(DM dm, FathomGhosted *ghosted);
/* Gives the constrained dofs these values. */
FATHOM_INTERN PetscErrorCode GhostedSetConstrained(const FathomGhosted *ghosted, const PetscReal values[]);
/* Collective. Fetches the ghosts of a vector whose constrained dofs are zero. End with HaloUpdateEnd(). */
FATHOM_INTERN PetscErrorCode GhostedUpdateBegin(const FathomGhosted *ghosted, FathomPrecision precision,
                                                const void *owned);
FATHOM_INTERN PetscErrorCode GhostedClearSums(const FathomGhosted *ghosted, FathomPrecision precision);
/* Collective. Adds the sums of the ghosts to their owners' entries. */
FATHOM_INTERN PetscErrorCode GhostedSendSums(const FathomGhosted *ghosted, double owned[]);
FATHOM_INTERN PetscErrorCode GhostedReset(FathomGhosted *ghosted);

/* Where the rows or the columns of a term lie. */
typedef struct {
  PetscInt  field;
  PetscBool outer;
  PetscInt  first, n; /* some components of the field; n is 0 for all */
} FathomPart;

/* Components of a field on the cells of a geometry: their dofs, laid out as the space's own, and the basis at the rule's points. */
typedef struct {
  FathomSpace space;
  PetscBool   outer; /* they are those on the other side of its faces */
  PetscInt    first; /* of the components, whose number is in the basis */
  FathomBasis basis;
  const int  *dofs, *runs; /* the second may be NULL */
  int        *ownDofs;     /* where they are not the space's */
} FathomSide;

static inline FathomPart PartOf(const FathomSide *side)
{
  FathomPart part = {side->space->field, side->outer, side->first, side->basis.nComponents};

  return part;
}

FATHOM_INTERN PetscErrorCode SideSetUp(FathomSpace space, FathomGeometry geometry, FathomPart part, FathomSide *side);
FATHOM_INTERN PetscErrorCode SideReset(FathomSide *side);

/*
  The matrix is a sum of terms: one for each integral over cells, for each face of the reference cell in use, and for each
  way in which two cells meet. Each of those has one for every pair of fields and of sides.
*/
typedef struct {
  FathomTensor   tensor;
  FathomSide     rows, columns;
  FathomSchedule schedule;
} FathomElementTerm;

typedef struct {
  FathomGhosted      rows, columns; /* empty until a form has given the matrix its spaces */
  PetscInt           nTerms;
  FathomElementTerm *terms;
  unsigned           symmetricFields; /* those whose own blocks are, even if the whole is not */
  FathomPrecision    precision;       /* of MatMult() */
  FathomScratch      scratch, vectors;
} Mat_Element;

/* Collective. Makes A, or a new MATELEMENT if it is NULL, an operator between two spaces with n terms yet to be set. */
FATHOM_INTERN PetscErrorCode MatElementSetSpaces_Internal(DM rows, DM columns, PetscInt n, Mat *A);
/* Collective. Sets a term to a tensor, which it references, or to zero on a geometry. */
FATHOM_INTERN PetscErrorCode MatElementSetTerm_Internal(Mat A, PetscInt t, FathomPart rows, FathomPart columns,
                                                        FathomTensor tensor);
FATHOM_INTERN PetscErrorCode MatElementSetZeroTerm_Internal(Mat A, PetscInt t, FathomPart rows, FathomPart columns,
                                                            FathomGeometry geometry);
/* Collective. Makes *B, which is NULL or an earlier result, an operator on other DMs with the D of some fields of A. */
FATHOM_INTERN PetscErrorCode MatElementShareTerms_Internal(Mat A, const unsigned fields[2], const DM dms[2], Mat *B);
/* Forgets the spaces and the terms. */
FATHOM_INTERN PetscErrorCode MatElementReset_Internal(Mat A);
/* Brings the schedules up to date. */
FATHOM_INTERN PetscErrorCode MatElementSchedule_Internal(Mat_Element *A);
/* Fails unless A has its operator. */
FATHOM_INTERN PetscErrorCode MatElementCheck_Internal(Mat A);
/* Collective. Gives a new matrix of any type the layouts of two DMs' global vectors. */
FATHOM_INTERN PetscErrorCode MatSetLayoutsFromDMs_Internal(Mat A, DM rows, DM columns);
FATHOM_INTERN PetscErrorCode MatConvert_Element(Mat A, MatType type, MatReuse reuse, Mat *B);
FATHOM_INTERN PetscErrorCode MatCreateSubMatrix_Element(Mat A, IS rows, IS columns, MatReuse reuse, Mat *B);

/* Collective. y = scale * A x, or its transpose, on the owned entries in kernel memory; or y += that. */
FATHOM_INTERN PetscErrorCode ElementApply(Mat_Element *A, FathomPrecision precision, PetscBool transpose,
                                          PetscReal scale, const void *x, InsertMode mode, void *y);

/* The share of the slots first to end - 1 of any term on A's spaces in y += A^T x. The caller exchanges the ghosts. */
FATHOM_INTERN PetscErrorCode ElementAddTransposedTerm(Mat_Element *A, const FathomElementTerm *term, PetscInt first,
                                                      PetscInt end, const double x[], double y[]);
/* Collective. y = alpha A x, or its transpose, in single precision; or y += that. */
FATHOM_INTERN PetscErrorCode ElementMultRounded(Mat A, PetscBool transpose, PetscReal alpha, Vec x, InsertMode mode,
                                                Vec y, FathomScratch *work);
/* Collective. y = scale * A x, or its transpose, on bundles. */
FATHOM_INTERN PetscErrorCode ElementApplyToBundle(Mat_Element *A, FathomPrecision precision, PetscBool transpose,
                                                  PetscReal scale, const void *x, void *y);
/* Collective. Sums over the cells the diagonals of their matrices, or the l1 norms of their rows. */
FATHOM_INTERN PetscErrorCode ElementSumDiagonals(Mat_Element *A, double diagonal[]);
FATHOM_INTERN PetscErrorCode ElementSumRowNorms(Mat_Element *A, double norms[]);

/* Those of a matrix with one term on all cells, on the host and for PetscFree(): [batch][row][column][lane]. */
FATHOM_INTERN PetscErrorCode ElementGetCellMatrices(Mat A, PetscReal *matrices[]);

/* The values of a sequential AIJ matrix in kernel memory: its own array where that lies there, else a staged one. */
typedef struct {
  Mat          block;
  size_t       bytes;
  PetscScalar *host, *kernel; /* the first is NULL if the host's array was not asked for */
} FathomValues;

/* A matrix between AssemblyBegin() and AssemblyEnd(). */
typedef struct {
  Mat             target, aij; /* the second is the first, or is copied to it in the end */
  FathomSpace     rows;
  FathomPattern   pattern;
  PetscBool       rounded;   /* it is a MATAIJSINGLE, which has no blocks and takes the sums in the end */
  FathomPrecision precision; /* of the cells' matrices; the caller may lower it for one that AIJSingleTakesRough() */
  FathomValues    diagonal, offDiagonal;
  double         *sent; /* in kernel memory: the values of the ghost rows, then those that other ranks send */
} FathomAssembly;

/* Collective. Sets B, a matrix of any type with the sizes of the two spaces, to zero with their pattern. */
FATHOM_INTERN PetscErrorCode AssemblyBegin(const FathomGhosted *rows, const FathomGhosted *columns, PetscBool across,
                                           Mat B, FathomAssembly *assembly);
/* Adds the matrices of the cells in the slots first to end - 1. In single precision, D must have its rounded copy. */
FATHOM_INTERN PetscErrorCode AssemblyAdd(const FathomAssembly *assembly, const FathomElementTerm *term,
                                         PetscBool symmetric, PetscInt first, PetscInt end, FathomScratch *scratch);
/* Adds one matrix of a space's reference cell, by rows, times a size for each place in its batches. Both are on the host. */
FATHOM_INTERN PetscErrorCode AssemblyAddScaled(const FathomAssembly *assembly, const FathomElementTerm *term,
                                               const PetscReal matrix[], const PetscReal sizes[]);
/* Adds what other ranks have sent. */
FATHOM_INTERN PetscErrorCode AssemblyReceive(const FathomAssembly *assembly);
/* Collective. */
FATHOM_INTERN PetscErrorCode AssemblyEnd(FathomAssembly *assembly);
