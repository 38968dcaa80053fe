/* The data of a FathomDesign. */
#pragma once

#include <fathom/design.h>
#include "src/prediction/prediction.h"

FATHOM_INTERN PetscClassId FATHOM_DESIGN_CLASSID;

struct _p_FathomDesign {
  PETSCHEADER(int);
  FathomPrediction candidates;
  FathomPrediction goal; /* or NULL */
  PetscInt         goalIndex, count;
  PetscReal        noise; /* 0 until it is set */

  /* The result */
  PetscInt      nChoices, nSolves;
  FathomChoice *choices;
  PetscReal    *worth, *std; /* of each candidate, before any choice */
  PetscReal     goalStd;
};

/* Refuses a design that cannot be solved. */
FATHOM_INTERN PetscErrorCode DesignCheck(FathomDesign design);
FATHOM_INTERN PetscErrorCode DesignForget(FathomDesign design);
