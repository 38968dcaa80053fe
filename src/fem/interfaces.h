/* The faces inside a mesh, each on one rank. */
#pragma once

#include "src/fem/space.h"

/* How two cells may meet: by which of their faces, and with which corners on the first two of the inner face. */
#define FATHOM_INTERFACE_KINDS (6 * 6 * 4 * 4)

typedef struct {
  PetscInt point;
  int      cells[2]; /* the inner and the outer one, among the owned cells and their neighbours */
  int      kind;
} FathomInterface;

/* Collective. For PetscFree(), and in the same order each time. It refuses a mesh on several ranks without an overlap. */
FATHOM_INTERN PetscErrorCode PlexListInterfaces(DM dm, PetscInt *n, FathomInterface *interfaces[]);
/* The faces of the two reference cells, and where a point on the inner one lies in the outer cell. */
FATHOM_INTERN PetscInt       InterfaceFace(int kind, int side);
FATHOM_INTERN PetscErrorCode InterfaceMapPoints(DMPolytopeType shape, int kind, PetscInt n, const PetscReal inner[],
                                                PetscReal outer[]);
