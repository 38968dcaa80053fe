/*
  Kernel memory: that of Kokkos' default execution space, on a device or on the host. C code holds pointers to it and
  hands them to kernels, but never dereferences them.
*/
#pragma once

#include <petscvec.h>
#include "src/sys/sys.h"

/* The kind of kernel memory. It is PETSC_MEMTYPE_DEVICE also on a host that keeps it apart, by -fathom_memory_separate. */
FATHOM_INTERN PetscMemType KernelMemType(void);
/* Whether PETSc can work on kernel memory. If not, all that passes between the two goes through the host. */
FATHOM_INTERN PetscBool SharesMemoryWithPETSc(void);

/*
  While this is set, kernel memory is the host's, and For() and Reduce() run there: it serves problems that are too small
  for a device. An array must be used as it was allocated. Returns the previous setting.
*/
FATHOM_INTERN PetscBool UseHost(PetscBool host);
FATHOM_INTERN PetscBool UsesHost(void);
/* PetscCall() under that setting, which an error restores too. */
#define CallOn(host, call)                                                                                             \
  do {                                                                                                                 \
    const PetscBool      before_ = UseHost(host);                                                                      \
    const PetscErrorCode code_   = (call);                                                                             \
                                                                                                                       \
    UseHost(before_);                                                                                                  \
    PetscCall(code_);                                                                                                  \
  } while (0)

/* Reads the options of kernel memory, once for each PetscInitialize(). */
FATHOM_INTERN PetscErrorCode MemorySetFromOptions(void);

/* Calls a function that frees kernel memory at the end of PETSc and at that of Kokkos, which come in either order. */
FATHOM_INTERN PetscErrorCode RegisterKernelFinalize(PetscErrorCode (*finalize)(void));

/* The second argument is the address of a pointer. Zero bytes give NULL. The contents are undefined. */
FATHOM_INTERN PetscErrorCode KernelMalloc(size_t bytes, void *pointer);
/* The same, but gives NULL instead of an error when memory runs out. */
FATHOM_INTERN PetscErrorCode KernelTryMalloc(size_t bytes, void *pointer);
/* What is free on the device, within the limit of FathomMemorySetLimit(). On a host without a limit it is SIZE_MAX. */
FATHOM_INTERN PetscErrorCode MemoryAvailable(size_t *bytes);
/* Gives the pages of freed arrays back to the system. malloc() keeps them, though later arrays may not fit into them. */
FATHOM_INTERN void MemoryTrim(void);
/* Allocates and fills from host memory. */
FATHOM_INTERN PetscErrorCode KernelMallocCopy(size_t bytes, const void *host, void *pointer);
/* Allocates, and lends the host an array to fill: the same one where it can write there. KernelEndFill() takes that back. */
FATHOM_INTERN PetscErrorCode KernelBeginFill(size_t bytes, void *pointer, void *hostPointer);
FATHOM_INTERN PetscErrorCode KernelEndFill(size_t bytes, void *kernel, void *hostPointer);
/* KernelMallocCopy(), with or without the filling, for a passing copy of one of PETSc's arrays. Like that, it counts towards no limit. */
FATHOM_INTERN PetscErrorCode KernelStage(size_t bytes, const void *host, void *pointer);
/* Takes the address of a pointer, which may be NULL, and clears it. */
FATHOM_INTERN PetscErrorCode KernelFree(void *pointer);
FATHOM_INTERN PetscErrorCode KernelMemzero(void *kernel, size_t bytes);
FATHOM_INTERN PetscErrorCode KernelMemcpy(void *kernel, const void *source, size_t bytes);
FATHOM_INTERN PetscErrorCode CopyFromHost(void *kernel, const void *host, size_t bytes);
FATHOM_INTERN PetscErrorCode CopyToHost(void *host, const void *kernel, size_t bytes);
/* Waits for the kernels launched so far. */
FATHOM_INTERN PetscErrorCode KernelFence(void);

/* Kernel memory that is kept between uses and grows on demand, which loses its contents. Free `data` when done. */
typedef struct {
  void  *data;
  size_t bytes;
} FathomScratch;

FATHOM_INTERN PetscErrorCode ScratchReserve(FathomScratch *scratch, size_t bytes);

typedef enum { FATHOM_READ, FATHOM_WRITE, FATHOM_READ_WRITE } FathomAccess;

/* The entries of a Vec in kernel memory: its own array where that lies there, else a staged copy. */
typedef struct {
  PetscScalar *values;
  PetscScalar *array; /* as PETSc gave it */
  Vec          vec;
  FathomAccess access;
} FathomVecView;

/* Whether views of a Vec would be copies, unless under UseHost(). */
FATHOM_INTERN PetscErrorCode VecIsForHost_Internal(Vec vec, PetscBool *host);
FATHOM_INTERN PetscErrorCode VecGetView_Internal(Vec vec, FathomAccess access, FathomVecView *view);
FATHOM_INTERN PetscErrorCode VecRestoreView_Internal(FathomVecView *view);
