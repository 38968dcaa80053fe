/* A sparse square root of a prior's matrix, from the Cholesky factors of its cells' matrices. It is made once, on the host. */
#include "src/prior/elliptic/factor.h"
#include "mat/element/element.h"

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
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_SUP,
                          nGroups * (n * (n + 1) / 2) > PETSC_INT_MAX
                            ? "A rank has too many cells for the prior's samples; use more ranks or 64-bit indices"
                            : NULL));
  nRows = (PetscInt)nGroups * n;
  PetscCall(PetscMalloc2(nRows, &owned, nRows, &ghosts));
  for (PetscInt group = 0; group < nGroups; group++) {
    PetscInt nGhosts = 0;

    for (PetscInt i = 0; i < n; i++)
      nGhosts += SpaceDof(space, group / nComponents, group % nComponents, i) >= space->nOwned;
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

/* The rows of one component, from its cells' matrices as ElementGetCellMatrices() gives them. */
static PetscErrorCode FillFactor(FathomSpace space, PetscInt component, const uint64_t nodes[],
                                 const PetscReal matrices[], Mat F)
{
  const PetscInt n     = space->element.nNodes;
  const char    *fault = NULL;
  PetscInt       first, *order, *columns;
  PetscReal     *A, *L, *values;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(F, &first, NULL));
  PetscCall(PetscCalloc5(n * n, &A, n * n, &L, n, &values, n, &order, n, &columns));
  for (PetscInt cell = 0; cell < space->nCells && !fault; cell++) {
    const PetscInt place = PlaceOfCell(space->nCells, cell);
    PetscInt       row   = first + (cell * space->element.nComponents + component) * n;

    for (PetscInt k = 0; k < n * n; k++)
      A[k] = matrices[((size_t)place / FATHOM_BATCH * n * n + k) * FATHOM_BATCH + place % FATHOM_BATCH];
    SortByKey(n, &nodes[(size_t)cell * n], order);
    if (!Factor(n, order, A, L)) fault = "The prior's matrix is indefinite on a cell; raise its quadrature degree";
    for (PetscInt i = 0; i < n; i++) columns[i] = SpaceGlobalIndex(space, SpaceDof(space, cell, component, order[i]));
    for (PetscInt j = 0; j < n; j++, row++) {
      for (PetscInt i = j; i < n; i++) values[i] = L[i * n + j];
      PetscCall(MatSetValues(F, 1, &row, n - j, &columns[j], &values[j], INSERT_VALUES));
    }
  }
  PetscCall(PetscFree5(A, L, values, order, columns));
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_MAT_CH_ZRPVT, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellsFactor(FathomPrior prior, const FathomHelmholtz constants[], Mat *F, uint64_t *keys[])
{
  FathomSpace space;
  FathomForm  form;
  uint64_t   *nodes, *groups;

  PetscFunctionBegin;
  PetscCall(SpaceGet(prior->dm, &space));
  const PetscInt n = space->element.nNodes, nComponents = space->element.nComponents;

  PetscCall(CreateFactor(space, F));
  PetscCall(PriorCreateForm(prior, &form));
  PetscCall(DMGetNodeKeys_Internal(prior->dm, &nodes));
  PetscCall(PetscMalloc1(space->nCells * nComponents, &groups));
  for (PetscInt c = 0; c < nComponents; c++) {
    PetscReal *matrices;
    Mat        A;

    PetscCall(PriorAssembleScalar(form, &constants[c], MATELEMENT, &A));
    PetscCall(ElementGetCellMatrices(A, &matrices));
    PetscCall(MatDestroy(&A));
    PetscCall(FillFactor(space, c, nodes, matrices, *F));
    PetscCall(PetscFree(matrices));
    for (PetscInt cell = 0; cell < space->nCells; cell++)
      groups[cell * nComponents + c] = CellKey(n, &nodes[(size_t)cell * n], c);
  }
  PetscCall(MatAssemblyBegin(*F, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*F, MAT_FINAL_ASSEMBLY));
  PetscCall(KernelMallocCopy(sizeof(*groups) * space->nCells * nComponents, groups, keys));
  PetscCall(PetscFree(groups));
  PetscCall(PetscFree(nodes));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
