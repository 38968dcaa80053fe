/* What a model needs of a FathomExperiment beyond its methods. */
#pragma once

#include <fathom/private/experimentimpl.h>
#include "src/inverse/misfit/misfit.h"

FATHOM_INTERN PetscErrorCode FathomExperimentCreate_Steady(FathomExperiment experiment);
FATHOM_INTERN PetscErrorCode FathomExperimentCreate_Transient(FathomExperiment experiment);
FATHOM_INTERN PetscErrorCode FathomExperimentCreate_Direct(FathomExperiment experiment);

/* The type that suits a PDE, which may be NULL. */
FATHOM_INTERN PetscErrorCode ExperimentChooseType(FathomPDE pde, FathomExperimentType *type);
/* Collective. Sets up the PDE, and refuses it unless it takes a parameter like this, and is transient if the type is. */
FATHOM_INTERN PetscErrorCode ExperimentCheckPDE(FathomExperiment experiment, Vec like, PetscBool transient);
/* Adds all that bears on the cost. */
FATHOM_INTERN FathomStamp ExperimentStamp(FathomStamp stamp, FathomExperiment experiment);
/* Collective. The same experiment on the coarser mesh, or NULL. */
FATHOM_INTERN PetscErrorCode ExperimentCoarsen(FathomExperiment experiment, FathomCoarsening *coarsening,
                                               FathomExperiment *coarse);

/* coarsen() for a type without settings. */
FATHOM_INTERN PetscErrorCode ExperimentCopyNothing(PETSC_UNUSED FathomExperiment experiment,
                                                   PETSC_UNUSED FathomExperiment coarse);
/* Collective. MisfitObserveChange() and MisfitSpreadWeights() of all its misfits, which observe one state. */
FATHOM_INTERN PetscErrorCode ExperimentObserveChange(FathomExperiment experiment, Vec x, PetscReal changes[]);
FATHOM_INTERN PetscErrorCode ExperimentSpreadWeights(FathomExperiment experiment, const PetscReal weights[], Vec y);
FATHOM_INTERN PetscInt       ExperimentCountData(FathomExperiment experiment);
/* Collective. Adds the Hessians of all its misfits, which observe the unknowns `state`. */
FATHOM_INTERN PetscErrorCode ExperimentExpandMisfits(FathomExperiment experiment, FathomSaddle saddle, PetscInt state);
