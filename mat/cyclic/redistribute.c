/*
  MATSOLVERCYCLIC: between PETSc's blocks of rows and the cyclic layout.

  Entries move in rounds of a few columns for each part, through host buffers that stay in the cache. PETSc's columns
  are reached as vectors, so of a matrix on a device only one at a time is copied to the host.
*/
#include "mat/cyclic/cyclic.h"

/* A round takes this share of a part, but no fewer entries than are worth a message, and no more than suit a cache. */
enum { ROUND_SHARE = 32, LEAST_ENTRIES = 1 << 11, MOST_ENTRIES = 1 << 17 };

static PetscInt RoundWidth(Cyclic cyclic)
{
  const PetscInt N = cyclic->N;

  return PetscMax(PetscClipInterval(N / (ROUND_SHARE * cyclic->nParts), LEAST_ENTRIES / N, MOST_ENTRIES / N), 1);
}

static MPI_Datatype Unit(const CyclicArray *array)
{
  return array->precision == FATHOM_PRECISION_SINGLE ? MPI_FLOAT : MPI_DOUBLE;
}

/* One side of an exchange: what goes to, or comes from, each rank. */
typedef struct {
  char        *entries;
  PetscMPIInt *counts, *offsets;
} Buffer;

typedef struct {
  Cyclic             cyclic;
  ScatterMode        mode;
  Mat                A;
  PetscInt           first, n;
  PetscBool          lower;
  CyclicScaling      scaling;
  const CyclicArray *array;
  Buffer             rows, tiles;
  PetscInt           width, slot, column; /* the round takes `width` columns of this slot, from this one */
} Exchange;

/* What a round moves between the rows of one rank and the part of another. Returns the first of those rows. */
static PetscInt Piece(const Exchange *x, PetscMPIInt rowRank, PetscMPIInt partRank, CyclicBlock *block)
{
  const Cyclic    cyclic = x->cyclic;
  const PetscInt *range = x->A->rmap->range + rowRank, part = partRank * cyclic->nSlots + x->slot;
  const PetscInt  top =
    x->lower ? PetscClipInterval(CyclicGlobalColumn(cyclic, part, x->column), range[0], range[1]) : range[0];

  *block = (CyclicBlock){.slot   = x->slot,
                         .offset = (size_t)x->column * (size_t)cyclic->N + (size_t)top,
                         .stride = (size_t)cyclic->N,
                         .length = range[1] - top,
                         .nRuns  = PetscClipInterval(CyclicCount(cyclic, part, x->n) - x->column, 0, x->width)};
  return top;
}

#define CONVERT(to, from, type)                                                                                        \
  do {                                                                                                                 \
    if (rows)                                                                                                          \
      for (PetscInt i = 0; i < n; i++) (to)[i] = (type)((from)[i] * rows[i] * scale);                                  \
    else                                                                                                               \
      for (PetscInt i = 0; i < n; i++) (to)[i] = (type)((from)[i] * scale);                                            \
  } while (0)

