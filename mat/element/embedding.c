/* Sets up a FathomEmbedding, and makes operators of it. */
#include "mat/element/embedding.h"
#include "src/fem/transfer.h"
#include "src/linalg/bundle.h"

static PetscErrorCode UploadTable(const FathomTransfer *transfer, PetscBool transpose, FathomNodeTable *table)
{
  const PetscInt nFine = transfer->fine->element.nNodes, n = transfer->starts[nFine];
  const PetscInt nRows = transpose ? transfer->coarse->element.nNodes : nFine;
  int           *starts, *nodes;
  double        *values;
  float         *single;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(nRows + 2, &starts, n, &nodes, n, &values, n, &single));
  for (int pass = 0; pass < 2; pass++) {
    for (PetscInt i = 0; i < nFine; i++) {
      for (PetscInt k = transfer->starts[i]; k < transfer->starts[i + 1]; k++) {
        const int at = starts[(transpose ? transfer->nodes[k] : i) + 2 - pass]++;

        if (!pass) continue;
        nodes[at]  = (int)(transpose ? i : transfer->nodes[k]);
        values[at] = transfer->values[k];
        single[at] = (float)values[at];
      }
    }
    for (PetscInt row = 0; !pass && row < nRows; row++) starts[row + 2] += starts[row + 1];
  }
  PetscCall(KernelMallocCopy((nRows + 1) * sizeof(int), starts, &table->starts));
  PetscCall(KernelMallocCopy(n * sizeof(int), nodes, &table->nodes));
  PetscCall(KernelMallocCopy(n * sizeof(double), values, &table->values[FATHOM_PRECISION_DOUBLE]));
  PetscCall(KernelMallocCopy(n * sizeof(float), single, &table->values[FATHOM_PRECISION_SINGLE]));
  PetscCall(PetscFree4(starts, nodes, values, single));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Shares out a field's dofs, and adds those that copy a value to `copies`. */
static PetscErrorCode FindOwners(const FathomTransfer *transfer, PetscBT taken, PetscBT copies,
                                 FathomEmbedding embedding)
{
  const FathomSpace space  = transfer->fine;
  const PetscInt    nNodes = space->element.nNodes, size = nNodes * space->element.nComponents;
  uint8_t          *owners;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1((size_t)space->nBatches * size, &owners));
  for (size_t k = 0; k < (size_t)space->nBatches * size; k++) {
    const PetscInt node = (PetscInt)(k % nNodes), length = transfer->starts[node + 1] - transfer->starts[node];

    for (int lane = 0; lane < FATHOM_BATCH; lane++) {
      const int dof = space->dofs[k * FATHOM_BATCH + lane];

      if (dof >= space->nOwned || PetscBTLookupSet(taken, dof)) continue;
      owners[k] |= 1 << lane;
      embedding->entries += length;
      if (length == 1) PetscCall(PetscBTSet(copies, dof));
    }
  }
  PetscCall(KernelMallocCopy((size_t)space->nBatches * size, owners, &embedding->fields[space->field].owners));
  PetscCall(PetscFree(owners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A schedule asks nothing of a geometry but its cells. */
static PetscErrorCode Schedule(FathomEmbedding embedding)
{
  const FathomSpace space = embedding->coarse.space;

  return ScheduleUpdate(
    &(struct _n_FathomGeometry){.nCells = space->nCells, .nMeshCells = space->nCells, .nBatches = space->nBatches},
    space, space, &embedding->schedule);
}

PetscErrorCode EmbeddingCreate(DM coarse, DM fine, PetscBT *copies, FathomEmbedding *result)
{
  FathomEmbedding embedding;
  PetscBT         taken;

  PetscFunctionBegin;
  PetscCall(PetscNew(&embedding));
  *result = embedding;
  PetscCall(GhostedSetUp(coarse, &embedding->coarse));
  PetscCall(SpaceGetMixed(fine, &embedding->fine));
  PetscCall(SpaceReference(embedding->fine));
  PetscCall(PetscBTCreate(embedding->fine->nOwned, &taken));
  PetscCall(PetscBTCreate(embedding->fine->nOwned, copies));
  for (PetscInt f = 0; f < embedding->fine->nFields; f++) {
    FathomTransfer transfer;

    PetscCall(TransferSetUp(embedding->coarse.space->fields[f], embedding->fine->fields[f], NULL, &transfer));
    for (int k = 0; k < 2; k++) PetscCall(UploadTable(&transfer, (PetscBool)k, &embedding->fields[f].tables[k]));
    PetscCall(FindOwners(&transfer, taken, *copies, embedding));
    PetscCall(TransferReset(&transfer));
  }
  PetscCall(PetscBTDestroy(&taken));
  PetscCall(Schedule(embedding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EmbeddingDestroy(FathomEmbedding *embedding)
{
  PetscFunctionBegin;
  if (!*embedding) PetscFunctionReturn(PETSC_SUCCESS);
  for (FathomEmbeddedField *field = (*embedding)->fields; field < (*embedding)->fields + FATHOM_MAX_FIELDS; field++) {
    PetscCall(KernelFree(&field->owners));
    for (FathomNodeTable *table = field->tables; table < field->tables + 2; table++) {
      PetscCall(KernelFree(&table->starts));
      PetscCall(KernelFree(&table->nodes));
      for (int k = 0; k < 2; k++) PetscCall(KernelFree(&table->values[k]));
    }
  }
  PetscCall(ScheduleReset(&(*embedding)->schedule));
  PetscCall(KernelFree(&(*embedding)->scratch.data));
  PetscCall(GhostedReset(&(*embedding)->coarse));
  PetscCall(SpaceDestroy(&(*embedding)->fine));
  PetscCall(PetscFree(*embedding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cycle's transfers either replace y or add to it. */
static PetscErrorCode Relax(FathomOperator op, PetscBool transpose, PetscBool bundled, const FathomRelaxation *step,
                            const void *v, void *y)
{
  PetscFunctionBegin;
  PetscCheck(!step->w && !step->b && step->momentum == 0 && (!step->x || step->x == y), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "An embedding does not smooth");
  PetscCall(Schedule(op->data));
  if (!step->x) PetscCall(KernelMemzero(y, ColumnsBytes(op->precision, op->m, bundled)));
  PetscCall(EmbeddingAdd(op->data, op->precision, transpose, bundled, -step->gain, v, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Raise(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return Relax(op, PETSC_FALSE, PETSC_FALSE, step, v, y);
}

static PetscErrorCode RaiseBundle(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return Relax(op, PETSC_FALSE, PETSC_TRUE, step, v, y);
}

static PetscErrorCode Lower(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return Relax(op, PETSC_TRUE, PETSC_FALSE, step, v, y);
}

static PetscErrorCode LowerBundle(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return Relax(op, PETSC_TRUE, PETSC_TRUE, step, v, y);
}

PetscErrorCode EmbeddingCreateOperator(FathomEmbedding embedding, PetscBool transpose, FathomPrecision precision,
                                       FathomOperator *op)
{
  const PetscInt sizes[] = {embedding->fine->nOwned, embedding->coarse.space->nOwned};

  PetscFunctionBegin;
  PetscCall(PetscNew(op));
  **op = (struct _n_FathomOperator){.relax       = transpose ? Lower : Raise,
                                    .relaxbundle = transpose ? LowerBundle : RaiseBundle,
                                    .precision   = precision,
                                    .m           = sizes[transpose],
                                    .n           = sizes[!transpose],
                                    .data        = embedding};
  PetscFunctionReturn(PETSC_SUCCESS);
}
