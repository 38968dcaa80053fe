/* Reads the faces from PETSc's reference cell. */
#include "src/fem/faces.h"
#include "src/fem/jacobian.h"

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

PetscErrorCode CellShapesMeasureFace(const FathomCellShapes *shapes, const FathomRule *rule, PetscInt cell,
                                     PetscReal *area, PetscReal centre[], PetscReal normal[])
{
  const PetscInt dim = rule->dim, n = shapes->element.nNodes;
  PetscReal     *values, *gradients, length = 0, total = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &values, n * dim, &gradients));
  PetscCall(PetscArrayzero(normal, 3));
  if (centre) PetscCall(PetscArrayzero(centre, 3));
  for (PetscInt q = 0; q < rule->nPoints; q++) total += rule->weights[q];
  for (PetscInt q = 0; q < rule->nPoints; q++) {
    PetscReal x[3], jacobian[9], adjugate[9], determinant;

    ElementTabulate(&shapes->element, &rule->points[q * dim], values, gradients);
    CellShapesMap(shapes, cell, values, gradients, x, jacobian);
    Adjugate(dim, jacobian, adjugate, determinant);
    /* Nanson's formula */
    for (PetscInt k = 0; k < dim * dim; k++)
      normal[k % dim] += copysign(rule->weights[q], determinant) * rule->normal[k / dim] * adjugate[k];
    for (PetscInt a = 0; a < dim && centre; a++) centre[a] += rule->weights[q] / total * x[a];
  }
  for (PetscInt a = 0; a < dim; a++) length = hypot(length, normal[a]);
  for (PetscInt a = 0; a < dim; a++) normal[a] /= length;
  *area = length;
  PetscCall(PetscFree2(values, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}
