/* FathomSampler: its checkpoints, which hold all that the chains need to go on as they would have. */
#include "src/sampler/sampler.h"
#include "src/fem/locate.h"
#include "src/inverse/model/model.h"
#include "src/io/archive.h"

#define GROUP FATHOM_CHAINS_GROUP
#define OTHER "The chains in \"%s\" are from another problem, or from other ranks: "

/* Writes or reads this rank's n rows. */
static PetscErrorCode TransferRows(FathomArchive *archive, const char stem[], PetscInt index, PetscInt width,
                                   PetscInt n, PetscReal rows[])
{
  const PetscScalar *array;
  PetscLayout        stored, own;
  PetscSF            sf;
  Vec                v;
  char               name[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof(name), "%s_%" PetscInt_FMT, stem, index));
  if (archive->writing) {
    PetscCall(ArchiveWriteRows(archive, GROUP, name, width, n, rows));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ArchiveReadRows(archive, GROUP, name, width, &v));
  PetscCall(VecGetLayout(v, &stored));
  PetscCall(PetscLayoutCreateFromSizes(archive->comm, n * width, PETSC_DETERMINE, 1, &own));
  PetscCheck(own->N == stored->N, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             OTHER "%s has %" PetscInt_FMT " numbers, not %" PetscInt_FMT, archive->path, name, stored->N, own->N);
  PetscCall(PetscSFCreateFromLayouts(stored, own, &sf));
  PetscCall(VecGetArrayRead(v, &array));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, 1, array, rows));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscLayoutDestroy(&own));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same for numbers that all ranks have. */
