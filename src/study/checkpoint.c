/* Checkpoints of the search for the MAP point. */
#include "src/study/study.h"
#include "src/fem/space.h"
#include "src/io/archive.h"
#include "src/inverse/pde/pde.h"

/* The parameter alone would also load into a problem whose states have other spaces. */
static PetscErrorCode TransferStateSpaces(FathomArchive *archive, FathomModel model)
{
  static const char *const traits[] = {"degree", "unknowns"};
  PetscInt                 nExperiments, stored;

  PetscFunctionBegin;
  PetscCall(FathomModelGetNumExperiments(model, &nExperiments));
  stored = nExperiments;
  PetscCall(ArchiveAttribute(archive, FATHOM_CHECKPOINT_GROUP, "experiments", PETSC_INT, &stored));
  PetscCheck(stored == nExperiments, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "The checkpoint \"%s\" is from another problem: it has %" PetscInt_FMT " experiments, not %" PetscInt_FMT,
             archive->path, stored, nExperiments);
  for (PetscInt e = 0; e < nExperiments; e++) {
    FathomPDE   pde;
    FathomForm  form;
    FathomSpace space = NULL;
    DM          dm;
    Vec         u;
    PetscInt    values[2];
    char        name[64];

    PetscCall(ModelGetStateSpace(model, e, &form, &dm));
    if (dm) PetscCall(SpaceGetMixed(dm, &space));
    values[0] = space ? space->element.degree : 0;
    PetscCall(FathomModelGetExperiment(model, e, &pde, NULL));
    if (!pde) continue;
    PetscCall(PDECreateState(pde, &u));
    PetscCall(VecGetSize(u, &values[1]));
    PetscCall(VecDestroy(&u));
    for (int i = 0; i < 2; i++) {
      stored = values[i];
      PetscCall(PetscSNPrintf(name, sizeof(name), "state_%" PetscInt_FMT "_%s", e, traits[i]));
      PetscCall(ArchiveAttribute(archive, FATHOM_CHECKPOINT_GROUP, name, PETSC_INT, &stored));
      PetscCheck(stored == values[i], archive->comm, PETSC_ERR_FILE_UNEXPECTED,
                 "The checkpoint \"%s\" is from another space of the state: %s %" PetscInt_FMT ", not %" PetscInt_FMT,
                 archive->path, traits[i], stored, values[i]);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A single field is "parameter", and else each block has its name behind that. */
static PetscErrorCode TransferParameter(FathomArchive *archive, FathomModel model, Vec m)
{
  PetscErrorCode (*transfer)(FathomArchive *, DM, const char[], Vec) =
    archive->writing ? ArchiveWriteField : ArchiveReadField;
  FathomParameter parameter;
  FathomPrior     prior;
  DM              dm;

  PetscFunctionBegin;
  PetscCall(FathomModelGetParameter(model, &parameter));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetDM(prior, &dm));
  if (dm || !parameter) PetscCall(transfer(archive, dm, "parameter", m));
  for (PetscInt b = 0; !dm && parameter && b < parameter->names.n; b++) {
    const FathomParameterBlock *block = &parameter->blocks[b];
    char                        name[2 * sizeof(FathomName)];

    if (!block->prior) continue;
    PetscCall(PetscSNPrintf(name, sizeof(name), "parameter_%s", parameter->names.names[b]));
    PetscCall(FathomParameterGetBlock(parameter, parameter->names.names[b], m, block->values));
    PetscCall(transfer(archive, block->kind <= FATHOM_KIND_CELLS ? block->dm : NULL, name, block->values));
    if (!archive->writing) PetscCall(FathomParameterSetBlock(parameter, parameter->names.names[b], m, block->values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomCheckpointSave - Writes a parameter and the steps that led to it

  Collective

  Input Parameters:
+ model - the model
. path  - the HDF5 file; a checkpoint there stays whole until the new one is complete, and any other file is an error
. m     - the parameter
. n     - the number of iterates, at least 1
- steps - the iterates, of which `m` is the last; those of rank 0 are written

  Level: intermediate

.seealso: `FathomCheckpointLoad()`, `FathomStep`, `FathomStudySetPath()`, `FathomFieldLoad()`
@*/
PetscErrorCode FathomCheckpointSave(FathomModel model, const char path[], Vec m, PetscInt n, const FathomStep steps[])
{
  FathomArchive archive;
  PetscMPIInt   rank;
  MPI_Comm      comm;

  PetscFunctionBegin;
  comm = PetscObjectComm((PetscObject)model);
  PetscCheck(n > 0, comm, PETSC_ERR_ARG_OUTOFRANGE, "A checkpoint needs at least one iterate");
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(ArchiveCreate(comm, path, FATHOM_CHECKPOINT_GROUP, &archive));
  PetscCall(TransferParameter(&archive, model, m));
  PetscCall(ArchiveWriteRows(&archive, FATHOM_CHECKPOINT_GROUP, "history", FATHOM_STEP_COLUMNS, rank ? 0 : n,
                             (const PetscReal *)steps));
  PetscCall(TransferStateSpaces(&archive, model));
  PetscCall(ArchiveClose(&archive));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadHistory(FathomArchive *archive, PetscInt *n, FathomStep *steps[])
{
  const PetscScalar *array;
  VecScatter         scatter;
  Vec                rows, all;
  PetscReal          last;

  PetscFunctionBegin;
  PetscCall(ArchiveReadRows(archive, FATHOM_CHECKPOINT_GROUP, "history", FATHOM_STEP_COLUMNS, &rows));
  PetscCall(VecScatterCreateToAll(rows, &scatter, &all));
  PetscCall(VecScatterBegin(scatter, rows, all, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, rows, all, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetSize(all, n));
  *n /= FATHOM_STEP_COLUMNS;
  PetscCall(PetscMalloc1(*n, steps));
  PetscCall(VecGetArrayRead(all, &array));
  PetscCall(PetscMemcpy(*steps, array, *n * sizeof(FathomStep)));
  PetscCall(VecRestoreArrayRead(all, &array));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&all));
  PetscCall(VecDestroy(&rows));
  last = *n ? (*steps)[*n - 1].step : -1;
  PetscCheck(last >= 0 && last < INT_MAX, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "The checkpoint \"%s\" is damaged: its history ends without a step number", archive->path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomCheckpointLoad - Reads a checkpoint, on any number of ranks

  Collective

  Input Parameters:
+ model - a model with the meshes and spaces of the one that wrote it
- path  - the file

  Output Parameters:
+ m     - the parameter, in the caller's vector
. n     - the number of iterates
- steps - the iterates, on every rank; free them with `PetscFree()`

  Level: intermediate

  Note:
  A file that is truncated, of a newer format, or from another mesh or space is an error.

.seealso: `FathomCheckpointSave()`, `TaoRSNCGSetFirstStep()`, `FathomStudySetPath()`
@*/
PetscErrorCode FathomCheckpointLoad(FathomModel model, const char path[], Vec m, PetscInt *n, FathomStep *steps[])
{
  FathomArchive archive;
  PetscBool     has = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(ArchiveOpen(PetscObjectComm((PetscObject)model), path, &archive));
  PetscCall(ArchiveHas(&archive, FATHOM_CHECKPOINT_GROUP, NULL, &has));
  PetscCheck(has, archive.comm, PETSC_ERR_FILE_UNEXPECTED, "\"%s\" holds fields, but is no checkpoint", path);
  PetscCall(TransferParameter(&archive, model, m));
  PetscCall(TransferStateSpaces(&archive, model));
  PetscCall(ReadHistory(&archive, n, steps));
  PetscCall(ArchiveClose(&archive));
  PetscFunctionReturn(PETSC_SUCCESS);
}
