/* What the files of FathomMisfit share. */
#pragma once

#include <fathom/private/misfitimpl.h>
#include "src/inverse/misfit/misfit.h"

FATHOM_INTERN PetscClassId      FATHOM_MISFIT_CLASSID;
FATHOM_INTERN PetscFunctionList MisfitTypes;

FATHOM_INTERN PetscErrorCode MisfitRegisterTypes(void);
FATHOM_INTERN PetscErrorCode FathomMisfitCreate_Correlated(FathomMisfit misfit);
FATHOM_INTERN PetscErrorCode FathomMisfitCreate_Gaussian(FathomMisfit misfit);
FATHOM_INTERN PetscErrorCode FathomMisfitCreate_L2(FathomMisfit misfit);

FATHOM_INTERN PetscErrorCode MisfitDropData(FathomMisfit misfit);
/* Takes over the data, and marks them as still to be filled if they are `blank`. */
FATHOM_INTERN PetscErrorCode MisfitTakeData(FathomMisfit misfit, Vec data, PetscBool blank);
/* Refuses a PDE that has no form. */
FATHOM_INTERN PetscErrorCode MisfitGetForm(FathomMisfit misfit, FathomForm *form, DM *state);
/* FathomMisfitSetType() on behalf of a setter, which may replace the default type alone. */
FATHOM_INTERN PetscErrorCode MisfitImplyType(FathomMisfit misfit, FathomMisfitType type);
/* evaluate() for the cost z^T W z / 2. It creates the work vector if there is none. */
FATHOM_INTERN PetscErrorCode MisfitWeigh(Mat W, Vec *work, Vec z, PetscReal *cost);
/* The options that choose the type correlated. */
FATHOM_INTERN PetscErrorCode MisfitReadCorrelation(FathomMisfit misfit, PetscOptionItems PetscOptionsObject);

FATHOM_INTERN PetscErrorCode FathomMisfitNormalize_Gaussian(FathomMisfit misfit, PetscReal *logarithm);
