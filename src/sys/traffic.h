/* What passes between the host and the kernels: each kind is an event of -log_view. Work under UseHost() is none. */
#pragma once

#include "src/sys/sys.h"

typedef enum { FATHOM_LAUNCH, FATHOM_WAIT, FATHOM_COPY, FATHOM_ALLOCATION, FATHOM_TRAFFIC_KINDS } FathomTraffic;

/* Once for each PetscInitialize(). */
FATHOM_INTERN PetscErrorCode TrafficRegister(void);
FATHOM_INTERN PetscErrorCode TrafficCount(FathomTraffic kind);

/* These go around each launch, with no call of PETSc's between them. The name must last until the end. */
FATHOM_INTERN PetscErrorCode LaunchBegin(const char name[]);
FATHOM_INTERN PetscErrorCode LaunchEnd(void);
