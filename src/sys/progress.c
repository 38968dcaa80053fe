/* The one function of a process that follows its long computations. */
#include "src/sys/progress.h"
#include <fathom/progress.h>

static struct {
  FathomProgressFn *function;
  void             *ctx;
  PetscMPIInt       size;
} listener;

/*@C
  FathomProgressSet - Sets the function that follows inversions, and that may stop them

  Collective

  Input Parameters:
+ comm     - all ranks that compute together, in any number of groups
. function - the function, or `NULL` for none
- ctx      - its context

  Level: intermediate

  Notes:
  It is called at each forward solve, step in time and Hessian product, and as the stages of a study advance.

  If it asks to stop, the computation ends on all ranks with the error `PETSC_ERR_SIG`. It writes no results, and its
  checkpoints stay valid. Its objects can then only be destroyed. The groups of an ensemble stop only where they all meet:
  between stages, and between the rounds of Markov chains. So the function must keep asking.

.seealso: `FathomProgressFn`, `FathomStudySolve()`
@*/
PetscErrorCode FathomProgressSet(MPI_Comm comm, FathomProgressFn *function, void *ctx)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &listener.size));
  listener.function = function;
  listener.ctx      = ctx;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProgressReport(MPI_Comm comm, const char stage[], PetscInt done, PetscInt total)
{
  PetscBool   stop = PETSC_FALSE;
  PetscMPIInt size;

  PetscFunctionBegin;
  if (!listener.function) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallBack("FathomProgressFn", listener.function(stage, done, total, &stop, listener.ctx));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size < listener.size) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_C_BOOL, MPI_LOR, comm));
  PetscCheck(!stop, comm, PETSC_ERR_SIG, "The computation was stopped");
  PetscFunctionReturn(PETSC_SUCCESS);
}
