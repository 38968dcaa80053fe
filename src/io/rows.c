/* Copies of the rows of a table. */
#include "src/io/rows.h"

/* `to` is the address of a pointer. Without `all` the copy is of this rank's rows, and NULL if they are. */
static PetscErrorCode CopyColumn(MPI_Comm comm, PetscBool all, PetscInt n, size_t bytes, const void *from,
                                 PetscReal absent, void *to)
{
  PetscMPIInt size    = 1, own, *counts, *starts;
  PetscBool   present = (PetscBool)(from != NULL);
  char       *padding = NULL;

  PetscFunctionBegin;
  if (!all) comm = PETSC_COMM_SELF;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &present, 1, MPI_C_BOOL, MPI_LOR, comm));
  if (!present) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscMPIIntCast((PetscInt64)(n * bytes), &own));
  PetscCall(PetscCalloc3(size, &counts, size + 1, &starts, from ? 0 : own, &padding));
  for (size_t i = 0; padding && absent != 0 && i < own / sizeof(PetscReal); i++) ((PetscReal *)padding)[i] = absent;
  PetscCallMPI(MPI_Allgather(&own, 1, MPI_INT, counts, 1, MPI_INT, comm));
  for (PetscMPIInt r = 0; r < size; r++) PetscCall(PetscMPIIntCast((PetscInt64)starts[r] + counts[r], &starts[r + 1]));
  PetscCall(PetscMalloc(starts[size], to));
  PetscCallMPI(MPI_Allgatherv(from ? from : padding, own, MPI_BYTE, *(void **)to, counts, starts, MPI_BYTE, comm));
  PetscCall(PetscFree3(counts, starts, padding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RowsCopy(MPI_Comm comm, PetscBool all, PetscInt dim, const FathomObservations *from,
                        FathomObservations *to)
{
  const PetscInt n = from->n;

  PetscFunctionBegin;
  *to = (FathomObservations){.n = n, .hasSigmas = from->hasSigmas};
  if (all) PetscCallMPI(MPIU_Allreduce(&n, &to->n, 1, MPIU_INT, MPI_SUM, comm));
  PetscCall(CopyColumn(comm, all, n, dim * sizeof(PetscReal), from->x, 0, &to->x));
  PetscCall(CopyColumn(comm, all, n, sizeof(PetscReal), from->values, 0, &to->values));
  PetscCall(CopyColumn(comm, all, n, sizeof(PetscInt), from->components, 0, &to->components));
  PetscCall(CopyColumn(comm, all, n, sizeof(PetscReal), from->hasSigmas ? from->sigmas : NULL, 0, &to->sigmas));
  PetscCall(CopyColumn(comm, all, n, sizeof(PetscInt), from->sources, 0, &to->sources));
  PetscCall(CopyColumn(comm, all, n, sizeof(PetscReal), from->times, 0, &to->times));
  PetscCall(CopyColumn(comm, all, n, dim * sizeof(PetscReal), from->references, NAN, &to->references));
  PetscFunctionReturn(PETSC_SUCCESS);
}
