/*
  A growing set of vectors, as columns in the memory of the kernels that suit them. Unlike so many Vecs it has no copy on
  the host, and a device takes the products with all of them, or their combination, in one launch.
*/
#pragma once

#include "src/sys/memory.h"

/* The columns of one allocation */
#define FATHOM_STORE_SLAB 4

/* It starts as zero, but for `rounds`. */
typedef struct {
  PetscBool     rounds; /* a host keeps the columns in single precision, each times a power of two */
  PetscReal    *units;  /* those, if it does; else NULL */
  PetscInt      rows, nSlabs;
  PetscBool     onHost;
  void        **slabs;
  FathomScratch sums;
} FathomStore;

FATHOM_INTERN PetscErrorCode StoreReset(FathomStore *store);
/* Collective. Column j = scale x. The store grows to hold it. */
FATHOM_INTERN PetscErrorCode StoreSet(FathomStore *store, PetscInt j, PetscReal scale, Vec x);
/* Collective. The products of x with the n columns from `first` and then with `extra`, which may be NULL. */
FATHOM_INTERN PetscErrorCode StoreDot(FathomStore *store, PetscInt first, PetscInt n, Vec extra, Vec x,
                                      PetscReal dots[]);
/* y = beta x + the combination of n > 0 columns from `first`. x may be y, or NULL for zero. */
FATHOM_INTERN PetscErrorCode StoreCombine(const FathomStore *store, PetscInt first, PetscInt n,
                                          const PetscReal coefficients[], PetscReal beta, Vec x, Vec y);
