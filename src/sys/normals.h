/* Standard normal numbers as a function of their address. */
#pragma once

#include <fathom/random.h>
#include <stdint.h>
#include "src/sys/memory.h"

/* Raises an error on comm unless the generator has a counter for the draw. */
FATHOM_INTERN PetscErrorCode DrawCheck(MPI_Comm comm, FathomDraw draw);

/* Each of n keys gives `width` consecutive values. The arrays are in kernel memory; NULL keys count up from `first`. */
FATHOM_INTERN PetscErrorCode DrawArray(FathomDraw draw, PetscInt n, const uint64_t keys[], PetscInt64 first,
                                       PetscInt width, PetscReal values[]);
/* The same for this rank's entries of x, where NULL keys are the global indices. */
FATHOM_INTERN PetscErrorCode DrawVec(FathomDraw draw, const uint64_t keys[], PetscInt width, Vec x);

/* A key that depends on both words, and on their order. */
FATHOM_INTERN uint64_t KeyMix(uint64_t a, uint64_t b);
