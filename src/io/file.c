/* Files that appear whole or not at all, and the numbers and text in them. */
#include "src/io/file.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include "src/io/list.h"

#define FUNNEL_BYTES ((size_t)1 << 22)
#define QUEUE_BYTES  ((size_t)1 << 21)

static PetscErrorCode Report(MPI_Comm comm, const char verb[], const char path[], int error)
{
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  if (error) PetscCall(PetscSNPrintf(fault, sizeof(fault), "Cannot %s \"%.800s\": %s", verb, path, strerror(error)));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool FileIsInPlace(const FathomFile *file)
{
  return (PetscBool)!strcmp(file->path, file->partial);
}

PetscBool FileIsStream(const char path[])
{
  return (PetscBool)(!strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/stderr"));
}

int FileChooseNames(const char path[], FathomFile *file)
{
  struct stat status;
  const int   exists = !stat(path, &status), special = exists && (!S_ISREG(status.st_mode) || FileIsStream(path));
  char       *resolved;
  int         length;

  if (!path[0]) return ENOENT;
  if (!exists && errno != ENOENT) return errno;
  if (!exists && !lstat(path, &status)) return ENOENT; /* a link that leads nowhere is someone's too */
  if (exists && S_ISDIR(status.st_mode)) return EISDIR;
  if (exists && access(path, W_OK)) return errno;
  resolved = exists && !special ? realpath(path, NULL) : NULL;
  (void)snprintf(file->path, sizeof(file->path), "%s", resolved ? resolved : path);
  length =
    snprintf(file->partial, sizeof(file->partial), "%s%s", resolved ? resolved : path, special ? "" : ".partial");
  free(resolved);
  return length < (int)sizeof(file->partial) ? 0 : ENAMETOOLONG;
}

static PetscErrorCode Begin(MPI_Comm comm, const char path[], PetscBool trial, FathomFile *file)
{
  PetscMPIInt rank;
  int         error = 0;

  PetscFunctionBegin;
  PetscCall(PetscMemzero(file, sizeof(*file)));
  file->comm = comm;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) error = FileChooseNames(path, file);
  /* To open and close a pipe would end its reader. */
  if (rank == 0 && !error && !(trial && FileIsInPlace(file))) {
    /* What a killed run left might be a link to another file. */
    if (!FileIsInPlace(file)) (void)unlink(file->partial);
    file->stream = fopen(file->partial, FileIsInPlace(file) ? "ab" : "wb");
    if (!file->stream) error = errno;
  }
  PetscCall(Report(comm, "write", path, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FileCheckWritable(MPI_Comm comm, const char path[])
{
  FathomFile file;

  PetscFunctionBegin;
  PetscCall(Begin(comm, path, PETSC_TRUE, &file));
  if (file.stream) {
    /* A full disk still has room for an empty file. */
    FileWrite(&file, "\n", 1);
    if (fclose(file.stream) && !file.error) file.error = errno;
    (void)unlink(file.partial);
  }
  PetscCall(Report(comm, "write", path, file.error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FileMakeDirectory(MPI_Comm comm, const char path[])
{
  char        parent[PETSC_MAX_PATH_LEN];
  struct stat status;
  PetscMPIInt rank;
  int         error = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  for (size_t n = 1; rank == 0 && !error && path[n - 1] && n < sizeof(parent); n++) {
    if (path[n] && path[n] != '/') continue;
    PetscCall(PetscStrncpy(parent, path, n + 1));
    if (!stat(parent, &status)) error = S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    else if (mkdir(parent, 0777) && errno != EEXIST) error = errno;
  }
  PetscCall(Report(comm, "create the directory", path, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FileOpen(MPI_Comm comm, const char path[], FathomFile *file)
{
  return Begin(comm, path, PETSC_FALSE, file);
}

PetscErrorCode FileClose(FathomFile *file)
{
  PetscFunctionBegin;
  if (file->stream) {
    const PetscBool inPlace = FileIsInPlace(file);

    /* The contents must reach the disk before the new name does. */
    if (!file->error && (fflush(file->stream) || (!inPlace && fsync(fileno(file->stream)) && errno != EINVAL)))
      file->error = errno;
    if (fclose(file->stream) && !file->error) file->error = errno;
    file->stream = NULL;
    if (!inPlace && !file->error && rename(file->partial, file->path)) file->error = errno;
    if (!inPlace && file->error) (void)unlink(file->partial);
  }
  PetscCall(Report(file->comm, "write", file->path, file->error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void FileWrite(FathomFile *file, const void *bytes, size_t n)
{
  if (!file->stream || file->error) return;
  if (fwrite(bytes, 1, n, file->stream) != n) file->error = errno;
  file->written += n;
#if defined(POSIX_FADV_DONTNEED)
  /* Linux then starts to store these pages, and the closing has little left to wait for. */
  if (file->written - file->queued >= QUEUE_BYTES) {
    (void)posix_fadvise(fileno(file->stream), (off_t)file->queued, (off_t)QUEUE_BYTES, POSIX_FADV_DONTNEED);
    file->queued += QUEUE_BYTES;
  }
#endif
}

void FilePrintf(FathomFile *file, const char format[], ...)
{
  va_list arguments;

  if (!file->stream || file->error) return;
  va_start(arguments, format);
  if (vfprintf(file->stream, format, arguments) < 0) file->error = errno;
  va_end(arguments);
}

void FilePrintReal(FathomFile *file, PetscReal x)
{
  char text[32], *comma;

  for (int digits = 15; digits <= 17; digits++) {
    (void)snprintf(text, sizeof(text), "%.*g", digits, isnan(x) ? (double)NAN : (double)x);
    if (strtod(text, NULL) == x) break;
  }
  comma = strchr(text, ',');
  if (comma) *comma = '.';
  FileWrite(file, text, strlen(text));
}

/* The length of the UTF-8 character that starts a text, or 0 if there is none that both JSON and XML can hold. */
static size_t CharacterLength(const unsigned char s[])
{
  static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
  const size_t          n       = s[0] < 0x80 ? 1 : s[0] < 0xc0 ? 0 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
  unsigned              code    = s[0] & (0xffU >> n);

  if (n < 2) return n;
  for (size_t i = 1; i < n; i++) {
    if ((s[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (s[i] & 0x3fU);
  }
  return code < least[n] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) || (code | 1) == 0xffff ? 0 : n;
}

void FilePrintQuoted(FathomFile *file, FathomQuoting quoting, const char text[])
{
  const PetscBool xml = (PetscBool)(quoting == FATHOM_QUOTE_XML);

  FilePrintf(file, "\"");
  for (const unsigned char *s = (const unsigned char *)text; *s;) {
    const size_t n = CharacterLength(s);

    if (!n || (xml && *s < ' ' && !strchr("\t\n\r", *s))) FilePrintf(file, "\xef\xbf\xbd");
    else if (*s < ' ' || strchr(xml ? "\"&<>" : "\"\\", *s)) FilePrintf(file, xml ? "&#%u;" : "\\u%04x", *s);
    else FileWrite(file, s, n);
    s += PetscMax(n, 1);
  }
  FilePrintf(file, "\"");
}

PetscErrorCode FileFunnel(FathomFile *file, const void *items, size_t n, size_t itemSize, FathomTakeFn *take, void *ctx)
{
  const size_t most = PetscMax(FUNNEL_BYTES / itemSize, 1);
  MPI_Comm     comm;
  PetscMPIInt  rank, size, tag;
  char        *buffer;

  PetscFunctionBegin;
  PetscCall(PetscCommDuplicate(file->comm, &comm, &tag));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  /* A message that is not full is a rank's last. */
  for (size_t i = 0; rank > 0 && i <= n; i += most)
    PetscCallMPI(MPI_Ssend(n ? (const char *)items + i * itemSize : NULL, (int)(PetscMin(most, n - i) * itemSize),
                           MPI_BYTE, 0, tag, comm));
  if (rank == 0) {
    take(file, items, n, ctx);
    PetscCall(PetscMalloc1(most * itemSize, &buffer));
    for (PetscMPIInt source = 1; source < size;) {
      MPI_Status status;
      int        bytes;

      PetscCallMPI(MPI_Recv(buffer, (int)(most * itemSize), MPI_BYTE, source, tag, comm, &status));
      PetscCallMPI(MPI_Get_count(&status, MPI_BYTE, &bytes));
      take(file, buffer, (size_t)bytes / itemSize, ctx);
      if ((size_t)bytes < most * itemSize) source++;
    }
    PetscCall(PetscFree(buffer));
  }
  PetscCall(PetscCommDestroy(&comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A spreadsheet would run a name that starts like a formula, unless an apostrophe comes first. */
static void PrintName(FathomFile *file, const char name[])
{
  const PetscBool formula = name[0] && strchr("=+-@\t\r", name[0]) && !TextIsNumber(name, NULL),
                  quoted  = formula || strpbrk(name, ",;|\"#\t\r\n");

  FilePrintf(file, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
  for (const char *at = name; *at; at++) FilePrintf(file, *at == '"' ? "\"%c" : "%c", *at);
  if (quoted) FilePrintf(file, "\"");
}

typedef struct {
  size_t                    n;
  const FathomNames *const *names;
} Columns;

static void TakeRows(FathomFile *file, const void *items, size_t n, void *ctx)
{
  const Columns *columns = ctx;

  for (size_t i = 0; i < n * columns->n; i++) {
    const FathomNames *names = columns->names ? columns->names[i % columns->n] : NULL;
    const PetscReal    x     = ((const PetscReal *)items)[i];

    if (!columns->names || !PetscIsNanReal(x))
      names ? PrintName(file, names->names[(PetscInt)x]) : FilePrintReal(file, x);
    FileWrite(file, (i + 1) % columns->n ? "," : "\n", 1);
  }
}

PetscErrorCode FileWriteTable(MPI_Comm comm, const char path[], const char header[], PetscInt nColumns,
                              const FathomNames *const names[], PetscInt nRows, const PetscReal rows[])
{
  FathomFile file;

  PetscFunctionBegin;
  PetscCall(FileOpen(comm, path, &file));
  FilePrintf(&file, "%s\n", header);
  PetscCall(FileFunnel(&file, rows, (size_t)nRows, nColumns * sizeof(PetscReal), TakeRows,
                       &(Columns){(size_t)nColumns, names}));
  PetscCall(FileClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}
