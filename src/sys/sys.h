/* What every source file of the library needs. */
#pragma once

#include <fathom/sys.h>
#include <petsc/private/petscimpl.h>
#include "src/sys/versions.h"

#ifdef __cplusplus
  #define FATHOM_INTERN extern "C" __attribute__((visibility("hidden")))
#else
  #define FATHOM_INTERN extern __attribute__((visibility("hidden")))
#endif

/* Not every PETSc has these variables. With weak references Fathom loads into the wrong one, and can say so. */
#if PetscDefined(USE_DEBUG)
  #pragma weak petscstack
#endif
#if PetscDefined(HAVE_KOKKOS)
  #pragma weak PetscKokkosExecutionSpacePtr
#endif

/* Prints the reason and returns an error unless the process runs the PETSc that Fathom was built for. */
FATHOM_INTERN PetscErrorCode CheckPETSc(void);

static inline size_t SizeOfPrecision(FathomPrecision precision)
{
  return precision == FATHOM_PRECISION_SINGLE ? sizeof(float) : sizeof(double);
}

/* The power of two that brings size into [1/2, 1), or 1 if size is zero or not finite. Scaling by it is exact. */
FATHOM_INTERN PetscReal UnitScale(PetscReal size);

/* Collective. If any rank passes a message, all raise the error of the lowest such rank; the others pass NULL or "". */
FATHOM_INTERN PetscErrorCode CheckAllRanks(MPI_Comm comm, PetscErrorCode code, const char message[]);

/* PetscCall() of both, but `release` also runs if `call` fails: an interpreter goes on after input has been refused. */
#define CallThenRelease(call, release)                                                                                 \
  do {                                                                                                                 \
    const PetscErrorCode status_ = (call);                                                                             \
    PetscCall(release);                                                                                                \
    PetscCall(status_);                                                                                                \
  } while (0)

/* Room for a message to CheckAllRanks(). */
#define FATHOM_MESSAGE_LENGTH 1024

/* A container that counts the references to a plain struct, and calls destroy on it after the last. */
FATHOM_INTERN PetscErrorCode HandleCreate(MPI_Comm comm, void *data, PetscCtxDestroyFn *destroy,
                                          PetscContainer *handle);

/* Positive and finite, and so not a NaN. */
static inline PetscBool IsPositive(PetscReal x)
{
  return x > 0 && x <= PETSC_MAX_REAL ? PETSC_TRUE : PETSC_FALSE;
}
