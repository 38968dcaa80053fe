/* Stores a vector with a key for each entry, so that any partition of its mesh can load it. */
#include <fathom/field.h>
#include "src/fem/place.h"
#include "src/io/archive.h"
#include "src/io/dofkeys.h"
#include "src/io/guard.h"
#include <stddef.h>

/* The attributes of a field; all are 0 for a vector without a mesh. */
enum { DIMENSION, DEGREE, COMPONENTS, NUM_TRAITS };
static const char *const traitNames[] = {"dimension", "degree", "components"};

/* The datasets of the keys. A file from another program may lack the centres, and one of a scalar the components. */
enum { POSITIONS, CENTRES, COMPONENT, NUM_PARTS };
static const char *const partNames[]   = {"positions", "centres", "component"};
static const size_t      partOffsets[] = {offsetof(FathomDofKey, position), offsetof(FathomDofKey, centre),
                                          offsetof(FathomDofKey, component)};

static PetscReal *Part(FathomDofKey *key, int part)
{
  return (PetscReal *)((char *)key + partOffsets[part]);
}

static PetscErrorCode Describe(MPI_Comm comm, DM dm, const char name[], Vec v, PetscInt traits[])
{
  FathomSpace space;
  PetscInt    n;

  PetscFunctionBegin;
  PetscCheck(name[0] && name[0] != '.' && !strchr(name, '/') && strlen(name) < 256, comm, PETSC_ERR_ARG_WRONG,
             "The name of a field has 1 to 255 bytes, no slash and no leading dot; \"%s\" will not do", name);
  PetscCall(PetscArrayzero(traits, NUM_TRAITS));
  if (!dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceGet(dm, &space));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(
    CheckAllRanks(comm, PETSC_ERR_ARG_SIZ, n == space->nOwned ? NULL : "The field must be a global vector of the DM"));
  traits[DIMENSION]  = space->element.dim;
  traits[DEGREE]     = space->element.degree;
  traits[COMPONENTS] = space->element.nComponents;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArchiveWriteField(FathomArchive *archive, DM dm, const char name[], Vec v)
{
  const PetscScalar *values;
  FathomDofKey      *keys;
  PetscReal         *rows, tolerance;
  PetscInt           traits[NUM_TRAITS], n;

  PetscFunctionBegin;
  PetscCall(Describe(archive->comm, dm, name, v, traits));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayRead(v, &values));
  PetscCall(ArchiveWriteRows(archive, name, "values", 1, n, values));
  PetscCall(VecRestoreArrayRead(v, &values));
  for (int i = 0; i < NUM_TRAITS; i++) PetscCall(ArchiveAttribute(archive, name, traitNames[i], PETSC_INT, &traits[i]));
  if (!dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DofKeysCreate(dm, &keys, &tolerance));
  PetscCall(PetscMalloc1((size_t)n * traits[DIMENSION], &rows));
  for (int part = 0; part < (traits[COMPONENTS] > 1 ? NUM_PARTS : COMPONENT); part++) {
    const PetscInt width = part == COMPONENT ? 1 : traits[DIMENSION];

    for (PetscInt i = 0; i < n; i++) PetscCall(PetscArraycpy(&rows[(size_t)i * width], Part(&keys[i], part), width));
    PetscCall(ArchiveWriteRows(archive, name, partNames[part], width, n, rows));
  }
  PetscCall(PetscFree(rows));
  PetscCall(PetscFree(keys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTraits(FathomArchive *archive, const char name[], const PetscInt traits[])
{
  PetscInt  stored[NUM_TRAITS] = {0};
  PetscBool has                = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(ArchiveHas(archive, name, NULL, &has));
  PetscCheck(has, archive->comm, PETSC_ERR_FILE_UNEXPECTED, "\"%s\" has no field \"%s\"", archive->path, name);
  for (int i = 0; i < NUM_TRAITS; i++) PetscCall(ArchiveAttribute(archive, name, traitNames[i], PETSC_INT, &stored[i]));
  PetscCheck(stored[DIMENSION] == traits[DIMENSION], archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "The field \"%s\" in \"%s\" is from another mesh: its dimension is %" PetscInt_FMT ", not %" PetscInt_FMT
             " (0 stands for no mesh)",
             name, archive->path, stored[DIMENSION], traits[DIMENSION]);
  for (int i = DEGREE; i < NUM_TRAITS; i++)
    PetscCheck(stored[i] == traits[i], archive->comm, PETSC_ERR_FILE_UNEXPECTED,
               "The field \"%s\" in \"%s\" is from another space: %s %" PetscInt_FMT ", not %" PetscInt_FMT, name,
               archive->path, traitNames[i], stored[i], traits[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills a part of the keys of this rank's n rows. */
static PetscErrorCode ReadPart(FathomArchive *archive, const char name[], int part, PetscInt width, PetscInt n,
                               FathomKeyedValue rows[])
{
  const PetscScalar *array;
  Vec                stored;
  PetscInt           size;
  char               fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(ArchiveReadRows(archive, name, partNames[part], width, &stored));
  PetscCall(VecGetLocalSize(stored, &size));
  if (size != n * width)
    PetscCall(PetscSNPrintf(fault, sizeof(fault), "In \"%s\", /%s/%s and /%s/values differ in length", archive->path,
                            name, partNames[part], name));
  PetscCall(CheckAllRanks(archive->comm, PETSC_ERR_FILE_UNEXPECTED, fault));
  PetscCall(VecGetArrayRead(stored, &array));
  for (PetscInt i = 0; i < n; i++) PetscCall(PetscArraycpy(Part(&rows[i].key, part), &array[(size_t)i * width], width));
  PetscCall(VecRestoreArrayRead(stored, &array));
  PetscCall(VecDestroy(&stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyByKey(FathomArchive *archive, DM dm, const char name[], const PetscInt traits[], Vec stored,
                                Vec v)
{
  const PetscScalar *array;
  FathomKeyedValue  *rows;
  FathomDofKey      *keys;
  PetscReal         *values, *target, tolerance;
  PetscInt           nRows, n, *matches;
  PetscBool          hasCentres                   = PETSC_FALSE;
  char               fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(stored, &nRows));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(PetscCalloc3(nRows, &rows, n, &values, n, &matches));
  PetscCall(VecGetArrayRead(stored, &array));
  for (PetscInt i = 0; i < nRows; i++) rows[i].value = array[i];
  PetscCall(VecRestoreArrayRead(stored, &array));
  PetscCall(ArchiveHas(archive, name, partNames[CENTRES], &hasCentres));
  PetscCall(ReadPart(archive, name, POSITIONS, traits[DIMENSION], nRows, rows));
  if (hasCentres) PetscCall(ReadPart(archive, name, CENTRES, traits[DIMENSION], nRows, rows));
  if (traits[COMPONENTS] > 1) PetscCall(ReadPart(archive, name, COMPONENT, 1, nRows, rows));
  PetscCall(DofKeysCreate(dm, &keys, &tolerance));
  for (PetscInt i = 0; i < n && !hasCentres; i++) PetscCall(PetscArrayzero(keys[i].centre, 3));
  PetscCall(DofKeysLookUp(archive->comm, tolerance, nRows, rows, n, keys, values, matches));
  for (PetscInt i = 0; i < n && !fault[0]; i++) {
    if (matches[i] != 1)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The field \"%s\" in \"%s\" is from another mesh: it has %s for the node at %s", name,
                              archive->path, matches[i] ? "several values" : "no value",
                              PlaceFormat(traits[DIMENSION], keys[i].position).text));
  }
  PetscCall(PetscFree(keys));
  PetscCall(CheckAllRanks(archive->comm, PETSC_ERR_FILE_UNEXPECTED, fault));
  PetscCall(VecGetArrayWrite(v, &target));
  PetscCall(PetscArraycpy(target, values, n));
  PetscCall(VecRestoreArrayWrite(v, &target));
  PetscCall(PetscFree3(rows, values, matches));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyInOrder(Vec stored, Vec v)
{
  const PetscScalar *from;
  PetscScalar       *to;
  PetscLayout        roots, leaves;
  PetscSF            sf;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(stored, &roots));
  PetscCall(VecGetLayout(v, &leaves));
  PetscCall(PetscSFCreateFromLayouts(roots, leaves, &sf));
  PetscCall(VecGetArrayRead(stored, &from));
  PetscCall(VecGetArrayWrite(v, &to));
  PetscCall(PetscSFBcastBegin(sf, MPIU_SCALAR, from, to, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_SCALAR, from, to, MPI_REPLACE));
  PetscCall(VecRestoreArrayWrite(v, &to));
  PetscCall(VecRestoreArrayRead(stored, &from));
  PetscCall(PetscSFDestroy(&sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArchiveReadField(FathomArchive *archive, DM dm, const char name[], Vec v)
{
  PetscInt traits[NUM_TRAITS], size, expected;
  Vec      stored;

  PetscFunctionBegin;
  PetscCall(Describe(archive->comm, dm, name, v, traits));
  PetscCall(CheckTraits(archive, name, traits));
  PetscCall(ArchiveReadRows(archive, name, "values", 1, &stored));
  PetscCall(VecGetSize(stored, &size));
  PetscCall(VecGetSize(v, &expected));
  PetscCheck(size == expected, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "The field \"%s\" in \"%s\" is from another %s: it has %" PetscInt_FMT " values, not %" PetscInt_FMT, name,
             archive->path, dm ? "mesh" : "problem", size, expected);
  if (dm) PetscCall(CopyByKey(archive, dm, name, traits, stored, v));
  else PetscCall(CopyInOrder(stored, v));
  PetscCall(VecDestroy(&stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckArguments(DM dm, const char path[], const char name[], Vec v)
{
  PetscFunctionBegin;
  if (dm) PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscAssertPointer(path, 2);
  PetscAssertPointer(name, 3);
  PetscValidHeaderSpecific(v, VEC_CLASSID, 4);
  if (dm) PetscCheckSameComm(dm, 1, v, 4);
  (void)dm, (void)path, (void)name, (void)v;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFieldSave - Writes a vector to an HDF5 file that any number of ranks can load

  Collective

  Input Parameters:
+ dm   - a `DMPLEX` with one continuous Lagrange field, or `NULL` to store the entries in their global order
. path - the file; one of Fathom's is replaced, with all its fields, once the new one is complete, and any other is an error
. name - the name of the field in the file
- v    - a global vector of `dm`

  Level: beginner

  Note:
  Each value is stored with the position of its node. The mesh itself is not stored.

.seealso: `FathomFieldLoad()`, `FathomFieldWriteVTU()`
@*/
PetscErrorCode FathomFieldSave(DM dm, const char path[], const char name[], Vec v)
{
  FathomArchive archive;

  PetscFunctionBegin;
  PetscCall(CheckArguments(dm, path, name, v));
  PetscCall(ArchiveCreate(PetscObjectComm((PetscObject)v), path, "", &archive));
  PetscCall(ArchiveWriteField(&archive, dm, name, v));
  PetscCall(ArchiveClose(&archive));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFieldLoad - Reads a vector that `FathomFieldSave()` or a checkpoint stored

  Collective

  Input Parameters:
+ dm   - the same space on the same mesh, partitioned and numbered in any way; or `NULL`, if it was saved so
. path - the file
- name - the name of the field in the file; that of a checkpoint is "parameter"

  Output Parameter:
. v - a global vector of `dm`

  Level: beginner

  Note:
  A file that is truncated, of a newer format, or from another mesh or space is an error, which leaves `v` as it was.

.seealso: `FathomFieldSave()`
@*/
PetscErrorCode FathomFieldLoad(DM dm, const char path[], const char name[], Vec v)
{
  FathomArchive archive;

  PetscFunctionBegin;
  PetscCall(CheckArguments(dm, path, name, v));
  PetscCall(ArchiveOpen(PetscObjectComm((PetscObject)v), path, &archive));
  PetscCall(FileNoteInput(path));
  CallThenRelease(ArchiveReadField(&archive, dm, name, v), ArchiveClose(&archive));
  PetscFunctionReturn(PETSC_SUCCESS);
}
