/* What a model needs of a FathomExperiment beyond its methods. */
#pragma once

#include <fathom/private/experimentimpl.h>
#include "src/inverse/misfit/misfit.h"

FATHOM_INTERN PetscErrorCode FathomExperimentCreate_Steady(FathomExperiment experiment);
FATHOM_INTERN PetscErrorCode FathomExperimentCreate_Direct(FathomExperiment experiment);

/* Adds all that bears on the cost. */
FATHOM_INTERN FathomStamp ExperimentStamp(FathomStamp stamp, FathomExperiment experiment);
/* Collective. The same experiment on the coarser mesh, or NULL. */
FATHOM_INTERN PetscErrorCode ExperimentCoarsen(FathomExperiment experiment, FathomCoarsening *coarsening,
                                               FathomExperiment *coarse);

/* coarsen() for a type without settings. */
FATHOM_INTERN PetscErrorCode ExperimentCopyNothing(PETSC_UNUSED FathomExperiment experiment,
                                                   PETSC_UNUSED FathomExperiment coarse);
