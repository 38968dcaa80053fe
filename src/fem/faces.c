/* Reads the faces from PETSc's reference cell. */
#include "src/fem/faces.h"

PetscErrorCode FacesDescribe(DMPolytopeType shape, FathomFaces *faces)
{
  const PetscInt     dim = DMPolytopeTypeGetDim(shape);
  const PetscInt    *cone;
  const PetscScalar *x;
  PetscInt          *closure = NULL, firstVertex;
  Vec                coordinates;
  DM                 reference;

  PetscFunctionBegin;
  *faces = (FathomFaces){.n = DMPolytopeTypeGetConeSize(shape), .nCorners = shape == DM_POLYTOPE_HEXAHEDRON ? 4 : dim};
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, shape, &reference));
  PetscCall(DMPlexGetCone(reference, 0, &cone));
  PetscCall(DMPlexGetDepthStratum(reference, 0, &firstVertex, NULL));
  PetscCall(DMPlexGetTransitiveClosure(reference, 0, PETSC_TRUE, &faces->closureSize, &closure));
  PetscCall(DMGetCoordinatesLocal(reference, &coordinates));
  PetscCall(VecGetArrayRead(coordinates, &x));
  for (PetscInt f = 0; f < faces->n; f++) {
    PetscInt *ofFace = NULL, n;

    PetscCall(DMPlexGetTransitiveClosure(reference, cone[f], PETSC_TRUE, &n, &ofFace));
    for (PetscInt k = 0; k < faces->nCorners; k++) {
      const PetscInt vertex = ofFace[2 * (n - 1 - k)]; /* the vertices come last */

      PetscCall(PetscArraycpy(faces->corners[f][k], &x[(vertex - firstVertex) * dim], dim));
      for (PetscInt d = 0; d < dim; d++) faces->centres[f][d] += faces->corners[f][k][d] / (PetscReal)faces->nCorners;
      while (closure[2 * faces->places[f][k]] != vertex) faces->places[f][k]++;
    }
    PetscCall(DMPlexRestoreTransitiveClosure(reference, cone[f], PETSC_TRUE, &n, &ofFace));
  }
  PetscCall(VecRestoreArrayRead(coordinates, &x));
  PetscCall(DMPlexRestoreTransitiveClosure(reference, 0, PETSC_TRUE, NULL, &closure));
  PetscCall(DMDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}
