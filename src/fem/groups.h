/* The names of groups. */
#pragma once

#include <fathom/mesh.h>
#include "src/sys/sys.h"

/* Gives NULL for a group without one. */
FATHOM_INTERN PetscErrorCode MeshGetGroupName(DM mesh, const char label[], PetscInt id, const char *name[]);
/* The label of the faces, unless the first name of a list is that of edges or vertices alone. */
FATHOM_INTERN PetscErrorCode MeshGuessLabel(DM mesh, const char list[], const char *label[]);
