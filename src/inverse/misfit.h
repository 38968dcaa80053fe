/* The data of a FathomMisfit. With z = (B u + offsets - data) / sigma, it is z^T W z / 2. */
#pragma once

#include "src/inverse/covariance.h"
#include "src/inverse/inverse.h"

FATHOM_INTERN PetscClassId FATHOM_MISFIT_CLASSID;

struct _p_FathomMisfit {
  PETSCHEADER(int);
  FathomPDE   pde;
  PetscReal   noise;   /* 0 until it is set */
  const char *kind;    /* of the data, for View */
  Mat         B, W;    /* NULL for the identity */
  Vec         offsets; /* NULL for zero */
  Vec         sigmas;  /* NULL if all data have the one noise */
  Vec         data, work, weighted;

  PetscObjectState blank; /* that of data which were made as zeros for the user to fill, or 0 */

  PetscInt           dim;    /* of the points; 0 for other data */
  FathomObservations points; /* this rank's share, without the values */

  PetscBool        correlated;
  FathomCovariance correlation;
  PetscReal        length;
};

FATHOM_INTERN PetscErrorCode FathomMisfitDropData(FathomMisfit misfit);
/* Makes W, if the noise is correlated and there is none yet. */
FATHOM_INTERN PetscErrorCode FathomMisfitSetUpCorrelation(FathomMisfit misfit);
FATHOM_INTERN PetscErrorCode FathomMisfitReadCorrelation(FathomMisfit misfit, PetscOptionItems PetscOptionsObject);
FATHOM_INTERN PetscErrorCode FathomMisfitViewCorrelation(FathomMisfit misfit, PetscViewer viewer);
/* Refuses a PDE that has no form. */
FATHOM_INTERN PetscErrorCode FathomMisfitGetForm(FathomMisfit misfit, FathomForm *form, DM *state);
