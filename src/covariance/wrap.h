/* Distances on a periodic mesh. */
#pragma once

#include <petscdm.h>
#include "src/covariance/covariance.h"

/* Collective. If the mesh is periodic, moves the part of the sites' metric that lies along its periods into their waves. */
FATHOM_INTERN PetscErrorCode SitesWrap(DM dm, PetscReal metric[], FathomSites *sites);