static PetscErrorCode TransferShared(FathomArchive *archive, const char stem[], PetscInt index, PetscInt n,
                                     PetscReal values[])
{
  PetscMPIInt rank, count;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(archive->comm, &rank));
  PetscCall(PetscMPIIntCast(n, &count));
  PetscCall(TransferRows(archive, stem, index, 1, rank ? 0 : n, values));
  if (!archive->writing) PetscCallMPI(MPI_Bcast(values, count, MPIU_REAL, 0, archive->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferVec(FathomArchive *archive, const char stem[], PetscInt index, Vec v)
{
  PetscScalar *array;
  PetscInt     n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(archive->writing ? VecGetArrayRead(v, (const PetscScalar **)&array) : VecGetArrayWrite(v, &array));
  PetscCall(TransferRows(archive, stem, index, 1, n, array));
  PetscCall(archive->writing ? VecRestoreArrayRead(v, (const PetscScalar **)&array) : VecRestoreArrayWrite(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Count(FathomArchive *archive, const char name[], PetscInt least, PetscInt most, PetscInt *value)
{
  PetscFunctionBegin;
  PetscCall(ArchiveAttribute(archive, GROUP, name, PETSC_INT, value));
  PetscCheck(*value >= least && *value <= most, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "\"%s\" is damaged: its %s is %" PetscInt_FMT, archive->path, name, *value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The draws of the parameter are stored with a row for each entry, whatever the rank that has it. */
static PetscErrorCode TransferFields(FathomArchive *archive, FathomRecord *record, PetscInt chain)
{
  const size_t count = (size_t)record->width * record->n;
  PetscReal   *rows;

  PetscFunctionBegin;
  if (!record->n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count, &rows));
  for (size_t k = 0; k < count && archive->writing; k++)
    rows[k] = RecordRow(record, chain, (PetscInt)(k % record->n))[k / record->n];
  PetscCall(TransferRows(archive, "parameters", chain, record->n, record->width, rows));
  for (size_t k = 0; k < count && !archive->writing; k++)
    RecordRow(record, chain, (PetscInt)(k % record->n))[k / record->n] = rows[k];
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferSizes(FathomArchive *archive, const char name[], PetscInt nDraws, FathomRecord *record)
{
  PetscInt stride = record->stride;

  PetscFunctionBegin;
  PetscCall(Count(archive, name, 1, PETSC_INT_MAX, &stride));
  if (nDraws / stride > record->capacity)
    PetscCall(RecordSetUp(record->nChains, record->width, nDraws / stride, record));
  record->stride = stride;
  record->n      = nDraws / stride;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferReference(FathomArchive *archive, FathomReference *reference)
{
  PetscInt rank = reference->rank;

  PetscFunctionBegin;
  PetscCall(Count(archive, "rank", 0, 1 << 20, &rank));
  if (!archive->writing) PetscCall(ReferenceAllocate(reference, rank));
  PetscCall(TransferVec(archive, "mean", 0, reference->mean));
  PetscCall(TransferVec(archive, "pull", 0, reference->pull));
  for (PetscInt k = 0; k < rank; k++) {
    PetscCall(TransferVec(archive, "U", k, reference->U[k]));
    PetscCall(TransferVec(archive, "RU", k, reference->RU[k]));
  }
  PetscCall(TransferShared(archive, "scales", 0, rank, reference->scales));
  PetscCall(TransferShared(archive, "covariance", 0, reference->nTuned * reference->nTuned, reference->covariance));
  if (!archive->writing) PetscCall(ReferenceFactor(reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A name is stored as its letters' codes. */
static PetscErrorCode TransferType(FathomArchive *archive, FathomSampler sampler)
{
  const PetscBool chosen = (PetscBool)(sampler->parts->chosen || !sampler->hdr.type_name);
  FathomName      name   = "";
  PetscReal       codes[sizeof(name)];

  PetscFunctionBegin;
  if (archive->writing) PetscCall(PetscStrncpy(name, sampler->hdr.type_name, sizeof(name)));
  for (size_t k = 0; k < sizeof(name); k++) codes[k] = name[k];
  PetscCall(TransferShared(archive, "type", 0, sizeof(name), codes));
  for (size_t k = 0; k + 1 < sizeof(name); k++) name[k] = (char)PetscClipInterval(codes[k], 0, 127);
  PetscCall(FathomSamplerSetType(sampler, name));
  sampler->parts->chosen = chosen;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferMethod(FathomArchive *archive, FathomSampler sampler)
{
  FathomSamplerParts *parts   = sampler->parts;
  PetscInt            delayed = parts->status.delayed;

  PetscFunctionBegin;
  PetscCall(TransferType(archive, sampler));
  PetscCall(Count(archive, "chains", 2, 10000, &parts->status.nChains));
  PetscCall(Count(archive, "warmup", 0, PETSC_INT32_MAX, &parts->nWarmup));
  PetscCall(Count(archive, "iteration", 0, PETSC_INT32_MAX / parts->status.nChains, &parts->iteration));
  PetscCall(Count(archive, "seed", PETSC_INT_MIN, PETSC_INT_MAX, &parts->seed));
  PetscCall(Count(archive, "delayed", 0, 1, &delayed));
  PetscCall(ArchiveAttribute(archive, GROUP, "step", PETSC_REAL, &parts->status.step));
  PetscCall(TransferShared(archive, "tally", 0, TALLY_COUNT, parts->tally));
  PetscCall(TransferReference(archive, &parts->reference));
  parts->status.delayed = (PetscBool)delayed;
  if (delayed) PetscCall(TransferVec(archive, "origin", 0, archive->writing ? parts->screen.origin : sampler->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferChains(FathomArchive *archive, FathomSamplerParts *parts)
{
  const PetscInt nDraws = PetscMax(parts->iteration - parts->nWarmup, 0);
  PetscInt       width  = parts->numbers.width;

  PetscFunctionBegin;
  PetscCall(Count(archive, "quantities", 1, PETSC_INT_MAX, &width));
  PetscCheck(width == parts->numbers.width, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
             "The chains in \"%s\" have recorded %" PetscInt_FMT " numbers, not %" PetscInt_FMT
             ": ask for the same predictions as before",
             archive->path, width, parts->numbers.width);
  PetscCall(TransferShared(archive, "sums", 0, ReferenceCountSums(&parts->reference), parts->sums));
  PetscCall(TransferSizes(archive, "quantities_stride", nDraws, &parts->numbers));
  PetscCall(TransferSizes(archive, "parameters_stride", nDraws, &parts->fields));
  for (PetscInt c = 0; c < parts->status.nChains; c++) {
    PetscCall(TransferVec(archive, "state", c, parts->chains[c].point.x));
    PetscCall(TransferShared(archive, "quantities", c, parts->numbers.n * width, RecordRow(&parts->numbers, c, 0)));
    PetscCall(TransferFields(archive, &parts->fields, c));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two parts of the cost at the first chain's state, and the series there. They tell one problem from another. */
static PetscErrorCode TransferWitness(FathomArchive *archive, FathomSampler sampler)
{
  FathomSamplerParts *parts = sampler->parts;
  const PetscInt      n     = 1 + parts->numbers.width;
  PetscReal          *now, *then;
  PetscInt            k = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n, &now, n, &then));
  PetscCall(VecWAXPY(parts->m, 1, parts->chains[0].point.x, parts->reference.mean));
  PetscCall(FathomModelComputeCost(parts->model, parts->m, &parts->misfit, &now[0]));
  if (!PetscIsInfReal(parts->misfit)) PetscCall(SamplerComputeSeries(sampler, now + 1));
  PetscCall(PetscArraycpy(then, now, n));
  PetscCall(TransferShared(archive, "witness", 0, n, then));
  for (const FathomSeries *series = parts->series; series < parts->series + parts->nSeries; series++) {
    PetscReal size = series == parts->series, gap = 0;

    for (; k <= series->first + series->n; k++) size += PetscAbsReal(then[k]), gap += PetscAbsReal(now[k] - then[k]);
    PetscCheck(archive->writing || gap <= 1e-5 * size, archive->comm, PETSC_ERR_FILE_UNEXPECTED,
               OTHER "their last state now has another %s", archive->path,
               series == parts->series ? "cost" : series->name);
  }
  PetscCall(PetscFree2(now, then));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(FathomSampler sampler)
{
  FathomArchive archive;

  PetscFunctionBegin;
  PetscCall(ArchiveCreate(sampler->hdr.comm, sampler->parts->checkpoint, GROUP, &archive));
  PetscCall(TransferShared(&archive, "format", 0, 1, (PetscReal[]){1}));
  PetscCall(TransferMethod(&archive, sampler));
  PetscCall(TransferChains(&archive, sampler->parts));
  PetscCall(TransferWitness(&archive, sampler));
  PetscCall(ArchiveClose(&archive));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerSave(FathomSampler sampler)
{
  const FathomSamplerParts *parts = sampler->parts;
  PetscInt                  group;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, &group, NULL));
  for (PetscInt c = 0; c < parts->status.nChains; c++)
    PetscCall(EnsembleShareVec(parts->ensemble, c, parts->chains[c].point.x));
  PetscCall(EnsembleShareStatus(parts->ensemble, sampler->hdr.comm, group ? PETSC_SUCCESS : Write(sampler)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerLoad(FathomSampler sampler)
{
  FathomSamplerParts *parts = sampler->parts;
  FathomArchive       archive;
  PetscBool           has    = PETSC_FALSE, solved;
  PetscReal           format = 0;
  PetscInt            group, nGroups;

  PetscFunctionBegin;
  PetscCall(ArchiveOpen(sampler->hdr.comm, parts->resume, &archive));
  PetscCall(ArchiveHas(&archive, GROUP, NULL, &has));
  PetscCheck(has, archive.comm, PETSC_ERR_FILE_UNEXPECTED, "\"%s\" holds no chains", parts->resume);
  PetscCall(TransferShared(&archive, "format", 0, 1, &format));
  PetscCheck(format == 1, archive.comm, PETSC_ERR_FILE_UNEXPECTED,
             "The chains in \"%s\" have the format %g; use a newer Fathom", parts->resume, (double)format);
  PetscCall(ReferenceSetUp(parts->model->prior, NULL, &parts->reference));
  PetscCall(TransferMethod(&archive, sampler));
  PetscCall(SamplerAllocate(sampler));
  PetscCall(TransferChains(&archive, parts));
  PetscCall(TransferWitness(&archive, sampler));
  PetscCall(ArchiveClose(&archive));
  if (parts->status.delayed) PetscCall(ScreenSetUp(parts->model, sampler->work, &parts->screen));
  parts->status.delayed = (PetscBool)(parts->screen.model != NULL);
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, &group, &nGroups));
  for (PetscInt c = group; c < parts->status.nChains; c += nGroups) {
    PetscCall(SamplerRefreshChain(sampler, &parts->chains[c], &solved));
    has &= solved;
  }
  PetscCall(CheckAllRanks(SamplerWorld(sampler), PETSC_ERR_FILE_UNEXPECTED,
                          has ? NULL : "The state of a resumed chain is out of bounds, or cannot be solved"));
  PetscCall(PetscArrayzero(parts->recent, TALLY_COUNT));
  PetscFunctionReturn(PETSC_SUCCESS);
}
