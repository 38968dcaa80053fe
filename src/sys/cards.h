/* The cards on which the ranks run their kernels. */
#pragma once

#include "src/sys/sys.h"

/* Collective. The most ranks of the communicator that share one card; 0 on a host. */
FATHOM_INTERN PetscErrorCode CardsCountSharers(MPI_Comm comm, PetscMPIInt *most);

/* Before PetscInitialize(), sets the default of -device_select among the cards that `count` finds. */
FATHOM_INTERN PetscErrorCode CardsChoose(int (*count)(void));
