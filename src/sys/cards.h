/* The cards on which the ranks run their kernels. */
#pragma once

#include "src/sys/sys.h"

/* Collective. The most ranks of the communicator that share one card; 0 on a host. */
FATHOM_INTERN PetscErrorCode FathomCardsCountSharers(MPI_Comm comm, PetscMPIInt *most);
