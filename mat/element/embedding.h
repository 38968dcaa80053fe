/* The interpolation from a lower degree on the same mesh, and its transpose, cell by cell and without a matrix. */
#pragma once

#include "mat/element/element.h"
#include "src/linalg/operator.h"

/* A sparse table by rows, in kernel memory. Kernels take this by value. */
typedef struct {
  int  *starts, *nodes;
  void *values[2]; /* by precision */
} FathomNodeTable;

/* Each owned dof of the higher degree is left to the first cell that has it. */
typedef struct {
  uint8_t        *owners;    /* in kernel memory, [batch][entry]: a bit for each lane whose cell that is */
  FathomNodeTable tables[2]; /* the lower basis at the higher nodes, and its transpose */
} FathomEmbeddedField;

typedef struct _n_FathomEmbedding *FathomEmbedding;
struct _n_FathomEmbedding {
  FathomGhosted       coarse;
  FathomSpace         fine;
  FathomEmbeddedField fields[FATHOM_MAX_FIELDS];
  FathomSchedule      schedule;
  FathomScratch       scratch;
  PetscInt64          entries; /* that the matrix would have on this rank */
};

/* Collective. Also creates the set of the owned dofs of `fine` to which the interpolation copies a value. */
FATHOM_INTERN PetscErrorCode EmbeddingCreate(DM coarse, DM fine, PetscBT *copies, FathomEmbedding *embedding);
FATHOM_INTERN PetscErrorCode EmbeddingDestroy(FathomEmbedding *embedding);
/* It borrows the embedding, and takes only steps without weights. */
FATHOM_INTERN PetscErrorCode EmbeddingCreateOperator(FathomEmbedding embedding, PetscBool transpose,
                                                     FathomPrecision precision, FathomOperator *op);

/* embedding.kokkos.cxx. Collective. y += alpha P x, or its transpose, for one column or for a bundle. */
FATHOM_INTERN PetscErrorCode EmbeddingAdd(FathomEmbedding embedding, FathomPrecision precision, PetscBool transpose,
                                          PetscBool bundled, PetscReal alpha, const void *x, void *y);
