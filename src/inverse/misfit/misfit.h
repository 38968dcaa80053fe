/* What experiments and studies need of a FathomMisfit beyond its public interface. */
#pragma once

#include <fathom/misfit.h>
#include "src/inverse/pde/pde.h"

/* Adds all that bears on the cost. The rest are collective. */
FATHOM_INTERN FathomStamp MisfitStamp(FathomStamp stamp, FathomMisfit misfit);
/* Refuses data that were made as zeros, and that nobody has written to since. */
FATHOM_INTERN PetscErrorCode MisfitCheckFilled(FathomMisfit misfit);
/* Refuses a state that the misfit was not made for. */
FATHOM_INTERN PetscErrorCode MisfitCheckState(FathomMisfit misfit, Vec u);
/* Twice the misfit if every residual were one standard deviation: the number of data, or a field's volume. */
FATHOM_INTERN PetscErrorCode MisfitGetWeight(FathomMisfit misfit, PetscReal *weight);
/* FathomMisfitPredict() for the PDE of its experiment, which a misfit with an operator need not know. */
FATHOM_INTERN PetscErrorCode MisfitPredict(FathomMisfit misfit, FathomPDE pde, Vec m, Vec values, PetscBool *converged);
/* The cost of a state that is zero. */
FATHOM_INTERN PetscErrorCode MisfitEvaluateZero(FathomMisfit misfit, PetscReal *cost);
/* The same data for the coarse copy of the PDE that the misfit serves, or NULL. */
FATHOM_INTERN PetscErrorCode MisfitCoarsen(FathomMisfit misfit, FathomPDE pde, FathomCoarsening *coarsening,
                                           FathomPDE coarsePDE, FathomMisfit *coarse);
/* Whether such a copy observes an interpolated state, and so must be made to predict the same at a pair of states. */
FATHOM_INTERN PetscBool      MisfitNeedsMatch(FathomMisfit coarse);
FATHOM_INTERN PetscErrorCode MisfitMatch(FathomMisfit misfit, Vec u, FathomMisfit coarse, Vec coarseU);

/* Multiplies a change of all its values, which every rank has, by the Hessian in those. */
FATHOM_INTERN PetscErrorCode MisfitWeighChanges(FathomMisfit misfit, PetscReal changes[]);
/* The logarithm of the integral of exp(-cost) over the data, or NaN if its type cannot tell. */
FATHOM_INTERN PetscErrorCode MisfitNormalize(FathomMisfit misfit, PetscReal *logarithm);
/* The space whose points it observes: the state's, or a block's. */
FATHOM_INTERN PetscErrorCode MisfitGetMesh(FathomMisfit misfit, DM *dm);
/* The number of its values, on all ranks. */
FATHOM_INTERN PetscInt MisfitCountData(FathomMisfit misfit);
/* B x and y += B^T weights, where every rank has all entries of the arrays. */
FATHOM_INTERN PetscErrorCode MisfitObserveChange(FathomMisfit misfit, Vec x, PetscReal changes[]);
FATHOM_INTERN PetscErrorCode MisfitSpreadWeights(FathomMisfit misfit, const PetscReal weights[], Vec y);
/* Adds its Hessian for the unknowns `state`, or refuses. */
FATHOM_INTERN PetscErrorCode MisfitExpand(FathomMisfit misfit, FathomSaddle saddle, PetscInt state);
