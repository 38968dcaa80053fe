/* Counter-based normal random numbers: each is a function of its address, and so the same on any number of ranks. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

/*E
  FathomStream - The use of a set of random numbers. Streams with the same seed are independent of each other

  Values:
+ `FATHOM_STREAM_USER`      - left to the application
. `FATHOM_STREAM_PRIOR`     - the noise behind `FathomPriorSample()`
. `FATHOM_STREAM_ESTIMATOR` - the noise behind `FathomPriorComputeVariance()`
. `FATHOM_STREAM_PROBE`     - the starting vectors of eigensolvers, and the directions of derivative checks
. `FATHOM_STREAM_NOISE`     - the noise of synthetic observations
- `FATHOM_STREAM_CHAIN`     - the proposals of a `FathomSampler`

  Level: intermediate

.seealso: `FathomRandomFill()`, `FathomRandomFillVec()`
E*/
typedef enum {
  FATHOM_STREAM_USER,
  FATHOM_STREAM_PRIOR,
  FATHOM_STREAM_ESTIMATOR,
  FATHOM_STREAM_PROBE,
  FATHOM_STREAM_NOISE,
  FATHOM_STREAM_CHAIN
} FathomStream;

/* The address of one vector of numbers. */
typedef struct {
  PetscInt64   seed;
  FathomStream stream;
  PetscInt     index;
} FathomDraw;

/* Standard normal numbers. `index` counts the vectors of a stream; `first` is the place in that vector. */
FATHOM_EXTERN PetscErrorCode FathomRandomFill(PetscInt64 seed, FathomStream stream, PetscInt index, PetscInt64 first,
                                              PetscInt n, PetscReal values[]);
/* x is a global Vec of dm. If dm is NULL, an entry's place is its global index. */
FATHOM_EXTERN PetscErrorCode FathomRandomFillVec(PetscInt64 seed, FathomStream stream, PetscInt index, DM dm, Vec x);
