/* The data of a FathomForm, and the kernels that evaluate its density. */
#pragma once

#include <fathom/form.h>
#include "mat/element/element.h"
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId FATHOM_FORM_CLASSID;

typedef enum { FATHOM_STATE, FATHOM_PARAMETER, FATHOM_ADJOINT, FATHOM_NUM_FIELDS } FathomField;

struct _p_FathomForm {
  PETSCHEADER(int);
  DM               state, parameter;
  FathomDensityFn *describe;
  PetscInt         quadratureDegree, nConstants;
  PetscReal       *constants; /* in kernel memory */

  /* From the set-up */
  FathomDensity  density;
  FathomGeometry geometry;
  FathomSide     sides[FATHOM_NUM_FIELDS]; /* without a parameter, that side has no space */
  Vec            boundary;                 /* a local Vec of the state with its Dirichlet values */
  FathomScratch  scratch, chunk;
};

/*
  The kernels take the owned entries of each field that they need, in kernel memory, and find the rest in the
  form's sides. Neither communicates.
*/

/* Adds the cells' residuals to r and to the rest of the adjoint's side. */
FATHOM_INTERN PetscErrorCode FathomFormSumResiduals(FathomForm form, const double *const fields[], double r[]);
/* Computes D, in as little storage as its structure allows, and reports that structure. */
FATHOM_INTERN PetscErrorCode FathomFormLinearize(FathomForm form, FathomBlock block, const double *const fields[],
                                                 FathomTensor tensor, unsigned *structure);
