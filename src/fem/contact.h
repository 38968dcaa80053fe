/* Finds the parts of a mesh that overlap, or touch without sharing nodes. */
#pragma once

#include "src/fem/space.h"

/*
  Collective, but each rank compares only its own cells, so call it before the mesh is distributed. Unless `fault` is
  set already, it describes one such place there, as a clause about the mesh. With `cracks`, parts may touch. A mesh that
  CellShapesSetUp() would refuse passes.
*/
FATHOM_INTERN PetscErrorCode PlexFindContact(DM dm, PetscBool cracks, char fault[FATHOM_MESSAGE_LENGTH]);
