/* Tells whether a result is out of date. */
#pragma once

#include <petsc/private/hashtable.h>
#include "src/sys/sys.h"

/* A 64-bit digest of the identities and states of the objects that a result was computed from. 0 means no result. */
typedef PetscHash64_t FathomStamp;

/* The object may be NULL. */
static inline FathomStamp StampAdd(FathomStamp stamp, const void *object)
{
  const struct _p_PetscObject *header = (const struct _p_PetscObject *)object;

  stamp = PetscHash_UInt64_64(stamp + (FathomStamp)(header ? header->id : 0));
  return PetscHash_UInt64_64(stamp + (FathomStamp)(header ? header->state : 0));
}
