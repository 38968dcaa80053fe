/* Reads the nodes of a PetscFE, and tabulates its basis without PETSc's allocations. */
#include "src/fem/space.h"
#include <petscblaslapack.h>

static PetscInt CountNodes(PetscBool tensor, PetscInt dim, PetscInt degree)
{
  PetscInt n = 1;

  for (PetscInt d = 1; d <= dim; d++) n = tensor ? n * (degree + 1) : n * (degree + d) / d;
  return n;
}

/* Fills in the sizes of the element, or says why it is not one. */
static PetscErrorCode Describe(PetscFE fe, FathomElement *element, const char *whyNot[])
{
  PetscDualSpace dual, scalar;
  DM             cell;
  PetscClassId   id;
  PetscInt       size, form;
  PetscBool      is;

  PetscFunctionBegin;
  PetscCall(PetscMemzero(element, sizeof(*element)));
  *whyNot = "the field is not a Lagrange finite element";
  if (!fe) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectGetClassId((PetscObject)fe, &id));
  if (id != PETSCFE_CLASSID) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscObjectTypeCompare((PetscObject)dual, PETSCDUALSPACESUM, &is));
  scalar = dual;
  if (is) PetscCall(PetscDualSpaceSumGetSubspace(dual, 0, &scalar));
  PetscCall(PetscObjectTypeCompare((PetscObject)scalar, PETSCDUALSPACELAGRANGE, &is));
  if (is) PetscCall(PetscDualSpaceLagrangeGetContinuity(scalar, &element->continuous));
  PetscCall(PetscDualSpaceGetFormDegree(scalar, &form));
  PetscCall(PetscDualSpaceGetOrder(scalar, &element->degree));
  if (!is || form) PetscFunctionReturn(PETSC_SUCCESS);
  if (element->degree < 1) element->continuous = PETSC_FALSE;

  PetscCall(PetscDualSpaceGetDM(dual, &cell));
  PetscCall(DMPlexGetCellType(cell, 0, &element->shape));
  PetscCall(PetscDualSpaceGetDimension(dual, &size));
  PetscCall(PetscFEGetNumComponents(fe, &element->nComponents));
  element->dim    = DMPolytopeTypeGetDim(element->shape);
  element->tensor = element->shape == DM_POLYTOPE_SEGMENT || element->shape == DM_POLYTOPE_QUADRILATERAL ||
                    element->shape == DM_POLYTOPE_HEXAHEDRON;
  element->nNodes = CountNodes(element->tensor, element->dim, element->degree);
  if (!element->tensor && element->shape != DM_POLYTOPE_TRIANGLE && element->shape != DM_POLYTOPE_TETRAHEDRON)
    *whyNot = "the cells are neither simplices nor quadrilaterals nor hexahedra";
  else if (element->degree > FATHOM_MAX_DEGREE) *whyNot = "the degree is above " PetscStringize(FATHOM_MAX_DEGREE);
  else if (size != element->nNodes * element->nComponents) *whyNot = "the element lacks some polynomials of its degree";
  else *whyNot = NULL;
  for (PetscInt i = 0; i < size && !*whyNot; i++) {
    PetscQuadrature functional;
    PetscInt        nPoints;

    PetscCall(PetscDualSpaceGetFunctional(dual, i, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, &nPoints, NULL, NULL));
    if (nPoints != 1) *whyNot = "the dofs are moments, not values at nodes";
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementIsSupported(PetscFE fe, PetscBool continuous, const char *whyNot[])
{
  FathomElement element;

  PetscFunctionBegin;
  PetscCall(Describe(fe, &element, whyNot));
  if (!*whyNot && continuous && !element.continuous) *whyNot = "the field is not continuous";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether node a comes before node b when x runs fastest. */
static PetscBool Precedes(PetscInt dim, const PetscReal a[], const PetscReal b[])
{
  for (PetscInt d = dim - 1; d >= 0; d--) {
    if (PetscAbsReal(a[d] - b[d]) > PETSC_SQRT_MACHINE_EPSILON) return a[d] < b[d];
  }
  return PETSC_FALSE;
}

/* Steps through the exponents of all barycentric monomials of a degree; exponents[dim] takes up what the others leave. */
static void NextExponents(PetscInt dim, PetscInt exponents[])
{
  for (PetscInt d = 0; d < dim; d++) {
    if (exponents[dim]) {
      exponents[d]++;
      exponents[dim]--;
      return;
    }
    exponents[dim] = exponents[d];
    exponents[d]   = 0;
  }
}

/* A barycentric monomial: as a basis, these are far better conditioned than powers of the coordinates. */
static PetscReal Monomial(PetscInt dim, const PetscInt exponents[], const PetscReal xi[], PetscReal gradient[])
{
  PetscReal lambda[4], power[4], partial[4], value = 1;

  lambda[dim] = 1;
  for (PetscInt d = 0; d < dim; d++) {
    lambda[d] = (1 + xi[d]) / 2;
    lambda[dim] -= lambda[d];
  }
  for (PetscInt k = 0; k <= dim; k++) {
    const PetscReal lower = exponents[k] ? PetscPowRealInt(lambda[k], exponents[k] - 1) : 0;

    power[k]   = exponents[k] ? lower * lambda[k] : 1;
    partial[k] = (PetscReal)exponents[k] * lower;
    value *= power[k];
  }
  if (!gradient) return value;
  for (PetscInt k = 0; k <= dim; k++) {
    for (PetscInt j = 0; j <= dim; j++) partial[k] *= j == k ? 1 : power[j];
  }
  for (PetscInt d = 0; d < dim; d++) gradient[d] = (partial[d] - partial[dim]) / 2;
  return value;
}

static PetscErrorCode InvertVandermonde(FathomElement *element)
{
  const PetscInt dim = element->dim, n = element->nNodes;
  PetscInt       exponents[4] = {0};
  PetscReal     *vandermonde;
  PetscBLASInt   size, info, *pivots;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n * n, &vandermonde, n, &pivots));
  PetscCall(PetscCalloc1(n * n, &element->inverse));
  exponents[dim] = element->degree;
  for (PetscInt mode = 0; mode < n; mode++, NextExponents(dim, exponents)) {
    for (PetscInt node = 0; node < n; node++)
      vandermonde[node * n + mode] = Monomial(dim, exponents, &element->nodes[node * dim], NULL);
    element->inverse[mode * n + mode] = 1;
  }
  PetscCall(PetscBLASIntCast(n, &size));
  PetscCallBLAS("LAPACKgesv", LAPACKgesv_(&size, &size, vandermonde, &size, pivots, element->inverse, &size, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The nodes of the element do not determine a polynomial");
  PetscCall(PetscFree2(vandermonde, pivots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementSetUp(PetscFE fe, FathomElement *element)
{
  PetscDualSpace    dual;
  const char       *whyNot;
  const PetscReal **points;
  PetscInt         *components, size;

  PetscFunctionBegin;
  PetscCall(Describe(fe, element, &whyNot));
  PetscCheck(!whyNot, PETSC_COMM_SELF, PETSC_ERR_SUP, "Unsupported discretization: %s", whyNot);
  size = element->nNodes * element->nComponents;
  PetscCall(PetscMalloc2(element->nNodes * element->dim, &element->nodes, size, &element->closure));
  PetscCall(PetscMalloc2(size, &points, size, &components));
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  for (PetscInt i = 0; i < size; i++) {
    PetscQuadrature  functional;
    const PetscReal *weights;

    PetscCall(PetscDualSpaceGetFunctional(dual, i, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, NULL, &points[i], &weights));
    components[i] = 0;
    for (PetscInt c = 1; c < element->nComponents; c++) {
      if (weights[c] != 0) components[i] = c;
    }
  }
  for (PetscInt i = 0; i < size; i++) {
    PetscInt node = 0;

    for (PetscInt j = 0; j < size; j++)
      node += components[j] == components[i] && Precedes(element->dim, points[j], points[i]);
    PetscCheck(node < element->nNodes, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "The components of the field have different elements");
    element->closure[components[i] * element->nNodes + node] = i;
    PetscCall(PetscArraycpy(&element->nodes[node * element->dim], points[i], element->dim));
  }
  PetscCall(PetscFree2(points, components));
  if (!element->tensor) PetscCall(InvertVandermonde(element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementReset(FathomElement *element)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(element->nodes, element->closure));
  PetscCall(PetscFree(element->inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void LagrangeTabulate(PetscInt n, const PetscReal points[], PetscInt stride, PetscReal xi, PetscReal values[],
                      PetscReal derivatives[])
{
  for (PetscInt i = 0; i < n; i++) {
    PetscReal value = 1, derivative = 0, scale = 1;

    for (PetscInt j = 0; j < n; j++) {
      if (j == i) continue;
      derivative = derivative * (xi - points[j * stride]) + value;
      value *= xi - points[j * stride];
      scale *= points[i * stride] - points[j * stride];
    }
    values[i]      = value / scale;
    derivatives[i] = derivative / scale;
  }
}

static void TabulateTensor(const FathomElement *element, const PetscReal xi[], PetscReal values[],
                           PetscReal gradients[])
{
  const PetscInt dim  = element->dim;
  PetscInt       n[3] = {1, 1, 1}, node = 0;
  PetscReal      b[3][FATHOM_MAX_DEGREE + 1], g[3][FATHOM_MAX_DEGREE + 1];

  for (PetscInt d = 0; d < 3; d++) {
    if (d < dim) n[d] = element->degree + 1;
    LagrangeTabulate(n[d], element->nodes, dim, d < dim ? xi[d] : 0, b[d], g[d]);
  }
  for (PetscInt k = 0; k < n[2]; k++) {
    for (PetscInt j = 0; j < n[1]; j++) {
      for (PetscInt i = 0; i < n[0]; i++, node++) {
        values[node] = b[0][i] * b[1][j] * b[2][k];
        if (!gradients) continue;
        gradients[node * dim] = g[0][i] * b[1][j] * b[2][k];
        if (dim > 1) gradients[node * dim + 1] = b[0][i] * g[1][j] * b[2][k];
        if (dim > 2) gradients[node * dim + 2] = b[0][i] * b[1][j] * g[2][k];
      }
    }
  }
}

static void TabulateSimplex(const FathomElement *element, const PetscReal xi[], PetscReal values[],
                            PetscReal gradients[])
{
  const PetscInt dim = element->dim, n = element->nNodes;
  PetscInt       exponents[4] = {0};

  for (PetscInt i = 0; i < n; i++) values[i] = 0;
  for (PetscInt i = 0; gradients && i < n * dim; i++) gradients[i] = 0;
  exponents[dim] = element->degree;
  for (PetscInt mode = 0; mode < n; mode++, NextExponents(dim, exponents)) {
    PetscReal       gradient[3];
    const PetscReal value = Monomial(dim, exponents, xi, gradient);

    for (PetscInt node = 0; node < n; node++) {
      const PetscReal weight = element->inverse[mode * n + node];

      values[node] += weight * value;
      for (PetscInt d = 0; gradients && d < dim; d++) gradients[node * dim + d] += weight * gradient[d];
    }
  }
}

void ElementTabulate(const FathomElement *element, const PetscReal xi[], PetscReal values[], PetscReal gradients[])
{
  if (element->tensor) TabulateTensor(element, xi, values, gradients);
  else TabulateSimplex(element, xi, values, gradients);
}
