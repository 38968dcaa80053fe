/*
  A rank takes its own rows of A. For each column of P that they reach, it sums one row of P^T A and multiplies that by P
  at once. Rows of the result that other ranks own are sent to them.
*/
#include "src/linalg/galerkin.h"
#include "src/linalg/aij.h"
#include <petscsf.h>

typedef struct {
  PetscInt     m, *starts, *columns;
  PetscScalar *values;
} Rows;

/* Coarse unknowns are numbered as those that the rank owns, and then the others that it meets. */
typedef struct {
  Rows      P; /* a row for each column of A: the owned ones, and then the ghosts */
  Rows      R; /* the transpose of the owned rows */
  PetscInt *globals;
  PetscInt *order; /* in which the rows of the product are summed */
} Plan;

/* The entries of a row that is being summed. Each is zero again once it has been read. */
typedef struct {
  PetscInt     n, stamp, *columns, *stamps;
  PetscScalar *values;
} Sum;

static PetscErrorCode RowsAllocate(PetscInt m, PetscInt64 entries, Rows *rows)
{
  PetscInt n;

  PetscFunctionBegin;
  rows->m = m;
  PetscCall(PetscIntCast(entries, &n));
  PetscCall(PetscCalloc1(m + 2, &rows->starts));
  PetscCall(PetscMalloc1(n, &rows->columns));
  PetscCall(PetscMalloc1(n, &rows->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RowsFree(Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(rows->starts));
  PetscCall(PetscFree(rows->columns));
  PetscCall(PetscFree(rows->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reads a MATSEQAIJ, which may be NULL. Its pattern outlives MatRestoreRowIJ(). */
static PetscErrorCode RowsBorrow(Mat A, Rows *rows)
{
  const PetscInt *starts, *columns;
  PetscInt        m;
  PetscBool       done;

  PetscFunctionBegin;
  *rows = (Rows){0};
  if (!A) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &m, &starts, &columns, &done));
  *rows = (Rows){m, (PetscInt *)starts, (PetscInt *)columns, NULL};
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &m, &starts, &columns, &done));
  PetscCall(MatSeqAIJGetArrayRead(A, (const PetscScalar **)&rows->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RowsReturn(Mat A, Rows *rows)
{
  return A ? MatSeqAIJRestoreArrayRead(A, (const PetscScalar **)&rows->values) : PETSC_SUCCESS;
}

static PetscInt Entries(const Rows *rows)
{
  return rows->m ? rows->starts[rows->m] : 0;
}

/* The rows of P for the ghost columns of A, with global columns. */
static PetscErrorCode FetchRows(Mat A, Mat P, Mat **fetched)
{
  const PetscInt *ghosts;
  PetscInt        nGhosts, N;
  Mat             owned, ghost;
  IS              rows, columns;

  PetscFunctionBegin;
  *fetched = NULL;
  PetscCall(MatGetBlocks_Internal(A, &owned, &ghost, &ghosts));
  if (!ghost) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(ghost, NULL, &nGhosts));
  PetscCall(MatGetSize(P, NULL, &N));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, nGhosts, ghosts, PETSC_USE_POINTER, &rows));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, N, 0, 1, &columns));

  PetscCall(MatCreateSubMatrices(P, 1, &rows, &columns, MAT_INITIAL_MATRIX, fetched));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the global columns of plan->P by the rank's numbers, of which it gives the count. */
static PetscErrorCode Renumber(PetscLayout layout, Plan *plan, PetscInt *n)
{
  PetscInt *const columns = plan->P.columns, entries = Entries(&plan->P);
  PetscInt        nOthers = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < entries; k++) nOthers += columns[k] < layout->rstart || columns[k] >= layout->rend;
  PetscCall(PetscMalloc1(layout->n + nOthers + 1, &plan->globals));
  PetscInt *const others = plan->globals + layout->n;

  for (PetscInt i = 0; i < layout->n; i++) plan->globals[i] = layout->rstart + i;
  for (PetscInt k = 0, j = 0; k < entries; k++) {
    if (columns[k] < layout->rstart || columns[k] >= layout->rend) others[j++] = columns[k];
  }
  PetscCall(PetscSortRemoveDupsInt(&nOthers, others));
  for (PetscInt k = 0; k < entries; k++) {
    if (columns[k] >= layout->rstart && columns[k] < layout->rend) columns[k] -= layout->rstart;
    else {
      PetscCall(PetscFindInt(columns[k], nOthers, others, &columns[k]));
      columns[k] += layout->n;
    }
  }
  *n = layout->n + nOthers;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first m rows, which have n columns. */
