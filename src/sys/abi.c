/* Checks that the PETSc of this process is the one that Fathom was compiled against.

   Until that is known, nothing here may depend on the layout of PETSc's objects or of its stack. So there is no
   PetscFunctionBegin or PetscCall(), and a refusal is printed directly.

   When the program's libpetsc has another soname, loading Fathom loads Fathom's own as a second one. If the program's
   symbols are global, the calls below reach the program's PETSc, and the comparison fails. If they are not, as under
   Python, they reach the second one, which nobody has started. And with one soname but two MPIs, they reach the
   program's PETSc and Fathom's own MPI. */
#define PETSC_DESIRE_FEATURE_TEST_MACROS /* for dladdr() */
#include "src/sys/sys.h"
#include <dlfcn.h>
#include <stdarg.h>

/* Packages that add fields to PETSc's objects, or whose functions Fathom calls if they are there. */
static const char *const packages[] = {"kokkos", "cuda", "hip", "sycl", "viennacl", "saws", "hdf5"};

/* Always PETSC_ERR_LIB. */
PETSC_ATTRIBUTE_FORMAT(1, 2) static PetscErrorCode Refuse_Private(const char format[], ...)
{
  char    reason[256];
  va_list arguments;

  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof(reason), format, arguments);
  va_end(arguments);
  (void)fprintf(stderr,
                "Fathom cannot run in this program: %s.\n"
                "This libfathom was built for PETSc %d.%d%s in %s; build one against the program's PETSc.\n",
                reason, PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_RELEASE ? "" : "-dev", PETSC_LIB_DIR);
  return PETSC_ERR_LIB;
}

/* Only a debugging PETSc has a stack. Ask the library that the calls reach: a second one may have its own. */
static PetscBool IsDebugging_Private(void)
{
  Dl_info stack, petsc;
  void   *address = dlsym(RTLD_DEFAULT, "petscstack");

  if (!address || !dladdr(address, &stack)) return PETSC_FALSE;
  if (!dladdr(dlsym(RTLD_DEFAULT, "PetscInitialize"), &petsc) || stack.dli_fbase == petsc.dli_fbase) return PETSC_TRUE;
  /* A program that uses the stack holds its own copy of it. */
  return (PetscBool)!strstr(stack.dli_fname, "libpetsc");
}

static PetscErrorCode CheckNumbers_Private(void)
{
  size_t        bytes = 0;
  PetscInt      major = 0, minor = 0, release = 0;
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN;
  PetscBool     found;

  /* First, since the version is returned in integers of this size. */
  if (PetscDataTypeGetSize(PETSC_INT, &bytes) || bytes != sizeof(PetscInt))
    return Refuse_Private("its PETSc has %zu-bit indices, not %zu-bit ones", 8 * bytes, 8 * sizeof(PetscInt));
  if (PetscGetVersionNumber(&major, &minor, NULL, &release) || major != PETSC_VERSION_MAJOR ||
      minor != PETSC_VERSION_MINOR || release != PETSC_VERSION_RELEASE)
    return Refuse_Private("its PETSc is %s %d.%d", release ? "release" : "a development version after", (int)major,
                          (int)minor);
  if (PetscDataTypeFromString("SCALAR", &scalar, &found) || scalar != PETSC_SCALAR)
    return Refuse_Private("the scalars of its PETSc are not %s and in double precision",
                          PetscDefined(USE_COMPLEX) ? "complex" : "real");
  return PETSC_SUCCESS;
}

/* Asks the MPI that PETSc's library was linked with. */
static PetscBool HasOpenMPI_Private(void)
{
  char    mpi[8192] = ""; /* MPICH's limit; Open MPI's is smaller */
  int     length;
  Dl_info info;
  void   *petsc =
    dladdr(dlsym(RTLD_DEFAULT, "PetscInitialize"), &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  int (*ask)(char *, int *) = petsc ? dlsym(petsc, "MPI_Get_library_version") : NULL;

  (void)(ask ? ask : MPI_Get_library_version)(mpi, &length);
  if (petsc) (void)dlclose(petsc);
  return (PetscBool)!strncmp(mpi, "Open MPI", strlen("Open MPI"));
}

static PetscErrorCode CheckConfiguration_Private(void)
{
  const PetscBool debugging = (PetscBool)(PetscDefined(USE_DEBUG) && !PetscDefined(HAVE_THREADSAFETY));
  int             started   = 0;
#ifdef OPEN_MPI
  const PetscBool openMPI = PETSC_TRUE;
#else
  const PetscBool openMPI = PETSC_FALSE;
#endif

  if (HasOpenMPI_Private() != openMPI) return Refuse_Private("its MPI %s Open MPI", openMPI ? "is not" : "is");
  if (PETSC_COMM_WORLD == MPI_COMM_NULL)
    return Refuse_Private("it has not called PetscInitialize(), or has called that of another PETSc library");
  if (MPI_Initialized(&started) || !started)
    return Refuse_Private("its PETSc runs on another MPI library than Fathom does");
  if (IsDebugging_Private() != debugging)
    return Refuse_Private("its PETSc was configured --with-debugging=%d", !debugging);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(packages); i++) {
    char      entry[32];
    PetscBool has = PETSC_FALSE;

    (void)snprintf(entry, sizeof(entry), ":%s:", packages[i]);
    if (PetscHasExternalPackage(packages[i], &has) || has != (strstr(PETSC_HAVE_PACKAGES, entry) != NULL))
      return Refuse_Private("its PETSc was configured %s %s", has ? "with" : "without", packages[i]);
  }
  return PETSC_SUCCESS;
}

PetscErrorCode CheckPETSc(void)
{
  const PetscErrorCode code = CheckNumbers_Private();

  return code ? code : CheckConfiguration_Private();
}
