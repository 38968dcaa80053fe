/* Runs the scripts that lie beside the library. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dladdr() */
#include "src/sys/support.h"
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an errno, or -1 if the script fails. */
static int Spawn(char *const words[], char output[PETSC_MAX_PATH_LEN])
{
  posix_spawn_file_actions_t actions;
  int                        ends[2], error, status = 0;
  size_t                     n     = 0;
  pid_t                      child = 0;

  if (pipe(ends)) return errno;
  (void)posix_spawn_file_actions_init(&actions);
  (void)posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  (void)posix_spawn_file_actions_addclose(&actions, ends[0]);
  error = posix_spawn(&child, words[0], &actions, NULL, words, environ);
  (void)posix_spawn_file_actions_destroy(&actions);
  (void)close(ends[1]);
  for (ssize_t got; !error && (got = read(ends[0], output + n, PETSC_MAX_PATH_LEN - 1 - n)) > 0;) n += (size_t)got;
  (void)close(ends[0]);
  output[n && output[n - 1] == '\n' ? n - 1 : n] = '\0';
  if (!error && waitpid(child, &status, 0) < 0) return errno;
  return error ? error : status ? -1 : 0;
}

PetscErrorCode SupportRun(MPI_Comm comm, const char script[], const char argument[], char output[PETSC_MAX_PATH_LEN],
                          PetscBool *succeeded)
{
  static const char inLibrary;
  char              path[PETSC_MAX_PATH_LEN];
  Dl_info           library;
  PetscMPIInt       rank;
  MPI_Request       request;
  int               error = 0, done = 0;

  PetscFunctionBegin;
  PetscCheck(dladdr(&inLibrary, &library), comm, PETSC_ERR_SYS, "Cannot find the folder of libfathom");
  const char *slash = strrchr(library.dli_fname, '/');

  PetscCall(PetscSNPrintf(path, sizeof(path), "%.*sfathom/%s", slash ? (int)(slash + 1 - library.dli_fname) : 0,
                          library.dli_fname, script));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) error = Spawn((char *const[]){path, (char *)argument, NULL}, output);
  /* A blocking wait would spin, and take the processor from the script. */
  PetscCallMPI(MPI_Ibcast(&error, 1, MPI_INT, 0, comm, &request));
  while (!done) {
    PetscCallMPI(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    if (!done) PetscCall(PetscSleep(0.005));
  }
  PetscCheck(error <= 0, comm, PETSC_ERR_SYS, "Cannot run %s: %s", path, strerror(error));
  PetscCallMPI(MPI_Bcast(output, PETSC_MAX_PATH_LEN, MPI_CHAR, 0, comm));
  *succeeded = (PetscBool)!error;
  PetscFunctionReturn(PETSC_SUCCESS);
}
