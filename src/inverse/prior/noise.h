/* Gaussian vectors whose covariance is a given sparse matrix. */
#pragma once

#include <petscksp.h>
#include "src/inverse/prior/cells.h"

typedef struct _n_FathomNoise *FathomNoise;

/* Collective. For the matrix that FathomCellsFactor() describes; `like` is a global Vec of dm. */
FATHOM_INTERN PetscErrorCode FathomNoiseCreateFromCells(DM dm, PetscInt quadratureDegree,
                                                        const FathomHelmholtz constants[], Vec like,
                                                        FathomNoise *noise);
/* Collective. For any positive definite A, by a polynomial for its square root. dm may be NULL. */
FATHOM_INTERN PetscErrorCode FathomNoiseCreateFromMat(DM dm, Mat A, Vec like, FathomNoise *noise);
FATHOM_INTERN PetscErrorCode FathomNoiseDraw(FathomNoise noise, FathomDraw draw, Vec b);
FATHOM_INTERN PetscErrorCode FathomNoiseDestroy(FathomNoise *noise);

/* Collective. The extreme Ritz values of the preconditioned operator of pc, from CG on a random right-hand side. */
FATHOM_INTERN PetscErrorCode FathomEstimateSpectrum(PC pc, DM dm, PetscReal rtol, PetscInt maxIterations,
                                                    PetscReal bounds[2], KSPConvergedReason *reason);
/* Moves an AIJ matrix to where the vector lives. */
FATHOM_INTERN PetscErrorCode FathomMatFollowVec(Mat *A, Vec like);
