/* The plane of a section is kept in the name of an empty label, since clones, refinement and distribution keep those. */
#include "src/fem/place.h"

#define PLANE "Plane "

PetscErrorCode MeshSetPlane(DM mesh, PetscInt normal, PetscReal level)
{
  char name[64];

  PetscFunctionBegin;
  (void)snprintf(name, sizeof(name), PLANE "%c=%.17g", "xyz"[normal], (double)level);
  if (normal != 2 || level != 0) PetscCall(DMCreateLabel(mesh, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMeshGetAxes - Gets the axes of space along which the coordinates of a mesh run

  Not Collective

  Input Parameter:
. mesh - a mesh, or a space on one

  Output Parameters:
+ axes  - 0, 1 and 2 for x, y and z: first the axes of the mesh's coordinates, in increasing order, and then the others
- level - the value of the last axis on a 2D mesh, and else 0; or pass `NULL`

  Level: intermediate

  Note:
  A Gmsh mesh in the plane y = 5 has the two coordinates x and z, so its axes are 0, 2, 1 and its level is 5. A mesh
  that Fathom did not read from a Gmsh file has the axes 0, 1, 2 and the level 0.

.seealso: `FathomMeshCreateFromOptions()`
@*/
PetscErrorCode FathomMeshGetAxes(DM mesh, PetscInt axes[3], PetscReal *level)
{
  PetscInt  dim, nLabels, normal = 2;
  PetscReal value = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  PetscAssertPointer(axes, 2);
  PetscCall(DMGetNumLabels(mesh, &nLabels));
  PetscCall(DMGetDimension(mesh, &dim));
  for (PetscInt l = 0; l < nLabels && dim == 2; l++) { /* an extruded section keeps the label */
    const char *name;

    PetscCall(DMGetLabelName(mesh, l, &name));
    if (strncmp(name, PLANE, strlen(PLANE)) != 0) continue;
    name += strlen(PLANE);
    if (name[0] < 'x' || name[0] > 'z' || name[1] != '=') continue;
    normal = name[0] - 'x';
    value  = strtod(name + 2, NULL);
  }
  axes[0] = normal == 0 ? 1 : 0;
  axes[1] = normal == 2 ? 1 : 2;
  axes[2] = normal;
  if (level) *level = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshEmbed(DM mesh, PetscBool points, PetscInt n, PetscReal rows[])
{
  PetscInt  dim, axes[3] = {0, 1, 2};
  PetscReal level = 0;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomMeshGetAxes(mesh, axes, &level));
  for (size_t i = 0; i < (size_t)n && dim == 2; i++) {
    const PetscReal row[3] = {rows[3 * i], rows[3 * i + 1], points ? level : 0};

    for (int d = 0; d < 3; d++) rows[3 * i + axes[d]] = row[d];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomPlaceText PlaceFormat(PetscInt dim, const PetscReal x[])
{
  FathomPlaceText place  = {"("};
  size_t          length = 1;

  for (PetscInt d = 0; d < dim; d++)
    length += (size_t)snprintf(place.text + length, sizeof(place.text) - length, "%.15g%s", (double)x[d] + 0.0,
                               d + 1 < dim ? ", " : ")");
  return place;
}
