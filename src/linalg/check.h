/* Checks of vectors. */
#pragma once

#include <petscvec.h>
#include "src/sys/sys.h"

/* Collective. Refuses x unless it is distributed like `like`; the names are for the message. */
static inline PetscErrorCode VecCheckLike_Internal(Vec x, const char name[], Vec like, const char likeName[])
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
static inline PetscErrorCode VecIsFinite_Internal(Vec x, PetscBool *finite)
{
  PetscReal norm;

  PetscFunctionBegin;
  PetscCall(VecNorm(x, NORM_1, &norm));
  *finite = !PetscIsInfOrNanReal(norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}
