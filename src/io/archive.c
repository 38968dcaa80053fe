/* Fathom's HDF5 files, through PETSc's viewer. All ranks read, but the first alone writes: when a write fails on some
   ranks only, as on a full disk, parallel HDF5 waits for ever. */
#include "src/io/archive.h"
#include "src/io/guard.h"
#include <petscviewerhdf5.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than HDF5 needs to describe a dataset. */
#define METADATA_BYTES 16384

#define NO_HDF5 "The file \"%s\" needs HDF5, which this PETSc lacks; configure PETSc with --download-hdf5"

#if PetscDefined(HAVE_HDF5)
  #define PetscCallWithHDF5(call) PetscCall(call)
#else
  #define PetscCallWithHDF5(call) SETERRQ(archive->comm, PETSC_ERR_SUP_SYS, NO_HDF5, archive->path)
  #pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

static PetscErrorCode RequireHDF5(MPI_Comm comm, const char path[])
{
  PetscFunctionBegin;
  PetscCheck(PetscDefined(HAVE_HDF5), comm, PETSC_ERR_SUP_SYS, NO_HDF5, path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PetscViewerHDF5Open() would obey options meant for other files, such as that for single precision. */
static PetscErrorCode OpenViewer(FathomArchive *archive, const char path[])
{
  PetscFunctionBegin;
  PetscCall(PetscViewerCreate(archive->writing ? PETSC_COMM_SELF : archive->comm, &archive->viewer));
  PetscCall(PetscViewerSetType(archive->viewer, PETSCVIEWERHDF5));
  PetscCall(PetscViewerFileSetMode(archive->viewer, archive->writing ? FILE_MODE_WRITE : FILE_MODE_READ));
  PetscCall(PetscViewerFileSetName(archive->viewer, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tries whether the file can grow, since HDF5 would meet a full disk with pages of diagnostics. Returns an errno. */
static int FindRoom(FILE *stream, size_t bytes)
{
  struct stat status;
  int         error;

  if (fstat(fileno(stream), &status) || !S_ISREG(status.st_mode)) return ESPIPE;
  error = posix_fallocate(fileno(stream), status.st_size, (off_t)(bytes + METADATA_BYTES));
  if (ftruncate(fileno(stream), status.st_size)) return errno;
  return error == ENOSPC || error == EDQUOT || error == EFBIG ? error : 0;
}

/* On the rank that writes, makes a call that adds so many bytes, and keeps its failure for the closing. */
#define TryWriting(archive, bytes, call)                                                                               \
  do {                                                                                                                 \
    FathomFile *file_ = &(archive)->file;                                                                              \
                                                                                                                       \
    if (!file_->stream || file_->error) break;                                                                         \
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));                                                   \
    file_->error = FindRoom(file_->stream, bytes);                                                                     \
    if (!file_->error && (call)) file_->error = EIO;                                                                   \
    if (file_->error) (void)PetscViewerDestroy(&(archive)->viewer);                                                    \
    PetscCall(PetscPopErrorHandler());                                                                                 \
  } while (0)

PetscErrorCode ArchiveCreate(MPI_Comm comm, const char path[], const char group[], FathomArchive *archive)
{
  PetscInt version = FATHOM_ARCHIVE_VERSION;

  PetscFunctionBegin;
  *archive = (FathomArchive){.comm = comm, .path = path, .writing = PETSC_TRUE};
  PetscCall(ArchiveCheckOwn(comm, path, group));
  PetscCall(FileOpen(comm, path, &archive->file));
  TryWriting(archive, 0, OpenViewer(archive, archive->file.partial));
  PetscCall(ArchiveAttribute(archive, "", "fathom_format", PETSC_INT, &version));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* HDF5 meets a bad file with pages of diagnostics. Its superblock says how long the file should be. */
static const char *WhyUnreadable(const char path[])
{
  static const char signature[] = "\211HDF\r\n\032\n";
  unsigned char     head[64]    = {0};
  struct stat       status;
  FILE             *stream;
  size_t            n, width, at;
  uint64_t          end = 0;

  if (stat(path, &status)) return strerror(errno);
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  stream = fopen(path, "rb");
  if (!stream) return strerror(errno);
  n = fread(head, 1, sizeof(head), stream);
  (void)fclose(stream);
  if (memcmp(head, signature, PetscMin(n, sizeof(signature) - 1)) != 0) return "it is not an HDF5 file";
  width = PetscMin(head[8] < 2 ? head[13] : head[9], sizeof(end));
  at    = (head[8] == 0 ? 24 : head[8] == 1 ? 28 : 12) + 2 * width;
  for (size_t i = width; i-- > 0;) end = end << 8 | head[at + i];
  return n < sizeof(head) || (uint64_t)status.st_size < end ? "it is truncated" : NULL;
}

PetscErrorCode ArchiveOpen(MPI_Comm comm, const char path[], FathomArchive *archive)
{
  char        fault[FATHOM_MESSAGE_LENGTH] = "";
  const char *why;
  PetscMPIInt rank;
  PetscInt    version = 0;

  PetscFunctionBegin;
  *archive = (FathomArchive){.comm = comm, .path = path};
  PetscCall(RequireHDF5(comm, path));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  why = rank == 0 ? WhyUnreadable(path) : NULL;
  if (why) PetscCall(PetscSNPrintf(fault, sizeof(fault), "Cannot read \"%.800s\": %s", path, why));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_READ, fault));
  PetscCall(OpenViewer(archive, path));
  PetscCall(ArchiveAttribute(archive, "", "fathom_format", PETSC_INT, &version));
  PetscCheck(version >= 1 && version <= FATHOM_ARCHIVE_VERSION, comm, PETSC_ERR_FILE_UNEXPECTED,
             "\"%s\" has the format version %" PetscInt_FMT ", and this Fathom reads 1 to %d; use a newer Fathom", path,
             version, FATHOM_ARCHIVE_VERSION);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasFormat(FathomArchive *archive, PetscBool *has)
{
  PetscFunctionBegin;
  PetscCallWithHDF5(PetscViewerHDF5HasAttribute(archive->viewer, "/", "fathom_format", has));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArchiveCheckOwn(MPI_Comm comm, const char path[], const char group[])
{
  FathomArchive archive = {.comm = comm, .path = path};
  PetscBool     found[2], own = PETSC_FALSE; /* there is a file; it can be read */
  PetscMPIInt   rank;

  PetscFunctionBegin;
  PetscCall(RequireHDF5(comm, path));
  PetscCall(FileCheckOwn(comm, path, "^.HDF"));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  found[0] = rank == 0 && FileHasContents(path);
  found[1] = found[0] && !WhyUnreadable(path);
  PetscCallMPI(MPI_Bcast(found, 2, MPI_C_BOOL, 0, comm));
  if (found[1]) {
    PetscCall(OpenViewer(&archive, path));
    PetscCall(HasFormat(&archive, &own));
    if (own && group[0]) PetscCall(ArchiveHas(&archive, group, NULL, &own));
    PetscCall(ArchiveClose(&archive));
  }
  PetscCheck(own || !found[0], comm, PETSC_ERR_FILE_WRITE, FATHOM_FOREIGN_FILE, path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArchiveClose(FathomArchive *archive)
{
  PetscFunctionBegin;
  if (archive->writing) {
    TryWriting(archive, 0, PetscViewerDestroy(&archive->viewer) || WhyUnreadable(archive->file.partial));
    PetscCall(FileClose(&archive->file));
  } else PetscCall(PetscViewerDestroy(&archive->viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Locate(const char group[], const char name[], char place[PETSC_MAX_PATH_LEN])
{
  return PetscSNPrintf(place, PETSC_MAX_PATH_LEN, "/%s%s%s", group, name ? "/" : "", name ? name : "");
}

PetscErrorCode ArchiveHas(FathomArchive *archive, const char group[], const char name[], PetscBool *has)
{
  char place[PETSC_MAX_PATH_LEN];

  PetscFunctionBegin;
  PetscCall(Locate(group, name, place));
  if (name) PetscCallWithHDF5(PetscViewerHDF5HasDataset(archive->viewer, place, has));
  else PetscCallWithHDF5(PetscViewerHDF5HasGroup(archive->viewer, place, has));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteAttribute(FathomArchive *archive, const char place[], const char name[], PetscDataType type,
                                     const void *value)
{
  PetscFunctionBegin;
  PetscCallWithHDF5(PetscViewerHDF5WriteAttribute(archive->viewer, place, name, type, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArchiveAttribute(FathomArchive *archive, const char group[], const char name[], PetscDataType type,
                                void *value)
{
  char      place[PETSC_MAX_PATH_LEN];
  PetscBool has = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Locate(group, NULL, place));
  if (archive->writing) {
    TryWriting(archive, 0, WriteAttribute(archive, place, name, type, value));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCallWithHDF5(PetscViewerHDF5HasAttribute(archive->viewer, place, name, &has));
  PetscCheck(has, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "\"%s\" is not one of Fathom's files: its group %s lacks the attribute %s", archive->path, place, name);
  PetscCallWithHDF5(PetscViewerHDF5ReadAttribute(archive->viewer, place, name, type, NULL, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transfer(FathomArchive *archive, const char group[], const char name[], Vec rows)
{
  char place[PETSC_MAX_PATH_LEN];

  PetscFunctionBegin;
  PetscCall(Locate(group, NULL, place));
  PetscCall(PetscObjectSetName((PetscObject)rows, name));
  PetscCallWithHDF5(PetscViewerHDF5PushGroup(archive->viewer, place));
  if (archive->writing) PetscCall(VecView(rows, archive->viewer));
  else PetscCall(VecLoad(rows, archive->viewer));
  PetscCallWithHDF5(PetscViewerHDF5PopGroup(archive->viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Append(PETSC_UNUSED FathomFile *file, const void *items, size_t n, void *ctx)
{
  PetscScalar **next = ctx;

  for (size_t i = 0; i < n; i++) *(*next)++ = ((const PetscReal *)items)[i];
}

PetscErrorCode ArchiveWriteRows(FathomArchive *archive, const char group[], const char name[], PetscInt width,
                                PetscInt n, const PetscReal rows[])
{
  PetscScalar *all, *next;
  PetscInt     total;
  Vec          v;

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(&n, &total, 1, MPIU_INT, MPI_SUM, archive->comm));
  PetscCall(PetscIntMultError(archive->file.stream ? total : 0, width, &total));
  PetscCall(PetscMalloc1(total, &all));
  next = all;
  PetscCall(FileFunnel(&archive->file, rows, (size_t)n * width, sizeof(PetscReal), Append, &next));
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, width, total, all, &v));
  TryWriting(archive, total * sizeof(PetscScalar), Transfer(archive, group, name, v));
  PetscCall(VecDestroy(&v));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArchiveReadRows(FathomArchive *archive, const char group[], const char name[], PetscInt width, Vec *rows)
{
  PetscBool has = PETSC_FALSE;
  PetscInt  found;

  PetscFunctionBegin;
  PetscCall(ArchiveHas(archive, group, name, &has));
  PetscCheck(has, archive->comm, PETSC_ERR_FILE_UNEXPECTED, "\"%s\" lacks the dataset /%s/%s", archive->path, group,
             name);
  PetscCall(VecCreate(archive->comm, rows));
  PetscCall(VecSetType(*rows, VECSTANDARD));
  PetscCall(Transfer(archive, group, name, *rows));
  PetscCall(VecGetBlockSize(*rows, &found));
  PetscCheck(found == width, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "The dataset /%s/%s of \"%s\" has %" PetscInt_FMT " columns, not %" PetscInt_FMT, group, name,
             archive->path, found, width);
  PetscFunctionReturn(PETSC_SUCCESS);
}
