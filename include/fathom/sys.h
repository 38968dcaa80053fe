/* Registration, and what all of Fathom's classes share. */
#pragma once

#include <petscsys.h>
#include <fathom/config.h>

#ifdef __cplusplus
  #define FATHOM_EXTERN extern "C" __attribute__((visibility("default")))
#else
  #define FATHOM_EXTERN extern __attribute__((visibility("default")))
#endif

#define FATHOM_NEEDS_REAL "needs a PETSc with real scalars; with complex ones, Fathom has only the dense solver cyclic"

/*E
  FathomPrecision - The precision in which an operator is stored and applied

  Values:
+ `FATHOM_PRECISION_DOUBLE` - IEEE double precision, as `PetscScalar`
- `FATHOM_PRECISION_SINGLE` - IEEE single precision

  Level: intermediate
E*/
typedef enum { FATHOM_PRECISION_DOUBLE, FATHOM_PRECISION_SINGLE } FathomPrecision;
FATHOM_EXTERN const char *const FathomPrecisions[];

FATHOM_EXTERN PetscErrorCode FathomRegisterAll(void);
FATHOM_EXTERN PetscErrorCode FathomKokkosInitialize(void);
