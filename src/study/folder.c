/* Recognizes the files of an earlier run, and replaces them. */
#include "src/study/study.h"
#include "src/io/guard.h"
#include "src/io/vtu.h"
#include "src/sampler/sampler.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUMMARY "^\\{\n \"converged\": (true|false),\n.* \"newton_iterations\": "
#define HISTORY "^step,cost,misfit,regularization,gradient_norm,"
#define BLOCK   "(_[A-Za-z0-9_]+)?"
#define NAME(e) "^" e "(\\.partial)*$"

/* Version 0.1 did not sign its pictures, which have 120 dots an inch. */
static const struct {
  const char *name, *signature;
} kinds[] = {
  {NAME("(parameter" BLOCK "|observations" BLOCK "|design|state(_[0-9]+)?(_t[0-9]+)?)\\.vtu"), FATHOM_VTU_SIGNATURE},
  {NAME("state(_[0-9]+)?\\.pvd"), "^<\\?xml version=\"1.0\"\\?>\n" FATHOM_SERIES_SIGNATURE},
  {NAME("parameter\\.csv"), "^map(,[a-z0-9_]+)*(\n|,?$)"},
  {NAME("state(_[0-9]+)?\\.csv"), "^state\n"},
  {NAME("observations" BLOCK "\\.csv"), "^([a-z_]+,)*value,(sigma,)?predicted\n"},
  {NAME("(predictions|integrals)\\.csv"),
   "^([a-z_]+,)+predicted(,prior_std,posterior_std)?(,(sampled|mcmc)_mean,[a-z0-9_,]+)?\n"},
  {NAME("design\\.csv"), "^([a-z_]+,)+posterior_std,worth,choice\n"},
  {NAME("chains\\.csv"), "^chain,draw,misfit"},
  {NAME("chains\\.nc"), "^.HDF.*" FATHOM_NETCDF_SIGNATURE},
  {NAME("estimates\\.csv"), "^name,zone,map"},
  {NAME("options\\.yaml"), "^" FATHOM_RECORD_SIGNATURE},
  {NAME("history\\.csv"), HISTORY},
  {NAME("spectrum\\.csv"), "^index,eigenvalue,residual"},
  {NAME("summary\\.json"), SUMMARY},
  {NAME("report\\.png"), "^.PNG.*(Fathom's report\\.py|Matplotlib version.*pHYs\\.{3}t\\.{3}t)"},
};

static const char *SignatureOf(const char name[])
{
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(kinds); k++) {
    if (TextMatches(name, kinds[k].name)) return kinds[k].signature;
  }
  return NULL;
}

static const char *Join(const char directory[], const char name[], FathomPath path)
{
  return snprintf(path, sizeof(FathomPath), "%s/%s", directory, name) < (int)sizeof(FathomPath) ? path : "";
}

static PetscBool IsDirectory(const char path[])
{
  struct stat status;

  return (PetscBool)(!stat(path, &status) && S_ISDIR(status.st_mode));
}

FathomEarlierRun FindEarlierRun(const char path[])
{
  FathomPath  inner;
  const char *summary = IsDirectory(path) ? Join(path, "summary.json", inner) : path;

  if (FileHasSignature(summary, SUMMARY))
    return FileHasSignature(summary, "^\\{\n \"converged\": true") ? FATHOM_CONVERGED_RUN : FATHOM_FAILED_RUN;
  return FileHasSignature(Join(path, "history.csv", inner), HISTORY) ? FATHOM_CONVERGED_RUN : FATHOM_NO_RUN;
}

PetscBool FolderReserves(const char directory[], const char path[])
{
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  FathomPath  inner;

  return (PetscBool)(directory[0] && (SignatureOf(name) || !strcmp(name, FATHOM_UNFINISHED)) &&
                     PathsMeet(Join(directory, name, inner), path));
}

PetscBool FolderOwnsSummary(const char path[])
{
  FathomPath resolved, inner;
  char      *slash = realpath(path, resolved) ? strrchr(resolved, '/') : NULL;

  if (!slash || strcmp(slash + 1, "summary.json") != 0) return PETSC_FALSE;
  *slash = '\0';
  return FileHasSignature(Join(resolved, "history.csv", inner), HISTORY) ||
         FileHasSignature(Join(resolved, "state.vtu", inner), FATHOM_VTU_SIGNATURE);
}

