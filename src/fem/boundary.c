/* The mass matrix of a mesh's boundary. It is assembled once, on the host, since only the cells at the boundary take part. */
#include "src/fem/geometry.h"
#include "src/fem/jacobian.h"

/* A face of the reference cell: xi = origin + sum over t of (s[t] + 1) * tangents[t], for s in the face's own reference cell. */
typedef struct {
  PetscReal origin[3], tangents[2][3];
  PetscReal normal[3]; /* its length is the ratio of the areas */
} Facet;

static PetscErrorCode GetFacet(DM reference, PetscInt dim, PetscInt number, Facet *facet)
{
  const PetscInt    *faces;
  const PetscScalar *array;
  PetscScalar       *x;
  PetscInt           size;
  PetscBool          own;

  PetscFunctionBegin;
  PetscCall(PetscMemzero(facet, sizeof(*facet)));
  PetscCall(DMPlexGetCone(reference, 0, &faces));
  PetscCall(DMPlexGetCellCoordinates(reference, faces[number], &own, &size, &array, &x));
  facet->tangents[1][2] = 1;
  for (PetscInt a = 0; a < dim; a++) {
    /* The second and the last vertex are the neighbours of the first. */
    facet->origin[a]      = x[a];
    facet->tangents[0][a] = (x[dim + a] - x[a]) / 2;
    if (dim == 3) facet->tangents[1][a] = (x[size - dim + a] - x[a]) / 2;
  }
  PetscCall(DMPlexRestoreCellCoordinates(reference, faces[number], &own, &size, &array, &x));
  for (PetscInt a = 0; a < 3; a++)
    facet->normal[a] = facet->tangents[0][(a + 1) % 3] * facet->tangents[1][(a + 2) % 3] -
                       facet->tangents[0][(a + 2) % 3] * facet->tangents[1][(a + 1) % 3];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the integrals of the products of the basis functions over one face of a cell to mass[node][node]. */
static void Integrate(const FathomElement *element, const FathomCellShapes *shapes, PetscInt cell, const Facet *facet,
                      const FathomRule *rule, PetscReal work[], PetscReal mass[])
{
  const int      dim    = (int)element->dim;
  const PetscInt n      = element->nNodes;
  PetscReal     *values = work, *shapeValues = &work[n], *shapeGradients = &shapeValues[shapes->element.nNodes];

  for (PetscInt q = 0; q < rule->nPoints; q++) {
    PetscReal xi[3], jacobian[9], adjugate[9], determinant, area = 0;

    for (int a = 0; a < dim; a++) {
      xi[a] = facet->origin[a];
      for (int t = 0; t < dim - 1; t++) xi[a] += (rule->points[q * (dim - 1) + t] + 1) * facet->tangents[t][a];
    }
    FathomElementTabulate(element, xi, values, NULL);
    FathomElementTabulate(&shapes->element, xi, shapeValues, shapeGradients);
    FathomCellShapesMap(shapes, cell, NULL, shapeGradients, NULL, jacobian);
    FathomAdjugate(dim, jacobian, adjugate, determinant);
    for (int i = 0; i < dim; i++) { /* Nanson's formula */
      PetscReal component = 0;

      for (int a = 0; a < dim; a++) component += facet->normal[a] * adjugate[a * dim + i];
      area = PetscHypotReal(area, component);
    }
    for (PetscInt i = 0; i < n; i++) {
      for (PetscInt j = 0; j < n; j++) mass[i * n + j] += rule->weights[q] * area * (values[i] * values[j]);
    }
  }
}

PetscErrorCode FathomAddBoundaryMass(DM dm, PetscInt quadratureDegree, PetscReal coefficient, Mat A)
{
  FathomSpace          space;
  const FathomElement *element;
  FathomCellShapes     shapes;
  FathomRule           rule;
  Facet                facets[6];
  DM                   reference;
  DMLabel              boundary;
  PetscInt             n, nFacets, *rows;
  PetscReal           *work, *mass;

  PetscFunctionBegin;
  PetscCall(FathomSpaceGet(dm, &space));
  element = &space->element;
  n       = element->nNodes;
  nFacets = DMPolytopeTypeGetConeSize(element->shape);
  PetscCall(FathomCellShapesSetUp(dm, &shapes));
  PetscCall(FathomRuleSetUp(element->dim == 2 ? DM_POLYTOPE_SEGMENT
                            : element->tensor ? DM_POLYTOPE_QUADRILATERAL
                                              : DM_POLYTOPE_TRIANGLE,
                            quadratureDegree, &rule));
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, element->shape, &reference));
  for (PetscInt f = 0; f < nFacets; f++) PetscCall(GetFacet(reference, element->dim, f, &facets[f]));
  PetscCall(DMDestroy(&reference));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "boundary", &boundary));
  PetscCall(DMPlexMarkBoundaryFaces(dm, 1, boundary));
  PetscCall(PetscMalloc3(n, &rows, n * n, &mass, n + shapes.element.nNodes * (1 + element->dim), &work));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    const PetscInt *faces;

    PetscCall(DMPlexGetCone(dm, space->cells[cell], &faces));
    for (PetscInt f = 0; f < nFacets; f++) {
      PetscInt size, value = 0;

      PetscCall(DMPlexGetSupportSize(dm, faces[f], &size));
      if (size == 1) PetscCall(DMLabelGetValue(boundary, faces[f], &value));
      if (value != 1) continue;
      PetscCall(PetscArrayzero(mass, n * n));
      Integrate(element, &shapes, cell, &facets[f], &rule, work, mass);
      for (PetscInt i = 0; i < n * n; i++) mass[i] *= coefficient;
      for (PetscInt c = 0; c < element->nComponents; c++) {
        for (PetscInt i = 0; i < n; i++) rows[i] = FathomSpaceGlobalIndex(space, FathomSpaceDof(space, cell, c, i));
        PetscCall(MatSetValues(A, n, rows, n, rows, mass, ADD_VALUES));
      }
    }
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree3(rows, mass, work));
  PetscCall(DMLabelDestroy(&boundary));
  PetscCall(FathomRuleReset(&rule));
  PetscCall(FathomCellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
