/* Small services with no better home: names, scaling, collective errors and reference counts. */
#include "src/sys/sys.h"

const char *const FathomPrecisions[] = {"double", "single", "FathomPrecision", "FATHOM_PRECISION_", NULL};

PetscReal UnitScale(PetscReal size)
{
  int exponent = 0;

  if (isfinite(size)) (void)frexp(size, &exponent);
  /* The reciprocal must be a normal number too. */
  return ldexp(1.0, -PetscClipInterval(exponent, -1021, 1021));
}

PetscErrorCode CheckAllRanks(MPI_Comm comm, PetscErrorCode code, const char message[])
{
  char        text[FATHOM_MESSAGE_LENGTH] = "";
  PetscMPIInt rank, size, first;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  first = message && message[0] ? rank : size;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == size) PetscFunctionReturn(PETSC_SUCCESS);
  if (rank == first) PetscCall(PetscStrncpy(text, message, sizeof(text)));
  PetscCallMPI(MPI_Bcast(text, sizeof(text), MPI_CHAR, first, comm));
  SETERRQ(comm, code, "%s", text);
}

PetscErrorCode HandleCreate(MPI_Comm comm, void *data, PetscCtxDestroyFn *destroy, PetscContainer *handle)
{
  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(comm, handle));
  PetscCall(PetscContainerSetPointer(*handle, data));
  PetscCall(PetscContainerSetCtxDestroy(*handle, destroy));
  PetscFunctionReturn(PETSC_SUCCESS);
}
