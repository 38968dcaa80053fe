/* Builds quadrature rules and basis tables. */
#include "src/fem/basis.h"

static PetscErrorCode SetUpTensorRule(FathomRule *rule)
{
  const PetscInt dim = rule->dim, n = rule->degree / 2 + 1;
  PetscReal      x[FATHOM_MAX_QUADRATURE_DEGREE / 2 + 1], w[FATHOM_MAX_QUADRATURE_DEGREE / 2 + 1];

  PetscFunctionBegin;
  PetscCall(PetscDTGaussQuadrature(n, -1, 1, x, w));
  rule->nAxis   = n;
  rule->nPoints = PetscPowInt(n, dim);
  PetscCall(PetscMalloc2(rule->nPoints * dim, &rule->points, rule->nPoints, &rule->weights));
  for (PetscInt q = 0; q < rule->nPoints; q++) {
    rule->weights[q] = 1;
    for (PetscInt d = 0, rest = q; d < dim; d++, rest /= n) {
      rule->points[q * dim + d] = x[rest % n];
      rule->weights[q] *= w[rest % n];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleSetUp(DMPolytopeType shape, PetscInt degree, FathomRule *rule)
{
  PetscQuadrature  quadrature;
  const PetscReal *points, *weights;

  PetscFunctionBegin;
  PetscCheck(degree >= 0 && degree <= FATHOM_MAX_QUADRATURE_DEGREE, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The degree of a quadrature rule must be from 0 to %d, not %" PetscInt_FMT, FATHOM_MAX_QUADRATURE_DEGREE,
             degree);
  *rule = (FathomRule){.dim = DMPolytopeTypeGetDim(shape), .degree = degree};
  if (shape != DM_POLYTOPE_TRIANGLE && shape != DM_POLYTOPE_TETRAHEDRON) {
    PetscCall(SetUpTensorRule(rule));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscDTSimplexQuadrature(rule->dim, degree, PETSCDTSIMPLEXQUAD_DEFAULT, &quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &rule->nPoints, &points, &weights));
  PetscCall(PetscMalloc2(rule->nPoints * rule->dim, &rule->points, rule->nPoints, &rule->weights));
  PetscCall(PetscArraycpy(rule->points, points, rule->nPoints * rule->dim));
  PetscCall(PetscArraycpy(rule->weights, weights, rule->nPoints));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The face is the points origin + sum over t of (s[t] + 1) tangents[t], for s in its own reference cell. */
static PetscErrorCode GetFace(DMPolytopeType shape, PetscInt face, DMPolytopeType *faceShape, PetscReal origin[],
                              PetscReal tangents[][3])
{
  const PetscInt     dim = DMPolytopeTypeGetDim(shape), *faces;
  const PetscScalar *array;
  PetscScalar       *x;
  PetscInt           size;
  PetscBool          own;
  DM                 reference;

  PetscFunctionBegin;
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, shape, &reference));
  PetscCall(DMPlexGetCone(reference, 0, &faces));
  PetscCall(DMPlexGetCellType(reference, faces[face], faceShape));
  PetscCall(DMPlexGetCellCoordinates(reference, faces[face], &own, &size, &array, &x));
  for (PetscInt a = 0; a < dim; a++) {
    /* The second and the last vertex are the neighbours of the first. */
    origin[a]      = x[a];
    tangents[0][a] = (x[dim + a] - x[a]) / 2;
    if (dim == 3) tangents[1][a] = (x[size - dim + a] - x[a]) / 2;
  }
  PetscCall(DMPlexRestoreCellCoordinates(reference, faces[face], &own, &size, &array, &x));
  PetscCall(DMDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleSetUpOnFace(DMPolytopeType shape, PetscInt face, PetscInt degree, FathomRule *rule)
{
  const PetscInt dim       = DMPolytopeTypeGetDim(shape);
  PetscReal      origin[3] = {0}, tangents[2][3] = {{0}, {0, 0, 1}}, outward = 0;
  DMPolytopeType faceShape = DM_POLYTOPE_UNKNOWN;
  FathomRule     own;

  PetscFunctionBegin;
  PetscCall(GetFace(shape, face, &faceShape, origin, tangents));
  PetscCall(RuleSetUp(faceShape, degree, &own));
  *rule = (FathomRule){.dim = dim, .degree = degree, .nPoints = own.nPoints, .onFace = PETSC_TRUE};
  PetscCall(PetscMalloc2(rule->nPoints * dim, &rule->points, rule->nPoints, &rule->weights));
  PetscCall(PetscArraycpy(rule->weights, own.weights, own.nPoints));
  for (PetscInt k = 0; k < rule->nPoints * dim; k++) {
    rule->points[k] = origin[k % dim];
    for (PetscInt t = 0; t < dim - 1; t++)
      rule->points[k] += (own.points[k / dim * (dim - 1) + t] + 1) * tangents[t][k % dim];
  }
  for (PetscInt a = 0; a < dim; a++) {
    rule->normal[a] =
      tangents[0][(a + 1) % 3] * tangents[1][(a + 2) % 3] - tangents[0][(a + 2) % 3] * tangents[1][(a + 1) % 3];
    outward += rule->normal[a] * (origin[a] + 0.5); /* every reference cell holds (-1/2, -1/2, -1/2) */
  }
  for (PetscInt a = 0; a < dim; a++) rule->normal[a] *= PetscSignReal(outward);
  PetscCall(RuleReset(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleReset(FathomRule *rule)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(rule->points, rule->weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BasisSetUp(const FathomElement *element, const FathomRule *rule, FathomBasis *basis)
{
  const int dim = (int)element->dim, nNodes = (int)element->nNodes, nPoints = (int)rule->nPoints;
  /* Differentiating the values at the points is exact only if there are as many points as nodes. */
  const int    Q = rule->nAxis > element->degree ? (int)rule->nAxis : 0, P = Q ? (int)element->degree + 1 : 0;
  const size_t size = (size_t)Q * (4 * P + Q) + (size_t)nNodes * (1 + dim) * nPoints;
  PetscReal   *table, *dense, *values, *gradients, slopes[FATHOM_MAX_QUADRATURE_DEGREE / 2 + 1];
  float       *single;

  PetscFunctionBegin;
  PetscCheck(element->degree <= FATHOM_MAX_KERNEL_DEGREE, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The element kernels support degrees up to %d, not %" PetscInt_FMT, FATHOM_MAX_KERNEL_DEGREE,
             element->degree);
  *basis = (FathomBasis){
    .dim = dim, .nComponents = (int)element->nComponents, .nNodes = nNodes, .nPoints = nPoints, .P = P, .Q = Q};
  PetscCall(PetscCalloc3(2 * size, &table, nNodes, &values, nNodes * dim, &gradients));
  single = (float *)(table + size); /* so that one copy takes both */
  for (int q = 0; q < Q; q++) {
    PetscReal *products = &table[size - (size_t)3 * Q * P + (size_t)q * P], *value = &table[q * P];

    LagrangeTabulate(P, element->nodes, dim, rule->points[q * dim], value, slopes);
    for (int k = 0; k < 3 * P; k++)
      products[k / P * Q * P + k % P] = (k < P ? value : slopes)[k % P] * (k < 2 * P ? value : slopes)[k % P];
    LagrangeTabulate(Q, rule->points, dim, rule->points[q * dim], slopes, &table[Q * P + q * Q]);
  }
  dense = &table[Q * (P + Q)];
  for (int q = 0; q < nPoints; q++) {
    ElementTabulate(element, &rule->points[q * dim], values, gradients);
    for (int n = 0; n < nNodes; n++) {
      dense[n * (1 + dim) * nPoints + q] = values[n];
      for (int a = 0; a < dim; a++) dense[(n * (1 + dim) + 1 + a) * nPoints + q] = gradients[n * dim + a];
    }
  }
  for (size_t i = 0; i < size; i++) single[i] = (float)table[i];
  PetscCall(KernelMallocCopy(size * (sizeof(double) + sizeof(float)), table, &basis->tables[FATHOM_PRECISION_DOUBLE]));
  basis->tables[FATHOM_PRECISION_SINGLE] = (double *)basis->tables[FATHOM_PRECISION_DOUBLE] + size;
  PetscCall(PetscFree3(table, values, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BasisReset(FathomBasis *basis)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&basis->tables[FATHOM_PRECISION_DOUBLE]));
  basis->tables[FATHOM_PRECISION_SINGLE] = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
