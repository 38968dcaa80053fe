/* Recycles kernel memory for hypre, whose set-up would else ask a card's driver for thousands of arrays. */
#pragma once

#include "src/sys/memory.h"

/* Bounds the bytes that wait for a new use, and gives back those beyond it. With 0, nothing is recycled. */
FATHOM_INTERN PetscErrorCode AMGPoolSetLimit(PetscReal bytes);
FATHOM_INTERN PetscErrorCode AMGPoolMalloc(size_t bytes, void **block);
/* The block may be NULL. Kernels that are still at work on it must be in the stream of its next user. */
FATHOM_INTERN PetscErrorCode AMGPoolFree(void *block);
/* Gives back every block, in use or not. */
FATHOM_INTERN PetscErrorCode AMGPoolFinalize(void);
