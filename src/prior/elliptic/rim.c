/* FathomPrior: the Robin term on faces. Their rim is the ridges, edges or in the plane vertices, that one face alone has. */
#include "src/prior/elliptic/elliptic.h"
#include "src/fem/faces.h"

typedef struct {
  FathomSpace      space;
  FathomCellShapes shapes;
  FathomFaces      faces;
  unsigned char   *marks;
  PetscInt        *counts;  /* [point]: the faces around a ridge */
  Vec              weights; /* of the nodes, with which the term is lumped */
} Rim;

/* The ridge of a face between its corners k and k + 1, or in the plane corner k itself. */
static PetscErrorCode GetRidge(DM dm, const Rim *rim, PetscInt cell, int face, int k, PetscInt *ridge)
{
  const PetscInt *join;
  PetscInt        n, *closure = NULL, ends[2];

  PetscFunctionBegin;
  PetscCall(DMPlexGetTransitiveClosure(dm, rim->shapes.cells[cell], PETSC_TRUE, &n, &closure));
  for (int j = 0; j < 2; j++) ends[j] = closure[2 * rim->faces.places[face][(k + j) % rim->faces.nCorners]];
  PetscCall(DMPlexRestoreTransitiveClosure(dm, rim->shapes.cells[cell], PETSC_TRUE, &n, &closure));
  *ridge = ends[0];
  if (rim->space->element.dim == 2) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetJoin(dm, 2, ends, &n, &join));
  *ridge = join[0];
  PetscCall(DMPlexRestoreJoin(dm, 2, ends, &n, &join));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Integrate(const Rim *rim, PetscInt cell, int face, int k)
{
  const FathomElement *element = &rim->space->element;
  const PetscInt dim = element->dim, nShape = rim->shapes.element.nNodes, nPoints = dim == 2 ? 1 : element->degree + 1;
  const PetscReal *from = rim->faces.corners[face][k],
                  *to   = dim == 2 ? from : rim->faces.corners[face][(k + 1) % rim->faces.nCorners];
  PetscReal points[FATHOM_MAX_DEGREE + 1], weights[FATHOM_MAX_DEGREE + 1], *values, *ofShape, *gradients;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(element->nNodes, &values, nShape, &ofShape, nShape * dim, &gradients));
  PetscCall(PetscDTGaussQuadrature(nPoints, 0, 1, points, weights));
  for (PetscInt q = 0; q < nPoints; q++) {
    PetscReal xi[3], jacobian[9], tangent[3] = {dim == 2};

    for (PetscInt a = 0; a < dim; a++) xi[a] = from[a] + points[q] * (to[a] - from[a]);
    ElementTabulate(element, xi, values, NULL);
    ElementTabulate(&rim->shapes.element, xi, ofShape, gradients);
    CellShapesMap(&rim->shapes, cell, NULL, gradients, NULL, jacobian);
    for (PetscInt j = 0; j < dim * dim; j++) tangent[j / dim] += jacobian[j] * (to[j % dim] - from[j % dim]);
    for (PetscInt i = 0; i < element->nNodes; i++)
      PetscCall(VecSetValue(rim->weights, SpaceGlobalIndex(rim->space, SpaceDof(rim->space, cell, 0, i)),
                            weights[q] * values[i] * hypot(hypot(tangent[0], tangent[1]), tangent[2]), ADD_VALUES));
  }
  PetscCall(PetscFree3(values, ofShape, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the faces around each ridge, or integrates over those that have one. */
static PetscErrorCode Visit(DM dm, Rim *rim, PetscBool counting)
{
  PetscFunctionBegin;
  for (PetscInt cell = 0; cell < rim->shapes.nCells; cell++) {
    for (int face = 0; rim->marks[cell] >> face; face++) {
      for (int k = 0; rim->marks[cell] >> face & 1 && k < rim->faces.nCorners; k++) {
        PetscInt ridge = 0;

        PetscCall(GetRidge(dm, rim, cell, face, k, &ridge));
        if (counting) rim->counts[ridge]++;
        else if (rim->counts[ridge] == 1) PetscCall(Integrate(rim, cell, face, k));
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a line, a coefficient of sqrt(2) - 1 gives the ends the variance of the whole. */
PetscErrorCode PriorAddRim(FathomPrior prior, Mat K)
{
  const DM            dm = prior->dm;
  const FathomGroups *faces;
  PetscReal           gamma, delta;
  PetscInt            end;
  Vec                 factors[2];
  Rim                 rim;

  PetscFunctionBegin;
  PetscCall(DMGetFaces_Internal(dm, &faces));
  PetscCall(SpaceGet(dm, &rim.space));
  PetscCall(CellShapesSetUp(dm, &rim.shapes));
  PetscCall(FacesDescribe(rim.space->element.shape, &rim.faces));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscCalloc2(rim.shapes.nCells + 1, &rim.marks, end, &rim.counts));
  PetscCall(PlexSelect(dm, &rim.shapes, PETSC_TRUE, faces->label, faces->n, faces->ids, rim.marks));
  PetscCall(Visit(dm, &rim, PETSC_TRUE));
  PetscCall(PlexSumOverRanks(dm, MPIU_INT, rim.counts));
  PetscCall(DMCreateGlobalVector(dm, &rim.weights));
  PetscCall(VecSetOption(rim.weights, VEC_IGNORE_NEGATIVE_INDICES, PETSC_TRUE));
  PetscCall(Visit(dm, &rim, PETSC_FALSE));
  PetscCall(VecAssemblyBegin(rim.weights));
  PetscCall(VecAssemblyEnd(rim.weights));
  PetscCall(FathomPriorGetCoefficients(prior, 0, &gamma, &delta));
  PetscCall(PriorCreateFactors(prior, factors));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecSqrtAbs(factors[k]));
    PetscCall(VecPointwiseMult(rim.weights, rim.weights, factors[k]));
    PetscCall(VecDestroy(&factors[k]));
  }
  PetscCall(VecScale(
    rim.weights,
    PetscSqrtReal(gamma) * PetscSqrtReal(delta) *
      (rim.space->element.dim == 2 && prior->parts->matern.coefficients->byCorrelation ? PETSC_SQRT2 - 1 : 1 / 1.42)));
  PetscCall(MatDiagonalSet(K, rim.weights, ADD_VALUES));
  PetscCall(VecDestroy(&rim.weights));
  PetscCall(PetscFree2(rim.marks, rim.counts));
  PetscCall(CellShapesReset(&rim.shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