/* Moves the n entries of column j from row `top`, between the matrix and a run in the buffer. */
static PetscErrorCode MoveRun(const Exchange *x, PetscInt j, PetscInt top, PetscInt n, void *run)
{
  const PetscReal *rows   = x->scaling.rows ? x->scaling.rows + top : NULL;
  const PetscReal  scale  = x->scaling.columns ? x->scaling.columns[j] : 1;
  const PetscInt   skip   = top - x->A->rmap->rstart;
  const PetscBool  single = x->array->precision == FATHOM_PRECISION_SINGLE;
  Vec              column;

  PetscFunctionBegin;
  if (x->mode == SCATTER_FORWARD) {
    const PetscScalar *values;

    PetscCall(MatDenseGetColumnVecRead(x->A, x->first + j, &column));
    PetscCall(VecGetArrayRead(column, &values));
    if (single) CONVERT((float *)run, values + skip, float);
    else CONVERT((double *)run, values + skip, double);
    PetscCall(VecRestoreArrayRead(column, &values));
    PetscCall(MatDenseRestoreColumnVecRead(x->A, x->first + j, &column));
  } else {
    PetscScalar *values;

    PetscCall(MatDenseGetColumnVecWrite(x->A, x->first + j, &column));
    PetscCall(VecGetArrayWrite(column, &values));
    if (single) CONVERT(values + skip, (float *)run, double);
    else CONVERT(values + skip, (double *)run, double);
    PetscCall(VecRestoreArrayWrite(column, &values));
    PetscCall(MatDenseRestoreColumnVecWrite(x->A, x->first + j, &column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MoveRows(const Exchange *x)
{
  const Cyclic cyclic = x->cyclic;
  char        *run    = x->rows.entries;

  PetscFunctionBegin;
  for (PetscMPIInt r = 0; r < cyclic->size; r++) {
    CyclicBlock    block;
    const PetscInt top = Piece(x, cyclic->rank, r, &block);

    for (PetscInt k = 0; k < block.nRuns; k++, run += (size_t)block.length * FathomSizeOf(x->array->precision))
      PetscCall(
        MoveRun(x, CyclicGlobalColumn(cyclic, r * cyclic->nSlots + x->slot, x->column + k), top, block.length, run));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MoveTiles(const Exchange *x)
{
  const Cyclic cyclic = x->cyclic;

  PetscFunctionBegin;
  for (PetscMPIInt r = 0; r < cyclic->size; r++) {
    CyclicBlock block;

    if (!x->tiles.counts[r]) continue;
    (void)Piece(x, r, cyclic->rank, &block);
    PetscCall(cyclic->ops->copy(cyclic, x->mode, x->array, block,
                                x->tiles.entries + (size_t)x->tiles.offsets[r] * FathomSizeOf(x->array->precision)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Round(const Exchange *x)
{
  const Cyclic    cyclic  = x->cyclic;
  const PetscBool forward = x->mode == SCATTER_FORWARD;
  const Buffer   *from = forward ? &x->rows : &x->tiles, *to = forward ? &x->tiles : &x->rows;

  PetscFunctionBegin;
  for (int side = 0; side < 2; side++) {
    const Buffer *buffer = side ? &x->tiles : &x->rows;

    for (PetscMPIInt r = 0; r < cyclic->size; r++) {
      CyclicBlock block;

      (void)Piece(x, side ? r : cyclic->rank, side ? cyclic->rank : r, &block);
      PetscCall(PetscMPIIntCast(block.length * block.nRuns, &buffer->counts[r]));
      buffer->offsets[r] = r ? buffer->offsets[r - 1] + buffer->counts[r - 1] : 0;
    }
  }
  PetscCall(forward ? MoveRows(x) : MoveTiles(x));
  PetscCallMPI(MPI_Alltoallv(from->entries, from->counts, from->offsets, Unit(x->array), to->entries, to->counts,
                             to->offsets, Unit(x->array), cyclic->comm));
  PetscCall(forward ? MoveTiles(x) : MoveRows(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicRedistribute(Cyclic cyclic, ScatterMode mode, Mat A, PetscInt first, PetscInt n, PetscBool lower,
                                  CyclicScaling scaling, const CyclicArray *array)
{
  const PetscInt most = CyclicCount(cyclic, 0, n), width = PetscMin(RoundWidth(cyclic), most);
  const size_t   size = (size_t)cyclic->size, bytes = (size_t)width * FathomSizeOf(array->precision);
  Exchange       x = {cyclic, mode, A, first, n, lower, scaling, array, .width = width};
  PetscLogEvent  event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("CyclicRedistrib", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  /* MPI takes two null pointers for the same buffer. */
  PetscCall(PetscMalloc6(size * (size_t)A->rmap->n * bytes + 1, &x.rows.entries, size, &x.rows.counts, size,
                         &x.rows.offsets, (size_t)cyclic->N * bytes + 1, &x.tiles.entries, size, &x.tiles.counts, size,
                         &x.tiles.offsets));
  for (x.slot = 0; x.slot < cyclic->nSlots; x.slot++) {
    for (x.column = 0; x.column < most; x.column += width) PetscCall(Round(&x));
  }
  PetscCall(
    PetscFree6(x.rows.entries, x.rows.counts, x.rows.offsets, x.tiles.entries, x.tiles.counts, x.tiles.offsets));
  if (mode == SCATTER_REVERSE) {
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  }
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheck(cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows [j, j + width) of all parts, up to the diagonal, become the tops of those columns, which lie in one tile. */
static PetscErrorCode MirrorColumns(Cyclic cyclic, const CyclicArray *array, PetscInt j, PetscInt width,
                                    const Buffer *rows, PetscReal panel[])
{
  const PetscInt    end = j + width, owner = CyclicPartOf(cyclic, j);
  const PetscMPIInt root     = (PetscMPIInt)(owner / cyclic->nSlots);
  const size_t      N        = (size_t)cyclic->N;
  PetscReal        *gathered = (PetscReal *)rows->entries, *next = gathered;

  PetscFunctionBegin;
  for (PetscMPIInt r = 0; r < cyclic->size; r++) {
    rows->counts[r]  = (PetscMPIInt)(width * (cyclic->size > 1 ? CyclicCount(cyclic, r, end) : end));
    rows->offsets[r] = r ? rows->offsets[r - 1] + rows->counts[r - 1] : 0;
  }
  for (PetscInt slot = 0, done = 0; slot < cyclic->nSlots; slot++) {
    const CyclicBlock block = {slot, (size_t)j, N, width, CyclicCount(cyclic, cyclic->rank + slot, end)};

    if (block.nRuns) PetscCall(cyclic->ops->copy(cyclic, SCATTER_REVERSE, array, block, panel + done));
    done += width * block.nRuns;
  }
  PetscCallMPI(MPI_Gatherv(panel, rows->counts[cyclic->rank], MPIU_REAL, gathered, rows->counts, rows->offsets,
                           MPIU_REAL, root, cyclic->comm));
  if (cyclic->rank != root) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt part = 0; part < cyclic->nParts; part++) {
    for (PetscInt c = 0, n = CyclicCount(cyclic, part, end); c < n; c++) {
      const PetscInt i = CyclicGlobalColumn(cyclic, part, c);

      for (PetscInt k = 0; k < width; k++) panel[i + k * end] = *next++;
    }
  }
  /* The square on the diagonal came with its undefined half. */
  for (PetscInt k = 0; k < width; k++) {
    for (PetscInt i = k + 1; i < width; i++) panel[j + i + k * end] = panel[j + k + i * end];
  }
  PetscCall(cyclic->ops->copy(
    cyclic, SCATTER_FORWARD, array,
    (CyclicBlock){owner % cyclic->nSlots, (size_t)CyclicCount(cyclic, owner, j) * N, N, end, width}, panel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicMirror(Cyclic cyclic, const CyclicArray *array)
{
  const PetscInt most = RoundWidth(cyclic);
  const size_t   n    = (size_t)most * (size_t)cyclic->N;
  Buffer         rows;
  PetscReal     *panel;

  PetscFunctionBegin;
  PetscCall(PetscMalloc4(n * sizeof(PetscReal), &rows.entries, cyclic->size, &rows.counts, cyclic->size, &rows.offsets,
                         n, &panel));
  for (PetscInt j = 0, width; j < cyclic->N; j += width) {
    width = PetscMin(most, PetscMin(cyclic->tile - j % cyclic->tile, cyclic->N - j));
    PetscCall(MirrorColumns(cyclic, array, j, width, &rows, panel));
  }
  PetscCall(PetscFree4(rows.entries, rows.counts, rows.offsets, panel));
  PetscCall(CyclicCheck(cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicGetDiagonal(Cyclic cyclic, const CyclicArray *array, PetscReal diagonal[])
{
  const size_t N = (size_t)cyclic->N;
  float       *single;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(diagonal, N));
  PetscCall(PetscCalloc1(array->precision == FATHOM_PRECISION_SINGLE ? cyclic->tile : 0, &single));
  for (PetscInt j = 0; j < cyclic->N; j += cyclic->tile) {
    const PetscInt    part  = CyclicPartOf(cyclic, j);
    const CyclicBlock block = {part % cyclic->nSlots, (size_t)CyclicCount(cyclic, part, j) * N + (size_t)j, N + 1, 1,
                               PetscMin(cyclic->tile, cyclic->N - j)};

    if (part / cyclic->nSlots != cyclic->rank) continue;
    PetscCall(cyclic->ops->copy(cyclic, SCATTER_REVERSE, array, block, single ? (void *)single : diagonal + j));
    for (PetscInt k = 0; single && k < block.nRuns; k++) diagonal[j + k] = single[k];
  }
  PetscCall(PetscFree(single));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, diagonal, cyclic->N, MPIU_REAL, MPIU_SUM, cyclic->comm));
  PetscCall(CyclicCheck(cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}
