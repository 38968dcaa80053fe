/* What the model needs of its parts beyond their public interfaces. */
#pragma once

#include <fathom/model.h>
#include <petsc/private/hashtable.h>
#include "src/sys/object.h"

/* A 64-bit digest of the identities and states of the objects that a result was computed from. 0 means no result. */
typedef PetscHash64_t FathomStamp;

/* The object may be NULL. */
static inline FathomStamp FathomStampAdd(FathomStamp stamp, const void *object)
{
  const struct _p_PetscObject *header = (const struct _p_PetscObject *)object;

  stamp = PetscHash_UInt64_64(stamp + (FathomStamp)(header ? header->id : 0));
  return PetscHash_UInt64_64(stamp + (FathomStamp)(header ? header->state : 0));
}

/* These add all that bears on the cost. */
FATHOM_INTERN FathomStamp FathomPDEStamp(FathomStamp stamp, FathomPDE pde);
FATHOM_INTERN FathomStamp FathomMisfitStamp(FathomStamp stamp, FathomMisfit misfit);

/* Of a PDE that is set up. */
FATHOM_INTERN PetscBool FathomPDEIsLinear(FathomPDE pde);
FATHOM_INTERN PetscBool FathomPDEHasSecondDerivatives(FathomPDE pde);
/* Frees all blocks but the Jacobian, until they are next needed. */
FATHOM_INTERN PetscErrorCode FathomPDEReleaseBlocks(FathomPDE pde);

/* How much a linear solve may spare. Zeros ask for the solver's own tolerance, from a zero guess. */
typedef struct {
  PetscReal rtol; /* will do, if it is looser than that; it is relative to the right-hand side */
  PetscBool warm; /* the result holds a guess */
} FathomEffort;

/* Collective. FathomPDESolve() and FathomPDESolveLinearized() with that effort, on a PDE that is set up. */
FATHOM_INTERN PetscErrorCode FathomPDESolve_Private(FathomPDE pde, Vec m, FathomEffort effort, Vec u,
                                                    PetscBool *converged);
FATHOM_INTERN PetscErrorCode FathomPDESolveLinearized_Private(FathomPDE pde, const FathomPDEPoint *point,
                                                              PetscBool transpose, FathomEffort effort, Vec b, Vec x,
                                                              PetscBool *converged);

/* alpha B x for a block B other than the Jacobian, or with its transpose. */
typedef struct {
  FathomBlock block;
  PetscBool   transpose;
  PetscReal   alpha;
  Vec         x;
} FathomBlockProduct;

/* Collective. Adds up to three products to y, in one pass where the PDE can. The first has the state and the parameter. */
FATHOM_INTERN PetscErrorCode FathomPDEAddProducts_Private(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                                                          const FathomBlockProduct products[], Vec y);

/* Collective. Refuses data that were made as zeros, and that nobody has written to since. */
FATHOM_INTERN PetscErrorCode FathomMisfitCheckFilled(FathomMisfit misfit);
/* Collective. Twice the misfit if every residual were one standard deviation: the number of data, or a field's volume. */
FATHOM_INTERN PetscErrorCode FathomMisfitGetWeight(FathomMisfit misfit, PetscReal *weight);
/* Collective. Refuses a state that the misfit was not made for. */
FATHOM_INTERN PetscErrorCode FathomMisfitCheckState(FathomMisfit misfit, Vec u);

/* Collective. Refuses x unless it is distributed like `like`; the names are for the message. */
static inline PetscErrorCode FathomVecCheckLike(Vec x, const char name[], Vec like, const char likeName[])
{
  PetscLayout have, want;
  PetscBool   same;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(x, &have));
  PetscCall(VecGetLayout(like, &want));
  PetscCheck(have->N == want->N, PetscObjectComm((PetscObject)like), PETSC_ERR_ARG_SIZ,
             "%s has %" PetscInt_FMT " entries, but %s has %" PetscInt_FMT, name, have->N, likeName, want->N);
  PetscCall(PetscLayoutCompare(have, want, &same));
  PetscCheck(same, PetscObjectComm((PetscObject)like), PETSC_ERR_ARG_SIZ, "%s is not distributed like %s", name,
             likeName);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The sum of the magnitudes overflows far later than that of the squares. */
static inline PetscErrorCode FathomVecIsFinite(Vec x, PetscBool *finite)
{
  PetscReal norm;

  PetscFunctionBegin;
  PetscCall(VecNorm(x, NORM_1, &norm));
  *finite = !PetscIsInfOrNanReal(norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}
