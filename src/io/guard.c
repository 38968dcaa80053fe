/* Tells Fathom's own files from its inputs and from those of others. */
#include "src/io/guard.h"
#include "src/io/file.h"
#include <libgen.h>
#include <regex.h>
#include <sys/stat.h>

#define HEAD_BYTES 4096

static struct stat *inputs;
static size_t       nInputs;

static PetscErrorCode ForgetInputs(void)
{
  nInputs = 0;
  return PetscFree(inputs);
}

PetscErrorCode FileNoteInput(const char path[])
{
  struct stat status;

  PetscFunctionBegin;
  if (stat(path, &status) || !S_ISREG(status.st_mode) || FileIsInput(path)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!nInputs) PetscCall(PetscRegisterFinalize(ForgetInputs));
  PetscCall(PetscRealloc((nInputs + 1) * sizeof(status), &inputs));
  inputs[nInputs++] = status;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AreOne(const struct stat *a, const struct stat *b)
{
  return (PetscBool)(a->st_dev == b->st_dev && a->st_ino == b->st_ino);
}

PetscBool FileIsInput(const char path[])
{
  struct stat status;

  if (stat(path, &status)) return PETSC_FALSE;
  /* The time tells a new file from a deleted one whose number it has taken. */
  for (size_t i = 0; i < nInputs; i++) {
    if (AreOne(&inputs[i], &status) && inputs[i].st_mtim.tv_sec == status.st_mtim.tv_sec &&
        inputs[i].st_mtim.tv_nsec == status.st_mtim.tv_nsec)
      return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

PetscBool PathsMeet(const char a[], const char b[])
{
  char        copies[4][PETSC_MAX_PATH_LEN];
  struct stat status[2];

  if (!stat(a, &status[0]) && !stat(b, &status[1])) return AreOne(&status[0], &status[1]);
  for (int i = 0; i < 4; i++) (void)snprintf(copies[i], sizeof(copies[i]), "%s", i % 2 ? b : a);
  return (PetscBool)(!strcmp(basename(copies[0]), basename(copies[1])) && !stat(dirname(copies[2]), &status[0]) &&
                     !stat(dirname(copies[3]), &status[1]) && AreOne(&status[0], &status[1]));
}

PetscBool FileHasContents(const char path[])
{
  struct stat status;

  return (PetscBool)(!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size && !FileIsStream(path));
}

PetscBool TextMatches(const char text[], const char expression[])
{
  regex_t compiled;
  int     result;

  if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB)) return PETSC_FALSE;
  result = regexec(&compiled, text, 0, NULL, 0);
  regfree(&compiled);
  return (PetscBool)!result;
}

PetscBool FileHasSignature(const char path[], const char signature[])
{
  FILE  *stream = FileHasContents(path) ? fopen(path, "rb") : NULL;
  char   head[HEAD_BYTES + 1];
  size_t n;

  if (!stream) return PETSC_FALSE;
  n = fread(head, 1, HEAD_BYTES, stream);
  (void)fclose(stream);
  head[n] = '\0';
  while (n--) {
    if (head[n] != '\n' && (head[n] < ' ' || head[n] > '~')) head[n] = '.';
  }
  return TextMatches(head, signature);
}

PetscBool FileIsRemnant(const char path[], const char signature[])
{
  /* The trial of a path writes one line feed, and blocks that never reached the disk are zeros. */
  return (PetscBool)(!FileHasContents(path) || FileHasSignature(path, "^(\n$|\\.{64})") ||
                     FileHasSignature(path, signature));
}

PetscErrorCode FileCheckOwn(MPI_Comm comm, const char path[], const char signature[])
{
  char        fault[FATHOM_MESSAGE_LENGTH] = "";
  FathomFile  file;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0 && !FileChooseNames(path, &file)) {
    if (FileHasContents(path) && !FileHasSignature(path, signature))
      (void)snprintf(fault, sizeof(fault), FATHOM_FOREIGN_FILE, path);
    else if (!FileIsRemnant(file.partial, signature))
      (void)snprintf(fault, sizeof(fault), FATHOM_FOREIGN_FILE, file.partial);
  }
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FileCheckNoInput(MPI_Comm comm, const char path[])
{
  char       fault[FATHOM_MESSAGE_LENGTH] = "";
  FathomFile file;

  PetscFunctionBegin;
  if (FileIsInput(path)) (void)snprintf(fault, sizeof(fault), FATHOM_INPUT_FILE, path);
  else if (nInputs && !FileChooseNames(path, &file) && FileIsInput(file.partial))
    (void)snprintf(fault, sizeof(fault), FATHOM_INPUT_FILE, file.partial);
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}