/* Fowler, Noll and Vo's hash. Users edit tables, and give them back as data. */
void ChecksumTable(const char path[], char checksum[FATHOM_CHECKSUM_LENGTH])
{
  FILE    *stream = FileHasSignature(path, "^[a-z#]") ? fopen(path, "rb") : NULL;
  uint64_t hash   = UINT64_C(0xcbf29ce484222325);

  checksum[0] = '\0';
  if (!stream) return;
  for (int c; (c = getc_unlocked(stream)) != EOF;) hash = (hash ^ (uint64_t)c) * UINT64_C(0x100000001b3);
  (void)fclose(stream);
  (void)snprintf(checksum, FATHOM_CHECKSUM_LENGTH, "%016" PRIx64, hash);
}

/* A table with Fathom's header may still be the user's: a copy in another directory, or one that has been edited. */
static PetscBool IsUnchanged(const FathomFolder *folder, const char path[], const char name[])
{
  const char *checksums = folder->summary ? strstr(folder->summary, "\n \"checksums\": {") : NULL;
  char        checksum[FATHOM_CHECKSUM_LENGTH], entry[NAME_MAX + 2 * FATHOM_CHECKSUM_LENGTH];
  struct stat table, summary;
  FathomPath  inner;

  if (!TextMatches(name, "\\.(csv|yaml)$")) return PETSC_TRUE;
  if (!folder->used) return (PetscBool)!TextMatches(name, "^(observations|predictions|design|chains|options)");
  /* The summaries of version 0.1 have no checksums. The minute allows for a directory that was copied. */
  if (!checksums)
    return (PetscBool)(stat(path, &table) || stat(Join(folder->directory, "summary.json", inner), &summary) ||
                       table.st_mtime <= summary.st_mtime + 60);
  ChecksumTable(path, checksum);
  (void)snprintf(entry, sizeof(entry), "\"%s\": \"%s\"", name, checksum);
  return (PetscBool)(strstr(checksums, entry) != NULL);
}

