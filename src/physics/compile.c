/* Densities from a user's source file, which a script beside the library compiles and keeps in a cache. */
#include <fathom/density.h>
#include "src/sys/support.h"
#include <dlfcn.h>
#include <errno.h>

/* Takes the first argument of the one FATHOM_DENSITY() that starts a line. */
static void FindName(const char path[], char name[256], char fault[])
{
  FILE *stream = fopen(path, "r");
  char  line[4096], found[256];
  int   n = 0;

  if (!stream) {
    (void)snprintf(fault, FATHOM_MESSAGE_LENGTH, "Cannot read the density %.800s: %s", path, strerror(errno));
    return;
  }
  if (name[0]) n = 1;
  else {
    while (fgets(line, sizeof(line), stream)) {
      if (sscanf(line, " FATHOM_DENSITY ( %255[A-Za-z0-9_]", found) == 1 && !n++) memcpy(name, found, sizeof(found));
    }
  }
  (void)fclose(stream);
  if (n != 1)
    (void)snprintf(fault, FATHOM_MESSAGE_LENGTH, "%.400s has %d lines that start with FATHOM_DENSITY(Name, Type)%s",
                   path, n, n ? "; choose one with :Name after the file" : ", and needs one");
}

/*@C
  FathomDensityCompile - Gets a density from a C++ source file, which is compiled on its first use

  Collective

  Input Parameters:
+ comm   - the ranks that need the density; they must share the file system of the cache
- source - the file; if it has several densities, a colon and the name of one follow it

  Output Parameter:
. density - the density

  Level: intermediate

  Note:
  The file is compiled as the library's own densities are, for the host or the device. The result is kept in the folder
  `$FATHOM_CACHE`, by default `~/.cache/fathom`, until the file or one of its headers changes.

.seealso: `FathomDensityFind()`, `FathomFormSetDensity()`
@*/
PetscErrorCode FathomDensityCompile(MPI_Comm comm, const char source[], FathomDensityFn **density)
{
  char path[PETSC_MAX_PATH_LEN], name[256] = "", library[PETSC_MAX_PATH_LEN] = "", fault[FATHOM_MESSAGE_LENGTH] = "",
                                 *colon;
  PetscBool compiled;
  void     *handle, *symbol;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(path, source, sizeof(path)));
  if ((colon = strrchr(path, ':')) && !strpbrk(colon, "/.")) {
    PetscCall(PetscStrncpy(name, colon + 1, sizeof(name)));
    *colon = '\0';
  }
  FindName(path, name, fault);
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_READ, fault));
  PetscCall(SupportRun(comm, "compile-density", path, library, &compiled));
  PetscCheck(compiled, comm, PETSC_ERR_USER_INPUT, "The density %s does not compile: %s", path,
             library[0] ? library : "the messages above say why");
  /* It is never closed: Kokkos may still hold its kernels at the end. */
  handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  symbol = handle ? dlsym(handle, name) : NULL;
  if (!symbol)
    PetscCall(PetscSNPrintf(fault, sizeof(fault), "Cannot load the density %s of %s: %s", name, path, dlerror()));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_UNEXPECTED, fault));
  memcpy(density, &symbol, sizeof(symbol));
  PetscFunctionReturn(PETSC_SUCCESS);
}
