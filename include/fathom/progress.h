/* How a program follows a long computation, and stops it. */
#pragma once

#include <fathom/sys.h>

/*S
  FathomProgressFn - A function that hears how far a computation has come, and may stop it

  Calling Sequence:
+ stage - what is being counted, such as "Newton steps"; or `NULL` if the call only offers to stop
. done  - how many of those are done
. total - how many there are at most, or 0 if that is not known
. stop  - false on entry; set it on any rank to end the computation
- ctx   - the context

  Level: intermediate

.seealso: `FathomProgressSet()`
S*/
typedef PetscErrorCode FathomProgressFn(const char stage[], PetscInt done, PetscInt total, PetscBool *stop, void *ctx);

FATHOM_EXTERN PetscErrorCode FathomProgressSet(MPI_Comm comm, FathomProgressFn *function, void *ctx);
