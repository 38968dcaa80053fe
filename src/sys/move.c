/*
  PetscSF waits for the kernels on PETSc's stream before it sends, and stages device arrays itself for an MPI that cannot
  read them. Only a PETSc that does not know the device needs help.
*/
#include "src/sys/move.h"
#include "src/sys/protect.h"

static PetscErrorCode Stage(FathomMove *move)
{
  const PetscBool forward = move->mode == SCATTER_FORWARD;
  PetscInt        nRoots, nLeaves;
  PetscMPIInt     size;
  size_t          bytes;

  PetscFunctionBegin;
  PetscCall(PetscSFGetGraph(move->sf, &nRoots, &nLeaves, NULL, NULL));
  PetscCallMPI(MPI_Type_size(move->unit, &size));
  bytes       = (size_t)size * (size_t)(forward ? nRoots : nLeaves);
  move->bytes = (size_t)size * (size_t)(forward ? nLeaves : nRoots);
  PetscCall(PetscMalloc2(bytes + 1, &move->staged[0], move->bytes + 1, &move->staged[1]));
  PetscCall(CopyToHost(move->staged[0], move->source, bytes));
  move->source = move->staged[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MoveBegin(PetscSF sf, ScatterMode mode, MPI_Datatype unit, const void *source, void *target,
                         FathomMove *move)
{
  PetscMemType type = KernelMemType();

  PetscFunctionBegin;
  *move = (FathomMove){.sf = sf, .mode = mode, .unit = unit, .source = source};
  /* Another rank may read a long message straight from this one's buffers, so the guard must leave them open. */
  ProtectExempt(PETSC_TRUE);
  if (!SharesMemoryWithPETSc()) {
    PetscCall(Stage(move));
    type   = PETSC_MEMTYPE_HOST;
    target = move->staged[1];
  }
  if (mode == SCATTER_FORWARD)
    PetscCall(PetscSFBcastWithMemTypeBegin(sf, unit, type, move->source, type, target, MPI_REPLACE));
  else PetscCall(PetscSFReduceWithMemTypeBegin(sf, unit, type, move->source, type, target, MPI_REPLACE));
  ProtectExempt(PETSC_FALSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MoveEnd(FathomMove *move, void *target)
{
  void *received = move->staged[1] ? move->staged[1] : target;

  PetscFunctionBegin;
  if (move->mode == SCATTER_FORWARD)
    PetscCall(PetscSFBcastEnd(move->sf, move->unit, move->source, received, MPI_REPLACE));
  else PetscCall(PetscSFReduceEnd(move->sf, move->unit, move->source, received, MPI_REPLACE));
  if (!move->staged[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CopyFromHost(target, received, move->bytes));
  PetscCall(PetscFree2(move->staged[0], move->staged[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
