/* Gaussian vectors whose covariance is a given sparse matrix. */
#pragma once

#include <petscksp.h>
#include "src/prior/elliptic/factor.h"

typedef struct _n_FathomNoise *FathomNoise;

/* Collective. For the matrix that CellsFactor() describes. */
FATHOM_INTERN PetscErrorCode NoiseCreateFromCells(FathomPrior prior, const FathomHelmholtz constants[],
                                                  FathomNoise *noise);
/* Collective. For any positive definite A, by a polynomial for its square root. dm may be NULL. */
FATHOM_INTERN PetscErrorCode NoiseCreateFromMat(DM dm, Mat A, Vec like, FathomNoise *noise);
FATHOM_INTERN PetscErrorCode NoiseDraw(FathomNoise noise, FathomDraw draw, Vec b);
FATHOM_INTERN PetscErrorCode NoiseDestroy(FathomNoise *noise);
