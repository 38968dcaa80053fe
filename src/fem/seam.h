/* The faces along which the periodic sides of a mesh file were joined, and what cannot be asked of them. */
#pragma once

#include <petscdmplex.h>
#include "src/sys/sys.h"

/* The name of their label, and its values */
#define FATHOM_SEAM "Seam"
enum { FATHOM_SEAM_SHIFTED = 1, FATHOM_SEAM_TURNED };

#define FATHOM_SEAM_ADVICE "-dm_plex_gmsh_periodic 0 leaves the periodic sides of a Gmsh mesh unjoined"

/* Two boundary faces that are to be one. */
typedef struct {
  PetscInt faces[2];
  PetscInt images[4]; /* in the second, of the vertices of the first in the order of its closure */
} FathomFacePair;

/*
  Collective. The mesh, with its labels, in which each pair is one face with the value `kind` in FATHOM_SEAM. It must lie
  on one rank. The cells keep their coordinates. `joined` is NULL if some edge would have to be its own reverse.
*/
FATHOM_INTERN PetscErrorCode PlexJoinFaces(DM mesh, PetscInt nPairs, const FathomFacePair pairs[], PetscInt kind,
                                           DM *joined);
/* The vertices of an edge or a face, in the order of its closure. */
FATHOM_INTERN PetscErrorCode PlexGetCorners(DM mesh, PetscInt point, PetscInt *n, PetscInt corners[4]);

/* Collective. Refuses what may be a vector field on a turned seam, across which its components would have to turn too. */
FATHOM_INTERN PetscErrorCode SeamCheckField(DM mesh, PetscInt nComponents);
/* Collective. Refuses Dirichlet values that differ between the images of a face or a vertex. The field has nComponents. */
FATHOM_INTERN PetscErrorCode SeamCheckDirichlet(DM dm, DMLabel label, PetscInt nIds, const PetscInt ids[],
                                                PetscInt nComponents, PetscSimplePointFn *value, void *ctx);

/* The shifts that take a periodic mesh to its images, whose whole combinations give all the others. */
typedef struct {
  PetscInt  n;
  PetscReal shifts[3][3];
  PetscBool turned; /* no shifts do that, as in a sector */
} FathomPeriods;

/* Collective. For any DMPlex, be it one of PETSc's periodic boxes. */
FATHOM_INTERN PetscErrorCode PlexGetPeriods(DM dm, FathomPeriods *periods);
/* Collective. Refuses a mesh that is periodic by PETSc's pairs of faces, which `what` cannot cross. */
FATHOM_INTERN PetscErrorCode SeamCheckUnpaired(DM dm, const char what[]);
