/* Fathom refuses a PETSc other than its own. This program poses as one: its functions hide those of libpetsc. */
#define PETSC_DESIRE_FEATURE_TEST_MACROS /* for RTLD_NEXT */
#include "check.h"
#include <dlfcn.h>

static char pose[16];

static PetscBool PosesAs(const char name[])
{
  return (PetscBool)!strcmp(pose, name);
}

#define Original(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

PetscErrorCode PetscGetVersionNumber(PetscInt *major, PetscInt *minor, PetscInt *subminor, PetscInt *release)
{
  PetscFunctionBeginUser;
  PetscCall(Original(PetscGetVersionNumber)(major, minor, subminor, release));
  if (minor && PosesAs("minor")) *minor = 23;
  if (subminor && PosesAs("patch")) *subminor += 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PetscDataTypeGetSize(PetscDataType type, size_t *bytes)
{
  PetscFunctionBeginUser;
  PetscCall(Original(PetscDataTypeGetSize)(type, bytes));
  if (type == PETSC_INT && PosesAs("indices")) *bytes = 12 - *bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PetscDataTypeFromString(const char name[], PetscDataType *type, PetscBool *found)
{
  PetscFunctionBeginUser;
  PetscCall(Original(PetscDataTypeFromString)(name, type, found));
  if (PosesAs("complex")) *type = PETSC_COMPLEX;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PetscHasExternalPackage(const char package[], PetscBool *has)
{
  PetscFunctionBeginUser;
  PetscCall(Original(PetscHasExternalPackage)(package, has));
  if (PosesAs(package)) *has = (PetscBool) !*has;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int MPI_Initialized(int *started)
{
  const int code = PMPI_Initialized(started);

  /* To Fathom, a second MPI library is one that PETSc has not started. */
  if (PosesAs("mpi") && PetscInitializeCalled) *started = 0;
  return code;
}

int main(int argc, char **argv)
{
  PetscErrorCode code;

  /* The pose is the first argument, since -dll_append acts before options can be read. */
  if (argc > 1) (void)snprintf(pose, sizeof(pose), "%s", argv[1]);
  if (PosesAs("unstarted")) return FathomRegisterAll();
  code = PetscInitialize(&argc, &argv, NULL, NULL);
  if (code) return code;
  code = FathomRegisterAll();
  PetscCall(PetscFinalize());
  return code;
}

// TEST patch : patch -dll_append @LIBRARY@
// TEST minor ranks=1,3 fails="Fathom cannot run in this program: its PETSc is .* 3.23" : minor
// TEST loaded fails="Fathom cannot run in this program: its PETSc is .* 3.23" : minor -dll_append @LIBRARY@
// TEST indices fails="its PETSc has (64|32)-bit indices, not" : indices
// TEST complex fails="scalars of its PETSc are not real" : complex
// TEST kokkos fails="its PETSc was configured with(out)? kokkos" : kokkos
// TEST unstarted fails="has not called PetscInitialize" : unstarted
// TEST mpi fails="its PETSc runs on another MPI library" : mpi
