/* Checks the shapes of the cells, finds whether they are affine, and lays them out for kernels. */
#include "src/fem/geometry.h"
#include "src/fem/jacobian.h"
#include "src/fem/place.h"

static const char key[] = "FathomGeometry";

/* The gradients of the coordinate element at a set of reference points. */
static PetscErrorCode TabulateGradients(const FathomElement *element, PetscInt n, const PetscReal points[],
                                        PetscReal *gradients[])
{
  PetscReal *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(element->nNodes, &values));
  PetscCall(PetscMalloc1(n * element->nNodes * element->dim, gradients));
  for (PetscInt q = 0; q < n; q++)
    ElementTabulate(element, &points[q * element->dim], values, &(*gradients)[q * element->nNodes * element->dim]);
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the tangent map at the first node leads to all the others. */
static PetscBool IsAffine(const FathomCellShapes *shapes, PetscInt cell, const PetscReal jacobian[])
{
  const PetscInt   dim = shapes->element.dim, n = shapes->element.nNodes;
  const PetscReal *nodes = CellShapesNodes(shapes, cell), *xi = shapes->element.nodes;

  for (PetscInt i = 0; i < dim; i++) {
    PetscReal size = 0, gap = 0;

    for (PetscInt node = 0; node < n; node++) {
      PetscReal rest = nodes[node * dim + i] - nodes[i];

      for (PetscInt a = 0; a < dim; a++) rest -= jacobian[i * dim + a] * (xi[node * dim + a] - xi[a]);
      size = PetscMax(size, PetscAbsReal(nodes[node * dim + i]));
      gap += PetscAbsReal(rest);
    }
    if (!(gap <= 16 * (PetscReal)n * PETSC_MACHINE_EPSILON * size)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* The sign of the determinant, or 0 if it has none; and the frame. */
static PetscReal Orientation(int dim, const PetscReal jacobian[], PetscReal frame[])
{
  PetscReal determinant, trace = 0;

  Adjugate(dim, jacobian, frame, determinant);
  if (!(PetscAbsReal(determinant) > 0) || PetscIsInfReal(determinant)) return 0;
  for (int i = 0; i < dim * dim; i++) trace += PetscSqr(frame[i]);
  trace = PetscSqrtReal(trace);
  for (int i = 0; i < dim * dim; i++) frame[i] /= trace;
  return PetscSignReal(determinant);
}

/* The sign that it has at all n points, or 0. */
static PetscReal CommonOrientation(const FathomCellShapes *shapes, PetscInt cell, PetscInt n,
                                   const PetscReal gradients[])
{
  const int dim  = (int)shapes->element.dim;
  PetscReal sign = 0, jacobian[9], adjugate[9], determinant;

  for (PetscInt q = 0; q < n; q++) {
    CellShapesMap(shapes, cell, NULL, &gradients[q * shapes->element.nNodes * dim], NULL, jacobian);
    Adjugate(dim, jacobian, adjugate, determinant);
    if (!q) sign = PetscSignReal(determinant);
    if (!(sign * determinant > 0) || PetscIsInfReal(determinant)) return 0;
  }
  return sign;
}

/*
  Rounding leaves orthogonal edges a cosine like 1e-34. Its products are subnormal in single precision, and Intel's
  processors take a hundred cycles for each. This says whether all edges are orthogonal.
*/
static PetscBool ComputeMetric(PetscInt dim, PetscReal frame[], PetscReal metric[])
{
  PetscBool orthogonal = PETSC_TRUE;
  PetscReal lengths[3] = {0};

  for (PetscInt k = 0; k < dim * dim; k++) lengths[k / dim] += PetscSqr(frame[k]);
  for (PetscInt a = 0; a < dim; a++) lengths[a] = PetscSqrtReal(lengths[a]);
  for (PetscInt k = 0; k < dim * dim; k++)
    frame[k] *= PetscAbsReal(frame[k]) >= PETSC_MACHINE_EPSILON * lengths[k / dim];
  for (PetscInt a = 0, k = 0; a < dim; a++) {
    for (PetscInt b = a; b < dim; b++, k++) {
      metric[k] = 0;
      for (PetscInt i = 0; i < dim; i++) metric[k] += frame[a * dim + i] * frame[b * dim + i];
      if (PetscAbsReal(metric[k]) < PETSC_MACHINE_EPSILON * lengths[a] * lengths[b]) metric[k] = 0;
      else if (a != b) orthogonal = PETSC_FALSE;
    }
  }
  return orthogonal;
}

static PetscBool IsAligned(PetscInt dim, const PetscReal frame[])
{
  PetscInt n = 0;

  for (PetscInt k = 0; k < dim * dim; k++) n += frame[k] != 0;
  return (PetscBool)(n == dim);
}

/* The entries of a lane in an array [batch][entry][lane]; they lie FATHOM_BATCH apart. */
static inline size_t FirstEntry(size_t lane, size_t nEntries)
{
  return lane / FATHOM_BATCH * nEntries * FATHOM_BATCH + lane % FATHOM_BATCH;
}

/* Stores them in both precisions. */
static void SetEntries(void *const arrays[2], size_t lane, size_t n, const PetscReal values[])
{
  for (size_t k = 0, at = FirstEntry(lane, n); k < n; k++, at += FATHOM_BATCH) {
    ((double *)arrays[FATHOM_PRECISION_DOUBLE])[at] = values[k];
    ((float *)arrays[FATHOM_PRECISION_SINGLE])[at]  = (float)values[k];
  }
}

static PetscErrorCode FreeArrays(FathomGeometry geometry)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&geometry->nodes));
  for (int k = 0; k < 2; k++) PetscCall(KernelFree(&geometry->metric[k]));
  for (int k = 0; k < 2; k++) PetscCall(KernelFree(&geometry->frames[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps nothing, and clears geometry->affine, once a cell is flat or not affine. */
static PetscErrorCode LayOutAffine(const FathomCellShapes *shapes, FathomGeometry geometry)
{
  const int    dim    = (int)shapes->element.dim;
  const size_t nLanes = (size_t)geometry->nBatches * FATHOM_BATCH, perCell = (size_t)dim * (dim + 1) + 1;
  const size_t perMetric = (size_t)dim * (dim + 1) / 2, perFrame = geometry->framed ? (size_t)dim * dim : 0;
  PetscReal   *atFirst, *nodes;
  void        *metrics[2], *frames[2];

  PetscFunctionBegin;
  PetscCall(TabulateGradients(&shapes->element, 1, shapes->element.nodes, &atFirst));
  PetscCall(KernelBeginFill(nLanes * perCell * sizeof(double), &geometry->nodes, &nodes));
  for (int k = 0; k < 2; k++) {
    const size_t bytes = nLanes * SizeOfPrecision((FathomPrecision)k);

    PetscCall(KernelBeginFill(perMetric * bytes, &geometry->metric[k], &metrics[k]));
    PetscCall(KernelBeginFill(perFrame * bytes, &geometry->frames[k], &frames[k]));
  }
  for (size_t c = 0; c < nLanes; c++) {
    const PetscInt cell  = GeometryCell(geometry, (PetscInt)c);
    PetscReal     *entry = &nodes[FirstEntry(c, perCell)], jacobian[9] = {0}, frame[9] = {0}, metric[6] = {0};

    CellShapesMap(shapes, cell, NULL, atFirst, NULL, jacobian);
    const PetscReal sign = Orientation(dim, jacobian, frame);

    geometry->affine = (PetscBool)(sign != 0 && IsAffine(shapes, cell, jacobian));
    if (!geometry->affine) break;
    geometry->orthogonal &= ComputeMetric(dim, frame, metric);
    geometry->aligned &= IsAligned(dim, frame);
    SetEntries(metrics, c, perMetric, metric);
    SetEntries(frames, c, perFrame, frame);
    for (int k = 0; k < dim * dim; k++, entry += FATHOM_BATCH) *entry = jacobian[k];
    for (int a = 0; a < dim; a++, entry += FATHOM_BATCH) {
      PetscReal origin = 0;

      for (int k = 0; k < dim; k++) origin -= jacobian[a * dim + k] * shapes->element.nodes[k];
      *entry = CellShapesNodes(shapes, cell)[a] + origin;
    }
    *entry = (PetscInt)c < geometry->nCells ? sign : 0;
  }
  const size_t filled = geometry->affine ? nLanes : 0;

  PetscCall(KernelEndFill(filled * perCell * sizeof(double), geometry->nodes, &nodes));
  for (int k = 0; k < 2; k++) {
    const size_t bytes = filled * SizeOfPrecision((FathomPrecision)k);

    PetscCall(KernelEndFill(perMetric * bytes, geometry->metric[k], &metrics[k]));
    PetscCall(KernelEndFill(perFrame * bytes, geometry->frames[k], &frames[k]));
  }
  if (!geometry->affine) PetscCall(FreeArrays(geometry));
  PetscCall(PetscFree(atFirst));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LayOutNodes(const FathomCellShapes *shapes, FathomGeometry geometry,
                                  char fault[FATHOM_MESSAGE_LENGTH])
{
  const PetscInt dim = shapes->element.dim, n = shapes->element.nNodes;
  const size_t   perCell = (size_t)dim * (n + 1) + 1, nLanes = (size_t)geometry->nBatches * FATHOM_BATCH;
  PetscReal     *atFirst, *atPoints, *nodes;

  PetscFunctionBegin;
  PetscCall(TabulateGradients(&shapes->element, 1, shapes->element.nodes, &atFirst));
  PetscCall(TabulateGradients(&shapes->element, geometry->rule.nPoints, geometry->rule.points, &atPoints));
  PetscCall(KernelBeginFill(nLanes * perCell * sizeof(double), &geometry->nodes, &nodes));
  for (size_t c = 0; c < nLanes && !fault[0]; c++) {
    const PetscInt   cell  = GeometryCell(geometry, (PetscInt)c);
    const PetscReal *x     = CellShapesNodes(shapes, cell);
    PetscReal       *entry = &nodes[FirstEntry(c, perCell)], jacobian[9] = {0};

    CellShapesMap(shapes, cell, NULL, atFirst, NULL, jacobian);
    const PetscReal sign =
      CommonOrientation(shapes, cell, IsAffine(shapes, cell, jacobian) ? 1 : geometry->rule.nPoints, atPoints);

    if (sign == 0)
      PetscCall(PetscSNPrintf(fault, FATHOM_MESSAGE_LENGTH,
                              "The cell with a corner at %s is flat or tangled: its Jacobian's determinant "
                              "vanishes or changes sign",
                              PlaceFormat(dim, x).text));
    for (PetscInt a = 0; a < dim; a++) {
      for (PetscInt k = 0; k < n; k++, entry += FATHOM_BATCH) *entry = x[k * dim + a] - x[a];
    }
    for (PetscInt a = 0; a < dim; a++, entry += FATHOM_BATCH) *entry = x[a];
    *entry = (PetscInt)c < geometry->nCells ? sign : 0;
  }
  PetscCall(KernelEndFill(fault[0] ? 0 : nLanes * perCell * sizeof(double), geometry->nodes, &nodes));
  if (fault[0]) PetscCall(FreeArrays(geometry));
  PetscCall(PetscFree(atPoints));
  PetscCall(PetscFree(atFirst));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LayOut(const FathomCellShapes *shapes, FathomGeometry geometry, char fault[FATHOM_MESSAGE_LENGTH])
{
  PetscFunctionBegin;
  geometry->affine = geometry->orthogonal = geometry->aligned = !geometry->rule.onFace;
  if (geometry->affine) PetscCall(LayOutAffine(shapes, geometry));
  if (!geometry->affine) PetscCall(LayOutNodes(shapes, geometry, fault));
  geometry->framed &= geometry->affine;
  geometry->orthogonal &= geometry->affine;
  geometry->aligned &= geometry->orthogonal;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomGeometryFree_Private(FathomCtxAddress address)
{
  FathomGeometry geometry = *(FathomGeometry *)address;

  PetscFunctionBegin;
  PetscCall(RuleReset(&geometry->rule));
  PetscCall(BasisReset(&geometry->basis));
  PetscCall(PetscFree(geometry->cells));
  PetscCall(GeometryDestroy(&geometry->outer));
  for (int k = 0; k < 2; k++) PetscCall(KernelFree(&geometry->kernelItems[k]));
  PetscCall(KernelFree(&geometry->points));
  PetscCall(KernelFree(&geometry->weights));
  if (geometry->shapes) PetscCall(PetscObjectCompose((PetscObject)geometry->shapes, key, NULL));
  PetscCall(PetscContainerDestroy(&geometry->shapes));
  if (!geometry->lender) PetscCall(FreeArrays(geometry));
  PetscCall(GeometryDestroy(&geometry->lender));
  PetscCall(PetscFree(geometry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListCells(const unsigned char marks[], unsigned bit, FathomGeometry geometry)
{
  int *places;

  PetscFunctionBegin;
  for (PetscInt c = 0; c < geometry->nMeshCells; c++) geometry->nCells += !marks || (marks[c] & bit);
  geometry->nBatches = PetscCeilInt(geometry->nCells, FATHOM_BATCH);
  if (!geometry->nCells || geometry->nCells == geometry->nMeshCells) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(geometry->nCells, &geometry->cells));
  for (int c = 0, n = 0; marks && c < geometry->nMeshCells; c++) {
    if (marks[c] & bit) geometry->cells[n++] = c;
  }
  PetscCall(PetscMalloc1(geometry->nCells, &places));
  for (PetscInt c = 0; c < geometry->nCells; c++)
    places[c] = (int)PlaceOfCell(geometry->nMeshCells, geometry->cells[c]);
  PetscCall(KernelMallocCopy(geometry->nCells * sizeof(int), places, &geometry->kernelItems[0]));
  PetscCall(PetscFree(places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(MPI_Comm comm, const FathomCellShapes *shapes, PetscInt face, PetscInt quadratureDegree,
                             FathomGeometry *geometry)
{
  PetscFunctionBegin;
  PetscCheck(shapes->element.dim > 1, comm, PETSC_ERR_SUP, "The element kernels need a mesh of 2 or 3 dimensions");
  PetscCall(PetscNew(geometry));
  PetscCall(HandleCreate(comm, *geometry, FathomGeometryFree_Private, &(*geometry)->handle));
  (*geometry)->nMeshCells = shapes->nCells;
  if (face < 0) PetscCall(RuleSetUp(shapes->element.shape, quadratureDegree, &(*geometry)->rule));
  else PetscCall(RuleSetUpOnFace(shapes->element.shape, face, quadratureDegree, &(*geometry)->rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No rule changes the arrays of affine cells, so the first geometry of all cells lends its own for as long as it lives. */
static PetscErrorCode LayOutOrBorrow(const FathomCellShapes *shapes, FathomGeometry geometry,
                                     char fault[FATHOM_MESSAGE_LENGTH])
{
  const PetscBool whole = (PetscBool)(geometry->nCells && !geometry->cells && !geometry->rule.onFace);
  FathomGeometry  lender;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)shapes->token, key, (void **)&lender));
  if (whole && lender && lender->framed >= geometry->framed) {
    PetscCall(GeometryReference(geometry->lender = lender));
    geometry->affine     = PETSC_TRUE;
    geometry->orthogonal = lender->orthogonal;
    geometry->aligned    = lender->aligned;
    geometry->nodes      = lender->nodes;
    PetscCall(PetscArraycpy(geometry->metric, lender->metric, 2));
    if (geometry->framed) PetscCall(PetscArraycpy(geometry->frames, lender->frames, 2));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(LayOut(shapes, geometry, fault));
  if (whole && geometry->affine && !lender) {
    PetscCall(PetscObjectReference((PetscObject)(geometry->shapes = shapes->token)));
    PetscCall(PetscObjectContainerCompose((PetscObject)shapes->token, key, geometry, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once it has its cells and its rule. */
static PetscErrorCode Finish(MPI_Comm comm, const FathomCellShapes *shapes, FathomGeometry geometry)
{
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(KernelMallocCopy(sizeof(double) * geometry->rule.nPoints * geometry->rule.dim, geometry->rule.points,
                             &geometry->points));
  PetscCall(KernelMallocCopy(geometry->rule.nPoints * sizeof(double), geometry->rule.weights, &geometry->weights));
  PetscCall(BasisSetUp(&shapes->element, &geometry->rule, &geometry->basis));
  PetscCall(LayOutOrBorrow(shapes, geometry, fault));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_ARG_WRONG, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryCreate(MPI_Comm comm, const FathomCellShapes *shapes, const unsigned char marks[], PetscInt face,
                              PetscInt quadratureDegree, PetscBool framed, FathomGeometry *result)
{
  FathomGeometry geometry;

  PetscFunctionBegin;
  PetscCall(Create(comm, shapes, face, quadratureDegree, &geometry));
  geometry->framed = framed;
  PetscCall(ListCells(marks, 1U << PetscMax(face, 0), geometry));
  PetscCall(Finish(comm, shapes, geometry));
  *result = geometry;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryCreateBetween(MPI_Comm comm, const FathomCellShapes *shapes, PetscInt n,
                                     const FathomInterface interfaces[], const PetscBool chosen[], int kind,
                                     PetscInt quadratureDegree, FathomGeometry *result)
{
  FathomGeometry sides[2];
  PetscInt       count = 0;
  int           *items[2];

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) count += chosen[i] && interfaces[i].kind == kind;
  PetscCall(PetscMalloc2(count, &items[0], count, &items[1]));
  for (int side = 0; side < 2; side++) {
    PetscCall(Create(comm, shapes, InterfaceFace(kind, side), quadratureDegree, &sides[side]));
    const FathomGeometry geometry = sides[side];

    PetscCall(PetscMalloc1(count, &geometry->cells));
    for (PetscInt i = 0; i < n; i++) {
      const int cell = interfaces[i].cells[side];

      if (!chosen[i] || interfaces[i].kind != kind) continue;
      items[0][geometry->nCells]          = cell < shapes->nCells ? (int)PlaceOfCell(shapes->nCells, cell) : cell;
      items[1][geometry->nCells]          = (int)(shapes->nCells + shapes->nNeighbours + 2 * i + side);
      geometry->cells[geometry->nCells++] = cell;
    }
    geometry->nBatches = PetscCeilInt(count, FATHOM_BATCH);
    for (int k = 0; k < 2; k++) PetscCall(KernelMallocCopy(count * sizeof(int), items[k], &geometry->kernelItems[k]));
    if (side)
      PetscCall(InterfaceMapPoints(shapes->element.shape, kind, geometry->rule.nPoints, sides[0]->rule.points,
                                   geometry->rule.points));
    PetscCall(Finish(comm, shapes, geometry));
  }
  PetscCall(PetscFree2(items[0], items[1]));
  sides[0]->outer = sides[1];
  *result         = sides[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryReference(FathomGeometry geometry)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)geometry->handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryDestroy(FathomGeometry *geometry)
{
  PetscFunctionBegin;
  if (*geometry) PetscCall(PetscObjectDereference((PetscObject)(*geometry)->handle));
  *geometry = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
