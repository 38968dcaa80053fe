/* The public random numbers. */
#include "src/fem/keys.h"
#include "src/fem/numbering.h"

/*@
  FathomRandomFill - Gives a run of standard normal numbers from a vector of them that has no end

  Not Collective

  Input Parameters:
+ seed   - any number
. stream - what the numbers are for
. index  - which vector of that stream, from 0
. first  - the place of the first number in the vector, such as the index of an observation
- n      - how many numbers

  Output Parameter:
. values - the numbers, on the host

  Level: intermediate

  Note:
  A number depends on the seed, the stream, the index and its place alone, so ranks may draw any parts in any order.

.seealso: `FathomStream`, `FathomRandomFillVec()`
@*/
PetscErrorCode FathomRandomFill(PetscInt64 seed, FathomStream stream, PetscInt index, PetscInt64 first, PetscInt n,
                                PetscReal values[])
{
  const FathomDraw draw = {seed, stream, index};
  PetscReal       *kernel;

  PetscFunctionBegin;
  PetscCall(DrawCheck(PETSC_COMM_SELF, draw));
  PetscCheck(n >= 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "The number of values is negative");
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscAssertPointer(values, 6);
  PetscCall(KernelMalloc(n * sizeof(PetscReal), &kernel));
  PetscCall(DrawArray(draw, n, NULL, first, 1, kernel));
  PetscCall(CopyToHost(values, kernel, n * sizeof(PetscReal)));
  PetscCall(KernelFree(&kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomRandomFillVec - Fills a vector with independent standard normal numbers that no partition changes

  Collective

  Input Parameters:
+ seed   - any number
. stream - what the numbers are for
. index  - which vector of that stream, from 0
- dm     - the `DM` of which `x` is a global vector, or `NULL`

  Output Parameter:
. x - the vector

  Level: intermediate

  Notes:
  On a `DMPLEX` with one Lagrange field, an entry depends on the position of its node and on its component; the positions
  are read at the first call. On a `DMDA` it depends on its natural index.

  With any other `DM`, or none, entry i is the number at place i of `FathomRandomFill()`, so the vector is as independent
  of the ranks as its numbering is.

.seealso: `FathomStream`, `FathomRandomFill()`, `FathomPriorSample()`
@*/
PetscErrorCode FathomRandomFillVec(PetscInt64 seed, FathomStream stream, PetscInt index, DM dm, Vec x)
{
  const uint64_t *keys;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(x, VEC_CLASSID, 5);
  if (dm) {
    PetscInt n, expected;

    PetscValidHeaderSpecific(dm, DM_CLASSID, 4);
    PetscCall(DMCountOwned_Internal(dm, &expected));
    PetscCall(VecGetLocalSize(x, &n));
    PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)x), PETSC_ERR_ARG_SIZ,
                            n == expected ? NULL : "The vector is not a global vector of the DM"));
  }
  PetscCall(DMGetKeys_Internal(dm, &keys));
  PetscCall(DrawVec((FathomDraw){seed, stream, index}, keys, 1, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
