/* Disjoint sets of numbers. Each number leads to a smaller one of its set, and the smallest to itself. */
#pragma once

#include "src/sys/sys.h"

static inline PetscInt SetsFind(PetscInt sets[], PetscInt i)
{
  for (; sets[i] != i; i = sets[i]) sets[i] = sets[sets[i]];
  return i;
}

/* Says whether they were apart. */
static inline PetscBool SetsUnite(PetscInt sets[], PetscInt i, PetscInt j)
{
  i                    = SetsFind(sets, i);
  j                    = SetsFind(sets, j);
  sets[PetscMax(i, j)] = PetscMin(i, j);
  return (PetscBool)(i != j);
}
