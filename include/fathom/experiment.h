/* FathomExperiment: one term of the cost that comes from data. */
#pragma once

#include <fathom/misfit.h>

/*S
  FathomExperiment - The cost of some data as a function of the parameter, with its gradient and its Hessian

  Level: advanced

  Note:
  `FathomModelAddExperiment()` and `FathomModelAddForm()` make one by themselves.

.seealso: `FathomExperimentCreate()`, `FathomExperimentRegister()`, `FathomModelAppendExperiment()`
S*/
typedef struct _p_FathomExperiment *FathomExperiment;

/*J
  FathomExperimentType - How an experiment gets from the parameter to what its misfits observe

  Values:
+ `FATHOMEXPERIMENTSTEADY`    - by one solve of a `FathomPDE`
. `FATHOMEXPERIMENTTRANSIENT` - by the steps of a `FathomPDE` in time
- `FATHOMEXPERIMENTDIRECT`    - without a PDE

  Level: advanced

.seealso: `FathomExperimentSetType()`
J*/
typedef const char *FathomExperimentType;
#define FATHOMEXPERIMENTSTEADY    "steady"
#define FATHOMEXPERIMENTTRANSIENT "transient"
#define FATHOMEXPERIMENTDIRECT    "direct"

FATHOM_EXTERN PetscErrorCode FathomExperimentCreate(MPI_Comm comm, FathomPDE pde, FathomExperiment *experiment);
FATHOM_EXTERN PetscErrorCode FathomExperimentRegister(const char name[], PetscErrorCode (*create)(FathomExperiment));
FATHOM_EXTERN PetscErrorCode FathomExperimentSetType(FathomExperiment experiment, FathomExperimentType type);
FATHOM_EXTERN PetscErrorCode FathomExperimentAddMisfit(FathomExperiment experiment, FathomMisfit misfit);
FATHOM_EXTERN PetscErrorCode FathomExperimentView(FathomExperiment experiment, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomExperimentDestroy(FathomExperiment *experiment);
