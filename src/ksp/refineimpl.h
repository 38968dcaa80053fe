/* What the files of KSPREFINE share. */
#pragma once

#include <fathom/refine.h>
#include <petsc/private/kspimpl.h>
#include "src/sys/sys.h"

typedef struct {
  PetscReal passTolerance, stallRatio;
  PetscBool fallback;

  KSP       inner;
  PetscBool readOptions; /* the inner KSP has yet to */
  Mat       single;      /* what the passes solve with */
  PetscBool copied;      /* that is our MATAIJSINGLE */
  PetscBool stalled;     /* it has stalled, so passes solve with Amat until the matrices change */
  struct {
    PetscObjectId    id;
    PetscObjectState state;
  } seen[2];          /* Amat and Pmat when `single` was made */
  PetscInt passes[2]; /* of the last solve, by FathomPrecision */
} KSP_Refine;

/* Collective. Brings `single` up to date with the operators of the KSP. */
FATHOM_INTERN PetscErrorCode KSPRefineUpdateMatrix_Internal(KSP ksp);
