/*
  A model at its anchor as a map to its data, whose derivative is J. Every rank has all entries of an array of data, in the
  order of the experiments and their misfits. All functions are collective.
*/
#pragma once

#include "src/inverse/model/model.h"

/* The number of data, and what the rows of J would cost in Gauss-Newton products. That is infinite if there can be none. */
FATHOM_INTERN PetscErrorCode ModelPriceGradients(FathomModel model, PetscReal *products, PetscInt *n);

/* The rest are for a model with a finite price. */
FATHOM_INTERN PetscErrorCode ModelPredictData(FathomModel model, PetscReal values[]);
/* Multiplies by the Hessian W of the misfits in the data, and says whether that is the same at all points. */
FATHOM_INTERN PetscErrorCode ModelWeighData(FathomModel model, PetscReal changes[]);
FATHOM_INTERN PetscBool      ModelHasFixedWeights(FathomModel model);
/* J x, and y += J^T weights. A failed solve leaves them infinite. */
FATHOM_INTERN PetscErrorCode ModelObserve(FathomModel model, PetscReal rtol, Vec x, PetscReal changes[]);
FATHOM_INTERN PetscErrorCode ModelSpread(FathomModel model, PetscReal rtol, const PetscReal weights[], Vec y);
/* Lends the rows of J, until the next product. */
FATHOM_INTERN PetscErrorCode ModelGetGradients(FathomModel model, Vec rows[], PetscBool *made);
/* The prior's covariance of the data, J inv(R) J^T, by solves to rtol.  */
FATHOM_INTERN PetscErrorCode ModelComputeDataCovariance(FathomModel model, PetscInt n, const Vec rows[], PetscReal rtol,
                                                        PetscReal G[]);
