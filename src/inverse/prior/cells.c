/* Factors and inverts the matrices of single cells, once, on the host. */
#include "src/inverse/prior/cells.h"
#include "src/fem/basis.h"
#include "src/fem/jacobian.h"
#include <petscblaslapack.h>

/* An element at the points of a rule: values[point][node] and gradients[point][node][axis]. */
typedef struct {
  PetscReal *values, *gradients;
} Table;

typedef struct {
  FathomSpace      space;
  FathomCellShapes shapes;
  FathomRule       rule;
  Table            field, coordinates;
} Cells;

static PetscErrorCode Tabulate(const FathomElement *element, const FathomRule *rule, Table *table)
{
  const PetscInt n = element->nNodes, dim = element->dim;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(rule->nPoints * n, &table->values, rule->nPoints * n * dim, &table->gradients));
  for (PetscInt q = 0; q < rule->nPoints; q++)
    FathomElementTabulate(element, &rule->points[q * dim], &table->values[q * n], &table->gradients[q * n * dim]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CellsSetUp(DM dm, PetscInt quadratureDegree, Cells *cells)
{
  PetscFunctionBegin;
  PetscCall(FathomSpaceGet(dm, &cells->space));
  PetscCall(FathomCellShapesSetUp(dm, &cells->shapes));
  PetscCall(FathomRuleSetUp(cells->space->element.shape, quadratureDegree, &cells->rule));
  PetscCall(Tabulate(&cells->space->element, &cells->rule, &cells->field));
  PetscCall(Tabulate(&cells->shapes.element, &cells->rule, &cells->coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CellsReset(Cells *cells)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(cells->coordinates.values, cells->coordinates.gradients));
  PetscCall(PetscFree2(cells->field.values, cells->field.gradients));
  PetscCall(FathomRuleReset(&cells->rule));
  PetscCall(FathomCellShapesReset(&cells->shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The absolute determinant of a cell's Jacobian at a point of the rule, and its adjugate. */
static PetscReal Determinant(const Cells *cells, PetscInt cell, PetscInt q, PetscReal adjugate[])
{
  const int dim = (int)cells->rule.dim;
  PetscReal jacobian[9], determinant;

  FathomCellShapesMap(&cells->shapes, cell, NULL, &cells->coordinates.gradients[q * cells->shapes.element.nNodes * dim],
                      NULL, jacobian);
  FathomAdjugate(dim, jacobian, adjugate, determinant);
  return PetscAbsReal(determinant);
}

/* These two add the terms of point q to the lower triangle of A[node][node]. */
static void AddMass(const Cells *cells, PetscInt q, PetscReal weight, PetscReal A[])
{
  const PetscInt   n      = cells->space->element.nNodes;
  const PetscReal *values = &cells->field.values[q * n];

  for (PetscInt i = 0; i < n; i++) {
    const PetscReal value = weight * values[i];

    for (PetscInt j = 0; j <= i; j++) A[i * n + j] += value * values[j];
  }
}

static void AddStiffness(const Cells *cells, PetscInt q, PetscReal weight, const PetscReal adjugate[],
                         const PetscReal tensor[], PetscReal A[])
{
  const PetscInt   n = cells->space->element.nNodes, dim = cells->rule.dim;
  const PetscReal *gradients  = &cells->field.gradients[q * n * dim];
  PetscReal        half[3][3] = {{0}}, metric[3][3] = {{0}};

  for (PetscInt a = 0; a < dim; a++) {
    for (PetscInt k = 0; k < dim; k++) {
      for (PetscInt l = 0; l < dim; l++) half[a][l] += weight * adjugate[a * dim + k] * tensor[k * dim + l];
    }
    for (PetscInt b = 0; b < dim; b++) {
      for (PetscInt l = 0; l < dim; l++) metric[a][b] += half[a][l] * adjugate[b * dim + l];
    }
  }
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt b = 0; b < dim; b++) {
      PetscReal flux = 0;

      for (PetscInt a = 0; a < dim; a++) flux += gradients[i * dim + a] * metric[a][b];
      for (PetscInt j = 0; j <= i; j++) A[i * n + j] += flux * gradients[j * dim + b];
    }
  }
}

static void Integrate(const Cells *cells, PetscInt cell, const FathomHelmholtz *constants, PetscReal A[])
{
  for (PetscInt i = 0; i < PetscSqr(cells->space->element.nNodes); i++) A[i] = 0;
  for (PetscInt q = 0; q < cells->rule.nPoints; q++) {
    PetscReal       adjugate[9] = {0};
    const PetscReal determinant = Determinant(cells, cell, q, adjugate), weight = cells->rule.weights[q];

    AddMass(cells, q, weight * determinant * constants->mass, A);
    if (constants->stiffness[0] != 0) AddStiffness(cells, q, weight / determinant, adjugate, constants->stiffness, A);
  }
}

/*
  The lower Cholesky factor of A, whose rows and columns are taken in `order`; false if A is indefinite. LAPACK's would
  stop where the last pivot of a stiffness matrix with a tiny mass term rounds to zero.
*/
static PetscBool Factor(PetscInt n, const PetscInt order[], const PetscReal A[], PetscReal L[])
{
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt j = 0; j <= i; j++) {
      const PetscReal entry = A[PetscMax(order[i], order[j]) * n + PetscMin(order[i], order[j])];
      PetscReal       rest  = entry;

      for (PetscInt k = 0; k < j; k++) rest -= L[i * n + k] * L[j * n + k];
      if (j < i) L[i * n + j] = L[j * n + j] > 0 ? rest / L[j * n + j] : 0;
      else if (rest >= -PETSC_SMALL * entry) L[i * n + i] = PetscSqrtReal(PetscMax(rest, 0));
      else return PETSC_FALSE;
    }
  }
  return PETSC_TRUE;
}

static void SortByKey(PetscInt n, const uint64_t keys[], PetscInt order[])
{
  for (PetscInt i = 0, j; i < n; i++) {
    for (j = i; j && keys[order[j - 1]] > keys[i]; j--) order[j] = order[j - 1];
    order[j] = i;
  }
}

/* Rows of n, n - 1, ..., 1 entries for each cell and component, in the columns of a global Vec. */
static PetscErrorCode CreateFactor(FathomSpace space, Mat *F)
{
  const PetscInt   n = space->element.nNodes, nComponents = space->element.nComponents;
  const PetscInt64 nGroups = (PetscInt64)space->nCells * nComponents;
  PetscInt        *owned, *ghosts, nRows;

  PetscFunctionBegin;
  PetscCall(
    FathomCheckAllRanks(space->comm, PETSC_ERR_SUP,
                        nGroups * (n * (n + 1) / 2) > PETSC_INT_MAX
                          ? "A rank has too many cells for the prior's samples; use more ranks or 64-bit indices"
                          : NULL));
  nRows = (PetscInt)nGroups * n;
  PetscCall(PetscMalloc2(nRows, &owned, nRows, &ghosts));
  for (PetscInt group = 0; group < nGroups; group++) {
    PetscInt nGhosts = 0;

    for (PetscInt i = 0; i < n; i++)
      nGhosts += FathomSpaceDof(space, group / nComponents, group % nComponents, i) >= space->nOwned;
    for (PetscInt i = 0; i < n; i++) {
      owned[group * n + i]  = PetscMin(n - i, n - nGhosts);
      ghosts[group * n + i] = PetscMin(n - i, PetscMin(nGhosts, space->nGhosts));
    }
  }
  PetscCall(MatCreateAIJ(space->comm, nRows, space->nOwned, PETSC_DETERMINE, PETSC_DETERMINE, 0, owned, 0, ghosts, F));
  PetscCall(MatSetOption(*F, MAT_USE_INODES, PETSC_FALSE));
  PetscCall(PetscFree2(owned, ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomCellsFactor(DM dm, PetscInt quadratureDegree, const FathomHelmholtz constants[], Mat *F,
                                 uint64_t *keys[])
{
  Cells       cells;
  PetscInt    n, nComponents, row, *order, *columns;
  PetscReal  *A, *L, *values;
  uint64_t   *nodes, *groups;
  const char *fault = NULL;

  PetscFunctionBegin;
  PetscCall(CellsSetUp(dm, quadratureDegree, &cells));
  n           = cells.space->element.nNodes;
  nComponents = cells.space->element.nComponents;
  PetscCall(CreateFactor(cells.space, F));
  PetscCall(MatGetOwnershipRange(*F, &row, NULL));
  PetscCall(FathomDMGetNodeKeys(dm, &nodes));
  PetscCall(
    PetscCalloc6(n * n, &A, n * n, &L, n, &values, n, &order, n, &columns, cells.space->nCells * nComponents, &groups));
  for (PetscInt cell = 0; cell < cells.space->nCells && !fault; cell++) {
    SortByKey(n, &nodes[(size_t)cell * n], order);
    for (PetscInt c = 0; c < nComponents; c++) {
      groups[cell * nComponents + c] = FathomCellKey(n, &nodes[(size_t)cell * n], c);
      Integrate(&cells, cell, &constants[c], A);
      if (!Factor(n, order, A, L)) fault = "The prior's matrix is indefinite on a cell; raise its quadrature degree";
      for (PetscInt i = 0; i < n; i++)
        columns[i] = FathomSpaceGlobalIndex(cells.space, FathomSpaceDof(cells.space, cell, c, order[i]));
      for (PetscInt j = 0; j < n; j++, row++) {
        for (PetscInt i = j; i < n; i++) values[i] = L[i * n + j];
        PetscCall(MatSetValues(*F, 1, &row, n - j, &columns[j], &values[j], INSERT_VALUES));
      }
    }
  }
  PetscCall(FathomCheckAllRanks(cells.space->comm, PETSC_ERR_MAT_CH_ZRPVT, fault));
  PetscCall(MatAssemblyBegin(*F, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*F, MAT_FINAL_ASSEMBLY));
  PetscCall(FathomMallocCopy(sizeof(*groups) * cells.space->nCells * nComponents, groups, keys));
  PetscCall(PetscFree6(A, L, values, order, columns, groups));
  PetscCall(PetscFree(nodes));
  PetscCall(CellsReset(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* D inv(A) D for the mass matrix A of the reference cell, with the diagonal D. */
static PetscErrorCode InvertReference(const Cells *cells, PetscReal diagonal[], PetscReal A[])
{
  const PetscInt     n    = cells->space->element.nNodes;
  const PetscBLASInt size = (PetscBLASInt)n;
  PetscBLASInt       info;

  PetscFunctionBegin;
  for (PetscInt q = 0; q < cells->rule.nPoints; q++) AddMass(cells, q, cells->rule.weights[q], A);
  for (PetscInt i = 0; i < n; i++) diagonal[i] = A[i * n + i];
  PetscCallBLAS("LAPACKpotrf", LAPACKpotrf_("U", &size, A, &size, &info));
  if (!info) PetscCallBLAS("LAPACKpotri", LAPACKpotri_("U", &size, A, &size, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "The mass matrix of the reference cell is singular");
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt j = 0; j <= i; j++) A[j * n + i] = A[i * n + j] *= diagonal[i] * diagonal[j];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The sum over the cells of W inv(A) W, where A is a cell's mass matrix and W its share of the diagonal of M. Each cell
  is taken for affine. With Q1 hexahedra, B M has a condition number of (4/3)^3 where Jacobi's has 27.
*/
PetscErrorCode FathomCellsInvertMass(DM dm, Mat M, Mat *B)
{
  FathomSpace space;
  Cells       cells;
  PetscReal  *reference, *diagonal, *values, adjugate[9];
  PetscInt    n, *rows;
  Vec         weights;

  PetscFunctionBegin;
  PetscCall(FathomSpaceGet(dm, &space));
  PetscCall(CellsSetUp(dm, 2 * space->element.degree, &cells));
  n = space->element.nNodes;
  PetscCall(PetscCalloc4(n * n, &reference, n, &diagonal, n * n, &values, n, &rows));
  PetscCall(InvertReference(&cells, diagonal, reference));
  PetscCall(MatDuplicate(M, MAT_DO_NOT_COPY_VALUES, B));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    /* The first and the last point of a rule lie across the cell from each other. */
    const PetscReal size =
      (Determinant(&cells, cell, 0, adjugate) + Determinant(&cells, cell, cells.rule.nPoints - 1, adjugate)) / 2;

    for (PetscInt i = 0; i < n; i++) rows[i] = FathomSpaceGlobalIndex(space, FathomSpaceDof(space, cell, 0, i));
    for (PetscInt i = 0; i < n * n; i++) values[i] = size * reference[i];
    PetscCall(MatSetValues(*B, n, rows, n, rows, values, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(*B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(M, NULL, &weights));
  PetscCall(MatGetDiagonal(M, weights));
  PetscCall(VecReciprocal(weights));
  PetscCall(MatDiagonalScale(*B, weights, weights));
  PetscCall(VecDestroy(&weights));
  PetscCall(PetscFree4(reference, diagonal, values, rows));
  PetscCall(CellsReset(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}
