/* FathomEnsemble: groups of ranks that each hold the whole problem, and share out independent solves. */
#pragma once

#include <petscvec.h>
#include <fathom/sys.h>

/*S
  FathomEnsemble - A division of a communicator into equal groups, each of which builds the same problem on its own

  Level: intermediate

  Note:
  Task i of a stage belongs to group i modulo the number of groups.

.seealso: `FathomEnsembleCreate()`, `FathomEnsembleGetComm()`, `FathomLaplaceSetEnsemble()`
S*/
typedef struct _p_FathomEnsemble *FathomEnsemble;

FATHOM_EXTERN PetscErrorCode FathomEnsembleCreate(MPI_Comm comm, FathomEnsemble *ensemble);
FATHOM_EXTERN PetscErrorCode FathomEnsembleSetNumGroups(FathomEnsemble ensemble, PetscInt nGroups);
FATHOM_EXTERN PetscErrorCode FathomEnsembleSetFromOptions(FathomEnsemble ensemble);
FATHOM_EXTERN PetscErrorCode FathomEnsembleGetComm(FathomEnsemble ensemble, MPI_Comm *comm);
FATHOM_EXTERN PetscErrorCode FathomEnsembleView(FathomEnsemble ensemble, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomEnsembleDestroy(FathomEnsemble *ensemble);

/* A NULL ensemble is a single group. */
FATHOM_EXTERN PetscErrorCode FathomEnsembleGetGroup(FathomEnsemble ensemble, PetscInt *group, PetscInt *nGroups);
