/* Lists of users' names. */
#include "src/sys/names.h"

PetscInt NamesFind(const FathomNames *names, const char name[])
{
  for (PetscInt i = 0; i < names->n; i++) {
    if (!strcmp(names->names[i], name)) return i;
  }
  return -1;
}

PetscErrorCode NamesAdd(FathomNames *names, const char name[], PetscInt *i)
{
  PetscInt place = NamesFind(names, name);

  PetscFunctionBegin;
  PetscCheck(name[0] && strlen(name) < sizeof(FathomName), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "A name has 1 to %zu bytes; \"%s\" will not do", sizeof(FathomName) - 1, name);
  if (place < 0) {
    place = names->n++;
    PetscCall(PetscRealloc(names->n * sizeof(FathomName), &names->names));
    PetscCall(PetscStrncpy(names->names[place], name, sizeof(FathomName)));
  }
  if (i) *i = place;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NamesShare(MPI_Comm comm, FathomNames *names)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(&names->n, 1, MPIU_INT, 0, comm));
  PetscCall(PetscRealloc(names->n * sizeof(FathomName), &names->names));
  PetscCallMPI(MPI_Bcast(names->names, (int)(names->n * sizeof(FathomName)), MPI_CHAR, 0, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomNamesText NamesList(const FathomNames *names)
{
  FathomNamesText list = {"none"};
  size_t          n    = 0;

  for (PetscInt i = 0; i < names->n; i++) {
    const int full = n > sizeof(list.text) - 2 * sizeof(FathomName);

    n += (size_t)snprintf(list.text + n, sizeof(list.text) - n, "%s%s", i ? ", " : "", full ? "..." : names->names[i]);
    if (full) break;
  }
  return list;
}

PetscErrorCode NamesReset(FathomNames *names)
{
  names->n = 0;
  return PetscFree(names->names);
}
