/*
  MATSOLVERCYCLIC: between PETSc's blocks of rows and the cyclic layout.

  Entries move in rounds of a few columns for each part. Each rank packs its share of a round into a buffer beside its
  rows, on the host or on the device, and the back end exchanges the buffers.
*/
#include "mat/cyclic/cyclic.h"

/* A round takes this share of a part, but no fewer entries than are worth a message. */
enum { ROUND_SHARE = 32, LEAST_ENTRIES = 1 << 11 };

static PetscInt RoundWidth(Cyclic cyclic)
{
  const PetscInt N = cyclic->N, share = N / (ROUND_SHARE * cyclic->nParts);

  return PetscMax(PetscClipInterval(share, LEAST_ENTRIES / N, cyclic->ops->roundEntries / N), 1);
}

typedef struct {
  Cyclic             cyclic;
  ScatterMode        mode;
  const CyclicArray *array;
  CyclicRows         rows;
  CyclicRound        round;
  PetscReal         *rowScales, *columnScales; /* these and the buffer lie beside the rows */
  char              *buffer;
} Move;

static PetscErrorCode Pack(const Move *move)
{
  const Cyclic        cyclic  = move->cyclic;
  const CyclicScaling scaling = {move->rowScales, move->columnScales};
  char               *next    = move->buffer;

  PetscFunctionBegin;
  for (PetscInt part = 0; part < cyclic->nParts; part++) {
    const CyclicBlock block = CyclicPiece(cyclic, &move->round, cyclic->rank, part);

    PetscCall(CyclicPack(cyclic, move->mode, &move->rows, move->round.shape, part, block, scaling,
                         move->array->precision, next));
    next += CyclicEntries(block) * CyclicUnit(move->array);
  }
  if (!move->rows.host) PetscCall(KernelFence());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MoveRounds(Move *move, CyclicScaling scaling)
{
  const Cyclic   cyclic = move->cyclic;
  CyclicRound   *round  = &move->round;
  const PetscInt end    = round->shape == CYCLIC_MIRRORED ? cyclic->N : CyclicCount(cyclic, 0, round->n);
  size_t         bytes;
  int            failed;

  PetscFunctionBegin;
  round->width = PetscMin(RoundWidth(cyclic), end);
  bytes        = (size_t)cyclic->nParts * (size_t)round->width * (size_t)move->rows.m * CyclicUnit(move->array) + 1;
  PetscCall(KernelStage(scaling.rows ? sizeof(PetscReal) * (size_t)cyclic->N : 0, scaling.rows, &move->rowScales));
  PetscCall(
    KernelStage(scaling.columns ? sizeof(PetscReal) * (size_t)round->n : 0, scaling.columns, &move->columnScales));
  PetscCall(KernelTryMalloc(bytes, &move->buffer));
  failed = !move->buffer;
  if (failed)
    CyclicFail(cyclic, PETSC_ERR_MEM, "Rank %d cannot get %zu bytes for the cyclic solver", cyclic->rank, bytes);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, cyclic->comm));
  for (round->first = 0; !failed && round->first < end; round->first += round->width) {
    if (move->mode == SCATTER_FORWARD) PetscCall(Pack(move));
    PetscCall(cyclic->ops->exchange(cyclic, move->mode, move->array, round, move->buffer));
    if (move->mode == SCATTER_REVERSE) PetscCall(Pack(move));
  }
  PetscCall(KernelFree(&move->rowScales));
  PetscCall(KernelFree(&move->columnScales));
  PetscCall(KernelFree(&move->buffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicRedistribute(Cyclic cyclic, ScatterMode mode, Mat A, PetscInt first, PetscInt n, CyclicShape shape,
                                  CyclicScaling scaling, const CyclicArray *array)
{
  const FathomAccess access = mode == SCATTER_FORWARD ? FATHOM_READ : FATHOM_READ_WRITE;
  Move               move   = {cyclic, mode, array, .round = {.ranges = A->rmap->range, .shape = shape, .n = n}};
  CyclicRows         rows;
  PetscLogEvent      event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("CyclicRedistrib", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, A, 0, 0, 0));
  PetscCall(CyclicGetRows(A, access, cyclic->ops->onDevice, &rows));
  move.rows         = rows;
  move.rows.entries = PetscSafePointerPlusOffset(rows.entries, (size_t)first * (size_t)rows.lda);
  CallOn(rows.host, MoveRounds(&move, scaling));
  PetscCall(CyclicRestoreRows(&rows));
  if (mode == SCATTER_REVERSE) {
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  }
  PetscCall(PetscLogEventEnd(event, A, 0, 0, 0));
  PetscCall(CyclicCheck(cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicGetDiagonal(Cyclic cyclic, const CyclicArray *array, PetscReal diagonal[])
{
  const size_t N = (size_t)cyclic->N;
  char        *entries;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(diagonal, N));
  PetscCall(PetscCalloc1((size_t)cyclic->tile * CyclicUnit(array), &entries));
  for (PetscInt j = 0; j < cyclic->N; j += cyclic->tile) {
    const PetscInt    part  = CyclicPartOf(cyclic, j);
    const CyclicBlock block = {part % cyclic->nSlots, (size_t)CyclicCount(cyclic, part, j) * N + (size_t)j, N + 1, 1,
                               PetscMin(cyclic->tile, cyclic->N - j)};

    if (part / cyclic->nSlots != cyclic->rank) continue;
    PetscCall(cyclic->ops->copy(cyclic, array, block, entries));
    for (PetscInt k = 0; k < block.nRuns; k++) diagonal[j + k] = CyclicReal(array, entries, CYCLIC_REALS * k);
  }
  PetscCall(PetscFree(entries));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, diagonal, cyclic->N, MPIU_REAL, MPIU_SUM, cyclic->comm));
  PetscCall(CyclicCheck(cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}
