/* The gradients of single numbers in the parameter of a FathomPDE that has a form, and is set up. All are collective. */
#pragma once

#include "mat/form/scalars.h"
#include "src/inverse/pde/pde.h"

/* The places that some rows read, each once. Every rank has all of this. */
typedef struct {
  PetscInt   nRows, n, nSolves;
  PetscInt  *sources, *ends; /* [row]; [row][its point, and its reference or -1] */
  PetscReal *x;
  PetscInt  *components;
  Mat        free, fixed; /* made when first needed */
  Vec        work;        /* a value for each sensor */
} FathomSensors;

/* Every rank gives all rows. */
FATHOM_INTERN PetscErrorCode SensorsSetUp(FathomPDE pde, const FathomObservations *rows, FathomSensors *sensors);
FATHOM_INTERN PetscErrorCode SensorsReset(FathomSensors *sensors);
/* A gradient for each row, at the state u that belongs to m. */
FATHOM_INTERN PetscErrorCode PDEComputeSensitivities(FathomPDE pde, Vec u, Vec m, FathomSensors *sensors,
                                                     PetscReal rtol, Vec gradients[], PetscBool *converged);
/* A sum of tested residuals for one source and, unless it is NULL, its gradient. */
FATHOM_INTERN PetscErrorCode PDEComputeTested(FathomPDE pde, Vec u, Vec m, PetscInt source, PetscInt n,
                                              const FathomTested tested[], PetscReal *value, Vec gradient,
                                              PetscBool *converged);
/* The error of gradients to this tolerance whose solves are exact. */
FATHOM_INTERN PetscReal PDERoundingError(PetscReal rtol);
