/*
  What the files that see the single-precision hypre share. That library is linked statically with its symbols hidden, so
  it has its own state beside the double-precision hypre that PETSc may hold; petschypre.h must never be included here.
*/
#pragma once

#include "pc/amgsingle/boomeramg.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

  #include "pc/amgsingle/blocks.h"
  #pragma GCC diagnostic push
  #pragma GCC diagnostic ignored "-Wunused-parameter"
  #pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  #include <_hypre_parcsr_ls.h>
  #pragma GCC diagnostic pop

  #if !defined(HYPRE_SINGLE) || defined(HYPRE_BIGINT)
    #error "These are not the headers of a single-precision hypre with 32-bit local indices: check FATHOM_HYPRE_DIR"
  #endif

/* hypre's error flag is sticky: every function returns it. */
  #define CallHypre(call)                                                                                              \
    do {                                                                                                               \
      const HYPRE_Int flag_ = (call);                                                                                  \
      (void)HYPRE_ClearAllErrors();                                                                                    \
      PetscCheck(!flag_, PETSC_COMM_SELF, PETSC_ERR_LIB, "hypre's error %d in %s", (int)flag_, #call);                 \
    } while (0)

/* For a call that touches arrays which Fathom's kernels touch too: on a device, hypre has a stream of its own. */
  #define RunHypre(call)                                                                                               \
    do {                                                                                                               \
      PetscCall(KernelFence());                                                                                        \
      CallHypre(call);                                                                                                 \
      PetscCall(AMGRuntimeFence());                                                                                    \
    } while (0)

/* A hierarchy, and the one of its gathered level. */
enum { STAGES = 2 };

struct _n_BoomerAMG {
  MPI_Comm             outer, comm; /* hypre chooses its own tags, so it gets a communicator to itself */
  AMGParameters        parameters;
  HYPRE_Solver         solver;
  hypre_ParCSRMatrix  *A;
  hypre_ParVector     *b, *x, **vectors;
  PetscInt             nVectors;
  PetscReal            scale;
  hypre_ParCSRMatrix **transposes[STAGES]; /* of the levels, once they are needed */
};

/* NULL on the ranks that take no part in the stage. */
static inline hypre_ParAMGData *Stage(BoomerAMG amg, int stage)
{
  hypre_ParAMGData *data = (hypre_ParAMGData *)amg->solver;

  return stage && data ? (hypre_ParAMGData *)hypre_ParAMGDataCoarseSolver(data) : data;
}

static inline float *Entries(hypre_ParVector *v)
{
  return hypre_VectorData(hypre_ParVectorLocalVector(v));
}

static inline AMGBlock Block(const hypre_CSRMatrix *A)
{
  return (AMGBlock){hypre_CSRMatrixNumRows(A), hypre_CSRMatrixI(A), hypre_CSRMatrixJ(A), hypre_CSRMatrixData(A)};
}

/* Starts hypre, and gives its global settings the values of this hierarchy. */
FATHOM_INTERN PetscErrorCode AMGRuntimeSelect(BoomerAMG amg);
/* Waits for hypre's kernels. */
FATHOM_INTERN PetscErrorCode AMGRuntimeFence(void);
FATHOM_INTERN PetscErrorCode AMGRestoreLostRows(BoomerAMG amg, Mat A, BoomerAMGInfo *info);
/* Turns the cycle into its transpose, and back. */
FATHOM_INTERN void AMGTransposeCycle(BoomerAMG amg);

#endif