static PetscErrorCode ReadEarlierRun(FathomFolder *folder)
{
  FathomPath  path;
  struct stat status;
  FILE       *stream;

  PetscFunctionBegin;
  folder->used = (PetscBool)(FindEarlierRun(folder->directory) != FATHOM_NO_RUN);
  if (!FileHasSignature(Join(folder->directory, "summary.json", path), SUMMARY) || stat(path, &status))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(status.st_size + 1, &folder->summary));
  stream = fopen(path, "rb");
  if (!stream) PetscFunctionReturn(PETSC_SUCCESS);
  folder->summary[fread(folder->summary, 1, (size_t)status.st_size, stream)] = '\0';
  (void)fclose(stream);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FolderOpen(MPI_Comm comm, const char directory[], FathomFolder *folder)
{
  PetscFunctionBegin;
  *folder = (FathomFolder){.comm = comm, .lock = -1};
  PetscCallMPI(MPI_Comm_rank(comm, &folder->rank));
  PetscCall(PetscStrncpy(folder->directory, directory, sizeof(folder->directory)));
  if (!directory[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FileMakeDirectory(comm, directory));
  if (folder->rank) PetscFunctionReturn(PETSC_SUCCESS);
  folder->lock = open(directory, O_RDONLY | O_CLOEXEC);
  if (folder->lock >= 0) (void)flock(folder->lock, LOCK_EX); /* not every file system has locks */
  PetscCall(ReadEarlierRun(folder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FolderAdd(FathomFolder *folder, const char path[], const char name[], FathomPath waiting)
{
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(FileCheckNoInput(folder->comm, path));
  PetscCall(FileCheckOwn(folder->comm, path, SignatureOf(name)));
  if (!folder->rank && FileHasContents(path) && !IsUnchanged(folder, path, name))
    (void)snprintf(fault, sizeof(fault), FATHOM_FOREIGN_FILE, path);
  PetscCall(CheckAllRanks(folder->comm, PETSC_ERR_FILE_WRITE, fault));
  PetscCall(FileCheckWritable(folder->comm, path));
  if (!folder->rank) {
    PetscCall(PetscRealloc((folder->nFiles + 1) * sizeof(FathomFile), &folder->files));
    (void)FileChooseNames(path, &folder->files[folder->nFiles]);
    PetscCall(PetscStrncpy(waiting, folder->files[folder->nFiles++].partial, sizeof(FathomPath)));
  }
  PetscCallMPI(MPI_Bcast(waiting, sizeof(FathomPath), MPI_CHAR, 0, folder->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the next file that an earlier run wrote and that no new one replaces, or NULL. */
static const char *NextStale(const FathomFolder *folder, DIR *listing, FathomPath path)
{
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    const char *name = entry->d_name, *signature = SignatureOf(name);
    PetscBool   added = PETSC_FALSE;

    if (!signature || !*Join(folder->directory, name, path)) continue;
    for (PetscInt i = 0; i < folder->nFiles && !added; i++)
      added = PathsMeet(path, folder->files[i].path) || PathsMeet(path, folder->files[i].partial);
    if (added) continue;
    if (strstr(name, ".partial") ? FileIsRemnant(path, signature)
                                 : folder->used && FileHasSignature(path, signature) && IsUnchanged(folder, path, name))
      return path;
  }
  return NULL;
}

PetscErrorCode FolderCheckInputs(const FathomFolder *folder)
{
  char       fault[FATHOM_MESSAGE_LENGTH] = "";
  DIR       *listing                      = folder->rank ? NULL : opendir(folder->directory);
  FathomPath path;

  PetscFunctionBegin;
  while (NextStale(folder, listing, path)) {
    if (FileIsInput(path)) (void)snprintf(fault, sizeof(fault), FATHOM_INPUT_FILE, path);
  }
  if (listing) (void)closedir(listing);
  PetscCall(CheckAllRanks(folder->comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RemoveStale(const FathomFolder *folder)
{
  DIR       *listing = opendir(folder->directory);
  FathomPath path;

  while (NextStale(folder, listing, path)) {
    if (!FileIsInput(path)) (void)unlink(path);
  }
  if (listing) (void)closedir(listing);
}

/* No call swaps several files at once. All old ones go first, so that not even a kill in between can mix two runs. */
PetscErrorCode FolderCommit(FathomFolder *folder)
{
  const PetscInt n                            = folder->nFiles;
  char           fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  if (!folder->rank) RemoveStale(folder);
  for (PetscInt i = n - 1; i >= 0 && n > 1; i--) {
    if (!FileIsInPlace(&folder->files[i])) (void)unlink(folder->files[i].path);
  }
  for (PetscInt i = 0; i < n; i++) {
    const FathomFile *file = &folder->files[i];

    if (!FileIsInPlace(file) && rename(file->partial, file->path))
      (void)snprintf(fault, sizeof(fault), "Cannot rename \"%.800s\": %s", file->partial, strerror(errno));
  }
  folder->nFiles = 0;
  PetscCall(CheckAllRanks(folder->comm, PETSC_ERR_FILE_WRITE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FolderClose(FathomFolder *folder)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < folder->nFiles; i++) {
    if (!FileIsInPlace(&folder->files[i])) (void)unlink(folder->files[i].partial);
  }
  if (folder->lock >= 0) (void)close(folder->lock);
  PetscCall(PetscFree(folder->files));
  PetscCall(PetscFree(folder->summary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode UnfinishedPath(const char path[], FathomPath unfinished)
{
  return PetscSNPrintf(unfinished, sizeof(FathomPath), "%s%c" FATHOM_UNFINISHED, path, IsDirectory(path) ? '/' : '.');
}

PetscErrorCode RemoveUnfinished(const char path[])
{
  FathomFolder folder = {.lock = -1};

  PetscFunctionBegin;
  PetscCall(UnfinishedPath(path, folder.directory));
  if (FindEarlierRun(folder.directory) != FATHOM_FAILED_RUN) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadEarlierRun(&folder));
  RemoveStale(&folder);
  (void)remove(folder.directory); /* the summary, or the directory if it is empty now */
  PetscCall(FolderClose(&folder));
  PetscFunctionReturn(PETSC_SUCCESS);
}