static PetscErrorCode Transpose(const Rows *P, PetscInt m, PetscInt n, Rows *R)
{
  PetscFunctionBegin;
  PetscCall(RowsAllocate(n, P->starts[m], R));
  for (PetscInt k = 0; k < P->starts[m]; k++) R->starts[P->columns[k] + 2]++;
  for (PetscInt j = 0; j < n; j++) R->starts[j + 2] += R->starts[j + 1];
  for (PetscInt i = 0; i < m; i++) {
    for (PetscInt k = P->starts[i]; k < P->starts[i + 1]; k++) {
      const PetscInt at = R->starts[P->columns[k] + 1]++;

      R->columns[at] = i;
      R->values[at]  = P->values[k];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mesh may number its vertices far apart, but not its cells. In this order, neighbouring sums share rows of A. */
static PetscErrorCode OrderByFirstRow(Plan *plan)
{
  const Rows *R = &plan->R;
  PetscInt   *firsts;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(R->m, &plan->order));
  PetscCall(PetscMalloc1(R->m, &firsts));
  for (PetscInt i = 0; i < R->m; i++) {
    plan->order[i] = i;
    firsts[i]      = R->starts[i] < R->starts[i + 1] ? R->columns[R->starts[i]] : 0;
  }
  PetscCall(PetscIntSortSemiOrderedWithArray(R->m, firsts, plan->order));
  PetscCall(PetscFree(firsts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends row i of a block to row `to`, the last so far. Its columns go through a map, or else move by an offset. */
static void Append(const Rows *block, PetscInt i, const PetscInt map[], PetscInt offset, PetscInt to, Rows *rows)
{
  for (PetscInt k = block->m ? block->starts[i] : 0; block->m && k < block->starts[i + 1]; k++) {
    const PetscInt at = rows->starts[to + 1]++;

    rows->columns[at] = map ? map[block->columns[k]] : offset + block->columns[k];
    rows->values[at]  = block->values[k];
  }
}

static PetscErrorCode CreatePlan(Mat A, Mat P, Plan *plan)
{
  const PetscInt *ghosts;
  PetscLayout     layout;
  PetscInt        n = 0;
  Mat             blocks[3], *fetched;
  Rows            parts[3]; /* the owned columns and the others of the owned rows, and the fetched rows */

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(P, NULL, &layout));
  PetscCall(MatGetBlocks_Internal(P, &blocks[0], &blocks[1], &ghosts));
  PetscCall(FetchRows(A, P, &fetched));
  blocks[2] = fetched ? *fetched : NULL;
  for (int b = 0; b < 3; b++) PetscCall(RowsBorrow(blocks[b], &parts[b]));
  const PetscInt m    = parts[0].m;
  Rows *const    rows = &plan->P;

  PetscCall(
    RowsAllocate(m + parts[2].m, (PetscInt64)Entries(&parts[0]) + Entries(&parts[1]) + Entries(&parts[2]), rows));
  for (PetscInt i = 0; i < rows->m; i++) {
    rows->starts[i + 1] = rows->starts[i];
    if (i < m) Append(&parts[0], i, NULL, layout->rstart, i, rows);
    if (i < m) Append(&parts[1], i, ghosts, 0, i, rows);
    else Append(&parts[2], i - m, NULL, 0, i, rows);
  }
  for (int b = 0; b < 3; b++) PetscCall(RowsReturn(blocks[b], &parts[b]));
  if (fetched) PetscCall(MatDestroySubMatrices(1, &fetched));
  PetscCall(Renumber(layout, plan, &n));
  PetscCall(Transpose(rows, m, n, &plan->R));
  PetscCall(OrderByFirstRow(plan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds a multiple of a row, whose columns move by an offset. */
static inline void AddRow(const Rows *rows, PetscInt i, PetscInt offset, PetscScalar factor, Sum *sum)
{
  const PetscInt *restrict columns = rows->columns, stamp = sum->stamp;
  const PetscScalar *restrict values = rows->values;
  PetscInt *restrict found = sum->columns, *restrict stamps = sum->stamps, n = sum->n;
  PetscScalar *restrict totals = sum->values;

  for (PetscInt k = rows->starts[i], end = rows->starts[i + 1]; k < end; k++) {
    const PetscInt j = offset + columns[k];

    if (PetscUnlikely(stamps[j] != stamp)) stamps[found[n++] = j] = stamp;
    totals[j] += factor * values[k];
  }
  sum->n = n;
}

/* The rows that a column of P reaches lie far apart. GCC would drop a call to this. */
__attribute__((always_inline)) static inline void FetchRow(const Rows *rows, PetscInt i)
{
  for (PetscInt k = rows->starts[i]; k < rows->starts[i + 1]; k += PETSC_LEVEL1_DCACHE_LINESIZE / sizeof(PetscScalar)) {
    __builtin_prefetch(&rows->columns[k]);
    __builtin_prefetch(&rows->values[k]);
  }
}

/* Leaves row i of the product in the second sum. */
static void SumRow(Plan *plan, const Rows A[2], PetscInt i, Sum sums[2])
{
  const Rows *R = &plan->R;

  for (int k = 0; k < 2; k++) sums[k].n = 0, sums[k].stamp++;
  for (PetscInt k = R->starts[i]; k < R->starts[i + 1]; k++) {
    if (k + 2 < Entries(R)) FetchRow(&A[0], R->columns[k + 2]);
    AddRow(&A[0], R->columns[k], 0, R->values[k], &sums[0]);
    if (A[1].m) AddRow(&A[1], R->columns[k], A[0].m, R->values[k], &sums[0]);
  }
  for (PetscInt k = 0; k < sums[0].n; k++) {
    const PetscInt j = sums[0].columns[k];

    AddRow(&plan->P, j, 0, sums[0].values[j], &sums[1]);
    sums[0].values[j] = 0;
  }
}

/* This rank's terms of the product, in the order of the plan and with global columns. */
static PetscErrorCode SumRows(Plan *plan, Mat A, Rows *product)
{
  const PetscInt *ghosts;
  PetscInt        room = Entries(&plan->R);
  Mat             blocks[2];
  Rows            parts[2];
  Sum             sums[2] = {{0}};

  PetscFunctionBegin;
  PetscCall(MatGetBlocks_Internal(A, &blocks[0], &blocks[1], &ghosts));
  for (int k = 0; k < 2; k++) {
    const PetscInt n = k ? plan->R.m : plan->P.m;

    PetscCall(RowsBorrow(blocks[k], &parts[k]));
    PetscCall(PetscCalloc3(n + 1, &sums[k].columns, n, &sums[k].stamps, n, &sums[k].values));
  }
  PetscCall(RowsAllocate(plan->R.m, room, product));
  for (PetscInt i = 0, at = 0; i < product->m; product->starts[++i] = at) {
    SumRow(plan, parts, plan->order[i], sums);
    if (sums[1].n > room - at) {
      PetscCall(PetscIntCast((PetscInt64)room + room / 2 + sums[1].n, &room));
      PetscCall(PetscRealloc(room * sizeof(PetscInt), &product->columns));
      PetscCall(PetscRealloc(room * sizeof(PetscScalar), &product->values));
    }
    for (PetscInt k = 0; k < sums[1].n; k++, at++) {
      const PetscInt j = sums[1].columns[k];

      product->columns[at] = plan->globals[j];
      product->values[at]  = sums[1].values[j];
      sums[1].values[j]    = 0;
    }
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(RowsReturn(blocks[k], &parts[k]));
    PetscCall(PetscFree3(sums[k].columns, sums[k].stamps, sums[k].values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An entry that another rank sends may be new to either block of its row. */
static PetscErrorCode CreateProduct(Plan *plan, Mat P, const Rows *product, Mat *C)
{
  PetscLayout layout;
  PetscInt    bs, *owned, *others;
  PetscSF     sf;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(P, NULL, &layout));
  PetscCall(MatGetBlockSizes(P, NULL, &bs));
  const PetscInt n = layout->n;

  PetscCall(PetscCalloc2(n, &owned, product->m + 1, &others));
  for (PetscInt r = 0; r < product->m; r++) others[plan->order[r]] = product->starts[r + 1] - product->starts[r];
  PetscCall(PetscSFCreate(layout->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, layout, product->m - n, NULL, PETSC_OWN_POINTER, plan->globals + n));
  PetscCall(PetscSFReduceBegin(sf, MPIU_INT, others + n, owned, MPI_SUM));
  PetscCall(PetscSFReduceEnd(sf, MPIU_INT, others + n, owned, MPI_SUM));
  PetscCall(PetscSFDestroy(&sf));
  for (PetscInt r = 0; r < product->m; r++) {
    const PetscInt i = plan->order[r];

    if (i >= n) continue;
    others[i] = owned[i];
    for (PetscInt k = product->starts[r]; k < product->starts[r + 1]; k++)
      (product->columns[k] >= layout->rstart && product->columns[k] < layout->rend ? owned : others)[i]++;
    owned[i]  = PetscMin(owned[i], n);
    others[i] = PetscMin(others[i], layout->N - n);
  }
  PetscCall(MatCreate(PetscObjectComm((PetscObject)P), C));
  PetscCall(MatSetSizes(*C, n, n, layout->N, layout->N));
  PetscCall(MatSetBlockSizes(*C, bs, bs));
  PetscCall(MatSetType(*C, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(*C, 0, owned));
  PetscCall(MatMPIAIJSetPreallocation(*C, 0, owned, 0, others));
  PetscCall(PetscFree2(owned, others));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GalerkinMultiply(Mat A, Mat P, Mat *C)
{
  Plan plan = {0};
  Rows product;

  PetscFunctionBegin;
  PetscCall(CreatePlan(A, P, &plan));
  PetscCall(SumRows(&plan, A, &product));
  PetscCall(*C ? MatZeroEntries(*C) : CreateProduct(&plan, P, &product, C));
  for (PetscInt i = 0; i < product.m; i++) {
    const PetscInt first = product.starts[i], n = product.starts[i + 1] - first;

    if (n)
      PetscCall(MatSetValues(*C, 1, &plan.globals[plan.order[i]], n, &product.columns[first], &product.values[first],
                             ADD_VALUES));
  }
  PetscCall(RowsFree(&product));
  PetscCall(RowsFree(&plan.P));
  PetscCall(RowsFree(&plan.R));
  PetscCall(PetscFree(plan.globals));
  PetscCall(PetscFree(plan.order));
  PetscCall(MatAssemblyBegin(*C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}
