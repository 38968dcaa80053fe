/*
  Kernel memory: that of Kokkos' default execution space, on a device or on the host. C code holds pointers to it and
  hands them to kernels, but never dereferences them.
*/
#pragma once

#include <petscvec.h>
#include "src/sys/sys.h"

/* The kind of kernel memory. It is PETSC_MEMTYPE_DEVICE also on a host that keeps it apart, by FathomMemorySetSeparate(). */
FATHOM_INTERN PetscMemType FathomMemType(void);
/* Whether PETSc can work on kernel memory. If not, all that passes between the two goes through the host. */
FATHOM_INTERN PetscBool FathomPetscSharesMemory(void);

/*
  While this is set, kernel memory is the host's, and For() and Reduce() run there: it serves problems that are too small
  for a device. An array must be used as it was allocated. Returns the previous setting.
*/
FATHOM_INTERN PetscBool FathomUseHost(PetscBool host);
FATHOM_INTERN PetscBool FathomUsesHost(void);
/* PetscCall() under that setting, which an error restores too. */
#define FathomCallOn(host, call)                                                                                       \
  do {                                                                                                                 \
    const PetscBool      before_ = FathomUseHost(host);                                                                \
    const PetscErrorCode code_   = (call);                                                                             \
                                                                                                                       \
    FathomUseHost(before_);                                                                                            \
    PetscCall(code_);                                                                                                  \
  } while (0)

/* Reads the options of kernel memory, once for each PetscInitialize(). */
FATHOM_INTERN PetscErrorCode FathomMemorySetFromOptions(void);

/* Calls a function that frees kernel memory at the end of PETSc and at that of Kokkos, which come in either order. */
FATHOM_INTERN PetscErrorCode FathomRegisterKernelFinalize(PetscErrorCode (*finalize)(void));

/* The second argument is the address of a pointer. Zero bytes give NULL. The contents are undefined. */
FATHOM_INTERN PetscErrorCode FathomMalloc(size_t bytes, void *pointer);
/* The same, but gives NULL instead of an error when memory runs out. */
FATHOM_INTERN PetscErrorCode FathomTryMalloc(size_t bytes, void *pointer);
/* What is free on the device, within the limit of FathomMemorySetLimit(). On a host without a limit it is SIZE_MAX. */
FATHOM_INTERN PetscErrorCode FathomMemoryAvailable(size_t *bytes);
/* Allocates and fills from host memory. */
FATHOM_INTERN PetscErrorCode FathomMallocCopy(size_t bytes, const void *host, void *pointer);
/* The same, with or without the filling, for a passing copy of one of PETSc's arrays. Like that, it counts towards no limit. */
FATHOM_INTERN PetscErrorCode FathomStage(size_t bytes, const void *host, void *pointer);
/* Takes the address of a pointer, which may be NULL, and clears it. */
FATHOM_INTERN PetscErrorCode FathomFree(void *pointer);
FATHOM_INTERN PetscErrorCode FathomMemzero(void *kernel, size_t bytes);
FATHOM_INTERN PetscErrorCode FathomMemcpy(void *kernel, const void *source, size_t bytes);
FATHOM_INTERN PetscErrorCode FathomCopyFromHost(void *kernel, const void *host, size_t bytes);
FATHOM_INTERN PetscErrorCode FathomCopyToHost(void *host, const void *kernel, size_t bytes);
/* Waits for the kernels launched so far. */
FATHOM_INTERN PetscErrorCode FathomFence(void);

/* Kernel memory that is kept between uses and grows on demand, which loses its contents. Free `data` when done. */
typedef struct {
  void  *data;
  size_t bytes;
} FathomScratch;

FATHOM_INTERN PetscErrorCode FathomScratchReserve(FathomScratch *scratch, size_t bytes);

typedef enum { FATHOM_READ, FATHOM_WRITE, FATHOM_READ_WRITE } FathomAccess;

/* The entries of a Vec in kernel memory: its own array where that lies there, else a staged copy. */
typedef struct {
  PetscScalar *values;
  PetscScalar *array; /* as PETSc gave it */
  Vec          vec;
  FathomAccess access;
} FathomVecView;

/* Whether views of a Vec would be copies, unless under FathomUseHost(). */
FATHOM_INTERN PetscErrorCode FathomVecIsForHost(Vec vec, PetscBool *host);
FATHOM_INTERN PetscErrorCode FathomVecGetView(Vec vec, FathomAccess access, FathomVecView *view);
FATHOM_INTERN PetscErrorCode FathomVecRestoreView(FathomVecView *view);
