/*
  A test mode in which a host behaves like a device. Kernel memory faults when the host touches it, the memory of
  PetscMalloc() faults inside a kernel, and new kernel memory is NaN. Other host memory, such as the stack, is not covered.
*/
#pragma once

#include "src/sys/sys.h"

/* It lasts until PetscFinalize(). */
FATHOM_INTERN PetscErrorCode ProtectStart(void);
FATHOM_INTERN PetscBool      Protects(void);

/* While this is on, PetscMalloc() gives memory that stays open inside a kernel. */
FATHOM_INTERN void ProtectExempt(PetscBool exempt);

/* Kernel memory, or NULL if there is not so much. */
FATHOM_INTERN void *ProtectMalloc(size_t bytes);
FATHOM_INTERN void  ProtectFree(void *block);
/* Whether a pointer lies in that memory. */
FATHOM_INTERN PetscBool ProtectHolds(const void *pointer);

/* Outside the mode these do nothing. A copy may touch both memories. */
FATHOM_INTERN void ProtectEnterKernel(const char name[]);
FATHOM_INTERN void ProtectEnterCopy(void);
FATHOM_INTERN void ProtectLeaveKernel(void);
