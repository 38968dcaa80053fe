/*
  The steps of a multigrid cycle on arrays of one precision. A host runs each at once. A device, which a small kernel
  costs as much as a large one, holds them back and runs as many as it can in one launch: those whose rows need nothing
  from each other's neighbours, or any that are small enough for one team.
*/
#pragma once

#include "src/linalg/operator.h"

#define FATHOM_QUEUE_LENGTH 24

/* The most rows of a dense matrix in a step. */
#define FATHOM_QUEUE_DENSE_LIMIT 256

typedef enum {
  FATHOM_STEP_SUMS,
  FATHOM_STEP_SPARSE,
  FATHOM_STEP_DENSE,
  FATHOM_STEP_LOAD,
  FATHOM_STEP_STORE
} FathomStepKind;

/* Kernels take this by value. Loads and stores multiply `in` by the gain. */
typedef struct {
  FathomStepKind   kind;
  PetscInt         n;
  FathomRelaxation relaxation;
  const PetscInt  *starts;
  const int32_t   *columns;
  const void      *values, *in;
  void            *sums, *out; /* the first is a product that is ready, and is left zero; or NULL for none */
} FathomStep;

/* It starts with the precision set and all else zero. Its arrays are not to be touched until it has been flushed. */
typedef struct {
  FathomPrecision  precision;
  PetscBool        bundled; /* its arrays are bundles, whose steps are large enough to run at once */
  PetscReal        size;    /* of what was loaded, if the host knows it */
  const PetscReal *largest; /* the same in kernel memory, if not */
  int              n, shift;
  PetscBool        coupled, large; /* whether a step reads other rows of another's, and whether one team is too few */
  FathomStep       steps[FATHOM_QUEUE_LENGTH];
} FathomQueue;

/* Whether steps are held back, under the present UseHost(). */
FATHOM_INTERN PetscErrorCode QueueDefers(PetscBool *defers);
FATHOM_INTERN PetscErrorCode QueueFlush(FathomQueue *queue);

/* Collective. The relaxation with the product of v, which may pass through `work`. */
FATHOM_INTERN PetscErrorCode QueueRelax(FathomQueue *queue, FathomOperator op, PetscBool transpose,
                                        const FathomRelaxation *step, const void *v, void *work, void *y);
/* y = gain w b, where a NULL w stands for ones. y may be b. */
FATHOM_INTERN PetscErrorCode QueueWeigh(FathomQueue *queue, PetscInt n, PetscReal gain, const void *w, const void *b,
                                        void *y);
/* y = gain A v, for a square matrix in double precision, by columns. Only for a queue that defers. */
FATHOM_INTERN PetscErrorCode QueueMultDense(FathomQueue *queue, PetscInt n, PetscReal gain, const PetscScalar A[],
                                            const void *v, void *y);

/*
  Collective. y is x times a power of two that brings it near 1. The caller may have set queue->size to any norm of x. If
  not, one rank of a device finds the size in `scratch`, and leaves the host's at 0.
*/
FATHOM_INTERN PetscErrorCode QueueLoad(FathomQueue *queue, MPI_Comm comm, PetscInt n, const PetscScalar x[],
                                       FathomScratch *scratch, void *y);
/* y = gain x, without that power. It is infinite if what was loaded was not finite. */
FATHOM_INTERN PetscErrorCode QueueStore(FathomQueue *queue, PetscInt n, PetscReal gain, const void *x, PetscScalar y[]);

/* queue.kokkos.cxx */
FATHOM_INTERN PetscErrorCode QueueLaunch(const FathomQueue *queue);
