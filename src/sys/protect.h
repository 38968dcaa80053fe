/*
  A test mode in which a host behaves like a device. Kernel memory faults when the host touches it, the memory of
  PetscMalloc() faults inside a kernel, and new kernel memory is NaN. Other host memory, such as the stack, is not covered.
*/
#pragma once

#include "src/sys/sys.h"

/* It lasts until PetscFinalize(). */
FATHOM_INTERN PetscErrorCode FathomProtectStart(void);
FATHOM_INTERN PetscBool      FathomProtects(void);

/* Kernel memory, or NULL if there is not so much. */
FATHOM_INTERN void *FathomProtectMalloc(size_t bytes);
FATHOM_INTERN void  FathomProtectFree(void *block);
/* Whether a pointer lies in that memory. */
FATHOM_INTERN PetscBool FathomProtectHolds(const void *pointer);

/* Outside the mode these do nothing. A copy may touch both memories. */
FATHOM_INTERN void FathomProtectEnterKernel(const char name[]);
FATHOM_INTERN void FathomProtectEnterCopy(void);
FATHOM_INTERN void FathomProtectLeaveKernel(void);
